#include "interfaces/lapack/request.h"

#include <math.h>
#include <string.h>
#include <tile.h>

/* A letter for each argument before `info`, as `take` knows them. A dot is a work array. */
static const char *const signatures[] = {
    [POTRF] = "unal",         [POTRS] = "unralal",
    [POSV] = "unralal",       [TRTRI] = "udnal",
    [LAUUM] = "unal",         [POTRI] = "unal",
    [MIXED] = "unralalal..i", [MIXED_COMPLEX] = "unralalal...i",
    [TRTRS] = "utdnralal",    [POCON] = "unalNc..",
    [PSTRF] = "unalpkT.",     [SYGST] = "Iunalal",
    [PFTRF] = "funP",         [PFTRS] = "funrPal",
    [PFTRI] = "funP",         [PBTRF] = "unKaL",
    [PBTRS] = "unKraLal",     [PBSV] = "unKraLal"};

/* libtile's routines, whatever their precision. */
typedef int in_place_routine(int layout, char uplo, int64_t n, void *a, int64_t lda);
typedef int trtri_routine(int layout, char uplo, char diag, int64_t n, void *a, int64_t lda);
typedef int solve_routine(int layout, char uplo, int64_t n, int64_t nrhs, void *a, int64_t lda,
                          void *b, int64_t ldb);
typedef int mixed_routine(int layout, char uplo, int64_t n, int64_t nrhs, void *a, int64_t lda,
                          void *b, int64_t ldb, void *x, int64_t ldx, int *iter);

static int64_t integer_at(bool wide, const void *address) {
    return wide ? *(const int64_t *)address : *(const int32_t *)address;
}

static void set_integer(bool wide, void *address, int64_t index, int64_t value) {
    if (wide)
        ((int64_t *)address)[index] = value;
    else
        ((int32_t *)address)[index] = (int32_t)value;
}

/* Reads a letter as a capital, whatever the locale, or as 0 if it is none of `letters`. */
static char letter_at(const void *address, const char *letters) {
    char given = *(const char *)address;
    while (*letters && given != *letters && given != *letters - 'A' + 'a')
        letters++;
    return *letters;
}

/* Reads one argument, and returns whether it is good. `array` counts the arrays taken so far. */
static bool take(request *r, char kind, void *argument, int *array) {
    switch (kind) {
    case 'I':
        r->itype = integer_at(r->wide, argument);
        return r->itype >= 1 && r->itype <= 3;
    case 'u':
        return (r->uplo = letter_at(argument, "LU"));
    case 't':
        return (r->trans = letter_at(argument, "NTC"));
    case 'f':
        return (r->trans = letter_at(argument, r->is_complex ? "NC" : "NT"));
    case 'd':
        return (r->diag = letter_at(argument, "NU"));
    case 'n':
        return (r->n = integer_at(r->wide, argument)) >= 0;
    case 'r':
        return (r->nrhs = integer_at(r->wide, argument)) >= 0;
    case 'l':
        return (r->leading[(*array)++] = integer_at(r->wide, argument)) >= max64(r->n, 1);
    case 'K':
        return (r->kd = integer_at(r->wide, argument)) >= 0;
    case 'L': /* a band's leading dimension */
        return (r->leading[(*array)++] = integer_at(r->wide, argument)) > r->kd;
    case 'N': /* a norm */
    case 'T': /* a tolerance */
        r->scalar = r->single ? *(const float *)argument : *(const double *)argument;
        return kind == 'T' || !isless(r->scalar, 0.0);
    case 'a':
        r->arrays[*array] = argument;
        break;
    case 'P': /* a packed array, which has no leading dimension */
        r->arrays[(*array)++] = argument;
        break;
    case 'c':
        r->rcond = argument;
        break;
    case 'p':
        r->pivots = argument;
        break;
    case 'k':
        r->rank = argument;
        break;
    case 'i':
        r->iter = argument;
        break;
    default:
        break;
    }
    return true;
}

request tl_request_read(routine which, char precision, bool wide, void *const arguments[]) {
    request r = {which, precision == 's' || precision == 'c', precision == 'c' || precision == 'z',
                 .wide = wide};
    int taken = 0, array = 0;
    for (const char *kind = signatures[which]; *kind; kind++)
        if (!take(&r, *kind, arguments[taken++], &array) && !r.bad)
            r.bad = taken;
    r.info = arguments[taken];
    return r;
}

/* A unit triangle is never singular, and pstrf's `info` 1 comes with a result. */
bool tl_request_can_fail(const request *r) {
    routine which = r->routine;
    return which != POTRS && which != PFTRS && which != PBTRS && which != LAUUM && which != POCON &&
           which != PSTRF && which != SYGST && r->diag != 'U';
}

