/* Every kernel on the host's cores: for simulated devices, and where no device helps. */
#pragma once

#include "core/task.h"

/* Runs a task on the calling thread. */
void tl_host_run(const task *t);

/* entries.c */
void tl_host_add(const add_args *work);
void tl_host_row_sums(const row_sums_args *work);
void tl_host_norms(const norms_args *work);
void tl_host_squares(const squares_args *work);
/* These take the diagonal as one column. The first zero counts from 1, and is 0 if none. */
double tl_host_logdet(view diagonal);
int tl_host_first_zero(view diagonal);

/* runs.c */
void tl_host_copy_runs(const copy_runs_args *work);

/* pbtrf.c, rotations.c and pivoted.c */
void tl_host_factor_columns(const pbtrf_args *work);
void tl_host_rotate(const rotate_args *work);
void tl_host_pivoted(const pivoted_args *work);

/* residues.c */
void tl_host_split(const split_args *work);
void tl_host_emulate(const emulate_args *work);
void tl_host_row_scales(const row_scales_args *work);
/* Adds alpha times each entry's `term` to the result. A row with no finite scale is summed plainly.
 */
void tl_host_add_terms(const emulate_args *work,
                       number (*term)(const emulate_args *work, int64_t i, int64_t j));

/* pairs.c and guard.c */
void tl_host_split_pairs(const split_args *work);
void tl_host_multiply_pairs(const emulate_args *work);
void tl_host_sample(const sample_args *work);
void tl_host_guard(const guard_args *work);
