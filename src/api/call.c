#include "api/call.h"

#include "driver/report.h"
#include "host/openblas.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void tl_refuse(call *c, const char *format, ...) {
    if (c->status)
        return;
    char message[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    c->status = tl_fail(-c->argument, "%s", message);
}

char tl_take_letter(call *c, const char *name, char letter, const char *choices) {
    const char *found = letter ? strchr(choices, toupper((unsigned char)letter)) : NULL;
    char list[MESSAGE_SIZE / 4] = "";
    c->argument++;
    if (found)
        return *found;
    for (const char *choice = choices; *choice; choice++)
        snprintf(list + strlen(list), sizeof list - strlen(list), "%s'%c'",
                 choice == choices ? ""
                 : choice[1]       ? ", "
                                   : " or ",
                 *choice);
    tl_refuse(c, "%s is '%c': use %s", name, isprint((unsigned char)letter) ? letter : '?', list);
    return *choices;
}

void tl_call_open(call *c, int earlier, element type, int layout, const stream_order *order) {
    c->status = 0;
    c->argument = earlier + 1;
    c->layout = layout;
    c->order = order;
    c->on_grid = (node_place){0};
    c->reported = c->written = false;
    c->device = (location){0};
    c->context = tl_context(NULL);
    if (layout != TILE_ROW_MAJOR && layout != TILE_COL_MAJOR)
        tl_refuse(c, "layout is %d: use TILE_ROW_MAJOR (101) or TILE_COL_MAJOR (102)", layout);
    c->shape = (view){.ld = 1, .type = type};
}

void tl_take_uplo(call *c, char uplo) {
    c->upper = tl_take_letter(c, "uplo", uplo, "LU") == 'U';
    c->shape.row_major = (c->layout == TILE_ROW_MAJOR) != c->upper;
}

void tl_call_start(call *c, int earlier, element type, int layout, char uplo,
                   const stream_order *order) {
    tl_call_open(c, earlier, type, layout, order);
    tl_take_uplo(c, uplo);
}

bool tl_take_diag(call *c, char diag) {
    return tl_take_letter(c, "diag", diag, "NU") == 'U';
}

bool tl_take_adjoint(call *c, const char *name, char letter) {
    return tl_take_letter(c, name, letter, element_is_complex(c->shape.type) ? "NC" : "NTC") != 'N';
}

void tl_take_count(call *c, const char *name, int64_t count) {
    c->argument++;
    if (count < 0 || count > INT_MAX)
        tl_refuse(c, "%s is %" PRId64 ": it must be from 0 to %d", name, count, INT_MAX);
}

void tl_take_order(call *c, int64_t n) {
    tl_take_count(c, "n", n);
    tl_set_order(c, n);
}

void tl_set_order(call *c, int64_t n) {
    c->shape.rows = c->shape.cols = c->status ? 0 : n;
    c->shape.ld = max64(c->shape.rows, 1);
}

view tl_columns_shape(const call *c, int64_t cols) {
    const bool row_major = c->layout == TILE_ROW_MAJOR;
    return (view){NULL, c->shape.rows, c->status ? 0 : cols, 1, c->shape.type, row_major, false};
}

/* An asynchronous call runs on the one device that holds all of its arrays. */
static void require_device(call *c, const char *name, location place) {
    if (!is_on_device(place))
        tl_refuse(c, "%s must be device or managed memory", name);
    else if (!c->device.backend)
        c->device = place;
    else if (place.kind == MEMORY_DEVICE && !is_same_device(place, c->device))
        tl_refuse(c, "%s must be on a's device", name);
}

operand tl_take_pointer(call *c, const char *name, const void *data, view shape) {
    operand o = {.array = shape};
    c->argument++;
    o.array.data = (char *)data;
    if (c->status || view_is_empty(shape))
        return o;
    o.place = tl_locate(data);
    if (!data)
        tl_refuse(c, "%s is NULL", name);
    if (is_on_device(o.place) && (uintptr_t)data % (uintptr_t)element_size(shape.type))
        tl_refuse(c, "%s is device memory, and not aligned to its %d-byte entries", name,
                  (int)element_size(shape.type));
    if (c->order)
        require_device(c, name, o.place);
    else if (o.place.kind == MEMORY_MANAGED && !c->status)
        c->status = tl_await_other_writers(o.place);
    return o;
}

static int64_t least_leading(const call *c, view v) {
    return max64(v.row_major ? v.cols : v.rows, c->layout != TILE_ROW_MAJOR);
}

