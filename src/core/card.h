/* What a card reports about itself, and what follows for its speed. */
#pragma once

#include "core/settings.h"

/* The card that the thresholds were measured on, and that simulated devices pass for. */
extern const card tl_h100;

/* The order from which a host array is worth sending to the card. */
int64_t tl_crossover(const card *c, element type);
/* The order from which a factorization gains from the mode's arithmetic, or INT64_MAX. */
int64_t tl_smallest_emulated(const card *c, element type, math_mode math);
/* Whether that may be so at this order, on some card. */
bool tl_may_emulate(math_mode math, int64_t n);
/* That order for an array in host memory, whose copies can hide the gain. */
int64_t tl_smallest_emulated_from_host(const card *c, element type, math_mode math, bool pinned);
/* The size 1 / (1/m + 1/n + 1/k) from which emulation gains in a product of unpacked factors. */
int64_t tl_smallest_emulated_product(const card *c, element type, math_mode math);

typedef struct {
    view shape;
    math_mode math;
    int leader; /* the card that holds the array, or NO_DEVICE */
    bool every_card;
    memory_kind memory; /* of the array */
} demand;

typedef struct {
    int count, places[MAX_DEVICES];
    double flops, rates[MAX_DEVICES]; /* a second, at their peak: together, and each */
} card_choice;

/* Chooses the cards that should serve, best first. It depends on nothing but its arguments. */
card_choice tl_choose_cards(const card cards[], int count, demand d);
