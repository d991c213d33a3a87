/* TILE_MATH=emulated, on the devices named by the argument. */
#include "harness.h"

#include "core/arena.h"
#include "core/residues.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

__extension__ typedef __int128 exact;

enum { ROWS = 300, COLS = 270, DEPTH = 272 };

/* One SPLIT of each operand and one EMULATE, straight through the back end. */
static void emulate_product(view c, view a, int moduli, int64_t scratch_bytes) {
    const backend *b = tested_backend();
    const int64_t part = 8 << 20;
    void *library = NULL, *queue = NULL, *memory = NULL;
    assert_false(b->library_open(&library) || b->queue_create(&(queue_style){{0}}, false, &queue) ||
                 b->allocate(MEMORY_DEVICE, 5 * part, &memory));
    double ones[ROWS];
    for (int i = 0; i < ROWS; i++)
        ones[i] = 1;
    char *base = memory;
    view scales = view_packed(base, ELEMENT_D, ROWS, 1);
    view device_c = view_over(base + part, c, 1), device_a = view_over(base + 2 * part, a, 1);
    view residues = {base + 3 * part, ROWS, DEPTH, round_up(DEPTH, RESIDUE_ALIGNMENT),
                     ELEMENT_BYTE,    true, false};
    int64_t plane = round_down(part / moduli, 256);
    assert_false(b->copy_now(scales, view_over((char *)ones, scales, 1)) ||
                 b->copy_now(device_c, c) || b->copy_now(device_a, a));
    task split = {KERNEL_SPLIT, residues, {device_a, scales}, .moduli = moduli, .plane = {plane}};
    task product = {KERNEL_EMULATE,
                    device_c,
                    {residues, view_rows(residues, 0, COLS), scales, view_rows(scales, 0, COLS)},
                    .moduli = moduli,
                    .plane = {plane, plane}};
    scratch space = {base + 4 * part, scratch_bytes};
    assert_false(b->launch(library, queue, &split, space) ||
                 b->launch(library, queue, &product, space));
    b->queue_drain(queue);
    assert_false(b->copy_now(c, device_c));
    b->release(MEMORY_DEVICE, memory);
    b->queue_destroy(queue);
    b->library_close(library);
}

/* Rows of integers from tiny up to the largest norm allowed. The last is the negative of the first.
 */
static void write_integers(view a, double limit) {
    for (int64_t i = 0; i < a.rows; i++) {
        double largest = ldexp(sqrt(limit / DEPTH), -(int)(i % 7 * i % 24));
        for (int64_t k = 0; k < a.cols; k++) {
            double entry = i ? largest * uniform((uint64_t)(i * DEPTH + k)) : largest * 0.999;
            set_entry(a, i, k, (number){i + 1 < a.rows ? trunc(entry) : -view_real(a, 0, k), 0});
        }
    }
}

static void check_against_integers(element type, int moduli, bool row_major,
                                   int64_t scratch_bytes) {
    view a = view_over(allocate(ROWS, DEPTH * sizeof(double)),
                       (view){NULL, ROWS, DEPTH, 0, type, row_major, false}, 1);
    view c = view_over(allocate(ROWS, COLS * sizeof(double)),
                       (view){NULL, ROWS, COLS, 0, type, row_major, false}, 1);
    write_integers(a, tl_residue_system(moduli)->limit);
    emulate_product(c, a, moduli, scratch_bytes);
    for (int64_t i = 0; i < ROWS; i++)
        for (int64_t j = i % 3; j < COLS; j += 3) {
            exact sum = 0;
            for (int64_t k = 0; k < DEPTH; k++)
                sum += (exact)(int64_t)view_real(a, i, k) * (int64_t)view_real(a, j, k);
            /* The sum is exact. Turning it into a double rounds four times, and its 128-bit
             * weights are short by less than a hundredth. */
            long double error = fabsl((long double)view_real(c, i, j) + (long double)sum);
            if (error > 0.01L + 4 * unit_roundoff(type) * fabsl((long double)sum))
                fail_msg("entry (%d,%d) is %g, not %Lg", (int)i, (int)j, view_real(c, i, j),
                         -(long double)sum);
        }
    free(a.data);
    free(c.data);
}

/* A small scratch sends the products through cuBLAS even on Hopper, and in several pieces. */
static void products_match_integer_arithmetic(void **state) {
    (void)state;
    static const int counts[] = {MODULI_SINGLE, MODULI_DOUBLE, FEWEST_MODULI + 2, 9};
    for (int variant = 0; variant < 8; variant++)
        check_against_integers(variant & 1 ? ELEMENT_D : ELEMENT_S,
                               counts[variant % 2 + variant / 4 * 2], variant % 3 == 0,
                               variant & 2 ? 800 << 10 : 2 << 20);
}

