/* Sequences of calls on a tile_matrix: the states that it goes through, and how it is copied, grown
 * and looked at. test_agreement.c checks each routine's result on one. */
#include "fixture.h"

#include "api/matrix.h"

#include <stdlib.h>

/* The form of the matrices and arrays in this round. */
static recipe now;

enum { ROUNDS = 16 };

/* The last rounds leave the devices no room, so the matrix is kept on the host. With the smallest
 * tiles a strip has several, and matrices with different room have different strips. */
static void draw_form(int round, uint64_t *seed) {
    now = random_recipe(seed, "potrs", draw(seed, 70, 130));
    now.k = draw(seed, 1, 70);
    set("TILE_NB", (const char *[]){"auto", "16", "3"}[round % 3]);
    if (round >= ROUNDS - 4) {
        set_number("TILE_DEVICE_MEMORY", 1500 * element_size(now.type));
        now = in_memory(now, MEMORY_PAGEABLE);
    }
}

/* A fixture whose A holds this triangle, or whose B holds this block. */
static fixture holding(operand_id which, dense m) {
    recipe r = now;
    r.routine = "posv";
    r.n = m.rows;
    r.k = m.cols;
    fixture f = fixture_create(r);
    set_operand(&f.given, which, m);
    fixture_send(&f);
    return f;
}

static dense contents(fixture f, operand_id which) {
    fixture_fetch(&f);
    assert_true(kept_to_its_own(&f));
    return operand_of(&f.result, which);
}

static tile_matrix *empty_matrix(int64_t n, int64_t reserved) {
    const char precision = "sdcz"[now.type];
    tile_matrix *m = NULL;
    assert_false(tile_matrix_create_reserved(&m, precision,
                                             now.row_layout ? TILE_ROW_MAJOR : TILE_COL_MAJOR,
                                             now.upper ? 'U' : 'L', n, reserved));
    return m;
}

static tile_matrix *matrix_of(dense a, int64_t reserved, bool factored) {
    tile_matrix *m = empty_matrix(a.rows, reserved);
    const fixture f = holding(A, a);
    assert_false(tile_matrix_load(m, ARRAY(f.placed.a)) || (factored && tile_matrix_potrf(m)));
    return m;
}

static dense entries_of(tile_matrix *m) {
    const fixture f = holding(A, zeros(tile_matrix_order(m), tile_matrix_order(m)));
    assert_int_equal(tile_matrix_read(m, ARRAY(f.placed.a)), 0);
    return contents(f, A);
}

static void assert_near(dense found, dense expected) {
    assert_true(distance(found, expected) <= 64 * unit_roundoff(now.type) * size_of(expected));
}

static dense random_block(int64_t rows, int64_t cols) {
    return random_dense(&now.seed, now.type, rows, cols);
}

static dense easy_matrix(int64_t n) {
    return generated(DOMINANT, now.type, n, now.seed);
}

TEST_IN_ROUNDS(takes_gram_matrices, ROUNDS, 1) {
    draw_form(round, seed);
    const dense x = random_block(now.n, now.k), y = random_block(now.k, now.n);
    const view first = holding(B, x).placed.b, second = holding(B, y).placed.b;
    tile_matrix *m = empty_matrix(now.n, now.n);
    assert_int_equal(tile_matrix_syrk(m, 'N', now.k, 1, ARRAY(first), 1), TILE_ERROR_STATE);
    assert_false(tile_matrix_syrk(m, 'N', now.k, 2, ARRAY(first), 0) ||
                 tile_matrix_syrk(m, 'C', now.k, 3, ARRAY(second), 0.5));
    assert_near(entries_of(m), lower_of(sum_of(1, gram_of(x), 3, gram_of(operated(y, 'C')))));
    tile_matrix_destroy(m);
}

TEST_IN_ROUNDS(works_on_a_second_matrix, ROUNDS, 1) {
    draw_form(round, seed);
    dense a = easy_matrix(now.n), l = cholesky_of(a), h = hermitian_of(random_block(now.n, now.n));
    tile_matrix *factor = matrix_of(a, now.n + now.k, true);
    for (int itype = 0; itype <= 2; itype++) {
        tile_matrix *m = matrix_of(h, now.n, false);
        assert_int_equal(
            itype ? tile_matrix_sygst(m, itype, factor) : tile_matrix_potrf_adjoint(factor, m), 0);
        assert_near(entries_of(m),
                    lower_of(!itype ? adjoint_of(l, h)
                                    : congruent(itype == 1 ? inverse_of(l) : operated(l, 'C'), h)));
        assert_int_equal(tile_matrix_sygst(m, 1, m), -3);
        assert_int_equal(tile_matrix_potrf_adjoint(m, factor), TILE_ERROR_STATE);
        tile_matrix_destroy(m);
    }
    tile_matrix_destroy(factor);
}

