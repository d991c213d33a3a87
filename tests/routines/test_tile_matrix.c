/* A tile_matrix's life: loading, filling, factoring and reading it, and misusing it. */
#include "fixture.h"

#include "api/matrix.h"

#include <stdlib.h>

static tile_matrix *matrix_for(const fixture *f) {
    const char precision = "sdcz"[f->given.type];
    tile_matrix *m = NULL;
    assert_int_equal(tile_matrix_create(&m, precision, f->given.layout, f->given.uplo, f->given.n),
                     0);
    return m;
}

static void read_back(tile_matrix *m, fixture *f) {
    assert_int_equal(tile_matrix_read(m, ARRAY(f->placed.a)), 0);
    fixture_fetch(f);
}

static void check_round_trip(recipe r) {
    fixture f = fixture_create(r), other = fixture_create((r.seed++, r));
    tile_matrix *m = matrix_for(&f);
    fixture_send(&f);
    fixture_send(&other);
    assert_int_equal(tile_matrix_load(m, ARRAY(f.placed.a)), 0);
    read_back(m, &other);
    assert_true(same_bits(&other.result, &f.given, A));
    assert_int_equal(tile_matrix_potrf(m), 0);
    read_back(m, &f);
    assert_right(&f);
    tile_matrix_destroy(m);
    release_all();
}

TEST_IN_ROUNDS(load_factor_and_read, 24, 1) {
    set("TILE_NB", round % 4 ? "24" : "auto");
    set("TILE_MATH", math_in_turn(round));
    check_round_trip(random_recipe(seed, "potrf", round < 2 ? round : draw(seed, 2, 260)));
}

typedef struct {
    const routine_call *given;
    int calls, calls_on_devices, fail_at, nested_result;
} filling;

/* Builds the block on the host, in the caller's own coordinates, and copies it to its place. */
static int fill(int64_t row, int64_t col, int64_t rows, int64_t cols, void *block, int64_t ld,
                void *user) {
    filling *f = user;
    const routine_call *c = f->given;
    if (++f->calls == f->fail_at)
        return 7;
    view target = {block, rows, cols, ld, c->type, c->layout == TILE_ROW_MAJOR, false};
    view made = view_over(allocate(view_bytes(target), 1), target, 1);
    view built = tile_current_device() == TILE_DEVICE_HOST ? target : made;
    for (int64_t i = row; i < row + rows; i++)
        for (int64_t j = col; j < col + cols; j++)
            if (c->uplo == 'U' ? j >= i : i >= j)
                set_entry(built, i - row, j - col, get_entry(c->a, max64(i, j), min64(i, j)));
    int status = 0;
    if (tile_current_device() != TILE_DEVICE_HOST) {
        f->calls_on_devices++;
        f->nested_result = tile_context_release(NULL);
        if (tl_current_queue())
            tested_backend()->queue_drain(tl_current_queue());
        status = tile_current_device() >= tile_device_count(NULL) ||
                 tested_backend()->copy_now(target, made);
    }
    free(made.data);
    return status;
}

static void check_fill(recipe r) {
    fixture f = fixture_create(r);
    tile_matrix *m = matrix_for(&f);
    fixture_send(&f);
    filling seen = {.given = &f.given};
    assert_int_equal(tile_matrix_fill(m, fill, &seen), 0);
    assert_int_equal(seen.calls_on_devices, tested_backend() ? seen.calls : 0);
    assert_int_equal(seen.nested_result, tested_backend() ? TILE_ERROR_STATE : 0);
    assert_int_equal(tile_current_device(), TILE_DEVICE_HOST);
    assert_int_equal(tile_matrix_potrf(m), 0);
    read_back(m, &f);
    assert_leading_factor(&f, r.n);
    tile_matrix_destroy(m);
    release_all();
}

TEST(a_filled_matrix_is_never_loaded) {
    for (uint64_t seed = 100, round = 0; round < 12; round++) {
        set("TILE_NB", round % 4 ? "37" : "auto");
        check_fill(random_recipe(&seed, "potrf", draw(&seed, 1, 300)));
    }
    assert_int_equal(count_of(TILE_COUNT_BYTES_LOADED, TILE_DEVICE_ALL), 0);
}

