/* The arrays of a call to any routine: its inputs, which are kept on the host, and a copy of them
 * in the memory that is being measured. */
#pragma once

#include "transfer.h"

typedef struct {
    buffer given;          /* on the host */
    buffer copies[PLACES]; /* of that, never written */
    bool copied[PLACES];
    buffer working[PLACES], fetched; /* if the routine writes it */
    view restored_from;
} operand_buffers;

/* All zeros is an empty one. It serves one input in one triangle, and successive calls share its
 * buffers, and the matrix and its factor too. */
typedef struct {
    routine_call given, placed;
    operand_buffers buffers[OPERANDS + 1];
    int64_t *orders;
    double ratio; /* of the result that was last fetched, or NaN */
} workload;

/* Writes the inputs of a call from new_call. */
void workload_choose(workload *w, const input *in, routine_call c);
void workload_destroy(workload *w);
/* Sets `placed` to the call with its arrays in that memory. False if there is no room. */
bool workload_place(workload *w, place where, bool leaves_a_on_host);
/* Puts back what the routine overwrites. */
void workload_restore(workload *w, place where);
/* Fetches the results of `placed`, and checks them. */
double workload_ratio(workload *w, place where);
