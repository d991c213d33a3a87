/* Packed operands, which stay split for many products: their scales, memory and tasks. */
#include "blas/emulation/emulation.h"

#include "core/arena.h"
#include "core/number.h"
#include "core/pairs.h"
#include "core/tuning.h"
#include "matrix/copy.h"

/* Long rows that are a power of two apart would crowd into few cache sets. The padding adds an
 * eighth at most. Both are in bytes. */
enum { PADDING = 128, SHORTEST_PADDED_ROW = 8 * PADDING };

static element entry_of(split_format f) {
    return tl_is_pairs(f) ? ELEMENT_D : ELEMENT_BYTE;
}

static int64_t entry_bytes(split_format f) {
    return element_size(entry_of(f));
}

int64_t tl_split_step(split_format f) {
    return tl_is_pairs(f) ? PAIR_GROUP : RESIDUE_ALIGNMENT;
}

view tl_plane_like(split_format f, view values) {
    int64_t ld = round_up(values.cols, tl_split_step(f));
    ld += ld * entry_bytes(f) >= SHORTEST_PADDED_ROW ? PADDING / entry_bytes(f) : 0;
    return (view){NULL, values.rows, values.cols, ld, entry_of(f), true, false};
}

int64_t tl_packed_entry_bytes(arithmetic a) {
    const int64_t bytes = a.packed.planes * entry_bytes(a.packed);
    return bytes + ceil_div(bytes, 8);
}

int64_t tl_widest_packed(arithmetic a) {
    return a.packed.moduli ? LONGEST_EXACT_SUM : INT32_MAX;
}

void tl_submit_split(job *j, int device, queue_id queue, split_format f, split_args work) {
    work.moduli = f.moduli;
    work.guard = tl_choice_of_pairs(j, device, f);
    j->splits += !tl_is_pairs(f);
    tl_submit(&j->graph, device, queue,
              &(task){tl_is_pairs(f) ? KERNEL_SPLIT_PAIRS : KERNEL_SPLIT, .split = work});
}

void tl_submit_split_product(job *j, int device, queue_id queue, split_format f,
                             emulate_args work) {
    work.moduli = f.moduli;
    work.guard = tl_choice_of_pairs(j, device, f);
    work.portable = j->settings->portable;
    tl_submit(&j->graph, device, queue,
              &(task){tl_is_pairs(f) ? KERNEL_MULTIPLY_PAIRS : KERNEL_EMULATE, .emulate = work});
}

/* The scratch holds INT8 products until their reconstruction, beside their rows' scales. */
int64_t tl_product_scratch(int planes, int64_t entries) {
    const int64_t fewest = sizeof(int32_t) * RESIDUE_ALIGNMENT * RESIDUE_ALIGNMENT;
    return round_up((planes + 1) * max64(fewest, entries), ALIGNMENT) + LEAST_BLAS_WORKSPACE;
}

void tl_plan_product_scratch(job *j, int64_t n, int64_t budget) {
    const int planes = j->plan.arithmetic.packed.moduli ? j->plan.arithmetic.packed.planes - 1 : 0;
    const int64_t entries = min64(round_up(n, 256) * round_up(n, 256), MOST_WAITING_PRODUCTS);
    const int64_t least =
        tl_product_scratch(planes, j->plan.nb * LINE_STEP * (int64_t)sizeof(int32_t));
    const int64_t allowed = round_down(budget / SCRATCH_SHARE, ALIGNMENT);
    for (int q = QUEUE_BULK; planes > 0 && q < COMPUTE_QUEUES; q++)
        j->plan.scratch[q] = max64(max64(j->plan.scratch[q], least),
                                   min64(tl_product_scratch(planes, entries), allowed));
    tl_restart_workspace(j);
}

/* Rows from another device are split on arrival. Each bulk queue has room for a buffer's entries
 * in that form, and then their scales. */
static int64_t arrival_plane(const job *j, element type) {
    int64_t entries = j->plan.transient.buffer / element_size(type);
    return round_up((entries + entries / 8) * entry_bytes(j->plan.arithmetic.packed), ALIGNMENT);
}

