#include "algorithms/inverse.h"

#include "host/blas.h"

typedef struct {
    view top, corner, bottom;
} quarters;

static quarters quarter(view l, int64_t nb) {
    range head = tl_first_half(l.rows, nb), tail = {head.end, l.rows};
    return (quarters){view_part(l, head, head), view_part(l, tail, head), view_part(l, tail, tail)};
}

/* NOLINTBEGIN(misc-no-recursion): each call halves the order. */

static void invert(const worktop *w, view l, bool unit) {
    if (l.rows <= w->nb) {
        tl_invert_tile(w, (triangle){l, false, unit});
        return;
    }
    quarters q = quarter(l, w->nb);
    invert(w, q.bottom, unit);
    /* X21 = -X22 L21 L11^-1. A product with X11 in place of the solve would not be stable. */
    tl_multiply_triangle(w, (triangle){q.bottom, false, unit}, q.corner, true);
    tl_solve_triangle(w, (triangle){view_transpose(q.top), true, unit}, view_transpose(q.corner));
    invert(w, q.top, unit);
}

static void square(const worktop *w, view l) {
    if (l.rows <= w->nb) {
        tl_square_tile(w, l);
        return;
    }
    quarters q = quarter(l, w->nb);
    /* A11 = L11^H L11 + L21^H L21, and A21 = L22^H L21 */
    square(w, q.top);
    tl_add_gram(w, q.top, q.corner);
    tl_multiply_triangle(w, (triangle){view_adjoint(q.bottom), true, false}, q.corner, false);
    square(w, q.bottom);
}

/* NOLINTEND(misc-no-recursion) */

void tl_inverse(const worktop *w, view l, inverse_steps steps) {
    if (steps.invert && !w->graph->status)
        invert(w, l, steps.unit);
    if (steps.square && !w->graph->status)
        square(w, l);
}

void tl_inverse_on_host(view l, int64_t first_col, inverse_steps steps) {
    range rest = {first_col, l.rows};
    if (steps.invert && range_length(rest))
        tl_host_trtri(view_part(l, rest, rest), steps.unit);
    if (steps.square && range_length(rest))
        tl_host_lauum(view_part(l, rest, rest));
}
