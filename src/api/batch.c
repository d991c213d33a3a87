/* Batches of one size. */
#include "driver/batch.h"
#include "api/generated/entries.h"

static int run_alone(call *c, const batch_args *one, operand out, operand in) {
    if (one->routine == BATCH_POTRF)
        return tl_factor(c, out);
    if (one->routine == BATCH_POTRS)
        return tl_solve(c, in, out, false);
    if (one->routine == BATCH_POTRI)
        return tl_invert(c, out, ROUTINE_POTRI, false);
    in.array = one->upper ? view_transpose(in.array) : in.array;
    return tl_run(c, &(request){&tl_trsm_algorithm,
                                &(triangular_args){one->upper, one->unit, .alpha = one->alpha},
                                .operands = {in, tl_written(out)}});
}

int tl_finish_batch(call *c, const batch_args *batch, mixed_sizes seen, location place) {
    const bool reads = batch->routine == BATCH_LOGDET;
    return tl_run_batch(c,
                        &(batch_request){reads ? &tl_batch_logdet_algorithm : &tl_batch_algorithm,
                                         reads ? NULL : run_alone, *batch, seen, place});
}

static int finish(call *c, const batch_args *batch, location place) {
    static const char *const names[] = {"potrf_batched", "potrs_batched", "trsm_batched",
                                        "potri_batched", "logdet_batched"};
    bool idle = view_is_empty(batch->out) && view_is_empty(batch->results);
    return TL_CALL(c, names[batch->routine],
                   idle ? 0 : tl_finish_batch(c, batch, batch->sizes, place));
}

/* The entry of the routines with one triangle and one result for each matrix. */
int tl_triangles_entry(element type, batch_routine routine, int layout, char uplo, int64_t n,
                       batch_argument a, void *results, int64_t count, const stream_order *order) {
    call c;
    batch_args batch = {routine, .count = count};
    bool reading = routine == BATCH_LOGDET;
    tl_call_start(&c, 0, type, layout, uplo, order);
    tl_take_order(&c, n);
    tl_look_ahead_to_count(&c, count, a.listed ? 7 : 8);
    location place = tl_take_matrices(&c, "a", a, c.shape, &batch, reading);
    place = tl_take_infos(&c, reading ? "logdet" : "info", results, &batch, place);
    return finish(&c, &batch, place);
}

/* Takes the arguments from `a` on. */
static location take_systems(call *c, batch_args *batch, batch_argument a, batch_argument b,
                             view of_b) {
    tl_look_ahead_to_count(c, batch->count, c->argument + (a.listed ? 5 : 7));
    location place = tl_take_matrices(c, "a", a, c->shape, batch, 1);
    int b_argument = c->argument + 1;
    tl_require_one_memory(c, batch, place, tl_take_matrices(c, "b", b, of_b, batch, 0), b_argument);
    return place;
}

int tl_potrs_batched_entry(element type, int layout, char uplo, int64_t n, int64_t nrhs,
                           batch_argument a, batch_argument b, int64_t count,
                           const stream_order *order) {
    call c;
    batch_args batch = {BATCH_POTRS, .count = count};
    tl_call_start(&c, 0, type, layout, uplo, order);
    tl_take_order(&c, n);
    tl_take_count(&c, "nrhs", nrhs);
    location place = take_systems(&c, &batch, a, b, tl_columns_shape(&c, nrhs));
    batch.in.conjugate = c.upper; /* as in tl_as_lower */
    return finish(&c, &batch, place);
}

/* B op(A)^-1 is the transpose of op(A)^-T B^T, and an upper triangle is that of its view. */
int tl_trsm_batched_entry(element type, int layout, char side, char uplo, char trans, char diag,
                          int64_t m, int64_t n, number alpha, batch_argument a, batch_argument b,
                          int64_t count, const stream_order *order) {
    call c;
    batch_args batch = {BATCH_TRSM, .count = count, .alpha = alpha};
    tl_call_open(&c, 0, type, layout, order);
    bool right = tl_take_letter(&c, "side", side, "LR") == 'R';
    tl_take_uplo(&c, uplo);
    trans = tl_take_letter(&c, "trans", trans, "NTC");
    batch.unit = tl_take_diag(&c, diag);
    tl_take_count(&c, "m", m);
    tl_take_count(&c, "n", n);
    tl_set_order(&c, m);
    view of_b = tl_columns_shape(&c, n);
    tl_set_order(&c, right ? n : m);
    c.argument++; /* alpha */
    location place = take_systems(&c, &batch, a, b, of_b);
    batch.upper = (trans != 'N') ^ right ^ c.upper;
    batch.out = right ? view_transpose(batch.out) : batch.out;
    batch.in = batch.upper ? view_transpose(batch.in) : batch.in;
    batch.in.conjugate = trans == 'C';
    return finish(&c, &batch, place);
}
