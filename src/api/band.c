/* The routines on LAPACK's band storage, which has a column for each of A's, and a row for each
 * diagonal. The entries marked . are never touched.
 *
 *     lower:   a11 a22 a33 a44        upper:    .   .  a13 a24
 *              a21 a32 a43  .                   .  a12 a23 a34
 *              a31 a42  .   .                  a11 a22 a33 a44
 */
#include "api/envelope.h"
#include "api/generated/entries.h"

static void take_shape(call *c, int64_t n, int64_t kd) {
    tl_take_order(c, n);
    tl_take_count(c, "kd", kd);
}

/* Takes a band, in the same memory as `beside` unless that is NULL. */
static envelope take_band(call *c, const char *name, int64_t kd, const void *ab, int64_t ldab,
                          const envelope *beside) {
    const bool row_major = c->layout == TILE_ROW_MAJOR;
    const int64_t n = c->status ? 0 : c->shape.rows, stored = c->status ? 0 : kd;
    envelope e = beside
                     ? *beside
                     : (envelope){{n, .kd = max64(0, min64(stored, n - 1))}, .type = c->shape.type};
    const view v = tl_take_envelope_array(
        c, name, ab, ldab, (view){NULL, stored + 1, n, 1, e.type, row_major, false}, &e);
    const int64_t diagonal_step = row_major ? v.ld : 1, column_step = row_major ? 1 : v.ld;
    const int64_t shear = column_step - diagonal_step;
    e.parts[PART_DIAGONAL] =
        c->upper ? (lattice){v.data, stored * diagonal_step, shear, diagonal_step, 0}
                 : (lattice){v.data, 0, diagonal_step, shear, 0};
    e.layout = (envelope_layout)((row_major ? BY_DIAGONALS : BY_COLUMNS) + c->upper);
    return e;
}

/* Takes (layout, uplo, n, kd, ab, ldab). */
static envelope start(call *c, element type, int layout, char uplo, int64_t n, int64_t kd,
                      const void *ab, int64_t ldab, const stream_order *order) {
    tl_call_start(c, 0, type, layout, uplo, order);
    take_shape(c, n, kd);
    return take_band(c, "ab", kd, ab, ldab, NULL);
}

int tl_band_entry(element type, bool inverting, int layout, char uplo, int64_t n, int64_t kd,
                  const void *ab, int64_t ldab, const stream_order *order) {
    call c;
    const envelope a = start(&c, type, layout, uplo, n, kd, ab, ldab, order);
    return inverting ? tl_finish_envelope_inverse(&c, "pbtri", &a)
                     : tl_finish_envelope_factor(&c, "pbtrf", &a);
}

int tl_band_logdet_entry(element type, int layout, char uplo, int64_t n, int64_t kd, const void *ab,
                         int64_t ldab, double *logdet, const stream_order *order) {
    call c;
    const envelope l = start(&c, type, layout, uplo, n, kd, ab, ldab, order);
    return tl_finish_envelope_logdet(&c, "pblogdet", &l, logdet);
}

int tl_band_adjoint_entry(element type, int layout, char uplo, int64_t n, int64_t kd,
                          const void *ab, int64_t ldab, const void *gb, int64_t ldgb,
                          const stream_order *order) {
    call c;
    const envelope l = start(&c, type, layout, uplo, n, kd, ab, ldab, order);
    const envelope g = take_band(&c, "gb", kd, gb, ldgb, &l);
    return tl_finish_envelope_adjoint(&c, "pbtrf_adjoint", &l, &g);
}

/* Takes the arguments from n on. */
static int solve(call *c, const char *name, envelope_solve kind, int64_t n, int64_t kd,
                 int64_t nrhs, const void *ab, int64_t ldab, const void *b, int64_t ldb) {
    take_shape(c, n, kd);
    tl_take_count(c, "nrhs", nrhs);
    const envelope a = take_band(c, "ab", kd, ab, ldab, NULL);
    return tl_finish_envelope_solve(c, name, kind, &a, b, ldb, nrhs);
}

int tl_band_solve_entry(element type, bool factoring, int layout, char uplo, int64_t n, int64_t kd,
                        int64_t nrhs, const void *ab, int64_t ldab, const void *b, int64_t ldb,
                        const stream_order *order) {
    call c;
    tl_call_start(&c, 0, type, layout, uplo, order);
    return solve(&c, factoring ? "pbsv" : "pbtrs", factoring ? SOLVE_FACTORING : SOLVE_BY_FACTOR, n,
                 kd, nrhs, ab, ldab, b, ldb);
}

int tl_tbsm_entry(element type, int layout, char uplo, char trans, int64_t n, int64_t kd,
                  int64_t nrhs, const void *ab, int64_t ldab, const void *b, int64_t ldb,
                  const stream_order *order) {
    call c;
    tl_call_start(&c, 0, type, layout, uplo, order);
    const bool adjoint = tl_take_adjoint(&c, "trans", trans);
    return solve(&c, "tbsm", adjoint ? SOLVE_BY_ADJOINT : SOLVE_BY_TRIANGLE, n, kd, nrhs, ab, ldab,
                 b, ldb);
}
