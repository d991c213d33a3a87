/* Emulated products of factors that nothing is known about beforehand. Each is measured and split
 * as it is needed, a block at a time. */
#include "blas/emulation/packing_space.h"
#include "core/residues.h"
#include "matrix/copy.h"

/* c += alpha moving stationary^H on one device. */
typedef struct {
    job *job;
    const product *product;
    int device;
    view c, moving, stationary;
    view moving_weights, stationary_weights;
} splitting;

static split_rows split(const splitting *s, view values, view weights, int turn, queue_id queue) {
    job *j = s->job;
    const arithmetic full = tl_full_emulation(values.type);
    const split_rows rows = tl_rows_in_packing(j, s->device, values, turn);
    j->splits++;
    tl_submit(&j->graph, s->device, queue,
              &(task){KERNEL_ROW_SCALES, .row_scales = {rows.scales, values, weights,
                                                        full.scale_factor, SCALE_OF_ROW}});
    tl_submit(&j->graph, s->device, queue,
              &(task){KERNEL_SPLIT, .split = {rows, weights, .moduli = full.moduli}});
    return rows;
}

static split_rows part_of(split_rows whole, int64_t first, int64_t count) {
    return split_rows_part(whole, (range){first, first + count}, (range){0, whole.values.cols});
}

/* Divides a graded factor's columns by their norms, and multiplies the other factor's, which
 * changes no term of the product. A row's scale would otherwise suit only its largest entries. */
static void level_columns(splitting *s, bool by_stationary) {
    const view graded = by_stationary ? s->stationary : s->moving;
    const view weights = tl_weights_in_packing(s->job, s->device, graded);
    tl_submit(&s->job->graph, s->device, s->product->queue,
              &(task){KERNEL_ROW_SCALES, .row_scales = {weights, view_transpose(graded),
                                                        .factor = 1, .measure = SCALE_AS_WEIGHT}});
    s->stationary_weights = view_cols(weights, by_stationary, 1);
    s->moving_weights = view_cols(weights, !by_stationary, 1);
}

static range even_step(int64_t begin, int64_t length, int64_t most) {
    int64_t step = round_up(ceil_div(length, ceil_div(length, most)), min64(most & -most, 256));
    return (range){begin, min64(length, begin + step)};
}

static bool are_same_rows(view a, view b) {
    return a.data == b.data && a.ld == b.ld && a.row_major == b.row_major &&
           a.conjugate == b.conjugate;
}

/* The moving factor's rows. Those that the product overwrites are copied, since they are read again
 * if one has an infinite entry. */
static view moving_rows(const splitting *s, range rows, int turn, queue_id queue) {
    view values = view_rows(s->moving, rows.begin, range_length(rows));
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
            ? round_up(s->job->tuning->trapezoid_tiles * s->job->plan.nb, RESIDUE_ALIGNMENT)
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
        tl_submit(&s->job->graph, s->device, queue, &(task){KERNEL_EMULATE, .emulate = part});
    }
}

static void multiply_columns(const splitting *s, range cols, bool overwrite) {
    job *j = s->job;
    const product *p = s->product;
    const packing_space space = j->plan.arithmetic.packing;
    const split_rows b = split(s, view_rows(s->stationary, cols.begin, range_length(cols)),
                               s->stationary_weights, STATIONARY, p->queue);
    const bool gram =
        p->hermitian && !s->stationary_weights.data && are_same_rows(s->moving, s->stationary);
    /* Even a short result gives both queues work. */
    const int64_t top = p->hermitian ? cols.begin : 0, height = s->c.rows - top;
    const int64_t most = min64(space.moving_rows, round_up(ceil_div(height, BULK_QUEUES), 256));
    int turn = (int)p->queue - QUEUE_BULK;
    for (range step = {0}; step.end < height && !j->graph.status; turn = (turn + 1) % BULK_QUEUES) {
        step = even_step(step.end, height, most);
        const range rows = {top + step.begin, top + step.end};
        const queue_id queue = (queue_id)(QUEUE_BULK + turn);
        const split_rows a =
            gram && rows.end <= cols.end
                ? part_of(b, step.begin, range_length(step))
                : split(s, moving_rows(s, rows, turn, queue), s->moving_weights, turn, queue);
        const int64_t width =
            p->hermitian ? min64(step.end, range_length(cols)) : range_length(cols);
        submit_product(
            s,
            &(emulate_args){view_block(s->c, rows.begin, cols.begin, range_length(rows), width), a,
                            part_of(b, 0, width), p->alpha, tl_full_moduli(s->c.type),
                            .overwrite = overwrite, .lower = p->hermitian, .diagonal = step.begin},
            queue);
    }
}

static view conjugate_of(view v) {
    return view_transpose(view_adjoint(v));
}

void tl_emulate_unpacked(job *j, const product *p, int device, view c, view a, view b) {
    const packing_space space = j->plan.arithmetic.packing;
    /* The smaller factor is stationary: nothing hides its splitting, and it is likelier to fit. */
    const bool a_stays = p->triangular || (!p->hermitian && c.rows < c.cols);
    const bool by_a = p->a.graded == GRADED_COLUMNS, by_b = p->b.graded == GRADED_ROWS;
    splitting s = {j, p, .device = device, .c = a_stays ? view_transpose(c) : c};
    for (range k = {0}; k.end < a.cols;) {
        k = even_step(k.end, a.cols, space.depth);
        s.moving = view_cols(a_stays ? conjugate_of(b) : a, k.begin, range_length(k));
        s.stationary = view_cols(a_stays ? conjugate_of(a) : b, k.begin, range_length(k));
        if (by_a || by_b)
            level_columns(&s, by_a == a_stays);
        for (range cols = {0}; cols.end < s.c.cols;) {
            cols = even_step(cols.end, s.c.cols, space.stationary_rows);
            multiply_columns(&s, cols, p->overwrite && !k.begin);
        }
    }
}
