#include "api/arguments.h"

#include "api/fork.h"
#include "core/error.h"
#include "runtime/worker.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>

int tl_check_shape(element type, int layout, char uplo, int64_t n, int first, view *shape) {
    bool upper = uplo == 'U' || uplo == 'u';
    if (layout != TILE_ROW_MAJOR && layout != TILE_COL_MAJOR)
        return tl_fail(-first, "layout is %d: use TILE_ROW_MAJOR (101) or TILE_COL_MAJOR (102)",
                       layout);
    if (!upper && uplo != 'L' && uplo != 'l')
        return tl_fail(-first - 1, "uplo is '%c': use 'L' or 'U'",
                       isprint((unsigned char)uplo) ? uplo : '?');
    if (n < 0 || n > INT_MAX)
        return tl_fail(-first - 2, "n is %" PRId64 ": it must be from 0 to %d", n, INT_MAX);
    *shape = (view){NULL, n, n, max64(n, 1), type, (layout == TILE_ROW_MAJOR) != upper};
    return 0;
}

int tl_check_array(int layout, const void *a, int64_t lda, int first, view *shape) {
    int64_t n = shape->rows, least = layout == TILE_ROW_MAJOR ? n : max64(n, 1);
    if (!a && n > 0)
        return tl_fail(-first, "a is NULL");
    if (lda < least)
        return tl_fail(-first - 1, "lda is %" PRId64 ": it must be at least %" PRId64, lda, least);
    if (n > 1 && lda > INT64_MAX / element_size(shape->type) / n - 1)
        return tl_fail(-first - 1, "lda is %" PRId64 ": no memory holds %" PRId64 " such lines",
                       lda, n);
    shape->data = (char *)a;
    shape->ld = n > 1 ? lda : 1;
    return 0;
}

location tl_locate(const void *address) {
    const backend *backends[] = {tl_cuda_backend(), tl_sim_backend()};
    for (int i = 0; i < 2 && !tl_in_forked_child(); i++) {
        location place = {.backend = backends[i]};
        if (place.backend)
            place.kind = place.backend->locate(address, &place.ordinal);
        if (place.kind != MEMORY_PAGEABLE)
            return place;
    }
    return (location){0};
}

int tl_locate_array(view a, int argument, location *found) {
    *found = tl_locate(a.data);
    if (found->kind == MEMORY_PAGEABLE || view_is_empty(a))
        return 0;
    if (is_on_device(*found) && (uintptr_t)a.data % (uintptr_t)element_size(a.type))
        return tl_fail(-argument, "a is device memory, and not aligned to its %d-byte entries",
                       (int)element_size(a.type));
    if (tl_locate(view_at(a, a.rows - 1, a.cols - 1)).kind == found->kind)
        return 0;
    if (is_on_device(*found))
        return tl_fail(-argument, "a is device memory that ends before the matrix does");
    *found = (location){0}; /* only partly pinned */
    return 0;
}

int tl_copy_triangle_now(location device, view to, view from) {
    selection current = {0};
    int status = tl_select(&current, device.backend, device.ordinal);
    for (int64_t line = 0; line < view_lines(to) && !status; line++) {
        int64_t col = to.row_major ? 0 : line, length = range_length(view_lower_part(to, line, 0));
        int64_t rows = to.row_major ? 1 : length, cols = to.row_major ? length : 1;
        status = device.backend->copy_now(view_block(to, line, col, rows, cols),
                                          view_block(from, line, col, rows, cols));
    }
    tl_selection_restore(&current);
    return status;
}
