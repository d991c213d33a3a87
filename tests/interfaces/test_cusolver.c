/* A program on cuSOLVER, with libtile_cusolver linked first. The ledger tells who served each call.
 */
#include "fixture.h"
#include "gpu_kernels.h"
#include "interfaces/drop_in/ledger.h"

#include <cusolverDn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static const char routines[] = "potrf potrs potri lauum trtri potrf-batched potrs-batched";
enum { ROUTINES = 7, SMALLEST_SERVED = 8, GUARD_BYTES = 1024 };

static const ledger *book;

static int64_t calls_by(const char *server, const char *reason) {
    int64_t calls = 0;
    for (const ledger_row *row = book->rows; row < book->rows + LEDGER_ROWS; row++)
        calls += strcmp(row->server, server) == 0 && strstr(row->reason, reason) ? row->calls : 0;
    return calls;
}

typedef struct {
    fixture f;
    bool generic;
    cusolverDnHandle_t handle;
    cudaStream_t stream;
    char *work;
    size_t bytes, host_bytes;
    void *host;
    int *info;
} program;

#define TYPED(c, name, ...)                                                                        \
    ((c)->type == ELEMENT_S   ? cusolverDnS##name(__VA_ARGS__)                                     \
     : (c)->type == ELEMENT_D ? cusolverDnD##name(__VA_ARGS__)                                     \
     : (c)->type == ELEMENT_C ? cusolverDnC##name(__VA_ARGS__)                                     \
                              : cusolverDnZ##name(__VA_ARGS__))
#define NARROW(v) (void *)(v).data, (int)(v).ld

/* A routine with a workspace, or with `sizing` its query, which is given no array. */
#define IN_PLACE(name)                                                                             \
    (sizing                                                                                        \
         ? TYPED(c, name##_bufferSize, p->handle, uplo, n, NULL, (int)c->a.ld, entries)            \
         : TYPED(c, name, p->handle, uplo, n, NARROW(c->a), (void *)p->work, *entries, p->info))

static cublasFillMode_t triangle_of(const routine_call *c) {
    return c->uplo == 'U' ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
}

static cusolverStatus_t call_typed(program *p, bool sizing, int *entries) {
    const routine_call *c = &p->f.placed;
    const char *name = c->routine->name;
    const cublasFillMode_t uplo = triangle_of(c);
    const int n = (int)c->n, count = (int)c->count;
    if (is_among(name, "potrf potri lauum"))
        return is_among(name, "potrf")   ? IN_PLACE(potrf)
               : is_among(name, "potri") ? IN_PLACE(potri)
                                         : IN_PLACE(lauum);
    if (sizing)
        return CUSOLVER_STATUS_SUCCESS;
    if (is_among(name, "potrs"))
        return TYPED(c, potrs, p->handle, uplo, n, (int)c->k, NARROW(c->a), NARROW(c->b), p->info);
    if (is_among(name, "potrf-batched"))
        return TYPED(c, potrfBatched, p->handle, uplo, n, c->lists[A_POINTERS], (int)c->a.ld,
                     (void *)c->x.data, count);
    return TYPED(c, potrsBatched, p->handle, uplo, n, (int)c->k, c->lists[A_POINTERS], (int)c->a.ld,
                 c->lists[B_POINTERS], (int)c->b.ld, p->info, count);
}

static cusolverStatus_t call(program *p, bool sizing) {
    static const cudaDataType types[] = {CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F};
    const routine_call *c = &p->f.placed;
    const cudaDataType type = types[c->type];
    const cublasFillMode_t uplo = triangle_of(c);
    const cublasDiagType_t diag = c->diag == 'U' ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT;
    if (is_among(c->routine->name, "trtri"))
        return sizing ? cusolverDnXtrtri_bufferSize(p->handle, uplo, diag, c->n, type, ARRAY(c->a),
                                                    &p->bytes, &p->host_bytes)
                      : cusolverDnXtrtri(p->handle, uplo, diag, c->n, type, ARRAY(c->a), p->work,
                                         p->bytes, p->host, p->host_bytes, p->info);
    if (p->generic && is_among(c->routine->name, "potrf"))
        return sizing ? cusolverDnXpotrf_bufferSize(p->handle, NULL, uplo, c->n, type, NULL,
                                                    c->a.ld, type, &p->bytes, &p->host_bytes)
                      : cusolverDnXpotrf(p->handle, NULL, uplo, c->n, type, ARRAY(c->a), type,
                                         p->work, p->bytes, p->host, p->host_bytes, p->info);
    if (p->generic && is_among(c->routine->name, "potrs") && !sizing)
        return cusolverDnXpotrs(p->handle, NULL, uplo, c->n, c->k, type, ARRAY(c->a), type,
                                ARRAY(c->b), p->info);
    int entries = (int)(p->bytes / (size_t)element_size(c->type));
    const cusolverStatus_t status = call_typed(p, sizing, &entries);
    p->bytes = (size_t)(entries * element_size(c->type));
    return status;
}

/* The workspace is aligned only to an entry, and lies between guards. */
static program start(recipe r, bool generic) {
    r.row_layout = false;
    r.listed = true;
    r.memory = r.b_memory = r.x_memory = r.list_memory = MEMORY_DEVICE;
    program p = {fixture_create(r), .generic = generic};
    assert_int_equal(cusolverDnCreate(&p.handle), 0);
    assert_cuda(cudaStreamCreateWithFlags(&p.stream, cudaStreamNonBlocking));
    assert_int_equal(cusolverDnSetStream(p.handle, p.stream), 0);
    assert_int_equal(call(&p, true), 0);
    const int64_t room = (int64_t)p.bytes + 3L * GUARD_BYTES;
    p.work = owned_memory(MEMORY_DEVICE, room);
    assert_cuda(cudaMemset(p.work, SENTINEL, (size_t)room));
    p.work += GUARD_BYTES + element_size(r.type);
    p.host = allocate_owned((int64_t)p.host_bytes + 1, 1);
    p.info = owned_memory(MEMORY_DEVICE, sizeof(int));
    return p;
}

static void send(const program *p) {
    fixture_send(&p->f);
    assert_cuda(cudaMemset(p->info, is_among(p->f.recipe.routine, "potrf-batched") ? 0 : SENTINEL,
                           sizeof(int)));
    assert_cuda(cudaDeviceSynchronize());
}

/* Returns devInfo. */
static int finish(program *p) {
    unsigned char guards[2][GUARD_BYTES];
    assert_cuda(cudaStreamSynchronize(p->stream));
    copy_bytes(MEMORY_DEVICE, &p->f.placed.status, p->info, sizeof(int));
    copy_bytes(MEMORY_DEVICE, guards[0], p->work - GUARD_BYTES, GUARD_BYTES);
    copy_bytes(MEMORY_DEVICE, guards[1], p->work + p->bytes, GUARD_BYTES);
    for (int i = 0; i < 2 * GUARD_BYTES; i++)
        assert_int_equal(guards[i % 2][i / 2], SENTINEL);
    fixture_fetch(&p->f);
    assert_int_equal(cusolverDnDestroy(p->handle), 0);
    assert_cuda(cudaStreamDestroy(p->stream));
    assert_cuda(cudaGetLastError());
    return p->f.placed.status;
}

static recipe drawn(uint64_t *seed, int round, int64_t largest) {
    const char *name = among(routines, round);
    recipe r =
        random_recipe(seed, name, draw(seed, SMALLEST_SERVED, strchr(name, '-') ? 150 : largest));
    r.k = is_among(name, "potrs-batched") ? 1 : max64(1, r.k);
    r.count = max64(1, r.count);
    return r;
}

static void assert_served(recipe r, bool generic) {
    program p = start(r, generic);
    const int64_t before = calls_by(BY_TILE, "");
    send(&p);
    assert_int_equal(call(&p, false), 0);
    assert_int_equal(finish(&p), 0);
    assert_right(&p.f);
    assert_int_equal(calls_by(BY_TILE, ""), before + 1);
}

TEST_IN_ROUNDS(tile_serves_every_routine_in_every_form, 16 * ROUTINES, 1) {
    recipe r = drawn(seed, round, 300);
    r.type = (element)(round / ROUTINES % 4);
    r.upper = round / ROUTINES / 4 % 2;
    assert_served(r, round >= 8 * ROUTINES);
}

TEST_IN_ROUNDS(ill_conditioned_and_large_matrices_are_factored, 4, 2) {
    assert_served((recipe){"potrf", round < 2 ? ELEMENT_S : ELEMENT_D, round < 2 ? 9217 : 2500,
                           .upper = round % 2, .kind = GAUSSIAN},
                  round % 2);
}

TEST_IN_ROUNDS(a_bad_pivot_arrives_in_dev_info, 6, 3) {
    program p = start((recipe){among("potrf potri trtri", round), ELEMENT_D, .n = 700}, round > 2);
    set_given(&p.f, 600, 600, 0);
    send(&p);
    assert_int_equal(call(&p, false), 0);
    assert_int_equal(finish(&p), 601);
}

TEST_IN_ROUNDS(a_call_follows_the_handles_stream_and_does_not_wait, ROUTINES, 4) {
    program p = start(drawn(seed, round, 900), false);
    int *gate = owned_memory(MEMORY_PINNED, sizeof(int));
    /* CUDA may wait for the device when it first loads a kernel. */
    for (int held = 0; held < 2; held++) {
        send(&p);
        *gate = !held;
        hold_stream(p.stream, gate, 5000);
        assert_int_equal(call(&p, false), 0);
    }
    fixture_fetch(&p.f);
    assert_true(is_unchanged(&p.f, A) && is_unchanged(&p.f, B));
    assert_int_equal(cudaStreamQuery(p.stream), cudaErrorNotReady);
    *gate = 1;
    assert_int_equal(finish(&p), 0);
    assert_right(&p.f);
}

/* A graph with a memory node could not be cloned. The last round has the largest workspace. */
TEST_IN_ROUNDS(a_call_is_captured_with_no_warm_up, 2 * ROUTINES + 1, 5) {
    program p = start(round < 2 * ROUTINES ? drawn(seed, round, 900)
                                           : (recipe){"potrf", ELEMENT_S, .n = 8448},
                      round % 2);
    const int64_t before = calls_by(BY_TILE, "");
    cudaGraph_t graph = NULL, clone = NULL;
    cudaGraphExec_t runnable = NULL;
    assert_cuda(cudaStreamBeginCapture(p.stream, cudaStreamCaptureModeGlobal));
    assert_int_equal(call(&p, true), 0);
    assert_int_equal(call(&p, false), 0);
    assert_cuda(cudaStreamEndCapture(p.stream, &graph));
    if (is_among(p.f.recipe.routine, "potrf potri lauum trtri")) {
        assert_int_equal(calls_by(BY_TILE, ""), before + 1);
        assert_cuda(cudaGraphClone(&clone, graph));
        assert_cuda(cudaGraphDestroy(clone));
    }
    assert_cuda(cudaGraphInstantiate(&runnable, graph, 0));
    for (int replay = 0; replay < 2; replay++) {
        send(&p);
        assert_cuda(cudaGraphLaunch(runnable, p.stream));
        assert_cuda(cudaStreamSynchronize(p.stream));
    }
    assert_int_equal(finish(&p), 0);
    if (calls_by(BY_TILE, "") > before)
        assert_right(&p.f);
    else /* cuSOLVER's batches work in the other triangle */
        assert_true(ratio_of(&p.f.given, &p.f.result) < PASSING_RATIO);
    assert_cuda(cudaGraphExecDestroy(runnable));
    assert_cuda(cudaGraphDestroy(graph));
}

TEST(small_calls_go_to_cusolver) {
    program p = start((recipe){"potrf", ELEMENT_D, .n = SMALLEST_SERVED - 1}, false);
    send(&p);
    assert_int_equal(call(&p, false), 0);
    assert_int_equal(finish(&p), 0);
    assert_right(&p.f);
    assert_int_equal(calls_by("cuSOLVER", "TILE_MIN_N"), 1);
}

TEST(bad_arguments_get_cusolvers_status) {
    program p = start((recipe){"potrs-batched", ELEMENT_D, 20, 2, .count = 3}, false);
    const int64_t before = calls_by(BY_TILE, "");
    double *a = (void *)p.f.placed.a.data, *work = (void *)p.work;
    const cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;
    send(&p);
    assert_int_not_equal(call(&p, false), 0);
    assert_int_equal(cusolverDnDpotrf(p.handle, lower, -1, a, 20, work, 0, p.info),
                     CUSOLVER_STATUS_INVALID_VALUE);
    assert_int_equal(cusolverDnDpotrf(p.handle, lower, 20, a, 19, work, 0, p.info),
                     CUSOLVER_STATUS_INVALID_VALUE);
    assert_int_equal(cusolverDnDpotrs(p.handle, lower, 20, 1, a, 20, a, 19, p.info),
                     CUSOLVER_STATUS_INVALID_VALUE);
    finish(&p);
    assert_true(is_unchanged(&p.f, A) && is_unchanged(&p.f, B));
    assert_int_equal(calls_by(BY_TILE, ""), before);
}

TEST(a_program_may_reset_its_gpu_and_loses_no_memory) {
    size_t available[4] = {0}, total = 0;
    for (int round = 0; round < 4; round++) {
        assert_served((recipe){"potrf", ELEMENT_D, .n = 1100}, false);
        assert_served((recipe){"potrs", ELEMENT_D, .n = 1100, .k = 70}, false);
        release_all();
        assert_int_equal(tile_context_release(NULL), 0);
        assert_cuda(cudaDeviceReset());
        assert_cuda(cudaMemGetInfo(&available[round], &total));
    }
    assert_in_range(available[3], available[1] - (16 << 20), total);
}

int main(int argc, char **argv) {
    char text[64];
    choose_devices(argc, argv);
    const int file = memfd_create("ledger", 0);
    if (file < 0 || ftruncate(file, sizeof *book))
        return 1;
    book = mmap(NULL, sizeof *book, PROT_READ, MAP_SHARED, file, 0);
    snprintf(text, sizeof text, "/proc/self/fd/%d", file);
    setenv(LEDGER_VARIABLE, text, 1);
    snprintf(text, sizeof text, "%d", SMALLEST_SERVED);
    setenv("TILE_MIN_N", text, 1);
    return run_suite();
}
