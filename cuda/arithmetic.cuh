// Numbers in the four precisions, and one warp's matrix product, on the FP64 tensor cores if it
// can.
#pragma once

#include <type_traits>

template <typename Real>
struct alignas(2 * sizeof(Real)) complex {
    Real re, im;
};

template <typename T>
struct real_of {
    using type = T;
};
template <typename Real>
struct real_of<complex<Real>> {
    using type = Real;
};
template <typename T>
using real = typename real_of<T>::type;

template <typename Real>
__device__ Real real_part(Real x) {
    return x;
}
template <typename Real>
__device__ Real real_part(complex<Real> x) {
    return x.re;
}

template <typename Real>
__device__ complex<Real> operator-(complex<Real> x) {
    return {-x.re, -x.im};
}
template <typename Real>
__device__ complex<Real> operator-(complex<Real> x, complex<Real> y) {
    return {x.re - y.re, x.im - y.im};
}
template <typename Real>
__device__ complex<Real> operator*(complex<Real> x, Real y) {
    return {x.re * y, x.im * y};
}

template <typename Real>
__device__ complex<Real> operator*(complex<Real> x, complex<Real> y) {
    return {x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re};
}
template <typename Real>
__device__ complex<Real> operator+(complex<Real> x, complex<Real> y) {
    return {x.re + y.re, x.im + y.im};
}

template <typename Real>
__device__ Real conjugate(Real x, bool = true) {
    return x;
}
template <typename Real>
__device__ complex<Real> conjugate(complex<Real> x, bool wanted = true) {
    return {x.re, wanted ? -x.im : x.im};
}

__device__ inline double magnitude(double x) {
    return fabs(x);
}
__device__ inline double magnitude(complex<double> x) {
    return hypot(x.re, x.im);
}

__device__ inline double reciprocal(double x) {
    return 1 / x;
}
__device__ inline complex<double> reciprocal(complex<double> x) {
    double inverse = 1 / magnitude(x); // the square of the magnitude could overflow
    return conjugate(x) * inverse * inverse;
}

// The same number in another precision.
template <typename To, typename Real>
__device__ To converted(Real x) {
    return static_cast<To>(x);
}
template <typename To, typename Real>
__device__ To converted(complex<Real> x) {
    return {static_cast<real<To>>(x.re), static_cast<real<To>>(x.im)};
}

template <typename T>
using in_double = std::conditional_t<sizeof(T) == sizeof(real<T>), double, complex<double>>;

// The value in lane `source` of each group of `width` lanes.
template <typename Real>
__device__ Real from_lane(Real x, int source, int width = 32) {
    return __shfl_sync(~0U, x, source, width);
}
template <typename Real>
__device__ complex<Real> from_lane(complex<Real> x, int source, int width = 32) {
    return {from_lane(x.re, source, width), from_lane(x.im, source, width)};
}

// c + a conj(b)
template <typename Real>
__device__ Real add_product(Real c, Real a, Real b) {
    return fma(a, b, c);
}
template <typename Real>
__device__ complex<Real> add_product(complex<Real> c, complex<Real> a, complex<Real> b) {
    return {fma(a.im, b.im, fma(a.re, b.re, c.re)), fma(-a.re, b.im, fma(a.im, b.re, c.im))};
}

__device__ inline float inverse_root(float x) {
    return __frsqrt_rn(x);
}
__device__ inline double inverse_root(double x) {
    return rsqrt(x);
}

// A warp holds a product as blocks of 16 x 8, four entries of each in every lane.
constexpr int BLOCK_ROWS = 16, BLOCK_COLS = 8, BLOCK_DEPTH = 8;

__device__ inline int lane_group() {
    return static_cast<int>(threadIdx.x % 32 / 4);
}
__device__ inline int lane_in_group() {
    return static_cast<int>(threadIdx.x % 4);
}
__device__ inline int entry_row(int block, int entry) {
    return BLOCK_ROWS * block + 8 * (entry / 2) + lane_group();
}
__device__ inline int entry_col(int block, int entry) {
    return BLOCK_COLS * block + 2 * lane_in_group() + entry % 2;
}

