/* The bytes that a view covers. Dependencies are found by address, so memory that is reused for
 * another purpose is ordered like any other. */
#pragma once

#include "core/view.h"

typedef struct {
    uintptr_t begin, end; /* equal if the region is empty */
    uintptr_t pitch, width, lines;
} region;

static inline region region_of(view v) {
    region r = {0};
    if (view_is_empty(v))
        return r;
    r.pitch = (uintptr_t)view_pitch(v);
    r.width = (uintptr_t)view_line_bytes(v);
    r.lines = (uintptr_t)view_lines(v);
    r.begin = (uintptr_t)v.data;
    r.end = r.begin + (r.lines - 1) * r.pitch + r.width;
    return r;
}

/* Whether two regions share a byte. For unequal pitches it errs towards true. */
static inline bool regions_overlap(const region *a, const region *b) {
    if (a->end <= b->begin || b->end <= a->begin)
        return false;
    if (a->pitch != b->pitch)
        return true;
    const region *first = a->begin < b->begin ? a : b;
    const region *second = first == a ? b : a;
    uintptr_t line = (second->begin - first->begin) / first->pitch;
    uintptr_t offset = (second->begin - first->begin) % first->pitch;
    return offset < first->width ||
           (offset + second->width > first->pitch && line + 1 < first->lines);
}
