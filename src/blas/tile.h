/* The steps on one diagonal tile, in which the routines that halve a triangle end. */
#ifndef TILE_BLAS_TILE_H
#define TILE_BLAS_TILE_H

#include "blas/blocking.h"

typedef struct {
    matrix entries;
    bool upper, unit;
} triangle;

/* Copies a square on the triangle's diagonal with its zeros, and its ones if it has them. */
void tl_write_in_full(job *j, int device, queue_id queue, view full, view entries, triangle t);
/* The same for a tile, to a buffer of `queue`'s. */
matrix tl_in_full(job *j, int device, queue_id queue, view tile, triangle t, bool row_major);
/* tl_trmm for a tile on b's one device. It uses the queue's buffers, the right one last. */
void tl_multiply_by_tile(job *j, triangle t, matrix b, queue_id queue, bool negate);

/* Copies a tile to the queue's tile buffer, times alpha. */
view tl_tile_in_buffer(job *j, matrix tile, int device, queue_id queue, double alpha, portion take);
/* Makes the square Hermitian, from its lower triangle. */
void tl_mirror(job *j, view square, int device, queue_id queue);
/* out = T S T^H or T^-1 S T^-H, where `square` has S's lower triangle and is overwritten. */
void tl_congruence(job *j, matrix out, view square, triangle t, bool solving, queue_id queue);

#endif
