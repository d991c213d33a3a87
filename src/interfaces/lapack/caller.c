#include "interfaces/lapack/caller.h"

#include <dlfcn.h>
#include <link.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef void potrf_routine(const char *uplo, const int64_t *n, double *a, const int64_t *lda,
                           int64_t *info, size_t uplo_length);

/* One caller's LAPACK. A caller is known by its path, since a plug-in that is unloaded leaves its
 * addresses to another. */
typedef struct route {
    struct route *next;
    lapack to;
    uint64_t loads; /* if not 0, a guess that holds until another object is loaded */
    char caller[];
} route;

static int copy_loads(struct dl_phdr_info *object, size_t size, void *loads) {
    (void)size;
    *(uint64_t *)loads = object->dlpi_adds;
    return 1;
}

static uint64_t loads_so_far(void) {
    uint64_t loads = 0;
    dl_iterate_phdr(copy_loads, &loads);
    return loads;
}

/* Finds a LAPACK's integer width: factoring an empty matrix clears all of `info`, or half. */
static bool writes_64_bits(void *library, const char *potrf_name) {
    potrf_routine *potrf = NULL;
    *(void **)&potrf = dlsym(library, potrf_name);
    int64_t n = 0, lda = 1, info = -1;
    if (potrf)
        potrf("L", &n, &(double){0}, &lda, &info, 1);
    return info == 0;
}

static lapack describe(const spelling *name, void *definition) {
    lapack found = {.library = definition ? tl_library_of(definition) : NULL, .wide = name->wide};
    /* libblastrampoline may have been told to forward to us. What lies behind it is loaded too. */
    if (!found.library || dlsym(found.library, "lbt_forward"))
        return (lapack){.wide = name->wide};
    *(void **)&found.routine = definition;
    if (name->probe)
        found.wide = writes_64_bits(found.library, name->probe);
    return found;
}

/* Guesses the LAPACK of a caller that links to none, or that a tail call hides. One that some
 * object links to comes first, which tile's OpenBLAS is not. Then comes a narrow one, which never
 * writes past an integer. */
static lapack best_guess(const spelling *name) {
    enum { WORST = 4 };
    lapack best = {.wide = name->wide};
    char *path = NULL;
    for (int index = 0, best_rank = WORST; best_rank && (path = tl_loaded_object(index)); index++) {
        void *definition = tl_defined_under(path, name->symbol);
        lapack found = describe(name, definition);
        bool linked_to = strcmp(tl_object_at(definition), path) != 0;
        int rank = found.routine ? 2 * !linked_to + (found.wide != name->wide) : WORST;
        if (rank < best_rank) {
            best = found;
            best_rank = rank;
        }
        free(path);
    }
    return best;
}

/* Chooses a global definition, as the loader would, unless the caller's own has another width. */
static void choose(route *r, const spelling *name) {
    lapack global = describe(name, dlsym(RTLD_NEXT, name->symbol));
    lapack linked = describe(name, tl_defined_under(r->caller, name->symbol));
    r->to = linked.routine && (!global.routine || global.wide != linked.wide) ? linked : global;
    if (r->to.routine)
        return;
    uint64_t loads = loads_so_far();
    r->to = best_guess(name);
    r->loads = r->to.wide != name->wide ? loads : 0;
}

const lapack *tl_resolve_lapack(spelling *name, void *return_address) {
    static const lapack none[] = {{.wide = false}, {.wide = true}};
    const char *caller = tl_object_at(return_address);
    for (const route *r = name->routes; r; r = r->next)
        if (strcmp(r->caller, caller) == 0 && (!r->loads || r->loads == loads_so_far()))
            return &r->to;

    size_t size = strlen(caller) + 1;
    route *added = calloc(1, sizeof *added + size);
    if (!added)
        return &none[name->wide];
    memcpy(added->caller, caller, size);
    choose(added, name);
    added->next = name->routes;
    while (!atomic_compare_exchange_weak(&name->routes, &added->next, added))
        continue;
    return &added->to;
}
