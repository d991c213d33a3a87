/* The steps of a loop that finishes a lower triangle a panel at a time, from left to right. They
 * bring each window of columns to the devices, keep the next panel's work ahead of the bulk of the
 * updates, and store what is finished. */
#pragma once

#include "blas/panels/state.h"

/* Plans the loop on `a`, in a job whose other results are at most `width` wide. */
int64_t tl_plan_panels(job *j, matrix a, int64_t width, int64_t budget);
/* Plans the loop, and then solves for `b` in the same workspace. */
int64_t tl_plan_panels_and_trsm(job *j, matrix a, matrix b, int64_t budget);
/* Ends the loop's part of such a job, and gets the workspace ready for the solves. */
void tl_switch_to_trsm(job *j, matrix b);

/* Sets the tiles for the single-precision factor of `a`, which refinement will correct, and which
 * may therefore be less exact. `on_host` says that the factor stays in host memory. */
void tl_plan_low_tiles(job *j, matrix a, bool on_host);
/* Returns `like`'s shape in that factor's precision and layout. */
view tl_low_shape(const job *j, view a, view like);
/* Plans the loop on that factor. */
int64_t tl_plan_low_panels(job *j, matrix low, int64_t width, int64_t budget);

/* Starts the loop on `a`, and reserves its workspace. */
void tl_open_panels(panels *f, job *j, matrix a);
/* Ends the loop, whose info goes to the job. Returns the result, on the devices if they hold all of
 * it, and tl_result_bytes of the workspace then stay reserved. */
matrix tl_close_panels(panels *f);
int64_t tl_result_bytes(const job *j, matrix a);

/* Move on to the next window, or to the next panel in it. They return false when there is none, or
 * after a failure or a bad pivot. `panel` starts empty. */
bool tl_next_window(panels *f);
bool tl_next_panel(panels *f, range *panel);

/* A(j:, j) -= L(j:, k) L(j, k)^H, for each panel j of the window and the columns k of earlier
 * windows. Only a host array can have that left to do. */
void tl_herk_from_earlier_windows(panels *f);
/* That update for one panel j, and the earlier columns k of its own window. */
void tl_panel_herk(panels *f, range panel);
/* That update for all later panels j, if the devices hold them, and the window's columns k. */
void tl_herk_to_later_windows(panels *f);
/* L(j, j) = chol(A(j, j)) */
void tl_panel_potrf(panels *f, range panel);
/* L(j+1:, j) = A(j+1:, j) L(j, j)^-H */
void tl_panel_trsm(panels *f, range panel);
