#include "blas/tile.h"

/* A recursion's large operations start in the other bulk queue. */
static const queue_id tile_queue = (queue_id)(QUEUE_BULK + 1);

static void assign(job *j, int device, queue_id queue, view to, view from, portion take,
                   bool unit) {
    tl_submit(&j->graph, device, queue,
              &(task){KERNEL_ADD, .add = {to, from, ONE, take, .overwrite = true, .unit = unit}});
}

ticket tl_tile_potrf(job *j, int device, queue_id queue, view a, int *info, int64_t offset) {
    return tl_submit(&j->graph, device, queue,
                     &(task){KERNEL_POTRF, .potrf = {a, info, offset, j->plan.arithmetic.tf32}});
}

void tl_tile_trsm(job *j, int device, queue_id queue, view l, view b) {
    tl_submit(&j->graph, device, queue,
              &(task){KERNEL_TRSM, .trsm = {b, l, j->plan.arithmetic.tf32}});
}

void tl_tile_identity(job *j, int device, queue_id queue, view x) {
    assign(j, device, queue, x, (view){0}, TAKE_ALL, true);
}

void tl_tile_solve_from_right(job *j, int device, queue_id queue, view l, bool unit, view x) {
    tl_submit(&j->graph, device, queue,
              &(task){KERNEL_SOLVE, .solve = {view_transpose(x), view_transpose(l), .upper = true,
                                              .unit = unit}});
}

matrix tl_triangle_at(matrix t, view entries, int device) {
    matrix held = tl_with_unit_diagonal(tl_held_by(entries, device), t.unit);
    held.upper = t.upper;
    return held;
}

void tl_write_in_full(job *j, queue_id queue, view full, matrix t) {
    assign(j, tl_sole_device(t), queue, t.upper ? view_transpose(full) : full,
           tl_view(t.upper ? tl_transpose(t) : t), TAKE_TRIANGLE, t.unit);
}

/* Uses a plain product, which is several times quicker than cuBLAS's trmm. */
void tl_multiply_by_tile(job *j, queue_id queue, double alpha, matrix t, matrix b) {
    const int device = tl_sole_device(b);
    const int64_t n = t.shape.rows;
    const view shape = {NULL, n, n, 1, b.shape.type, b.shape.row_major, false};
    const matrix full = tl_on_device_at(j, tl_buffer(j, tl_left_buffer(queue, 0)), shape, device);
    const int64_t width = tl_lines_in_buffer(j, b.shape.type, b.shape.rows);
    tl_write_in_full(j, queue, full.shape, t);
    for (int64_t col = 0; col < b.shape.cols; col += width) {
        matrix part = tl_columns(b, (range){col, min64(b.shape.cols, col + width)});
        matrix copy =
            tl_on_device_at(j, tl_buffer(j, tl_right_buffer(queue, 0)), part.shape, device);
        assign(j, device, queue, copy.shape, tl_view(part), TAKE_ALL, false);
        tl_product(j, (product){part, full, copy, alpha, .overwrite = true, .queue = queue,
                                .native = true});
    }
}

/* Fetches the tile t to the device that holds `beside`. */
static matrix fetch(job *j, queue_id queue, matrix t, matrix beside) {
    const int device = tl_sole_device(beside);
    view fetched[MAX_DEVICES];
    tl_fetch(j, fetched, t, beside, tl_right_buffer(queue, 0), queue);
    return tl_triangle_at(t, fetched[device], device);
}

view tl_tile_in_buffer(job *j, int device, queue_id queue, double alpha, matrix tile,
                       portion take) {
    const matrix copy = tl_on_device_at(j, tl_tile_buffer(j, queue), tile.shape, device);
    return tl_copy_as_stored(j, device, queue, copy.shape, fetch(j, queue, tile, copy).shape, alpha,
                             take);
}

void tl_mirror(job *j, int device, queue_id queue, view square) {
    view lower = square;
    lower.conjugate = true;
    assign(j, device, queue, view_transpose(square), lower, TAKE_HERMITIAN, false);
}

