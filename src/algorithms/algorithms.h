/* All that the driver knows of a routine. `m` are its operands, in the order of the request. */
#ifndef TILE_ALGORITHMS_ALGORITHMS_H
#define TILE_ALGORITHMS_ALGORITHMS_H

#include "matrix/workspace.h"

typedef struct {
    /* Fills in j->plan for at most the devices that it starts with, and returns the bytes of
     * workspace on each: more than `budget` if that is too little. It may be asked again. */
    int64_t (*plan)(job *j, const matrix m[], void *arguments, int64_t budget);
    /* Runs on the job's devices. In a job with none it runs on the host, from where j->done says.
     */
    void (*run)(job *j, const matrix m[], void *arguments);
    /* Optional: why host arrays are better left on the host, or NULL. */
    const char *(*why_host)(const settings *s, const matrix m[]);
} algorithm;

#endif
