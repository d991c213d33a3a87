// Passes the rows of two factors through shared memory to the tensor cores of any card, a line of
// 128 bytes at a time. A line has four slices, each the depth of one product. Eight warps share a
// tile of 128 x 128:
//
//       +----+----+----+----+
//       | w0 | w2 | w4 | w6 |      A warp has 4 x 4 of the tensor cores' blocks.
//       | w1 | w3 | w5 | w7 |
//       +----+----+----+----+
#pragma once

#include "device/launch.cuh"
#include "device/warp/product.cuh"

constexpr int LINE_TILE = 128, LINE_THREADS = 256, LINE_BYTES = 128, SLICES = 4, WARP_BLOCKS = 4;

// A factor from the tile's first row on. Rows past its end repeat the last.
struct line_source {
    const char *data;
    int64_t pitch;
    int rows;
};

// Two stages, each with a line for every row of both factors. The padding spreads rows over banks.
struct line_stages {
    alignas(16) char lines[2][2][LINE_TILE][LINE_BYTES + 16];

    __device__ static int warp_row() {
        return static_cast<int>(threadIdx.x / 32 % 2) * WARP_BLOCKS * BLOCK_ROWS;
    }
    __device__ static int warp_col() {
        return static_cast<int>(threadIdx.x / 64) * WARP_BLOCKS * BLOCK_COLS;
    }

    // Starts to load one factor's lines at `offset` bytes into its rows.
    __device__ void load(int step, int side, const line_source &from, int64_t offset) {
        const int along = static_cast<int>(threadIdx.x % 8) * 16;
#pragma unroll
        for (int pass = 0; pass < LINE_TILE * 8 / LINE_THREADS; pass++) {
            const int row = pass * LINE_THREADS / 8 + static_cast<int>(threadIdx.x / 8);
            copy_async<16>(&lines[step % 2][side][row][along],
                           from.data + min(row, from.rows - 1) * from.pitch + offset + along, 16);
        }
    }

    // Reads a slice of the warp's block i of A.
    __device__ void read_left(unsigned (&words)[4], int step, int i, int slice) const {
        const int lane = static_cast<int>(threadIdx.x % 32);
        read(words, &lines[step % 2][0][warp_row() + BLOCK_ROWS * i + lane % 16]
                          [32 * slice + lane / 16 * 16]);
    }

    // Reads all slices of the warp's blocks of B. Slice s of block j is words[j][s / 2][s % 2 * 2
    // ..].
    __device__ void read_right(unsigned (&words)[WARP_BLOCKS][2][4], int step) const {
        const int lane = static_cast<int>(threadIdx.x % 32);
#pragma unroll
        for (int j = 0; j < 2 * WARP_BLOCKS; j++)
            read(words[j / 2][j % 2], &lines[step % 2][1][warp_col() + BLOCK_COLS * (j / 2) +
                                                          lane % 8][64 * (j % 2) + lane / 8 * 16]);
    }

  private:
    __device__ static void read(unsigned (&words)[4], const char *row) {
        load_blocks(words, static_cast<unsigned>(__cvta_generic_to_shared(row)));
    }
};

// c += a b^T, for a slice of one of the blocks that read_right gives.
template <narrow FORMAT>
__device__ void add_slice(float (&c)[4], const unsigned (&a)[4], const unsigned (&b)[2][4],
                          int slice) {
    tensor_product<FORMAT>(c, a, b[slice / 2][slice % 2 * 2], b[slice / 2][slice % 2 * 2 + 1]);
}
