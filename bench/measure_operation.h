/* Times one implementation of an operation, and checks each of its results. */
#ifndef TILE_BENCH_MEASURE_OPERATION_H
#define TILE_BENCH_MEASURE_OPERATION_H

#include "operands.h"
#include "result.h"
#include "transfer.h"

/* One input in one triangle, and the arrays that all operations on it share. */
typedef struct {
    const options *options;
    operands operands;
    room copies[OPERANDS][PLACES]; /* of the operands, outside pageable memory */
    bool copied[OPERANDS][PLACES];
    room outputs[PLACES], fetched;

    invocation given, placed;
    view restored_from;
    double ratio; /* of the result in `fetched`, or NaN */

    result factorizations[PLACES][MOST_VARIANTS]; /* potrf's, once it has been timed */
} workshop;

workshop *workshop_create(const options *o, const input *in, bool upper);
void workshop_destroy(workshop *w);

/* Chooses the call that is measured from now on. */
heading workshop_take_up(workshop *w, const operation *op, int64_t k, char side, char trans);
/* As `measure`, for a workshop. */
bool measure_operation(void *state, result *r);

#endif
