#include "lapack/host.h"

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int skip;
    char *path;
} object_search;

static int copy_path(struct dl_phdr_info *object, size_t size, void *argument) {
    (void)size;
    object_search *search = argument;
    if (search->skip-- > 0)
        return 0;
    search->path = strdup(object->dlpi_name);
    return 1;
}

static bool is_ours(const void *symbol) {
    static const char marker;
    Dl_info theirs, ours;
    return dladdr(symbol, &theirs) && dladdr(&marker, &ours) && theirs.dli_fbase == ours.dli_fbase;
}

void *tl_program_s_own(const char *name) {
    void *symbol = dlsym(RTLD_NEXT, name);
    /* Python and R load their LAPACK locally, out of RTLD_NEXT's sight. Each object is opened
     * outside the iteration, which holds a lock of the loader's. */
    for (int index = 0; !symbol; index++) {
        object_search search = {index, NULL};
        dl_iterate_phdr(copy_path, &search);
        if (!search.path)
            return NULL;
        void *object = dlopen(search.path, RTLD_LAZY | RTLD_LOCAL | RTLD_NOLOAD);
        free(search.path);
        symbol = object ? dlsym(object, name) : NULL;
        if (symbol && is_ours(symbol))
            symbol = NULL;
        if (object && !symbol)
            dlclose(object);
    }
    return symbol;
}
