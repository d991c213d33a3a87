/* Which device gets each block row. Work grows or shrinks smoothly from row to row, so rows are
 * dealt back and forth, and the last row ends a round. A faster device takes more turns.
 *
 *     3 equal devices, 8 blocks         1 0 | 0 1 2 2 1 0
 *     device 0 twice as fast as 1       1 0 | 0 1 0 0 1 0  */
#pragma once

#include "core/view.h"

enum { MAX_DEVICES = 16, DEVICE_BITS = 4 };

/* Owners that repeat. Bit i of word k is bit k of the owner of block i. */
typedef struct {
    int64_t period;
    uint64_t owners[DEVICE_BITS];
} deal;

/* Deals so many blocks to `parts` devices, in proportion to their rates. Rates of 0 are equal. */
deal tl_deal(int parts, const double rates[], int64_t blocks);
/* The rate of all the devices together, which is held back by the one that finishes last. */
double tl_dealt_rate(int parts, const double rates[], int64_t blocks);

static inline int deal_owner(const deal *d, int64_t block) {
    int owner = 0;
    for (int k = 0; k < DEVICE_BITS; k++)
        owner |= (int)(d->owners[k] >> block % d->period & 1) << k;
    return owner;
}

/* How many of the indices before `end` a part holds, with blocks of `nb`. */
static inline int64_t deal_count(const deal *d, int64_t end, int64_t nb, int part) {
    uint64_t own = UINT64_MAX >> (64 - d->period);
    for (int k = 0; k < DEVICE_BITS; k++)
        own &= part >> k & 1 ? d->owners[k] : ~d->owners[k];
    const int64_t blocks = end / nb, place = blocks % d->period;
    const int64_t whole = blocks / d->period * __builtin_popcountll(own) +
                          __builtin_popcountll(own & ((UINT64_C(1) << place) - 1));
    return whole * nb + (own >> place & 1 ? end % nb : 0);
}

static inline bool deals_are_equal(const deal *a, const deal *b) {
    return !__builtin_memcmp(a, b, sizeof *a);
}
