/* The routines that work with a factor, on the inputs that break libraries. */
#include "equations.h"

#include <lapacke.h>
#include <string.h>
#include <sys/mman.h>

enum { COL = TILE_COL_MAJOR };

/* Calls a routine whose first arguments are the layout and the triangle of `a`. */
#define ON(a, name, ...)                                                                           \
    FOR_TYPE((a).form.type, tile_, name, (a).form.layout, (a).form.uplo, __VA_ARGS__)

static scenario next_scenario(uint64_t *seed, int round) {
    set("TILE_NB", round % 2 ? "auto" : "24");
    return random_scenario(seed, 0, 0);
}

TEST(bad_arguments_get_lapack_s_numbers_and_touch_nothing) {
    double a[4] = {2, 1, 9, 3}, b[4] = {5, 6, 7, 8}, value = -1;
    double complex z[4] = {0};
    int piv[2] = {0}, rank = -1;
    const int results[][2] = {{-1, tile_dtrsm(0, 'L', 'L', 'N', 'N', 2, 2, 1, a, 2, b, 2)},
                              {-2, tile_dtrsm(COL, '?', 'L', 'N', 'N', 2, 2, 1, a, 2, b, 2)},
                              {-3, tile_dtrmm(COL, 'L', '?', 'N', 'N', 2, 2, 1, a, 2, b, 2)},
                              {-4, tile_dtrsm(COL, 'L', 'L', '?', 'N', 2, 2, 1, a, 2, b, 2)},
                              {-5, tile_dtrmm(COL, 'L', 'L', 'N', '?', 2, 2, 1, a, 2, b, 2)},
                              {-6, tile_dtrsm(COL, 'L', 'L', 'N', 'N', -1, 2, 1, a, 2, b, 2)},
                              {-7, tile_dtrsm(COL, 'L', 'L', 'N', 'N', 2, -1, 1, a, 2, b, 2)},
                              {-9, tile_dtrsm(COL, 'L', 'L', 'N', 'N', 2, 2, 1, NULL, 2, b, 2)},
                              {-10, tile_dtrsm(COL, 'R', 'L', 'N', 'N', 1, 2, 1, a, 1, b, 1)},
                              {-12, tile_dtrmm(COL, 'R', 'L', 'N', 'N', 2, 1, 1, a, 1, b, 1)},
                              {-3, tile_dtrtrs(COL, 'L', '?', 'N', 2, 2, a, 2, b, 2)},
                              {-6, tile_dtrtrs(COL, 'L', 'N', 'N', 2, -1, a, 2, b, 2)},
                              {-8, tile_dtrtrs(COL, 'L', 'N', 'N', 2, 2, a, 1, b, 2)},
                              {-10, tile_dtrtrs(TILE_ROW_MAJOR, 'L', 'N', 'N', 1, 2, a, 1, b, 1)},
                              {-3, tile_zherk(COL, 'L', 'T', 1, 1, 1, z, 1, 1, z + 1, 1)},
                              {-5, tile_dsyrk(COL, 'L', 'N', 2, -1, 1, a, 2, 1, b, 2)},
                              {-8, tile_dsyrk(COL, 'L', 'T', 1, 2, 1, a, 1, 1, b, 1)},
                              {-11, tile_dsyrk(COL, 'L', 'N', 2, 2, 1, a, 2, 1, b, 1)},
                              {-6, tile_dpotrf_adjoint(COL, 'L', 2, a, 2, NULL, 2)},
                              {-7, tile_dpotrf_adjoint(COL, 'L', 2, a, 2, b, 1)},
                              {-4, tile_dpotrf_extend(COL, 'L', 1, -1, a, 2)},
                              {-4, tile_dpotrf_extend(COL, 'L', INT32_MAX, 1, a, INT64_MAX)},
                              {-6, tile_dpotrf_extend(COL, 'L', 1, 1, a, 1)},
                              {-4, tile_dpotrf_update(COL, 'L', 2, -1, a, 2, b, 2)},
                              {-8, tile_dpotrf_downdate(COL, 'L', 2, 1, a, 2, b, 1)},
                              {-2, tile_dlansy(COL, '2', 'L', 2, a, 2, &value)},
                              {-7, tile_dlansy(COL, '1', 'L', 2, a, 2, NULL)},
                              {-5, tile_dpocon(COL, 'L', 2, a, 1, 1, &value)},
                              {-6, tile_dpocon(COL, 'L', 2, a, 2, -1, &value)},
                              {-6, tile_dpocon(COL, 'L', 2, a, 2, NAN, &value)},
                              {-5, tile_dpstrf(COL, 'L', 2, a, 1, piv, &rank, -1)},
                              {-6, tile_dpstrf(COL, 'L', 2, a, 2, NULL, &rank, -1)},
                              {-2, tile_dsygst(COL, 4, 'L', 2, b, 2, a, 2)},
                              {-6, tile_dsygst(COL, 1, 'L', 2, b, 1, a, 2)},
                              {-8, tile_dsygst(COL, 1, 'L', 2, b, 2, a, 1)}};
    for (size_t i = 0; i < sizeof results / sizeof *results; i++)
        if (results[i][0] != results[i][1])
            fail_msg("call %zu gave %d, not %d", i, results[i][1], results[i][0]);
    assert_memory_equal(a, ((double[]){2, 1, 9, 3}), sizeof a);
    assert_memory_equal(b, ((double[]){5, 6, 7, 8}), sizeof b);
    assert_true(value == -1 && rank == -1 && !piv[0]);
    assert_int_equal(count_of(TILE_COUNT_CALLS, TILE_DEVICE_ALL), 0);
}

