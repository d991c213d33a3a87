/* How a matrix is cut into tiles, who owns them, and how each device's memory is laid out. A plan
 * depends on nothing but its inputs, which is what makes results repeatable. */
#ifndef TILE_RUNTIME_PLAN_H
#define TILE_RUNTIME_PLAN_H

#include "core/carver.h"
#include "core/settings.h"
#include "runtime/worker.h"

/* Block row i belongs to device i mod `devices`. A block row is one or more tiles high. */
typedef struct {
    view shape; /* the order, type and layout; no data */
    int64_t nb, block;
    int devices;
} tiling;

typedef struct {
    view shape;
    int devices;
    int64_t nb; /* or AUTOMATIC */
    /* The tiles are on the devices already, so the plan holds only workspace. */
    bool in_place;
    math_mode math;
    const card *card; /* the first device's, if the math is emulated */
    bool may_stream;
    bool staged; /* it comes from pageable memory */

    /* No matrix is dealt, and the work needs only `spare`. */
    bool untiled;
    int64_t spare; /* bytes on each device, for the algorithm to lay out */
    view sides;    /* the most right-hand sides that it would gain from dealing at once */
} problem;

typedef struct {
    tiling tiling;
    /* With one device, panels need not follow block rows. The last may be this wide. */
    int64_t last_panel;
    bool streamed; /* the devices hold windows of columns, not the whole matrix */
    int moduli;    /* 0 for native arithmetic */
    bool tf32;     /* updates may round to TF32 */
    bool nb_is_set;
    const char *why_native;

    /* What each device's arena holds, in bytes. */
    int64_t scratch[COMPUTE_QUEUES];
    int64_t inbox, residue_inbox; /* for each queue: another device's tiles, while they are read */
    int64_t scales;               /* twice: for all rows, and for the device's own */
    int64_t values, plane;        /* for each window: its entries, and each modulus's residues */
    int windows;
    int64_t sides, exchange; /* a share of right-hand sides; twice, one block row of them */
    int64_t spare;
    int64_t bytes;

    int64_t inbox_width, sides_width;
    int64_t window_entries;
} plan;

static inline int tl_owner(const tiling *t, int64_t row) {
    return (int)(row / t->block % t->devices);
}

/* How many of the rows before `row` belong to `device`. */
static inline int64_t tl_rows_before(const tiling *t, int device, int64_t row) {
    return dealt_before(row, t->block, device, t->devices);
}

static inline int64_t tl_rows_from(const tiling *t, int device, int64_t row) {
    return tl_rows_before(t, device, t->shape.rows) - tl_rows_before(t, device, row);
}

/* The rows from `row` on that have one owner. */
static inline range tl_run_at(const tiling *t, int64_t row) {
    int64_t end = t->devices == 1 ? t->shape.rows : round_down(row, t->block) + t->block;
    return (range){row, min64(end, t->shape.rows)};
}

/* The tiling that the problem gets when memory is plentiful. It may use fewer devices. */
tiling tl_tiling(const problem *p);
/* A device's share of `cols` columns from `first_row` down, over `data`. */
view tl_share_over(const tiling *t, int device, int64_t first_row, int64_t cols, char *data);
view tl_residues_over(char *data, int64_t rows, int64_t cols);

/* False if the problem cannot be done in `budget` bytes on each device. */
bool tl_plan(plan *result, const problem *p, int64_t budget);
/* How many columns, from `first_row` down, fit a window, and one of the two buffers that older
 * columns are fetched into. Those are the other window's halves, or lie before an only window. */
int64_t tl_window_width(const plan *p, int64_t first_row);
int64_t tl_fetch_width(const plan *p, int64_t first_row);
/* The padded height of the largest share of the rows from `first_row` down. */
int64_t tl_tallest_share(const tiling *t, int64_t first_row);

static inline bool tl_has_only_window(const plan *p) {
    return p->streamed && p->windows == 1 && !p->moduli;
}

/* Room for the info of panels in flight, at the start of an arena. */
enum { WORDS_BYTES = 256 };

#endif
