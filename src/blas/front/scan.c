/* The scan of an envelope's diagonal, which is first gathered into one column. */
#include "blas/front.h"

#include "matrix/envelope_copy.h"

void tl_scan_envelope(job *j, const envelope *e, double *logdet, int *first_zero) {
    const int64_t n = pattern_order(&e->pattern);
    const bool waits = !j->graph.asynchronous;
    void *word = tl_workspace_at(j, 0, tl_reserve(j, sizeof(double)));
    view entries = {NULL, n, 1, 1, e->type, true, false};
    entries.data = tl_workspace_at(j, 0, tl_reserve(j, view_bytes(entries)));
    tl_copy_envelope_diagonal(j, entries, e);
    /* With a leading dimension of 0, a square's diagonal is its first column. */
    tl_launch(j, 0,
              &(task){KERNEL_DIAGONAL, .diagonal = {{entries.data, n, n, 0, e->type, false, false},
                                                    logdet && waits ? word : logdet,
                                                    first_zero && waits ? word : first_zero,
                                                    0}});
    if (waits)
        tl_read_back(j, logdet ? (void *)logdet : first_zero, word,
                     logdet ? sizeof *logdet : sizeof *first_zero);
}
