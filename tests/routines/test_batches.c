/* Batched trsm, potri and logdet, and batches of mixed sizes. */
#include "equations.h"

#include <inttypes.h>
#include <stdio.h>
#include <tile_cuda.h>

/* Scalars are given as doubles, and hold few enough bits for any precision. */
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wfloat-conversion"

#define CALL(b, name, ...)                                                                         \
    ended(b, (b)->queue ? FOR_TYPE((b)->triangle.type, tile_, name##_async, (b)->triangle.layout,  \
                                   __VA_ARGS__, (b)->count, (b)->queue)                            \
                        : FOR_TYPE((b)->triangle.type, tile_, name, (b)->triangle.layout,          \
                                   __VA_ARGS__, (b)->count))

enum { MOST = 6 };

typedef struct {
    uint64_t seed;
    int64_t count;
    array_form triangle, general;
    memory_kind of_lists;
    void *queue;
} batch;

static void *queue;

static int with_queue(void) {
    int status = with_context();
    if (status || !tested_backend())
        return status;
    ask_for_device(0);
    return tested_backend()->queue_create(&(queue_style){0}, false, &queue);
}

static int without_queue(void) {
    int status = tile_context_release(NULL);
    if (queue)
        tested_backend()->queue_destroy(queue);
    return without_context() || status;
}

static batch random_batch(uint64_t *seed) {
    scenario s = random_scenario(seed, 0, 0);
    const bool on_device = s.first.memory == MEMORY_DEVICE, async = on_device && draw(seed, 0, 1);
    batch b = {*seed, draw(seed, 1, MOST), s.first, s.second, s.second.memory, NULL};
    b.general.memory = s.first.memory;
    if (!on_device)
        b.of_lists = MEMORY_PAGEABLE;
    if (async && b.of_lists != MEMORY_PAGEABLE)
        b.queue = queue;
    return b;
}

static void ended(const batch *b, int result) {
    if (b->queue)
        tested_backend()->queue_drain(b->queue);
    if (result)
        fail_msg("seed %" PRIu64 ": %d, %s", b->seed, result, tile_last_error());
}

static void *pointers_to(const batch *b, const array arrays[]) {
    char *pointers[MOST] = {0};
    for (int64_t i = 0; i < b->count; i++)
        pointers[i] = view_is_empty(arrays[i].placed) ? NULL : arrays[i].placed.data;
    return placed_copy(b->of_lists, pointers, sizeof pointers);
}

static const int64_t *leading_of(const batch *b, const array arrays[]) {
    int64_t leading[MOST] = {0};
    for (int64_t i = 0; i < b->count; i++)
        leading[i] = arrays[i].placed.ld;
    return placed_copy(b->of_lists, leading, sizeof leading);
}

static int *unset_infos(const batch *b) {
    const int unset[MOST] = {-9, -9, -9, -9, -9, -9};
    return placed_copy(b->of_lists, unset, sizeof unset);
}

static int info_at(const batch *b, const int *infos, int64_t index) {
    int info = 0;
    copy_bytes(b->of_lists, &info, infos + index, sizeof info);
    return info;
}

static dense easy_matrix(const batch *b, int64_t n, int64_t index) {
    return generated(DOMINANT, b->triangle.type, n, b->seed + (uint64_t)index);
}

static dense easy_factor(const batch *b, int64_t n, int64_t index) {
    return rounded(cholesky_of(easy_matrix(b, n, index)), b->triangle.type);
}

static void assert_near(const batch *b, array found, dense expected) {
    double units = distance(array_read(found), expected) / unit_roundoff(b->triangle.type);
    if (!(units <= (8 + 2 * sqrt((double)(expected.rows + expected.cols))) * size_of(expected)))
        fail_msg("the error is %g u: seed %" PRIu64 ", %s", units / size_of(expected), b->seed,
                 tile_last_run());
}

static const int64_t orders[] = {1, 5, 8, 9, 16, 17, 32, 33, 47, 65, 100, 130};
enum { ORDERS = sizeof orders / sizeof *orders };

static dense random_triangle(uint64_t *seed, element type, int64_t n) {
    dense full = sum_of(0.5 / sqrt((double)n), random_dense(seed, type, n, n), 2, identity(n));
    return rounded(lower_of(full), type);
}

static void set_diagonal(dense l, double value) {
    for (int64_t i = 0; i < l.rows; i++)
        *dense_at(l, i, i) = value;
}

