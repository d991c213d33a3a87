/* One rank's part in a call on a process grid: its share of the matrix, its devices, and its
 * messages. Messages pass through host memory. A rank whose device has failed still takes part in
 * every collective, so none waits for ever, until all agree to stop. */
#ifndef TILE_ALGORITHMS_GRID_RANK_H
#define TILE_ALGORITHMS_GRID_RANK_H

#include "core/grid.h"
#include "matrix/copy.h"
#include "matrix/local.h"

/* A sheet, and the device that holds it or TILE_DEVICE_HOST. */
typedef struct {
    sheet sheet;
    int device;
} placed;

/* The pieces of one side of a collective, packed in rank order. */
typedef struct {
    parcels parcels;
    sheet *sheets;
    int count;
} mail;

typedef struct {
    const grid_link *link;
    /* An upper triangle is seen transposed, and so is the grid. */
    bool transposed;
    int64_t n, nb, width; /* panels are this wide, whatever the blocks are */
    placed a;             /* the caller's array */
    location place;       /* where that is */
    counters *traffic;
    sync_policy sync;

    job *job;
    mail out, in;
    int broken; /* the first failure of MPI's */
    /* If set, does a little other work while a collective is under way. False if it had none. */
    bool (*meanwhile)(void *argument);
    void *meanwhile_argument;
} member;

/* The indices in `span` that fall to `place` along the rows or the columns, or to this rank. */
axis tl_indices_of(const member *m, scope along, int place, range span);
axis tl_own_indices(const member *m, scope along, range span);
int tl_places(const member *m, scope who);
int tl_own_place(const member *m, scope who);

static inline range tl_grid_panel(const member *m, int64_t col) {
    int64_t begin = round_down(col, m->width);
    return (range){begin, min64(m->n, begin + m->width)};
}

/* Where the work on panels is done: the first device, or the host. */
static inline int tl_worker_place(const member *m) {
    return m->job->graph.devices ? 0 : TILE_DEVICE_HOST;
}

static inline placed tl_in_host_memory(sheet s) {
    return (placed){s, TILE_DEVICE_HOST};
}

/* Copies a part of the caller's array to a device's workspace. */
void tl_load_local(member *m, int device, view to, view from);
/* Copies the entries that the two share: at once between host arrays, and otherwise as tasks. */
void tl_copy_shared(member *m, placed to, placed from);
/* The same for those on or below the diagonal, in a panel's own rows and columns. */
void tl_copy_shared_triangle(member *m, placed to, placed from, range panel);

/* False if there is no memory for the two mails. */
bool tl_member_open(member *m);
void tl_member_close(member *m);

/* Starts an empty mail in `memory`, once no task is using that. */
void tl_mail_start(member *m, mail *post, view memory);
/* Adds the next rank's piece. */
sheet tl_mail_add(const member *m, mail *post, axis rows, axis cols);

/* MPI has no wait that sleeps, so TILE_SYNC applies between polls. */
void tl_pause_between_polls(sync_policy sync);

/* The collectives wait for the tasks that fill their buffers, and return when they are over. */
void tl_exchange(member *m, scope who);                  /* m->out to m->in */
void tl_gather_to_all(member *m, scope who, mail *post); /* each rank's own piece */
void tl_broadcast(member *m, view packed, int root);
void tl_sum(member *m, view packed, int root);
void tl_maximum(member *m, int64_t *values, int count);
/* Returns the same on every rank: one rank's error with its message, or else the largest result. */
int tl_agree(member *m, int result);

/* Gathers a panel's diagonal block from `source` into `block` on the rank whose turn it is, and
 * returns that rank. `buffers` are host memory of the block's size. */
int tl_gather_diagonal(member *m, placed source, range panel, placed block, const view buffers[2]);

#endif
