/* A failure at each back-end call in turn, on watched simulated devices. */
#include "fixture.h"
#include "watcher.h"

#include <string.h>

typedef int operation(const specimen *s);

static int factor_as_tile_matrix(const specimen *s) {
    tile_matrix *m = NULL;
    specimen_send(s);
    int result = tile_matrix_create(&m, "sdcz"[s->recipe.type], s -> layout,
                                    uplo_of(s->host, s->layout), s -> recipe.n);
    if (!result && !(result = tile_matrix_load(m, s->array.data, s->array.ld)) &&
        !(result = tile_matrix_potrf(m)))
        result = tile_matrix_read(m, s->array.data, s->array.ld);
    tile_matrix_destroy(m);
    specimen_fetch(s);
    return result;
}

/* Returns how many back-end calls the run made. */
static int64_t run_with(mischief plan, recipe r, int bad_pivot, operation *factor) {
    watch((mischief){0});
    tested_backend()->select(0);
    specimen s = specimen_create(r);
    s.in.bad_pivot = bad_pivot;
    input_write(&s.in, s.host, 0, 0);
    watch(plan);
    int result = factor(&s);
    observations seen = observed();
    if (result >= 0 || (r.memory == MEMORY_PAGEABLE && factor == specimen_factor)) {
        assert_int_equal(result, bad_pivot);
        assert_factor(&s, bad_pivot ? bad_pivot - 1 : r.n);
    } else {
        assert_int_equal(result, TILE_ERROR_DEVICE);
        assert_mentions(tile_last_error(), "injected failure");
        assert_true(sentinel_intact(&s));
    }
    assert_int_equal(seen.races + unfinished_accesses(), 0);
    assert_int_equal(tile_context_release(NULL), 0);
    specimen_destroy(&s);
    assert_int_equal(live_objects(), 0);
    assert_int_equal(count_of(TILE_COUNT_BYTES_HELD, TILE_DEVICE_ALL), 0);
    return seen.calls;
}

static void fail_each_call(mischief plan, recipe r, int bad_pivot, operation *factor) {
    int64_t calls = run_with(plan, r, bad_pivot, factor);
    assert_true(calls > 50);
    for (plan.fail_at = 1; plan.fail_at <= calls; plan.fail_at++)
        for (plan.failure = FAIL_ONCE; plan.failure < FAILURE_KINDS; plan.failure++)
            run_with(plan, r, bad_pivot, factor);
}

TEST(a_pageable_array_is_always_finished) {
    set("TILE_NB", "12");
    fail_each_call((mischief){0}, (recipe){ELEMENT_D, 45, .kind = MATERN}, 0, specimen_factor);
    assert_true(count_of(TILE_COUNT_RECOVERIES, TILE_DEVICE_HOST) > 100);
}

/* The diagonal tile itself moves in pieces, so the host takes over in the middle of one. */
TEST(so_is_one_whose_panel_is_half_written) {
    set("TILE_DEVICES", "sim");
    set("TILE_NB", "48");
    fail_each_call((mischief){.refuse_pinning = true}, (recipe){ELEMENT_Z, 100, .upper = true}, 0,
                   specimen_factor);
}

TEST(and_one_that_is_out_of_core) {
    set("TILE_DEVICES", "sim");
    set("TILE_NB", "16");
    set("TILE_DEVICE_MEMORY", "32K");
    recipe r = {ELEMENT_S, 96, .kind = GAUSSIAN};
    run_with((mischief){0}, r, 0, specimen_factor);
    assert_mentions(tile_last_run(), "out of core");
    fail_each_call((mischief){0}, r, 0, specimen_factor);
}

TEST(a_bad_pivot_is_still_found) {
    set("TILE_NB", "16");
    set("TILE_MATH", "emulated-always");
    fail_each_call((mischief){.no_peers = true}, (recipe){ELEMENT_D, 50, .upper = true}, 0,
                   specimen_factor);
    fail_each_call((mischief){0}, (recipe){ELEMENT_D, 50, .upper = false}, 27, specimen_factor);
}

