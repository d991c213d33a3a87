/* How a matrix is cut into tiles, who owns them, and how each device's memory is laid out. A plan
 * depends on nothing but its inputs, which is what makes results repeatable. */
#ifndef TILE_RUNTIME_PLAN_H
#define TILE_RUNTIME_PLAN_H

#include "core/settings.h"
#include "runtime/worker.h"

/* Lines of device storage are padded to this many elements. */
enum { LINE_STEP = 16 };

/* Block row i, of nb rows, belongs to device i mod `devices`. */
typedef struct {
    view shape; /* the order, type and layout; no data */
    int64_t nb;
    int devices;
} tiling;

typedef struct {
    view shape;
    int devices;
    int64_t nb; /* or AUTOMATIC */
    /* The tiles are on the devices already, so the plan holds only workspace. */
    bool in_place;
    math_mode math;
    bool may_stream;
} problem;

typedef struct {
    tiling tiling;
    /* With one device, panels need not follow block rows. The last may be this wide. */
    int64_t last_panel;
    bool streamed; /* the devices hold two windows of columns at a time, not the whole matrix */
    int moduli;    /* 0 for native arithmetic */
    const char *why_native;

    /* What each device's arena holds, in bytes. */
    int64_t scratch[COMPUTE_QUEUES];
    int64_t inbox, residue_inbox; /* for each queue: another device's tiles, while they are read */
    int64_t scales;               /* twice: for all rows, and for the device's own */
    int64_t values, plane;        /* for each window: its entries, and each modulus's residues */
    int windows;
    int64_t bytes;

    int64_t inbox_width;
    int64_t window_entries;
} plan;

static inline int tl_owner(const tiling *t, int64_t row) {
    return (int)(row / t->nb % t->devices);
}

/* How many of the rows before `row` belong to `device`. */
static inline int64_t tl_rows_before(const tiling *t, int device, int64_t row) {
    int64_t cycle = t->nb * t->devices;
    return row / cycle * t->nb + min64(t->nb, max64(0, row % cycle - device * t->nb));
}

static inline int64_t tl_rows_from(const tiling *t, int device, int64_t row) {
    return tl_rows_before(t, device, t->shape.rows) - tl_rows_before(t, device, row);
}

/* The rows from `row` on that have one owner. */
static inline range tl_run_at(const tiling *t, int64_t row) {
    int64_t end = t->devices == 1 ? t->shape.rows : round_down(row, t->nb) + t->nb;
    return (range){row, min64(end, t->shape.rows)};
}

/* The tiling that the problem gets when memory is plentiful. It may use fewer devices. */
tiling tl_tiling(const problem *p);
/* A device's share of `cols` columns from `first_row` down, over `data`. */
view tl_share_over(const tiling *t, int device, int64_t first_row, int64_t cols, char *data);
view tl_residues_over(char *data, int64_t rows, int64_t cols);

/* False if the problem cannot be done in `budget` bytes on each device. */
bool tl_plan(plan *result, const problem *p, int64_t budget);
/* How many columns, from `first_row` down, fit one of `parts` equal parts of a window. */
int64_t tl_window_width(const plan *p, int64_t first_row, int parts);

/* Room for the info of panels in flight, at the start of an arena. */
enum { WORDS_BYTES = 256 };

#endif