TEST(a_singular_triangle_is_named_and_b_is_kept) {
    uint64_t seed = 1;
    for (int round = 0; round < 8; round++) {
        scenario s = next_scenario(&seed, round);
        dense l = identity(90);
        *dense_at(l, 40, 40) = *dense_at(l, 70, 70) = 0;
        array a = array_of(l, s.first),
              b = array_of(random_dense(&seed, s.first.type, 90, 3), s.second);
        assert_int_equal(ON(a, trtrs, 'N', 'N', 90, 3, ARRAY(a), ARRAY(b)), 41);
        assert_true(array_is_unchanged(b));
        dense_free_all();
    }
}

/* A = I, so A - X X^H first fails at the first row of X with a norm of 1 or more. */
TEST(a_failed_downdate_names_the_first_pivot_and_keeps_every_bit) {
    uint64_t seed = 2;
    for (int round = 0; round < 12; round++) {
        scenario s = next_scenario(&seed, round);
        const int64_t n = 200, k = round % 3 ? 70 : 1;
        dense x =
            rounded(sum_of(1.0 / 256, random_dense(&seed, s.first.type, n, k), 0, zeros(n, k)),
                    s.first.type);
        *dense_at(x, 140, k - 1) = round % 4 ? 2 : NAN;
        *dense_at(x, 180, 0) = 2;
        array a = array_of(identity(n), s.first), b = array_of(x, s.second);
        assert_int_equal(ON(a, potrf_downdate, n, k, ARRAY(a), ARRAY(b)), 141);
        assert_true(array_is_unchanged(a) && array_is_unchanged(b));
        if (round % 4 == 0) {
            assert_int_equal(ON(a, potrf_update, n, k, ARRAY(a), ARRAY(b)), 141);
            assert_mentions(tile_last_error(), "NaN");
        }
        dense_free_all();
    }
}

