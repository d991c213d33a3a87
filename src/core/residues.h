/* The arithmetic of TILE_MATH=emulated, shared by the CUDA kernels and the simulated device: a
 * scaled entry becomes INT8 residues, and the residues of a dot product become a number again.
 * docs/internals/emulation.md has the method and the proof.
 *
 * A real entry has one plane of residues for each modulus. A complex one, a + bi, has two: a + rb
 * and a - rb, where r^2 = -1 modulo the modulus. Conjugation swaps them. */
#pragma once

#include "core/moduli.h"
#include "core/view.h"

#include <math.h>

enum {
    /* Sums of this many products of residues are exact in INT32. */
    LONGEST_EXACT_SUM = (1 << 17) - 1,
    /* INT8 products need each row of residues to start on a multiple of this. */
    RESIDUE_ALIGNMENT = 16
};

/* The constants of a set of moduli. The second index, or the only one of the last three arrays, is
 * how many of the moduli are used. M is their product. */
typedef struct {
    modulus moduli[MOST_MODULI];
    /* Multipliers of the inverse of M / value, halved where two planes are added. */
    uint32_t cofactors[MOST_MODULI][MOST_MODULI + 1];
    double product[MOST_MODULI + 1];
    double root[MOST_MODULI + 1]; /* a power of two near sqrt(M): the integer for a row's scale */
    /* Two rows of integers cannot wrap if the product of their norms is at most this. */
    float limit[MOST_MODULI + 1];
} residue_system;

/* A sum, modulo 1, of residues times their weights. */
typedef struct {
    uint64_t limb[WEIGHT_LIMBS];
} residue_sum;

#ifdef __cplusplus
extern "C" {
#endif

const residue_system *tl_residue_system(element type);
/* How many moduli match the type's precision. */
int tl_full_moduli(element type);
/* The largest norm to scale a row to. It leaves room for rounding errors. */
double tl_residue_reach(element type, int moduli);

#ifdef __cplusplus
}
#endif

static inline int planes_of_modulus(element type) {
    return element_is_complex(type) ? 2 : 1;
}

/* A row's scale is a power of two just above `size`. Zero, Inf and NaN stand for themselves. */
EVERYWHERE double residue_scale(double size) {
    if (size == 0 || isnan(size))
        return size;
    return size >= 0x1p1022 ? (double)INFINITY : fmax(0x1p-1022, ldexp(2.0, ilogb(size)));
}

/* Returns noise from -1/2 to 1/2 for one part of an entry. Added before rounding, it makes the
 * errors of a sum independent whatever the data. The mixing is SplitMix64's. Seed 0 gives none. */
EVERYWHERE double residue_dither(uint32_t seed, int64_t row, int64_t col, int part) {
    uint64_t bits = (((uint64_t)seed << 32 | (uint64_t)row) * 0x9e3779b97f4a7c15U) ^ (uint64_t)col;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return seed ? (int32_t)(uint32_t)((bits ^ bits >> 31) >> 32 * part) * 0x1p-32 : 0;
}

/* The fewest moduli that fix the product of two rows of integers with these norms. */
EVERYWHERE int residue_count(const residue_system *system, int moduli, float row_norm,
                             float col_norm) {
    while (moduli > 0 && row_norm * col_norm <= system->limit[moduli - 1])
        moduli--;
    return moduli;
}

/* Converts a rounded entry, or gives 0 if it is huge or NaN: its row's products then go unused. */
EVERYWHERE int64_t residue_integer(double rounded) {
    return fabs(rounded) < 0x1p63 ? (int64_t)rounded : 0;
}

EVERYWHERE uint32_t add_byte_products(uint32_t sum, uint32_t a, uint32_t b) {
#ifdef __CUDA_ARCH__
    return __dp4a(a, b, sum);
#else
    for (int shift = 0; shift < 32; shift += 8)
        sum += (a >> shift & 0xffU) * (b >> shift & 0xffU);
    return sum;
#endif
}

/* f x modulo m, for x under 2^24. The low word of the first product is the fraction f x / m. */
EVERYWHERE uint32_t residue_times(const modulus *m, uint32_t x, uint32_t multiplier) {
    return (uint32_t)((uint64_t)(uint32_t)(x * multiplier) * m->value >> 32);
}

EVERYWHERE uint32_t add_bytes_of(uint32_t sum, int64_t integer, const uint32_t powers[2]) {
    uint64_t positive = (uint64_t)integer ^ UINT64_C(1) << 63;
    return add_byte_products(add_byte_products(sum, (uint32_t)positive, powers[0]),
                             (uint32_t)(positive >> 32), powers[1]);
}

/* The residue of an entry with so many parts in one of its planes. The low byte has it, signed. */
EVERYWHERE uint32_t residue_of(const modulus *m, const int64_t entry[], int parts, int plane) {
    uint32_t sum = add_bytes_of(m->entry_bias[parts == 1 ? 0 : plane], entry[0], m->powers[0]);
    uint32_t turned = parts == 1 ? 0 : add_bytes_of(0, entry[parts - 1], m->powers[1]);
    return residue_times(m, plane ? sum - turned : sum + turned, m->one) - m->value / 2;
}

/* An INT32 dot product times its cofactor, from 0 up to the modulus. */
EVERYWHERE uint32_t residue_reduce(const modulus *m, uint32_t cofactor, int32_t sum) {
    return residue_times(
        m, add_byte_products(m->sum_bias, (uint32_t)sum ^ 1U << 31, m->powers[0][0]), cofactor);
}

/* The real or the imaginary part's residue, from those of a complex product's two planes. */
EVERYWHERE uint32_t residue_of_part(const modulus *m, uint32_t plus, uint32_t minus, int part) {
    return part ? residue_times(m, plus + m->value - minus, m->inverse_root)
                : residue_times(m, plus + minus, m->one);
}

EVERYWHERE void residue_add(const modulus *m, uint32_t residue, residue_sum *sum) {
    for (int limb = 0; limb < WEIGHT_LIMBS; limb++)
        sum->limb[limb] += (uint64_t)residue * m->weight[limb];
}

/* The dot product as a fraction of M, from -1/2 to 1/2. */
EVERYWHERE double residue_fraction(const residue_sum *sum) {
    uint64_t second = sum->limb[1] + (sum->limb[0] >> 32);
    uint64_t low = (second << 32) | (sum->limb[0] & 0xffffffffU);
    uint64_t high = sum->limb[2] + (second >> 32) + (sum->limb[3] << 32);
    /* With a signed low half, a small negative fraction suffers no cancellation. */
    high += low >> 63;
    return fma((double)(int64_t)low, 0x1p-128, (double)(int64_t)high * 0x1p-64);
}

/* The factor that turns a fraction from `count` moduli into units of the rows' scales, for rows
 * that were split for `moduli`. */
EVERYWHERE double residue_whole(const residue_system *system, int count, int moduli) {
    return system->product[count] / (system->root[moduli] * system->root[moduli]);
}

/* The dot product. The larger scale goes first, so nothing underflows unless the result does. */
EVERYWHERE double residue_value(const residue_sum *sum, double whole, double row_scale,
                                double col_scale) {
    bool row_first = row_scale > col_scale;
    return residue_fraction(sum) * whole * (row_first ? row_scale : col_scale) *
           (row_first ? col_scale : row_scale);
}
