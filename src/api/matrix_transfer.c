/* tile_matrix: getting entries in and out. */
#include "api/matrix.h"

#include <inttypes.h>

/* Copies to or from `own`, which must be a tile_matrix's operand or a block of one. */
static int copy(call *c, operand own, operand other, direction way) {
    if (view_is_empty(own.array))
        return 0;
    if (!tl_is_kept_on_devices(own))
        return way == INWARD ? tl_copy_now(own, other) : tl_copy_now(other, own);
    own.written = way == INWARD;
    other.written = way == OUTWARD;
    int status = tl_context_settings(c->context, &c->settings);
    transfer_args how = {way == INWARD, own.triangle};
    return status ? status
                  : tl_run(c, &(request){&tl_copy_algorithm, &how, .operands = {own, other}});
}

/* A block has a rectangle below the diagonal, then a trapezoid that starts on it. */
int tl_copy_block(call *c, operand whole, int64_t row, int64_t col, operand block, direction way) {
    const int64_t end = row + block.array.rows, right = min64(end, col + block.array.cols),
                  cut = max64(col, min64(row, right));
    const range rows[] = {{row, end}, {max64(row, cut), end}}, cols[] = {{col, cut}, {cut, right}};
    int status = 0;
    for (int i = 0; i < 2 && !status; i++)
        if (range_length(rows[i]) > 0 && range_length(cols[i]) > 0)
            status = copy(c, tl_block_of(whole, rows[i], cols[i], i),
                          tl_block_of(block, (range){rows[i].begin - row, end - row},
                                      (range){cols[i].begin - col, cols[i].end - col}, i),
                          way);
    return status;
}

/* Loads or reads the whole triangle. A load leaves the matrix in `state`. */
static int move(tile_matrix *m, const void *a, int64_t lda, direction way, matrix_state state) {
    call c;
    if (!tl_matrix_start(&c, m))
        return c.status;
    operand array = tl_take_triangle(&c, "a", a, lda);
    tl_matrix_require(&c, m, way == INWARD ? ~0U : HOLDS_ENTRIES);
    if (c.status)
        return c.status;
    int status = copy(&c, tl_matrix_operand(m), array, way);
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

static int move_block(tile_matrix *m, const int64_t given[4], const void *a, int64_t lda,
                      direction way) {
    static const char *const names[] = {"row", "col", "rows", "cols"};
    call c;
    if (!tl_matrix_start(&c, m))
        return c.status;
    for (int i = 0; i < 4; i++) {
        tl_take_count(&c, names[i], given[i]);
        if (!c.status && given[i] + (i < 2 ? 0 : given[i - 2]) > m->shape.rows)
            tl_refuse(&c, "%s is %" PRId64 ": the block must lie in the matrix, of order %" PRId64,
                      names[i], given[i], m->shape.rows);
    }
    tl_set_order(&c, given[2]);
    operand block = tl_take_columns(&c, "a", a, lda, given[3]);
    tl_matrix_require(&c, m, way == INWARD ? ~0U : HOLDS_ENTRIES);
    if (c.status)
        return c.status;
    int status = tl_copy_block(&c, tl_matrix_operand(m), given[m->upper], given[!m->upper],
                               m->upper ? tl_transposed(block) : block, way);
    if (way == INWARD)
        m->state = status ? MATRIX_EMPTY : MATRIX_FILLED;
    return status;
}

int tile_matrix_load_block(tile_matrix *m, int64_t row, int64_t col, int64_t rows, int64_t cols,
                           const void *a, int64_t lda) {
    return move_block(m, (int64_t[]){row, col, rows, cols}, a, lda, INWARD);
}

int tile_matrix_read_block(tile_matrix *m, int64_t row, int64_t col, int64_t rows, int64_t cols,
                           void *a, int64_t lda) {
    return move_block(m, (int64_t[]){row, col, rows, cols}, a, lda, OUTWARD);
}

int tile_matrix_copy(tile_matrix *to, tile_matrix *from) {
    call c;
    if (!tl_matrix_start(&c, to))
        return c.status;
    tl_take_like(&c, "from", from, to);
    if (!c.status && from->shape.rows > to->reserved)
        tl_refuse(&c, "from has order %" PRId64 ", and the first matrix room for %" PRId64,
                  from->shape.rows, to->reserved);
    if (!c.status)
        tl_matrix_require(&c, from, HOLDS_ENTRIES);
    if (c.status)
        return c.status;
    to->shape.rows = to->shape.cols = from->shape.rows;
    int status = copy(&c, tl_matrix_operand(to), tl_matrix_operand(from), INWARD);
    to->state = status ? MATRIX_EMPTY : from->state;
    return status;
}

int tile_matrix_shift(tile_matrix *m, double shift) {
    call c;
    if (!tl_matrix_start(&c, m))
        return c.status;
    tl_matrix_require(&c, m, HOLDS_MATRIX);
    if (c.status || shift == 0 || (c.status = tl_context_settings(c.context, &c.settings)))
        return c.status;
    const operand a = tl_written(tl_matrix_operand(m));
    int status =
        tl_run(&c, &(request){&tl_shift_algorithm, &shift, {a}, .fallback = FALL_BACK_NEVER});
    m->state = status ? MATRIX_EMPTY : m->state;
    return status;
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
    bool upper, only_reads;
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
                   "the %s function returned %d for the block at row %" PRId64 ", column %" PRId64,
                   f->only_reads ? "visit" : "fill", result, corner[f->upper], corner[!f->upper]);
}

/* Calls `f` for each block. A matrix that is kept on the host passes through the devices a window
 * at a time, so that a function which only launches kernels serves at every size. */
static int fill(const tile_matrix *m, user_function *f) {
    call c;
    if (!tl_matrix_start(&c, m))
        return c.status;
    operand own = tl_matrix_operand(m);
    own.written = !f->only_reads;
    tl_matrix_require(&c, m, f->only_reads ? HOLDS_ENTRIES : ~0U);
    int status = c.status ? c.status : tl_context_settings(c.context, &c.settings);
    filler how = {fill_block, f, f->only_reads};
    const fallback_rule fallback =
        tl_is_kept_on_devices(own) ? FALL_BACK_NEVER : FALL_BACK_FOR_MEMORY;
    const request asked = {&tl_fill_algorithm, &how, {own}, fallback, .any_size = true};
    return status ? status : tl_run(&c, &asked);
}

int tile_matrix_fill(tile_matrix *m, tile_fill_function function, void *user) {
    if (!m || !function)
        return m ? tl_fail(-2, "fill is NULL") : tl_fail(-1, "matrix is NULL");
    int status = fill(m, &(user_function){function, user, m->upper, false});
    m->state = status ? MATRIX_EMPTY : MATRIX_FILLED;
    return status;
}

int tile_matrix_visit(tile_matrix *m, tile_fill_function function, void *user) {
    if (!m || !function)
        return m ? tl_fail(-2, "visit is NULL") : tl_fail(-1, "matrix is NULL");
    return fill(m, &(user_function){function, user, m->upper, true});
}
