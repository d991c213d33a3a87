/* Changes to a factor: k new rows (extend), and A + B B^H or A - B B^H (update, downdate). */
#include "entry.h"

static int extend(routine_call *c) {
    return TILE_WITH_INFO(c, potrf_extend, c->uplo, c->n - c->k, c->k, ARRAY(c->a));
}

static double extend_ratio(const routine_call *given, const routine_call *result) {
    const int64_t k = given->k, old = given->n - k;
    const view before = view_rows(given->a, old, k), after = view_rows(result->a, old, k);
    const view rows = view_cols(after, 0, old), corner = view_cols(after, old, k);
    if (!has_positive_diagonal(corner))
        return (double)NAN;
    term terms[] = {
        factored(1, corner), gram(1, rows), {-1, .right = {view_cols(before, old, k), HERMITIAN}}};
    return worse(sum_ratio(terms, 3, random_vector(k), given->n),
                 substitution_ratio((linear_map){view_block(given->a, 0, 0, old, old), LOWER},
                                    view_adjoint(rows), view_adjoint(view_cols(before, 0, old))));
}

/* The factor so far is exact but for its rounding, so that the error is the extension's own. */
static void vary_extend(routine_call *c, uint64_t *seed) {
    (void)seed;
    set_operand(c, A,
                cholesky_of(block_of(operand_of(c, ORIGINAL), 0, 0, c->n - c->k, c->n - c->k)));
}

/* These take matrices of any condition and scaling, so only their backward error can be small. */
static double factor_error(const routine_call *result, dense a, dense scale, int64_t steps) {
    if (!has_positive_diagonal(result->a))
        return (double)NAN;
    return backward_error(result->type, operand_of(result, A), a, scale) /
           (16 + 3 * sqrt((double)steps));
}

static double extend_equation(const routine_call *given, const routine_call *result) {
    const dense a = operand_of(given, ORIGINAL);
    return factor_error(result, a, a, given->n);
}

static int update(routine_call *c) {
    return TILE_WITH_INFO(c, potrf_update, c->uplo, c->n, c->k, ARRAY(c->a), ARRAY(c->b));
}

static int downdate(routine_call *c) {
    return TILE_WITH_INFO(c, potrf_downdate, c->uplo, c->n, c->k, ARRAY(c->a), ARRAY(c->b));
}

static int update_on_matrix(routine_call *c) {
    return tile_matrix_update(c->resident, c->k, ARRAY(c->b));
}

static int downdate_on_matrix(routine_call *c) {
    return tile_matrix_downdate(c->resident, c->k, ARRAY(c->b));
}

static double sign_of(const routine_call *c) {
    return c->routine->tile == update ? 1 : -1;
}

static double change_ratio(const routine_call *given, const routine_call *result) {
    const view b = columns_of(given);
    term terms[] = {factored(1, given->a), gram(sign_of(given), b), factored(-1, result->a)};
    return has_positive_diagonal(result->a)
               ? sum_ratio(terms, 3, vector_along(b), given->n + given->k)
               : (double)NAN;
}

/* B is L times columns whose norm is just under 1 in all, or for an update perhaps far more. */
static void vary_change(routine_call *c, uint64_t *seed) {
    const dense y = random_dense(seed, c->type, c->n, c->k);
    const double length = sign_of(c) > 0 && draw(seed, 0, 1) ? 1e3 : 0.9;
    set_operand(c, B, product_of(operand_of(c, A), scaled(length / size_of(y), y)));
}

static double change_equation(const routine_call *given, const routine_call *result) {
    const dense before = gram_of(operand_of(given, A)),
                after = sum_of(1, before, sign_of(given), gram_of(operand_of(given, B)));
    return factor_error(result, after, sign_of(given) > 0 ? after : before, given->n + given->k);
}

/* What the three entries share. */
#define MODIFIES                                                                                   \
    .async = ASYNC_WITH_INFO, .replaces_potrf = true, .needs_even_rows = true,                     \
    .generators = ALL_FORMULAS

/* clang-format off */
const routine modifying_routines[] = {
    {"extend", "layout uplo n k a lda", {{PARTIAL_FACTOR, WRITTEN}}, MODIFIES,
     .tile = extend, .flops = {.n2k = 1, .nk2 = -1, .k3 = 1.0 / 3},
     .ratio = extend_ratio, .vary = vary_extend, .equation = extend_equation},
    {"update", "layout uplo n k a lda b ldb", {{FACTOR, WRITTEN}, {CORRECTION, READ}}, MODIFIES,
     .tile = update, .on_matrix = update_on_matrix, .flops = {.n2k = 2},
     .ratio = change_ratio, .vary = vary_change, .equation = change_equation},
    {"downdate", "layout uplo n k a lda b ldb", {{FACTOR, WRITTEN}, {CORRECTION, READ}}, MODIFIES,
     .tile = downdate, .on_matrix = downdate_on_matrix, .flops = {.n2k = 3},
     .ratio = change_ratio, .vary = vary_change, .equation = change_equation},
    {0},
};
/* clang-format on */
