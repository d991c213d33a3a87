/* Runs any routine: on the host or on devices, waiting or not, and with the host to take over. */
#pragma once

#include "algorithms/algorithms.h"
#include "driver/operand.h"

/* Makes a call asynchronous: it takes its place in the caller's queue, and reports to `info`. */
typedef struct {
    void *queue;
    int *info;
    size_t *size; /* if set, the call only plans: see tile_workspace_size */
} stream_order;

/* One call of the public interface. Its first members are set as its arguments are checked. */
typedef struct {
    int status, argument;
    int layout;
    bool upper;
    view shape; /* without data, the view in which the caller's triangle is the lower one */

    tile_context *context;
    settings settings;
    const stream_order *order;
    location device;    /* of an asynchronous call */
    node_place on_grid; /* among the ranks that share this node's devices */
    bool reported;      /* it is a routine, and so is counted and described */
    bool written;       /* an array holds part of the result, so the call must be seen through */
} call;

enum { MOST_OPERANDS = 4 };

typedef enum { FALL_BACK_ALWAYS, FALL_BACK_FOR_MEMORY, FALL_BACK_NEVER } fallback_rule;

typedef struct {
    const algorithm *algorithm;
    void *arguments;
    /* The first chooses the devices. Those with no data, and no storage, only stand for a place. */
    operand operands[MOST_OPERANDS];
    fallback_rule fallback; /* once the devices have been chosen */
    bool any_size;          /* TILE_MIN_N does not apply */
    bool every_device;      /* whatever the size */
    bool cut_alike;         /* an operand in strips must have the first one's */
    int64_t info_offset;    /* the rows of the caller's matrix before the first operand's */
} request;

/* Runs a request, and returns LAPACK's info or an error. */
int tl_run(call *c, const request *r);
/* Runs the steps of one call in turn, each on the devices that suit it, until one has a result. */
int tl_run_steps(call *c, const request steps[], int count);

/* Whether host arrays of this order are large enough for the devices to be considered. */
bool tl_is_large(const call *c, int64_t n);
