/* The order in which the runtime does things, on watched simulated devices: no races, no needless
 * copies or changes of device, and no waits in an asynchronous call. */
#include "fixture.h"
#include "watcher.h"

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

/* Runs the recipe under the watcher's tricks, and then expects nothing to be left allocated. */
static void assert_works_in_order(recipe r, mischief tricks) {
    fixture f = fixture_create(r);
    fixture_send(&f);
    watch(tricks);
    const int status = run_tile(&f.placed);
    assert_true(!r.async || observed().host_waits == 0);
    fixture_finish(&f, status);
    assert_orderly();
    assert_right(&f);
    watch((mischief){0});
    close_test_queue();
    release_all();
    assert_int_equal(tile_context_release(NULL), 0);
    assert_int_equal(live_objects(), 0);
}

static bool ran_with(const char *words) {
    return strstr(tile_last_run(), words);
}

TEST(no_race_in_potrf_under_delays_and_tight_caps) {
    int out_of_core = 0, emulated = 0;
    for (uint64_t seed = 1, round = 0; round < 64; round++) {
        int devices = (int)round % 8 + 1;
        recipe r = random_recipe(&seed, "potrf", draw(&seed, 100, 150) + 25 * (int64_t)devices);
        int64_t share = (r.n / devices + 32) * r.n * element_size(r.type);
        bool capped = round / 8 % 4, emulating = round / 8 % 3 == 2;
        use_devices(devices);
        set_number("TILE_NB", draw(&seed, 9, 16));
        set_number("TILE_DEVICE_MEMORY", !capped     ? INT32_MAX
                                         : emulating ? 2 * share + 100000
                                                     : share * draw(&seed, 75, 95) / 100);
        set("TILE_MATH", emulating ? "emulated-always" : "native");
        set("TILE_SYNC", round % 5 ? "auto" : "yield");
        mischief tricks = {.delay_seed = seed, .no_peers = draw(&seed, 0, 1)};
        tricks.refuse_pinning = draw(&seed, 0, 5) == 0;
        assert_works_in_order(r, tricks);
        out_of_core += ran_with("out of core");
        emulated += ran_with("math=emulated");
    }
    assert_int_equal(count_of(TILE_COUNT_CALLS, TILE_DEVICE_HOST), 0);
    assert_true(out_of_core >= 16 && emulated >= 4);
}

/* The last three laps are under caps. A mixed solve refines only a few right-hand sides. */
TEST(no_race_in_any_routine) {
    uint64_t seed = 1;
    int out_of_core = 0;
    for (int round = 0; round < 6 * routine_count(); round++) {
        const routine *entry = routine_named(in_turn(round));
        const int lap = round / routine_count(),
                  devices = (round + lap) % (entry->equation ? 3 : 5) + 1;
        const bool capped = lap >= 3 && !entry->batching, large = capped && !entry->equation;
        recipe r = random_recipe(&seed, entry->name,
                                 entry->batching ? 9
                                 : large         ? 260
                                                 : draw(&seed, 60, 120));
        r.count *= 8;
        r.k = entry->refines || lap % 2 ? r.k : draw(&seed, 17, 86);
        use_devices(devices);
        set_number("TILE_NB", draw(&seed, 9, 20));
        set_number("TILE_DEVICE_MEMORY",
                   !capped ? INT32_MAX
                           : (large ? r.n / devices + 40 : r.n + 20) * r.n * element_size(r.type));
        set("TILE_MATH", lap % 4 == 3 ? "native" : math_in_turn(lap % 4 * INT64_C(2)));
        assert_works_in_order(capped && !large ? in_memory(r, MEMORY_PAGEABLE) : r,
                              (mischief){.delay_seed = seed, .no_peers = draw(&seed, 0, 1)});
        out_of_core += ran_with("out of core");
        assert_true(!ran_with("host") || entry->stays_on_host || (capped && !large));
    }
    assert_true(out_of_core >= 20);
}

