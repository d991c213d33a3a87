/* Gives an OpenBLAS that the drop-in loads late the thread count of the caller's LAPACK. A limit
 * such as threadpoolctl's reaches only the libraries that are loaded when it is set. */
#pragma once

/* Opens libtile, and notes whether that loaded an OpenBLAS. */
void *tl_open_libtile(void);
/* Copies the thread count from `lapack`, which is a library's handle or NULL. */
void tl_follow_threads_of(void *lapack);
