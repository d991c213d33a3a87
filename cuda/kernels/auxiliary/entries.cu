// The kernels that go entry by entry: copies, conversions, norms, and the diagonal's scan.
//
//            in              shared            out
//       | | | | | |       +---------+      -----------      ADD gives a block a square of 32 x 32,
//       v v v v v v  -->  | 32 x 33 | -->  ---------->      and follows each operand's own lines.
//                         +---------+
//
// COPY_LOWER and SQUARES give a block a line, NORMS a column, and DIAGONAL the whole diagonal.
#include "device/launch.cuh"

namespace {

constexpr int THREADS = 256, SQUARE = 32, REDUCING_THREADS = 1024;

// A block copies one line. Entries of every type are whole words.
__global__ void copy_lower_kernel(view to, view from, int words_in_entry) {
    int64_t line = blockIdx.x;
    int64_t begin = to.row_major ? 0 : line, end = to.row_major ? line + 1 : to.rows;
    auto *target = reinterpret_cast<int *>(to.data) + line * to.ld * words_in_entry;
    const auto *source = reinterpret_cast<int *>(from.data) + line * from.ld * words_in_entry;
    for (int64_t i = begin * words_in_entry + threadIdx.x; i < end * words_in_entry; i += THREADS)
        target[i] = source[i];
}

__device__ double scale_at(const strided<double> &scales, int index) {
    return scales.data ? scales(index, 0) : 1;
}

template <typename To, typename From>
struct addition {
    strided<To> out;
    strided<From> in;
    strided<double> left, right;
    number alpha;
    portion take;
    bool unit, overwrite;
};

template <typename W>
__device__ W times(W x, number alpha) {
    if constexpr (IS_COMPLEX<W>)
        if (alpha.im != 0)
            return x * converted<W>(complex<double>{alpha.re, alpha.im});
    return x * static_cast<real<W>>(alpha.re);
}

// Calls visit(row, col) for a thread's share of a square, with neighbours along the lines of `m`.
template <typename T, typename Visit>
__device__ void for_square(const strided<T> &m, Visit visit) {
    int along = static_cast<int>(threadIdx.x % SQUARE);
#pragma unroll
    for (int pass = 0; pass < SQUARE * SQUARE / THREADS; pass++) {
        int line = static_cast<int>(threadIdx.x / SQUARE) + pass * (THREADS / SQUARE);
        visit(m.col_step == 1 ? line : along, m.col_step == 1 ? along : line);
    }
}

// A square passes through shared memory, since the two layouts may differ. W is the arithmetic.
template <typename To, typename From, typename W>
__global__ void __launch_bounds__(THREADS) add_kernel(const addition<To, From> job) {
    __shared__ From square[SQUARE][SQUARE + 1];
    unsigned down = (job.out.rows + SQUARE - 1) / SQUARE;
    int top = static_cast<int>(blockIdx.x % down) * SQUARE;
    int left = static_cast<int>(blockIdx.x / down) * SQUARE;
    bool hermitian = job.take == TAKE_HERMITIAN;
    if (hermitian && left > top)
        return;
    for_square(job.in, [&](int i, int j) {
        int row = top + i, col = left + j;
        bool taken = row < job.in.rows && col < job.in.cols && (job.take == TAKE_ALL || col <= row);
        square[i][j] = job.unit && row == col ? From{1} : taken ? job.in(row, col) : From{};
    });
    __syncthreads();
    for_square(job.out, [&](int i, int j) {
        int row = top + i, col = left + j;
        if (row >= job.out.rows || col >= job.out.cols || (hermitian && col > row))
            return;
        W sum = conjugate(converted<W>(square[i][j]), job.in.conjugated);
        if constexpr (!IS_SINGLE<W>)
            sum = sum * scale_at(job.left, row) * scale_at(job.right, col);
        sum = times(sum, job.alpha);
        if (!job.overwrite)
            sum = sum + converted<W>(job.out(row, col));
        if (hermitian && row == col)
            sum = W{real_part(sum)};
        job.out(row, col) = converted<To>(sum);
    });
}

// Combines the block's values in a fixed order. The result is in the first thread.
template <typename Combine>
__device__ double reduce(double value, Combine combine) {
    __shared__ double values[REDUCING_THREADS];
    for (unsigned half = REDUCING_THREADS / 2; half > 0; half /= 2) {
        values[threadIdx.x] = value;
        __syncthreads();
        if (threadIdx.x < half)
            value = combine(value, values[threadIdx.x + half]);
        __syncthreads();
    }
    return value;
}

// Unlike fmax, keeps a NaN.
__device__ double larger(double a, double b) {
    return a > b || isnan(a) ? a : b;
}

__device__ double sum_of_parts(double x) {
    return fabs(x);
}
__device__ double sum_of_parts(complex<double> x) {
    return fabs(x.re) + fabs(x.im);
}

template <typename T>
__global__ void __launch_bounds__(REDUCING_THREADS)
    norms_kernel(strided<double> out, strided<T> in, strided<double> scales) {
    int col = static_cast<int>(blockIdx.x);
    double largest = 0;
#pragma unroll 4
    for (int row = static_cast<int>(threadIdx.x); row < in.rows; row += REDUCING_THREADS)
        largest = larger(largest, sum_of_parts(converted<in_double<T>>(in(row, col))) *
                                      scale_at(scales, row));
    largest = reduce(largest, larger);
    if (threadIdx.x == 0)
        out(col, 0) = largest;
}

// The columns of `in` are the lines. A diagonal entry is real, and counts half.
template <typename T>
__global__ void __launch_bounds__(REDUCING_THREADS)
    squares_kernel(strided<double> out, strided<T> in, bool general, bool by_rows) {
    __shared__ double scale;
    const int line = static_cast<int>(blockIdx.x), diagonal = general ? -1 : line;
    const int first = (general || by_rows ? 0 : line) + static_cast<int>(threadIdx.x);
    const int end = general || !by_rows ? in.rows : line + 1;
    auto size_at = [&](int at) {
        auto x = converted<in_double<T>>(in(at, line));
        return at == diagonal ? fabs(real_part(x)) : magnitude(x);
    };
    double largest = 0, sum = 0;
    for (int at = first; at < end; at += REDUCING_THREADS)
        largest = larger(largest, size_at(at));
    largest = reduce(largest, larger);
    if (threadIdx.x == 0)
        out(0, line) = scale = largest;
    __syncthreads();
    for (int at = first; at < end && scale != 0; at += REDUCING_THREADS) {
        double share = size_at(at) / scale;
        sum += share * share * (at == diagonal ? 0.5 : 1);
    }
    sum = reduce(sum, [](double a, double b) { return a + b; });
    if (threadIdx.x == 0)
        out(1, line) = sum;
}

template <typename T>
__global__ void __launch_bounds__(REDUCING_THREADS)
    diagonal_kernel(double *logdet, int *info, int earlier, strided<T> in) {
    double sum = 0, first_zero = INFINITY;
    for (int i = static_cast<int>(threadIdx.x); i < in.rows; i += REDUCING_THREADS) {
        double size = magnitude(converted<in_double<T>>(in(i, i)));
        sum += log(size);
        first_zero = size == 0 ? fmin(first_zero, i + 1.0) : first_zero;
    }
    sum = reduce(sum, [](double a, double b) { return a + b; });
    first_zero = reduce(first_zero, [](double a, double b) { return fmin(a, b); });
    if (threadIdx.x == 0 && logdet)
        *logdet = 2 * sum;
    if (threadIdx.x == 0 && info && !(earlier && *info))
        *info = isinf(first_zero) ? 0 : earlier + static_cast<int>(first_zero);
}

template <typename To, typename From>
cudaError_t add(const add_args *work, cudaStream_t stream) {
    if constexpr (std::is_same_v<in_double<To>, in_double<From>>) {
        addition<To, From> job = {strided<To>(work->to),
                                  strided<From>(work->from),
                                  strided<double>(work->row_scales),
                                  strided<double>(work->col_scales),
                                  work->alpha,
                                  work->take,
                                  work->unit,
                                  work->overwrite};
        if (job.take == TAKE_UPSIDE_DOWN) {
            job.out.data += (job.out.rows - 1) * job.out.row_step;
            job.out.row_step = -job.out.row_step;
        }
        // Scales are doubles, and may be beyond single precision's range.
        using unscaled = std::conditional_t<std::is_same_v<To, From>, To, in_double<To>>;
        bool scaled = job.left.data || job.right.data;
        return launch(scaled ? add_kernel<To, From, in_double<To>> : add_kernel<To, From, unscaled>,
                      blocks_for(work->to.rows, SQUARE) * blocks_for(work->to.cols, SQUARE),
                      THREADS, 0, stream, job);
    } else {
        return cudaErrorNotSupported;
    }
}

} // namespace

