/* An array of the caller's: where it lives, and a copy of it that the host can work on. */
#ifndef TILE_API_OPERAND_H
#define TILE_API_OPERAND_H

#include "runtime/tiled_job.h"

typedef struct {
    memory_kind kind;
    const backend *backend; /* NULL for pageable memory */
    int ordinal;
} location;

typedef struct {
    view array;
    location place;
    bool triangle; /* only the lower triangle is ours */
    bool settled; /* a tile_matrix's: no other device joins in, and no stream of the caller's writes
                     it */
    /* If set, the entries are this matrix's, on several devices, and `array` is only their shape.
     */
    const tile_matrix *dealt;
} operand;

location tl_locate(const void *address);

static inline bool is_on_device(location place) {
    return place.kind == MEMORY_DEVICE || place.kind == MEMORY_MANAGED;
}

static inline bool is_same_device(location a, location b) {
    return is_on_device(a) && is_on_device(b) && a.backend == b.backend && a.ordinal == b.ordinal;
}

/* The member of the team that holds the place, or -1. */
int tl_holder(const team *members, location place);
/* The array as the home of a job on `members`, one of which holds it if it is on a device. */
home tl_home_of(operand o, const team *members);
/* Managed memory that its device could not hold at once is better staged like any host array. */
int tl_demote_if_oversized(operand *o);

/* A blocking copy between any two places, which needs no memory of its own. */
int tl_copy_now(operand to, operand from);
/* The array itself if the host's BLAS can address it, and otherwise a copy. */
int tl_borrow(operand o, operand *on_host);
/* Ends the loan, and if asked to writes the copy back. */
int tl_give_back(operand o, operand on_host, bool changed);

#endif
