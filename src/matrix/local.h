/* The rows and columns of a block-cyclic matrix that one array holds. All packing and unpacking is
 * one operation: copying the entries that two such arrays have in common. */
#ifndef TILE_MATRIX_LOCAL_H
#define TILE_MATRIX_LOCAL_H

#include "core/grid.h"
#include "runtime/job.h"

/* The indices in `span` whose block of `nb` is place[k] modulo places[k], for both k. */
typedef struct {
    range span;
    int64_t nb;
    int places[2], place[2];
} axis;

typedef struct {
    view entries;
    axis rows, cols;
    int device; /* a job's, or NO_DEVICE for host memory */
} local_matrix;

static inline axis tl_every_index(range span) {
    return (axis){span, INT32_MAX, {1, 1}, {0, 0}};
}

static inline axis tl_cyclic_indices(range span, int64_t nb, int place, int places) {
    return (axis){span, nb, {places, 1}, {place, 0}};
}

/* In host memory at `like`'s data, in its type and layout, and with no padding. */
local_matrix tl_local_like(view like, axis rows, axis cols);
/* These rows and all of `cols`, in the corner of `memory`. */
local_matrix tl_local_in(view memory, int device, axis rows, range cols);
/* The part that lies in these rows and columns of the whole matrix. */
local_matrix tl_local_part(local_matrix m, range rows, range cols);

/* Copies the entries that both hold: at once between host arrays, and otherwise as tasks. */
void tl_copy_common(job *j, local_matrix to, local_matrix from);
/* The same for those on or below the diagonal, where `from` is a square on it. */
void tl_copy_common_lower(job *j, local_matrix to, local_matrix from);

/* A message with a local matrix for each rank, in rank order. */
typedef struct {
    view buffer, like;
    message packed;
    local_matrix *pieces;
    int count;
} matrix_message;

/* Empties it, once no task is using its buffer. Its pieces get `like`'s type and layout. */
void tl_message_start(job *j, matrix_message *m, view like);
local_matrix tl_message_add(matrix_message *m, axis rows, axis cols);
/* Copies from each piece but number `skipped`, which may be -1. */
void tl_unpack(job *j, local_matrix to, const matrix_message *m, int skipped);

#endif
