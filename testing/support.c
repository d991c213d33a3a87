#include "support.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_THREADS = 64, MOST_OWNED = 1 << 14, OPERATIONS_FOR_A_THREAD = 1 << 18 };

void die(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: ", program_invocation_short_name);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    fflush(NULL);
    _exit(2);
}

void *allocate(int64_t count, size_t size) {
    void *memory = calloc((size_t)max64(count, 1), size);
    if (!memory)
        die("no memory for %.3g GB", (double)count * (double)size / 1e9);
    return memory;
}

static struct {
    void *thing;
    void (*release)(void *thing);
} owned[MOST_OWNED];
static int owned_count;

void *own(void *thing, void (*release)(void *thing)) {
    if (owned_count == MOST_OWNED)
        die("more than %d things are owned", MOST_OWNED);
    owned[owned_count].release = release;
    return owned[owned_count++].thing = thing;
}

void *allocate_owned(int64_t count, size_t size) {
    return own(allocate(count, size), free);
}

int ownership_mark(void) {
    return owned_count;
}

void release_since(int mark) {
    for (; owned_count > mark; owned_count--)
        owned[owned_count - 1].release(owned[owned_count - 1].thing);
}

void release_all(void) {
    release_since(0);
}

int64_t parse_number(const char *option, const char *text, int64_t least) {
    char *end = NULL;
    int64_t value = strtoll(text, &end, 10);
    if (end == text || *end || value < least || value > INT_MAX)
        die("%s: \"%s\" is not a whole number from %" PRId64 " to %d", option, text, least,
            INT_MAX);
    return value;
}

int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median(double *values, int count) {
    qsort(values, (size_t)count, sizeof *values, compare_doubles);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

double physical_memory(void) {
    return (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
}

typedef struct {
    pthread_t thread;
    void (*body)(int, int, void *);
    void *argument;
    int part, parts;
} share;

static void *run_share(void *argument) {
    const share *s = argument;
    s->body(s->part, s->parts, s->argument);
    return NULL;
}

void in_parallel(int64_t operations, void (*body)(int, int, void *), void *argument) {
    cpu_set_t cores;
    bool alone = operations < OPERATIONS_FOR_A_THREAD || sched_getaffinity(0, sizeof cores, &cores);
    int64_t most = alone ? 1 : CPU_COUNT(&cores);
    int parts = (int)min64(min64(most, MOST_THREADS), 1 + operations / OPERATIONS_FOR_A_THREAD);
    share shares[MOST_THREADS];
    for (int part = 1; part < parts; part++) {
        shares[part] = (share){.body = body, .argument = argument, .part = part, .parts = parts};
        if (pthread_create(&shares[part].thread, NULL, run_share, &shares[part]))
            die("cannot start a thread");
    }
    body(0, parts, argument);
    for (int part = 1; part < parts; part++)
        pthread_join(shares[part].thread, NULL);
}

typedef struct {
    view to, from;
    int64_t diagonal;
    bool compares;
    atomic_bool changed;
} copying;

static void copy_lines(int part, int parts, void *argument) {
    copying *c = argument;
    int64_t size = element_size(c->to.type);
    bool changed = !c->compares;
    for (int64_t line = part; line < view_lines(c->to); line += parts) {
        range along = view_lower_part(c->to, line, c->diagonal);
        char *to = c->to.data + line * view_pitch(c->to) + along.begin * size;
        const char *from = c->from.data + line * view_pitch(c->from) + along.begin * size;
        size_t bytes = (size_t)(range_length(along) * size);
        changed = changed || memcmp(to, from, bytes) != 0;
        if (changed)
            memcpy(to, from, bytes);
    }
    if (changed)
        c->changed = true;
}

void copy_trapezoid(view to, view from, int64_t diagonal) {
    in_parallel(view_bytes(to) / 16, copy_lines, &(copying){to, from, diagonal, false, false});
}

bool update_trapezoid(view to, view from, int64_t diagonal) {
    copying c = {to, from, diagonal, true, false};
    in_parallel(view_bytes(to) / 16, copy_lines, &c);
    return c.changed;
}
