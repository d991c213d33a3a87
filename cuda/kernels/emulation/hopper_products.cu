// INT8 products on Hopper's tensor cores, reduced to one byte each before they leave the chip.
// That is a quarter of the traffic of cuBLAS's INT32 results. Built for sm_90a alone.
// device/cluster/ring.cuh has the layout.
#include "core/residues.h"
#include "device/cluster/ring.cuh"

namespace {

constexpr int THREADS = CONSUMERS + 32;

struct product_job {
    unsigned *products;
    const float *row_norms, *col_norms;
    int depth, diagonal, moduli, parts, planes_in_block;
    int band[2]; // row i of B has zeros before column i + band[0], and from i + band[1] on
};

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
        : SIXTY_FOUR("+r", d, 0), SIXTY_FOUR("+r", d, 64)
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
    const ring stages = start_ring();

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
