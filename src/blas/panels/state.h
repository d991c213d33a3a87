/* The state of a loop over panels, in which columns go to the devices, are factored, and return. */
#pragma once

#include "blas/tile.h"
#include "core/tuning.h"

enum { PENDING_PANELS = 2 * PANELS_AHEAD, MOST_WINDOWS = 2 };

/* Columns that are on the devices, from `first_row` down. */
typedef struct {
    range cols;
    int64_t first_row;
    matrix values;
    packed_operand packed;
} columns;

typedef struct {
    download download;
    frontier reached;
} pending_store;

typedef struct {
    range cols;
    int device;
    ticket factored;
} pending_panel;

typedef struct {
    job *job;
    const panel_plan *plan;
    matrix a;
    bool conjugate; /* the caller gave the conjugate of `a` */
    /* The job's workspace before the loop. */
    transient others;
    int64_t reserved;

    /* In the workspace. `whole` is `a` itself unless that is copied, and is empty if streamed. */
    columns whole;
    matrix scales;
    int64_t info_words, window_values[MOST_WINDOWS], replicas;
    packed_storage window_packed[MOST_WINDOWS];

    columns window, previous, fetched;
    range newest; /* the window's latest finished panel */
    int64_t windows_opened, fetches, loaded;

    pending_panel pending[PENDING_PANELS];
    int64_t panels_submitted, panels_confirmed, confirmed;

    frontier requested, stored;
    pending_store stores[SLOTS];
    int64_t stores_started, stores_finished;
} panels;

static inline int64_t tl_order(const panels *f) {
    return f->a.shape.rows;
}

static inline range tl_relative(range r, int64_t origin) {
    return (range){r.begin - origin, r.end - origin};
}

/* Parts of some columns and of their packed form, indexed as in the whole matrix. */
static inline matrix tl_values(const columns *c, range rows, range cols) {
    return tl_submatrix(c->values, tl_relative(rows, c->first_row),
                        tl_relative(cols, c->cols.begin));
}

static inline packed_operand tl_packed(const columns *c, range rows, range cols) {
    return tl_packed_part(c->packed, tl_relative(rows, c->first_row),
                          tl_relative(cols, c->cols.begin));
}

/* The columns that hold `col` on the devices: if streamed, one of the last two windows. */
static inline const columns *tl_holder_of(const panels *f, int64_t col) {
    return !f->plan->streamed ? &f->whole : col < f->window.cols.begin ? &f->previous : &f->window;
}

static inline bool tl_replicates(const panels *f) {
    return f->plan->replica_width && !f->plan->packs;
}

/* Whether such a loop subtracts earlier columns from a window, and not the window from later ones.
 */
static inline bool tl_looks_left(const panels *f) {
    return f->a.device == NO_DEVICE;
}

/* The panel that starts at `col`. It is empty at the end of the window. */
static inline range tl_panel_at(const panels *f, int64_t col) {
    bool last = tl_order(f) - col <= f->plan->last_panel;
    return (range){col, min64(f->window.cols.end, last ? tl_order(f) : col + f->job->plan.nb)};
}

/* The padded height of the largest part of the rows from `first_row` down. */
static inline int64_t tl_tallest_part(const panels *f, int64_t first_row) {
    view column = view_packed(NULL, ELEMENT_BYTE, tl_order(f) - first_row, 1);
    return tl_distributed_at(f->job, 0, column, first_row).shape.ld;
}

/* info.c: learning which panels are good. */

void tl_clear_info(panels *f);
/* Factors the panel's diagonal square, which lies at `tile`. */
void tl_factor_square(panels *f, range panel, matrix tile);
bool tl_oldest_is_factored(panels *f);
/* Waits for the oldest panel's info. */
void tl_confirm_oldest(panels *f);
/* Reads the info of panels that have been factored, without waiting for others. */
void tl_poll_info(panels *f);

/* traffic.c: to and from the matrix, if it is copied. */

/* Loads the columns up to the end of `panel`, unless they are loaded. */
void tl_load(panels *f, range panel);
void tl_reload(panels *f, const columns *to);
/* Keeps the host from running too far ahead, and spends the wait on storing. */
void tl_throttle_lookahead(panels *f);
/* Stores the finished columns before `col`, or those before a bad pivot. */
void tl_flush_stores(panels *f, int64_t col);

/* windows.c: which columns are on the devices. */

/* Reserves the matrix's copy, the info words, the scales and the windows. */
void tl_reserve_panels(panels *f);
/* Once nothing is to be packed, makes the first window of a matrix in core the only one, or if it
 * is to be replicated ends it with its first panel. */
void tl_unpack_windows(panels *f);
/* Brings back finished columns, as many of `cols` as fit, in place of f->previous. */
const columns *tl_fetch_columns(panels *f, range cols);

/* replicated.c: the steps, if tl_replicates. */

/* Where the window's diagonal square is factored, and the copy that brings it there. */
matrix tl_square_to_factor(const panels *f);
void tl_collect_square(panels *f);
/* Returns the factored square to its holders, and solves the rows below it. */
void tl_solve_by_replica(panels *f);
/* Subtract earlier columns from the window, and the window from later ones. One of them does
 * nothing. */
void tl_subtract_earlier_by_replica(panels *f);
void tl_subtract_from_later_by_replica(panels *f);
