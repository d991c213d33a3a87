#include "runtime/graph.h"

#include "core/clock.h"
#include "core/error.h"
#include "host/kernels.h"
#include "runtime/region.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

/* A task that may still be running. */
struct in_flight_task {
    int stream;
    int written, touched;
    region regions[MOST_WRITTEN + MOST_READ]; /* those written come first */
    const char *name;
    int64_t shape[3];
};

static int stream_count(const graph *g) {
    return g->devices * QUEUE_COUNT;
}

static worker *worker_of(const graph *g, int stream) {
    return g->workers[stream / QUEUE_COUNT];
}

static void *queue_of(const graph *g, int stream) {
    return g->only_queue ? g->only_queue : worker_of(g, stream)->queues[stream % QUEUE_COUNT];
}

static in_flight_task *task_of(const graph *g, ticket t) {
    return &g->in_flight[t % TASKS_IN_FLIGHT];
}

static int end_index(ticket t) {
    return (int)(t % TASKS_IN_FLIGHT);
}

static int start_index(ticket t) {
    return TASKS_IN_FLIGHT + end_index(t);
}

static void *end_event(const graph *g, ticket t) {
    return worker_of(g, task_of(g, t)->stream)->events[end_index(t)];
}

static const backend *backend_of(const graph *g) {
    return g->workers[0]->backend;
}

bool tl_graph_check(graph *g, int status) {
    if (!g->status)
        g->status = status;
    return !g->status;
}

static int record(graph *g, worker *w, int index, void *queue) {
    void *event = NULL;
    int status = tl_select(g->selection, w->backend, w->ordinal);
    if (!status)
        status = tl_worker_event(w, index, &event);
    return status ? status : w->backend->event_record(event, queue);
}

/* Ties each device's clock to the host's, and names the rows. */
static void start_trace(graph *g) {
    static const char *const names[QUEUE_COUNT] = {"factor", "solve", "diagonal", "bulk 0",
                                                   "bulk 1", "load",  "store"};
    tl_trace_row(g->trace, TILE_DEVICE_HOST, "host", 0, "staging");
    for (int d = 0; d < g->devices; d++) {
        worker *w = g->workers[d];
        if (!tl_graph_check(g, record(g, w, EVENT_BASE, w->queues[QUEUE_FACTOR])) ||
            !tl_graph_check(g, w->backend->event_synchronize(w->events[EVENT_BASE])))
            return;
        g->base_time[d] = seconds_now();
        char name[48];
        snprintf(name, sizeof name, "device %d (%s:%d)", w->label, w->backend->prefix, w->ordinal);
        for (int q = 0; q < QUEUE_COUNT; q++)
            tl_trace_row(g->trace, w->label, name, q, names[q]);
    }
}

static void trace_task(graph *g, ticket t) {
    const in_flight_task *f = task_of(g, t);
    worker *w = worker_of(g, f->stream);
    void *base = w->events[EVENT_BASE];
    double begin = 0, end = 0, base_time = g->base_time[f->stream / QUEUE_COUNT];
    if (tl_graph_check(g, w->backend->event_elapsed(base, w->events[start_index(t)], &begin)) &&
        tl_graph_check(g, w->backend->event_elapsed(base, end_event(g, t), &end)))
        tl_trace_span(g->trace, w->label, f->stream % QUEUE_COUNT, f->name, f->shape,
                      base_time + begin, base_time + end);
}

void tl_graph_start(graph *g) {
    size_t streams = (size_t)stream_count(g);
    g->oldest = g->next = 1;
    g->in_flight = malloc(TASKS_IN_FLIGHT * sizeof *g->in_flight);
    g->awaited = calloc(streams * streams, sizeof *g->awaited);
    if (!g->in_flight || !g->awaited)
        tl_graph_check(g, tl_fail(TILE_ERROR_MEMORY, "no host memory for the task graph"));
    else if (g->trace)
        start_trace(g);
}

void tl_graph_follow(graph *g, int device, void *queue) {
    if (!g->status && tl_graph_check(g, record(g, g->workers[device], EVENT_ORIGIN, queue)))
        g->origin = g->workers[device]->events[EVENT_ORIGIN];
}

static bool known_finished(const graph *g, ticket t) {
    return !t || t < g->oldest || t <= g->finished[task_of(g, t)->stream];
}

