// One warp's sum of products A B^H, in registers: on the tensor cores in double precision, and on
// the FP32 cores in single. The warp is a grid of 8 x 4 lanes, and each lane has ROWS / 8 rows and
// COLS / 4 columns of the sum, in runs that one instruction can load:
//
//     double             single, column-major       single, row-major
//     0 0 1 1 2 2 3 3    0 0 0 0 1 1 1 1 4 4 ..     0 1 4 5 0 1 ..       (the lane that has
//     4 4 5 5 6 6 7 7    0 0 0 0 1 1 1 1 4 4 ..     2 3 6 7 2 3 ..        each entry)
//     ..                 .. and 2, 3, 6, 7 below    .. runs go along k
#pragma once

#include "device/arithmetic.cuh"
#include "kernels/kernels.h"

constexpr int BLOCK_ROWS = 16, BLOCK_COLS = 8, BLOCK_DEPTH = 8;

__device__ inline int lane_group() {
    return static_cast<int>(threadIdx.x % 32 / 4);
}
__device__ inline int lane_in_group() {
    return static_cast<int>(threadIdx.x % 4);
}

// Where a lane's four entries of a tensor core's block lie.
__device__ inline int entry_row(int block, int entry) {
    return BLOCK_ROWS * block + 8 * (entry / 2) + lane_group();
}
__device__ inline int entry_col(int block, int entry) {
    return BLOCK_COLS * block + 2 * lane_in_group() + entry % 2;
}

// The sum. Its operands are functions of (row, column) that give entries in shared memory, in one
// layout. With SPLIT, floats go to the tensor cores as doubles do, each as a sum of two TF32
// numbers, which is up to twice as fast.
template <typename T, bool ROW_MAJOR, int ROWS, int COLS, tf32_mode SPLIT = TF32_NONE>
class warp_product {
  public:
    // Adds BLOCK_DEPTH columns of A B^H, or of A B^T.
    template <typename A, typename B>
    __device__ void add(A a, B b, bool transpose_only = false) {
        if constexpr (BY_LANES)
            add_by_lanes(a, b, transpose_only);
        else
            add_by_tensor_cores(a, b, transpose_only);
    }

    // difference = c - the sum, which starts again.
    template <typename C, typename Difference>
    __device__ void subtract_from(C c, Difference difference) {
        constexpr int TALL = ROW_MAJOR ? 1 : ROW_RUN, WIDE = ROW_MAJOR ? PACKED_COLS : 1;
        constexpr int RUN = TALL * WIDE, RUNS = DOWN * ACROSS / RUN, AT_ONCE = RUNS < 8 ? RUNS : 8;
        auto top = [](int run) { return run % (DOWN / TALL) * TALL; };
        auto left = [](int run) { return run / (DOWN / TALL) * WIDE; };
#pragma unroll
        for (int first = 0; first < RUNS; first += AT_ONCE) {
            pack<T, RUN> runs[AT_ONCE];
#pragma unroll
            for (int r = first; r < first + AT_ONCE; r++)
                runs[r - first] = pack_at<RUN>(c(row(top(r)), col(left(r))));
#pragma unroll
            for (int r = first; r < first + AT_ONCE; r++) {
#pragma unroll
                for (int e = 0; e < RUN; e++)
                    runs[r - first].entries[e] =
                        runs[r - first].entries[e] - take(top(r) + e % TALL, left(r) + e % WIDE);
                pack_at<RUN>(difference(row(top(r)), col(left(r)))) = runs[r - first];
            }
        }
    }

    template <typename C>
    __device__ void subtract_from(C c) {
        subtract_from(c, c);
    }

