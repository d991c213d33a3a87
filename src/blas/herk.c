/* herk, gemmt and her2k. The triangle is halved down to tiles, unless one kernel takes it all. */
#include "blas/blocking.h"

/* c = alpha a b^H + beta c */
typedef struct {
    double alpha, beta;
    matrix a, b;
    bool by_blas; /* a and b are the same, and one device's square goes to BLAS whole */
} rank_update;

/* The product for one block of the window `c`, which starts at the top rows of u's factors. */
static product block_product(const rank_update *u, matrix c, range rows, range cols,
                             queue_id queue) {
    const matrix a = tl_rows(u->a, rows), b = tl_adjoint(tl_rows(u->b, cols));
    product p = {tl_submatrix(c, rows, cols), a, b, u->alpha, u->beta == 0, .queue = queue};
    p.hermitian = rows.begin == cols.begin;
    return p;
}

static void add_block(job *j, const rank_update *u, matrix c, range rows, range cols,
                      queue_id queue) {
    tl_product(j, block_product(u, c, rows, cols, queue));
}

static bool is_emulated(const job *j, const rank_update *u, matrix c, range span) {
    if (!tl_plans_emulation(j))
        return false;
    const product square = block_product(u, c, span, span, QUEUE_BULK);
    return tl_emulates_whole(j, &square);
}

/* Emulates the update of a square in one piece, if it can, and returns what is left of it. */
static rank_update after_emulation(job *j, rank_update u, matrix c, range span, queue_id queue) {
    if (!tl_plans_emulation(j))
        return u;
    const int64_t left = tl_emulate_whole(j, block_product(&u, c, span, span, queue)).a.shape.cols;
    const range rest = {u.a.shape.cols - left, u.a.shape.cols};
    return (rank_update){u.alpha, rest.begin ? 1 : u.beta, tl_columns(u.a, rest),
                         tl_columns(u.b, rest), u.by_blas};
}

/* NOLINTNEXTLINE(misc-no-recursion): each call takes a block row, or half the order. */
static void add_square(job *j, const rank_update *whole, matrix c, range span, int64_t *parity) {
    const rank_update rest = after_emulation(j, *whole, c, span, tl_bulk(*parity)), *u = &rest;
    int64_t n = range_length(span);
    int64_t step = u->a.shape.cols ? tl_step_through(tl_rows(c, span), j->plan.nb) : n;
    if (step == n)
        add_block(j, u, c, span, span, tl_bulk((*parity)++));
    for (range rows = {0, span.begin}; step < n && rows.end < span.end && !j->graph.status;) {
        rows = (range){rows.end, min64(span.end, rows.end + step)};
        if (rows.begin > span.begin)
            add_block(j, u, c, rows, (range){span.begin, rows.begin}, tl_bulk((*parity)++));
        add_square(j, u, c, rows, parity);
    }
}

/* Whether to split a product along its depth, since one kernel gives a small result few blocks. */
static bool is_too_deep_for_blas(const job *j, view a, int64_t n) {
    const tuning *t = j->tuning;
    if (a.type == ELEMENT_S && t->gram.single_by_products)
        return n < t->gram.single_by_products && a.cols > t->gram.single_depth * n;
    return n <= t->gram.largest_by_products && a.cols > t->gram.deepest_at_once;
}

static bool suits_blas(const job *j, matrix c, matrix a) {
    if (!j->graph.devices)
        return true;
    return j->settings->nb == AUTOMATIC && !is_too_deep_for_blas(j, a.shape, c.shape.cols) &&
           tl_sole_device(c) != NO_DEVICE && tl_rows_aligned(a, c);
}

static void add_to_columns(job *j, matrix c, int64_t first, const void *arguments) {
    rank_update u = *(const rank_update *)arguments;
    range top = tl_all_columns(c), below = {top.end, c.shape.rows}, rest = {first, u.a.shape.rows};
    u.a = tl_rows(u.a, rest);
    u.b = tl_rows(u.b, rest);
    const bool adds = u.alpha != 0 && u.a.shape.cols,
               by_blas = adds && u.by_blas && suits_blas(j, c, u.a);
    const bool scales_itself = by_blas && !is_emulated(j, &u, c, top);
    if (!adds || (u.beta != 0 && u.beta != 1)) {
        tl_scale(j, scales_itself ? tl_rows(c, below) : c, (number){u.beta, 0}, !scales_itself);
        u.beta = scales_itself ? u.beta : 1;
    }
    const rank_update left = by_blas ? after_emulation(j, u, c, top, QUEUE_BULK) : u;
    if (by_blas && left.a.shape.cols)
        tl_submit(&j->graph, tl_sole_device(c), QUEUE_BULK,
                  &(task){KERNEL_GRAM,
                          .gram = {view_rows(tl_view(c), 0, top.end),
                                   view_rows(tl_view(left.a), 0, top.end), u.alpha, left.beta}});
    else if (adds && !by_blas)
        add_square(j, &u, c, top, &(int64_t){0});
    if (adds && range_length(below))
        add_block(j, &u, c, below, top, QUEUE_BULK);
}

static void update(job *j, rank_update u, matrix c) {
    /* A conjugate result is stored as the product of the conjugates. */
    u.a.shape.conjugate ^= c.shape.conjugate;
    u.b.shape.conjugate ^= c.shape.conjugate;
    c.shape.conjugate = false;
    tl_by_windows(j, c, LOWER_RESULT | (u.beta != 0 ? READS_RESULT : 0), add_to_columns, &u);
}

void tl_herk(job *j, double alpha, matrix a, double beta, matrix c) {
    range k = {0};
    do {
        k = (range){k.end, tl_strip_end(a, k.end)};
        const matrix strip = tl_columns(a, k);
        update(j, (rank_update){alpha, k.begin ? 1 : beta, strip, strip, true}, c);
    } while (k.end < a.shape.cols);
}

void tl_gemmt(job *j, double alpha, matrix a, matrix b, matrix c) {
    const bool is_hosts_gram =
        !j->graph.devices && a.shape.data == b.shape.data && a.shape.row_major != b.shape.row_major;
    update(j, (rank_update){alpha, 1, a, tl_adjoint(b), is_hosts_gram}, c);
}

void tl_her2k(job *j, double alpha, matrix a, matrix b, matrix c) {
    tl_gemmt(j, alpha, a, tl_adjoint(b), c);
    tl_gemmt(j, alpha, b, tl_adjoint(a), c);
}
