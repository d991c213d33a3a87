/* Bands and blocks on watched simulated devices: no races, and a host that takes over. */
#include "sparse_fixture.h"
#include "watcher.h"

static void start_afresh(void) {
    watch((mischief){0});
    close_test_queue();
    assert_int_equal(tile_context_release(NULL), 0);
}

static void assert_no_race(sparse_recipe r, uint64_t *seed) {
    const sparse_fixture f = sparse_fixture_create(r);
    watch((mischief){.delay_seed = *seed, .refuse_pinning = draw(seed, 0, 5) == 0});
    const int status = run_sparse(&f.placed);
    assert_true(!r.async || observed().host_waits == 0);
    assert_int_equal(sparse_finish(&f, status), 0);
    assert_int_equal(observed().races + observed().violations + unfinished_accesses(), 0);
    assert_sparse_right(&f);
    start_afresh();
}

TEST_IN_ROUNDS(no_race_under_delays, 32 * SPARSE_ROUTINES, 1) {
    sparse_recipe r = random_sparse_recipe(seed, round, round % 3 ? 60 : 4);
    const int64_t times = sparse_factors(r.routine) ? 12 : 3; /* its panels are wider */
    r.shape.n *= times;
    r.shape.blocks *= times;
    r.shape = sparse_shaped(r.shape, draw(seed, 0, 1));
    r.async = draw(seed, 0, 3) == 0;
    set_number("TILE_NB", draw(seed, 4, 20));
    assert_no_race(r, seed);
}

TEST_IN_ROUNDS(nor_in_a_factor_of_wide_blocks, 16, 3) {
    set("TILE_NB", "128");
    assert_no_race(random_wide_blocks(seed, round), seed);
}

/* Returns how many back-end calls the run made. `bad` is a pivot that is made negative, or 0. */
static int64_t run_with(mischief plan, sparse_recipe r, dense a, int bad) {
    const int mark = ownership_mark();
    const sparse_fixture f = sparse_fixture_of(r, a);
    watch(plan);
    const int result = run_sparse(&f.placed);
    const observations seen = observed();
    assert_int_equal(seen.races + unfinished_accesses(), 0);
    if (result < 0 && r.memory == MEMORY_DEVICE)
        assert_error(result, TILE_ERROR_DEVICE, "injected failure");
    else
        assert_int_equal(result, bad);
    start_afresh();
    if (!result)
        assert_sparse_right(&f);
    release_since(mark);
    assert_int_equal(live_objects(), 0);
    return seen.calls;
}

/* The watcher's slots are small, so a panel is stored in several pieces. */
TEST_IN_ROUNDS(a_host_array_is_always_finished, 8 * SPARSE_ROUTINES, 2) {
    sparse_recipe r =
        random_sparse_recipe(seed, round, round % SPARSE_ROUTINES == SPARSE_FACTOR ? 400 : 90);
    r.shape.type = ELEMENT_Z;
    r.shape = sparse_shaped(r.shape, 0);
    r.memory = round % 5 ? MEMORY_PAGEABLE : MEMORY_DEVICE;
    r.b_memory = MEMORY_PAGEABLE;
    set_number("TILE_NB", draw(seed, 12, 24));
    const dense drawn = sparse_fixture_create((sparse_recipe){r.routine, .shape = r.shape}).a;
    const int bad =
        r.routine == SPARSE_FACTOR && draw(seed, 0, 1) ? (int)draw(seed, 1, r.shape.n) : 0;
    if (bad)
        *dense_at(drawn, bad - 1, bad - 1) = -1;
    const int64_t calls = run_with((mischief){0}, r, drawn, bad),
                  before = count_of(TILE_COUNT_RECOVERIES, TILE_DEVICE_HOST);
    for (int64_t at = calls; at > 0; at -= 1 + calls / 16)
        run_with(
            (mischief){.fail_at = at, .failure = (failure_kind)draw(seed, 0, FAILURE_KINDS - 1)}, r,
            drawn, bad);
    assert_true(r.memory == MEMORY_DEVICE || r.routine == SPARSE_LOGDET ||
                count_of(TILE_COUNT_RECOVERIES, TILE_DEVICE_HOST) > before);
}
