/* Bands, and block-tridiagonal matrices with a border, in every form. */
#include "conditioning/precise.h"
#include "sparse_fixture.h"

#include <lapacke.h>
#include <limits.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ALL_FORMS = 8 * SPARSE_ROUTINES };

static sparse_recipe draw_recipe(uint64_t *seed, int round, int64_t largest) {
    if (draw(seed, 0, 4))
        set_number("TILE_NB", draw(seed, 3, 24));
    else
        set("TILE_NB", "auto");
    return random_sparse_recipe(seed, round, largest);
}

/* A recipe for this routine, whose form takes turns. */
static sparse_recipe draw_for(sparse_routine which, uint64_t *seed, int round, int64_t largest) {
    return draw_recipe(seed, round * SPARSE_ROUTINES + (int)which, largest);
}

static void assert_sparse_works(sparse_recipe r) {
    const sparse_fixture f = sparse_fixture_create(r);
    assert_int_equal(sparse_run(&f), 0);
    assert_sparse_right(&f);
    if (r.routine != SPARSE_LOGDET && r.shape.n)
        assert_int_equal(tile_last_report()->device_count, tested_backend() != NULL);
}

TEST_IN_ROUNDS(each_routine_matches_the_dense_result, 5 * ALL_FORMS, 1) {
    assert_sparse_works(draw_recipe(seed, round, round % 3 ? 130 : 40));
}

/* A factorization's panels have at least 128 columns, and its kernel's tiles 64. The widths lie on
 * both sides of those, and a GPU also gets two that make its kernel reorder the tiles. */
TEST_IN_ROUNDS(so_does_a_factor_of_many_panels, 8 * (is_on_gpu() ? 12 : 10), 16) {
    static const int64_t widths[] = {0, 1, 15, 63, 64, 65, 127, 129, 200, 331, 1100, 2300};
    const int64_t width = widths[round / 8];
    sparse_recipe r = draw_for(SPARSE_FACTOR, seed, round, 0);
    r.shape.n = draw(seed, 520, 700) + width;
    r.shape.kd = width;
    r.shape.nb = width / 2 + 1;
    r.shape.blocks = ceil_div(r.shape.n, r.shape.nb);
    r.shape.m = draw(seed, 0, 2) ? draw(seed, 1, draw(seed, 0, 1) ? 8 : 300) : 0;
    r.shape = sparse_shaped(r.shape, draw(seed, 0, 1));
    if (draw(seed, 0, 1))
        set_number("TILE_NB", draw(seed, 256, 1024));
    assert_sparse_works(r);
}

/* Blocks that take several panels, in a device array. A GPU's last two rounds are wide enough for
 * that by default, or else for its sums to be cut. */
enum { SMALL_WIDE_ROUNDS = 16 };

static int wide_rounds(void) {
    return SMALL_WIDE_ROUNDS + 2 * is_on_gpu();
}

static sparse_recipe draw_wide_blocks(uint64_t *seed, int round) {
    require_devices();
    sparse_recipe r = random_wide_blocks(seed, round);
    set("TILE_NB", round < SMALL_WIDE_ROUNDS ? "128" : round % 2 ? "1280" : "auto");
    if (round >= SMALL_WIDE_ROUNDS)
        r.shape = sparse_shaped((sparse){round % 2 ? ELEMENT_S : ELEMENT_Z, r.shape.layout, 'L',
                                         .blocks = 2, .nb = round % 2 ? 1401 : 1801, .m = 6},
                                1);
    return r;
}

TEST_IN_ROUNDS(so_does_a_factor_of_wide_blocks, wide_rounds(), 19) {
    assert_sparse_works(draw_wide_blocks(seed, round));
}

TEST_IN_ROUNDS(the_smallest_shapes_work_too, 12 * ALL_FORMS, 2) {
    sparse_recipe r = draw_recipe(seed, round, 0);
    r.shape.n = draw(seed, 0, 4);
    r.shape.kd = draw(seed, 0, 5);
    r.shape.blocks = draw(seed, 0, 3);
    r.shape.nb = draw(seed, 0, 2);
    r.shape.m = draw(seed, 0, 2);
    r.shape = sparse_shaped(r.shape, draw(seed, 0, 1));
    r.nrhs = draw(seed, 1, 2);
    r.async = tested_backend() && draw(seed, 0, 1);
    const sparse_fixture f = sparse_fixture_create(r);
    assert_int_equal(sparse_run(&f), 0);
    assert_sparse_right(&f);
}

