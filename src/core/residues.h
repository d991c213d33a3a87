/* The arithmetic of TILE_MATH=emulated, shared by the CUDA kernels and the simulated device: a
 * scaled entry becomes INT8 residues, and the residues of a dot product become a number again.
 * docs/emulation.md has the method and the proof. */
#ifndef TILE_CORE_RESIDUES_H
#define TILE_CORE_RESIDUES_H

#include <math.h>
#include <stdint.h>

#ifdef __CUDACC__
#define EVERYWHERE static inline __host__ __device__
#else
#define EVERYWHERE static inline
#endif

enum {
    FEWEST_MODULI = 3,
    MODULI_SINGLE = 7,
    MODULI_DOUBLE = 14,
    /* Sums of this many products of residues are exact in INT32. */
    LONGEST_EXACT_SUM = (1 << 17) - 1,
    /* INT8 products need each row of residues to start on a multiple of this. */
    RESIDUE_ALIGNMENT = 16,
    WEIGHT_LIMBS = 4
};

typedef struct {
    uint32_t modulus;
    uint32_t inverse; /* 2^32 / modulus, rounded down */
    uint32_t bias;    /* the last multiple of the modulus up to 2^31 */
} reducer;

typedef struct {
    int count;
    reducer reducers[MODULI_DOUBLE];
    double reciprocal[MODULI_DOUBLE];
    /* ((M / m)^-1 mod m) / m as a 128-bit fraction, lowest limb first. */
    uint32_t weight[MODULI_DOUBLE][WEIGHT_LIMBS];
    /* M, the product of the moduli, is mantissa * root^2 with root a power of two. */
    double mantissa, root;
    /* A scaled row whose sum of squares is at most this cannot wrap, even once it is rounded. */
    double limit;
} residue_system;

/* Adds up, modulo 1, the residues times their weights. */
typedef struct {
    uint64_t limb[WEIGHT_LIMBS];
} residue_sum;

#ifdef __cplusplus
extern "C" {
#endif

const residue_system *tl_residue_system(int moduli);
/* A bound on what rounding to integers adds to a sum of `depth` products, over sqrt(a(i,i) a(j,j)).
 */
double tl_residue_error(const residue_system *system, int64_t depth);
/* The power of two that scales the row of L whose diagonal entry in A is `diagonal`. */
double tl_residue_scale(const residue_system *system, double diagonal);

#ifdef __cplusplus
}
#endif

/* Rounds a scaled entry. One that is too large or NaN becomes 0: the guard reports its row. */
EVERYWHERE double residue_integer(double entry, double scale) {
    double integer = rint(entry * scale);
    return fabs(integer) < 0x1p56 ? integer : 0.0;
}

/* `integer` modulo one modulus, from -128 to 127. */
EVERYWHERE int residue_of(const residue_system *system, int index, double integer) {
    const double shift = 0x1.8p52; /* adding it rounds to an integer */
    int modulus = (int)system->reducers[index].modulus;
    double quotient = fma(integer, system->reciprocal[index], shift) - shift;
    int residue = (int)fma(-quotient, (double)modulus, integer);
    if (residue > 127)
        return residue - modulus;
    return residue < -128 ? residue + modulus : residue;
}

/* An INT32 dot product modulo one modulus, from 0 to 255. */
EVERYWHERE uint32_t residue_reduce(reducer by, int32_t sum) {
    uint32_t positive = (uint32_t)sum + by.bias;
    uint32_t residue = positive - (uint32_t)((uint64_t)positive * by.inverse >> 32) * by.modulus;
    uint32_t less = residue - by.modulus; /* the quotient may be one short */
    return less < residue ? less : residue;
}

EVERYWHERE void residue_add(const residue_system *system, int index, uint32_t residue,
                            residue_sum *sum) {
    for (int limb = 0; limb < WEIGHT_LIMBS; limb++)
        sum->limb[limb] += (uint64_t)residue * system->weight[index][limb];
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

/* What turns a fraction back into a row's own units. A power of two near sqrt(a(i,i)). */
EVERYWHERE double residue_unit(const residue_system *system, double scale) {
    return system->root / scale;
}

EVERYWHERE double residue_subtract(const residue_system *system, double entry,
                                   const residue_sum *sum, double row_unit, double col_unit) {
    return fma(-residue_fraction(sum) * system->mantissa * row_unit, col_unit, entry);
}

#endif
