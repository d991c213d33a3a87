#include "interfaces/cusolver/serve.h"

#include "interfaces/cusolver/workspace.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

/* Timing costs a few microseconds, so of the calls with fewer entries only a sample is timed. */
enum { ALWAYS_TIMED_ENTRIES = 1 << 20, SAMPLE_PERIOD = 13, CAUSE_SIZE = 256 };

static struct {
    __typeof__(tile_context_create) *create;
    __typeof__(tile_context_set_allocator) *set_allocator;
    __typeof__(tile_context_use) *use;
    __typeof__(tile_last_error) *last_error;
    __typeof__(tile_last_report) *last_report;
    char obstacle[CAUSE_SIZE];
} libtile;

static void say_once(const char *cause) {
    static atomic_flag said = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&said))
        fprintf(stderr, "tile: %s. cuSOLVER runs instead\n", cause);
}

static void load_libtile(void) {
    void *library = tl_load_routines();
    if (!library) {
        snprintf(libtile.obstacle, CAUSE_SIZE, "%s", dlerror());
        say_once(libtile.obstacle);
        return;
    }
    *(void **)&libtile.create = dlsym(library, "tile_context_create");
    *(void **)&libtile.set_allocator = dlsym(library, "tile_context_set_allocator");
    *(void **)&libtile.use = dlsym(library, "tile_context_use");
    *(void **)&libtile.last_error = dlsym(library, "tile_last_error");
    *(void **)&libtile.last_report = dlsym(library, "tile_last_report");
}

/* Gives the GPU a context of tile's, or returns why not. */
static const char *open_context(gpu *g) {
    static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const CUstreamCaptureMode mode = tl_relax_capture();
    pthread_once(&once, load_libtile);
    pthread_mutex_lock(&opening);
    tile_context *made = NULL;
    if (!g->context && !*libtile.obstacle && !libtile.create(&made)) {
        tl_create_pool(g);
        libtile.set_allocator(made, tl_take_workspace, tl_return_workspace, g);
        g->context = made;
    }
    pthread_mutex_unlock(&opening);
    tl_restore_capture(mode);
    if (g->context || *libtile.obstacle)
        return g->context ? NULL : libtile.obstacle;
    say_once(libtile.last_error());
    return libtile.last_error();
}

static const char *why_not_on(gpu *g) {
    if (!g)
        return "the thread has no current GPU";
    if (!g->primary)
        return "the program has made a CUDA context of its own";
    if (!g->supported)
        return "the GPU's compute capability is below 8.0";
    return g->context ? NULL : open_context(g);
}

/* Returns the current GPU and finds the handle's stream, or returns NULL. */
static gpu *find_stream(const cusolver *own, const solver_request *r, cudaStream_t *stream) {
    return r->handle && own->get_stream && !own->get_stream(r->handle, stream) ? tl_current_gpu()
                                                                               : NULL;
}

size_t tl_solver_workspace(const cusolver *own, const solver_request *r, size_t most) {
    cudaStream_t stream = NULL;
    gpu *g = tl_why_cusolver(r) ? NULL : find_stream(own, r, &stream);
    if (why_not_on(g))
        return 0;
    tile_context *replaced = libtile.use(g->context);
    const size_t bytes = tl_workspace_to_ask(r, most, stream);
    libtile.use(replaced);
    return bytes;
}

/* tile has no info for a routine that cannot fail. */
static bool clear_info(const solver_request *r, cudaStream_t stream) {
    return (r->routine != POTRS && r->routine != LAUUM && r->routine != POTRS_BATCHED) ||
           !tl_driver()->cuMemsetD32Async((CUdeviceptr)r->info, 0, 1, stream);
}

/* Enqueues the work. Returns NULL, or why cuSOLVER must do it, with all the arrays untouched. */
static const char *run_with_tile(const gpu *g, const solver_request *r, solver_call *c) {
    if (!r->info || !clear_info(r, c->stream))
        return "devInfo is not device memory";
    tl_lend_workspace(r);
    tile_context *replaced = libtile.use(g->context);
    const int result = tl_enqueue_request(r, c->stream);
    libtile.use(replaced);
    if (result < TILE_ERROR_SETTING && libtile.last_report()->device_count) {
        fprintf(stderr, "tile: %s\n", libtile.last_error());
        c->status = CUSOLVER_STATUS_EXECUTION_FAILED;
        return NULL;
    }
    if (result == TILE_ERROR_SETTING)
        say_once(libtile.last_error());
    if (result == TILE_ERROR_MEMORY)
        return tl_takes_workspace(r)       ? "the workspace is too small for tile"
               : tl_is_captured(c->stream) ? "tile would have to allocate memory in a graph"
                                           : "the GPU has no room for tile's workspace";
    return result ? libtile.last_error() : NULL;
}

/* How many calls this one's time is to stand for, which is 0 if it is not to be timed. */
static int weight_of(solver_entry *entry, const solver_request *r) {
    if ((double)r->n * (double)max64(r->n, r->nrhs) * (double)max64(1, r->count) >=
        ALWAYS_TIMED_ENTRIES)
        return 1;
    const unsigned calls = ++entry->calls;
    return calls <= SAMPLE_PERIOD ? 1 : calls % SAMPLE_PERIOD ? 0 : SAMPLE_PERIOD;
}

solver_call tl_serve_solver(solver_entry *entry, void *return_address, const solver_request *r) {
    const cusolver *own = tl_resolve_cusolver(entry, return_address);
    if (!own)
        return (solver_call){.status = CUSOLVER_STATUS_NOT_INITIALIZED};
    solver_call c = {0};
    const char *reason = tl_why_cusolver(r);
    const int weight = tl_ledger() ? weight_of(entry, r) : 0;
    gpu *g = !reason || weight ? find_stream(own, r, &c.stream) : NULL;
    reason = reason ? reason : why_not_on(g);
    c.watch = g && weight ? tl_start_stopwatch(g, c.stream, weight) : NULL;
    reason = reason ? reason : run_with_tile(g, r, &c);
    c.row = tl_count_call(entry->symbol, r->n, reason ? "cuSOLVER" : BY_TILE, reason ? reason : "");
    c.own = reason ? own->routine : NULL;
    return c;
}

void tl_end_solver_call(const solver_call *c) {
    tl_stop_stopwatch(c->watch, c->stream, c->row);
}