static void check_solve(batch b, int64_t order, int64_t k) {
    const element type = b.triangle.type;
    const double complex alphas[] = {1, 1, 0, element_is_complex(type) ? 0.5 - 2 * I : -2.5};
    const double complex alpha = alphas[draw(&b.seed, 0, 3)];
    const char side = "LR"[draw(&b.seed, 0, 1)], trans = "NTC"[draw(&b.seed, 0, 2)],
               diag = "NNU"[draw(&b.seed, 0, 2)], uplo = b.triangle.uplo;
    const int64_t m = side == 'L' ? order : k, n = side == 'L' ? k : order;
    array a[MOST] = {0}, x[MOST] = {0};
    dense expected[MOST];
    for (int64_t i = 0; i < b.count; i++) {
        dense l = random_triangle(&b.seed, type, order), given = random_dense(&b.seed, type, m, n);
        if (diag == 'U')
            set_diagonal(l, NAN);
        a[i] = array_of(l, b.triangle);
        x[i] = array_of(alpha == 0 ? sum_of(NAN, given, 0, given) : given, b.general);
        if (diag == 'U')
            set_diagonal(l, 1);
        dense t = operated(operated(inverse_of(l), uplo == 'U' ? 'C' : 'N'), trans);
        expected[i] =
            sum_of(alpha, side == 'L' ? product_of(t, given) : product_of(given, t), 0, given);
    }
    CALL(&b, trsm_batched, side, uplo, trans, diag, m, n, alpha, pointers_to(&b, a), a[0].placed.ld,
         pointers_to(&b, x), x[0].placed.ld);
    for (int64_t i = 0; i < b.count; i++) {
        assert_near(&b, x[i], expected[i]);
        assert_true(array_is_unchanged(a[i]));
    }
    dense_free_all();
}

TEST_WITH(with_queue, without_queue, solves_in_every_form) {
    for (uint64_t seed = 1, round = 0; round < 12 * (uint64_t)ORDERS; round++) {
        const int64_t k = draw(&seed, 1, round % 5 ? 40 : 4);
        check_solve(random_batch(&seed), orders[round % ORDERS], k);
    }
}

TEST_WITH(with_queue, without_queue, a_singular_factor_stays_and_the_others_are_inverted) {
    for (uint64_t seed = 2, round = 0; round < 6 * (uint64_t)ORDERS; round++) {
        const batch b = random_batch(&seed);
        const int64_t n = orders[round % ORDERS], zero = draw(&seed, 0, n - 1);
        array a[MOST] = {0};
        dense l[MOST];
        for (int64_t i = 0; i < b.count; i++) {
            l[i] = easy_factor(&b, n, i);
            if (i == 2)
                *dense_at(l[i], zero, zero) = *dense_at(l[i], n - 1, n - 1) = 0;
            a[i] = array_of(l[i], b.triangle);
        }
        int *infos = unset_infos(&b);
        CALL(&b, potri_batched, b.triangle.uplo, n, pointers_to(&b, a), a[0].placed.ld, infos);
        for (int64_t i = 0; i < b.count; i++) {
            assert_int_equal(info_at(&b, infos, i), i == 2 ? zero + 1 : 0);
            if (i == 2)
                assert_true(array_is_unchanged(a[i]));
            else
                assert_near(&b, a[i], lower_of(gram_of(operated(inverse_of(l[i]), 'C'))));
        }
        dense_free_all();
    }
}

TEST_WITH(with_queue, without_queue, log_determinants) {
    for (uint64_t seed = 3, round = 0; round < 3 * (uint64_t)ORDERS; round++) {
        const batch b = random_batch(&seed);
        const int64_t n = orders[round % ORDERS];
        array a[MOST] = {0};
        double expected[MOST] = {0}, found[MOST] = {0};
        for (int64_t i = 0; i < b.count; i++) {
            dense l = easy_factor(&b, n, i);
            for (int64_t d = 0; d < n; d++)
                expected[i] += 2 * log(creal(*dense_at(l, d, d)));
            a[i] = array_of(l, b.triangle);
        }
        double *logdets = placed_copy(b.of_lists, found, sizeof found);
        CALL(&b, logdet_batched, b.triangle.uplo, n, pointers_to(&b, a), a[0].placed.ld, logdets);
        copy_bytes(b.of_lists, found, logdets, sizeof found);
        for (int i = 0; i < MOST; i++)
            assert_true(fabs(found[i] - expected[i]) <= 1e-13 * expected[i]);
        dense_free_all();
    }
}

