/* The routines that do no more than read or write a matrix's entries. */
#include "algorithms/algorithms.h"

static int64_t plan_moves(job *j, const matrix m[], void *arguments, int64_t budget) {
    (void)arguments;
    tl_distribute(j, m[0], tl_tile_size(j, m[0]));
    if (!j->plan.devices)
        return 0;
    return tl_plan_buffers(j, m[0], 0, 0, budget);
}

static void run_copy(job *j, const matrix m[], void *argument) {
    const transfer_args *run = argument;
    tl_copy(j, m[!run->inward], m[run->inward], run->lower);
}

const algorithm tl_copy_algorithm = {plan_moves, run_copy, NULL};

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
            tl_launch_callback(j, device, "fill", call.block, call_filler, &call);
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
    tl_shift_diagonal(j, *(double *)shift, m[0]);
}

static const char *why_host_shifts(const settings *s, const matrix m[]) {
    (void)s, (void)m;
    return "only the diagonal changes";
}

const algorithm tl_shift_algorithm = {plan_fill, run_shift, why_host_shifts};
