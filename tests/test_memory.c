/* Sharing a device's memory: between calls, between matrices, and with the program. */
#include "exercise.h"

#include "api/routines.h"

#include <stdlib.h>

static stream_order new_order(void) {
    stream_order order = {0};
    assert_false(tested_backend()->queue_create(&(queue_style){0}, false, &order.queue));
    assert_false(tested_backend()->allocate(MEMORY_PINNED, sizeof(int), (void **)&order.info));
    return order;
}

static void end_order(stream_order order) {
    tested_backend()->queue_destroy(order.queue);
    tested_backend()->release(MEMORY_PINNED, order.info);
}

/* Returns the result of tile_dpotri_async, after checking the inverse if that is 0. */
static int invert_in_order(stream_order order, int64_t n) {
    exercise e =
        exercise_create((exercise_recipe){RUN_POTRI, .a = {ELEMENT_D, n, .memory = MEMORY_DEVICE}});
    exercise_send(&e);
    int result = tl_call_inverse(ELEMENT_D, ROUTINE_POTRI, TILE_COL_MAJOR, 'L', 'N', n,
                                 e.placed.a.data, e.placed.a.ld, &order);
    tested_backend()->queue_drain(order.queue);
    exercise_fetch(&e);
    if (!result)
        assert_exercise(&e);
    exercise_destroy(&e);
    return result;
}

static void idle_workspace_gives_way_to_an_asynchronous_call(void **state) {
    (void)state;
    stream_order order = new_order();
    set("TILE_NB", "64");
    set("TILE_DEVICE_MEMORY", "1M");
    assert_factors((recipe){ELEMENT_D, 800, .memory = MEMORY_PAGEABLE});
    assert_true(count_of(TILE_COUNT_BYTES_HELD, 0) > 700 << 10);
    assert_int_equal(invert_in_order(order, 400), 0);
    set("TILE_DEVICE_MEMORY", "10K");
    assert_int_equal(invert_in_order(order, 400), TILE_ERROR_MEMORY);
    end_order(order);
}

int main(int argc, char **argv) {
    choose_devices(argc, argv);
    const struct CMUnitTest tests[] = {
        context_test(idle_workspace_gives_way_to_an_asynchronous_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
