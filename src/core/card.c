#include "core/card.h"

#include "core/residues.h"
#include "core/tuning.h"

#include <math.h>

const card tl_h100 = {9, 0, 132, 1980000, 2, LINK_NVLINK, INT64_C(80) << 30, INT64_C(80) << 30};

enum { EMULATED_ORDER_STEP = 2048 };

static double single_flops(const card *c) {
    return 2e3 * tl_tuning_for(c).fp32_cores * c->multiprocessors * c->clock_khz;
}

static double native_flops(const card *c, element type) {
    if (element_is_single(type))
        return single_flops(c);
    return single_flops(c) / c->single_to_double * (tl_tuning_for(c).double_tensor_cores ? 2 : 1);
}

/* The emulated rate. A complex product is four real ones natively, but two for each modulus. */
static double emulated_flops(const card *c, element type) {
    return emulated_share * single_flops(c) * tl_tuning_for(c).int8_to_single *
           planes_of_modulus(type) / tl_full_moduli(type);
}

static double gain_from_emulation(const card *c, element type) {
    return emulated_flops(c, type) / native_flops(c, type) - 1;
}

static int64_t in_order_steps(double order) {
    return EMULATED_ORDER_STEP * max64(1, llround(order / EMULATED_ORDER_STEP));
}

static bool takes_pairs(element type, math_mode math) {
    return math == MATH_AUTO && element_is_single(type);
}

/* Scales the H100's order: a larger gain repays the O(n^2) of splitting and rebuilding sooner. A
 * guard that the host waits for takes one step more. */
int64_t tl_smallest_emulated(const card *c, element type, math_mode math) {
    const tuning t = tl_tuning_for(c);
    const int64_t on_h100 = element_is_complex(type) ? t.smallest_emulated_complex
                            : type == ELEMENT_S      ? t.smallest_emulated_single
                                                     : t.smallest_emulated_double;
    if (takes_pairs(type, math))
        return t.gains_from_pairs ? on_h100 : INT64_MAX;
    const double gain = gain_from_emulation(c, type);
    if (gain <= 0)
        return INT64_MAX;
    const int64_t order =
        in_order_steps((double)on_h100 * gain_from_emulation(&tl_h100, type) / gain);
    return math == MATH_AUTO ? max64(SMALLEST_GUARDED, order + EMULATED_ORDER_STEP) : order;
}

bool tl_may_emulate(math_mode math, int64_t n) {
    return math == MATH_AUTO ? n >= SMALLEST_GUARDED : math != MATH_NATIVE;
}

/* A triangle goes each way, so n^2 entries are copied for n^3 / 3 flops, or 4 n^3 / 3. */
int64_t tl_smallest_emulated_from_host(const card *c, element type, math_mode math, bool pinned) {
    double entry_seconds =
        (double)element_size(type) / (pinned ? hiding_pinned_bytes : hiding_pageable_bytes);
    double order = 3 * entry_seconds * native_flops(c, type) / (element_is_complex(type) ? 4 : 1);
    return max64(tl_smallest_emulated(c, type, math), in_order_steps(order));
}

int64_t tl_smallest_emulated_product(const card *c, element type, math_mode math) {
    const tuning t = tl_tuning_for(c);
    if (takes_pairs(type, math))
        return t.gains_from_pairs ? t.smallest_paired_product : INT64_MAX;
    double gain = gain_from_emulation(c, type);
    double size = (double)t.smallest_emulated_product *
                  (math == MATH_AUTO ? guarded_size_ratio : 1) *
                  sqrt(gain_from_emulation(&tl_h100, ELEMENT_D) / fabs(gain));
    return gain > 0 ? (int64_t)fmin(size, INT32_MAX) : INT64_MAX;
}

/* A guard may refuse, so the default counts on native arithmetic. */
static double flops_for(const card *c, demand d) {
    element type = d.shape.type;
    bool emulates = d.math != MATH_NATIVE && !math_is_auto(d.math) &&
                    d.shape.rows >= tl_smallest_emulated(c, type, d.math);
    return emulates ? emulated_flops(c, type) : native_flops(c, type);
}

