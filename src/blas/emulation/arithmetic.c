/* Which arithmetic a job's products get, and why. */
#include "blas/emulation/emulation.h"
#include "core/card.h"
#include "core/residues.h"

arithmetic tl_native_because(const char *reason) {
    return (arithmetic){.why_native = reason};
}

static arithmetic emulation_by(element type, int moduli, double reach) {
    return (arithmetic){moduli, moduli * planes_of_modulus(type) + 1,
                        tl_residue_system(type)->root[moduli] / reach,
                        .tf32 = type == ELEMENT_S ? TF32_FAITHFUL : TF32_NONE,
                        .coarse = moduli < tl_full_moduli(type)};
}

arithmetic tl_full_emulation(element type) {
    return emulation_by(type, tl_full_moduli(type), tl_residue_reach(type, tl_full_moduli(type)));
}

/* Chooses the fewest moduli that meet a tolerance. The steps in floating point take n units of
 * roundoff, and dithered rounding gets the rest. In steps of h it errs by more than 10.6 h + 2 n
 * h^2 with probability 2^-80: see docs/internals/emulation.md. */
static arithmetic emulation_within(double tolerance, view shape) {
    const double n = (double)shape.rows, deviations = 10.6;
    const double in_floating_point = n * (element_is_single(shape.type) ? 0x1p-24 : 0x1p-53);
    if (tolerance >= 2 * in_floating_point) {
        const double allowed = tolerance - in_floating_point;
        const double step =
            2 * allowed / (deviations + sqrt(deviations * deviations + 8 * n * allowed));
        const double reach = 2 / step; /* a scale may be twice what the norm calls for */
        for (int moduli = 1; moduli < tl_full_moduli(shape.type); moduli++)
            if (reach + sqrt(2 * n) <= tl_residue_reach(shape.type, moduli))
                return emulation_by(shape.type, moduli, reach);
    }
    return tl_full_emulation(shape.type);
}

arithmetic tl_choose_arithmetic(const job *j, math_mode math, view shape) {
    if (math == MATH_NATIVE || math == MATH_TF32 || !j->plan.devices)
        return (arithmetic){.tf32 = math == MATH_TF32 && j->plan.devices ? TF32_LOSSY : TF32_NONE};
    if (math == MATH_EMULATED && shape.rows < tl_smallest_emulated(j->card, shape.type))
        return tl_native_because("n is too small for emulation to gain on this card");
    return emulation_within(j->settings->tolerance, shape);
}

arithmetic tl_arithmetic_for_array(const job *j, math_mode math, matrix a) {
    const arithmetic best = tl_choose_arithmetic(j, math, a.shape);
    const bool pinned = a.place.kind == MEMORY_PINNED;
    if (best.moduli && math == MATH_EMULATED && a.device == NO_DEVICE &&
        a.shape.rows < tl_smallest_emulated_from_host(j->card, a.shape.type, pinned))
        return tl_native_because("at this n the copies of a host array set the time");
    return best;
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

void tl_plan_packing(job *j, view whole, int64_t width, int64_t rows, int64_t budget) {
    j->plan.arithmetic =
        tl_arithmetic_for_tiles(tl_choose_arithmetic(j, j->settings->math, whole), whole, width);
    tl_plan_product_scratch(j, rows, budget);
}

void tl_give_up_packing(job *j) {
    if (tl_job_packs(j))
        j->plan.arithmetic = tl_native_because("the residues do not fit beside the tiles");
}

static bool has_emulated(const job *j) {
    return j->plan.arithmetic.moduli || j->splits;
}

const char *tl_arithmetic_name(const job *j) {
    return has_emulated(j) ? "emulated" : j->plan.arithmetic.tf32 ? "tf32" : "native";
}

const char *tl_why_native(const job *j) {
    return has_emulated(j) ? NULL : j->plan.arithmetic.why_native;
}
