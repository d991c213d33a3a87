/* tile_matrix: the routines, and the states that they need and leave. */
#include "api/matrix.h"
#include "api/routines.h"
#include "driver/report.h"

/* Ends a call that factors the matrix. An error that wrote nothing leaves its state as it was. */
static int end_factoring(call *c, tile_matrix *m, int result) {
    if (result >= 0 || c->written || tl_data_was_lost())
        m->state = result < 0 ? MATRIX_EMPTY : result ? MATRIX_NOT_DEFINITE : MATRIX_FACTORED;
    return tl_call_end(c, result);
}

int tile_matrix_potrf(tile_matrix *m) {
    call c;
    if (tl_matrix_start(&c, m))
        tl_matrix_require(&c, m, HOLDS_MATRIX);
    return c.status || !tl_call_begin(&c, "potrf")
               ? c.status
               : end_factoring(&c, m, tl_factor(&c, tl_matrix_operand(m)));
}

static int solve(tile_matrix *m, int64_t nrhs, void *b, int64_t ldb, bool factoring) {
    call c;
    if (!tl_matrix_start(&c, m))
        return c.status;
    tl_take_count(&c, "nrhs", nrhs);
    operand right = tl_take_columns(&c, "b", b, ldb, nrhs);
    tl_matrix_require(&c, m, factoring ? HOLDS_MATRIX : HOLDS_FACTOR);
    if (!tl_call_begin(&c, factoring ? "posv" : "potrs"))
        return c.status;
    int result = tl_solve(&c, tl_matrix_operand(m), right, factoring);
    return factoring ? end_factoring(&c, m, result) : tl_call_end(&c, result);
}

int tile_matrix_potrs(tile_matrix *m, int64_t nrhs, void *b, int64_t ldb) {
    return solve(m, nrhs, b, ldb, false);
}

int tile_matrix_posv(tile_matrix *m, int64_t nrhs, void *b, int64_t ldb) {
    return solve(m, nrhs, b, ldb, true);
}

int tile_matrix_logdet(tile_matrix *m, double *logdet) {
    call c;
    if (!tl_matrix_start(&c, m))
        return c.status;
    tl_matrix_require(&c, m, HOLDS_FACTOR);
    return tl_finish_logdet(&c, tl_matrix_operand(m), logdet);
}

static int invert(tile_matrix *m, inverse_routine routine, char diag) {
    call c;
    if (!tl_matrix_start(&c, m))
        return c.status;
    bool unit = routine == ROUTINE_TRTRI && tl_take_diag(&c, diag);
    tl_matrix_require(&c, m, HOLDS_FACTOR | (routine == ROUTINE_POTRI ? 0 : HOLDS_MATRIX));
    int result = tl_finish_inverse(&c, tl_matrix_operand(m), routine, unit);
    if (!c.status && (!result || tl_data_was_lost()))
        m->state = result ? MATRIX_EMPTY : MATRIX_FILLED;
    return result;
}

int tile_matrix_trtri(tile_matrix *m, char diag) {
    return invert(m, ROUTINE_TRTRI, diag);
}

int tile_matrix_lauum(tile_matrix *m) {
    return invert(m, ROUTINE_LAUUM, 'N');
}

int tile_matrix_potri(tile_matrix *m) {
    return invert(m, ROUTINE_POTRI, 'N');
}

int tile_matrix_posv_mixed(tile_matrix *m, int64_t nrhs, const void *b, int64_t ldb, void *x,
                           int64_t ldx, int *iter) {
    call c;
    if (!tl_matrix_start(&c, m))
        return c.status;
    if (element_is_single(m->shape.type))
        tl_refuse(&c, "the matrix must be in precision 'd' or 'z'");
    tl_take_count(&c, "nrhs", nrhs);
    tl_matrix_require(&c, m, HOLDS_MATRIX);
    operand columns_of[2];
    if (!tl_begin_mixed(&c, columns_of, nrhs, b, ldb, x, ldx, iter))
        return c.status;
    int result = tl_solve_mixed(&c, tl_matrix_operand(m), columns_of[0], columns_of[1], iter);
    return *iter < 0 ? end_factoring(&c, m, result) : tl_call_end(&c, result);
}
