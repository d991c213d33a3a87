/* The library as a guest in a program: it leaves the current device and the floating-point traps as
 * it found them, and never starts device 0, which the devices under test do not include. */
#include "fixture.h"

#include <pthread.h>
#include <semaphore.h>
#include <time.h>

#include "sim/device.h"

#include <fenv.h>

enum { OWN_DEVICE = 1 };

static void leave_no_device_selected(void) {
    assert_int_equal(tested_backend()->select(NO_DEVICE), 0);
}

static void assert_no_device_selected(void) {
    int ordinal = 0;
    assert_int_equal(tested_backend()->selected(&ordinal), 0);
    assert_int_equal(ordinal, NO_DEVICE);
}

TEST(a_thread_with_no_device_never_starts_device_0) {
    uint64_t seed = 1;
    set("TILE_NB", "16");
    for (int round = 0; round < 5 * routine_count(); round++) {
        const recipe r = random_recipe(&seed, in_turn(round), 50);
        ask_for_device(OWN_DEVICE);
        fixture f =
            fixture_create(round < routine_count() && routine_at(round)->async ? in_queue(r) : r);
        fixture_send(&f);
        leave_no_device_selected();
        const int status = run_tile(&f.placed);
        set("TILE_SYNC", round % 2 ? "block" : "auto"); /* which rebuilds the queues */
        if (round % 3 == 0)
            assert_int_equal(tile_context_release(NULL), 0);
        assert_no_device_selected();
        ask_for_device(OWN_DEVICE);
        fixture_finish(&f, status);
        assert_right(&f);
        release_all();
    }
    close_test_queue();
    leave_no_device_selected();
}

TEST(matrices_and_queries_never_start_device_0) {
    ask_for_device(OWN_DEVICE);
    fixture f = fixture_create((recipe){"potrf", ELEMENT_D, 50, .memory = MEMORY_DEVICE});
    fixture_send(&f);
    leave_no_device_selected();
    size_t available = 0, total = 0;
    double logdet = 0;
    assert_false(tile_device_memory(NULL, 1, &available, &total) || make_resident(&f.placed) ||
                 run_tile(&f.placed) || tile_matrix_logdet(f.placed.resident, &logdet));
    tile_matrix_destroy(f.placed.resident);
    assert_int_equal(tile_context_release(NULL), 0);
    assert_no_device_selected();
    ask_for_device(OWN_DEVICE);
    release_all();
    leave_no_device_selected();
}

TEST(the_simulation_starts_device_0_as_cuda_would) {
    size_t available = 0, total = 0;
    void *block = NULL;
    assert_int_equal(tested_backend()->allocate(MEMORY_DEVICE, 1, &block), 0);
    assert_int_equal(tested_backend()->memory(&available, &total), 0);
    tested_backend()->release(MEMORY_DEVICE, block);
    assert_int_equal(tl_sim_take_started(), 1);
    leave_no_device_selected();
}

static void write_by_rule(view a, bool ones) {
    for (int64_t j = 0; j < a.cols; j++)
        for (int64_t i = j; i < a.rows; i++)
            set_entry(a, i, j, (number){ones ? 1 : (double)j + 1, 0});
}

TEST(nothing_traps_where_lapack_does_not) {
    enum { N = 150, TRAPS = FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW };
    static double a[N * N], b[N], x[N];
    view entries = view_packed(a, ELEMENT_D, N, N);
    set("TILE_NB", "16");
    for (int round = 0; round < 3; round++) {
        int iter = -1;
        double logdet = 0;
        set("TILE_MIN_N", round ? "0" : "auto");
        set("TILE_MATH", round == 2 ? "emulated-always" : "native");
        write_by_rule(entries, false);
        for (int i = 0; i < N; i++)
            b[i] = 1;
        feclearexcept(FE_ALL_EXCEPT);
        if (feenableexcept(TRAPS) < 0)
            skip(); /* this processor cannot trap */
        int solved = tile_dsposv(TILE_COL_MAJOR, 'L', N, 1, a, N, b, N, x, N, &iter);
        write_by_rule(entries, true);
        int info = tile_dpotrf(TILE_COL_MAJOR, 'L', N, a, N);
        a[0] = 0;
        int measured = tile_dlogdet(TILE_COL_MAJOR, 'L', 1, a, N, &logdet);
        assert_int_equal(fedisableexcept(TRAPS), TRAPS);
        assert_false(fetestexcept(TRAPS));
        assert_true(solved == 0 && iter >= 0 && x[0] == 1 && x[N - 1] == 0);
        assert_int_equal(info, 2);
        assert_true(measured == 0 && logdet == -(double)INFINITY);
    }
}

/* The allocator holds up one thread's call, as CUDA would behind a collective, until the other
 * thread has made its call on another GPU. */
typedef struct {
    routine_call call;
    void *workspace;
    sem_t entered, released;
} held_call;

static void *allocate_once_released(size_t bytes, int gpu, void *stream, void *user) {
    held_call *calls = user;
    (void)bytes, (void)stream;
    if (gpu == 1) {
        sem_post(&calls->entered);
        if (sem_timedwait(&calls->released, &(struct timespec){time(NULL) + 20, 0}))
            return NULL;
    }
    return calls[gpu - 1].workspace;
}

static void keep_workspace(void *address, size_t bytes, int gpu, void *stream, void *user) {
    (void)address, (void)bytes, (void)gpu, (void)stream, (void)user;
}

static void *make_call(void *argument) {
    tile_context_use(test_context);
    run_tile(&((held_call *)argument)->call);
    return NULL;
}

TEST(an_asynchronous_call_does_not_wait_for_one_on_another_gpu) {
    held_call calls[2];
    pthread_t thread;
    for (int i = 0; i < 2; i++) {
        ask_for_device(i + 1);
        const fixture f = fixture_create(in_queue((recipe){"potrf", ELEMENT_D, .n = 8}));
        fixture_send(&f);
        calls[i] = (held_call){f.placed, .workspace = owned_memory(MEMORY_DEVICE, 4 << 20)};
        assert_false(
            tested_backend()->queue_create(&(queue_style){0}, false, &calls[i].call.stream));
    }
    sem_init(&calls->entered, 0, 0);
    sem_init(&calls->released, 0, 0);
    tile_context_set_allocator(NULL, allocate_once_released, keep_workspace, calls);
    assert_false(pthread_create(&thread, NULL, make_call, calls));
    sem_wait(&calls->entered);
    make_call(&calls[1]);
    sem_post(&calls->released);
    pthread_join(thread, NULL);
    assert_int_equal(tile_context_release(NULL), 0);
    for (int i = 0; i < 2; i++) {
        tested_backend()->queue_destroy(calls[i].call.stream);
        assert_int_equal(calls[i].call.status | *calls[i].call.info, 0);
    }
}
