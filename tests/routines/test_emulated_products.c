/* TILE_MATH=emulated in the routines that work with a factor, whose scales come from their data. */
#include "fixture.h"

static bool was_emulated(void) {
    return strstr(tile_last_run(), "math=emulated");
}

static void emulate_with_tiles(int64_t nb) {
    set("TILE_MATH", "emulated-always");
    set_number("TILE_NB", nb);
}

static recipe random_shape(uint64_t *seed, const char *name, int64_t n, int64_t k) {
    recipe r = random_recipe(seed, name, n);
    r.k = k;
    return r;
}

/* Under a cap, the factors are split in several blocks each way. */
TEST(each_meets_its_equation) {
    uint64_t seed = 1;
    int emulated[5] = {0};
    for (int round = 0; round < 60; round++) {
        recipe r = random_recipe(&seed, among("trsm trmm syrk adjoint sygst", round),
                                 draw(&seed, 50, 110));
        r.k = draw(&seed, 20, 90);
        emulate_with_tiles(draw(&seed, 15, 40));
        set_number("TILE_DEVICE_MEMORY", round % 3 ? INT32_MAX : 60000 * element_size(r.type));
        assert_works(r);
        emulated[round % 5] += was_emulated();
    }
    for (int i = 0; i < 5; i++)
        assert_true(emulated[i] >= 8); /* an alpha of 0 leaves no product */
}

TEST_IN_ROUNDS(solves_and_inverses_pass_with_every_generator, 5 * GENERATORS, 100) {
    recipe r =
        random_recipe(seed, among("potrs posv trtri lauum potri", round), draw(seed, 70, 130));
    r.kind = (generator)(round / 5 % GENERATORS);
    r.varied = r.kind != SCALED;
    r.k = draw(seed, 20, 40);
    emulate_with_tiles(draw(seed, 15, 33));
    assert_works(r);
    assert_true(was_emulated());
}

/* Past 2048 columns, 4096 passing rows and a depth of 8192. Simulated, that would take minutes. */
TEST_IN_ROUNDS(large_products_go_in_pieces, 4, 7) {
    if (!is_on_gpu())
        skip();
    set("TILE_MATH", "emulated-always");
    set_number("TILE_PORTABLE", round % 2);
    assert_works(random_shape(seed, round == 3 ? "trtrs" : "syrk", round < 2 ? 2300 : 600,
                              round < 2 ? 70 : 8500));
}

/* Half of the triangle goes in several trapezoids, and on a GPU one has two blocks of 256 rows. */
TEST_IN_ROUNDS(the_zeros_of_a_large_triangle_are_skipped, 8, 11) {
    emulate_with_tiles(is_on_gpu() ? 72 : 8);
    assert_works(
        in_memory(random_shape(seed, "trmm", is_on_gpu() ? 900 : 150, is_on_gpu() ? 460 : 80),
                  MEMORY_DEVICE));
}

/* Runs the routine on these operands with the plainest options, and returns the one it writes. */
static dense result_by(const char *math, recipe r, dense a, dense b) {
    r.varied = false;
    r.side = r.trans = 0;
    set("TILE_MATH", math);
    fixture f = fixture_create(r);
    set_operand(&f.given, A, a);
    if (f.given.b.data)
        set_operand(&f.given, B, b);
    f.placed.beta = 0;
    assert_int_equal(fixture_run(&f), 0);
    assert_true(kept_to_its_own(&f));
    return operand_of(&f.result, result_operand(f.given.routine));
}

/* Scales row i by 2^(rows * e(i)) and column j by 2^(cols * e(j)), with |e| up to 1. */
static dense graded(dense m, int rows, int cols) {
    dense result = scaled(1, m);
    for (int64_t j = 0; j < m.cols; j++)
        for (int64_t i = 0; i < m.rows; i++)
            *dense_at(result, i, j) *=
                ldexp(1, (int)(rows * uniform((uint64_t)i)) + (int)(cols * uniform((uint64_t)j)));
    return result;
}

/* What potrs, potri or the adjoint makes of D L, with the scaling D undone. */
static dense result_under_scaling(const char *math, recipe r, dense l, dense other, int most) {
    const bool solves = is_among(r.routine, "potrs");
    const dense b = graded(other, solves ? most : -most, 0);
    return graded(result_by(math, r, graded(l, most, 0), b), most, solves ? 0 : most);
}

/* That holds in floating point. One scale for all rows would lose all of the small ones. */
TEST_IN_ROUNDS(scaling_the_matrix_by_powers_of_two_changes_no_digit, 24, 200) {
    const char *math = round < 12 ? "emulated-always" : "auto-always";
    emulate_with_tiles(24);
    const recipe r = random_shape(seed, among("potrs potri adjoint", round), 100, 100);
    const dense l = rounded(cholesky_of(generated(WISHART, r.type, r.n, *seed)), r.type),
                other = random_dense(seed, r.type, r.n, r.n);
    const dense plain = result_under_scaling(math, r, l, other, 0),
                undone =
                    result_under_scaling(math, r, l, other, element_is_single(r.type) ? 25 : 300);
    assert_true((was_emulated() || round >= 12) && size_of(plain) > 0 &&
                distance(plain, undone) == 0);
}

