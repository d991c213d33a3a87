/* The choice of kernel for each shape and class of card. It needs no GPU. */
#include "select/select.h"
#include "suite.h"

#include "core/card.h"

enum { MULTIPROCESSORS = 132 };
static const tuning *const hopper = &tl_hopper_tuning;

static view shape(element type, int64_t rows, int64_t cols) {
    return (view){.type = type, .rows = rows, .cols = cols, .ld = rows};
}

static batch_args solves(element type, int64_t count, int64_t n, int64_t nrhs) {
    return (batch_args){BATCH_TRSM, count, .out = shape(type, n, nrhs), .in = shape(type, n, n)};
}

/* A shape that each kernel is kept for. A single solve has a count of 1. */
static const struct {
    int64_t count, n, nrhs;
    element type;
    solve_choice expected;
} solve_cases[] = {
    {1, 16384, 1, ELEMENT_D, SOLVE_NARROW},
    {1, 16384, 64, ELEMENT_D, SOLVE_BAND},
    {1, 16384, 64, ELEMENT_S, SOLVE_NARROW},
    {1, 1024, 4096, ELEMENT_D, SOLVE_WIDE},
    {1, 32, 1000000, ELEMENT_D, SOLVE_BY_COLUMN_LANES},
    {10000, 32, 1, ELEMENT_D, SOLVE_BY_ROW_LANES},
    {10000, 32, 32, ELEMENT_D, SOLVE_BY_COLUMN_LANES},
    {10000, 64, 16, ELEMENT_D, SOLVE_BY_WARPS},
    {4, 1024, 1, ELEMENT_D, SOLVE_NARROW},
};

TEST_WITHOUT_CONTEXT(each_solve_kernel_gets_its_shapes) {
    for (size_t i = 0; i < sizeof solve_cases / sizeof *solve_cases; i++) {
        const batch_args s = solves(solve_cases[i].type, solve_cases[i].count, solve_cases[i].n,
                                    solve_cases[i].nrhs);
        assert_int_equal(
            (s.count > 1 ? tl_select_batch_solve : tl_select_solve)(hopper, &s, AMPLE_SCRATCH * 2L),
            solve_cases[i].expected);
    }
    const batch_args cramped = solves(ELEMENT_D, 1, 16384, 1);
    assert_int_equal(tl_select_solve(hopper, &cramped, 1024), SOLVE_BAND);
}

TEST_WITHOUT_CONTEXT(each_factorization_kernel_gets_its_shapes) {
    const int64_t orders[] = {16, 17, 64, 72, 512};
    const potrf_choice expected[] = {POTRF_BY_LANES, POTRF_BY_WARPS, POTRF_BY_TILES, POTRF_BY_WARPS,
                                     POTRF_BY_TILES};
    for (int i = 0; i < 5; i++) {
        batch_args b = {BATCH_POTRF, 10000, .out = shape(ELEMENT_D, orders[i], orders[i])};
        assert_int_equal(tl_select_batch_potrf(hopper, &b), expected[i]);
        b.sizes.orders = orders; /* the tile kernel cannot take mixed sizes */
        assert_int_not_equal(tl_select_batch_potrf(hopper, &b), POTRF_BY_TILES);
    }
}

TEST_WITHOUT_CONTEXT(each_gram_kernel_gets_its_shapes) {
    const view shapes[] = {shape(ELEMENT_D, 128, 64), shape(ELEMENT_C, 512, 64),
                           shape(ELEMENT_D, 2048, 64), shape(ELEMENT_D, 256, 8192),
                           shape(ELEMENT_D, 4096, 4096)};
    const gram_kernel expected[] = {GRAM_SMALL, GRAM_COMPLEX, GRAM_TILES, GRAM_SLICED, GRAM_CUBLAS};
    for (int i = 0; i < 5; i++)
        assert_int_equal(tl_select_gram(hopper, shapes[i], MULTIPROCESSORS, MOST_SLICES).kernel,
                         expected[i]);
}

static int64_t any_size(uint64_t *seed) {
    return draw(seed, 1, (int64_t)1 << draw(seed, 0, 15));
}

IN_ROUNDS(TEST_WITHOUT_CONTEXT, no_kernel_is_chosen_past_its_limits, 20000, 1) {
    const tuning t =
        tl_tuning_for(&(card){.major = (int)draw(seed, 8, 12), .minor = (int)draw(seed, 0, 1)});
    const element type = (element)draw(seed, ELEMENT_S, ELEMENT_Z);
    const int64_t count = any_size(seed), n = any_size(seed), k = any_size(seed);
    const batch_args s = solves(type, count, n, k),
                     f = {BATCH_POTRF, count, .out = shape(type, n, n)};
    if (n > LARGEST_SMALL_ORDER) {
        assert_int_not_equal(tl_select_solve(&t, &s, any_size(seed)), SOLVE_BY_COLUMN_LANES);
        assert_int_not_equal(tl_select_batch_solve(&t, &s, any_size(seed)), SOLVE_BY_COLUMN_LANES);
    }
    assert_true(tl_select_solve(&t, &s, 0) != SOLVE_NARROW);
    assert_true(n <= LARGEST_SHARING_A_WARP || tl_select_batch_potrf(&t, &f) != POTRF_BY_LANES);
    assert_in_range(tl_select_warps(&t, n, count), 1, LARGEST_GROUP);

    const int cluster = (int)draw(seed, 0, MOST_SLICES);
    const gram_choice gram = tl_select_gram(&t, s.out, (int)draw(seed, 1, 148), cluster);
    assert_in_range(gram.slices, 1, max64(1, cluster));
    assert_int_equal(gram.kernel == GRAM_SLICED, gram.slices > 1);
    assert_true(gram.kernel != GRAM_COMPLEX || type == ELEMENT_C);
}

TEST_WITHOUT_CONTEXT(only_hopper_gets_its_own_kernels) {
    for (int major = 8; major <= 12; major++)
        assert_int_equal(tl_tuning_for(&(card){.major = major}).hopper_kernels, major == 9);
}