static int run_pocon(const request *r, any_function *function) {
    return r->single
               ? ((__typeof__(tile_spocon) *)function)(TILE_COL_MAJOR, r->uplo, r->n, r->arrays[0],
                                                       r->leading[0], (float)r->scalar, r->rcond)
               : ((__typeof__(tile_dpocon) *)function)(TILE_COL_MAJOR, r->uplo, r->n, r->arrays[0],
                                                       r->leading[0], r->scalar, r->rcond);
}

static int run_pstrf(const request *r, any_function *function) {
    int rank = 0;
    int info = r->single ? ((__typeof__(tile_spstrf) *)function)(TILE_COL_MAJOR, r->uplo, r->n,
                                                                 r->arrays[0], r->leading[0],
                                                                 r->pivots, &rank, (float)r->scalar)
                         : ((__typeof__(tile_dpstrf) *)function)(TILE_COL_MAJOR, r->uplo, r->n,
                                                                 r->arrays[0], r->leading[0],
                                                                 r->pivots, &rank, r->scalar);
    /* LAPACK leaves the rank of an empty matrix unset. */
    if (info < 0 || r->n == 0)
        return info;
    set_integer(r->wide, r->rank, 0, rank);
    /* Narrow pivots fill the first half of a wide array, and are spread out from the last. */
    for (int64_t i = r->n - 1; r->wide && i >= 0; i--) {
        int pivot = 0;
        memcpy(&pivot, (const int *)r->pivots + i, sizeof pivot);
        set_integer(true, r->pivots, i, pivot);
    }
    return info;
}

static int call_tile(const request *r, any_function *function, int *iter) {
    const int layout = TILE_COL_MAJOR;
    void *const *a = r->arrays;
    const int64_t *ld = r->leading;
    switch (r->routine) {
    case TRTRI:
        return ((trtri_routine *)function)(layout, r->uplo, r->diag, r->n, a[0], ld[0]);
    case POTRS:
    case POSV:
        return ((solve_routine *)function)(layout, r->uplo, r->n, r->nrhs, a[0], ld[0], a[1],
                                           ld[1]);
    case MIXED:
    case MIXED_COMPLEX:
        return ((mixed_routine *)function)(layout, r->uplo, r->n, r->nrhs, a[0], ld[0], a[1], ld[1],
                                           a[2], ld[2], iter);
    case TRTRS:
        return ((__typeof__(tile_dtrtrs) *)function)(layout, r->uplo, r->trans, r->diag, r->n,
                                                     r->nrhs, a[0], ld[0], a[1], ld[1]);
    case POCON:
        return run_pocon(r, function);
    case PSTRF:
        return run_pstrf(r, function);
    case SYGST:
        return ((__typeof__(tile_dsygst) *)function)(layout, (int)r->itype, r->uplo, r->n, a[0],
                                                     ld[0], a[1], ld[1]);
    case PFTRF:
    case PFTRI:
        return ((__typeof__(tile_dpftrf) *)function)(layout, r->trans, r->uplo, r->n, a[0]);
    case PFTRS:
        return ((__typeof__(tile_dpftrs) *)function)(layout, r->trans, r->uplo, r->n, r->nrhs, a[0],
                                                     a[1], ld[1]);
    case PBTRF:
        return ((__typeof__(tile_dpbtrf) *)function)(layout, r->uplo, r->n, r->kd, a[0], ld[0]);
    case PBTRS:
    case PBSV:
        return ((__typeof__(tile_dpbsv) *)function)(layout, r->uplo, r->n, r->kd, r->nrhs, a[0],
                                                    ld[0], a[1], ld[1]);
    default:
        return ((in_place_routine *)function)(layout, r->uplo, r->n, a[0], ld[0]);
    }
}

static void set_results(const request *r, int info, int iter) {
    set_integer(r->wide, r->info, 0, info);
    if (r->iter)
        set_integer(r->wide, r->iter, 0, iter);
}

int tl_request_run(const request *r, any_function *function) {
    int iter = 0, info = call_tile(r, function, &iter);
    if (info >= 0)
        set_results(r, info, iter);
    return info;
}

void tl_request_fail(const request *r) {
    /* A LAPACK caller takes a negative info for a bad argument, so a failure is reported as 1. */
    set_results(r, r->bad ? -r->bad : 1, 0);
    if (r->bad)
        return;
    /* Callers go on to use these whatever `info` is. */
    if (r->rcond)
        memset(r->rcond, 0, r->single ? sizeof(float) : sizeof(double));
    if (r->rank)
        set_integer(r->wide, r->rank, 0, 0);
    for (int64_t i = 0; r->pivots && i < r->n; i++)
        set_integer(r->wide, r->pivots, i, i + 1);
}
