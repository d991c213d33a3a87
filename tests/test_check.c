/* The check that the benchmark and the other tests rely on. */
#include "exercise.h"

#include <math.h>

static void one_wrong_entry_anywhere_is_caught(void **state) {
    (void)state;
    for (uint64_t seed = 1, round = 0; round < 32; round++) {
        specimen s = specimen_create(random_recipe(&seed, 300));
        assert_int_equal(call_lapacke(s.host), 0);
        assert_true(check_factor(&s.in, s.host).right);
        int64_t row = draw(&seed, 0, 299), col = draw(&seed, 0, row);
        number entry = get_entry(s.host, row, col);
        double size = element_is_single(s.recipe.type) ? 0.1 : 1e-6;
        entry.re += round % 8 ? size * sqrt(input_entry(&s.in, row, row).re) : (double)NAN;
        set_entry(s.host, row, col, entry);
        assert_false(check_factor(&s.in, s.host).right);
        specimen_destroy(&s);
    }
}

/* This keeps every row's length, and the row is not in the sample, so only the residual can tell.
 */
static void a_wrong_sign_is_caught(void **state) {
    (void)state;
    specimen s = specimen_create((recipe){ELEMENT_D, 960, .kind = DOMINANT});
    assert_int_equal(call_lapacke(s.host), 0);
    set_entry(s.host, 504, 3, (number){-view_real(s.host, 504, 3), 0});
    verdict v = check_factor(&s.in, s.host);
    assert_true(v.error < 32 && !v.right);
    specimen_destroy(&s);
}

static void the_log_determinant_does_not_overflow(void **state) {
    (void)state;
    static double entries[400][400];
    view a = view_packed(entries, ELEMENT_D, 400, 400);
    for (int i = 0; i < 400; i++)
        entries[i][i] = 10;
    specimen s =
        specimen_of((recipe){ELEMENT_D, 400, .kind = FROM_FILE}, input_stored(a, ELEMENT_D));
    assert_int_equal(call_lapacke(s.host), 0);
    assert_true(fabs(check_factor(&s.in, s.host).logdet - 400 * log(10)) < 1e-11);
    specimen_destroy(&s);
}

static void every_routine_s_ratio_catches_one_wrong_entry(void **state) {
    (void)state;
    for (uint64_t seed = 1, round = 0; round < 4 * (uint64_t)ROUTINES; round++) {
        exercise_recipe r = random_exercise(&seed, (routine)(round % ROUTINES), 40);
        r.a.kind = DOMINANT;
        r.unit = false;
        exercise e = exercise_create(r);
        exercise_send(&e);
        assert_int_equal(run_lapacke(&e.placed), 0);
        exercise_fetch(&e);
        thoroughness how = round % 2 ? ONE_PROBE : EVERY_COLUMN;
        assert_true(ratio_of(e.matrix, &e.given, &e.result, how) < PASSING_RATIO);
        view first = r.routine == RUN_MIXED ? e.result.x : r.nrhs ? e.result.b : e.result.a;
        view last = member_of_batch(first, e.result.count - 1);
        set_entry(last, 30, 0, (number){view_real(last, 30, 0) + view_real(last, 0, 0), 0});
        assert_false(ratio_of(e.matrix, &e.given, &e.result, how) < PASSING_RATIO);
        exercise_destroy(&e);
    }
}

typedef struct {
    double factor;
    int64_t first_row, last_col; /* of the entries that it multiplies */
} fault;

static void multiply_by(view x, fault f, double factor) {
    for (int64_t j = 0; j <= f.last_col; j++)
        for (int64_t i = max64(j, f.first_row); i < x.rows; i++) {
            number entry = get_entry(x, i, j);
            set_entry(x, i, j, (number){factor * entry.re, factor * entry.im});
        }
}

/* LAPACK's own ratio passes these wherever n times the condition number nears 1 / u. */
static void an_inverse_of_the_wrong_sign_or_scale_is_caught(void **state) {
    (void)state;
    enum { N = 400 };
    static const fault faults[] = {
        {-1, 0, N - 1}, {2, 0, N - 1}, {0.5, 0, N - 1}, {-1, N / 2, N / 2 - 1}};
    for (uint64_t seed = 1, round = 0; round < 8 * (uint64_t)GENERATORS; round++) {
        exercise_recipe r = random_exercise(&seed, round % 2 ? RUN_POTRI : RUN_TRTRI, N);
        r.a.type = (element)(round / 2 % 4);
        r.a.kind = (generator)(round / 8);
        r.unit = false;
        exercise e = exercise_create(r);
        exercise_send(&e);
        assert_int_equal(run_lapacke(&e.placed), 0);
        exercise_fetch(&e);
        assert_true(ratio_of(e.matrix, &e.given, &e.result, ONE_PROBE) < PASSING_RATIO);
        for (const fault *f = faults; f < faults + sizeof faults / sizeof *faults; f++) {
            multiply_by(e.result.a, *f, f->factor);
            if (ratio_of(e.matrix, &e.given, &e.result, ONE_PROBE) < PASSING_RATIO)
                fail_msg("round %d: fault %d passes", (int)round, (int)(f - faults));
            multiply_by(e.result.a, *f, 1 / f->factor);
        }
        exercise_destroy(&e);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_wrong_entry_anywhere_is_caught),
        cmocka_unit_test(a_wrong_sign_is_caught),
        cmocka_unit_test(every_routine_s_ratio_catches_one_wrong_entry),
        cmocka_unit_test(an_inverse_of_the_wrong_sign_or_scale_is_caught),
        cmocka_unit_test(the_log_determinant_does_not_overflow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
