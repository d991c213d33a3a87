/* A front's memory, its panels, and how it moves along the diagonal. */
#include "blas/front.h"

#include "core/arena.h"
#include "core/tuning.h"

/* The pieces of a wide block keep to the tile kernel's tiles. */
enum { PANEL_STEP = 64 };

static void place_at(front *f, int64_t first) {
    const pattern *p = &f->dense.pattern;
    const bool row_major = f->dense.layout == BY_ROWS;
    lattice *parts = f->dense.parts;
    f->first = first;
    parts[PART_DIAGONAL] = parts[PART_BELOW] = lattice_at(f->band, row_major, f->ld, first, first);
    parts[PART_BORDER] = lattice_at(f->border, row_major, f->border_ld, p->n, first);
    parts[PART_TIP] = lattice_at(f->tip, row_major, round_up(p->border, LINE_STEP), p->n, p->n);
}

/* A buffer that a chunk of columns passes through, on its way in or on its way out. */
static int64_t buffer_bytes(const front *f) {
    return tl_is_buffered(f) ? f->plan.chunk * tl_column_bytes(f->stored) : 0;
}

/* Cuts the front's memory from a block, and returns the bytes that it takes. */
static int64_t lay_out(front *f, char *block) {
    const pattern *p = &f->dense.pattern;
    const bool row_major = f->dense.layout == BY_ROWS;
    const int64_t height =
        (f->kind == FRONT_OF_FACTOR ? tl_pbtrf_height : tl_front_height)(p, f->plan.step);
    const int64_t size = element_size(f->dense.type);
    const int64_t lines = f->plan.capacity + (row_major ? height : 0);
    arena memory = {block, 0};
    f->ld = round_up(height + (f->kind == FRONT_OF_HERMITIAN ? height : f->plan.step), LINE_STEP);
    f->band = arena_bytes(&memory, f->plan.wide_blocks ? tl_wide_blocks_bytes(f)
                                                       : lines * (f->ld + 1) * size);
    const view border = arena_matrix(
        &memory, (view){NULL, p->border, f->plan.capacity, 1, f->dense.type, row_major, false});
    f->border = border.data;
    f->border_ld = border.ld;
    f->tip = arena_bytes(&memory, round_up(p->border, LINE_STEP) * p->border * size);
    for (int i = 0; i < 2; i++)
        f->buffers[i] = arena_bytes(&memory, buffer_bytes(f));
    return memory.used;
}

void tl_open_front(front *f, job *j, const envelope *e, front_kind kind) {
    const bool on_host = !tl_fronts_on_device(j);
    *f = (front){j, e, *e, on_host ? tl_front_plan_of_host(e, kind) : j->plan.front, .kind = kind};
    f->dense.layout = e->layout == BY_ROWS ? BY_ROWS : BY_COLUMNS;
    f->dense.place = (location){on_host ? MEMORY_PAGEABLE : MEMORY_DEVICE, NULL, 0};
    if (kind == FRONT_OF_PANELS)
        f->plan.capacity = min64(f->plan.capacity, FRONT_HEIGHTS * f->plan.width);
    /* `first` is kept aligned, which may waste some columns. */
    f->plan.capacity = round_up(min64(f->plan.capacity + LINE_STEP, e->pattern.n), LINE_STEP);
    const int64_t bytes = lay_out(f, NULL);
    lay_out(f, on_host ? tl_host_workspace(j, bytes) : tl_workspace_at(j, 0, tl_reserve(j, bytes)));
    place_at(f, 0);
}

/* Wide blocks are cut into even pieces, and narrow ones go several to a panel. A factorization's
 * panels take no notice of them, unless its plan has wide blocks. */
static range columns_around(const front *f, int64_t col) {
    const pattern *p = &f->dense.pattern;
    const bool in_tip = col >= p->n;
    const bool by_blocks =
        p->block && !in_tip && (f->kind != FRONT_OF_FACTOR || f->plan.wide_blocks);
    int64_t width = f->plan.width;
    const bool in_block = by_blocks && p->block > width;
    const range whole = in_tip     ? (range){p->n, pattern_order(p)}
                        : in_block ? (range){round_down(col, p->block), pattern_block_end(p, col)}
                                   : (range){0, p->n};
    if (in_block)
        width = round_up(ceil_div(p->block, ceil_div(p->block, width)),
                         width % PANEL_STEP ? 1 : PANEL_STEP);
    else if (by_blocks)
        width = round_down(width, p->block);
    const int64_t begin = whole.begin + round_down(col - whole.begin, width);
    return (range){begin, min64(whole.end, begin + width)};
}

