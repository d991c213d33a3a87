/* The rows and columns of a block-cyclic matrix that one array holds. All packing and unpacking is
 * one operation: copying the entries that two such arrays have in common. */
#pragma once

#include "runtime/job.h"

/* The indices in `span` whose block of `nb` is `place` modulo `places`. */
typedef struct {
    range span;
    int64_t nb;
    int place, places;
} axis;

typedef struct {
    view entries;
    axis rows, cols;
    int device; /* a job's, or NO_DEVICE for host memory */
} local_matrix;

static inline axis tl_every_index(range span) {
    return (axis){span, INT32_MAX, 0, 1};
}

static inline axis tl_cyclic_indices(range span, int64_t nb, int place, int places) {
    return (axis){span, nb, place, places};
}

/* The indices that both have. Two axes that are both dealt have one block size. */
axis tl_intersect(axis a, axis b);
int64_t tl_axis_length(axis a);
/* The index that comes after `position` others. */
int64_t tl_index_at(axis a, int64_t position);

/* A local matrix in host memory at `like`'s data, in its type and layout, with no padding. */
local_matrix tl_local_like(view like, axis rows, axis cols);
/* A local matrix in the top left corner of `memory`. */
local_matrix tl_local_in(view memory, int device, axis rows, axis cols);
/* The part that lies in these rows and columns of the whole matrix. */
local_matrix tl_local_part(local_matrix m, range rows, range cols);

/* The part that lies in these rows and columns of the local array. */
local_matrix tl_local_block(local_matrix m, range rows, range cols);
/* The first square of `m` from index `from` on whose diagonal is the matrix's. Empty at the end. */
local_matrix tl_diagonal_square(local_matrix m, int64_t from);

/* Copies the entries that both hold: at once between host arrays, and otherwise as tasks. */
void tl_copy_common(job *j, local_matrix to, local_matrix from);
/* Copies only the common entries on or below the diagonal, within one memory. */
void tl_copy_common_lower(job *j, local_matrix to, local_matrix from, bool real_diagonal,
                          queue_id queue);