TEST_IN_ROUNDS(each_routine_goes_in_a_queue, 2 * ALL_FORMS, 3) {
    require_devices();
    sparse_recipe r = draw_recipe(seed, round, 100);
    r.async = true;
    assert_sparse_works(r);
}

/* A cap leaves headroom, so the second run must do with less than the first. The host's fronts
 * slide too, since the matrix is long. */
TEST_IN_ROUNDS(a_long_host_array_passes_through_little_memory, ALL_FORMS, 4) {
    sparse_recipe r = draw_recipe(seed, round, 0);
    r.shape.n = sparse_factors(r.routine) ? 600 : 330;
    r.shape.kd = draw(seed, 21, 24);
    r.shape.nb = draw(seed, 7, 10);
    r.shape.blocks = r.shape.n / r.shape.nb;
    r.shape.m = draw(seed, 0, 3);
    r.shape = sparse_shaped(r.shape, 0);
    r.nrhs = 7;
    r.memory = r.b_memory = MEMORY_PAGEABLE;
    set("TILE_NB", "8");
    assert_false(tile_context_release(NULL));
    set("TILE_DEVICE_MEMORY", "1G");
    assert_sparse_works(r);
    set_number("TILE_DEVICE_MEMORY", 1 + count_of(TILE_COUNT_BYTES_HELD, TILE_DEVICE_ALL));
    assert_sparse_works(r);
    assert_true(!tested_backend() || r.routine == SPARSE_LOGDET || tile_last_report()->out_of_core);
}

TEST_IN_ROUNDS(the_host_takes_a_device_array_for_which_there_is_no_room, ALL_FORMS, 5) {
    require_devices();
    sparse_recipe r = draw_recipe(seed, round, 60);
    r.memory = r.b_memory = MEMORY_DEVICE;
    set("TILE_DEVICE_MEMORY", "100");
    const sparse_fixture f = sparse_fixture_create(r);
    assert_int_equal(sparse_run(&f), 0);
    assert_sparse_right(&f);
    assert_int_equal(tile_last_report()->host_reason, TILE_HOST_NO_MEMORY);
}

static int64_t workspace_for(sparse_recipe r, int64_t n) {
    r.shape.n = n;
    r.shape.blocks = n / r.shape.nb;
    r.shape = sparse_shaped(r.shape, 0);
    sparse_fixture f = sparse_fixture_of(r, identity(r.shape.n));
    assert_false(tile_context_release(NULL) || sparse_run(&f));
    return count_of(TILE_COUNT_BYTES_HELD, TILE_DEVICE_ALL);
}

TEST_IN_ROUNDS(the_workspace_does_not_grow_with_the_order, 16, 6) {
    require_devices();
    sparse_recipe r = draw_for(round < 8 ? SPARSE_FACTOR : SPARSE_INVERT, seed, round, 20);
    r.memory = MEMORY_PAGEABLE;
    set("TILE_NB", "16");
    const int64_t bytes = workspace_for(r, 500);
    assert_true(bytes > 0);
    assert_int_equal(workspace_for(r, 900), bytes);
}

static void assert_finds_bad_pivot(sparse_recipe r, uint64_t *seed) {
    const int64_t n = r.shape.n, bad = draw(seed, 0, n - 1);
    const dense a = within(&r.shape, generated(DOMINANT, r.shape.type, n, *seed)),
                l = cholesky_of(a);
    const bool nan = draw(seed, 0, 1), beside = nan && bad && cabs(*dense_at(a, bad, bad - 1)) > 0;
    *dense_at(a, n - 1, n - 1) = -1;
    *dense_at(a, bad, bad - (beside && draw(seed, 0, 1))) = nan ? (double)NAN : -1;
    const sparse_fixture f = sparse_fixture_of(r, a);
    assert_int_equal(sparse_run(&f), bad + 1);
    assert_true(r.async || nan == (strstr(tile_last_error(), "NaN") != NULL));
    const dense leading = block_of(l, 0, 0, bad, bad);
    assert_true(distance(block_of(fetched_sparse(&f, &f.placed.a), 0, 0, bad, bad), leading) <=
                32 * unit_roundoff(r.shape.type) * size_of(leading));
    assert_true(r.async || distance(fetched_columns(&f), f.b) == 0);
}

