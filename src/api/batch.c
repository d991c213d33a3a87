/* Batches of one size. */
#include "driver/batch.h"
#include "api/batch_arguments.h"
#include "api/forms.h"
#include "api/routines.h"
#include "core/number.h"

static int run_alone(call *c, const batch_args *one, operand out, operand in) {
    if (one->routine == BATCH_POTRF)
        return tl_factor(c, out);
    if (one->routine == BATCH_POTRS)
        return tl_solve(c, in, out, false);
    if (one->routine == BATCH_POTRI)
        return tl_invert(c, out, ROUTINE_POTRI, false);
    in.array = one->upper ? view_transpose(in.array) : in.array;
    return tl_run(c, &(request){&tl_trsm_algorithm,
                                &(triangular_args){one->upper, one->unit, .alpha = one->alpha},
                                .operands = {in, tl_written(out)}});
}

int tl_finish_batch(call *c, const batch_args *batch, mixed_sizes seen, location place) {
    const bool reads = batch->routine == BATCH_LOGDET;
    return tl_run_batch(c,
                        &(batch_request){reads ? &tl_batch_logdet_algorithm : &tl_batch_algorithm,
                                         reads ? NULL : run_alone, *batch, seen, place});
}

static int finish(call *c, const batch_args *batch, location place) {
    static const char *const names[] = {"potrf_batched", "potrs_batched", "trsm_batched",
                                        "potri_batched", "logdet_batched"};
    if (!tl_call_begin(c, names[batch->routine]))
        return c->status;
    bool idle = view_is_empty(batch->out) && view_is_empty(batch->results);
    return tl_call_end(c, idle ? 0 : tl_finish_batch(c, batch, batch->sizes, place));
}

/* The routines with one triangle and one result for each matrix. */
static int on_triangles(batch_routine routine, element type, int layout, char uplo, int64_t n,
                        batch_argument a, void *results, int64_t count, const stream_order *order) {
    call c;
    batch_args batch = {routine, .count = count};
    bool reading = routine == BATCH_LOGDET;
    tl_call_start(&c, 0, type, layout, uplo, order);
    tl_take_order(&c, n);
    tl_look_ahead_to_count(&c, count, a.listed ? 7 : 8);
    location place = tl_take_matrices(&c, "a", a, c.shape, &batch, reading);
    place = tl_take_infos(&c, reading ? "logdet" : "info", results, &batch, place);
    return finish(&c, &batch, place);
}

/* Takes the arguments from `a` on. */
static location take_systems(call *c, batch_args *batch, batch_argument a, batch_argument b,
                             view of_b) {
    tl_look_ahead_to_count(c, batch->count, c->argument + (a.listed ? 5 : 7));
    location place = tl_take_matrices(c, "a", a, c->shape, batch, 1);
    int b_argument = c->argument + 1;
    tl_require_one_memory(c, batch, place, tl_take_matrices(c, "b", b, of_b, batch, 0), b_argument);
    return place;
}

static int solve(element type, int layout, char uplo, int64_t n, int64_t nrhs, batch_argument a,
                 batch_argument b, int64_t count, const stream_order *order) {
    call c;
    batch_args batch = {BATCH_POTRS, .count = count};
    tl_call_start(&c, 0, type, layout, uplo, order);
    tl_take_order(&c, n);
    tl_take_count(&c, "nrhs", nrhs);
    location place = take_systems(&c, &batch, a, b, tl_columns_shape(&c, nrhs));
    batch.in.conjugate = c.upper; /* as in tl_as_lower */
    return finish(&c, &batch, place);
}

/* B op(A)^-1 is the transpose of op(A)^-T B^T, and an upper triangle is that of its view. */
static int trsm(element type, int layout, const char letters[4], int64_t m, int64_t n,
                const void *alpha, batch_argument a, batch_argument b, int64_t count,
                const stream_order *order) {
    call c;
    batch_args batch = {BATCH_TRSM, .count = count, .alpha = read_number(type, alpha)};
    tl_call_open(&c, 0, type, layout, order);
    bool right = tl_take_letter(&c, "side", letters[0], "LR") == 'R';
    tl_take_uplo(&c, letters[1]);
    char trans = tl_take_letter(&c, "trans", letters[2], "NTC");
    batch.unit = tl_take_diag(&c, letters[3]);
    tl_take_count(&c, "m", m);
    tl_take_count(&c, "n", n);
    tl_set_order(&c, m);
    view of_b = tl_columns_shape(&c, n);
    tl_set_order(&c, right ? n : m);
    c.argument++; /* alpha */
    location place = take_systems(&c, &batch, a, b, of_b);
    batch.upper = (trans != 'N') ^ right ^ c.upper;
    batch.out = right ? view_transpose(batch.out) : batch.out;
    batch.in = batch.upper ? view_transpose(batch.in) : batch.in;
    batch.in.conjugate = trans == 'C';
    return finish(&c, &batch, place);
}

#define RESULTS_int INTS_OUT
#define RESULTS_double(argument, count) argument

