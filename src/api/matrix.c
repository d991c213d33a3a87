/* tile_matrix: its storage. */
#include "api/matrix.h"

#include "driver/report.h"
#include "driver/storage.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

int tile_matrix_create_reserved(tile_matrix **created, char precision, int layout, char uplo,
                                int64_t n, int64_t reserved) {
    static const char letters[] = "sdcz";
    if (!created)
        return tl_fail(-1, "matrix is NULL");
    *created = NULL;
    const char *letter = precision ? strchr(letters, tolower((unsigned char)precision)) : NULL;
    if (!letter)
        return tl_fail(-2, "precision must be 's', 'd', 'c' or 'z'");
    call c;
    tl_call_start(&c, 2, (element)(letter - letters), layout, uplo, NULL);
    tl_take_count(&c, "n", n);
    tl_take_count(&c, "reserved", reserved);
    if (reserved < n)
        tl_refuse(&c, "reserved is %" PRId64 ": it must be at least n", reserved);
    tl_set_order(&c, reserved);
    if (c.status)
        return c.status;
    tile_matrix *m = malloc(sizeof *m);
    if (!m)
        return tl_fail(TILE_ERROR_MEMORY, "no host memory for a tile_matrix");
    *m = (tile_matrix){.context = c.context, .layout = layout, .upper = c.upper, .shape = c.shape};
    atomic_fetch_add(&m->context->references, 1);
    atomic_fetch_add(&m->context->matrices, 1);
    int status = tl_allocate_storage(m->context, &m->storage, m->shape, &tl_potrf_algorithm);
    m->reserved = reserved;
    m->shape.rows = m->shape.cols = n;
    if (status)
        tile_matrix_destroy(m);
    else
        *created = m;
    return status;
}

int tile_matrix_create(tile_matrix **created, char precision, int layout, char uplo, int64_t n) {
    return tile_matrix_create_reserved(created, precision, layout, uplo, n, n);
}

int64_t tile_matrix_order(const tile_matrix *m) {
    return m ? m->shape.rows : tl_fail(-1, "matrix is NULL");
}

void tile_matrix_destroy(tile_matrix *m) {
    if (!m)
        return;
    tl_free_storage(&m->storage);
    atomic_fetch_sub(&m->context->matrices, 1);
    tl_context_unreference(m->context);
    free(m);
}

operand tl_matrix_operand(const tile_matrix *m) {
    return (operand){m->shape, m->storage.entries.place, .triangle = true, .storage = &m->storage};
}

bool tl_matrix_start(call *c, const tile_matrix *m) {
    if (!m) {
        c->status = tl_fail(-1, "matrix is NULL");
        return false;
    }
    tl_call_start(c, 0, m->shape.type, m->layout, m->upper ? 'U' : 'L', NULL);
    tl_take_order(c, m->shape.rows);
    c->argument = 1;
    c->context = m->context;
    return true;
}

void tl_matrix_require(call *c, const tile_matrix *m, unsigned states) {
    static const char *const advice[] = {
        [MATRIX_EMPTY] = "holds nothing: load or fill it first",
        [MATRIX_FILLED] = "is not a factor: call tile_matrix_potrf first",
        [MATRIX_FACTORED] = "has been factored already: load or fill it first",
        [MATRIX_NOT_DEFINITE] =
            "has been factored already, and that failed: load or fill it first"};
    if (!c->status && !(states >> m->state & 1))
        c->status = tl_fail(TILE_ERROR_STATE, "the matrix %s", advice[m->state]);
}

int tl_matrix_end(const call *c, tile_matrix *m, int result, matrix_state state) {
    if (!result || tl_data_was_lost() || (result < 0 && c->written))
        m->state = result ? MATRIX_EMPTY : state;
    return tl_call_end(c, result);
}

void tl_take_like(call *c, const char *name, const tile_matrix *other, const tile_matrix *m) {
    c->argument++;
    if (!other || other == m)
        tl_refuse(c, "%s is %s", name, other ? "the first matrix itself" : "NULL");
    else if (other->shape.type != m->shape.type || other->layout != m->layout ||
             other->upper != m->upper)
        tl_refuse(c, "%s differs from the first matrix in precision, layout or triangle", name);
}

operand tl_take_second(call *c, const char *name, const tile_matrix *other, const tile_matrix *m,
                       unsigned states) {
    tl_take_like(c, name, other, m);
    if (c->status)
        return (operand){0};
    if (other->shape.rows != m->shape.rows)
        tl_refuse(c, "%s has order %" PRId64 ", and the first matrix %" PRId64, name,
                  other->shape.rows, m->shape.rows);
    tl_matrix_require(c, other, states);
    return tl_matrix_operand(other);
}
