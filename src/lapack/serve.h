/* libtile_lapack: who serves a call that came by one of LAPACK's names. */
#ifndef TILE_LAPACK_SERVE_H
#define TILE_LAPACK_SERVE_H

#include "core/view.h"

#include <stdatomic.h>

typedef enum { POTRF, POTRS, POSV, TRTRI, LAUUM, POTRI, MIXED } routine;

/* Cast to the routine's own type before it is called. */
typedef void any_function(void);

typedef struct {
    const char *symbol, *name; /* such as scipy_dpotrf_64_ and dpotrf */
    routine routine;
    bool wide; /* its integers have 64 bits */
    _Atomic(any_function *) own, in_libtile;
    atomic_bool own_was_sought;
} entry_point;

/* Serves the call and returns NULL, or returns the program's own routine, which should. */
any_function *tl_serve(entry_point *entry, void *const arguments[]);

#endif
