/* tile_matrix: getting entries in and out. */
#include "algorithms/entries.h"
#include "api/matrix.h"

#include <inttypes.h>

typedef enum { INWARD, OUTWARD } direction;

static int copy(call *c, const tile_matrix *m, operand array, direction way) {
    operand own = tl_matrix_operand(m);
    if (!own.storage)
        return way == INWARD ? tl_copy_now(own, array) : tl_copy_now(array, own);
    own.written = way == INWARD;
    array.written = way == OUTWARD;
    int status = tl_context_settings(c->context, &c->settings);
    return status
               ? status
               : tl_run(c, &(request){&tl_copy_algorithm, &own.written, .operands = {own, array}});
}

/* Moves inward leave the matrix in `state`. */
static int move(tile_matrix *m, const void *a, int64_t lda, direction way, matrix_state state) {
    if (!m)
        return tl_fail(-1, "matrix is NULL");
    call c;
    tl_matrix_call(&c, m);
    operand array = tl_take_triangle(&c, "a", a, lda);
    if (c.status)
        return c.status;
    if (way == OUTWARD && m->state == MATRIX_EMPTY)
        return tl_fail(TILE_ERROR_STATE, "the matrix holds nothing: load or fill it first");
    int status = copy(&c, m, array, way);
    if (way == INWARD)
        m->state = status ? MATRIX_EMPTY : state;
    return status;
}

int tile_matrix_load(tile_matrix *m, const void *a, int64_t lda) {
    return move(m, a, lda, INWARD, MATRIX_FILLED);
}

int tile_matrix_load_factor(tile_matrix *m, const void *a, int64_t lda) {
    return move(m, a, lda, INWARD, MATRIX_FACTORED);
}

int tile_matrix_read(tile_matrix *m, void *a, int64_t lda) {
    return move(m, a, lda, OUTWARD, MATRIX_EMPTY);
}

typedef struct {
    int device;
    void *queue;
} fill_site;

static _Thread_local fill_site current_site = {TILE_DEVICE_HOST, NULL};

int tile_current_device(void) {
    return current_site.device;
}

void *tl_current_queue(void) {
    return current_site.queue;
}

typedef struct {
    tile_fill_function function;
    void *user;
    bool upper;
} user_function;

static int fill_block(int device, void *queue, int64_t row, int64_t col, view block,
                      void *argument) {
    const user_function *f = argument;
    /* The library sees an upper triangle transposed. */
    int64_t corner[] = {row, col}, extent[] = {block.rows, block.cols};
    fill_site outer = current_site;
    current_site = (fill_site){device, queue};
    int result = f->function(corner[f->upper], corner[!f->upper], extent[f->upper],
                             extent[!f->upper], block.data, block.ld, f->user);
    current_site = outer;
    if (!result)
        return 0;
    return tl_fail(TILE_ERROR_CALLBACK,
                   "the fill function returned %d for the block at row %" PRId64
                   ", column %" PRId64,
                   result, corner[f->upper], corner[!f->upper]);
}

/* A matrix that is kept on the host is filled on the devices too, a window at a time, so that a
 * function which only launches kernels serves at every size. */
static int fill(const tile_matrix *m, user_function *f) {
    call c;
    tl_matrix_call(&c, m);
    operand own = tl_written(tl_matrix_operand(m));
    int status = tl_context_settings(c.context, &c.settings);
    return status ? status
                  : tl_run(&c, &(request){&tl_fill_algorithm,
                                          &(filler){fill_block, f},
                                          {own},
                                          own.storage ? FALL_BACK_NEVER : FALL_BACK_FOR_MEMORY,
                                          .any_size = true});
}

int tile_matrix_fill(tile_matrix *m, tile_fill_function function, void *user) {
    if (!m || !function)
        return m ? tl_fail(-2, "fill is NULL") : tl_fail(-1, "matrix is NULL");
    int status = fill(m, &(user_function){function, user, m->upper});
    m->state = status ? MATRIX_EMPTY : MATRIX_FILLED;
    return status;
}
