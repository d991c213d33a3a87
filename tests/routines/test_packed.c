/* Rectangular full packed storage, in every form. LAPACK packs and unpacks, and is the peer. */
#include "fixture.h"

#include <lapacke.h>
#include <tile_cuda.h>

typedef struct {
    element type;
    int layout;
    char transr, uplo;
    int64_t n;
    memory_kind memory;
} form;

static form draw_form(int round, uint64_t *seed, int64_t n) {
    const recipe r = random_recipe(seed, "potrf", n);
    const element type = (element)(round % 4);
    set("TILE_NB", round % 5 ? "16" : "auto");
    set("TILE_MATH", math_in_turn(round));
    return (form){type,
                  r.row_layout ? TILE_ROW_MAJOR : TILE_COL_MAJOR,
                  (char)(round / 4 % 2              ? 'N'
                         : element_is_complex(type) ? 'C'
                                                    : 'T'),
                  round / 8 % 2 ? 'U' : 'L',
                  n,
                  r.memory};
}

static view array_of(form f, dense m) {
    view v = {NULL, m.rows, m.cols, 1, f.type, f.layout == TILE_ROW_MAJOR, false};
    v = view_over(owned_memory(MEMORY_PAGEABLE, view_bytes(v) + 1), v, 1);
    dense_store(v, m, false);
    return v;
}

static size_t packed_bytes(form f) {
    return (size_t)(f.n * (f.n + 1) / 2 * element_size(f.type));
}

/* The stored triangle of the matrix whose lower triangle is m's. */
static dense stored(form f, dense m) {
    return operated(lower_of(m), f.uplo == 'U' ? 'C' : 'N');
}

/* The array has a spare line for the peer, which may be one entry longer than the matrix's. */
static void *pack_on_host(form f, dense m) {
    const view full = array_of(f, stored(f, m));
    void *packed = owned_memory(MEMORY_PAGEABLE, (int64_t)packed_bytes(f) + spare_bytes(full) +
                                                     element_size(f.type));
    assert_false(FOR_TYPE(f.type, LAPACKE_, trttf_work, f.layout, f.transr, f.uplo, (int)f.n,
                          (void *)full.data, (int)full.ld, packed));
    return packed;
}

static void *pack(form f, dense m) {
    if (!f.n)
        return NULL;
    const int64_t bytes = (int64_t)packed_bytes(f);
    void *placed = f.memory == MEMORY_PAGEABLE ? memory_before_closed_page(bytes)
                                               : owned_memory(f.memory, bytes);
    copy_bytes(f.memory, placed, pack_on_host(f, m), packed_bytes(f));
    return placed;
}

static dense unpack(form f, const void *placed) {
    const view full = array_of(f, zeros(f.n, f.n));
    void *packed = owned_memory(MEMORY_PAGEABLE, (int64_t)packed_bytes(f) + 1);
    if (f.n)
        copy_bytes(f.memory, packed, placed, packed_bytes(f));
    assert_false(FOR_TYPE(f.type, LAPACKE_, tfttr_work, f.layout, f.transr, f.uplo, (int)f.n,
                          packed, (void *)full.data, (int)full.ld));
    return lower_of(operated(dense_from(full, false), f.uplo == 'U' ? 'C' : 'N'));
}

static view placed_array(form f, dense m, memory_kind memory) {
    view v = array_of(f, m);
    v.data = view_is_empty(v) ? v.data : placed_copy(memory, v.data, (size_t)view_bytes(v));
    return v;
}

static dense fetched(form f, view v, memory_kind memory) {
    const view copy = array_of(f, zeros(v.rows, v.cols));
    if (!view_is_empty(v))
        copy_bytes(memory, copy.data, v.data, (size_t)view_bytes(v));
    return dense_from(copy, false);
}

static int pftrf(form f, void *a) {
    return FOR_TYPE(f.type, tile_, pftrf, f.layout, f.transr, f.uplo, f.n, a);
}

static int pftri(form f, void *a) {
    return FOR_TYPE(f.type, tile_, pftri, f.layout, f.transr, f.uplo, f.n, a);
}

static void assert_near(form f, dense found, dense expected) {
    assert_true(distance(found, expected) <= 64 * unit_roundoff(f.type) * size_of(expected));
}

