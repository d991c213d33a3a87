#include "core/deal.h"

#include <math.h>

enum { MOST_TURNS = 32 };

/* A longer round leaves a larger part of one over, so it must be this much faster. */
static const double least_gain = 1.05;

/* The way out. The way back is its mirror image. */
typedef struct {
    int length, turns[MOST_TURNS];
    double rate;
} half_round;

/* Each device has one turn, and then each turn goes to the one that would finish it first. */
static half_round half_of(int parts, const double rates[], int length) {
    half_round half = {.length = length};
    int taken[MAX_DEVICES] = {0};
    double seconds = 0;
    for (int turn = 0; turn < length; turn++) {
        int next = turn < parts ? turn : 0;
        for (int d = 1; d < parts && turn >= parts; d++)
            next = (taken[d] + 1) * rates[next] < (taken[next] + 1) * rates[d] ? d : next;
        seconds = fmax(seconds, ++taken[next] / (rates[next] > 0 ? rates[next] : 1));
    }
    /* Each device's turns are spread evenly, so that any stretch of rows is fairly shared. */
    for (int turn = 0, given[MAX_DEVICES] = {0}; turn < length; turn++) {
        int next = 0;
        for (int d = 1; d < parts; d++)
            next = (2 * given[d] + 1) * taken[next] < (2 * given[next] + 1) * taken[d] ? d : next;
        given[half.turns[turn] = next]++;
    }
    half.rate = length / seconds;
    return half;
}

static half_round best_half(int parts, const double rates[], int64_t blocks) {
    half_round best = half_of(parts, rates, parts);
    for (int length = parts + 1; rates[0] > 0 && length <= min64(MOST_TURNS, blocks / 2);
         length++) {
        const half_round longer = half_of(parts, rates, length);
        best = longer.rate > least_gain * best.rate ? longer : best;
    }
    return best;
}

double tl_dealt_rate(int parts, const double rates[], int64_t blocks) {
    return best_half(parts, rates, blocks).rate;
}

deal tl_deal(int parts, const double rates[], int64_t blocks) {
    if (parts < 2)
        return (deal){.period = 1};
    const half_round half = best_half(parts, rates, blocks);
    deal d = {.period = 2 * (int64_t)half.length};
    for (int64_t turn = 0; turn < d.period; turn++) {
        const uint64_t owner = (uint64_t)half.turns[min64(turn, d.period - 1 - turn)];
        for (int k = 0; k < DEVICE_BITS; k++)
            d.owners[k] |= (owner >> k & 1) << (turn + blocks) % d.period;
    }
    return d;
}
