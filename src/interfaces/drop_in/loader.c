#include "interfaces/drop_in/loader.h"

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

/* Objects are opened outside the iteration, which holds a lock of the loader's. */
char *tl_loaded_object(int index) {
    object_search search = {index, NULL};
    dl_iterate_phdr(copy_path, &search);
    return search.path;
}

void *tl_library_of(const void *symbol) {
    Dl_info found;
    return dladdr(symbol, &found) ? dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

void *tl_defined_under(const char *path, const char *name) {
    void *object = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (!object)
        return NULL;
    void *symbol = dlsym(object, name);
    if (symbol && (is_ours(symbol) || !tl_library_of(symbol)))
        symbol = NULL;
    dlclose(object);
    return symbol;
}

void *tl_resolve_next(const char *name) {
    void *symbol = dlsym(RTLD_NEXT, name);
    /* Python and R load their libraries locally, out of RTLD_NEXT's sight. */
    char *path = NULL;
    for (int index = 0; !symbol && (path = tl_loaded_object(index)); index++) {
        symbol = tl_defined_under(path, name);
        free(path);
    }
    return symbol;
}

const char *tl_object_at(void *address) {
    struct link_map *object = NULL;
#if __GLIBC_PREREQ(2, 35) /* where dladdr1 would cost more than a small call */
    struct dl_find_object found;
    object = _dl_find_object(address, &found) ? NULL : found.dlfo_link_map;
#else
    dladdr1(address, &(Dl_info){0}, (void **)&object, RTLD_DL_LINKMAP);
#endif
    return object ? object->l_name : "";
}
