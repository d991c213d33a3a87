/* trtri, lauum and potri. */
#include "fixture.h"

#include <sys/mman.h>
#include <unistd.h>

static routine inverse_for(uint64_t round) {
    return (routine)(RUN_TRTRI + round % 3);
}

TEST(inverses_agree_with_lapack) {
    static const int64_t orders[] = {0, 1, 2, 33, 64, 97, 150};
    for (uint64_t seed = 1, round = 0; round < 84; round++) {
        if (round % 4)
            set_number("TILE_NB", draw(&seed, 3, 70));
        else
            set("TILE_NB", "auto");
        assert_works(random_exercise(&seed, inverse_for(round), orders[round % 7]));
        if (tested_backend() && round % 7)
            assert_mentions(tile_last_run(), tested_backend()->prefix);
    }
}

TEST(larger_inverses) {
    for (uint64_t seed = 100, round = 0; round < 6; round++)
        assert_works(random_exercise(&seed, inverse_for(round), draw(&seed, 600, 1100)));
}

TEST(trtri_takes_any_diagonal) {
    set("TILE_NB", "24");
    for (uint64_t seed = 200, round = 0; round < 8; round++) {
        exercise_recipe r = random_exercise(&seed, RUN_TRTRI, 90);
        r.a.kind = DOMINANT;
        r.unit = false;
        exercise e = exercise_create(r);
        for (int64_t i = 0; i < r.a.n; i++)
            set_entry(e.given.a, i, i, (number){i % 2 ? 9 : -7, 8 * uniform((uint64_t)i)});
        assert_int_equal(exercise_run(&e), 0);
        assert_exercise(&e);
        exercise_destroy(&e);
    }
}

TEST(a_singular_triangle_is_named_and_left_alone) {
    set("TILE_NB", "16");
    for (uint64_t seed = 300, round = 0; round < 16; round++) {
        exercise_recipe r = random_exercise(&seed, round % 2 ? RUN_POTRI : RUN_TRTRI, 80);
        exercise e = exercise_create(r);
        set_entry(e.given.a, 36, 36, (number){0, 0});
        set_entry(e.given.a, 70, 70, (number){0, 0});
        assert_int_equal(exercise_run(&e), r.unit ? 0 : 37);
        if (r.unit) {
            assert_exercise(&e);
        } else {
            assert_mentions(tile_last_error(), "diagonal entry 37 is zero");
            assert_true(same_storage(e.given.a, e.result.a, 1));
        }
        exercise_destroy(&e);
    }
}

TEST(a_host_array_that_does_not_fit_is_streamed) {
    if (!tested_backend())
        skip();
    set("TILE_FALLBACK", "0");
    for (uint64_t seed = 400, round = 0; round < 18; round++) {
        exercise_recipe r = random_exercise(&seed, inverse_for(round), 250);
        r.a.memory = round % 2 ? MEMORY_PAGEABLE : MEMORY_PINNED;
        set_number("TILE_DEVICE_MEMORY", element_size(r.a.type) * 250 * (round % 4 < 2 ? 50 : 100));
        assert_works(r);
        assert_mentions(tile_last_run(), "out of core");
    }
}

TEST(every_device_takes_part) {
    if (tile_device_count(NULL) < 2)
        skip();
    for (uint64_t seed = 450, round = 0; round < 18; round++) {
        set_number("TILE_NB", draw(&seed, 7, 50));
        int64_t received = count_of(TILE_COUNT_BYTES_RECEIVED, 1);
        assert_works(random_exercise(&seed, inverse_for(round), draw(&seed, 200, 260)));
        assert_true(count_of(TILE_COUNT_BYTES_RECEIVED, 1) > received);
    }
}

TEST(the_host_inverts_when_not_even_a_tile_fits) {
    if (!tested_backend())
        skip();
    set("TILE_DEVICE_MEMORY", "4K");
    for (uint64_t seed = 400, round = 0; round < 9; round++) {
        assert_works(random_exercise(&seed, inverse_for(round), 180));
        assert_mentions(tile_last_run(), "TILE_DEVICE_MEMORY");
    }
}

TEST(nothing_past_the_array_is_read) {
    for (uint64_t seed = 500, round = 0; round < 48; round++) {
        exercise_recipe r = random_exercise(&seed, inverse_for(round), draw(&seed, 1, 100));
        r.a.type = (element)(ELEMENT_S + round / 3 % 4);
        r.a.memory = MEMORY_PAGEABLE;
        exercise e = exercise_create(r);
        int64_t bytes = view_storage(e.placed.a), open = round_up(bytes, sysconf(_SC_PAGESIZE));
        char *pages = mmap(NULL, 2 * (size_t)open, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        assert_int_equal(mprotect(pages, (size_t)open, PROT_READ | PROT_WRITE), 0);
        char *roomy = e.placed.a.data;
        e.placed.a.data = pages + open - bytes;
        assert_int_equal(exercise_run(&e), 0);
        assert_exercise(&e);
        e.placed.a.data = roomy;
        munmap(pages, 2 * (size_t)open);
        exercise_destroy(&e);
    }
}

TEST(bad_arguments_get_lapacke_s_codes) {
    float a[4] = {4, 2, 2, 5};
    assert_int_equal(tile_trtri(TILE_COL_MAJOR, 'L', 'x', 2, a, 2), -3);
    assert_mentions(tile_last_error(), "diag is 'x'");
    assert_int_equal(tile_trtri(TILE_COL_MAJOR, 'L', 'n', -1, a, 2), -4);
    assert_int_equal(tile_trtri(TILE_ROW_MAJOR, 'L', 'u', 2, a, 1), -6);
    assert_int_equal(tile_lauum(TILE_COL_MAJOR, 'L', 2, a, 1), -5);
    assert_int_equal(tile_potri(TILE_COL_MAJOR, '?', 2, a, 2), -2);
    assert_int_equal(tile_spotri(TILE_COL_MAJOR, 'U', 2, NULL, 2), -4);
    assert_true(a[0] == 4);
}