TEST_IN_ROUNDS(a_matrix_too_large_for_the_devices_still_works, 4, 200) {
    require_devices();
    set("TILE_NB", "16");
    recipe r = random_recipe(seed, "potrf", 400);
    set_number("TILE_DEVICE_MEMORY",
               r.n * r.n * element_size(r.type) * 2 / 5 / tile_device_count(NULL));
    check_fill(r);
    assert_mentions(tile_last_run(), "out of core");
    check_round_trip(r);
}

TEST_IN_ROUNDS(holds_little_more_than_one_triangle, 4, 300) {
    require_devices();
    set("TILE_NB", "16");
    const fixture f = fixture_create(random_recipe(seed, "potrf", 768));
    const int64_t square = f.given.n * f.given.n * element_size(f.given.type);
    assert_int_equal(tile_context_release(NULL), 0);
    tile_matrix *m = matrix_for(&f);
    assert_in_range(count_of(TILE_COUNT_BYTES_HELD, TILE_DEVICE_ALL), square / 2, square * 3 / 5);
    tile_matrix_destroy(m);
}

/* Nothing writes it, so simulated memory costs nothing. */
TEST(a_matrix_that_fills_much_of_the_card_is_a_triangle_by_default) {
    require_devices();
    const int64_t n = is_on_gpu() ? 40000 : 12000, square = n * n * (int64_t)sizeof(double);
    tile_matrix *m = NULL;
    assert_int_equal(tile_context_release(NULL), 0);
    assert_int_equal(tile_matrix_create(&m, 'd', TILE_COL_MAJOR, 'L', n), 0);
    assert_in_range(count_of(TILE_COUNT_BYTES_HELD, TILE_DEVICE_ALL), square / 2, square * 2 / 3);
    tile_matrix_destroy(m);
}

/* Blocks of any size, in any order, that reach over the diagonal or lie wholly beyond it. */
TEST_IN_ROUNDS(is_loaded_by_blocks, 12, 400) {
    set("TILE_NB", "16");
    set("TILE_DEVICE_MEMORY", round % 4 ? "auto" : "40K");
    fixture f = fixture_create(random_recipe(seed, "potrf", draw(seed, 100, 200)));
    const int64_t n = f.given.n, height = draw(seed, 20, 90), width = draw(seed, 20, 90);
    tile_matrix *m = matrix_for(&f);
    fixture_send(&f);
    const view a = f.given.uplo == 'U' ? view_transpose(f.placed.a) : f.placed.a;
    for (int64_t row = round_down(n - 1, height); row >= 0; row -= height)
        for (int64_t col = 0; col < n; col += width)
            assert_false(tile_matrix_load_block(m, row, col, min64(height, n - row),
                                                min64(width, n - col), view_at(a, row, col), a.ld));
    assert_int_equal(tile_matrix_load_block(m, 1, 0, n, 1, ARRAY(a)), -4);
    assert_int_equal(tile_matrix_potrf(m), 0);
    read_back(m, &f);
    assert_leading_factor(&f, n);
    tile_matrix_destroy(m);
}

static double residual_of(const fixture *f, dense a) {
    const dense result = operand_of(&f->result, A);
    if (is_among(f->recipe.routine, "potrf"))
        return backward_error(f->given.type, result, a, a);
    if (is_among(f->recipe.routine, "potri"))
        return distance(product_of(a, hermitian_of(result)), identity(a.rows));
    return distance(product_of(a, operand_of(&f->result, B)), operand_of(&f->given, B));
}

