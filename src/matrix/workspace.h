/* Matrices in a job's workspace, and operations on results that lie elsewhere. */
#pragma once

#include "matrix/matrix.h"
#include "runtime/job.h"

enum { WIDEST_TILE = 16384 };

/* Sets the plan's devices, block rows and tile size for `a`. A distributed `a` keeps its own. */
void tl_distribute(job *j, matrix a, int64_t nb);
/* TILE_NB, or else the tile size that suits `a`'s order. */
int64_t tl_tile_size(const job *j, matrix a);

/* A matrix at `offset` in the workspace, distributed like rows from `first` on or on one device. */
matrix tl_distributed_at(const job *j, int64_t offset, view shape, int64_t first);
matrix tl_on_device_at(const job *j, int64_t offset, view shape, int device);
/* The bytes that a distributed matrix takes on each device. */
int64_t tl_distributed_bytes(const job *j, view shape);
matrix tl_reserve_matrix(job *j, view shape);

/* Whether the job's devices can work on the matrix where it is. */
bool tl_is_resident(const job *j, matrix m);
bool tl_fits_window(const job *j, matrix m);
/* The bytes of a window that holds such a result whole, however it is dealt. */
int64_t tl_window_bytes(const job *j, view shape);

/* Notes that tasks will write `m` where it is. If it is the caller's, the host can then no longer
 * take over from a device that fails. */
static inline void tl_will_overwrite(job *j, matrix m) {
    j->spoiled |= m.owner != OF_JOB;
}

/* The view at the same offset in `device`'s workspace as `v` has in the first device's. */
static inline view tl_peer_view(const job *j, view v, int device) {
    v.data = j->workspace[device] + (v.data - j->workspace[0]);
    return v;
}

/* Computes the columns of a result that start at `first`, in `out`. */
typedef void operation(job *j, matrix out, int64_t first, const void *arguments);

enum {
    READS_RESULT = 1,
    LOWER_RESULT = 2,   /* `out` starts on the diagonal */
    NOT_RESUMABLE = 4,  /* later columns need what earlier ones held before */
    KEEPS_RESULT = 8,   /* `out` is left as it is: nothing goes back from the window */
    COLUMNS_APART = 32, /* each is a problem of its own, so a wide window is dealt by columns */
    IN_WINDOW = 16      /* even if `out` is resident, and then on the devices that hold its rows */
};

/* Runs an operation on columns from left to right, a strip at a time. If the result is not
 * resident, it goes through the window a few columns at a time. When the host takes over, it comes
 * here again with the same operations in the same order, and skips what is done. */
void tl_by_windows(job *j, matrix out, int flags, operation *compute, const void *arguments);
