/* The log-determinant, from the diagonal of a dense factor or of an envelope. */
#include "algorithms/algorithms.h"
#include "blas/front.h"
#include "host/kernels.h"

static int64_t plan_logdet(job *j, const matrix m[], void *arguments, int64_t budget) {
    (void)arguments, (void)budget;
    j->plan.devices = j->plan.devices ? m[0].parts : 0;
    return 0;
}

static const char *why_host(const settings *s, const matrix m[]) {
    (void)s, (void)m;
    return "only the diagonal is read";
}

/* A call that waits adds up on the host, in extended precision. */
static void run_logdet(job *j, const matrix m[], void *logdet) {
    if (j->graph.asynchronous) {
        tl_launch(j, 0, &(task){KERNEL_DIAGONAL, .diagonal = {m[0].shape, .logdet = logdet}});
        return;
    }
    view diagonal = view_diagonal(m[0].shape);
    diagonal = view_over(tl_host_workspace(j, view_bytes(diagonal)), diagonal, 1);
    if (diagonal.data)
        tl_copy_diagonal(j, diagonal, m[0]);
    if (!j->graph.status)
        *(double *)logdet = tl_host_logdet(diagonal);
}

const algorithm tl_logdet_algorithm = {plan_logdet, run_logdet, why_host};

static int64_t plan_scan(job *j, const matrix m[], void *arguments, int64_t budget) {
    (void)m, (void)budget;
    return tl_plan_front_scan(j, &((envelope_args *)arguments)->a);
}

static void run_scan(job *j, const matrix m[], void *arguments) {
    const envelope_args *wanted = arguments;
    (void)m;
    tl_scan_envelope(j, &wanted->a, wanted->logdet, wanted->first_zero);
}

const algorithm tl_envelope_scan_algorithm = {plan_scan, run_scan, why_host};