static void check_mixed(batch b, const int64_t n[MOST], int64_t nrhs) {
    array a[MOST] = {0}, x[MOST] = {0};
    dense l[MOST], given[MOST];
    for (int64_t i = 0; i < b.count; i++) {
        dense whole = easy_matrix(&b, n[i], i);
        l[i] = cholesky_of(whole);
        given[i] = random_dense(&b.seed, b.triangle.type, n[i], nrhs);
        a[i] = array_of(whole, b.triangle);
        x[i] = array_of(product_of(hermitian_of(whole), given[i]), b.general);
    }
    const int64_t *sizes = placed_copy(b.of_lists, n, MOST * sizeof *n), *lda = leading_of(&b, a);
    void *factors = pointers_to(&b, a);
    int *infos = unset_infos(&b);
    CALL(&b, potrf_vbatched, b.triangle.uplo, sizes, factors, lda, infos);
    CALL(&b, potrs_vbatched, b.triangle.uplo, sizes, nrhs, factors, lda, pointers_to(&b, x),
         leading_of(&b, x));
    for (int64_t i = 0; i < b.count; i++) {
        assert_int_equal(info_at(&b, infos, i), 0);
        assert_near(&b, a[i], l[i]);
        assert_near(&b, x[i], given[i]);
    }
    dense_free_all();
}

TEST_WITH(with_queue, without_queue, mixed_sizes_are_factored_and_solved) {
    for (uint64_t seed = 4, round = 0; round < 8 * (uint64_t)ORDERS; round++) {
        int64_t n[MOST];
        for (int i = 0; i < MOST; i++)
            n[i] = draw(&seed, 0, orders[round % ORDERS] + 8);
        check_mixed(random_batch(&seed), n, draw(&seed, 1, round % 5 ? 4 : 40));
    }
}

/* On a device it goes by the plain routine, and from the host it may not fit a chunk. */
TEST_WITH(with_queue, without_queue, one_may_be_far_larger_than_the_rest) {
    for (uint64_t seed = 5, round = 0; round < 6; round++) {
        set("TILE_DEVICE_MEMORY", round % 2 ? "2M" : "auto");
        batch b = random_batch(&seed);
        b.count = 4;
        check_mixed(b, (int64_t[MOST]){3, 530, 0, 40}, 2);
    }
}

TEST_WITH(with_queue, without_queue, each_of_mixed_size_has_its_own_info) {
    for (uint64_t seed = 6, round = 0; round < 12; round++) {
        batch b = random_batch(&seed);
        const int64_t n[MOST] = {2, 70, 0, 140, 33, 9}, bad[MOST] = {2, 41, 0, 135, 0, 1};
        array a[MOST] = {0};
        b.count = MOST;
        for (int i = 0; i < MOST; i++) {
            dense whole = easy_matrix(&b, n[i], i);
            if (bad[i])
                *dense_at(whole, bad[i] - 1, i % 2 ? 0 : bad[i] - 1) = i % 2 ? (double)NAN : 0;
            a[i] = array_of(whole, b.triangle);
        }
        int *infos = unset_infos(&b);
        CALL(&b, potrf_vbatched, b.triangle.uplo, placed_copy(b.of_lists, n, sizeof n),
             pointers_to(&b, a), leading_of(&b, a), infos);
        for (int i = 0; i < MOST; i++)
            assert_int_equal(info_at(&b, infos, i), bad[i]);
        dense_free_all();
    }
}

TEST(bad_sizes_are_named) {
    double a[4] = {4, 2, 2, 5}, b[2] = {1, 1}, *as[] = {a, a}, *bs[] = {b, b};
    const int64_t two[] = {2, 2}, one[] = {2, 1}, negative[] = {2, -1};
    int infos[2];
    assert_int_equal(tile_dpotrf_vbatched(TILE_COL_MAJOR, 'L', negative, as, two, infos, 2), -3);
    assert_mentions(tile_last_error(), "n[1] is -1");
    assert_int_equal(tile_dpotrf_vbatched(TILE_COL_MAJOR, 'L', NULL, as, two, infos, 2), -3);
    assert_int_equal(
        tile_dpotrf_vbatched(TILE_COL_MAJOR, 'L', two, (double *[]){a, NULL}, two, infos, 2), -4);
    assert_int_equal(tile_dpotrf_vbatched(TILE_COL_MAJOR, 'L', two, as, one, infos, 2), -5);
    assert_mentions(tile_last_error(), "lda[1] is 1");
    assert_int_equal(tile_dpotrf_vbatched(TILE_COL_MAJOR, 'L', two, as, two, NULL, 2), -6);
    assert_int_equal(tile_dpotrf_vbatched(TILE_COL_MAJOR, 'L', two, as, two, infos, -1), -7);
    assert_int_equal(tile_dpotrs_vbatched(TILE_COL_MAJOR, 'L', two, 1, as, two, bs, one, 2), -8);
    assert_int_equal(
        tile_dtrsm_batched(TILE_COL_MAJOR, 'L', 'L', 'X', 'N', 2, 1, 1, as, 2, bs, 2, 2), -4);
    assert_int_equal(
        tile_dtrsm_batched(TILE_COL_MAJOR, 'L', 'L', 'N', 'N', 2, 1, 1, as, 2, bs, 1, 2), -12);
    assert_int_equal(tile_dlogdet_batched(TILE_COL_MAJOR, 'L', 2, as, 2, NULL, 2), -6);
    assert_int_equal(tile_dpotrf_vbatched(TILE_COL_MAJOR, 'L', NULL, NULL, NULL, NULL, 0), 0);
    assert_true(a[0] == 4 && b[0] == 1);
}