TEST_IN_ROUNDS(a_bad_pivot_has_its_place_and_leaves_a_leading_factor, 96, 7) {
    sparse_recipe r = draw_for(round % 3 ? SPARSE_FACTOR : SPARSE_FACTOR_AND_SOLVE, seed, round,
                               round % 4 ? 120 : 500);
    r.async = tested_backend() && round % 5 == 0;
    assert_finds_bad_pivot(r, seed);
}

TEST_IN_ROUNDS(so_has_one_in_a_wide_block, SMALL_WIDE_ROUNDS, 20) {
    assert_finds_bad_pivot(draw_wide_blocks(seed, round), seed);
}

TEST_IN_ROUNDS(a_singular_factor_is_not_inverted, 32, 8) {
    sparse_recipe r = draw_for(SPARSE_INVERT, seed, round, 60);
    r.async = tested_backend() && round >= 16;
    const dense l = identity(r.shape.n);
    const int64_t zero = draw(seed, 0, l.rows - 1);
    *dense_at(l, zero, zero) = *dense_at(l, l.rows - 1, l.rows - 1) = 0;
    const sparse_fixture f = sparse_fixture_of(r, l);
    assert_int_equal(sparse_run(&f), zero + 1);
    assert_true(r.async || distance(fetched_sparse(&f, &f.placed.a), l) == 0);
}

TEST_IN_ROUNDS(a_factor_may_have_any_diagonal, 32, 9) {
    sparse_recipe r = draw_for(round / 8 % 2 ? SPARSE_INVERT : SPARSE_SOLVE, seed, round, 80);
    const dense l = sparse_fixture_create(r).a, turns = zeros(l.rows, l.rows);
    for (int64_t i = 0; i < l.rows; i++)
        *dense_at(turns, i, i) = element_is_complex(r.shape.type)
                                     ? cexp((double)i * (double complex)I)
                                 : i % 2 ? 1
                                         : -1;
    const sparse_fixture f = sparse_fixture_of(r, product_of(l, turns));
    assert_int_equal(sparse_run(&f), 0);
    assert_sparse_right(&f);
}

TEST_IN_ROUNDS(a_pivots_imaginary_part_is_ignored_and_an_infinite_one_accepted, 16, 10) {
    sparse_recipe r = draw_for(SPARSE_FACTOR, seed, round, 300);
    r.shape.type = ELEMENT_Z;
    r.shape = sparse_shaped(r.shape, 0);
    const dense a = sparse_fixture_create(r).a, l = cholesky_of(a);
    const int64_t last = a.rows - 1;
    for (int64_t i = 0; i < last; i++)
        *dense_at(a, i, i) += 3 * (double complex)I;
    *dense_at(a, last, last) = (double)INFINITY;
    const sparse_fixture f = sparse_fixture_of(r, a);
    assert_int_equal(sparse_run(&f), 0);
    const dense found = fetched_sparse(&f, &f.placed.a);
    assert_true(*dense_at(found, last, last) == (double)INFINITY);
    *dense_at(found, last, last) = *dense_at(l, last, last);
    assert_true(distance(found, l) <= 1e-14 * size_of(l));
}

/* A smooth kernel's factor, cut to the pattern, and multiplied out with a nugget near n u. Rows
 * may be scaled over many orders of magnitude. */
static dense ill_conditioned(const sparse *s, uint64_t *seed, bool scales_rows) {
    const dense a = gram_of(within(s, cholesky_of(generated(GAUSSIAN, s->type, s->n, *seed))));
    const dense scales = identity(s->n);
    for (int64_t i = 0; i < s->n; i++) {
        *dense_at(a, i, i) *= 1 + 4 * (double)s->n * unit_roundoff(s->type);
        *dense_at(scales, i, i) = scales_rows ? ldexp(1, (int)draw(seed, -12, 12)) : 1;
    }
    return rounded(lower_of(congruent(scales, a)), s->type);
}

static view array_of(element type, dense m) {
    const view v = view_packed(allocate_owned(m.rows * m.cols, 16), type, m.rows, m.cols);
    dense_store(v, m, false);
    return v;
}

#define NARROW(v) (void *)(v).data, (int)(v).ld

/* Refines the inverse in extended precision. */
static precise precise_inverse(dense a) {
    const dense l = cholesky_of(a), full = hermitian_of(a);
    const precise one = precise_of(identity(a.rows));
    precise z = precise_of(inverse_from_factor(l));
    for (int step = 0; step < 2; step++) {
        const precise residual = precise_difference(precise_product(full, 'N', z), one);
        z = precise_difference(z, precise_solution(l, 'C', precise_solution(l, 'N', residual)));
    }
    return z;
}

