#include "algorithms/herk.h"

/* NOLINTBEGIN(misc-no-recursion): each call takes a block row, or half the order. */

static void add_gram(job *j, int64_t *parity, matrix c, matrix a) {
    int64_t n = c.shape.rows, step = tl_step_through(c, j->plan.nb);
    if (step == n)
        tl_product(j, (product){c, a, tl_adjoint(a), .plus = true, .hermitian = true,
                                .queue = tl_bulk((*parity)++)});
    for (int64_t begin = 0; step < n && begin < n && !j->graph.status; begin += step) {
        range rows = {begin, min64(n, begin + step)}, before = {0, begin};
        tl_product(j, (product){tl_submatrix(c, rows, before), tl_rows(a, rows),
                                tl_adjoint(tl_rows(a, before)), .plus = true,
                                .queue = tl_bulk(*parity)});
        *parity += begin > 0;
        add_gram(j, parity, tl_submatrix(c, rows, rows), tl_rows(a, rows));
    }
}

/* NOLINTEND(misc-no-recursion) */

static void add_to_columns(job *j, matrix c, int64_t first, const void *factor) {
    matrix a = *(const matrix *)factor;
    range top = tl_all_columns(c), below = {top.end, c.shape.rows};
    a = tl_rows(a, (range){first, a.shape.rows});
    add_gram(j, &(int64_t){0}, tl_rows(c, top), tl_rows(a, top));
    tl_product(j, (product){tl_rows(c, below), tl_rows(a, below), tl_adjoint(tl_rows(a, top)),
                            .plus = true, .queue = QUEUE_BULK});
}

void tl_herk(job *j, matrix c, matrix a) {
    tl_by_windows(j, c, READS_RESULT | LOWER_RESULT, add_to_columns, &a);
}
