/* TILE_FALLBACK=0, on watched simulated devices. */
#include "fixture.h"
#include "watcher.h"

#include <stdlib.h>

static const routine routines[] = {RUN_POTRF, RUN_POTRS, RUN_POSV,          RUN_MIXED,
                                   RUN_TRTRI, RUN_POTRI, RUN_POTRF_BATCHED, RUN_POTRS_BATCHED};
enum { ROUTINE_COUNT = sizeof routines / sizeof *routines };

static exercise_recipe sample(routine r, memory_kind memory) {
    return (exercise_recipe){r,
                             {ELEMENT_D, 40, .memory = memory},
                             .nrhs = has_rhs(r) ? 2 : 0,
                             .count = is_batched(r) ? 3 : 0,
                             .b_memory = memory};
}

/* The call gives the right answer, or `error` with its inputs untouched. Returns which. */
static bool is_refused(exercise_recipe r, mischief plan, int error, const char *cause) {
    watch((mischief){0});
    exercise e = exercise_create(r);
    exercise_send(&e);
    watch(plan);
    int result = run_tile(&e.placed);
    exercise_fetch(&e);
    if (result) {
        assert_int_equal(result, error);
        assert_mentions(tile_last_error(), cause);
        assert_mentions(tile_last_error(), "TILE_FALLBACK");
        assert_true(same_storage(e.given.a, e.result.a, e.given.count));
        assert_true(same_storage(e.given.b, e.result.b, e.given.count));
    } else {
        assert_exercise(&e);
    }
    tile_context_release(NULL);
    exercise_destroy(&e);
    return result;
}

TEST(want_of_memory_is_an_error) {
    const mischief full = {.largest_allocation = 1};
    for (int i = 0; i < ROUTINE_COUNT; i++)
        for (int on_device = 0; on_device <= !is_batched(routines[i]); on_device++) {
            exercise_recipe r = sample(routines[i], on_device ? MEMORY_DEVICE : MEMORY_PAGEABLE);
            set("TILE_FALLBACK", "1");
            assert_false(is_refused(r, full, 0, ""));
            assert_mentions(tile_last_run(), "host because");
            set("TILE_FALLBACK", "0");
            assert_true(is_refused(r, full, TILE_ERROR_MEMORY, "memory"));
        }
}

TEST(a_failed_device_is_an_error_until_a_result_is_written) {
    set("TILE_FALLBACK", "0");
    set("TILE_NB", "16");
    for (int i = 0; i < ROUTINE_COUNT; i++) {
        exercise_recipe r = sample(routines[i], MEMORY_PAGEABLE);
        assert_false(is_refused(r, (mischief){0}, 0, ""));
        int64_t calls = observed().calls, refusals = 0;
        for (int64_t at = 1; at <= calls; at += 1 + calls / 40)
            refusals += is_refused(r, (mischief){.fail_at = at, .failure = FAIL_FROM_THEN_ON},
                                   TILE_ERROR_DEVICE, "injected failure");
        assert_true(refusals > 0);
    }
    assert_true(count_of(TILE_COUNT_RECOVERIES, TILE_DEVICE_HOST) > 0);
}

static int write_nothing(int64_t row, int64_t col, int64_t rows, int64_t cols, void *block,
                         int64_t ld, void *user) {
    (void)row, (void)col, (void)rows, (void)cols, (void)block, (void)ld, (void)user;
    return 0;
}

TEST(so_is_having_no_gpu) {
    set("TILE_FALLBACK", "0");
    set("TILE_DEVICES", "auto");
    for (int i = 0; i < ROUTINE_COUNT; i++)
        assert_true(is_refused(sample(routines[i], MEMORY_PAGEABLE), (mischief){0},
                               TILE_ERROR_DEVICE, "CUDA"));
    tile_matrix *m = NULL;
    assert_int_equal(tile_matrix_create(&m, 'd', TILE_COL_MAJOR, 'L', 300), 0);
    assert_int_equal(tile_matrix_fill(m, write_nothing, NULL), TILE_ERROR_DEVICE);
    tile_matrix_destroy(m);
}

TEST(the_host_still_serves_where_it_is_the_choice) {
    set("TILE_FALLBACK", "0");
    for (int named = 0; named < 2; named++) {
        set("TILE_DEVICES", named ? "host" : "auto");
        set("TILE_MIN_N", named ? "0" : "auto");
        for (int i = 0; i < ROUTINE_COUNT; i++)
            assert_false(is_refused(sample(routines[i], MEMORY_PAGEABLE), (mischief){0}, 0, ""));
    }
}

static void assert_reported(mischief plan, int devices, tile_host_reason reason,
                            const char *words) {
    assert_false(is_refused(sample(RUN_POTRF, MEMORY_PAGEABLE), plan, 0, ""));
    const tile_report *report = tile_last_report();
    assert_int_equal(report->host_reason, reason);
    assert_mentions(report->host_detail, words);
    assert_int_equal(*report->host_detail != '\0', reason != TILE_HOST_UNUSED);
    assert_int_equal(report->device_count, devices);
    for (int d = 0; d < devices; d++)
        assert_int_equal(report->devices[d], 3 - d);
}

static int call_back_in(int64_t row, int64_t col, int64_t rows, int64_t cols, void *block,
                        int64_t ld, void *reason) {
    int status = tile_dpotrf(TILE_COL_MAJOR, 'L', 1, &(double){4}, 1);
    *(tile_host_reason *)reason = tile_last_report()->host_reason;
    return status + write_nothing(row, col, rows, cols, block, ld, NULL);
}

TEST(the_report_gives_the_place_and_the_reason_as_values) {
    const mischief none = {0};
    set("TILE_NB", "8");
    set("TILE_DEVICES", "sim:3,sim:2");
    assert_reported(none, 2, TILE_HOST_UNUSED, "");
    const mischief midway = {.fail_at = observed().calls / 2, .failure = FAIL_FROM_THEN_ON};
    assert_reported(midway, 2, TILE_HOST_DEVICE_FAILED, "injected failure");
    assert_reported((mischief){.largest_allocation = 1}, 0, TILE_HOST_NO_MEMORY, "memory");

    tile_matrix *m = NULL;
    tile_host_reason inside = TILE_HOST_UNUSED;
    watch(none);
    assert_false(tile_matrix_create(&m, 'd', TILE_COL_MAJOR, 'L', 4) ||
                 tile_matrix_fill(m, call_back_in, &inside));
    assert_int_equal(inside, TILE_HOST_CONTEXT_BUSY);
    tile_matrix_destroy(m);

    set("TILE_DEVICES", "auto");
    assert_reported(none, 0, TILE_HOST_NO_GPU, "CUDA");
    set("TILE_DEVICES", "host");
    assert_reported(none, 0, TILE_HOST_NAMED, "TILE_DEVICES");
    set("TILE_MIN_N", "41");
    assert_reported(none, 0, TILE_HOST_FASTER, "TILE_MIN_N");
}

int main(int argc, char **argv) {
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    choose_devices(argc, argv);
    return run_suite();
}