cudaError_t tl_launch_copy_lower(const copy_args *work, cudaStream_t stream) {
    return launch(copy_lower_kernel, static_cast<unsigned>(view_lines(work->to)), THREADS, 0,
                  stream, work->to, work->from,
                  static_cast<int>(element_size(work->to.type) / sizeof(int)));
}

cudaError_t tl_launch_add(const add_args *work, cudaStream_t stream) {
    return with_type(work->to.type, [&](auto to) {
        return with_type(work->from.data ? work->from.type : work->to.type, [&](auto from) {
            return add<decltype(to), decltype(from)>(work, stream);
        });
    });
}

cudaError_t tl_launch_norms(const norms_args *work, cudaStream_t stream) {
    return with_type(work->a.type, [&](auto zero) {
        using T = decltype(zero);
        return launch(norms_kernel<T>, static_cast<unsigned>(work->a.cols), REDUCING_THREADS, 0,
                      stream, strided<double>(work->norms), strided<T>(work->a),
                      strided<double>(work->row_scales));
    });
}

cudaError_t tl_launch_squares(const squares_args *work, cudaStream_t stream) {
    const view a = work->a;
    return with_type(a.type, [&](auto zero) {
        using T = decltype(zero);
        return launch(squares_kernel<T>, static_cast<unsigned>(view_lines(a)), REDUCING_THREADS, 0,
                      stream, strided<double>(work->sums),
                      strided<T>(a.row_major ? view_transpose(a) : a), work->general, a.row_major);
    });
}

cudaError_t tl_launch_diagonal(const diagonal_args *work, cudaStream_t stream) {
    return with_type(work->l.type, [&](auto zero) {
        using T = decltype(zero);
        return launch(diagonal_kernel<T>, 1, REDUCING_THREADS, 0, stream, work->logdet,
                      work->first_zero, work->earlier, strided<T>(work->l));
    });
}
