/* hemm. It halves the Hermitian matrix down to tiles, and writes each of those out in full. */
#include "blas/tile.h"

typedef struct {
    double alpha;
    matrix a, b, c;
    queue_id queue;
} hermitian_product;

static void add(job *j, const hermitian_product *p, range rows, matrix a, range depth) {
    tl_product(
        j, (product){tl_rows(p->c, rows), a, tl_rows(p->b, depth), p->alpha, .queue = p->queue});
}

static bool is_emulated_whole(const job *j, const hermitian_product *p, range span) {
    return range_length(span) > j->plan.nb &&
           tl_emulates_square(j, tl_submatrix(p->a, span, span), tl_rows(p->c, span), false);
}

/* NOLINTNEXTLINE(misc-no-recursion): each call takes a block row, or half the order. */
static void multiply(job *j, const hermitian_product *p, range span) {
    const matrix square = tl_submatrix(p->a, span, span);
    const bool whole = is_emulated_whole(j, p, span);
    const int64_t n = range_length(span);
    const int64_t step = whole ? n : tl_step_beside(square, tl_rows(p->c, span), j->plan.nb);
    if (step == n) {
        int device = tl_sole_device(tl_submatrix(p->c, span, (range){0, 1}));
        view full = whole ? tl_copy_as_stored(j, device, p->queue, tl_square_in_packing(j, square),
                                              tl_view(square), 1, TAKE_HERMITIAN)
                          : tl_tile_in_buffer(j, device, p->queue, 1, square, TAKE_HERMITIAN);
        tl_mirror(j, device, p->queue, full);
        add(j, p, span, tl_held_by(full, device), span);
    }
    for (range rows = {0, span.begin}; step < n && rows.end < span.end && !j->graph.status;) {
        rows = (range){rows.end, min64(span.end, rows.end + step)};
        range below = {rows.end, span.end};
        matrix corner = tl_submatrix(p->a, below, rows);
        multiply(j, p, rows);
        add(j, p, rows, tl_adjoint(corner), below);
        add(j, p, below, corner, rows);
    }
}

/* The bulk queues take half of the columns each, and fill each other's gaps. */
static void multiply_columns(job *j, matrix c, int64_t first, const void *arguments) {
    hermitian_product p = *(const hermitian_product *)arguments;
    const matrix b = tl_columns(p.b, (range){first, first + c.shape.cols});
    bool shared = j->graph.devices == 1 &&
                  c.shape.cols >= j->tuning->fewest_shared_tiles * j->plan.nb &&
                  !tl_halves_are_emulated(j, c.shape) && !tl_emulates_square(j, p.a, c, false);
    int64_t cut = shared ? tl_first_half(c.shape.cols, j->plan.nb) : c.shape.cols;
    for (int half = 0; half <= shared; half++) {
        range cols = {half ? cut : 0, half ? c.shape.cols : cut};
        p.b = tl_columns(b, cols);
        p.c = tl_columns(c, cols);
        p.queue = tl_bulk(half);
        multiply(j, &p, tl_all_rows(c));
    }
}

/* A product from the right is one from the left, transposed, and a's transpose is its conjugate. */
void tl_hemm(job *j, blas_side from, double alpha, matrix a, matrix b, matrix c) {
    a.shape.conjugate ^= from == RIGHT;
    tl_by_windows(
        j, from == RIGHT ? tl_transpose(c) : c, READS_RESULT, multiply_columns,
        &(hermitian_product){alpha, a, from == RIGHT ? tl_transpose(b) : b, .queue = QUEUE_BULK});
}
