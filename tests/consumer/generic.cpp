#include <tile.h>

template <typename T>
static bool factors() {
    T a[] = {4, 2, 2, 10};
    return tile_potrf(TILE_COL_MAJOR, 'L', 2, a, 2) == 0 && a[1] == T(1) && a[3] == T(3);
}

int main() {
    return !(factors<float>() && factors<double>() && factors<std::complex<float>>() &&
             factors<std::complex<double>>());
}
