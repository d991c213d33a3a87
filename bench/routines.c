#include "routines.h"

#include <lapacke.h>
#include <tile.h>

char uplo_of(view a, int layout) {
    return a.row_major == (layout == TILE_ROW_MAJOR) ? 'L' : 'U';
}

int call_tile(view a, int layout) {
    char uplo = uplo_of(a, layout);
    void *data = a.data;
    switch (a.type) {
    case ELEMENT_S:
        return tile_potrf(layout, uplo, a.rows, (float *)data, a.ld);
    case ELEMENT_D:
        return tile_potrf(layout, uplo, a.rows, (double *)data, a.ld);
    case ELEMENT_C:
        return tile_potrf(layout, uplo, a.rows, (tile_complex_float *)data, a.ld);
    default:
        return tile_potrf(layout, uplo, a.rows, (tile_complex_double *)data, a.ld);
    }
}

int call_lapacke(view a) {
    char uplo = uplo_of(a, TILE_COL_MAJOR);
    void *data = a.data;
    int n = (int)a.rows, lda = (int)a.ld;
    switch (a.type) {
    case ELEMENT_S:
        return LAPACKE_spotrf_work(LAPACK_COL_MAJOR, uplo, n, data, lda);
    case ELEMENT_D:
        return LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, uplo, n, data, lda);
    case ELEMENT_C:
        return LAPACKE_cpotrf_work(LAPACK_COL_MAJOR, uplo, n, data, lda);
    default:
        return LAPACKE_zpotrf_work(LAPACK_COL_MAJOR, uplo, n, data, lda);
    }
}
