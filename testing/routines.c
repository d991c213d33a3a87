/* The table's families, and the ways to find an entry. */
#include "routines/entry.h"

#include <string.h>

static const routine *const families[] = {factor_routines,  solve_routines,     inverse_routines,
                                          blas_routines,    modifying_routines, scalar_routines,
                                          pivoted_routines, congruence_routines};

/* NULL past the end. */
const routine *routine_at(int index) {
    for (size_t f = 0; f < sizeof families / sizeof families[0]; f++)
        for (const routine *r = families[f]; r->name; r++)
            if (index-- == 0)
                return r;
    return NULL;
}

int routine_count(void) {
    int count = 0;
    while (routine_at(count))
        count++;
    return count;
}

const routine *routine_named(const char *name) {
    const routine *r = NULL;
    for (int i = 0; (r = routine_at(i)); i++)
        if (strcmp(r->name, name) == 0)
            return r;
    die("there is no routine called %s", name);
}

int factor_by(int (*run)(routine_call *c), view a) {
    return run(&(routine_call){routine_named("potrf"), a.type, TILE_COL_MAJOR,
                               .uplo = uplo_of(a, TILE_COL_MAJOR), .n = a.rows, .a = a});
}
