/* A plug-in that knows nothing of tile. INTEGER is its LAPACK's. */
#include <stdint.h>
#include <stdlib.h>

void dpotrf_(const char *uplo, const INTEGER *n, double *a, const INTEGER *lda, INTEGER *info,
             size_t uplo_length);
int factors_rightly(int order);

/* Each integer is followed by one that spoils a wider read and shows a wider write. */
int factors_rightly(int order) {
    INTEGER n[] = {order, -1}, info[] = {-1, -1};
    double *a = malloc((size_t)order * (size_t)order * sizeof *a);
    if (!a)
        return 0;
    for (int j = 0; j < order; j++)
        for (int i = j; i < order; i++)
            a[i + j * order] = 4 * (j + 1);
    dpotrf_("L", n, a, n, info, 1);
    int right = info[0] == 0 && info[1] == -1;
    for (int j = 0; j < order; j++)
        for (int i = j; i < order; i++)
            right &= a[i + j * order] == 2;
    free(a);
    return right;
}
