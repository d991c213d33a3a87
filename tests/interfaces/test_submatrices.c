/* libtile_scalapack, linked ahead of ScaLAPACK: which calls it takes, and which it passes on. Runs
 * on four ranks. */
#include "scalapack.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <tile_mpi.h>

enum { WHOLE = 40, NB = 4, N = 21, NRHS = 6, PLACES = 2 };
static const double elsewhere = -7;

static int context, place[2];
static int refused_allocation; /* counts down */

/* Stands in for the C library's, where a rank with no device gets its panels. */
void *aligned_alloc(size_t alignment, size_t size) {
    void *address = NULL;
    if (alignment >= 256 && refused_allocation && !--refused_allocation)
        return NULL;
    return posix_memalign(&address, alignment, size) ? NULL : address;
}

typedef struct {
    int first[2], source[2]; /* the submatrix's corner from 1, and the owner of the whole's */
    double local[WHOLE][WHOLE];
} distributed;

/* The index in the submatrix, counting from 0, of a local row or column. */
static int index_of(const distributed *m, int side, int local) {
    int from_source = (place[side] - m->source[side] + PLACES) % PLACES;
    return (local / NB * PLACES + from_source) * NB + local % NB - (m->first[side] - 1);
}

/* A is min(i, j), whose factor is all ones. B is its first columns, so X is the identity's. */
static double entry(const distributed *m, int row, int col, int cols, bool is_a, bool solved) {
    int i = index_of(m, 0, row), j = index_of(m, 1, col);
    if (i < 0 || i >= N || j < 0 || j >= cols || (is_a && j > i))
        return elsewhere;
    return solved ? is_a || i == j : fmin(i, j) + 1;
}

static void visit(distributed *m, int cols, bool is_a, bool solved) {
    for (int col = 0; col < WHOLE / PLACES; col++)
        for (int row = 0; row < WHOLE / PLACES; row++)
            if (solved)
                assert_true(fabs(m->local[col][row] - entry(m, row, col, cols, is_a, true)) <
                            1e-12);
            else
                m->local[col][row] = entry(m, row, col, cols, is_a, false);
}

/* Returns info, and counts the calls that tile took. */
static int solve(distributed a, distributed b, int64_t *taken) {
    const int desca[] = {1, context, WHOLE, WHOLE, NB, NB, a.source[0], a.source[1], WHOLE};
    const int descb[] = {1, context, WHOLE, WHOLE, NB, NB, b.source[0], b.source[1], WHOLE};
    int info = -99;
    visit(&a, N, true, false);
    visit(&b, NRHS, false, false);
    *taken = -tile_context_count(NULL, TILE_COUNT_CALLS, TILE_DEVICE_ALL);
    pdposv_("L", &(int){N}, &(int){NRHS}, a.local[0], &a.first[0], &a.first[1], desca, b.local[0],
            &b.first[0], &b.first[1], descb, &info, 1);
    *taken += tile_context_count(NULL, TILE_COUNT_CALLS, TILE_DEVICE_ALL);
    if (!info) {
        visit(&a, N, true, true);
        visit(&b, NRHS, false, true);
    }
    return info;
}

static void submatrices_that_start_on_a_block_are_taken(void **state) {
    (void)state;
    int64_t taken = 0;
    assert_int_equal(solve((distributed){{1, 1}, .source = {1, 0}},
                           (distributed){{1, 1}, .source = {1, 0}}, &taken),
                     0);
    assert_int_equal(taken, 1);
    assert_int_equal(solve((distributed){{5, 9}, .source = {0, 1}},
                           (distributed){{9, 13}, .source = {1, 0}}, &taken),
                     0);
    assert_int_equal(taken, 1);
    assert_non_null(strstr(tile_last_run(), "pdposv n=21 grid=2x2"));
}

/* ScaLAPACK's posv then calls potrf by name, which tile does take. */
static void a_b_that_starts_inside_a_block_is_passed_on(void **state) {
    (void)state;
    int64_t taken = 0;
    assert_int_equal(solve((distributed){.first = {1, 1}}, (distributed){.first = {1, 3}}, &taken),
                     0);
    assert_int_equal(taken, 1);
    assert_non_null(strstr(tile_last_run(), "pdpotrf"));
}

static void an_a_that_starts_inside_a_block_is_passed_on_and_refused(void **state) {
    (void)state;
    int64_t taken = 0;
    assert_int_equal(solve((distributed){.first = {2, 2}}, (distributed){.first = {2, 1}}, &taken),
                     -5);
    assert_int_equal(taken, 0);
}

static void x_is_right_whichever_allocation_fails(void **state) {
    (void)state;
#ifdef PLUG_IN
    skip(); /* a plug-in cannot replace the program's aligned_alloc */
#endif
    const distributed whole = {.first = {1, 1}};
    for (int which = 1; which <= 3; which++) {
        int64_t taken = 0;
        bool short_of_memory = place[0] && place[1];
        refused_allocation = short_of_memory ? which : 0;
        assert_int_equal(solve(whole, whole, &taken), 0);
        if (which == 1)
            assert_int_equal(refused_allocation, 0);
    }
    refused_allocation = 0;
}

static void scalapack_does_not_run_where_one_rank_forbids_the_host(void **state) {
    (void)state;
    tile_context *strict = NULL;
    assert_false(tile_context_create(&strict) || tile_context_set(strict, "TILE_DEVICES", "sim") ||
                 tile_context_set(strict, "TILE_MIN_N", "0") ||
                 tile_context_set(strict, "TILE_DEVICE_MEMORY", "1K") ||
                 tile_context_set(strict, "TILE_FALLBACK", place[0] && place[1] ? "0" : "1"));
    tile_context_use(strict);
    const distributed whole = {.first = {1, 1}};
    assert_int_equal(solve(whole, whole, &(int64_t){0}), 1);
    assert_non_null(strstr(tile_last_error(), "TILE_FALLBACK"));
    tile_context_destroy(strict);
}

int main(void) {
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    MPI_Init(NULL, NULL);
    Cblacs_get(0, 0, &context);
    Cblacs_gridinit(&context, "Column", PLACES, PLACES);
    Cblacs_gridinfo(context, &(int){0}, &(int){0}, &place[0], &place[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(submatrices_that_start_on_a_block_are_taken),
        cmocka_unit_test(a_b_that_starts_inside_a_block_is_passed_on),
        cmocka_unit_test(an_a_that_starts_inside_a_block_is_passed_on_and_refused),
        cmocka_unit_test(x_is_right_whichever_allocation_fails),
        cmocka_unit_test(scalapack_does_not_run_where_one_rank_forbids_the_host),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    Cblacs_gridexit(context);
    MPI_Finalize();
    return failures;
}
