/* The guard of TILE_MATH=auto: its limit, its workspace and its tasks. docs/internals/auto.md has
 * the proof. Each device's workspace has a guard_state, and then the samples. */
#include "blas/emulation/emulation.h"

#include "core/arena.h"
#include "core/pairs.h"
#include "matrix/copy.h"

/* Roundings that a product's own arithmetic is worth, beside a rounding for each line of pairs. */
enum { PAIR_ROUNDINGS = 192, RESIDUE_ROUNDINGS = 8, COMPLEX_ROUNDINGS = 3, LEAST_MARGIN_SHARE = 4 };

/* The units of roundoff that are left for the fixed step, after all the rounding in floating point.
 */
static int64_t margin_of(split_format f, sum_shape sum) {
    const int64_t own =
        tl_is_pairs(f) ? PAIR_ROUNDINGS + sum.terms / (PAIR_GROUP / 2) : RESIDUE_ROUNDINGS;
    return sum.terms -
           (element_is_complex(f.type) ? COMPLEX_ROUNDINGS : 1) * (own + sum.products + sum.native);
}

bool tl_leaves_margin(split_format f, sum_shape sum) {
    return margin_of(f, sum) >= sum.terms / LEAST_MARGIN_SHARE;
}

/* Only the tests' sums are too short for the least margin. The 2% cover the guard's own errors. */
float tl_guard_limit(split_format f, sum_shape sum) {
    const double step =
        tl_is_pairs(f) ? 0x1p-24 / pair_unit(true) : 1 / tl_residue_system(f.type)->root[f.moduli];
    const double margin = fmax((double)margin_of(f, sum), (double)sum.terms / LEAST_MARGIN_SHARE);
    return (float)(1.02 * sqrt(planes_of_modulus(f.type)) * step / 2 /
                   (margin * unit_roundoff(f.type)));
}

sum_shape tl_sum_in_factor(int64_t n, int64_t nb) {
    return (sum_shape){n, ceil_div(n, nb), nb};
}

int64_t tl_guard_bytes(int64_t rows) {
    return ALIGNMENT + round_up(rows * (int64_t)sizeof(row_sample), ALIGNMENT);
}

static int64_t state_offset(const job *j) {
    return tl_packing_offset(j) + j->plan.arithmetic.packing.bytes;
}

static int64_t sample_offset(const job *j, int64_t row) {
    return state_offset(j) + ALIGNMENT + row * (int64_t)sizeof(row_sample);
}

static view state_on(const job *j, int device) {
    return view_of_bytes(tl_workspace_at(j, device, state_offset(j)), sizeof(guard_state));
}

view tl_samples_at(const job *j, int device, int64_t first, int64_t rows) {
    return view_transpose(view_packed(tl_workspace_at(j, device, sample_offset(j, first)),
                                      ELEMENT_BYTE, sizeof(row_sample), rows));
}

view tl_choice_of_pairs(const job *j, int device, split_format f) {
    return tl_is_pairs(f) && f.guarded ? state_on(j, device) : (view){0};
}

void tl_submit_guard(job *j, int device, queue_id queue, guard_args work) {
    work.state = state_on(j, device);
    const view stale = j->guarding >> device & 1 ? view_of_int(work.state.data) : work.state;
    j->guarding |= 1U << device;
    tl_submit(&j->graph, device, queue, &(task){KERNEL_ZERO, .zero = stale});
    tl_submit(&j->graph, device, queue, &(task){KERNEL_GUARD, .guard = work});
}

/* The first wait lets a grid's messages move, which a copy to pageable memory would not. */
static guard_state read_state(job *j, int device) {
    const view copy = view_of_bytes(&j->guard, sizeof j->guard);
    tl_await_view(&j->graph, state_on(j, device));
    tl_submit_copy(&j->graph, device, QUEUE_FACTOR, copy, state_on(j, device));
    return tl_await_view(&j->graph, copy) ? j->guard : (guard_state){0};
}

