#include <tile.h>

#include <cstring>
#include <type_traits>
#if __has_include(<cuComplex.h>)
#include <cuComplex.h>
#include <tile_cuda.h>
#endif

template <typename T>
static bool factors() {
    T a[] = {4, 2, 2, 10}, b[] = {6, 12};
    const T *factor = a;
    T *const list[] = {a};
    int info = -1;
    decltype(std::abs(T())) norm = 0;
    return tile_potrf(TILE_COL_MAJOR, 'L', 2, a, 2) == 0 && a[1] == T(1) && a[3] == T(3) &&
           tile_potrs(TILE_COL_MAJOR, 'L', 2, 1, factor, 2, b, 2) == 0 &&
           std::abs(b[0] - T(1)) < 1e-6 &&
           tile_trmm(TILE_COL_MAJOR, 'L', 'L', 'N', 'N', 2, 1, T(1), factor, 2, b, 2) == 0 &&
           std::abs(b[1] - T(4)) < 1e-5 &&
           tile_lanhe(TILE_COL_MAJOR, 'M', 'L', 2, factor, 2, &norm) == 0 && norm == 3 &&
           tile_potrf_batched(TILE_COL_MAJOR, 'L', 2, list, 2, &info, 1) == 0 && info == 0;
}

// As LAPACKE has it under LAPACK_COMPLEX_STRUCTURE, and MKL.
template <typename Real>
struct in_parts {
    Real real, imag;
};
__extension__ typedef double _Complex lapackes_default;

// Factors [[4, -2i], [2i, 10]], and multiplies (1, 0) by i times the factor.
template <typename T, typename Real>
static bool takes() {
    const Real given[] = {4, 0, 0, 2, 0, 0, 10, 0, 1, 0, 0, 0, 0, 1};
    Real found[4];
    T z[7], *const list[] = {z};
    const T *factor = z;
    int info = -1;
    std::memcpy(z, given, sizeof z);
    const int status =
        tile_potrf(TILE_COL_MAJOR, 'L', 2, z, 2) |
        tile_trmm(TILE_COL_MAJOR, 'L', 'L', 'N', 'N', 2, 1, z[6], factor, 2, z + 4, 2) |
        tile_potrf_batched(TILE_COL_MAJOR, 'L', 1, list, 2, &info, 1);
    std::memcpy(found, z + 4, sizeof found);
    return !status && !info && found[0] == 0 && found[1] == 2 && found[2] == -1 && found[3] == 0;
}

// The other precision, a real array and a const one are still refused.
template <typename T>
using fits = std::is_convertible<T *, tile_parameter<tile_complex_double *>>;
static_assert(fits<in_parts<double>>::value, "");
static_assert(!fits<in_parts<float>>::value, "");
static_assert(!fits<double>::value, "");
static_assert(!fits<const in_parts<double>>::value, "");
static_assert(!fits<in_parts<long>>::value, "");

static bool names_work_as_in_c() {
    int (*pointer)(int, char, int64_t, std::complex<double> *, int64_t) = tile_zpotrf;
    in_parts<double> a = {9, 0}, b = {1, 0};
    return pointer(TILE_COL_MAJOR, 'L', 0, nullptr, 1) == 0 &&
           ::tile_zpotrf(TILE_COL_MAJOR, 'L', 1, NULL, 1) == -4 &&
           tile_zpotrf(TILE_COL_MAJOR, 'L', 1, &a, 1) == 0 &&
           tile_ztrmm(TILE_COL_MAJOR, 'L', 'L', 'N', 'N', 1, 1, {0, 1}, &a, 1, &b, 1) == 0 &&
           tile_ztrmm(TILE_COL_MAJOR, 'L', 'L', 'N', 'N', 1, 1, 2, &a, 1, &b, 1) == 0 &&
           b.imag == 18;
}

int main() {
#if __has_include(<cuComplex.h>)
    cuDoubleComplex on_host = {};
    if (!takes<cuComplex, float>() || !takes<cuDoubleComplex, double>() ||
        tile_zlauum_async(TILE_COL_MAJOR, 'L', 1, &on_host, 1, 0) != -4)
        return 1;
#endif
    return !(factors<float>() && factors<double>() && factors<std::complex<float>>() &&
             factors<std::complex<double>>() && takes<lapackes_default, double>() &&
             takes<in_parts<float>, float>() && takes<in_parts<double>, double>() &&
             names_work_as_in_c());
}
