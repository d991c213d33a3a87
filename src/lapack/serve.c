/* Large calls go to libtile, and the rest to the LAPACK that the program came with. No lock is held
 * across either, since posv calls back in. */
#include "lapack/serve.h"

#include "core/settings.h"
#include "core/tuning.h"
#include "lapack/threads.h"

#include <ctype.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <tile.h>

enum { NAME_SIZE = 16, MOST_ARRAYS = 3 };

/* libtile's routines, whatever their precision. */
typedef int in_place_routine(int layout, char uplo, int64_t n, void *a, int64_t lda);
typedef int trtri_routine(int layout, char uplo, char diag, int64_t n, void *a, int64_t lda);
typedef int solve_routine(int layout, char uplo, int64_t n, int64_t nrhs, void *a, int64_t lda,
                          void *b, int64_t ldb);
typedef int mixed_routine(int layout, char uplo, int64_t n, int64_t nrhs, void *a, int64_t lda,
                          void *b, int64_t ldb, void *x, int64_t ldx, int *iter);
typedef void xerbla_routine(const char *name, const int64_t *argument, size_t name_length);

static struct {
    void *library;
    __typeof__(tile_device_count) *device_count;
    __typeof__(tile_last_error) *last_error;
    bool host_forbidden; /* by TILE_FALLBACK */
} libtile;

static bool is_off(const char *value) {
    return !strcmp(value, "0") || !strcasecmp(value, "off") || !strcasecmp(value, "false") ||
           !strcasecmp(value, "no");
}

/* Not before the first large call, since cuBLAS takes a tenth of a second to load. */
static void load_libtile(void) {
    libtile.library = tl_open_libtile();
    if (!libtile.library) {
        fprintf(stderr, "tile: %s\n", dlerror());
        return;
    }
    *(void **)&libtile.device_count = dlsym(libtile.library, "tile_device_count");
    *(void **)&libtile.last_error = dlsym(libtile.library, "tile_last_error");
    __typeof__(tile_context_get) *get = NULL;
    *(void **)&get = dlsym(libtile.library, "tile_context_get");
    char value[NAME_SIZE];
    libtile.host_forbidden = !get(NULL, "TILE_FALLBACK", value, sizeof value) && is_off(value);
}

