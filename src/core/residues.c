#include "core/residues.h"

#include <pthread.h>

static residue_system systems[2];

static uint32_t inverse_of(uint32_t x, uint32_t value) {
    uint32_t inverse = 1;
    while (inverse * x % value != 1)
        inverse++;
    return inverse;
}

static void build(residue_system *system, bool is_complex) {
    long double product = 1;
    for (int index = 0; index < MOST_MODULI; index++)
        system->moduli[index] = modulus_at(is_complex, index);
    for (int count = 0; count <= MOST_MODULI; count++) {
        product *= count ? system->moduli[count - 1].value : 1;
        system->product[count] = (double)product;
        system->root[count] = ldexp(1, ilogbl(product) / 2);
        system->limit[count] = (float)(0.499L * product);
    }
    for (int index = 0; index < MOST_MODULI; index++) {
        const uint32_t value = system->moduli[index].value;
        uint32_t cofactor = is_complex ? 2 : 1;
        for (int last = 0; last < MOST_MODULI; last++) {
            cofactor = last == index ? cofactor : cofactor * system->moduli[last].value % value;
            system->cofactors[index][last + 1] = multiplier_of(inverse_of(cofactor, value), value);
        }
    }
}

static void build_both(void) {
    build(&systems[0], false);
    build(&systems[1], true);
}

const residue_system *tl_residue_system(element type) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, build_both);
    return &systems[element_is_complex(type)];
}

int tl_full_moduli(element type) {
    return element_is_single(type) ? MODULI_SINGLE
           : type == ELEMENT_D     ? MODULI_DOUBLE
                                   : MODULI_DOUBLE_COMPLEX;
}

double tl_residue_reach(element type, int moduli) {
    return sqrt(0.98 * (double)tl_residue_system(type)->limit[moduli]);
}
