/* Bad arguments get LAPACKE's numbers and a message, and nothing is touched. Good ones may be huge.
 */
#include "fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <tile_cuda.h>

enum { COL = TILE_COL_MAJOR, ROW = TILE_ROW_MAJOR };

/* Makes the argument of this name illegal, and returns whether there is a way to. */
static bool spoil(routine_call *c, const char *name) {
#define SPOIL(argument, change)                                                                    \
    if (strcmp(name, argument) == 0)                                                               \
    return (change), true
    SPOIL("layout", c->layout = 100);
    SPOIL("uplo", c->uplo = '?');
    SPOIL("side", c->side = '?');
    SPOIL("trans", c->trans = '?');
    SPOIL("diag", c->diag = '?');
    SPOIL("norm", c->norm = '2');
    SPOIL("itype", c->itype = 4);
    SPOIL("anorm", c->anorm = -1);
    SPOIL("n", c->n = -1);
    SPOIL("k", c->k = -1);
    SPOIL("count", c->count = -1);
    SPOIL("a", c->a.data = NULL);
    SPOIL("b", c->b.data = NULL);
    SPOIL("x", c->x.data = NULL);
    SPOIL("lda", c->a.ld--);
    SPOIL("ldb", c->b.ld--);
    SPOIL("ldx", c->x.ld--);
    return false;
}

static void assert_each_is_refused(recipe r) {
    fixture f = fixture_create(r);
    char *names = own(strdup(f.given.routine->arguments), free);
    fixture_send(&f);
    for (int position = 1; names; position++) {
        routine_call bad = f.placed;
        const char *name = strsep(&names, " ");
        if (spoil(&bad, name) && run_tile(&bad) != -position)
            fail_msg("%s with a bad %s gave %d, not %d", r.routine, name, bad.status, -position);
    }
    fixture_finish(&f, 0);
    assert_true(is_unchanged(&f, A) && is_unchanged(&f, B) && is_unchanged(&f, X));
    release_all();
}

TEST(every_routine_numbers_each_bad_argument) {
    for (int round = 0; round < FORMS * routine_count(); round++) {
        const routine *entry = routine_at(round / FORMS);
        recipe r = in_form((recipe){entry->name, .n = 3, .k = 2, .count = 2}, round % FORMS);
        r.padding = r.b_padding = 0;
        if (entry->refines && element_is_single(r.type))
            continue;
        assert_each_is_refused(in_memory(r, MEMORY_PAGEABLE));
        if (tested_backend() && entry->async)
            assert_each_is_refused(in_queue(r));
    }
    assert_int_equal(count_of(TILE_COUNT_CALLS, TILE_DEVICE_ALL), 0);
}

TEST(the_message_names_the_cause) {
    const int64_t huge = INT64_C(1) << 31;
    double a[4] = {4, 2, 2, 5}, b[6] = {1, 2, 3, 4, 5, 6}, x[2], value = -1;
    double complex z[2] = {0};
    assert_error(tile_dpotrf(100, 'L', 2, a, 2), -1, "layout");
    assert_error(tile_dpotrf(ROW, '\0', -1, a, 2), -2, "uplo");
    assert_error(tile_dpotrf(COL, 'L', -1, a, 2), -3, "n is -1");
    assert_error(tile_dpotrf(COL, 'L', huge, a, huge), -3, "2147483647");
    assert_error(tile_dpotrf(COL, 'u', 2, NULL, 2), -4, "NULL");
    assert_error(tile_dpotrf(COL, 'l', 2, a, 1), -5, "lda");
    assert_error(tile_dpotrf(COL, 'U', 0, a, 0), -5, "lda");
    assert_error(tile_dpotrf(COL, 'U', 2, a, INT64_MAX), -5, "lda");
    assert_error(tile_dposv(COL, 'L', 2, -3, a, 2, b, 2), -4, "nrhs is -3");
    assert_error(tile_dposv(ROW, 'L', 2, 3, a, 2, b, 2), -8, "ldb is 2: it must be at least 3");
    assert_error(tile_dsposv(COL, 'L', 2, 1, a, 2, b, 2, x, 2, NULL), -11, "iter");
    assert_error(tile_trtri(COL, 'L', 'x', 2, a, 2), -3, "diag is 'x'");
    assert_error(tile_trtri(COL, 'L', 'n', -1, a, 2), -4, "n is -1");
    assert_error(tile_trtri(ROW, 'L', 'u', 2, a, 1), -6, "lda");
    assert_error(tile_dtrsm(COL, 'R', 'L', 'N', 'N', 1, 2, 1, a, 1, b, 1), -10, "lda");
    assert_error(tile_dtrmm(COL, 'R', 'L', 'N', 'N', 2, 1, 1, a, 1, b, 1), -12, "ldb");
    assert_error(tile_zherk(COL, 'L', 'T', 1, 1, 1, z, 1, 1, z + 1, 1), -3, "trans");
    assert_error(tile_dsyrk(COL, 'L', 'T', 1, 2, 1, a, 1, 1, b, 1), -8, "lda");
    assert_error(tile_dpotrf_extend(COL, 'L', INT32_MAX, 1, a, INT64_MAX), -4, "k");
    assert_error(tile_dlansy(COL, '1', 'L', 2, a, 2, NULL), -7, "NULL");
    assert_error(tile_dpocon(COL, 'L', 2, a, 2, NAN, &value), -6, "anorm");
    assert_true(a[0] == 4 && a[1] == 2 && a[2] == 2 && a[3] == 5 && b[0] == 1 && value == -1);
    assert_int_equal(tile_dpotrf(ROW, 'l', 2, a, 2), 0);
    assert_true(a[0] == 2 && a[1] == 2 && a[2] == 1 && a[3] == 2);
}

