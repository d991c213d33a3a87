/* The copy that packs and unpacks block-cyclic matrices. */
#include "host/kernels.h"

#include <string.h>

static int64_t place_of(const run_pattern *r, int64_t index, int64_t step) {
    return (index + r->skipped) / r->nb * step + (index + r->skipped) % r->nb - r->skipped;
}

/* The part of a run that is on or below the diagonal, which crosses its line at `diagonal`. */
static range lower_part(int64_t length, int64_t diagonal, bool row_major) {
    return row_major ? (range){0, max64(0, min64(length, diagonal + 1))}
                     : (range){min64(length, max64(0, diagonal)), length};
}

void tl_host_copy_runs(const copy_runs_args *work) {
    const view out = work->to, in = work->from;
    const run_pattern *along = &work->runs[out.row_major], *across = &work->runs[!out.row_major];
    const int64_t size = element_size(out.type);
    for (int64_t line = 0; line < across->count; line++)
        for (int64_t at = 0, length; at < along->count; at += length) {
            length = min64(along->count - at, along->nb - (at + along->skipped) % along->nb);
            char *to = out.data + place_of(across, line, across->out_step) * view_pitch(out) +
                       place_of(along, at, along->out_step) * size;
            const char *from = in.data + place_of(across, line, across->in_step) * view_pitch(in) +
                               place_of(along, at, along->in_step) * size;
            int64_t diagonal = across->first + place_of(across, line, across->step) - along->first -
                               place_of(along, at, along->step);
            range part =
                work->lower ? lower_part(length, diagonal, out.row_major) : (range){0, length};
            memcpy(to + part.begin * size, from + part.begin * size,
                   (size_t)(range_length(part) * size));
            if (work->real_diagonal && element_is_complex(out.type) && diagonal >= 0 &&
                diagonal < length)
                memset(to + diagonal * size + size / 2, 0, (size_t)size / 2);
        }
}
