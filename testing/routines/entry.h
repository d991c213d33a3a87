/* What the files in this folder write the table's entries with. */
#pragma once

#include "operands.h"
#include "residuals.h"

#include <lapacke.h>
#include <tile_cuda.h>

/* The families, each ending with an entry that has no name. routines.c lists them. */
extern const routine factor_routines[], solve_routines[], inverse_routines[], blas_routines[],
    modifying_routines[], scalar_routines[], pivoted_routines[], congruence_routines[];

/* One expression calls all four precisions, so sizes and scalars are converted to fit each. */
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wfloat-conversion"

/* These call tile's routine in the call's precision and layout, and asynchronously if it says so.
 * The last is for routines whose asynchronous form takes an info. */
#define TILE(c, name, ...) TILE_KIND(c, name, name, __VA_ARGS__)
#define TILE_KIND(c, real, other, ...)                                                             \
    ((c)->async ? FOR_KIND((c)->type, tile_, real##_async, other##_async, (c)->layout,             \
                           __VA_ARGS__, (c)->stream)                                               \
                : FOR_KIND((c)->type, tile_, real, other, (c)->layout, __VA_ARGS__))
#define TILE_WITH_INFO(c, name, ...)                                                               \
    ((c)->async ? FOR_TYPE((c)->type, tile_, name##_async, (c)->layout, __VA_ARGS__, (c)->info,    \
                           (c)->stream)                                                            \
                : FOR_TYPE((c)->type, tile_, name, (c)->layout, __VA_ARGS__))

/* A batch's operand as arguments: its data, leading dimension and stride, or its list of pointers
 * and leading dimension. */
#define STRIDED_A(c) ARRAY((c)->a), (c)->one_factor ? 0 : view_lines((c)->a) * (c)->a.ld
#define STRIDED_B(c) ARRAY((c)->b), view_lines((c)->b) * (c)->b.ld
#define LISTED_A(c) (c)->lists[A_POINTERS], (c)->a.ld
#define LISTED_B(c) (c)->lists[B_POINTERS], (c)->b.ld

/* Calls LAPACKE on triangles alone, as column-major ones, which spares it a transposition. */
#define LAPACKE_ON_TRIANGLE(c, name, ...)                                                          \
    FOR_TYPE((c)->type, LAPACKE_, name##_work, LAPACK_COL_MAJOR, stored_uplo(c), __VA_ARGS__)

static inline char stored_uplo(const routine_call *c) {
    return uplo_of(c->a, TILE_COL_MAJOR);
}

/* n (n + 1) (2 n + 1) / 6, so many times. */
#define POTRF_FLOPS(times) .n3 = (times) / 3.0, .n2 = (times) / 2.0, .n1 = (times) / 6.0

/* B as n rows that go with A's view. An upper triangle's view holds the conjugate matrix. */
static inline view columns_of(const routine_call *c) {
    view b = c->trans && c->trans != 'N' ? view_adjoint(c->b) : c->b;
    b.conjugate ^= c->uplo == 'U';
    return b;
}

/* An equation's error over its limit, for well-conditioned inputs. Their rounding errors add up as
 * a random walk of `steps` at most. */
static inline double error_beside(element type, dense found, dense expected, double size,
                                  int64_t steps) {
    return quotient(distance(found, expected), (8 + 2 * sqrt((double)steps)) * size, type);
}

/* The same for an operand of the result, relative to what is expected of it. */
static inline double error_of(const routine_call *result, operand_id which, dense expected) {
    if (is_triangle(content_of(result->routine, which)))
        expected = lower_of(expected);
    return error_beside(result->type, operand_of(result, which), expected, size_of(expected),
                        result->n + result->k);
}
