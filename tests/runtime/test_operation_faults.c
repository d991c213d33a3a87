/* Races and failing devices under the routines that work with a factor, on watched simulated ones.
 */
#include "equations.h"
#include "watcher.h"

static mischief plan;
static observations seen;
static int outcome;

static void start_watching(void) {
    watch(plan);
}

static bool stop_watching(int result) {
    seen = observed();
    outcome = result;
    assert_int_equal(seen.races + unfinished_accesses(), 0);
    watch((mischief){0});
    return result >= 0;
}

static void check_watched(int which, scenario s, mischief tricks) {
    plan = tricks;
    s.before = start_watching;
    s.after = stop_watching;
    tested_backend()->select(0);
    check_equation(which, s);
    assert_int_equal(tile_context_release(NULL), 0);
    assert_int_equal(live_objects(), 0);
}

TEST(no_race_under_delays_and_tight_caps) {
    static const char *const devices[] = {"sim", "sim,sim", "sim,sim,sim"};
    uint64_t seed = 1;
    for (int round = 0; round < 6 * EQUATIONS; round++) {
        const int turn = round / EQUATIONS;
        scenario s = random_scenario(&seed, draw(&seed, 60, 110), draw(&seed, 1, 80));
        set("TILE_DEVICES", devices[turn % 3]);
        set_number("TILE_NB", draw(&seed, 12, 20));
        set_number("TILE_DEVICE_MEMORY",
                   turn < 3 ? INT32_MAX : (s.n + 20) * s.n * element_size(s.first.type));
        set("TILE_MATH",
            turn % 4 == 0 && round % EQUATIONS <= SYGST ? "emulated-always" : "native");
        if (turn >= 3)
            s.first.memory = s.second.memory = MEMORY_PAGEABLE;
        check_watched(round % EQUATIONS, s,
                      (mischief){.delay_seed = seed, .no_peers = round % 5 == 0});
        assert_true(outcome >= 0);
        assert_int_equal(seen.violations, 0);
    }
}

/* These overwrite what the host would need to go on from, once their results start to arrive. */
static bool can_lose(int which) {
    return which == SYGST || which == UPDATE || which == DOWNDATE || which == PSTRF;
}

TEST(the_host_finishes_or_the_loss_is_named) {
    uint64_t seed = 2;
    set("TILE_NB", "12");
    for (int round = 0; round < 2 * EQUATIONS; round++) {
        const int which = round % EQUATIONS;
        scenario s = random_scenario(&seed, 40, 30);
        s.first.memory = s.second.memory = MEMORY_PAGEABLE;
        set_number("TILE_DEVICE_MEMORY",
                   round < EQUATIONS ? INT32_MAX : 3600 * element_size(s.first.type));
        check_watched(which, s, (mischief){0});
        int64_t calls = seen.calls, tries = 0, losses = 0;
        for (int64_t at = 1; at <= calls; at += 1 + calls / 25, tries++) {
            check_watched(
                which, s,
                (mischief){.fail_at = at, .failure = (failure_kind)(tries % FAILURE_KINDS)});
            if (outcome >= 0)
                continue;
            assert_true(can_lose(which));
            assert_int_equal(outcome, TILE_ERROR_DEVICE);
            assert_mentions(tile_last_error(), "injected failure");
            assert_mentions(tile_last_error(), "partly overwritten");
            losses++;
        }
        assert_true(calls > 20 && losses < tries);
    }
    assert_true(count_of(TILE_COUNT_RECOVERIES, TILE_DEVICE_HOST) > 100);
}

TEST(want_of_memory_means_the_host_or_an_error) {
    uint64_t seed = 3;
    for (int round = 0; round < 2 * EQUATIONS; round++) {
        scenario s = random_scenario(&seed, 40, 5);
        s.first.memory = s.second.memory = round < EQUATIONS ? MEMORY_PAGEABLE : MEMORY_DEVICE;
        set("TILE_FALLBACK", "1");
        check_watched(round % EQUATIONS, s, (mischief){.largest_allocation = 1});
        assert_true(outcome >= 0);
        if (round >= EQUATIONS) /* some need no workspace there */
            continue;
        assert_mentions(tile_last_run(), "host because");
        set("TILE_FALLBACK", "0");
        check_watched(round % EQUATIONS, s, (mischief){.largest_allocation = 1});
        assert_int_equal(outcome, TILE_ERROR_MEMORY);
    }
}
