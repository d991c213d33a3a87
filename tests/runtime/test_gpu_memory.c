/* Kinds and shortages of memory that only a real GPU has, and a real failure. */
#include "gpu_kernels.h"
#include "suite.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

TEST(managed_and_partly_pinned_arrays) {
    set("TILE_NB", "128");
    specimen s = specimen_create((recipe){ELEMENT_D, 700, .kind = MATERN});
    size_t bytes = (size_t)view_bytes(s.host);
    view managed = s.host;
    assert_false(cudaMallocManaged((void **)&managed.data, bytes, cudaMemAttachGlobal));
    memcpy(managed.data, s.host.data, bytes);
    assert_int_equal(call_tile(managed, TILE_COL_MAJOR), 0);
    assert_true(check_factor(&s.in, managed).right);
    assert_false(cudaFree(managed.data));

    assert_false(cudaHostRegister(s.host.data, bytes / 2, cudaHostRegisterDefault));
    assert_int_equal(specimen_factor(&s), 0);
    assert_false(cudaHostUnregister(s.host.data));
    assert_factor(&s, 700);
    assert_int_equal(count_of(TILE_COUNT_CALLS, TILE_DEVICE_HOST), 0);
    specimen_destroy(&s);
}

TEST(a_device_array_s_offsets_are_64_bit) {
    view a = {NULL, 3, 3, (INT64_C(1) << 31) + 1, ELEMENT_S, false, false};
    if (cudaMalloc((void **)&a.data, (size_t)(2 * a.ld + 3) * sizeof(float))) {
        cudaGetLastError();
        skip();
    }
    set("TILE_NB", "1");
    for (int upper = 0; upper < 2; upper++) {
        specimen s = specimen_create((recipe){ELEMENT_S, 3, .upper = upper});
        a.row_major = upper;
        assert_false(tested_backend()->copy_now(a, s.host));
        assert_int_equal(call_tile(a, TILE_COL_MAJOR), 0);
        assert_false(tested_backend()->copy_now(s.host, a));
        assert_factor(&s, 3);
        specimen_destroy(&s);
    }
    assert_false(cudaFree(a.data));
}

/* Large enough to be copied to aligned lines, and then with a cap that leaves no room for that. */
TEST(a_misaligned_device_array) {
    for (int capped = 0; capped < 2; capped++) {
        set("TILE_DEVICE_MEMORY", capped ? "200M" : "auto");
        specimen s =
            specimen_create((recipe){ELEMENT_S, 12289, .upper = capped, .memory = MEMORY_DEVICE});
        int64_t before = count_of(TILE_COUNT_BYTES_LOADED, 0);
        assert_int_equal(specimen_factor(&s), 0);
        assert_int_equal(count_of(TILE_COUNT_BYTES_LOADED, 0) == before, capped);
        assert_true(check_factor(&s.in, s.host).right && sentinel_intact(&s));
        specimen_destroy(&s);
    }
}

TEST(memory_taken_by_another_library) {
    const recipe r = {ELEMENT_D, 5000, .memory = MEMORY_PAGEABLE};
    size_t available = 0, total = 0;
    void *taken = NULL;
    assert_factors((recipe){ELEMENT_D, 2500, .memory = MEMORY_PAGEABLE});
    assert_false(cudaMemGetInfo(&available, &total));
    assert_false(cudaMalloc(&taken, available - (100 << 20)));
    card seen = {0};
    tested_backend()->describe(0, &seen);
    assert_true(seen.memory == (int64_t)total && seen.major >= 8 && seen.single_to_double >= 2);
    tested_backend()->measure_available(0, &seen.available);
    assert_in_range(seen.available, 0, 1 << 30);
    assert_factors(r);
    assert_mentions(tile_last_run(), "out of core");
    assert_false(cudaFree(taken));
    assert_false(cudaGetLastError());
}

TEST(a_managed_array_is_not_counted_against_the_memory_that_it_holds) {
    specimen s = specimen_create((recipe){ELEMENT_D, 5000, .kind = MATERN});
    size_t bytes = (size_t)view_bytes(s.host), available = 0, total = 0;
    view managed = s.host;
    void *taken = NULL;
    assert_factors((recipe){ELEMENT_D, 500, .memory = MEMORY_DEVICE});
    assert_false(cudaMallocManaged((void **)&managed.data, bytes, cudaMemAttachGlobal));
    memcpy(managed.data, s.host.data, bytes);
    assert_int_equal(call_tile(managed, TILE_COL_MAJOR), 0);
    assert_false(cudaMemGetInfo(&available, &total));
    assert_false(cudaMalloc(&taken, available - bytes / 2));
    assert_int_equal(tile_dlauum(TILE_COL_MAJOR, 'L', 5000, (void *)managed.data, managed.ld), 0);
    assert_int_equal(
        count_of(TILE_COUNT_BYTES_LOADED, 0) + count_of(TILE_COUNT_CALLS, TILE_DEVICE_HOST), 0);
    assert_false(cudaFree(taken));
    assert_false(cudaFree(managed.data));
    specimen_destroy(&s);
}

TEST(others_can_have_emulation_s_workspace_after_the_call) {
    size_t available = 0, total = 0;
    void *taken = NULL;
    set("TILE_MATH", "emulated-always");
    assert_factors((recipe){ELEMENT_D, 1500, .memory = MEMORY_DEVICE});
    assert_false(cudaMemGetInfo(&available, &total));
    assert_factors((recipe){ELEMENT_D, 9000, .memory = MEMORY_DEVICE});
    assert_true(count_of(TILE_COUNT_BYTES_HELD_AT_MOST, 0) > 500 << 20);
    assert_int_equal(count_of(TILE_COUNT_BYTES_HELD, 0), 0);
    assert_false(cudaMalloc(&taken, available - (200 << 20)));
    assert_false(cudaFree(taken));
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
    const recipe r = {ELEMENT_D, 4000, .kind = MATERN};
    pthread_t breaker;
    set("TILE_NB", "16");
    specimen s = specimen_create(r);
    assert_false(pthread_create(&breaker, NULL, break_once_columns_are_stored, test_context));
    int info = specimen_factor(&s);
    call_ended = true;
    pthread_join(breaker, NULL);
    assert_int_equal(info, 0);
    assert_factor(&s, r.n);
    specimen_destroy(&s);
    assert_mentions(tile_last_run(), "devices=cuda:0,host");
    assert_int_equal(count_of(TILE_COUNT_RECOVERIES, TILE_DEVICE_ALL), 1);
    assert_factors((recipe){ELEMENT_Z, 300, .upper = true});
    assert_mentions(tile_last_run(), "devices=host");
}
