#include "interfaces/cusolver/caller.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct solver_route {
    struct solver_route *next;
    cusolver to;
    char caller[];
} solver_route;

/* The caller's own comes before a global one, since a handle suits only the version that made it.
 */
static cusolver find(const char *caller, const char *symbol) {
    cusolver found = {0};
    void *definition = tl_defined_under(caller, symbol);
    definition = definition ? definition : tl_resolve_next(symbol);
    void *library = definition ? tl_library_of(definition) : NULL;
    *(void **)&found.routine = definition;
    *(void **)&found.get_stream = library ? dlsym(library, "cusolverDnGetStream") : NULL;
    return found;
}

const cusolver *tl_resolve_cusolver(solver_entry *entry, void *return_address) {
    const char *caller = tl_object_at(return_address);
    for (const solver_route *r = entry->routes; r; r = r->next)
        if (strcmp(r->caller, caller) == 0)
            return &r->to;
    const cusolver found = find(caller, entry->symbol);
    const size_t size = strlen(caller) + 1;
    solver_route *added = found.routine ? malloc(sizeof *added + size) : NULL;
    if (!added) {
        fprintf(stderr, "tile: %s needs cuSOLVER as a shared library, and none is loaded\n",
                entry->symbol);
        return NULL;
    }
    added->to = found;
    memcpy(added->caller, caller, size);
    added->next = entry->routes;
    while (!atomic_compare_exchange_weak(&entry->routes, &added->next, added))
        continue;
    return &added->to;
}
