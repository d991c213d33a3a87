/* LAPACK's blocked method. The host waits once a panel, to learn whether the rank is reached. */
#include "algorithms/pstrf.h"

#include "blas/operations.h"
#include "core/tuning.h"
#include "host/blas.h"

#include <string.h>

typedef struct {
    pstrf_run *run;
    task panel;
} factorization;

static void factor(job *j, matrix whole, int64_t first, const void *argument) {
    const factorization *f = argument;
    const view a = tl_view(whole);
    task panel = f->panel;
    view words = view_of_bytes(tl_host_workspace(j, panel.info.rows), panel.info.rows);
    const int *stop = (void *)words.data;
    panel.out = a;
    for (range cols = {0, first}; cols.end < a.cols;) {
        cols = (range){cols.end, min64(a.cols, cols.end + j->plan.nb)};
        range rest = {cols.end, a.rows};
        panel.offset = cols.begin;
        panel.count = range_length(cols);
        tl_submit(&j->graph, 0, QUEUE_BULK, &panel);
        tl_submit_copy(&j->graph, 0, QUEUE_BULK, view_of_int(words.data),
                       view_of_int(panel.info.data));
        if (!tl_await_view(&j->graph, words) || *stop)
            break;
        tl_submit(&j->graph, 0, QUEUE_BULK,
                  &(task){KERNEL_GRAM, view_part(a, rest, rest), .in = {view_part(a, rest, cols)},
                          .alpha = {-1, 0}, .beta = 1});
    }
    tl_submit_copy(&j->graph, 0, QUEUE_BULK, words, panel.info);
    if (!tl_await_view(&j->graph, words))
        return;
    f->run->rank = *stop ? *stop - 1 : (int)a.rows;
    memcpy(f->run->piv, stop + 1, (size_t)a.rows * sizeof *stop);
}

static task lay_out(job *j, int64_t n) {
    int64_t words = (n + 1) * (int64_t)sizeof(int), sums = (n + 1) * (int64_t)sizeof(double);
    task panel = {KERNEL_PIVOTED,
                  .info = view_of_bytes(tl_workspace_at(j, 0, tl_reserve(j, words)), words)};
    panel.also = view_of_bytes(tl_workspace_at(j, 0, tl_reserve(j, sums)), sums);
    return panel;
}

static int64_t plan_pstrf(job *j, const matrix m[], void *run, int64_t budget) {
    const view a = m[0].shape;
    (void)run;
    if (!j->plan.devices)
        return 0;
    j->plan.devices = 1;
    tl_distribute(j, m[0],
                  min64(PIVOTED_PANEL, j->settings->nb == AUTOMATIC ? a.rows : j->settings->nb));
    tl_plan_scratch(j, a.rows, a.rows, budget);
    lay_out(j, a.rows);
    if (m[0].device == NO_DEVICE)
        tl_plan_window(j, a, a, budget);
    return j->reserved + j->plan.transient.window;
}

static void run_pstrf(job *j, const matrix m[], void *argument) {
    pstrf_run *run = argument;
    const view a = m[0].shape;
    if (j->graph.devices) {
        factorization f = {run, lay_out(j, a.rows)};
        f.panel.beta = run->tolerance;
        tl_by_windows(j, m[0], READS_RESULT | LOWER_RESULT | NOT_RESUMABLE, factor, &f);
    } else if (!j->resuming) {
        double *work = tl_host_workspace(j, 2 * a.rows * (int64_t)sizeof *work);
        run->rank = work ? tl_host_pstrf(a, run->piv, run->tolerance, work) : 0;
    }
}

const algorithm tl_pstrf_algorithm = {plan_pstrf, run_pstrf, NULL};
