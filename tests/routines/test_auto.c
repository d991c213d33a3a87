/* TILE_MATH=auto keeps LAPACK's bound entry by entry, in whichever arithmetic its guard allows. */
#include "fixture.h"

static double share_of(tile_arithmetic arithmetic) {
    return tile_last_report()->shares[arithmetic];
}

/* The share of the arithmetic that needs the guard's consent. */
static double guarded_share(void) {
    return share_of(TILE_FP16_PAIRS) + share_of(TILE_INT8);
}

static void assert_refused(element type) {
    assert_true(guarded_share() == 0 && element_is_single(type) == (share_of(TILE_TF32_PAIRS) > 0));
    assert_mentions(tile_last_report()->math_detail,
                    element_is_single(type) ? "for FP16" : "for INT8");
}

/* On a GPU, every other lap of the four precisions takes the kernels of other cards. */
static void force(int round, int64_t nb) {
    set("TILE_MATH", "auto-always");
    set_number("TILE_PORTABLE", round / 4 % 2);
    set_number("TILE_NB", nb);
}

static recipe plain_recipe(uint64_t *seed, const char *name, int round, int64_t n, int64_t k) {
    recipe r = random_recipe(seed, name, n);
    r.type = (element)(round % 4);
    r.kind = MATERN8;
    r.k = k;
    r.varied = r.upper = false;
    r.side = r.trans = 0;
    return r;
}

/* The largest |c - a b^H| / (|a| |b^H|) in units of the roundoff, or only in the lower triangle. */
static double entrywise_distance(element type, dense c, dense a, dense b, bool lower) {
    const dense x = operated(a, 'T'), y = operated(b, 'C'),
                sizes[] = {magnitudes_of(x), magnitudes_of(y)};
    double worst = 0;
    for (int64_t j = 0; j < c.cols; j++)
        for (int64_t i = lower ? j : 0; i < c.rows; i++) {
            long double re = -creal(*dense_at(c, i, j)), im = -cimag(*dense_at(c, i, j)), terms = 0;
            for (int64_t k = 0; k < a.cols; k++) {
                const long double complex p = *dense_at(x, k, i), q = *dense_at(y, k, j);
                re += creall(p) * creall(q) - cimagl(p) * cimagl(q);
                im += creall(p) * cimagl(q) + cimagl(p) * creall(q);
                terms += (long double)creal(*dense_at(sizes[0], k, i)) *
                         creal(*dense_at(sizes[1], k, j));
            }
            const double divisor = creal(*dense_at(sizes[1], min64(j, a.cols - 1), j));
            worst = worse(worst, entrywise_error(type, hypotl(re, im), terms, divisor));
        }
    return worst;
}

/* Runs potrf, and returns its error as a share of LAPACK's bound. */
static double factor_error(fixture *f) {
    assert_int_equal(fixture_run(f), 0);
    const dense l = operand_of(&f->result, A);
    return entrywise_distance(f->given.type, operand_of(&f->given, A), l, l, true) /
           (double)(l.rows + 1);
}

TEST_IN_ROUNDS(the_bound_holds_on_every_generator, 4 * GENERATORS, 1) {
    force(round, 32 * draw(seed, 1, 2));
    recipe r =
        random_recipe(seed, "potrf", is_on_gpu() ? draw(seed, 300, 420) : draw(seed, 140, 200));
    r.type = (element)(round % 4);
    r.kind = (generator)(round / 4);
    fixture f = fixture_create(r);
    assert_true(factor_error(&f) <= 1);
    assert_right(&f);
}

static fixture coupled(recipe r) {
    const fixture f = fixture_create(r);
    couple_rows(&f);
    return f;
}

TEST_IN_ROUNDS(the_guard_allows_a_matrix_whose_rows_all_meet, 8, 50) {
    force(round, 32);
    fixture f = coupled(plain_recipe(seed, "potrf", round, is_on_gpu() ? 600 : 200, 0));
    assert_true(factor_error(&f) <= 1 && guarded_share() > 0.3);
    assert_string_equal(tile_last_report()->math_detail, "");
}

typedef enum { CLUSTERS, GRADED, HUGE_ENTRY, HARD_KINDS } hard_kind;

/* Far below what either arithmetic's fixed step can hold. */
static double tiny(element type) {
    return element_is_single(type) ? 1e-14 : 1e-24;
}

/* Makes a covariance into two clusters that barely touch, grades each row away from the diagonal,
 * or gives a late row a huge diagonal entry. Each keeps it positive definite. */
static void harden(const fixture *f, hard_kind kind) {
    const dense a = operand_of(&f->given, A);
    const double small = tiny(f->given.type);
    for (int64_t j = 0; j < a.cols; j++)
        for (int64_t i = j; i < a.rows; i++)
            *dense_at(a, i, j) *= kind == CLUSTERS ? ((i + j) % 2 ? small : 1)
                                  : kind == GRADED
                                      ? pow(small, 2 * (double)(i - j) / (double)a.rows)
                                  : i == j && i == a.rows - 3 ? 1 / (small * small)
                                                              : 1;
    set_operand(&f->given, A, a);
}

