/* What calls wait for and what waits for them, among CUDA's streams. Needs a GPU. */
#include "fixture.h"
#include "gpu_kernels.h"

#include "api/context.h"

#include <stdatomic.h>
#include <stdio.h>
#include <tile_cuda.h>

static struct { int gate, info; } * pinned;

static cudaStream_t new_stream(void) {
    cudaStream_t stream = NULL;
    assert_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

static int factor_async(const fixture *f, int *info, cudaStream_t stream) {
    routine_call c = f->placed;
    c.async = true;
    c.info = info;
    c.stream = stream;
    return run_tile(&c);
}

static fixture on_the_gpu(uint64_t *seed, int64_t n) {
    fixture f = fixture_create(in_memory(random_recipe(seed, "potrf", n), MEMORY_DEVICE));
    fixture_send(&f);
    return f;
}

/* Leaves the array zero until `stream` passes the gate and copies the matrix in. */
static void deliver_late(const fixture *f, cudaStream_t stream, int milliseconds) {
    const size_t bytes = (size_t)view_storage(f->given.a);
    const void *source = placed_copy(MEMORY_DEVICE, f->given.a.data, bytes);
    assert_cuda(cudaMemset(f->placed.a.data, 0, bytes));
    assert_cuda(cudaDeviceSynchronize());
    pinned->gate = 0;
    hold_stream(stream, &pinned->gate, milliseconds);
    assert_cuda(cudaMemcpyAsync(f->placed.a.data, source, bytes, cudaMemcpyDefault, stream));
}

static void finish(fixture *f, int64_t order) {
    fixture_fetch(f);
    assert_leading_factor(f, order);
}

TEST(an_async_call_follows_its_stream_and_does_not_wait) {
    cudaStream_t stream = new_stream();
    for (uint64_t seed = 1, round = 0; round < 8; round++) {
        set("TILE_NB", round % 2 ? "auto" : "100");
        fixture f = on_the_gpu(&seed, 450);
        /* CUDA may wait for the device when it first loads a kernel. */
        assert_int_equal(factor_async(&f, &pinned->info, stream), 0);
        assert_cuda(cudaStreamSynchronize(stream));
        deliver_late(&f, stream, 5000);
        pinned->info = -1;
        assert_int_equal(factor_async(&f, &pinned->info, stream), 0);
        assert_int_equal(cudaStreamQuery(stream), cudaErrorNotReady);
        assert_int_equal(pinned->info, -1);
        pinned->gate = 1;
        assert_cuda(cudaStreamSynchronize(stream));
        assert_int_equal(pinned->info, 0);
        finish(&f, 450);
        release_all();
    }
    assert_cuda(cudaStreamDestroy(stream));
}

/* Gives at most `limit` bytes, and remembers how many it gave. */
typedef struct {
    void *data;
    size_t limit, given;
} one_buffer;

static void *lend_buffer(size_t bytes, int gpu, void *stream, void *user) {
    one_buffer *buffer = user;
    (void)gpu, (void)stream;
    buffer->given = bytes <= buffer->limit ? bytes : 0;
    return buffer->given ? buffer->data : NULL;
}

static void keep_buffer(void *address, size_t bytes, int gpu, void *stream, void *user) {
    (void)address, (void)bytes, (void)gpu, (void)stream, (void)user;
}

TEST_IN_ROUNDS(the_size_of_the_workspace_is_known_beforehand, 16, 10) {
    recipe r = in_queue(random_recipe(seed, among("potrf potri trtri lauum", round), 1100));
    r.type = round % 8 < 4 ? ELEMENT_S : r.type;
    set("TILE_MATH", "auto-always");
    set("TILE_NB", "128");
    fixture f = fixture_create(r);
    char name[8];
    snprintf(name, sizeof name, "%c%s", "sdcz"[r.type], r.routine);
    one_buffer buffer = {.limit = round < 8 ? SIZE_MAX : 0};
    assert_int_equal(tile_workspace_size(name, r.row_layout ? TILE_ROW_MAJOR : TILE_COL_MAJOR,
                                         r.upper ? 'U' : 'L', r.n, f.placed.a.ld, &buffer.limit,
                                         test_queue()),
                     0);
    buffer.data = owned_memory(MEMORY_DEVICE, (int64_t)buffer.limit);
    assert_int_equal(tile_context_set_allocator(NULL, lend_buffer, keep_buffer, &buffer), 0);
    assert_int_equal(fixture_run(&f), 0);
    assert_right(&f);
    assert_int_equal(buffer.given, buffer.limit);
    if (r.type == ELEMENT_S)
        assert_mentions(tile_last_run(), round < 8 ? "math=pairs" : "math=native");
    assert_error(tile_workspace_size("dgetrf", TILE_COL_MAJOR, 'L', 9, 9, &buffer.limit, NULL), -1,
                 "routine");
    assert_error(tile_workspace_size(name, TILE_COL_MAJOR, 'L', 9, 8, &buffer.limit, NULL), -5,
                 "lda");
}

TEST(an_async_call_ignores_other_streams) {
    uint64_t seed = 20;
    cudaStream_t stream = new_stream();
    fixture f = on_the_gpu(&seed, 300);
    assert_int_equal(factor_async(&f, &pinned->info, stream), 0);
    assert_cuda(cudaStreamSynchronize(stream));
    fixture_send(&f);
    pinned->gate = 0;
    hold_stream(cudaStreamLegacy, &pinned->gate, 5000);
    assert_int_equal(factor_async(&f, &pinned->info, stream), 0);
    assert_cuda(cudaStreamSynchronize(stream));
    assert_int_equal(cudaStreamQuery(cudaStreamLegacy), cudaErrorNotReady);
    pinned->gate = 1;
    finish(&f, 300);
    assert_cuda(cudaStreamDestroy(stream));
}

static void assert_a_plain_call_follows(cudaStream_t stream) {
    uint64_t seed = 30;
    set("TILE_NB", "64");
    fixture f = on_the_gpu(&seed, 300);
    assert_int_equal(run_tile(&f.placed), 0);
    deliver_late(&f, stream, 100);
    assert_int_equal(run_tile(&f.placed), 0);
    finish(&f, 300);

    assert_cuda(cudaGetLastError());
}

TEST(a_plain_call_follows_either_default_stream) {
    assert_a_plain_call_follows(cudaStreamLegacy);
    assert_a_plain_call_follows(cudaStreamPerThread);
}

TEST(a_tile_matrix_is_factored_without_waiting_for_it) {
    fixture f = fixture_create((recipe){"potrf", ELEMENT_D, .n = 300});
    tile_matrix *m = NULL;
    assert_int_equal(tile_matrix_create(&m, 'd', TILE_COL_MAJOR, 'L', 300), 0);
    /* The first round loads the kernels and leaves the workspace. */
    for (int held = 0; held < 2; held++) {
        assert_int_equal(tile_matrix_load(m, ARRAY(f.given.a)), 0);
        pinned->gate = !held;
        hold_stream(cudaStreamLegacy, &pinned->gate, 5000);
        assert_int_equal(tile_matrix_potrf(m), 0);
    }
    assert_int_equal(cudaStreamQuery(cudaStreamLegacy), cudaErrorNotReady);
    pinned->gate = 1;
    tile_matrix_destroy(m);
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
    assert_cuda(cudaMalloc(&info, sizeof(int)));
    for (uint64_t seed = 40, round = 0; round < 3; round++) {
        set("TILE_NB", round == 0 ? "auto" : round == 1 ? "96" : "4");
        fixture f = on_the_gpu(&seed, 500);
        completion done = {0};
        assert_int_equal(factor_async(&f, info, cudaStreamPerThread), 0);
        assert_cuda(cudaStreamSynchronize(cudaStreamPerThread));

        cudaGraph_t captured = NULL;
        cudaGraphExec_t runnable = NULL;
        assert_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        assert_int_equal(factor_async(&f, info, stream), 0);
        assert_int_equal(tile_on_completion(stream, info, note_completion, &done), 0);
        assert_cuda(cudaStreamEndCapture(stream, &captured));
        assert_cuda(cudaGraphInstantiate(&runnable, captured, 0));
        assert_cuda(cudaGraphDestroy(captured));
        assert_int_equal(tile_context_release(NULL), 0);

        const double pivot = view_real(f.given.a, 332, 332);
        for (int replay = 1; replay <= 3; replay++) {
            set_given(&f, 332, 332, replay == 2 ? -pivot : pivot);
            fixture_send(&f);
            assert_cuda(cudaGraphLaunch(runnable, stream));
            assert_cuda(cudaStreamSynchronize(stream));
            assert_int_equal(done.calls, replay);
            assert_int_equal(done.info, replay == 2 ? 333 : 0);
        }
        finish(&f, 500);
        assert_cuda(cudaGraphExecDestroy(runnable));
    }
    assert_cuda(cudaFree(info));
    assert_cuda(cudaStreamDestroy(stream));
}

/* More streams than a context has stream sets. */
TEST(many_streams_each_get_their_own_info) {
    enum { STREAMS = 12 };
    cudaStream_t streams[STREAMS];
    fixture fixtures[STREAMS];
    completion done[STREAMS] = {0};
    void *infos = NULL;
    uint64_t seed = 60;
    set("TILE_NB", "64");
    assert_cuda(cudaMalloc(&infos, STREAMS * sizeof(int)));
    for (int i = 0; i < STREAMS; i++) {
        streams[i] = new_stream();
        fixtures[i] = on_the_gpu(&seed, 200);
        set_given(&fixtures[i], 180 + i, 180 + i, -1);
        fixture_send(&fixtures[i]);
    }
    for (int i = 0; i < STREAMS; i++)
        assert_false(factor_async(&fixtures[i], (int *)infos + i, streams[i]) ||
                     tile_on_completion(streams[i], (int *)infos + i, note_completion, &done[i]));
    for (int i = 0; i < STREAMS; i++) {
        assert_cuda(cudaStreamSynchronize(streams[i]));
        assert_int_equal(done[i].info, 181 + i);
        finish(&fixtures[i], 180 + i);
        assert_cuda(cudaStreamDestroy(streams[i]));
    }
    assert_cuda(cudaFree(infos));
}

TEST(a_completion_refuses_an_info_that_it_cannot_order) {
    assert_int_equal(tile_on_completion(NULL, &(int){0}, note_completion, NULL), -2);
}

TEST(copied_attributes_keep_lookahead_above_the_bulk) {
    int least = 0, greatest = 0;
    assert_cuda(cudaDeviceGetStreamPriorityRange(&least, &greatest));
    for (int rank = least; rank >= greatest; rank--) {
        cudaStream_t model = NULL;
        cudaStreamAttrValue value = {.syncPolicy = cudaSyncPolicyYield};
        assert_cuda(cudaStreamCreateWithPriority(&model, cudaStreamNonBlocking, rank));
        bool yields = rank % 2;
        if (yields)
            assert_cuda(
                cudaStreamSetAttribute(model, cudaStreamAttributeSynchronizationPolicy, &value));
        assert_int_equal(tile_context_copy_stream_attributes(NULL, model), 0);
        assert_cuda(cudaStreamDestroy(model));
        assert_works((recipe){"potrf", ELEMENT_D, 100, .memory = MEMORY_DEVICE});

        assert_int_equal(count_of(TILE_COUNT_CALLS, TILE_DEVICE_HOST), 0);
        void **queues = test_context->workers[0].queues;
        int bulk = 0, lookahead = 0;
        assert_cuda(cudaStreamGetPriority(queues[QUEUE_BULK], &bulk));
        assert_cuda(cudaStreamGetPriority(queues[QUEUE_FACTOR], &lookahead));
        assert_cuda(cudaStreamGetAttribute(queues[QUEUE_BULK],
                                           cudaStreamAttributeSynchronizationPolicy, &value));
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
    fixture f = on_the_gpu(&seed, 300);
    assert_int_equal(tested_backend()->select(NO_DEVICE), 0);
    assert_works((recipe){"potrf", ELEMENT_D, .n = 300});
    assert_int_equal(factor_async(&f, &pinned->info, stream), 0);
    assert_int_equal(tile_on_completion(stream, &pinned->info, note_completion, &done), 0);
    assert_int_equal(tile_context_release(NULL), 0);
    assert_int_equal(tested_backend()->selected(&current), 0);
    assert_int_equal(current, NO_DEVICE);
    assert_int_equal(count_of(TILE_COUNT_CALLS, TILE_DEVICE_HOST), 0);
    assert_cuda(cudaStreamSynchronize(stream));
    assert_int_equal(done.calls, 1);
    finish(&f, 300);
    assert_cuda(cudaStreamDestroy(stream));
}

/* Last, since a reset frees `pinned`. */
TEST_IN_ROUNDS(all_works_again_after_a_reset, 2, 100) {
    completion done = {0};
    void *info = NULL;
    assert_cuda(cudaMalloc(&info, sizeof(int)));
    fixture f = on_the_gpu(seed, 300);
    assert_int_equal(factor_async(&f, info, NULL), 0);
    assert_int_equal(tile_on_completion(NULL, info, note_completion, &done), 0);
    finish(&f, 300);
    assert_true(done.calls == 1 && done.info == 0);
    assert_int_equal(tile_context_release(NULL), 0);
    release_all();
    assert_cuda(cudaDeviceReset());
    assert_works((recipe){"potrf", ELEMENT_D, .n = 600});
    assert_int_equal(count_of(TILE_COUNT_CALLS, TILE_DEVICE_HOST), 0);
}

int main(int argc, char **argv) {
    choose_devices(argc, argv);
    if (cudaMallocHost((void **)&pinned, sizeof *pinned))
        return 1;
    return run_suite();
}
