#include "operations.h"

#include "core/number.h"
#include "operation_ratios.h"
#include "probe.h"

#include <cblas.h>
#include <lapacke.h>
#include <stdlib.h>

static void *data_of(view v) {
    return v.data;
}

static int trsm(invocation *c) {
    return FOR_TYPE(c->in.type, tile_, trsm, c->layout, c->side, c->uplo, c->trans, 'N',
                    c->out.rows, c->out.cols, 1, data_of(c->in), c->in.ld, data_of(c->out),
                    c->out.ld);
}

static int resident_trsm(invocation *c) {
    return tile_matrix_trsm(c->resident, c->side, c->trans, c->k, c->out.data, c->out.ld);
}

static int trtrs(invocation *c) {
    return FOR_TYPE(c->in.type, tile_, trtrs, c->layout, c->uplo, c->trans, 'N', c->n, c->k,
                    data_of(c->in), c->in.ld, data_of(c->out), c->out.ld);
}

static int trmm(invocation *c) {
    return FOR_TYPE(c->in.type, tile_, trmm, c->layout, c->side, c->uplo, c->trans, 'N',
                    c->out.rows, c->out.cols, 1, data_of(c->in), c->in.ld, data_of(c->out),
                    c->out.ld);
}

static int syrk(invocation *c) {
    return FOR_KIND(c->in.type, tile_, syrk, herk, c->layout, c->uplo, c->trans, c->n, c->k, 1,
                    data_of(c->in), c->in.ld, 1, data_of(c->out), c->out.ld);
}

static int adjoint(invocation *c) {
    return FOR_TYPE(c->in.type, tile_, potrf_adjoint, c->layout, c->uplo, c->n, data_of(c->in),
                    c->in.ld, data_of(c->out), c->out.ld);
}

static int extend(invocation *c) {
    return FOR_TYPE(c->in.type, tile_, potrf_extend, c->layout, c->uplo, c->n - c->k, c->k,
                    data_of(c->in), c->in.ld);
}

static int update(invocation *c) {
    return FOR_TYPE(c->in.type, tile_, potrf_update, c->layout, c->uplo, c->n, c->k,
                    data_of(c->out), c->out.ld, data_of(c->in), c->in.ld);
}

static int downdate(invocation *c) {
    return FOR_TYPE(c->in.type, tile_, potrf_downdate, c->layout, c->uplo, c->n, c->k,
                    data_of(c->out), c->out.ld, data_of(c->in), c->in.ld);
}

static int lansy(invocation *c) {
    double value[2] = {0};
    int info = FOR_KIND(c->in.type, tile_, lansy, lanhe, c->layout, '1', c->uplo, c->n,
                        data_of(c->in), c->in.ld, (void *)value);
    c->value = read_number(c->in.type, value).re;
    return info;
}

static int pocon(invocation *c) {
    const void *a = c->in.data;
    float single = 0, norm = (float)c->norm;
    if (c->in.type == ELEMENT_D)
        return tile_dpocon(c->layout, c->uplo, c->n, a, c->in.ld, c->norm, &c->value);
    if (c->in.type == ELEMENT_Z)
        return tile_zpocon(c->layout, c->uplo, c->n, a, c->in.ld, c->norm, &c->value);
    int info = c->in.type == ELEMENT_S
                   ? tile_spocon(c->layout, c->uplo, c->n, a, c->in.ld, norm, &single)
                   : tile_cpocon(c->layout, c->uplo, c->n, a, c->in.ld, norm, &single);
    c->value = single;
    return info;
}

static int pstrf(invocation *c) {
    return FOR_TYPE(c->out.type, tile_, pstrf, c->layout, c->uplo, c->n, data_of(c->out), c->out.ld,
                    c->pivots, &c->rank, -1);
}

static int sygst(invocation *c) {
    return FOR_KIND(c->in.type, tile_, sygst, hegst, c->layout, 1, c->uplo, c->n, data_of(c->out),
                    c->out.ld, data_of(c->in), c->in.ld);
}

