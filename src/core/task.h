/* A task is one launch: a kernel and that kernel's arguments. Views carry their element type, so
 * one kernel serves all four precisions. A scale vector holds doubles, and an empty one counts as
 * ones.
 *
 * POTRF, TRSM and HERK take views of one layout. In the other products, a complex factor is
 * conjugate only where its layout differs from the result's, which is what BLAS can express. */
#pragma once

#include "core/batch.h"
#include "core/deal.h"
#include "core/pattern.h"

#include <tile.h>

/* What a task in single precision may give to the tensor cores. Where it may give anything, the
 * products in POTRF, TRSM and HERK take each entry as a sum of two TF32 numbers. */
typedef enum {
    TF32_NONE,
    TF32_LOSSY,   /* those lose about three bits, and GEMM's factors are rounded to one TF32 */
    TF32_FAITHFUL /* those are as exact as in FP32, and GEMM gives nothing */
} tf32_mode;

/* COPY: to = from, between any two memories. COPY_LOWER: the lower triangle, within one device. */
typedef struct {
    view to, from;
    view after;    /* if set, the copy also waits until this has been written */
    bool as_peers; /* it takes the call for two GPUs, even within one */
} copy_args;

/* to = rows that are dealt to several devices, read straight from their mapped memory. */
typedef struct {
    view to;
    char *from[MAX_DEVICES];  /* each device's first row of them, in `to`'s layout */
    int64_t ld, block, first; /* they start at index `first` of the deal */
    deal deal;
} gather_args;

static inline int64_t gathered_before(const gather_args *work, int64_t row, int part) {
    return deal_count(&work->deal, work->first + row, work->block, part) -
           deal_count(&work->deal, work->first, work->block, part);
}

/* The rows that one device gives. */
static inline view tl_gathered_part(const gather_args *work, int part) {
    view rows = work->to;
    rows.data = work->from[part];
    rows.rows = rows.data ? gathered_before(work, work->to.rows, part) : 0;
    rows.ld = work->ld;
    return rows;
}

/* The rows from `row` to the end of its block. */
static inline view tl_gathered_block(const gather_args *work, int64_t row) {
    const int64_t index = work->first + row;
    const int owner = deal_owner(&work->deal, index / work->block);
    return view_rows(tl_gathered_part(work, owner), gathered_before(work, row, owner),
                     min64(work->to.rows - row, work->block - index % work->block));
}

/* `count` rows or columns of a block-cyclic matrix, in runs of nb of which the first lacks
 * `skipped`. Runs start a fixed step apart in the two views, and in the whole matrix. */
typedef struct {
    int count, nb, skipped;
    int first; /* in the whole matrix. In the views it is 0. */
    int out_step, in_step, step;
} run_pattern;

/* to = from, for some rows and columns of a block-cyclic matrix. */
typedef struct {
    view to, from;
    run_pattern runs[2];       /* the rows, then the columns */
    bool lower, real_diagonal; /* of the whole matrix */
} copy_runs_args;

/* The part of its input that ADD takes. */
typedef enum {
    TAKE_ALL,
    TAKE_HERMITIAN,  /* the lower triangle, with a real diagonal; nothing above it is written */
    TAKE_TRIANGLE,   /* the lower triangle, and zeros above it */
    TAKE_UPSIDE_DOWN /* the same, with its rows in reverse order */
} portion;

/* to += alpha diag(row_scales) from diag(col_scales), in any layouts and precisions. A leading
 * dimension may be negative. */
typedef struct {
    view to, from; /* an empty `from` counts as zeros */
    number alpha;
    portion take;
    bool overwrite; /* `to` counts as zero, and is not read */
    bool unit;      /* the diagonal of `from` counts as ones, and is not read */
    view row_scales, col_scales;
} add_args;

/* a = its Cholesky factor. Unless it is set already, `info` gets `offset` plus LAPACK's info. */
typedef struct {
    view a;
    int *info;
    int64_t offset;
    tf32_mode tf32;
} potrf_args;

/* Turns the columns `cols` of a pattern into those of its factor, from the finished columns
 * `earlier` that reach them. `info` is as for POTRF.
 *
 * Both views start in the first of the earlier columns, and `a` in its diagonal entry. The lines of
 * `a` may overlap. Only its pattern has memory of its own, with zeros for 2 `step` entries past
 * that.
 */
typedef struct {
    view a, border;
    pattern pattern;
    range earlier, cols;
    int64_t step;
    int *info;
    /* If set, the columns come from these arrays and return to them, and `a` and `border` only get
     * a copy. The task then writes the zeros itself. */
    stored_envelope stored;
    view after[PART_TIP]; /* what earlier tasks may still be writing in those arrays */
} pbtrf_args;

/* The `step` that a device needs. Where the lines of `a` overlap, `cols` start a multiple of this
 * past the first of the pattern or of the tip, and `earlier` a multiple of 16. */
enum { PBTRF_STEP = 128 };

