/* The routines that work with a factor, each held to its equation. */
#include "equations.h"

#include <string.h>

static void assert_ran_where_asked(void) {
    assert_int_equal(count_of(TILE_COUNT_CALLS, TILE_DEVICE_HOST) > 0, !tested_backend());
}

TEST(every_routine_in_any_form) {
    uint64_t seed = 1;
    for (int round = 0; round < 40 * EQUATIONS; round++) {
        if (draw(&seed, 0, 3))
            set_number("TILE_NB", draw(&seed, 7, 33));
        else
            set("TILE_NB", "auto");
        check_equation(round % EQUATIONS, random_scenario(&seed, draw(&seed, 1, 90),
                                                          draw(&seed, 1, round % 5 ? 20 : 140)));
    }
    assert_ran_where_asked();
}

/* The kernels have bands of 64 rows, and forms for 1, 16 and 64 columns. */
TEST(and_across_the_kernels_edges) {
    static const int64_t widths[] = {1, 2, 16, 17, 64, 65};
    uint64_t seed = 2;
    for (int round = 0; round < 6 * EQUATIONS; round++) {
        bool large = tested_backend() == tl_cuda_backend() && tested_backend() && round % 5 == 0;
        check_equation(round % EQUATIONS, random_scenario(&seed, large ? 1100 : 191 + round % 5,
                                                          widths[round / EQUATIONS]));
    }
    assert_ran_where_asked();
}

/* A solve looks ahead from 16 tiles on, and syrk changes its kernel with the order and the depth.
 */
TEST(and_where_the_method_changes) {
    static const int64_t shapes[][2] = {{130, 20}, {130, 21}, {70, 513}, {1537, 3}};
    uint64_t seed = 7;
    for (int round = 0;
         round < (tested_backend() == tl_cuda_backend() && tested_backend() ? 24 : 3); round++)
        check_equation(SYRK, random_scenario(&seed, shapes[round % 4][0], shapes[round % 4][1]));
    set("TILE_NB", "8");
    for (int round = 0; round < 12; round++) {
        scenario s = random_scenario(&seed, 128 + 7 * round, 33 + round);
        if (tested_backend())
            s.first.memory = s.second.memory = MEMORY_DEVICE;
        check_equation(round % 2 ? TRSM : TRTRS, s);
    }
}

/* On Hopper these take clusters of 3, 4, 7 and 8 blocks, and the last slice is short. */
TEST(syrk_shares_a_deep_factor_s_columns) {
    static const int64_t shapes[][2] = {{450, 257}, {130, 300}, {70, 513}, {193, 1500}};
    if (!tested_backend() || tested_backend() != tl_cuda_backend())
        skip();
    for (uint64_t seed = 8, round = 0; round < 48; round++) {
        scenario s = random_scenario(&seed, shapes[round % 4][0], shapes[round % 4][1]);
        s.first.type = s.second.type = (element)(round / 4 % 4);
        s.first.memory = s.second.memory = MEMORY_DEVICE;
        check_equation(SYRK, s);
    }
}

TEST(complex_syrk_of_moderate_depth_takes_small_squares) {
    static const int64_t shapes[][2] = {{257, 21}, {449, 81}, {288, 160}};
    if (!tested_backend() || tested_backend() != tl_cuda_backend())
        skip();
    for (uint64_t seed = 9, round = 0; round < 18; round++) {
        scenario s = random_scenario(&seed, shapes[round % 3][0], shapes[round % 3][1]);
        s.first.type = s.second.type = ELEMENT_C;
        s.first.memory = s.second.memory = MEMORY_DEVICE;
        check_equation(SYRK, s);
    }
}

TEST(empty_problems_succeed) {
    uint64_t seed = 3;
    for (int round = 0; round < 9 * EQUATIONS; round++)
        check_equation(round % EQUATIONS, random_scenario(&seed, round / EQUATIONS % 3 ? 0 : 20,
                                                          round / EQUATIONS % 3 == 1 ? 3 : 0));
}

TEST(what_does_not_fit_is_streamed) {
    if (!tested_backend())
        skip();
    uint64_t seed = 4;
    set("TILE_NB", "16");
    set("TILE_FALLBACK", "0");
    for (int round = 0; round < 3 * EQUATIONS; round++) {
        int which = round % EQUATIONS;
        scenario s = random_scenario(&seed, 260, which < 4 ? 270 : 5);
        s.first.memory = s.second.memory = round % 5 ? MEMORY_PAGEABLE : MEMORY_PINNED;
        set_number("TILE_DEVICE_MEMORY",
                   element_size(s.first.type) * 260 * (260 / 2 / tile_device_count(NULL) + 20));
        if (which == PSTRF) /* it needs one device to hold the matrix */
            continue;
        check_equation(which, s);
        if (which != EXTEND && which != LANSY && !strstr(tile_last_run(), "devices=none"))
            assert_mentions(tile_last_run(), "out of core");
    }
    assert_ran_where_asked();
}

TEST(wide_problems_use_every_device) {
    if (tile_device_count(NULL) < 2)
        skip();
    uint64_t seed = 5;
    set("TILE_NB", "16");
    for (int round = 0; round < 4 * (SYGST + 1); round++) {
        scenario s = random_scenario(&seed, 100, 60);
        int last = tile_device_count(NULL) - 1;
        int64_t before = count_of(TILE_COUNT_CALLS, last);
        check_equation(round % (SYGST + 1), s);
        if (!strstr(tile_last_run(), "devices=none"))
            assert_int_equal(count_of(TILE_COUNT_CALLS, last), before + 1);
    }
}

TEST(asynchronous_forms_agree) {
    const backend *b = tested_backend();
    if (!b) {
        skip();
        return;
    }
    uint64_t seed = 6;
    void *queue = NULL, *info = NULL;
    ask_for_device(0);
    assert_int_equal(b->queue_create(&(queue_style){0}, false, &queue), 0);
    assert_int_equal(b->allocate(MEMORY_PINNED, sizeof(int), &info), 0);
    for (int round = 0; round < 8 * ASYNC_EQUATIONS; round++) {
        set("TILE_NB", round % 2 ? "auto" : "24");
        scenario s = random_scenario(&seed, round < ASYNC_EQUATIONS ? 0 : 75,
                                     round / ASYNC_EQUATIONS == 1 ? 0 : draw(&seed, 1, 70));
        s.first.memory = s.second.memory = MEMORY_DEVICE;
        s.queue = queue;
        s.info = info;
        *s.info = -1;
        check_equation(round % ASYNC_EQUATIONS, s);
    }
    assert_int_equal(tile_context_release(NULL), 0);
    b->release(MEMORY_PINNED, info);
    b->queue_destroy(queue);
}
