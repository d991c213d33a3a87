/* tile's and LAPACKE's routines for arrays of any precision. */
#ifndef TILE_TESTING_ROUTINES_H
#define TILE_TESTING_ROUTINES_H

#include "ratios.h"

/* Calls prefix##?##name for the precision ? of `type`. */
#define FOR_TYPE(type, prefix, name, ...) FOR_KIND(type, prefix, name, name, __VA_ARGS__)
/* For routines that have another name in the complex precisions. */
#define FOR_KIND(type, prefix, symmetric, hermitian, ...)                                          \
    ((type) == ELEMENT_S   ? prefix##s##symmetric(__VA_ARGS__)                                     \
     : (type) == ELEMENT_D ? prefix##d##symmetric(__VA_ARGS__)                                     \
     : (type) == ELEMENT_C ? prefix##c##hermitian(__VA_ARGS__)                                     \
                           : prefix##z##hermitian(__VA_ARGS__))

typedef enum {
    RUN_POTRF,
    RUN_POTRS,
    RUN_POSV,
    RUN_MIXED,
    RUN_TRTRI,
    RUN_LAUUM,
    RUN_POTRI,
    RUN_POTRF_BATCHED,
    RUN_POTRS_BATCHED,
    RUN_POTRI_BATCHED,
    RUN_POTRF_VBATCHED,
    ROUTINES
} routine;

extern const char *const routine_names[];

/* One call. The matrices of a batch follow each other in memory, with no gap. */
typedef struct {
    routine routine;
    int layout;
    view a, b, x; /* the triangle of `a` is the lower one of its view */
    bool unit;
    bool one_factor; /* of a batch's solves: all its matrices are the same, and the first is used */
    int iter;
    int64_t count;
    int *infos;
    void *lists[2];            /* if set, tile gets these pointers to the batch's a and b */
    int64_t *orders, *leading; /* of mixed sizes: each matrix is a corner of its place */
} arguments;

static inline bool is_batched(routine r) {
    return r >= RUN_POTRF_BATCHED;
}

/* What the routine does to each matrix. */
static inline routine for_each_member(routine r) {
    return !is_batched(r)           ? r
           : r == RUN_POTRS_BATCHED ? RUN_POTRS
           : r == RUN_POTRI_BATCHED ? RUN_POTRI
                                    : RUN_POTRF;
}

static inline bool has_rhs(routine r) {
    return for_each_member(r) == RUN_POTRS || r == RUN_POSV || r == RUN_MIXED;
}

static inline bool takes_factor(routine r) {
    return for_each_member(r) != RUN_POTRF && r != RUN_POSV && r != RUN_MIXED;
}

/* Mixed sizes are uniform from 1 to n. */
static inline int64_t order_of_member(const arguments *c, int64_t index) {
    const uint64_t n = (uint64_t)c->a.rows;
    return (int64_t)(c->routine == RUN_POTRF_VBATCHED ? 1 + scramble((uint64_t)index) % n : n);
}

static inline view member_of_batch(view first, int64_t index) {
    return view_in_batch(first, (spacing){view_storage(first), NULL}, index);
}

/* The `uplo` under which a view's lower triangle lies in an array of this layout. */
char uplo_of(view a, int layout);

int run_tile(arguments *call);
/* Without LAPACKE's scan for NaN, so this is OpenBLAS's own time. A batch is a loop. */
int run_lapacke(arguments *call);
/* The same for potrf. */
int call_tile(view a, int layout);
int call_lapacke(view a);

/* The largest residual ratio of a call that turned `given` into `result`. `matrix` is A itself. */
double ratio_of(view matrix, const arguments *given, const arguments *result, thoroughness how);

/* A mixed solve counts as the posv that it replaces. */
double flops_of(const arguments *shape);

/* For LAPACKE: OpenBLAS up to 0.3.23, if GCC 12 built it, reads a line past a complex lauum. */
static inline int64_t spare_bytes_after_a(const arguments *c) {
    bool squares = c->routine == RUN_LAUUM || for_each_member(c->routine) == RUN_POTRI;
    return squares && element_is_complex(c->a.type) ? view_pitch(c->a) : 0;
}

#endif
