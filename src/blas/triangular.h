/* trsm and trmm, on matrices in any memory. Each cuts the triangle down to
 * tiles, so that nearly all of the work is in large products. */
#ifndef TILE_BLAS_TRIANGULAR_H
#define TILE_BLAS_TRIANGULAR_H

#include "blas/tile.h"

typedef struct {
    bool solving, transposed, unit;
    number alpha;
    bool copies; /* the plan */
} triangular_run;

/* B = alpha T B, or alpha T^-1 B, where T is L or its transpose. Takes L, B and a triangular_run.
 */
extern const algorithm tl_triangular_algorithm;

/* The rows that one kernel solves for, with this many right-hand sides. */
int64_t tl_solve_rows(const job *j, view b);
/* Whether a sweep with tiles of `nb` is one chain on one device. */
bool tl_sweeps_serially(const job *j, matrix t, matrix b, int64_t nb);
/* b = t^-1 b, with kernels that take `nb` rows at once. */
void tl_trsm(job *j, triangle t, matrix b, int64_t nb);
/* b = t b, or its negative. */
void tl_trmm(job *j, triangle t, matrix b, bool negate);

/* Writes a singular triangle's info, in a job that reports it on the device. */
void tl_report_first_zero(job *j, matrix l, bool unit);

#endif
