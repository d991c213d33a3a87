/* The order in which the runtime does things, on watched simulated devices. */
#include "fixture.h"
#include "watcher.h"

#include "driver/driver.h"

#include <stdio.h>
#include <string.h>

static void use_devices(int count) {
    char list[] = "sim,sim,sim,sim,sim,sim,sim,sim";
    list[4 * count - 1] = '\0';
    set("TILE_DEVICES", list);
}

static void assert_orderly(void) {
    assert_int_equal(observed().races, 0);
    assert_int_equal(observed().violations, 0);
    assert_int_equal(unfinished_accesses(), 0);
}

static void assert_nothing_is_left(void) {
    assert_int_equal(tile_context_release(NULL), 0);
    assert_int_equal(live_objects(), 0);
}

TEST(no_race_under_delays_and_tight_caps) {
    int out_of_core = 0, emulated = 0;
    for (uint64_t seed = 1, round = 0; round < 64; round++) {
        int devices = (int)round % 8 + 1;
        recipe r = random_recipe(&seed, draw(&seed, 100, 150) + 25 * (int64_t)devices);
        int64_t share = (r.n / devices + 32) * r.n * element_size(r.type);
        bool capped = round / 8 % 4, emulating = round / 8 % 3 == 2;
        use_devices(devices);
        set_number("TILE_NB", draw(&seed, 9, 16));
        set_number("TILE_DEVICE_MEMORY", !capped     ? INT32_MAX
                                         : emulating ? 2 * share + 100000
                                                     : share * draw(&seed, 75, 95) / 100);
        set("TILE_MATH", emulating ? "emulated-always" : "native");
        set("TILE_SYNC", round % 5 ? "auto" : "yield");
        specimen s = specimen_create(r);
        mischief tricks = {.delay_seed = seed, .no_peers = draw(&seed, 0, 1)};
        tricks.refuse_pinning = draw(&seed, 0, 5) == 0;
        watch(tricks);
        assert_int_equal(specimen_factor(&s), 0);
        assert_orderly();
        assert_factor(&s, r.n);
        out_of_core += strstr(tile_last_run(), "out of core") != NULL;
        emulated += strstr(tile_last_run(), "math=emulated") != NULL;
        watch((mischief){0});
        specimen_destroy(&s);
        assert_nothing_is_left();
    }
    assert_int_equal(count_of(TILE_COUNT_CALLS, TILE_DEVICE_HOST), 0);
    assert_true(out_of_core >= 16 && emulated >= 4);
}

TEST(nor_in_the_other_routines) {
    int out_of_core = 0;
    for (uint64_t seed = 1, round = 0; round < 62; round++) {
        int devices = (int)round % 5 + 1;
        routine which = (routine)(RUN_POTRS + round % (round < 32 ? 8 : 6));
        exercise_recipe r = random_exercise(&seed, which,
                                            is_batched(which) ? 9
                                            : round < 32      ? 120
                                                              : 260);
        r.count *= 8;
        r.nrhs += r.nrhs && which != RUN_MIXED && round % 3 == 0 ? 70 : 0;
        use_devices(devices);
        set_number("TILE_NB", draw(&seed, 9, 16));
        set_number("TILE_DEVICE_MEMORY",
                   round < 32 ? INT32_MAX
                              : (r.a.n / devices + 40) * r.a.n * element_size(r.a.type));
        set("TILE_MATH", round % 7 == 3 ? "emulated-always" : "native");
        exercise e = exercise_create(r);
        watch((mischief){.delay_seed = seed, .no_peers = draw(&seed, 0, 1)});
        assert_int_equal(exercise_run(&e), 0);
        assert_orderly();
        assert_exercise(&e);
        out_of_core += strstr(tile_last_run(), "out of core") != NULL;
        watch((mischief){0});
        exercise_destroy(&e);
        assert_nothing_is_left();
    }
    assert_int_equal(count_of(TILE_COUNT_CALLS, TILE_DEVICE_HOST), 0);
    assert_true(out_of_core >= 10);
}

/* The graph sees only the first plane of residues, and solves reuse the factorization's room. */
TEST(nor_where_residues_give_way_to_solves) {
    set("TILE_MATH", "emulated-always");
    set("TILE_NB", "16");
    for (uint64_t seed = 1, round = 0; round < 12; round++) {
        exercise_recipe r =
            random_exercise(&seed, round % 4 ? RUN_POSV : RUN_MIXED, draw(&seed, 70, 100));
        r.nrhs = r.routine == RUN_POSV ? 40 : 2;
        use_devices((int)round % 3 + 1);
        watch((mischief){.delay_seed = seed, .no_peers = round % 2});
        assert_works(r);
        assert_orderly();
        watch((mischief){0});
        assert_nothing_is_left();
    }
}

