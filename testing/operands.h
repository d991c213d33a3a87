/* The shapes of a call's operands, and the inputs that they start with. */
#pragma once

#include "dense.h"
#include "routines.h"

/* Completes a call that has its routine, type, layout, uplo, n and k, and may have a side, a trans
 * and a count. Its options become the plainest, and its views get shapes but no data. */
routine_call new_call(routine_call c, int64_t a_padding, int64_t b_padding);

/* An operand's bytes, for the whole of a batch. */
view storage_of(const routine_call *c, operand_id which);
/* How many more to allocate for the peer. OpenBLAS up to 0.3.23, if GCC 12 built it, reads a line
 * past the array of a complex lauum. */
static inline int64_t spare_bytes(view v) {
    return view_pitch(v);
}

/* The entries (i, j) of a view with j <= i + diagonal. */
typedef struct {
    view v;
    int64_t diagonal;
} trapezoid;

/* What a call may write of an operand, in one matrix. */
trapezoid written_part(const routine_call *c, operand_id which);

/* These write inputs to views in host memory, in this order. Matrix i of a batch is like `in`, with
 * the seed `seed` + i. A factor is made by run_tile or run_peer, whose info is returned. */
void write_original(const routine_call *c, const input *in, uint64_t seed);
int write_a(const routine_call *c, int (*run)(routine_call *c), uint64_t seed);
void write_b(const routine_call *c, uint64_t seed);

/* One of a batch's lists, in host memory that the caller frees. */
view list_of(const routine_call *c, list_id which);

/* An operand as a dense matrix, and back. A triangle is a lower one with zeros beside it, and an
 * upper one is stored as its adjoint. */
dense operand_of(const routine_call *c, operand_id which);
void set_operand(const routine_call *c, operand_id which, dense m);