int64_t tl_crossover(const card *c, element type) {
    double slowdown = native_flops(&tl_h100, type) / native_flops(c, type);
    return CROSSOVER * max64(1, (int64_t)cbrt(slowdown));
}

/* Whether other programs have filled the card. It would have to stream, and is likely at work. */
static bool is_busy(const card *c, view shape) {
    double bytes = (double)shape.rows * (double)shape.rows * (double)element_size(shape.type);
    return (double)c->available < fmin(bytes + 0x1p30, (double)c->memory / 2);
}

/* Whether card a goes before card b, which is earlier in the list. */
static bool is_better(const card *a, const card *b, demand d) {
    if (is_busy(a, d.shape) != is_busy(b, d.shape))
        return is_busy(b, d.shape);
    return flops_for(a, d) != flops_for(b, d) ? flops_for(a, d) > flops_for(b, d)
                                              : a->memory > b->memory;
}

static card_choice in_order_of_merit(const card cards[], int count, demand d) {
    card_choice ranked = {.count = count};
    int first = d.leader == NO_DEVICE ? 0 : d.leader;
    for (int i = 0; i < count; i++) {
        int place = (first + i) % count, at = i;
        for (; !d.every_card && at > (d.leader != NO_DEVICE) &&
               is_better(&cards[place], &cards[ranked.places[at - 1]], d);
             at--)
            ranked.places[at] = ranked.places[at - 1];
        ranked.places[at] = place;
    }
    return ranked;
}

/* Estimates a factorization's time on so many cards. Its arithmetic, the links, the host's launches
 * and its copies of a host array all overlap, so the slowest of them decides. */
static double seconds_on(int count, double flops, link_kind link, demand d) {
    const double n = (double)d.shape.rows,
                 triangle = n * n / 2 * (double)element_size(d.shape.type);
    const double arithmetic = n * n * n / 3 * (element_is_complex(d.shape.type) ? 4 : 1) / flops /
                              (math_is_auto(d.math) ? guarded_gain : 1);
    const double copies = d.memory == MEMORY_PAGEABLE ? 2 * triangle / hiding_pageable_bytes
                          : d.memory == MEMORY_PINNED ? 2 * triangle / hiding_pinned_bytes / count
                                                      : 0;
    if (count == 1)
        return fmax(arithmetic, copies);
    /* Each card receives the others' rows. One that holds the array also deals and collects them.
     * Through the host, all cards share one path. */
    const double traffic = triangle * (count - 1) / count * (d.leader == NO_DEVICE ? 1 : 3) *
                           (link == LINK_THROUGH_HOST ? count : 1) / link_bytes[link];
    const double launches = n * count * launch_seconds_for_each_column;
    return fmax(fmax(arithmetic * (1 + count * loss_for_each_card), copies + launches), traffic) +
           seconds_for_sharing + count * seconds_for_each_card;
}

/* Takes the first so many cards, by merit, that make the call clearly shorter than fewer would. */
card_choice tl_choose_cards(const card cards[], int count, demand d) {
    card_choice chosen = in_order_of_merit(cards, count, d);
    const card *first = &cards[chosen.places[0]];
    const int64_t blocks = d.shape.rows / tl_tuning_for(first).tile_of_large;
    link_kind link = LINK_NVLINK;
    double shortest = HUGE_VAL;
    for (int i = 0; i < count; i++) {
        const card *next = &cards[chosen.places[i]];
        if (!d.every_card && is_busy(next, d.shape) && !is_busy(first, d.shape))
            break;
        chosen.rates[i] = flops_for(next, d);
        link = next->link < link ? next->link : link;
        const double flops = tl_dealt_rate(i + 1, chosen.rates, blocks);
        const double seconds = seconds_on(i + 1, flops, link, d);
        if (!i || d.every_card || seconds * least_gain_from_cards < shortest) {
            chosen.count = i + 1;
            chosen.flops = flops;
            shortest = seconds;
        }
    }
    return chosen;
}
