/* A limit on threads, such as threadpoolctl's, reaches only the libraries that are loaded when it
 * is set. So an OpenBLAS that the drop-in brings in later follows the caller's LAPACK. */
#pragma once

/* dlopen of libtile. */
void *tl_open_libtile(void);
/* `lapack` is a handle, or NULL. */
void tl_follow_threads_of(void *lapack);