/* Not every wait is needed, since some follow from others. Most are. */
TEST(the_check_notices_a_missing_wait) {
    const recipe r = {ELEMENT_D, 64, .memory = MEMORY_PAGEABLE};
    set("TILE_NB", "16");
    watch((mischief){0});
    assert_factors(r);
    assert_orderly();
    int64_t waits = observed().waits, noticed = 0;
    for (int64_t omitted = 1; omitted <= waits; omitted++) {
        watch((mischief){.omit_wait = omitted});
        assert_factors(r);
        noticed += observed().races > 0;
        if (omitted == 1)
            assert_true(noticed); /* the first factorization no longer follows its tile's load */
        tile_context_release(NULL);
    }
    print_message("%d of %d omitted waits were races\n", (int)noticed, (int)waits);
    assert_true(noticed > waits / 2);
}

TEST(the_device_changes_only_for_a_task_on_another) {
    const backend *b = tested_backend();
    set("TILE_NB", "16");
    for (int devices = 1; devices <= 4; devices += 3) {
        use_devices(devices);
        assert_factors((recipe){ELEMENT_D, 200, .memory = MEMORY_PAGEABLE});
        int current = 7;
        ask_for_device(current);
        watch((mischief){0});
        assert_factors((recipe){ELEMENT_D, 200, .memory = MEMORY_PAGEABLE});
        observations seen = observed();
        assert_int_equal(seen.idle_selections, 0);
        /* One device: there and back, however many launches. */
        assert_true(devices == 1 ? seen.selections == 2 : seen.selections < seen.launches);
        assert_true(seen.launches > 50);
        b->selected(&current);
        assert_int_equal(current, 7);
    }
    b->select(0);
}

/* Block row j has j + 1 tiles, and each device with a row below needs them all. The third of
 * those gets them from the first, unless they go through the host. */
TEST(each_tile_is_sent_once_to_each_device_that_needs_it) {
    enum { DEVICES = 4, TILES = 10, NB = 16, TILE_BYTES = sizeof(double) * NB * NB };
    int64_t sent[DEVICES] = {0}, received[DEVICES] = {0};
    use_devices(DEVICES);
    set_number("TILE_NB", NB);
    for (int calls = 1; calls <= 2; calls++) {
        for (int j = 0; j < TILES; j++)
            for (int below = j + 1; below < TILES && below < j + DEVICES; below++) {
                sent[(j + (calls == 1 && below == j + 3)) % DEVICES] +=
                    (int64_t)(j + 1) * TILE_BYTES;
                received[below % DEVICES] += (int64_t)(j + 1) * TILE_BYTES;
            }
        set("TILE_PEER_COPIES", calls == 1 ? "1" : "0");
        watch((mischief){0});
        assert_factors((recipe){ELEMENT_D, (int64_t)TILES * NB, .memory = MEMORY_PAGEABLE});
        assert_int_equal(observed().peer_copies > 0, calls == 1);
        for (int d = 0; d < DEVICES; d++) {
            assert_int_equal(count_of(TILE_COUNT_BYTES_SENT, d), sent[d]);
            assert_int_equal(count_of(TILE_COUNT_BYTES_RECEIVED, d), received[d]);
        }
    }
    assert_int_equal(count_of(TILE_COUNT_BYTES_LOADED, TILE_DEVICE_ALL),
                     TILES * (TILES + 1) * TILE_BYTES);
}

