/* ScaLAPACK's names. The hidden length of `uplo` is never read, and is supplied when passing on. */
#include "interfaces/scalapack/serve.h"

#include "core/clock.h"

#include <tile.h>

#define TAKES_MATRIX(a) void *(a), const int *i##a, const int *j##a, const int *desc##a
#define MATRIX(a) a, i##a, j##a, desc##a
#define MATRIX_TAKES const char *uplo, const int *n, TAKES_MATRIX(a), int *info
#define SOLVE_TAKES                                                                                \
    const char *uplo, const int *n, const int *nrhs, TAKES_MATRIX(a), TAKES_MATRIX(b), int *info

static void transform(const char *symbol, element type, grid_routine routine, MATRIX_TAKES) {
    const double started = seconds_now();
    ledger_row *row = NULL;
    any_function *own = tl_serve_scalapack(
        &(scalapack_call){symbol, type, routine, uplo, n, NULL, {MATRIX(a)}, {0}, info}, &row);
    if (own)
        ((void (*)(MATRIX_TAKES, size_t))own)(uplo, n, MATRIX(a), info, 1);
    tl_count_seconds(row, seconds_now() - started);
}

static void solve(const char *symbol, element type, grid_routine routine, SOLVE_TAKES) {
    const double started = seconds_now();
    ledger_row *row = NULL;
    any_function *own = tl_serve_scalapack(
        &(scalapack_call){symbol, type, routine, uplo, n, nrhs, {MATRIX(a)}, {MATRIX(b)}, info},
        &row);
    if (own)
        ((void (*)(SOLVE_TAKES, size_t))own)(uplo, n, nrhs, MATRIX(a), MATRIX(b), info, 1);
    tl_count_seconds(row, seconds_now() - started);
}

#define EXPORT(symbol, takes, function, ...)                                                       \
    TILE_API void symbol(takes);                                                                   \
    void symbol(takes) {                                                                           \
        function(#symbol, __VA_ARGS__, info);                                                      \
    }

#define EXPORT_ALL(x, type)                                                                        \
    EXPORT(p##x##potrf_, MATRIX_TAKES, transform, type, GRID_POTRF, uplo, n, MATRIX(a))            \
    EXPORT(p##x##potri_, MATRIX_TAKES, transform, type, GRID_POTRI, uplo, n, MATRIX(a))            \
    EXPORT(p##x##potrs_, SOLVE_TAKES, solve, type, GRID_POTRS, uplo, n, nrhs, MATRIX(a),           \
           MATRIX(b))                                                                              \
    EXPORT(p##x##posv_, SOLVE_TAKES, solve, type, GRID_POSV, uplo, n, nrhs, MATRIX(a), MATRIX(b))

EXPORT_ALL(s, ELEMENT_S)
EXPORT_ALL(d, ELEMENT_D)
EXPORT_ALL(c, ELEMENT_C)
EXPORT_ALL(z, ELEMENT_Z)
