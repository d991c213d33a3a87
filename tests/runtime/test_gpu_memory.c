/* Kinds and shortages of memory that only a real GPU has, and a real failure. */
#include "fixture.h"
#include "gpu_kernels.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

/* Puts managed memory in the place of A. The caller frees it. */
static void *make_managed(fixture *f) {
    assert_false(cudaMallocManaged((void **)&f->placed.a.data, (size_t)view_storage(f->placed.a),
                                   cudaMemAttachGlobal));
    return f->placed.a.data;
}

TEST(managed_and_partly_pinned_arrays) {
    const recipe r = {"potrf", ELEMENT_D, 700, .kind = MATERN};
    set("TILE_NB", "128");
    fixture managed = fixture_create(r), f = fixture_create(r);
    void *data = make_managed(&managed);
    fixture_run(&managed);
    assert_right(&managed);
    assert_false(cudaFree(data));

    assert_false(cudaHostRegister(f.placed.a.data, (size_t)view_storage(f.placed.a) / 2,
                                  cudaHostRegisterDefault));
    fixture_run(&f);
    assert_false(cudaHostUnregister(f.placed.a.data));
    assert_right(&f);
    assert_ran_where_asked();
}

TEST(offsets_in_a_device_array_are_64_bit) {
    view a = {NULL, 3, 3, (INT64_C(1) << 31) + 1, ELEMENT_S, false, false};
    if (cudaMalloc((void **)&a.data, (size_t)(2 * a.ld + 3) * sizeof(float))) {
        cudaGetLastError();
        skip();
    }
    set("TILE_NB", "1");
    for (int upper = 0; upper < 2; upper++) {
        fixture f = fixture_create((recipe){"potrf", ELEMENT_S, 3, .upper = upper});
        a.row_major = upper;
        assert_false(tested_backend()->copy_now(a, f.given.a));
        assert_int_equal(factor_by(run_tile, a), 0);
        assert_false(tested_backend()->copy_now(f.result.a, a));
        assert_leading_factor(&f, 3);
        release_all();
    }
    assert_false(cudaFree(a.data));
}

/* Large enough to be copied to aligned lines, and then with a cap that leaves no room for that. */
TEST(a_misaligned_device_array) {
    for (int capped = 0; capped < 2; capped++) {
        set("TILE_DEVICE_MEMORY", capped ? "200M" : "auto");
        fixture f = fixture_create(
            (recipe){"potrf", ELEMENT_S, 12289, .upper = capped, .memory = MEMORY_DEVICE});
        int64_t before = count_of(TILE_COUNT_BYTES_LOADED, 0);
        assert_int_equal(fixture_run(&f), 0);
        assert_int_equal(count_of(TILE_COUNT_BYTES_LOADED, 0) == before, capped);
        assert_true(verdict_of(&f).right && kept_to_its_own(&f));
        release_all();
    }
}

TEST(memory_taken_by_another_library) {
    const recipe r = {"potrf", ELEMENT_D, .n = 5000};
    size_t available = 0, total = 0;
    void *taken = NULL;
    assert_works((recipe){"potrf", ELEMENT_D, .n = 2500});
    assert_false(cudaMemGetInfo(&available, &total));
    assert_false(cudaMalloc(&taken, available - (100 << 20)));
    card seen = {0};
    tested_backend()->describe(0, &seen);
    assert_true(seen.memory == (int64_t)total && seen.major >= 8 && seen.single_to_double >= 2);
    tested_backend()->measure_available(0, &seen.available);
    assert_in_range(seen.available, 0, 1 << 30);
    assert_works(r);
    assert_mentions(tile_last_run(), "out of core");
    assert_false(cudaFree(taken));
    assert_false(cudaGetLastError());
}

