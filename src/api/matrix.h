#ifndef TILE_API_MATRIX_H
#define TILE_API_MATRIX_H

#include "api/call.h"

typedef enum { MATRIX_EMPTY, MATRIX_FILLED, MATRIX_FACTORED, MATRIX_NOT_DEFINITE } matrix_state;

struct tile_matrix {
    tile_context *context;
    int layout;
    bool upper;
    matrix_state state;
    /* Its data is in host memory if the devices had no room, and otherwise NULL. */
    view shape;

    storage storage;
};

/* Starts a call whose first argument is the matrix. */
void tl_matrix_call(call *c, const tile_matrix *m);
operand tl_matrix_operand(const tile_matrix *m);

/* Inside a fill function, the handle of the block's queue. */
void *tl_current_queue(void);

#endif
