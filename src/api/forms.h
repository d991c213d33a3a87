/* A routine's public forms, each one line that passes its arguments on. In the C forms `call` can
 * use `layout`, and `order`, which is NULL unless the form is asynchronous. The parameters follow.
 */
#ifndef TILE_API_FORMS_H
#define TILE_API_FORMS_H

#include "api/call.h"
#include "api/fortran.h"
#include "api/precisions.h"

#include <tile_cuda.h>

#define WAITING_FORM(name, call, ...)                                                              \
    int tile_##name(int layout, __VA_ARGS__) {                                                     \
        __attribute__((unused)) const stream_order *order = NULL;                                  \
        return call;                                                                               \
    }

#define ASYNC_FORM(name, call, info, ...)                                                          \
    int tile_##name##_async(int layout, __VA_ARGS__, cudaStream_t stream) {                        \
        const stream_order *order = &(stream_order){stream, info};                                 \
        return call;                                                                               \
    }

#define C_FORMS(name, call, ...)                                                                   \
    WAITING_FORM(name, call, __VA_ARGS__) ASYNC_FORM(name, call, NULL, __VA_ARGS__)
/* For a routine whose result can be positive. */
#define C_FORMS_WITH_INFO(name, call, ...)                                                         \
    WAITING_FORM(name, call, __VA_ARGS__) ASYNC_FORM(name, call, info, __VA_ARGS__, int *info)

#endif
