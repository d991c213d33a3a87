/* tile_matrix: getting entries in and out. */
#include "api/dispatch.h"
#include "api/fork.h"
#include "api/matrix.h"

#include <inttypes.h>

enum { HOST_FILL_WIDTH = 256 };

static int move_on_devices(const tile_matrix *m, operand array, direction way) {
    turn t;
    int status = tl_turn_begin(&t, m->context);
    if (status)
        return status;
    job j = tl_matrix_job(&t, m);
    j.math = MATH_NATIVE;
    j.home = tl_home_of(array, &m->team);
    tl_follow_default_queue(&j, array);
    tiled work;
    tl_job_begin(&work, &j);
    if (tl_going(&work) && tl_next_window(&work)) {
        for (range panel = tl_panel_at(&work, 0); way == INWARD && range_length(panel);
             panel = tl_panel_at(&work, panel.end))
            tl_load(&work, panel);
        work.confirmed = way == OUTWARD ? tl_order(&work) : 0;
        tl_settle(&work, work.confirmed);
    }
    status = tl_turn_end_job(&t, &work, &j);
    tl_turn_end(&t);
    return status;
}

int tl_matrix_move(const tile_matrix *m, operand array, direction way) {
    operand own = tl_matrix_operand(m);
    if (m->shape.data)
        return way == INWARD ? tl_copy_now(own, array) : tl_copy_now(array, own);
    if (!is_on_device(array.place) || tl_holder(&m->team, array.place) >= 0)
        return move_on_devices(m, array, way);
    /* The array is on a device that holds no part of the matrix. */
    operand copy;
    int status = tl_borrow(array, &copy);
    if (status)
        return status;
    status = move_on_devices(m, copy, way);
    int returned = tl_give_back(array, copy, !status && way == OUTWARD);
    return status ? status : returned;
}

/* Moves inward leave the matrix in `state`. */
static int move(tile_matrix *m, const void *a, int64_t lda, direction way, matrix_state state) {
    if (!m)
        return tl_fail(-1, "matrix is NULL");
    call c;
    tl_matrix_call(&c, m);
    operand array = tl_take_triangle(&c, a, lda);
    if (c.status)
        return c.status;
    if (way == OUTWARD && m->state == MATRIX_EMPTY)
        return tl_fail(TILE_ERROR_STATE, "the matrix holds nothing: load or fill it first");
    int status = tl_matrix_move(m, array, way);
    if (way == INWARD)
        m->state = status ? MATRIX_EMPTY : state;
    return status;
}

int tile_matrix_load(tile_matrix *matrix, const void *a, int64_t lda) {
    return move(matrix, a, lda, INWARD, MATRIX_FILLED);
}

int tile_matrix_load_factor(tile_matrix *matrix, const void *a, int64_t lda) {
    return move(matrix, a, lda, INWARD, MATRIX_FACTORED);
}

int tile_matrix_read(tile_matrix *matrix, void *a, int64_t lda) {
    return move(matrix, a, lda, OUTWARD, MATRIX_EMPTY);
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
} filler;

static int fill_block(int device, void *queue, int64_t row, int64_t col, view block,
                      void *argument) {
    const filler *f = argument;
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

static int fill_on_host(view a, filler *f) {
    int status = 0;
    for (int64_t col = 0; col < a.cols && !status; col += HOST_FILL_WIDTH) {
        view block = view_block(a, col, col, a.rows - col, min64(HOST_FILL_WIDTH, a.cols - col));
        status = fill_block(TILE_DEVICE_HOST, NULL, col, col, block, f);
    }
    return status;
}

/* A matrix that is kept on the host is filled on the devices too, a window at a time, so that a
 * function which only launches kernels serves at every size. */
static int fill_on_devices(turn *t, const tile_matrix *m, filler *f) {
    job j = tl_matrix_job(t, m);
    if (m->shape.data) {
        j = tl_turn_job(t, tl_turn_team(t, m->shape, NO_DEVICE), m->shape);
        j.home = (home){m->shape, MEMORY_PAGEABLE, 0};
    }
    j.math = MATH_NATIVE;
    tiled work;
    tl_job_begin(&work, &j);
    while (tl_going(&work) && tl_next_window(&work))
        for (range panel = tl_panel_at(&work, work.window.cols.begin); range_length(panel);
             panel = tl_panel_at(&work, panel.end))
            tl_fill(&work, panel, fill_block, f);
    tl_settle(&work, m->shape.cols);
    return tl_turn_end_job(t, &work, &j);
}

static int fill(const tile_matrix *m, filler *f) {
    if (m->shape.data && (tl_in_forked_child() || view_is_empty(m->shape)))
        return fill_on_host(m->shape, f);
    turn t;
    int status = tl_turn_begin(&t, m->context);
    if (status)
        return status;
    if (!t.why_no_device)
        status = fill_on_devices(&t, m, f);
    tl_turn_end(&t);
    if (t.why_no_device && !t.settings.devices.named && !t.settings.fallback)
        return tl_fail(TILE_ERROR_DEVICE, "%s, and TILE_FALLBACK forbids the host",
                       t.why_no_device);
    bool host_can_serve =
        m->shape.data && (t.why_no_device || (status == TILE_ERROR_MEMORY && t.settings.fallback));
    return host_can_serve ? fill_on_host(m->shape, f) : status;
}

int tile_matrix_fill(tile_matrix *matrix, tile_fill_function function, void *user) {
    if (!matrix || !function)
        return matrix ? tl_fail(-2, "fill is NULL") : tl_fail(-1, "matrix is NULL");
    int status = fill(matrix, &(filler){function, user, matrix->upper});
    matrix->state = status ? MATRIX_EMPTY : MATRIX_FILLED;
    return status;
}
