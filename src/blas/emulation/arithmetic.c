/* Which arithmetic a job's products get, and why. */
#include "blas/emulation/emulation.h"
#include "core/card.h"
#include "core/residues.h"

const char tl_cannot_wait[] = "an asynchronous call cannot wait for the guard";

arithmetic tl_native_because(const char *reason) {
    return (arithmetic){.why_slower = reason};
}

const char *tl_why_no_room(split_format f) {
    return tl_is_pairs(f) ? "the pairs do not fit" : "the residues do not fit";
}

arithmetic tl_native_for_memory(arithmetic a) {
    return tl_packs(a) ? tl_native_because(tl_why_no_room(a.packed)) : a;
}

static split_format residues_by(element type, int moduli, double reach) {
    return (split_format){type, moduli, moduli * planes_of_modulus(type),
                          .scale_factor = tl_residue_system(type)->root[moduli] / reach};
}

split_format tl_full_format(const job *j, math_mode math, element type) {
    if (math_is_auto(math) && element_is_single(type))
        return (split_format){type, 0, planes_of_modulus(type), 1, .guarded = true};
    split_format f =
        residues_by(type, tl_full_moduli(type), tl_residue_reach(type, tl_full_moduli(type)));
    f.guarded = math_is_auto(math);
    f.planes = f.guarded && j->graph.asynchronous ? 0 : f.planes;
    return f;
}

split_format tl_with_spare_moduli(split_format f) {
    if (!f.guarded || !f.moduli || !f.planes)
        return f;
    for (int moduli = f.moduli + 1; moduli <= MOST_MODULI; moduli++) {
        const split_format finer = residues_by(f.type, moduli, tl_residue_reach(f.type, moduli));
        f.scale_factor = fmax(f.scale_factor, finer.scale_factor);
        f.planes = finer.planes;
        f.most_moduli = moduli;
    }
    return f;
}

/* Chooses the fewest moduli that meet a tolerance. The steps in floating point take n units of
 * roundoff, and dithered rounding gets the rest. In steps of h it errs by more than 10.6 h + 2 n
 * h^2 with probability 2^-80: see docs/internals/emulation.md. */
static split_format format_within(double tolerance, view shape, split_format full) {
    const double n = (double)shape.rows, deviations = 10.6;
    const double in_floating_point = n * unit_roundoff(shape.type);
    if (!full.guarded && tolerance >= 2 * in_floating_point) {
        const double allowed = tolerance - in_floating_point;
        const double step =
            2 * allowed / (deviations + sqrt(deviations * deviations + 8 * n * allowed));
        const double reach = 2 / step; /* a scale may be twice what the norm calls for */
        for (int moduli = 1; moduli < tl_full_moduli(shape.type); moduli++)
            if (reach + sqrt(2 * n) <= tl_residue_reach(shape.type, moduli))
                return residues_by(shape.type, moduli, reach);
    }
    return full;
}

arithmetic tl_choose_arithmetic(const job *j, math_mode math, view shape) {
    if (math == MATH_NATIVE || math == MATH_TF32 || !j->plan.devices)
        return (arithmetic){.tf32 = math == MATH_TF32 && j->plan.devices ? TF32_LOSSY : TF32_NONE};
    if (!math_is_forced(math) && (!tl_may_emulate(math, shape.rows) ||
                                  shape.rows < tl_smallest_emulated(j->card, shape.type, math)))
        return tl_native_because(
            math == MATH_AUTO ? NULL : "n is too small for emulation to gain on this card");
    const split_format full = tl_full_format(j, math, shape.type);
    if (!full.planes)
        return tl_native_because(tl_cannot_wait);
    arithmetic a = {format_within(j->settings->tolerance, shape, full),
                    .tf32 = shape.type == ELEMENT_S ? TF32_FAITHFUL : TF32_NONE};
    a.coarse = a.packed.moduli < full.moduli;
    a.packed.planes += a.packed.moduli > 0;
    return a;
}

arithmetic tl_arithmetic_for_array(const job *j, math_mode math, matrix a) {
    const arithmetic best = tl_choose_arithmetic(j, math, a.shape);
    const bool pinned = a.place.kind == MEMORY_PINNED;
    if (tl_packs(best) && !math_is_forced(math) && a.device == NO_DEVICE &&
        a.shape.rows < tl_smallest_emulated_from_host(j->card, a.shape.type, math, pinned))
        return tl_native_because("at this n the copies of a host array set the time");
    return best;
}

int64_t tl_tile_step(arithmetic a) {
    return tl_packs(a) ? tl_split_step(a.packed) : 1;
}

arithmetic tl_arithmetic_for_tiles(const job *j, arithmetic a, view shape, int64_t nb) {
    if (tl_packs(a) && shape.rows <= 2 * nb)
        return tl_native_because("with two panels or fewer there is no update to emulate");
    if (nb % tl_tile_step(a))
        return tl_native_because(tl_is_pairs(a.packed) ? "the tile size is not a multiple of 32"
                                                       : "the tile size is not a multiple of 16");
    if (a.packed.guarded && !math_is_forced(j->settings->math) &&
        !tl_leaves_margin(a.packed, tl_sum_in_factor(shape.rows, nb)))
        return tl_native_because("this tile size leaves too little of the error bound");
    return a;
}

void tl_plan_packing(job *j, view whole, int64_t width, view own) {
    j->plan.arithmetic =
        tl_arithmetic_for_tiles(j, tl_choose_arithmetic(j, j->settings->math, whole), whole, width);
    tl_plan_panel_guard(j, own.rows + own.cols);
}

void tl_give_up_packing(job *j) {
    j->plan.arithmetic = tl_native_for_memory(j->plan.arithmetic);
}

static bool has_residues(const job *j) {
    return j->plan.arithmetic.packed.moduli || j->splits;
}

const char *tl_arithmetic_name(const job *j) {
    const double *flops = j->graph.flops;
    if (has_residues(j))
        return "emulated";
    if (j->plan.arithmetic.tf32 == TF32_LOSSY)
        return "tf32";
    return flops[TILE_TF32_PAIRS] + flops[TILE_FP16_PAIRS] + flops[TILE_EITHER_PAIRS] > 0
               ? "pairs"
               : "native";
}

const char *tl_why_slower(const job *j) {
    return j->refusal                           ? j->refusal
           : has_residues(j) || tl_job_packs(j) ? NULL
                                                : j->plan.arithmetic.why_slower;
}
