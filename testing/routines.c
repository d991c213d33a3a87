#include "routines.h"

#include <lapacke.h>
#include <stdlib.h>
#include <tile.h>

const char *const routine_names[] = {
    "potrf", "potrs",         "posv",          "mixed",         "trtri",          "lauum",
    "potri", "potrf-batched", "potrs-batched", "potri-batched", "potrf-vbatched", NULL};

char uplo_of(view a, int layout) {
    return a.row_major == (layout == TILE_ROW_MAJOR) ? 'L' : 'U';
}

static int64_t stride_of(view v) {
    return view_lines(v) * v.ld;
}

static int run_tile_batch(const arguments *c) {
    char uplo = uplo_of(c->a, c->layout);
    void *a = c->a.data, *b = c->b.data;
    int64_t n = c->a.rows, lda = c->a.ld, nrhs = c->b.cols, ldb = c->b.ld;
    element t = c->a.type;
    if (c->routine == RUN_POTRF_VBATCHED)
        return FOR_TYPE(t, tile_, potrf_vbatched, c->layout, uplo, c->orders, c->lists[0],
                        c->leading, c->infos, c->count);
    if (c->routine == RUN_POTRI_BATCHED)
        return FOR_TYPE(t, tile_, potri_strided_batched, c->layout, uplo, n, a, lda,
                        stride_of(c->a), c->infos, c->count);
    if (c->routine == RUN_POTRF_BATCHED)
        return c->lists[0] ? FOR_TYPE(t, tile_, potrf_batched, c->layout, uplo, n, c->lists[0], lda,
                                      c->infos, c->count)
                           : FOR_TYPE(t, tile_, potrf_strided_batched, c->layout, uplo, n, a, lda,
                                      stride_of(c->a), c->infos, c->count);
    return c->lists[0]
               ? FOR_TYPE(t, tile_, potrs_batched, c->layout, uplo, n, nrhs, c->lists[0], lda,
                          c->lists[1], ldb, c->count)
               : FOR_TYPE(t, tile_, potrs_strided_batched, c->layout, uplo, n, nrhs, a, lda,
                          c->one_factor ? 0 : stride_of(c->a), b, ldb, stride_of(c->b), c->count);
}

int run_tile(arguments *c) {
    char uplo = uplo_of(c->a, c->layout);
    void *a = c->a.data, *b = c->b.data, *x = c->x.data;
    int64_t n = c->a.rows, lda = c->a.ld, nrhs = c->b.cols, ldb = c->b.ld;
    element t = c->a.type;
    switch (c->routine) {
    case RUN_POTRF:
        return FOR_TYPE(t, tile_, potrf, c->layout, uplo, n, a, lda);
    case RUN_POTRS:
        return FOR_TYPE(t, tile_, potrs, c->layout, uplo, n, nrhs, a, lda, b, ldb);
    case RUN_POSV:
        return FOR_TYPE(t, tile_, posv, c->layout, uplo, n, nrhs, a, lda, b, ldb);
    case RUN_MIXED:
        return t == ELEMENT_D
                   ? tile_dsposv(c->layout, uplo, n, nrhs, a, lda, b, ldb, x, c->x.ld, &c->iter)
                   : tile_zcposv(c->layout, uplo, n, nrhs, a, lda, b, ldb, x, c->x.ld, &c->iter);
    case RUN_TRTRI:
        return FOR_TYPE(t, tile_, trtri, c->layout, uplo, c->unit ? 'U' : 'N', n, a, lda);
    case RUN_LAUUM:
        return FOR_TYPE(t, tile_, lauum, c->layout, uplo, n, a, lda);
    case RUN_POTRI:
        return FOR_TYPE(t, tile_, potri, c->layout, uplo, n, a, lda);
    default:
        return run_tile_batch(c);
    }
}

