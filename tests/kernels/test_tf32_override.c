/* NVIDIA_TF32_OVERRIDE=1 makes cuBLAS round single precision to TF32, unless it is told not to. */
#include "fixture.h"

#include <stdlib.h>

/* The order is past that of one launch, so cuBLAS makes the updates. */
TEST(a_factor_keeps_its_digits) {
    assert_works((recipe){"potrf", ELEMENT_S, 10000, .kind = MATERN, .memory = MEMORY_DEVICE});
    set("TILE_NB", "256");
    assert_works((recipe){"potrf", ELEMENT_C, 1500, .kind = MATERN, .memory = MEMORY_DEVICE});
}

/* syrk of this shape goes to cuBLAS's own routine. */
TEST_IN_ROUNDS(products_and_solves_keep_their_digits, 16, 1) {
    recipe r = random_recipe(seed, among("syrk trmm trsm adjoint", round), 1088);
    r.k = 576;
    r.type = round / 4 % 2 ? ELEMENT_C : ELEMENT_S;
    r.padding = r.b_padding = 0;
    assert_works(r);
}

int main(int argc, char **argv) {
    setenv("NVIDIA_TF32_OVERRIDE", "1", 1);
    choose_devices(argc, argv);
    return run_suite();
}
