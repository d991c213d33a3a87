/* Products of INT8 residues: their scales, their memory and their tasks. See docs/emulation.md. */
#include "product/emulation.h"

#include "core/arena.h"
#include "core/residues.h"
#include "core/tuning.h"
#include "matrix/copy.h"

/* Long rows of residues that are a power of two apart would crowd into few cache sets. The padding
 * adds an eighth at most. */
enum { RESIDUE_PADDING = 128, SHORTEST_PADDED_ROW = 8 * RESIDUE_PADDING };

static view residues_like(view values) {
    int64_t ld = round_up(values.cols, RESIDUE_ALIGNMENT);
    ld += ld >= SHORTEST_PADDED_ROW ? RESIDUE_PADDING : 0;
    return (view){NULL, values.rows, values.cols, ld, ELEMENT_BYTE, true, false};
}

int64_t tl_prepared_entry_bytes(arithmetic a) {
    return a.moduli + ceil_div(a.moduli, 8);
}

int64_t tl_widest_prepared(arithmetic a, bool worth_its_memory) {
    if (!a.moduli)
        return INT32_MAX;
    return worth_its_memory ? WINDOW_RESIDUES_IN_ROW / a.moduli : LONGEST_EXACT_SUM;
}

/* INT8 products wait in the scratch for their reconstruction, as many rows as fit at a time. */
void tl_plan_product_scratch(job *j, int64_t n, int64_t budget) {
    int64_t row = j->plan.arithmetic.moduli * round_up(j->plan.nb, LINE_STEP);
    int64_t least = n / 8 + 64 + row * LINE_STEP * (int64_t)sizeof(int32_t);
    int64_t wanted = row * min64(round_up(n, 256), MOST_PRODUCT_ROWS);
    for (int q = QUEUE_BULK; row && q < COMPUTE_QUEUES; q++)
        j->plan.scratch[q] =
            round_up(max64(least, min64(wanted, budget / SCRATCH_SHARE)), ALIGNMENT);
    tl_restart_workspace(j);
}

/* For each bulk queue: the residues of a buffer's entries, and then their scales. */
static int64_t arrival_plane(const job *j, element type) {
    int64_t entries = j->plan.transient.buffer / element_size(type);
    return round_up(entries + entries / 8, ALIGNMENT);
}

static int64_t arrival_bytes(const job *j, element type) {
    return j->plan.arithmetic.moduli * arrival_plane(j, type) +
           round_up(j->plan.nb * (int64_t)sizeof(double), ALIGNMENT);
}

int64_t tl_product_extra_bytes(const job *j, element type) {
    bool arrivals = j->plan.arithmetic.moduli && j->plan.devices > 1;
    return arrivals ? BULK_QUEUES * arrival_bytes(j, type) : 0;
}

prepared_room tl_reserve_prepared(job *j, int64_t rows, int64_t cols) {
    int64_t plane = rows * (cols + min64(cols / 8, 2 * (int64_t)RESIDUE_PADDING));
    return (prepared_room){tl_reserve(j, j->plan.arithmetic.moduli * plane), plane};
}

prepared tl_place_prepared(const job *j, prepared_room room, int64_t half, matrix factor,
                           matrix scales) {
    if (!j->plan.arithmetic.moduli)
        return (prepared){0};
    view shape = residues_like(factor.shape);
    prepared p = {tl_distributed_at(j, room.offset + half * (room.plane / 2), shape, factor.first),
                  room.plane, scales};
    p.residues.shape.ld = shape.ld;
    return p;
}

prepared tl_place_prepared_on(const job *j, prepared_room room, matrix factor, matrix scales) {
    if (!j->plan.arithmetic.moduli)
        return (prepared){0};
    view shape = residues_like(factor.shape);
    shape.data = tl_workspace_at(j, factor.device, room.offset);
    return (prepared){tl_held_by(shape, factor.device), room.plane, scales};
}

prepared tl_prepared_part(prepared p, range rows, range cols) {
    return p.plane
               ? (prepared){tl_submatrix(p.residues, rows, cols), p.plane, tl_rows(p.scales, rows)}
               : p;
}

static void split(job *j, int device, queue_id queue, view residues, int64_t plane, view values,
                  view scales) {
    tl_submit(&j->graph, device, queue,
              &(task){KERNEL_SPLIT, residues, .in = {values, scales},
                      .moduli = j->plan.arithmetic.moduli, .plane = {plane}});
}

