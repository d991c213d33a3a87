/* The guard of TILE_MATH=auto, shared by the CUDA kernels and the simulated device. It proves that
 * rounding two factors to a fixed step costs each entry of their product less than BLAS allows.
 * docs/internals/auto.md has the proof.
 *
 * Each row gives a sample: the magnitudes of some entries, and a bound on the sum of them all. Both
 * are in units of the row's scale. */
#pragma once

#include "core/residues.h"

enum { SAMPLE_COLUMNS = 512, SAMPLE_RUN = 32 };

typedef struct {
    uint16_t magnitudes[SAMPLE_COLUMNS]; /* in bfloat16, rounded down */
    float sum;
    float unused[3]; /* so that the next sample starts on 16 bytes */
} row_sample;

/* What the guards of one job have found on one device. */
typedef struct {
    int refused;          /* by the latest */
    double refused_flops; /* by all so far */
} guard_state;

/* The column at a place of the sample, which may be past the last. Runs are spread evenly. */
EVERYWHERE int sampled_column(int place, int cols) {
    const int spread = (cols - SAMPLE_RUN) / (SAMPLE_COLUMNS / SAMPLE_RUN - 1);
    return place / SAMPLE_RUN * (spread > SAMPLE_RUN ? spread : SAMPLE_RUN) + place % SAMPLE_RUN;
}

/* The sums of a sample's magnitudes and of their squares. */
typedef struct {
    double plain, squares;
} sample_sums;

/* Bounds the sum of a row's magnitudes, in units of its scale. `size` is that sum already, unless
 * the row has `later` entries that are not known yet. It is then the norm that the row will have,
 * give or take `slack` times its square. A row of zeros passes any guard, and a NaN none. */
EVERYWHERE float bound_on_sum(sample_sums known, double scale, double size, double later,
                              double slack) {
    if (scale == 0 || !isfinite(scale))
        return scale == 0 ? -INFINITY : NAN;
    size /= scale;
    return (float)(later > 0
                       ? known.plain + sqrt(later * (size * size * (1 + slack) - known.squares))
                       : size);
}

/* Whether an entry is safe, given the product of its two rows' samples. */
EVERYWHERE bool passes_guard(float product, float row_sum, float col_sum, float limit) {
    return product >= limit * (row_sum + col_sum);
}
