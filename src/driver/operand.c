#include "driver/operand.h"

#include "driver/fork.h"
#include "driver/report.h"
#include "matrix/copy.h"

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

matrix tl_matrix_of(operand o, const device_set *t) {
    matrix m = o.storage ? o.storage->entries : tl_array(o.array, o.place);
    if (o.storage)
        m = tl_submatrix(m.shape.row_major == o.array.row_major ? m : tl_transpose(m),
                         (range){o.row, o.row + o.array.rows},
                         (range){o.col, o.col + o.array.cols});
    m.shape.conjugate = o.array.conjugate;
    m.upper = false;
    m.device = !t || tl_is_kept_on_devices(o) ? 0 : tl_holder(t, o.place);
    if (t && m.place.kind == MEMORY_PINNED && m.place.backend != t->workers[0]->backend)
        m.place = (location){0};
    return m;
}

int tl_await_other_writers(location place) {
    const backend *b = place.backend;
    selection current = {0};
    int ordinals[MAX_DEVICES], status = 0;
    for (int d = 0, count = b->list(ordinals); d < count && !status; d++)
        if (ordinals[d] != place.ordinal && b->is_started(ordinals[d]) &&
            !(status = tl_select(&current, b, ordinals[d])))
            status = b->queue_synchronize(b->default_queue);
    tl_selection_restore(&current);
    return status;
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

int tl_copy_now(operand to, operand from) {
    job host = {0};
    tl_copy(&host, tl_matrix_of(to, NULL), tl_matrix_of(from, NULL), to.triangle);
    return host.graph.status;
}

static int allocate_like(view shape, view *copy) {
    *copy = view_over(malloc((size_t)max64(1, view_bytes(shape))), shape, 1);
    return copy->data ? 0
                      : tl_fail(TILE_ERROR_MEMORY, "the host has no room for a copy of the array");
}

int tl_copy_to_host(operand o, operand *on_host) {
    *on_host = (operand){.triangle = o.triangle, .written = o.written};
    int status = allocate_like(o.array, &on_host->array);
    if (!status) {
        job host = {0};
        matrix copy = tl_matrix_of(*on_host, NULL);
        copy.owner = OF_JOB; /* its other triangle does not matter, and whole lines move sooner */
        tl_copy(&host, copy, tl_matrix_of(o, NULL), o.triangle);
        status = host.graph.status;
    }
    if (status) {
        free(on_host->array.data);
        *on_host = o;
    }
    return status;
}

int tl_write_back(operand o, operand on_host, bool changed) {
    if (on_host.array.data == o.array.data)
        return 0;
    int status = changed ? tl_copy_now(o, on_host) : 0;
    free(on_host.array.data);
    return status ? tl_data_lost(status) : 0;
}

int tl_read_line(operand o, int64_t row, view *line) {
    job host = {0};
    matrix m = tl_matrix_of(o, NULL);
    if (row >= 0)
        m = tl_submatrix(m, (range){row, row + 1}, (range){0, row + 1});
    int status = allocate_like(row >= 0 ? m.shape : view_diagonal(m.shape), line);
    if (!status && row >= 0)
        tl_copy(&host, tl_unstaged(*line), m, false);
    else if (!status)
        tl_copy_diagonal(&host, *line, m);
    return status ? status : host.graph.status;
}