/* The largest error in an entry of the pattern, beside the root of its two diagonal entries. */
static double inverse_error(const sparse *s, precise z, dense found) {
    double largest = 0;
    for (int64_t col = 0; col < s->n; col++)
        for (int64_t row = col; row < s->n; row = sparse_next_row(s, row, col))
            largest = worse(
                largest, (double)(cabsl(z.entries[row + col * s->n] - *dense_at(found, row, col)) /
                                  sqrtl(creall(z.entries[row * (s->n + 1)]) *
                                        creall(z.entries[col * (s->n + 1)]))));
    return largest;
}

static double error_of_trace(dense a, dense inverse) {
    double sum = 0;
    for (int64_t col = 0; col < a.rows; col++)
        for (int64_t row = col; row < a.rows; row++)
            sum +=
                (row == col ? 1 : 2) * creal(*dense_at(a, row, col) * *dense_at(inverse, row, col));
    return fabs(sum - (double)a.rows);
}

static double solve_error(dense l, dense b, dense found) {
    return precise_norm(precise_difference(
        precise_product(l, 'N', precise_product(l, 'C', precise_of(found))), precise_of(b)));
}

static dense result_of(sparse_recipe r, sparse_routine which, dense a, sparse_fixture *f) {
    r.routine = which;
    *f = sparse_fixture_of(r, a);
    assert_int_equal(sparse_run(f), 0);
    return which == SPARSE_SOLVE
               ? fetched_columns(f)
               : fetched_sparse(f, which == SPARSE_ADJOINT ? &f->placed.gradient : &f->placed.a);
}

static void assert_error_of_lapack(sparse_recipe r, uint64_t *seed, bool scales_rows) {
    const element type = r.shape.type;
    const dense a = ill_conditioned(&r.shape, seed, scales_rows);
    sparse_fixture f;
    const dense l = result_of(r, SPARSE_FACTOR, a, &f);
    const view factor = array_of(type, a);
    assert_false(
        FOR_TYPE(type, LAPACKE_, potrf_work, LAPACK_COL_MAJOR, 'L', (int)a.rows, NARROW(factor)));
    assert_true(backward_error(type, l, a, a) <=
                4 * fmax(4, backward_error(type, dense_from(factor, true), a, a)));
}

TEST_IN_ROUNDS(an_ill_conditioned_factor_has_the_error_of_lapack, 24, 17) {
    assert_error_of_lapack(draw_for(SPARSE_FACTOR, seed, round, round % 3 ? 450 : 100), seed,
                           round % 5 == 0);
}

TEST_IN_ROUNDS(so_has_one_of_wide_blocks, wide_rounds(), 21) {
    assert_error_of_lapack(draw_wide_blocks(seed, round), seed, round % 5 == 0);
}

TEST_IN_ROUNDS(so_have_its_solve_and_its_inverse, 32, 11) {
    const sparse_recipe r = draw_for(SPARSE_FACTOR, seed, round, 100);
    const element type = r.shape.type;
    const int n = (int)r.shape.n;
    const dense a = ill_conditioned(&r.shape, seed, round % 3 == 0);
    sparse_fixture f;
    const dense l = result_of(r, SPARSE_FACTOR, a, &f);
    const view ours = array_of(type, l);
    const dense x = result_of(r, SPARSE_SOLVE, l, &f);
    const view y = array_of(type, f.b);
    assert_false(FOR_TYPE(type, LAPACKE_, potrs_work, LAPACK_COL_MAJOR, 'L', n, (int)r.nrhs,
                          NARROW(ours), NARROW(y)));
    assert_true(solve_error(l, f.b, x) <= 10 * solve_error(l, f.b, dense_from(y, false)));

    const dense z = result_of(r, SPARSE_INVERT, l, &f);
    assert_false(FOR_TYPE(type, LAPACKE_, potri_work, LAPACK_COL_MAJOR, 'L', n, NARROW(ours)));
    const precise exact = precise_inverse(a);
    assert_true(inverse_error(&r.shape, exact, z) <=
                10 * inverse_error(&r.shape, exact, dense_from(ours, true)));
}

/* A Gaussian kernel on a line, cut off where it is below the roundoff. Its inverse has large
 * entries of alternating sign, so tr(A^-1 A), the gradient of ln det A by A's scale, shows any
 * error. */
