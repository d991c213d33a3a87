/* Work with a Hermitian matrix in any memory, from its lower triangle. */
#ifndef TILE_ALGORITHMS_HERMITIAN_H
#define TILE_ALGORITHMS_HERMITIAN_H

#include "blas/product.h"

/* A square on the diagonal, or a rectangle below it, on the device that is to work on it. */
typedef struct {
    range rows, cols;
    int device;
    view entries;
    int64_t count;
} lower_block;

/* Steps through `a` by rows, and fetches each block to where `beside` has those rows. */
bool tl_next_lower_block(job *j, matrix a, matrix beside, lower_block *b);

/* The matrix, or for one in host memory the places that its rows would have. */
static inline matrix tl_holders_of(const job *j, matrix a) {
    return a.device == NO_DEVICE ? tl_distributed_at(j, 0, a.shape, 0) : a;
}

/* The other views of these two lie in the first device's workspace, and are at the same offset in
 * the others'. */

/* out = diag(scales) a diag(scales), in any layout and precision. Every device has the scales. */
void tl_scale_hermitian(job *j, matrix out, matrix a, view scales);
/* y -= a x, for a few columns. With several devices, `arrival` is room for another y. */
void tl_hemv(job *j, matrix a, view x, view y, char *arrival);
/* y = |a| x, for real doubles, in the same way. */
void tl_row_sums(job *j, matrix a, view x, view y, char *arrival);

/* What `v`, in the first device's workspace, is in another's. */
static inline view tl_peer_view(const job *j, view v, int device) {
    v.data = j->workspace[device] + (v.data - j->workspace[0]);
    return v;
}

#endif