/* Lists are first scanned several entries at a time, by their bits. */
TEST_WITH(with_queue, without_queue, wherever_they_stand_in_a_list) {
    enum { COUNT = 19, ORDER = 2, TOO_LARGE = (1 << 20) + 1 };
    const int64_t bad_orders[] = {-1, INT64_MIN, TOO_LARGE, (INT64_C(1) << 32) + ORDER, INT64_MAX};
    const int64_t bad_leading[] = {1, 0, -1, INT64_MIN + TOO_LARGE, INT64_MAX};
    const memory_kind memory = tested_backend() ? MEMORY_DEVICE : MEMORY_PAGEABLE;
    char *entries = placed_copy(memory, (double[COUNT]){0}, COUNT * sizeof(double)), name[24];
    double *a[COUNT];
    int64_t n[COUNT], lda[COUNT];
    int infos[COUNT];
    for (int i = 0; i < COUNT; i++)
        a[i] = (void *)entries, n[i] = lda[i] = ORDER;
    for (int i = 0; i < COUNT; i++) {
        snprintf(name, sizeof name, "[%d] is", i);
        for (size_t bad = 0; bad < sizeof bad_orders / sizeof *bad_orders; bad++) {
            n[i] = bad_orders[bad];
            assert_int_equal(tile_dpotrf_vbatched(TILE_COL_MAJOR, 'L', n, a, lda, infos, COUNT),
                             -3);
            assert_mentions(tile_last_error(), name);
            n[i] = ORDER, lda[i] = bad_leading[bad];
            assert_int_equal(tile_dpotrf_vbatched(TILE_COL_MAJOR, 'L', n, a, lda, infos, COUNT),
                             -5);
            assert_mentions(tile_last_error(), name);
            lda[i] = ORDER;
        }
        a[i] = memory == MEMORY_DEVICE && i % 2 ? (void *)(entries + 4) : NULL;
        assert_int_equal(tile_dpotrf_vbatched(TILE_COL_MAJOR, 'L', n, a, lda, infos, COUNT), -4);
        a[i] = (void *)entries;
    }
    dense_free_all();
}

/* The call cannot wait to read them, so each matrix's info names the argument. */
TEST_WITH(with_queue, without_queue, and_so_are_those_on_a_device) {
    if (!tested_backend())
        skip();
    const batch b = {7,
                     3,
                     {ELEMENT_D, TILE_COL_MAJOR, 'L', MEMORY_DEVICE, 0},
                     .queue = queue,
                     .of_lists = MEMORY_DEVICE};
    const int64_t n[] = {-1, 4, 4}, lda[] = {4, 3, 4};
    array a[MOST] = {0};
    for (int i = 0; i < b.count; i++)
        a[i] = array_of(easy_matrix(&b, 4, i), b.triangle);
    int *infos = unset_infos(&b);
    CALL(&b, potrf_vbatched, 'L', placed_copy(MEMORY_DEVICE, n, sizeof n), pointers_to(&b, a),
         placed_copy(MEMORY_DEVICE, lda, sizeof lda), infos);
    assert_true(info_at(&b, infos, 0) == -3 && info_at(&b, infos, 1) == -5);
    assert_true(array_is_unchanged(a[0]) && array_is_unchanged(a[1]));
    assert_near(&b, a[2], easy_factor(&b, 4, 2));
    dense_free_all();
}

TEST(strided_forms) {
    double l[] = {2, 1, 7, 2, 1, 1, 7, 1}, b[] = {2, 3, 4, 6}, logdets[2];
    int infos[2];
    assert_false(tile_logdet_strided_batched(TILE_COL_MAJOR, 'L', 2, l, 2, 4, logdets, 2));
    assert_true(fabs(logdets[0] - log(16)) < 1e-15 && logdets[1] == 0);
    assert_false(tile_trsm_strided_batched(TILE_COL_MAJOR, 'L', 'L', 'N', 'N', 2, 1, 3, l, 2, 0, b,
                                           2, 2, 2));
    assert_memory_equal(b, ((double[]){3, 3, 6, 6}), sizeof b);
    assert_false(tile_potri_strided_batched(TILE_COL_MAJOR, 'L', 2, l, 2, 4, infos, 2));
    assert_memory_equal(l, ((double[]){5.0 / 16, -0.125, 7, 0.25, 2, -1, 7, 1}), sizeof l);
}
