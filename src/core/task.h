/* One launch: a kernel and the regions it reads and writes, whatever their element type. */
#ifndef TILE_CORE_TASK_H
#define TILE_CORE_TASK_H

#include "core/view.h"

/* POTRF, TRSM and HERK take views of one layout. In the other products, a complex factor is
 * conjugate only where its layout differs from the result's, which is what BLAS can express. */
typedef enum {
    KERNEL_COPY,        /* out = in0, between any two memories, once in1 is written */
    KERNEL_COPY_LOWER,  /* the same for the lower triangle, within one device */
    KERNEL_COPY_RUNS,   /* the same for the rows and columns in `runs` */
    KERNEL_ZERO,        /* out = 0 */
    KERNEL_POTRF,       /* out = its Cholesky factor */
    KERNEL_TRSM,        /* out = out * in0^-H, with in0 lower triangular */
    KERNEL_HERK,        /* out -= in0 * in0^H, in the lower triangle */
    KERNEL_GEMM,        /* out -= in0 * in1^H */
    KERNEL_SOLVE,       /* out = in0^-1 * out, with in0 triangular */
    KERNEL_TRMM,        /* out = in0 * out, likewise; only in a job with no devices */
    KERNEL_GRAM,        /* out = in0 * in0^H + beta * out, in the lower triangle */
    KERNEL_TRTRI,       /* out = out^-1, lower triangular, up to LARGEST_SMALL_INVERSE */
    KERNEL_LAUUM,       /* out = out^H * out, likewise */
    KERNEL_HEMM,        /* out -= A * in1, with the lower triangle of the Hermitian A in in0 */
    KERNEL_ROW_SUMS,    /* out += |A| * in1, likewise, with out and in1 real doubles */
    KERNEL_ADD,         /* out += diag(in1) * in0 * diag(in2), in any layouts and precisions */
    KERNEL_NORMS,       /* out(j) = the largest |re| + |im| in column j of diag(in1) * in0 */
    KERNEL_DIAGONAL,    /* out = 2 sum log |in0(i,i)|; info = the first i with in0(i,i) = 0 */
    KERNEL_SQUARES,     /* out(:, l) = line l's largest magnitude s, and its sum of (|in0| / s)^2 */
    KERNEL_ROTATE,      /* out = its update or downdate by `also`: see core/rotations.h */
    KERNEL_PIVOTED,     /* `count` columns of out's factor with pivoting, from column `offset` */
    KERNEL_POTRF_BATCH, /* POTRF for each matrix, with an info for each */
    KERNEL_POTRS_BATCH, /* out = in0^-H * in0^-1 * out, for each pair */
    KERNEL_TRSM_BATCH,  /* out = alpha * in0^-1 * out, likewise, with in0 as for SOLVE */
    KERNEL_POTRI_BATCH, /* out = (out * out^H)^-1, or its first zero pivot in its info */
    KERNEL_LOGDET_BATCH, /* DIAGONAL's sum for each in0, to a double of `info` */
    KERNEL_UNITS,   /* out(i) = the unit of row i of in0 * diag(in1), for its norm times beta */
    KERNEL_SPLIT,   /* out = the residues of in0 * diag(in2), whose rows have the units in1 */
    KERNEL_EMULATE, /* GEMM of in4 and in5, by their residues in0, in1 and units in2, in3 */
    KERNEL_MESSAGE, /* a grid's transport reads and writes out; no back end runs it */
    KERNEL_FILL     /* the caller's function writes out; no back end runs it */
} kernel;

enum { TASK_INPUTS = 6, LARGEST_SMALL_INVERSE = 64 };

/* What ADD takes of in0. */
typedef enum {
    TAKE_ALL,
    TAKE_HERMITIAN,  /* the lower triangle, with a real diagonal; nothing above it is written */
    TAKE_TRIANGLE,   /* the lower triangle, and zeros above it */
    TAKE_UPSIDE_DOWN /* the same, with its rows in reverse order */
} portion;

/* What UNITS measures. */
typedef enum {
    UNIT_OF_ROW,
    UNIT_OF_ROOT,  /* the square root of the norm */
    UNIT_AS_WEIGHT /* finite, from the finite entries, and out has its reciprocal beside it */
} unit_kind;

/* `count` rows or columns of a block-cyclic matrix, in runs of nb of which the first lacks
 * `skipped`. Runs start a fixed step apart in the two views, and in the whole matrix. */
typedef struct {
    int count, nb, skipped;
    int first; /* in the whole matrix. In the views it is 0. */
    int out_step, in_step, step;
} run_pattern;

/* The sizes of a batch's matrices, if they differ. The task's views then have the largest order
 * that it takes. A matrix with bad sizes is left alone, and its info names the argument. */
typedef struct {
    const int64_t *orders, *leading[2];
    bool square[2]; /* or else an operand has the columns of its view */
} mixed_sizes;

enum { INFO_OF_BAD_ORDER = -3, INFO_OF_BAD_LEADING = -5 };

