/* Steps on one diagonal tile that take a queue, for this layer and for the grid's loops. */
#pragma once

#include "blas/blocking.h"

/* a = chol(a). Unless it is set already, `info` gets `offset` plus LAPACK's info. */
ticket tl_tile_potrf(job *j, int device, queue_id queue, view a, int *info, int64_t offset);
/* b = b l^-H, for the rows of a panel below its tile l. */
void tl_tile_trsm(job *j, int device, queue_id queue, view l, view b);
/* x = I, and x = x l^-1: the two steps of an inverse, on the side from which LAPACK solves. */
void tl_tile_identity(job *j, int device, queue_id queue, view x);
void tl_tile_solve_from_right(job *j, int device, queue_id queue, view l, bool unit, view x);

/* The triangle t with its entries at another place. */
matrix tl_triangle_at(matrix t, view entries, int device);
/* Copies a square on a triangle's diagonal with its zeros, and its ones if it has them. */
void tl_write_in_full(job *j, queue_id queue, view full, matrix t);
/* b = alpha t b, for a tile on b's one device. It uses the queue's buffers, the right one last. */
void tl_multiply_by_tile(job *j, queue_id queue, double alpha, matrix t, matrix b);
/* Copies a part of alpha times a tile to the queue's tile buffer on `device`. */
view tl_tile_in_buffer(job *j, int device, queue_id queue, double alpha, matrix tile, portion take);
/* Makes the square Hermitian, from its lower triangle. */
void tl_mirror(job *j, int device, queue_id queue, view square);
