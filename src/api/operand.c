#include "api/operand.h"

#include "api/fork.h"
#include "api/report.h"

#include <limits.h>
#include <stdlib.h>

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

int tl_holder(const team *members, location place) {
    for (int d = 0; d < members->count && is_on_device(place); d++)
        if (members->workers[d]->backend == place.backend &&
            members->workers[d]->ordinal == place.ordinal)
            return d;
    return -1;
}

home tl_home_of(operand o, const team *members) {
    if (is_on_device(o.place))
        return (home){o.array, MEMORY_DEVICE, tl_holder(members, o.place)};
    bool direct = o.place.kind == MEMORY_PINNED && members->count &&
                  o.place.backend == members->workers[0]->backend;
    return (home){o.array, direct ? MEMORY_PINNED : MEMORY_PAGEABLE, 0};
}

int tl_demote_if_oversized(operand *o) {
    location *place = &o->place;
    if (place->kind != MEMORY_MANAGED)
        return 0;
    selection current = {0};
    size_t available = 0, total = 0;
    int status = tl_select(&current, place->backend, place->ordinal);
    if (!status)
        status = place->backend->memory(&available, &total);
    /* What is in use may be the array itself, and CUDA does not say where its pages are. */
    if (!status && (size_t)view_bytes(o->array) > total) {
        place->backend->queue_drain(place->backend->default_queue);
        *place = (location){0};
    }
    tl_selection_restore(&current);
    return status;
}

static int copy_triangle_by_lines(const backend *b, view to, view from) {
    int status = 0;
    for (int64_t line = 0; line < view_lines(to) && !status; line++) {
        range along = view_lower_part(to, line, 0), one = {line, line + 1};
        range rows = to.row_major ? one : along, cols = to.row_major ? along : one;
        status = b->copy_now(view_part(to, rows, cols), view_part(from, rows, cols));
    }
    return status;
}

int tl_copy_now(operand to, operand from) {
    location device = is_on_device(from.place) ? from.place : to.place;
    if (!is_on_device(device) || view_is_empty(to.array)) {
        tl_host_copy(NULL, to.array, from.array, to.triangle ? 0 : to.array.cols);
        return 0;
    }
    selection current = {0};
    int status = tl_select(&current, device.backend, device.ordinal);
    if (!status)
        status = to.triangle ? copy_triangle_by_lines(device.backend, to.array, from.array)
                             : device.backend->copy_now(to.array, from.array);
    tl_selection_restore(&current);
    return status;
}

int tl_borrow(operand o, operand *on_host) {
    *on_host = o;
    if (!is_on_device(o.place) && o.array.ld <= INT_MAX)
        return 0;
    on_host->place = (location){0};
    on_host->array = view_over(malloc((size_t)max64(1, view_bytes(o.array))), o.array, 1);
    int status = on_host->array.data
                     ? tl_copy_now(*on_host, o)
                     : tl_fail(TILE_ERROR_MEMORY, "the host has no room for a copy of the array");
    if (status) {
        free(on_host->array.data);
        *on_host = o;
    }
    return status;
}

int tl_give_back(operand o, operand on_host, bool changed) {
    if (on_host.array.data == o.array.data)
        return 0;
    int status = changed ? tl_copy_now(o, on_host) : 0;
    free(on_host.array.data);
    return status ? tl_data_lost(status) : 0;
}