bool tl_guard_allows(job *j, int device, split_format f) {
    if (tl_is_pairs(f) || !read_state(j, device).refused)
        return true;
    if (f.moduli >= f.most_moduli)
        j->refusal = "some entries are too small beside their rows for INT8";
    return false;
}

void tl_settle_guards(job *j) {
    double *flops = j->graph.flops, refused = 0;
    if (j->graph.asynchronous || flops[TILE_EITHER_PAIRS] == 0)
        return;
    for (int d = 0; d < j->graph.devices; d++)
        refused += j->guarding >> d & 1 ? read_state(j, d).refused_flops : 0;
    refused = fmin(refused, flops[TILE_EITHER_PAIRS]);
    flops[TILE_TF32_PAIRS] += refused;
    flops[TILE_FP16_PAIRS] += flops[TILE_EITHER_PAIRS] - refused;
    flops[TILE_EITHER_PAIRS] = 0;
    j->guarding = 0;
    if (refused > 0)
        j->refusal = "some entries are too small beside their rows for FP16";
}

/* Distributed rows are sampled where they are, in room that follows the whole copy. */
void tl_plan_panel_guard(job *j, int64_t rows) {
    if (j->plan.arithmetic.packed.guarded)
        j->plan.arithmetic.guard_bytes = tl_guard_bytes(j->plan.devices > 1 ? 2 * rows : rows);
}

/* Gives every device the samples of these rows, from its sample `first` on. */
static void sample_everywhere(job *j, int64_t n, const panel_rows *rows, int64_t first) {
    const view values = rows->values.shape;
    const int holder = tl_sole_device(rows->values);
    const view whole = tl_samples_at(j, (int)max64(0, holder), first, values.rows);
    const matrix samples = holder != NO_DEVICE
                               ? tl_held_by(whole, holder)
                               : tl_distributed_at(j, sample_offset(j, first + values.rows), whole,
                                                   rows->values.first);
    view copies[MAX_DEVICES] = {0};
    for (int d = 0; d < j->graph.devices; d++) {
        const view scales = tl_local(rows->scales, d);
        tl_submit(
            &j->graph, d, QUEUE_DIAGONAL,
            &(task){KERNEL_SAMPLE,
                    .sample = {tl_local(samples, d), tl_local(rows->values, d),
                               .scales = view_cols(scales, 0, 1), .sizes = view_cols(scales, 1, 1),
                               .later = (double)(n - min64(values.cols, SAMPLE_COLUMNS)),
                               .slack = 2 * COMPLEX_ROUNDINGS * (double)(n + 1) *
                                        unit_roundoff(values.type)}});
        if (d != holder)
            copies[d] = tl_samples_at(j, d, first, values.rows);
    }
    if (j->graph.devices > 1 && values.rows)
        tl_replicate(j, copies, samples, QUEUE_DIAGONAL);
}

/* Every device makes the whole check, and so all agree. A refusal counts for all the flops up to
 * the next tl_settle_guards. */
void tl_guard_panel(job *j, int64_t n, const panel_rows *rows, const panel_rows *cols) {
    arithmetic *a = &j->plan.arithmetic;
    if (!a->packed.guarded)
        return;
    const int64_t count = rows->values.shape.rows, second = rows == cols ? 0 : count;
    sample_everywhere(j, n, rows, 0);
    if (rows != cols)
        sample_everywhere(j, n, cols, second);
    for (int d = 0; d < j->graph.devices; d++)
        tl_submit_guard(
            j, d, QUEUE_DIAGONAL,
            (guard_args){.a = tl_samples_at(j, d, 0, count),
                         .b = tl_samples_at(j, d, second, cols->values.shape.rows),
                         .lower = rows == cols,
                         .limit = tl_guard_limit(a->packed, tl_sum_in_factor(n, j->plan.nb)),
                         .flops = INFINITY});
    if (!tl_guard_allows(j, 0, a->packed))
        a->packed = (split_format){0};
}
