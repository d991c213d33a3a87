/* What the runtime asks of a kind of device. The rules are CUDA's: a queue runs in order, a wait
 * binds to the event's latest record and outlives both that event and its queue, and work goes to
 * the selected device. A function that can fail returns 0 or a TILE_ERROR_* code and sets the
 * thread's message. */
#pragma once

#include "core/task.h"

enum { NO_DEVICE = -1 };

typedef enum { MEMORY_PAGEABLE, MEMORY_PINNED, MEMORY_MANAGED, MEMORY_DEVICE } memory_kind;

/* Partitions are made of so many multiprocessors at a time. */
enum { PARTITION_STEP = 8 };

enum { EVENT_BLOCKING = 1, EVENT_TIMED = 2 };

/* Attributes for new queues. All zeros is the default. */
typedef struct {
    uint64_t words[16]; /* which the back end alone reads */
    range partition;    /* the multiprocessors that its kernels keep to, or none for all of them */
} queue_style;

/* Device memory that belongs to one queue, for a kernel's own use while it runs. */
typedef struct {
    char *data;
    int64_t bytes;
} scratch;

/* An EMULATE task's scratch has this much beyond its products. With less, cuBLAS may fail. */
enum { LEAST_BLAS_WORKSPACE = 16 << 10 };

typedef enum { LINK_THROUGH_HOST, LINK_PCIE, LINK_NVLINK } link_kind;

typedef struct {
    int major, minor; /* compute capability */
    int multiprocessors, clock_khz;
    int single_to_double; /* the ratio of the two rates, without tensor cores */
    link_kind link;       /* the slowest to another card */
    int64_t memory, available;
} card;

typedef struct {
    const char *prefix;  /* of a device's label: "cuda" gives cuda:0 */
    int64_t slot_bytes;  /* the size of one staged copy */
    void *default_queue; /* what a plain call on device memory waits for, if anything */

    /* Lists the usable devices and returns their number. With none, the message says why. */
    int (*list)(int ordinals[MAX_DEVICES]);
    int (*name)(int ordinal, char *name, size_t size);
    /* Whether the process has started the device. A back end with no default queue omits it. */
    bool (*is_started)(int ordinal);
    /* Fill in a card's description and its free memory, without starting the device. What they
     * cannot learn they leave as it is. */
    void (*describe)(int ordinal, card *description);
    void (*measure_available)(int ordinal, int64_t *bytes);
    /* Finds which memory holds an address. It starts no device, so it is cheap. */
    memory_kind (*locate)(const void *address, int *ordinal);

    /* Get and set the thread's device, which starts as NO_DEVICE and can go back to that. Any call
     * below that finds none selected starts device 0, which the program may not want. */
    int (*selected)(int *ordinal);
    int (*select)(int ordinal);
    /* Lets the selected device read and write `peer`'s mapped memory, and returns if it can. */
    bool (*reach)(int peer);

    int (*memory)(size_t *available, size_t *total);
    int (*allocate)(memory_kind kind, int64_t bytes, void **address);
    void (*release)(memory_kind kind, void *address);
    /* Device memory that is mapped on the devices that reach this one. No task may be using it when
     * it is released. */
    int (*allocate_mapped)(int64_t bytes, void **address);
    void (*release_mapped)(void *address);
    /* Pins page-aligned host memory that is already allocated. */
    int (*pin)(void *address, int64_t bytes);
    void (*unpin)(void *address);
    int (*allocate_in_order)(void *library, void *queue, int64_t bytes, void **address);
    int (*release_in_order)(void *queue, void *address);
    /* Limits how much of the memory that was released in order stays in the library's pool. Any
     * allocation in the process that finds the device full takes it back. */
    void (*limit_pool)(void *library, int64_t bytes);
    /* A blocking copy that needs no queue and no memory. */
    int (*copy_now)(view to, view from);

    /* `library` is whatever state the kernels need, such as a cuBLAS handle. Its queues have so
     * many multiprocessors, or with 0 all of them. */
    int (*library_open)(int multiprocessors, void **library);
    void (*library_close)(void *library);
    int (*launch)(void *library, void *queue, const task *work, scratch space);

    /* Reads the attributes of a caller's queue. Only a back end with a default queue has it. */
    int (*queue_attributes)(void *queue, queue_style *style);
    int (*queue_create)(const queue_style *style, bool urgent, void **queue);
    void (*queue_drain)(void *queue);
    /* Waits as queue_drain does, but reports a failure, where draining keeps the message of an
     * earlier one. Only a back end with a default queue has it. */
    int (*queue_synchronize)(void *queue);
    void (*queue_destroy)(void *queue);
    /* Whether the queue is part of a graph capture, and so not to be used for other work. */
    bool (*queue_captured)(void *queue);
    /* Lifts or restores the limits on what this thread may do during a graph capture. */
    void (*relax_capture)(bool relaxed);
    /* Gets the queue ready for work from the caller's code, and gives the handle that code uses. */
    int (*queue_lend)(void *queue, void **handle);

    int (*event_create)(int flags, void **event);
    void (*event_destroy)(void *event);
    int (*event_record)(void *event, void *queue);
    int (*event_wait)(void *event, void *queue);
    int (*event_query)(void *event, bool *done);
    int (*event_synchronize)(void *event);
    int (*event_elapsed)(void *from, void *to, double *seconds);
} backend;

/* Where an address is. */
typedef struct {
    memory_kind kind;
    const backend *backend; /* NULL for pageable memory */
    int ordinal;
} location;

static inline bool is_on_device(location place) {
    return place.kind == MEMORY_DEVICE || place.kind == MEMORY_MANAGED;
}

static inline bool is_same_device(location a, location b) {
    return is_on_device(a) && is_on_device(b) && a.backend == b.backend && a.ordinal == b.ordinal;
}

const backend *tl_sim_backend(void);
/* Returns NULL in a build without CUDA. */
const backend *tl_cuda_backend(void);
