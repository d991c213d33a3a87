/* What the routines do once their arguments are checked: each chooses between the host and the
 * devices, and falls back when a device lets it down. Arrays and tile_matrix share them. */
#ifndef TILE_API_DISPATCH_H
#define TILE_API_DISPATCH_H

#include "algorithms/potrs.h"
#include "api/routines.h"

/* A job's work, between its beginning and its end. */
typedef void job_body(tiled *work, void *argument);

/* jobs.c */

/* Begins a turn and makes a job for the devices that should serve `a`: those that hold it, or for a
 * host array those that pay off. With `alone`, for the first of them. Returns why there are none,
 * and then no turn has begun; c->status is set if the host cannot serve either. */
const char *tl_job_for(call *c, turn *t, job *j, operand a, bool alone);
/* Has the job wait for the default queue of the device that holds `o`, if one does. */
void tl_follow_default_queue(job *j, operand o);
/* The devices for host arrays of order n. The ranks of a node take them in turn, and share them if
 * there are too few. */
team tl_share_of_node(const call *c, const turn *t, view shape);
/* Runs the job and reports it. Returns its status. */
int tl_run_job(turn *t, const job *j, tiled *work, job_body *body, void *argument);
/* The same for a job that deals no matrix and needs only `spare` bytes. Ends the turn. */
int tl_run_untiled(turn *t, job *j, int64_t spare, tiled *work, job_body *body, void *argument);
/* Notes that the host takes over from a job that ended with `status`, unless it may not. */
int tl_take_over(const call *c, const tiled *work, int status);

/* async.c: the same for an asynchronous call. `j` needs only to describe the problem. */
int tl_run_in_order(call *c, job j, job_body *body, void *argument);

/* potrf.c. For a host array, the devices go on to solve for `then`, if they can and it is not NULL.
 */
int tl_factor(call *c, operand a, sides *then);
/* solve.c */
int tl_solve(call *c, operand a, operand b, bool factoring);
/* inverse.c and mixed.c, for any operand but a dealt one. */
int tl_invert(call *c, operand a, inverse_routine routine, bool unit);
const char *tl_inverse_name(inverse_routine routine);
int tl_solve_mixed(call *c, operand a, operand b, operand x, int *iter);
/* Takes (b, ldb, x, ldx, iter), and begins the call. */
bool tl_begin_mixed(call *c, operand sides_and_solution[2], int64_t nrhs, const void *b,
                    int64_t ldb, void *x, int64_t ldx, const int *iter);

/* diagonal.c: a's diagonal as one column in host memory, which the caller frees. */
int tl_fetch_diagonal(operand a, view *diagonal);
/* Takes `logdet`, and does the rest of the call. */
int tl_finish_logdet(call *c, operand a, double *logdet);

#endif
