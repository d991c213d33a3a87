/* What the routines that halve a triangle share. */
#include "blas/blocking.h"

typedef struct {
    void (*on_one)(job *j, matrix a);
    void (*on_pair)(job *j, matrix a, matrix l);
    matrix l;
} recursion;

/* When the host takes over, it may start at a later column, and so with smaller triangles. */
static void step_in_window(job *j, matrix a, int64_t first, const void *argument) {
    const recursion *r = argument;
    const range rest = {first, first + a.shape.rows};
    if (r->on_one)
        r->on_one(j, a);
    else
        r->on_pair(j, a, tl_submatrix(r->l, rest, rest));
}

static bool runs_in_window(job *j, const recursion *r, matrix a, int flags) {
    const bool moves = !tl_is_resident(j, a) && tl_fits_window(j, a) && !tl_is_in_strips(a) &&
                       !tl_is_in_strips(r->l);
    if (moves)
        tl_by_windows(j, a, READS_RESULT | LOWER_RESULT | flags, step_in_window, r);
    return moves || j->graph.status || !a.shape.rows;
}

bool tl_runs_in_window(job *j, triangle_step *step, matrix a) {
    return runs_in_window(j, &(recursion){.on_one = step}, a, 0);
}

bool tl_pair_runs_in_window(job *j, void (*step)(job *j, matrix a, matrix l), matrix a, matrix l,
                            int flags) {
    return runs_in_window(j, &(recursion){.on_pair = step, .l = l}, a, flags);
}

/* Where to cut `m`: after its first strip, or in half at a block row, or else at a tile. */
static int64_t split_point(const job *j, matrix m) {
    if (tl_is_in_strips(m))
        return tl_strip_end(m, 0);
    return tl_first_half(m.shape.rows, tl_sole_part(m) < 0 ? m.block : j->plan.nb);
}

bool tl_is_one_tile(const job *j, matrix a) {
    return split_point(j, a) >= a.shape.rows;
}

halves tl_halves(const job *j, matrix m, matrix like) {
    const range head = {0, split_point(j, like)}, tail = {head.end, m.shape.rows};
    return (halves){tl_submatrix(m, head, head), tl_submatrix(m, tail, head),
                    tl_submatrix(m, tail, tail)};
}
