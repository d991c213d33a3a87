#include "api/fortran.h"

#include "core/error.h"
#include "driver/operand.h"

#include <limits.h>
#include <stdlib.h>

/* One allocation has the 64-bit integers, and then the ints. A bad count is the routine's to
 * refuse.
 */
int *tl_narrow_results(wide_results *r, void *given, int64_t count) {
    count = count > INT_MAX ? 0 : max64(count, 0);
    int64_t *wide = calloc((size_t)count + 1, sizeof(int64_t) + sizeof(int));
    r->out_of_memory |= !wide;
    r->arrays[r->used].given = given;
    r->arrays[r->used].wide = wide;
    r->arrays[r->used++].count = count;
    return wide && given ? (void *)(wide + count) : NULL;
}

int tl_widen_results(wide_results *r, int result) {
    if (r->out_of_memory)
        result = tl_fail(TILE_ERROR_MEMORY, "no host memory for a call's integers");
    for (int which = 0; which < r->used; which++) {
        const int64_t count = result < 0 ? 0 : r->arrays[which].count,
                      bytes = count * (int64_t)sizeof(int64_t);
        int64_t *wide = r->arrays[which].wide;
        void *given = r->arrays[which].given;
        for (int64_t i = 0; i < count; i++)
            wide[i] = ((const int *)(void *)(wide + count))[i];
        const int status =
            count ? tl_copy_now((operand){view_of_bytes(given, bytes), .place = tl_locate(given)},
                                (operand){.array = view_of_bytes(wide, bytes)})
                  : 0;
        result = status ? status : result;
        free(wide);
    }
    return result;
}
