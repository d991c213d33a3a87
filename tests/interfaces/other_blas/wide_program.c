/* A program whose own LAPACK has 64-bit integers under the plain names. */
#include <math.h>
#include <stdio.h>
#include <tile.h>

enum { N = 150 };

void dpotrf_(const char *uplo, const int64_t *n, double *a, const int64_t *lda, int64_t *info,
             size_t uplo_length);

static double a[N][N], b[N], x[N];

/* min(i, j), whose factor is all ones, and its first column. */
static void fill(void) {
    for (int j = 0; j < N; j++) {
        for (int i = j; i < N; i++)
            a[j][i] = j + 1;
        b[j] = 1;
    }
}

static int wrong(const char *routine, int64_t info, double found, double expected) {
    printf("%s: info %d, and %g where %g is right\n", routine, (int)info, found, expected);
    fill();
    return info || !(fabs(found - expected) < 1e-9);
}

int main(void) {
    int64_t n = N, own_info = -1;
    int iter = 0;
    fill();
    dpotrf_("L", &n, a[0], &n, &own_info, 1);
    int errors = wrong("its own dpotrf", own_info, a[7][9], 1);
    int info = tile_dposv(TILE_COL_MAJOR, 'L', N, 1, a[0], N, b, N);
    errors += wrong("dposv", info, b[0] - b[1], 1);
    info = tile_dsposv(TILE_COL_MAJOR, 'L', N, 1, a[0], N, b, N, x, N, &iter);
    errors += wrong("dsposv", info, x[0] - x[1], 1);
    info = tile_dpotrf(TILE_COL_MAJOR, 'L', N, a[0], N);
    info = info ? info : tile_dpotri(TILE_COL_MAJOR, 'L', N, a[0], N);
    errors += wrong("dpotri", info, a[7][8], -1);
    return errors;
}
