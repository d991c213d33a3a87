/* The steps of a recursive factorization in reverse order, each replaced by its derivative. */
#include "algorithms/adjoint.h"

#include "blas/hemm.h"
#include "blas/herk.h"
#include "blas/triangular.h"

/* The large operations start in the other bulk queue. */
static const queue_id tile_queue = (queue_id)(QUEUE_BULK + 1);

/* G = L^-H S L^-1, where the Hermitian S has the lower triangle of L^H G / 2. */
static void reverse_tile(job *j, matrix g, matrix l) {
    int device = tl_sole_device(g);
    view s = tl_tile_in_buffer(j, g, device, tile_queue, 0.5, TAKE_TRIANGLE), factor[MAX_DEVICES];
    tl_fetch(j, factor, l, g, tl_right_buffer(tile_queue, 0), tile_queue);
    tl_multiply_by_tile(j,
                        (triangle){tl_held_by(view_adjoint(factor[device]), device), true, false},
                        tl_held_by(s, device), tile_queue, false);
    tl_congruence(j, g, s, (triangle){tl_adjoint(l), true, false}, true, tile_queue);
}

static void halve(job *j, matrix m, int64_t first, const void *unused) {
    (void)first, (void)unused;
    tl_scale(j, m, (number){0.5, 0}, false);
}

/* G's last columns depend on the last of G and L alone, so the host can take over after any. */
/* NOLINTNEXTLINE(misc-no-recursion): each call halves the order. */
static void reverse(job *j, matrix g, int64_t first, const void *factor) {
    range rest = {first, first + g.shape.rows};
    const matrix l = tl_submatrix(*(const matrix *)factor, rest, rest);
    range head = {0, tl_split_point(g, j->plan.nb)}, tail = {head.end, g.shape.rows};
    if (!tl_is_resident(j, g) && tl_fits_window(j, g)) {
        tl_by_windows(j, g, READS_RESULT | LOWER_RESULT, reverse, &l);
    } else if (head.end >= g.shape.rows) {
        reverse_tile(j, g, l);
    } else if (!j->graph.status) {
        matrix top = tl_submatrix(g, head, head), corner = tl_submatrix(g, tail, head),
               bottom = tl_submatrix(g, tail, tail);
        matrix l11 = tl_submatrix(l, head, head), l21 = tl_submatrix(l, tail, head);
        /* G21 = (G21 / 2 - G22 L21) L11^-1, and G11 -= 2 G21^H L21 */
        tl_by_windows(j, corner, READS_RESULT, halve, NULL);
        reverse(j, bottom, tail.begin, &l);
        tl_hemm(j, corner, -1, bottom, l21);
        tl_trsm(j, (triangle){tl_transpose(l11), true, false}, tl_transpose(corner), j->plan.nb);
        tl_gemmt(j, top, -2, tl_adjoint(corner), tl_adjoint(l21));
        reverse(j, top, 0, &l);
    }
}

static int64_t plan_adjoint(job *j, const matrix m[], void *copies, int64_t budget) {
    int64_t bytes = tl_plan_with_input(j, m[0], m[0], m[1], NEEDS_TILES, copies, budget);
    return bytes + tl_plan_emulated_quarters(j, m[0].shape, budget - bytes);
}

static void run_adjoint(job *j, const matrix m[], void *copies) {
    matrix l = tl_factor_input(j, m[0], *(bool *)copies);
    j->spoiled = tl_is_resident(j, m[1]);
    reverse(j, m[1], 0, &l);
}

const algorithm tl_adjoint_algorithm = {plan_adjoint, run_adjoint, NULL};