  private:
    static constexpr int DOWN = ROWS / 8, ACROSS = COLS / 4, PACK = WIDEST_PACK<T>;
    static constexpr bool BY_LANES = IS_SINGLE<T> && !SPLIT;
    static constexpr bool PACKED_LINES = BY_LANES && !ROW_MAJOR;
    static constexpr int ROW_RUN = !PACKED_LINES ? 1 : DOWN < PACK ? DOWN : PACK;
    static constexpr int COL_RUN = !BY_LANES ? 2 : ROW_MAJOR ? 1 : ACROSS < PACK ? ACROSS : PACK;
    static constexpr int PACKED_COLS = COL_RUN < PACK ? COL_RUN : PACK;
    static constexpr float LOW_SCALE = 0x1p10F;
    static constexpr bool IN_PARTS = IS_COMPLEX<T> && !BY_LANES;

    // In parts, these are the products with the real parts of B and with its imaginary ones. With
    // TF32_FAITHFUL, they are the products of two highs and those that have a low.
    T sums[DOWN][ACROSS] = {}, second_sums[DOWN][ACROSS] = {};

    __device__ T take(int i, int j) {
        T sum = sums[i][j], other = second_sums[i][j];
        sums[i][j] = second_sums[i][j] = T{};
        if constexpr (IN_PARTS)
            return {sum.re + other.im, sum.im - other.re};
        else if constexpr (SPLIT == TF32_FAITHFUL)
            return fma(other, 1 / LOW_SCALE, sum);
        else
            return sum;
    }

    // Shared memory serves a wide load in half the time if lanes 1 or 2 apart read the same
    // address, so in single precision the grid's two lowest bits go to different sides.
    __device__ static int row(int i) {
        int lane = static_cast<int>(threadIdx.x % 32);
        int place = BY_LANES ? lane / 4 % 4 * 2 + lane % 2 : lane_group();
        return (i / ROW_RUN * 8 + place) * ROW_RUN + i % ROW_RUN;
    }
    __device__ static int col(int j) {
        int lane = static_cast<int>(threadIdx.x % 32);
        int place = BY_LANES ? lane / 16 * 2 + lane / 2 % 2 : lane_in_group();
        return j / COL_RUN * 4 * COL_RUN + shuffled(place * COL_RUN + j % COL_RUN);
    }

    // The tensor cores give a lane two neighbouring columns. In the order 0 1 2 3 5 4 7 6, both
    // that and their reading of B are free of bank conflicts.
    __device__ static int shuffled(int col) {
        return std::is_same_v<T, double> && !ROW_MAJOR ? col ^ (col / 4 % 2) : col;
    }

    // A lane's two places along the sum. Any order of its terms will do, so it is the one in which
    // reads spread over the banks.
    __device__ static int depth(int which) {
        return SPLIT && !ROW_MAJOR ? 2 * lane_in_group() + which : lane_in_group() + 4 * which;
    }

    // Reads this lane's COUNT lines of an operand, for DEPTH columns.
    template <int RUN, int COUNT, int DEPTH, typename Entry>
    __device__ static void read(T (&values)[COUNT][DEPTH], Entry entry) {
#pragma unroll
        for (int i = 0; i < COUNT; i += RUN) {
            auto run = pack_at<RUN * DEPTH>(entry(i));
#pragma unroll
            for (int e = 0; e < RUN * DEPTH; e++)
                values[i + e % RUN][e % DEPTH] = run.entries[e];
        }
    }

    template <typename A, typename B>
    __device__ void add_by_lanes(A a, B b, bool transpose_only) {
        constexpr int DEPTH = ROW_MAJOR ? PACK : 1;
#pragma unroll
        for (int k = 0; k < BLOCK_DEPTH; k += DEPTH) {
            T left[DOWN][DEPTH], right[ACROSS][DEPTH];
            read<ROW_RUN>(left, [&](int i) -> T & { return a(row(i), k); });
            read<COL_RUN>(right, [&](int j) -> T & { return b(col(j), k); });
#pragma unroll
            for (int index = 0; index < DEPTH * DOWN * ACROSS; index++) {
                int step = index / (DOWN * ACROSS), j = index / DOWN % ACROSS, i = index % DOWN;
                sums[i][j] = add_product(sums[i][j], left[i][step],
                                         conjugate(right[j][step], transpose_only));
            }
        }
    }

