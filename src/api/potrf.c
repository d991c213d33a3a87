/* tile_?potrf: chooses between the host and the devices, and falls back when a device lets it down.
 */
#include "api/potrf.h"

#include "algorithms/potrf.h"
#include "api/report.h"

#include <stdlib.h>

/* Measured on an H100: see docs/performance.md. */
enum { SMALLEST_REALIGNED = 9216 };

static int factor_on_host(tile_context *context, view a, frontier done, const char *why) {
    tl_report_host(context, why);
    return tl_potrf_on_host(a, done);
}

static int run(turn *t, tiled *work, const job *j) {
    tl_job_begin(work, j);
    tl_potrf(work);
    tl_report_job(work);
    return tl_turn_end_job(t, work, j);
}

static int data_lost(int status) {
    return tl_fail(status, "%s. The matrix is partly overwritten", tile_last_error());
}

int tl_factor_host_array(tile_context *context, const settings *s, view a, location place) {
    const frontier untouched = {0};
    if (a.rows == 0 || a.rows < (s->min_n == AUTOMATIC ? CROSSOVER : s->min_n))
        return factor_on_host(context, a, untouched, "n is below TILE_MIN_N");
    turn t;
    if (tl_turn_begin(&t, context))
        return factor_on_host(context, a, untouched, tile_last_error());
    if (t.why_no_device) {
        tl_turn_end(&t);
        return factor_on_host(context, a, untouched, t.why_no_device);
    }
    job j = tl_turn_job(&t, tl_turn_team(&t, a.rows, 0), a);
    bool direct = place.kind == MEMORY_PINNED && place.backend == t.settings.devices.backend;
    j.home = (home){a, direct ? MEMORY_PINNED : MEMORY_PAGEABLE, 0};
    tiled work;
    int status = run(&t, &work, &j);
    tl_turn_end(&t);

    if (status && work.stored_directly)
        return data_lost(status);
    if (!status || (work.info && work.stored.panel.begin == work.info - 1))
        return work.info;
    if (status == TILE_ERROR_DEVICE || tl_job_started(&work))
        atomic_fetch_add(&context->counts[HOST_COUNTERS].of[TILE_COUNT_RECOVERIES], 1);
    return factor_on_host(context, a, work.stored, tile_last_error());
}

/* The last resort for a device array, when its device has no memory left to work in. */
static int factor_through_host(tile_context *context, view a, location place) {
    view copy = view_over(malloc((size_t)view_bytes(a)), a, 1);
    if (!copy.data)
        return tl_fail(TILE_ERROR_MEMORY, "%s, and the host has no room either", tile_last_error());
    tl_report_host(context, tile_last_error());
    int status = tl_copy_triangle_now(place, copy, a);
    int info = status ? status : tl_potrf_on_host(copy, (frontier){0});
    if (!status && (status = tl_copy_triangle_now(place, a, copy)))
        info = data_lost(status);
    free(copy.data);
    return info;
}

static int factor_device_array(tile_context *context, view a, location place) {
    turn t;
    int status = tl_turn_begin(&t, context);
    if (status)
        return status;
    job j = tl_turn_job(&t, tl_turn_team_around(&t, a.rows, place.backend, place.ordinal), a);
    j.queue = place.backend->default_queue;
    j.follows = j.queue != NULL;
    tiled work;
    /* cuBLAS's fastest kernels need lines that start on 16 bytes, which is worth a copy. */
    bool misaligned = ((uintptr_t)a.data | (uintptr_t)view_pitch(a)) % 16 != 0;
    bool dealt = j.team.count > 1 || (misaligned && a.rows >= SMALLEST_REALIGNED);
    if (dealt) {
        j.in_core = j.team.count == 1;
        j.home = (home){a, MEMORY_DEVICE, 0};
        status = run(&t, &work, &j);
    }
    /* While nothing has been stored, the array's own device can still do it all. */
    bool in_place = !dealt || (status && !work.stored_directly);
    if (in_place) {
        j.team.count = 1;
        j.home = (home){0};
        j.parts = &a;
        status = run(&t, &work, &j);
    }
    tl_turn_end(&t);
    if (!status)
        return work.info;
    return in_place && !tl_job_started(&work) ? factor_through_host(context, a, place)
                                              : data_lost(status);
}

/* Managed memory that the device could not hold at once is better staged like any host array. */
static int demote_if_oversized(view a, location *place) {
    selection current = {0};
    size_t available = 0, total = 0;
    int status = tl_select(&current, place->backend, place->ordinal);
    if (!status)
        status = place->backend->memory(&available, &total);
    if (!status && (size_t)view_bytes(a) > available) {
        place->backend->queue_drain(place->backend->default_queue);
        *place = (location){0};
    }
    tl_selection_restore(&current);
    return status;
}

static int potrf(element type, int layout, char uplo, int64_t n, void *array, int64_t lda) {
    view a;
    location place;
    settings s;
    tile_context *context = tl_context(NULL);
    int status = tl_check_shape(type, layout, uplo, n, 1, &a);
    if (status || (status = tl_check_array(layout, array, lda, 4, &a)) ||
        (status = tl_locate_array(a, 4, &place)) || (status = tl_context_settings(context, &s)) ||
        (place.kind == MEMORY_MANAGED && (status = demote_if_oversized(a, &place))))
        return status;
    tl_report_begin("potrf", a);
    return tl_report_end(&s, is_on_device(place) && n > 0
                                 ? factor_device_array(context, a, place)
                                 : tl_factor_host_array(context, &s, a, place));
}

int tile_spotrf(int layout, char uplo, int64_t n, float *a, int64_t lda) {
    return potrf(ELEMENT_S, layout, uplo, n, a, lda);
}

int tile_dpotrf(int layout, char uplo, int64_t n, double *a, int64_t lda) {
    return potrf(ELEMENT_D, layout, uplo, n, a, lda);
}

int tile_cpotrf(int layout, char uplo, int64_t n, tile_complex_float *a, int64_t lda) {
    return potrf(ELEMENT_C, layout, uplo, n, a, lda);
}

int tile_zpotrf(int layout, char uplo, int64_t n, tile_complex_double *a, int64_t lda) {
    return potrf(ELEMENT_Z, layout, uplo, n, a, lda);
}
