// INT8 products on Hopper's tensor cores, reduced to one byte each before they leave the chip.
// That is a quarter of the traffic of cuBLAS's INT32 results. Built for sm_90a alone.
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
#include "core/residues.h"
#include "device/launch.cuh"

namespace {

constexpr int STAGES = 4, WARPGROUP = 128, CONSUMERS = 2 * WARPGROUP, THREADS = CONSUMERS + 32;
constexpr int BOX_BYTES = PRODUCT_ROWS * PRODUCT_DEPTH;
constexpr int STAGE_BYTES = BOX_BYTES + PRODUCT_COLS * PRODUCT_DEPTH;
constexpr int SWIZZLE_ALIGNMENT = 1024, INSTRUCTION_DEPTH = 32;
constexpr int SUMS = PRODUCT_ROWS * PRODUCT_COLS / CONSUMERS;
constexpr int SHARED_BYTES = SWIZZLE_ALIGNMENT + STAGES * (STAGE_BYTES + 2 * sizeof(uint64_t));
constexpr uint16_t BOTH_BLOCKS = 0b11; // a multicast has a bit for each block that gets it

struct product_job {
    unsigned *products;
    const float *row_norms, *col_norms;
    int depth, diagonal, moduli, parts, planes_in_block;
    int band[2]; // row i of B has zeros before column i + band[0], and from i + band[1] on
};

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

__device__ void await_barrier(unsigned barrier, int parity) {
    for (unsigned passed = 0; !passed;)
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;"
                     "selp.u32 %0, 1, 0, p; }"
                     : "=r"(passed)
                     : "r"(barrier), "r"(parity)
                     : "memory");
}

__device__ void synchronize_pair() {
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

// Tells both blocks of the pair that this warpgroup has finished with a stage.
__device__ void release_stage(ring stages, int stage) {
    if (threadIdx.x % WARPGROUP < PRODUCT_PAIR)
        asm volatile(
            "{ .reg .b32 remote; mapa.shared::cluster.u32 remote, %0, %1;"
            "mbarrier.arrive.shared::cluster.b64 _, [remote]; }" ::"r"(stages.empty(stage)),
            "r"(threadIdx.x % WARPGROUP)
            : "memory");
}

// A hint to the L2 cache. Each wave of blocks reads all of B again, and new rows of A.
__device__ uint64_t evict_last() {
    uint64_t policy;
    asm("createpolicy.fractional.L2::evict_last.b64 %0;" : "=l"(policy));
    return policy;
}

__device__ void load_stage(ring stages, int stage, const CUtensorMap &a, const CUtensorMap &b,
                           int2 corner, int k, int2 planes) {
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

__device__ uint64_t descriptor_of(unsigned address) {
    matrix_descriptor fields = {};
    fields.start_address = address / matrix_descriptor::UNIT;
    fields.leading_offset = 1;
    fields.stride_offset = 8 * PRODUCT_DEPTH / matrix_descriptor::UNIT;
    fields.swizzle = matrix_descriptor::SWIZZLE_128_BYTES;
    uint64_t bits;
    memcpy(&bits, &fields, sizeof bits);
    return bits;
}

#define FOUR(d, i) "+r"(d[i]), "+r"(d[(i) + 1]), "+r"(d[(i) + 2]), "+r"(d[(i) + 3])
#define EIGHT(d, i) FOUR(d, i), FOUR(d, (i) + 4)

__device__ void start_product(int32_t (&d)[SUMS], unsigned a, unsigned b, int accumulate) {
    asm volatile(
        "{ .reg .pred p; setp.ne.b32 p, %130, 0;"
        "wgmma.mma_async.sync.aligned.m64n256k32.s32.s8.s8 {"
        "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,%22,"
        "%23,%24,%25,%26,%27,%28,%29,%30,%31,%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,"
        "%44,%45,%46,%47,%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63,%64,"
        "%65,%66,%67,%68,%69,%70,%71,%72,%73,%74,%75,%76,%77,%78,%79,%80,%81,%82,%83,%84,%85,"
        "%86,%87,%88,%89,%90,%91,%92,%93,%94,%95,%96,%97,%98,%99,%100,%101,%102,%103,%104,"
        "%105,%106,%107,%108,%109,%110,%111,%112,%113,%114,%115,%116,%117,%118,%119,%120,"
        "%121,%122,%123,%124,%125,%126,%127"
        "}, %128, %129, p; }"
        : EIGHT(d, 0), EIGHT(d, 8), EIGHT(d, 16), EIGHT(d, 24), EIGHT(d, 32), EIGHT(d, 40),
          EIGHT(d, 48), EIGHT(d, 56), EIGHT(d, 64), EIGHT(d, 72), EIGHT(d, 80), EIGHT(d, 88),
          EIGHT(d, 96), EIGHT(d, 104), EIGHT(d, 112), EIGHT(d, 120)
        : "l"(descriptor_of(a)), "l"(descriptor_of(b)), "r"(accumulate));
}

// Multiplies over `steps` stages, starting with `first`.
__device__ void multiply(int32_t (&sums)[SUMS], ring stages, int first, int steps) {
    unsigned own_rows = threadIdx.x / WARPGROUP * (BOX_BYTES / 2);
    for (int stage = first; stage < first + steps; stage++) {
        await_barrier(stages.full(stage), stage / STAGES % 2);
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
        for (int k = 0; k < PRODUCT_DEPTH; k += INSTRUCTION_DEPTH)
            start_product(sums, stages.data(stage) + own_rows + k,
                          stages.data(stage) + BOX_BYTES + k, stage > first || k > 0);
        asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;" ::
                         : "memory");
        if (stage > first)
            release_stage(stages, stage - 1);
    }
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
    release_stage(stages, first + steps - 1);
#pragma unroll
    for (int32_t &sum : sums)
        asm volatile("" : "+r"(sum)::"memory"); // no read may move above the wait
}

__device__ void store_residues(unsigned *block, const int32_t (&sums)[SUMS], const modulus m,
                               uint32_t cofactor) {
#pragma unroll
    for (int strip = 0; strip < SUMS / 4; strip++) {
        auto reduced = [&](int e) { return residue_reduce(&m, cofactor, sums[4 * strip + e]); };
        block[strip * CONSUMERS + threadIdx.x] =
            low_bytes(reduced(0), reduced(1), reduced(2), reduced(3));
    }
}

__global__ void __cluster_dims__(PRODUCT_PAIR, 1, 1) __launch_bounds__(THREADS, 1)
    products_kernel(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b,
                    const __grid_constant__ product_job job,
                    const __grid_constant__ residue_system system) {
    extern __shared__ char shared_bytes[];
    int block_row = static_cast<int>(blockIdx.y * PRODUCT_PAIR + blockIdx.x % PRODUCT_PAIR);
    int block_col = static_cast<int>(blockIdx.x / PRODUCT_PAIR);
    int2 corner = {block_row * PRODUCT_ROWS, block_col * PRODUCT_COLS};
    if (corner.y >= static_cast<int>(blockIdx.y + 1) * PRODUCT_PAIR * PRODUCT_ROWS + job.diagonal)
        return;
    static_assert(NORM_GROUP == PRODUCT_COLS, "a pair of blocks has one number of moduli");
    const int moduli = job.row_norms ? residue_count(&system, job.moduli, job.row_norms[blockIdx.y],
                                                     job.col_norms[block_col])
                                     : job.moduli;
    const int first = static_cast<int>(blockIdx.z) * job.planes_in_block;
    const int count = min(job.planes_in_block, moduli * job.parts - first);
    if (count <= 0)
        return;
    const int first_step = max(0, corner.y + job.band[0]) / PRODUCT_DEPTH;
    const int steps =
        (min(job.depth, corner.y + PRODUCT_COLS - 1 + job.band[1]) - 1) / PRODUCT_DEPTH + 1 -
        first_step;
    auto start = static_cast<unsigned>(__cvta_generic_to_shared(shared_bytes));
    ring stages = {(start + SWIZZLE_ALIGNMENT - 1) / SWIZZLE_ALIGNMENT * SWIZZLE_ALIGNMENT};
    if (threadIdx.x < STAGES)
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;"
                     "mbarrier.init.shared::cta.b64 [%1], %2;"
                     "fence.mbarrier_init.release.cluster;" ::"r"(stages.full(threadIdx.x)),
                     "r"(stages.empty(threadIdx.x)), "n"(CONSUMERS / WARPGROUP * PRODUCT_PAIR)
                     : "memory");
    synchronize_pair();

    if (threadIdx.x < CONSUMERS) {
        int64_t block = int64_t{block_row} * (gridDim.x / PRODUCT_PAIR) + block_col;
        unsigned *products =
            job.products + (block * job.moduli * job.parts + first) * (SUMS / 4 * CONSUMERS);
        int32_t sums[SUMS] = {}; // left unset, they make CUDA 12 run one wgmma at a time
        for (int i = 0; i < count; i++, products += SUMS / 4 * CONSUMERS) {
            const int index = (first + i) >> (job.parts - 1);
            multiply(sums, stages, i * steps, steps);
            store_residues(products, sums, system.moduli[index], system.cofactors[index][moduli]);
        }
    } else if (threadIdx.x == CONSUMERS) {
        // B is conjugated, so a complex plane of A meets the other one of its pair.
        for (int i = 0; i < count; i++)
            for (int step = 0; step < steps; step++)
                load_stage(stages, i * steps + step, a, b, corner,
                           (first_step + step) * PRODUCT_DEPTH,
                           {first + i, (first + i) ^ (job.parts - 1)});
    }
    // The other block may still signal this one's barriers.
    synchronize_pair();
}

} // namespace