static int run_lapacke_once(arguments *c, routine r, void *a, void *b) {
    /* With no right-hand sides, the other triangle of the storage spares LAPACKE a transposition.
     */
    int layout = has_rhs(r) ? c->layout : LAPACK_COL_MAJOR;
    char uplo = uplo_of(c->a, layout);
    int n = (int)c->a.rows, lda = (int)c->a.ld, nrhs = (int)c->b.cols, ldb = (int)c->b.ld;
    void *x = c->x.data;
    element t = c->a.type;
    switch (r) {
    case RUN_POTRF:
        return FOR_TYPE(t, LAPACKE_, potrf_work, layout, uplo, n, a, lda);
    case RUN_POTRS:
        return FOR_TYPE(t, LAPACKE_, potrs_work, layout, uplo, n, nrhs, a, lda, b, ldb);
    case RUN_POSV:
        return FOR_TYPE(t, LAPACKE_, posv_work, layout, uplo, n, nrhs, a, lda, b, ldb);
    case RUN_MIXED:
        return t == ELEMENT_D ? LAPACKE_dsposv(layout, uplo, n, nrhs, a, lda, b, ldb, x,
                                               (int)c->x.ld, &c->iter)
                              : LAPACKE_zcposv(layout, uplo, n, nrhs, a, lda, b, ldb, x,
                                               (int)c->x.ld, &c->iter);
    case RUN_TRTRI:
        return FOR_TYPE(t, LAPACKE_, trtri_work, layout, uplo, c->unit ? 'U' : 'N', n, a, lda);
    case RUN_LAUUM:
        return FOR_TYPE(t, LAPACKE_, lauum_work, layout, uplo, n, a, lda);
    default:
        return FOR_TYPE(t, LAPACKE_, potri_work, layout, uplo, n, a, lda);
    }
}

int run_lapacke(arguments *c) {
    if (!is_batched(c->routine))
        return run_lapacke_once(c, c->routine, c->a.data, c->b.data);
    for (int64_t i = 0; i < c->count; i++) {
        arguments one = *c;
        one.a.rows = one.a.cols = order_of_member(c, i);
        int info = run_lapacke_once(&one, for_each_member(c->routine),
                                    member_of_batch(c->a, i).data, member_of_batch(c->b, i).data);
        if (!has_rhs(c->routine))
            c->infos[i] = info;
    }
    return 0;
}

int call_tile(view a, int layout) {
    return run_tile(&(arguments){RUN_POTRF, layout, .a = a});
}

int call_lapacke(view a) {
    return run_lapacke(&(arguments){RUN_POTRF, .a = a});
}

double flops_of(const arguments *shape) {
    const routine r = for_each_member(shape->routine);
    const int thirds = r == RUN_POTRI ? 2 : r == RUN_POTRS ? 0 : 1;
    double flops = 0;
    for (int64_t i = 0; i < shape->count; i++) {
        double n = (double)order_of_member(shape, i);
        flops += thirds * n * (n + 1) * (2 * n + 1) / 6 + 2 * n * n * (double)shape->b.cols;
    }
    return (element_is_complex(shape->a.type) ? 4 : 1) * flops;
}

typedef struct {
    view matrix;
    const arguments *given, *result;
    thoroughness how;
    double *ratios;
} judging;

static double ratio_of_member(const judging *j, int64_t i) {
    const range own = {0, order_of_member(j->given, i)};
    view matrix = view_part(member_of_batch(j->matrix, i), own, own),
         given = member_of_batch(j->given->a, i),
         result = view_part(member_of_batch(j->result->a, i), own, own);
    if (has_rhs(j->given->routine)) {
        matrix.conjugate = uplo_of(matrix, j->given->layout) == 'U';
        view x = j->given->routine == RUN_MIXED ? j->result->x : member_of_batch(j->result->b, i);
        return solve_ratio(matrix, member_of_batch(j->given->b, i), x, j->how);
    }
    switch (for_each_member(j->given->routine)) {
    case RUN_TRTRI:
        return triangle_inverse_ratio(given, result, j->given->unit, j->how);
    case RUN_LAUUM:
        return square_ratio(given, result, j->how);
    case RUN_POTRI:
        return inverse_ratio(matrix, given, result, j->how);
    default:
        return factor_ratio(matrix, result, j->how);
    }
}

static void judge_members(int part, int parts, void *argument) {
    const judging *j = argument;
    for (int64_t i = part; i < j->given->count; i += parts)
        j->ratios[i] = ratio_of_member(j, i);
}

double ratio_of(view matrix, const arguments *given, const arguments *result, thoroughness how) {
    judging j = {matrix, given, result, how, NULL};
    if (!is_batched(given->routine))
        return ratio_of_member(&j, 0);
    j.ratios = allocate(given->count, sizeof *j.ratios);
    in_parallel(given->count * matrix.rows * matrix.rows, judge_members, &j);
    double largest = 0;
    for (int64_t i = 0; i < given->count; i++)
        largest = worse(largest, j.ratios[i]);
    free(j.ratios);
    return largest;
}
