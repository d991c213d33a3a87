/* The Cholesky factorization, of one matrix and of batches. */
#include "entry.h"
#include "factor_check.h"

static int potrf(routine_call *c) {
    return TILE_WITH_INFO(c, potrf, c->uplo, c->n, ARRAY(c->a));
}

static int potrf_on_matrix(routine_call *c) {
    return tile_matrix_potrf(c->resident);
}

static int potrf_batched(routine_call *c) {
    void *infos = c->x.data;
    if (c->lists[A_POINTERS])
        return TILE(c, potrf_batched, c->uplo, c->n, LISTED_A(c), infos, c->count);
    return TILE(c, potrf_strided_batched, c->uplo, c->n, STRIDED_A(c), infos, c->count);
}

static int potrf_vbatched(routine_call *c) {
    return TILE(c, potrf_vbatched, c->uplo, c->lists[ORDERS], c->lists[A_POINTERS],
                c->lists[A_LEADING], (void *)c->x.data, c->count);
}

static int lapacke_potrf(routine_call *c) {
    return LAPACKE_ON_TRIANGLE(c, potrf, c->n, ARRAY(c->a));
}

static double potrf_ratio(const routine_call *given, const routine_call *result) {
    return has_positive_diagonal(result->a) ? factor_ratio(given->original, result->a, given->how)
                                            : (double)NAN;
}

/* The largest difference of two factors in units of u, relative to the length of its row. */
static double largest_difference(const input *in, view a, view b) {
    double largest = 0;
    for (int64_t i = 0; i < a.rows; i++) {
        double length = sqrt(input_entry(in, i, i).re);
        for (int64_t j = 0; j <= i; j++) {
            number x = get_entry(a, i, j), y = get_entry(b, i, j);
            largest = fmax(largest, (fabs(x.re - y.re) + fabs(x.im - y.im)) / length);
        }
    }
    return largest / unit_roundoff(a.type);
}

/* The factor passes factor_check.h, and is about as exact as LAPACK's. */
static double potrf_equation(const routine_call *given, const routine_call *result) {
    const input in = input_stored(given->original, given->type);
    const view lapack = view_over(allocate_owned(view_bytes(result->a), 1), result->a, 1);
    input_write(&in, lapack, 0, 0);
    if (lapacke_potrf(&(routine_call){.type = lapack.type, .n = lapack.rows, .a = lapack}))
        return (double)NAN;
    const verdict ours = check_factor(&in, result->a), theirs = check_factor(&in, lapack);
    /* Only a well-conditioned matrix fixes the entries of its factor this closely. */
    const double difference =
        given->kind == DOMINANT ? largest_difference(&in, result->a, lapack) : 0;
    /* LAPACK's error in a tiny matrix may be 0 by luck. */
    return ours.right ? worse(ours.error / (4 * fmax(theirs.error, 4)), difference / 32)
                      : (double)INFINITY;
}

static double vbatched_equation(const routine_call *given, const routine_call *result) {
    return error_of(result, A, cholesky_of(operand_of(given, A)));
}

/* clang-format off */
const routine factor_routines[] = {
    {"potrf", "layout uplo n a lda", {{MATRIX, WRITTEN}}, .async = ASYNC_WITH_INFO,
     .tile = potrf, .on_matrix = potrf_on_matrix, .peer = lapacke_potrf,
     .flops = {POTRF_FLOPS(1)},
     .ratio = potrf_ratio, .equation = potrf_equation, .generators = ALL_FORMULAS},
    {"potrf-batched", "layout uplo n a lda stride x count",
     {{MATRIX, WRITTEN}, [X] = {INFO, WRITTEN}}, .batching = BATCHED, .async = ASYNC,
     .tile = potrf_batched, .peer = lapacke_potrf, .flops = {POTRF_FLOPS(1)},
     .ratio = potrf_ratio},
    {"potrf-vbatched", "layout uplo orders pointers leading x count",
     {{MATRIX, WRITTEN}, [X] = {INFO, WRITTEN}}, .batching = MIXED_SIZES, .async = ASYNC,
     .tile = potrf_vbatched, .peer = lapacke_potrf, .flops = {POTRF_FLOPS(1)},
     .ratio = potrf_ratio, .equation = vbatched_equation, .generators = 1 << DOMINANT},
    {0},
};
/* clang-format on */
