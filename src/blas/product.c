#include "blas/product.h"

#include "blas/blas.h"
#include "blas/emulation/emulation.h"
#include "core/arena.h"
#include "core/tuning.h"
#include "matrix/copy.h"

#include <math.h>

static int devices_of(const job *j) {
    return (int)max64(1, j->graph.devices);
}

int tl_right_buffer(queue_id queue, int64_t step) {
    /* The critical path never waits for a buffer that bulk work reads. */
    return queue < QUEUE_BULK ? BULK_QUEUES : (int)((queue + step) % BULK_QUEUES);
}

int tl_left_buffer(queue_id queue, int64_t step) {
    return BULK_QUEUES + (int)((queue + step) % BULK_QUEUES);
}

int64_t tl_buffer_order(const job *j, element type) {
    int64_t entries = j->plan.transient.buffer / element_size(type);
    return round_down((int64_t)sqrt((double)entries), LINE_STEP);
}

int64_t tl_buffer_bytes(const job *j, element type, int64_t depth, int64_t budget) {
    int64_t nb = round_up(j->plan.nb, LINE_STEP), row = nb * element_size(type);
    depth = min64(min64(round_up(depth, LINE_STEP), DEEPEST_BUFFER), budget / row);
    return round_up(row * max64(nb, round_down(depth, LINE_STEP)), ALIGNMENT);
}

void tl_fetch(job *j, view local[MAX_DEVICES], matrix m, matrix beside, int buffer,
              queue_id queue) {
    view copies[MAX_DEVICES] = {0};
    int holder = tl_sole_device(m);
    bool any = false;
    for (int d = 0; d < devices_of(j); d++) {
        local[d] = d == holder ? tl_view(m) : (view){0};
        if (d == holder || view_is_empty(tl_local(beside, d)))
            continue;
        local[d] = copies[d] = tl_on_device_at(j, tl_buffer(j, buffer), m.shape, d).shape;
        any = true;
    }
    if (any)
        tl_replicate(j, copies, m, queue);
}

void tl_broadcast(job *j, view local[MAX_DEVICES], matrix m, matrix beside) {
    tl_fetch(j, local, m, beside, 0, QUEUE_BULK);
}

/* Copies rows of a factor, each to the device that has that row of `c`. */
static matrix fetch_rows(job *j, matrix rows, matrix c, int buffer, queue_id queue) {
    int device = tl_sole_device(c);
    matrix copy = device == NO_DEVICE
                      ? tl_distributed_at(j, tl_buffer(j, buffer), rows.shape, c.first)
                      : tl_on_device_at(j, tl_buffer(j, buffer), rows.shape, device);
    tl_copy_piece(j, copy, rows, rows.shape.cols, queue);
    return copy;
}

/* The width of a product that costs as much as one with this result. */
static int64_t mean_width(const product *p, view c) {
    return p->hermitian ? ceil_div(c.cols, 2) : c.cols;
}

static bool emulates_unpacked(const job *j, const product *p, view c, int64_t depth) {
    return !p->native && !p->a_packed && p->queue >= QUEUE_BULK &&
           tl_can_measure(j, c.rows + c.cols) && tl_emulates(j, c.rows, mean_width(p, c), depth);
}

/* Returns how many of a's columns were taken. */
static int64_t emulate(job *j, const product *p, int device, view c, view a, view b) {
    const int64_t taken = tl_emulate_unpacked(j, p, device, c, a, view_adjoint(b));
    tl_note_verdict(j, taken < a.cols, c.rows, mean_width(p, c), a.cols);
    return taken;
}

static void multiply(job *j, const product *p, int device, view c, view a, view b) {
    const int64_t taken =
        !p->hermitian && emulates_unpacked(j, p, c, a.cols) ? emulate(j, p, device, c, a, b) : 0;
    if (taken == a.cols)
        return;
    a = view_cols(a, taken, a.cols - taken);
    b = view_rows(b, taken, a.cols);
    const tf32_mode tf32 = p->hermitian ? j->plan.arithmetic.tf32 : TF32_NONE;
    const view top_rows = view_adjoint(b);
    int64_t top =
        p->hermitian && device == tl_sole_device(tl_rows(p->c, (range){0, 1})) ? c.cols : 0;
    if (top) {
        /* The diagonal tile goes apart, so that nothing falls above the diagonal. A lossy factor is
         * in memory of our own, where that does no harm. */
        const view tile = view_rows(c, 0, top);
        tl_submit(&j->graph, device, p->queue < QUEUE_BULK ? QUEUE_FACTOR : QUEUE_DIAGONAL,
                  tf32 == TF32_LOSSY
                      ? &(task){KERNEL_GEMM, .gemm = {tile, top_rows, top_rows, -1, .tf32 = tf32}}
                      : &(task){KERNEL_HERK, .herk = {tile, top_rows, tf32}});
    }
    tl_submit(&j->graph, device, p->queue,
              &(task){KERNEL_GEMM,
                      .gemm = {view_rows(c, top, c.rows - top), view_rows(a, top, a.rows - top),
                               top_rows, p->alpha, p->overwrite && !taken, tf32}});
}

