// Numbers in the four precisions.
#pragma once

#include "instructions.cuh"

#include <cfloat>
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
