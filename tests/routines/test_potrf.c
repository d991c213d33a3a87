/* Agreement with LAPACK, on the devices named by the argument. */
#include "suite.h"

#include <pthread.h>
#include <stdlib.h>

static void assert_ran_where_asked(void) {
    assert_int_equal(count_of(TILE_COUNT_CALLS, TILE_DEVICE_HOST) > 0, !tested_backend());
}

TEST(every_variant_around_tile_edges) {
    static const int64_t orders[] = {1, 2, 15, 16, 17, 31, 32, 33, 63, 64, 65, 81};
    uint64_t seed = 1;
    set("TILE_NB", "16");
    for (int variant = 0; variant < 16; variant++)
        for (size_t i = 0; i < sizeof orders / sizeof *orders; i++) {
            recipe r = random_recipe(&seed, orders[i]);
            r.type = (element)(variant / 4);
            r.upper = variant & 1;
            r.row_layout = variant & 2;
            assert_factors(r);
        }
    assert_ran_where_asked();
}

/* The CUDA kernels cut a tile further, at multiples of 8, 32 and 64. */
TEST(every_variant_with_default_tiles) {
    static const int64_t orders[] = {7, 9, 33, 63, 64, 65, 127, 128, 129, 200};
    uint64_t seed = 1000;
    for (int variant = 0; variant < 8; variant++)
        for (size_t i = 0; i < sizeof orders / sizeof *orders; i++) {
            recipe r = random_recipe(&seed, orders[i]);
            r.type = (element)(variant / 2);
            r.upper = r.row_layout != (variant & 1);
            assert_factors(r);
        }
    assert_ran_where_asked();
}

TEST(random_orders_and_tile_sizes) {
    for (uint64_t seed = 2000, round = 0; round < 60; round++) {
        int64_t nb = round % 3 ? draw(&seed, 5, 140) : draw(&seed, 1, 4);
        set_number("TILE_NB", nb);
        assert_factors(random_recipe(&seed, draw(&seed, 1, min64(300, 15 * nb))));
    }
    assert_ran_where_asked();
}

TEST(larger_orders) {
    for (uint64_t seed = 3000, round = 0; round < 4; round++) {
        recipe r = random_recipe(&seed, round == 1 ? 2100 : draw(&seed, 600, 1300));
        r.type = (element)round;
        assert_factors(r);
    }
    assert_ran_where_asked();
}

TEST(matrices_larger_than_the_cap) {
    if (!tested_backend())
        skip();
    int devices = tile_device_count(NULL);
    for (uint64_t seed = 4000, round = 0; round < 12; round++) {
        recipe r = random_recipe(&seed, draw(&seed, 400, 520));
        if (r.memory == MEMORY_DEVICE && devices == 1)
            r.memory = MEMORY_PAGEABLE;
        int64_t cap = r.n * r.n * element_size(r.type) / devices * draw(&seed, 50, 90) / 100;
        int64_t reloaded = count_of(TILE_COUNT_BYTES_RELOADED, TILE_DEVICE_ALL);
        set_number("TILE_DEVICE_MEMORY", cap);
        set_number("TILE_NB", draw(&seed, 16, 20));
        assert_factors(r);
        assert_mentions(tile_last_run(), "out of core");
        assert_true(count_of(TILE_COUNT_BYTES_RELOADED, TILE_DEVICE_ALL) > reloaded);
        for (int d = 0; d < devices; d++)
            assert_in_range(count_of(TILE_COUNT_BYTES_HELD, d), 1, cap);
    }
    assert_ran_where_asked();
}

TEST(a_cap_too_small_for_any_tile_means_the_host) {
    if (!tested_backend())
        skip();
    set("TILE_DEVICE_MEMORY", "100");
    assert_factors((recipe){ELEMENT_D, 90, .memory = MEMORY_PAGEABLE});
    assert_mentions(tile_last_run(), "TILE_DEVICE_MEMORY");
    assert_factors((recipe){ELEMENT_C, 90, .upper = true, .memory = MEMORY_DEVICE});
    assert_factors((recipe){ELEMENT_S, 90, .memory = MEMORY_DEVICE});
    assert_int_equal(count_of(TILE_COUNT_CALLS, TILE_DEVICE_HOST), 3);
}

static uint64_t fingerprint_of(recipe r) {
    specimen s = specimen_create(r);
    uint64_t hash = specimen_factor(&s) ? 0 : fingerprint(s.host);
    specimen_destroy(&s);
    return hash;
}

TEST(the_same_bits_every_time) {
    set("TILE_NB", "32");
    for (uint64_t seed = 5000, round = 0; round < 6; round++) {
        recipe r = random_recipe(&seed, 400);
        set("TILE_DEVICE_MEMORY", round % 2 ? "700K" : "auto");
        set("TILE_MATH", round % 3 ? "native" : "emulated-always");
        uint64_t first = fingerprint_of(r);
        assert_true(first);
        for (int repeat = 0; repeat < 2; repeat++) {
            assert_int_equal(fingerprint_of(r), first);
            assert_int_equal(tile_context_release(NULL), 0);
        }
    }
}

enum { THREADS = 8 };

typedef struct {
    pthread_t thread;
    tile_context *context;
    specimen specimens[3];
    int failures;
} caller;

static void *factor_all(void *argument) {
    caller *c = argument;
    tile_context_use(c->context);
    for (int i = 0; i < 3; i++)
        c->failures += call_tile(c->specimens[i].array, c->specimens[i].layout) != 0;
    return NULL;
}

/* Half share a context, and half have their own. */
TEST(eight_threads_at_once) {
    caller callers[THREADS] = {0};
    uint64_t seed = 6000;
    for (caller *c = callers; c < callers + THREADS; c++) {
        c->context = test_context;
        if ((c - callers) % 2)
            assert_int_equal(tile_context_create(&c->context), 0);
        assert_int_equal(tile_context_set(c->context, "TILE_MIN_N", "0"), 0);
        assert_int_equal(tile_context_set(c->context, "TILE_NB", "40"), 0);
        for (int i = 0; i < 3; i++) {
            c->specimens[i] = specimen_create(random_recipe(&seed, draw(&seed, 100, 250)));
            specimen_send(&c->specimens[i]);
        }
    }
    for (caller *c = callers; c < callers + THREADS; c++)
        assert_int_equal(pthread_create(&c->thread, NULL, factor_all, c), 0);
    for (caller *c = callers; c < callers + THREADS; c++)
        pthread_join(c->thread, NULL);
    for (caller *c = callers; c < callers + THREADS; c++) {
        assert_int_equal(c->failures, 0);
        for (int i = 0; i < 3; i++) {
            specimen_fetch(&c->specimens[i]);
            assert_factor(&c->specimens[i], c->specimens[i].recipe.n);
            specimen_destroy(&c->specimens[i]);
        }
        if (c->context != test_context)
            tile_context_destroy(c->context);
    }
    assert_ran_where_asked();
}

TEST(every_synchronization_policy) {
    static const char *const policies[] = {"spin", "yield", "block", "auto"};
    set("TILE_NB", "50");
    for (uint64_t seed = 7000, i = 0; i < 8; i++) {
        set("TILE_SYNC", policies[i % 4]);
        assert_factors(random_recipe(&seed, 170));
    }
    assert_ran_where_asked();
}
