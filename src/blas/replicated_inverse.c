/* trtri and lauum on a triangle that several devices hold. Halving it would leave most of them idle
 * in the small triangles, so these go a few blocks at a time, and every device has a share of each
 * step. */
#include "blas/replica.h"
#include "blas/tile.h"

bool tl_inverts_by_replicas(const job *j, matrix l) {
    return j->plan.replica_width && j->graph.devices && tl_is_resident(j, l) && !l.unit &&
           l.first % l.block == 0 && l.shape.rows > j->plan.replica_width;
}

static int64_t reserve_replicas(job *j, matrix l) {
    tl_will_overwrite(j, l);
    return tl_reserve(j, tl_replica_bytes(l.shape, j->plan.replica_width));
}

/* X(j:, j) = the identity's columns. The zeros above the diagonal let later steps read whole
 * blocks. */
static void set_to_identity(job *j, matrix x, queue_id queue) {
    for (int d = 0; d < j->graph.devices; d++)
        tl_submit(&j->graph, d, queue, &(task){KERNEL_ZERO, .zero = tl_local(x, d)});
    for (range rows = {0}; rows.end < x.shape.cols;) {
        rows = tl_row_run(x, rows.end);
        const matrix block = tl_submatrix(x, rows, rows);
        tl_tile_identity(j, tl_sole_device(block), queue, tl_view(block));
    }
}

/* X(k:, j) -= X(k:, k) L(k, j), where X(k, k) is a triangle. */
static void subtract(job *j, matrix x, range cols, range k, matrix replica, queue_id queue) {
    for (range rows = {0, k.begin}; rows.end < x.shape.rows && !j->graph.status;) {
        const bool crosses = rows.end < k.end;
        rows = crosses ? tl_row_run(x, rows.end) : (range){k.end, x.shape.rows};
        const range depth = {k.begin, min64(k.end, rows.end)};
        tl_product_by_replica(j,
                              (product){tl_submatrix(x, rows, cols),
                                        tl_graded(tl_submatrix(x, rows, depth), GRADED_COLUMNS),
                                        tl_rows(replica, depth), -1,
                                        .queue = crosses ? tl_bulk(rows.begin / x.block) : queue});
    }
}

/* x = x l^-1, for a replicated triangle l, where x starts on the diagonal. */
static void solve(job *j, matrix x, matrix l) {
    const int64_t nb = j->plan.nb;
    for (int64_t begin = round_down(x.shape.cols - 1, nb); begin >= 0; begin -= nb) {
        const range tile = {begin, min64(x.shape.cols, begin + nb)}, left = {0, begin};
        const matrix rows = tl_rows(x, (range){begin, x.shape.rows});
        for (int d = 0; d < j->graph.devices; d++)
            tl_tile_solve_from_right(j, d, QUEUE_SOLVE,
                                     tl_peer_view(j, tl_submatrix(l, tile, tile).shape, d), false,
                                     tl_local(tl_columns(rows, tile), d));
        tl_product_by_replica(j, (product){tl_columns(rows, left), tl_columns(rows, tile),
                                           tl_submatrix(l, tile, left), -1, .queue = QUEUE_SOLVE});
    }
}

/* The replica's columns that end at `end`. */
static range columns_before(const job *j, matrix l, int64_t end) {
    range cols = {0};
    while (cols.end < end)
        cols = tl_replicated_columns(l, j->plan.replica_width, cols.end);
    return cols;
}

/* Solves X L = I from right to left, as LAPACK does. Each row of X is a problem of its own:
 * X(j:, j) = (I(j:, j) - X(j:, j+1:) L(j+1:, j)) L(j, j)^-1 */
