/* TILE_MATH=emulated in the routines that work with a factor, whose units come from their data. */
#include "equations.h"
#include "fixture.h"

#include <math.h>
#include <string.h>

static bool was_emulated(void) {
    return strstr(tile_last_run(), "math=emulated");
}

static void emulate_with_tiles(int64_t nb) {
    set("TILE_MATH", "emulated-always");
    set_number("TILE_NB", nb);
}

TEST(each_meets_its_equation) {
    static const int equations[] = {TRSM, TRMM, SYRK, ADJOINT, SYGST};
    int emulated[5] = {0};
    for (uint64_t seed = 1, round = 0; round < 60; round++) {
        scenario s = random_scenario(&seed, draw(&seed, 50, 110), draw(&seed, 20, 90));
        emulate_with_tiles(draw(&seed, 15, 40));
        /* Under a cap, the factors are split in several blocks each way. */
        set_number("TILE_DEVICE_MEMORY",
                   round % 3 ? INT32_MAX : 60000 * element_size(s.first.type));
        check_equation(equations[round % 5], s);
        emulated[round % 5] += was_emulated();
    }
    for (int i = 0; i < 5; i++)
        assert_true(emulated[i] >= 8); /* an alpha of 0 leaves no product */
}

TEST(and_lapacks_ratios) {
    static const routine routines[] = {RUN_POTRS, RUN_POSV, RUN_TRTRI, RUN_LAUUM, RUN_POTRI};
    for (uint64_t seed = 100, round = 0; round < 25; round++) {
        exercise_recipe r = random_exercise(&seed, routines[round % 5], draw(&seed, 70, 130));
        r.a.kind = (generator)(round / 5 % GENERATORS);
        r.nrhs = draw(&seed, 20, 40);
        emulate_with_tiles(draw(&seed, 15, 33));
        assert_works(r);
        assert_true(was_emulated());
    }
}

/* Past 2048 columns, 4096 passing rows and a depth of 8192. Simulated, that would take minutes. */
TEST(large_products_go_in_pieces) {
    if (tested_backend() != tl_cuda_backend())
        skip();
    set("TILE_MATH", "emulated-always");
    for (uint64_t seed = 7, round = 0; round < 4; round++) {
        scenario s = random_scenario(&seed, round < 2 ? 2300 : 600, round < 2 ? 70 : 8500);
        check_equation(round == 3 ? TRTRS : SYRK, s);
    }
}

/* Half of the triangle goes in several trapezoids, and on a GPU one has two blocks of 256 rows. */
TEST(a_large_triangle_s_zeros_are_skipped) {
    const bool on_gpu = tested_backend() == tl_cuda_backend();
    emulate_with_tiles(on_gpu ? 72 : 8);
    for (uint64_t seed = 11, round = 0; round < 8; round++) {
        scenario s = random_scenario(&seed, on_gpu ? 900 : 150, on_gpu ? 460 : 80);
        s.first.memory = s.second.memory = MEMORY_DEVICE;
        check_equation(TRMM, s);
    }
}

/* Scales row i by 2^(rows * e(i)) and column j by 2^(cols * e(j)), with |e| up to 1. */
static dense graded(dense m, int rows, int cols) {
    dense scaled = sum_of(1, m, 0, m);
    for (int64_t j = 0; j < m.cols; j++)
        for (int64_t i = 0; i < m.rows; i++)
            *dense_at(scaled, i, j) *=
                ldexp(1, (int)(rows * uniform((uint64_t)i)) + (int)(cols * uniform((uint64_t)j)));
    return scaled;
}

enum { SOLVING, INVERTING, REVERSING, GRADED_ROUTINES };

/* What the routine makes of D L, with the scaling D undone. */
static dense result_under_scaling(int which, scenario s, dense l, dense other, int most) {
    const element type = s.first.type;
    const int layout = s.first.layout;
    const char uplo = s.first.uplo;
    array a = array_of(graded(l, most, 0), s.first);
    if (which == INVERTING) {
        assert_int_equal(FOR_TYPE(type, tile_, potri, layout, uplo, s.n, ARRAY(a)), 0);
        return graded(array_read(a), most, most);
    }
    if (which == SOLVING) {
        array b = array_of(graded(other, most, 0), s.second);
        assert_int_equal(FOR_TYPE(type, tile_, potrs, layout, uplo, s.n, s.n, ARRAY(a), ARRAY(b)),
                         0);
        return graded(array_read(b), most, 0);
    }
    array g = array_of(graded(lower_of(other), -most, 0), s.first);
    assert_int_equal(FOR_TYPE(type, tile_, potrf_adjoint, layout, uplo, s.n, ARRAY(a), ARRAY(g)),
                     0);
    return graded(array_read(g), most, most);
}

