/* The asynchronous routines in CUDA graphs and on CUDA's own streams. Needs a GPU. */
#include "fixture.h"
#include "gpu_kernels.h"
#include "sparse_fixture.h"

#include <tile_cuda.h>

/* Ends the capture, and returns its graph ready to launch. */
static cudaGraphExec_t end_capture(cudaStream_t stream) {
    cudaGraph_t captured = NULL;
    cudaGraphExec_t runnable = NULL;
    assert_cuda(cudaStreamEndCapture(stream, &captured));
    assert_cuda(cudaGraphInstantiate(&runnable, captured, 0));
    assert_cuda(cudaGraphDestroy(captured));
    return runnable;
}

/* Any wait, or any use of the default stream, would end a capture in this mode with an error. */
static void assert_replays(recipe r, cudaStream_t stream, const char *math) {
    fixture f = fixture_create(in_queue(r));
    f.placed.stream = stream;
    fixture_run(&f);
    assert_right(&f);

    assert_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    assert_int_equal(run_tile(&f.placed), 0);
    if (math && is_among(r.routine, "posv trtri lauum potri"))
        assert_mentions(tile_last_run(), math);
    cudaGraphExec_t runnable = end_capture(stream);
    for (int replay = 0; replay < 2; replay++) {
        fixture_send(&f);
        assert_cuda(cudaGraphLaunch(runnable, stream));
        assert_int_equal(fixture_finish(&f, 0), 0);
    }
    assert_right(&f);
    assert_cuda(cudaGraphExecDestroy(runnable));
    release_all();
}

TEST(every_routine_can_be_captured_and_replayed) {
    static const char *const modes[5][2] = {{"native"},
                                            {"native"},
                                            {"emulated-always", "math=emulated"},
                                            {"native"},
                                            {"auto-always", "math=pairs"}};
    cudaStream_t stream = NULL;
    uint64_t seed = 1;
    assert_cuda(cudaStreamCreate(&stream));
    for (int round = 0; round < 5 * routine_count(); round++) {
        const routine *entry = routine_named(in_turn(round));
        const int lap = round / routine_count();
        recipe r = random_recipe(&seed, entry->name,
                                 entry->batching   ? 10 + 27 * lap
                                 : entry->equation ? 200
                                                   : 300);
        r.k = entry->equation && !entry->batching ? draw(&seed, 1, 100) : r.k;
        set("TILE_NB", lap % 2 ? "auto" : "40");
        set("TILE_MATH", modes[lap][0]);
        if (lap == 4 && !entry->refines)
            r.type = element_in_single(r.type);
        if (entry->async)
            assert_replays(r, stream, modes[lap][1]);
    }
    assert_cuda(cudaStreamDestroy(stream));
}

TEST_IN_ROUNDS(so_can_those_for_bands_and_blocks, 8 * SPARSE_ROUTINES, 2) {
    sparse_recipe r = random_sparse_recipe(seed, round, 300);
    r.async = true;
    set("TILE_NB", round % 2 ? "auto" : "40");
    const sparse_fixture first = sparse_fixture_create(r), f = sparse_fixture_create(r);
    assert_int_equal(sparse_run(&first), 0);
    assert_cuda(cudaStreamBeginCapture(f.placed.stream, cudaStreamCaptureModeGlobal));
    assert_int_equal(run_sparse(&f.placed), 0);
    cudaGraphExec_t runnable = end_capture(f.placed.stream);
    assert_cuda(cudaGraphLaunch(runnable, f.placed.stream));
    assert_int_equal(sparse_finish(&f, 0), 0);
    assert_sparse_right(&f);
    assert_cuda(cudaGraphExecDestroy(runnable));
}

TEST_IN_ROUNDS(info_and_the_log_determinant_arrive_in_order, 9, 100) {
    fixture f =
        fixture_create(in_queue(random_recipe(seed, among("potri posv logdet", round), 1500)));
    f.placed.stream = cudaStreamPerThread;
    if (is_among(f.recipe.routine, "logdet")) {
        fixture_run(&f);
        assert_right(&f);
    } else {
        set_given(&f, 1200, 1200, 0);
        set_given(&f, 1400, 1400, 0);
        assert_int_equal(fixture_run(&f), 1201);
    }
}