/* Each of LAPACKE's is in a form that does not scan for NaN. With only triangles among the
 * arguments, the other triangle of the storage spares it a transposition. */

static char stored_uplo(view a) {
    return uplo_of(a, LAPACK_COL_MAJOR);
}

static int lapacke_trtrs(invocation *c) {
    return FOR_TYPE(c->in.type, LAPACKE_, trtrs_work, c->layout, c->uplo, c->trans, 'N', (int)c->n,
                    (int)c->k, data_of(c->in), (int)c->in.ld, data_of(c->out), (int)c->out.ld);
}

static int lapacke_lansy(invocation *c) {
    void *work = allocate(c->n, sizeof(double));
    c->value = FOR_KIND(c->in.type, (double)LAPACKE_, lansy_work, lanhe_work, LAPACK_COL_MAJOR, '1',
                        stored_uplo(c->in), (int)c->n, data_of(c->in), (int)c->in.ld, work);
    free(work);
    return 0;
}

static int lapacke_pocon(invocation *c) {
    const int layout = LAPACK_COL_MAJOR, n = (int)c->n, lda = (int)c->in.ld;
    void *a = c->in.data, *work = allocate(4 * c->n, sizeof(double));
    void *more = allocate(n, sizeof(double));
    char uplo = stored_uplo(c->in);
    float single = 0, norm = (float)c->norm;
    element t = c->in.type;
    int info =
        t == ELEMENT_S   ? LAPACKE_spocon_work(layout, uplo, n, a, lda, norm, &single, work, more)
        : t == ELEMENT_C ? LAPACKE_cpocon_work(layout, uplo, n, a, lda, norm, &single, work, more)
        : t == ELEMENT_D
            ? LAPACKE_dpocon_work(layout, uplo, n, a, lda, c->norm, &c->value, work, more)
            : LAPACKE_zpocon_work(layout, uplo, n, a, lda, c->norm, &c->value, work, more);
    if (element_is_single(t))
        c->value = single;
    free(work);
    free(more);
    return info;
}

static int lapacke_pstrf(invocation *c) {
    void *work = allocate(2 * c->n, sizeof(double));
    int info = FOR_TYPE(c->out.type, LAPACKE_, pstrf_work, LAPACK_COL_MAJOR, stored_uplo(c->out),
                        (int)c->n, data_of(c->out), (int)c->out.ld, c->pivots, &c->rank, -1, work);
    free(work);
    return info;
}

static int lapacke_sygst(invocation *c) {
    return FOR_KIND(c->in.type, LAPACKE_, sygst_work, hegst_work, LAPACK_COL_MAJOR, 1,
                    stored_uplo(c->in), (int)c->n, data_of(c->out), (int)c->out.ld, data_of(c->in),
                    (int)c->in.ld);
}

static void run_openblas(const invocation *c) {
    CBLAS_ORDER layout = c->layout == TILE_COL_MAJOR ? CblasColMajor : CblasRowMajor;
    CBLAS_SIDE side = c->side == 'R' ? CblasRight : CblasLeft;
    CBLAS_UPLO uplo = c->uplo == 'U' ? CblasUpper : CblasLower;
    CBLAS_TRANSPOSE trans = c->trans == 'N'   ? CblasNoTrans
                            : c->trans == 'T' ? CblasTrans
                                              : CblasConjTrans;
    void *a = c->in.data, *b = c->out.data;
    int m = (int)c->out.rows, n = (int)c->out.cols, lda = (int)c->in.ld, ldb = (int)c->out.ld;
    bool solves = c->op->blas == BLAS_TRSM;
    element t = c->in.type;
    const scalar one = scalar_from(t, (number){1, 0});
    if (c->op->blas == BLAS_SYRK)
        FOR_KIND(t, cblas_, syrk, herk, layout, uplo, trans, n, (int)c->k, 1, a, lda, 1, b, ldb);
    else if (t == ELEMENT_S)
        (solves ? cblas_strsm : cblas_strmm)(layout, side, uplo, trans, CblasNonUnit, m, n, 1, a,
                                             lda, b, ldb);
    else if (t == ELEMENT_D)
        (solves ? cblas_dtrsm : cblas_dtrmm)(layout, side, uplo, trans, CblasNonUnit, m, n, 1, a,
                                             lda, b, ldb);
    else if (t == ELEMENT_C)
        (solves ? cblas_ctrsm : cblas_ctrmm)(layout, side, uplo, trans, CblasNonUnit, m, n, &one, a,
                                             lda, b, ldb);
    else
        (solves ? cblas_ztrsm : cblas_ztrmm)(layout, side, uplo, trans, CblasNonUnit, m, n, &one, a,
                                             lda, b, ldb);
}