typedef struct {
    int64_t rows, cols, depth;
} steps;

int64_t tl_lines_in_buffer(const job *j, element type, int64_t length) {
    return round_down(j->plan.transient.buffer / element_size(type) / round_up(length, LINE_STEP),
                      LINE_STEP);
}

/* The largest pieces whose fetched factors fit the buffers. Wide ones fetch `a` least often. */
static steps steps_for(const job *j, const product *p, bool fetches_a, bool fetches_b) {
    element type = p->c.shape.type;
    steps s = {p->c.shape.rows, p->c.shape.cols, p->a.shape.cols};
    int64_t shallow = min64(min64(s.depth, SHALLOWEST_FETCH), tl_buffer_order(j, type));
    if (fetches_b) {
        s.cols = min64(s.cols, tl_lines_in_buffer(j, type, shallow));
        s.depth = min64(s.depth, tl_lines_in_buffer(j, type, s.cols));
    }
    if (fetches_a) {
        s.depth = min64(s.depth, max64(shallow, tl_lines_in_buffer(j, type, s.rows)));
        s.rows = min64(s.rows, tl_lines_in_buffer(j, type, s.depth));
    }
    return s;
}

static range step_at(int64_t begin, int64_t step, int64_t end) {
    return (range){begin, min64(end, begin + step)};
}

static void multiply_own_rows(job *j, const product *p, matrix c, matrix a, const view b[]) {
    for (int d = 0; d < devices_of(j); d++)
        if (!view_is_empty(tl_local(c, d)))
            multiply(j, p, d, tl_local(c, d), tl_local(a, d), b[d]);
}

/* cuBLAS has its widest kernel in double precision only for a product with a transposed factor. So
 * a device with many rows of c turns its copy of b, in the buffer that `a` does not need. */
static void turn_fetched(job *j, const product *p, view b[]) {
    const view c = p->c.shape;
    if (c.type != ELEMENT_D || p->c.parts < 2 || tl_sole_device(p->c) != NO_DEVICE ||
        p->hermitian || p->queue < QUEUE_BULK || p->a.shape.row_major != c.row_major ||
        p->b.shape.row_major != c.row_major)
        return;
    for (int d = 0; d < j->graph.devices; d++) {
        view shape = b[d];
        shape.row_major = !c.row_major;
        if (tl_local(p->c, d).rows < j->tuning->fewest_shared_tiles * j->plan.nb ||
            shape.cols < j->plan.nb)
            continue;
        const matrix turned =
            tl_on_device_at(j, tl_buffer(j, tl_left_buffer(p->queue, 0)), shape, d);
        b[d] = tl_copy_as_stored(j, d, p->queue, turned.shape, b[d], 1, TAKE_ALL);
    }
}

/* Each device computes its own rows of c. */
static void multiply_where_c_is(job *j, product p) {
    const view c = p.c.shape;
    bool fetches_a = !tl_rows_aligned(p.a, p.c);
    steps s =
        steps_for(j, &p, fetches_a,
                  tl_sole_device(p.b) == NO_DEVICE || tl_sole_device(p.b) != tl_sole_device(p.c));
    bool emulated = p.a_packed && tl_packs(j->plan.arithmetic);
    if (emulated)
        s.depth = round_down(s.depth, j->plan.nb);
    int64_t a_fetches = 0, b_fetches = 0;
    for (range k = {0}; k.end < p.a.shape.cols && !j->graph.status; p.overwrite = false) {
        k = step_at(k.end, s.depth, p.a.shape.cols);
        for (range cols = {0}; cols.end < c.cols;) {
            view b[MAX_DEVICES] = {0};
            cols = step_at(cols.end, s.cols, c.cols);
            tl_fetch(j, b, tl_submatrix(p.b, k, cols), p.c,
                     tl_right_buffer(p.queue, p.hermitian ? 0 : b_fetches++), p.queue);
            if (emulated)
                tl_emulate(j, &p, k, b);
            else if (!fetches_a)
                turn_fetched(j, &p, b);
            for (range rows = {0}; !emulated && rows.end < c.rows;) {
                rows = step_at(rows.end, s.rows, c.rows);
                matrix out = tl_submatrix(p.c, rows, cols), a = tl_submatrix(p.a, rows, k);
                if (fetches_a)
                    a = fetch_rows(j, a, out, tl_left_buffer(p.queue, a_fetches++), p.queue);
                multiply_own_rows(j, &p, out, a, b);
            }
        }
    }
}

