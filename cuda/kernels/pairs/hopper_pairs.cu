// MULTIPLY_PAIRS on Hopper's tensor cores. Built for sm_90a alone. device/cluster/ring.cuh has the
// layout, and product.cuh the steps.
//
// A warpgroup keeps its 64 x 256 sums in registers, beside a step's sums for half of them. While it
// adds those up, the other warpgroup has the tensor cores. Its rows of A serve both halves, and so
// are read into registers once.
#include "device/cluster/ring.cuh"
#include "kernels/pairs/product.cuh"

namespace {

// The loading warp has a warpgroup to itself, which gives most of its registers to the others.
constexpr int THREADS = CONSUMERS + WARPGROUP, LOADER_REGISTERS = 40, CONSUMER_REGISTERS = 232;
constexpr int HALF_SUMS = SUMS / 2, SLICES = PRODUCT_DEPTH / INSTRUCTION_DEPTH;
// Tiles go so many across before they go down. A wave of blocks is then about square.
constexpr int TILES_ACROSS = 8;
static_assert(int{PRODUCT_DEPTH} == int{PAIR_LINE_BYTES});

template <narrow FORMAT>
__device__ void start_product(float (&d)[HALF_SUMS], const unsigned (&a)[4], unsigned b,
                              int accumulate) {
#define PRODUCT(shape, options)                                                                    \
    asm volatile("{ .reg .pred p; setp.ne.b32 p, %69, 0; wgmma.mma_async.sync.aligned." shape " {" \
                 "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,"  \
                 "%22,%23,%24,%25,%26,%27,%28,%29,%30,%31,%32,%33,%34,%35,%36,%37,%38,%39,%40,"    \
                 "%41,%42,%43,%44,%45,%46,%47,%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,"    \
                 "%60,%61,%62,%63"                                                                 \
                 "}, {%64,%65,%66,%67}, %68, p, " options "; }"                                    \
                 : SIXTY_FOUR("+f", d, 0)                                                          \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(descriptor_of(b)),              \
                   "r"(accumulate))
    if constexpr (FORMAT == narrow::fp16)
        PRODUCT("m64n128k16.f32.f16.f16", "1, 1, 0");
    else
        PRODUCT("m64n128k8.f32.tf32.tf32", "1, 1");
#undef PRODUCT
}

// Reads the warp's 16 rows of A. The copy engine has swizzled each row's runs of 16 bytes.
__device__ void read_rows(unsigned (&left)[SLICES][4], unsigned stage) {
    const unsigned lane = threadIdx.x % 32, row = threadIdx.x / 32 * BLOCK_ROWS + lane % 16;
#pragma unroll
    for (unsigned slice = 0; slice < SLICES; slice++)
        load_blocks(left[slice],
                    stage + row * PRODUCT_DEPTH + ((2 * slice + lane / 16) ^ row % 8) * 16);
}

template <narrow FORMAT>
__device__ void multiply(float (&sums)[SUMS], ring stages, const pair_steps &steps) {
    float step_sums[HALF_SUMS] = {};
#pragma unroll 1
    for (int step = 0; step < steps.count; step++) {
        unsigned left[SLICES][4];
        await_barrier(stages.full(step), step / STAGES % 2);
        read_rows(left, stages.data(step));
#pragma unroll
        for (int half = 0; half < 2; half++) {
            asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
            for (int product = 0; product < LINE_PRODUCTS; product++)
                start_product<FORMAT>(step_sums, left[left_slice(product)],
                                      stages.data(step) + (1 + half) * BOX_BYTES +
                                          right_slice(product) * INSTRUCTION_DEPTH,
                                      product > 0);
            asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
                         : SIXTY_FOUR("+f", step_sums, 0)::"memory");
            if (half)
                release_stage(stages, step);
#pragma unroll
            for (int i = 0; i < HALF_SUMS; i++)
                sums[half * HALF_SUMS + i] =
                    fma(steps.sign(step), step_sums[i], sums[half * HALF_SUMS + i]);
        }
    }
}

__device__ void multiply_and_add(const pair_job &job, ring stages, const pair_steps &steps,
                                 int2 corner, bool fp16) {
    constexpr int BLOCKS = PRODUCT_COLS / BLOCK_COLS, AT_ONCE = 8;
    float sums[SUMS] = {};
    if (fp16)
        multiply<narrow::fp16>(sums, stages, steps);
    else
        multiply<narrow::tf32>(sums, stages, steps);
    const int row = corner.x + static_cast<int>(threadIdx.x / 32) * BLOCK_ROWS;
    bool left_out = false;
#pragma unroll
    for (int block = 0; block < BLOCKS; block += AT_ONCE)
        left_out |= add_strip<AT_ONCE>(job, steps.part, fp16, row, corner.y + block * BLOCK_COLS,
                                       sums + 4 * block);
    if (left_out)
        add_plain_sums(job, steps.part, row, corner.y, 1, BLOCKS);
}

__global__ void __cluster_dims__(PRODUCT_PAIR, 1, 1) __launch_bounds__(THREADS, 1)
    hopper_pairs_kernel(const __grid_constant__ CUtensorMap a,
                        const __grid_constant__ CUtensorMap b, const __grid_constant__ pair_job job,
                        int across) {
    constexpr int PAIR_ROWS = PRODUCT_PAIR * PRODUCT_ROWS;
    const int tile = static_cast<int>(blockIdx.x / PRODUCT_PAIR), top = tile / across * PAIR_ROWS;
    const int2 corner = {top + static_cast<int>(blockIdx.x % PRODUCT_PAIR) * PRODUCT_ROWS,
                         (static_cast<int>(blockIdx.y) * across + tile % across) * PRODUCT_COLS};
    if (corner.y >= job.c.cols || corner.y - (top + PAIR_ROWS - 1) > job.diagonal)
        return;
    const bool fp16 = is_fp16(job.guard);
    const pair_steps steps(job, corner.y, PRODUCT_COLS, static_cast<int>(blockIdx.z), fp16);
    const ring stages = start_ring();
    if (threadIdx.x < CONSUMERS) {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(CONSUMER_REGISTERS));
        multiply_and_add(job, stages, steps, corner, fp16);
    } else {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(LOADER_REGISTERS));
        if (threadIdx.x == CONSUMERS) {
            for (int step = 0; step < steps.count; step++)
                load_stage(stages, step, a, b, corner, steps.offset(step),
                           {steps.left_plane(step), steps.right_plane(step)});
            // The block must last until the other one has sent its last signals.
            for (int step = max(0, steps.count - STAGES); step < steps.count; step++)
                await_barrier(stages.empty(step), step / STAGES % 2);
        }
    }
}

} // namespace

cudaError_t tl_prepare_hopper_pairs(void) {
    return allow_shared_bytes(hopper_pairs_kernel, SHARED_BYTES);
}

cudaError_t tl_launch_hopper_pairs(const emulate_args *work, const CUtensorMap maps[2],
                                   cudaStream_t stream) {
    const pair_job job(*work);
    const unsigned tiles = blocks_for(job.c.cols, PRODUCT_COLS),
                   groups = blocks_for(tiles, TILES_ACROSS), across = blocks_for(tiles, groups);
    const dim3 grid(PRODUCT_PAIR * blocks_for(job.c.rows, int64_t{PRODUCT_PAIR} * PRODUCT_ROWS) *
                        across,
                    groups, job.planes);
    return launch(hopper_pairs_kernel, grid, THREADS, SHARED_BYTES, stream, maps[0], maps[1], job,
                  static_cast<int>(across));
}
