/* Emulated products of factors that nothing is known about beforehand. They go a slab of columns at
 * a time, which is measured and guarded whole, and then split a block at a time. */
#include "blas/emulation/packing_space.h"
#include "matrix/copy.h"

typedef struct {
    view values, weights;
    int64_t first; /* of its rows' measures and samples */
} slab;

/* c += alpha moving stationary^H on one device. */
typedef struct {
    job *job;
    const product *product;
    int device;
    split_format format;
    view c;
    slab moving, stationary;
} splitting;

static view measures_of(const splitting *s, const slab *f, int column) {
    return view_block(tl_measures_in_packing(s->job, s->device), f->first, column, f->values.rows,
                      1);
}

static view samples_of(const splitting *s, const slab *f) {
    return tl_samples_at(s->job, s->device, f->first, f->values.rows);
}

static void measure(const splitting *s, const slab *f, queue_id queue) {
    graph *g = &s->job->graph;
    const view scales = measures_of(s, f, 0), sizes = measures_of(s, f, 1);
    tl_submit(
        g, s->device, queue,
        &(task){KERNEL_ROW_SCALES,
                .row_scales = {scales, f->values, f->weights, s->format.scale_factor,
                               tl_is_pairs(s->format) ? SCALE_FOR_PAIRS : SCALE_OF_ROW, sizes}});
    if (s->format.guarded)
        tl_submit(g, s->device, queue,
                  &(task){KERNEL_SAMPLE, .sample = {samples_of(s, f), f->values, f->weights, scales,
                                                    .sizes = sizes}});
}

/* Splits these values, which are the slab's rows from `first` on or a copy of them. */
static split_rows split(const splitting *s, const slab *f, int64_t first, view values, int turn,
                        queue_id queue) {
    const split_rows rows = tl_rows_in_packing(
        s->job, s->device, values, view_rows(measures_of(s, f, 0), first, values.rows), turn);
    tl_submit_split(s->job, s->device, queue, s->format, (split_args){rows, .weights = f->weights});
    return rows;
}

static split_rows part_of(split_rows whole, int64_t first, int64_t count) {
    return split_rows_part(whole, (range){first, first + count}, (range){0, whole.values.cols});
}

/* Divides a graded factor's columns by their norms, and multiplies the other factor's, which
 * changes no term of the product. A row's scale would otherwise suit only its largest entries. */
static void level_columns(splitting *s, bool by_stationary) {
    const view graded = by_stationary ? s->stationary.values : s->moving.values;
    const view weights = tl_weights_in_packing(s->job, s->device, graded);
    tl_submit(&s->job->graph, s->device, s->product->queue,
              &(task){KERNEL_ROW_SCALES, .row_scales = {weights, view_transpose(graded),
                                                        .factor = 1, .measure = SCALE_AS_WEIGHT}});
    s->stationary.weights = view_cols(weights, by_stationary, 1);
    s->moving.weights = view_cols(weights, !by_stationary, 1);
}

static range even_step(int64_t begin, int64_t length, int64_t most) {
    int64_t step = round_up(ceil_div(length, ceil_div(length, most)), min64(most & -most, 256));
    return (range){begin, min64(length, begin + step)};
}

/* Whether the stationary factor is the top of the moving one. */
static bool is_gram(const splitting *s) {
    const view a = s->moving.values, b = s->stationary.values;
    return s->product->hermitian && !s->stationary.weights.data && a.data == b.data &&
           a.ld == b.ld && a.row_major == b.row_major && a.conjugate == b.conjugate;
}

/* The moving factor's rows. Those that the product overwrites are copied, since they are read again
 * if one has an infinite entry. */
static view moving_rows(const splitting *s, range rows, int turn, queue_id queue) {
    view values = view_rows(s->moving.values, rows.begin, range_length(rows));
    if (!s->product->triangular)
        return values;
    const view copy = tl_copy_in_packing(s->job, s->device, values, turn);
    return tl_copy_as_stored(s->job, s->device, queue, copy, values, 1, TAKE_ALL);
}

/* Submits the product. A triangle goes a few rows of tiles at a time, which skips most zeros. */
static void submit_product(const splitting *s, const emulate_args *whole, queue_id queue) {
    const product *p = s->product;
    const int64_t order = whole->c.cols;
    const int64_t width =
        p->triangular
            ? round_up(s->job->tuning->trapezoid_tiles * s->job->plan.nb, tl_split_step(s->format))
            : order;
    for (int64_t first = 0; first < order; first += width) {
        const int64_t count = min64(width, order - first);
        const range k = !p->triangular ? (range){0, whole->a.values.cols}
                        : p->upper     ? (range){first, order}
                                       : (range){0, first + count};
        emulate_args part = *whole;
        part.c = view_cols(part.c, first, count);
        part.a = split_rows_part(part.a, (range){0, part.c.rows}, k);
        part.b = split_rows_part(part.b, (range){first, first + count}, k);
        part.trapezoid = p->triangular;
        part.upper = p->upper;
        tl_submit_split_product(s->job, s->device, queue, s->format, part);
    }
}