TEST(a_failed_extension_keeps_the_factor_before_its_pivot) {
    uint64_t seed = 3;
    for (int round = 0; round < 12; round++) {
        scenario s = next_scenario(&seed, round);
        const int64_t n = 30, k = 60;
        dense whole = generated(DOMINANT, s.first.type, n + k, seed), given = lower_of(whole);
        dense leading = rounded(cholesky_of(block_of(whole, 0, 0, n, n)), s.first.type);
        for (int64_t i = 0; i < n * n; i++)
            *dense_at(given, i % n, i / n) = leading.entries[i];
        *dense_at(given, 40, round % 3 ? 40 : 7) = round % 3 == 1 ? -1 : NAN;
        *dense_at(given, 80, 80) = -1;
        array a = array_of(given, s.first);
        assert_int_equal(ON(a, potrf_extend, n, k, ARRAY(a)), 41);
        dense l = array_read(a), valid = block_of(whole, 0, 0, 40, 40);
        assert_true(distance(block_of(l, 0, 0, n, n), leading) == 0);
        assert_true(backward_error(s.first.type, block_of(l, 0, 0, 40, 40), valid, valid) < 32);
        dense_free_all();
    }
}

TEST(smallest_cases) {
    double ones[4] = {1, 1, 1, 1}, unit[4] = {1, 0, 0, 1}, rcond = -1, norm = -1;
    double complex z = 4 + 3 * I;
    int piv[2] = {0}, rank = -1;
    assert_int_equal(tile_dpotrf_extend(COL, 'L', 1, 1, (double[]){1, 1, 1, 1}, 2), 2);
    assert_int_equal(tile_dpotrf_downdate(COL, 'L', 2, 1, unit, 2, (double[]){0, 1}, 2), 2);
    assert_int_equal(tile_dpstrf(COL, 'L', 2, ones, 2, piv, &rank, -1), 1);
    assert_true(rank == 1 && piv[0] == 1 && piv[1] == 2 && ones[1] == 1);
    assert_int_equal(tile_dpstrf(COL, 'L', 2, (double[4]){0}, 2, piv, &rank, -1), 1);
    assert_int_equal(rank, 0);
    assert_int_equal(tile_dpocon(COL, 'L', 2, (double[]){1, 1, 0, 0}, 2, 2, &rcond), 0);
    assert_true(rcond == 0);
    assert_int_equal(
        tile_dlansy(COL, 'F', 'L', 2, (double[]){0x3p1000, 0, NAN, 0x4p1000}, 2, &norm), 0);
    assert_true(fabs(norm / 0x5p1000 - 1) < 1e-15);
    for (const char *letter = "M1F"; *letter; letter++) {
        assert_int_equal(tile_dlansy(COL, *letter, 'L', 2, (double[]){1, NAN, 0, 9}, 2, &norm), 0);
        assert_true(isnan(norm));
    }
    assert_int_equal(tile_zpotrf_extend(COL, 'L', 0, 1, &z, 1), 0);
    assert_true(z == 2);
    z = 4 + 3 * I;
    assert_int_equal(tile_zpstrf(COL, 'L', 1, &z, 1, piv, &rank, -1), 0);
    assert_true(z == 2);
}

TEST(an_update_can_start_from_nothing) {
    uint64_t seed = 4;
    for (int round = 0; round < 4; round++) {
        scenario s = next_scenario(&seed, round);
        dense x = random_dense(&seed, s.first.type, 70, 90), sum = gram_of(x);
        array a = array_of(zeros(70, 70), s.first), b = array_of(x, s.second);
        assert_int_equal(ON(a, potrf_update, 70, 90, ARRAY(a), ARRAY(b)), 0);
        assert_true(backward_error(s.first.type, array_read(a), sum, sum) < 50);
        dense_free_all();
    }
}

/* A window of 50 columns slides along, so no downdate merely undoes the update before it. The limit
 * is the one that docs/routines.md states. */