TEST(other_memory_gets_the_factor_or_an_error) {
    set("TILE_NB", "10");
    fail_each_call((mischief){0}, (recipe){ELEMENT_C, 28, .memory = MEMORY_PINNED}, 0,
                   specimen_factor);
    fail_each_call((mischief){0}, (recipe){ELEMENT_D, 28, .memory = MEMORY_DEVICE}, 0,
                   specimen_factor);
    fail_each_call((mischief){0}, (recipe){ELEMENT_D, 28, .memory = MEMORY_PAGEABLE}, 0,
                   factor_as_tile_matrix);
    set("TILE_DEVICES", "sim");
    fail_each_call((mischief){0}, (recipe){ELEMENT_S, 38, .memory = MEMORY_DEVICE}, 0,
                   specimen_factor);
}

static int64_t exercise_with(mischief plan, exercise_recipe r) {
    watch((mischief){0});
    tested_backend()->select(0);
    exercise e = exercise_create(r);
    exercise_send(&e);
    watch(plan);
    int result = run_tile(&e.placed);
    observations seen = observed();
    exercise_fetch(&e);
    if (!result || (r.a.memory == MEMORY_PAGEABLE && r.b_memory == MEMORY_PAGEABLE)) {
        assert_int_equal(result, 0);
        assert_exercise(&e);
    } else {
        assert_int_equal(result, TILE_ERROR_DEVICE);
        assert_mentions(tile_last_error(), "injected failure");
    }
    assert_int_equal(seen.races + unfinished_accesses(), 0);
    assert_int_equal(tile_context_release(NULL), 0);
    exercise_destroy(&e);
    assert_int_equal(live_objects(), 0);
    return seen.calls;
}

/* Each call fails in one of the three ways, in turn. */
static void fail_through(exercise_recipe r) {
    int64_t calls = exercise_with((mischief){.refuse_pinning = r.routine == RUN_POTRI}, r);
    assert_true(calls > 20);
    for (int64_t at = 1; at <= calls; at++)
        exercise_with((mischief){.fail_at = at,
                                 .failure = (failure_kind)(at % FAILURE_KINDS),
                                 .refuse_pinning = r.routine == RUN_POTRI},
                      r);
}

/* Each result is larger than a staging buffer, so the host takes over with some of it written. */
TEST(the_other_routines_finish_pageable_arrays_too) {
    set("TILE_NB", "24");
    fail_through(
        (exercise_recipe){RUN_POTRS, {ELEMENT_Z, 40, .upper = true, .kind = MATERN}, .nrhs = 60});
    fail_through((exercise_recipe){
        RUN_POSV, {ELEMENT_Z, 30, .row_layout = true, .kind = MATERN}, .nrhs = 40});
    fail_through((exercise_recipe){RUN_POTRI, .a = {ELEMENT_Z, 50, .upper = true, .kind = MATERN}});
    fail_through(
        (exercise_recipe){RUN_POTRF_BATCHED, {ELEMENT_D, 10, .kind = MATERN}, .count = 150});
    fail_through((exercise_recipe){RUN_MIXED, {ELEMENT_D, 30, .kind = DOMINANT}, .nrhs = 2});
}

/* posv reads an upper triangle as a conjugate. The host finishes its second panel from the first.
 */
TEST(and_a_complex_upper_system_whose_panel_is_half_written) {
    set("TILE_DEVICES", "sim");
    set("TILE_NB", "32");
    for (int row_layout = 0; row_layout < 2; row_layout++)
        fail_through((exercise_recipe){
            RUN_POSV, {ELEMENT_Z, 70, .upper = true, .row_layout = row_layout}, .nrhs = 1});
}

