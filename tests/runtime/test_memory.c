/* Sharing a device's memory: between calls, between matrices, and with the program. */
#include "fixture.h"

#include <string.h>

/* Returns the result of tile_dpotri_async, after checking the inverse if that is 0. */
static int invert_in_queue(int64_t n) {
    fixture f = fixture_create(in_queue((recipe){"potri", ELEMENT_D, .n = n}));
    const int result = fixture_run(&f);
    if (!result)
        assert_right(&f);
    release_all();
    return result;
}

TEST(idle_workspace_gives_way_to_an_asynchronous_call) {
    set("TILE_NB", "64");
    set("TILE_DEVICE_MEMORY", "1M");
    assert_works((recipe){"potrf", ELEMENT_D, .n = 800});
    assert_true(count_of(TILE_COUNT_BYTES_HELD, 0) > 700 << 10);
    assert_int_equal(invert_in_queue(400), 0);
    set("TILE_DEVICE_MEMORY", "10K");
    assert_int_equal(invert_in_queue(400), TILE_ERROR_MEMORY);
}

TEST(a_matrix_that_was_created_can_be_used) {
    enum { SMALL_ONES = 150 };
    tile_matrix *large = NULL, *small[SMALL_ONES];
    set("TILE_DEVICE_MEMORY", "16M");
    set("TILE_FALLBACK", "0");
    assert_int_equal(tile_matrix_create(&large, 'd', TILE_COL_MAJOR, 'L', 1500), 0);
    for (int i = 0; i < SMALL_ONES; i++)
        assert_int_equal(tile_matrix_create(&small[i], 'd', TILE_COL_MAJOR, 'L', 100), 0);
    for (int first = 0; first < 2; first++) {
        tile_matrix *m = first ? large : small[SMALL_ONES - 1];
        fixture f =
            fixture_create((recipe){"potrf", ELEMENT_D, first ? 1500 : 100, .kind = MATERN});
        assert_int_equal(tile_matrix_load(m, ARRAY(f.given.a)), 0);
        assert_int_equal(tile_matrix_potrf(m), 0);
        assert_int_equal(tile_matrix_read(m, ARRAY(f.result.a)), 0);
        assert_right(&f);
        release_all();
    }
    assert_true(count_of(TILE_COUNT_BYTES_HELD_AT_MOST, 0) <= 16 << 20);
    tile_matrix_destroy(large);
    for (int i = 0; i < SMALL_ONES; i++)
        tile_matrix_destroy(small[i]);
}

/* A program's pool, which holds nearly all of the device, and lends it out from the start. */
static struct {
    char *data;
    size_t bytes, used, skew;
    int loans, outstanding;
    void *last_stream;
} pool;

static void *lend(size_t bytes, int gpu, void *stream, void *user) {
    (void)gpu;
    assert_ptr_equal(user, &pool);
    if (bytes > pool.bytes - pool.used)
        return NULL;
    char *address = pool.data + pool.used + pool.skew;
    pool.used += (size_t)round_up((int64_t)bytes, 256);
    pool.loans++;
    pool.outstanding++;
    pool.last_stream = stream;
    return address;
}

static void take_back(void *address, size_t bytes, int gpu, void *stream, void *user) {
    (void)gpu, (void)user;
    assert_true((char *)address >= pool.data && (char *)address + bytes <= pool.data + pool.bytes);
    assert_ptr_equal(stream, pool.last_stream);
    if (!--pool.outstanding)
        pool.used = 0;
}

static int with_pool(void) {
    int status = with_context();
    set("TILE_DEVICES", is_simulated() ? "sim" : "0");
    set("TILE_FALLBACK", "0");
    pool.bytes = 256 << 20;
    pool.loans = 0;
    return status ||
           tested_backend()->allocate(MEMORY_DEVICE, (int64_t)pool.bytes, (void **)&pool.data) ||
           tile_context_set_allocator(NULL, lend, take_back, &pool);
}

static int without_pool(void) {
    tested_backend()->release(MEMORY_DEVICE, pool.data);
    return without_context() || pool.outstanding;
}

#define POOL_TEST(name) TEST_WITH(with_pool, without_pool, name)

POOL_TEST(a_pool_that_holds_the_device_lends_the_workspace) {
    const recipe r = {"potrf", ELEMENT_D, .n = 1400};
    assert_works(r);
    assert_int_equal(invert_in_queue(600), 0);
    assert_ptr_equal(pool.last_stream, test_queue());
    size_t available = 0, total = 0;
    void *rest = NULL;
    assert_false(tested_backend()->memory(&available, &total));
    assert_false(tested_backend()->allocate(MEMORY_DEVICE, (int64_t)available - (12 << 20), &rest));
    assert_works(r);
    assert_null(strstr(tile_last_run(), "out of core"));
    assert_int_equal(invert_in_queue(600), 0);
    assert_int_equal(pool.loans, 4);
    assert_int_equal(pool.outstanding + count_of(TILE_COUNT_BYTES_HELD, 0), 0);
    tested_backend()->release(MEMORY_DEVICE, rest);
}

POOL_TEST(a_small_pool_means_less_is_used) {
    pool.bytes = 1 << 20;
    assert_works((recipe){"potrf", ELEMENT_D, .n = 700});
    assert_mentions(tile_last_run(), "out of core");
    pool.bytes = 0;
    assert_error(invert_in_queue(100), TILE_ERROR_MEMORY, "the allocator refused");
}

/* Halving the faster arithmetic's plan would skip sizes that native arithmetic gets. */
POOL_TEST(a_pool_that_serves_native_arithmetic_in_core_serves_the_default) {
    require_simulated_devices();
    const recipe r = {"potrf", ELEMENT_S, .n = 400};
    int in_core = 0;
    set("TILE_NB", "64");
    for (pool.bytes = 3 << 20; pool.bytes > 600 << 10; pool.bytes = pool.bytes * 7 / 8) {
        set("TILE_MATH", "native");
        assert_works(r);
        if (tile_last_report()->out_of_core)
            continue;
        set("TILE_MATH", "auto-always");
        assert_works(r);
        assert_false(tile_last_report()->out_of_core);
        in_core++;
    }
    assert_true(in_core > 3);
}

POOL_TEST(a_matrix_goes_back_to_the_pool_that_it_came_from) {
    tile_matrix *m = NULL;
    assert_int_equal(tile_matrix_create(&m, 'd', TILE_COL_MAJOR, 'L', 100), 0);
    assert_int_equal(pool.outstanding, 1);
    assert_int_equal(tile_context_set_allocator(NULL, NULL, NULL, NULL), 0);
    assert_works((recipe){"potrf", ELEMENT_D, .n = 100});
    tile_matrix_destroy(m);
    assert_int_equal(pool.loans, 1);
}

POOL_TEST(a_bad_allocator_is_named) {
    assert_int_equal(tile_context_set_allocator(NULL, lend, NULL, NULL), -3);
    assert_int_equal(tile_context_set_allocator(NULL, NULL, take_back, NULL), -2);
    fixture f = fixture_create((recipe){"potrf", ELEMENT_D, .n = 100});
    pool.skew = 8;
    assert_int_equal(fixture_run(&f), TILE_ERROR_CALLBACK);
    pool.skew = 0;
    assert_mentions(tile_last_error(), "multiple of 256");
}
