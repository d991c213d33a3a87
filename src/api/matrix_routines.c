/* tile_matrix: the routines, and the states that they need and leave. */
#include "api/dispatch.h"
#include "api/matrix.h"
#include "api/report.h"

#include <stdlib.h>

/* Takes the first argument. */
static bool start(call *c, const tile_matrix *m) {
    if (!m) {
        c->status = tl_fail(-1, "matrix is NULL");
        return false;
    }
    tl_matrix_call(c, m);
    return true;
}

/* `states` has a bit for each state that will do. */
static void require(call *c, const tile_matrix *m, unsigned states) {
    static const char *const advice[] = {
        [MATRIX_EMPTY] = "holds nothing: load or fill it first",
        [MATRIX_FILLED] = "is not a factor: call tile_matrix_potrf first",
        [MATRIX_FACTORED] = "has been factored already: load or fill it first",
        [MATRIX_NOT_DEFINITE] =
            "has been factored already, and that failed: load or fill it first"};
    if (!c->status && !(states >> m->state & 1))
        c->status = tl_fail(TILE_ERROR_STATE, "the matrix %s", advice[m->state]);
}

static matrix_state after_factoring(int result) {
    return result < 0 ? MATRIX_EMPTY : result ? MATRIX_NOT_DEFINITE : MATRIX_FACTORED;
}

/* The matrix as one array: a copy in host memory if it is on several devices. */
static int collect(tile_matrix *m, operand *whole) {
    *whole = tl_matrix_operand(m);
    if (!whole->dealt)
        return 0;
    *whole =
        (operand){view_over(malloc((size_t)view_bytes(m->shape)), m->shape, 1), .triangle = true};
    if (!whole->array.data)
        return tl_fail(TILE_ERROR_MEMORY, "no host memory to collect the matrix from its devices");
    return tl_matrix_move(m, *whole, OUTWARD);
}

/* Ends what `collect` began, and returns `result` unless that fails. */
static int deal_again(tile_matrix *m, operand whole, int result, bool changed) {
    if (!tl_matrix_operand(m).dealt)
        return result;
    int status = changed ? tl_matrix_move(m, whole, INWARD) : 0;
    free(whole.array.data);
    return status ? tl_data_lost(status) : result;
}

static int factor(call *c, tile_matrix *m) {
    int result = tl_factor(c, tl_matrix_operand(m), NULL);
    if (result >= 0 || tl_data_was_lost())
        m->state = after_factoring(result);
    return result;
}

int tile_matrix_potrf(tile_matrix *m) {
    call c;
    if (start(&c, m))
        require(&c, m, 1U << MATRIX_FILLED);
    return c.status || !tl_call_begin(&c, "potrf") ? c.status : tl_call_end(&c, factor(&c, m));
}

/* Several devices that are too full to take the right-hand sides as well leave it to a copy. */
static int solve_with_factor(call *c, tile_matrix *m, operand b) {
    operand whole = tl_matrix_operand(m);
    int result = tl_solve(c, whole, b, false);
    if (result != TILE_ERROR_MEMORY || !whole.dealt || tl_data_was_lost())
        return result;
    if (!(result = collect(m, &whole)))
        result = tl_solve(c, whole, b, false);
    return deal_again(m, whole, result, false);
}

static int solve(tile_matrix *m, int64_t nrhs, void *b, int64_t ldb, bool factoring) {
    call c;
    if (!start(&c, m))
        return c.status;
    tl_take_count(&c, "nrhs", nrhs);
    operand right = tl_take_columns(&c, "b", b, ldb, nrhs);
    require(&c, m, 1U << (factoring ? MATRIX_FILLED : MATRIX_FACTORED));
    if (!tl_call_begin(&c, factoring ? "posv" : "potrs"))
        return c.status;
    /* A matrix in host memory should go to the devices only once. */
    if (factoring && m->shape.data) {
        int result = tl_solve(&c, tl_matrix_operand(m), right, true);
        if (result >= 0 || c.written || tl_data_was_lost())
            m->state = after_factoring(result);
        return tl_call_end(&c, result);
    }
    int info = factoring ? factor(&c, m) : 0;
    c.written = factoring;
    return tl_call_end(&c, info ? info : solve_with_factor(&c, m, right));
}

int tile_matrix_potrs(tile_matrix *matrix, int64_t nrhs, void *b, int64_t ldb) {
    return solve(matrix, nrhs, b, ldb, false);
}

int tile_matrix_posv(tile_matrix *matrix, int64_t nrhs, void *b, int64_t ldb) {
    return solve(matrix, nrhs, b, ldb, true);
}

int tile_matrix_logdet(tile_matrix *m, double *logdet) {
    call c;
    if (!start(&c, m))
        return c.status;
    require(&c, m, 1U << MATRIX_FACTORED);
    return tl_finish_logdet(&c, tl_matrix_operand(m), logdet);
}

static int invert(tile_matrix *m, inverse_routine routine, char diag) {
    call c;
    if (!start(&c, m))
        return c.status;
    bool unit = routine == ROUTINE_TRTRI && tl_take_diag(&c, diag);
    require(&c, m, 1U << MATRIX_FACTORED | (routine == ROUTINE_POTRI ? 0 : 1U << MATRIX_FILLED));
    if (!tl_call_begin(&c, tl_inverse_name(routine)))
        return c.status;
    operand whole;
    int result = collect(m, &whole);
    if (!result)
        result = tl_invert(&c, whole, routine, unit);
    result = deal_again(m, whole, result, result == 0);
    if (!result || tl_data_was_lost())
        m->state = result ? MATRIX_EMPTY : MATRIX_FILLED;
    return tl_call_end(&c, result);
}

int tile_matrix_trtri(tile_matrix *matrix, char diag) {
    return invert(matrix, ROUTINE_TRTRI, diag);
}

int tile_matrix_lauum(tile_matrix *matrix) {
    return invert(matrix, ROUTINE_LAUUM, 'N');
}

int tile_matrix_potri(tile_matrix *matrix) {
    return invert(matrix, ROUTINE_POTRI, 'N');
}

int tile_matrix_posv_mixed(tile_matrix *m, int64_t nrhs, const void *b, int64_t ldb, void *x,
                           int64_t ldx, int *iter) {
    call c;
    if (!start(&c, m))
        return c.status;
    if (element_is_single(m->shape.type))
        tl_refuse(&c, "the matrix must be in precision 'd' or 'z'");
    tl_take_count(&c, "nrhs", nrhs);
    require(&c, m, 1U << MATRIX_FILLED);
    operand whole, columns_of[2];
    if (!tl_begin_mixed(&c, columns_of, nrhs, b, ldb, x, ldx, iter))
        return c.status;
    *iter = 0;
    int result = collect(m, &whole);
    if (!result)
        result = tl_solve_mixed(&c, whole, columns_of[0], columns_of[1], iter);
    result = deal_again(m, whole, result, *iter < 0 && result >= 0);
    if (*iter < 0 && (result >= 0 || c.written || tl_data_was_lost()))
        m->state = after_factoring(result);
    return tl_call_end(&c, result);
}
