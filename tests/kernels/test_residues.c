/* The kernels of emulated arithmetic against exact integers, straight through the back end. */
#include "suite.h"

#include "core/arena.h"
#include "core/residues.h"

#include <math.h>
#include <stdlib.h>

__extension__ typedef __int128 exact;

enum { ROWS = 530, COLS = 270, DEPTH = 139, PANEL = 48, DIAGONAL = 100 };

typedef struct {
    element type;
    int moduli;
    bool row_major, lower, on_hopper;
    int64_t panel;
} product_case;

static view matrix_for(product_case p, int64_t cols) {
    return view_over(allocate(ROWS * cols, (size_t)element_size(p.type)),
                     (view){NULL, ROWS, cols, 0, p.type, p.row_major, false}, 1);
}

/* c -= a a(:COLS)^H, with scales that leave the integers as they are. */
static void emulate_product(view c, view a, product_case p) {
    const backend *b = tested_backend();
    const int64_t part = 8 << 20, planes = (int64_t)p.moduli * planes_of_modulus(p.type);
    void *library = NULL, *queue = NULL, *memory = NULL;
    assert_false(b->library_open(0, &library) ||
                 b->queue_create(&(queue_style){0}, false, &queue) ||
                 b->allocate(MEMORY_DEVICE, 5 * part, &memory));
    double roots[ROWS];
    for (int i = 0; i < ROWS; i++)
        roots[i] = tl_residue_system(p.type)->root[p.moduli];
    char *base = memory;
    view scales = view_packed(base, ELEMENT_D, ROWS, 1);
    view device_c = view_over(base + part, c, 1), device_a = view_over(base + 2 * part, a, 1);
    view residues = {base + 3 * part, ROWS, DEPTH, round_up(DEPTH, RESIDUE_ALIGNMENT),
                     ELEMENT_BYTE,    true, false};
    int64_t plane = round_down(part / (planes + 1), ALIGNMENT);
    assert_false(b->copy_now(scales, view_over((char *)roots, scales, 1)) ||
                 b->copy_now(device_c, c) || b->copy_now(device_a, a));
    const split_rows rows = {device_a, residues, scales, plane};
    const task split = {KERNEL_SPLIT, .split = {rows, .moduli = p.moduli, .panel = p.panel}};
    const task product = {
        KERNEL_EMULATE,
        .emulate = {device_c, rows, split_rows_part(rows, (range){0, COLS}, (range){0, DEPTH}), -1,
                    p.moduli, p.panel, .lower = p.lower, .diagonal = DIAGONAL}};
    /* Either way it takes several pieces. The smaller scratch leaves even Hopper only cuBLAS. */
    scratch space = {base + 4 * part, planes * (p.on_hopper ? 280 << 10 : 60 << 10)};
    assert_false(b->launch(library, queue, &split, space) ||
                 b->launch(library, queue, &product, space));
    b->queue_drain(queue);
    assert_false(b->copy_now(c, device_c));
    b->release(MEMORY_DEVICE, memory);
    b->queue_destroy(queue);
    b->library_close(library);
}

/* The first two rows are opposite, and have the largest norm allowed. Rows from 256 on are far
 * smaller, and from 512 on zero, so that their blocks need fewer moduli. */
static void write_integers(view a, double limit) {
    const double largest = 0.999 * sqrt(limit / DEPTH / planes_of_modulus(a.type));
    for (int64_t i = 0; i < a.rows; i++) {
        double size = i >= 512 ? 0 : ldexp(largest, -(int)(i % 7 * i % 24) - (i >= 256 ? 9 : 0));
        for (int64_t k = 0; k < a.cols; k++) {
            uint64_t seed = 2 * (uint64_t)(i * DEPTH + k);
            number x = {size * uniform(seed), size * uniform(seed + 1)};
            x = i > 1 ? x : (number){i ? -largest : largest, i ? largest : -largest};
            set_entry(a, i, k, (number){trunc(x.re), trunc(x.im)});
        }
    }
}

/* The sum is exact. Turning it into a double rounds four times, and the 128-bit weight of each
 * residue is short by half its last bit on average. */
static void assert_part(product_case p, double found, exact sum) {
    const long double short_by =
        ldexpl(p.moduli * 256.0L * tl_residue_system(p.type)->product[p.moduli], -128);
    long double error = fabsl((long double)found + (long double)sum);
    if (!(error <= short_by / 2 + 4 * unit_roundoff(p.type) * fabsl((long double)sum)))
        fail_msg("an entry is %g, not %Lg", found, -(long double)sum);
}

