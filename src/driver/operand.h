/* An array or a tile_matrix of the caller's, and copies of it that need no job. */
#pragma once

#include "driver/device_set.h"
#include "matrix/matrix.h"

/* A matrix that stays between calls, on these devices, or with none in host memory. */
typedef struct {
    device_set devices;
    matrix entries;
    allocation blocks[MAX_DEVICES];
} storage;

typedef struct {
    view array;
    location place;
    bool triangle; /* only the lower triangle is ours */
    bool written;
    const storage *storage; /* if set, it has the entries, and `array` only their shape */
    int64_t row, col;       /* of its first entry, in the storage as `array` is laid out */
} operand;

/* Whether the operand is part of a matrix that stays on devices. */
static inline bool tl_is_kept_on_devices(operand o) {
    return o.storage && o.storage->devices.count;
}

location tl_locate(const void *address);
/* Describes the operand for a job on `t`, or with NULL for a job on the host. */
matrix tl_matrix_of(operand o, const device_set *t);
/* Waits for the default queues of the other started devices, since any may have written managed
 * memory. The job itself follows that of the device at `place`. */
int tl_await_other_writers(location place);
/* Treats managed memory as a host array, to be staged, if its device cannot hold all of it. */
int tl_demote_if_oversized(operand *o);

/* Copies and waits, with no need of device memory. The same goes for the next three functions. */
int tl_copy_now(operand to, operand from);
/* Gives a host copy, which is an ordinary array. */
int tl_copy_to_host(operand o, operand *on_host);
/* Frees such a copy, after writing it back if it has `changed`. */
int tl_write_back(operand o, operand on_host, bool changed);
/* Copies a square's diagonal, or with `row` >= 0 that row up to it. The caller frees the copy. */
int tl_read_line(operand o, int64_t row, view *line);

static inline operand tl_block_of(operand o, range rows, range cols, bool lower) {
    if (o.array.data)
        o.array = view_part(o.array, rows, cols);
    o.array.rows = range_length(rows);
    o.array.cols = range_length(cols);
    o.row += rows.begin;
    o.col += cols.begin;
    o.triangle = lower;
    return o;
}

static inline operand tl_bytes_at(const void *address, int64_t bytes) {
    return (operand){view_of_bytes((void *)address, bytes), .place = tl_locate(address)};
}

static inline operand tl_transposed(operand o) {
    return (operand){view_transpose(o.array), o.place, false, o.written, o.storage, o.col, o.row};
}

static inline operand tl_conjugated(operand o, bool conjugate) {
    o.array.conjugate = conjugate;
    return o;
}

static inline operand tl_written(operand o) {
    o.written = true;
    return o;
}
