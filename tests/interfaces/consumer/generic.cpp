#include <tile.h>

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

int main() {
    return !(factors<float>() && factors<double>() && factors<std::complex<float>>() &&
             factors<std::complex<double>>());
}
