/* Work that reads each entry of a Hermitian matrix's triangle once. */
#include "blas/blocking.h"

/* The matrix, or for one in host memory the places that its rows would have. */
static matrix holders_of(const job *j, matrix a) {
    return a.device == NO_DEVICE ? tl_distributed_at(j, 0, a.shape, 0) : a;
}

/* Steps through `a` by rows, and fetches each block to where `beside` has those rows. */
static bool next_block(job *j, matrix a, matrix beside, lower_block *b) {
    bool fetches = !tl_rows_aligned(a, beside);
    if (b->cols.end == min64(b->rows.end, a.shape.cols)) {
        b->rows = tl_row_run(beside, b->rows.end);
        if (fetches)
            b->rows.end = min64(b->rows.end, b->rows.begin + tl_buffer_order(j, a.shape.type));
        if (b->rows.begin < a.shape.cols)
            b->rows.end = min64(b->rows.end, tl_strip_end(a, b->rows.begin));
        b->cols.end = 0;
    }
    if (!range_length(b->rows) || j->graph.status)
        return false;
    int64_t width =
        fetches ? tl_lines_in_buffer(j, a.shape.type, range_length(b->rows)) : INT32_MAX;
    int64_t left = min64(b->rows.begin, tl_strip_end(a, b->cols.end));
    b->cols = b->cols.end < left ? (range){b->cols.end, min64(left, b->cols.end + width)} : b->rows;
    matrix place = tl_submatrix(beside, b->rows, b->cols);
    view local[MAX_DEVICES];
    tl_fetch(j, local, tl_submatrix(a, b->rows, b->cols), place,
             tl_right_buffer(QUEUE_BULK, b->count++), QUEUE_BULK);
    b->device = tl_sole_device(place);
    b->entries = local[b->device];
    return true;
}

bool tl_next_lower_block(job *j, matrix a, lower_block *b) {
    return next_block(j, a, holders_of(j, a), b);
}

static view rows_on(const job *j, view v, range rows, int device) {
    return view_rows(tl_peer_view(j, v, device), rows.begin, range_length(rows));
}

typedef struct {
    matrix a;
    view scales;
} scaling;

static void scale_columns(job *j, matrix out, int64_t first, const void *arguments) {
    const scaling *s = arguments;
    matrix a =
        tl_submatrix(s->a, (range){first, s->a.shape.rows}, (range){first, first + out.shape.cols});
    view scales = view_rows(s->scales, first, out.shape.rows);
    for (lower_block b = {0}; next_block(j, a, out, &b);)
        tl_launch(
            j, b.device,
            &(task){KERNEL_ADD,
                    .add = {tl_view(tl_submatrix(out, b.rows, b.cols)), b.entries, ONE,
                            b.cols.begin == b.rows.begin ? TAKE_HERMITIAN : TAKE_ALL,
                            .overwrite = true, .row_scales = rows_on(j, scales, b.rows, b.device),
                            .col_scales = rows_on(j, scales, b.cols, b.device)}});
}

void tl_scale_hermitian(job *j, matrix out, matrix a, view scales) {
    tl_by_windows(j, out, LOWER_RESULT, scale_columns, &(scaling){a, scales});
}

/* y -= a x, or y += |a| x. */
typedef struct {
    bool magnitudes;
    view y, x;
} matrix_vector;

static void add_block(job *j, matrix_vector p, int device, view block, range rows, range cols) {
    const bool general = rows.begin != cols.begin;
    const view y = rows_on(j, p.y, rows, device), x = rows_on(j, p.x, cols, device);
    if (p.magnitudes)
        tl_launch(j, device, &(task){KERNEL_ROW_SUMS, .row_sums = {y, block, x, general}});
    else if (general)
        tl_product(j, (product){tl_held_by(y, device), tl_held_by(block, device),
                                tl_held_by(x, device), -1, .queue = QUEUE_BULK});
    else
        tl_launch(j, device, &(task){KERNEL_HEMM, .hemm = {y, block, x}});
}

/* Reads each block once, for its own rows and its mirror image's. Each device keeps its own sum. */
static void multiply(job *j, matrix_vector p, matrix a, char *arrival) {
    matrix beside = holders_of(j, a);
    view copies[MAX_DEVICES] = {0};
    for (int d = 1; d < beside.parts; d++) {
        copies[d] = tl_peer_view(j, p.x, d);
        tl_launch(j, d, &(task){KERNEL_ZERO, .zero = tl_peer_view(j, p.y, d)});
    }
    if (beside.parts > 1)
        tl_replicate(j, copies, tl_held_by(p.x, 0), QUEUE_BULK);
    for (lower_block b = {0}; next_block(j, a, beside, &b);) {
        add_block(j, p, b.device, b.entries, b.rows, b.cols);
        if (b.rows.begin != b.cols.begin)
            add_block(j, p, b.device, view_adjoint(b.entries), b.cols, b.rows);
    }
    view arrived = p.y;
    arrived.data = arrival;
    for (int d = 1; d < beside.parts; d++) {
        tl_copy(j, tl_held_by(arrived, 0), tl_held_by(tl_peer_view(j, p.y, d), d), false);
        tl_launch(j, 0, &(task){KERNEL_ADD, .add = {p.y, arrived, .alpha = ONE}});
    }
}

void tl_hemv(job *j, matrix a, view x, view y, char *arrival) {
    multiply(j, (matrix_vector){false, y, x}, a, arrival);
}

void tl_row_sums(job *j, matrix a, view x, view y, char *arrival) {
    tl_launch(j, 0, &(task){KERNEL_ZERO, .zero = y});
    multiply(j, (matrix_vector){true, y, x}, a, arrival);
}
