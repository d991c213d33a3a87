#include "blas/tile.h"

#include "matrix/copy.h"

void tl_write_in_full(job *j, int device, queue_id queue, view full, view entries, triangle t) {
    tl_submit(&j->graph, device, queue,
              &(task){KERNEL_ADD, .add = {t.upper ? view_transpose(full) : full,
                                          t.upper ? view_transpose(entries) : entries,
                                          {1, 0},
                                          TAKE_TRIANGLE,
                                          .overwrite = true,
                                          .unit = t.unit}});
}

matrix tl_in_full(job *j, int device, queue_id queue, view tile, triangle t, bool row_major) {
    view shape = {NULL, tile.rows, tile.rows, 1, tile.type, row_major, false};
    matrix full = tl_on_device_at(j, tl_buffer(j, tl_left_buffer(queue, 0)), shape, device);
    tl_write_in_full(j, device, queue, full.shape, tile, t);
    return full;
}

/* By a plain product, which is several times quicker than cuBLAS's trmm. */
void tl_multiply_by_tile(job *j, triangle t, matrix b, queue_id queue, bool negate) {
    const int device = tl_sole_device(b);
    matrix full = tl_in_full(j, device, queue, tl_view(t.entries), t, b.shape.row_major);
    int64_t width = tl_lines_in_buffer(j, b.shape.type, b.shape.rows);
    for (int64_t col = 0; col < b.shape.cols; col += width) {
        matrix part = tl_columns(b, (range){col, min64(b.shape.cols, col + width)});
        matrix copy =
            tl_on_device_at(j, tl_buffer(j, tl_right_buffer(queue, 0)), part.shape, device);
        tl_submit(
            &j->graph, device, queue,
            &(task){KERNEL_ADD, .add = {copy.shape, tl_view(part), {1, 0}, .overwrite = true}});
        tl_product(j, (product){part, full, copy, negate ? -1 : 1, .overwrite = true,
                                .queue = queue, .native = true});
    }
}

view tl_tile_in_buffer(job *j, matrix tile, int device, queue_id queue, double alpha,
                       portion take) {
    matrix copy = tl_on_device_at(j, tl_tile_buffer(j, queue), tile.shape, device);
    view fetched[MAX_DEVICES];
    tl_fetch(j, fetched, tile, copy, tl_right_buffer(queue, 0), queue);
    return tl_copy_as_stored(j, device, queue, copy.shape, fetched[device], alpha, take);
}

void tl_mirror(job *j, view square, int device, queue_id queue) {
    view lower = square;
    lower.conjugate = true;
    tl_submit(
        &j->graph, device, queue,
        &(task){KERNEL_ADD,
                .add = {view_transpose(square), lower, {1, 0}, TAKE_HERMITIAN, .overwrite = true}});
}

void tl_congruence(job *j, matrix out, view square, triangle t, bool solving, queue_id queue) {
    const int device = tl_sole_device(out);
    view fetched[MAX_DEVICES];
    tl_mirror(j, square, device, queue);
    for (int side = 0; side < 2; side++) {
        /* A product spoils the buffer that the triangle is fetched to. */
        if (side == 0 || !solving)
            tl_fetch(j, fetched, t.entries, out, tl_right_buffer(queue, 0), queue);
        view x = side ? view_transpose(square) : square, tile = fetched[device];
        tile.conjugate ^= side;
        if (solving)
            tl_submit(&j->graph, device, queue,
                      &(task){KERNEL_SOLVE, .solve = {x, tile, .upper = t.upper}});
        else
            tl_multiply_by_tile(j, (triangle){tl_held_by(tile, device), t.upper, false},
                                tl_held_by(x, device), queue, false);
    }
    /* Averages the two triangles. Their rounding errors differ, and with an ill-conditioned T one
     * triangle alone is not the result for any matrix near S. */
    for (int side = 0; side < 2; side++)
        tl_submit(&j->graph, device, queue,
                  &(task){KERNEL_ADD, .add = {tl_view(out),
                                              side ? view_adjoint(square) : square,
                                              {0.5, 0},
                                              TAKE_HERMITIAN,
                                              .overwrite = !side}});
}
