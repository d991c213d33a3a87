#ifndef TILE_LAPACK_HOST_H
#define TILE_LAPACK_HOST_H

/* The definition of `name` that the program would have called without this library, or NULL. */
void *tl_program_s_own(const char *name);

#endif
