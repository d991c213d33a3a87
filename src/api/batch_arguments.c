#include "api/batch_arguments.h"

#include <inttypes.h>

void tl_look_ahead_to_count(call *c, int64_t count, int place) {
    int argument = c->argument;
    c->argument = place - 1;
    tl_take_count(c, "count", count);
    c->argument = argument;
}

location tl_take_list(call *c, const char *name, const void *list, int64_t bytes) {
    location place = c->status || !bytes ? (location){0} : tl_locate(list);
    if (!bytes || !list || is_on_device(place))
        tl_take_pointer(c, name, list, view_of_bytes(NULL, bytes));
    else
        c->argument++;
    if (bytes && c->order && place.kind == MEMORY_PAGEABLE)
        tl_refuse(c, "the list %s must be in device or pinned memory", name);
    if (!c->status && place.backend && tl_locate((const char *)list + bytes - 1).kind != place.kind)
        tl_refuse(c, "the list %s ends too soon", name);
    return place;
}

/* Whether none is NULL or has a bit of `misfit`. It has no branch, so that it is vectorized. */
static bool surely_usable(char *const *list, int64_t count, uintptr_t misfit) {
    uintptr_t bits = 0, signs = 0;
    for (int64_t i = 0; i < count; i++) {
        bits |= (uintptr_t)list[i];
        signs |= (uintptr_t)list[i] - 1;
    }
    return !(bits & misfit) && signs <= INTPTR_MAX;
}

/* Asking where each matrix lives would take longer than the work, so the first and last stand for
 * all. A list on a device is not read at all, and its matrices are taken to be there too. */
operand tl_take_pointers(call *c, const char *name, char *const *list, view shape, int64_t count,
                         const int64_t *orders) {
    int64_t bytes = c->status || view_is_empty(shape) ? 0 : count * (int64_t)sizeof *list;
    location place = tl_take_list(c, name, list, bytes);
    if (c->status || !bytes || is_on_device(place))
        return (operand){shape, .place = place};
    int64_t begin = 0, end = count;
    while (orders && !orders[begin])
        begin++;
    while (orders && !orders[end - 1])
        end--;
    c->argument--;
    operand first = tl_take_pointer(c, name, list[begin], shape);
    uintptr_t misfit = is_on_device(first.place) ? (uintptr_t)element_size(shape.type) - 1 : 0;
    const bool usable = surely_usable(list + begin, end - begin, misfit);
    for (int64_t i = begin; !usable && i < end && !c->status; i++)
        if ((!list[i] || (uintptr_t)list[i] & misfit) && (!orders || orders[i]))
            tl_refuse(c, "%s[%" PRId64 "] is NULL, or is not aligned to its entries", name, i);
    location last = tl_locate(list[end - 1]);
    if ((is_on_device(first.place) || is_on_device(last)) && !is_same_device(first.place, last))
        tl_refuse(c, "the matrices of %s are not all in one memory", name);
    return first;
}

static void take_stride(call *c, const char *name, operand first, batch_argument given,
                        int64_t count, bool written) {
    view v = first.array;
    int64_t size = element_size(v.type), length = view_line_bytes(v) / size;
    c->argument++;
    if (c->status || count < 2 || view_is_empty(v))
        return;
    int64_t extent = (view_lines(v) - 1) * v.ld + length;
    if (given.stride < 0 || given.stride > (INT64_MAX / size - extent) / count) {
        tl_refuse(c, "the stride of %s is %" PRId64 ": no memory holds such a batch", name,
                  given.stride);
        return;
    }
    bool side_by_side = given.stride >= length && (count - 1) * given.stride + length <= given.ld;
    if (written && given.stride < extent && !side_by_side)
        tl_refuse(c, "the stride of %s is %" PRId64 ": below %" PRId64 ", its matrices overlap",
                  name, given.stride, extent);
    char *last = v.data + ((count - 1) * given.stride + extent - 1) * size;
    if (is_on_device(first.place) && !is_same_device(first.place, tl_locate(last)))
        tl_refuse(c, "%s is device memory that ends before the batch does", name);
}

location tl_take_matrices(call *c, const char *name, batch_argument given, view shape,
                          batch_args *batch, int index) {
    int64_t count = c->status ? 0 : batch->count;
    view taken = count ? shape : view_block(shape, 0, 0, 0, 0);
    char *const *list = given.listed ? given.data : NULL;
    operand first = given.listed ? tl_take_pointers(c, name, list, taken, count, NULL)
                                 : tl_take_pointer(c, name, given.data, taken);
    location place = first.place;
    first.array.rows = shape.rows;
    first.array.cols = shape.cols;
    if (!first.array.data)
        first.place = (location){0};
    tl_take_leading(c, name, &first, given.ld);
    if (!given.listed)
        take_stride(c, name, first, given, count, index == 0);
    *(index ? &batch->in : &batch->out) = first.array;
    bool spaced = !given.listed && !c->status && count > 1 && !view_is_empty(shape);
    batch->apart[index] = (spacing){spaced ? given.stride * element_size(shape.type) : 0,
                                    view_is_empty(shape) ? NULL : list};
    return place;
}

location tl_take_infos(call *c, const char *name, void *infos, batch_args *batch, location place) {
    batch->results = view_of_bytes(infos, c->status ? 0 : batch->count * batch_result_bytes(batch));
    location of_infos = tl_take_result(c, name, infos, view_bytes(batch->results));
    if (batch_order(batch) && of_infos.kind == MEMORY_DEVICE && !is_same_device(place, of_infos))
        tl_refuse(c, "%s must be in host memory, or on a's device", name);
    return batch_order(batch) ? place : of_infos;
}

void tl_require_one_memory(call *c, const batch_args *batch, location of_a, location of_b,
                           int place) {
    c->argument = place;
    if (!view_is_empty(batch->out) && (is_on_device(of_a) || is_on_device(of_b)) &&
        !is_same_device(of_a, of_b))
        tl_refuse(c, "a and b must both be in host memory, or both on one device");
}
