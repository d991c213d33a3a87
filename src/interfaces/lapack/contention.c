#include "interfaces/lapack/contention.h"

#include "core/clock.h"
#include "core/tuning.h"

#include <math.h>

enum {
    ORDERS_IN_OCTAVE = 8,
    ORDERS = 12 * ORDERS_IN_OCTAVE, /* so up to 4096 */
    WIDTHS = 4,                     /* up to 8, 64, 512 and 4096 right-hand sides */
    CROWDED = 3,
    MOST_CROWDED = 16
};

/* The times are running means, for each unit of work, or 0 if unknown. A lost update does no harm.
 */
typedef struct timings {
    _Atomic double on_host, on_gpu;
    _Atomic double host_tried, gpu_tried;
    atomic_int crowding; /* rises with each slow call on the GPU, and falls with each other one */
} timings;

static timings table[ROUTINES][2][2][WIDTHS][ORDERS];

/* This process's calls take turns at the GPU. */
static _Atomic int64_t queued_nanoseconds;
static _Atomic double turn_began;

/* A band is filed under the order of a dense matrix with as much work. */
contest tl_contest_of(const request *r) {
    const double n = (double)max64(1, r->n), nrhs = (double)r->nrhs;
    const double height = is_banded(r) ? fmin(n, (double)r->kd + 1) : n;
    const int order = (int)(ORDERS_IN_OCTAVE * log2(is_banded(r) ? cbrt(n * height * height) : n)),
              width = (int)(log2(fmax(1, nrhs)) / 3);
    const double size = (r->single ? 4 : 8) * (r->is_complex ? 2 : 1);
    const double work = n * height * (height / 3 + 2 * nrhs) * (r->is_complex ? 4 : 1);
    const double with_copies =
        is_banded(r) ? tl_request_seconds(r).on_device
                     : shortest_device_call + n * (n + 2 * nrhs) * size / staged_bytes;
    return (contest){order < ORDERS && width < WIDTHS
                         ? &table[r->routine][r->single][r->is_complex][width][order]
                         : NULL,
                     work, .lone_seconds = with_copies + work / modest_gpu_flops};
}

static double seconds_on_gpu(const contest *c) {
    return c->timings && c->timings->on_gpu > 0 ? c->timings->on_gpu * c->work : c->lone_seconds;
}

/* Whether to try the loser again, since the load may have changed. Only one thread is told so. */
static bool is_due(_Atomic double *tried, double seconds, double now) {
    double last = *tried;
    return now - last > seconds / retrial_share &&
           atomic_compare_exchange_strong(tried, &last, now);
}

bool tl_host_wins(const contest *c) {
    timings *t = c->timings;
    const double queued = 1e-9 * (double)queued_nanoseconds, now = seconds_now();
    if (!t || (queued <= 0 && t->crowding < CROWDED))
        return false;
    /* A call that outlasts its forecast, as the first does, holds up the others for longer still.
     */
    const double waiting = queued > 0 ? fmax(queued, now - turn_began) : 0;
    const double on_gpu = waiting + seconds_on_gpu(c), on_host = t->on_host * c->work;
    if (on_host <= 0)
        return true;
    if (on_gpu < gpu_must_take_under * on_host)
        return is_due(&t->host_tried, on_host, now);
    return queued > 0 || !is_due(&t->gpu_tried, on_gpu, now);
}

void tl_enter_gpu_queue(contest *c) {
    c->entered = seconds_now();
    c->expected = (int64_t)(1e9 * seconds_on_gpu(c));
    if (!queued_nanoseconds)
        turn_began = c->entered;
    queued_nanoseconds += c->expected;
}

/* One very slow call, such as the first, must not undo what is known. */
static double with_sample(double mean, double sample) {
    return mean > 0 ? 0.75 * mean + 0.25 * fmin(sample, 8 * mean) : sample;
}

void tl_leave_gpu_queue(const contest *c) {
    const double now = seconds_now();
    const double own_seconds = now - fmax(c->entered, atomic_exchange(&turn_began, now));
    queued_nanoseconds -= c->expected;
    timings *t = c->timings;
    if (!t)
        return;
    t->on_gpu = with_sample(seconds_on_gpu(c), fmax(0, own_seconds)) / c->work;
    t->gpu_tried = now;
    const bool slow =
        now - c->entered > crowded_slowdown * c->lone_seconds || now - c->entered > own_seconds;
    t->crowding = (int)min64(MOST_CROWDED, max64(0, t->crowding + (slow ? 1 : -1)));
}

void tl_note_host_seconds(const contest *c, double seconds) {
    c->timings->on_host = with_sample(c->timings->on_host, seconds / c->work);
    c->timings->host_tried = seconds_now();
}
