// The factorization and the solve of a tile in shared memory. Both go through it in strips of 8
// columns, and their time is the latency of one strip after another. So the warps share the work:
//
//         done    strip  next
//       +-------+------+------+      Warps 0 and 1 substitute along a strip, a lane for each row.
//       |       |  w0  |  w2  |
//       +-------+------+------+      Meanwhile warps 2 and 3 multiply the finished columns for
//       |       |  w1  |  w3  |      the next strip. That leaves only this strip's part to add.
//       +-------+------+------+
#pragma once

#include "device/block/shared_tile.cuh"
#include "device/warp/product.cuh"

constexpr int STRIP = BLOCK_COLS;

template <typename T, bool ROW_MAJOR>
using strip_tile = shared_tile<T, ROW_MAJOR, STRIP>;

// A row of a strip in one lane's registers.
template <typename T>
struct strip_row {
    T entries[STRIP];

    template <bool ROW_MAJOR, int COLS>
    __device__ void read(shared_tile<T, ROW_MAJOR, COLS> &tile, int row, int col) {
        constexpr int RUN = ROW_MAJOR ? WIDEST_PACK<T> : 1;
#pragma unroll
        for (int j = 0; j < STRIP; j += RUN) {
            auto run = pack_at<RUN>(tile.from(row, col)(0, j));
#pragma unroll
            for (int e = 0; e < RUN; e++)
                entries[j + e] = run.entries[e];
        }
    }

    template <bool ROW_MAJOR, int COLS>
    __device__ void write(shared_tile<T, ROW_MAJOR, COLS> &tile, int row, int col,
                          bool conjugated = false) const {
        constexpr int RUN = ROW_MAJOR ? WIDEST_PACK<T> : 1;
#pragma unroll
        for (int j = 0; j < STRIP; j += RUN) {
            pack<T, RUN> run;
#pragma unroll
            for (int e = 0; e < RUN; e++)
                run.entries[e] = conjugate(entries[j + e], conjugated);
            pack_at<RUN>(tile.from(row, col)(0, j)) = run;
        }
    }

    __device__ T &operator[](int j) {
        return entries[j];
    }
};

// A square of a strip, which every lane reads whole. The compiler drops the loads that are unused.
template <typename T>
struct strip_square {
    strip_row<T> rows[STRIP];

    template <bool ROW_MAJOR, int COLS>
    __device__ strip_square(shared_tile<T, ROW_MAJOR, COLS> &tile, int row, int col) {
        constexpr int RUN = WIDEST_PACK<T>;
        auto corner = tile.from(row, col);
#pragma unroll
        for (int index = 0; index < STRIP * STRIP; index += RUN) {
            int i = ROW_MAJOR ? index / RUN % STRIP : index % STRIP;
            int j = ROW_MAJOR ? index / RUN / STRIP * RUN : index / STRIP;
            auto run = pack_at<RUN>(corner(i, j));
#pragma unroll
            for (int e = 0; e < RUN; e++)
                (ROW_MAJOR ? rows[i][j + e] : rows[i + e][j]) = run.entries[e];
        }
    }

    // Takes the finished entry j of a row out of its entries up to `last`.
    __device__ void eliminate(strip_row<T> &row, int j, int last = STRIP) {
#pragma unroll
        for (int col = 0; col < STRIP; col++)
            if (col > j && col <= last)
                row[col] = add_product(row[col], -row[j], rows[col][j]);
    }
};

// What the calling warp does, in a tile with so many rows.
template <typename T>
struct strip_role {
    bool substitutes;
    int top, bottom; // of its rows; a warp that has none gets a bottom of 0

    __device__ explicit strip_role(int rows) : substitutes(threadIdx.x < 64) {
        int height = substitutes ? 32 : EDGE<T> / 2;
        top = static_cast<int>(threadIdx.x / 32 % 2) * height;
        bottom = top < rows ? min(top + height, rows) : 0;
    }
};

template <typename T, bool ROW_MAJOR>
using strip_product = warp_product<T, ROW_MAJOR, EDGE<T> / 2, STRIP>;

// sum += x(row:, :depth) l(strip:, :depth)^H
template <typename Sum, typename Tile>
__device__ void add_left_part(Sum &sum, Tile &x, int row, Tile &l, int strip, int depth,
                              bool transpose_only = false) {
#pragma unroll(sizeof(x.entries[0]) == 4 ? 2 : 1)
    for (int k = 0; k < depth; k += BLOCK_DEPTH)
        sum.add(x.from(row, k), l.from(strip, k), transpose_only);
}

