/* pstrf, by LAPACK's blocked method. The host waits once a panel, to see if the rank is reached. */
#include "algorithms/algorithms.h"
#include "host/blas.h"

#include <string.h>

typedef struct {
    pstrf_args *run;
    pivoted_args panel;
} factorization;

static void factor(job *j, matrix whole, int64_t first, const void *argument) {
    const factorization *f = argument;
    const view a = tl_view(whole);
    pivoted_args panel = f->panel;
    const view state = view_of_bytes(panel.state, (a.rows + 1) * (int64_t)sizeof(int));
    view words = view_of_bytes(tl_host_workspace(j, state.rows), state.rows);
    const int *stop = (void *)words.data;
    panel.a = a;
    for (range cols = {0, first}; cols.end < a.cols;) {
        cols = (range){cols.end, min64(a.cols, cols.end + j->plan.nb)};
        range rest = {cols.end, a.rows};
        panel.cols = cols;
        tl_launch(j, 0, &(task){KERNEL_PIVOTED, .pivoted = panel});
        tl_launch_copy(j, 0, view_of_int(words.data), view_of_int(state.data));
        if (!tl_await_view(&j->graph, words) || *stop)
            break;
        tl_launch(j, 0,
                  &(task){KERNEL_GRAM,
                          .gram = {view_part(a, rest, rest), view_part(a, rest, cols), -1, 1}});
    }
    tl_launch_copy(j, 0, words, state);
    if (!tl_await_view(&j->graph, words))
        return;
    f->run->rank = *stop ? *stop - 1 : (int)a.rows;
    memcpy(f->run->piv, stop + 1, (size_t)a.rows * sizeof *stop);
}

static pivoted_args lay_out(job *j, int64_t n) {
    pivoted_args panel = {0};
    panel.state = (void *)tl_workspace_at(j, 0, tl_reserve(j, (n + 1) * (int64_t)sizeof(int)));
    panel.sums = (void *)tl_workspace_at(j, 0, tl_reserve(j, (n + 1) * (int64_t)sizeof(double)));
    return panel;
}

static int64_t plan_pstrf(job *j, const matrix m[], void *run, int64_t budget) {
    (void)run;
    if (!j->plan.devices)
        return 0;
    tl_start_one_device_plan(j, m[0], budget);
    lay_out(j, m[0].shape.rows);
    return tl_end_one_device_plan(j, m[0], budget);
}

static void run_pstrf(job *j, const matrix m[], void *argument) {
    pstrf_args *run = argument;
    const view a = m[0].shape;
    if (j->graph.devices) {
        factorization f = {run, lay_out(j, a.rows)};
        f.panel.tolerance = run->tolerance;
        tl_by_windows(j, m[0], READS_RESULT | LOWER_RESULT | NOT_RESUMABLE, factor, &f);
    } else if (!j->resuming) {
        double *work = tl_host_workspace(j, 2 * a.rows * (int64_t)sizeof *work);
        run->rank = work ? tl_host_pstrf(a, run->piv, run->tolerance, work) : 0;
    }
}

const algorithm tl_pstrf_algorithm = {plan_pstrf, run_pstrf, NULL};