TEST(bad_lists_and_strides_are_named) {
    double a[8] = {4, 2, 2, 5, 4, 2, 2, 5}, b[2] = {1, 1}, *gap[] = {a, NULL}, *as[] = {a, a},
           *bs[] = {b, b};
    const int64_t two[] = {2, 2}, one[] = {2, 1}, negative[] = {2, -1};
    int infos[2];
    assert_error(tile_potrf_batched(COL, 'L', 2, gap, 2, infos, 2), -4, "a[1] is NULL");
    assert_int_equal(tile_dpotrf_batched(COL, 'L', 2, NULL, 2, infos, 2), -4);
    assert_int_equal(tile_potrf_batched(COL, 'L', 2, gap, 1, infos, 1), -5);
    assert_int_equal(tile_potrf_batched(COL, 'L', 2, gap, 2, NULL, 1), -6);
    assert_int_equal(tile_potrf_batched(COL, 'L', 2, gap, 2, infos, -1), -7);
    assert_error(tile_potrf_strided_batched(COL, 'L', 2, a, 2, 3, infos, 2), -6, "overlap");
    assert_int_equal(tile_potrf_strided_batched(COL, 'L', 2, a, 2, INT64_MAX, infos, 2), -6);
    assert_int_equal(tile_potrs_strided_batched(COL, 'L', 2, 1, a, 2, 4, a, 2, 1, 2), -10);
    assert_error(tile_dpotrf_vbatched(COL, 'L', negative, as, two, infos, 2), -3, "n[1] is -1");
    assert_int_equal(tile_dpotrf_vbatched(COL, 'L', NULL, as, two, infos, 2), -3);
    assert_int_equal(tile_dpotrf_vbatched(COL, 'L', two, gap, two, infos, 2), -4);
    assert_error(tile_dpotrf_vbatched(COL, 'L', two, as, one, infos, 2), -5, "lda[1] is 1");
    assert_int_equal(tile_dpotrs_vbatched(COL, 'L', two, 1, as, two, bs, one, 2), -8);
    assert_int_equal(tile_dtrsm_batched(COL, 'L', 'L', 'X', 'N', 2, 1, 1, as, 2, bs, 2, 2), -4);
    assert_int_equal(tile_dtrsm_batched(COL, 'L', 'L', 'N', 'N', 2, 1, 1, as, 2, bs, 1, 2), -12);
    assert_int_equal(tile_dlogdet_batched(COL, 'L', 2, as, 2, NULL, 2), -6);
    assert_int_equal(tile_dpotrf_batched(COL, 'L', 2, NULL, 2, NULL, 0), 0);
    assert_int_equal(tile_dpotrf_vbatched(COL, 'L', NULL, NULL, NULL, NULL, 0), 0);
    assert_true(a[0] == 4 && b[0] == 1);
}

/* Lists are first scanned several entries at a time, by their bits. */
TEST(bad_sizes_are_named_wherever_they_stand_in_a_list) {
    enum { COUNT = 19, ORDER = 2, TOO_LARGE = (1 << 20) + 1 };
    const int64_t bad_orders[] = {-1, INT64_MIN, TOO_LARGE, (INT64_C(1) << 32) + ORDER, INT64_MAX};
    const int64_t bad_leading[] = {1, 0, -1, INT64_MIN + TOO_LARGE, INT64_MAX};
    const memory_kind memory = device_memory();
    char *entries = placed_copy(memory, (double[COUNT]){0}, COUNT * sizeof(double)), name[24];
    double *a[COUNT];
    int64_t n[COUNT], lda[COUNT];
    int infos[COUNT];
    for (int i = 0; i < COUNT; i++)
        a[i] = (void *)entries, n[i] = lda[i] = ORDER;
    for (int i = 0; i < COUNT; i++) {
        snprintf(name, sizeof name, "[%d] is", i);
        for (size_t bad = 0; bad < sizeof bad_orders / sizeof *bad_orders; bad++) {
            n[i] = bad_orders[bad];
            assert_error(tile_dpotrf_vbatched(COL, 'L', n, a, lda, infos, COUNT), -3, name);
            n[i] = ORDER, lda[i] = bad_leading[bad];
            assert_error(tile_dpotrf_vbatched(COL, 'L', n, a, lda, infos, COUNT), -5, name);
            lda[i] = ORDER;
        }
        a[i] = memory == MEMORY_DEVICE && i % 2 ? (void *)(entries + 4) : NULL;
        assert_int_equal(tile_dpotrf_vbatched(COL, 'L', n, a, lda, infos, COUNT), -4);
        a[i] = (void *)entries;
    }
}

