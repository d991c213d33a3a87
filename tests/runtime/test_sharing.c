/* Every routine from several threads at once, and from a forked child. */
#include "fixture.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    exercise exercise;
    tile_context *context;
    int result;
} errand;

static void *run_errand(void *argument) {
    errand *e = argument;
    tile_context_use(e->context);
    e->result = run_tile(&e->exercise.placed);
    return NULL;
}

TEST(threads_get_the_same_bits_as_one_caller) {
    errand together[EXERCISED_ROUTINES];
    pthread_t threads[EXERCISED_ROUTINES];
    uint64_t seed = 1;
    set("TILE_NB", "48");
    for (routine r = RUN_POTRF; r < EXERCISED_ROUTINES; r++) {
        together[r] = (errand){exercise_create(random_exercise(&seed, r, is_batched(r) ? 40 : 200)),
                               test_context, -1};
        exercise_send(&together[r].exercise);
    }
    for (routine r = RUN_POTRF; r < EXERCISED_ROUTINES; r++)
        assert_int_equal(pthread_create(&threads[r], NULL, run_errand, &together[r]), 0);
    for (routine r = RUN_POTRF; r < EXERCISED_ROUTINES; r++)
        pthread_join(threads[r], NULL);
    for (routine r = RUN_POTRF; r < EXERCISED_ROUTINES; r++) {
        exercise *e = &together[r].exercise, alone = exercise_create(e->recipe);
        exercise_fetch(e);
        assert_false(together[r].result || exercise_run(&alone));
        assert_exercise(e);
        int64_t count = e->result.count;
        assert_true(same_storage(e->result.a, alone.result.a, count) &&
                    same_storage(e->result.b, alone.result.b, count) &&
                    same_storage(e->result.x, alone.result.x, count));
        exercise_destroy(e);
        exercise_destroy(&alone);
    }
}

TEST(a_forked_child_runs_them_on_the_host) {
    exercise_recipe r = {RUN_POSV, {ELEMENT_D, 40, .kind = DOMINANT}, .nrhs = 2};
    assert_works(r);
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        for (r.routine = RUN_POTRF; r.routine < EXERCISED_ROUTINES; r.routine++) {
            r.nrhs = has_rhs(r.routine) ? 2 : 0;
            assert_works(r);
            assert_mentions(tile_last_run(), "forked child");
        }
        _exit(0);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}
