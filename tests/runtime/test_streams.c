/* <tile_cuda.h>, and what plain calls wait for. Needs a GPU. */
#include "gpu_kernels.h"
#include "suite.h"

#include "api/context.h"

#include <stdatomic.h>
#include <tile_cuda.h>

static struct { int gate, info; } * pinned;

static void ok(cudaError_t error) {
    assert_string_equal(cudaGetErrorName(error), "cudaSuccess");
}

static cudaStream_t new_stream(void) {
    cudaStream_t stream = NULL;
    ok(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

static int factor_async(const specimen *s, int *info, cudaStream_t stream) {
    char uplo = uplo_of(s->host, s->layout);
    void *a = s->array.data;
    int64_t n = s->recipe.n, lda = s->array.ld;
    switch (s->recipe.type) {
    case ELEMENT_S:
        return tile_spotrf_async(s->layout, uplo, n, a, lda, info, stream);
    case ELEMENT_D:
        return tile_dpotrf_async(s->layout, uplo, n, a, lda, info, stream);
    case ELEMENT_C:
        return tile_cpotrf_async(s->layout, uplo, n, a, lda, info, stream);
    default:
        return tile_zpotrf_async(s->layout, uplo, n, a, lda, info, stream);
    }
}

static specimen device_specimen(uint64_t *seed, int64_t n) {
    recipe r = random_recipe(seed, n);
    r.memory = MEMORY_DEVICE;
    specimen s = specimen_create(r);
    specimen_send(&s);
    return s;
}

/* Leaves the array zero until `stream` passes the gate and copies the matrix in. */
static void *deliver_late(const specimen *s, cudaStream_t stream, int milliseconds) {
    size_t bytes = (size_t)(s->recipe.n * view_pitch(s->host));
    void *source = NULL;
    ok(cudaMalloc(&source, bytes));
    ok(cudaMemcpy(source, s->host.data, bytes, cudaMemcpyDefault));
    ok(cudaMemset(s->array.data, 0, bytes));
    ok(cudaDeviceSynchronize());
    pinned->gate = 0;
    hold_stream(stream, &pinned->gate, milliseconds);
    ok(cudaMemcpyAsync(s->array.data, source, bytes, cudaMemcpyDefault, stream));
    return source;
}

static void finish(specimen *s, int64_t order) {
    specimen_fetch(s);
    assert_factor(s, order);
    specimen_destroy(s);
}

TEST(an_async_call_follows_its_stream_and_does_not_wait) {
    cudaStream_t stream = new_stream();
    for (uint64_t seed = 1, round = 0; round < 8; round++) {
        set("TILE_NB", round % 2 ? "auto" : "100");
        specimen s = device_specimen(&seed, 450);
        /* CUDA may wait for the device when it first loads a kernel. */
        assert_int_equal(factor_async(&s, &pinned->info, stream), 0);
        ok(cudaStreamSynchronize(stream));
        void *source = deliver_late(&s, stream, 5000);
        pinned->info = -1;
        assert_int_equal(factor_async(&s, &pinned->info, stream), 0);
        assert_int_equal(cudaStreamQuery(stream), cudaErrorNotReady);
        assert_int_equal(pinned->info, -1);
        pinned->gate = 1;
        ok(cudaStreamSynchronize(stream));
        assert_int_equal(pinned->info, 0);
        finish(&s, 450);
        ok(cudaFree(source));
    }
    ok(cudaStreamDestroy(stream));
}

TEST(an_async_call_ignores_other_streams) {
    uint64_t seed = 20;
    cudaStream_t stream = new_stream();
    specimen s = device_specimen(&seed, 300);
    assert_int_equal(factor_async(&s, &pinned->info, stream), 0);
    ok(cudaStreamSynchronize(stream));
    specimen_send(&s);
    pinned->gate = 0;
    hold_stream(cudaStreamLegacy, &pinned->gate, 5000);
    assert_int_equal(factor_async(&s, &pinned->info, stream), 0);
    ok(cudaStreamSynchronize(stream));
    assert_int_equal(cudaStreamQuery(cudaStreamLegacy), cudaErrorNotReady);
    pinned->gate = 1;
    finish(&s, 300);
    ok(cudaStreamDestroy(stream));
}

static void assert_a_plain_call_follows(cudaStream_t stream) {
    uint64_t seed = 30;
    set("TILE_NB", "64");
    specimen s = device_specimen(&seed, 300);
    assert_int_equal(call_tile(s.array, s.layout), 0);
    void *source = deliver_late(&s, stream, 100);
    assert_int_equal(call_tile(s.array, s.layout), 0);
    finish(&s, 300);
    ok(cudaFree(source));
    ok(cudaGetLastError());
}

TEST(a_plain_call_follows_either_default_stream) {
    assert_a_plain_call_follows(cudaStreamLegacy);
    assert_a_plain_call_follows(cudaStreamPerThread);
}

TEST(a_tile_matrix_is_factored_without_waiting_for_it) {
    specimen s = specimen_create((recipe){ELEMENT_D, 300, .memory = MEMORY_PAGEABLE});
    tile_matrix *m = NULL;
    assert_int_equal(tile_matrix_create(&m, 'd', TILE_COL_MAJOR, 'L', 300), 0);
    /* The first round loads the kernels and leaves the workspace. */
    for (int held = 0; held < 2; held++) {
        assert_int_equal(tile_matrix_load(m, s.host.data, s.host.ld), 0);
        pinned->gate = !held;
        hold_stream(cudaStreamLegacy, &pinned->gate, 5000);
        assert_int_equal(tile_matrix_potrf(m), 0);
    }
    assert_int_equal(cudaStreamQuery(cudaStreamLegacy), cudaErrorNotReady);
    pinned->gate = 1;
    tile_matrix_destroy(m);
    specimen_destroy(&s);
}

typedef struct {
    atomic_int calls, info;
} completion;

static void CUDART_CB note_completion(int info, void *user) {
    completion *c = user;
    c->info = info;
    c->calls++;
}

TEST(a_captured_graph_replays_without_its_context) {
    cudaStream_t stream = new_stream();
    void *info = NULL;
    ok(cudaMalloc(&info, sizeof(int)));
    for (uint64_t seed = 40, round = 0; round < 3; round++) {
        set("TILE_NB", round == 0 ? "auto" : round == 1 ? "96" : "4");
        specimen s = device_specimen(&seed, 500);
        completion done = {0};
        assert_int_equal(factor_async(&s, info, cudaStreamPerThread), 0);
        ok(cudaStreamSynchronize(cudaStreamPerThread));

        cudaGraph_t captured = NULL;
        cudaGraphExec_t runnable = NULL;
        ok(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        assert_int_equal(factor_async(&s, info, stream), 0);
        assert_int_equal(tile_on_completion(stream, info, note_completion, &done), 0);
        ok(cudaStreamEndCapture(stream, &captured));
        ok(cudaGraphInstantiate(&runnable, captured, 0));
        ok(cudaGraphDestroy(captured));
        assert_int_equal(tile_context_release(NULL), 0);

        for (int replay = 1; replay <= 3; replay++) {
            s.in.bad_pivot = replay == 2 ? 333 : 0;
            input_write(&s.in, s.host, 0, 0);
            specimen_send(&s);
            ok(cudaGraphLaunch(runnable, stream));
            ok(cudaStreamSynchronize(stream));
            assert_int_equal(done.calls, replay);
            assert_int_equal(done.info, s.in.bad_pivot);
        }
        finish(&s, 500);
        ok(cudaGraphExecDestroy(runnable));
    }
    ok(cudaFree(info));
    ok(cudaStreamDestroy(stream));
}

/* More streams than a context has stream sets. */
TEST(many_streams_each_get_their_own_info) {
    enum { STREAMS = 12 };
    cudaStream_t streams[STREAMS];
    specimen specimens[STREAMS];
    completion done[STREAMS] = {0};
    void *infos = NULL;
    uint64_t seed = 60;
    set("TILE_NB", "64");
    ok(cudaMalloc(&infos, STREAMS * sizeof(int)));
    for (int i = 0; i < STREAMS; i++) {
        streams[i] = new_stream();
        specimens[i] = device_specimen(&seed, 200);
        set_entry(specimens[i].host, 180 + i, 180 + i, (number){-1, 0});
        specimen_send(&specimens[i]);
    }
    for (int i = 0; i < STREAMS; i++)
        assert_false(factor_async(&specimens[i], (int *)infos + i, streams[i]) ||
                     tile_on_completion(streams[i], (int *)infos + i, note_completion, &done[i]));
    for (int i = 0; i < STREAMS; i++) {
        ok(cudaStreamSynchronize(streams[i]));
        assert_int_equal(done[i].info, 181 + i);
        finish(&specimens[i], 180 + i);
        ok(cudaStreamDestroy(streams[i]));
    }
    ok(cudaFree(infos));
}

TEST(async_calls_refuse_what_they_cannot_order) {
    uint64_t seed = 80;
    double on_host = 1;
    int info = 0;
    specimen s = device_specimen(&seed, 10);
    assert_int_equal(tile_dpotrf_async(TILE_COL_MAJOR, 'L', 1, &on_host, 1, &pinned->info, NULL),
                     -4);
    assert_int_equal(factor_async(&s, &info, NULL), -6);
    assert_int_equal(factor_async(&s, NULL, NULL), -6);
    assert_int_equal(tile_on_completion(NULL, &info, note_completion, NULL), -2);
    assert_int_equal(tile_dpotrf(TILE_COL_MAJOR, 'L', 2, (void *)(s.array.data + 4), 2), -4);
    assert_mentions(tile_last_error(), "aligned");
    pinned->info = -1;
    assert_int_equal(tile_dpotrf_async(TILE_COL_MAJOR, 'L', 0, NULL, 1, &pinned->info, NULL), 0);
    ok(cudaDeviceSynchronize());
    assert_int_equal(pinned->info, 0);
    specimen_destroy(&s);
}

TEST(copied_attributes_keep_lookahead_above_the_bulk) {
    int least = 0, greatest = 0;
    ok(cudaDeviceGetStreamPriorityRange(&least, &greatest));
    for (int rank = least; rank >= greatest; rank--) {
        cudaStream_t model = NULL;
        cudaStreamAttrValue value = {.syncPolicy = cudaSyncPolicyYield};
        ok(cudaStreamCreateWithPriority(&model, cudaStreamNonBlocking, rank));
        bool yields = rank % 2;
        if (yields)
            ok(cudaStreamSetAttribute(model, cudaStreamAttributeSynchronizationPolicy, &value));
        assert_int_equal(tile_context_copy_stream_attributes(NULL, model), 0);
        ok(cudaStreamDestroy(model));
        assert_factors((recipe){ELEMENT_D, 100, .memory = MEMORY_DEVICE});

        assert_int_equal(count_of(TILE_COUNT_CALLS, TILE_DEVICE_HOST), 0);
        void **queues = test_context->workers[0].queues;
        int bulk = 0, lookahead = 0;
        ok(cudaStreamGetPriority(queues[QUEUE_BULK], &bulk));
        ok(cudaStreamGetPriority(queues[QUEUE_FACTOR], &lookahead));
        ok(cudaStreamGetAttribute(queues[QUEUE_BULK], cudaStreamAttributeSynchronizationPolicy,
                                  &value));
        assert_int_equal(bulk, rank > greatest ? rank : greatest + 1);
        assert_true(lookahead < bulk);
        assert_int_equal(value.syncPolicy == cudaSyncPolicyYield, yields);
    }
}

TEST(a_thread_with_no_gpu_is_left_with_none) {
    uint64_t seed = 90;
    int current = 0;
    completion done = {0};
    cudaStream_t stream = new_stream();
    specimen s = device_specimen(&seed, 300);
    assert_int_equal(tested_backend()->select(NO_DEVICE), 0);
    assert_factors((recipe){ELEMENT_D, 300, .memory = MEMORY_PAGEABLE});
    assert_int_equal(factor_async(&s, &pinned->info, stream), 0);
    assert_int_equal(tile_on_completion(stream, &pinned->info, note_completion, &done), 0);
    assert_int_equal(tile_context_release(NULL), 0);
    assert_int_equal(tested_backend()->selected(&current), 0);
    assert_int_equal(current, NO_DEVICE);
    assert_int_equal(count_of(TILE_COUNT_CALLS, TILE_DEVICE_HOST), 0);
    ok(cudaStreamSynchronize(stream));
    assert_int_equal(done.calls, 1);
    finish(&s, 300);
    ok(cudaStreamDestroy(stream));
}

/* Last, since a reset frees `pinned`. */
TEST(all_works_again_after_a_reset) {
    for (uint64_t seed = 100, round = 0; round < 2; round++) {
        completion done = {0};
        void *info = NULL;
        ok(cudaMalloc(&info, sizeof(int)));
        specimen s = device_specimen(&seed, 300);
        assert_int_equal(factor_async(&s, info, NULL), 0);
        assert_int_equal(tile_on_completion(NULL, info, note_completion, &done), 0);
        finish(&s, 300);
        assert_true(done.calls == 1 && done.info == 0);
        assert_int_equal(tile_context_release(NULL), 0);
        ok(cudaDeviceReset());
        assert_factors((recipe){ELEMENT_D, 600, .memory = MEMORY_PAGEABLE});
        assert_int_equal(count_of(TILE_COUNT_CALLS, TILE_DEVICE_HOST), 0);
    }
}

int main(int argc, char **argv) {
    choose_devices(argc, argv);
    if (cudaMallocHost((void **)&pinned, sizeof *pinned))
        return 1;
    return run_suite();
}
