/* Inputs that have broken other Cholesky libraries, on the devices named by the argument. */
#include "suite.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

typedef void variant_check(recipe r);

/* Four precisions, both triangles, each kind of memory, with small, default and emulated tiles. */
static void for_all_variants(int64_t n, variant_check *check) {
    static const memory_kind kinds[] = {MEMORY_PAGEABLE, MEMORY_PINNED, MEMORY_DEVICE};
    for (int tiles = 0; tiles < (tested_backend() ? 3 : 1); tiles++) {
        set("TILE_NB", tiles ? "16" : "auto");
        set("TILE_MATH", tiles == 2 ? "emulated-always" : "native");
        for (int variant = 0; variant < (tested_backend() ? 24 : 8); variant++)
            check((recipe){(element)(variant % 4), n, .padding = 1, .upper = variant & 4,
                           .memory = kinds[variant / 8]});
    }
}

/* Positions count from 1. */
static void assert_info_with(recipe r, int64_t row, int64_t col, double value, int info) {
    specimen s = specimen_create(r);
    set_entry(s.host, row - 1, col - 1, (number){value, 0});
    assert_int_equal(specimen_factor(&s), info);
    assert_factor(&s, info - 1);
    specimen_destroy(&s);
}

static void check_not_numbers(recipe r) {
    assert_info_with(r, 41, 41, NAN, 41);
    assert_info_with(r, 41, 8, NAN, 41);
    assert_info_with(r, 90, 3, INFINITY, 90);
    assert_info_with(r, 70, 70, -INFINITY, 70);
}

TEST(nan_gives_the_first_pivot_it_reaches) {
    for_all_variants(100, check_not_numbers);
}

static void check_ones(recipe r) {
    specimen s = specimen_create(r);
    for (int i = 0; i < 3; i++)
        set_entry(s.host, i > 0, i > 1, (number){1, 0});
    assert_int_equal(specimen_factor(&s), 2);
    assert_mentions(tile_last_error(), "order 2 is not positive definite");
    specimen_destroy(&s);
}

TEST(a_zero_pivot_is_bad) {
    for_all_variants(2, check_ones);
}

static void check_two_bad_pivots(recipe r) {
    static const int firsts[] = {1, 65, 77};
    for (int i = 0; i < 3; i++) {
        specimen s = specimen_create(r);
        set_entry(s.host, firsts[i] - 1, firsts[i] - 1, (number){1e-9, 0});
        set_entry(s.host, 0, 0, i ? get_entry(s.host, 0, 0) : (number){0, 0});
        set_entry(s.host, 140, 140, (number){-1, 0});
        assert_int_equal(specimen_factor(&s), firsts[i]);
        assert_factor(&s, firsts[i] - 1);
        specimen_destroy(&s);
    }
    /* As after a retry with a larger nugget. */
    assert_factors(r);
}

TEST(the_first_bad_pivot_counts_and_leaves_nothing_behind) {
    for_all_variants(150, check_two_bad_pivots);
}

/* Row 90 of L grows far past sqrt(a(90,90)), which is where emulated sums would wrap. */
static void check_outgrown_row(recipe r) {
    static const double entries[] = {200, 290, 1e3, 7e3, 1e12};
    for (int i = 0; i < 5; i++)
        assert_info_with(r, 90, 5, entries[i], 90);
}

TEST(an_indefinite_matrix_with_a_positive_diagonal) {
    for_all_variants(100, check_outgrown_row);
}

static void check_infinite_pivot(recipe r) {
    specimen s = specimen_create(r);
    set_entry(s.host, 40, 40, (number){INFINITY, 0});
    assert_int_equal(specimen_factor(&s), 0);
    assert_true(get_entry(s.host, 40, 40).re == INFINITY);
    for (int64_t i = 41; i < r.n; i++) {
        assert_true(get_entry(s.host, i, 40).re == 0 && get_entry(s.host, i, 40).im == 0);
        assert_true(isfinite(get_entry(s.host, i, i).re));
    }
    assert_factor(&s, 40);
    specimen_destroy(&s);
}

TEST(an_infinite_pivot_is_accepted) {
    for_all_variants(100, check_infinite_pivot);
}

static void check_imaginary_diagonal(recipe r) {
    specimen s = specimen_create(r);
    for (int64_t i = 0; i < r.n; i++)
        set_entry(s.host, i, i, (number){r.n == 1 ? 4 : get_entry(s.host, i, i).re, 3});
    assert_int_equal(specimen_factor(&s), 0);
    for (int64_t i = 0; i < r.n; i++)
        assert_true(get_entry(s.host, i, i).im == 0);
    if (r.n == 1)
        assert_true(get_entry(s.host, 0, 0).re == 2);
    else
        assert_factor(&s, r.n);
    specimen_destroy(&s);
}

