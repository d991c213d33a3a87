// Brings two factors to Hopper's tensor cores, for kernels that are built for sm_90a alone.
//
// One warp feeds a ring of shared-memory stages through the copy engine, and two warpgroups
// multiply. Blocks run in pairs that share B: each loads half of it for both.
//
//                       B: 256 columns
//                    +---------+---------+          A stage:  | A: 128 rows | B: 128 | B: 128 |
//         block 0    |    warpgroup 0    |                      own           from     from
//       128 rows of A|    warpgroup 1    |                                    block 0  block 1
//                    +-------------------+
//         block 1    |    warpgroup 0    |          Each row of a stage is 128 bytes of depth.
//                    |    warpgroup 1    |
//                    +-------------------+
#pragma once

#include "device/launch.cuh"

constexpr int STAGES = 4, WARPGROUP = 128, CONSUMERS = 2 * WARPGROUP;
constexpr int BOX_BYTES = PRODUCT_ROWS * PRODUCT_DEPTH;
constexpr int STAGE_BYTES = BOX_BYTES + PRODUCT_COLS * PRODUCT_DEPTH;
constexpr int SWIZZLE_ALIGNMENT = 1024, INSTRUCTION_DEPTH = 32;
constexpr int SUMS = PRODUCT_ROWS * PRODUCT_COLS / CONSUMERS;
constexpr int SHARED_BYTES = SWIZZLE_ALIGNMENT + STAGES * (STAGE_BYTES + 2 * sizeof(uint64_t));
constexpr uint16_t BOTH_BLOCKS = 0b11; // a multicast has a bit for each block that gets it

// Shared-memory addresses of the stages and their barriers. Stages count on without wrapping.
struct ring {
    unsigned base;

    __device__ unsigned data(int stage) const {
        return base + stage % STAGES * STAGE_BYTES;
    }
    __device__ unsigned full(int stage) const {
        return base + STAGES * STAGE_BYTES + stage % STAGES * sizeof(uint64_t);
    }
    __device__ unsigned empty(int stage) const {
        return full(stage) + STAGES * sizeof(uint64_t);
    }
};

__device__ inline void await_barrier(unsigned barrier, int parity) {
    for (unsigned passed = 0; !passed;)
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;"
                     "selp.u32 %0, 1, 0, p; }"
                     : "=r"(passed)
                     : "r"(barrier), "r"(parity)
                     : "memory");
}

__device__ inline void synchronize_pair() {
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

// Tells both blocks of the pair that this warpgroup has finished with a stage.
__device__ inline void release_stage(ring stages, int stage) {
    if (threadIdx.x % WARPGROUP < PRODUCT_PAIR)
        asm volatile(
            "{ .reg .b32 remote; mapa.shared::cluster.u32 remote, %0, %1;"
            "mbarrier.arrive.shared::cluster.b64 _, [remote]; }" ::"r"(stages.empty(stage)),
            "r"(threadIdx.x % WARPGROUP)
            : "memory");
}

// A hint to the L2 cache. Each wave of blocks reads all of B again, and new rows of A.
__device__ inline uint64_t evict_last() {
    uint64_t policy;
    asm("createpolicy.fractional.L2::evict_last.b64 %0;" : "=l"(policy));
    return policy;
}

__device__ inline void load_stage(ring stages, int stage, const CUtensorMap &a,
                                  const CUtensorMap &b, int2 corner, int k, int2 planes) {
    int half = static_cast<int>(blockIdx.x % PRODUCT_PAIR);
    await_barrier(stages.empty(stage), (stage / STAGES + 1) % 2);
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(stages.full(stage)),
                 "n"(STAGE_BYTES)
                 : "memory");
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1, {%3, %4, %5}], [%2];" ::"r"(stages.data(stage)),
                 "l"(&a), "r"(stages.full(stage)), "r"(k), "r"(corner.x), "r"(planes.x)
                 : "memory");
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 ".multicast::cluster.L2::cache_hint [%0], [%1, {%3, %4, %5}], [%2], %6, %7;" ::"r"(
                     stages.data(stage) + (1 + half) * BOX_BYTES),
                 "l"(&b), "r"(stages.full(stage)), "r"(k), "r"(corner.y + half * PRODUCT_ROWS),
                 "r"(planes.y), "h"(BOTH_BLOCKS), "l"(evict_last())
                 : "memory");
}

// wgmma's description of a matrix in shared memory. Addresses and offsets count 16 bytes.
struct matrix_descriptor {
    enum : unsigned { UNIT = 16, SWIZZLE_128_BYTES = 1 };

    uint64_t start_address : 14, : 2;
    uint64_t leading_offset : 14, : 2; // unused while the depth is within one swizzled row
    uint64_t stride_offset : 14, : 3;  // from eight rows to the next eight
    uint64_t base_offset : 3, : 10;    // zero, as the stages are aligned to the swizzle
    uint64_t swizzle : 2;
};

__device__ inline uint64_t descriptor_of(unsigned address) {
    matrix_descriptor fields = {};
    fields.start_address = address / matrix_descriptor::UNIT;
    fields.leading_offset = 1;
    fields.stride_offset = 8 * PRODUCT_DEPTH / matrix_descriptor::UNIT;
    fields.swizzle = matrix_descriptor::SWIZZLE_128_BYTES;
    uint64_t bits;
    memcpy(&bits, &fields, sizeof bits);
    return bits;
}

// Sets up the barriers. Every thread of both blocks calls it.
__device__ inline ring start_ring() {
    extern __shared__ char shared_bytes[];
    auto start = static_cast<unsigned>(__cvta_generic_to_shared(shared_bytes));
    ring stages = {(start + SWIZZLE_ALIGNMENT - 1) / SWIZZLE_ALIGNMENT * SWIZZLE_ALIGNMENT};
    if (threadIdx.x < STAGES)
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;"
                     "mbarrier.init.shared::cta.b64 [%1], %2;"
                     "fence.mbarrier_init.release.cluster;" ::"r"(stages.full(threadIdx.x)),
                     "r"(stages.empty(threadIdx.x)), "n"(CONSUMERS / WARPGROUP * PRODUCT_PAIR)
                     : "memory");
    synchronize_pair();
    return stages;
}

// Lists a thread's sums as the operands of a wgmma.
#define FOUR(kind, d, i) kind(d[i]), kind(d[(i) + 1]), kind(d[(i) + 2]), kind(d[(i) + 3])
#define SIXTEEN(kind, d, i)                                                                        \
    FOUR(kind, d, i), FOUR(kind, d, (i) + 4), FOUR(kind, d, (i) + 8), FOUR(kind, d, (i) + 12)
#define SIXTY_FOUR(kind, d, i)                                                                     \
    SIXTEEN(kind, d, i), SIXTEEN(kind, d, (i) + 16), SIXTEEN(kind, d, (i) + 32),                   \
        SIXTEEN(kind, d, (i) + 48)