static int64_t arrival_bytes(const job *j, element type) {
    return j->plan.arithmetic.packed.planes * arrival_plane(j, type) +
           round_up(j->plan.nb * (int64_t)sizeof(double), ALIGNMENT);
}

int64_t tl_product_extra_bytes(const job *j, element type) {
    bool arrivals = tl_job_packs(j) && j->plan.devices > 1;
    return arrivals ? BULK_QUEUES * arrival_bytes(j, type) : 0;
}

packed_storage tl_reserve_packed(job *j, int64_t rows, int64_t cols) {
    const split_format f = j->plan.arithmetic.packed;
    const int64_t line = cols * entry_bytes(f),
                  plane = rows * (line + min64(line / 8, 2 * (int64_t)PADDING));
    return (packed_storage){tl_reserve(j, f.planes * plane), plane};
}

void tl_await_packed(job *j, packed_storage storage) {
    for (int d = 0; tl_job_packs(j) && !j->graph.asynchronous && d < j->graph.devices; d++)
        tl_await_view(&j->graph,
                      view_of_bytes(tl_workspace_at(j, d, storage.offset), storage.plane));
}

packed_operand tl_place_packed(const job *j, packed_storage storage, int64_t half, matrix factor,
                               matrix scales) {
    if (!tl_job_packs(j))
        return (packed_operand){0};
    view shape = tl_plane_like(j->plan.arithmetic.packed, factor.shape);
    packed_operand p = {
        tl_distributed_at(j, storage.offset + half * (storage.plane / 2), shape, factor.first),
        storage.plane, tl_columns(scales, (range){0, 1})};
    p.first_plane.shape.ld = shape.ld;
    return p;
}

packed_operand tl_place_packed_on(const job *j, packed_storage storage, matrix factor,
                                  matrix scales) {
    if (!tl_job_packs(j))
        return (packed_operand){0};
    view shape = tl_plane_like(j->plan.arithmetic.packed, factor.shape);
    shape.data = tl_workspace_at(j, factor.device, storage.offset);
    return (packed_operand){tl_held_by(shape, factor.device), storage.plane,
                            tl_columns(scales, (range){0, 1})};
}

packed_operand tl_packed_part(packed_operand p, range rows, range cols) {
    return p.plane ? (packed_operand){tl_submatrix(p.first_plane, rows, cols), p.plane,
                                      tl_rows(p.scales, rows)}
                   : p;
}

static void split(job *j, int device, queue_id queue, split_rows rows) {
    const arithmetic *how = &j->plan.arithmetic;
    tl_submit_split(
        j, device, queue, how->packed,
        (split_args){rows, .panel = j->plan.nb, .seed = how->coarse ? j->splits + 1 : 0});
}

/* The rows of a packed factor that a device holds. */
static split_rows rows_on(int device, view values, packed_operand p) {
    return (split_rows){values, tl_local(p.first_plane, device), tl_local(p.scales, device),
                        p.plane};
}

void tl_pack(job *j, packed_operand to, matrix factor, queue_id queue) {
    for (int d = 0; tl_job_packs(j) && d < j->graph.devices; d++)
        split(j, d, queue, rows_on(d, tl_local(factor, d), to));
}

view tl_scales_shape(const job *j, int64_t rows) {
    return view_packed(NULL, ELEMENT_D, rows, tl_job_packs(j) + j->plan.arithmetic.packed.guarded);
}

/* Row i of L has the norm sqrt(a(i,i)). If a(i,i) is negative, any scale gives a bad pivot. */
void tl_scales_of_diagonal(const job *j, view scales) {
    for (int64_t i = 0; i < scales.rows; i++) {
        const double norm = sqrt(fabs(view_real(scales, i, 0)));
        set_entry(scales, i, scales.cols - 1, (number){norm, 0});
        set_entry(scales, i, 0,
                  (number){residue_scale(norm * j->plan.arithmetic.packed.scale_factor), 0});
    }
}

