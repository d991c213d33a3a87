/* Chooses the kernel that solves with a triangle. */
#include "select/select.h"

/* Smaller groups have a shorter chain. Only real single precision is ever bound by its reads. */
int tl_select_narrow_group(const tuning *t, view x) {
    const bool large =
        x.type == ELEMENT_S && x.cols > FEW_NRHS && x.rows * x.cols > t->solve.narrow_large_groups;
    return x.cols == 1 ? 1 : large ? MOST_NRHS : FEW_NRHS;
}

/* The scratch that the narrow kernel needs, to pass each group's solution on. */
static int64_t narrow_scratch(const tuning *t, view x) {
    const int64_t group = tl_select_narrow_group(t, x);
    const int64_t column = round_down(x.rows - 1, TILE_EDGE / 2) * element_size(x.type);
    return CHAINS_START +
           max64(group * column, min64(round_up(x.cols, group) * column, AMPLE_SCRATCH));
}

solve_choice tl_select_solve(const tuning *t, const batch_args *solves, int64_t scratch_bytes) {
    const view x = solves->out;
    const bool single = element_is_single(x.type);
    const int64_t entries = max64(x.rows, t->solve.fewest_counted_rows) * x.cols;
    const int64_t narrow = !single                         ? t->solve.narrow_double
                           : x.cols > t->solve_few_columns ? t->solve.narrow_wide_single
                                                           : t->solve.narrow_single;
    if ((x.cols <= t->solve.always_narrow || entries <= narrow / solves->count) &&
        scratch_bytes >= narrow_scratch(t, x))
        return SOLVE_NARROW;
    if (x.rows <= LARGEST_SMALL_ORDER)
        return SOLVE_BY_COLUMN_LANES;
    return !single && x.rows > TILE_EDGE && entries <= t->solve.band / solves->count ? SOLVE_BAND
                                                                                     : SOLVE_WIDE;
}

/* Whether the kernels in kernels/trsm should take a batch. A warp for some columns of a matrix is
 * the least work, but it takes many to fill a GPU. In single precision, which has no tensor cores,
 * wide solves are quicker by tiles. */
static bool suits_chains(const tuning *t, const batch_args *solves) {
    const view x = solves->out;
    if (x.rows > TILE_EDGE && solves->count * ceil_div(x.cols, FEW_NRHS) < 3 * x.rows)
        return true;
    if (x.rows > t->batch.rows_for_a_warp)
        return x.cols > (x.type == ELEMENT_D ? t->batch.many_tiled_columns : t->batch.many_columns);
    return x.type == ELEMENT_C && x.cols > (x.rows > TILE_EDGE ? t->batch.many_tiled_columns
                                                               : t->batch.few_complex_columns);
}

solve_choice tl_select_batch_solve(const tuning *t, const batch_args *solves,
                                   int64_t scratch_bytes) {
    const view x = solves->out;
    /* A lane for each column pays once the columns and the order fill over half of a warp. */
    if (x.rows > LARGEST_SMALL_ORDER / 2 && x.rows <= LARGEST_SMALL_ORDER &&
        x.cols > (x.type == ELEMENT_Z ? t->batch.many_z_columns : t->batch.many_columns))
        return SOLVE_BY_COLUMN_LANES;
    if (batch_needs_scratch(solves) && suits_chains(t, solves))
        return tl_select_solve(t, solves, scratch_bytes);
    const int64_t few = x.type == ELEMENT_C                 ? t->batch.few_complex_columns
                        : x.rows > t->batch.rows_for_a_warp ? t->batch.few_large_columns
                                                            : t->batch.few_columns;
    return x.rows <= LARGEST_SMALL_ORDER / 4 || x.cols <= few ? SOLVE_BY_ROW_LANES : SOLVE_BY_WARPS;
}
