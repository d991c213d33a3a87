#ifndef TILE_API_MATRIX_H
#define TILE_API_MATRIX_H

#include "api/context.h"

typedef enum { MATRIX_EMPTY, MATRIX_FILLED, MATRIX_FACTORED } matrix_state;

struct tile_matrix {
    tile_context *context;
    int layout;
    bool upper;
    matrix_state state;
    /* Its data is in host memory if the devices had no room, and otherwise NULL. */
    view shape;

    team team;
    int64_t nb; /* fixes who owns what, and so is AUTOMATIC only with one device */
    view parts[MAX_DEVICES];
};

/* A job on the tiles of a matrix that is on the devices. */
job tl_matrix_job(turn *t, const tile_matrix *m);

/* Inside a fill function, the handle of the block's queue. */
void *tl_current_queue(void);

#endif