bool tl_leading_fits(const call *c, view v, int64_t ld) {
    int64_t bytes = 0, lines = view_lines(v);
    return ld >= least_leading(c, v) &&
           (lines < 2 || (ld < INT64_MAX &&
                          !__builtin_mul_overflow(ld + 1, lines * element_size(v.type), &bytes)));
}

void tl_refuse_leading(call *c, const char *name, view v, int64_t ld) {
    if (ld < least_leading(c, v))
        tl_refuse(c, "ld%s is %" PRId64 ": it must be at least %" PRId64, name, ld,
                  least_leading(c, v));
    tl_refuse(c, "ld%s is %" PRId64 ": no memory holds %" PRId64 " such lines", name, ld,
              view_lines(v));
}

void tl_set_leading(call *c, const char *name, operand *o, int64_t ld) {
    view *v = &o->array;
    v->ld = max64(1, view_lines(*v) > 1 ? ld : v->row_major ? v->cols : v->rows);
    if (c->status || o->place.kind == MEMORY_PAGEABLE ||
        tl_locate(view_at(*v, v->rows - 1, v->cols - 1)).kind == o->place.kind)
        return;
    if (is_on_device(o->place))
        tl_refuse(c, "%s is device memory that ends before the matrix does", name);
    o->place = (location){0}; /* only partly pinned */
}

void tl_take_leading(call *c, const char *name, operand *o, int64_t ld) {
    const bool fits = tl_leading_fits(c, o->array, ld);
    if (fits)
        tl_set_leading(c, name, o, ld);
    c->argument++;
    if (!fits)
        tl_refuse_leading(c, name, o->array, ld);
}

static operand take_array(call *c, const char *name, const void *data, int64_t ld, view shape) {
    operand o = tl_take_pointer(c, name, data, shape);
    tl_take_leading(c, name, &o, ld);
    return o;
}

operand tl_take_triangle(call *c, const char *name, const void *a, int64_t lda) {
    operand o = take_array(c, name, a, lda, c->shape);
    o.triangle = true;
    return o;
}

operand tl_take_columns(call *c, const char *name, const void *b, int64_t ldb, int64_t cols) {
    return take_array(c, name, b, ldb, tl_columns_shape(c, cols));
}

operand tl_take_rows(call *c, const char *name, const void *b, int64_t ldb, int64_t rows) {
    view shape = view_transpose(tl_columns_shape(c, rows));
    shape.row_major = !shape.row_major;
    return tl_transposed(take_array(c, name, b, ldb, shape));
}

void tl_take_host_result(call *c, const char *name, const void *address, int64_t bytes) {
    if (tl_take_result(c, name, address, bytes).kind == MEMORY_DEVICE)
        tl_refuse(c, "%s must point to host memory", name);
}

location tl_take_result(call *c, const char *name, const void *address, int64_t bytes) {
    c->argument++;
    if (c->status || !bytes)
        return (location){0};
    location place = tl_locate(address);
    /* An empty matrix has no address, so the result decides on the device. */
    if (c->order && !c->device.backend && (c->device = place).kind == MEMORY_PINNED) {
        int current = NO_DEVICE;
        c->status = place.backend->selected(&current);
        c->device.ordinal = current == NO_DEVICE ? place.ordinal : current;
    }
    if (c->order && (!place.backend || place.backend != c->device.backend ||
                     (place.kind == MEMORY_DEVICE && place.ordinal != c->device.ordinal)))
        tl_refuse(c, "%s must point to pinned memory, or to memory on a's device", name);
    if (!address)
        tl_refuse(c, "%s is NULL", name);
    else if (!c->status && place.backend &&
             tl_locate((const char *)address + bytes - 1).kind != place.kind)
        tl_refuse(c, "%s is memory that ends too soon", name);
    return place;
}

void tl_take_info(call *c) {
    if (c->order)
        tl_take_result(c, "info", c->order->info, sizeof(int));
}

bool tl_call_begin(call *c, const char *routine) {
    if (!c->status)
        c->status = tl_context_settings(c->context, &c->settings);
    if (!c->status)
        c->status = tl_openblas_prepare();
    if (!c->status)
        tl_report_begin(routine, c->shape, c->order != NULL);
    c->reported = true;
    return !c->status;
}

int tl_call_end(const call *c, int result) {
    return tl_report_end(&c->settings, result);
}
