/* The routines that do no more than read or write a matrix's entries. */
#ifndef TILE_ALGORITHMS_ENTRIES_H
#define TILE_ALGORITHMS_ENTRIES_H

#include "algorithms/algorithms.h"

typedef struct {
    bool inward, lower;
} copy_run;

/* Copies its first operand to the second, or inward the other way. */
extern const algorithm tl_copy_algorithm;
/* Takes a factor and one double, both where a device reaches them. */
extern const algorithm tl_logdet_algorithm;

/* Writes the block at (row, col), on the device with this label and in the queue with this handle.
 */
typedef struct {
    int (*function)(int label, void *handle, int64_t row, int64_t col, view block, void *argument);
    void *argument;
    bool only_reads;
} filler;

/* Has a filler write a lower triangle. */
extern const algorithm tl_fill_algorithm;
/* Adds a double that is not 0 to the diagonal. */
extern const algorithm tl_shift_algorithm;

#endif
