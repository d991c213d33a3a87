/* The check that the benchmark and the other tests rely on. */
#include "equations.h"
#include "error_norm.h"
#include "exercise.h"
#include "operands.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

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

/* A first column c that is too long by e adds (2 e + e^2) c c^H, whose norm is known. */
static void the_error_s_norm_is_that_of_a_planted_one(void **state) {
    (void)state;
    const double excess = 0x1p-20;
    for (uint64_t seed = 1, round = 0; round < 6; round++) {
        recipe r = random_recipe(&seed, 150);
        r.type = round % 2 ? ELEMENT_Z : ELEMENT_D;
        specimen s = specimen_create(r);
        assert_int_equal(call_lapacke(s.host), 0);
        assert_true(error_norm(&s.in, s.host) < 100);
        double expected = 0;
        for (int64_t i = 0; i < r.n; i++) {
            number x = get_entry(s.host, i, 0);
            expected += 2 * excess * pow(hypot(x.re, x.im) / sqrt(input_entry(&s.in, i, i).re), 2);
            set_entry(s.host, i, 0, number_times(x, (number){1 + excess, 0}));
        }
        assert_true(fabs(error_norm(&s.in, s.host) * unit_roundoff(r.type) / expected - 1) < 1e-5);
        specimen_destroy(&s);
    }
}