/* Emulation without a guard shows that these inputs do defeat a fixed step. */
TEST_IN_ROUNDS(the_guard_refuses_entries_that_a_fixed_step_would_lose, 4 * HARD_KINDS, 100) {
    force(round, 32);
    fixture f = coupled(plain_recipe(seed, "potrf", round, 170, 0));
    harden(&f, (hard_kind)(round / 4));
    assert_true(factor_error(&f) <= 1);
    assert_refused(f.given.type);
    set("TILE_MATH", "emulated-always");
    assert_true(factor_error(&f) > 1000);
}

/* From column `first` on, row i is large only in the columns of its own parity. */
static dense interleaved(element type, dense m, int64_t first, double small) {
    for (int64_t k = first; k < m.cols; k++)
        for (int64_t i = (k + 1) % 2; i < m.rows; i += 2)
            *dense_at(m, i, k) *= small;
    return rounded(m, type);
}

/* Runs syrk, trmm or trsm on x, and returns its error as a share of BLAS's bound. */
static double product_error(recipe r, dense l, dense x) {
    fixture f = fixture_create(r);
    set_operand(&f.given, A, l);
    set_operand(&f.given, B, x);
    f.placed.beta = 0;
    assert_int_equal(fixture_run(&f), 0);
    assert_true(kept_to_its_own(&f));
    const dense result = operand_of(&f.result, result_operand(f.given.routine));
    if (is_among(r.routine, "syrk"))
        return entrywise_distance(r.type, result, x, x, true) / (double)r.k;
    const bool solves = is_among(r.routine, "trsm");
    return entrywise_distance(r.type, solves ? x : result, l, operated(solves ? result : x, 'C'),
                              false) /
           (double)r.n;
}

TEST_IN_ROUNDS(products_keep_the_bound_whatever_the_guard_finds, 24, 200) {
    force(round, 32);
    const bool hard = round >= 12;
    const recipe r = plain_recipe(seed, among("syrk trmm trsm", round / 4), round, 200, 130);
    dense l = scaled(0.1, lower_of(random_dense(seed, r.type, r.n, r.n))),
          x = random_dense(seed, r.type, r.n, r.k);
    l = interleaved(r.type, sum_of(1, l, 1, identity(r.n)), hard ? 0 : r.n, tiny(r.type));
    x = interleaved(r.type, x, hard ? 0 : r.k, tiny(r.type));
    assert_true(product_error(r, l, x) <= 1);
    assert_true(!hard || guarded_share() == 0);
    /* A triangle this small goes whole, and then in TF32. */
    assert_true(guarded_share() + share_of(TILE_TF32_PAIRS) > 0 ||
                (hard && !element_is_single(r.type)));
    set("TILE_MATH", "emulated-always");
    assert_true(!hard || product_error(r, l, x) > 1000);
}

/* `emulated` keeps the usual moduli, which shows that `auto` took more. */
TEST_IN_ROUNDS(a_product_that_is_a_few_bits_short_takes_more_moduli, 8, 250) {
    force(round, 32);
    recipe r = plain_recipe(seed, "syrk", round, 200, 130);
    r.type = round % 2 ? ELEMENT_Z : ELEMENT_D;
    set_number("TILE_NB", r.n); /* one product, whose sums are whole */
    const dense x =
        interleaved(r.type, random_dense(seed, r.type, r.n, r.k), 0, round % 2 ? 1e-2 : 1e-3);
    const double error = product_error(r, zeros(r.n, r.n), x);
    assert_true(error <= 1 && share_of(TILE_INT8) > 0.5);
    assert_string_equal(tile_last_report()->math_detail, "");
    set("TILE_MATH", "emulated-always");
    assert_true(product_error(r, zeros(r.n, r.n), x) > 4 * error);
}

/* The factor goes in two slabs, of which the guard refuses the second. */
TEST_IN_ROUNDS(a_refusal_halfway_leaves_the_rest_to_the_next_arithmetic, 8, 300) {
    force(round, 32);
    const recipe r = in_memory(plain_recipe(seed, "syrk", round, 24, 9216), MEMORY_DEVICE);
    set_number("TILE_NB", r.n);
    const dense x =
        interleaved(r.type, random_dense(seed, r.type, r.n, r.k), r.k / 2, tiny(r.type));
    assert_true(product_error(r, zeros(r.n, r.n), x) <= 0.01);
    assert_true(guarded_share() > 0.3 && guarded_share() < 0.6);
    assert_mentions(tile_last_run(), "because some entries are too small");
}

/* The factor's last rows are too unlike for INT8, and potri starts with them. */
TEST_IN_ROUNDS(products_after_a_refused_one_are_still_tried, 2, 350) {
    force(round, 32);
    recipe r = in_memory(plain_recipe(seed, "potri", 1, 256, 1), MEMORY_DEVICE);
    const dense full = scaled(0.05, lower_of(random_dense(seed, r.type, r.n, r.n)));
    const dense l = sum_of(1, interleaved(r.type, full, r.n / 2, tiny(r.type)), 1, identity(r.n));
    fixture f = fixture_create(r);
    set_operand(&f.given, A, l);
    assert_int_equal(fixture_run(&f), 0);
    const dense expected = lower_of(inverse_from_factor(l));
    assert_true(distance(operand_of(&f.result, A), expected) <=
                64 * unit_roundoff(r.type) * size_of(expected));
    assert_mentions(tile_last_report()->math_detail, "for INT8");
    assert_true(share_of(TILE_INT8) > 0.25);
}

