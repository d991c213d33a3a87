/* A device that fails in mid-call, at one back-end call after another, on watched simulated
 * devices. The host finishes pageable arrays, other memory gets the result or an error, and nothing
 * leaks. */
#include "fixture.h"
#include "watcher.h"

/* These overwrite what the host would need to go on from, once their results start to arrive. */
static bool may_lose_its_input(const char *name) {
    return is_among(name, "sygst update downdate pstrf pstrf-low-rank");
}

/* What the next runs make negative, counting from 1, and how many runs have ended in an error. */
static int bad_pivot;
static int64_t errors;

/* Returns how many back-end calls the run made. */
static int64_t run_with(mischief plan, recipe r) {
    watch((mischief){0});
    tested_backend()->select(0);
    fixture f = fixture_create(r);
    if (bad_pivot)
        set_given(&f, bad_pivot - 1, bad_pivot - 1, -1);
    fixture_send(&f);
    watch(plan);
    const int result = fixture_call(&f);
    const observations seen = observed();
    fixture_fetch(&f);
    if (result < 0) {
        assert_error(result, TILE_ERROR_DEVICE, "injected failure");
        assert_true(f.given.routine->refines || kept_to_its_own(&f));
        if (r.memory == MEMORY_PAGEABLE && r.b_memory == MEMORY_PAGEABLE && !r.resident) {
            assert_true(may_lose_its_input(r.routine));
            assert_mentions(tile_last_error(), "partly overwritten");
        }
        errors++;
    } else if (bad_pivot) {
        assert_int_equal(result, bad_pivot);
        assert_leading_factor(&f, bad_pivot - 1);
    } else {
        assert_right(&f);
    }
    assert_int_equal(seen.races + unfinished_accesses(), 0);
    assert_int_equal(tile_context_release(NULL), 0);
    release_all();
    assert_int_equal(live_objects() + count_of(TILE_COUNT_BYTES_HELD, TILE_DEVICE_ALL), 0);
    return seen.calls;
}

/* How thoroughly calls are failed: each in every way, each in one way, or about 25 of them. */
typedef enum { IN_EVERY_WAY, EACH_ONCE, A_SAMPLE } sweep;

static void fail_calls(sweep how, mischief plan, recipe r) {
    const int64_t calls = run_with(plan, r);
    int64_t runs = errors = 0;
    assert_true(calls > (how == IN_EVERY_WAY ? 50 : 20));
    for (plan.fail_at = 1; plan.fail_at <= calls;
         plan.fail_at += how == A_SAMPLE ? 1 + calls / 25 : 1)
        for (int way = 0; way < (how == IN_EVERY_WAY ? FAILURE_KINDS : 1); way++) {
            plan.failure = (failure_kind)(++runs % FAILURE_KINDS);
            run_with(plan, r);
        }
    assert_true(errors < runs || r.memory != MEMORY_PAGEABLE || r.resident);
}

static const mischief plain, unpinned = {.refuse_pinning = true};

static int64_t recoveries(void) {
    return count_of(TILE_COUNT_RECOVERIES, TILE_DEVICE_HOST);
}

TEST(a_pageable_factorization_is_always_finished) {
    set("TILE_NB", "12");
    fail_calls(IN_EVERY_WAY, plain, (recipe){"potrf", ELEMENT_D, 45, .kind = MATERN});
    assert_true(recoveries() > 100);
}

/* The diagonal tile itself moves in pieces, so the host takes over in the middle of one. posv reads
 * an upper triangle as a conjugate, and the host finishes its second panel from the first. */
TEST(a_half_written_panel_is_finished) {
    set("TILE_DEVICES", "sim");
    set("TILE_NB", "48");
    fail_calls(IN_EVERY_WAY, unpinned, (recipe){"potrf", ELEMENT_Z, 100, .upper = true});
    set("TILE_NB", "32");
    for (int row_layout = 0; row_layout < 2; row_layout++)
        fail_calls(EACH_ONCE, plain,
                   (recipe){"posv", ELEMENT_Z, 70, 1, .upper = true, .row_layout = row_layout});
}

