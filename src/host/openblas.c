#include "host/openblas.h"

#include "core/error.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* OpenBLAS has max(50, 2 MAX_THREADS) work buffers, one for each of its threads and each caller,
 * and may end the program when they run out. Its threads take at most half. */
enum { FEWEST_CALLERS = 25, BUFFER_MIB = 129 };

static openblas_routines routines[ELEMENT_Z + 1];
static char why_not_loaded[MESSAGE_SIZE / 2];

static struct {
    pthread_mutex_t lock;
    pthread_cond_t room, empty;
    int callers, most_callers, forks;
} gate = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER,
          .most_callers = FEWEST_CALLERS};

/* Waits for all calls to end, since OpenBLAS's own fork handler stops the threads that they use. */
static void drain_before_fork(void) {
    pthread_mutex_lock(&gate.lock);
    gate.forks++;
    while (gate.callers)
        pthread_cond_wait(&gate.empty, &gate.lock);
}

static void reopen_in_parent(void) {
    gate.forks--;
    pthread_cond_broadcast(&gate.room);
    pthread_mutex_unlock(&gate.lock);
}

static void reopen_in_child(void) {
    gate.forks = 0;
    pthread_cond_init(&gate.room, NULL); /* their waiters stayed with the parent */
    pthread_cond_init(&gate.empty, NULL);
    pthread_mutex_unlock(&gate.lock);
}

/* Deep binding keeps a second OpenBLAS from capturing the internals that ours calls by exported
 * names. But it also bypasses a replaced malloc, and sanitizers then end the program. */
static int binding_mode(void) {
    void *libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
    bool plain_malloc = libc && dlsym(libc, "malloc") == dlsym(RTLD_DEFAULT, "malloc");
    return plain_malloc && dlsym(RTLD_DEFAULT, "blas_memory_alloc") ? RTLD_DEEPBIND : 0;
}

static bool bind_routine(void *library, element type, const char *routine, void *slot) {
    char name[32];
    snprintf(name, sizeof name, TILE_OPENBLAS_PREFIX "%c%s_", "sdcz"[type], routine);
    *(void **)slot = dlsym(library, name);
    return *(void **)slot != NULL;
}

static bool bind_routines(void *library) {
    bool all = true;
    for (element type = ELEMENT_S; all && type <= ELEMENT_Z; type++) {
        openblas_routines *r = &routines[type];
        bool is_complex = element_is_complex(type);
        all = bind_routine(library, type, "potrf", &r->potrf) &&
              bind_routine(library, type, "lauum", &r->lauum) &&
              bind_routine(library, type, "trtri", &r->trtri) &&
              bind_routine(library, type, "trsm", &r->trsm) &&
              bind_routine(library, type, "trmm", &r->trmm) &&
              bind_routine(library, type, "tbsv", &r->tbsv) &&
              bind_routine(library, type, "pstrf", &r->pstrf) &&
              bind_routine(library, type, "lacn2", &r->lacn2) &&
              bind_routine(library, type, is_complex ? "lanhe" : "lansy", &r->lanhe) &&
              bind_routine(library, type, "gemm", &r->gemm) &&
              bind_routine(library, type, is_complex ? "herk" : "syrk", &r->herk) &&
              bind_routine(library, type, is_complex ? "hemm" : "symm", &r->hemm);
    }
    return all;
}

static bool open_library(const char *name) {
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL | binding_mode());
    const char *(*configuration)(void) = NULL;
    if (library)
        *(void **)&configuration = dlsym(library, TILE_OPENBLAS_PREFIX "openblas_get_config");
    if (!configuration || !bind_routines(library)) {
        snprintf(why_not_loaded, sizeof why_not_loaded, "%s", dlerror());
        return false;
    }
    if (strstr(configuration(), "USE64BITINT")) {
        snprintf(why_not_loaded, sizeof why_not_loaded, "%s has 64-bit integers", name);
        return false;
    }
    const char *threads = strstr(configuration(), "MAX_THREADS=");
    if (threads)
        gate.most_callers = (int)max64(FEWEST_CALLERS, strtol(strchr(threads, '=') + 1, NULL, 10));
    why_not_loaded[0] = '\0';
    return true;
}

static void load(void) {
    /* Registered after OpenBLAS's handler, ours runs before it. */
    if (open_library(TILE_OPENBLAS_FIRST) || open_library(TILE_OPENBLAS_SECOND))
        pthread_atfork(drain_before_fork, reopen_in_parent, reopen_in_child);
}

/* Loads OpenBLAS at start-up, so that tools which limit the threads of loaded libraries find it. */
__attribute__((constructor)) static void load_once(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
}

const openblas_routines *tl_openblas_enter(element type) {
    pthread_mutex_lock(&gate.lock);
    while (gate.forks || gate.callers == gate.most_callers)
        pthread_cond_wait(&gate.room, &gate.lock);
    gate.callers++;
    pthread_mutex_unlock(&gate.lock);
    return &routines[type];
}

void tl_openblas_leave(void) {
    pthread_mutex_lock(&gate.lock);
    gate.callers--;
    if (!gate.forks)
        pthread_cond_signal(&gate.room);
    else if (!gate.callers)
        pthread_cond_broadcast(&gate.empty);
    pthread_mutex_unlock(&gate.lock);
}

int tl_openblas_prepare(void) {
    static atomic_bool prepared;
    if (prepared)
        return 0;
    load_once(); /* another constructor may be calling */
    if (why_not_loaded[0])
        return tl_fail(TILE_ERROR_STATE, "OpenBLAS cannot be used: %s", why_not_loaded);

    /* OpenBLAS maps its buffer on first use and keeps it. If there is no room it tries for ever. */
    const size_t bytes = (size_t)BUFFER_MIB << 20;
    void *room = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return tl_fail(TILE_ERROR_MEMORY,
                       "OpenBLAS needs %d MiB of address space, and there is less: see ulimit -v",
                       BUFFER_MIB);
    munmap(room, bytes);
    double entry = 1;
    int one = 1, info = 0;
    tl_openblas_enter(ELEMENT_D)->potrf("L", &one, &entry, &one, &info, 1);
    tl_openblas_leave();
    prepared = true;
    return 0;
}