TEST_IN_ROUNDS(is_updated_and_downdated, ROUNDS, 1) {
    draw_form(round, seed);
    dense a = easy_matrix(now.n), x = random_block(now.n, now.k);
    const view columns = holding(B, x).placed.b, too_large = holding(B, scaled(64, x)).placed.b;
    tile_matrix *m = matrix_of(a, now.n, true);
    assert_int_equal(tile_matrix_update(m, now.k, ARRAY(columns)), 0);
    dense updated = entries_of(m);
    assert_near(updated, cholesky_of(sum_of(1, a, 1, gram_of(x))));
    assert_true(tile_matrix_downdate(m, now.k, ARRAY(too_large)) > 0);
    assert_true(distance(entries_of(m), updated) == 0);
    assert_int_equal(tile_matrix_downdate(m, now.k, ARRAY(columns)), 0);
    assert_near(entries_of(m), cholesky_of(a));
    tile_matrix_destroy(m);
}

static int extend_to(tile_matrix *m, dense whole, int64_t order) {
    int64_t n = tile_matrix_order(m);
    const dense rows = block_of(whole, n, 0, order - n, order);
    const view added = holding(B, operated(rows, now.upper ? 'C' : 'N')).placed.b;
    return tile_matrix_extend(m, order - n, ARRAY(added));
}

static void check_growth(void) {
    const int64_t last = now.n + now.k;
    dense whole = easy_matrix(last + 1), spoilt = scaled(1, whole);
    tile_matrix *m = matrix_of(block_of(whole, 0, 0, 9, 9), last, false);
    *dense_at(spoilt, last - 1, last - 1) = -1;
    assert_false(extend_to(m, whole, 33) || tile_matrix_potrf(m) || extend_to(m, whole, now.n));
    assert_int_equal(extend_to(m, spoilt, last), last);
    assert_int_equal(extend_to(m, whole, last + 1), -2);
    assert_int_equal(tile_matrix_order(m), now.n);
    assert_int_equal(extend_to(m, whole, last), 0);
    assert_near(entries_of(m), cholesky_of(block_of(whole, 0, 0, last, last)));
    tile_matrix_destroy(m);
}

TEST_IN_ROUNDS(grows_within_its_room, ROUNDS, 1) {
    draw_form(round, seed);
    check_growth();
}

/* New rows that start inside a block row are factored in a copy, which these caps may not hold. */
TEST(grows_even_where_its_devices_are_full) {
    set("TILE_NB", "40");
    for (uint64_t seed = 2, entries = 12000; entries <= 40000; entries += 2000) {
        now = in_memory(random_recipe(&seed, "potrs", 110), MEMORY_PAGEABLE);
        now.k = 10;
        set_number("TILE_DEVICE_MEMORY", (int64_t)entries * element_size(now.type));
        check_growth();
        release_all();
    }
}

/* A matrix of ones needs a nugget. Its 1-norm is n, and that of the inverse of it + I is known. */
TEST_IN_ROUNDS(is_copied_and_shifted_for_a_retry, ROUNDS, 1) {
    draw_form(round, seed);
    const int64_t n = now.n;
    dense ones = zeros(n, n);
    for (int64_t i = 0; i < n * n; i++)
        ones.entries[i] = 1;
    tile_matrix *kept = matrix_of(ones, n, false), *m = empty_matrix(0, n + 5);
    double norm = 0, rcond = 0, order = (double)n;
    assert_int_equal(tile_matrix_copy(m, kept), 0);
    assert_int_equal(tile_matrix_potrf(m), 2);
    assert_int_equal(tile_matrix_shift(m, 1), TILE_ERROR_STATE);
    assert_false(tile_matrix_copy(m, kept) || tile_matrix_shift(m, 1) ||
                 tile_matrix_lansy(m, '1', &norm) || tile_matrix_potrf(m) ||
                 tile_matrix_pocon(m, norm, &rcond));
    assert_near(entries_of(m), cholesky_of(sum_of(1, ones, 1, identity(n))));
    assert_true(norm == order + 1 && fabs(rcond * (2 * order - 1) - 1) < 1e-3);
    assert_true(distance(entries_of(kept), lower_of(ones)) == 0);
    tile_matrix_destroy(m);
    tile_matrix_destroy(kept);
}

static bool is_stored(int64_t row, int64_t col) {
    return now.upper ? row <= col : row >= col;
}

/* Adds what is stored of each block to a dense matrix. */
static int gather(int64_t row, int64_t col, int64_t rows, int64_t cols, void *block, int64_t ld,
                  void *sum) {
    view shown = {block, rows, cols, ld, now.type, now.row_layout, false};
    view copy = view_over(allocate(view_bytes(shown), 1), shown, 1);
    int status = 0;
    if (tl_current_queue())
        tested_backend()->queue_drain(tl_current_queue());
    if (tile_current_device() != TILE_DEVICE_HOST)
        status = tested_backend()->copy_now(copy, shown);
    for (int64_t i = 0; i < rows * cols; i++) {
        number x =
            get_entry(tile_current_device() == TILE_DEVICE_HOST ? shown : copy, i % rows, i / rows);
        if (is_stored(row + i % rows, col + i / rows))
            *dense_at(*(dense *)sum, row + i % rows, col + i / rows) += x.re + x.im * I;
    }
    free(copy.data);
    return status;
}

