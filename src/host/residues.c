/* The kernels of emulated arithmetic, for simulated devices. */
#include "core/residues.h"
#include "core/number.h"
#include "host/kernels.h"

#include <string.h>

static number weighted_entry(view values, view weights, int64_t row, int64_t col) {
    return number_times(get_entry(values, row, col),
                        (number){weights.data ? view_real(weights, col, 0) : 1, 0});
}

void tl_host_row_scales(const row_scales_args *work) {
    const bool weight = work->measure == SCALE_AS_WEIGHT;
    for (int64_t i = 0; i < work->scales.rows; i++) {
        square_sums sums = {0};
        for (int64_t k = 0; k < work->a.cols; k++) {
            number x = weighted_entry(work->a, work->weights, i, k);
            add_square_to(&sums, weight && !isfinite(x.re) ? 0 : x.re);
            add_square_to(&sums, weight && !isfinite(x.im) ? 0 : x.im);
        }
        double norm = norm_from(sums);
        double scale =
            residue_scale((work->measure == SCALE_OF_ROOT ? sqrt(norm) : norm) * work->factor);
        scale = weight ? fmin(scale, 0x1p1022) : scale;
        set_entry(work->scales, i, 0, (number){scale, 0});
        if (weight)
            set_entry(work->scales, i, 1, (number){scale > 0 ? 1 / scale : 1, 0});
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
    int64_t index;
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
    return (factor_row){i, wraps ? (double)NAN : view_real(rows->scales, i, 0),
                        wraps ? 0 : sqrtf(squares)};
}

static int32_t dot(const int8_t *a, const int8_t *b, int64_t length) {
    int32_t sum = 0;
    for (int64_t k = 0; k < length; k++)
        sum += a[k] * b[k];
    return sum;
}

static number emulated_product(const emulate_args *work, factor_row a, factor_row b) {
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
                               dot(residue_row(&work->a, index * parts + plane, a.index),
                                   residue_row(&work->b, (index + 1) * parts - 1 - plane, b.index),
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

void tl_host_emulate(const emulate_args *work) {
    const double by = work->alpha;
    for (int64_t j = 0; j < work->c.cols; j++) {
        const factor_row b = row_of(work, &work->b, j);
        for (int64_t i = work->lower ? max64(0, j - work->diagonal) : 0; i < work->c.rows; i++) {
            const factor_row a = row_of(work, &work->a, i);
            number term = isinf(a.scale) || isinf(b.scale) ? plain_product(work, i, j)
                                                           : emulated_product(work, a, b);
            number c = work->overwrite ? (number){0, 0}
                                       : read_number(work->c.type, view_at(work->c, i, j));
            bool real = work->lower && j == i + work->diagonal;
            set_entry(work->c, i, j,
                      (number){fma(by, term.re, c.re), real ? 0 : fma(by, term.im, c.im)});
        }
    }
}
