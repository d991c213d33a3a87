/* Every routine from several threads at once, and from a forked child. */
#include "sparse_fixture.h"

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

typedef struct {
    pthread_t thread;
    sparse_fixture fixture;
    int status;
} sparse_caller;

static void *call_sparse(void *argument) {
    sparse_caller *c = argument;
    tile_context_use(test_context);
    c->status = run_sparse(&c->fixture.placed);
    return NULL;
}

static void assert_same_entries(const sparse_fixture *f, const sparse_fixture *g) {
    assert_true(distance(fetched_sparse(f, &f->placed.a), fetched_sparse(g, &g->placed.a)) == 0);
    if (f->recipe.routine == SPARSE_ADJOINT)
        assert_true(distance(fetched_sparse(f, &f->placed.gradient),
                             fetched_sparse(g, &g->placed.gradient)) == 0);
    else
        assert_true(distance(fetched_columns(f), fetched_columns(g)) == 0);
    assert_true(f->recipe.routine != SPARSE_LOGDET || *f->placed.logdet == *g->placed.logdet);
}

/* Blocks and bands take turns. */
static sparse_recipe sparse_in_turn(uint64_t *seed, int turn) {
    const int form = turn % 2 * 4 + (int)draw(seed, 0, 3);
    return random_sparse_recipe(seed, form * SPARSE_ROUTINES + turn / 2, 150);
}

enum { SPARSE_TURNS = 2 * SPARSE_ROUTINES };

TEST(threads_get_the_same_entries_from_bands_and_blocks) {
    sparse_caller *callers = allocate_owned(SPARSE_TURNS, sizeof *callers);
    uint64_t seed = 2;
    set("TILE_NB", "16");
    for (int turn = 0; turn < SPARSE_TURNS; turn++)
        callers[turn].fixture = sparse_fixture_create(sparse_in_turn(&seed, turn));
    for (sparse_caller *c = callers; c < callers + SPARSE_TURNS; c++)
        assert_int_equal(pthread_create(&c->thread, NULL, call_sparse, c), 0);
    for (sparse_caller *c = callers; c < callers + SPARSE_TURNS; c++)
        pthread_join(c->thread, NULL);
    seed = 2;
    for (int turn = 0; turn < SPARSE_TURNS; turn++) {
        const sparse_fixture alone = sparse_fixture_create(sparse_in_turn(&seed, turn));
        assert_false(callers[turn].status || sparse_run(&alone));
        assert_sparse_right(&callers[turn].fixture);
        assert_same_entries(&callers[turn].fixture, &alone);
    }
}

static void assert_bands_and_blocks_work_in_child(void) {
    uint64_t seed = 3;
    for (int turn = 0; turn < SPARSE_TURNS; turn++) {
        sparse_recipe r = sparse_in_turn(&seed, turn);
        r.memory = r.b_memory = MEMORY_PAGEABLE;
        const sparse_fixture f = sparse_fixture_create(r);
        assert_int_equal(sparse_run(&f), 0);
        assert_sparse_right(&f);
        assert_mentions(tile_last_run(), "devices=host");
    }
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
        assert_bands_and_blocks_work_in_child();
        tile_context_destroy(test_context);
        _exit(0);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_works(r);
    assert_ran_where_asked();
}
