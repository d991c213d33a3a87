/* The asynchronous forms of the routines beyond potrf. Needs a GPU. */
#include "equations.h"
#include "fixture.h"

#include <tile_cuda.h>

static struct {
    int info;
    double logdet;
} * pinned;

static void ok(cudaError_t error) {
    assert_string_equal(cudaGetErrorName(error), "cudaSuccess");
}

static exercise on_the_gpu(uint64_t *seed, routine which, int64_t n) {
    exercise_recipe r = random_exercise(seed, which, n);
    r.a.memory = r.b_memory = r.info_memory = MEMORY_DEVICE;
    r.list_memory = draw(seed, 0, 1) ? MEMORY_DEVICE : MEMORY_PINNED;
    return exercise_create(r);
}

/* Any wait, or any use of the default stream, would end a capture in this mode with an error. */
TEST(every_routine_can_be_captured_and_replayed) {
    static const routine routines[] = {RUN_POTRS, RUN_POSV,          RUN_TRTRI,        RUN_LAUUM,
                                       RUN_POTRI, RUN_POTRF_BATCHED, RUN_POTRS_BATCHED};
    cudaStream_t stream = NULL;
    ok(cudaStreamCreate(&stream));
    for (uint64_t seed = 1, round = 0; round < 28; round++) {
        routine which = routines[round % 7];
        set("TILE_NB", round % 2 ? "auto" : "40");
        set("TILE_MATH", round % 4 == 2 ? "emulated-always" : "native");
        exercise e = on_the_gpu(&seed, which, is_batched(which) ? 10 + 3 * (int64_t)round : 300);
        exercise_send(&e);
        assert_int_equal(start_async(&e.placed, &pinned->info, stream), 0);
        ok(cudaStreamSynchronize(stream));
        exercise_fetch(&e);
        assert_exercise(&e);

        cudaGraph_t captured = NULL;
        cudaGraphExec_t runnable = NULL;
        ok(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        assert_int_equal(start_async(&e.placed, &pinned->info, stream), 0);
        if (round % 4 == 2 && !is_batched(which) && which != RUN_POTRS)
            assert_mentions(tile_last_run(), "math=emulated");
        ok(cudaStreamEndCapture(stream, &captured));
        ok(cudaGraphInstantiate(&runnable, captured, 0));
        for (int replay = 0; replay < 2; replay++) {
            exercise_send(&e);
            pinned->info = which == RUN_POSV || which == RUN_TRTRI || which == RUN_POTRI ? -1 : 0;
            ok(cudaGraphLaunch(runnable, stream));
            ok(cudaStreamSynchronize(stream));
            assert_int_equal(pinned->info, 0);
        }
        exercise_fetch(&e);
        assert_exercise(&e);
        ok(cudaGraphExecDestroy(runnable));
        ok(cudaGraphDestroy(captured));
        exercise_destroy(&e);
    }
    ok(cudaStreamDestroy(stream));
}

static cudaStream_t capturing;

static void begin_capture(void) {
    ok(cudaStreamBeginCapture(capturing, cudaStreamCaptureModeGlobal));
}

static void launch_what_was_captured(void) {
    enum cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    cudaGraph_t captured = NULL;
    cudaGraphExec_t runnable = NULL;
    ok(cudaStreamIsCapturing(capturing, &status));
    if (status == cudaStreamCaptureStatusNone)
        return;
    ok(cudaStreamEndCapture(capturing, &captured));
    ok(cudaGraphInstantiate(&runnable, captured, 0));
    ok(cudaGraphLaunch(runnable, capturing));
    ok(cudaStreamSynchronize(capturing));
    ok(cudaGraphExecDestroy(runnable));
    ok(cudaGraphDestroy(captured));
}

TEST(so_can_those_that_work_with_a_factor) {
    ok(cudaStreamCreate(&capturing));
    for (uint64_t seed = 1, round = 0; round < 4 * (uint64_t)ASYNC_EQUATIONS; round++) {
        set("TILE_NB", round % 2 ? "auto" : "40");
        set("TILE_MATH", round % 4 == 2 ? "emulated-always" : "native");
        scenario s = random_scenario(&seed, 200, draw(&seed, 1, 100));
        s.first.memory = s.second.memory = MEMORY_DEVICE;
        s.queue = capturing;
        s.info = &pinned->info;
        check_equation((int)(round % ASYNC_EQUATIONS), s);
        s.before = begin_capture;
        s.launch = launch_what_was_captured;
        pinned->info = -1;
        check_equation((int)(round % ASYNC_EQUATIONS), s);
    }
    ok(cudaStreamDestroy(capturing));
}

TEST(info_and_the_log_determinant_arrive_in_order) {
    for (uint64_t seed = 100, round = 0; round < 6; round++) {
        exercise e = on_the_gpu(&seed, round % 2 ? RUN_POSV : RUN_POTRI, 1500);
        const view a = e.placed.a;
        double expected = 0;
        for (int64_t i = 0; i < a.rows; i++)
            expected += 2 * log(view_real(e.given.a, i, i));
        exercise_send(&e);
        assert_int_equal(FOR_TYPE(a.type, tile_, logdet_async, e.placed.layout,
                                  uplo_of(a, e.placed.layout), a.rows, (void *)a.data, a.ld,
                                  &pinned->logdet, cudaStreamPerThread),
                         0);
        ok(cudaStreamSynchronize(cudaStreamPerThread));
        assert_true(fabs(pinned->logdet - expected) < 1e-9);

        set_entry(e.given.a, 1200, 1200, (number){0, 0});
        set_entry(e.given.a, 1400, 1400, (number){0, 0});
        exercise_send(&e);
        assert_int_equal(start_async(&e.placed, &pinned->info, cudaStreamPerThread), 0);
        ok(cudaStreamSynchronize(cudaStreamPerThread));
        assert_int_equal(pinned->info, 1201);
        exercise_destroy(&e);
    }
}

TEST(host_arrays_are_refused) {
    exercise e = exercise_create(
        (exercise_recipe){RUN_POTRS, {ELEMENT_D, 4, .memory = MEMORY_DEVICE}, .nrhs = 1});
    assert_int_equal(start_async(&e.placed, &pinned->info, NULL), -7);
    assert_mentions(tile_last_error(), "b must be device or managed memory");
    double *list[] = {(void *)e.placed.a.data};
    assert_int_equal(
        tile_dpotrf_batched_async(TILE_COL_MAJOR, 'L', 4, list, 4, &pinned->info, 1, NULL), -4);
    assert_int_equal(tile_dlogdet_async(TILE_COL_MAJOR, 'L', 4, list[0], 4, &(double){0}, NULL),
                     -6);
    exercise_destroy(&e);
}

/* cuBLAS cannot address these, so every product takes the library's own kernel. */
TEST(leading_dimensions_past_32_bits) {
    const int64_t ld = (INT64_C(1) << 31) + 2;
    void *data = NULL;
    if (cudaMalloc(&data, (size_t)(ld + 4) * sizeof(float)))
        skip();
    float *a = data, first[] = {4, 2, 6, 7}, second[] = {0, 5, 4, 2};
    set("TILE_NB", "1");
    ok(cudaMemcpy(a, first, sizeof first, cudaMemcpyDefault));
    ok(cudaMemcpy(a + ld, second, sizeof second, cudaMemcpyDefault));
    assert_false(tile_posv(TILE_COL_MAJOR, 'L', 2, 2, a, ld, a + 2, ld) ||
                 tile_potri(TILE_COL_MAJOR, 'L', 2, a, ld));
    ok(cudaMemcpy(first, a, sizeof first, cudaMemcpyDefault));
    ok(cudaMemcpy(second, a + ld, sizeof second, cudaMemcpyDefault));
    assert_true(first[0] == 5.0F / 16 && first[1] == -2.0F / 16 && second[1] == 4.0F / 16);
    assert_true(first[2] == 1 && first[3] == 1 && second[2] == 1 && second[3] == 0);
    ok(cudaFree(data));
}

int main(int argc, char **argv) {
    choose_devices(argc, argv);
    if (cudaMallocHost((void **)&pinned, sizeof *pinned))
        return 1;
    return run_suite();
}
