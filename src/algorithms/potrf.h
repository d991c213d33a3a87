#ifndef TILE_ALGORITHMS_POTRF_H
#define TILE_ALGORITHMS_POTRF_H

#include "algorithms/algorithms.h"

/* Which columns the devices hold at once. Only the files in potrf/ look inside. */
typedef struct {
    bool copied;   /* the devices work on a copy */
    bool streamed; /* and hold only windows of it */
    bool packs;    /* windows keep their columns packed for products */
    /* With one device, panels need not follow block rows. The last may be this wide. */
    int64_t last_panel;
    int windows;
    int64_t window_rows, window_cols; /* of a window that starts at the first row */
    int64_t buffer;
} potrf_plan;

/* A = L L^H. It takes A and a potrf_plan. */
extern const algorithm tl_potrf_algorithm;

/* The same as a step of another routine, whose results are at most `width` wide. The plan returns
 * its bytes. LAPACK's info goes to the job, and the result is L, on the devices if they hold it
 * all. Then tl_factor_bytes of the workspace stay reserved. */
int64_t tl_plan_potrf(job *j, potrf_plan *p, matrix a, math_mode math, int64_t width,
                      int64_t budget);
matrix tl_potrf(job *j, const potrf_plan *p, matrix a);
int64_t tl_factor_bytes(const job *j, const potrf_plan *p, matrix a);

/* Up to this order, a device array is factored in one launch. */
int64_t tl_largest_single_panel(element type);

#endif
