#include "transfer.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { STAGING_BYTES = 128 << 20 };

void room_free(room *r, place where) {
    if (where == IN_HOST)
        free(r->data);
    else if (r->data)
        gpu()->release(where, r->data);
    *r = (room){0};
}

view room_for(room *r, place where, view like) {
    int64_t bytes = max64(1, view_storage(like));
    if (r->bytes < bytes) {
        room_free(r, where);
        r->data = where == IN_HOST ? calloc((size_t)bytes, 1) : gpu()->allocate(where, bytes);
        r->bytes = r->data ? bytes : 0;
    }
    like.data = r->data;
    return like;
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

static bool copy_on_host(view to, view from, int64_t diagonal, bool compares) {
    copying c = {to, from, diagonal, compares, false};
    in_parallel(view_bytes(to) / 16, copy_lines, &c);
    return c.changed;
}

/* A strip of lines at a time, through pinned memory: CUDA copies pageable memory on one core. */
static bool copy_in_strips(view host, view device, int64_t diagonal, bool fetches) {
    static room staging;
    int64_t step = max64(1, STAGING_BYTES / view_line_bytes(host));
    char *pinned = room_for(&staging, IN_PINNED,
                            view_of_bytes(NULL, max64(STAGING_BYTES, view_line_bytes(host))))
                       .data;
    if (!pinned)
        die("no pinned memory to copy through");
    bool changed = false;
    for (int64_t line = 0; line < view_lines(host); line += step) {
        range lines = {line, min64(view_lines(host), line + step)};
        range along = view_lower_part(host, host.row_major ? lines.end - 1 : line, diagonal);
        range rows = host.row_major ? lines : along, cols = host.row_major ? along : lines;
        view part = view_part(host, rows, cols), staged = view_over(pinned, part, 1);
        int64_t own_diagonal = diagonal + rows.begin - cols.begin;
        if (fetches) {
            gpu()->copy(staged, view_part(device, rows, cols));
            changed |= copy_on_host(part, staged, own_diagonal, true);
        } else {
            copy_on_host(staged, part, own_diagonal, false);
            gpu()->copy(view_part(device, rows, cols), staged);
        }
    }
    return changed;
}

void send_to(place where, view to, view from_host, int64_t diagonal) {
    if (where != IN_DEVICE)
        copy_on_host(to, from_host, diagonal, false);
    else if (!view_is_empty(to))
        copy_in_strips(from_host, to, diagonal, false);
}

bool fetch_from(place where, view to_host, view from, int64_t diagonal) {
    if (where != IN_DEVICE)
        return copy_on_host(to_host, from, diagonal, true);
    return !view_is_empty(from) && copy_in_strips(to_host, from, diagonal, true);
}
