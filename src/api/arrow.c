/* The routines on a block-tridiagonal matrix with a dense border. Each part is an array of blocks
 * that follow each other. An upper triangle is the lower one in the other layout. */
#include "api/envelope.h"
#include "api/generated/entries.h"

#include <inttypes.h>
#include <limits.h>

static pattern take_pattern(call *c, int64_t blocks, int64_t nb, int64_t m) {
    tl_take_count(c, "blocks", blocks);
    tl_take_count(c, "nb", nb);
    tl_take_count(c, "m", m);
    if (!c->status && blocks * nb + m > INT_MAX)
        tl_refuse(c, "the order, blocks * nb + m, is %" PRId64 ": it must be at most %d",
                  blocks * nb + m, INT_MAX);
    const pattern p = c->status ? (pattern){0} : (pattern){blocks * nb, 0, nb, m};
    tl_set_order(c, pattern_order(&p));
    return p;
}

/* Takes the four arrays, in the same memory as `beside` unless that is NULL. */
static envelope take_arrow(call *c, pattern p, arrow_argument given, const envelope *beside) {
    static const char *const names[][ENVELOPE_PARTS] = {{"a", "e", "f", "t"},
                                                        {"ga", "ge", "gf", "gt"}};
    const bool row_major = c->shape.row_major;
    const int64_t nb = p.block, blocks = nb ? p.n / nb : 0;
    const struct {
        int64_t count, rows, cols, first_row, first_col;
    } shapes[ENVELOPE_PARTS] = {{blocks, nb, nb, 0, 0},
                                {max64(0, blocks - 1), nb, nb, nb, 0},
                                {blocks, p.border, nb, p.n, 0},
                                {1, p.border, p.border, p.n, p.n}};
    envelope e = beside ? *beside
                        : (envelope){{p.n, 0, p.n ? nb : 1, p.border},
                                     .type = c->shape.type,
                                     .layout = row_major ? BY_ROWS : BY_COLUMNS};
    for (int part = 0; part < ENVELOPE_PARTS; part++) {
        const int64_t rows = shapes[part].rows, cols = shapes[part].cols,
                      count = shapes[part].count;
        const view stack = {NULL,
                            rows * (row_major ? count : 1),
                            cols * (row_major ? 1 : count),
                            1,
                            e.type,
                            row_major,
                            false};
        const view v =
            tl_take_envelope_array(c, names[beside != NULL][part], given.parts[part].data,
                                   given.parts[part].ld, stack, &e);
        lattice *l = &e.parts[part];
        *l = lattice_at(v.data, row_major, v.ld, shapes[part].first_row, shapes[part].first_col);
        if (part != PART_TIP)
            l->block_step = v.ld * (row_major ? rows : cols) - nb * l->col_step -
                            (part == PART_BORDER ? 0 : nb * l->row_step);
    }
    return e;
}

/* Takes the arguments up to the matrix's last. */
static envelope start(call *c, element type, int layout, char uplo, int64_t blocks, int64_t nb,
                      int64_t m, arrow_argument a, const stream_order *order) {
    tl_call_start(c, 0, type, layout, uplo, order);
    return take_arrow(c, take_pattern(c, blocks, nb, m), a, NULL);
}

int tl_arrow_entry(element type, bool inverting, int layout, char uplo, int64_t blocks, int64_t nb,
                   int64_t m, arrow_argument a, const stream_order *order) {
    call c;
    const envelope e = start(&c, type, layout, uplo, blocks, nb, m, a, order);
    return inverting ? tl_finish_envelope_inverse(&c, "potri_arrow", &e)
                     : tl_finish_envelope_factor(&c, "potrf_arrow", &e);
}

int tl_arrow_logdet_entry(element type, int layout, char uplo, int64_t blocks, int64_t nb,
                          int64_t m, arrow_argument a, double *logdet, const stream_order *order) {
    call c;
    const envelope l = start(&c, type, layout, uplo, blocks, nb, m, a, order);
    return tl_finish_envelope_logdet(&c, "logdet_arrow", &l, logdet);
}

int tl_arrow_adjoint_entry(element type, int layout, char uplo, int64_t blocks, int64_t nb,
                           int64_t m, arrow_argument a, arrow_argument ga,
                           const stream_order *order) {
    call c;
    tl_call_start(&c, 0, type, layout, uplo, order);
    const pattern p = take_pattern(&c, blocks, nb, m);
    const envelope l = take_arrow(&c, p, a, NULL), g = take_arrow(&c, p, ga, &l);
    return tl_finish_envelope_adjoint(&c, "potrf_adjoint_arrow", &l, &g);
}

/* Takes the arguments from nrhs on. */
static int solve(call *c, const char *name, envelope_solve kind, pattern p, int64_t nrhs,
                 arrow_argument a, const void *b, int64_t ldb) {
    tl_take_count(c, "nrhs", nrhs);
    const envelope e = take_arrow(c, p, a, NULL);
    return tl_finish_envelope_solve(c, name, kind, &e, b, ldb, nrhs);
}

int tl_arrow_solve_entry(element type, bool factoring, int layout, char uplo, int64_t blocks,
                         int64_t nb, int64_t m, int64_t nrhs, arrow_argument a, const void *b,
                         int64_t ldb, const stream_order *order) {
    call c;
    tl_call_start(&c, 0, type, layout, uplo, order);
    return solve(&c, factoring ? "posv_arrow" : "potrs_arrow",
                 factoring ? SOLVE_FACTORING : SOLVE_BY_FACTOR, take_pattern(&c, blocks, nb, m),
                 nrhs, a, b, ldb);
}

int tl_arrow_trsm_entry(element type, int layout, char uplo, char trans, int64_t blocks, int64_t nb,
                        int64_t m, int64_t nrhs, arrow_argument a, const void *b, int64_t ldb,
                        const stream_order *order) {
    call c;
    tl_call_start(&c, 0, type, layout, uplo, order);
    const bool adjoint = tl_take_adjoint(&c, "trans", trans);
    return solve(&c, "trsm_arrow", adjoint ? SOLVE_BY_ADJOINT : SOLVE_BY_TRIANGLE,
                 take_pattern(&c, blocks, nb, m), nrhs, a, b, ldb);
}