/* Each operation of an inverse is stored as it ends, so the host repeats none and skips none. */
TEST(a_call_that_is_out_of_core_is_finished) {
    static const char *const caps[] = {"32K", "26K", "50K"};
    static const recipe recipes[] = {{"potrf", ELEMENT_S, 96, .kind = GAUSSIAN},
                                     {"potri", ELEMENT_D, 60, .kind = MATERN},
                                     {"posv", ELEMENT_D, 80, 70, .upper = true, .kind = MATERN}};
    set("TILE_DEVICES", "sim");
    set("TILE_NB", "16");
    for (int i = 0; i < 3; i++) {
        set("TILE_DEVICE_MEMORY", caps[i]);
        run_with(plain, recipes[i]);
        assert_mentions(tile_last_run(), "out of core");
        fail_calls(i ? EACH_ONCE : IN_EVERY_WAY, i == 1 ? unpinned : plain, recipes[i]);
    }
}

TEST(an_emulated_factorization_is_finished_and_its_bad_pivot_found) {
    set("TILE_NB", "16");
    set("TILE_MATH", "emulated-always");
    fail_calls(IN_EVERY_WAY, (mischief){.no_peers = true},
               (recipe){"potrf", ELEMENT_D, 50, .upper = true});
    bad_pivot = 27;
    fail_calls(IN_EVERY_WAY, plain, (recipe){"potrf", ELEMENT_D, .n = 50});
    bad_pivot = 0;
}

TEST(other_memory_gets_the_result_or_an_error) {
    set("TILE_NB", "10");
    fail_calls(IN_EVERY_WAY, plain, (recipe){"potrf", ELEMENT_C, 28, .memory = MEMORY_PINNED});
    fail_calls(IN_EVERY_WAY, plain, (recipe){"potrf", ELEMENT_D, 28, .memory = MEMORY_DEVICE});
    fail_calls(IN_EVERY_WAY, plain, (recipe){"potrf", ELEMENT_D, 28, .resident = true});
    set("TILE_DEVICES", "sim");
    fail_calls(IN_EVERY_WAY, plain, (recipe){"potrf", ELEMENT_S, 38, .memory = MEMORY_DEVICE});
    set("TILE_NB", "16");
    for (int i = 0; i < 4; i++)
        fail_calls(EACH_ONCE, plain,
                   (recipe){among("potrs posv mixed trtri", i), ELEMENT_D, 30, 3,
                            .memory = MEMORY_DEVICE,
                            .b_memory = i ? MEMORY_DEVICE : MEMORY_PAGEABLE});
}

/* The cap leaves the devices no room, so the host has the strips, and can finish them. */
TEST(a_tile_matrix_in_host_memory_is_finished) {
    set("TILE_NB", "16");
    set("TILE_DEVICE_MEMORY", "80K");
    for (int i = 0; i < 5; i++)
        fail_calls(A_SAMPLE, plain,
                   (recipe){among("potrf potri trsm syrk update", i), ELEMENT_D, 200, 5,
                            .kind = MATERN, .resident = true});
}

enum { PACKED_ORDER = 48, PACKED_ENTRIES = PACKED_ORDER * (PACKED_ORDER + 1) / 2 };

/* Factors a dominant packed matrix, solves for the column after it, and inverts it. */
static int64_t run_packed(mischief plan, double a[PACKED_ENTRIES + PACKED_ORDER]) {
    for (int i = 0; i < PACKED_ENTRIES + PACKED_ORDER; i++)
        a[i] = cos(i) + (i < PACKED_ENTRIES && i % (PACKED_ORDER + 2) < 2 ? PACKED_ORDER : 0);
    watch(plan);
    assert_false(tile_dpftrf(TILE_COL_MAJOR, 'N', 'L', PACKED_ORDER, a) ||
                 tile_dpftrs(TILE_COL_MAJOR, 'N', 'L', PACKED_ORDER, 1, a, a + PACKED_ENTRIES,
                             PACKED_ORDER) ||
                 tile_dpftri(TILE_COL_MAJOR, 'N', 'L', PACKED_ORDER, a));
    const observations seen = observed();
    assert_int_equal(seen.races + unfinished_accesses() + tile_context_release(NULL), 0);
    return seen.calls;
}

TEST(a_packed_array_is_always_finished) {
    double expected[PACKED_ENTRIES + PACKED_ORDER], found[PACKED_ENTRIES + PACKED_ORDER];
    set("TILE_NB", "12");
    const int64_t calls = run_packed(plain, expected);
    for (int64_t at = 1; at <= calls; at += 1 + calls / 200) {
        run_packed((mischief){.fail_at = at, .failure = (failure_kind)(at % FAILURE_KINDS)}, found);
        for (int i = 0; i < PACKED_ENTRIES + PACKED_ORDER; i++)
            assert_true(fabs(found[i] - expected[i]) < 1e-16);
    }
    assert_true(recoveries() > 100);
}