/* The most rows that `step` columns reach. */
static inline int64_t tl_pbtrf_height(const pattern *p, int64_t step) {
    return step + p->kd + 2 * p->block;
}

/* The rows of `a` that the task may write. */
static inline range tl_pbtrf_rows(const pbtrf_args *work) {
    const pattern *p = &work->pattern;
    const range rows = {work->cols.begin,
                        work->stored.parts[PART_DIAGONAL].data
                            ? min64(p->n, work->cols.end + tl_pbtrf_height(p, work->step))
                            : pattern_reach(p, work->cols)};
    return rows;
}

/* A block of `a`, by its place in the whole matrix. */
static inline view tl_pbtrf_block(const pbtrf_args *work, range rows, range cols) {
    return view_block(work->a, rows.begin - work->earlier.begin, cols.begin - work->earlier.begin,
                      range_length(rows), range_length(cols));
}

static inline view tl_pbtrf_border(const pbtrf_args *work, range cols) {
    return view_cols(work->border, cols.begin - work->earlier.begin, range_length(cols));
}

/* b = b l^-H, which finishes the rows of a panel below its factored tile l. */
typedef struct {
    view b, l;
    tf32_mode tf32;
} trsm_args;

/* c -= a a^H, in the lower triangle of one diagonal tile. */
typedef struct {
    view c, a;
    tf32_mode tf32;
} herk_args;

/* c = alpha a a^H + beta c, in the lower triangle, at any size. */
typedef struct {
    view c, a;
    double alpha, beta;
} gram_args;

/* c += alpha a b^H */
typedef struct {
    view c, a, b;
    double alpha;
    bool overwrite; /* c counts as zero, and is not read */
    tf32_mode tf32;
} gemm_args;

/* c -= a b, from the lower triangle of the Hermitian a. */
typedef struct {
    view c, a, b;
} hemm_args;

/* b = t^-1 b, for a triangle t. */
typedef struct {
    view b, t;
    bool upper, unit;
    bool beside_bulk; /* its share of the device matters more than its time */
} solve_args;

/* b = alpha t b, for a triangle t. Only the host has this kernel. */
typedef struct {
    view b, t;
    bool upper, unit;
    double alpha;
} trmm_args;

/* TRTRI: l = l^-1. LAUUM: l = l^H l. The order of l is at most LARGEST_SMALL_INVERSE. */
typedef struct {
    view l;
    bool unit; /* TRTRI only */
} inverse_args;

enum { LARGEST_SMALL_INVERSE = 64 };

/* sums += |a| weights, where both are real doubles. */
typedef struct {
    view sums, a, weights;
    bool general; /* a is a whole block, and not the lower triangle of a Hermitian one */
} row_sums_args;

/* norms(j) = the largest |re| + |im| in column j of diag(row_scales) a. */
typedef struct {
    view norms, a, row_scales;
} norms_args;

/* A column of `sums` for each line of a: its largest magnitude s, and its sum of (|a| / s)^2. */
typedef struct {
    view sums, a;
    bool general; /* as for ROW_SUMS */
} squares_args;

/* Scans a triangle's diagonal. Either result may be NULL. */
typedef struct {
    view l;
    double *logdet;  /* 2 sum log |l(i,i)| */
    int *first_zero; /* counted from 1, or 0 if there is none */
    int earlier;     /* so many rows were scanned before these, and a zero among them stands */
} diagonal_args;

/* l = its update or downdate by x. core/rotations.h has the arithmetic and the layout of x. */
typedef struct {
    view l, x;
    /* The rotations to apply. If empty, l starts on the diagonal, and the task derives them into x.
     * `info` then gets `offset` plus the first bad pivot, unless it has an earlier one. */
    view rotations;
    int *info;
    int64_t offset;
    bool downdate;
    bool guarded; /* it does nothing if `info` is set */
} rotate_args;

/* Factors these columns of a with pivoting, as one panel of LAPACK's pstrf. */
typedef struct {
    view a;
    range cols;
    double tolerance; /* LAPACK's */
    int *state;       /* n + 1 of them: 0 or one more than the rank, and then the permutation */
    double *sums;     /* n + 1 of them, for the kernel's own use */
} pivoted_args;

/* What ROW_SCALES measures. */
typedef enum {
    SCALE_OF_ROW,
    SCALE_OF_ROOT,   /* the square root of the norm */
    SCALE_FOR_PAIRS, /* infinite if the row is too wide for them */
    SCALE_AS_WEIGHT  /* finite, from the finite entries, with its reciprocal in a second column */
} scale_kind;

/* scales(i) = the power of two just above `factor` times the norm of row i of a diag(weights). */
typedef struct {
    view scales, a, weights;
    double factor;
    scale_kind measure;
    view sizes; /* if set, it gets that square root, or else the row's sum of |re| + |im| */
} row_scales_args;

