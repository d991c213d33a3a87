/* The public routines for any precision. With an `order` they are the asynchronous forms, on a
 * queue of the back end that holds the arrays. */
#ifndef TILE_API_ROUTINES_H
#define TILE_API_ROUTINES_H

#include "api/call.h"

/* What the routines do once their arguments are checked, which arrays and tile_matrix share. */
int tl_factor(call *c, operand a);
int tl_solve(call *c, operand a, operand b, bool factoring);
int tl_solve_mixed(call *c, operand a, operand b, operand x, int *iter);
/* Takes (b, ldb, x, ldx, iter), and begins the call. */
bool tl_begin_mixed(call *c, operand b_and_x[2], int64_t nrhs, const void *b, int64_t ldb, void *x,
                    int64_t ldx, const int *iter);
/* Takes `logdet`, and does the rest of the call. */
int tl_finish_logdet(call *c, operand a, double *logdet);

int tl_call_potrf(element type, int layout, char uplo, int64_t n, void *a, int64_t lda,
                  const stream_order *order);
/* potrs, or with `factoring` posv. */
int tl_call_solve(element type, bool factoring, int layout, char uplo, int64_t n, int64_t nrhs,
                  const void *a, int64_t lda, void *b, int64_t ldb, const stream_order *order);

typedef enum { ROUTINE_TRTRI, ROUTINE_LAUUM, ROUTINE_POTRI } inverse_routine;
/* Does all of the call that comes after its arguments. */
int tl_finish_inverse(call *c, operand a, inverse_routine routine, bool unit);
/* Only trtri has a `diag`. */
int tl_call_inverse(element type, inverse_routine routine, int layout, char uplo, char diag,
                    int64_t n, void *a, int64_t lda, const stream_order *order);
int tl_call_logdet(element type, int layout, char uplo, int64_t n, const void *a, int64_t lda,
                   double *logdet, const stream_order *order);
int tl_call_mixed(element type, int layout, char uplo, int64_t n, int64_t nrhs, void *a,
                  int64_t lda, const void *b, int64_t ldb, void *x, int64_t ldx, int *iter);

/* The matrices of a batch: `data` is an array of pointers to them, or else the first of them. */
typedef struct {
    const void *data;
    int64_t ld, stride;
    bool listed;
} batch_argument;

int tl_call_potrf_batch(element type, int layout, char uplo, int64_t n, batch_argument a, int *info,
                        int64_t count, const stream_order *order);
int tl_call_potrs_batch(element type, int layout, char uplo, int64_t n, int64_t nrhs,
                        batch_argument a, batch_argument b, int64_t count,
                        const stream_order *order);

#endif
