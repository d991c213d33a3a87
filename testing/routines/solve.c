/* Solutions of A X = B: from a factor, from the matrix, and by refinement in mixed precision. */
#include "entry.h"

static int potrs(routine_call *c) {
    return TILE(c, potrs, c->uplo, c->n, c->k, ARRAY(c->a), ARRAY(c->b));
}

static int potrs_on_matrix(routine_call *c) {
    return tile_matrix_potrs(c->resident, c->k, ARRAY(c->b));
}

static int potrs_batched(routine_call *c) {
    if (c->lists[A_POINTERS])
        return TILE(c, potrs_batched, c->uplo, c->n, c->k, LISTED_A(c), LISTED_B(c), c->count);
    return TILE(c, potrs_strided_batched, c->uplo, c->n, c->k, STRIDED_A(c), STRIDED_B(c),
                c->count);
}

static int potrs_vbatched(routine_call *c) {
    return TILE(c, potrs_vbatched, c->uplo, c->lists[ORDERS], c->k, c->lists[A_POINTERS],
                c->lists[A_LEADING], c->lists[B_POINTERS], c->lists[B_LEADING], c->count);
}

static int lapacke_potrs(routine_call *c) {
    return FOR_TYPE(c->type, LAPACKE_, potrs_work, c->layout, c->uplo, c->n, c->k, ARRAY(c->a),
                    ARRAY(c->b));
}

static double solution_ratio(const routine_call *given, view x) {
    view a = given->original;
    a.conjugate = given->uplo == 'U';
    return solve_ratio(a, given->b, x, given->how);
}

static double potrs_ratio(const routine_call *given, const routine_call *result) {
    return solution_ratio(given, result->b);
}

static double vbatched_equation(const routine_call *given, const routine_call *result) {
    return error_of(result, B,
                    product_of(inverse_from_factor(operand_of(given, A)), operand_of(given, B)));
}

static int posv(routine_call *c) {
    return TILE_WITH_INFO(c, posv, c->uplo, c->n, c->k, ARRAY(c->a), ARRAY(c->b));
}

static int posv_on_matrix(routine_call *c) {
    return tile_matrix_posv(c->resident, c->k, ARRAY(c->b));
}

static int lapacke_posv(routine_call *c) {
    return FOR_TYPE(c->type, LAPACKE_, posv_work, c->layout, c->uplo, c->n, c->k, ARRAY(c->a),
                    ARRAY(c->b));
}

static double posv_ratio(const routine_call *given, const routine_call *result) {
    return worse(solution_ratio(given, result->b),
                 factor_ratio(given->original, result->a, ONE_PROBE));
}

#define MIXED(prefix, c)                                                                           \
    ((c)->type == ELEMENT_D ? prefix##dsposv(MIXED_ARGUMENTS(c))                                   \
                            : prefix##zcposv(MIXED_ARGUMENTS(c)))
#define MIXED_ARGUMENTS(c)                                                                         \
    (c)->layout, (c)->uplo, (c)->n, (c)->k, ARRAY((c)->a), ARRAY((c)->b), ARRAY((c)->x), &(c)->iter

static int mixed(routine_call *c) {
    return MIXED(tile_, c);
}

static int mixed_on_matrix(routine_call *c) {
    return tile_matrix_posv_mixed(c->resident, c->k, ARRAY(c->b), ARRAY(c->x), &c->iter);
}

static int lapacke_mixed(routine_call *c) {
    return MIXED(LAPACKE_, c);
}

/* A negative `iter` means that refinement was given up, and A holds its factor. */
static double mixed_ratio(const routine_call *given, const routine_call *result) {
    return worse(solution_ratio(given, result->x),
                 result->iter < 0 ? factor_ratio(given->original, result->a, ONE_PROBE) : 0);
}

/* clang-format off */
const routine solve_routines[] = {
    {"potrs", "layout uplo n k a lda b ldb", {{FACTOR, READ}, {BLOCK, WRITTEN}}, .async = ASYNC,
     .tile = potrs, .on_matrix = potrs_on_matrix, .peer = lapacke_potrs, .flops = {.n2k = 2},
     .ratio = potrs_ratio},
    {"posv", "layout uplo n k a lda b ldb", {{MATRIX, WRITTEN}, {BLOCK, WRITTEN}},
     .async = ASYNC_WITH_INFO,
     .tile = posv, .on_matrix = posv_on_matrix, .peer = lapacke_posv,
     .flops = {POTRF_FLOPS(1), .n2k = 2},
     .ratio = posv_ratio},
    /* A mixed solve counts as the posv that it replaces. */
    {"mixed", "layout uplo n k a lda b ldb x ldx",
     {{MATRIX, WRITTEN}, {BLOCK, READ}, {SOLUTION, WRITTEN}}, .refines = true,
     .tile = mixed, .on_matrix = mixed_on_matrix, .peer = lapacke_mixed,
     .flops = {POTRF_FLOPS(1), .n2k = 2},
     .ratio = mixed_ratio},
    {"potrs-batched", "layout uplo n k a lda stride b ldb stride count",
     {{FACTOR, READ}, {BLOCK, WRITTEN}}, .batching = BATCHED, .async = ASYNC,
     .tile = potrs_batched, .peer = lapacke_potrs, .flops = {.n2k = 2},
     .ratio = potrs_ratio},
    {"potrs-vbatched", "layout uplo orders k pointers leading pointers leading count",
     {{FACTOR, READ}, {BLOCK, WRITTEN}}, .batching = MIXED_SIZES, .async = ASYNC,
     .tile = potrs_vbatched, .peer = lapacke_potrs, .flops = {.n2k = 2},
     .ratio = potrs_ratio, .equation = vbatched_equation, .generators = 1 << DOMINANT},
    {0},
};
/* clang-format on */
