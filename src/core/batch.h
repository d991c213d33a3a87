/* A batch: one routine applied to many matrices. The functions that look at one matrix need its
 * lists in host memory. */
#pragma once

#include "core/view.h"

#include <limits.h>

typedef enum {
    BATCH_POTRF, /* out = its Cholesky factor, with an info for each matrix */
    BATCH_POTRS, /* out = in^-H in^-1 out */
    BATCH_TRSM,  /* out = alpha in^-1 out, for a triangle `in` */
    BATCH_POTRI, /* out = (out out^H)^-1, or its first zero pivot in its info */
    BATCH_LOGDET /* 2 sum log |in(i,i)|, to a double for each matrix */
} batch_routine;

/* The sizes of a batch's matrices, if they differ. The batch's views then have the largest order
 * that it takes. A matrix with bad sizes is left alone, and its info names the argument. */
typedef struct {
    const int64_t *orders, *leading[2];
    bool square[2]; /* or else an operand has the columns of its view */
} mixed_sizes;

enum { INFO_OF_BAD_ORDER = -3, INFO_OF_BAD_LEADING = -5 };

/* In the arrays of two, operand 0 is `out` and operand 1 is `in`. */
typedef struct {
    batch_routine routine;
    int64_t count;
    view out, in; /* the first matrix that is written, and the first that is only read */
    spacing apart[2];
    mixed_sizes sizes; /* only for BATCH_POTRF and BATCH_POTRS */
    view results;      /* the bytes of the infos or the log-determinants */
    /* Only for BATCH_TRSM. With an alpha of 0, `out` is not read. */
    number alpha;
    bool upper, unit;
} batch_args;

/* The bytes of `results` that each matrix has. */
static inline int64_t batch_result_bytes(const batch_args *batch) {
    return batch->routine == BATCH_LOGDET ? sizeof(double) : sizeof(int);
}

/* The part of a batch that starts with matrix `first`. */
static inline batch_args batch_part(batch_args batch, int64_t first, int64_t count) {
    view *operands[] = {&batch.out, &batch.in};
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
    if (batch.results.data)
        batch.results = view_of_bytes(batch.results.data + first * batch_result_bytes(&batch),
                                      count * batch_result_bytes(&batch));
    batch.count = count;
    return batch;
}

static inline view batch_operand(const batch_args *batch, int which) {
    return which ? batch->in : batch->out;
}

static inline bool batch_solves(const batch_args *batch) {
    return batch->routine == BATCH_POTRS || batch->routine == BATCH_TRSM;
}

/* The order of the matrices, or with mixed sizes the largest that the batch takes. */
static inline int64_t batch_order(const batch_args *batch) {
    return max64(batch->out.rows, batch->in.rows);
}

static inline int64_t batch_member_order(const batch_args *batch, int64_t index) {
    return batch->sizes.orders ? batch->sizes.orders[index] : batch_order(batch);
}

/* An operand's shape for a matrix of another order, with no padding. */
static inline view batch_resized(const batch_args *batch, int which, int64_t order) {
    view v = batch_operand(batch, which);
    if (!batch->sizes.leading[which])
        return v;
    v.rows = order;
    v.cols = batch->sizes.square[which] ? order : v.cols;
    return view_over(v.data, v, 1);
}

static inline void batch_set_order(batch_args *batch, int64_t order) {
    batch->out = batch_resized(batch, 0, order);
    batch->in = batch_resized(batch, 1, order);
}

/* Returns 0 if matrix `index` has valid sizes, and otherwise the info that refuses it. */
static inline int batch_refusal(const batch_args *batch, int64_t index) {
    int64_t order = batch_member_order(batch, index);
    if (order < 0 || order > batch_order(batch))
        return INFO_OF_BAD_ORDER;
    for (int i = 0; i < 2 && order && batch->sizes.leading[i]; i++)
        if (batch->sizes.leading[i][index] < batch_resized(batch, i, order).ld)
            return INFO_OF_BAD_LEADING;
    return 0;
}

/* Returns an operand of matrix `index`, which is empty if its sizes are refused. */
static inline view batch_member(const batch_args *batch, int which, int64_t index) {
    if (!batch->sizes.leading[which])
        return view_in_batch(batch_operand(batch, which), batch->apart[which], index);
    view v =
        batch_resized(batch, which, batch_refusal(batch, index) ? 0 : batch->sizes.orders[index]);
    if (view_lines(v) > 1 && !view_is_empty(v))
        v.ld = batch->sizes.leading[which][index];
    return view_in_batch(v, batch->apart[which], index);
}

static inline bool batch_needs_scratch(const batch_args *batch) {
    const int64_t n = batch_order(batch);
    return !batch->sizes.orders &&
           (batch_solves(batch) ? n > 32 : batch->routine == BATCH_POTRF && n > 64);
}

/* Turns solves that share one factor into a single solve, if their right-hand sides are spaced like
 * the columns of one matrix. That matrix is column-major, even for row-major vectors. */
static inline batch_args batch_merged(batch_args batch) {
    view *x = &batch.out;
    int64_t apart = batch.apart[0].stride / element_size(x->type);
    bool one_factor = batch_solves(&batch) && !batch.apart[1].list && !batch.apart[1].stride;
    bool vectors = x->cols == 1 && (!x->row_major || x->ld == 1);
    if (!one_factor || batch.apart[0].list || batch.count == 1 || batch.count * x->cols > INT_MAX ||
        !(vectors || (!x->row_major && apart == x->cols * x->ld)))
        return batch;
    x->ld = apart / x->cols;
    x->cols *= batch.count;
    x->row_major = false;
    batch.count = 1;
    return batch;
}
