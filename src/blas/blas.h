/* The level-3 operations that algorithms are made of. They take matrices in any memory, and they
 * alone choose the blocking, the queues and the arithmetic. Each only submits tasks, and does
 * nothing once the job has failed. A Hermitian matrix is given by its lower triangle. */
#pragma once

#include "matrix/copy.h"

/* The side from which a triangular or Hermitian matrix multiplies. */
typedef enum { LEFT, RIGHT } blas_side;

/* b = alpha t^-1 b, or alpha b t^-1 */
void tl_trsm(job *j, blas_side from, number alpha, matrix t, matrix b);
/* b = alpha t b, or alpha b t */
void tl_trmm(job *j, blas_side from, number alpha, matrix t, matrix b);
/* c += alpha a b, for a c that the devices hold. */
void tl_gemm(job *j, double alpha, matrix a, matrix b, matrix c);
/* c = alpha a a^H + beta c */
void tl_herk(job *j, double alpha, matrix a, double beta, matrix c);
/* c += alpha a b, in the lower triangle, whose diagonal is left real. */
void tl_gemmt(job *j, double alpha, matrix a, matrix b, matrix c);
/* c += alpha (a b^H + b a^H) */
void tl_her2k(job *j, double alpha, matrix a, matrix b, matrix c);
/* c += alpha a b, or alpha b a, for a Hermitian a. */
void tl_hemm(job *j, blas_side from, double alpha, matrix a, matrix b, matrix c);
/* a = alpha a */
void tl_scal(job *j, number alpha, matrix a);
/* a += shift I, for a matrix that the devices hold. */
void tl_shift_diagonal(job *j, double shift, matrix a);
/* b = l^-1 b, while l is being copied from `source`. The devices must hold b. */
void tl_trsm_while_loading(job *j, matrix l, matrix source, matrix b);

/* The flag for a window that `t` sweeps over. A host array is not sent to every device. */
static inline int tl_sweep_flags(matrix t) {
    return t.device == NO_DEVICE ? 0 : COLUMNS_APART;
}

static const number ONE = {1, 0}, MINUS_ONE = {-1, 0};

/* Plans. Each fills in j->plan for one kind of work, above whatever the job has reserved, and
 * returns the bytes of workspace on each device: more than `budget` if that is too little. */

int64_t tl_plan_trsm(job *j, matrix t, matrix b, int64_t budget);
int64_t tl_plan_trmm(job *j, matrix t, matrix b, int64_t budget);
/* Plans those two and tl_gemm on one device, for blocks like `t` that stay where they are. */
int64_t tl_plan_sweep_of_blocks(job *j, matrix t, matrix b, int64_t budget);
int64_t tl_plan_herk(job *j, matrix a, matrix c, int64_t budget);
/* Plans any operation on the parts of two triangles. `leader` is the job's first operand. */
int64_t tl_plan_recursion(job *j, matrix leader, matrix input, matrix out, int64_t budget);
/* Plans any operation on the parts of one triangle that is overwritten. */
int64_t tl_plan_recursion_in_place(job *j, matrix a, int64_t budget);
/* Plans tl_next_lower_block, tl_hemv and tl_row_sums. */
int64_t tl_plan_hemv(job *j, matrix a, int64_t budget);
/* Plan kernels that pass over the columns of `l` on the devices that hold it, with an operand `x`
 * whose rows travel `width` columns at a time. With `trial`, they first pass over copies. The job's
 * own reservations go between the two calls. */
void tl_start_column_pass_plan(job *j, matrix l, matrix x, int64_t budget);
int64_t tl_end_column_pass_plan(job *j, matrix l, int64_t width, bool trial, int64_t budget);
/* Plan narrow panels of a matrix that one device holds whole. Reservations again go between. */
void tl_start_one_device_plan(job *j, matrix a, int64_t budget);
int64_t tl_end_one_device_plan(job *j, matrix a, int64_t budget);

/* What operations need, beyond the window for a result that the devices do not hold. */
enum {
    NEEDS_FETCHES = 1,
    NEEDS_TILES = 2,      /* any but tl_trsm does */
    NEEDS_DOUBLES = 4,    /* fetches in double precision, for a result in single */
    WANTS_LARGE_TILES = 8 /* even of a small matrix, since each takes several launches */
};

/* Ends any plan by sizing the buffers for results like `out`, with factors up to `depth` deep. If
 * memory is short it shrinks the tiles. */
