/* Solves and products with a triangle (trsm, trtrs, trmm), and Gram matrices (syrk, herk). */
#include "entry.h"

#include <cblas.h>

/* The arguments that trsm and trmm start with. */
#define TRIANGULAR(c)                                                                              \
    (c)->side, (c)->uplo, (c)->trans, (c)->diag, rows_of(c), cols_of(c), (c)->alpha

static int64_t rows_of(const routine_call *c) {
    return c->side == 'R' ? c->k : c->n;
}

static int64_t cols_of(const routine_call *c) {
    return c->side == 'R' ? c->n : c->k;
}

static int trsm(routine_call *c) {
    return TILE(c, trsm, TRIANGULAR(c), ARRAY(c->a), ARRAY(c->b));
}

static int trsm_on_matrix(routine_call *c) {
    return tile_matrix_trsm(c->resident, c->side, c->trans, c->k, ARRAY(c->b));
}

static int trsm_batched(routine_call *c) {
    if (c->lists[A_POINTERS])
        return TILE(c, trsm_batched, TRIANGULAR(c), LISTED_A(c), LISTED_B(c), c->count);
    return TILE(c, trsm_strided_batched, TRIANGULAR(c), STRIDED_A(c), STRIDED_B(c), c->count);
}

static int trtrs(routine_call *c) {
    return TILE_WITH_INFO(c, trtrs, c->uplo, c->trans, c->diag, c->n, c->k, ARRAY(c->a),
                          ARRAY(c->b));
}

static int trmm(routine_call *c) {
    return TILE(c, trmm, TRIANGULAR(c), ARRAY(c->a), ARRAY(c->b));
}

static int trmm_on_matrix(routine_call *c) {
    return tile_matrix_trmm(c->resident, c->side, c->trans, c->k, ARRAY(c->b));
}

static int syrk(routine_call *c) {
    return TILE_KIND(c, syrk, herk, c->uplo, c->trans, c->n, c->k, creal(c->alpha), ARRAY(c->b),
                     c->beta, ARRAY(c->a));
}

static int syrk_on_matrix(routine_call *c) {
    return tile_matrix_syrk(c->resident, c->trans, c->k, creal(c->alpha), ARRAY(c->b), c->beta);
}

#define CBLAS_LAYOUT_OF(c) ((c)->layout == TILE_COL_MAJOR ? CblasColMajor : CblasRowMajor)
#define CBLAS_UPLO_AND_TRANS(c)                                                                    \
    (c)->uplo == 'U' ? CblasUpper : CblasLower, (c)->trans == 'N'   ? CblasNoTrans                 \
                                                : (c)->trans == 'T' ? CblasTrans                   \
                                                                    : CblasConjTrans

/* CBLAS takes a real alpha by value, and a complex one by address. */
static int openblas_triangular(const routine_call *c, bool solves) {
    const scalar alpha = scalar_from(c->type, (number){creal(c->alpha), cimag(c->alpha)});
#define ARGUMENTS(scale)                                                                           \
    CBLAS_LAYOUT_OF(c), c->side == 'R' ? CblasRight : CblasLeft, CBLAS_UPLO_AND_TRANS(c),          \
        c->diag == 'U' ? CblasUnit : CblasNonUnit, rows_of(c), cols_of(c), scale, ARRAY(c->a),     \
        ARRAY(c->b)
    if (c->type == ELEMENT_S)
        (solves ? cblas_strsm : cblas_strmm)(ARGUMENTS(alpha.floats[0]));
    else if (c->type == ELEMENT_D)
        (solves ? cblas_dtrsm : cblas_dtrmm)(ARGUMENTS(alpha.doubles[0]));
    else if (c->type == ELEMENT_C)
        (solves ? cblas_ctrsm : cblas_ctrmm)(ARGUMENTS(alpha.floats));
    else
        (solves ? cblas_ztrsm : cblas_ztrmm)(ARGUMENTS(alpha.doubles));
    return 0;
}

static int openblas_trsm(routine_call *c) {
    return openblas_triangular(c, true);
}

static int openblas_trmm(routine_call *c) {
    return openblas_triangular(c, false);
}

static int lapacke_trtrs(routine_call *c) {
    return FOR_TYPE(c->type, LAPACKE_, trtrs_work, c->layout, c->uplo, c->trans, c->diag, c->n,
                    c->k, ARRAY(c->a), ARRAY(c->b));
}

static int openblas_syrk(routine_call *c) {
    FOR_KIND(c->type, cblas_, syrk, herk, CBLAS_LAYOUT_OF(c), CBLAS_UPLO_AND_TRANS(c), c->n, c->k,
             creal(c->alpha), ARRAY(c->b), c->beta, ARRAY(c->a));
    return 0;
}

/* A call from the right is checked as its transpose, which is from the left. */
static view from_the_left(const routine_call *c) {
    return c->side == 'R' ? view_transpose(c->b) : c->b;
}

static linear_map triangle_of(const routine_call *c) {
    const bool transposed = ((c->uplo == 'U') != (c->trans != 'N')) != (c->side == 'R');
    view a = c->a;
    a.conjugate = transposed != (c->trans == 'C');
    return (linear_map){a, transposed ? LOWER_ADJOINT : LOWER};
}

static double trsm_ratio(const routine_call *given, const routine_call *result) {
    return substitution_ratio(triangle_of(given), from_the_left(result), from_the_left(given));
}

static double trmm_ratio(const routine_call *given, const routine_call *result) {
    term terms[] = {{1, general(from_the_left(given)), .left = triangle_of(given)},
                    {-1, .right = general(from_the_left(result))}};
    return sum_ratio(terms, 2, random_vector(given->k), given->n);
}

