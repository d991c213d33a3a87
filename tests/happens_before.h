/* Vector clocks over queues and the host, and the accesses made under them. */
#ifndef TILE_TESTS_HAPPENS_BEFORE_H
#define TILE_TESTS_HAPPENS_BEFORE_H

#include "core/view.h"

enum { MOST_QUEUES = 96 };

/* For each queue, how many of its tasks are known to have ended. */
typedef struct {
    int64_t of[MOST_QUEUES];
} vector_clock;

/* The entries (i, j) of a view with j <= i + diagonal. */
typedef struct {
    view v;
    int64_t diagonal;
    bool writes;
} access_range;

void clock_merge(vector_clock *into, const vector_clock *from);
/* How many recorded accesses conflict with `f` and are not known to `now` to have ended. */
int64_t races_with(access_range f, const vector_clock *now);
void record_access(access_range f, int queue, int64_t task);
/* Drops the accesses that the host knows to have ended, and returns how many are left. */
int64_t forget_accesses(const vector_clock *host);

#endif
