/* Runs a batch whose arguments are checked: as one job, or a matrix at a time. */
#pragma once

#include "driver/driver.h"

typedef struct {
    const algorithm *together;
    /* Runs the plain routine on the operands of a batch of one matrix, and returns its result. If
     * this is NULL, the batch is never taken apart. */
    int (*alone)(call *c, const batch_args *one, operand out, operand in);
    batch_args batch;
    mixed_sizes seen; /* the batch's mixed sizes where the host can read them, if it can */
    location place;   /* of the matrices */
} batch_request;

int tl_run_batch(call *c, const batch_request *r);
