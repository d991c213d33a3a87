/* What a tile_matrix does with its factor, and how it is copied, grown and looked at. */
#include "equations.h"

#include "api/matrix.h"

#include <stdlib.h>

static scenario now;

static tile_matrix *empty_matrix(int64_t n, int64_t reserved) {
    tile_matrix *m = NULL;
    assert_int_equal(tile_matrix_create_reserved(&m, "sdcz"[now.first.type], now.first.layout,
                                                 now.first.uplo, n, reserved),
                     0);
    return m;
}

static tile_matrix *matrix_of(dense a, int64_t reserved, bool factored) {
    tile_matrix *m = empty_matrix(a.rows, reserved);
    array given = array_of(a, now.first);
    assert_int_equal(tile_matrix_load(m, ARRAY(given)), 0);
    if (factored)
        assert_int_equal(tile_matrix_potrf(m), 0);
    return m;
}

static dense entries_of(tile_matrix *m) {
    array a = array_of(zeros(tile_matrix_order(m), tile_matrix_order(m)), now.first);
    assert_int_equal(tile_matrix_read(m, ARRAY(a)), 0);
    return array_read(a);
}

static void assert_near(dense found, dense expected) {
    assert_true(distance(found, expected) <=
                64 * unit_roundoff(now.first.type) * size_of(expected));
}

static dense random_block(int64_t rows, int64_t cols) {
    return random_dense(&now.seed, now.first.type, rows, cols);
}

static dense easy_matrix(int64_t n) {
    return rounded(generated(DOMINANT, now.first.type, n, now.seed), now.first.type);
}

/* The last rounds leave the devices no room, so the matrix is kept on the host. */
static void in_many_forms(void (*check)(void)) {
    uint64_t seed = 1;
    for (int round = 0; round < 14; round++) {
        now = random_scenario(&seed, draw(&seed, 70, 130), draw(&seed, 1, 70));
        set("TILE_NB", round % 3 ? "16" : "auto");
        if (round >= 12)
            set_number("TILE_DEVICE_MEMORY", 1500 * element_size(now.first.type));
        if (round >= 12)
            now.first.memory = now.second.memory = MEMORY_PAGEABLE;
        check();
        dense_free_all();
    }
}

static void check_triangular(void) {
    dense a = easy_matrix(now.n);
    tile_matrix *m = matrix_of(a, now.n, true);
    for (int form = 0; form < 6; form++) {
        const char side = "LR"[form % 2], trans = "NTC"[form / 2];
        dense t = operated(operated(cholesky_of(a), now.first.uplo == 'U' ? 'C' : 'N'), trans),
              b = side == 'L' ? random_block(now.n, now.k) : random_block(now.k, now.n);
        array x = array_of(b, now.second);
        assert_int_equal(tile_matrix_trmm(m, side, trans, now.k, ARRAY(x)), 0);
        assert_near(array_read(x), side == 'L' ? product_of(t, b) : product_of(b, t));
        assert_int_equal(tile_matrix_trsm(m, side, trans, now.k, ARRAY(x)), 0);
        assert_near(array_read(x), b);
    }
    tile_matrix_destroy(m);
}

static void check_gram(void) {
    dense x = random_block(now.n, now.k), y = random_block(now.k, now.n);
    array first = array_of(x, now.second), second = array_of(y, now.second);
    tile_matrix *m = empty_matrix(now.n, now.n);
    assert_int_equal(tile_matrix_syrk(m, 'N', now.k, 1, ARRAY(first), 1), TILE_ERROR_STATE);
    assert_false(tile_matrix_syrk(m, 'N', now.k, 2, ARRAY(first), 0) ||
                 tile_matrix_syrk(m, 'C', now.k, 3, ARRAY(second), 0.5));
    assert_near(entries_of(m), lower_of(sum_of(1, gram_of(x), 3, gram_of(operated(y, 'C')))));
    tile_matrix_destroy(m);
}

static void check_pairs(void) {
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

static void check_updates(void) {
    dense a = easy_matrix(now.n), x = random_block(now.n, now.k);
    array columns = array_of(x, now.second), too_large = array_of(sum_of(64, x, 0, x), now.second);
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
    array added = array_of(
        operated(block_of(whole, n, 0, order - n, order), now.first.uplo == 'U' ? 'C' : 'N'),
        now.second);
    return tile_matrix_extend(m, order - n, ARRAY(added));
}

static void check_growth(void) {
    const int64_t last = now.n + now.k;
    dense whole = easy_matrix(last + 1), spoilt = sum_of(1, whole, 0, whole);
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

/* A matrix of ones needs a nugget. Its 1-norm is n, and that of the inverse of it + I is known. */
static void check_retry(void) {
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
    return now.first.uplo == 'U' ? row <= col : row >= col;
}

/* Adds what is stored of each block to a dense matrix. */
static int gather(int64_t row, int64_t col, int64_t rows, int64_t cols, void *block, int64_t ld,
                  void *sum) {
    view shown = {block, rows, cols, ld, now.first.type, now.first.layout == TILE_ROW_MAJOR, false};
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

static void check_blocks(void) {
    dense a = easy_matrix(now.n), stored = operated(lower_of(a), now.first.uplo == 'U' ? 'C' : 'N'),
          seen = zeros(now.n, now.n);
    tile_matrix *m = matrix_of(a, now.n + now.k, false);
    assert_int_equal(tile_matrix_visit(m, gather, &seen), 0);
    assert_true(distance(seen, stored) == 0);
    for (int i = 0; i < 12; i++) {
        int64_t row = draw(&now.seed, 0, now.n), col = draw(&now.seed, 0, now.n),
                rows = draw(&now.seed, 0, now.n - row), cols = draw(&now.seed, 0, now.n - col);
        array block = array_of(zeros(rows, cols), now.second);
        assert_int_equal(tile_matrix_read_block(m, row, col, rows, cols, ARRAY(block)), 0);
        assert_true(distance(array_read(block), block_of(stored, row, col, rows, cols)) == 0);
    }
    assert_int_equal(tile_matrix_read_block(m, 1, 0, now.n, 1, seen.entries, now.n), -4);
    tile_matrix_destroy(m);
}

TEST(multiplies_and_solves) {
    in_many_forms(check_triangular);
}

TEST(takes_gram_matrices) {
    in_many_forms(check_gram);
}

TEST(works_on_a_second_matrix) {
    in_many_forms(check_pairs);
}

TEST(is_updated_and_downdated) {
    in_many_forms(check_updates);
}

TEST(grows_within_its_room) {
    in_many_forms(check_growth);
}

/* New rows that start inside a block row are factored in a copy, which these caps may not hold. */
TEST(even_where_its_devices_have_no_more) {
    set("TILE_NB", "40");
    for (uint64_t seed = 2, entries = 12000; entries <= 40000; entries += 2000) {
        now = random_scenario(&seed, 110, 10);
        now.first.memory = now.second.memory = MEMORY_PAGEABLE;
        set_number("TILE_DEVICE_MEMORY", (int64_t)entries * element_size(now.first.type));
        check_growth();
        dense_free_all();
    }
}

TEST(is_copied_and_shifted_for_a_retry) {
    in_many_forms(check_retry);
}

TEST(shows_each_entry_once_and_any_block) {
    in_many_forms(check_blocks);
}
