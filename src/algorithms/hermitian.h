/* Work with a Hermitian matrix in any memory, from its lower triangle. */
#ifndef TILE_ALGORITHMS_HERMITIAN_H
#define TILE_ALGORITHMS_HERMITIAN_H

#include "product/product.h"

/* The other views of these two lie in the first device's workspace, and are at the same offset in
 * the others'. */

/* out = diag(scales) a diag(scales), in any layout and precision. Every device has the scales. */
void tl_scale_hermitian(job *j, matrix out, matrix a, view scales);
/* Runs a HEMM or ROW_SUMS task with `a` as its in0. With several devices, `arrival` has out's size.
 */
void tl_multiply_hermitian(job *j, task work, matrix a, char *arrival);

/* What `v`, in the first device's workspace, is in another's. */
static inline view tl_twin(const job *j, view v, int device) {
    v.data = j->workspace[device] + (v.data - j->workspace[0]);
    return v;
}

#endif
