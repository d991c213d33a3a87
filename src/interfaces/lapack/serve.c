/* Large calls go to libtile, and the rest to the LAPACK that the program came with. No lock is held
 * across either, since posv calls back in. */
#include "interfaces/lapack/serve.h"

#include "core/tuning.h"
#include "interfaces/drop_in/smallest.h"
#include "interfaces/lapack/threads.h"

#include <ctype.h>
#include <dlfcn.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <tile.h>

enum { NAME_SIZE = 16 };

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

/* Loads libtile. That waits for the first large call, since cuBLAS takes 0.1 s to load. */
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

/* Calls xerbla, or returns false if there is none. One of either width can read `argument`. */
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

/* Whether the caller's LAPACK should run a call that tile has refused with its arrays untouched.
 * Where LAPACK cannot fail, callers would take those arrays for the answer. */
static bool lapack_steps_in(const request *r) {
    const char *cause = libtile.last_error();
    return r->routine == POCON || strncmp(cause, "OpenBLAS ", 9) == 0 ||
           (strstr(cause, "TILE_FALLBACK forbids") && !tl_request_can_fail(r));
}

static any_function *run_with_tile(entry_point *entry, const lapack *own, const request *r) {
    any_function *function = tile_routine(entry);
    tl_follow_threads_of(own->library);
    int info = function ? tl_request_run(r, function) : TILE_ERROR_STATE;
    if (info >= 0)
        return NULL;
    bool passed_on = function && own->routine && lapack_steps_in(r);
    fprintf(stderr, "tile: %s failed: %s%s\n", entry->spelling.symbol,
            function ? libtile.last_error() : "there is neither libtile nor another LAPACK",
            passed_on ? ". The host's LAPACK runs instead" : "");
    if (passed_on)
        return own->routine;
    tl_request_fail(r);
    return NULL;
}

any_function *tl_serve(entry_point *entry, void *return_address, void *const arguments[]) {
    const lapack *own = tl_resolve_lapack(&entry->spelling, return_address);
    request r = tl_request_read(entry->routine, entry->name[0], own->wide, arguments);
    /* Versions of LAPACK differ on a norm that is not finite. */
    bool suits_lapack =
        r.n < tl_smallest_order(CROSSOVER) || (r.routine == POCON && !isfinite(r.scalar));
    /* A linker may have dropped the program's LAPACK, and then libtile serves every call. */
    bool passed_on = r.bad ? own->wide || !report_to_xerbla(entry, r.bad)
                           : (own->routine && suits_lapack) || !libtile_takes_calls();
    if (passed_on && own->routine)
        return own->routine;
    if (!r.bad)
        return run_with_tile(entry, own, &r);
    tl_request_fail(&r);
    return NULL;
}
