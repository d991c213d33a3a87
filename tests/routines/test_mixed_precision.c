/* dsposv and zcposv: when they refine, when they give up, and what memory they need. */
#include "fixture.h"

static recipe random_mixed(uint64_t *seed, int64_t n, generator kind) {
    recipe r = random_recipe(seed, "mixed", n);
    r.kind = kind;
    return r;
}

TEST(a_well_conditioned_matrix_is_refined_and_kept) {
    static const int64_t orders[] = {0, 9, 17, 64, 130, 200, 1400};
    for (uint64_t seed = 1, round = 0; round < 27; round++) {
        set("TILE_NB", round % 3 && round % 7 < 6 ? "32" : "auto");
        set("TILE_MATH", round % 4 ? "native" : "emulated-always");
        recipe r = random_mixed(&seed, orders[round % 7], DOMINANT);
        r.k = round % 9 == 8 ? 0 : r.k;
        assert_in_range(assert_works(r), r.n && r.k, 6);
    }
    /* At this order the stopping test is finer than rounding, so `iter` may be anything. */
    assert_works(random_mixed(&(uint64_t){1}, 1, DOMINANT));
}

TEST_IN_ROUNDS(a_covariance_of_condition_1000_is_refined, 4, 100) {
    set("TILE_NB", "128");
    fixture f = fixture_create(random_mixed(seed, 900, MATERN));
    input in = input_generated(MATERN, f.recipe.type, 900, *seed);
    input_set_condition(&in, 1000);
    input_write(&in, f.given.a, 0, 0);
    assert_int_equal(fixture_run(&f), 0);
    assert_in_range(f.result.iter, 1, 15);
    assert_right(&f);
    input_free(&in);
}

TEST_IN_ROUNDS(an_ill_conditioned_matrix_gets_a_full_factorization, 6, 200) {
    set("TILE_NB", "64");
    int iter = assert_works(random_mixed(seed, 700, GAUSSIAN));
    assert_true(iter == -3 || iter == -31);
}

/* Devices refine from order 8, so the 2 x 2 system is the corner of one that goes on as the
 * identity. Returns `iter`. */
static int solve_in_corner(const double corner[4], int nrhs, const double b[], double x[]) {
    enum { N = 8, MOST_COLUMNS = 3 };
    double a[N][N] = {{corner[0], corner[1]}, {0, corner[3]}};
    double padded[MOST_COLUMNS][N] = {{0}}, solution[MOST_COLUMNS][N];
    int iter = 0;
    for (int i = 2; i < N; i++)
        a[i][i] = 1;
    for (int i = 0; i < 2 * nrhs; i++)
        padded[i / 2][i % 2] = b[i];
    assert_int_equal(
        tile_dsposv(TILE_COL_MAJOR, 'L', N, nrhs, a[0], N, padded[0], N, solution[0], N, &iter), 0);
    for (int i = 0; i < 2 * nrhs; i++)
        x[i] = solution[i / 2][i % 2];
    return iter;
}

/* Single precision factors this with a last pivot 16 times too large, so refinement crawls. */
TEST(slow_convergence_leads_to_a_full_factorization) {
    double below = 1 + 0x1p-24 - 0x1p-28;
    double a[4] = {1, below, 0, 1 + 0x1p-23}, b[2] = {1, -1}, x[2];
    double pivot = fma(-below, below, a[3]);
    assert_int_equal(solve_in_corner(a, 1, b, x), -31);
    assert_true(fabs(x[1] * pivot / (-1 - below) - 1) < 1e-6);
}

TEST(each_right_hand_side_has_its_own_scale) {
    double a[4] = {4, 1, 0, 3}, b[6] = {5e-200, 4e-200, 0, 0, 5e200, 4e200}, x[6];
    assert_true(solve_in_corner(a, 3, b, x) > 0 && x[2] == 0 && x[3] == 0);
    assert_true(fabs(x[1] * 1e200 - 1) < 1e-14 && fabs(x[4] / 1e200 - 1) < 1e-14);
}

/* The other columns are zero, and pass the stopping test at once. */
TEST(any_one_right_hand_side_keeps_refinement_going) {
    for (int top = 0; top < 6; top += 2) {
        double a[4] = {3, 1, 0, 5}, b[6] = {0}, x[6];
        b[top] = 1;
        assert_true(solve_in_corner(a, 3, b, x) > 0);
        assert_true(fabs(14 * x[top] - 5) < 1e-14 && fabs(14 * x[top + 1] + 1) < 1e-14);
    }
}

TEST_IN_ROUNDS(a_bad_pivot_gives_the_info_of_lapack, 9, 400) {
    set("TILE_NB", "16");
    fixture f = fixture_create(random_mixed(seed, 70, DOMINANT));
    const double values[] = {-1, (double)NAN, 1e60};
    set_given(&f, 40, round % 3 ? 7 : 40, values[round % 3]);
    assert_int_equal(fixture_run(&f), 41);
    assert_int_equal(f.result.iter, -3);
    assert_true(kept_to_its_own(&f));
}

TEST(where_refinement_cannot_pay_it_is_not_tried) {
    uint64_t seed = 500;
    recipe r = random_mixed(&seed, 300, DOMINANT);
    r.k = 40;
    assert_int_equal(assert_works(r), -1);
    r.k = 2;
    r.n = 7;
    for (int is_complex = 0; is_complex < 2; is_complex++) {
        r.type = is_complex ? ELEMENT_Z : ELEMENT_D;
        assert_int_equal(assert_works(r) == -1, tested_backend() != NULL);
    }
}

/* First A stays in host memory, and then its single-precision factor too. */
TEST_IN_ROUNDS(what_does_not_fit_is_streamed, 6, 520) {
    require_devices();
    set("TILE_NB", "16");
    set("TILE_FALLBACK", "0");
    recipe r = random_mixed(seed, 400, DOMINANT);
    r.k = 2;
    r.memory = round % 3 ? MEMORY_PAGEABLE : MEMORY_PINNED;
    int64_t rows = 400 / tile_device_count(NULL), cols = round % 2 ? 400 : 150;
    int64_t buffers = r.n * (tile_device_count(NULL) < 4 ? 48 : 64);
    set_number("TILE_DEVICE_MEMORY", (rows * cols + buffers) * element_size(r.type));
    int64_t reloaded = count_of(TILE_COUNT_BYTES_RELOADED, TILE_DEVICE_ALL);
    assert_in_range(assert_works(r), 1, 6);
    assert_mentions(tile_last_run(), "out of core");
    if (round % 2)
        assert_int_equal(count_of(TILE_COUNT_BYTES_RELOADED, TILE_DEVICE_ALL), reloaded);
    else if (tile_device_count(NULL) == 1)
        assert_true(count_of(TILE_COUNT_BYTES_RELOADED, TILE_DEVICE_ALL) > reloaded);
}

TEST(more_devices_need_less_memory_each) {
    require_simulated_devices();
    static const char *const lists[] = {"sim", "sim,sim", "sim,sim,sim,sim"};
    int64_t before = INT64_MAX;
    for (int i = 0; i < 3; i++) {
        set("TILE_DEVICES", lists[i]);
        set("TILE_NB", "16");
        assert_int_equal(tile_context_release(NULL), 0);
        assert_true(assert_works((recipe){"mixed", ELEMENT_D, 640, .kind = DOMINANT, .k = 1}) >= 0);
        assert_in_range(count_of(TILE_COUNT_BYTES_HELD, 0), 1, before - 1);
        before = count_of(TILE_COUNT_BYTES_HELD, 0);
    }
}