/* Each device sums over the columns of a that it holds, and only those sums travel. */
static void sum_where_a_is(job *j, product p) {
    int target = tl_sole_device(p.c);
    for (int later = 0; later < j->graph.devices; later++) {
        int d = (target + later) % j->graph.devices;
        view a = tl_local(p.a, d), b = tl_local(p.b, d);
        if (view_is_empty(a))
            continue;
        if (d == target) {
            multiply(j, &p, d, tl_view(p.c), a, b);
        } else {
            matrix sum = tl_on_device_at(j, tl_buffer(j, tl_left_buffer(p.queue, 0)), p.c.shape, d);
            view arrived[MAX_DEVICES];
            product partial = p;
            partial.overwrite = true;
            multiply(j, &partial, d, sum.shape, a, b);
            tl_fetch(j, arrived, sum, p.c, tl_right_buffer(p.queue, 0), p.queue);
            tl_submit(&j->graph, target, p.queue,
                      &(task){KERNEL_ADD, .add = {tl_view(p.c), arrived[target], ONE,
                                                  .overwrite = p.overwrite}});
        }
        p.overwrite = false;
    }
}

static void multiply_where_a_is(job *j, product p) {
    const matrix c = p.c, a = p.a, b = p.b;
    int64_t height = min64(c.shape.rows, tl_buffer_order(j, c.shape.type));
    int64_t width = tl_lines_in_buffer(j, c.shape.type, height);
    for (int64_t row = 0; row < c.shape.rows; row += height)
        for (int64_t col = 0; col < c.shape.cols; col += width) {
            range rows = step_at(row, height, c.shape.rows),
                  cols = step_at(col, width, c.shape.cols);
            p.c = tl_submatrix(c, rows, cols);
            p.a = tl_rows(a, rows);
            p.b = tl_columns(b, cols);
            sum_where_a_is(j, p);
        }
}

static void multiply_generally(job *j, product p) {
    if (p.c.by_columns)
        p = (product){tl_transpose(p.c), tl_transpose(p.b), tl_transpose(p.a), p.alpha,
                      p.overwrite,       .queue = p.queue,  .native = p.native};
    bool a_stays = p.a.by_columns && tl_sole_device(p.c) != NO_DEVICE &&
                   tl_rows_aligned(p.b, tl_transpose(p.a));
    (a_stays ? multiply_where_a_is : multiply_where_c_is)(j, p);
}

/* Computes the whole square in a buffer and adds its triangle, for what HERK cannot do. */
static void multiply_through_tile(job *j, product p) {
    matrix c = p.c;
    int device = tl_sole_device(c);
    p.c = tl_on_device_at(j, tl_tile_buffer(j, p.queue), c.shape, device);
    multiply_generally(j, (product){p.c, p.a, p.b, p.alpha, true, .queue = p.queue});
    tl_submit(&j->graph, device, p.queue,
              &(task){KERNEL_ADD, .add = {tl_view(c), p.c.shape, ONE, TAKE_HERMITIAN,
                                          .overwrite = p.overwrite}});
}

bool tl_emulates_whole(const job *j, const product *p) {
    const int device = tl_sole_device(p->c);
    return emulates_unpacked(j, p, p->c.shape, p->a.shape.cols) && device != NO_DEVICE &&
           tl_sole_device(p->a) == device && tl_sole_device(p->b) == device;
}

product tl_emulate_whole(job *j, product p) {
    if (!tl_emulates_whole(j, &p))
        return p;
    const range rest = {
        emulate(j, &p, tl_sole_device(p.c), tl_view(p.c), tl_view(p.a), tl_view(p.b)),
        p.a.shape.cols};
    p.a = tl_columns(p.a, rest);
    p.b = tl_rows(p.b, rest);
    p.overwrite &= !rest.begin;
    p.native = true;
    return p;
}

static void multiply_within_strips(job *j, product p) {
    p = tl_emulate_whole(j, p);
    if (!p.a.shape.cols)
        return;
    if (p.b_packed && tl_packs(j->plan.arithmetic))
        tl_emulate_packed(j, &p);
    else if (p.hermitian &&
             (!p.herk || p.a.shape.row_major != p.c.shape.row_major || !tl_rows_aligned(p.a, p.c)))
        multiply_through_tile(j, p);
    else
        multiply_generally(j, p);
}

void tl_product(job *j, product p) {
    if (j->graph.status || view_is_empty(p.c.shape))
        return;
    if (!tl_is_in_strips(p.c)) {
        multiply_within_strips(j, p);
        return;
    }
    /* New rows of a matrix in strips are solved for as their transpose. */
    for (range rows = {0}; rows.end < p.c.shape.rows;) {
        rows = (range){rows.end, tl_strip_end(tl_transpose(p.c), rows.end)};
        product part = p;
        part.c = tl_rows(p.c, rows);
        part.a = tl_rows(p.a, rows);
        multiply_within_strips(j, part);
    }
}

void tl_gemm(job *j, double alpha, matrix a, matrix b, matrix c) {
    tl_product(j, (product){c, a, b, alpha, .queue = QUEUE_BULK});
}