__device__ inline void tensor_product_8x8x4(double &c0, double &c1, double a, double b) {
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
        : "+d"(c0), "+d"(c1)
        : "d"(a), "d"(b));
}

__device__ inline void tensor_product(double (&c)[4], const double (&a)[4], const double (&b)[2]) {
#if __CUDA_ARCH__ >= 900
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
        "{%0,%1,%2,%3};"
        : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
        : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
#else
#pragma unroll
    for (int i = 0; i < 4; i++)
        tensor_product_8x8x4(c[2 * (i % 2)], c[2 * (i % 2) + 1], a[i], b[i / 2]);
#endif
}

__device__ inline void tensor_product(complex<double> (&c)[4], const complex<double> (&a)[4],
                                      const complex<double> (&b)[2]) {
    double re[4] = {c[0].re, c[1].re, c[2].re, c[3].re};
    double im[4] = {c[0].im, c[1].im, c[2].im, c[3].im};
    tensor_product(re, {a[0].re, a[1].re, a[2].re, a[3].re}, {b[0].re, b[1].re});
    tensor_product(im, {a[0].im, a[1].im, a[2].im, a[3].im}, {b[0].re, b[1].re});
    tensor_product(re, {a[0].im, a[1].im, a[2].im, a[3].im}, {b[0].im, b[1].im});
    tensor_product(im, {a[0].re, a[1].re, a[2].re, a[3].re}, {-b[0].im, -b[1].im});
#pragma unroll
    for (int i = 0; i < 4; i++)
        c[i] = {re[i], im[i]};
}

// sum += A B^H over BLOCK_DEPTH columns, where a(row, k) and b(row, k) read shared memory.
template <typename T, int DOWN, int ACROSS, typename A, typename B>
__device__ void add_warp_product(T (&sum)[DOWN][ACROSS][4], A a, B b) {
    if constexpr (sizeof(real<T>) == sizeof(double)) {
        T left[DOWN][4], right[ACROSS][2];
#pragma unroll
        for (int i = 0; i < DOWN * 4; i++)
            left[i / 4][i % 4] =
                a(8 * (i / 4 * 2 + i % 2) + lane_group(), lane_in_group() + 4 * (i % 4 / 2));
#pragma unroll
        for (int j = 0; j < ACROSS * 2; j++)
            right[j / 2][j % 2] = b(8 * (j / 2) + lane_group(), lane_in_group() + 4 * (j % 2));
#pragma unroll
        for (int i = 0; i < DOWN * ACROSS; i++)
            tensor_product(sum[i / ACROSS][i % ACROSS], left[i / ACROSS], right[i % ACROSS]);
    } else {
#pragma unroll
        for (int k = 0; k < BLOCK_DEPTH; k++)
#pragma unroll
            for (int index = 0; index < DOWN * ACROSS * 4; index++) {
                int i = index / 4 / ACROSS, j = index / 4 % ACROSS, e = index % 4;
                sum[i][j][e] =
                    add_product(sum[i][j][e], a(entry_row(i, e), k), b(entry_col(j, e), k));
            }
    }
}

// c(row, col) -= sum, and the sum starts again.
template <typename T, int DOWN, int ACROSS, typename C>
__device__ void subtract_warp_product(C c, T (&sum)[DOWN][ACROSS][4]) {
#pragma unroll
    for (int index = 0; index < DOWN * ACROSS * 4; index++) {
        int i = index / 4 / ACROSS, j = index / 4 % ACROSS, e = index % 4;
        T &entry = c(entry_row(i, e), entry_col(j, e));
        entry = entry - sum[i][j][e];
        sum[i][j][e] = T{};
    }
}