/* The graph sees only the first plane of residues, and solves reuse the factorization's room. */
TEST_IN_ROUNDS(no_race_where_residues_give_way_to_solves, 36, 1) {
    set("TILE_MATH", round < 12 ? "emulated-always" : "auto-always");
    set("TILE_NB", "16");
    recipe r = random_recipe(seed, round % 4 ? "posv" : "mixed", draw(seed, 70, 100));
    r.k = round % 4 ? 40 : 2;
    use_devices(round % 3 + 1);
    assert_works_in_order(r, (mischief){.delay_seed = *seed, .no_peers = round % 2});
}

/* Not every wait is needed, since some follow from others. Most are. */
TEST(the_check_notices_a_missing_wait) {
    const recipe r = {"potrf", ELEMENT_D, .n = 64};
    set("TILE_NB", "16");
    watch((mischief){0});
    assert_works(r);
    assert_orderly();
    int64_t waits = observed().waits, noticed = 0;
    for (int64_t omitted = 1; omitted <= waits; omitted++) {
        watch((mischief){.omit_wait = omitted});
        assert_works(r);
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
        assert_works((recipe){"potrf", ELEMENT_D, .n = 200});
        int current = 7;
        ask_for_device(current);
        watch((mischief){0});
        assert_works((recipe){"potrf", ELEMENT_D, .n = 200});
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

/* Block row j has j + 1 tiles, and each other device with a row below needs them all. Under a cap
 * there is no room for replicas, and they are sent as needed: the third of those devices gets them
 * from the first, unless they go through the host. */
TEST(each_tile_is_sent_once_to_each_device_that_needs_it) {
    enum { DEVICES = 4, TILES = 10, NB = 16, TILE_BYTES = sizeof(double) * NB * NB };
    const char owners[TILES + 1] = "1001233210";
    int64_t sent[DEVICES] = {0}, received[DEVICES] = {0};
    use_devices(DEVICES);
    set_number("TILE_NB", NB);
    set("TILE_DEVICE_MEMORY", "100K");
    for (int calls = 1; calls <= 2; calls++) {
        for (int j = 0; j < TILES; j++) {
            int receivers[DEVICES], count = 0;
            for (int later = 1; later < DEVICES; later++) {
                const int d = (owners[j] - '0' + later) % DEVICES;
                if (!strchr(owners + j, '0' + d))
                    continue;
                receivers[count++] = d;
                sent[calls == 1 && count == 3 ? receivers[0] : owners[j] - '0'] +=
                    (int64_t)(j + 1) * TILE_BYTES;
                received[d] += (int64_t)(j + 1) * TILE_BYTES;
            }
        }
        set("TILE_PEER_COPIES", calls == 1 ? "1" : "0");
        watch((mischief){0});
        assert_works((recipe){"potrf", ELEMENT_D, .n = (int64_t)TILES * NB});
        assert_int_equal(observed().peer_copies > 0, calls == 1);
        for (int d = 0; d < DEVICES; d++) {
            assert_int_equal(count_of(TILE_COUNT_BYTES_SENT, d), sent[d]);
            assert_int_equal(count_of(TILE_COUNT_BYTES_RECEIVED, d), received[d]);
        }
    }
    assert_int_equal(count_of(TILE_COUNT_BYTES_LOADED, TILE_DEVICE_ALL),
                     TILES * (TILES + 1) * TILE_BYTES);
}

TEST_IN_ROUNDS(a_link_that_loses_data_is_not_used, 6, 1) {
    set("TILE_NB", "16");
    use_devices(2 + round % 2);
    const recipe r = in_memory(random_recipe(seed, "potri", 150), MEMORY_DEVICE);
    assert_works_in_order(r, (mischief){.loses = 1 + round / 2});
    assert_true(ran_with("no direct link") && !ran_with("host"));
}

/* A small matrix takes every kind of step, since its tiles are smaller still. */
TEST_IN_ROUNDS(replicas_are_gathered_without_races, 24, 1) {
    enum { BLOCKS = 33 };
    const char *const routines[] = {"potrf", "potri", "trsm"};
    recipe r = random_recipe(seed, routines[round % 3], 8 * BLOCKS - round % 8);
    r.k = r.n;
    const int64_t devices = round % 7 + 2;
    use_devices((int)devices);
    set("TILE_NB", "8");
    set("TILE_MATH", round % 2 ? "native" : "auto");
    fixture f = fixture_create(in_memory(r, round % 4 ? MEMORY_DEVICE : MEMORY_PAGEABLE));
    fixture_send(&f);
    watch((mischief){.delay_seed = *seed});
    fixture_finish(&f, run_tile(&f.placed));
    assert_orderly();
    assert_right(&f);
    assert_true(observed().peer_gathers > devices * (devices - 1)); /* which check the links */
    watch((mischief){0});
    assert_int_equal(tile_context_release(NULL), 0);
}

/* The matrix arrives and leaves by copies in that queue. Tiles of 2 make far more tasks than the
 * runtime remembers. */
TEST(an_asynchronous_call_is_ordered_by_its_queue_alone) {
    const backend *b = tested_backend();
    for (uint64_t seed = 1, round = 0; round < 6; round++) {
        const int bad_pivot = round % 3 == 2 ? 100 : 0;
        watch((mischief){0});
        set("TILE_NB", round == 1 ? "2" : "30");
        fixture f = fixture_create(in_queue(random_recipe(&seed, "potrf", round ? 260 : 0)));
        if (bad_pivot)
            set_given(&f, bad_pivot - 1, bad_pivot - 1, -1);
        *f.placed.info = -1;
        watch((mischief){.delay_seed = seed});
        b->launch(NULL, test_queue(), &(task){KERNEL_COPY, .copy = {f.placed.a, .from = f.given.a}},
                  (scratch){0});
        assert_int_equal(run_tile(&f.placed), 0);
        b->launch(NULL, test_queue(),
                  &(task){KERNEL_COPY, .copy = {f.result.a, .from = f.placed.a}}, (scratch){0});
        assert_int_equal(observed().host_waits, 0);
        b->queue_drain(test_queue());
        assert_orderly();
        assert_int_equal(*f.placed.info, bad_pivot);
        assert_leading_factor(&f, bad_pivot ? bad_pivot - 1 : f.given.n);
        release_all();
    }
    close_test_queue();
    assert_int_equal(live_objects(), 0);
}

TEST_IN_ROUNDS(no_asynchronous_routine_waits_or_races, 3 * routine_count(), 1) {
    set("TILE_NB", "12");
    const bool emulating = round >= 2 * routine_count();
    recipe r = in_queue(random_recipe(seed, in_turn(round), emulating ? 70 : 110));
    if (!routine_named(r.routine)->async)
        return;
    r.k += emulating ? 24 : 0;
    set("TILE_MATH", emulating ? "emulated-always" : "native");
    assert_works_in_order(r, (mischief){.delay_seed = *seed});
    if (is_among(r.routine, "potrs posv potri"))
        assert_mentions(tile_last_run(), emulating ? "math=emulated" : "math=native");
}

TEST(many_devices_and_streams_reopen_nothing) {
    enum { DEVICES = 5, STREAMS = 2 * DEVICES };
    routine_call calls[STREAMS];
    watch((mischief){0});
    for (int i = 0; i < STREAMS; i++) {
        ask_for_device(i % DEVICES);
        const fixture f = fixture_create(in_queue((recipe){"potrf", ELEMENT_D, .n = 8}));
        fixture_send(&f);
        calls[i] = f.placed;
        assert_false(tested_backend()->queue_create(&(queue_style){0}, false, &calls[i].stream));
    }
    for (int i = 0; i < 2 * STREAMS; i++)
        assert_false(run_tile(&calls[i % STREAMS]));
    assert_int_equal(observed().host_waits, 0);
    assert_int_equal(tile_context_release(NULL), 0);
    for (int i = 0; i < STREAMS; i++) {
        tested_backend()->queue_drain(calls[i].stream);
        tested_backend()->queue_destroy(calls[i].stream);
    }
    ask_for_device(0);
}
