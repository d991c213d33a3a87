/* The one copy, between any two matrices of one shape and layout. Only pageable memory is staged,
 * and a pinned array's diagonal blocks on their way back. With no devices in the job, it blocks. */
#pragma once

#include "matrix/workspace.h"

/* With `lower`, a caller's array is not written above the diagonal. Returns how many columns were
 * written. A pageable array's are written whole or not at all, and are there on return. */
int64_t tl_copy(job *j, matrix to, matrix from, bool lower);

/* The same in pieces, for a caller that has other work meanwhile. A piece takes the entries (i, j)
 * with j <= i + diagonal, and has at most as many rows as the first function says. */
int64_t tl_piece_rows(const job *j, matrix to, matrix from, int64_t diagonal);
/* The result is for tl_download_finish, and is empty unless the host has that to do. */
download tl_copy_piece(job *j, matrix to, matrix from, int64_t diagonal, queue_id queue);

/* Gives a copy to each device whose entry in `to` is not empty. */
void tl_replicate(job *j, const view to[MAX_DEVICES], matrix from, queue_id queue);
/* Copies a square matrix's diagonal to a column in host memory, and waits for it. */
void tl_copy_diagonal(job *j, view to, matrix from);

/* Host memory too small to be worth staging, which the devices' own copies can reach slowly. */
static inline matrix tl_unstaged(view entries) {
    matrix m = tl_array(entries, (location){MEMORY_PINNED, NULL, 0});
    m.owner = OF_JOB;
    return m;
}

/* Copies the stored entries within a device, times alpha. Returns `to`, which is a conjugate if
 * `from` is. */
view tl_copy_as_stored(job *j, int device, queue_id queue, view to, view from, double alpha,
                       portion take);