/* Tiles of 2 make far more tasks than the runtime remembers. */
TEST(an_asynchronous_call_is_ordered_by_its_queue_alone) {
    const backend *b = tested_backend();
    void *queue = NULL, *info = NULL;
    watch((mischief){0});
    assert_false(b->queue_create(&(queue_style){{0}}, false, &queue) ||
                 b->allocate(MEMORY_PINNED, sizeof(int), &info));
    for (uint64_t seed = 1, round = 0; round < 6; round++) {
        recipe r = random_recipe(&seed, round ? 260 : 0);
        r.memory = MEMORY_DEVICE;
        set("TILE_NB", round == 1 ? "2" : "30");
        specimen s = specimen_create(r);
        s.in.bad_pivot = round % 3 == 2 ? 100 : 0;
        input_write(&s.in, s.host, 0, 0);
        watch((mischief){.delay_seed = seed});
        b->launch(NULL, queue, &(task){KERNEL_COPY, .copy = {s.array, .from = s.host}},
                  (scratch){0});
        assert_int_equal(start_async(&(arguments){RUN_POTRF, s.layout, .a = s.array}, info, queue),
                         0);
        b->launch(NULL, queue, &(task){KERNEL_COPY, .copy = {s.host, .from = s.array}},
                  (scratch){0});
        assert_int_equal(observed().host_waits, 0);
        b->queue_drain(queue);
        assert_orderly();
        assert_memory_equal(info, &(int){(int)s.in.bad_pivot}, sizeof(int));
        assert_factor(&s, s.in.bad_pivot ? s.in.bad_pivot - 1 : r.n);
        specimen_destroy(&s);
    }
    assert_int_equal(tile_context_release(NULL), 0);
    b->release(MEMORY_PINNED, info);
    b->queue_destroy(queue);
    assert_int_equal(live_objects(), 0);
}

TEST(so_are_an_asynchronous_solve_and_inverse) {
    const backend *b = tested_backend();
    void *queue = NULL, *info = NULL;
    watch((mischief){0});
    assert_false(b->queue_create(&(queue_style){{0}}, false, &queue) ||
                 b->allocate(MEMORY_PINNED, sizeof(int), &info));
    set("TILE_NB", "12");
    for (uint64_t seed = 1, round = 0; round < 12; round++) {
        static const routine routines[] = {RUN_POTRS, RUN_POSV, RUN_POTRI};
        const bool emulating = round >= 9;
        exercise_recipe r = random_exercise(&seed, routines[round % 3], emulating ? 70 : 110);
        r.nrhs += emulating && r.nrhs ? 24 : 0;
        set("TILE_MATH", emulating ? "emulated-always" : "native");
        r.a.memory = r.b_memory = MEMORY_DEVICE;
        exercise e = exercise_create(r);
        const arguments *c = &e.placed;
        const stream_order order = {queue, r.routine == RUN_POTRS ? NULL : info};
        exercise_send(&e);
        int unwritten = order.info ? -1 : 0;
        b->copy_now(view_of_int(info), view_of_int(&unwritten));
        watch((mischief){.delay_seed = seed});
        assert_int_equal(start_async(c, order.info, order.queue), 0);
        assert_mentions(tile_last_run(), emulating ? "math=emulated" : "math=native");
        assert_int_equal(observed().host_waits, 0);
        b->queue_drain(queue);
        assert_orderly();
        assert_memory_equal(info, &(int){0}, sizeof(int));
        exercise_fetch(&e);
        assert_exercise(&e);
        exercise_destroy(&e);
    }
    assert_int_equal(tile_context_release(NULL), 0);
    b->release(MEMORY_PINNED, info);
    b->queue_destroy(queue);
}

TEST(many_devices_and_streams_reopen_nothing) {
    enum { DEVICES = 5, STREAMS = 2 * DEVICES };
    const backend *b = tested_backend();
    stream_order orders[STREAMS];
    specimen specimens[STREAMS];
    watch((mischief){0});
    for (int i = 0; i < STREAMS; i++) {
        ask_for_device(i % DEVICES);
        specimens[i] = specimen_create((recipe){ELEMENT_D, 8, .memory = MEMORY_DEVICE});
        specimen_send(&specimens[i]);
        assert_false(b->queue_create(&(queue_style){0}, false, &orders[i].queue));
        assert_false(b->allocate(MEMORY_PINNED, sizeof(int), (void **)&orders[i].info));
    }
    for (int i = 0; i < 2 * STREAMS; i++)
        assert_false(
            start_async(&(arguments){RUN_POTRF, TILE_COL_MAJOR, .a = specimens[i % STREAMS].array},
                        orders[i % STREAMS].info, orders[i % STREAMS].queue));
    assert_int_equal(observed().host_waits, 0);
    assert_int_equal(tile_context_release(NULL), 0);
    for (int i = 0; i < STREAMS; i++) {
        b->queue_drain(orders[i].queue);
        b->queue_destroy(orders[i].queue);
        b->release(MEMORY_PINNED, orders[i].info);
        specimen_destroy(&specimens[i]);
    }
    ask_for_device(0);
}