static front_panel panel_at(const front *f, int64_t col) {
    const pattern *p = &f->dense.pattern;
    const int64_t cut = f->kind == FRONT_OF_HERMITIAN ? pattern_order(p) - f->resumed : f->resumed;
    range cols = columns_around(f, col);
    cols = col < cut ? (range){cols.begin, min64(cols.end, cut)}
                     : (range){max64(cols.begin, cut), cols.end};
    return (front_panel){cols, {{cols.end, pattern_reach(p, cols)}, pattern_border(p, cols)}};
}

static bool move_to(const front *f, front_panel *p, int64_t col) {
    if (col < 0 || col >= pattern_order(&f->dense.pattern) || !tl_job_ok(f->job))
        return false;
    *p = panel_at(f, col);
    return true;
}

bool tl_next_front_panel(const front *f, front_panel *p) {
    return move_to(f, p, p->cols.end);
}

bool tl_previous_front_panel(const front *f, front_panel *p) {
    return move_to(f, p, (p->cols.end ? p->cols.begin : pattern_order(&f->dense.pattern)) - 1);
}

/* Moves the columns of `from` by `shift`, in pieces that do not overlap their targets. */
static void move_columns(job *j, view to, view from, int64_t shift) {
    const int64_t step = shift < 0 ? -shift : shift, pieces = ceil_div(from.cols, step);
    for (int64_t i = 0; i < pieces; i++) {
        const int64_t col = (shift > 0 ? pieces - 1 - i : i) * step,
                      width = min64(step, from.cols - col);
        tl_submit_copy(&j->graph, 0, QUEUE_FACTOR, view_cols(to, col, width),
                       view_cols(from, col, width));
    }
}

/* All the memory of the lines that have these columns' entries. */
static view lines_of(const front *f, range cols) {
    const bool by_rows = f->dense.layout == BY_ROWS && f->kind == FRONT_OF_FACTOR;
    return view_packed(tl_envelope_diagonal(&f->dense, cols).data, f->dense.type, f->ld + 1,
                       range_length(cols) +
                           (by_rows ? tl_pbtrf_height(&f->dense.pattern, f->plan.step) : 0));
}

void tl_slide_front(front *f, range cols, range kept) {
    const pattern *p = &f->dense.pattern;
    const int64_t before = f->first, capacity = f->plan.capacity;
    if (f->plan.wide_blocks && cols.begin < p->n) {
        f->dense = tl_front_at_block(f, cols.begin);
        return;
    }
    if (cols.begin >= p->n || (cols.begin >= before && cols.end <= before + capacity))
        return;
    const bool keeps = range_length(kept) > 0, forwards = cols.begin >= before;
    const range border = pattern_border(p, cols), leading = keeps ? kept : cols;
    const front old = *f;
    place_at(f, forwards && f->kind != FRONT_OF_HERMITIAN
                    ? round_down(leading.begin, LINE_STEP)
                    : round_up(max64(0, leading.end - capacity), LINE_STEP));
    if (!keeps)
        return;
    move_columns(f->job, lines_of(f, kept), lines_of(&old, kept), before - f->first);
    move_columns(f->job, tl_rectangle(&f->dense, border, kept),
                 tl_rectangle(&old.dense, border, kept), before - f->first);
}

matrix tl_front_block(const front *f, range rows, range cols) {
    const int64_t n = f->dense.pattern.n;
    const bool above_border = rows.begin < n && cols.begin >= n;
    view block =
        above_border ? tl_rectangle(&f->dense, cols, rows) : tl_rectangle(&f->dense, rows, cols);
    block.conjugate = f->conjugate;
    return tl_held_by(above_border ? view_adjoint(block) : block, 0);
}
