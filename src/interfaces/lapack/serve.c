/* Large calls go to libtile, and the rest to the LAPACK that the program came with. No lock is held
 * across either, since posv calls back in. */
#include "interfaces/lapack/serve.h"

#include "core/clock.h"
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
    __typeof__(tile_last_report) *last_report;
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
    *(void **)&libtile.last_report = dlsym(libtile.library, "tile_last_report");
    __typeof__(tile_context_get) *get = NULL;
    *(void **)&get = dlsym(libtile.library, "tile_context_get");
    char value[NAME_SIZE];
    libtile.host_forbidden = !get(NULL, "TILE_FALLBACK", value, sizeof value) && is_off(value);
}

/* Returns NULL if there is a device, or the want of one is an error. Other trouble is reported
 * once. */
static const char *why_not_libtile(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static atomic_flag reported = ATOMIC_FLAG_INIT;
    pthread_once(&once, load_libtile);
    if (!libtile.device_count)
        return "libtile cannot be loaded";
    const int count = libtile.device_count(NULL);
    if (count >= 0)
        return count || libtile.host_forbidden ? NULL : "tile has no GPU";
    if (!atomic_flag_test_and_set(&reported))
        fprintf(stderr, "tile: %s. The host's LAPACK runs instead\n", libtile.last_error());
    return libtile.last_error();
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

/* Returns NULL, or why the caller's LAPACK must take the call after all. */
static const char *run_with_tile(entry_point *entry, const lapack *own, const request *r,
                                 double started) {
    any_function *function = tile_routine(entry);
    tl_follow_threads_of(own->library);
    const int info = function ? tl_request_run(r, function) : TILE_ERROR_STATE;
    const char *failure = info >= 0  ? NULL
                          : function ? libtile.last_error()
                                     : "there is neither libtile nor another LAPACK";
    const bool passed_on = failure && function && own->routine && lapack_steps_in(r);
    if (failure)
        fprintf(stderr, "tile: %s failed: %s%s\n", entry->spelling.symbol, failure,
                passed_on ? ". The host's LAPACK runs instead" : "");
    if (passed_on)
        return failure;
    if (failure)
        tl_request_fail(r);
    tl_count_seconds(failure ? tl_count_call(entry->name, r->n, "nobody", failure)
                             : tl_count_tiles_call(entry->name, r->n, libtile.last_report()),
                     seconds_now() - started);
    return NULL;
}

static const char *why_lapack_suits(const request *r) {
    if (r->n < tl_smallest_order(CROSSOVER))
        return "n is below TILE_MIN_N";
    if (is_banded(r))
        return tl_smallest_order_is_set() ? NULL : why_host_is_sooner(tl_request_seconds(r));
    return r->routine == POCON && !isfinite(r->scalar)
               ? "versions of LAPACK differ on a norm that is not finite"
               : NULL;
}

/* Serves a call whose arguments are good, or returns why the caller's LAPACK is to. A linker may
 * have dropped that, and then libtile serves every call. */
static const char *serve(entry_point *entry, const lapack *own, const request *r, lapack_call *c) {
    const char *reason = own->routine ? why_lapack_suits(r) : NULL;
    if (reason)
        return reason;
    if ((reason = why_not_libtile()) && own->routine)
        return reason;
    contest trial = tl_contest_of(r);
    if (own->routine && !libtile.host_forbidden && !tl_smallest_order_is_set() &&
        tl_host_wins(&trial)) {
        c->contest = trial;
        c->started = seconds_now();
        return "the GPU is busy, and the caller's cores are faster";
    }
    tl_enter_gpu_queue(&trial);
    reason = run_with_tile(entry, own, r, c->started);
    tl_leave_gpu_queue(&trial);
    return reason;
}

lapack_call tl_serve(entry_point *entry, void *return_address, void *const arguments[]) {
    const lapack *own = tl_resolve_lapack(&entry->spelling, return_address);
    const request r = tl_request_read(entry->routine, entry->name[0], own->wide, arguments);
    lapack_call c = {.started = tl_ledger() ? seconds_now() : 0};
    const char *reason = NULL;
    if (!r.bad)
        reason = serve(entry, own, &r, &c);
    else if ((own->wide || !report_to_xerbla(entry, r.bad)) && own->routine)
        reason = "an argument is bad";
    else
        tl_request_fail(&r);
    c.own = reason ? own->routine : NULL;
    c.row = reason ? tl_count_call(entry->name, r.n, "LAPACK", reason) : NULL;
    return c;
}

void tl_end_passed_call(const lapack_call *c) {
    const double seconds = c->started > 0 ? seconds_now() - c->started : 0;
    tl_count_seconds(c->row, seconds);
    if (c->contest.timings)
        tl_note_host_seconds(&c->contest, seconds);
}