TEST(a_diagonal_s_imaginary_part_is_ignored) {
    for_all_variants(1, check_imaginary_diagonal);
    for_all_variants(70, check_imaginary_diagonal);
}

static void check_empty(recipe r) {
    specimen s = specimen_create(r);
    assert_int_equal(specimen_factor(&s), 0);
    assert_int_equal((unsigned char)s.host.data[0], 0xff);
    specimen_destroy(&s);
}

TEST(order_zero_touches_nothing) {
    for_all_variants(0, check_empty);
    assert_int_equal(tile_dpotrf(TILE_COL_MAJOR, 'L', 0, NULL, 1), 0);
}

TEST(offsets_are_64_bit) {
    const int64_t n = 5, lda = (INT64_C(1) << 31) + 3;
    const size_t bytes = (size_t)(n * lda) * sizeof(float);
    set("TILE_NB", "2");
    for (int upper = 0; upper < 2; upper++) {
        char *data = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (data == MAP_FAILED)
            skip();
        view a = {data, n, n, lda, ELEMENT_S, upper, false};
        input in = input_generated(DOMINANT, ELEMENT_S, n, 1);
        input_write(&in, a, 0, 0);
        assert_int_equal(call_tile(a, TILE_COL_MAJOR), 0);
        assert_true(check_factor(&in, a).right);
        input_free(&in);
        munmap(data, bytes);
    }
}

TEST(an_early_failure_stops_early) {
    if (!tested_backend())
        skip();
    set("TILE_NB", "8");
    recipe r = {ELEMENT_D, 800, .memory = MEMORY_PAGEABLE};
    assert_info_with(r, 3, 3, -1, 3);
    assert_true(count_of(TILE_COUNT_BYTES_LOADED, TILE_DEVICE_ALL) < r.n * r.n / 2 * 8 / 5);
}

TEST(bad_arguments_get_lapacke_s_codes) {
    double a[4] = {4, 2, 2, 5};
    const struct {
        int layout;
        char uplo;
        int64_t n;
        double *a;
        int64_t lda;
        int code;
        const char *cause;
    } calls[] = {
        {100, 'L', 2, a, 2, -1, "layout"},
        {TILE_COL_MAJOR, 'X', 2, a, 2, -2, "uplo"},
        {TILE_ROW_MAJOR, '\0', -1, a, 2, -2, "uplo"},
        {TILE_COL_MAJOR, 'L', -1, a, 2, -3, "n is -1"},
        {TILE_COL_MAJOR, 'L', INT64_C(1) << 31, a, INT64_C(1) << 31, -3, "2147483647"},
        {TILE_COL_MAJOR, 'u', 2, NULL, 2, -4, "NULL"},
        {TILE_COL_MAJOR, 'l', 2, a, 1, -5, "lda"},
        {TILE_ROW_MAJOR, 'U', 2, a, 1, -5, "lda"},
        {TILE_COL_MAJOR, 'U', 0, a, 0, -5, "lda"},
        {TILE_COL_MAJOR, 'U', 2, a, INT64_MAX, -5, "lda"},
    };
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        assert_int_equal(
            tile_dpotrf(calls[i].layout, calls[i].uplo, calls[i].n, calls[i].a, calls[i].lda),
            calls[i].code);
        assert_mentions(tile_last_error(), calls[i].cause);
        assert_true(a[0] == 4 && a[1] == 2 && a[2] == 2 && a[3] == 5);
    }
    assert_int_equal(tile_dpotrf(TILE_ROW_MAJOR, 'l', 2, a, 2), 0);
    assert_true(a[0] == 2 && a[1] == 2 && a[2] == 1 && a[3] == 2);
}

TEST(the_message_tells_a_nan_from_a_negative_pivot) {
    uint64_t seed = 900;
    for (int round = 0; round < 24; round++) {
        static const int columns[] = {40, 7, 35, 40};
        bool nan = round % 4 < 3;
        set("TILE_NB", round / 4 % 2 ? "16" : "auto");
        set("TILE_MATH", round / 8 == 2 ? "emulated-always" : "native");
        specimen s = specimen_create(random_recipe(&seed, 70));
        set_entry(s.host, 40, columns[round % 4], (number){nan ? (double)NAN : -1, 0});
        assert_int_equal(specimen_factor(&s), 41);
        assert_mentions(tile_last_error(), "order 41");
        assert_int_equal(strstr(tile_last_error(), "NaN") != NULL, nan);
        specimen_destroy(&s);
    }
}
