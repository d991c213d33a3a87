// Entries that pass between blocks through memory that starts with all bits set. Each word is its
// own flag, so a hand-over is one store and one load, with no fence and no counter.
#pragma once

#include "device/arithmetic.cuh"

__device__ inline bool is_empty(float word) {
    return __float_as_int(word) == -1;
}
__device__ inline bool is_empty(double word) {
    return __double2hiint(word) == -1;
}
template <typename Real>
__device__ bool is_empty(complex<Real> entry) {
    return is_empty(entry.re) || is_empty(entry.im);
}

template <typename T>
__device__ void post(T *slot, T value) {
    __builtin_assume(__isGlobal(slot));
    auto *words = reinterpret_cast<real<T> *>(&value);
#pragma unroll
    for (int i = 0; i <= IS_COMPLEX<T>; i++) // an empty word is a NaN, so another can stand for it
        reinterpret_cast<volatile real<T> *>(slot)[i] = is_empty(words[i]) ? NAN : words[i];
}

template <typename T>
__device__ T peek(const T *slot) {
    __builtin_assume(__isGlobal(slot));
    const auto *words = reinterpret_cast<const volatile real<T> *>(slot);
    if constexpr (IS_COMPLEX<T>)
        return {words[0], words[1]};
    else
        return words[0];
}

template <typename T>
__device__ void make_empty(T *slot) {
    __builtin_assume(__isGlobal(slot));
    pack<int, sizeof(T) / sizeof(int)> ones;
#pragma unroll
    for (int &word : ones.entries)
        word = -1;
    *reinterpret_cast<decltype(ones) *>(slot) = ones;
}
