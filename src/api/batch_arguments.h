/* The arguments that say where a batch's matrices are, taken as in call.h. */
#pragma once

#include "api/call.h"

/* One operand of a batch. `data` is an array of pointers to its matrices, or else the first. */
typedef struct {
    const void *data;
    int64_t ld, stride;
    bool listed;
} batch_argument;

static inline batch_argument listed(const void *list, int64_t ld) {
    return (batch_argument){list, ld, 0, true};
}

static inline batch_argument strided(const void *first, int64_t ld, int64_t stride) {
    return (batch_argument){first, ld, stride, false};
}

/* Checks the count early, since the other checks need it. It is the last argument, `place`. */
void tl_look_ahead_to_count(call *c, int64_t count, int place);
/* Makes the batch's operand number `index`, and returns where its matrices are. */
location tl_take_matrices(call *c, const char *name, batch_argument given, view shape,
                          batch_args *batch, int index);
/* Takes the result for each matrix, and returns where the batch is. `place` is the matrices'. */
location tl_take_infos(call *c, const char *name, void *infos, batch_args *batch, location place);
/* Refuses argument number `place` unless a and b are both on the host, or both on one device. */
void tl_require_one_memory(call *c, const batch_args *batch, location of_a, location of_b,
                           int place);

/* Runs a batch whose arguments are checked. `seen` has its mixed sizes in host memory. */
int tl_finish_batch(call *c, const batch_args *batch, mixed_sizes seen, location place);

/* Takes an array with an entry for each matrix. */
location tl_take_list(call *c, const char *name, const void *list, int64_t bytes);
/* Takes a list of matrices no larger than `shape`. Those whose `orders` are 0 need no address. */
operand tl_take_pointers(call *c, const char *name, char *const *list, view shape, int64_t count,
                         const int64_t *orders);
