/* The size of an asynchronous call's workspace, before its array exists. */
#include "api/call.h"
#include "core/arena.h"

#include <string.h>
#include <tile_cuda.h>

static const algorithm *take_routine(const char *name, element *type) {
    static const char precisions[] = "sdcz";
    static const struct {
        const char *name;
        const algorithm *algorithm;
    } routines[] = {{"potrf", &tl_potrf_algorithm},
                    {"potri", &tl_potri_algorithm},
                    {"trtri", &tl_trtri_algorithm},
                    {"lauum", &tl_lauum_algorithm}};
    const char *precision = name && *name ? strchr(precisions, *name) : NULL;
    for (size_t i = 0; precision && i < sizeof routines / sizeof *routines; i++)
        if (strcmp(name + 1, routines[i].name) == 0) {
            *type = (element)(precision - precisions);
            return routines[i].algorithm;
        }
    return NULL;
}

static int find_current_gpu(location *place) {
    *place = (location){.kind = MEMORY_DEVICE, .backend = tl_cuda_backend(), .ordinal = NO_DEVICE};
    const int status = place->backend ? place->backend->selected(&place->ordinal) : 0;
    return status || place->ordinal != NO_DEVICE
               ? status
               : tl_fail(TILE_ERROR_DEVICE, "this thread has no current GPU");
}

int tile_workspace_size(const char *routine, int layout, char uplo, int64_t n, int64_t lda,
                        size_t *bytes, cudaStream_t stream) {
    /* A plan looks at how an array is aligned, and never reads it. */
    static _Alignas(ALIGNMENT) char stand_in[1];
    element type = ELEMENT_D;
    const algorithm *planned = take_routine(routine, &type);
    if (!planned)
        return tl_fail(-1, "routine must be potrf, potri, trtri or lauum, after s, d, c or z");
    call c;
    tl_call_start(&c, 1, type, layout, uplo, &(stream_order){stream, .size = bytes});
    tl_take_order(&c, n);
    operand a = {.array = c.shape, .triangle = true};
    tl_take_leading(&c, "a", &a, lda);
    if (c.status || !bytes)
        return c.status ? c.status : tl_fail(-6, "bytes is NULL");
    int status = tl_context_settings(c.context, &c.settings);
    if (status || (status = find_current_gpu(&c.device)))
        return status;
    a.array.data = stand_in;
    a.place = c.device;
    if (n)
        return tl_run(&c, &(request){planned, &(bool){false}, .operands = {tl_written(a)}});
    *bytes = 0;
    return 0;
}