/* What a task in single precision may give to the tensor cores. Where it may give anything, the
 * products in POTRF, TRSM and HERK take each entry as a sum of two TF32 numbers. */
typedef enum {
    TF32_NONE,
    TF32_LOSSY,   /* those lose about three bits, and GEMM's factors are rounded to one TF32 */
    TF32_FAITHFUL /* those are as exact as in FP32, and GEMM gives nothing */
} tf32_mode;

typedef struct {
    kernel kernel;
    view out;
    view in[TASK_INPUTS]; /* a scale that is left empty counts as ones; scales are doubles */
    /* POTRF: unless it is set already, the int in `info` gets `offset` plus LAPACK's info. */
    view info;
    int64_t offset;
    /* A second result. PIVOTED: n + 1 doubles of its own, while `info` has n + 1 ints: 0 or one
     * more than the rank, then the permutation. `beta` is LAPACK's tolerance. */
    view also;
    /* A view of residues shows the first modulus. The others follow, `plane` bytes apart. */
    int moduli;
    int64_t plane[2];
    /* If set, one more plane has a float at the start of every so many columns: the sum of their
     * integers' squares. EMULATE then takes no more moduli than those call for, and gives NaN
     * where all are too few. */
    int64_t panel;
    uint32_t seed; /* SPLIT: of the dither */
    unit_kind measure;
    /* A batch: `out` and in0 show the first of `count` matrices. Dependencies see only those. */
    int64_t count;
    spacing apart[2];
    mixed_sizes sizes; /* POTRF_BATCH, POTRS_BATCH */
    /* COPY_RUNS: of rows, then of columns. `lower` and TAKE_HERMITIAN go by the whole matrix. */
    run_pattern runs[2];

    number alpha; /* ADD, GEMM, TRMM, GRAM: multiplies the first term or the product. 0 stands
                     for 1. */
    double beta;
    portion take;
    /* ROTATE: out starts on the diagonal, and nothing above it is written. EMULATE: likewise, with
     * the diagonal, which is real, `offset` columns to the right. */
    bool lower;
    bool upper; /* SOLVE, TRMM, EMULATE: the triangle is the upper one */
    /* EMULATE: in1 has zeros that need not be read. They are above a diagonal that ends in its last
     * column, or with `upper` below one that starts in its first. */
    bool trapezoid;
    bool unit;      /* SOLVE, TRMM, TRTRI, ADD: the triangle's diagonal is ones, and is not read */
    bool general;   /* ROW_SUMS, SQUARES: in0 is a block below the diagonal */
    bool guarded;   /* ROTATE: does nothing if `info` is set */
    bool plus;      /* GEMM, EMULATE, ROTATE: add the product */
    bool overwrite; /* GEMM, EMULATE, ADD, TRSM_BATCH: as if out were zero */
    bool beside_bulk; /* SOLVE: its share of the device matters more than its time */
    tf32_mode tf32;
} task;

static inline const char *kernel_name(kernel k) {
    static const char *const names[] = {
        "copy",        "copy lower",   "copy runs", "zero",        "potrf",       "trsm",
        "herk",        "gemm",         "solve",     "trmm",        "gram",        "trtri",
        "lauum",       "hemm",         "row sums",  "add",         "norms",       "diagonal",
        "squares",     "rotate",       "pivoted",   "potrf batch", "potrs batch", "trsm batch",
        "potri batch", "logdet batch", "units",     "split",       "emulate",     "message",
        "fill"};
    return names[k];
}

static inline number task_alpha(const task *work) {
    const number one = {1, 0};
    return work->alpha.re == 0 && work->alpha.im == 0 ? one : work->alpha;
}

/* GEMM's, with its sign. It is real. */
static inline double task_multiplier(const task *work) {
    return work->plus ? task_alpha(work).re : -task_alpha(work).re;
}

static inline view view_of_int(void *address) {
    return view_of_bytes(address, sizeof(int));
}

/* The bytes of `info` that each matrix of a batch has. */
static inline int64_t task_info_bytes(const task *batch) {
    return batch->kernel == KERNEL_LOGDET_BATCH ? sizeof(double) : sizeof(int);
}

/* The part of a batch task that starts with matrix `first`. */
static inline task task_from(task batch, int64_t first, int64_t count) {
    view *operands[] = {&batch.out, &batch.in[0]};
    for (int i = 0; i < 2; i++) {
        if (batch.apart[i].list)
            batch.apart[i].list += first;
        else if (operands[i]->data)
            operands[i]->data += first * batch.apart[i].stride;
        if (batch.sizes.leading[i])
            batch.sizes.leading[i] += first;
    }
    if (batch.sizes.orders)
        batch.sizes.orders += first;
    if (batch.info.data)
        batch.info = view_of_bytes(batch.info.data + first * task_info_bytes(&batch),
                                   count * task_info_bytes(&batch));
    batch.count = count;
    return batch;
}

#endif