/* Each result is larger than a staging buffer, so the host takes over with some of it written. */
TEST(results_that_are_partly_stored_are_finished) {
    set("TILE_NB", "24");
    fail_calls(EACH_ONCE, plain,
               (recipe){"potrs", ELEMENT_Z, 40, 60, .upper = true, .kind = MATERN});
    fail_calls(EACH_ONCE, plain,
               (recipe){"posv", ELEMENT_Z, 30, 40, .row_layout = true, .kind = MATERN});
    fail_calls(EACH_ONCE, unpinned,
               (recipe){"potri", ELEMENT_Z, 50, .upper = true, .kind = MATERN});
    fail_calls(EACH_ONCE, plain,
               (recipe){"potrf-batched", ELEMENT_D, 10, .kind = MATERN, .count = 150});
    fail_calls(EACH_ONCE, plain, (recipe){"mixed", ELEMENT_D, 30, .k = 2});
}

/* The second lap is under a cap, which is too small for those that factor and then solve. */
TEST(every_routine_is_finished_or_its_loss_is_named) {
    uint64_t seed = 2;
    set("TILE_NB", "12");
    for (int round = 0; round < 2 * routine_count(); round++) {
        recipe r = in_memory(random_recipe(&seed, in_turn(round), 40), MEMORY_PAGEABLE);
        r.k = routine_named(r.routine)->refines ? 2 : 30;
        set_number("TILE_DEVICE_MEMORY",
                   round < routine_count() || r.count || is_among(r.routine, "posv mixed")
                       ? INT32_MAX
                       : 3600 * element_size(r.type));
        if (!routine_named(r.routine)->stays_on_host)
            fail_calls(A_SAMPLE, plain, r);
    }
    assert_true(recoveries() > 200);
}

TEST(the_host_takes_over_at_random_points_in_any_form_and_arithmetic) {
    uint64_t seed = 1;
    for (int round = 0; round < 4 * routine_count(); round++) {
        const bool batched = routine_named(in_turn(round))->batching;
        const recipe r =
            in_memory(random_recipe(&seed, in_turn(round), batched ? 12 : 90), MEMORY_PAGEABLE);
        set("TILE_DEVICES", draw(&seed, 0, 1) ? "sim" : "sim,sim");
        set("TILE_MATH", math_in_turn(draw(&seed, 0, 2)));
        set_number("TILE_NB", draw(&seed, 24, 40));
        const int64_t calls = run_with(plain, r);
        for (int i = 0; i < 2 * FAILURE_KINDS; i++)
            run_with((mischief){.fail_at = draw(&seed, 1, max64(1, calls)),
                                .failure = (failure_kind)(i % FAILURE_KINDS)},
                     r);
    }
    assert_true(recoveries() > 200);
}

TEST(the_devices_serve_again_after_a_failure) {
    const recipe r = {"potrf", ELEMENT_D, .n = 100};
    set("TILE_NB", "16");
    watch((mischief){.fail_at = 300, .failure = FAIL_SILENTLY});
    assert_works(r);
    assert_mentions(tile_last_run(), "sim:0,sim:1,host");
    assert_mentions(tile_last_run(), "injected failure");
    watch((mischief){0});
    assert_works(r);
    assert_int_equal(count_of(TILE_COUNT_RECOVERIES, TILE_DEVICE_ALL), 1);
    assert_int_equal(count_of(TILE_COUNT_CALLS, TILE_DEVICE_HOST), 1);
}

TEST(refused_memory_means_less_is_used) {
    set("TILE_NB", "16");
    const recipe r = {"potrf", ELEMENT_D, .n = 400};
    run_with((mischief){.largest_allocation = 400000, .refuse_pinning = true}, r);
    assert_mentions(tile_last_run(), "out of core");
    assert_int_equal(count_of(TILE_COUNT_CALLS, TILE_DEVICE_HOST), 0);
    run_with((mischief){.largest_allocation = 1}, r);
    assert_mentions(tile_last_run(), "devices=host");
}
