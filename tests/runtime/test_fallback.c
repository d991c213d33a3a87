/* When the host stands in for a device, what the report says of it, and TILE_FALLBACK=0, which
 * makes that an error. On watched simulated devices. */
#include "fixture.h"
#include "watcher.h"

#include <stdlib.h>

static recipe sample(const char *name, memory_kind memory) {
    return in_memory((recipe){name, ELEMENT_D, 40, 2, .count = 3}, memory);
}

/* The call gives the right answer, or `error` with its inputs untouched. Returns which. */
static bool is_refused(recipe r, mischief plan, int error, const char *cause) {
    watch((mischief){0});
    fixture f = fixture_create(r);
    watch(plan);
    const int result = fixture_run(&f);
    if (result < 0) {
        assert_error(result, error, cause);
        assert_mentions(tile_last_error(), "TILE_FALLBACK");
        assert_true(is_unchanged(&f, A) && is_unchanged(&f, B));
    } else {
        assert_right(&f);
    }
    assert_int_equal(observed().races + unfinished_accesses(), 0);
    tile_context_release(NULL);
    release_all();
    assert_int_equal(live_objects(), 0);
    return result < 0;
}

/* On device arrays, only the routines named here are sure to need workspace. */
TEST_IN_ROUNDS(want_of_memory_means_the_host_or_an_error, 2 * routine_count(), 0) {
    const mischief full = {.largest_allocation = 1};
    const recipe r =
        sample(in_turn(round), round < routine_count() ? MEMORY_PAGEABLE : MEMORY_DEVICE);
    const routine *entry = routine_named(r.routine);
    if (r.memory == MEMORY_DEVICE ? entry->batching : entry->stays_on_host)
        return;
    set("TILE_FALLBACK", "1");
    assert_false(is_refused(r, full, 0, ""));
    if (r.memory == MEMORY_DEVICE && !is_among(r.routine, "potrf potrs posv mixed trtri potri"))
        return;
    assert_mentions(tile_last_run(), "host because");
    set("TILE_FALLBACK", "0");
    assert_true(is_refused(r, full, TILE_ERROR_MEMORY, "memory"));
}

TEST(a_failed_device_is_an_error_until_a_result_is_written) {
    set("TILE_FALLBACK", "0");
    set("TILE_NB", "16");
    for (int i = 0; i < 8; i++) {
        recipe r =
            sample(among("potrf potrs posv mixed trtri potri potrf-batched potrs-batched", i),
                   MEMORY_PAGEABLE);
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

TEST(having_no_gpu_is_an_error) {
    set("TILE_FALLBACK", "0");
    set("TILE_DEVICES", "auto");
    for (int i = 0; i < routine_count(); i++)
        assert_int_equal(is_refused(sample(in_turn(i), MEMORY_PAGEABLE), (mischief){0},
                                    TILE_ERROR_DEVICE, "CUDA"),
                         !routine_at(i)->stays_on_host);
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
        for (int i = 0; i < routine_count(); i++)
            assert_false(is_refused(sample(in_turn(i), MEMORY_PAGEABLE), (mischief){0}, 0, ""));
    }
}

static void assert_reported(mischief plan, int devices, tile_host_reason reason,
                            const char *words) {
    assert_false(is_refused(sample("potrf", MEMORY_PAGEABLE), plan, 0, ""));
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