/* An asynchronous call cannot wait to read them, so each matrix's info names the argument. */
TEST(bad_sizes_on_a_device_are_named_in_the_infos) {
    require_devices();
    const int64_t n[] = {-1, 4, 4}, lda[] = {4, 3, 4};
    fixture f = fixture_create(
        in_queue((recipe){"potrf-vbatched", ELEMENT_D, 4, .count = 3,
                          .orders = (int64_t[]){4, 4, 4}, .x_memory = MEMORY_DEVICE}));
    copy_bytes(MEMORY_DEVICE, f.placed.lists[ORDERS], n, sizeof n);
    copy_bytes(MEMORY_DEVICE, f.placed.lists[A_LEADING], lda, sizeof lda);
    assert_int_equal(fixture_run(&f), 0);
    assert_memory_equal(ints_of(&f), ((int[]){-3, -5, 0}), 3 * sizeof(int));
    for (int i = 0; i < 3; i++) {
        const routine_call given = member_of(&f.given, i), result = member_of(&f.result, i);
        assert_true(i < 2 ? same_bits(&given, &result, A)
                          : equation_error_of(&given, &result) <= 1);
    }
}

TEST(arrays_in_the_wrong_memory_are_refused) {
    require_devices();
    fixture batch = fixture_create(
        (recipe){"potrs-batched", ELEMENT_D, 4, 1, .count = 2, .memory = MEMORY_DEVICE});
    assert_error(fixture_run(&batch), -8, "both on one device");
    fixture f =
        fixture_create((recipe){"potrs", ELEMENT_D, 4, 1, .memory = MEMORY_DEVICE, .async = true});
    assert_error(fixture_run(&f), -7, "b must be device or managed memory");
    double *list[] = {(void *)f.placed.a.data};
    int *pinned = f.placed.info, pageable = 0;
    void *queue = test_queue();
    assert_int_equal(tile_dpotrf_async(COL, 'L', 1, &(double){1}, 1, pinned, queue), -4);
    assert_int_equal(tile_dpotrf_async(COL, 'L', 4, list[0], 4, &pageable, queue), -6);
    assert_int_equal(tile_dpotrf_async(COL, 'L', 4, list[0], 4, NULL, queue), -6);
    assert_int_equal(tile_dpotrf_batched_async(COL, 'L', 4, list, 4, pinned, 1, queue), -4);
    assert_int_equal(tile_dlogdet_async(COL, 'L', 4, list[0], 4, &(double){0}, queue), -6);
    assert_error(tile_dpotrf(COL, 'L', 2, (void *)(f.placed.a.data + 4), 2), -4, "aligned");
}

/* Address space of which only the pages that are touched take memory. */
static void *map_sparsely(size_t bytes) {
    void *data = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (data == MAP_FAILED)
        skip();
    return data;
}

/* The operands' lines are 2^31 + 3 entries apart, and lie side by side in one mapping. */
TEST_IN_ROUNDS(every_routine_has_64_bit_offsets, 2 * routine_count(), 1) {
    enum { N = 3, SIDE_BY_SIDE = 64 };
    const int64_t ld = (INT64_C(1) << 31) + 3;
    recipe r = in_memory(random_recipe(seed, in_turn(round), N), MEMORY_PAGEABLE);
    r.type = routine_named(r.routine)->refines ? ELEMENT_D : ELEMENT_S;
    r.upper = round >= routine_count();
    r.k = 2;
    if (r.count)
        return;
    set("TILE_NB", r.upper ? "2" : "1");
    fixture f = fixture_create(r);
    const size_t bytes = (size_t)(N * ld * element_size(r.type));
    char *data = map_sparsely(bytes);
    fixture_send(&f);
    routine_call far = f.placed;
    for (operand_id which = A; which < OPERANDS && content_of(far.routine, which) < INFO; which++) {
        far.views[which].data = data + (size_t)which * SIDE_BY_SIDE;
        far.views[which].ld = ld;
        copy_trapezoid(far.views[which], f.placed.views[which], N);
    }
    run_tile(&far);
    for (operand_id which = A; which < OPERANDS; which++) {
        copy_trapezoid(f.placed.views[which], far.views[which], N);
        far.views[which] = f.placed.views[which];
    }
    f.placed = far;
    fixture_fetch(&f);
    assert_right(&f);
    munmap(data, bytes);
}

/* The page after A cannot be read. */
TEST_IN_ROUNDS(nothing_past_the_array_is_read, 16 * routine_count(), 500) {
    recipe r = random_recipe(seed, in_turn(round), draw(seed, 1, 100));
    if (r.count)
        return;
    r.type = routine_named(r.routine)->refines ? r.type : (element)(round / routine_count() % 4);
    fixture f = fixture_create(in_memory(r, MEMORY_PAGEABLE));
    f.placed.a.data = memory_before_closed_page(view_storage(f.placed.a));
    fixture_run(&f);
    assert_right(&f);
}