static void check_routines(form f, uint64_t *seed) {
    const dense a = generated(DOMINANT, f.type, f.n, *seed), l = cholesky_of(a),
                b = random_dense(seed, f.type, f.n, draw(seed, 1, 40));
    const memory_kind of_b = draw(seed, 0, 1) ? device_memory() : MEMORY_PAGEABLE;
    const view x = placed_array(f, b, of_b);
    void *packed = pack(f, a);
    assert_int_equal(pftrf(f, packed), 0);
    assert_near(f, unpack(f, packed), l);
    assert_false(
        FOR_TYPE(f.type, tile_, pftrs, f.layout, f.transr, f.uplo, f.n, b.cols, packed, ARRAY(x)));
    assert_near(f, fetched(f, x, of_b), product_of(inverse_from_factor(l), b));
    assert_int_equal(pftri(f, packed), 0);
    assert_near(f, unpack(f, packed), lower_of(inverse_from_factor(l)));
}

TEST_IN_ROUNDS(factors_solves_and_inverts, 48, 1) {
    check_routines(draw_form(round, seed, draw(seed, 40, 150)), seed);
    assert_ran_where_asked();
}

TEST_IN_ROUNDS(the_smallest_orders_work_too, 64, 2) {
    check_routines(draw_form(round, seed, round / 16), seed);
}

TEST_IN_ROUNDS(a_host_array_may_be_larger_than_the_devices, 16, 3) {
    form f = draw_form(round, seed, draw(seed, 180, 200));
    f.memory = MEMORY_PAGEABLE;
    set("TILE_NB", "16");
    set_number("TILE_DEVICE_MEMORY", 9000 * element_size(f.type));
    check_routines(f, seed);
}

static double inverse_residual(dense a, dense lower) {
    return distance(product_of(a, hermitian_of(lower)), identity(a.rows));
}

static double solve_residual(form f, dense a, dense b, view x) {
    return distance(product_of(hermitian_of(a), fetched(f, x, MEMORY_PAGEABLE)), b);
}

TEST_IN_ROUNDS(an_ill_conditioned_matrix_has_the_errors_of_lapack, 16, 4) {
    const form f = draw_form(round, seed, draw(seed, 120, 160));
    form peer = f;
    peer.memory = MEMORY_PAGEABLE;
    peer.layout = TILE_COL_MAJOR; /* or LAPACKE works on a copy, which has no spare line */
    const dense a = generated(GAUSSIAN, f.type, f.n, *seed);
    void *ours = pack(f, a), *theirs = pack_on_host(peer, a);
    assert_false(pftrf(f, ours) || FOR_TYPE(f.type, LAPACKE_, pftrf_work, peer.layout, f.transr,
                                            f.uplo, (int)f.n, theirs));
    assert_true(backward_error(f.type, unpack(f, ours), a, a) <=
                fmax(16, 2 * backward_error(f.type, unpack(peer, theirs), a, a)));
    const dense b = random_dense(seed, f.type, f.n, 20);
    const view x = array_of(f, b), y = array_of(peer, b);
    assert_false(
        FOR_TYPE(f.type, tile_, pftrs, f.layout, f.transr, f.uplo, f.n, b.cols, ours, ARRAY(x)) ||
        FOR_TYPE(f.type, LAPACKE_, pftrs_work, peer.layout, f.transr, f.uplo, (int)f.n, (int)b.cols,
                 theirs, (void *)y.data, (int)y.ld));
    assert_true(solve_residual(f, a, b, x) <= 4 * solve_residual(peer, a, b, y));
    assert_false(pftri(f, ours) || FOR_TYPE(f.type, LAPACKE_, pftri_work, peer.layout, f.transr,
                                            f.uplo, (int)f.n, theirs));
    assert_true(inverse_residual(a, unpack(f, ours)) <=
                4 * inverse_residual(a, unpack(peer, theirs)));
}

