#include "core/residues.h"

#include <pthread.h>

/* The largest pairwise coprime numbers up to 256. */
static const int32_t coprimes[MODULI_DOUBLE] = {256, 255, 253, 251, 247, 241, 239,
                                                233, 229, 227, 223, 217, 211, 199};

static residue_system systems[MODULI_DOUBLE + 1];

static int32_t inverse_of_cofactor(int count, int index) {
    int32_t modulus = coprimes[index];
    int32_t cofactor = 1;
    for (int other = 0; other < count; other++)
        if (other != index)
            cofactor = cofactor * coprimes[other] % modulus;
    int32_t inverse = 1;
    while (inverse * cofactor % modulus != 1)
        inverse++;
    return inverse;
}

static void build(residue_system *system, int count) {
    long double product = 1;
    system->count = count;
    for (int index = 0; index < count; index++) {
        uint64_t modulus = (uint64_t)coprimes[index];
        uint64_t remainder = (uint64_t)inverse_of_cofactor(count, index);
        for (int limb = WEIGHT_LIMBS - 1; limb >= 0; limb--) {
            system->weight[index][limb] = (uint32_t)((remainder << 32) / modulus);
            remainder = (remainder << 32) % modulus;
        }
        system->reducers[index] =
            (reducer){(uint32_t)modulus, (uint32_t)((UINT64_C(1) << 32) / modulus),
                      (uint32_t)((UINT64_C(1) << 31) / modulus * modulus)};
        system->reciprocal[index] = 1.0 / coprimes[index];
        product *= coprimes[index];
    }
    system->root = ldexp(1, ilogbl(product) / 2);
    system->mantissa = (double)product / (system->root * system->root);
    system->limit = 0.499 * (double)product;
}

static void build_all(void) {
    for (int count = FEWEST_MODULI; count <= MODULI_DOUBLE; count++)
        build(&systems[count], count);
}

const residue_system *tl_residue_system(int moduli) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, build_all);
    return &systems[moduli];
}

/* It leaves room for the rounding errors in a row of a positive definite matrix. */
static const double margin = 0.98;

double tl_residue_error(const residue_system *system, int64_t depth) {
    double first_order = 2 * sqrt((double)depth / (margin * system->limit));
    return first_order + first_order * first_order / 4;
}

double tl_residue_scale(const residue_system *system, double diagonal) {
    return ldexp(1, ilogb(sqrt(margin * system->limit) / sqrt(diagonal)));
}
