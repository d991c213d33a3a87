#include "algorithms/entries.h"

#include "blas/blocking.h"
#include "matrix/copy.h"

static int64_t plan_moves(job *j, const matrix m[], void *arguments, int64_t budget) {
    (void)arguments;
    tl_distribute(j, m[0], tl_tile_size(j, m[0]));
    if (!j->plan.devices)
        return 0;
    return tl_plan_operations(j, m[0], 0, 0, budget);
}

static void run_copy(job *j, const matrix m[], void *argument) {
    const copy_run *run = argument;
    tl_copy(j, m[!run->inward], m[run->inward], run->lower);
}

const algorithm tl_copy_algorithm = {plan_moves, run_copy, NULL};

static int64_t plan_nothing(job *j, const matrix m[], void *arguments, int64_t budget) {
    (void)m, (void)arguments, (void)budget;
    j->plan.devices = j->plan.devices > 0;
    return 0;
}

static void run_logdet(job *j, const matrix m[], void *arguments) {
    (void)arguments;
    tl_submit(
        &j->graph, 0, QUEUE_BULK,
        &(task){KERNEL_DIAGONAL, .diagonal = {m[0].shape, .logdet = (void *)m[1].shape.data}});
}

const algorithm tl_logdet_algorithm = {plan_nothing, run_logdet, NULL};

typedef struct {
    const filler *filler;
    int label;
    int64_t row, col;
    view block;
} fill_call;

static int call_filler(void *handle, void *argument) {
    const fill_call *c = argument;
    return c->filler->function(c->label, handle, c->row, c->col, c->block, c->filler->argument);
}

static void fill_columns(job *j, matrix out, int64_t first, const void *f) {
    for (range cols = {0}; cols.end < out.shape.cols;) {
        cols = (range){cols.end, min64(out.shape.cols, cols.end + j->plan.nb)};
        for (range rows = {0, cols.begin}; rows.end < out.shape.rows && !j->graph.status;) {
            rows = tl_row_run(out, rows.end);
            matrix block = tl_submatrix(out, rows, cols);
            int device = tl_sole_device(block);
            fill_call call = {f,
                              j->graph.devices ? j->graph.workers[device]->label : TILE_DEVICE_HOST,
                              first + rows.begin, first + cols.begin, tl_view(block)};
            tl_submit_guest(&j->graph, device, QUEUE_BULK, "fill", call.block, call_filler, &call);
        }
    }
}

static int64_t plan_fill(job *j, const matrix m[], void *arguments, int64_t budget) {
    if (!tl_is_resident(j, m[0]))
        return plan_moves(j, m, arguments, budget);
    tl_distribute(j, m[0], tl_tile_size(j, m[0]));
    return 0;
}

static void run_fill(job *j, const matrix m[], void *argument) {
    const filler *f = argument;
    tl_by_windows(j, m[0], LOWER_RESULT | (f->only_reads ? READS_RESULT | KEEPS_RESULT : 0),
                  fill_columns, f);
}

const algorithm tl_fill_algorithm = {plan_fill, run_fill, NULL};

static void run_shift(job *j, const matrix m[], void *shift) {
    j->spoiled = true;
    for (range rows = {0}; rows.end < m[0].shape.rows;) {
        rows = tl_row_run(m[0], rows.end);
        rows.end = min64(rows.end, rows.begin + j->plan.nb);
        matrix tile = tl_submatrix(m[0], rows, rows);
        tl_submit(&j->graph, tl_sole_device(tile), QUEUE_BULK,
                  &(task){KERNEL_ADD, .add = {tl_view(tile), .alpha = {*(double *)shift, 0},
                                              .take = TAKE_HERMITIAN, .unit = true}});
    }
}

static const char *why_host_shifts(const settings *s, const matrix m[]) {
    (void)s, (void)m;
    return "only the diagonal changes";
}

const algorithm tl_shift_algorithm = {plan_fill, run_shift, why_host_shifts};