TEST_IN_ROUNDS(solves_and_multiplies_from_either_side, 128, 5) {
    const form f = draw_form(round, seed, draw(seed, 1, 90));
    const bool solving = round / 16 % 2, from_right = round / 32 % 2, unit = draw(seed, 0, 1);
    const char trans = round / 64 ? 'C' : 'N';
    const double alpha = (double)draw(seed, -2, 2);
    const int64_t k = draw(seed, 1, 40);
    const dense l = sum_of(1, identity(f.n), 0.5 / (double)f.n,
                           lower_of(random_dense(seed, f.type, f.n, f.n))),
                b = random_dense(seed, f.type, from_right ? k : f.n, from_right ? f.n : k);
    const void *packed = pack(f, l);
    for (int64_t i = 0; unit && i < f.n; i++)
        *dense_at(l, i, i) = 1;
    const dense t = operated(stored(f, solving ? inverse_of(l) : l), trans);
    const view x = placed_array(f, b, f.memory);
#define SWEEP(name)                                                                                \
    FOR_TYPE(f.type, tile_, name, f.layout, f.transr, from_right ? 'R' : 'L', f.uplo, trans,       \
             unit ? 'U' : 'N', b.rows, b.cols, (float)alpha, packed, ARRAY(x))
    assert_false(solving ? SWEEP(tfsm) : SWEEP(tfmm));
    assert_near(f, fetched(f, x, f.memory),
                scaled(alpha, from_right ? product_of(b, t) : product_of(t, b)));
}

TEST_IN_ROUNDS(a_bad_pivot_has_its_place_in_the_whole_matrix, 32, 6) {
    const form f = draw_form(round, seed, draw(seed, 30, 90));
    const int64_t bad = draw(seed, 0, f.n - 1);
    const dense a = generated(DOMINANT, f.type, f.n, *seed), l = cholesky_of(a);
    *dense_at(a, bad, bad) = -1;
    assert_int_equal(pftrf(f, pack(f, a)), bad + 1);
    *dense_at(l, bad, bad) = 0;
    void *singular = pack(f, l);
    assert_int_equal(pftri(f, singular), bad + 1);
    assert_true(distance(unpack(f, singular), rounded(l, f.type)) == 0);
}

TEST_IN_ROUNDS(an_inverse_goes_in_a_queue, 32, 7) {
    require_devices();
    form f = draw_form(round, seed, round < 3 ? round : draw(seed, 40, 150));
    f.memory = MEMORY_DEVICE;
    const dense l = cholesky_of(generated(DOMINANT, f.type, f.n, *seed));
    const dense expected = lower_of(inverse_from_factor(l));
    const int64_t zero = round < 16 ? 0 : draw(seed, 1, f.n);
    for (int64_t i = zero - 1; zero && i < f.n; i += 7)
        *dense_at(l, i, i) = 0;
    void *packed = pack(f, l);
    int *info = owned_memory(MEMORY_PINNED, sizeof *info);
    *info = -1;
    assert_false(FOR_TYPE(f.type, tile_, pftri_async, f.layout, f.transr, f.uplo, f.n, packed, info,
                          test_queue()));
    tested_backend()->queue_drain(test_queue());
    assert_int_equal(*info, zero);
    if (!zero)
        assert_near(f, unpack(f, packed), expected);
}

TEST(a_bad_argument_is_numbered_as_in_lapacke) {
    double a[3] = {4, 4, 0}, b[2] = {0};
    assert_error(tile_dpftrf(TILE_COL_MAJOR, 'x', 'L', 2, a), -2, "transr");
    assert_error(tile_zpftri(TILE_COL_MAJOR, 'T', 'L', 1, (void *)a), -2, "'N' or 'C'");
    assert_int_equal(tile_dpftri(TILE_COL_MAJOR, 'N', 'x', 2, a), -3);
    assert_int_equal(tile_dpftrf(TILE_COL_MAJOR, 'N', 'L', -1, a), -4);
    assert_int_equal(tile_dpftrf(TILE_COL_MAJOR, 'N', 'L', 2, NULL), -5);
    assert_int_equal(tile_dpftrs(TILE_COL_MAJOR, 'N', 'L', 2, 1, a, b, 1), -8);
    assert_int_equal(tile_dtfsm(TILE_COL_MAJOR, 'N', 'L', 'L', 'N', 'N', 2, 1, 1, a, b, 1), -12);
}