void tl_prepare(job *j, prepared to, matrix factor) {
    for (int d = 0; j->plan.arithmetic.moduli && d < j->graph.devices; d++)
        split(j, d, QUEUE_DIAGONAL, tl_local(to.residues, d), to.plane, tl_local(factor, d),
              tl_local(to.scales, d));
}

matrix tl_reserve_scales(job *j, int64_t rows) {
    return tl_reserve_matrix(j, view_packed(NULL, ELEMENT_D, rows, j->plan.arithmetic.moduli > 0));
}

bool tl_scales_of_diagonal(arithmetic a, double *values, int64_t count) {
    const residue_system *system = tl_residue_system(a.moduli);
    for (int64_t i = 0; i < count; i++) {
        if (!(values[i] > 0) || isinf(values[i]))
            return false;
        values[i] = tl_residue_scale(system, values[i]);
    }
    return true;
}

void tl_scale_by_diagonal(job *j, matrix scales, matrix a) {
    int64_t n = a.shape.rows;
    double *values =
        j->plan.arithmetic.moduli ? tl_host_workspace(j, 2 * n * (int64_t)sizeof(double)) : NULL;
    if (!values)
        return;
    view diagonal = view_over((char *)(values + n), view_diagonal(a.shape), 1);
    tl_copy_diagonal(j, diagonal, a);
    for (int64_t i = 0; i < n && !j->graph.status; i++)
        values[i] = view_real(diagonal, i, 0);
    if (!j->graph.status && !tl_scales_of_diagonal(j->plan.arithmetic, values, n)) {
        j->plan.arithmetic = tl_native_because("a diagonal entry is not positive and finite");
        return;
    }
    tl_copy(j, scales, tl_unstaged(view_packed(values, ELEMENT_D, n, 1)), false);
}

void tl_emulate(job *j, const product *p, prepared a, const view top[MAX_DEVICES]) {
    const element type = p->c.shape.type;
    prepared b = tl_prepared_part(a, tl_all_columns(p->c), tl_all_columns(a.residues));
    int moduli = j->plan.arithmetic.moduli, owner = tl_sole_device(b.scales);
    int64_t arrivals =
        tl_buffer(j, BUFFERS) + (int64_t)p->queue % BULK_QUEUES * arrival_bytes(j, type);
    view scales[MAX_DEVICES] = {0};
    for (int d = 0; d < j->graph.devices; d++)
        if (d != owner && !view_is_empty(top[d]))
            scales[d] =
                tl_on_device_at(j, arrivals + moduli * arrival_plane(j, type), b.scales.shape, d)
                    .shape;
    tl_replicate(j, scales, b.scales, p->queue);
    scales[owner] = tl_view(b.scales);
    for (int d = 0; d < j->graph.devices; d++) {
        if (view_is_empty(top[d]))
            continue;
        view rows = view_adjoint(top[d]);
        task work = {
            KERNEL_EMULATE,
            tl_local(p->c, d),
            .in = {tl_local(a.residues, d), tl_view(b.residues), tl_local(a.scales, d), scales[d]},
            .moduli = moduli,
            .plane = {a.plane, a.plane},
            .lower = d == owner};
        if (d == owner) {
            tl_submit(&j->graph, d, p->queue,
                      &(task){KERNEL_GUARD, view_rows(work.out, 0, rows.rows),
                              .in = {rows, scales[d]}, .moduli = moduli});
        } else {
            /* Entries are smaller than their residues, so they travel and are split on arrival. */
            work.in[1] = residues_like(rows);
            work.in[1].data = tl_workspace_at(j, d, arrivals);
            work.plane[1] = arrival_plane(j, type);
            split(j, d, p->queue, work.in[1], work.plane[1], rows, scales[d]);
        }
        tl_submit(&j->graph, d, p->queue, &work);
    }
}

void tl_guard_pivots(job *j, matrix square, matrix factor, prepared p, queue_id queue) {
    if (j->plan.arithmetic.moduli)
        tl_submit(&j->graph, square.device, queue,
                  &(task){KERNEL_GUARD, square.shape, .in = {factor.shape, p.scales.shape},
                          .moduli = j->plan.arithmetic.moduli});
}

void tl_emulate_prepared(job *j, const product *p) {
    const prepared *a = p->a_prepared, *b = p->b_prepared;
    tl_submit(
        &j->graph, p->c.device, p->queue,
        &(task){KERNEL_EMULATE, p->c.shape,
                .in = {a->residues.shape, b->residues.shape, a->scales.shape, b->scales.shape},
                .moduli = j->plan.arithmetic.moduli, .plane = {a->plane, b->plane}});
}
