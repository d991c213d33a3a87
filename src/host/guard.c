/* SAMPLE and GUARD, for simulated devices. core/guard.h has the arithmetic. */
#include "core/guard.h"

#include "core/number.h"
#include "host/kernels.h"

typedef union {
    float value;
    uint32_t bits;
} float_bits;

static row_sample *sample_at(view samples, int64_t row) {
    return (void *)view_at(samples, row, 0);
}

void tl_host_sample(const sample_args *work) {
    for (int64_t i = 0; i < work->a.rows; i++) {
        const double scale = view_real(work->scales, i, 0);
        row_sample *sample = sample_at(work->samples, i);
        sample_sums sums = {0};
        for (int place = 0; place < SAMPLE_COLUMNS; place++) {
            const int col = sampled_column(place, (int)work->a.cols);
            const number x = col < work->a.cols && scale > 0
                                 ? weighted_entry(work->a, work->weights, i, col)
                                 : (number){0};
            const double magnitude = scale > 0 ? hypot(x.re / scale, x.im / scale) : 0;
            sample->magnitudes[place] = (uint16_t)((float_bits){(float)magnitude}.bits >> 16);
            sums = (sample_sums){sums.plain + magnitude, sums.squares + magnitude * magnitude};
        }
        sample->sum =
            bound_on_sum(sums, scale, view_real(work->sizes, i, 0), work->later, work->slack);
    }
}

static bool rows_pass(const row_sample *a, const row_sample *b, float limit) {
    float product = 0;
    for (int place = 0; place < SAMPLE_COLUMNS; place++) {
        product += (float_bits){.bits = (uint32_t)a->magnitudes[place] << 16}.value *
                   (float_bits){.bits = (uint32_t)b->magnitudes[place] << 16}.value;
        if (passes_guard(product, a->sum, b->sum, limit))
            return true;
    }
    return false;
}

void tl_host_guard(const guard_args *work) {
    guard_state *state = (void *)work->state.data;
    for (int64_t i = 0; i < work->a.rows; i++)
        for (int64_t j = 0;
             j < (work->lower ? min64(i + 1, work->b.rows) : work->b.rows) && !state->refused; j++)
            if (!rows_pass(sample_at(work->a, i), sample_at(work->b, j), work->limit))
                *state = (guard_state){1, state->refused_flops + work->flops};
}
