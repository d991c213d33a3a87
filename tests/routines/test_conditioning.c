/* On ill-conditioned matrices, every routine on every path is about as exact as LAPACK. */
#include "conditioning/compare.h"

enum { TYPES = 4, ROUNDS = TYPES * HARD_KINDS };

typedef struct {
    int64_t n, nrhs, count;
    int64_t columns_on_devices; /* if not 0, they have room for about so many */
    unsigned sorted_only;       /* a bit for each routine that gets only the first kind of matrix */
} path;

static bool is_on_gpu(void) {
    return tested_backend() && tested_backend() == tl_cuda_backend();
}

/* Every kind of matrix in every precision. The layout, triangle and memory are drawn. */
static void assert_exact_on(path way, int every) {
    uint64_t seed = (uint64_t)(way.n + way.nrhs);
    int failures = 0;
    for (int round = 0; round < ROUNDS; round += every) {
        const recipe r = random_recipe(&seed, way.n);
        const array_form form = {
            (element)(round % TYPES), r.row_layout ? TILE_ROW_MAJOR : TILE_COL_MAJOR,
            r.upper ? 'U' : 'L', way.columns_on_devices ? MEMORY_PAGEABLE : r.memory, r.padding};
        if (way.columns_on_devices)
            set_number("TILE_DEVICE_MEMORY",
                       element_size(form.type) * way.n * way.columns_on_devices);
        hard_problem p = hard_problem_of((hard_kind)(round / TYPES), form, way.n, way.nrhs);
        p.count = way.count;
        for (hard_routine which = 0; which < (p.count ? HARD_BATCHED_ROUTINES : HARD_ROUTINES);
             which++) {
            if (p.kind != ON_SORTED_POINTS && way.sorted_only >> which & 1)
                continue;
            const int mark = dense_mark();
            failures += !is_as_exact_as_peer(which, &p, result_of(which, &p, true));
            dense_free_since(mark);
        }
        dense_free_all();
    }
    assert_int_equal(failures, 0);
}

TEST(on_several_tiles) {
    set("TILE_NB", "24");
    assert_exact_on((path){110, .nrhs = 4}, 1);
    set("TILE_NB", "72");
    assert_exact_on((path){160, .nrhs = 20}, 1);
}

/* Only a GPU has the time for an order with several of those. */
TEST(on_the_default_tiles) {
    assert_exact_on((path){200, .nrhs = 2}, 5);
    if (is_on_gpu())
        assert_exact_on((path){600, .nrhs = 70}, 5);
}

TEST(out_of_core) {
    if (!tested_backend())
        skip();
    set("TILE_NB", "16");
    assert_exact_on(
        (path){200, .nrhs = 4, .columns_on_devices = 100 / tile_device_count(NULL) + 30}, 5);
    assert_true(count_of(TILE_COUNT_BYTES_RELOADED, TILE_DEVICE_ALL) > 0);
}

/* An emulated product's error is relative to its factors' norms. With the factor of unsorted
 * points, these four lose digits that LAPACK keeps, as docs/emulation.md says. */
TEST(in_emulated_arithmetic) {
    if (!tested_backend())
        skip();
    set("TILE_NB", "32");
    set("TILE_MATH", "emulated-always");
    assert_exact_on((path){110, .nrhs = 40,
                           .sorted_only = 1U << HARD_POTRS | 1U << HARD_TRSM | 1U << HARD_TRMM |
                                          1U << HARD_SYGST_1},
                    1);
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
