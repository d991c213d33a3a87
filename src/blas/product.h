/* The one entry for matrix products. It alone chooses their arithmetic, and
 * it fetches whatever a device lacks of the factors, from other devices or from the host. */
#pragma once

#include "blas/arithmetic.h"

/* c += alpha a b, where c is on the job's devices. */
typedef struct {
    matrix c, a, b;
    double alpha;
    bool overwrite; /* c counts as zero, and is not read */
    /* c starts on the diagonal and is not written above it. One device holds its top square. */
    bool hermitian;
    bool herk; /* as well as that, b is the adjoint of a's top rows, and alpha is -1 */
    queue_id queue;
    const packed_operand *a_packed; /* if set, a Hermitian product may be emulated */
    /* With this as well, any product on one device may. It is the packed form of b's adjoint. */
    const packed_operand *b_packed;
    bool native; /* it is never emulated */
    /* Only if tl_emulates_square: a is a triangle with its zeros, and b is c itself. */
    bool triangular, upper;
} product;

void tl_product(job *j, product p);
/* Whether one device holds the whole product and would emulate it in one piece. It then fills both
 * bulk queues, and if it is Hermitian, it may be of any size. */
bool tl_emulates_whole(const job *j, const product *p);
/* Does that if so, and returns what is left to do, which has no depth unless a guard refused. */
product tl_emulate_whole(job *j, product p);

/* Gives `m` to each device that has some of `beside`: itself where it is, and elsewhere a copy in
 * the buffer with this index, which must hold it. */
void tl_fetch(job *j, view local[MAX_DEVICES], matrix m, matrix beside, int buffer, queue_id queue);
/* The two buffers that a queue reads from. `step` alternates them with the other bulk queue's. */
int tl_left_buffer(queue_id queue, int64_t step);
int tl_right_buffer(queue_id queue, int64_t step);
/* The order of the largest square that a buffer holds. */
int64_t tl_buffer_order(const job *j, element type);
/* How many rows or columns of this length a buffer holds. */
int64_t tl_lines_in_buffer(const job *j, element type, int64_t length);
/* The bytes of a buffer that holds a tile, and a row of tiles `depth` long if `budget` allows. */
int64_t tl_buffer_bytes(const job *j, element type, int64_t depth, int64_t budget);
