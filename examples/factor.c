/* Factors a covariance matrix and prints its log-determinant. Porting from LAPACKE is a rename. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <tile.h>

int main(void) {
    const int64_t n = 1000;
    const double correlation = 0.9;
    double *a = malloc((size_t)(n * n) * sizeof *a);
    if (!a)
        return 1;
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = j; i < n; i++)
            a[i + j * n] = pow(correlation, (double)(i - j));

    int info = tile_dpotrf(TILE_COL_MAJOR, 'L', n, a, n);
    if (info) {
        fprintf(stderr, "%s: %s\n", tile_strerror(info), tile_last_error());
        free(a);
        return 1;
    }

    double logdet = 0, exact = (double)(n - 1) * log(1 - correlation * correlation);
    for (int64_t i = 0; i < n; i++)
        logdet += 2 * log(a[i + i * n]);
    printf("log det = %.9f (exactly %.9f)\n%s\n", logdet, exact, tile_last_run());
    free(a);
    return !(fabs(logdet - exact) < 1e-8);
}
