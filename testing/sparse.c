#include "sparse.h"

#include "routines/entry.h"

static view array_of(const sparse *s, int64_t rows, int64_t cols, int64_t count, int64_t padding) {
    const bool row_major = s->layout == TILE_ROW_MAJOR;
    return (view){NULL,
                  rows * (row_major ? count : 1),
                  cols * (row_major ? 1 : count),
                  max64(1, (row_major ? cols : rows) + padding),
                  s->type,
                  row_major,
                  false};
}

sparse sparse_shaped(sparse s, int64_t padding) {
    const bool upper = s.uplo == 'U';
    if (s.is_band) {
        s.m = 0;
        s.arrays[0] = array_of(&s, s.kd + 1, s.n, 1, padding);
        return s;
    }
    s.n = s.blocks * s.nb + s.m;
    s.arrays[0] = array_of(&s, s.nb, s.nb, s.blocks, padding);
    s.arrays[1] = array_of(&s, s.nb, s.nb, max64(0, s.blocks - 1), 2 * padding);
    s.arrays[2] = array_of(&s, upper ? s.nb : s.m, upper ? s.m : s.nb, s.blocks, 3 * padding);
    s.arrays[3] = array_of(&s, s.m, s.m, 1, padding);
    return s;
}

int64_t sparse_reach(const sparse *s, int64_t col) {
    const int64_t inner = s->n - s->m;
    return col >= inner ? s->n
                        : min64(inner, s->is_band ? col + s->kd + 1 : (col / s->nb + 2) * s->nb);
}

int64_t sparse_next_row(const sparse *s, int64_t row, int64_t col) {
    return row + 1 == sparse_reach(s, col) ? max64(row + 1, s->n - s->m) : row + 1;
}

static void *address_of(const sparse *s, int64_t row, int64_t col) {
    const bool upper = s->uplo == 'U';
    if (s->is_band)
        return upper ? view_at(s->arrays[0], s->kd + col - row, row)
                     : view_at(s->arrays[0], row - col, col);
    const int64_t inner = s->n - s->m, block = col < inner ? col / s->nb : 0;
    const int part = col >= inner ? 3 : row >= inner ? 2 : (int)(row / s->nb - block);
    const int64_t i = row >= inner ? row - inner : row % s->nb,
                  j = col >= inner ? col - inner : col % s->nb;
    view v = s->arrays[part];
    v.data += block * (view_lines(v) / max64(1, s->blocks - (part == 1))) * view_pitch(v);
    return upper ? view_at(v, j, i) : view_at(v, i, j);
}

static number as_stored(const sparse *s, number x) {
    return (number){x.re, s->uplo == 'U' ? -x.im : x.im};
}

number sparse_get(const sparse *s, int64_t row, int64_t col) {
    return as_stored(s, read_number(s->type, address_of(s, row, col)));
}

void sparse_set(const sparse *s, int64_t row, int64_t col, number value) {
    write_number(s->type, address_of(s, row, col), as_stored(s, value));
}

#define BLOCKS(s)                                                                                  \
    ARRAY((s).arrays[0]), ARRAY((s).arrays[1]), ARRAY((s).arrays[2]), ARRAY((s).arrays[3])

static int run_band(const sparse_call *given, const routine_call *c) {
    const int64_t kd = given->a.kd;
    const view ab = given->a.arrays[0], b = given->b;
    switch (given->routine) {
    case SPARSE_FACTOR:
        return TILE_WITH_INFO(c, pbtrf, c->uplo, c->n, kd, ARRAY(ab));
    case SPARSE_SOLVE:
        return TILE(c, pbtrs, c->uplo, c->n, kd, b.cols, ARRAY(ab), ARRAY(b));
    case SPARSE_FACTOR_AND_SOLVE:
        return TILE_WITH_INFO(c, pbsv, c->uplo, c->n, kd, b.cols, ARRAY(ab), ARRAY(b));
    case SPARSE_TRSM:
        return TILE(c, tbsm, c->uplo, given->trans, c->n, kd, b.cols, ARRAY(ab), ARRAY(b));
    case SPARSE_INVERT:
        return TILE_WITH_INFO(c, pbtri, c->uplo, c->n, kd, ARRAY(ab));
    case SPARSE_ADJOINT:
        return TILE(c, pbtrf_adjoint, c->uplo, c->n, kd, ARRAY(ab),
                    ARRAY(given->gradient.arrays[0]));
    default:
        return TILE(c, pblogdet, c->uplo, c->n, kd, ARRAY(ab), given->logdet);
    }
}

#define SIZES a.blocks, a.nb, a.m

static int run_arrow(const sparse_call *given, const routine_call *c) {
    const sparse a = given->a;
    const view b = given->b;
    switch (given->routine) {
    case SPARSE_FACTOR:
        return TILE_WITH_INFO(c, potrf_arrow, c->uplo, SIZES, BLOCKS(a));
    case SPARSE_SOLVE:
        return TILE(c, potrs_arrow, c->uplo, SIZES, b.cols, BLOCKS(a), ARRAY(b));
    case SPARSE_FACTOR_AND_SOLVE:
        return TILE_WITH_INFO(c, posv_arrow, c->uplo, SIZES, b.cols, BLOCKS(a), ARRAY(b));
    case SPARSE_TRSM:
        return TILE(c, trsm_arrow, c->uplo, given->trans, SIZES, b.cols, BLOCKS(a), ARRAY(b));
    case SPARSE_INVERT:
        return TILE_WITH_INFO(c, potri_arrow, c->uplo, SIZES, BLOCKS(a));
    case SPARSE_ADJOINT:
        return TILE(c, potrf_adjoint_arrow, c->uplo, SIZES, BLOCKS(a), BLOCKS(given->gradient));
    default:
        return TILE(c, logdet_arrow, c->uplo, SIZES, BLOCKS(a), given->logdet);
    }
}

int run_sparse(const sparse_call *c) {
    const routine_call common = {.type = c->a.type,
                                 .layout = c->a.layout,
                                 .uplo = c->a.uplo,
                                 .n = c->a.n,
                                 .async = c->async,
                                 .stream = c->stream,
                                 .info = c->info};
    return (c->a.is_band ? run_band : run_arrow)(c, &common);
}

#define LAPACKE_ON_BAND(name, ...)                                                                 \
    FOR_TYPE(a->type, LAPACKE_, name##_work, a->layout, a->uplo, a->n, a->kd, __VA_ARGS__)

int run_sparse_peer(const sparse_call *c) {
    const sparse *a = &c->a;
    if (c->routine == SPARSE_FACTOR)
        return LAPACKE_ON_BAND(pbtrf, ARRAY(a->arrays[0]));
    return c->routine == SPARSE_SOLVE
               ? LAPACKE_ON_BAND(pbtrs, c->b.cols, ARRAY(a->arrays[0]), ARRAY(c->b))
               : LAPACKE_ON_BAND(pbsv, c->b.cols, ARRAY(a->arrays[0]), ARRAY(c->b));
}
