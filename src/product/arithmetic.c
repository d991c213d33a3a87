/* Which arithmetic a job's products get, and why. */
#include "core/card.h"
#include "core/residues.h"
#include "product/product.h"

arithmetic tl_native_because(const char *reason) {
    return (arithmetic){.why_native = reason};
}

/* Rounding to integers gets half of the tolerance. The steps in floating point need the other half,
 * and cannot be held to less than n units of roundoff. */
static arithmetic emulation_within(double tolerance, view shape) {
    const bool single = element_is_single(shape.type);
    const double allowed = tolerance / 2,
                 in_floating_point = (double)shape.rows * (single ? 0x1p-24 : 0x1p-53);
    arithmetic a = {.moduli = single ? MODULI_SINGLE : MODULI_DOUBLE};
    while (allowed >= in_floating_point && a.moduli > FEWEST_MODULI &&
           tl_residue_error(tl_residue_system(a.moduli - 1), shape.rows) <= allowed)
        a = (arithmetic){.moduli = a.moduli - 1, .coarse = true};
    return a;
}

arithmetic tl_choose_arithmetic(const job *j, math_mode math, view shape) {
    if (math == MATH_NATIVE || math == MATH_TF32 || !j->plan.devices)
        return (arithmetic){.tf32 = math == MATH_TF32 && j->plan.devices};
    if (j->graph.asynchronous) /* the scales come from a diagonal that the host must wait for */
        return tl_native_because("the call is asynchronous");
    if (element_is_complex(shape.type))
        return tl_native_because("complex arithmetic is not emulated");
    if (math == MATH_EMULATED && shape.rows < tl_smallest_emulated(j->card, shape.type))
        return tl_native_because("n is too small for emulation to gain on this card");
    return emulation_within(j->settings->tolerance, shape);
}

int64_t tl_tile_step(arithmetic a) {
    return a.moduli ? RESIDUE_ALIGNMENT : 1;
}

arithmetic tl_arithmetic_for_tiles(arithmetic a, view shape, int64_t nb) {
    if (a.moduli && shape.rows <= 2 * nb)
        return tl_native_because("with two panels or fewer there is no update to emulate");
    if (nb % tl_tile_step(a))
        return tl_native_because("the tile size is not a multiple of 16");
    return a;
}

const char *tl_arithmetic_name(arithmetic a) {
    return a.moduli ? "emulated" : a.tf32 ? "tf32" : "native";
}
