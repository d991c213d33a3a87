/* Hard inputs and known answers for the routines that work with a factor. */
#include "fixture.h"

enum { COL = TILE_COL_MAJOR };

static recipe next_recipe(uint64_t *seed, int round, const char *name, int64_t n) {
    set("TILE_NB", round % 2 ? "auto" : "24");
    return random_recipe(seed, name, n);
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

TEST_IN_ROUNDS(an_update_can_start_from_nothing, 4, 4) {
    recipe r = next_recipe(seed, round, "update", 70);
    r.k = 90;
    fixture f = fixture_create(r);
    const dense b = random_dense(seed, r.type, r.n, r.k), sum = gram_of(b);
    set_operand(&f.given, A, zeros(r.n, r.n));
    set_operand(&f.given, B, b);
    assert_int_equal(fixture_run(&f), 0);
    assert_true(backward_error(r.type, operand_of(&f.result, A), sum, sum) < 50 &&
                kept_to_its_own(&f));
}

/* A window of 50 columns slides along, so no downdate merely undoes the update before it. The limit
 * is the one that docs/routines.md states. */
TEST(a_thousand_updates_and_downdates_stay_close) {
    const int64_t n = 70, window = 50, steps = 1000;
    uint64_t seed = 5;
    for (element type = ELEMENT_S; type <= ELEMENT_Z; type += 3) {
        const dense x = random_dense(&seed, type, n, window + steps),
                    base = generated(MATERN, type, n, 1);
        const dense start = sum_of(1, base, 1, gram_of(block_of(x, 0, 0, n, window))),
                    end = sum_of(1, base, 1, gram_of(block_of(x, 0, steps, n, window)));
        fixture f =
            fixture_create(in_memory((recipe){"update", type, n, .k = x.cols}, device_memory()));
        set_operand(&f.given, A, cholesky_of(start));
        set_operand(&f.given, B, x);
        fixture_send(&f);
        routine_call step = f.placed;
        step.k = 1;
        for (int64_t i = 0; i < 2 * steps; i++) {
            step.routine = routine_named(i % 2 ? "downdate" : "update");
            step.b = view_cols(f.placed.b, i / 2 + (i % 2 ? 0 : window), 1);
            assert_int_equal(run_tile(&step), 0);
        }
        fixture_fetch(&f);
        const double error = backward_error(type, operand_of(&f.result, A), end, end);
        print_message("backward error: %.0f u\n", error);
        assert_true(error <= 400 && kept_to_its_own(&f));
    }
}

/* For f(A) = Re tr(W^H chol(A)), whose gradient by the factor is W. */
TEST_IN_ROUNDS(the_adjoint_matches_finite_differences, 8, 6) {
    const double step = 1e-6;
    recipe r = next_recipe(seed, round, "adjoint", 75);
    r.type = round % 4 < 2 ? ELEMENT_D : ELEMENT_Z;
    fixture f = fixture_create(r);
    const dense a = hermitian_of(operand_of(&f.given, ORIGINAL)), w = operand_of(&f.given, B),
                direction = hermitian_of(random_dense(seed, r.type, r.n, r.n));
    const dense change = sum_of(0.5 / step, cholesky_of(sum_of(1, a, step, direction)), -0.5 / step,
                                cholesky_of(sum_of(1, a, -step, direction)));
    assert_int_equal(fixture_run(&f), 0);
    const dense gradient = hermitian_of(operand_of(&f.result, B));
    double expected = 0, found = 0;
    for (int64_t i = 0; i < r.n * r.n; i++) {
        expected += creal(conj(w.entries[i]) * change.entries[i]);
        found += creal(conj(gradient.entries[i]) * direction.entries[i]);
    }
    assert_true(fabs(found - expected) < 1e-6 * fabs(expected));
}

TEST_IN_ROUNDS(pstrf_takes_the_same_pivots_and_rank_as_lapack, 6, 7) {
    recipe r = next_recipe(seed, round, "pstrf", 150);
    r.type = round % 4 < 2 ? ELEMENT_D : ELEMENT_Z;
    fixture ours = fixture_create(r), theirs = fixture_create(r);
    const dense a = gram_of(random_dense(seed, r.type, r.n, 2 * r.n));
    set_operand(&ours.given, A, a);
    set_operand(&theirs.given, A, a);
    ours.placed.tolerance = theirs.result.tolerance = round % 3 ? 20 : -1;
    assert_int_equal(fixture_run(&ours), fixture_run_peer(&theirs));
    const int rank = theirs.result.rank;
    assert_int_equal(ours.result.rank, rank);
    assert_true(same_bits(&ours.result, &theirs.result, X) && kept_to_its_own(&ours));
    assert_true(distance(block_of(operand_of(&ours.result, A), 0, 0, r.n, rank),
                         block_of(operand_of(&theirs.result, A), 0, 0, r.n, rank)) < 1e-10);
}