TEST_IN_ROUNDS(so_has_a_smooth_kernels_gradient, 8, 15) {
    double ours = 0, theirs = 0;
    sparse_recipe r = draw_for(SPARSE_INVERT, seed, round, 0);
    r.shape = sparse_shaped(
        (sparse){ELEMENT_S, r.shape.layout, r.shape.uplo, r.shape.is_band, 200, .kd = 40, 5, 40, 0},
        0);
    for (int turn = 0; turn < 4; turn++) {
        const int n = (int)r.shape.n;
        const dense a = zeros(n, n);
        for (int col = 0; col < n; col++)
            for (int row = col; row < n && row <= col + 40; row++)
                *dense_at(a, row, col) =
                    (float)(exp(-pow(row - col, 2) / (50 + 8 * turn)) + 2e-5 * (row == col));
        sparse_fixture f;
        const dense l = result_of(r, SPARSE_FACTOR, a, &f);
        const view peer = array_of(ELEMENT_S, l);
        assert_false(LAPACKE_spotri_work(LAPACK_COL_MAJOR, 'L', n, NARROW(peer)));
        ours += error_of_trace(a, result_of(r, SPARSE_INVERT, l, &f));
        theirs += error_of_trace(a, dense_from(peer, true));
    }
    assert_true(ours <= 10 * theirs);
}

/* The dense routine is the peer, and the formula in double precision the reference. */
TEST_IN_ROUNDS(so_has_its_adjoint, 24, 12) {
    sparse_recipe r = draw_for(SPARSE_ADJOINT, seed, round, 120);
    r.shape.type = element_in_single(r.shape.type);
    r.shape = sparse_shaped(r.shape, 0);
    const dense l = rounded(cholesky_of(ill_conditioned(&r.shape, seed, false)), r.shape.type);
    sparse_fixture f;
    const dense found = result_of(r, SPARSE_ADJOINT, l, &f),
                exact = within(&r.shape, adjoint_of(l, f.b));
    const view factor = array_of(r.shape.type, l), peer = array_of(r.shape.type, f.b);
    assert_false(FOR_TYPE(r.shape.type, tile_, potrf_adjoint, TILE_COL_MAJOR, 'L', l.rows,
                          ARRAY(factor), ARRAY(peer)));
    assert_true(distance(found, exact) <=
                10 * distance(within(&r.shape, dense_from(peer, true)), exact));
}

