/* The kernels of emulated arithmetic, for simulated devices. */
#include "core/number.h"
#include "core/row_scales.h"
#include "host/kernels.h"

#include <string.h>

void tl_host_row_scales(const row_scales_args *work) {
    for (int64_t i = 0; i < work->scales.rows; i++) {
        row_sums sums = no_row_sums();
        for (int64_t k = 0; k < work->a.cols; k++) {
            const number x = weighted_entry(work->a, work->weights, i, k);
            add_to_row_sums(&sums, x.re, work->measure);
            add_to_row_sums(&sums, x.im, work->measure);
        }
        const row_measures found = measures_of(sums, work->measure, work->factor);
        set_entry(work->scales, i, 0, (number){found.scale, 0});
        if (work->measure == SCALE_AS_WEIGHT)
            set_entry(work->scales, i, 1, (number){found.scale > 0 ? 1 / found.scale : 1, 0});
        if (work->sizes.data)
            set_entry(work->sizes, i, 0, (number){found.size, 0});
    }
}

static int8_t *residue_row(const split_rows *rows, int index, int64_t row) {
    return (int8_t *)view_at(rows->first_plane, row, 0) + index * rows->plane;
}

/* Splits some columns of row i, and returns the sum of their integers' squares. */
static float split_row(const split_args *work, int64_t i, range cols) {
    const residue_system *system = tl_residue_system(work->a.values.type);
    const int parts = planes_of_modulus(work->a.values.type);
    const double inverse = 1 / view_real(work->a.scales, i, 0), root = system->root[work->moduli];
    double squares = 0;
    for (int64_t k = cols.begin; k < cols.end; k++) {
        number x = weighted_entry(work->a.values, work->weights, i, k);
        int64_t entry[2] = {0};
        for (int part = 0; part < parts; part++) {
            double rounded = rint((part ? x.im : x.re) * inverse * root +
                                  residue_dither(work->seed, i, k, part));
            squares += rounded * rounded;
            entry[part] = residue_integer(rounded);
        }
        for (int index = 0; index < work->moduli * parts; index++)
            residue_row(&work->a, index, i)[k] =
                (int8_t)residue_of(&system->moduli[index / parts], entry, parts, index % parts);
    }
    return (float)squares;
}

void tl_host_split(const split_args *work) {
    const int64_t depth = work->a.first_plane.cols, step = work->panel ? work->panel : depth;
    const int planes = work->moduli * planes_of_modulus(work->a.values.type);
    for (int64_t i = 0; i < work->a.first_plane.rows; i++)
        for (int64_t k = 0; k < depth; k += step) {
            float squares = split_row(work, i, (range){k, min64(depth, k + step)});
            if (work->panel)
                memcpy(residue_row(&work->a, planes, i) + k, &squares, sizeof squares);
        }
}

typedef struct {
    double scale;
    float norm;
} factor_row;

static factor_row row_of(const emulate_args *work, const split_rows *rows, int64_t i) {
    const int planes = work->moduli * planes_of_modulus(work->c.type);
    float squares = work->panel ? 0 : INFINITY, part = 0;
    for (int64_t k = 0; work->panel && k < rows->first_plane.cols; k += work->panel) {
        memcpy(&part, residue_row(rows, planes, i) + k, sizeof part);
        squares += part;
    }
    bool wraps = work->panel && !(squares <= tl_residue_system(work->c.type)->limit[work->moduli]);
    return (factor_row){wraps ? (double)NAN : view_real(rows->scales, i, 0),
                        wraps ? 0 : sqrtf(squares)};
}

static int32_t dot(const int8_t *a, const int8_t *b, int64_t length) {
    int32_t sum = 0;
    for (int64_t k = 0; k < length; k++)
        sum += a[k] * b[k];
    return sum;
}

static number emulated_product(const emulate_args *work, int64_t i, int64_t j) {
    const factor_row a = row_of(work, &work->a, i), b = row_of(work, &work->b, j);
    const residue_system *system = tl_residue_system(work->c.type);
    const int parts = planes_of_modulus(work->c.type);
    const int count = residue_count(system, work->moduli, a.norm, b.norm);
    residue_sum sums[2] = {{{0}}, {{0}}};
    for (int index = 0; index < count; index++) {
        const modulus *m = &system->moduli[index];
        uint32_t residues[2] = {0};
        for (int plane = 0; plane < parts; plane++)
            residues[plane] =
                residue_reduce(m, system->cofactors[index][count],
                               dot(residue_row(&work->a, index * parts + plane, i),
                                   residue_row(&work->b, (index + 1) * parts - 1 - plane, j),
                                   work->a.first_plane.cols));
        for (int part = 0; part < parts; part++)
            residue_add(
                m, parts == 1 ? residues[0] : residue_of_part(m, residues[0], residues[1], part),
                &sums[part]);
    }
    const double whole = residue_whole(system, count, work->moduli);
    return (number){residue_value(&sums[0], whole, a.scale, b.scale),
                    residue_value(&sums[1], whole, a.scale, b.scale)};
}

static number plain_product(const emulate_args *work, int64_t i, int64_t j) {
    number sum = {0, 0};
    for (int64_t k = 0; k < work->a.values.cols; k++) {
        number a = get_entry(work->a.values, i, k), b = get_entry(work->b.values, j, k);
        sum.re += a.re * b.re + a.im * b.im;
        sum.im += a.im * b.re - a.re * b.im;
    }
    return sum;
}

void tl_host_add_terms(const emulate_args *work,
                       number (*term)(const emulate_args *, int64_t, int64_t)) {
    const double by = work->alpha;
    for (int64_t j = 0; j < work->c.cols; j++)
        for (int64_t i = work->lower ? max64(0, j - work->diagonal) : 0; i < work->c.rows; i++) {
            const bool plain =
                isinf(view_real(work->a.scales, i, 0)) || isinf(view_real(work->b.scales, j, 0));
            const number sum = (plain ? plain_product : term)(work, i, j);
            number c = work->overwrite ? (number){0, 0}
                                       : read_number(work->c.type, view_at(work->c, i, j));
            bool real = work->lower && j == i + work->diagonal;
            set_entry(work->c, i, j,
                      (number){fma(by, sum.re, c.re), real ? 0 : fma(by, sum.im, c.im)});
        }
}

void tl_host_emulate(const emulate_args *work) {
    tl_host_add_terms(work, emulated_product);
}