/* Writes a row_sample of core/guard.h for each row of a diag(weights). */
typedef struct {
    view samples, a, weights;
    view scales, sizes;  /* from ROW_SCALES */
    double later, slack; /* as for bound_on_sum */
} sample_args;

/* Refuses, in a guard_state, unless each row of a passes the guard with each row of b. Both are
 * samples. If nothing had refused before, `flops` are counted as refused. */
typedef struct {
    view state, a, b;
    bool lower; /* row i of a meets only the rows of b up to i */
    float limit;
    double flops;
} guard_args;

/* Rows of a product's factor, as they are and as INT8 residues or the pairs of core/pairs.h. */
typedef struct {
    view values;
    view first_plane; /* the others follow, `plane` bytes apart */
    view scales;
    int64_t plane;
} split_rows;

static inline split_rows split_rows_part(split_rows whole, range rows, range cols) {
    whole.values = view_part(whole.values, rows, cols);
    whole.first_plane = view_part(whole.first_plane, rows, cols);
    whole.scales = view_rows(whole.scales, rows.begin, range_length(rows));
    return whole;
}

/* Writes the residues of a.values diag(weights), or for SPLIT_PAIRS its pairs. */
typedef struct {
    split_rows a;
    view weights;
    int moduli;
    /* If set, one more plane gets a float at the start of every so many columns: the sum of their
     * integers' squares. */
    int64_t panel;
    uint32_t seed; /* of the dither, or 0 for none */
    view guard;    /* a guard_state. Pairs are FP16 if there is one that has not refused, and else
                      TF32. */
} split_args;

/* c += alpha a b^H, from the factors' residues, or for MULTIPLY_PAIRS from their pairs. */
typedef struct {
    view c;
    split_rows a, b;
    double alpha;
    int moduli;
    /* The `panel` of the SPLIT tasks. If set, the product takes no more moduli than their sums of
     * squares call for, and gives NaN where all are too few. */
    int64_t panel;
    bool overwrite;
    /* Nothing is written above a real diagonal, which starts `diagonal` columns to the right. */
    bool lower;
    int64_t diagonal;
    /* b has zeros that need not be read. They are above a diagonal that ends in its last column, or
     * with `upper` below one that starts in its first. */
    bool trapezoid, upper;
    view guard;    /* as for SPLIT_PAIRS */
    bool portable; /* even Hopper takes the kernels of other cards */
} emulate_args;

typedef enum {
    KERNEL_COPY,
    KERNEL_COPY_LOWER,
    KERNEL_COPY_RUNS,
    KERNEL_GATHER,
    KERNEL_ZERO,
    KERNEL_ADD,
    KERNEL_POTRF,
    KERNEL_PBTRF,
    KERNEL_TRSM,
    KERNEL_HERK,
    KERNEL_GRAM,
    KERNEL_GEMM,
    KERNEL_HEMM,
    KERNEL_SOLVE,
    KERNEL_TRMM,
    KERNEL_TRTRI,
    KERNEL_LAUUM,
    KERNEL_ROW_SUMS,
    KERNEL_NORMS,
    KERNEL_SQUARES,
    KERNEL_DIAGONAL,
    KERNEL_ROTATE,
    KERNEL_PIVOTED,
    KERNEL_BATCH,
    KERNEL_ROW_SCALES,
    KERNEL_SPLIT,
    KERNEL_EMULATE,
    KERNEL_SPLIT_PAIRS,
    KERNEL_MULTIPLY_PAIRS,
    KERNEL_SAMPLE,
    KERNEL_GUARD
} kernel;

/* Each kernel's arguments are in the member of its name. */
typedef struct {
    kernel kernel;
    union {
        copy_args copy, copy_lower;
        copy_runs_args copy_runs;
        gather_args gather;
        view zero;
        add_args add;
        potrf_args potrf;
        pbtrf_args pbtrf;
        trsm_args trsm;
        herk_args herk;
        gram_args gram;
        gemm_args gemm;
        hemm_args hemm;
        solve_args solve;
        trmm_args trmm;
        inverse_args trtri, lauum;
        row_sums_args row_sums;
        norms_args norms;
        squares_args squares;
        diagonal_args diagonal;
        rotate_args rotate;
        pivoted_args pivoted;
        batch_args batch;
        row_scales_args row_scales;
        split_args split;     /* and SPLIT_PAIRS */
        emulate_args emulate; /* and MULTIPLY_PAIRS */
        sample_args sample;
        guard_args guard;
    };
} task;

enum { MOST_WRITTEN = 3, MOST_READ = MAX_DEVICES };

/* All that the task graph knows of a task: its name, and the memory that it touches. */
typedef struct {
    const char *name;
    view written[MOST_WRITTEN], read[MOST_READ]; /* those not needed are empty */
} footprint;

footprint tl_footprint(const task *t);

/* The operations of a task's matrix products, and the arithmetic that does them. */
typedef struct {
    double flops;
    tile_arithmetic arithmetic;
} task_work;

task_work tl_work_of(const task *t);
