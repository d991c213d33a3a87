/* Batches. A kernel does the whole routine for each matrix, so there is no loop here. */
#include "blas/batch.h"
#include "algorithms/algorithms.h"
#include "core/tuning.h"

static const char *why_host(const settings *s, const matrix m[]) {
    return m[0].shape.rows < (s->min_n == AUTOMATIC ? CROSSOVER : s->min_n)
               ? "the batch has less work than a matrix of order TILE_MIN_N"
               : NULL;
}

static int64_t plan_batch(job *j, const matrix m[], void *arguments, int64_t budget) {
    return tl_plan_batch(j, arguments, m[0].place, budget);
}

static void run_batch(job *j, const matrix m[], void *arguments) {
    tl_batch(j, arguments, m[0].place);
}

const algorithm tl_batch_algorithm = {plan_batch, run_batch, why_host};

static const char *why_host_adds_logarithms(const settings *s, const matrix m[]) {
    (void)s, (void)m;
    return "only the diagonals are read";
}

const algorithm tl_batch_logdet_algorithm = {plan_batch, run_batch, why_host_adds_logarithms};