TEST(a_managed_array_is_not_counted_against_the_memory_that_it_holds) {
    fixture f = fixture_create((recipe){"potrf", ELEMENT_D, 5000, .kind = MATERN});
    size_t bytes = (size_t)view_bytes(f.given.a), available = 0, total = 0;
    void *taken = NULL;
    assert_works((recipe){"potrf", ELEMENT_D, 500, .memory = MEMORY_DEVICE});
    void *managed = make_managed(&f);
    fixture_send(&f);
    assert_int_equal(run_tile(&f.placed), 0);
    assert_false(cudaMemGetInfo(&available, &total));
    assert_false(cudaMalloc(&taken, available - bytes / 2));
    assert_int_equal(tile_dlauum(TILE_COL_MAJOR, 'L', 5000, ARRAY(f.placed.a)), 0);
    assert_int_equal(
        count_of(TILE_COUNT_BYTES_LOADED, 0) + count_of(TILE_COUNT_CALLS, TILE_DEVICE_HOST), 0);
    assert_false(cudaFree(taken));
    assert_false(cudaFree(managed));
}

TEST(the_workspace_of_emulation_is_free_after_the_call) {
    size_t available = 0, total = 0;
    void *taken = NULL;
    set("TILE_MATH", "emulated-always");
    assert_works((recipe){"potrf", ELEMENT_D, 1500, .memory = MEMORY_DEVICE});
    assert_false(cudaMemGetInfo(&available, &total));
    assert_works((recipe){"potrf", ELEMENT_D, 9000, .memory = MEMORY_DEVICE});
    assert_true(count_of(TILE_COUNT_BYTES_HELD_AT_MOST, 0) > 500 << 20);
    assert_int_equal(count_of(TILE_COUNT_BYTES_HELD, 0), 0);
    assert_false(cudaMalloc(&taken, available - (200 << 20)));
    assert_false(cudaFree(taken));
}

/* cuBLAS cannot address these, so every product takes the library's own kernel. */
TEST(solves_and_inverses_take_leading_dimensions_past_32_bits) {
    const int64_t ld = (INT64_C(1) << 31) + 2;
    void *data = NULL;
    if (cudaMalloc(&data, (size_t)(ld + 4) * sizeof(float)))
        skip();
    float *a = data, first[] = {4, 2, 6, 7}, second[] = {0, 5, 4, 2};
    set("TILE_NB", "1");
    assert_false(cudaMemcpy(a, first, sizeof first, cudaMemcpyDefault));
    assert_false(cudaMemcpy(a + ld, second, sizeof second, cudaMemcpyDefault));
    assert_false(tile_posv(TILE_COL_MAJOR, 'L', 2, 2, a, ld, a + 2, ld) ||
                 tile_potri(TILE_COL_MAJOR, 'L', 2, a, ld));
    assert_false(cudaMemcpy(first, a, sizeof first, cudaMemcpyDefault));
    assert_false(cudaMemcpy(second, a + ld, sizeof second, cudaMemcpyDefault));
    assert_true(first[0] == 5.0F / 16 && first[1] == -2.0F / 16 && second[1] == 4.0F / 16);
    assert_true(first[2] == 1 && first[3] == 1 && second[2] == 1 && second[3] == 0);
    assert_false(cudaFree(data));
}

static atomic_bool call_ended;

static void *break_once_columns_are_stored(void *context) {
    cudaStream_t stream = NULL;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    while (!call_ended && tile_context_count(context, TILE_COUNT_BYTES_STORED, 0) < 4 << 20)
        continue;
    break_context(stream);
    return NULL;
}

/* Last, since CUDA is of no use afterwards. */
TEST(the_host_finishes_when_the_gpu_dies) {
    const recipe r = {"potrf", ELEMENT_D, 4000, .kind = MATERN};
    pthread_t breaker;
    set("TILE_NB", "16");
    fixture f = fixture_create(r);
    assert_false(pthread_create(&breaker, NULL, break_once_columns_are_stored, test_context));
    int info = fixture_run(&f);
    call_ended = true;
    pthread_join(breaker, NULL);
    assert_int_equal(info, 0);
    assert_leading_factor(&f, r.n);
    assert_mentions(tile_last_run(), "devices=cuda:0,host");
    assert_int_equal(count_of(TILE_COUNT_RECOVERIES, TILE_DEVICE_ALL), 1);
    assert_works((recipe){"potrf", ELEMENT_Z, 300, .upper = true});
    assert_mentions(tile_last_run(), "devices=host");
}