/* Whether tasks record events. A short call in one queue waits for the whole queue instead. */
static bool has_events(const graph *g) {
    return !g->only_queue || g->trace || g->sync != SYNC_AUTO;
}

static void await_only_queue(graph *g) {
    const worker *w = g->workers[0];
    if (tl_graph_check(g, tl_select(g->selection, w->backend, w->ordinal)) &&
        tl_graph_check(g, w->backend->queue_synchronize(g->only_queue)))
        for (int stream = 0; stream < stream_count(g); stream++)
            g->finished[stream] = g->next - 1;
}

bool tl_finished(graph *g, ticket t) {
    if (!g->status && !known_finished(g, t) && !has_events(g))
        await_only_queue(g);
    if (g->status || known_finished(g, t))
        return true;
    bool done = false;
    if (!tl_graph_check(g, backend_of(g)->event_query(end_event(g, t), &done)))
        return true;
    if (done)
        g->finished[task_of(g, t)->stream] = t;
    return done;
}

bool tl_await(graph *g, ticket t) {
    if (g->between_polls) {
        for (double since = seconds_now(); !tl_finished(g, t);)
            g->between_polls(g->listener, since);
    } else if (g->sync == SYNC_SPIN || g->sync == SYNC_YIELD || !has_events(g)) {
        while (!tl_finished(g, t))
            if (g->sync == SYNC_YIELD)
                sched_yield();
    } else if (!g->status && !known_finished(g, t) &&
               tl_graph_check(g, backend_of(g)->event_synchronize(end_event(g, t)))) {
        g->finished[task_of(g, t)->stream] = t;
    }
    return !g->status;
}

static void touch(in_flight_task *f, view v) {
    if (!view_is_empty(v))
        f->regions[f->touched++] = region_of(v);
}

static bool conflict(const in_flight_task *a, const in_flight_task *b) {
    for (int i = 0; i < a->touched; i++)
        for (int j = 0; j < (i < a->written ? b->touched : b->written); j++)
            if (regions_overlap(&a->regions[i], &b->regions[j]))
                return true;
    return false;
}

/* Whether `test` holds for each task that uses `v`. */
static bool holds_for_users(graph *g, view v, bool (*test)(graph *g, ticket t)) {
    const in_flight_task host = {.written = 1, .touched = 1, .regions = {region_of(v)}};
    for (ticket t = g->next - 1; t >= g->oldest && !g->status; t--)
        if (!known_finished(g, t) && conflict(&host, task_of(g, t)) && !test(g, t))
            return false;
    return true;
}

bool tl_await_view(graph *g, view v) {
    return holds_for_users(g, v, tl_await) && !g->status;
}

bool tl_view_is_free(graph *g, view v) {
    return holds_for_users(g, v, tl_finished);
}

/* Selects the stream's device, and on first use orders the stream after the origin. */
static bool enter(graph *g, int stream) {
    worker *w = worker_of(g, stream);
    if (g->status || !tl_graph_check(g, tl_select(g->selection, w->backend, w->ordinal)))
        return false;
    if (!g->used[stream] && g->origin &&
        !tl_graph_check(g, w->backend->event_wait(g->origin, queue_of(g, stream))))
        return false;
    g->used[stream] = true;
    return true;
}

static ticket *awaited_by(const graph *g, int stream, ticket t) {
    return &g->awaited[stream * stream_count(g) + task_of(g, t)->stream];
}

static bool is_ordered_after(const graph *g, int stream, ticket t) {
    return g->only_queue || task_of(g, t)->stream == stream || known_finished(g, t) ||
           *awaited_by(g, stream, t) >= t;
}

static void order_after(graph *g, int stream, ticket t) {
    if (tl_graph_check(g, backend_of(g)->event_wait(end_event(g, t), queue_of(g, stream))))
        *awaited_by(g, stream, t) = t;
}

/* Forgets the oldest task, once nothing that is submitted later could overtake it. */
static void retire_oldest(graph *g) {
    if (g->asynchronous) {
        for (int stream = 0; stream < stream_count(g); stream++)
            if (!is_ordered_after(g, stream, g->oldest) && enter(g, stream))
                order_after(g, stream, g->oldest);
    } else if (tl_await(g, g->oldest) && g->trace) {
        trace_task(g, g->oldest);
    }
    g->oldest++;
}

