#include "distributed/update.h"

typedef struct {
    const grid_rank *rank;
    local_matrix c, left, right;
    product how;
} update;

static view rows_of(local_matrix m, range rows) {
    return tl_local_part(m, rows, m.cols.span).entries;
}

static void update_rectangle(const update *u, range rows, range cols) {
    product p = u->how;
    int device = (int)max64(u->c.device, 0);
    p.c = tl_held_by(tl_local_part(u->c, rows, cols).entries, device);
    p.a = tl_held_by(rows_of(u->left, rows), device);
    p.b = tl_held_by(view_adjoint(rows_of(u->right, cols)), device);
    tl_product(u->rank->job, p);
}

/* NOLINTNEXTLINE(misc-no-recursion): each call halves the blocks. */
static void update_triangle(const update *u, range span) {
    int64_t nb = u->rank->nb, first = span.begin / nb, last = (span.end - 1) / nb;
    int64_t middle = (first + last + 1) / 2 * nb;
    if (first == last) {
        tl_submit(&u->rank->job->graph, 0, u->how.queue,
                  &(task){KERNEL_GRAM,
                          .gram = {tl_local_part(u->c, span, span).entries, rows_of(u->left, span),
                                   u->how.alpha, !u->how.overwrite}});
        return;
    }
    update_rectangle(u, (range){middle, span.end}, (range){span.begin, middle});
    update_triangle(u, (range){span.begin, middle});
    update_triangle(u, (range){middle, span.end});
}

void tl_update_lower(const grid_rank *r, local_matrix c, local_matrix left, local_matrix right,
                     product how) {
    const update u = {r, c, left, right, how};
    const range rows = c.rows.span, cols = c.cols.span;
    const range crossed = {max64(rows.begin, cols.begin), min64(rows.end, cols.end)};
    if (r->device != NO_DEVICE || (crossed.begin >= crossed.end && cols.end <= rows.begin)) {
        update_rectangle(&u, rows, cols);
    } else if (crossed.begin < crossed.end) {
        update_rectangle(&u, crossed, (range){cols.begin, crossed.begin});
        update_triangle(&u, crossed);
        update_rectangle(&u, (range){crossed.end, rows.end}, cols);
    }
}
