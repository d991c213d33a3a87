// A small tile in one warp's registers, as the FP64 tensor cores hold their operands. It is made of
// 8 x 8 blocks, and a lane has two entries of each:
//
//        0  1  2  3  0  1  2  3       A result is the next product's left operand as it stands.
//        4  5  6  7  4  5  6  7       A right operand has its rows in the order 0 4 1 5 2 6 3 7,
//       ..                            which makes the result come out in this same layout.
//       28 29 30 31 28 29 30 31
//
// Tiles go straight between registers and a matrix of any layout. In single precision, shuffles
// stand in for the tensor cores.
#pragma once

#include "device/launch.cuh"

// Double complex tiles are smaller, to fit the registers.
template <typename T>
constexpr int WARP_EDGE = sizeof(T) > 8 ? 16 : 32;

__device__ inline int own_row() {
    return static_cast<int>(threadIdx.x / 4);
}
__device__ inline int own_col() {
    return static_cast<int>(threadIdx.x % 4);
}
__device__ inline int own_right_row() {
    return own_row() / 2 + own_row() % 2 * 4;
}

// Which entries of a matrix take part. The others read as zeros.
enum class part { whole, lower, upper };

template <typename T, int ROWS, int COLS>
struct fragments {
    static constexpr int DOWN = ROWS / 8, ACROSS = COLS / 4;

    T at[DOWN][ACROSS] = {};

    // Calls visit(entry, row, col) for the lane's entries. With LOWER, the tile is on the diagonal
    // and has no blocks above it.
    template <bool LOWER = false, typename Visit>
    __device__ void each(Visit visit) {
#pragma unroll
        for (int j = 0; j < ACROSS; j++)
#pragma unroll
            for (int i = LOWER ? j / 2 : 0; i < DOWN; i++)
                visit(at[i][j], 8 * i + own_row(), 4 * j + own_col());
    }

    template <bool LOWER = false>
    __device__ void load(const strided<T> &m, int row, int col, part wanted = part::whole,
                         int lane_row = own_row()) {
        pair_with<LOWER>(m, row + lane_row, col, wanted, [&](T &here, T *there, bool inside) {
            here = inside ? conjugate(*there, m.conjugated) : T{};
        });
    }

    template <bool LOWER = false>
    __device__ void store(const strided<T> &m, int row, int col, part wanted = part::whole) {
        pair_with<LOWER>(m, row + own_row(), col, wanted, [&](T &here, T *there, bool inside) {
            if (inside)
                *there = conjugate(here, m.conjugated);
        });
    }

    // The eight columns from `col` on.
    __device__ fragments<T, ROWS, 8> panel(int col) const {
        fragments<T, ROWS, 8> columns;
#pragma unroll
        for (int i = 0; i < 2 * DOWN; i++)
            columns.at[i / 2][i % 2] = at[i / 2][col / 4 + i % 2];
        return columns;
    }

    // Subtracts `sum` from the columns from `col` on, and clears it.
    template <int WIDTH>
    __device__ void subtract(fragments<T, ROWS, WIDTH> &sum, int col = 0) {
#pragma unroll
        for (int i = 0; i < DOWN; i++)
#pragma unroll
            for (int j = 0; j < WIDTH / 4; j++)
                at[i][col / 4 + j] = at[i][col / 4 + j] - sum.at[i][j];
        sum = {};
    }

    // Adds a b^H. The compiler drops the work for blocks that are never used.
    __device__ void add(const fragments<T, ROWS, 8> &a, const fragments<T, COLS, 8> &b) {
        if constexpr (IS_SINGLE<T>) {
            add_by_shuffles(a, b);
        } else {
#pragma unroll
            for (int j = 0; j < ACROSS; j += 2)
                add_by_tensor_cores(j, a, b.at[j / 2]);
        }
    }

    // Takes the finished column `col` out of the later ones among its eight. `multiplier(half)` is
    // the triangle's entry in that column, and in the row of this lane's first or second.
    template <typename Multiplier>
    __device__ void eliminate(int col, int first_block, Multiplier multiplier) {
        T by[] = {multiplier(0), multiplier(1)};
#pragma unroll
        for (int i = first_block; i < DOWN; i++) {
            T finished = from_lane(at[i][col / 4], col % 4, 4);
#pragma unroll
            for (int half = 0; half < 2; half++)
                if (T &entry = at[i][col / 8 * 2 + half]; is_later(half, col))
                    entry = add_product(entry, -finished, by[half]);
        }
    }

    // Whether the lane's column in that half of eight comes after column `col`.
    __device__ static bool is_later(int half, int col) {
        int gap = col % 8 - 4 * half;
        return gap < 0 || (gap < 3 && own_col() > gap);
    }

  private:
    template <bool LOWER, typename Visit>
    __device__ void pair_with(const strided<T> &m, int row, int left, part wanted, Visit visit) {
        int col = left + own_col();
        T *line = &m(row, col);
#pragma unroll
        for (int j = 0; j < ACROSS; j++, line += 4 * m.col_step)
#pragma unroll
            for (int i = LOWER ? j / 2 : 0; i < DOWN; i++) {
                int below = LOWER ? own_row() - own_col() : row - col, gap = 4 * j - 8 * i;
                bool taken = wanted == part::lower   ? (LOWER && gap < -4) || below >= gap
                             : wanted == part::upper ? below <= gap
                                                     : true;
                T *there = line + 8 * i * m.row_step;
                __builtin_assume(__isGlobal(there));
                visit(at[i][j], there, taken && 8 * i < m.rows - row && 4 * j < m.cols - col);
            }
    }