// x = x l^-H, or x l^-T, by substitution, which unlike a product with l's inverse is backward
// stable. `reciprocals` are those of l^H's diagonal. A lane adds a strip's part to the next itself.
// `fetch(col)` brings more of l and `reciprocals`, from that column on, and says up to which.
template <typename T, bool ROW_MAJOR, typename Reciprocal, typename Fetch>
__device__ void solve_tile(square_tile<T, ROW_MAJOR> &x, square_tile<T, ROW_MAJOR> &l,
                           const Reciprocal *reciprocals, int rows, int cols, bool transpose_only,
                           Fetch fetch) {
    const strip_role<T> role(rows);
    int own = static_cast<int>(threadIdx.x);
    strip_row<T> carried = {};
    for (int strip = 0, next = STRIP; strip < cols;)
#pragma unroll 1
        for (int fetched = fetch(strip); strip < fetched; strip = next, next += STRIP) {
            if (role.substitutes && role.bottom) {
                strip_row<T> row;
                row.read(x, own, strip);
                strip_square<T> triangle(l, strip, strip),
                    below(l, min(next, EDGE<T> - STRIP), strip);
#pragma unroll
                for (int j = 0; j < STRIP; j++) {
                    row[j] = conjugate(row[j], transpose_only) - carried[j];
                    carried[j] = T{};
                }
#pragma unroll
                for (int j = 0; j < STRIP; j++) {
                    row[j] = row[j] * reciprocals[strip + j];
                    triangle.eliminate(row, j);
#pragma unroll
                    for (int col = 0; col < STRIP; col++)
                        carried[col] = add_product(carried[col], row[j], below.rows[col][j]);
                }
                row.write(x, own, strip, transpose_only);
            } else if (role.bottom && strip > 0 && next < cols) {
                strip_product<T, ROW_MAJOR> sum;
                add_left_part(sum, x, role.top, l, next, strip, transpose_only);
                sum.subtract_from(x.from(role.top, next));
            }
            __syncthreads();
        }
}

// Factors a strip's triangle, and solves the lane's row against it on the way. Every lane does so
// for itself: that is quicker than passing results around. A row of the triangle keeps its pivot,
// whose root is taken later. `scale_of(j, pivot)` is 1 / sqrt(pivot).
template <typename T, bool ROW_MAJOR, typename Scale>
__device__ void factor_strip(square_tile<T, ROW_MAJOR> &a, strip_tile<T, ROW_MAJOR> &updated,
                             int strip, Scale scale_of) {
    int own = static_cast<int>(threadIdx.x);
    strip_square<T> triangle(updated, strip, 0);
    strip_row<T> row;
    row.read(updated, own, 0);
#pragma unroll
    for (int j = 0; j < STRIP; j++) {
        real<T> pivot = real_part(triangle.rows[j][j]), scale = scale_of(j, pivot);
#pragma unroll
        for (int i = 0; i < STRIP; i++)
            if (i > j) {
                triangle.rows[i][j] = triangle.rows[i][j] * scale;
                triangle.eliminate(triangle.rows[i], j, i);
            }
        row[j] = row[j] * (own == strip + j ? 1 : scale);
        triangle.eliminate(row, j);
    }
    row.write(a, own, strip);
}

// factor_strip for pivots that need not be ordinary. Returns LAPACK's info.
template <typename T, bool ROW_MAJOR>
__device__ __noinline__ int factor_strip_carefully(square_tile<T, ROW_MAJOR> &a,
                                                   strip_tile<T, ROW_MAJOR> &updated, int strip) {
    int info = 0;
    factor_strip(a, updated, strip, [&](int j, real<T> pivot) {
        info = !(pivot > 0) && !info ? strip + j + 1 : info;
        return inverse_root(pivot);
    });
    return info;
}

// a = chol(a), but for the roots of the pivots. Returns LAPACK's info in thread `order` - 1, which
// sees every pivot. Each strip comes through `updated`, since one warp writes its triangle while
// the other reads it. Warp 2 has no rows in the second half, and calls `spare_time(strip)` during
// each of its strips. Warps 0 and 1 have time to call `pass_on(strip)` after each.
template <typename T, bool ROW_MAJOR, typename Spare, typename Pass>
__device__ int factor_tile(square_tile<T, ROW_MAJOR> &a, strip_tile<T, ROW_MAJOR> &updated,
                           int order, Spare spare_time, Pass pass_on) {
    const strip_role<T> role(order);
    int own = static_cast<int>(threadIdx.x), info = 0;
    if (own < EDGE<T>) {
        if (own >= order)
            a(own, own) = T{1};
        strip_row<T> row;
        row.read(a, own, 0);
        row.write(updated, own, 0);
    }
    strip_product<T, ROW_MAJOR> sum;
#pragma unroll 1
    for (int strip = 0, next = STRIP;; strip = next, next += STRIP) {
        bool updates = !role.substitutes && next < role.bottom;
        __syncthreads();
        if (role.substitutes && strip < role.bottom) {
            bool ordinary = true;
            factor_strip(a, updated, strip, [&](int, real<T> pivot) {
                ordinary &= is_ordinary(pivot);
                return ordinary_inverse_root(pivot);
            });
            if (__builtin_expect(!ordinary, false) && !info)
                info = factor_strip_carefully(a, updated, strip);
        } else if (updates) {
            add_left_part(sum, a, role.top, a, next, strip);
        } else if (own / 32 == 2 && strip >= EDGE<T> / 2) {
            spare_time(strip);
        }
        __syncthreads();
        pass_on(strip);
        if (next >= order)
            break;
        if (updates) {
            sum.add(a.from(role.top, strip), a.from(next, strip));
            sum.subtract_from(a.from(role.top, next), updated.from(role.top, 0));
        }
    }
    return info > order ? 0 : info;
}

// Takes a pivot's root. A bad one stays, as in LAPACK: the host reads it to tell NaN from negative.
template <typename T>
__device__ void take_root(T &pivot) {
    real<T> value = real_part(pivot);
    pivot = T{value > 0 ? sqrt(value) : value};
}