TEST(a_thousand_updates_and_downdates_stay_close) {
    const int64_t n = 70, window = 50, steps = 1000;
    uint64_t seed = 5;
    for (element type = ELEMENT_S; type <= ELEMENT_Z; type += 3) {
        const array_form form = {type, COL, 'L', tested_backend() ? MEMORY_DEVICE : MEMORY_PAGEABLE,
                                 0};
        dense x = random_dense(&seed, type, n, window + steps),
              base = generated(MATERN, type, n, 1);
        dense start = sum_of(1, base, 1, gram_of(block_of(x, 0, 0, n, window))),
              end = sum_of(1, base, 1, gram_of(block_of(x, 0, steps, n, window)));
        array a = array_of(cholesky_of(start), form),
              all = array_of(x, (array_form){type, COL, 0, form.memory, 0});
        for (int64_t i = 0; i < steps; i++) {
            void *next = view_at(all.placed, 0, i + window), *oldest = view_at(all.placed, 0, i);
            assert_int_equal(ON(a, potrf_update, n, 1, ARRAY(a), next, n), 0);
            assert_int_equal(ON(a, potrf_downdate, n, 1, ARRAY(a), oldest, n), 0);
        }
        double error = backward_error(type, array_read(a), end, end);
        print_message("backward error: %.0f u\n", error);
        assert_true(error <= 400);
        dense_free_all();
    }
}

/* For f(A) = Re tr(W^H chol(A)), whose gradient by the factor is W. */
TEST(the_adjoint_matches_finite_differences) {
    uint64_t seed = 6;
    for (int round = 0; round < 8; round++) {
        scenario s = next_scenario(&seed, round);
        const element type = s.first.type = round % 4 < 2 ? ELEMENT_D : ELEMENT_Z;
        const int64_t n = 75;
        const double step = 1e-6;
        dense a = generated(DOMINANT, type, n, seed), w = lower_of(random_dense(&seed, type, n, n)),
              direction = hermitian_of(random_dense(&seed, type, n, n));
        dense change = sum_of(0.5 / step, cholesky_of(sum_of(1, a, step, direction)), -0.5 / step,
                              cholesky_of(sum_of(1, a, -step, direction)));
        array l = array_of(cholesky_of(a), s.first), g = array_of(w, s.first);
        assert_int_equal(ON(l, potrf_adjoint, n, ARRAY(l), ARRAY(g)), 0);
        dense gradient = hermitian_of(array_read(g));
        double expected = 0, found = 0;
        for (int64_t i = 0; i < n * n; i++) {
            expected += creal(conj(w.entries[i]) * change.entries[i]);
            found += creal(conj(gradient.entries[i]) * direction.entries[i]);
        }
        assert_true(fabs(found - expected) < 1e-6 * fabs(expected));
        dense_free_all();
    }
}

TEST(pstrf_takes_lapack_s_pivots_and_rank) {
    enum { N = 150 };
    uint64_t seed = 7;
    for (int round = 0; round < 6; round++) {
        scenario s = next_scenario(&seed, round);
        s.first.type = round % 4 < 2 ? ELEMENT_D : ELEMENT_Z;
        const double tolerance = round % 3 ? 20 : -1;
        dense whole = gram_of(random_dense(&seed, s.first.type, N, 2 * (int64_t)N)),
              theirs = lower_of(whole);
        array a = array_of(whole, s.first);
        int piv[2][N], rank[2];
        int info = LAPACKE_zpstrf(COL, 'L', N, theirs.entries, N, piv[0], &rank[0], tolerance);
        assert_int_equal(ON(a, pstrf, N, ARRAY(a), piv[1], &rank[1], (float)tolerance), info);
        assert_int_equal(rank[1], rank[0]);
        assert_memory_equal(piv[1], piv[0], sizeof piv[0]);
        assert_true(distance(block_of(array_read(a), 0, 0, N, rank[0]),
                             block_of(theirs, 0, 0, N, rank[0])) < 1e-10);
        dense_free_all();
    }
}

