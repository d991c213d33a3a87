/* One launch: a kernel and the regions it reads and writes, whatever their element type. */
#ifndef TILE_CORE_TASK_H
#define TILE_CORE_TASK_H

#include "core/view.h"

typedef enum {
    KERNEL_COPY,       /* out = in0, between any two memories */
    KERNEL_COPY_LOWER, /* the same for the lower triangle, within one device */
    KERNEL_ZERO,       /* out = 0 */
    KERNEL_POTRF,      /* out = its Cholesky factor */
    KERNEL_TRSM,       /* out = out * in0^-H, with in0 lower triangular */
    KERNEL_HERK,       /* out -= in0 * in0^H, in the lower triangle */
    KERNEL_GEMM,       /* out -= in0 * in1^H */
    KERNEL_SPLIT,      /* out = the residues of in0, its rows scaled by in1 */
    KERNEL_EMULATE,    /* out -= A * B^T, from their residues in0, in1 and scales in2, in3 */
    KERNEL_GUARD,      /* out(i,i) = NaN where row i of in0, scaled by in1, could wrap */
    KERNEL_FILL        /* the caller's function writes out; no back end runs it */
} kernel;

enum { TASK_INPUTS = 4 };

typedef struct {
    kernel kernel;
    view out;
    view in[TASK_INPUTS];
    /* POTRF: unless it is set already, the int in `info` gets `offset` plus LAPACK's info. */
    view info;
    int64_t offset;
    /* A view of residues shows the first modulus. The others follow, `plane` bytes apart. */
    int moduli;
    int64_t plane[2];
    /* EMULATE: out starts on the diagonal, and nothing above it is written. */
    bool lower;
} task;

static inline const char *kernel_name(kernel k) {
    static const char *const names[] = {"copy", "copy lower", "zero",    "potrf", "trsm", "herk",
                                        "gemm", "split",      "emulate", "guard", "fill"};
    return names[k];
}

static inline view view_of_int(void *address) {
    view word = {(char *)address, sizeof(int), 1, sizeof(int), ELEMENT_BYTE, false};
    return word;
}

#endif
