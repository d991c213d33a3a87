/* Shapes on both sides of each choice between the GPU's kernels, and at the edges of their tiles.
 */
#include "exercise.h"

/* Every precision, in both triangles and both layouts. */
enum { FORMS = 16 };

typedef struct {
    int64_t n, nrhs, count;
} shape;

static exercise_recipe recipe_for(routine r, shape s, int form) {
    recipe a = {(element)(form % 4), s.n,          form % 3, form / 4 % 2, form / 8, DOMINANT,
                (uint64_t)form,      MEMORY_DEVICE};
    return (exercise_recipe){r, a, s.nrhs, s.count, .b_memory = MEMORY_DEVICE};
}

static void assert_every_form(routine r, shape s) {
    for (int form = 0; form < FORMS; form++)
        assert_works(recipe_for(r, s, form));
}

static void factors_end_anywhere_in_a_tile(void **state) {
    (void)state;
    static const int64_t orders[] = {16, 17, 33, 49, 64, 65, 97, 113, 192, 201};
    for (size_t i = 0; i < sizeof orders / sizeof *orders; i++)
        assert_every_form(RUN_POTRF_BATCHED, (shape){orders[i], 0, 2});
}

static void a_thousand_matrices_take_a_block_each(void **state) {
    (void)state;
    enum { ORDER = 65, COUNT = 1000, EVERY = 37 };
    for (int form = ELEMENT_D; form < 8; form += 2) {
        exercise e = exercise_create(recipe_for(RUN_POTRF_BATCHED, (shape){ORDER, 0, COUNT}, form));
        for (int i = 0; i < ORDER; i++) {
            set_entry(member_of_batch(e.given.a, i), i, i, (number){-1, 0});
            set_entry(member_of_batch(e.given.a, i), ORDER - 1, ORDER - 1, (number){-1, 0});
        }
        assert_int_equal(exercise_run(&e), 0);
        for (int i = 0; i < COUNT; i++)
            assert_int_equal(e.result.infos[i], i < ORDER ? i + 1 : 0);
        for (int i = COUNT - 1; i >= ORDER; i -= EVERY)
            assert_true(factor_ratio(member_of_batch(e.matrix, i), member_of_batch(e.result.a, i),
                                     ONE_PROBE) < PASSING_RATIO);
        assert_true(exercise_kept_to_its_own(&e));
        exercise_destroy(&e);
    }
}

static void solves_of_every_width(void **state) {
    (void)state;
    static const shape shapes[] = {{129, 1, 1}, {129, 4, 1},  {129, 5, 1},   {129, 9, 1},
                                   {97, 65, 1}, {97, 257, 1}, {97, 2049, 1}, {33, 2049, 1}};
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
        assert_every_form(RUN_POTRS, shapes[i]);
}

static void batched_solves_of_every_width(void **state) {
    (void)state;
    static const shape shapes[] = {{4, 17, 70},  {16, 100, 5}, {32, 24, 5}, {32, 25, 99},
                                   {33, 12, 90}, {33, 13, 90}, {130, 2, 3}, {70, 40, 20}};
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
        assert_every_form(RUN_POTRS_BATCHED, shapes[i]);
}

static void inverses_around_one_block(void **state) {
    (void)state;
    static const int64_t orders[] = {1, 32, 33, 63, 64, 65};
    for (size_t i = 0; i < sizeof orders / sizeof *orders; i++) {
        assert_every_form(RUN_TRTRI, (shape){orders[i], 0, 1});
        assert_every_form(RUN_LAUUM, (shape){orders[i], 0, 1});
    }
}

static void residuals_of_one_right_hand_side(void **state) {
    (void)state;
    for (int form = ELEMENT_D; form < FORMS; form += 2) {
        assert_in_range(assert_works(recipe_for(RUN_MIXED, (shape){256, 1, 1}, form)), 1, 6);
        assert_in_range(assert_works(recipe_for(RUN_MIXED, (shape){600, 1, 1}, form)), 1, 6);
    }
    /* Its sums do not fit the scratch at once. */
    assert_in_range(assert_works(recipe_for(RUN_MIXED, (shape){4100, 1, 1}, ELEMENT_Z)), 1, 6);
}

int main(int argc, char **argv) {
    choose_devices(argc, argv);
    const struct CMUnitTest tests[] = {
        context_test(factors_end_anywhere_in_a_tile),
        context_test(a_thousand_matrices_take_a_block_each),
        context_test(solves_of_every_width),
        context_test(batched_solves_of_every_width),
        context_test(inverses_around_one_block),
        context_test(residuals_of_one_right_hand_side),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
