/* The moduli of emulated arithmetic, and the constants of each. Kernels evaluate them as they are
 * compiled, so that they take no registers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __CUDACC__
#define EVERYWHERE static inline __host__ __device__
#define FOLDED constexpr
#else
#define EVERYWHERE static inline
#define FOLDED
#endif

enum {
    MODULI_SINGLE = 7,
    MODULI_DOUBLE = 14,
    MODULI_DOUBLE_COMPLEX = 15, /* whose moduli are smaller */
    MOST_MODULI = 16,           /* which a guard may ask for */
    WEIGHT_LIMBS = 4
};

/* One modulus and its constants. In a complex system, r is a square root of -1. */
typedef struct {
    uint32_t value;
    uint32_t one, inverse_root; /* the multipliers of 1 and 1 / r */
    /* Byte i has 256^i, and for an imaginary part r 256^i, modulo the value. */
    uint32_t powers[2][2];
    /* What undoes the flipped sign bits of an entry, for each plane, and of a sum. */
    uint32_t entry_bias[2], sum_bias;
    uint32_t weight[WEIGHT_LIMBS]; /* 1 / value as a 128-bit fraction, lowest limb first */
} modulus;

/* 2^32 factor / value, rounded up. */
EVERYWHERE FOLDED uint32_t multiplier_of(uint32_t factor, uint32_t value) {
    return (uint32_t)((((uint64_t)factor << 32) + value - 1) / value);
}

EVERYWHERE FOLDED modulus modulus_at(bool is_complex, int index) {
    /* The largest pairwise coprime numbers up to 256, and odd ones that have an r. */
    const uint32_t coprimes[2][MOST_MODULI] = {
        {256, 255, 253, 251, 247, 241, 239, 233, 229, 227, 223, 217, 211, 199, 197, 193},
        {241, 233, 229, 221, 205, 197, 193, 181, 173, 157, 149, 137, 113, 109, 101, 97}};
    const uint32_t value = coprimes[is_complex][index];
    uint32_t root = 0;
    while (is_complex && root * root % value != value - 1)
        root++;
    /* Half the value centres a residue. The multiples of it keep the sums positive. */
    const uint32_t sign = (uint32_t)((UINT64_C(1) << 63) % value), turned = sign * root % value;
    modulus m = {
        value,
        multiplier_of(1, value),
        multiplier_of((value - root) % value, value),
        {{0}},
        {value / 2 + 2 * value - sign - turned, value / 2 + (8 * 255 + 1) * value - sign + turned},
        value - (1U << 31) % value,
        {0}};
    for (uint32_t byte = 0, power = 1; byte < 8; byte++, power = power * 256 % value) {
        m.powers[0][byte / 4] |= power << byte % 4 * 8;
        m.powers[1][byte / 4] |= power * root % value << byte % 4 * 8;
    }
    uint64_t remainder = 1;
    for (int limb = WEIGHT_LIMBS - 1; limb >= 0; limb--) {
        m.weight[limb] = (uint32_t)((remainder << 32) / value);
        remainder = (remainder << 32) % value;
    }
    return m;
}