/* For a square G of unit variance, tr A is near n^2, and tr A^2 near 2 n^3. */
static void a_wishart_matrix_has_its_moments(void **state) {
    (void)state;
    const int64_t n = 201;
    for (element type = ELEMENT_D; type <= ELEMENT_Z; type += 2) {
        dense a = generated(WISHART, type, n, 1);
        double trace = 0;
        for (int64_t i = 0; i < n; i++)
            trace += creal(*dense_at(a, i, i));
        assert_true(fabs(trace / pow((double)n, 2) - 1) < 0.03);
        assert_true(fabs(pow(size_of(a), 2) / pow((double)n, 3) - 2) < 0.1);
        dense_free_all();
    }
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
    for (uint64_t seed = 1, round = 0; round < 4 * (uint64_t)EXERCISED_ROUTINES; round++) {
        exercise_recipe r = random_exercise(&seed, (routine)(round % EXERCISED_ROUTINES), 40);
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

static void columns_that_cancel_in_the_probe_are_no_fault(void **state) {
    (void)state;
    const double sign = copysign(1, uniform(0)) * copysign(1, uniform(1));
    double a = 3, x[] = {1, -sign * (1 + 0x1p-30)}, b[] = {nextafter(3, 4), 3 * x[1]};
    const view matrix = view_packed(&a, ELEMENT_D, 1, 1), sides = view_packed(b, ELEMENT_D, 1, 2);
    assert_true(solve_ratio(matrix, sides, view_packed(x, ELEMENT_D, 1, 2), ONE_PROBE) < 2);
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
    for (uint64_t seed = 1, round = 0; round < 8 * (uint64_t)FORMULAS; round++) {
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

static view copy_of(view v) {
    char *data = allocate(view_storage(v), 1);
    v.data = v.data ? memcpy(data, v.data, (size_t)view_storage(v)) : data;
    return v;
}

/* The outcome of the host's routine, or of tile's where the host has none. */
static invocation carried_out(invocation given) {
    invocation c = given;
    c.in = copy_of(given.in);
    c.out = copy_of(given.out);
    view result = c.out;
    if (c.op->writes == LAST_ROWS) {
        c.out = view_rows(c.in, c.n - c.k, c.k);
        for (int64_t i = 0; i < c.k * c.n; i++)
            set_entry(c.out, i % c.k, i / c.k, get_entry(given.out, i % c.k, i / c.k));
    }
    c.info = spares_potrf(c.op) ? c.op->tile(&c) : run_on_host(&c);
    for (int64_t i = 0; c.op->writes == LAST_ROWS && i < c.k * c.n; i++)
        set_entry(result, i % c.k, i / c.k, get_entry(c.out, i % c.k, i / c.k));
    free(c.in.data);
    c.in = given.in;
    c.out = result;
    return c;
}

typedef enum {
    NEGATED,
    DOUBLED,
    LEFT_AS_GIVEN,
    CONJUGATED,
    ROWS_SWAPPED,
    COLUMNS_SWAPPED,
    ONE_WRONG_ENTRY,
    MISTAKES
} mistake;

static number mistaken_entry(mistake m, view right, view given, int64_t i, int64_t j) {
    number x = get_entry(right, i, j);
    int64_t last = right.rows - 1;
    switch (m) {
    case NEGATED:
        return (number){-x.re, -x.im};
    case DOUBLED:
        return (number){2 * x.re, 2 * x.im};
    case LEFT_AS_GIVEN:
        return get_entry(given, i, j);
    case CONJUGATED:
        return (number){x.re, -x.im};
    case ROWS_SWAPPED:
        return get_entry(right, i >= last - 1 && j < last ? 2 * last - 1 - i : i, j);
    case COLUMNS_SWAPPED:
        return get_entry(right, i, j < 2 && i > 0 ? 1 - j : j);
    default:
        return (number){i == last && j == 1 ? x.re + 1 + fabs(view_real(right, 0, 0)) : x.re, x.im};
    }
}

static bool passes(invocation c, view given) {
    return c.op->ratio(&c, given) < PASSING_RATIO;
}

static bool passes_with(mistake m, invocation c, view given) {
    view right = c.out;
    c.out = copy_of(right);
    for (int64_t j = 0; j < right.cols; j++)
        for (int64_t i = 0; i < right.rows; i++)
            set_entry(c.out, i, j, mistaken_entry(m, right, given, i, j));
    c.value *= m == NEGATED ? -1 : m == DOUBLED ? 2 : 0.5;
    bool passed = passes(c, given);
    free(c.out.data);
    return passed;
}

static void assert_wrong_pivots_are_caught(invocation c, view given) {
    int *last = &c.pivots[c.n - 1], kept = *last;
    c.rank--;
    c.info = 1;
    assert_true(c.op->writes == THE_MATRIX || !passes(c, given));
    c.rank++;
    c.info = c.rank == c.n;
    assert_false(passes(c, given));
    c.info = !c.info;
    *last = c.pivots[1];
    assert_false(passes(c, given));
    c.pivots[1] = kept;
    assert_false(passes(c, given));
}

static void assert_mistakes_are_caught(invocation given, int round) {
    invocation c = carried_out(given);
    if (!passes(c, given.out))
        fail_msg("round %d: a right %s has the ratio %g", round, c.op->name,
                 c.op->ratio(&c, given.out));
    for (mistake m = NEGATED; m < MISTAKES; m++)
        if ((m != CONJUGATED || element_is_complex(c.out.type)) && passes_with(m, c, given.out))
            fail_msg("round %d: %s passes with mistake %d", round, c.op->name, (int)m);
    if (c.pivots)
        assert_wrong_pivots_are_caught(c, given.out);
    free(c.out.data);
    free(c.pivots);
}

static void every_operation_s_ratio_catches_a_wrong_sign_scale_or_index(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 32; round++) {
        input in = input_generated(round / 4 % 2 ? MATERN : DOMINANT, (element)(round % 4), 70, 1);
        operands s = {&in, round / 8 % 2 ? TILE_ROW_MAJOR : TILE_COL_MAJOR, round / 16,
                      .padding = 3};
        for (const operation *op = operations; op < operations + OPERATIONS; op++) {
            char side = "LR"[draw(&seed, 0, 1)], trans = "NTC"[draw(&seed, 0, 2)];
            assert_mistakes_are_caught(invocation_on(&s, op, 5, side, trans), round);
        }
        operands_free(&s);
        input_free(&in);
    }
}

static void a_tolerance_explains_a_bad_pivot_only_in_a_nearly_singular_matrix(void **state) {
    (void)state;
    input easy = input_generated(DOMINANT, ELEMENT_D, 200, 1),
          smooth = input_generated(GAUSSIAN, ELEMENT_D, 200, 1);
    input_set_condition(&smooth, 1e10);
    assert_false(tolerance_explains(&easy, 150, 1e-4));
    assert_true(tolerance_explains(&smooth, 150, 1e-4));
    assert_false(tolerance_explains(&smooth, 150, 1e-13));
    input_free(&easy);
    input_free(&smooth);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_wrong_entry_anywhere_is_caught),
        cmocka_unit_test(a_wrong_sign_is_caught),
        cmocka_unit_test(a_tolerance_explains_a_bad_pivot_only_in_a_nearly_singular_matrix),
        cmocka_unit_test(every_routine_s_ratio_catches_one_wrong_entry),
        cmocka_unit_test(columns_that_cancel_in_the_probe_are_no_fault),
        cmocka_unit_test(an_inverse_of_the_wrong_sign_or_scale_is_caught),
        cmocka_unit_test(every_operation_s_ratio_catches_a_wrong_sign_scale_or_index),
        cmocka_unit_test(the_error_s_norm_is_that_of_a_planted_one),
        cmocka_unit_test(a_wishart_matrix_has_its_moments),
        cmocka_unit_test(the_log_determinant_does_not_overflow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