static void check_against_integers(product_case p) {
    view a = matrix_for(p, DEPTH), c = matrix_for(p, COLS);
    write_integers(a, (double)tl_residue_system(p.type)->limit[p.moduli]);
    emulate_product(c, a, p);
    for (int64_t i = 0; i < ROWS; i++)
        for (int64_t j = i > 1 ? i % 5 : 0; j<COLS; j += i> 1 ? 5 : 1) {
            exact re = 0, im = 0;
            for (int64_t k = 0; k < DEPTH && (!p.lower || j <= i + DIAGONAL); k++) {
                number x = get_entry(a, i, k), y = get_entry(a, j, k);
                re += (exact)(int64_t)x.re * (int64_t)y.re + (exact)(int64_t)x.im * (int64_t)y.im;
                im += (exact)(int64_t)x.im * (int64_t)y.re - (exact)(int64_t)x.re * (int64_t)y.im;
            }
            assert_part(p, get_entry(c, i, j).re, re);
            assert_part(p, get_entry(c, i, j).im, p.lower && j == i + DIAGONAL ? 0 : im);
        }
    free(a.data);
    free(c.data);
}

TEST_WITHOUT_CONTEXT(products_match_integer_arithmetic) {
    for (int round = 0; round < 16; round++) {
        const element type = (element)(round % 4);
        const int variant = round / 4;
        check_against_integers((product_case){type, tl_full_moduli(type) - variant / 3 * 3,
                                              round % 3 == 0, variant % 2, variant != 2,
                                              variant ? PANEL : 0});
    }
}

TEST_WITHOUT_CONTEXT(so_do_those_with_spare_moduli) {
    for (int round = 0; round < 6; round++)
        check_against_integers((product_case){round % 3 ? ELEMENT_D : ELEMENT_Z,
                                              MOST_MODULI - round % 3 / 2, .on_hopper = round < 3});
}

TEST_WITHOUT_CONTEXT(a_row_that_would_wrap_gives_nan) {
    const product_case p = {ELEMENT_D, 9, .on_hopper = true, .panel = PANEL};
    view a = matrix_for(p, DEPTH), c = matrix_for(p, COLS);
    const double limit = (double)tl_residue_system(p.type)->limit[p.moduli];
    write_integers(a, limit);
    set_entry(a, 7, 0, (number){sqrt(0.51 * limit), 0});
    set_entry(a, 7, DEPTH - 1, (number){sqrt(0.51 * limit), 0});
    emulate_product(c, a, p);
    for (int64_t i = 0; i < ROWS; i++)
        for (int64_t j = 0; j < COLS; j++)
            assert_int_equal(isnan(view_real(c, i, j)) != 0, i == 7 || j == 7);
    free(a.data);
    free(c.data);
}

static void check_extremes(const modulus *m, int parts) {
    const int64_t value = m->value, root = parts == 1 ? 0 : (int64_t)(m->powers[1][0] & 0xff);
    assert_true(parts == 1 || (root * root + 1) % value == 0);
    for (int64_t step = 0; step < 1200; step++) {
        const int64_t sign = step % 2 ? -1 : 1, size = step < 600 ? INT64_MAX : 600;
        const int64_t entry[] = {sign * (size - step / 2), (step % 3 - 1) * (size - step / 3)};
        for (int plane = 0; plane < parts; plane++) {
            const int8_t residue = (int8_t)residue_of(m, entry, parts, plane);
            const exact meant = entry[0] + (exact)entry[1] * (plane ? -root : root);
            assert_true((meant - residue) % value == 0);
        }
        const int64_t sum = sign * ((int64_t)LONGEST_EXACT_SUM * 128 * 128 - step / 2);
        const int64_t factor = step % value;
        assert_int_equal(residue_reduce(m, multiplier_of((uint32_t)factor, m->value), (int32_t)sum),
                         (sum * factor % value + value) % value);
    }
}

TEST_WITHOUT_CONTEXT(residues_are_right_at_the_extremes) {
    for (int index = 0; index < MOST_MODULI; index++) {
        check_extremes(&tl_residue_system(ELEMENT_D)->moduli[index], 1);
        check_extremes(&tl_residue_system(ELEMENT_Z)->moduli[index], 2);
    }
}

TEST_WITHOUT_CONTEXT(smaller_rows_take_fewer_moduli) {
    const residue_system *system = tl_residue_system(ELEMENT_D);
    assert_int_equal(residue_count(system, MODULI_DOUBLE, 0x1p54F, 0x1p54F), 14);
    assert_int_equal(residue_count(system, MODULI_DOUBLE, 0x1p54F, 0x1p40F), 13);
    assert_int_equal(residue_count(system, MODULI_DOUBLE, 0x1p27F, 0x1p27F), 7);
    assert_int_equal(residue_count(system, MODULI_DOUBLE, 127, 1), 1);
    assert_int_equal(residue_count(system, MODULI_DOUBLE, 128, 1), 2);
    assert_int_equal(residue_count(system, MODULI_DOUBLE, 0, 0x1p54F), 0);
}
