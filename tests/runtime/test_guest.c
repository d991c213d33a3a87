/* The library as a guest in a program: it leaves the current device and the floating-point traps as
 * it found them, and never starts device 0, which the devices under test do not include. */
#include "fixture.h"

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