static void residues_are_right_at_the_extremes(void **state) {
    (void)state;
    const residue_system *system = tl_residue_system(MODULI_DOUBLE);
    for (int index = 0; index < system->count; index++) {
        int64_t modulus = system->reducers[index].modulus;
        for (int64_t step = 0; step < 600; step++) {
            int64_t sign = step % 2 ? -1 : 1,
                    integer = sign * ((INT64_C(1) << 55) - 8 * (step / 2));
            int residue = residue_of(system, index, (double)integer);
            assert_true(residue >= -128 && residue <= 127 && (integer - residue) % modulus == 0);
            int64_t product = sign * ((int64_t)LONGEST_EXACT_SUM * 128 * 128 - step / 2);
            assert_int_equal(residue_reduce(system->reducers[index], (int32_t)product),
                             (product % modulus + modulus) % modulus);
        }
    }
}

static recipe real_recipe(uint64_t *seed, int64_t n) {
    recipe r = random_recipe(seed, n);
    r.type = element_is_single(r.type) ? ELEMENT_S : ELEMENT_D;
    return r;
}

static void every_generator_is_as_exact_as_lapack(void **state) {
    (void)state;
    set("TILE_MATH", "emulated-always");
    for (uint64_t seed = 100, round = 0; round < 16; round++) {
        recipe r = real_recipe(&seed, round < 12 ? draw(&seed, 150, 400) : 801);
        r.kind = (generator)(round % GENERATORS);
        set_number("TILE_NB", round < 12 ? draw(&seed, 1, 64) : 256);
        assert_factors(r);
        assert_mentions(tile_last_run(), "math=emulated");
    }
}

static void the_error_is_within_a_tolerance_that_saves_work(void **state) {
    (void)state;
    static const char *const tolerances[] = {"1e-3", "1e-8", "1e-11"};
    set("TILE_MATH", "emulated-always");
    set("TILE_NB", "32");
    for (uint64_t seed = 300, round = 0; round < 9; round++) {
        recipe r = real_recipe(&seed, 300);
        r.type = round ? ELEMENT_D : ELEMENT_S;
        r.kind = round < 3 || round % 3 == 0 ? (round % 2 ? WISHART : DOMINANT)
                 : round < 6                 ? MATERN
                                             : SCALED;
        set("TILE_TOLERANCE", tolerances[round % 3]);
        specimen s = specimen_create(r);
        assert_int_equal(specimen_factor(&s), 0);
        assert_mentions(tile_last_run(), "(to TILE_TOLERANCE)");
        double error = check_factor(&s.in, s.host).error * unit_roundoff(r.type),
               allowed = strtod(tolerances[round % 3], NULL);
        assert_true(error <= allowed && error > allowed * 1e-5);
        specimen_destroy(&s);
    }
}

static void a_failure_that_the_tolerance_may_have_caused_names_it(void **state) {
    (void)state;
    const recipe r = {ELEMENT_D, 400, .kind = GAUSSIAN};
    set("TILE_MATH", "emulated-always");
    set("TILE_NB", "32");
    set("TILE_TOLERANCE", "1e-3");
    specimen s = specimen_create(r);
    assert_true(specimen_factor(&s) > 0);
    assert_mentions(tile_last_error(), "TILE_TOLERANCE");
    specimen_destroy(&s);
    set("TILE_TOLERANCE", "1e-15");
    assert_factors(r);
    assert_null(strstr(tile_last_run(), "TILE_TOLERANCE"));
}

static void residues_take_turns_under_a_cap(void **state) {
    (void)state;
    set("TILE_MATH", "emulated-always");
    set("TILE_NB", "16");
    for (uint64_t seed = 200, round = 0; round < 8; round++) {
        recipe r = real_recipe(&seed, 520);
        bool streamed = round % 2 && r.memory != MEMORY_DEVICE;
        int64_t share = (r.n / tile_device_count(NULL) + 16) * r.n * element_size(r.type);
        set_number("TILE_DEVICE_MEMORY", streamed ? share : 3 * share);
        assert_factors(r);
        assert_int_equal(strstr(tile_last_run(), "out of core") != NULL, streamed);
        assert_mentions(tile_last_run(), "math=emulated");
    }
}

static void the_report_says_why_native_ran(void **state) {
    (void)state;
    set("TILE_NB", "16");
    set("TILE_MATH", "emulated");
    assert_factors((recipe){ELEMENT_D, 100, .kind = MATERN});
    assert_mentions(tile_last_run(), "(native because n is too small");
    set("TILE_MATH", "emulated-always");
    assert_factors((recipe){ELEMENT_Z, 100, .kind = MATERN});
    assert_mentions(tile_last_run(), "(native because complex");
    set("TILE_DEVICE_MEMORY", "20K");
    assert_factors((recipe){ELEMENT_D, 100, .memory = MEMORY_DEVICE});
    assert_mentions(tile_last_run(), "(native because the residues do not fit");
}

int main(int argc, char **argv) {
    choose_devices(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_match_integer_arithmetic),
        cmocka_unit_test(residues_are_right_at_the_extremes),
        context_test(every_generator_is_as_exact_as_lapack),
        context_test(the_error_is_within_a_tolerance_that_saves_work),
        context_test(a_failure_that_the_tolerance_may_have_caused_names_it),
        context_test(residues_take_turns_under_a_cap),
        context_test(the_report_says_why_native_ran),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