static bool is_finite(double complex x) {
    return isfinite(creal(x)) && isfinite(cimag(x));
}

static void assert_like_native(element type, double complex found, double complex native,
                               double size) {
    if (is_finite(native))
        assert_true(cabs(found - native) <= 64 * unit_roundoff(type) * size);
    else if (element_is_complex(type)) /* whether a part is Inf or NaN depends on the BLAS */
        assert_false(is_finite(found));
    else
        assert_true(isnan(creal(native)) ? isnan(creal(found)) : creal(found) == creal(native));
}

/* The squares of the huge row overflow, and those of the tiny one underflow. */
static double size_of_row(element type, int64_t row) {
    const int extreme = element_is_single(type) ? 90 : 990;
    return row == 9 ? 0 : ldexp(1, row == 66 ? extreme : row == 2 ? -extreme : 0);
}

/* The last rounds take pairs, which unlike guarded residues go on past such entries. */
static element extreme_type(int round) {
    return round < 8 ? (element)(round % 4) : round % 2 ? ELEMENT_C : ELEMENT_S;
}

static dense fast_result(int round, recipe r, dense a, dense b) {
    set_number("TILE_PORTABLE", round >= 10);
    const dense result = result_by(round < 8 ? "emulated-always" : "auto-always", r, a, b);
    assert_mentions(tile_last_run(), round < 8 ? "math=emulated" : "math=pairs");
    return result;
}

TEST_IN_ROUNDS(extreme_entries_come_out_as_in_floating_point, 12, 300) {
    set("TILE_NB", "32");
    recipe r = random_shape(seed, "syrk", 70, 50);
    const element type = r.type = extreme_type(round);
    dense x = random_dense(seed, type, r.n, r.k);
    double sizes[70];
    for (int64_t i = 0; i < r.n; i++) {
        sizes[i] = size_of_row(type, i);
        for (int64_t k = 0; k < r.k; k++)
            *dense_at(x, i, k) *= sizes[i];
    }
    *dense_at(x, 20, 7) = NAN;
    *dense_at(x, 41, 30) = INFINITY;
    *dense_at(x, 55, 31) = -INFINITY;
    dense native = result_by("native", r, zeros(r.n, r.n), x),
          found = fast_result(round, r, zeros(r.n, r.n), x);
    for (int64_t j = 0; j < r.n; j++)
        for (int64_t i = j + (j == 66); i < r.n; i++)
            assert_like_native(type, *dense_at(found, i, j), *dense_at(native, i, j),
                               sizes[i] * sizes[j] * (double)r.k);
    assert_false(is_finite(*dense_at(found, 66, 66)));
}

/* The column with the Inf is summed from entries that the product is overwriting. */
TEST_IN_ROUNDS(an_infinity_keeps_its_sign_in_a_product_in_place, 12, 400) {
    set("TILE_NB", "16");
    recipe r = random_shape(seed, "trmm", 96, 60);
    const element type = r.type = extreme_type(round);
    const bool lower = !r.upper;
    dense l = lower_of(random_dense(seed, type, r.n, r.n)), x = random_dense(seed, type, r.n, r.k);
    *dense_at(x, lower ? 0 : r.n - 1, 5) = INFINITY;
    *dense_at(l, 40, 3) = -INFINITY;
    dense native = result_by("native", r, l, x), found = fast_result(round, r, l, x);
    for (int64_t j = 0; j < r.k; j++)
        for (int64_t i = 0; i < r.n; i++)
            assert_like_native(type, *dense_at(found, i, j), *dense_at(native, i, j), (double)r.n);
}

TEST(the_report_says_why_native_ran) {
    const recipe r = in_memory((recipe){"syrk", ELEMENT_D, 100, .k = 100}, MEMORY_DEVICE);
    set("TILE_MATH", "emulated");
    assert_works(r);
    assert_mentions(tile_last_run(), "(native because no product is large enough");
    emulate_with_tiles(8);
    set("TILE_DEVICE_MEMORY", "32K");
    assert_works(r);
    assert_mentions(tile_last_run(), "(native because the residues do not fit");
}

TEST(an_asynchronous_call_knows_its_card_too) {
    set("TILE_MATH", "emulated");
    set("TILE_NB", "512");
    fixture f = fixture_create(in_queue((recipe){"potrf", ELEMENT_D, .n = 2100}));
    assert_int_equal(fixture_run(&f), 0);
    assert_mentions(tile_last_run(), "native because n is too small");
}