/* Whether there is a device, or the want of one is an error. Other trouble is reported once. */
static bool libtile_takes_calls(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static atomic_flag reported = ATOMIC_FLAG_INIT;
    pthread_once(&once, load_libtile);
    int count = libtile.device_count ? libtile.device_count(NULL) : 0;
    if (count < 0 && !atomic_flag_test_and_set(&reported))
        fprintf(stderr, "tile: %s. The host's LAPACK runs instead\n", libtile.last_error());
    return count > 0 || (count == 0 && libtile.host_forbidden);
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

static any_function *tile_routine(entry_point *entry) {
    any_function *found = entry->in_libtile;
    if (!found && libtile.library) {
        char name[NAME_SIZE];
        snprintf(name, sizeof name, "tile_%s", entry->name);
        *(void **)&found = dlsym(libtile.library, name);
        entry->in_libtile = found;
    }
    return found;
}

/* False if the program has no handler in sight. One of either width can read `argument`. */
static bool report_to_xerbla(const entry_point *entry, int64_t argument) {
    char name[NAME_SIZE] = "      "; /* LAPACK pads to six letters */
    for (size_t i = 0; entry->name[i]; i++)
        name[i] = (char)toupper(entry->name[i]);
    xerbla_routine *xerbla = NULL;
    *(void **)&xerbla = dlsym(RTLD_DEFAULT, "xerbla_");
    if (xerbla)
        xerbla(name, &argument, strlen(name));
    return xerbla != NULL;
}

typedef struct {
    char uplo, diag;
    int64_t n, nrhs, leading[MOST_ARRAYS];
    void *arrays[MOST_ARRAYS], *iter, *info;
    int bad; /* the first bad argument, or 0 */
} request;

static int64_t integer_at(bool wide, const void *address) {
    return wide ? *(const int64_t *)address : *(const int32_t *)address;
}

static void set_integer(bool wide, void *address, int value) {
    if (wide)
        *(int64_t *)address = value;
    else
        *(int32_t *)address = value;
}

static void set_results(bool wide, const request *r, int info, int iter) {
    set_integer(wide, r->info, info);
    if (r->iter)
        set_integer(wide, r->iter, iter);
}

static void check(request *r, int argument, bool good) {
    if (!good && !r->bad)
        r->bad = argument;
}

/* All of the routines order their arguments alike, and each leaves some out. */
static request read_request(const entry_point *entry, bool wide, void *const arguments[]) {
    routine which = entry->routine;
    int arrays = which == MIXED ? 3 : which == POTRS || which == POSV ? 2 : 1, taken = 0;
    request r = {.uplo = *(const char *)arguments[taken++]};
    check(&r, taken, r.uplo == 'L' || r.uplo == 'U' || r.uplo == 'l' || r.uplo == 'u');
    if (which == TRTRI) {
        r.diag = *(const char *)arguments[taken++];
        check(&r, taken, r.diag == 'N' || r.diag == 'U' || r.diag == 'n' || r.diag == 'u');
    }
    r.n = integer_at(wide, arguments[taken++]);
    check(&r, taken, r.n >= 0);
    if (arrays > 1) {
        r.nrhs = integer_at(wide, arguments[taken++]);
        check(&r, taken, r.nrhs >= 0);
    }
    for (int i = 0; i < arrays; i++) {
        r.arrays[i] = arguments[taken++];
        r.leading[i] = integer_at(wide, arguments[taken++]);
        check(&r, taken, r.leading[i] >= max64(r.n, 1));
    }
    if (which == MIXED) {
        taken += entry->name[0] == 'z' ? 3 : 2; /* work arrays */
        r.iter = arguments[taken++];
    }
    r.info = arguments[taken];
    return r;
}

static int call_tile(any_function *function, routine which, const request *r, int *iter) {
    const int layout = TILE_COL_MAJOR;
    void *const *a = r->arrays;
    const int64_t *ld = r->leading;
    switch (which) {
    case TRTRI:
        return ((trtri_routine *)function)(layout, r->uplo, r->diag, r->n, a[0], ld[0]);
    case POTRS:
    case POSV:
        return ((solve_routine *)function)(layout, r->uplo, r->n, r->nrhs, a[0], ld[0], a[1],
                                           ld[1]);
    case MIXED:
        return ((mixed_routine *)function)(layout, r->uplo, r->n, r->nrhs, a[0], ld[0], a[1], ld[1],
                                           a[2], ld[2], iter);
    default:
        return ((in_place_routine *)function)(layout, r->uplo, r->n, a[0], ld[0]);
    }
}

/* Whether the caller's LAPACK should run a call that tile has refused with its arrays untouched.
 * potrs and lauum cannot fail in LAPACK, so their callers would take those arrays for the answer.
 */
static bool lapack_steps_in(routine which) {
    const char *cause = libtile.last_error();
    return strncmp(cause, "OpenBLAS ", 9) == 0 ||
           (strstr(cause, "TILE_FALLBACK forbids") && (which == POTRS || which == LAUUM));
}

static any_function *run_with_tile(entry_point *entry, const lapack *own, const request *r) {
    any_function *function = tile_routine(entry);
    tl_follow_threads_of(own->library);
    int iter = 0,
        info = function ? call_tile(function, entry->routine, r, &iter) : TILE_ERROR_STATE;
    bool passed_on = info < 0 && function && own->routine && lapack_steps_in(entry->routine);
    if (info < 0)
        fprintf(stderr, "tile: %s failed: %s%s\n", entry->spelling.symbol,
                function ? libtile.last_error() : "there is neither libtile nor another LAPACK",
                passed_on ? ". The host's LAPACK runs instead" : "");
    if (passed_on)
        return own->routine;
    /* A LAPACK caller takes a negative info for a bad argument, so a failure is reported as 1. */
    set_results(own->wide, r, info < 0 ? 1 : info, iter);
    return NULL;
}

any_function *tl_serve(entry_point *entry, void *return_address, void *const arguments[]) {
    const lapack *own = tl_caller_s_lapack(&entry->spelling, return_address);
    request r = read_request(entry, own->wide, arguments);
    /* A linker may have dropped the program's LAPACK, and then libtile serves every call. */
    bool passed_on = r.bad
                         ? own->wide || !report_to_xerbla(entry, r.bad)
                         : (own->routine && r.n < smallest_large_order()) || !libtile_takes_calls();
    if (passed_on && own->routine)
        return own->routine;
    if (!r.bad)
        return run_with_tile(entry, own, &r);
    set_results(own->wide, &r, -r.bad, 0);
    return NULL;
}
