// Subtracts a long sum of products from a tile in shared memory. The operands come through a ring
// of stages, DEPTH columns at a time, and each of the four warps sums a quarter of the tile.
//
//       A: [ stage | stage | stage ]      +----+----+
//                                     ->  | w0 | w2 |  -= A B^H
//       B: [ stage | stage | stage ]      | w1 | w3 |
//                                         +----+----+
#pragma once

#include "device/block/strips.cuh"

// A stage's columns, and a ring's stages. A shallow ring hides less latency, but may let another
// block share the multiprocessor.
constexpr int DEPTH = 16, SHALLOW = 2, DEEP = 3;

// A block's shared memory. Tiles come first: a copy that is off a 32-byte sector reads L2 twice.
template <typename T, bool ROW_MAJOR, int STAGES = DEEP>
struct tile_memory {
    using stage = shared_tile<T, ROW_MAJOR, DEPTH>;

    square_tile<T, ROW_MAJOR> result;
    union {
        stage stages[STAGES][2];
        square_tile<T, ROW_MAJOR> diagonal;
        strip_tile<T, ROW_MAJOR> strip;
    };
    union {
        alignas(16) T reciprocals[EDGE<T>];
        real<T> real_reciprocals[EDGE<T>];
    };
    int message;
};

struct update_shape {
    int rows, cols, depth;
    bool symmetric;      // B is A, and only the lower triangle is wanted
    bool transpose_only; // the product is A B^T
};

// memory.result -= A B^H. `await(k)` returns how many columns of the operands can be read, once
// that is more than k. `load(stages, k)` starts to load a stage of A and one of B, from column k
// on. Copies that were started before the call have arrived after it.
template <tf32_mode SPLIT = TF32_NONE, typename T, bool ROW_MAJOR, int STAGES, typename Await,
          typename Load>
__device__ void update_tile(tile_memory<T, ROW_MAJOR, STAGES> &memory, update_shape shape,
                            Await await, Load load) {
    constexpr int HALF = EDGE<T> / 2;
    int row = static_cast<int>(threadIdx.x / 32 % 2) * HALF;
    int col = static_cast<int>(threadIdx.x / 64) * HALF;
    bool idle = row >= shape.rows || col >= shape.cols || (shape.symmetric && col > row);
    int steps = (shape.depth + DEPTH - 1) / DEPTH;
    warp_product<T, ROW_MAJOR, HALF, HALF, SPLIT> sum;
    // All that is there is used up before each wait, so that little is left to do after the last.
    for (int begin = 0, end; begin < steps; begin = end) {
        end = min(steps, await(begin * DEPTH) / DEPTH);
        int filling = 0;
#pragma unroll 1
        for (int step = begin + 1 - STAGES; step < end; step++) {
            await_copies<STAGES - 2>();
            if (int ahead = step + STAGES - 1; ahead < end)
                load(memory.stages[filling], ahead * DEPTH);
            commit_copies();
            filling = filling == STAGES - 1 ? 0 : filling + 1;
            if (step < begin || idle)
                continue;
            auto &stage = memory.stages[filling];
#pragma unroll(sizeof(T) == 8 && IS_SINGLE <T> ? 1 : 2)
            for (int k = 0; k < DEPTH; k += BLOCK_DEPTH)
                sum.add(stage[0].from(row, k), stage[!shape.symmetric].from(col, k),
                        shape.transpose_only);
            // Sums that double in length stay accurate whether early terms or the entry dominate.
            int done = step + 1;
            if (done == steps || done % 64 == 0 || (done & step) == 0)
                sum.subtract_from(memory.result.from(row, col));
        }
    }
    commit_copies();
    await_copies<0>();
}

// Loads the operands' stages in order. This is the hot loop's overhead, so whole stages go by
// pointers that only advance.
template <typename T, bool ROW_MAJOR>
class stage_loader {
  public:
    __device__ stage_loader(matrix_corner<T> a, matrix_corner<T> b, bool symmetric)
        : a(a), b(b), symmetric(symmetric) {
        bool aligned = a.is_aligned() && b.is_aligned();
        int whole = a.rows == EDGE<T> && b.rows == EDGE<T> ? a.cols / DEPTH : 0;
        packed_left = aligned ? whole : 0;
        unpacked_left = aligned ? 0 : whole;
        int line = aligned ? packed::line() : unpacked::line();
        int along = aligned ? packed::along() : unpacked::along();
        next_a = a.data + line * a.ld + along;
        next_b = b.data + line * b.ld + along;
    }

    __device__ void operator()(shared_tile<T, ROW_MAJOR, DEPTH> (&stages)[2], int k) {
        if (--packed_left >= 0) {
            load_whole<packed>(stages);
        } else if (--unpacked_left >= 0) {
            load_whole<unpacked>(stages);
        } else {
#pragma unroll 1
            for (int which = 0; which <= !symmetric; which++) {
                matrix_corner<T> m = which ? b : a;
                m.data += ROW_MAJOR ? k : k * m.ld;
                m.cols -= k;
                stages[which].load(m);
            }
        }
    }

  private:
    using stage = shared_tile<T, ROW_MAJOR, DEPTH>;
    using packed = typename stage::template copy<stage::PACK>;
    using unpacked = typename stage::template copy<1>;

    matrix_corner<T> a, b;
    bool symmetric;
    int packed_left, unpacked_left;
    const T *next_a, *next_b;

    template <typename Copy>
    __device__ void load_whole(stage (&stages)[2]) {
        Copy::load_whole(stages[0].entries, next_a, a.ld);
        if (!symmetric)
            Copy::load_whole(stages[1].entries, next_b, b.ld);
        next_a += ROW_MAJOR ? DEPTH : DEPTH * a.ld;
        next_b += ROW_MAJOR ? DEPTH : DEPTH * b.ld;
    }
};
