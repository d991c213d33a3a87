/* Every routine from several threads at once, and from a forked child. */
#include "fixture.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    pthread_t thread;
    tile_context *context;
    fixture fixtures[3];
    int count;
} caller;

static void *call_each(void *argument) {
    caller *c = argument;
    tile_context_use(c->context);
    for (int i = 0; i < c->count; i++)
        run_tile(&c->fixtures[i].placed);
    return NULL;
}

static void assert_right_at_once(caller *callers, int count) {
    for (caller *c = callers; c < callers + count; c++)
        for (int i = 0; i < c->count; i++)
            fixture_send(&c->fixtures[i]);
    for (caller *c = callers; c < callers + count; c++)
        assert_int_equal(pthread_create(&c->thread, NULL, call_each, c), 0);
    for (caller *c = callers; c < callers + count; c++)
        pthread_join(c->thread, NULL);
    for (caller *c = callers; c < callers + count; c++)
        for (int i = 0; i < c->count; i++) {
            fixture_fetch(&c->fixtures[i]);
            assert_right(&c->fixtures[i]);
        }
}

TEST(threads_get_the_same_bits_as_one_caller) {
    caller *callers = allocate_owned(routine_count(), sizeof *callers);
    uint64_t seed = 1;
    set("TILE_NB", "48");
    for (int i = 0; i < routine_count(); i++) {
        const recipe r = random_recipe(&seed, in_turn(i), routine_at(i)->batching ? 40 : 200);
        callers[i] = (caller){.context = test_context, {fixture_create(r)}, 1};
    }
    assert_right_at_once(callers, routine_count());
    for (int i = 0; i < routine_count(); i++) {
        const fixture *together = callers[i].fixtures;
        fixture alone = fixture_create(together->recipe);
        assert_int_equal(fixture_run(&alone), together->result.status);
        for (operand_id which = A; which < OPERANDS; which++)
            assert_true(same_bits(&alone.result, &together->result, which));
        assert_true(isnan(alone.result.value) || alone.result.value == together->result.value);
    }
}

TEST(threads_may_share_a_context_or_have_their_own) {
    enum { THREADS = 8 };
    caller *callers = allocate_owned(THREADS, sizeof *callers);
    uint64_t seed = 6000;
    for (caller *c = callers; c < callers + THREADS; c++) {
        c->context = test_context;
        if ((c - callers) % 2)
            assert_int_equal(tile_context_create(&c->context), 0);
        assert_false(tile_context_set(c->context, "TILE_MIN_N", "0") ||
                     tile_context_set(c->context, "TILE_NB", "40"));
        for (; c->count < 3; c->count++)
            c->fixtures[c->count] =
                fixture_create(random_recipe(&seed, "potrf", draw(&seed, 100, 250)));
    }
    assert_right_at_once(callers, THREADS);
    assert_ran_where_asked();
    for (int i = 1; i < THREADS; i += 2)
        tile_context_destroy(callers[i].context);
}

TEST(a_forked_child_works_on_the_host_and_its_parent_on_the_devices) {
    recipe r = {"posv", ELEMENT_D, 90, .k = 2};
    assert_works(r);
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        for (int i = 0; i < routine_count(); i++) {
            r.routine = in_turn(i);
            assert_works(r);
            assert_mentions(tile_last_run(),
                            routine_at(i)->stays_on_host ? "devices=host" : "forked child");
        }
        tile_context_destroy(test_context);
        _exit(0);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_works(r);
    assert_ran_where_asked();
}
