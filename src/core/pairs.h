/* Single precision on the floating-point tensor cores, shared by the CUDA kernels and the simulated
 * device. An entry is divided by its row's scale and split into a pair of FP16 or of TF32 numbers,
 * high + low. A product of two entries is then three products of those. The pairs lie in lines of
 * 128 bytes, and 32 columns of a row take the room of two lines in either format:
 *
 *     FP16    | 32 highs, 32 lows | unused            |
 *     TF32    | 16 highs, 16 lows | 16 highs, 16 lows |
 *
 * A complex factor has a plane of real parts and one of imaginary parts. docs/internals/auto.md has
 * the error bound. */
#pragma once

#include "core/residues.h"

enum { PAIR_GROUP = 32, PAIR_BYTES = 8, PAIR_LINE_BYTES = 128 };

/* What a row's scale becomes. Both leave room for sums of squares, and for an entry twice as large.
 */
EVERYWHERE double pair_unit(bool fp16) {
    return fp16 ? 0x1p15 : 0x1p56;
}

/* The factor from an entry to its pair. A row with no finite scale is not read from its pairs. */
EVERYWHERE double pair_factor(double scale, bool fp16) {
    return scale > 0 ? pair_unit(fp16) / scale : 0;
}

/* The number to split. One that is too large for its scale comes from a row with a bad pivot, which
 * stays bad if it is cut to FP16's largest. NaN stays NaN. */
EVERYWHERE float pair_value(double entry, double factor, bool fp16) {
    const float x = (float)(entry * factor), largest = (float)(pair_unit(fp16) * 0x1.ffcp0);
    return x > largest ? largest : x < -largest ? -largest : x;
}

/* Whether a row's pairs, or their products, could underflow where its entries would not. That takes
 * a row that is scaled down, one that is hardly scaled up, or weights that leave a float's range.
 */
EVERYWHERE bool is_too_wide_for_pairs(double norm, double least_entry) {
    return least_entry < (norm > 0x1p55   ? norm * 0x1p-54
                          : norm > 0x1p42 ? 0x1p-110
                                          : fmin(0x1p-149, norm * 0x1p-166));
}