/* NOLINTBEGIN(bugprone-macro-parentheses): those arguments are types. */
#define TRIANGLE_FORMS(name, routine, type, scalar, qualifier, result)                             \
    C_FORMS(name##_batched,                                                                        \
            on_triangles(routine, type, layout, uplo, n, listed(a, lda), results, count, order),   \
            char uplo, int64_t n, scalar *const a[], int64_t lda, result *results, int64_t count)  \
    C_FORMS(name##_strided_batched,                                                                \
            on_triangles(routine, type, layout, uplo, n, strided(a, lda, stride), results, count,  \
                         order),                                                                   \
            char uplo, int64_t n, qualifier scalar *a, int64_t lda, int64_t stride,                \
            result *results, int64_t count)                                                        \
    FORTRAN_FORM(name##_batched,                                                                   \
                 (*uplo, INT(n), a, INT(lda), RESULTS_##result(out, INT(count)), INT(count)),      \
                 LETTER uplo, INTEGER n, const void *a, INTEGER lda, void *out, INTEGER count)     \
    FORTRAN_FORM(                                                                                  \
        name##_strided_batched,                                                                    \
        (*uplo, INT(n), a, INT(lda), INT(stride), RESULTS_##result(out, INT(count)), INT(count)),  \
        LETTER uplo, INTEGER n, void *a, INTEGER lda, INTEGER stride, void *out, INTEGER count)
/* NOLINTEND(bugprone-macro-parentheses) */

#define FORMS(p, type)                                                                             \
    TRIANGLE_FORMS(p##potrf, BATCH_POTRF, type, scalar_##p, , int)                                 \
    TRIANGLE_FORMS(p##potri, BATCH_POTRI, type, scalar_##p, , int)                                 \
    TRIANGLE_FORMS(p##logdet, BATCH_LOGDET, type, scalar_##p, const, double)
IN_EACH_PRECISION(FORMS)

#define TRSM_FORMS(p, type)                                                                        \
    C_FORMS(p##trsm_batched,                                                                       \
            trsm(type, layout, (char[]){side, uplo, trans, diag}, m, n, &alpha, listed(a, lda),    \
                 listed(b, ldb), count, order),                                                    \
            char side, char uplo, char trans, char diag, int64_t m, int64_t n, scalar_##p alpha,   \
            scalar_##p *const a[], int64_t lda, scalar_##p *const b[], int64_t ldb, int64_t count) \
    C_FORMS(p##trsm_strided_batched,                                                               \
            trsm(type, layout, (char[]){side, uplo, trans, diag}, m, n, &alpha,                    \
                 strided(a, lda, stride_a), strided(b, ldb, stride_b), count, order),              \
            char side, char uplo, char trans, char diag, int64_t m, int64_t n, scalar_##p alpha,   \
            const scalar_##p *a, int64_t lda, int64_t stride_a, scalar_##p *b, int64_t ldb,        \
            int64_t stride_b, int64_t count)
IN_EACH_PRECISION(TRSM_FORMS)

#define SOLVE_FORMS(p, type)                                                                       \
    C_FORMS(p##potrs_batched,                                                                      \
            solve(type, layout, uplo, n, nrhs, listed(a, lda), listed(b, ldb), count, order),      \
            char uplo, int64_t n, int64_t nrhs, scalar_##p *const a[], int64_t lda,                \
            scalar_##p *const b[], int64_t ldb, int64_t count)                                     \
    C_FORMS(p##potrs_strided_batched,                                                              \
            solve(type, layout, uplo, n, nrhs, strided(a, lda, stride_a),                          \
                  strided(b, ldb, stride_b), count, order),                                        \
            char uplo, int64_t n, int64_t nrhs, const scalar_##p *a, int64_t lda,                  \
            int64_t stride_a, scalar_##p *b, int64_t ldb, int64_t stride_b, int64_t count)
IN_EACH_PRECISION(SOLVE_FORMS)

#define FORTRAN(p, type)                                                                           \
    FORTRAN_FORM(p##trsm_batched,                                                                  \
                 (*side, *uplo, *trans, *diag, INT(m), INT(n), *alpha, a, INT(lda), b, INT(ldb),   \
                  INT(count)),                                                                     \
                 LETTER side, LETTER uplo, LETTER trans, LETTER diag, INTEGER m, INTEGER n,        \
                 const scalar_##p *alpha, const void *a, INTEGER lda, const void *b, INTEGER ldb,  \
                 INTEGER count)                                                                    \
    FORTRAN_FORM(p##trsm_strided_batched,                                                          \
                 (*side, *uplo, *trans, *diag, INT(m), INT(n), *alpha, a, INT(lda), INT(stride_a), \
                  b, INT(ldb), INT(stride_b), INT(count)),                                         \
                 LETTER side, LETTER uplo, LETTER trans, LETTER diag, INTEGER m, INTEGER n,        \
                 const scalar_##p *alpha, const void *a, INTEGER lda, INTEGER stride_a, void *b,   \
                 INTEGER ldb, INTEGER stride_b, INTEGER count)                                     \
    FORTRAN_FORM(p##potrs_batched,                                                                 \
                 (*uplo, INT(n), INT(nrhs), a, INT(lda), b, INT(ldb), INT(count)), LETTER uplo,    \
                 INTEGER n, INTEGER nrhs, const void *a, INTEGER lda, const void *b, INTEGER ldb,  \
                 INTEGER count)                                                                    \
    FORTRAN_FORM(p##potrs_strided_batched,                                                         \
                 (*uplo, INT(n), INT(nrhs), a, INT(lda), INT(stride_a), b, INT(ldb),               \
                  INT(stride_b), INT(count)),                                                      \
                 LETTER uplo, INTEGER n, INTEGER nrhs, const void *a, INTEGER lda,                 \
                 INTEGER stride_a, void *b, INTEGER ldb, INTEGER stride_b, INTEGER count)
IN_EACH_PRECISION(FORTRAN)