static void multiply_columns(const splitting *s, range cols, bool overwrite) {
    job *j = s->job;
    const product *p = s->product;
    const packing_space space = j->plan.arithmetic.packing;
    const split_rows b = split(s, &s->stationary, cols.begin,
                               view_rows(s->stationary.values, cols.begin, range_length(cols)),
                               STATIONARY, p->queue);
    /* Even a short result gives both queues work. */
    const int64_t top = p->hermitian ? cols.begin : 0, height = s->c.rows - top;
    const int64_t most = min64(space.moving_rows, round_up(ceil_div(height, BULK_QUEUES), 256));
    int turn = (int)p->queue - QUEUE_BULK;
    for (range step = {0}; step.end < height && !j->graph.status; turn = (turn + 1) % BULK_QUEUES) {
        step = even_step(step.end, height, most);
        const range rows = {top + step.begin, top + step.end};
        const queue_id queue = (queue_id)(QUEUE_BULK + turn);
        const split_rows a =
            is_gram(s) && rows.end <= cols.end
                ? part_of(b, step.begin, range_length(step))
                : split(s, &s->moving, rows.begin, moving_rows(s, rows, turn, queue), turn, queue);
        const int64_t width =
            p->hermitian ? min64(step.end, range_length(cols)) : range_length(cols);
        submit_product(
            s,
            &(emulate_args){view_block(s->c, rows.begin, cols.begin, range_length(rows), width), a,
                            part_of(b, 0, width), p->alpha, .overwrite = overwrite,
                            .lower = p->hermitian, .diagonal = step.begin},
            queue);
    }
}

static view conjugate_of(view v) {
    return view_transpose(view_adjoint(v));
}

static bool guard_allows(const splitting *s, sum_shape sum) {
    const product *p = s->product;
    const emulate_args whole = {s->c, .a.values = s->moving.values, .lower = p->hermitian};
    tl_submit_guard(
        s->job, s->device, p->queue,
        (guard_args){.a = samples_of(s, &s->moving),
                     .b = samples_of(s, &s->stationary),
                     .lower = p->hermitian,
                     .limit = tl_guard_limit(s->format, sum),
                     .flops = tl_work_of(&(task){KERNEL_EMULATE, .emulate = whole}).flops});
    return tl_guard_allows(s->job, s->device, s->format);
}

/* Finds the scales of both slabs, and returns whether they may be split. Residues get the fewest
 * moduli that the guard allows. */
static bool measure_and_guard(splitting *s, sum_shape sum) {
    s->stationary.first = is_gram(s) ? 0 : s->moving.values.rows;
    measure(s, &s->moving, s->product->queue);
    if (!is_gram(s))
        measure(s, &s->stationary, s->product->queue);
    s->format.moduli = s->job->plan.arithmetic.packing.format.moduli;
    while (s->format.guarded && !guard_allows(s, sum))
        if (++s->format.moduli > s->format.most_moduli)
            return false;
    return true;
}

int64_t tl_emulate_unpacked(job *j, const product *p, int device, view c, view a, view b) {
    const packing_space space = j->plan.arithmetic.packing;
    /* The smaller factor is stationary: nothing hides its splitting, and it is likelier to fit. */
    const bool a_stays = p->triangular || (!p->hermitian && c.rows < c.cols);
    const bool by_a = p->a.graded == GRADED_COLUMNS, by_b = p->b.graded == GRADED_ROWS;
    splitting s = {j, p, device, space.format, .c = a_stays ? view_transpose(c) : c};
    s.format.guarded &= !p->triangular;
    for (range k = {0}; k.end < a.cols;) {
        k = even_step(k.end, a.cols, space.depth);
        s.moving.values = view_cols(a_stays ? conjugate_of(b) : a, k.begin, range_length(k));
        s.stationary.values = view_cols(a_stays ? conjugate_of(a) : b, k.begin, range_length(k));
        if (by_a || by_b)
            level_columns(&s, by_a == a_stays);
        if (!measure_and_guard(&s, tl_sum_in_product(space, a.cols)))
            return k.begin;
        for (range cols = {0}; cols.end < s.c.cols;) {
            cols = even_step(cols.end, s.c.cols, space.stationary_rows);
            multiply_columns(&s, cols, p->overwrite && !k.begin);
        }
    }
    return a.cols;
}