void tl_trtri_by_replicas(job *j, matrix l) {
    const int64_t n = l.shape.rows, offset = reserve_replicas(j, l);
    range newest = {n, n};
    for (int64_t turn = 0; newest.begin && !j->graph.status; turn++) {
        const range cols = columns_before(j, l, newest.begin), rows = {cols.begin, n};
        const matrix x = tl_submatrix(l, rows, cols);
        const matrix replica = tl_columns(
            tl_replica_at(j, offset, l.shape, j->plan.replica_width, turn), tl_all_columns(x));
        tl_fill_replica(j, tl_rows(replica, rows), x, x, QUEUE_DIAGONAL);
        set_to_identity(j, x, QUEUE_FACTOR);
        /* The newest columns come last, since they may still be being solved for. */
        for (range k = newest; k.end < n;) {
            k = (range){k.end, tl_strip_end(l, k.end)};
            subtract(j, l, cols, k, replica, tl_bulk(turn));
        }
        subtract(j, l, cols, newest, replica, tl_bulk(turn));
        solve(j, x, tl_rows(replica, cols));
        newest = cols;
    }
    j->reserved = offset;
}

/* R(i, :i+1) = X(i:, i)^H X(i:, :i+1), for one block row i. The replica has X's rows from i on. */
static void start_row(job *j, matrix l, range row, matrix replica, triangle_step *lauum) {
    const matrix diagonal = tl_submatrix(l, row, row);
    const int d = tl_sole_device(diagonal);
    const queue_id queue = tl_bulk(row.begin / l.block);
    const matrix x = tl_replica_on(j, replica, d), own = tl_columns(x, row);
    const range top = {0, range_length(row)}, below = {top.end, own.shape.rows};
    tl_write_in_full(j, queue, tl_rows(own, top).shape, diagonal);
    for (range cols = {0}; cols.end < row.begin;) {
        cols = (range){cols.end, min64(row.begin, tl_strip_end(l, cols.end))};
        tl_product(j, (product){tl_submatrix(l, row, cols), tl_adjoint(own), tl_columns(x, cols), 1,
                                .overwrite = true, .queue = queue});
    }
    lauum(j, diagonal);
    tl_product(j, (product){diagonal, tl_adjoint(tl_rows(own, below)), tl_rows(own, below), 1,
                            .queue = queue});
}

/* Products leave rounding errors in the imaginary parts of the diagonal. */
static void make_diagonal_real(job *j, matrix r) {
    for (range rows = {0}; element_is_complex(r.shape.type) && rows.end < r.shape.rows;) {
        rows = tl_row_run(r, rows.end);
        tl_scale(j, tl_submatrix(r, rows, rows), ONE, true);
    }
}

/* Adds the rows k of X, from the top down: R(:k, :k) += X(k, :k)^H X(k, :k) */
void tl_lauum_by_replicas(job *j, matrix l, triangle_step *lauum) {
    const int64_t offset = reserve_replicas(j, l);
    range k = {0};
    for (int64_t turn = 0; k.end < l.shape.rows && !j->graph.status; turn++) {
        k = tl_replicated_columns(l, j->plan.replica_width, k.end);
        const range reached = {0, k.end};
        const matrix replica =
            tl_submatrix(tl_transpose(tl_replica_at(j, offset, view_transpose(l.shape),
                                                    j->plan.replica_width, turn)),
                         (range){0, range_length(k)}, reached);
        tl_fill_replica(j, replica, tl_submatrix(l, k, reached),
                        tl_submatrix(l, reached, (range){0, 1}), QUEUE_DIAGONAL);
        for (range cols = {0}; cols.end < k.begin;) {
            cols = (range){cols.end, min64(k.begin, tl_strip_end(l, cols.end))};
            const range rows = {cols.begin, k.begin};
            tl_lower_product_of_replicas(
                j, (product){tl_submatrix(l, rows, cols), tl_adjoint(tl_columns(replica, rows)),
                             tl_columns(replica, cols), 1, .queue = QUEUE_BULK});
        }
        for (range row = {0, k.begin}; row.end < k.end;) {
            row = tl_row_run(l, row.end);
            start_row(j, l, row, tl_rows(replica, (range){row.begin - k.begin, range_length(k)}),
                      lauum);
        }
    }
    make_diagonal_real(j, l);
    j->reserved = offset;
}
