#include "blas/replica.h"

#include "core/arena.h"

static view shape_of(view a, int64_t width) {
    a.cols = width;
    a.conjugate = false;
    return a;
}

/* Either layout fits, since the rows of a triangle are replicated as well as its columns. */
int64_t tl_replica_bytes(view a, int64_t width) {
    const int64_t entries = round_up(a.rows, LINE_STEP) * round_up(width, LINE_STEP);
    return REPLICAS * round_up(entries * element_size(a.type), ALIGNMENT);
}

int64_t tl_replica_width(const job *j, view a, int64_t room) {
    const int64_t block = j->plan.block,
                  wanted = min64(j->tuning->widest_replica, a.rows / j->tuning->fewest_replicas);
    int64_t width = max64(1, min64(MOST_REPLICATED_BLOCKS, wanted / block)) * block;
    while (width && tl_replica_bytes(a, width) > room)
        width -= block;
    return j->plan.devices > 1 && block <= j->tuning->widest_replica ? width : 0;
}

matrix tl_replica_at(const job *j, int64_t offset, view a, int64_t width, int64_t turn) {
    offset += turn % REPLICAS * tl_replica_bytes(a, width) / REPLICAS;
    return tl_on_device_at(j, offset, shape_of(a, width), 0);
}

matrix tl_replica_on(const job *j, matrix replica, int device) {
    replica.shape = tl_peer_view(j, replica.shape, device);
    replica.data[0] = replica.shape.data;
    replica.device = device;
    return replica;
}

range tl_replicated_columns(matrix a, int64_t width, int64_t col) {
    return (range){col, min64(round_down(col, width) + width, tl_strip_end(a, col))};
}

void tl_fill_replica(job *j, matrix replica, matrix from, matrix beside, queue_id queue) {
    for (range cols = {0}; from.shape.rows && cols.end < from.shape.cols;) {
        cols = (range){cols.end, tl_strip_end(from, cols.end)};
        view copies[MAX_DEVICES] = {0};
        for (int d = 0; d < j->graph.devices; d++)
            if (!view_is_empty(tl_local(beside, d)))
                copies[d] = tl_peer_view(j, tl_columns(replica, cols).shape, d);
        tl_replicate(j, copies, tl_columns(from, cols), queue);
    }
}

void tl_product_by_replica(job *j, product p) {
    product own = p;
    for (int d = 0; d < j->graph.devices; d++) {
        own.c = tl_held_by(tl_local(p.c, d), d);
        own.a = tl_graded(tl_held_by(tl_local(p.a, d), d), p.a.graded);
        own.b = tl_replica_on(j, p.b, d);
        tl_product(j, own);
    }
}

static void add_block(job *j, product p, range rows, range cols, bool by_herk) {
    const matrix c = tl_submatrix(p.c, rows, cols);
    const int d = tl_sole_device(c);
    tl_product(j, (product){c, tl_replica_on(j, tl_rows(p.a, rows), d),
                            tl_replica_on(j, tl_columns(p.b, cols), d), p.alpha,
                            .hermitian = by_herk, .herk = by_herk, .native = p.native,
                            .queue = p.queue < QUEUE_BULK ? p.queue : tl_bulk(c.first / c.block)});
}

/* A complex GEMM mixes the parts of an entry, which would spoil a pivot that is infinite or has a
 * stray imaginary part. So those diagonal blocks go to HERK. */
void tl_lower_product_of_replicas(job *j, product p) {
    const bool apart = p.herk && element_is_complex(p.c.shape.type);
    for (range rows = {0}; rows.end < p.c.shape.rows && !j->graph.status;) {
        rows = tl_row_run(p.c, rows.end);
        add_block(j, p, rows, (range){0, min64(apart ? rows.begin : rows.end, p.c.shape.cols)},
                  false);
        if (apart)
            add_block(j, p, rows, rows, true);
    }
}
