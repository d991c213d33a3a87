#include "interfaces/fortran/integers.h"

#include "core/error.h"
#include "driver/operand.h"

#include <stdlib.h>

/* Allocates `*count` 64-bit integers, and then as many ints. A bad count, or an array that is NULL,
 * is the routine's to refuse. */
static int64_t *add_array(converted_arrays *c, const void *given, int64_t *results,
                          int64_t *count) {
    *count = *count > INT_MAX ? 0 : max64(*count, 0);
    int64_t *wide = given ? calloc((size_t)*count + 1, sizeof(int64_t) + sizeof(int)) : NULL;
    c->status = given && !wide ? TILE_ERROR_MEMORY : c->status;
    c->arrays[c->used].wide = wide;
    c->arrays[c->used].count = wide ? *count : 0;
    c->arrays[c->used++].results = results;
    return wide;
}

static void widen(int64_t *wide, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        wide[i] = ((const int *)(void *)(wide + count))[i];
}

int *tl_narrow_results(converted_arrays *c, int64_t *results, int64_t count) {
    int64_t *wide = add_array(c, results, results, &count);
    return wide ? (void *)(wide + count) : NULL;
}

const int64_t *tl_widen_sizes(converted_arrays *c, const int *sizes, int64_t count) {
    int64_t *wide = add_array(c, sizes, NULL, &count);
    const int64_t bytes = count * (int64_t)sizeof *sizes;
    if (wide && count && !c->status)
        c->status = tl_copy_now(tl_bytes_at(wide + count, bytes), tl_bytes_at(sizes, bytes));
    if (!wide || c->status)
        return NULL;
    widen(wide, count);
    return wide;
}

int tl_finish_arrays(converted_arrays *c, int result) {
    if (c->status)
        result = tl_fail(c->status, "a call's integers could not be copied to host memory");
    for (int which = 0; which < c->used; which++) {
        int64_t *wide = c->arrays[which].wide, *results = c->arrays[which].results;
        const int64_t count = c->arrays[which].count, bytes = count * (int64_t)sizeof *wide;
        if (results && count && result >= 0) {
            widen(wide, count);
            const int status = tl_copy_now(tl_bytes_at(results, bytes), tl_bytes_at(wide, bytes));
            result = status ? status : result;
        }
        free(wide);
    }
    return result;
}
