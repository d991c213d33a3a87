/* A matrix that is dealt to devices, as an algorithm sees it: columns come and go, and operations
 * on ranges of tiles become tasks on whichever devices own them. */
#ifndef TILE_RUNTIME_TILED_H
#define TILE_RUNTIME_TILED_H

#include "runtime/graph.h"
#include "runtime/plan.h"
#include "runtime/staging.h"

/* Block columns from `first_row` down, each device's rows packed together. */
typedef struct {
    int64_t first_row, first_col;
    view parts[MAX_DEVICES];
} slab;

/* Columns that are on the devices: their entries, and their residues if updates are emulated. */
typedef struct {
    range cols;
    slab values, residues;
} columns;

/* The caller's array, when the devices work on a copy of it. */
typedef struct {
    view array; /* its data is NULL if there is none */
    memory_kind kind;
    int device;
} home;

/* What the home array holds: the factor left of `panel`, and in `panel`'s first `rows` rows. */
typedef struct {
    range panel;
    int64_t rows;
} frontier;

typedef struct {
    download download; /* empty if a device writes the home array itself */
    frontier reached;
} pending_store;

typedef struct {
    char *words, *inbox, *residue_inbox, *sides, *exchange, *spare, *values, *residues;
    view all_scales, own_scales;
} workspace;

/* The host runs this many panels ahead of the last whose info it has read. */
enum { PANELS_AHEAD = 4, PENDING_PANELS = 2 * PANELS_AHEAD };

typedef struct {
    range cols;
    ticket factored;
} pending_panel;

typedef struct {
    graph graph;
    staging *staging;
    plan plan;
    bool peer_copies;
    allocation ordered_arena; /* of an asynchronous job */
    workspace spaces[MAX_DEVICES];
    home home;

    slab whole; /* unless the plan is streamed */
    columns window, previous, fetched;
    int64_t windows_opened, fetches, loaded;
    double *scales;
    char *host_spare; /* from malloc, and freed when the job ends */

    int *async_info; /* where an asynchronous call's kernels report */
    pending_panel pending[PENDING_PANELS];
    int64_t panels_submitted, panels_confirmed, confirmed;
    int info;

    frontier requested, stored;
    pending_store stores[SLOTS];
    int64_t stores_started, stores_finished;
    bool stored_directly; /* and so `stored` is no guide after a failure */
} tiled;

typedef enum { PRIORITY_BULK, PRIORITY_LOOKAHEAD } priority;

static inline int64_t tl_order(const tiled *a) {
    return a->plan.tiling.shape.rows;
}

/* False once a device has failed or a pivot is known to be bad. */
static inline bool tl_going(const tiled *a) {
    return !a->graph.status && !a->info;
}

static inline void tl_move(tiled *a, int source, view from, int target, view to, queue_id queue) {
    tl_send_one(a->staging, &a->graph, source, from, target, to, queue, a->peer_copies);
}

/* windows.c: which columns are on the devices. */

/* Divides each device's arena as the plan says. `parts` are the tiles of a problem in place. */
void tl_lay_out(tiled *a, char *const arenas[], const view *parts);
/* The rows among `rows` that `device` owns. */
view tl_part(const tiled *a, const slab *s, int device, range rows, range cols);
/* Makes the next columns a->window, and the last ones, if they stay, a->previous. False when none
 * are left. */
bool tl_next_window(tiled *a);
/* The panel that starts at `col`. It is empty at the end of the window. */
range tl_panel_at(const tiled *a, int64_t col);
/* Brings back finished columns, as many of `cols` as fit, in place of a->previous. */
const columns *tl_fetch(tiled *a, range cols);
/* Has columns of a finished factor on the devices. If it is streamed they must fit a fetch, and
 * stay until the call after next. */
const slab *tl_bring(tiled *a, range cols);

/* home.c: traffic with the caller's array. Without one, these do nothing. */

/* Loads the window's columns up to the end of `panel`, unless they are loaded. */
void tl_load(tiled *a, range panel);
void tl_reload(tiled *a, const columns *to, bool again);
/* Stores one more piece of the columns before a->confirmed, or of the factor before a bad pivot.
 * False if there is none. */
bool tl_store_piece(tiled *a);
/* Has `function` write a panel's lower part. It gets the device's label. */
typedef int fill_function(int label, void *handle, int64_t row, int64_t col, view block,
                          void *argument);
void tl_fill(tiled *a, range panel, fill_function *function, void *argument);

/* progress.c: reading info, and storing what is known to be good. */

void tl_progress_start(tiled *a);
/* Where the kernel that factors the next panel on `device` reports. */
view tl_info_word(const tiled *a, int device);
void tl_expect_info(tiled *a, range panel, ticket factored);
/* Reads the info of panels that have been factored, without waiting for others. */
void tl_poll_info(tiled *a);
/* Keeps the host from running too far ahead, and spends the wait on storing. */
void tl_keep_pace(tiled *a);
/* Stores the finished columns before `col`, or those before a bad pivot. */
void tl_settle(tiled *a, int64_t col);

/* operations.c: arithmetic on the window. */

/* A(j:, j) -= L(j:, k) L(j, k)^H, for the panel j and the columns k of `source`. */
void tl_update(tiled *a, range panel, const columns *source, range k, priority rank);
/* L(j, j) = chol(A(j, j)) */
void tl_factor_diagonal(tiled *a, range panel);
/* L(j+1:, j) = A(j+1:, j) L(j, j)^-H */
void tl_solve_below(tiled *a, range panel);

/* emulation.c: the scales and residues of emulated updates. Without those, these do nothing. */

/* Scales the rows by the diagonal of A, or goes native if that is not positive and finite. */
void tl_scale_rows(tiled *a);
/* Makes the residues of finished columns, from `first_row` down. */
void tl_split(tiled *a, const columns *of, int64_t first_row, range cols);
/* One device's part of tl_update. `row` is L(j, k), or the device's copy of it. */
void tl_emulate_update(tiled *a, int device, queue_id queue, range panel, const columns *source,
                       range k, view row);

#endif