static double syrk_ratio(const routine_call *given, const routine_call *result) {
    const view x = columns_of(given);
    term terms[] = {
        {1, .right = {given->a, HERMITIAN}}, gram(1, x), {-1, .right = {result->a, HERMITIAN}}};
    return sum_ratio(terms, 3, vector_along(x), given->k);
}

/* Any alpha and diag, and a triangle with a complex diagonal. What must not be read holds NaN. */
static void vary_triangular(routine_call *c, uint64_t *seed) {
    const double complex alphas[] = {1, 1, 0, -2.5,
                                     element_is_complex(c->type) ? 0.5 - 1.5 * I : 0.5};
    c->alpha = c->side ? alphas[draw(seed, 0, 4)] : 1; /* trtrs has neither */
    c->diag = draw_letter(seed, "NNU");
    for (int64_t i = 0; i < c->count; i++) {
        const routine_call m = member_of(c, i);
        const dense noise = random_dense(seed, c->type, c->n, c->n);
        set_operand(&m, A, sum_of(0.5 / sqrt((double)c->n + 1), noise, 2, identity(c->n)));
        for (int64_t d = 0; c->diag == 'U' && d < c->n; d++)
            set_entry(m.a, d, d, (number){(double)NAN, 0});
        if (c->alpha == 0)
            set_operand(&m, B, scaled(NAN, operand_of(&m, B)));
    }
}

static double triangular_equation(const routine_call *given, const routine_call *result,
                                  bool solves) {
    const dense l = operand_of(given, A),
                b = given->alpha == 0 ? zeros(given->b.rows, given->b.cols) : operand_of(given, B);
    for (int64_t i = 0; given->diag == 'U' && i < given->n; i++)
        *dense_at(l, i, i) = 1;
    const dense stored = operated(solves ? inverse_of(l) : l, given->uplo == 'U' ? 'C' : 'N'),
                t = operated(stored, given->trans);
    return error_of(result, B,
                    scaled(given->alpha, given->side == 'R' ? product_of(b, t) : product_of(t, b)));
}

static double trsm_equation(const routine_call *given, const routine_call *result) {
    return triangular_equation(given, result, true);
}

static double trmm_equation(const routine_call *given, const routine_call *result) {
    return triangular_equation(given, result, false);
}

static void vary_syrk(routine_call *c, uint64_t *seed) {
    static const double scalars[] = {1, -1, 0, 0.75, 1, -2.5};
    c->alpha = scalars[draw(seed, 0, 5)];
    c->beta = scalars[draw(seed, 0, 5)];
    set_operand(
        c, A,
        scaled(c->beta == 0 ? NAN : 1, hermitian_of(random_dense(seed, c->type, c->n, c->n))));
}

static double syrk_equation(const routine_call *given, const routine_call *result) {
    const dense product = gram_of(operated(operand_of(given, B), given->trans == 'N' ? 'N' : 'C')),
                before = given->beta == 0 ? zeros(given->n, given->n)
                                          : hermitian_of(operand_of(given, A));
    const double size = cabs(given->alpha) * size_of(product) + fabs(given->beta) * size_of(before);
    return error_beside(given->type, operand_of(result, A),
                        lower_of(sum_of(given->alpha, product, given->beta, before)), size,
                        given->n + given->k);
}

/* What the entries with a triangle share. */
#define WITH_TRIANGLE                                                                              \
    {{FACTOR, READ}, {BLOCK, WRITTEN}}, .transposes = "NTC", .flops = {.n2k = 1},                  \
                                        .needs_even_rows = true, .vary = vary_triangular,          \
                                        .generators = 1 << DOMINANT

/* clang-format off */
const routine blas_routines[] = {
    {"trsm", "layout side uplo trans diag n k alpha a lda b ldb", WITH_TRIANGLE, .sides = "LR",
     .async = ASYNC,
     .tile = trsm, .on_matrix = trsm_on_matrix, .peer = openblas_trsm, .peer_is_blas = true,
     .ratio = trsm_ratio, .equation = trsm_equation},
    {"trsm-batched", "layout side uplo trans diag n k alpha a lda stride b ldb stride count",
     WITH_TRIANGLE, .sides = "LR", .batching = BATCHED, .async = ASYNC,
     .tile = trsm_batched, .peer = openblas_trsm, .peer_is_blas = true,
     .ratio = trsm_ratio, .equation = trsm_equation},
    {"trtrs", "layout uplo trans diag n k a lda b ldb", WITH_TRIANGLE, .async = ASYNC_WITH_INFO,
     .tile = trtrs, .peer = lapacke_trtrs,
     .ratio = trsm_ratio, .equation = trsm_equation},
    {"trmm", "layout side uplo trans diag n k alpha a lda b ldb", WITH_TRIANGLE, .sides = "LR",
     .async = ASYNC,
     .tile = trmm, .on_matrix = trmm_on_matrix, .peer = openblas_trmm, .peer_is_blas = true,
     .ratio = trmm_ratio, .equation = trmm_equation},
    {"syrk", "layout uplo trans n k alpha b ldb beta a lda",
     {{OTHER_MATRIX, WRITTEN}, {GRAM_BLOCK, READ}}, .transposes = "NTNC", .async = ASYNC,
     .tile = syrk, .on_matrix = syrk_on_matrix, .peer = openblas_syrk, .peer_is_blas = true,
     .flops = {.n2k = 1},
     .ratio = syrk_ratio, .needs_even_rows = true, .vary = vary_syrk, .equation = syrk_equation},
    {0},
};
/* clang-format on */
