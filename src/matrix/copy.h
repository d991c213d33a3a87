/* The one copy, between any two matrices of one shape and layout. Only pageable memory is staged,
 * and a pinned array's diagonal blocks on their way back. With no devices in the job, it blocks. */
#pragma once

#include "matrix/workspace.h"

/* Copies `from` to `to`, and returns how many columns were written. With `lower`, a caller's array
 * is not written above the diagonal. A pageable array's columns are written whole or not at all,
 * and are there on return. */
int64_t tl_copy(job *j, matrix to, matrix from, bool lower);

/* The most rows that tl_copy_piece takes at once. */
int64_t tl_piece_rows(const job *j, matrix to, matrix from, int64_t diagonal);
/* Starts to copy the entries (i, j) with j <= i + diagonal, for a caller that has other work
 * meanwhile. The result goes to tl_download_finish, and is empty if the host has nothing to do. */
download tl_copy_piece(job *j, matrix to, matrix from, int64_t diagonal, queue_id queue);

/* Gives a copy to each device whose entry in `to` is not empty. */
void tl_replicate(job *j, const view to[MAX_DEVICES], matrix from, queue_id queue);
/* Copies a square matrix's diagonal to a column in host memory, and waits for it. */
void tl_copy_diagonal(job *j, view to, matrix from);

/* Describes host memory too small to be worth staging, which the devices copy directly. */
static inline matrix tl_unstaged(view entries) {
    matrix m = tl_array(entries, (location){MEMORY_PINNED, NULL, 0});
    m.owner = OF_JOB;
    return m;
}

/* Copies the stored entries within a device, times alpha. Returns `to`, conjugate if `from` is. */
view tl_copy_as_stored(job *j, int device, queue_id queue, view to, view from, double alpha,
                       portion take);