static view real_diagonal(view square) {
    view diagonal = view_diagonal(square);
    diagonal.ld *= planes_of_modulus(square.type);
    diagonal.type = element_is_single(square.type) ? ELEMENT_S : ELEMENT_D;
    return diagonal;
}

static void find_scales_on_host(job *j, matrix scales, matrix a) {
    int64_t n = a.shape.rows;
    double *values = tl_host_workspace(j, 3 * n * (int64_t)sizeof(double));
    if (!values)
        return;
    view diagonal = view_over((char *)(values + n), view_diagonal(a.shape), 1);
    tl_copy_diagonal(j, diagonal, a);
    if (j->graph.status)
        return;
    for (int64_t i = 0; i < n; i++)
        values[i] = view_real(diagonal, i, 0);
    const view on_host = view_packed(values, ELEMENT_D, n, scales.shape.cols);
    tl_scales_of_diagonal(j, on_host);
    tl_copy(j, scales, tl_unstaged(on_host), false);
}

void tl_find_scales(job *j, matrix scales, matrix a) {
    if (!tl_job_packs(j))
        return;
    const view found = tl_view(scales);
    if (j->graph.devices > 1 || a.device == NO_DEVICE || tl_is_in_strips(a))
        find_scales_on_host(j, scales, a);
    else
        tl_submit(
            &j->graph, 0, QUEUE_DIAGONAL,
            &(task){KERNEL_ROW_SCALES,
                    .row_scales = {view_cols(found, 0, 1), real_diagonal(tl_view(a)),
                                   .factor = j->plan.arithmetic.packed.scale_factor,
                                   .measure = SCALE_OF_ROOT,
                                   .sizes = found.cols > 1 ? view_cols(found, 1, 1) : (view){0}}});
}

static void submit_product(job *j, const product *p, int device, split_rows a, split_rows b,
                           bool lower) {
    tl_submit_split_product(j, device, p->queue, j->plan.arithmetic.packed,
                            (emulate_args){tl_local(p->c, device), a, b, p->alpha,
                                           .panel = j->plan.nb, .lower = lower});
}

void tl_emulate(job *j, const product *p, range k, const view top[MAX_DEVICES]) {
    const element type = p->c.shape.type;
    const packed_operand a = tl_packed_part(*p->a_packed, tl_all_rows(p->a), k);
    const packed_operand b = tl_packed_part(a, tl_all_columns(p->c), tl_all_columns(a.first_plane));
    const int owner = tl_sole_device(b.scales);
    const int64_t plane = arrival_plane(j, type);
    const int64_t arrivals =
        tl_buffer(j, BUFFERS) + (int64_t)p->queue % BULK_QUEUES * arrival_bytes(j, type);
    view scales[MAX_DEVICES] = {0};
    for (int d = 0; d < j->graph.devices; d++)
        if (d != owner && !view_is_empty(top[d]))
            scales[d] = tl_on_device_at(j, arrivals + j->plan.arithmetic.packed.planes * plane,
                                        b.scales.shape, d)
                            .shape;
    tl_replicate(j, scales, b.scales, p->queue);
    for (int d = 0; d < j->graph.devices; d++) {
        if (view_is_empty(top[d]))
            continue;
        split_rows right = rows_on(d, view_adjoint(top[d]), b);
        if (d != owner) {
            /* Entries are smaller than their split form, so they travel and are split on arrival.
             */
            right =
                (split_rows){right.values, tl_plane_like(j->plan.arithmetic.packed, right.values),
                             scales[d], plane};
            right.first_plane.data = tl_workspace_at(j, d, arrivals);
            split(j, d, p->queue, right);
        }
        submit_product(j, p, d, rows_on(d, tl_local(tl_columns(p->a, k), d), a), right, d == owner);
    }
}

void tl_emulate_packed(job *j, const product *p) {
    const int d = tl_sole_device(p->c);
    submit_product(j, p, d, rows_on(d, tl_local(p->a, d), *p->a_packed),
                   rows_on(d, view_adjoint(tl_view(p->b)), *p->b_packed), false);
}