/* The array starts or ends at a page that may not be touched, with its corner in that page. */
TEST_IN_ROUNDS(the_unused_corner_is_never_read, 8, 13) {
    const int64_t page = sysconf(_SC_PAGESIZE), n = 60, kd = round < 4 ? 5 : 35,
                  size = sizeof(double);
    sparse s = sparse_shaped((sparse){ELEMENT_D, round % 2 ? TILE_ROW_MAJOR : TILE_COL_MAJOR,
                                      round / 2 % 2 ? 'U' : 'L', true, n, .kd = kd},
                             0);
    const int64_t bytes = view_storage(s.arrays[0]), room = round_up(bytes, page);
    char *pages =
        mmap(NULL, (size_t)(room + 2 * page), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_false(mprotect(pages + page, (size_t)room, PROT_READ | PROT_WRITE));
    s.arrays[0].data = pages + page + (s.uplo == 'U' ? -kd * size : room - bytes + kd * size);
    for (int64_t col = 0; col < n; col++)
        for (int64_t row = col; row < n; row = sparse_next_row(&s, row, col))
            sparse_set(&s, row, col, (number){row == col ? 4 : 0, 0});
    set("TILE_NB", "8");
    assert_false(run_sparse(&(sparse_call){SPARSE_FACTOR, .a = s}) ||
                 run_sparse(&(sparse_call){SPARSE_INVERT, .a = s}));
    assert_true(sparse_get(&s, n - 1, n - 1).re == 0.25);
    munmap(pages, (size_t)(room + 2 * page));
}

static void end_at_a_closed_page(view *v) {
    if (!view_is_empty(*v))
        v->data =
            memcpy(memory_before_closed_page(view_storage(*v)), v->data, (size_t)view_storage(*v));
}

TEST_IN_ROUNDS(nothing_past_an_array_is_read, 4 * ALL_FORMS, 18) {
    sparse_recipe r = draw_recipe(seed, round, 100);
    r.memory = r.b_memory = MEMORY_PAGEABLE;
    r.shape.type = (element)(round / ALL_FORMS);
    r.shape = sparse_shaped(r.shape, 0);
    sparse_fixture f = sparse_fixture_create(r);
    for (int i = 0; i < SPARSE_ARRAYS; i++) {
        end_at_a_closed_page(&f.placed.a.arrays[i]);
        end_at_a_closed_page(&f.placed.gradient.arrays[i]);
    }
    end_at_a_closed_page(&f.placed.b);
    assert_int_equal(sparse_run(&f), 0);
    assert_sparse_right(&f);
}

/* Only the pages that hold entries are ever touched. */
TEST_IN_ROUNDS(a_leading_dimension_may_be_huge, 4, 14) {
    const int64_t ld = INT64_C(1) << 31, kd = round < 2 ? 1 : 30, n = 31;
    sparse s = sparse_shaped(
        (sparse){ELEMENT_S, TILE_COL_MAJOR, round % 2 ? 'U' : 'L', true, n, .kd = kd}, ld);
    const size_t bytes = (size_t)view_storage(s.arrays[0]);
    s.arrays[0].data = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (s.arrays[0].data == MAP_FAILED)
        skip();
    for (int64_t i = 0; i < n; i++)
        sparse_set(&s, i, i, (number){16, 0});
    sparse_set(&s, n - 1, n - 2, (number){12, 0});
    assert_false(run_sparse(&(sparse_call){SPARSE_FACTOR, .a = s}));
    assert_true(sparse_get(&s, n - 1, n - 2).re == 3 &&
                fabs(sparse_get(&s, n - 1, n - 1).re - sqrt(7)) < 1e-6);
    munmap(s.arrays[0].data, bytes);
}

TEST(a_narrow_host_array_stays_on_the_host_by_default) {
    require_devices();
    set("TILE_MIN_N", "auto");
    for (int64_t kd = 8; kd <= 256; kd *= 32) {
        const int64_t n = 2000;
        double *ab = allocate_owned((kd + 1) * n, sizeof *ab);
        for (int64_t i = 0; i < n; i++)
            ab[i * (kd + 1)] = 1;
        assert_false(tile_pbtrf(TILE_COL_MAJOR, 'L', n, kd, ab, kd + 1));
        assert_int_equal(tile_last_report()->device_count, kd > 8);
    }
}

TEST(a_bad_argument_is_numbered_as_in_lapacke) {
    const int col = TILE_COL_MAJOR;
    double a[4] = {4, 1, 4, 0}, b[2] = {1, 1};
    assert_error(tile_dpbtrf(col, 'x', 2, 1, a, 2), -2, "uplo");
    assert_error(tile_dpbtrf(col, 'L', -1, 1, a, 2), -3, "n is");
    assert_error(tile_dpbtrf(col, 'L', 2, -1, a, 2), -4, "kd is");
    assert_error(tile_dpbtri(col, 'L', 2, 1, NULL, 2), -5, "ab is NULL");
    assert_error(tile_dpbtrf(col, 'L', 2, 1, a, 1), -6, "ldab is 1: it must be at least 2");
    assert_error(tile_dpbtrf(TILE_ROW_MAJOR, 'L', 4, 0, a, 3), -6, "at least 4");
    assert_error(tile_dpbtrs(col, 'L', 2, 1, -1, a, 2, b, 2), -5, "nrhs");
    assert_error(tile_dpbsv(col, 'L', 2, 1, 1, a, 2, b, 1), -9, "ldb");
    assert_error(tile_dpblogdet(col, 'L', 2, 1, a, 2, NULL), -7, "logdet");
    assert_error(tile_ztbsm(col, 'L', 'T', 1, 0, 1, (void *)a, 1, (void *)b, 1), -3, "'N' or 'C'");
    assert_error(tile_dpotrf_arrow(col, 'L', 2, INT_MAX, 0, a, 1, a, 1, a, 1, a, 1), -5,
                 "the order");
    assert_error(tile_dpotrf_arrow(col, 'L', 2, 1, 0, a, 1, NULL, 1, NULL, 1, NULL, 1), -8,
                 "e is NULL");
    assert_error(tile_dpotrf_arrow(col, 'U', 1, 2, 1, a, 2, NULL, 2, b, 1, b, 1), -11, "ldf");
    assert_true(a[0] == 4 && a[1] == 1 && b[0] == 1);
    if (tested_backend())
        assert_error(tile_dpotrf_arrow(col, 'L', 2, 1, 0, a, 1, owned_memory(MEMORY_DEVICE, 8), 1,
                                       NULL, 1, NULL, 1),
                     -8, "same device");
}