static bool begin_task(graph *g, int stream, const footprint *uses) {
    if (!g->status && g->next - g->oldest == TASKS_IN_FLIGHT)
        retire_oldest(g);
    if (!enter(g, stream))
        return false;
    in_flight_task *f = task_of(g, g->next);
    *f = (in_flight_task){
        .stream = stream,
        .name = uses->name,
        .shape = {uses->written[0].rows, uses->written[0].cols, uses->read[0].cols}};
    for (int i = 0; i < MOST_WRITTEN; i++)
        touch(f, uses->written[i]);
    f->written = f->touched;
    for (int i = 0; i < MOST_READ; i++)
        touch(f, uses->read[i]);
    /* Newest first, so one wait for each other stream is enough. */
    for (ticket t = g->next - 1; t >= g->oldest && !g->status; t--)
        if (!is_ordered_after(g, stream, t) && conflict(f, task_of(g, t)))
            order_after(g, stream, t);
    if (g->trace && !g->status)
        tl_graph_check(g,
                       record(g, worker_of(g, stream), start_index(g->next), queue_of(g, stream)));
    g->started |= !g->status;
    return !g->status;
}

static ticket end_task(graph *g, int stream, int status) {
    if (!tl_graph_check(g, status) ||
        (has_events(g) && !tl_graph_check(g, record(g, worker_of(g, stream), end_index(g->next),
                                                    queue_of(g, stream)))))
        return 0;
    return g->next++;
}

ticket tl_submit(graph *g, int device, queue_id queue, const task *work) {
    int stream = device * QUEUE_COUNT + (int)queue;
    const footprint uses = tl_footprint(work);
    if (g->status || (view_is_empty(uses.written[0]) && view_is_empty(uses.written[1])))
        return 0;
    if (!g->devices)
        tl_host_run(work);
    if (!g->devices || !begin_task(g, stream, &uses))
        return 0;
    const task_work counted = tl_work_of(work);
    g->flops[counted.arithmetic] += counted.flops;
    worker *w = g->workers[device];
    scratch space = queue < COMPUTE_QUEUES ? g->scratch[device][queue] : (scratch){0};
    return end_task(g, stream, w->backend->launch(w->library, queue_of(g, stream), work, space));
}

ticket tl_submit_copy(graph *g, int device, queue_id queue, view to, view from) {
    return tl_submit(g, device, queue, &(task){KERNEL_COPY, .copy = {.to = to, .from = from}});
}

void tl_submit_callback(graph *g, int device, queue_id queue, const char *name, view written,
                        task_callback *function, void *argument) {
    int stream = device * QUEUE_COUNT + (int)queue;
    void *handle = NULL;
    if (!g->devices) {
        tl_graph_check(g, function(NULL, argument));
        return;
    }
    if (!begin_task(g, stream, &(footprint){name, .written = {written}}) ||
        !tl_graph_check(g, backend_of(g)->queue_lend(queue_of(g, stream), &handle)))
        return;
    int status = function(handle, argument);
    /* The caller's code may have left another device current. */
    int asked = backend_of(g)->selected(&g->selection->current);
    end_task(g, stream, status ? status : asked);
}

void tl_graph_join(graph *g, void *queue) {
    for (int stream = 0; stream < stream_count(g); stream++) {
        if (!g->used[stream])
            continue;
        worker *w = worker_of(g, stream);
        int status = record(g, w, EVENT_ORIGIN, queue_of(g, stream));
        if (!status)
            status = w->backend->event_wait(w->events[EVENT_ORIGIN], queue);
        /* The workspace is about to be released in `queue`'s order. */
        if (status)
            w->backend->queue_drain(queue_of(g, stream));
        tl_graph_check(g, status);
    }
}

int tl_graph_finish(graph *g) {
    if (!g->asynchronous) {
        for (ticket t = g->next - 1; t >= g->oldest; t--)
            tl_await(g, t);
        while (g->oldest < g->next && !g->status)
            retire_oldest(g);
    }
    free(g->in_flight);
    free(g->awaited);
    g->in_flight = NULL;
    g->awaited = NULL;
    return g->status;
}
