/* tile_matrix, and what the calls on one share. */
#pragma once

#include "api/call.h"

typedef enum { MATRIX_EMPTY, MATRIX_FILLED, MATRIX_FACTORED, MATRIX_NOT_DEFINITE } matrix_state;

enum {
    HOLDS_MATRIX = 1U << MATRIX_FILLED,
    HOLDS_FACTOR = 1U << MATRIX_FACTORED,
    HOLDS_ENTRIES = HOLDS_MATRIX | HOLDS_FACTOR | 1U << MATRIX_NOT_DEFINITE
};

struct tile_matrix {
    tile_context *context;
    int layout;
    bool upper;
    matrix_state state;
    view shape;       /* with no data */
    int64_t reserved; /* the order that it has room for */
    storage storage;
};

/* Starts a call whose first argument is `m`. If that is NULL, returns false with c->status set. */
bool tl_matrix_start(call *c, const tile_matrix *m);
/* Fails the call unless the matrix is in one of `states`, which has a bit for each. */
void tl_matrix_require(call *c, const tile_matrix *m, unsigned states);
operand tl_matrix_operand(const tile_matrix *m);
/* Take a second matrix with `m`'s precision, layout and triangle: of any order, or of `m`'s. */
void tl_take_like(call *c, const char *name, const tile_matrix *other, const tile_matrix *m);
operand tl_take_second(call *c, const char *name, const tile_matrix *other, const tile_matrix *m,
                       unsigned states);
/* Ends a call that leaves the matrix in `state` if its result is 0. */
int tl_matrix_end(const call *c, tile_matrix *m, int result, matrix_state state);

typedef enum { INWARD, OUTWARD } direction;

/* Copies the block of `whole` that starts at (row, col), as far as it is in the lower triangle. */
int tl_copy_block(call *c, operand whole, int64_t row, int64_t col, operand block, direction way);

/* Inside a fill function, the handle of the block's queue. */
void *tl_current_queue(void);
