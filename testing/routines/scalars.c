/* Numbers that describe a matrix: its log-determinant, its norm (lansy) and its condition (pocon).
 */
#include "entry.h"

#include <stdlib.h>

static int logdet(routine_call *c) {
    return TILE(c, logdet, c->uplo, c->n, ARRAY(c->a), (void *)c->x.data);
}

static int logdet_on_matrix(routine_call *c) {
    return tile_matrix_logdet(c->resident, (void *)c->x.data);
}

static int logdet_batched(routine_call *c) {
    void *logdets = c->x.data;
    if (c->lists[A_POINTERS])
        return TILE(c, logdet_batched, c->uplo, c->n, LISTED_A(c), logdets, c->count);
    return TILE(c, logdet_strided_batched, c->uplo, c->n, STRIDED_A(c), logdets, c->count);
}

/* The sum is in double precision whatever the factor's is, and right to 1e-13. */
static double logdet_equation(const routine_call *given, const routine_call *result) {
    long double error = view_real(result->x, 0, 0), size = 0;
    for (int64_t i = 0; i < given->n; i++) {
        const long double summand = 2 * logl(view_real(given->a, i, i));
        error -= summand;
        size += fabsl(summand);
    }
    return error == 0 ? 0 : (double)(fabsl(error) / size) / 1e-13;
}

static double logdet_ratio(const routine_call *given, const routine_call *result) {
    return PASSING_RATIO * logdet_equation(given, result);
}

/* Notes a result that came as a float or a double, and passes the status on. */
static int with_value(routine_call *c, const scalar *value, int status) {
    c->value = read_number(c->type, value).re;
    return status;
}

static int lansy(routine_call *c) {
    scalar value = {{0}};
    return with_value(c, &value,
                      FOR_KIND(c->type, tile_, lansy, lanhe, c->layout, c->norm, c->uplo, c->n,
                               ARRAY(c->a), (void *)&value));
}

static int lansy_on_matrix(routine_call *c) {
    return tile_matrix_lansy(c->resident, c->norm, &c->value);
}

static int lapacke_lansy(routine_call *c) {
    void *work = allocate(c->n, sizeof(double));
    c->value = FOR_KIND(c->type, (double)LAPACKE_, lansy_work, lanhe_work, LAPACK_COL_MAJOR,
                        c->norm, stored_uplo(c), c->n, ARRAY(c->a), work);
    free(work);
    return 0;
}

static void expect_norm(routine_call *c) {
    c->expected = c->anorm = norm_of((linear_map){c->original, HERMITIAN});
}

static double lansy_ratio(const routine_call *given, const routine_call *result) {
    return quotient(fabs(result->value - given->expected), given->expected * sqrt((double)given->n),
                    given->type);
}

/* Any norm, of a matrix whose diagonal has imaginary parts that must not count. */
static void vary_lansy(routine_call *c, uint64_t *seed) {
    c->norm = draw_letter(seed, "M1OIFEmf");
    set_operand(c, A, random_dense(seed, c->type, c->n, c->n));
}

static double lansy_equation(const routine_call *given, const routine_call *result) {
    const int64_t n = given->n;
    const double expected =
        LAPACKE_zlange(LAPACK_COL_MAJOR, given->norm, (int)n, (int)n,
                       hermitian_of(operand_of(given, A)).entries, (int)max64(1, n));
    return quotient(fabs(result->value - expected), (4 + (double)n) * expected, given->type);
}

static int pocon(routine_call *c) {
    scalar value = {{0}};
    return with_value(c, &value,
                      FOR_TYPE(c->type, tile_, pocon, c->layout, c->uplo, c->n, ARRAY(c->a),
                               c->anorm, (void *)&value));
}

static int pocon_on_matrix(routine_call *c) {
    return tile_matrix_pocon(c->resident, c->anorm, &c->value);
}

static int lapacke_pocon(routine_call *c) {
    void *work = allocate(4 * c->n, sizeof(double)), *more = allocate(c->n, sizeof(double));
    scalar value = {{0}};
    const int info =
        LAPACKE_ON_TRIANGLE(c, pocon, c->n, ARRAY(c->a), c->anorm, (void *)&value, work, more);
    free(work);
    free(more);
    return with_value(c, &value, info);
}

static void expect_lapack_estimate(routine_call *c) {
    expect_norm(c);
    c->expected = lapacke_pocon(c) ? (double)NAN : c->value;
    c->value = (double)NAN;
}

/* How many per cent the estimate is from LAPACK's. */
static double pocon_ratio(const routine_call *given, const routine_call *result) {
    return result->value == given->expected ? 0 : 100 * fabs(result->value / given->expected - 1);
}

static double pocon_equation(const routine_call *given, const routine_call *result) {
    return pocon_ratio(given, result) / 100 / (element_is_single(given->type) ? 0.05 : 1e-8);
}

/* clang-format off */
const routine scalar_routines[] = {
    {"logdet", "layout uplo n a lda x", {{FACTOR, READ}, [X] = {LOGDET, WRITTEN}}, .async = ASYNC,
     .stays_on_host = true,
     .tile = logdet, .on_matrix = logdet_on_matrix, .flops = {.n1 = 1},
     .ratio = logdet_ratio, .equation = logdet_equation},
    {"logdet-batched", "layout uplo n a lda stride x count",
     {{FACTOR, READ}, [X] = {LOGDET, WRITTEN}}, .batching = BATCHED, .async = ASYNC,
     .stays_on_host = true,
     .tile = logdet_batched, .flops = {.n1 = 1},
     .ratio = logdet_ratio, .equation = logdet_equation, .generators = 1 << DOMINANT},
    {"lansy", "layout norm uplo n a lda", {{MATRIX, READ}},
     .tile = lansy, .on_matrix = lansy_on_matrix, .peer = lapacke_lansy, .flops = {.n2 = 1},
     .prepare = expect_norm, .ratio = lansy_ratio, .needs_even_rows = true, .vary = vary_lansy,
     .equation = lansy_equation},
    {"pocon", "layout uplo n a lda anorm", {{FACTOR, READ}},
     .tile = pocon, .on_matrix = pocon_on_matrix, .peer = lapacke_pocon, .flops = {.n2 = 10},
     .prepare = expect_lapack_estimate, .ratio = pocon_ratio, .needs_even_rows = true,
     .equation = pocon_equation, .generators = 1 << MATERN},
    {0},
};
/* clang-format on */