TEST(pstrf_stops_at_a_nan_where_lapack_does) {
    enum { N = 40 };
    static const int64_t places[][2] = {{0, 0}, {17, 17}, {39, 39}, {20, 3}};
    uint64_t seed = 8;
    for (int round = 0; round < 16; round++) {
        scenario s = next_scenario(&seed, round);
        const element type = s.first.type = (element)(round % 4);
        dense whole = generated(DOMINANT, type, N, seed);
        *dense_at(whole, places[round / 4][0], places[round / 4][1]) = NAN;
        array a = array_of(whole, s.first),
              theirs = array_of(whole, (array_form){type, COL, 'L', .memory = MEMORY_PAGEABLE});
        int piv[N], rank[2] = {-1, -2};
        assert_int_equal(FOR_TYPE(type, LAPACKE_, pstrf_work, COL, 'L', N,
                                  (void *)theirs.placed.data, N, piv, &rank[0], -1,
                                  (void *)zeros(N, 1).entries),
                         1);
        assert_int_equal(ON(a, pstrf, N, ARRAY(a), piv, &rank[1], -1), 1);
        assert_int_equal(rank[1], rank[0]);
        assert_int_equal(rank[1], round < 2 ? 0 : N - 1);
        dense_free_all();
    }
}

/* One long array holds L = [2; 1 3] and, two entries on, a second matrix. */
TEST(offsets_are_64_bit) {
    const int64_t ld = (INT64_C(1) << 31) + 3;
    const size_t bytes = (size_t)(ld + 4) * sizeof(float);
    float *a = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0),
          *b = a + 2;
    if (a == MAP_FAILED)
        skip();
    float norm = 0, rcond = 0;
    int piv[2], rank = 0;
    a[0] = 2, a[1] = 2, a[ld + 1] = 10, b[0] = b[ld + 1] = 1;
    assert_false(tile_spotrf_extend(COL, 'L', 1, 1, a, ld) ||
                 tile_strmm(COL, 'L', 'L', 'N', 'N', 2, 2, 1, a, ld, b, ld));
    assert_true(b[0] == 2 && b[1] == 1 && b[ld] == 0 && b[ld + 1] == 3);
    assert_false(tile_spotrf_update(COL, 'L', 2, 2, a, ld, b, ld));
    assert_true(fabsf(a[ld + 1] * a[ld + 1] - 18) < 1e-5F);
    assert_false(tile_spotrf_downdate(COL, 'L', 2, 2, a, ld, b, ld) ||
                 tile_strtrs(COL, 'L', 'N', 'N', 2, 2, a, ld, b, ld));
    assert_true(fabsf(b[1]) + fabsf(b[ld + 1] - 1) < 1e-5F);
    assert_false(tile_ssygst(COL, 2, 'L', 2, b, ld, a, ld) ||
                 tile_slansy(COL, '1', 'L', 2, b, ld, &norm) ||
                 tile_spocon(COL, 'L', 2, a, ld, 12, &rcond));
    assert_true(fabsf(norm - 12) < 1e-4F && fabsf(rcond - 0.25F) < 1e-5F);
    assert_false(tile_spstrf(COL, 'L', 2, b, ld, piv, &rank, -1));
    assert_true(piv[0] == 2 && fabsf(b[0] - 3) + fabsf(b[1] - 1) + fabsf(b[ld + 1] - 2) < 1e-5F);
    b[0] = b[1] = 0, b[ld + 1] = 6;
    assert_false(tile_spotrf_adjoint(COL, 'L', 2, a, ld, b, ld));
    assert_true(fabsf(b[0] - 0.25F) + fabsf(b[1] + 0.5F) + fabsf(b[ld + 1] - 1) < 1e-5F);
    a[ld] = 0;
    assert_false(tile_ssyrk(COL, 'L', 'N', 2, 2, 1, a, ld, 0, b, ld));
    assert_true(fabsf(b[1] - 2) + fabsf(b[ld + 1] - 10) < 1e-4F);
    munmap(a, bytes);
}