TEST_IN_ROUNDS(shows_each_entry_once_and_any_block, ROUNDS, 1) {
    draw_form(round, seed);
    dense a = easy_matrix(now.n), stored = operated(lower_of(a), now.upper ? 'C' : 'N'),
          seen = zeros(now.n, now.n);
    tile_matrix *m = matrix_of(a, now.n + now.k, false);
    assert_int_equal(tile_matrix_visit(m, gather, &seen), 0);
    assert_true(distance(seen, stored) == 0);
    for (int i = 0; i < 12; i++) {
        int64_t row = draw(&now.seed, 0, now.n), col = draw(&now.seed, 0, now.n),
                rows = draw(&now.seed, 0, now.n - row), cols = draw(&now.seed, 0, now.n - col);
        const fixture block = holding(B, zeros(rows, cols));
        assert_int_equal(tile_matrix_read_block(m, row, col, rows, cols, ARRAY(block.placed.b)), 0);
        assert_true(distance(contents(block, B), block_of(stored, row, col, rows, cols)) == 0);
    }
    assert_int_equal(tile_matrix_read_block(m, 1, 0, now.n, 1, seen.entries, now.n), -4);
    tile_matrix_destroy(m);
}

TEST(solving_again_moves_only_the_right_hand_sides) {
    set("TILE_NB", "16");
    fixture f = fixture_create((recipe){"posv", ELEMENT_Z, 100, 3, .kind = MATERN});
    fixture_send(&f);
    assert_int_equal(make_resident(&f.placed), 0);
    tile_matrix *m = f.placed.resident;
    const int64_t loaded = count_of(TILE_COUNT_BYTES_LOADED, TILE_DEVICE_ALL);
    assert_int_equal(run_tile(&f.placed), 0);
    fixture_send(&f);
    assert_int_equal(tile_matrix_potrs(m, 3, ARRAY(f.placed.b)), 0);
    assert_int_equal(count_of(TILE_COUNT_BYTES_LOADED, TILE_DEVICE_ALL) - loaded,
                     tested_backend() ? 2 * view_bytes(f.placed.b) : 0);
    assert_int_equal(tile_matrix_read(m, ARRAY(f.placed.a)), 0);
    fixture_fetch(&f);
    assert_right(&f);
    tile_matrix_destroy(m);
}

TEST(only_a_factor_can_be_solved_with) {
    double good[] = {4, 2, 0, 5}, ones[] = {1, 1, 0, 1}, b[] = {6, 7}, logdet = 0;
    int iter = 0;
    tile_matrix *m = NULL;
    set("TILE_NB", "1");
    assert_int_equal(tile_matrix_potrs(NULL, 1, b, 2), -1);
    assert_int_equal(tile_matrix_create(&m, 'd', TILE_COL_MAJOR, 'L', 2), 0);
    assert_int_equal(tile_matrix_lauum(m), TILE_ERROR_STATE);
    assert_int_equal(tile_matrix_load(m, ones, 2), 0);
    assert_error(tile_matrix_potrs(m, 1, b, 2), TILE_ERROR_STATE, "call tile_matrix_potrf first");
    assert_int_equal(tile_matrix_posv(m, 1, b, 2), 2);
    assert_int_equal(tile_matrix_logdet(m, &logdet), TILE_ERROR_STATE);
    assert_error(tile_matrix_potri(m), TILE_ERROR_STATE, "that failed");

    assert_int_equal(tile_matrix_load(m, good, 2), 0);
    assert_int_equal(tile_matrix_posv(m, -1, b, 2), -2);
    assert_int_equal(tile_matrix_posv(m, 1, b, 1), -4);
    assert_int_equal(tile_matrix_trtri(m, 'x'), -2);
    assert_int_equal(tile_matrix_posv(m, 1, b, 2), 0);
    assert_true(b[0] == 1 && b[1] == 1);
    assert_int_equal(tile_matrix_potri(m), 0);
    assert_int_equal(tile_matrix_potrs(m, 1, b, 2), TILE_ERROR_STATE);
    /* The inverse is a matrix like any other. */
    assert_false(tile_matrix_potrf(m) || tile_matrix_logdet(m, &logdet));
    assert_true(fabs(logdet + log(16)) < 1e-14);
    tile_matrix_destroy(m);

    assert_int_equal(tile_matrix_create(&m, 's', TILE_COL_MAJOR, 'L', 2), 0);
    assert_int_equal(tile_matrix_posv_mixed(m, 1, b, 2, b, 2, &iter), -1);
    tile_matrix_destroy(m);
}
