#include "happens_before.h"

#include "support.h"

enum { MOST_ACCESSES = 1 << 17 };

static struct {
    access_range access_range;
    int queue;
    int64_t task;
} accesses[MOST_ACCESSES];
static int64_t access_count;

void clock_merge(vector_clock *into, const vector_clock *from) {
    for (int q = 0; q < MOST_QUEUES; q++)
        into->of[q] = max64(into->of[q], from->of[q]);
}

static range bytes_of_line(const access_range *f, int64_t line) {
    range part = view_lower_part(f->v, line, f->diagonal);
    int64_t start = (int64_t)(intptr_t)f->v.data + line * view_pitch(f->v);
    int64_t size = element_size(f->v.type);
    return (range){start + part.begin * size, start + part.end * size};
}

/* Walks the lines of both in the order of their addresses. */
static bool share_a_byte(const access_range *a, const access_range *b) {
    if ((uintptr_t)a->v.data >=
            (uintptr_t)b->v.data + (uintptr_t)(view_lines(b->v) * view_pitch(b->v)) ||
        (uintptr_t)b->v.data >=
            (uintptr_t)a->v.data + (uintptr_t)(view_lines(a->v) * view_pitch(a->v)))
        return false;
    for (int64_t i = 0, j = 0; i < view_lines(a->v) && j < view_lines(b->v);) {
        range x = bytes_of_line(a, i), y = bytes_of_line(b, j);
        if (max64(x.begin, y.begin) < min64(x.end, y.end))
            return true;
        if (x.end < y.end)
            i++;
        else
            j++;
    }
    return false;
}

int64_t races_with(access_range f, const vector_clock *now) {
    int64_t races = 0;
    for (int64_t i = 0; i < access_count; i++)
        races += now->of[accesses[i].queue] < accesses[i].task &&
                 (f.writes || accesses[i].access_range.writes) &&
                 share_a_byte(&f, &accesses[i].access_range);
    return races;
}

void record_access(access_range f, int queue, int64_t task) {
    if (access_count == MOST_ACCESSES)
        die("more than %d accesses are in flight", MOST_ACCESSES);
    accesses[access_count].access_range = f;
    accesses[access_count].queue = queue;
    accesses[access_count++].task = task;
}

int64_t forget_accesses(const vector_clock *host) {
    int64_t kept = 0;
    for (int64_t i = 0; i < access_count; i++)
        if (host->of[accesses[i].queue] < accesses[i].task)
            accesses[kept++] = accesses[i];
    return access_count = kept;
}