/* There are about ten strips, of two tiles each. */
TEST_IN_ROUNDS(an_ill_conditioned_matrix_has_the_errors_of_lapack, 12, 500) {
    set("TILE_NB", "8");
    const recipe r = {among("potrf potri posv", round),
                      (element)(round % 4),
                      draw(seed, 150, 170),
                      20,
                      .kind = GAUSSIAN,
                      .seed = *seed,
                      .resident = true};
    fixture ours = fixture_create(r), theirs = fixture_create(r);
    const dense a = hermitian_of(dense_from(ours.given.original, true));
    assert_false(fixture_run(&ours) || fixture_run_peer(&theirs));
    assert_true(residual_of(&ours, a) <= 4 * residual_of(&theirs, a));
}

TEST(misuse_gets_a_clear_error) {
    tile_matrix *m = NULL;
    assert_int_equal(tile_matrix_create(NULL, 'd', TILE_COL_MAJOR, 'L', 4), -1);
    assert_int_equal(tile_matrix_create(&m, 'q', TILE_COL_MAJOR, 'L', 4), -2);
    assert_int_equal(tile_matrix_create(&m, 'd', 0, 'L', 4), -3);
    assert_int_equal(tile_matrix_create(&m, 'd', TILE_COL_MAJOR, 'L', -4), -5);
    assert_int_equal(tile_matrix_create(&m, 'z', TILE_COL_MAJOR, 'L', INT32_MAX),
                     TILE_ERROR_MEMORY);
    assert_error(tile_matrix_create(&m, 'd', TILE_COL_MAJOR, 'L', 1 << 24), TILE_ERROR_MEMORY,
                 "needs 1196268.7 GB");
    assert_null(m);

    set("TILE_NB", "64");
    fixture f = fixture_create((recipe){"potrf", ELEMENT_D, .n = 300});
    m = matrix_for(&f);
    fixture_send(&f);
    assert_int_equal(tile_matrix_potrf(m), TILE_ERROR_STATE);
    assert_int_equal(tile_matrix_read(m, f.result.a.data, 300), TILE_ERROR_STATE);
    assert_int_equal(tile_matrix_load(m, f.given.a.data, 299), -3);
    assert_int_equal(tile_context_set(NULL, "TILE_DEVICES", "host"), TILE_ERROR_STATE);

    assert_error(tile_matrix_fill(m, fill, &(filling){&f.given, .fail_at = 2}), TILE_ERROR_CALLBACK,
                 "returned 7");
    assert_int_equal(tile_matrix_potrf(m), TILE_ERROR_STATE);

    set_given(&f, 130, 130, -1);
    assert_int_equal(tile_matrix_fill(m, fill, &(filling){.given = &f.given}), 0);
    assert_int_equal(tile_matrix_potrf(m), 131);
    assert_int_equal(tile_matrix_potrf(m), TILE_ERROR_STATE);
    read_back(m, &f);
    assert_leading_factor(&f, 130);
    tile_matrix_destroy(m);
}

TEST(a_matrix_outlives_a_release_and_its_context) {
    set("TILE_NB", "20");
    fixture f = fixture_create((recipe){"potrf", ELEMENT_C, 90, .upper = true});
    tile_matrix *m = matrix_for(&f);
    fixture_send(&f);
    assert_int_equal(tile_matrix_load(m, ARRAY(f.given.a)), 0);
    assert_int_equal(tile_context_release(NULL), 0);
    set("TILE_NB", "33");
    tile_context_destroy(test_context);
    test_context = NULL;
    assert_int_equal(tile_matrix_potrf(m), 0);
    read_back(m, &f);
    assert_leading_factor(&f, 90);
    tile_matrix_destroy(m);
}

TEST(a_device_array_need_not_be_on_a_listed_device) {
    require_devices();
    recipe r = {"potrf", ELEMENT_D, 90, .memory = MEMORY_DEVICE};
    set("TILE_DEVICES", "host");
    assert_works(r);
    assert_int_equal(count_of(TILE_COUNT_CALLS, TILE_DEVICE_HOST), 0);
    check_round_trip(r);
    set("TILE_DEVICES", "sim");
    ask_for_device(is_simulated() ? 5 : 0);
    assert_works(r);
    check_round_trip(r);
    assert_int_equal(tested_backend()->select(0), 0);
}