cudaError_t tl_prepare_hopper_products(void) {
    return cudaFuncSetAttribute(products_kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                SHARED_BYTES);
}

cudaError_t tl_launch_hopper_products(const product_piece *piece, const CUtensorMap maps[2],
                                      cudaStream_t stream) {
    // A block should outlast its start-up by far, and still give way soon to the critical path.
    const int64_t depth_in_block = 16384;
    const emulate_args &work = piece->work;
    const int parts = planes_of_modulus(work.c.type), planes = work.moduli * parts;
    const int64_t groups =
        min64(planes, ceil_div(planes * work.a.first_plane.cols, depth_in_block));
    const int depth = static_cast<int>(work.a.first_plane.cols),
              cols = static_cast<int>(work.c.cols);
    const product_job job = {reinterpret_cast<unsigned *>(piece->products),
                             work.panel ? piece->norms[0] : nullptr,
                             piece->norms[1],
                             depth,
                             static_cast<int>(work.diagonal),
                             work.moduli,
                             parts,
                             static_cast<int>(ceil_div(planes, groups)),
                             {work.trapezoid && work.upper ? 0 : -cols,
                              work.trapezoid && !work.upper ? depth - cols + 1 : depth}};
    dim3 grid(PRODUCT_PAIR * blocks_for(work.c.cols, PRODUCT_COLS),
              blocks_for(work.c.rows, int64_t{PRODUCT_PAIR} * PRODUCT_ROWS),
              blocks_for(planes, job.planes_in_block));
    return launch(products_kernel, grid, THREADS, SHARED_BYTES, stream, maps[0], maps[1], job,
                  *tl_residue_system(work.c.type));
}
