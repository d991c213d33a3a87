#include "host/copy.h"

#include "core/clock.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { MOST_HELPERS = 14, PART_BYTES = 128 << 10, CACHE_LINE = 64 };

/* Polling outlasts the gap between two staged copies, for which a sleeper would wake too late. */
static const double polling_seconds = 500e-6;

struct copier {
    pthread_t helpers[MOST_HELPERS];
    int helper_count;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    bool closing;
    atomic_bool eager;

    batch_args copy;
    int64_t diagonal, lines, lines_in_part;
    _Atomic int64_t unclaimed, unfinished;
};

/* Copies with streaming stores, which save a third of the traffic: neither side is read again soon.
 * Several runs advance together, as the hardware prefetcher stops at the end of each page. */
static void copy_past_cache(char *to, const char *from, size_t bytes) {
    size_t done = 0;
#ifdef __SSE2__
    enum { RUNS = 4, PREFETCH_DISTANCE = 512, VECTORS = CACHE_LINE / sizeof(__m128i) };
    size_t head = -(uintptr_t)to % CACHE_LINE;
    size_t run = bytes > head ? (bytes - head) / RUNS / CACHE_LINE * CACHE_LINE : 0;
    for (size_t along = 0; along < run; along += CACHE_LINE)
        for (size_t at = head + along; at < head + RUNS * run; at += run) {
            const __m128i *source = (const void *)(from + at);
            __m128i *target = (void *)(to + at);
            _mm_prefetch(from + at + PREFETCH_DISTANCE, _MM_HINT_T1);
            for (int i = 0; i < VECTORS; i++)
                _mm_stream_si128(target + i, _mm_loadu_si128(source + i));
        }
    if (run) {
        memcpy(to, from, head);
        done = head + RUNS * run;
    }
#endif
    memcpy(to + done, from + done, bytes - done);
}

/* Lines count on from one matrix of a batch to the next, as if each were the largest. */
static void copy_lines(const batch_args *copy, int64_t diagonal, range lines, bool past_cache) {
    int64_t size = element_size(copy->out.type), in_matrix = view_lines(copy->out);
    for (int64_t next = lines.begin; next < lines.end;) {
        int64_t index = next / in_matrix, first = index * in_matrix;
        view to = batch_member(copy, 0, index), from = batch_member(copy, 1, index);
        int64_t end = view_is_empty(to) ? 0 : min64(view_lines(to), lines.end - first);
        for (int64_t line = next - first; line < end; line++) {
            range part = view_lower_part(to, line, diagonal);
            char *target = to.data + line * view_pitch(to) + part.begin * size;
            const char *source = from.data + line * view_pitch(from) + part.begin * size;
            size_t bytes = (size_t)(range_length(part) * size);
            if (past_cache)
                copy_past_cache(target, source, bytes);
            else
                memcpy(target, source, bytes);
        }
        next = first + in_matrix;
    }
#ifdef __SSE2__
    _mm_sfence();
#endif
}

static void copy_parts(copier *c) {
    int64_t left = atomic_load(&c->unclaimed);
    while (left > 0) {
        if (!atomic_compare_exchange_weak(&c->unclaimed, &left, left - 1))
            continue;
        int64_t first = (left - 1) * c->lines_in_part;
        range lines = {first, min64(first + c->lines_in_part, c->lines)};
        copy_lines(&c->copy, c->diagonal, lines, c->copy.count == 1);
        atomic_fetch_sub(&c->unfinished, 1);
        left = atomic_load(&c->unclaimed);
    }
}

/* Waits for work. Returns false once the copier is closing. */
static bool await_parts(copier *c) {
    double until = seconds_now() + polling_seconds;
    while (atomic_load(&c->eager) && seconds_now() < until) {
        if (atomic_load(&c->unclaimed) > 0)
            return true;
        sched_yield();
    }
    pthread_mutex_lock(&c->lock);
    while (!c->closing && atomic_load(&c->unclaimed) == 0)
        pthread_cond_wait(&c->wake, &c->lock);
    bool open = !c->closing;
    pthread_mutex_unlock(&c->lock);
    return open;
}

static void *help(void *argument) {
    while (await_parts(argument))
        copy_parts(argument);
    return NULL;
}

copier *tl_copier_create(void) {
    copier *c = calloc(1, sizeof *c);
    if (!c)
        return NULL;
    pthread_mutex_init(&c->lock, NULL);
    pthread_cond_init(&c->wake, NULL);
    cpu_set_t cores;
    int64_t wanted = sched_getaffinity(0, sizeof cores, &cores) ? 0 : CPU_COUNT(&cores) - 1;
    while (c->helper_count < min64(wanted, MOST_HELPERS) &&
           pthread_create(&c->helpers[c->helper_count], NULL, help, c) == 0)
        c->helper_count++;
    return c;
}

void tl_copier_destroy(copier *c) {
    if (!c)
        return;
    pthread_mutex_lock(&c->lock);
    c->closing = true;
    pthread_cond_broadcast(&c->wake);
    pthread_mutex_unlock(&c->lock);
    for (int i = 0; i < c->helper_count; i++)
        pthread_join(c->helpers[i], NULL);
    pthread_cond_destroy(&c->wake);
    pthread_mutex_destroy(&c->lock);
    free(c);
}

void tl_copier_set_eager(copier *c, bool eager) {
    if (c)
        atomic_store(&c->eager, eager);
}

void tl_host_copy_batch(copier *c, const batch_args *copy, int64_t diagonal) {
    int64_t lines = copy->count * view_lines(copy->out);
    if (!c || copy->count * view_bytes(copy->out) <= PART_BYTES) {
        copy_lines(copy, diagonal, (range){0, view_is_empty(copy->out) ? 0 : lines}, false);
        return;
    }
    c->copy = *copy;
    c->diagonal = diagonal;
    c->lines = lines;
    c->lines_in_part = ceil_div(PART_BYTES, view_line_bytes(copy->out));
    int64_t parts = ceil_div(lines, c->lines_in_part);
    atomic_store(&c->unfinished, parts);
    pthread_mutex_lock(&c->lock);
    atomic_store(&c->unclaimed, parts);
    pthread_cond_broadcast(&c->wake);
    pthread_mutex_unlock(&c->lock);
    copy_parts(c);
    while (atomic_load(&c->unfinished) > 0)
        sched_yield();
}

void tl_host_copy(copier *c, view to, view from, int64_t diagonal) {
    batch_args copy = {.count = 1, .out = to, .in = from};
    tl_host_copy_batch(c, &copy, diagonal);
}
