/* The arrays that operations start from, in host memory. Each is made when it is first wanted. */
#ifndef TILE_TESTING_OPERANDS_H
#define TILE_TESTING_OPERANDS_H

#include "generators.h"
#include "operations.h"

typedef struct {
    const input *in;
    int layout;
    bool upper;
    int64_t padding;
    view made[OPERANDS];
} operands;

/* A call whose `in` and `out` are the operands themselves, so it needs other room for `out` before
 * it is run. They hold until the next one is asked for. The caller frees its `pivots`. */
invocation invocation_on(operands *s, const operation *op, int64_t k, char side, char trans);
void operands_free(operands *s);

/* What a call writes lies on or below the diagonal of `out` that starts in this column. */
int64_t written_diagonal(const invocation *c);

#endif