    __device__ void add_by_shuffles(const fragments<T, ROWS, 8> &a,
                                    const fragments<T, COLS, 8> &b) {
#pragma unroll
        for (int k = 0; k < 8; k++) {
            T left[DOWN];
#pragma unroll
            for (int i = 0; i < DOWN; i++)
                left[i] = from_lane(a.at[i][k / 4], k % 4, 4);
#pragma unroll
            for (int j = 0; j < ACROSS; j++) {
                T right = from_lane(b.at[j / 2][k / 4], 8 * own_col() + j % 2 * 4 + k % 4);
#pragma unroll
                for (int i = 0; i < DOWN; i++)
                    at[i][j] = add_product(at[i][j], left[i], right);
            }
        }
    }

    // Adds to columns j and j + 1. The instruction takes two blocks of rows at once.
    __device__ void add_by_tensor_cores(int j, const fragments<double, ROWS, 8> &a,
                                        const double (&b)[2]) {
        static_assert(DOWN % 2 == 0);
#pragma unroll
        for (int i = 0; i < DOWN; i += 2) {
            double c[] = {at[i][j], at[i][j + 1], at[i + 1][j], at[i + 1][j + 1]};
            tensor_product(c, {a.at[i][0], a.at[i + 1][0], a.at[i][1], a.at[i + 1][1]}, b);
            at[i][j] = c[0], at[i][j + 1] = c[1], at[i + 1][j] = c[2], at[i + 1][j + 1] = c[3];
        }
    }

    // In complex arithmetic, the two blocks of rows are one block's real and imaginary parts.
    __device__ void add_by_tensor_cores(int j, const fragments<complex<double>, ROWS, 8> &a,
                                        const complex<double> (&b)[2]) {
#pragma unroll
        for (int i = 0; i < DOWN; i++) {
            T x = a.at[i][0], y = a.at[i][1];
            double c[] = {at[i][j].re, at[i][j + 1].re, at[i][j].im, at[i][j + 1].im};
            tensor_product(c, {x.re, x.im, y.re, y.im}, {b[0].re, b[1].re});
            tensor_product(c, {x.im, -x.re, y.im, -y.re}, {b[0].im, b[1].im});
            at[i][j] = {c[0], c[2]}, at[i][j + 1] = {c[1], c[3]};
        }
    }
};

// x -= the products over `columns` of a tile's rows of a and b, which `load(a, b, k)` brings eight
// columns at a time. Sums double in length, to be accurate whether early terms or x dominate.
template <typename T, int ROWS, int COLS, typename Load>
__device__ void subtract_products(fragments<T, ROWS, COLS> &x, int2 columns, Load load) {
    if (columns.x >= columns.y)
        return;
    fragments<T, ROWS, COLS> sum;
    fragments<T, ROWS, 8> next_a;
    fragments<T, COLS, 8> next_b;
    load(next_a, next_b, columns.x);
    for (int k = columns.x, length = 16; k < columns.y; length = k - columns.x) {
#pragma unroll 1
        for (int end = min(columns.y, k + length); k < end;) {
            auto a = next_a;
            auto b = next_b;
            if ((k += 8) < columns.y)
                load(next_a, next_b, k);
            sum.add(a, b);
        }
        x.subtract(sum);
    }
}

// x -= a(row:, :col) b(col:, :col)^H
template <typename T, int ROWS, int COLS>
__device__ void subtract_left_part(fragments<T, ROWS, COLS> &x, strided<T> a, int row, strided<T> b,
                                   int col) {
    subtract_products(x, {0, col}, [&](auto &left, auto &right, int k) {
        a.cols = b.cols = k + 8; // spares the tests
        left.load(a, row, k);
        right.load(b, col, k, part::whole, own_right_row());
    });
}

// A diagonal tile in shared memory, for solves. It has the conjugate reciprocals on its diagonal.
template <typename T, int EDGE>
struct alignas(16) solving_triangle {
    T rows[EDGE][EDGE + 4];

    // Copies the tile here. One warp calls it.
    __device__ void set(fragments<T, EDGE, EDGE> &tile, bool unit) {
        __syncwarp();
        tile.template each<true>([&](T &entry, int row, int col) { rows[row][col] = entry; });
        __syncwarp();
        if (unsigned i = threadIdx.x; i < EDGE)
            rows[i][i] = unit ? T{1} : conjugate(reciprocal(rows[i][i]));
        __syncwarp();
    }

    __device__ void load(const strided<T> &l, int first, bool unit) {
        fragments<T, EDGE, EDGE> tile;
        tile.template load<true>(l, first, first, part::lower);
        set(tile, unit);
    }

    // x = x l^-H in the first `cols` columns, by substitution.
    template <int ROWS>
    __device__ void solve(fragments<T, ROWS, EDGE> &x, int cols) const {
#pragma unroll
        for (int first = 0; first < EDGE; first += 8) {
            if (first >= cols)
                break;
            fragments<T, ROWS, 8> sum;
#pragma unroll
            for (int k = 0; k < first; k += 8) {
                const T *right = &rows[first + own_right_row()][k + own_col()];
                sum.add(x.panel(k), {{{right[0], right[4]}}});
            }
            if (first)
                x.subtract(sum, first);
#pragma unroll
            for (int col = first; col < first + 8; col++) {
                int own = col / 4 * 4 + own_col();
                T scale = own == col ? rows[own][own] : T{1};
#pragma unroll
                for (auto &block : x.at)
                    if (!IS_COMPLEX<T> || own == col) // a complex 1 would not keep an Inf
                        block[col / 4] = block[col / 4] * scale;
                x.eliminate(col, 0,
                            [&](int half) { return rows[first + 4 * half + own_col()][col]; });
            }
        }
    }
};
