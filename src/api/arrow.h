/* The arguments that give a block-tridiagonal matrix with a border. */
#pragma once

#include "core/envelope.h"

/* An array and its leading dimension for each part, in the order of the arguments. */
typedef struct {
    struct {
        const void *data;
        int64_t ld;
    } parts[ENVELOPE_PARTS];
} arrow_argument;

static inline arrow_argument arrow(const void *a, int64_t lda, const void *e, int64_t lde,
                                   const void *f, int64_t ldf, const void *t, int64_t ldt) {
    return (arrow_argument){{{a, lda}, {e, lde}, {f, ldf}, {t, ldt}}};
}