/* The host takes over at random points. */
TEST(and_any_other_form_in_either_arithmetic) {
    enum { FAILURES_EACH = 6 };
    for (uint64_t seed = 1, round = 0; round < 6 * (uint64_t)EXERCISED_ROUTINES; round++) {
        const routine which = (routine)(round % EXERCISED_ROUTINES);
        exercise_recipe r = random_exercise(&seed, which, is_batched(which) ? 12 : 90);
        r.a.memory = r.b_memory = r.info_memory = r.list_memory = MEMORY_PAGEABLE;
        set("TILE_DEVICES", draw(&seed, 0, 1) ? "sim" : "sim,sim");
        set("TILE_MATH", draw(&seed, 0, 2) ? "native" : "emulated-always");
        set_number("TILE_NB", draw(&seed, 24, 40));
        const int64_t calls = exercise_with((mischief){0}, r);
        for (int i = 0; i < FAILURES_EACH; i++)
            exercise_with((mischief){.fail_at = draw(&seed, 1, calls),
                                     .failure = (failure_kind)(i % FAILURE_KINDS)},
                          r);
    }
    assert_true(count_of(TILE_COUNT_RECOVERIES, TILE_DEVICE_HOST) > 200);
}

/* Each operation of an inverse is stored as it ends, so the host repeats none and skips none. */
TEST(even_out_of_core) {
    set("TILE_DEVICES", "sim");
    set("TILE_NB", "16");
    set("TILE_DEVICE_MEMORY", "26K");
    exercise_recipe r = {RUN_POTRI, .a = {ELEMENT_D, 60, .kind = MATERN}};
    exercise_with((mischief){0}, r);
    assert_mentions(tile_last_run(), "out of core");
    fail_through(r);
    set("TILE_DEVICE_MEMORY", "50K");
    r = (exercise_recipe){RUN_POSV, {ELEMENT_D, 80, .upper = true, .kind = MATERN}, .nrhs = 70};
    exercise_with((mischief){0}, r);
    assert_mentions(tile_last_run(), "out of core");
    fail_through(r);
}

TEST(and_give_device_arrays_the_result_or_an_error) {
    const recipe a = {ELEMENT_D, 30, .memory = MEMORY_DEVICE};
    set("TILE_DEVICES", "sim");
    set("TILE_NB", "16");
    fail_through((exercise_recipe){RUN_POTRS, a, .nrhs = 3});
    fail_through((exercise_recipe){RUN_POSV, a, .nrhs = 3, .b_memory = MEMORY_DEVICE});
    fail_through((exercise_recipe){RUN_MIXED, a, .nrhs = 3, .b_memory = MEMORY_DEVICE});
    fail_through((exercise_recipe){RUN_TRTRI, .a = a});
}

TEST(the_devices_serve_again_after_a_failure) {
    const recipe r = {ELEMENT_D, 100, .memory = MEMORY_PAGEABLE};
    set("TILE_NB", "16");
    watch((mischief){.fail_at = 300, .failure = FAIL_SILENTLY});
    assert_factors(r);
    assert_mentions(tile_last_run(), "sim:0,sim:1,host");
    assert_mentions(tile_last_run(), "injected failure");
    watch((mischief){0});
    assert_factors(r);
    assert_int_equal(count_of(TILE_COUNT_RECOVERIES, TILE_DEVICE_ALL), 1);
    assert_int_equal(count_of(TILE_COUNT_CALLS, TILE_DEVICE_HOST), 1);
}

TEST(refused_memory_means_less_is_used) {
    set("TILE_NB", "16");
    const recipe r = {ELEMENT_D, 400, .memory = MEMORY_PAGEABLE};
    run_with((mischief){.largest_allocation = 400000, .refuse_pinning = true}, r, 0,
             specimen_factor);
    assert_mentions(tile_last_run(), "out of core");
    assert_int_equal(count_of(TILE_COUNT_CALLS, TILE_DEVICE_HOST), 0);
    run_with((mischief){.largest_allocation = 1}, r, 0, specimen_factor);
    assert_mentions(tile_last_run(), "devices=host");
}
