// Numbers in the four precisions.
#pragma once

#include "device/instructions.cuh"

#include <cfloat>
#include <type_traits>

template <typename Real>
struct alignas(2 * sizeof(Real)) complex {
    Real re, im;

    complex() = default;
    __device__ explicit complex(Real real) : re(real), im(0) {}
    __device__ complex(Real real, Real imaginary) : re(real), im(imaginary) {}
};
static_assert(!std::is_aggregate_v<complex<double>>,
              "for an aggregate, nvcc leaves the imaginary part of `c ? T{re} : x` unset");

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

template <typename T>
constexpr bool IS_SINGLE = sizeof(real<T>) == sizeof(float);
template <typename T>
constexpr bool IS_COMPLEX = sizeof(T) > sizeof(real<T>);
template <typename T>
constexpr int PARTS = IS_COMPLEX<T> ? 2 : 1;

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

template <typename Real>
__device__ Real reciprocal(Real x) {
    return 1 / x;
}
// 1 / x by Smith's method: no square is formed, so nothing overflows, and an infinite part gives 0.
template <typename Real>
__device__ complex<Real> reciprocal(complex<Real> x) {
    bool flat = fabs(x.re) >= fabs(x.im);
    Real larger = flat ? x.re : x.im, smaller = flat ? x.im : x.re;
    Real ratio = smaller / larger, scale = 1 / fma(smaller, ratio, larger);
    return {flat ? scale : ratio * scale, flat ? -ratio * scale : -scale};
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
using in_double = std::conditional_t<IS_COMPLEX<T>, complex<double>, double>;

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

// Whether a pivot is positive, finite and not subnormal, as nearly all are.
__device__ inline bool is_ordinary(float x) {
    return x >= FLT_MIN && x <= FLT_MAX;
}
__device__ inline bool is_ordinary(double x) {
    constexpr unsigned SMALLEST = 0x00100000, INFINITE = 0x7ff00000; // upper words
    return static_cast<unsigned>(__double2hiint(x)) - SMALLEST < INFINITE - SMALLEST;
}

// 1 / sqrt(x) for an ordinary number. It has no branch, so other work can overlap its steps.
__device__ inline float ordinary_inverse_root(float x) {
    float y = rough_inverse_root(x), root = __fmul_rn(x, y);
    float error = fma(-fma(x, y, -root), y, fma(-root, y, 1.0F));
    return fma(error, 0.5F * y, y);
}
__device__ inline double ordinary_inverse_root(double x) {
    double y = rough_inverse_root(x), error = fma(-x, y * y, 1.0);
    return fma(fma(error, 0.375, 0.5), error * y, y);
}

__device__ inline float inverse_root(float x) {
    return is_ordinary(x) ? ordinary_inverse_root(x) : rsqrtf(x);
}
__device__ inline double inverse_root(double x) {
    return rsqrt(x);
}

// Entries that one instruction moves.
template <typename T, int COUNT>
struct alignas(COUNT * sizeof(T)) pack {
    T entries[COUNT];
};
template <typename T>
constexpr int WIDEST_PACK = 16 / sizeof(T);

template <int COUNT, typename T>
__device__ pack<T, COUNT> &pack_at(T &first) {
    return reinterpret_cast<pack<T, COUNT> &>(first);
}
