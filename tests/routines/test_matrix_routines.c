/* The routines beyond potrf on a tile_matrix. */
#include "fixture.h"

static tile_matrix *matrix_for(const exercise *e) {
    const arguments *c = &e->placed;
    tile_matrix *m = NULL;
    exercise_send(e);
    assert_int_equal(tile_matrix_create(&m, "sdcz"[c->a.type], c -> layout,
                                        uplo_of(c->a, c->layout), c -> a.rows),
                     0);
    assert_int_equal((takes_factor(c->routine) ? tile_matrix_load_factor
                                               : tile_matrix_load)(m, c->a.data, c->a.ld),
                     0);
    return m;
}

static int run_on(tile_matrix *m, arguments *c) {
    switch (c->routine) {
    case RUN_POTRS:
        return tile_matrix_potrs(m, c->b.cols, c->b.data, c->b.ld);
    case RUN_POSV:
        return tile_matrix_posv(m, c->b.cols, c->b.data, c->b.ld);
    case RUN_MIXED:
        return tile_matrix_posv_mixed(m, c->b.cols, c->b.data, c->b.ld, c->x.data, c->x.ld,
                                      &c->iter);
    case RUN_TRTRI:
        return tile_matrix_trtri(m, c->unit ? 'U' : 'N');
    case RUN_LAUUM:
        return tile_matrix_lauum(m);
    default:
        return tile_matrix_potri(m);
    }
}

static void assert_works_on_matrix(exercise_recipe r) {
    exercise e = exercise_create(r);
    tile_matrix *m = matrix_for(&e);
    if (run_on(m, &e.placed) || tile_matrix_read(m, e.placed.a.data, e.placed.a.ld))
        fail_msg("%s: %s", tile_last_run(), tile_last_error());
    exercise_fetch(&e);
    assert_exercise(&e);
    tile_matrix_destroy(m);
    exercise_destroy(&e);
}

TEST(every_routine_agrees_with_lapack) {
    for (uint64_t seed = 1, round = 0; round < 60; round++) {
        set("TILE_NB", round % 5 ? "24" : "auto");
        /* The last rounds leave the matrix in host memory. */
        set("TILE_DEVICE_MEMORY", round < 48 ? "auto" : "40K");
        assert_works_on_matrix(random_exercise(&seed, (routine)(RUN_POTRS + round % 6),
                                               round < 6 ? 0 : draw(&seed, 60, 170)));
    }
}

TEST(solving_again_moves_only_the_right_hand_sides) {
    set("TILE_NB", "16");
    exercise e =
        exercise_create((exercise_recipe){RUN_POSV, {ELEMENT_Z, 100, .kind = MATERN}, .nrhs = 3});
    tile_matrix *m = matrix_for(&e);
    int64_t loaded = count_of(TILE_COUNT_BYTES_LOADED, TILE_DEVICE_ALL);
    assert_int_equal(run_on(m, &e.placed), 0);
    exercise_send(&e);
    assert_int_equal(tile_matrix_potrs(m, 3, e.placed.b.data, e.placed.b.ld), 0);
    assert_int_equal(count_of(TILE_COUNT_BYTES_LOADED, TILE_DEVICE_ALL) - loaded,
                     tested_backend() ? 2 * view_bytes(e.placed.b) : 0);
    assert_int_equal(tile_matrix_read(m, e.placed.a.data, e.placed.a.ld), 0);
    exercise_fetch(&e);
    assert_exercise(&e);

    double logdet = 0, expected = 0;
    for (int64_t i = 0; i < 100; i++)
        expected += 2 * log(view_real(e.result.a, i, i));
    assert_int_equal(tile_matrix_logdet(m, &logdet), 0);
    assert_true(fabs(logdet / expected - 1) < 1e-13);
    tile_matrix_destroy(m);
    exercise_destroy(&e);
}

TEST(only_a_factor_can_be_solved_with) {
    double good[] = {4, 2, 0, 5}, ones[] = {1, 1, 0, 1}, b[] = {6, 7}, logdet = 0;
    int iter = 0;
    tile_matrix *m = NULL;
    set("TILE_NB", "1");
    assert_int_equal(tile_matrix_potrs(NULL, 1, b, 2), -1);
    assert_int_equal(tile_matrix_create(&m, 'd', TILE_COL_MAJOR, 'L', 2), 0);
    assert_int_equal(tile_matrix_lauum(m), TILE_ERROR_STATE);
    assert_int_equal(tile_matrix_load(m, ones, 2), 0);
    assert_int_equal(tile_matrix_potrs(m, 1, b, 2), TILE_ERROR_STATE);
    assert_mentions(tile_last_error(), "call tile_matrix_potrf first");
    assert_int_equal(tile_matrix_posv(m, 1, b, 2), 2);
    assert_int_equal(tile_matrix_logdet(m, &logdet), TILE_ERROR_STATE);
    assert_int_equal(tile_matrix_potri(m), TILE_ERROR_STATE);
    assert_mentions(tile_last_error(), "that failed");

    assert_int_equal(tile_matrix_load(m, good, 2), 0);
    assert_int_equal(tile_matrix_posv(m, -1, b, 2), -2);
    assert_int_equal(tile_matrix_posv(m, 1, b, 1), -4);
    assert_int_equal(tile_matrix_trtri(m, 'x'), -2);
    assert_int_equal(tile_matrix_posv(m, 1, b, 2), 0);
    assert_true(b[0] == 1 && b[1] == 1);
    assert_int_equal(tile_matrix_potri(m), 0);
    assert_int_equal(tile_matrix_potrs(m, 1, b, 2), TILE_ERROR_STATE);
    /* The inverse is a matrix like any other. */
    assert_false(tile_matrix_potrf(m) || tile_matrix_logdet(m, &logdet));
    assert_true(fabs(logdet + log(16)) < 1e-14);
    tile_matrix_destroy(m);

    assert_int_equal(tile_matrix_create(&m, 's', TILE_COL_MAJOR, 'L', 2), 0);
    assert_int_equal(tile_matrix_posv_mixed(m, 1, b, 2, b, 2, &iter), -1);
    tile_matrix_destroy(m);
}
