/* A factorization in the order of a queue of the caller's. */
#include "algorithms/potrf.h"
#include "api/fork.h"
#include "api/potrf.h"
#include "api/report.h"

static bool is_captured(const async_lane *lane) {
    void *queue = lane->worker.queues[QUEUE_FACTOR];
    return queue && lane->worker.backend && lane->worker.backend->queue_captured(queue);
}

/* The stream's own lane, or else the one unused for longest that no capture holds. */
static async_lane *choose_lane(tile_context *context, location place, void *queue) {
    async_lane *oldest = NULL;
    for (async_lane *lane = context->lanes; lane < context->lanes + ASYNC_LANES; lane++) {
        bool own = lane->worker.backend == place.backend && lane->worker.ordinal == place.ordinal &&
                   lane->stream == queue;
        /* The handle of the per-thread stream is the same in every thread. */
        if (own && (pthread_equal(lane->thread, pthread_self()) || !is_captured(lane)))
            return lane;
        if ((!oldest || lane->last_use < oldest->last_use) && !is_captured(lane))
            oldest = lane;
    }
    return oldest;
}

static void claim(tile_context *context, async_lane *lane, const settings *s, location place,
                  void *queue, selection *current) {
    worker *w = &lane->worker;
    if (w->backend != place.backend || w->ordinal != place.ordinal)
        tl_worker_close(w, current);
    w->backend = place.backend;
    w->ordinal = place.ordinal;
    w->label = GUEST;
    for (int d = s->devices.count - 1; d >= 0; d--)
        if (s->devices.backend == place.backend && s->devices.ordinals[d] == place.ordinal)
            w->label = d;
    w->counts = &context->counts[w->label];
    lane->stream = queue;
    lane->thread = pthread_self();
    lane->last_use = ++context->async_calls;
}

static int submit(tile_context *context, const settings *s, view a, location place, int *info,
                  void *queue) {
    async_lane *lane = choose_lane(context, place, queue);
    if (!lane)
        return tl_fail(TILE_ERROR_STATE, "a context serves at most %d graph captures at once",
                       ASYNC_LANES);
    selection current = {0};
    claim(context, lane, s, place, queue, &current);
    /* Emulation must read the diagonal first, and this call cannot wait for it. */
    job j = {.team = {{&lane->worker}, 1},
             .selection = &current,
             .settings = s,
             .shape = a,
             .nb = s->nb,
             .math = MATH_NATIVE,
             .parts = &a,
             .follows = true,
             .queue = queue,
             .async_info = info};
    tiled work;
    tl_job_begin(&work, &j);
    tl_potrf(&work);
    if (s->math != MATH_NATIVE)
        work.plan.why_native = "the call is asynchronous";
    tl_report_job(&work);
    int status = tl_job_end(&work, &j);
    tl_selection_restore(&current);
    return status;
}

/* Finds the device that runs the call. An empty matrix has no address, so `info` decides. */
static int locate_operands(view a, const int *info, location *place) {
    location of_info = tl_locate(info);
    int status = tl_locate_array(a, 4, place);
    if (status)
        return status;
    if (a.rows > 0 && !is_on_device(*place))
        return tl_fail(-4, "a must be device or managed memory");
    if (a.rows == 0)
        *place = of_info;
    if (!of_info.backend || of_info.backend != place->backend ||
        (of_info.kind == MEMORY_DEVICE && of_info.ordinal != place->ordinal))
        return tl_fail(-6, "info must point to pinned memory, or to memory on a's device");
    return place->kind == MEMORY_PINNED ? place->backend->selected(&place->ordinal) : 0;
}

int tl_potrf_async(element type, int layout, char uplo, int64_t n, void *array, int64_t lda,
                   int *info, void *queue) {
    view a;
    location place;
    settings s;
    tile_context *context = tl_context(NULL);
    int status = tl_check_shape(type, layout, uplo, n, 1, &a);
    if (status || (status = tl_check_array(layout, array, lda, 4, &a)) ||
        (status = locate_operands(a, info, &place)) || (status = tl_context_settings(context, &s)))
        return status;
    tl_note_devices_started();
    tl_context_find_devices(context, &s);
    tl_report_begin("potrf_async", a);
    pthread_mutex_lock(&context->lanes_lock);
    status = submit(context, &s, a, place, info, queue);
    pthread_mutex_unlock(&context->lanes_lock);
    return tl_report_end(&s, status);
}
