#include "matrix/workspace.h"

#include "core/arena.h"
#include "matrix/copy.h"

int64_t tl_tile_size(const job *j, matrix a) {
    int64_t n = a.shape.rows;
    if (j->settings->nb != AUTOMATIC)
        return min64(j->settings->nb, WIDEST_TILE);
    if (n < j->tuning->largest_medium)
        return n < j->tuning->largest_small ? j->tuning->tile_of_small : j->tuning->tile_of_medium;
    bool wide = j->plan.devices > 1 &&
                n >= (a.place.kind == MEMORY_PAGEABLE ? j->tuning->smallest_wide_shared
                                                      : j->tuning->smallest_wide_distributed);
    return wide ? j->tuning->wide_tile : j->tuning->tile_of_large;
}

/* The largest size up to `most` that leaves no block across two strips. */
static int64_t dividing_strips(matrix a, int64_t most) {
    while (a.strips.width % most)
        most--;
    return most;
}

void tl_distribute(job *j, matrix a, int64_t nb) {
    plan *p = &j->plan;
    int64_t n = max64(1, a.shape.rows);
    p->block = p->nb = a.parts > 1 ? a.block : dividing_strips(a, max64(1, min64(nb, n)));
    p->deal = a.deal;
    if (a.parts > 1 || !p->devices)
        return;
    p->devices = (int)min64(p->devices, ceil_div(n, p->block));
    p->deal = tl_deal(p->devices, j->rates, ceil_div(n, p->block));
}

static matrix placed(const job *j, int64_t offset, matrix m, int device) {
    m.device = device;
    m.owner = OF_JOB;
    m.mapped = j->mapped;
    for (int part = 0; part < m.parts; part++)
        m.data[part] = tl_workspace_at(j, device + part, offset);
    m.shape.data = m.data[0];
    if (!j->plan.devices)
        m.place.kind = MEMORY_PAGEABLE;
    return m;
}

static matrix spread(const job *j, view shape, int64_t first) {
    return tl_distributed(shape, (int)max64(1, j->plan.devices), j->plan.deal,
                          max64(1, j->plan.block), first);
}

matrix tl_distributed_at(const job *j, int64_t offset, view shape, int64_t first) {
    return placed(j, offset, spread(j, shape, first), 0);
}

matrix tl_on_device_at(const job *j, int64_t offset, view shape, int device) {
    return placed(j, offset, tl_undistributed(shape, INT32_MAX), device);
}

int64_t tl_distributed_bytes(const job *j, view shape) {
    return tl_part_bytes(spread(j, shape, 0));
}

matrix tl_reserve_matrix(job *j, view shape) {
    return tl_distributed_at(j, tl_reserve(j, tl_distributed_bytes(j, shape)), shape, 0);
}

bool tl_is_resident(const job *j, matrix m) {
    return !j->resuming && m.device != NO_DEVICE && m.parts == max64(1, j->plan.devices);
}

bool tl_fits_window(const job *j, matrix m) {
    return tl_distributed_bytes(j, m.shape) <= j->plan.transient.window;
}

/* Whether to deal columns. No device then waits for another, but each reads all of the operand. */
static bool is_wide(const job *j, view shape) {
    return j->plan.devices > 1 && shape.cols >= shape.rows / SPREAD_COLUMNS_SHARE &&
           shape.cols >= j->plan.devices * j->plan.nb;
}

/* The transpose of such a result, in one round of the deal. */
static matrix dealt_columns(const job *j, view shape) {
    const plan *p = &j->plan;
    return tl_distributed(view_transpose(shape), p->devices, p->deal,
                          round_up(ceil_div(shape.cols, p->deal.period), LINE_STEP), 0);
}

int64_t tl_window_bytes(const job *j, view shape) {
    return max64(tl_distributed_bytes(j, shape),
                 is_wide(j, shape) ? tl_part_bytes(dealt_columns(j, shape)) : 0);
}

static matrix window_for(const job *j, int64_t offset, view shape, int64_t first, int flags) {
    if (flags & COLUMNS_APART && is_wide(j, shape) &&
        tl_window_bytes(j, shape) <= j->plan.transient.window)
        return tl_transpose(placed(j, offset, dealt_columns(j, shape), 0));
    return tl_distributed_at(j, offset, shape, first);
}

/* The most columns that fit the window, evened out so that the last window is not narrow. */
static int64_t window_width(const job *j, view shape, int64_t first) {
    range widths = {1, shape.cols};
    while (widths.begin < widths.end) {
        int64_t middle = widths.end - range_length(widths) / 2;
        if (tl_part_bytes(spread(j, view_cols(shape, 0, middle), first)) <=
            j->plan.transient.window)
            widths.begin = middle;
        else
            widths.end = middle - 1;
    }
    return ceil_div(shape.cols, ceil_div(shape.cols, widths.begin));
}

static matrix columns_from(matrix out, int64_t first, int flags) {
    return tl_submatrix(out, (range){flags & LOWER_RESULT ? first : 0, out.shape.rows},
                        (range){first, out.shape.cols});
}

/* An operation on columns that start at `origin` of its whole result. */
typedef struct {
    operation *compute;
    const void *arguments;
    int flags;
    int64_t origin;
} step;

static void resume(job *j, matrix out, const step *s) {
    int64_t index = j->operations++, first = index == j->done.operations ? j->done.columns : 0;
    if (index < j->done.operations || first == out.shape.cols)
        return;
    int devices = j->plan.devices;
    j->resuming = false;
    j->plan.devices = 0;
    s->compute(j, columns_from(out, first, s->flags), s->origin + first, s->arguments);
    j->plan.devices = devices;
    j->resuming = true;
}

static void pass_through_window(job *j, matrix out, const step *s) {
    const int flags = s->flags;
    int64_t offset = tl_reserve(j, j->plan.transient.window);
    for (int64_t first = 0; first < out.shape.cols && !j->graph.status;) {
        matrix rest = columns_from(out, first, flags);
        const int64_t top = flags & IN_WINDOW ? rest.first : 0;
        matrix part = tl_columns(rest, (range){0, window_width(j, rest.shape, top)});
        matrix window = window_for(j, offset, part.shape, top, flags);
        window.unit = part.unit;
        if (flags & READS_RESULT)
            tl_copy(j, window, part, flags & LOWER_RESULT);
        s->compute(j, window, s->origin + first, s->arguments);
        if (!(flags & KEEPS_RESULT))
            j->done.columns += tl_copy(j, part, window, flags & LOWER_RESULT);
        first += part.shape.cols;
    }
    j->reserved = offset;
    if (!j->graph.status) {
        j->done.operations += !(flags & KEEPS_RESULT);
        j->done.columns = 0;
    }
    j->spoiled |= flags & NOT_RESUMABLE && j->done.columns;
}

void tl_by_windows(job *j, matrix out, int flags, operation *compute, const void *arguments) {
    step s = {compute, arguments, flags, 0};
    while (tl_job_ok(j) && out.shape.rows && s.origin < out.shape.cols) {
        const range cols = {0, tl_strip_end(out, s.origin) - s.origin};
        const matrix strip = tl_columns(columns_from(out, s.origin, flags), cols);
        j->spoiled |= flags & NOT_RESUMABLE && s.origin;
        if (tl_is_resident(j, out) && !(flags & IN_WINDOW)) {
            if (!(flags & KEEPS_RESULT))
                tl_will_overwrite(j, out);
            compute(j, strip, s.origin, arguments);
        } else {
            (j->resuming ? resume : pass_through_window)(j, strip, &s);
        }
        s.origin += cols.end;
    }
}
