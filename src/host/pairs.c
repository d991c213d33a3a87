/* Products of FP16 or TF32 pairs, for simulated devices. These keep a pair as two floats, and round
 * as the tensor cores do. */
#include "core/pairs.h"

#include "core/guard.h"
#include "core/number.h"
#include "host/kernels.h"

typedef struct {
    float high, low;
} pair;

static bool is_fp16(view guard) {
    return guard.data && !((const guard_state *)(void *)guard.data)->refused;
}

/* Rounds to 11 bits, or to the step of the format's subnormal numbers. */
static float narrowed(float x, bool fp16) {
    if (x == 0 || !isfinite(x))
        return x;
    const int step = (int)max64(ilogbf(x) - 10, fp16 ? -24 : -136);
    return ldexpf(rintf(ldexpf(x, -step)), step);
}

static pair *pairs_of(const split_rows *rows, int plane, int64_t row) {
    return (void *)(view_at(rows->first_plane, row, 0) + plane * rows->plane);
}

void tl_host_split_pairs(const split_args *work) {
    const view values = work->a.values;
    const bool fp16 = is_fp16(work->guard);
    for (int64_t i = 0; i < values.rows; i++) {
        const double factor = pair_factor(view_real(work->a.scales, i, 0), fp16);
        for (int64_t k = 0; k < values.cols; k++)
            for (int plane = 0; plane < planes_of_modulus(values.type); plane++) {
                const number entry = weighted_entry(values, work->weights, i, k);
                const float x = pair_value(plane ? entry.im : entry.re, factor, fp16),
                            high = narrowed(x, fp16);
                pairs_of(&work->a, plane, i)[k] = (pair){high, narrowed(x - high, fp16)};
            }
    }
}

/* The sum of one line of pairs, rounded toward zero. */
static float line_sum(const pair *a, const pair *b, int64_t count) {
    double sum = 0;
    for (int64_t k = 0; k < count; k++)
        sum += (double)a[k].high * ((double)b[k].high + b[k].low) + (double)a[k].low * b[k].high;
    const float nearest = (float)sum;
    return fabs((double)nearest) > fabs(sum) ? nextafterf(nearest, 0) : nearest;
}

static number pair_product(const emulate_args *work, int64_t i, int64_t j) {
    const bool fp16 = is_fp16(work->guard);
    const int64_t depth = work->a.values.cols, line = fp16 ? PAIR_GROUP : PAIR_GROUP / 2;
    const int planes = planes_of_modulus(work->c.type);
    float sums[2] = {0};
    for (int64_t k = round_down(depth - 1, line); k >= 0; k -= line)
        for (int part = 0; part < planes; part++)
            for (int plane = 0; plane < planes; plane++)
                sums[part] +=
                    (part > plane ? -1.0F : 1.0F) *
                    line_sum(pairs_of(&work->a, plane, i) + k,
                             pairs_of(&work->b, plane ^ part, j) + k, min64(line, depth - k));
    const double scale = view_real(work->a.scales, i, 0) * view_real(work->b.scales, j, 0) /
                         (pair_unit(fp16) * pair_unit(fp16));
    return (number){sums[0] * scale, sums[1] * scale};
}

void tl_host_multiply_pairs(const emulate_args *work) {
    tl_host_add_terms(work, pair_product);
}
