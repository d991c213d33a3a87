/* The whole GPU poses as a small part of one, as under MIG or MPS, by the linker's --wrap. */
#include "backend/internal.h"
#include "fixture.h"

enum { LARGEST_CLUSTER = 2, MOST_BLOCKS_TOGETHER = 2 };

static struct { int clusters, refusals, workspaces; } seen;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names. */
__typeof__(cudaLaunchKernelExC) __wrap_cudaLaunchKernelExC, __real_cudaLaunchKernelExC;
__typeof__(cudaOccupancyMaxPotentialClusterSize) __wrap_cudaOccupancyMaxPotentialClusterSize;
__typeof__(cublasSetWorkspace_v2) __wrap_cublasSetWorkspace_v2, __real_cublasSetWorkspace_v2;

cudaError_t __wrap_cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *function,
                                       void **parameters) {
    for (const cudaLaunchAttribute *a = config->attrs; a < config->attrs + config->numAttrs; a++) {
        seen.clusters += a->id == cudaLaunchAttributeClusterDimension;
        if (a->id == cudaLaunchAttributeClusterDimension && a->val.clusterDim.z > LARGEST_CLUSTER)
            return cudaErrorInvalidClusterSize;
        if (a->id == cudaLaunchAttributeCooperative && config->gridDim.x > MOST_BLOCKS_TOGETHER) {
            seen.refusals++;
            return cudaErrorCooperativeLaunchTooLarge;
        }
    }
    return __real_cudaLaunchKernelExC(config, function, parameters);
}

cudaError_t __wrap_cudaOccupancyMaxPotentialClusterSize(int *size, const void *function,
                                                        const cudaLaunchConfig_t *config) {
    (void)function, (void)config;
    *size = LARGEST_CLUSTER;
    return cudaSuccess;
}

cublasStatus_t __wrap_cublasSetWorkspace_v2(cublasHandle_t handle, void *data, size_t bytes) {
    seen.workspaces++;
    return bytes < LEAST_BLAS_WORKSPACE ? CUBLAS_STATUS_ALLOC_FAILED
                                        : __real_cublasSetWorkspace_v2(handle, data, bytes);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void check_on_gpu(const char *name, int64_t n, int64_t k) {
    set("TILE_FALLBACK", "0");
    for (uint64_t seed = 1, round = 0; round < 4; round++) {
        recipe r = random_recipe(&seed, name, n);
        r.k = k;
        assert_works(r);
    }
}

TEST(syrk_takes_clusters_that_fit) {
    card whole = {0};
    tested_backend()->describe(0, &whole);
    if (whole.major != 9)
        skip();
    check_on_gpu("syrk", 193, 1500);
    assert_true(seen.clusters > 0);
}

TEST(pstrf_takes_as_many_blocks_as_can_run_together) {
    check_on_gpu("pstrf-low-rank", 700, 90);
    assert_true(seen.refusals > 0);
}

/* Products this small go to cuBLAS on Hopper too. */
TEST(emulation_gives_cublas_a_workspace) {
    seen.workspaces = 0;
    set("TILE_MATH", "emulated-always");
    set("TILE_NB", "32");
    check_on_gpu("trsm", 100, 60);
    assert_true(seen.workspaces > 0);
}
