/* One run of a routine: its graph of tasks, its workspace, and how far it has come. A job with no
 * devices runs each task at once on the host, which is then its device 0. */
#pragma once

#include "core/guard.h"
#include "runtime/staging.h"

/* What a product's factors are split into: INT8 residues, or with no moduli the pairs of
 * core/pairs.h. With no planes they are not split. */
typedef struct {
    element type;
    int moduli, planes;
    double scale_factor; /* a row's scale is just above its norm times this */
    bool guarded;        /* residues or FP16 pairs need the guard's consent */
    int most_moduli;     /* that the planes have room for, if the guard refuses fewer */
} split_format;

/* Workspace for factors that are split as a product needs them. One factor is stationary, while
 * blocks of the other move through two buffers. */
typedef struct {
    split_format format;
    int64_t stationary_rows, moving_rows, depth;
    int64_t measured_rows; /* of both factors together */
    bool squares;          /* it can hold a triangle in full, and copies of the moving rows */
    int64_t smallest;      /* products gain if 1/m + 1/n + 1/k is at most its reciprocal */
    int64_t retried;       /* the same for trying the guard again, if it has just refused */
    int64_t bytes;         /* it follows the scratch, so that nothing else ever has its addresses */
} packing_space;

/* How products are computed. Only src/blas looks inside. */
typedef struct {
    split_format
        packed; /* of a factorization. Residues have one more plane, for sums of squares. */
    packing_space packing; /* for all other products, or empty */
    int64_t guard_bytes;   /* they follow the packing space */
    tf32_mode tf32;
    bool coarse; /* TILE_TOLERANCE has saved moduli */
    const char *why_slower;
} arithmetic;

/* Workspace that operations use in passing, above whatever is reserved. All are bytes. */
typedef struct {
    int64_t buffer; /* each of BUFFERS, for the operands that a device does not hold */
    int64_t tile;   /* one for each bulk queue */
    int64_t window; /* for a result that is not on the devices */
} transient;

/* Which columns of a triangle the devices hold at once, while it is finished a panel at a time. */
typedef struct {
    bool copied;   /* the devices work on a copy */
    bool streamed; /* and hold only windows of it */
    bool packs;    /* windows keep their columns packed for products */
    /* With one device, panels need not follow block rows. The last may be this wide. */
    int64_t last_panel;
    int windows;
    int64_t window_rows, window_cols; /* of a window that starts at the first row */
    int64_t buffer;
    int64_t replica_width; /* if set, windows that are not packed are replicated */
} panel_plan;

/* How many columns of an envelope are worked on, held, and copied at once, and how many one dense
 * block may have. */
typedef struct {
    int64_t width, capacity, chunk, step;
    bool wide_blocks; /* the front holds two block columns, and not a band */
} front_plan;

/* How a job runs. It depends on nothing but the problem and the memory allowed, so results repeat
 * bit for bit. */
typedef struct {
    int devices;
    int64_t nb, block; /* the tile size, and the height of a distributed matrix's block rows */
    deal deal;         /* of those rows */
    arithmetic arithmetic;
    panel_plan panels;
    front_plan front;
    int64_t replica_width;      /* of an inverse, or 0 if it has no replicas */
    bool copies_input;          /* the devices hold a copy of the operand that is only read */
    bool by_tiles;              /* a solve's kernels take one tile at a time, whatever its width */
    bool out_of_core, one_tile; /* for the report */
    bool serial;   /* it is one short chain, so the default queue spares it a hand-over */
    bool exported; /* MPI may map the workspace in other processes, which a pool forbids */
    int64_t scratch[COMPUTE_QUEUES];
    transient transient;
    int64_t bytes; /* of workspace on each device */
} plan;

/* A factor is stored left of `panel`, and in `panel`'s first `rows` rows. */
typedef struct {
    range panel;
    int64_t rows;
} frontier;

/* What has reached the caller's host arrays, and so where the host would take over. */
typedef struct {
    frontier factor;
    int64_t operations, columns; /* whole operations, then columns of the next one's result */
    int info;                    /* once all that goes with it is stored */
} progress;

typedef struct {
    graph graph;
    staging *staging;
    const settings *settings;
    /* The first device's. */
    const card *card;
    const tuning *tuning;
    int64_t slot_bytes;  /* of a staged copy */
    const double *rates; /* of each device, for its share */
    plan plan;

    char *workspace[MAX_DEVICES];
    bool mapped;      /* each device's workspace can be read by those that reach it */
    int64_t reserved; /* the same on each device, as a stack */
    void *host_blocks;

    int info;
    int *async_info;     /* if set, kernels report there instead */
    int64_t info_offset; /* and add this to a positive info */
    progress done;
    bool spoiled;    /* a device may have written an operand, so `done` is no guide */
    bool collective; /* other ranks have begun to work with this one, so it cannot start over */
    bool resuming;   /* the host is taking over from `done`, and is between operations */
    int64_t operations;
    uint32_t splits;     /* into residues, so far */
    uint32_t guarding;   /* a bit for each device whose guard_state is in use */
    const char *refusal; /* in words, once one has refused */
    guard_state guard;   /* the host's copy of one device's */
    bool reloading;      /* what is loaded now has been on the devices before */
    const char *swept;   /* the triangle of the latest trsm or trmm */
} job;

enum { BUFFERS = 4 };

/* A budget that any plan fits, and a size that fits none. Both are safe to add to. */
static const int64_t unlimited = INT64_MAX / 8, impossible = INT64_MAX / 4;

/* Returns false once a device has failed or a pivot is known to be bad. */
static inline bool tl_job_ok(const job *j) {
    return !j->graph.status && !j->info;
}

/* Whether the job has given a device anything to do. */
static inline bool tl_started(const job *j) {
    return j->graph.started;
}

/* Returns the offset of `bytes` in each device's workspace. Setting `reserved` back frees them. */
int64_t tl_reserve(job *j, int64_t bytes);
/* The address of an offset in a device's workspace, or NULL while the job is being planned. */
char *tl_workspace_at(const job *j, int device, int64_t offset);
int64_t tl_packing_offset(const job *j);
/* The offsets of the transient blocks. */
int64_t tl_buffer(const job *j, int index);
int64_t tl_tile_buffer(const job *j, queue_id queue);
int64_t tl_transient_bytes(transient t);

/* Sizes the kernels' own scratch for results of n x `width`, and reserves it. It comes first. */
void tl_plan_scratch(job *j, int64_t n, int64_t width, int64_t budget);
/* Reserves the scratch and the arithmetic's space as planned, in a workspace that is otherwise
 * empty. */
void tl_restart_workspace(job *j);

/* Allocates host memory that lasts until no task can use it. If it cannot, it fails the job. */
void *tl_host_workspace(job *j, int64_t bytes);
void tl_free_host_workspace(job *j);
