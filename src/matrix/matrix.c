#include "matrix/matrix.h"

#include "core/arena.h"

matrix tl_array(view entries, location place) {
    return (matrix){entries, {entries.data}, 1, INT32_MAX, .place = place, .device = NO_DEVICE};
}

matrix tl_held_by(view entries, int device) {
    matrix m = tl_array(entries, (location){MEMORY_DEVICE, NULL, 0});
    m.device = device;
    m.owner = OF_JOB;
    return m;
}

static int64_t held_by(const matrix *m, int part, int64_t count) {
    if (m->parts == 1)
        return count;
    return deal_count(&m->deal, m->first + count, m->block, part) -
           deal_count(&m->deal, m->first, m->block, part);
}

static int64_t tallest_part(const matrix *m) {
    int64_t rows = 0;
    for (int part = 0; part < m->parts; part++)
        rows = max64(rows, held_by(m, part, m->shape.rows));
    return rows;
}

matrix tl_distributed(view shape, int parts, deal dealt, int64_t block, int64_t first) {
    matrix m = {shape, .parts = parts, .block = block, .first = first, .deal = dealt};
    m.place.kind = MEMORY_DEVICE;
    m.shape.data = NULL;
    m.shape.ld = round_up(max64(1, shape.row_major ? shape.cols : tallest_part(&m)), LINE_STEP);
    return m;
}

matrix tl_undistributed(view shape, int64_t block) {
    return tl_distributed(shape, 1, (deal){0}, block, 0);
}

static int64_t rectangle_bytes(const matrix *m) {
    int64_t lines = m->shape.row_major ? tallest_part(m) : m->shape.cols;
    return round_up(lines * view_pitch(m->shape), ALIGNMENT);
}

/* The strip that starts at column `col`, with no data. */
static matrix strip_at(const matrix *m, int64_t col) {
    view shape = m->strips.transposed ? view_transpose(m->shape) : m->shape;
    shape.rows = m->strips.order - col;
    shape.cols = min64(shape.rows, m->strips.width);
    return tl_distributed(shape, m->parts, m->deal, m->block, col);
}

static int64_t bytes_before(const matrix *m, int64_t col) {
    int64_t bytes = 0;
    for (int64_t earlier = 0; earlier < col; earlier += m->strips.width) {
        const matrix strip = strip_at(m, earlier);
        bytes += rectangle_bytes(&strip);
    }
    return bytes;
}

int64_t tl_part_bytes(matrix m) {
    return tl_is_in_strips(m) ? bytes_before(&m, m.strips.order) : rectangle_bytes(&m);
}

matrix tl_in_strips(matrix square, int64_t width) {
    if (width < square.shape.rows)
        square.strips = (strips){width, .order = square.shape.rows};
    return square;
}

static void move_data(matrix *m, int64_t rows, int64_t cols) {
    for (int part = 0; part < m->parts; part++) {
        int64_t row = m->by_columns ? rows : held_by(m, part, rows);
        int64_t col = m->by_columns ? held_by(m, part, cols) : cols;
        m->shape.data = m->data[part];
        m->data[part] = m->shape.data ? view_at(m->shape, row, col) : NULL;
    }
}

/* Makes an ordinary matrix of one that has come to lie within a strip. */
static void leave_strips(matrix *m) {
    const strips s = m->strips;
    const int64_t begin = round_down(s.col, s.width), offset = bytes_before(m, begin);
    matrix strip = strip_at(m, begin);
    for (int part = 0; part < m->parts; part++)
        strip.data[part] = m->data[part] ? m->data[part] + offset : NULL;
    if (!view_is_empty(m->shape))
        move_data(&strip, s.row - begin, s.col - begin);
    for (int part = 0; part < m->parts; part++)
        m->data[part] = strip.data[part];
    m->shape.ld = strip.shape.ld;
    m->strips = (strips){0};
}

matrix tl_submatrix(matrix m, range rows, range cols) {
    m.shape.rows = range_length(rows);
    m.shape.cols = range_length(cols);
    if (tl_is_in_strips(m)) {
        const range own = m.strips.transposed ? rows : cols;
        m.strips.row += (m.strips.transposed ? cols : rows).begin;
        m.strips.col += own.begin;
        if (view_is_empty(m.shape) ||
            m.strips.col % m.strips.width + range_length(own) <= m.strips.width)
            leave_strips(&m);
    } else if (!view_is_empty(m.shape)) {
        move_data(&m, rows.begin, cols.begin);
    }
    m.first += m.by_columns ? cols.begin : rows.begin;
    m.shape.data = m.data[0];
    return m;
}

matrix tl_transpose(matrix m) {
    m.shape = view_transpose(m.shape);
    m.by_columns = m.parts > 1 && !m.by_columns;
    m.upper = !m.upper;
    m.strips.transposed = !m.strips.transposed;
    if (m.graded)
        m.graded = m.graded == GRADED_ROWS ? GRADED_COLUMNS : GRADED_ROWS;
    return m;
}

matrix tl_adjoint(matrix m) {
    m.shape.conjugate = !m.shape.conjugate;
    return tl_transpose(m);
}

view tl_part(matrix m, int part) {
    view entries = m.shape;
    int64_t *extent = m.by_columns ? &entries.cols : &entries.rows;
    *extent = held_by(&m, part, *extent);
    entries.data = m.data[part];
    return entries;
}

view tl_local(matrix m, int device) {
    bool holds = m.device != NO_DEVICE && device >= m.device && device < m.device + m.parts;
    return holds ? tl_part(m, device - m.device) : (view){0};
}

static range run_from(const matrix *m, bool distributed, int64_t begin, int64_t end) {
    if (m->parts == 1 || !distributed)
        return (range){begin, end};
    return (range){begin, min64(end, round_down(m->first + begin, m->block) + m->block - m->first)};
}

static int64_t end_of_strip(const strips *s, bool crossed, int64_t begin, int64_t end) {
    return s->width && crossed ? min64(end, begin + s->width - (s->col + begin) % s->width) : end;
}

int64_t tl_strip_end(matrix m, int64_t col) {
    return end_of_strip(&m.strips, !m.strips.transposed, col, m.shape.cols);
}

range tl_row_run(matrix m, int64_t row) {
    return run_from(&m, !m.by_columns, row,
                    end_of_strip(&m.strips, m.strips.transposed, row, m.shape.rows));
}

range tl_column_run(matrix m, int64_t col) {
    return run_from(&m, m.by_columns, col, tl_strip_end(m, col));
}

range tl_diagonal_run(matrix m, int64_t index) {
    return (range){index, min64(tl_row_run(m, index).end, tl_column_run(m, index).end)};
}

int tl_sole_part(matrix m) {
    int64_t extent = m.by_columns ? m.shape.cols : m.shape.rows;
    if (m.parts == 1)
        return 0;
    return run_from(&m, true, 0, extent).end < extent ? -1 : deal_owner(&m.deal, m.first / m.block);
}

int tl_sole_device(matrix m) {
    int part = tl_sole_part(m);
    return part < 0 || m.device == NO_DEVICE ? NO_DEVICE : m.device + part;
}

bool tl_rows_aligned(matrix a, matrix b) {
    if (tl_sole_device(b) != NO_DEVICE)
        return tl_sole_device(a) == tl_sole_device(b);
    return a.device != NO_DEVICE && a.parts > 1 && a.parts == b.parts && a.block == b.block &&
           !a.by_columns && !b.by_columns && deals_are_equal(&a.deal, &b.deal) &&
           (a.first - b.first) % (a.block * a.deal.period) == 0;
}
