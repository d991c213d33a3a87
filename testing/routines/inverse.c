/* The inverse of a triangle (trtri), the product L^H L (lauum), and both in turn (potri). */
#include "entry.h"

static int trtri(routine_call *c) {
    return TILE_WITH_INFO(c, trtri, c->uplo, c->diag, c->n, ARRAY(c->a));
}

static int trtri_on_matrix(routine_call *c) {
    return tile_matrix_trtri(c->resident, c->diag);
}

static int lapacke_trtri(routine_call *c) {
    return LAPACKE_ON_TRIANGLE(c, trtri, c->diag, c->n, ARRAY(c->a));
}

static double trtri_ratio(const routine_call *given, const routine_call *result) {
    return triangle_inverse_ratio(given->a, result->a, given->diag == 'U', given->how);
}

/* A unit diagonal must not be read, so it holds NaN. */
static void vary_trtri(routine_call *c, uint64_t *seed) {
    c->diag = draw_letter(seed, c->kind == DOMINANT ? "N" : "NU");
    for (int64_t i = 0; c->diag == 'U' && i < c->n; i++)
        set_entry(c->a, i, i, (number){(double)NAN, 0});
}

static int lauum(routine_call *c) {
    return TILE(c, lauum, c->uplo, c->n, ARRAY(c->a));
}

static int lauum_on_matrix(routine_call *c) {
    return tile_matrix_lauum(c->resident);
}

static int lapacke_lauum(routine_call *c) {
    return LAPACKE_ON_TRIANGLE(c, lauum, c->n, ARRAY(c->a));
}

static double lauum_ratio(const routine_call *given, const routine_call *result) {
    return square_ratio(given->a, result->a, given->how);
}

static int potri(routine_call *c) {
    return TILE_WITH_INFO(c, potri, c->uplo, c->n, ARRAY(c->a));
}

static int potri_on_matrix(routine_call *c) {
    return tile_matrix_potri(c->resident);
}

static int potri_batched(routine_call *c) {
    void *infos = c->x.data;
    if (c->lists[A_POINTERS])
        return TILE(c, potri_batched, c->uplo, c->n, LISTED_A(c), infos, c->count);
    return TILE(c, potri_strided_batched, c->uplo, c->n, STRIDED_A(c), infos, c->count);
}

static int lapacke_potri(routine_call *c) {
    return LAPACKE_ON_TRIANGLE(c, potri, c->n, ARRAY(c->a));
}

static double potri_ratio(const routine_call *given, const routine_call *result) {
    return inverse_ratio(given->original, given->a, result->a, given->how);
}

static double batched_equation(const routine_call *given, const routine_call *result) {
    return error_of(result, A, inverse_from_factor(operand_of(given, A)));
}

/* clang-format off */
const routine inverse_routines[] = {
    {"trtri", "layout uplo diag n a lda", {{FACTOR, WRITTEN}}, .async = ASYNC_WITH_INFO,
     .tile = trtri, .on_matrix = trtri_on_matrix, .peer = lapacke_trtri,
     .flops = {POTRF_FLOPS(1)},
     .ratio = trtri_ratio, .vary = vary_trtri},
    {"lauum", "layout uplo n a lda", {{FACTOR, WRITTEN}}, .async = ASYNC,
     .tile = lauum, .on_matrix = lauum_on_matrix, .peer = lapacke_lauum,
     .flops = {POTRF_FLOPS(1)},
     .ratio = lauum_ratio},
    {"potri", "layout uplo n a lda", {{FACTOR, WRITTEN}}, .async = ASYNC_WITH_INFO,
     .tile = potri, .on_matrix = potri_on_matrix, .peer = lapacke_potri,
     .flops = {POTRF_FLOPS(2)},
     .ratio = potri_ratio},
    {"potri-batched", "layout uplo n a lda stride x count",
     {{FACTOR, WRITTEN}, [X] = {INFO, WRITTEN}}, .batching = BATCHED, .async = ASYNC,
     .tile = potri_batched, .peer = lapacke_potri, .flops = {POTRF_FLOPS(2)},
     .ratio = potri_ratio, .equation = batched_equation, .generators = 1 << DOMINANT},
    {0},
};
/* clang-format on */
