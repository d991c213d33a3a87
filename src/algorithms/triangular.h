/* trsm and trmm, on matrices in any memory. Each cuts the triangle down to
 * tiles, so that nearly all of the work is in large products. */
#ifndef TILE_ALGORITHMS_TRIANGULAR_H
#define TILE_ALGORITHMS_TRIANGULAR_H

#include "algorithms/operations.h"

typedef struct {
    matrix entries;
    bool upper, unit;
} triangle;

typedef struct {
    bool solving, transposed, unit;
    number alpha;
    bool copies; /* the plan */
} triangular_run;

/* B = alpha T B, or alpha T^-1 B, where T is L or its transpose. Takes L, B and a triangular_run.
 */
extern const algorithm tl_triangular_algorithm;

/* The rows that one kernel solves for, with this many right-hand sides. */
int64_t tl_solve_rows(const job *j, int64_t nrhs);
/* b = t^-1 b, with kernels that take `nb` rows at once. */
void tl_trsm(job *j, triangle t, matrix b, int64_t nb);
/* b = t b, or its negative. */
void tl_trmm(job *j, triangle t, matrix b, bool negate);

/* A tile of the triangle with its zeros, and its ones if it has them, in a buffer of `queue`'s. */
matrix tl_in_full(job *j, int device, queue_id queue, view tile, triangle t, bool row_major);
/* tl_trmm for a tile on b's one device. It uses the queue's buffers, the right one last. */
void tl_multiply_by_tile(job *j, triangle t, matrix b, queue_id queue, bool negate);
/* Writes a singular triangle's info, in a job that reports it on the device. */
void tl_report_first_zero(job *j, matrix l, bool unit);

/* Steps on a diagonal tile. The first copies it to the queue's tile buffer, by an ADD like `how`.
 */
view tl_tile_in_buffer(job *j, matrix tile, int device, queue_id queue, task how);
/* Makes the square Hermitian, from its lower triangle. */
void tl_mirror(job *j, view square, int device, queue_id queue);
/* out = T S T^H, where the SOLVE or TRMM `left` applies T, and `square` has S's lower triangle and
 * is overwritten. */
void tl_congruence(job *j, view out, view square, int device, queue_id queue, task left);

#endif
