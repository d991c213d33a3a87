/* The arithmetic on a front, and the queues that it goes in. */
#include "blas/front.h"

#include "blas/blocking.h"
#include "blas/tile.h"
#include "core/arena.h"

static view block(const front *f, range rows, range cols) {
    return tl_rectangle(&f->dense, rows, cols);
}

static void submit(const front *f, queue_id queue, const task *work) {
    tl_submit(&f->job->graph, 0, queue, work);
}

void tl_start_front_factor(front *f) {
    job *j = f->job;
    const pattern *p = &f->dense.pattern;
    const int64_t bytes = (j->async_info ? 1 : INFO_WORDS) * (int64_t)sizeof(int);
    f->infos = j->async_info      ? j->async_info
               : j->graph.devices ? (void *)tl_workspace_at(j, 0, tl_reserve(j, bytes))
                                  : tl_host_workspace(j, bytes);
    submit(f, QUEUE_FACTOR, &(task){KERNEL_ZERO, .zero = view_of_bytes(f->infos, bytes)});
    for (front_panel tip = {.cols = {0, p->n}}; tl_next_front_panel(f, &tip);)
        tl_load_panel(f, &tip, (range){0});
}

range tl_columns_reaching(const front *f, const front_panel *p) {
    const int64_t n = f->dense.pattern.n, end = p->cols.begin;
    const int64_t first = min64(pattern_first(&f->dense.pattern, end), max64(0, end - 1));
    return (range){end < n ? round_down(first, LINE_STEP) : n, end};
}

void tl_front_pbtrf(front *f, const front_panel *p) {
    if (f->plan.wide_blocks && tl_is_direct_panel(f, p)) {
        tl_factor_in_wide_block(f, p->cols);
        return;
    }
    const range earlier = tl_columns_reaching(f, p), all = {earlier.begin, p->cols.end};
    pbtrf_args work = {block(f, (range){all.begin, p->below[0].end}, all),
                       block(f, p->below[1], all),
                       f->dense.pattern,
                       earlier,
                       p->cols,
                       f->plan.step,
                       .info = tl_front_info(f)};
    if (tl_is_direct_panel(f, p))
        work.stored = tl_stored_for_kernel(f->stored);
    submit(f, QUEUE_FACTOR, &(task){KERNEL_PBTRF, .pbtrf = work});
}

void tl_update_tip(front *f, const front_panel *p) {
    const range border = p->below[1], rows = {max64(border.begin, f->resumed), border.end};
    for (range k = {0, p->cols.begin}; k.end < p->cols.end;) {
        k = (range){k.end, tl_end_of_sum((range){k.end, p->cols.end}, FIRST_SUM)};
        submit(f, QUEUE_DIAGONAL,
               &(task){KERNEL_GRAM, .gram = {block(f, rows, rows), block(f, rows, k), -1, 1}});
    }
}

void tl_front_hemm(const front *z, const front *l, const front_panel *p, bool overwrite) {
    for (int k = 0; k < ROW_GROUPS; k++) {
        for (int g = 0; g < ROW_GROUPS; g++)
            tl_product(z->job, (product){tl_front_block(z, p->below[g], p->cols),
                                         tl_front_block(z, p->below[g], p->below[k]),
                                         tl_front_block(l, p->below[k], p->cols), -1, overwrite,
                                         .queue = QUEUE_BULK});
        overwrite &= !range_length(p->below[k]);
    }
}

void tl_start_with_half_identity(front *f, const front_panel *p) {
    tl_slide_front(f, p->cols, p->below[0]);
    submit(f, QUEUE_LOAD,
           &(task){KERNEL_ADD, .add = {block(f, p->cols, p->cols), .alpha = {0.5, 0},
                                       .overwrite = true, .unit = true}});
}

void tl_add_upper_to_lower(front *f, const front_panel *p) {
    const view square = block(f, p->cols, p->cols);
    submit(f, QUEUE_BULK,
           &(task){KERNEL_ADD, .add = {square, view_adjoint(square), ONE, .take = TAKE_HERMITIAN}});
}

void tl_mirror_panel(front *f, const front_panel *p) {
    const range near = p->below[0];
    submit(
        f, tl_bulk(1),
        &(task){KERNEL_ADD, .add = {block(f, p->cols, near), view_adjoint(block(f, near, p->cols)),
                                    ONE, .overwrite = true}});
    tl_mirror(f->job, 0, QUEUE_BULK, block(f, p->cols, p->cols));
}
