/* Columns are cut into rectangles and triangles, since those are what kernels copy. Some are
 * sheared: a band is a rectangle if its lines are counted from the diagonal. */
#include "matrix/envelope_copy.h"

#include "matrix/copy.h"

typedef struct {
    job *job;
    const envelope *to, *from;
    queue_id queue;
} transfer;

/* The entries of tl_sheared, in both envelopes. */
typedef struct {
    int64_t row, col;
    heading down, across;
    bool row_major;
} frame;

static void copy_views(const transfer *t, view to, view from, bool lower) {
    job *j = t->job;
    const bool to_device = is_on_device(t->to->place), from_device = is_on_device(t->from->place);
    if (view_is_empty(to) || j->graph.status)
        return;
    if (to_device != from_device)
        tl_copy(j, tl_array(to, t->to->place), tl_array(from, t->from->place), lower);
    else if (to_device)
        tl_submit(&j->graph, 0, t->queue,
                  lower ? &(task){KERNEL_COPY_LOWER, .copy_lower = {.to = to, .from = from}}
                        : &(task){KERNEL_COPY, .copy = {.to = to, .from = from}});
    else
        tl_host_copy(j->graph.devices ? j->staging->copier : NULL, to, from, lower ? 0 : to.cols);
}

/* Copies the entries (i, j) of a frame with j <= i + diagonal, where that is not negative. */
static void copy_trapezoid(const transfer *t, frame f, int64_t rows, int64_t cols,
                           int64_t diagonal) {
    const view shape = {.rows = max64(0, rows), .cols = max64(0, cols), .row_major = f.row_major};
    const view to = tl_sheared(t->to, f.row, f.col, f.down, f.across, shape),
               from = tl_sheared(t->from, f.row, f.col, f.down, f.across, shape);
    const int64_t left = min64(diagonal, to.cols), order = min64(to.rows, to.cols - left);
    const range pieces[][2] = {{{0, to.rows}, {0, left}},
                               {{0, order}, {left, left + order}},
                               {{order, to.rows}, {left, left + order}}};
    for (int i = 0; i < 3; i++)
        copy_views(t, view_part(to, pieces[i][0], pieces[i][1]),
                   view_part(from, pieces[i][0], pieces[i][1]), i == 1);
}

static void copy_whole(const transfer *t, frame f, int64_t rows, int64_t cols) {
    copy_trapezoid(t, f, rows, cols, cols);
}

static frame upright(const transfer *t, int64_t row, int64_t col) {
    return (frame){row, col, DOWN, ACROSS, t->to->layout == BY_ROWS};
}

static void copy_blocks(const transfer *t, range all) {
    const pattern *p = &t->to->pattern;
    for (range cols = {0, all.begin}; cols.end < all.end;) {
        const int64_t end = pattern_block_end(p, cols.end);
        cols = (range){cols.end, min64(end, all.end)};
        const range border = pattern_border(p, cols);
        const int64_t width = range_length(cols);
        copy_trapezoid(t, upright(t, cols.begin, cols.begin), end - cols.begin, width, 0);
        copy_whole(t, upright(t, end, cols.begin), pattern_reach(p, cols) - end, width);
        copy_whole(t, upright(t, border.begin, cols.begin), range_length(border), width);
    }
}

/* The matrix's last row cuts the last kd columns short. */
static void copy_band_by_columns(const transfer *t, range cols) {
    const pattern *p = &t->to->pattern;
    const int64_t cut = max64(cols.begin, min64(cols.end, p->n - p->kd));
    copy_whole(t, (frame){cols.begin, cols.begin, DOWN, ALONG_DIAGONAL, false}, p->kd + 1,
               cut - cols.begin);
    copy_trapezoid(t, upright(t, cut, cut), p->n - cut, cols.end - cut, 0);
}

/* From the top: rows that the first column cuts short, whole ones, and those that the last cuts. */
static void copy_band_by_rows(const transfer *t, range cols) {
    const pattern *p = &t->to->pattern;
    const int64_t edge = min64(range_length(cols), p->kd), whole = cols.begin + p->kd;
    const int64_t last = cols.end - edge, ragged = min64(p->n, last + p->kd);
    copy_trapezoid(t, upright(t, cols.begin, cols.begin), min64(p->n, whole) - cols.begin, edge, 0);
    copy_whole(t, (frame){whole, cols.begin, ALONG_DIAGONAL, ACROSS, true}, cols.end - whole,
               p->kd + 1);
    copy_trapezoid(t, (frame){ragged, last, ACROSS, DOWN, false}, edge,
                   pattern_reach(p, cols) - ragged, 0);
}

/* The diagonals that have all the columns, and then those that the matrix's last row cuts short. */
static void copy_band_by_diagonals(const transfer *t, range cols) {
    const pattern *p = &t->to->pattern;
    const int64_t col = cols.begin, left = p->n - col, all = min64(p->kd + 1, left);
    const int64_t whole = min64(all, p->n - cols.end + 1);
    const heading up = {-1, 0}, back = {0, -1};
    if (t->to->layout == BY_DIAGONALS) {
        copy_whole(t, (frame){col, col, DOWN, ALONG_DIAGONAL, true}, whole, range_length(cols));
        copy_trapezoid(t, (frame){col + whole, col, ALONG_DIAGONAL, back, false}, left - whole,
                       all - whole, 0);
    } else {
        copy_trapezoid(t, (frame){col + all - 1, col, up, ALONG_DIAGONAL, true}, all,
                       range_length(cols), left - all);
    }
}

void tl_copy_envelope(job *j, const envelope *to, const envelope *from, range cols,
                      queue_id queue) {
    const transfer t = {j, to, from, queue};
    if (to->pattern.block)
        copy_blocks(&t, cols);
    else if (is_by_diagonals(to))
        copy_band_by_diagonals(&t, cols);
    else
        (to->layout == BY_ROWS ? copy_band_by_rows : copy_band_by_columns)(&t, cols);
}

void tl_copy_envelope_diagonal(job *j, view to, const envelope *from) {
    for (range cols = {0}; cols.end < to.rows && !j->graph.status;) {
        cols = (range){cols.end, pattern_block_end(&from->pattern, cols.end)};
        const view part = view_rows(to, cols.begin, range_length(cols)),
                   entries = tl_envelope_diagonal(from, cols);
        if (j->graph.devices)
            tl_copy_as_stored(j, 0, QUEUE_BULK, part, entries, 1, TAKE_ALL);
        else
            tl_copy(j, tl_array(part, (location){0}), tl_array(entries, from->place), false);
    }
}
