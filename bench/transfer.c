#include "transfer.h"

#include <stdlib.h>

enum { STAGING_BYTES = 128 << 20 };

void buffer_free(buffer *b, place where) {
    if (where == IN_HOST)
        free(b->data);
    else if (b->data)
        gpu()->release(where, b->data);
    *b = (buffer){0};
}

char *buffer_reserve(buffer *b, place where, int64_t bytes) {
    if (b->bytes < bytes) {
        buffer_free(b, where);
        b->data = where == IN_HOST ? calloc((size_t)bytes, 1) : gpu()->allocate(where, bytes);
        b->bytes = b->data ? bytes : 0;
    }
    return b->data;
}

/* Copies a strip of lines at a time through pinned memory, since CUDA copies pageable memory on
 * one core. */
static bool copy_in_strips(view host, view device, int64_t diagonal, bool fetches) {
    static buffer staging;
    int64_t step = max64(1, STAGING_BYTES / view_line_bytes(host));
    char *pinned = buffer_reserve(&staging, IN_PINNED, max64(STAGING_BYTES, view_line_bytes(host)));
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
            changed |= update_trapezoid(part, staged, own_diagonal);
        } else {
            copy_trapezoid(staged, part, own_diagonal);
            gpu()->copy(view_part(device, rows, cols), staged);
        }
    }
    return changed;
}

void send_to(place where, view to, trapezoid from_host) {
    if (where != IN_DEVICE)
        copy_trapezoid(to, from_host.v, from_host.diagonal);
    else
        copy_in_strips(from_host.v, to, from_host.diagonal, false);
}

bool fetch_from(place where, view to_host, trapezoid from) {
    return where != IN_DEVICE ? update_trapezoid(to_host, from.v, from.diagonal)
                              : copy_in_strips(to_host, from.v, from.diagonal, true);
}