TEST_IN_ROUNDS(every_routine_is_right_in_any_form, 80, 400) {
    force(round, draw(seed, 15, 40));
    recipe r = random_recipe(
        seed, among("trsm trmm syrk adjoint sygst potrs posv trtri lauum potri", round),
        draw(seed, 70, 130));
    r.k = draw(seed, 20, 90);
    assert_works(r);
}

/* Several blocks each way in the GPU's kernels, and several pieces of each factor. */
TEST_IN_ROUNDS(large_products_of_pairs_go_in_pieces, 24, 500) {
    if (!is_on_gpu())
        skip();
    force(round, round % 3 == 2 ? 96 : 512);
    recipe r = random_recipe(seed, among("syrk trtrs trmm", round), round % 3 ? 900 : 2300);
    r.type = round % 2 ? ELEMENT_C : ELEMENT_S;
    r.k = round % 3 == 1 ? 4500 : draw(seed, 70, 460);
    r.kind = DOMINANT;
    r.varied = round % 3 == 2;
    assert_works(in_memory(r, MEMORY_DEVICE));
    assert_true(r.varied || share_of(TILE_FP16_PAIRS) + share_of(TILE_TF32_PAIRS) > 0);
}

TEST_IN_ROUNDS(an_asynchronous_call_takes_only_what_the_device_can_choose, 8, 600) {
    force(round, 32);
    const recipe r = in_memory(plain_recipe(seed, "potrf", round, 170, 0), MEMORY_DEVICE);
    fixture f = coupled(in_queue(r));
    if (round >= 4)
        harden(&f, CLUSTERS);
    assert_true(factor_error(&f) <= 1);
    assert_int_equal(share_of(TILE_EITHER_PAIRS) > 0, element_is_single(r.type));
    if (!element_is_single(r.type))
        assert_mentions(tile_last_run(), "(native because an asynchronous call cannot wait");
}

/* Subnormal entries of A give some of L, which must be kept as they are in floating point. */
TEST_IN_ROUNDS(subnormal_entries_are_not_flushed, 8, 700) {
    force(round, 32);
    fixture f = fixture_create(plain_recipe(seed, "potrf", round, 140, 0));
    const dense a = operand_of(&f.given, A);
    for (int64_t j = 0; j < a.cols; j++)
        for (int64_t i = j + 1; i < a.rows; i += 2)
            *dense_at(a, i, j) *= element_is_single(f.given.type) ? 0x1p-130 : 0x1p-1026;
    set_operand(&f.given, A, a);
    assert_true(factor_error(&f) <= 1);
    assert_refused(f.given.type);
}

static bool is_in_core(void) {
    return !tile_last_report()->out_of_core && !tile_last_report()->host_reason;
}

/* The cap falls until native arithmetic has to stream, or for a device array to give up. */
TEST_IN_ROUNDS(memory_that_holds_the_native_plan_is_enough, 4, 800) {
    force(round, 32);
    fixture f = coupled(in_memory(plain_recipe(seed, "posv", round, 200, 40),
                                  round % 3 ? MEMORY_PAGEABLE : MEMORY_DEVICE));
    int fast = 0, slow = 0;
    for (int64_t cap = 8 << 20;; cap = cap * 2 / 3) {
        set_number("TILE_DEVICE_MEMORY", cap);
        set("TILE_MATH", "native");
        if (fixture_run(&f) || !is_in_core())
            break;
        set("TILE_MATH", "auto-always");
        assert_int_equal(fixture_run(&f), 0);
        assert_true(is_in_core());
        assert_right(&f);
        fast += guarded_share() > 0;
        slow += strstr(tile_last_report()->math_detail, "do not fit") != NULL;
    }
    assert_true(fast > 0 && slow > 0);
}

/* The orders are the least from which each precision gains. */
TEST_IN_ROUNDS(the_default_takes_it_for_a_large_covariance, 4, 900) {
    static const int64_t orders[] = {8192, 12288, 6144, 8192};
    if (!is_on_gpu() || tile_device_count(NULL) > 1)
        skip();
    fixture f = fixture_create(
        in_memory(plain_recipe(seed, "potrf", round, orders[round], 0), MEMORY_DEVICE));
    assert_int_equal(fixture_run(&f), 0);
    /* In real single precision the last panel is about half of the work, and takes TF32 pairs. */
    assert_true(guarded_share() > (round ? 0.5 : 0.45));
    assert_true(round || guarded_share() + share_of(TILE_TF32_PAIRS) > 0.95);
    assert_string_equal(tile_last_report()->math_detail, "");
    const verdict v = verdict_of(&f);
    assert_true(v.right && v.entrywise <= 100);
}
