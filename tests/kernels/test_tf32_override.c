/* NVIDIA_TF32_OVERRIDE=1 makes cuBLAS round single precision to TF32, unless it is told not to. */
#include "equations.h"

#include <stdlib.h>

/* The order is past that of one launch, so cuBLAS makes the updates. */
TEST(a_factor_keeps_its_digits) {
    assert_factors((recipe){ELEMENT_S, 10000, .kind = MATERN, .memory = MEMORY_DEVICE});
    set("TILE_NB", "256");
    assert_factors((recipe){ELEMENT_C, 1500, .kind = MATERN, .memory = MEMORY_DEVICE});
}

/* syrk of this shape goes to cuBLAS's own routine. */
TEST(so_do_products_and_solves) {
    static const int equations[] = {SYRK, TRMM, TRSM, ADJOINT};
    for (uint64_t seed = 1, round = 0; round < 16; round++) {
        scenario s = random_scenario(&seed, 1088, 576);
        s.first.type = s.second.type = round / 4 % 2 ? ELEMENT_C : ELEMENT_S;
        s.first.padding = s.second.padding = 0;
        check_equation(equations[round % 4], s);
    }
}

int main(int argc, char **argv) {
    setenv("NVIDIA_TF32_OVERRIDE", "1", 1);
    choose_devices(argc, argv);
    return run_suite();
}
