/* On ill-conditioned matrices, every routine on every path is about as exact as LAPACK. */
#include "conditioning/compare.h"

enum { TYPES = 4, ROUNDS = TYPES * HARD_KINDS };

typedef struct {
    int64_t n, nrhs, count;
    int64_t columns_on_devices; /* if not 0, they have room for about so many */
    bool emulated;
} path;

/* An emulated product's error is relative to its factors' norms. With the factor of unsorted
 * points, these four lose digits that LAPACK keeps, as docs/guides/precision.md says. */
static bool needs_sorted_points_if_emulated(const comparison *c) {
    return is_among(c->routine, "potrs trtrs trmm sygst") && c->itype == 1;
}

/* Tries every kind of matrix in every precision, or one in `every` of those. The layout, triangle
 * and memory are drawn. */
static void assert_exact_on(path way, int every) {
    uint64_t seed = (uint64_t)(way.n + way.nrhs);
    int failures = 0;
    for (int round = 0; round < ROUNDS; round += every) {
        recipe r = random_recipe(&seed, "potrf", way.n);
        r = in_memory(r, way.columns_on_devices ? MEMORY_PAGEABLE : r.memory);
        r.type = (element)(round % TYPES);
        r.kind = DOMINANT;
        r.b_padding = r.padding;
        r.count = way.count;
        r.varied = false;
        if (way.columns_on_devices)
            set_number("TILE_DEVICE_MEMORY", element_size(r.type) * way.n * way.columns_on_devices);
        const hard_problem p = hard_problem_of((hard_kind)(round / TYPES), r, way.nrhs);
        for (const comparison *c = comparisons; c->routine; c++)
            if ((c->batched || !r.count) && (p.kind == ON_SORTED_POINTS || !way.emulated ||
                                             !needs_sorted_points_if_emulated(c)))
                failures += !is_as_exact_as_peer(c, &p, fixture_run);
        release_all();
    }
    assert_int_equal(failures, 0);
}

TEST(on_several_tiles) {
    set("TILE_NB", "24");
    assert_exact_on((path){110, .nrhs = 4}, 1);
    set("TILE_NB", "72");
    assert_exact_on((path){160, .nrhs = 20}, 1);
}

/* Several devices then take four tiles at a step, and deal the right-hand sides by columns. */
TEST(on_many_tiles) {
    require_devices();
    set("TILE_NB", "5");
    assert_exact_on((path){163, .nrhs = 90}, tile_device_count(NULL) > 1 ? 3 : ROUNDS);
}

/* Only a GPU has the time for an order with several of those. */
TEST(on_the_default_tiles) {
    assert_exact_on((path){200, .nrhs = 2}, 5);
    if (is_on_gpu())
        assert_exact_on((path){600, .nrhs = 70}, 5);
}

TEST(out_of_core) {
    require_devices();
    set("TILE_NB", "16");
    assert_exact_on(
        (path){200, .nrhs = 4, .columns_on_devices = 100 / tile_device_count(NULL) + 30}, 5);
    assert_true(count_of(TILE_COUNT_BYTES_RELOADED, TILE_DEVICE_ALL) > 0);
}

TEST(in_emulated_arithmetic) {
    require_devices();
    set("TILE_NB", "32");
    set("TILE_MATH", "emulated-always");
    assert_exact_on((path){110, .nrhs = 40, .emulated = true}, 1);
}

TEST(in_the_arithmetic_that_the_guard_allows) {
    require_devices();
    set("TILE_NB", "32");
    set("TILE_MATH", "auto-always");
    assert_exact_on((path){110, .nrhs = 40}, 1);
}

/* Between them, these reach each of the GPU's kernels for batches. */
TEST(in_batches) {
    static const path batches[] = {{14, 2, .count = 9},    {30, 2, .count = 9},
                                   {30, 40, .count = 9},   {64, 4, .count = 300},
                                   {100, 2, .count = 300}, {190, 2, .count = 2}};
    for (size_t i = 0; i < sizeof batches / sizeof *batches; i++) {
        path way = batches[i];
        way.count = is_on_gpu() ? way.count : 2;
        assert_exact_on(way, 1);
    }
}