/* As in floating point. Units alone would lose all of the small rows. */
TEST(scaling_the_matrix_by_powers_of_two_changes_no_digit) {
    emulate_with_tiles(24);
    for (uint64_t seed = 200, round = 0; round < 4 * (uint64_t)GRADED_ROUTINES; round++) {
        const scenario s = random_scenario(&seed, 100, 100);
        const element type = s.first.type;
        const int which = (int)round % GRADED_ROUTINES;
        dense l = rounded(cholesky_of(generated(WISHART, type, s.n, seed)), type),
              other = random_dense(&seed, type, s.n, s.n);
        dense plain = result_under_scaling(which, s, l, other, 0),
              scaled = result_under_scaling(which, s, l, other, element_is_single(type) ? 25 : 300);
        assert_true(was_emulated() && size_of(plain) > 0 && distance(plain, scaled) == 0);
        dense_free_all();
    }
}

static dense gram_by(const char *math, scenario s, dense x) {
    set("TILE_MATH", math);
    array c = array_of(zeros(s.n, s.n), s.first), a = array_of(x, s.second);
    assert_int_equal(FOR_KIND(s.first.type, tile_, syrk, herk, s.first.layout, s.first.uplo, 'N',
                              s.n, s.k, 1, ARRAY(a), 0, ARRAY(c)),
                     0);
    return array_read(c);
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

TEST(extreme_entries_come_out_as_in_floating_point) {
    set("TILE_NB", "32");
    for (uint64_t seed = 300, round = 0; round < 8; round++) {
        scenario s = random_scenario(&seed, 70, 50);
        const element type = s.first.type = s.second.type = (element)(round % 4);
        dense x = random_dense(&seed, type, s.n, s.k);
        double sizes[70];
        for (int64_t i = 0; i < s.n; i++) {
            sizes[i] = size_of_row(type, i);
            for (int64_t k = 0; k < s.k; k++)
                *dense_at(x, i, k) *= sizes[i];
        }
        *dense_at(x, 20, 7) = NAN;
        *dense_at(x, 41, 30) = INFINITY;
        *dense_at(x, 55, 31) = -INFINITY;
        dense native = gram_by("native", s, x), found = gram_by("emulated-always", s, x);
        assert_true(was_emulated());
        for (int64_t j = 0; j < s.n; j++)
            for (int64_t i = j + (j == 66); i < s.n; i++)
                assert_like_native(type, *dense_at(found, i, j), *dense_at(native, i, j),
                                   sizes[i] * sizes[j] * (double)s.k);
        assert_false(is_finite(*dense_at(found, 66, 66)));
        dense_free_all();
    }
}

static dense triangular_product_by(const char *math, scenario s, dense l, dense x) {
    set("TILE_MATH", math);
    array a = array_of(l, s.first), b = array_of(x, s.second);
    assert_int_equal(FOR_TYPE(s.first.type, tile_, trmm, s.first.layout, 'L', s.first.uplo, 'N',
                              'N', s.n, s.k, 1, ARRAY(a), ARRAY(b)),
                     0);
    return array_read(b);
}

/* The column with the Inf is summed from entries that the product is overwriting. */
TEST(an_infinity_keeps_its_sign_in_a_product_in_place) {
    set("TILE_NB", "16");
    for (uint64_t seed = 400, round = 0; round < 8; round++) {
        scenario s = random_scenario(&seed, 96, 60);
        const element type = s.first.type = s.second.type = (element)(round % 4);
        const bool lower = s.first.uplo == 'L';
        dense l = lower_of(random_dense(&seed, type, s.n, s.n)),
              x = random_dense(&seed, type, s.n, s.k);
        *dense_at(x, lower ? 0 : s.n - 1, 5) = INFINITY;
        *dense_at(l, 40, 3) = -INFINITY;
        dense native = triangular_product_by("native", s, l, x),
              found = triangular_product_by("emulated-always", s, l, x);
        assert_true(was_emulated());
        for (int64_t j = 0; j < s.k; j++)
            for (int64_t i = 0; i < s.n; i++)
                assert_like_native(type, *dense_at(found, i, j), *dense_at(native, i, j),
                                   (double)s.n);
        dense_free_all();
    }
}

TEST(the_report_says_why_native_ran) {
    scenario s = random_scenario(&(uint64_t){1}, 100, 100);
    s.first.memory = s.second.memory = MEMORY_DEVICE;
    dense x = random_dense(&s.seed, s.first.type, s.n, s.k);
    gram_by("emulated", s, x);
    assert_mentions(tile_last_run(), "(native because no product is large enough");
    set("TILE_NB", "8");
    set("TILE_DEVICE_MEMORY", "32K");
    gram_by("emulated-always", s, x);
    assert_mentions(tile_last_run(), "(native because the residues do not fit");
    dense_free_all();
}

TEST(an_asynchronous_call_knows_its_card_too) {
    void *queue = NULL;
    set("TILE_MATH", "emulated");
    set("TILE_NB", "512");
    ask_for_device(0);
    assert_false(tested_backend()->queue_create(&(queue_style){0}, false, &queue));
    exercise e = exercise_create((exercise_recipe){
        RUN_POTRF, {ELEMENT_D, 2100, .memory = MEMORY_DEVICE}, .info_memory = MEMORY_DEVICE});
    exercise_send(&e);
    assert_false(start_async(&e.placed, e.placed.infos, queue));
    assert_mentions(tile_last_run(), "native because n is too small");
    tested_backend()->queue_drain(queue);
    exercise_destroy(&e);
    assert_false(tile_context_release(NULL));
    tested_backend()->queue_destroy(queue);
}
