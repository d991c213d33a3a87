/* Updates or downdates a factor, in one pass over L for each ROTATED_RANK columns of X. A downdate
 * first runs on copies of L's panels. If that meets no bad pivot, neither will L itself. */
#include "algorithms/algorithms.h"
#include "core/rotations.h"

typedef struct {
    matrix x, rows; /* as given, and in groups of columns, each with room for its coefficients */
    int64_t words;  /* where each device has its info */
    bool downdate, guarded;
} rotations;

enum { GROUP = ROTATED_RANK + COEFFICIENTS };

static range group_at(const rotations *r, int64_t col) {
    return (range){col, min64(r->rows.shape.cols, col + GROUP)};
}

static view info_on(const job *j, const rotations *r, int device) {
    return view_of_int(j->async_info ? (void *)j->async_info
                                     : tl_workspace_at(j, device, r->words));
}

/* The device that holds the diagonal derives the rotations, and the others get a copy. */
static void rotate_panel(job *j, const rotations *r, matrix panel, matrix x, int64_t offset) {
    const matrix top = tl_rows(x, tl_all_columns(panel));
    const int leader = tl_sole_device(top);
    view published[MAX_DEVICES];
    for (int later = 0; later < panel.parts; later++) {
        int d = (leader + later) % panel.parts;
        if (later == 1)
            tl_broadcast(j, published, top, panel);
        tl_launch(j, d,
                  &(task){KERNEL_ROTATE, .rotate = {tl_local(panel, d), tl_local(x, d),
                                                    later ? published[d] : (view){0},
                                                    later ? NULL : (void *)info_on(j, r, d).data,
                                                    offset, r->downdate, r->guarded}});
    }
}

static void rotate_columns(job *j, matrix l, int64_t first, const void *arguments) {
    const rotations *r = arguments;
    for (range cols = {0}; cols.end < l.shape.cols && !j->graph.status;) {
        cols = (range){cols.end, min64(l.shape.cols, tl_row_run(l, cols.end).end)};
        matrix panel = tl_submatrix(l, (range){cols.begin, l.shape.rows}, cols);
        range rows = {first + cols.begin, r->rows.shape.rows};
        for (int64_t col = 0; col < r->rows.shape.cols; col += GROUP)
            rotate_panel(j, r, panel, tl_submatrix(r->rows, rows, group_at(r, col)), rows.begin);
    }
}

static void read_info(job *j, const rotations *r) {
    int *found = j->async_info ? NULL : tl_host_workspace(j, MAX_DEVICES * sizeof *found);
    for (int d = 0; found && d < r->rows.parts; d++) {
        tl_launch_copy(j, d, view_of_int(&found[d]), info_on(j, r, d));
        if (tl_await_view(&j->graph, view_of_int(&found[d])) && found[d] &&
            (!j->info || found[d] < j->info))
            j->info = found[d];
    }
}

static void sweep(job *j, const rotations *r, matrix l, int flags) {
    for (int64_t col = 0, taken = 0; col < r->rows.shape.cols;
         col += GROUP, taken += ROTATED_RANK) {
        int64_t width = range_length(group_at(r, col)) - COEFFICIENTS;
        tl_copy(j, tl_columns(r->rows, (range){col, col + width}),
                tl_columns(r->x, (range){taken, taken + width}), false);
    }
    tl_by_windows(j, l, READS_RESULT | LOWER_RESULT | flags, rotate_columns, r);
    read_info(j, r);
}

static rotations lay_out(job *j, matrix x) {
    view rows = x.shape;
    rows.cols += COEFFICIENTS * ceil_div(rows.cols, ROTATED_RANK);
    matrix reserved = tl_reserve_matrix(j, rows);
    return (rotations){x, reserved, .words = tl_reserve(j, sizeof(int))};
}

static int64_t plan_update(job *j, const matrix m[], void *plus, int64_t budget) {
    tl_start_column_pass_plan(j, m[0], m[1], budget);
    lay_out(j, m[1]);
    return tl_end_column_pass_plan(j, m[0], GROUP, !*(bool *)plus, budget);
}

static void run_update(job *j, const matrix m[], void *plus) {
    if (j->resuming) /* then all of L has been written */
        return;
    rotations r = lay_out(j, m[1]);
    r.downdate = !*(bool *)plus;
    for (int d = 0; d < r.rows.parts; d++)
        tl_launch(j, d, &(task){KERNEL_ZERO, .zero = info_on(j, &r, d)});
    if (view_is_empty(m[1].shape))
        return;
    if (r.downdate)
        sweep(j, &r, m[0], KEEPS_RESULT | IN_WINDOW);
    r.guarded = r.downdate && j->async_info;
    if (tl_job_ok(j))
        sweep(j, &r, m[0], NOT_RESUMABLE);
}

const algorithm tl_update_algorithm = {plan_update, run_update, NULL};