static bool is_one_kernel(const job *j, matrix l) {
    return !j->graph.devices || l.shape.rows <= LARGEST_SMALL_INVERSE;
}

/* Solves X L = I, as LAPACK does, so that the same residual is the small one. */
void tl_tile_trtri(job *j, matrix l) {
    const int device = tl_sole_device(l);
    tl_will_overwrite(j, l);
    if (is_one_kernel(j, l)) {
        tl_submit(&j->graph, device, tile_queue,
                  &(task){KERNEL_TRTRI, .trtri = {tl_view(l), l.unit}});
        return;
    }
    const view x = tl_on_device_at(j, tl_tile_buffer(j, tile_queue), l.shape, device).shape;
    const range rows = {l.unit, x.rows}, cols = {0, x.cols - l.unit};
    tl_tile_identity(j, device, tile_queue, x);
    tl_tile_solve_from_right(j, device, tile_queue, tl_view(l), l.unit, x);
    tl_submit(&j->graph, device, tile_queue,
              &(task){KERNEL_COPY_LOWER, .copy_lower = {view_part(tl_view(l), rows, cols),
                                                        .from = view_part(x, rows, cols)}});
}

/* Each sum runs up its column and ends on the diagonal entry, which is often the largest by far.
 * Starting there would round every other term at that entry's size. */
void tl_tile_lauum(job *j, matrix l) {
    const int device = tl_sole_device(l);
    tl_will_overwrite(j, l);
    if (is_one_kernel(j, l)) {
        tl_submit(&j->graph, device, tile_queue, &(task){KERNEL_LAUUM, .lauum = {.l = tl_view(l)}});
        return;
    }
    const matrix full =
        tl_on_device_at(j, tl_buffer(j, tl_left_buffer(tile_queue, 0)), l.shape, device);
    assign(j, device, tile_queue, full.shape, tl_view(l), TAKE_UPSIDE_DOWN, false);
    if (l.shape.rows <= j->tuning->largest_square_by_gram)
        tl_submit(&j->graph, device, tile_queue,
                  &(task){KERNEL_GRAM, .gram = {tl_view(l), view_adjoint(full.shape), 1, 0}});
    else
        tl_product(j, (product){l, tl_adjoint(full), full, 1, .overwrite = true, .hermitian = true,
                                .queue = tile_queue});
}

matrix tl_tile_copy(job *j, double alpha, matrix a, portion take) {
    const int device = tl_sole_device(a);
    return tl_held_by(tl_tile_in_buffer(j, device, tile_queue, alpha, a, take), device);
}

void tl_tile_trmm(job *j, matrix t, matrix s) {
    tl_multiply_by_tile(j, tile_queue, 1, fetch(j, tile_queue, t, s), s);
}

void tl_tile_congruence(job *j, bool solving, matrix t, matrix s, matrix out) {
    const int device = tl_sole_device(out);
    matrix held = t;
    tl_will_overwrite(j, out);
    tl_mirror(j, device, tile_queue, s.shape);
    /* From the left, and then the same on the transpose. */
    for (int turn = 0; turn < 2; turn++) {
        if (!turn || !solving) /* a product overwrites the buffer that t is fetched to */
            held = fetch(j, tile_queue, t, out);
        const matrix x = turn ? tl_transpose(s) : s;
        held.shape.conjugate ^= turn;
        if (solving)
            tl_submit(&j->graph, device, tile_queue,
                      &(task){KERNEL_SOLVE, .solve = {x.shape, held.shape, .upper = t.upper}});
        else
            tl_multiply_by_tile(j, tile_queue, 1, held, x);
    }
    /* With an ill-conditioned t, one triangle alone is not the result for any matrix near s. */
    for (int turn = 0; turn < 2; turn++)
        tl_submit(&j->graph, device, tile_queue,
                  &(task){KERNEL_ADD, .add = {tl_view(out),
                                              turn ? view_adjoint(s.shape) : s.shape,
                                              {0.5, 0},
                                              TAKE_HERMITIAN,
                                              .overwrite = !turn}});
}
