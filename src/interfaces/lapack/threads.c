#include "interfaces/lapack/threads.h"

#include <dlfcn.h>
#include <stddef.h>

static int (*get_threads)(void);
static void (*set_threads)(int);

static void *loaded_openblas(void) {
    void *library = dlopen(TILE_OPENBLAS_FIRST, RTLD_LAZY | RTLD_NOLOAD);
    return library ? library : dlopen(TILE_OPENBLAS_SECOND, RTLD_LAZY | RTLD_NOLOAD);
}

void *tl_open_libtile(void) {
    void *already_loaded = loaded_openblas();
    void *libtile = dlopen(TILE_SONAME, RTLD_NOW | RTLD_LOCAL);
    void *ours = libtile && !already_loaded ? loaded_openblas() : NULL;
    if (ours) {
        *(void **)&get_threads = dlsym(ours, TILE_OPENBLAS_PREFIX "openblas_get_num_threads");
        *(void **)&set_threads = dlsym(ours, TILE_OPENBLAS_PREFIX "openblas_set_num_threads");
    }
    return libtile;
}

void tl_follow_threads_of(void *lapack) {
    static const char *const names[] = {"openblas_get_num_threads", "openblas_get_num_threads64_",
                                        "scipy_openblas_get_num_threads",
                                        "scipy_openblas_get_num_threads64_", "MKL_Get_Max_Threads"};
    if (!lapack || !get_threads || !set_threads)
        return;
    int (*get_theirs)(void) = NULL;
    for (size_t i = 0; !get_theirs && i < sizeof names / sizeof *names; i++)
        *(void **)&get_theirs = dlsym(lapack, names[i]);
    if (get_theirs && get_theirs() != get_threads())
        set_threads(get_theirs());
}
