// Turns the products of residues back into numbers. core/residues.h has the arithmetic.
//
//                 split                  products             reconstruct
//       +---+            +---+-+-+                  +-----+-+-+            +-----+
//       | A |  ------->  |   | | |   ----------->   |     | | |  ------->  |  C  |
//       +---+            +---+-+-+                  +-----+-+-+            +-----+
//                   INT8 planes of rows,        a byte or an INT32 for
//                  1 or 2 for each modulus       each entry and plane
#include "core/residues.h"
#include "device/warp/product.cuh"
#include "kernels/emulation/weighted.cuh"

namespace {

constexpr int THREADS = 256;

// One factor's rows, for norms_kernel.
struct measured_rows {
    strided<char> squares;
    const double *given_scales;
    double *scales;
    float *norms;
};

// A block takes a NORM_GROUP of one factor.
__global__ void __launch_bounds__(NORM_GROUP)
    norms_kernel(const __grid_constant__ measured_rows a, const __grid_constant__ measured_rows b,
                 int panel, float limit) {
    __shared__ unsigned largest;
    const measured_rows &m = blockIdx.y ? b : a;
    const int row = static_cast<int>(blockIdx.x * NORM_GROUP + threadIdx.x);
    if (threadIdx.x == 0)
        largest = 0;
    __syncthreads();
    if (row < m.squares.rows) {
        float squares = 0;
#pragma unroll 8
        for (int col = 0; col < m.squares.cols; col += panel)
            squares += *reinterpret_cast<const float *>(&m.squares(row, col));
        m.scales[row] = squares <= limit ? m.given_scales[row] : NAN;
        if (squares <= limit) // positive floats are in the order of their bits
            atomicMax(&largest, __float_as_uint(sqrtf(squares)));
    }
    __syncthreads();
    if (threadIdx.x == 0 && row < m.squares.rows)
        m.norms[blockIdx.x] = __uint_as_float(largest);
}

template <typename T>
struct reconstruction {
    strided<T> c, a, b;
    const double *row_scales, *col_scales;
    const float *row_norms, *col_norms;
    double multiplier;
    int moduli, diagonal;
    bool overwrite;
    const char *products;
    int64_t products_ld, products_stride;
};

// The most moduli that a type has.
template <typename T>
constexpr int MODULI = IS_SINGLE<T> ? MODULI_SINGLE : MOST_MODULI;

// A block finishes PRODUCT_ROWS x RECONSTRUCT_COLS entries, each thread those that the same thread
// of the Hopper kernel multiplied.
constexpr int RECONSTRUCT_COLS = 32;

// The residues of a thread's four entries in one BLOCK_COLS: a word of four bytes for each plane.
template <typename T>
using residue_words = unsigned[MODULI<T> * PARTS<T>];

template <typename T>
__device__ void load_bytes(const reconstruction<T> &r, int count, int col,
                           residue_words<T> &words) {
    constexpr int STRIPS = PRODUCT_COLS / BLOCK_COLS;
    const int64_t block =
        blockIdx.x * int64_t{(r.c.cols + PRODUCT_COLS - 1) / PRODUCT_COLS} + col / PRODUCT_COLS;
    const int64_t strip = block * r.moduli * PARTS<T> * STRIPS + col % PRODUCT_COLS / BLOCK_COLS;
    const unsigned *first =
        reinterpret_cast<const unsigned *>(r.products) + strip * THREADS + threadIdx.x;
#pragma unroll
    for (int plane = 0; plane < MODULI<T> * PARTS<T>; plane++)
        words[plane] = plane / PARTS<T> < count ? __ldcs(first + plane * STRIPS * THREADS) : 0;
}

template <typename T>
__device__ void reduce_words(const reconstruction<T> &r, const residue_system &system, int count,
                             int row, int col, residue_words<T> &words) {
    const int32_t *sums[4];
#pragma unroll
    for (int e = 0; e < 4; e++)
        sums[e] = reinterpret_cast<const int32_t *>(r.products) +
                  min(col + entry_col(0, e), r.c.cols - 1) * r.products_ld +
                  min(row + entry_row(0, e), r.c.rows - 1);
#pragma unroll
    for (int plane = 0; plane < MODULI<T> * PARTS<T>; plane++) {
        const int index = plane / PARTS<T>;
        auto reduced = [&](int e) {
            return residue_reduce(&system.moduli[index], system.cofactors[index][count],
                                  sums[e][plane * r.products_stride]);
        };
        words[plane] =
            index < count ? low_bytes(reduced(0), reduced(1), reduced(2), reduced(3)) : 0;
    }
}

// Adds entry e's residues from modulus INDEX on. Those past `count` are zeros, and the last few
// are unused so often that a branch pays.
template <typename T, int INDEX = 0>
__device__ void add_residues(const residue_words<T> &words, int count, int e, int part,
                             residue_sum *sum) {
    constexpr modulus m = modulus_at(IS_COMPLEX<T>, INDEX);
    auto byte = [&](int plane) { return __byte_perm(words[plane], 0, 0x4440 + e); };
    if constexpr (IS_COMPLEX<T>)
        residue_add(&m, residue_of_part(&m, byte(2 * INDEX), byte(2 * INDEX + 1), part), sum);
    else
        residue_add(&m, byte(INDEX), sum);
    if constexpr (INDEX + 1 < MODULI<T>)
        if (INDEX + 1 < MODULI_DOUBLE || INDEX + 1 < count)
            add_residues<T, INDEX + 1>(words, count, e, part, sum);
}

template <typename T>
__device__ void add_term(const reconstruction<T> &r, int i, int j, T entry, in_double<T> term) {
    if constexpr (IS_COMPLEX<T>)
        r.c(i, j) = converted<T>(complex<double>{
            fma(r.multiplier, term.re, double{entry.re}),
            j == i + r.diagonal ? 0 : fma(r.multiplier, term.im, double{entry.im})});
    else
        r.c(i, j) = converted<T>(fma(r.multiplier, term, double{entry}));
}

// Adds a product in floating point, for a row that has an infinite entry and so no scale.
template <typename T>
__device__ __noinline__ void add_plain_product(const reconstruction<T> &r, int i, int j) {
    in_double<T> sum = {};
    for (int k = 0; k < r.a.cols; k++)
        sum = add_product(sum, converted<in_double<T>>(conjugate(r.a(i, k), r.a.conjugated)),
                          converted<in_double<T>>(conjugate(r.b(j, k), r.b.conjugated)));
    add_term(r, i, j, r.overwrite ? T{} : r.c(i, j), sum);
}

template <typename T, bool IN_BYTES>
__global__ void __launch_bounds__(THREADS, IS_COMPLEX<T> ? 2 : 4)
    reconstruct_kernel(const __grid_constant__ reconstruction<T> r,
                       const __grid_constant__ residue_system system) {
    const int row = static_cast<int>(blockIdx.x * PRODUCT_ROWS + threadIdx.x / 32 * BLOCK_ROWS);
    const int first = static_cast<int>(blockIdx.y) * RECONSTRUCT_COLS;
    const int end = min(min(first + RECONSTRUCT_COLS, r.c.cols), row + BLOCK_ROWS + r.diagonal);
    if (row >= r.c.rows || first >= end)
        return;
    const int count = r.row_norms ? residue_count(&system, r.moduli, r.row_norms[row / NORM_GROUP],
                                                  r.col_norms[first / NORM_GROUP])
                                  : r.moduli;
    const double whole = residue_whole(&system, count, r.moduli);
    double row_scales[2];
    for (int half = 0; half < 2; half++)
        row_scales[half] = r.row_scales[min(row + entry_row(0, 2 * half), r.c.rows - 1)];
    unsigned without_scale = 0; // a bit for each entry
#pragma unroll 1
    for (int col = first; col < end; col += BLOCK_COLS) {
        residue_words<T> words;
        if constexpr (IN_BYTES)
            load_bytes(r, count, col, words);
        else
            reduce_words(r, system, count, row, col, words);
        T entries[4];
        bool inside[4];
        double col_scales[2];
#pragma unroll
        for (int e = 0; e < 4; e++) {
            int i = row + entry_row(0, e), j = col + entry_col(0, e);
            inside[e] = i < r.c.rows && j < r.c.cols && j <= i + r.diagonal;
            entries[e] = inside[e] && !r.overwrite ? r.c(i, j) : T{};
            col_scales[e % 2] = r.col_scales[min(j, r.c.cols - 1)];
        }
#pragma unroll
        for (int e = 0; e < 4; e++) {
            auto value = [&](int part) {
                residue_sum sum = {};
                add_residues<T>(words, count, e, part, &sum);
                return residue_value(&sum, whole, row_scales[e / 2], col_scales[e % 2]);
            };
            in_double<T> term;
            if constexpr (IS_COMPLEX<T>)
                term = {value(0), value(1)};
            else
                term = value(0);
            if (inside[e] && (isinf(row_scales[e / 2]) || isinf(col_scales[e % 2])))
                without_scale |= 1U << ((col - first) / BLOCK_COLS * 4 + e);
            else if (inside[e])
                add_term(r, row + entry_row(0, e), col + entry_col(0, e), entries[e], term);
        }
    }
    for (int bit = 0; without_scale >> bit; bit++)
        if (without_scale >> bit & 1)
            add_plain_product(r, row + entry_row(0, bit % 4), first + entry_col(bit / 4, bit % 4));
}

measured_rows rows_of(const product_piece *piece, int side) {
    const emulate_args &work = piece->work;
    const split_rows &rows = side ? work.b : work.a;
    view squares = rows.first_plane;
    squares.data += rows.plane * work.moduli * planes_of_modulus(work.c.type);
    return {strided<char>(squares), doubles_in(rows.scales), piece->scales[side],
            piece->norms[side]};
}

} // namespace

