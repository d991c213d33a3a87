/* One call: LAPACKE's argument checks, and what every routine needs to know. Arguments are taken in
 * their order, which numbers them. After a bad one the status stays, and no more are looked at. */
#pragma once

#include "api/context.h"
#include "driver/driver.h"

/* Takes (layout, uplo), which come after `earlier` arguments. `order` is NULL if the call waits. */
void tl_call_start(call *c, int earlier, element type, int layout, char uplo,
                   const stream_order *order);
/* The two steps of tl_call_start, for a routine with an argument between them. */
void tl_call_open(call *c, int earlier, element type, int layout, const stream_order *order);
void tl_take_uplo(call *c, char uplo);
/* Refuses the argument last taken with this message, unless the call has failed already. */
void tl_refuse(call *c, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Takes one of the letters in `choices`, and returns it as a capital. */
char tl_take_letter(call *c, const char *name, char letter, const char *choices);
/* Takes `diag`, and returns whether the diagonal is a unit one. */
bool tl_take_diag(call *c, char diag);
/* Takes a letter that may not ask for a complex transpose, and returns whether it is not 'N'. */
bool tl_take_adjoint(call *c, const char *name, char letter);
void tl_take_count(call *c, const char *name, int64_t count);
void tl_take_order(call *c, int64_t n);
/* Sets the order, without taking an argument. */
void tl_set_order(call *c, int64_t n);
/* Each takes a pointer and its leading dimension: of the triangle, and of n x `cols` entries. */
operand tl_take_triangle(call *c, const char *name, const void *a, int64_t lda);
operand tl_take_columns(call *c, const char *name, const void *b, int64_t ldb, int64_t cols);
/* Takes `rows` x n entries, and returns their transpose. */
operand tl_take_rows(call *c, const char *name, const void *b, int64_t ldb, int64_t rows);
/* Takes a pointer to `bytes` of results, which for an asynchronous call a device must reach. */
location tl_take_result(call *c, const char *name, const void *address, int64_t bytes);
void tl_take_host_result(call *c, const char *name, const void *address, int64_t bytes);
/* Takes the `info` of an asynchronous call. A call that waits has none. */
void tl_take_info(call *c);

/* The pieces of tl_take_columns. `name` is the pointer's in both. */
view tl_columns_shape(const call *c, int64_t cols);
operand tl_take_pointer(call *c, const char *name, const void *data, view shape);
void tl_take_leading(call *c, const char *name, operand *o, int64_t ld);
/* Gives the pointer just taken a leading dimension that is no argument. */
void tl_set_leading(call *c, const char *name, operand *o, int64_t ld);
bool tl_leading_fits(const call *c, view v, int64_t ld);
void tl_refuse_leading(call *c, const char *name, view v, int64_t ld);

/* Reads the settings and starts the report. Returns false if the call must return c->status. */
bool tl_call_begin(call *c, const char *routine);
int tl_call_end(const call *c, int result);
/* Evaluates `work` between those two, and gives the routine's result. */
#define TL_CALL(c, routine, work) (tl_call_begin(c, routine) ? tl_call_end(c, work) : (c)->status)

/* The operand as a lower triangle. The view of an upper one holds its conjugate. */
static inline operand tl_as_lower(const call *c, operand stored) {
    return tl_conjugated(stored, c->upper);
}
