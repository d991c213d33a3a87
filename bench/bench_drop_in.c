/* What libtile_lapack adds to a small call. Usage: bench_drop_in LIBTILE_LAPACK | --version */
#include "core/clock.h"
#include "support.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

enum { ORDER = 64, CALLS = 50, ROUNDS = 401 };

typedef void in_place(const char *uplo, const int *n, double *a, const int *lda, int *info, size_t);
typedef void solver(const char *uplo, const int *n, const int *nrhs, double *a, const int *lda,
                    double *b, const int *ldb, int *info, size_t);

/* Every routine leaves the identity as it is, so no time goes on restoring it. */
static double seconds_for(void *library, const char *name, bool solves) {
    static double a[ORDER][ORDER], b[ORDER];
    const int n = ORDER, one = 1;
    int info = 0;
    for (int i = 0; i < n; i++)
        a[i][i] = b[i] = 1;
    void (*function)(void) = NULL;
    *(void **)&function = dlsym(library, name);
    if (!function)
        die("%s", dlerror());
    double start = seconds_now();
    for (int call = 0; call < CALLS; call++)
        if (solves)
            ((solver *)function)("L", &n, &one, a[0], &n, b, &n, &info, 1);
        else
            ((in_place *)function)("L", &n, a[0], &n, &info, 1);
    if (info || a[1][1] != 1 || b[1] != 1)
        die("%s gave a wrong result", name);
    return (seconds_now() - start) / CALLS;
}

int main(int argc, char **argv) {
    static const char *const names[] = {"dpotrs_", "dposv_", "dpotrf_", "dlauum_", "dpotri_"};
    if (argc == 2 && strcmp(argv[1], "--version") == 0)
        return puts("tile " VERSION) < 0;
    if (argc != 2 || argv[1][0] == '-')
        die("give the path of libtile_lapack.so, or --version");
    void *libraries[] = {dlopen("libopenblas.so.0", RTLD_NOW | RTLD_GLOBAL),
                         dlopen(argv[1], RTLD_NOW)};
    if (!libraries[0] || !libraries[1])
        die("%s", dlerror());
    for (int which = 0; which < 5; which++) {
        static double seconds[2][ROUNDS];
        for (int round = 0; round < 2 * ROUNDS; round++)
            seconds[round % 2][round / 2] =
                seconds_for(libraries[round % 2], names[which], which < 2);
        double plain = median(seconds[0], ROUNDS), through = median(seconds[1], ROUNDS);
        printf("%-8s n = %d: %7.3f us, and through the drop-in %7.3f us (%+.1f%%)\n", names[which],
               ORDER, 1e6 * plain, 1e6 * through, 100 * (through / plain - 1));
    }
    return 0;
}
