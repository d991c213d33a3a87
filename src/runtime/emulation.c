#include "runtime/tiled.h"

#include "core/error.h"
#include "core/residues.h"

#include <stdlib.h>

/* The diagonal of A, where the host can read it. `spare` has room for it. */
static view diagonal_on_host(tiled *a, char *spare) {
    const tiling *t = &a->plan.tiling;
    if (a->home.array.data && a->home.kind != MEMORY_DEVICE)
        return view_diagonal(a->home.array);
    view diagonal = {spare, tl_order(a), 1, 1, t->shape.type, true, false};
    if (a->home.array.data)
        tl_submit_copy(&a->graph, a->home.device, QUEUE_STORE, diagonal,
                       view_diagonal(a->home.array));
    for (range run = {0}; !a->home.array.data && run.end < tl_order(a);) {
        run = tl_run_at(t, run.end);
        int owner = tl_owner(t, run.begin);
        tl_submit_copy(&a->graph, owner, QUEUE_STORE,
                       view_rows(diagonal, run.begin, range_length(run)),
                       view_diagonal(tl_part(a, &a->whole, owner, run, run)));
    }
    tl_await_view(&a->graph, diagonal);
    return diagonal;
}

static view own_scales(const tiled *a, int device, range rows) {
    int64_t first = tl_rows_before(&a->plan.tiling, device, rows.begin);
    return view_rows(a->spaces[device].own_scales, first,
                     tl_rows_before(&a->plan.tiling, device, rows.end) - first);
}

static void upload_scales(tiled *a) {
    const tiling *t = &a->plan.tiling;
    view scales = view_over((char *)a->scales, a->spaces[0].all_scales, 1);
    for (int d = 0; d < t->devices; d++)
        tl_submit_copy(&a->graph, d, QUEUE_LOAD, a->spaces[d].all_scales, scales);
    for (range run = {0}; run.end < tl_order(a);) {
        run = tl_run_at(t, run.end);
        int owner = tl_owner(t, run.begin);
        tl_submit_copy(&a->graph, owner, QUEUE_LOAD, own_scales(a, owner, run),
                       view_rows(a->spaces[owner].all_scales, run.begin, range_length(run)));
    }
}

void tl_scale_rows(tiled *a) {
    if (!a->plan.moduli || a->graph.status)
        return;
    int64_t n = tl_order(a);
    a->scales = malloc(2 * (size_t)n * sizeof *a->scales);
    if (!a->scales) {
        tl_graph_check(&a->graph, tl_fail(TILE_ERROR_MEMORY, "no host memory for the row scales"));
        return;
    }
    const residue_system *system = tl_residue_system(a->plan.moduli);
    view diagonal = diagonal_on_host(a, (char *)(a->scales + n));
    for (int64_t i = 0; i < n && !a->graph.status; i++) {
        double entry = view_real(diagonal, i, 0);
        if (!(entry > 0) || isinf(entry)) {
            a->plan.moduli = 0;
            a->plan.why_native = "a diagonal entry is not positive and finite";
            return;
        }
        a->scales[i] = tl_residue_scale(system, entry);
    }
    upload_scales(a);
}

static void split_on(tiled *a, int device, queue_id queue, view residues, int64_t plane,
                     view values, view scales) {
    tl_submit(&a->graph, device, queue,
              &(task){.kernel = KERNEL_SPLIT,
                      .out = residues,
                      .in = {values, scales},
                      .moduli = a->plan.moduli,
                      .plane = {plane}});
}

void tl_split(tiled *a, const columns *of, int64_t first_row, range cols) {
    range rows = {first_row, tl_order(a)};
    for (int d = 0; a->plan.moduli && d < a->plan.tiling.devices; d++)
        split_on(a, d, QUEUE_DIAGONAL, tl_part(a, &of->residues, d, rows, cols), a->plan.plane,
                 tl_part(a, &of->values, d, rows, cols), own_scales(a, d, rows));
}

void tl_emulate_update(tiled *a, int device, queue_id queue, range panel, const columns *source,
                       range k, view row) {
    const plan *p = &a->plan;
    range rows = {panel.begin, tl_order(a)};
    view row_scales = view_rows(a->spaces[device].all_scales, panel.begin, range_length(panel));
    task work = {.kernel = KERNEL_EMULATE,
                 .out = tl_part(a, &a->window.values, device, rows, panel),
                 .in = {tl_part(a, &source->residues, device, rows, k),
                        tl_part(a, &source->residues, device, panel, k),
                        own_scales(a, device, rows), row_scales},
                 .moduli = p->moduli,
                 .plane = {p->plane, p->plane},
                 .lower = device == tl_owner(&p->tiling, panel.begin)};
    if (work.lower) {
        tl_submit(&a->graph, device, queue,
                  &(task){.kernel = KERNEL_GUARD,
                          .out = view_rows(work.out, 0, row.rows),
                          .in = {row, row_scales},
                          .moduli = p->moduli});
    } else {
        /* Entries are smaller than their residues, so they travel and are split on arrival. */
        work.in[1] = tl_residues_over(a->spaces[device].residue_inbox + queue * p->residue_inbox,
                                      row.rows, row.cols);
        work.plane[1] = p->residue_inbox / p->moduli;
        split_on(a, device, queue, work.in[1], work.plane[1], row, row_scales);
    }
    tl_submit(&a->graph, device, queue, &work);
}
