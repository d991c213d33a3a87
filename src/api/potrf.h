#ifndef TILE_API_POTRF_H
#define TILE_API_POTRF_H

#include "api/arguments.h"
#include "api/context.h"

/* Factors an array in host memory, on the devices or the host. */
int tl_factor_host_array(tile_context *context, const settings *s, view a, location place);

/* tile_?potrf_async, on a queue of the back end that holds `a`. */
int tl_potrf_async(element type, int layout, char uplo, int64_t n, void *a, int64_t lda, int *info,
                   void *queue);

#endif
