/* libtile_lapack: LAPACK's own names for potrf. Large calls go to libtile, and the rest to the
 * LAPACK that the program came with. No lock is held across either, since posv calls back in. */
#include "core/settings.h"
#include "lapack/host.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tile.h>

/* `n`, `lda` and `info` are of 32 or 64 bits. */
typedef void lapack_potrf(const char *uplo, const void *n, void *a, const void *lda, void *info,
                          size_t uplo_length);
typedef int tile_potrf_of_any_type(int layout, char uplo, int64_t n, void *a, int64_t lda);
typedef void xerbla_routine(const char *name, const int *argument, size_t name_length);

typedef struct {
    const char *name;
    element type;
    bool wide;
    _Atomic(lapack_potrf *) own;
} entry_point;

static struct {
    tile_potrf_of_any_type *potrf[ELEMENT_Z + 1];
    __typeof__(tile_device_count) *device_count;
    __typeof__(tile_last_error) *last_error;
} libtile;

/* Not before the first large call, since cuBLAS takes a tenth of a second to load. */
static void load_libtile(void) {
    static const char *const names[] = {"tile_spotrf", "tile_dpotrf", "tile_cpotrf", "tile_zpotrf"};
    void *library = dlopen(TILE_SONAME, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        fprintf(stderr, "tile: %s\n", dlerror());
        return;
    }
    for (element type = ELEMENT_S; type <= ELEMENT_Z; type++)
        *(void **)&libtile.potrf[type] = dlsym(library, names[type]);
    *(void **)&libtile.device_count = dlsym(library, "tile_device_count");
    *(void **)&libtile.last_error = dlsym(library, "tile_last_error");
}

/* The number of devices. Trouble counts as none, and is reported once. */
static int usable_devices(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static atomic_flag reported = ATOMIC_FLAG_INIT;
    pthread_once(&once, load_libtile);
    int count = libtile.device_count ? libtile.device_count(NULL) : 0;
    if (count < 0 && !atomic_flag_test_and_set(&reported))
        fprintf(stderr, "tile: %s. The host's LAPACK runs instead\n", libtile.last_error());
    return count < 0 ? 0 : count;
}

static int64_t smallest_large_order(void) {
    static _Atomic int64_t order = AUTOMATIC;
    if (order == AUTOMATIC) {
        const char *text = getenv("TILE_MIN_N");
        char *end = NULL;
        int64_t asked = text ? strtoll(text, &end, 10) : 0;
        order = end == text || asked < 0 ? CROSSOVER : asked;
    }
    return order;
}

static lapack_potrf *own_routine(entry_point *entry) {
    lapack_potrf *own = entry->own;
    if (!own) {
        *(void **)&own = tl_program_s_own(entry->name);
        entry->own = own;
    }
    return own;
}

/* False if the program has no handler in sight. */
static bool report_to_xerbla(const entry_point *entry, int argument) {
    static const char *const names[] = {"SPOTRF", "DPOTRF", "CPOTRF", "ZPOTRF"};
    xerbla_routine *xerbla = NULL;
    *(void **)&xerbla = entry->wide ? NULL : dlsym(RTLD_DEFAULT, "xerbla_");
    if (xerbla)
        xerbla(names[entry->type], &argument, strlen(names[entry->type]));
    return xerbla != NULL;
}

static int bad_argument(char uplo, int64_t n, int64_t lda) {
    if (!uplo || !strchr("LUlu", uplo))
        return 1;
    if (n < 0)
        return 2;
    return lda < max64(n, 1) ? 4 : 0;
}

/* A LAPACK caller takes a negative info for a bad argument, so a failure is reported as 1. */
static int factor_with_tile(const entry_point *entry, char uplo, int64_t n, void *a, int64_t lda) {
    tile_potrf_of_any_type *routine = libtile.potrf[entry->type];
    int info = routine ? routine(TILE_COL_MAJOR, uplo, n, a, lda) : TILE_ERROR_STATE;
    if (info >= 0)
        return info;
    fprintf(stderr, "tile: %s failed: %s\n", entry->name,
            routine ? libtile.last_error() : "there is neither libtile nor another LAPACK");
    return 1;
}

static int64_t integer_at(const entry_point *entry, const void *address) {
    return entry->wide ? *(const int64_t *)address : *(const int32_t *)address;
}

static void potrf(entry_point *entry, const char *uplo, const void *order, void *a,
                  const void *leading, void *info) {
    int64_t n = integer_at(entry, order), lda = integer_at(entry, leading);
    int bad = bad_argument(*uplo, n, lda);
    lapack_potrf *own = own_routine(entry);
    /* A linker may have dropped the program's LAPACK, and then libtile serves every call. */
    bool passed_on = bad ? !report_to_xerbla(entry, bad)
                         : (own && n < smallest_large_order()) || !usable_devices();
    if (passed_on && own) {
        own(uplo, order, a, leading, info, 1);
        return;
    }
    int result = bad ? -bad : factor_with_tile(entry, *uplo, n, a, lda);
    if (entry->wide)
        *(int64_t *)info = result;
    else
        *(int32_t *)info = result;
}

/* The hidden length of `uplo` is left out, as C callers often leave it out too. */
#define EXPORT(symbol, precision, is_wide)                                                         \
    TILE_API void symbol(const char *uplo, const void *n, void *a, const void *lda, void *info);   \
    void symbol(const char *uplo, const void *n, void *a, const void *lda, void *info) {           \
        static entry_point entry = {.name = #symbol, .type = (precision), .wide = (is_wide)};      \
        potrf(&entry, uplo, n, a, lda, info);                                                      \
    }

/* The plain name, that of 64-bit builds, and those of PyPI's SciPy and NumPy. */
#define EXPORT_ALL(routine, precision)                                                             \
    EXPORT(routine##_, precision, false)                                                           \
    EXPORT(routine##_64_, precision, true)                                                         \
    EXPORT(scipy_##routine##_, precision, false)                                                   \
    EXPORT(scipy_##routine##_64_, precision, true)

EXPORT_ALL(spotrf, ELEMENT_S)
EXPORT_ALL(dpotrf, ELEMENT_D)
EXPORT_ALL(cpotrf, ELEMENT_C)
EXPORT_ALL(zpotrf, ELEMENT_Z)