int run_on_host(invocation *c) {
    if (c->op->lapacke)
        return c->op->lapacke(c);
    run_openblas(c);
    return 0;
}

static void expect_norm(invocation *c, view whole) {
    c->expected = c->norm = norm_of((matrix){whole, HERMITIAN});
}

static void expect_lapack_s_estimate(invocation *c, view whole) {
    expect_norm(c, whole);
    c->expected = lapacke_pocon(c) ? (double)NAN : c->value;
}

/* clang-format off */
const operation operations[OPERATIONS] = {
    {"trsm", THE_FACTOR, RANDOM_BLOCK, trsm, trsm_ratio, {0, 1}, .blas = BLAS_TRSM, .sided = true},
    {"matrix-trsm", THE_FACTOR, RANDOM_BLOCK, resident_trsm, trsm_ratio, {0, 1}, .blas = BLAS_TRSM,
     .sided = true, .resident = true},
    {"trtrs", THE_FACTOR, RANDOM_BLOCK, trtrs, trsm_ratio, {0, 1}, lapacke_trtrs, .blas = BLAS_TRSM},
    {"trmm", THE_FACTOR, RANDOM_BLOCK, trmm, trmm_ratio, {0, 1}, .blas = BLAS_TRMM, .sided = true},
    {"syrk", RANDOM_BLOCK, OTHER_MATRIX, syrk, syrk_ratio, {0, 1}, .blas = BLAS_SYRK},
    {"adjoint", THE_FACTOR, OTHER_MATRIX, adjoint, adjoint_ratio, .flops = {0, 0, 2.0 / 3}},
    {"extend", THE_FACTOR, LAST_ROWS, extend, extend_ratio, .flops = {0, 1, 0, -1}},
    {"update", CORRECTION, THE_FACTOR, update, update_ratio, .flops = {0, 2}},
    {"downdate", CORRECTION, THE_FACTOR, downdate, downdate_ratio, .flops = {0, 3}},
    {"lansy", THE_MATRIX, NO_OPERAND, lansy, lansy_ratio, {1}, lapacke_lansy, .expect = expect_norm},
    {"pocon", THE_FACTOR, NO_OPERAND, pocon, pocon_ratio, {10}, lapacke_pocon,
     .expect = expect_lapack_s_estimate},
    {"pstrf", NO_OPERAND, THE_MATRIX, pstrf, pstrf_ratio, {0, 0, 1.0 / 3}, lapacke_pstrf,
     .pivoted = true},
    {"pstrf-low-rank", NO_OPERAND, LOW_RANK_MATRIX, pstrf, pstrf_ratio, {0, 0, 0, 1}, lapacke_pstrf,
     .pivoted = true},
    {"sygst", THE_FACTOR, OTHER_MATRIX, sygst, sygst_ratio, {0, 0, 1}, .lapacke = lapacke_sygst},
};
/* clang-format on */

double flops_of_invocation(const invocation *c) {
    const double *times = c->op->flops, n = (double)c->n, k = (double)c->k;
    double flops = n * (n * (times[0] + times[1] * k + times[2] * n) + times[3] * k * k);
    /* The leading terms of an extension leave out its corner. */
    if (c->op->writes == LAST_ROWS)
        flops += k * k * k / 3;
    return (element_is_complex(c->out.type) ? 4 : 1) * flops;
}