    template <typename A, typename B>
    __device__ void add_by_tensor_cores(A a, B b, bool transpose_only) {
        T left[DOWN / 2][4], right[ACROSS / 2][2];
#pragma unroll
        for (int i = 0; i < DOWN * 2; i++)
            left[i / 4][i % 4] = a(row(i / 4 * 2 + i % 2), depth(i % 4 / 2));
#pragma unroll
        for (int j = 0; j < ACROSS; j++)
            right[j / 2][j % 2] =
                conjugate(b(8 * (j / 2) + shuffled(lane_group()), depth(j % 2)), transpose_only);
#pragma unroll
        for (int i = 0; i < DOWN; i += 2)
#pragma unroll
            for (int j = 0; j < ACROSS; j += 2)
                add_block(i, j, left[i / 2], right[j / 2]);
    }

    __device__ void add_block(int i, int j, const double (&a)[4], const double (&b)[2]) {
        add_to(sums[i][j], sums[i][j + 1], sums[i + 1][j], sums[i + 1][j + 1], a, b);
    }

    __device__ static float leading_bits(float x) {
        return __int_as_float((__float_as_int(x) + 0x1000) & ~0x1fff);
    }

    __device__ void add_block(int i, int j, const float (&a)[4], const float (&b)[2]) {
        const float high_a[] = {leading_bits(a[0]), leading_bits(a[1]), leading_bits(a[2]),
                                leading_bits(a[3])},
                    high_b[] = {leading_bits(b[0]), leading_bits(b[1])};
        // The tensor cores round toward zero, which builds up unless long sums are kept outside.
        // Small terms may stay inside. They are scaled up, or TF32 would lose those of tiny
        // entries.
        constexpr bool OUTSIDE = SPLIT == TF32_FAITHFUL;
        auto sum = [&](int e) -> float & { return sums[i + e / 2][j + e % 2]; };
        auto small = [&](int e) -> float & {
            return (OUTSIDE ? second_sums : sums)[i + e / 2][j + e % 2];
        };
        auto low = [](float x, float high) { return (x - high) * (OUTSIDE ? LOW_SCALE : 1); };
        float block[] = {small(0), small(1), small(2), small(3)};
        tensor_product(block,
                       {low(a[0], high_a[0]), low(a[1], high_a[1]), low(a[2], high_a[2]),
                        low(a[3], high_a[3])},
                       high_b);
        tensor_product(block, high_a, {low(b[0], high_b[0]), low(b[1], high_b[1])});
#pragma unroll
        for (int e = 0; e < 4 && OUTSIDE; e++) {
            small(e) = block[e];
            block[e] = 0;
        }
        tensor_product(block, high_a, high_b);
#pragma unroll
        for (int e = 0; e < 4; e++)
            sum(e) = OUTSIDE ? sum(e) + block[e] : block[e];
    }

    // The two parts of a row of A go as two rows of a real block. They are then in neighbouring
    // registers as they are loaded, and separating them would cost ten moves for each product.
    __device__ void add_block(int i, int j, const complex<double> (&a)[4],
                              const complex<double> (&b)[2]) {
#pragma unroll
        for (int half = 0; half < 2; half++) {
            const double parts[] = {a[half].re, a[half].im, a[half + 2].re, a[half + 2].im};
            T *by_re = &sums[i + half][j], *by_im = &second_sums[i + half][j];
            add_to(by_re[0].re, by_re[1].re, by_re[0].im, by_re[1].im, parts, {b[0].re, b[1].re});
            add_to(by_im[0].re, by_im[1].re, by_im[0].im, by_im[1].im, parts, {b[0].im, b[1].im});
        }
    }

    __device__ static void add_to(double &c0, double &c1, double &c2, double &c3,
                                  const double (&a)[4], const double (&b)[2]) {
        double block[] = {c0, c1, c2, c3};
        tensor_product(block, a, b);
        c0 = block[0], c1 = block[1], c2 = block[2], c3 = block[3];
    }
};