int64_t tl_plan_buffers(job *j, matrix out, int64_t depth, int needs, int64_t budget);

/* Returns the operand that is only read, or copies it to the devices if the plan says so. */
matrix tl_input(job *j, matrix input, bool lower);
/* tl_input for a Cholesky factor, which is a lower triangle with graded rows. */
matrix tl_factor_input(job *j, matrix l);
/* Why the host does so many passes of a triangle over a host array `b` sooner, or NULL. */
const char *tl_why_host_sweeps(const settings *s, view b, int sweeps);

/* Recursions on a lower triangle. A step runs in the window if it can, ends on a single tile, and
 * otherwise works on the halves. */

typedef struct {
    matrix top, corner, bottom; /* A11, A21 and A22 */
} halves;

typedef void triangle_step(job *j, matrix a);

/* If the devices do not hold `a` but could, these copy it to the window, run `step` on the copy and
 * return true. They also return true if there is nothing to do, as after a failure. `l` is a second
 * triangle, which is only read, and `flags` are added to those for tl_by_windows. */
bool tl_runs_in_window(job *j, triangle_step *step, matrix a);
bool tl_pair_runs_in_window(job *j, void (*step)(job *j, matrix a, matrix l), matrix a, matrix l,
                            int flags);
bool tl_is_one_tile(const job *j, matrix a);
/* Cuts `m` at the row where `like` is best cut. */
halves tl_halves(const job *j, matrix m, matrix like);

/* l = l^-1 and l = l^H l for a distributed triangle, if the first allows it. `lauum` does a block.
 */
bool tl_inverts_by_replicas(const job *j, matrix l);
void tl_trtri_by_replicas(job *j, matrix l);
void tl_lauum_by_replicas(job *j, matrix l, triangle_step *lauum);

/* Steps on one diagonal tile. */

/* l = l^-1, and l = l^H l */
void tl_tile_trtri(job *j, matrix l);
void tl_tile_lauum(job *j, matrix l);
/* Returns a part of alpha a, in a buffer on a's device that lasts until the next such copy. */
matrix tl_tile_copy(job *j, double alpha, matrix a, portion take);
/* s = t s, for such a copy s. */
void tl_tile_trmm(job *j, matrix t, matrix s);
/* out = t s t^H, or with `solving` t^-1 s t^-H, for such a copy of the Hermitian s. */
void tl_tile_congruence(job *j, bool solving, matrix t, matrix s, matrix out);

/* Work with a Hermitian matrix that reads each entry once. The views lie in the first device's
 * workspace, and have the same offset in the others'. */

/* y -= a x, for a few columns. With several devices, `arrival` is room for another y. */
void tl_hemv(job *j, matrix a, view x, view y, char *arrival);
/* y = |a| x, for real doubles, in the same way. */
void tl_row_sums(job *j, matrix a, view x, view y, char *arrival);
/* out = diag(scales) a diag(scales), in any layout and precision. Every device has the scales. */
void tl_scale_hermitian(job *j, matrix out, matrix a, view scales);

/* A square on the diagonal, or a rectangle below it, on the device that is to work on it. */
typedef struct {
    range rows, cols;
    int device;
    view entries;
    int64_t count;
} lower_block;

/* Steps through `a` by rows, starting from a block of all zeros. Returns false at the end. */
bool tl_next_lower_block(job *j, matrix a, lower_block *b);

/* Single kernels, for an algorithm's small steps. */

static inline void tl_launch(job *j, int device, const task *work) {
    tl_submit(&j->graph, device, QUEUE_BULK, work);
}

static inline void tl_launch_copy(job *j, int device, view to, view from) {
    tl_submit_copy(&j->graph, device, QUEUE_BULK, to, from);
}

static inline void tl_launch_callback(job *j, int device, const char *name, view written,
                                      task_callback *function, void *argument) {
    tl_submit_callback(&j->graph, device, QUEUE_BULK, name, written, function, argument);
}

/* Gives `m` to each device that has some of `beside`. It lasts until the next broadcast. */
void tl_broadcast(job *j, view local[MAX_DEVICES], matrix m, matrix beside);
/* In an asynchronous call, writes a singular triangle's info on the device. `t` may be the rest of
 * one whose `earlier` rows have been reported. */
void tl_report_first_zero(job *j, matrix t, int64_t earlier);