cudaError_t tl_launch_norms_of_residues(const product_piece *piece, cudaStream_t stream) {
    const emulate_args &work = piece->work;
    dim3 grid(blocks_for(max64(work.c.rows, work.c.cols), NORM_GROUP), 2);
    return launch(norms_kernel, grid, NORM_GROUP, 0, stream, rows_of(piece, 0), rows_of(piece, 1),
                  static_cast<int>(work.panel), tl_residue_system(work.c.type)->limit[work.moduli]);
}

cudaError_t tl_launch_reconstruct(const product_piece *piece, cudaStream_t stream) {
    const emulate_args &work = piece->work;
    return with_type(work.c.type, [&](auto zero) {
        using T = decltype(zero);
        const reconstruction<T> r = {strided<T>(work.c),
                                     strided<T>(work.a.values),
                                     strided<T>(work.b.values),
                                     work.panel ? piece->scales[0] : doubles_in(work.a.scales),
                                     work.panel ? piece->scales[1] : doubles_in(work.b.scales),
                                     work.panel ? piece->norms[0] : nullptr,
                                     piece->norms[1],
                                     work.alpha,
                                     work.moduli,
                                     static_cast<int>(work.diagonal),
                                     work.overwrite,
                                     piece->products,
                                     piece->products_ld,
                                     piece->products_ld * round_up(work.c.cols, RESIDUE_ALIGNMENT)};
        dim3 grid(blocks_for(work.c.rows, PRODUCT_ROWS), blocks_for(work.c.cols, RECONSTRUCT_COLS));
        return launch(piece->products_ld ? reconstruct_kernel<T, false>
                                         : reconstruct_kernel<T, true>,
                      grid, THREADS, 0, stream, r, *tl_residue_system(work.c.type));
    });
}
