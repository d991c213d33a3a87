/* What a program must find as it left it. The devices named do not include device 0. */
#include "fixture.h"

#include "driver/driver.h"
#include "sim/device.h"

#include <fenv.h>
#include <math.h>
#include <stdlib.h>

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
    for (int round = 0; round < 4 * EXERCISED_ROUTINES; round++) {
        ask_for_device(OWN_DEVICE);
        exercise e =
            exercise_create(random_exercise(&seed, (routine)(round % EXERCISED_ROUTINES), 50));
        exercise_send(&e);
        leave_no_device_selected();
        assert_int_equal(run_tile(&e.placed), 0);
        set("TILE_SYNC", round % 2 ? "block" : "auto"); /* which rebuilds the queues */
        if (round % 3 == 0)
            assert_int_equal(tile_context_release(NULL), 0);
        assert_no_device_selected();
        ask_for_device(OWN_DEVICE);
        exercise_fetch(&e);
        assert_exercise(&e);
        exercise_destroy(&e);
    }
    leave_no_device_selected();
}

TEST(nor_do_matrices_queries_or_asynchronous_calls) {
    const backend *b = tested_backend();
    ask_for_device(OWN_DEVICE);
    specimen s = specimen_create((recipe){ELEMENT_D, 50, .memory = MEMORY_DEVICE});
    stream_order order = {0};
    assert_int_equal(b->queue_create(&(queue_style){0}, false, &order.queue), 0);
    assert_int_equal(b->allocate(MEMORY_PINNED, sizeof(int), (void **)&order.info), 0);
    specimen_send(&s);
    leave_no_device_selected();

    tile_matrix *m = NULL;
    size_t available = 0, total = 0;
    double logdet = 0;
    assert_int_equal(tile_device_memory(NULL, 1, &available, &total), 0);
    assert_int_equal(tile_matrix_create(&m, 'd', TILE_COL_MAJOR, 'L', 50), 0);
    assert_int_equal(tile_matrix_load(m, s.array.data, s.array.ld), 0);
    assert_int_equal(tile_matrix_potrf(m), 0);
    assert_int_equal(tile_matrix_logdet(m, &logdet), 0);
    tile_matrix_destroy(m);
    for (int again = 0; again < 2; again++)
        assert_int_equal(
            start_async(&(arguments){RUN_POTRF, s.layout, .a = s.array}, order.info, order.queue),
            0);
    assert_int_equal(tile_context_release(NULL), 0);
    assert_no_device_selected();

    ask_for_device(OWN_DEVICE);
    b->queue_drain(order.queue);
    b->queue_destroy(order.queue);
    b->release(MEMORY_PINNED, order.info);
    specimen_destroy(&s);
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
