#include "core/envelope.h"

view tl_sheared(const envelope *e, int64_t row, int64_t col, heading down, heading across,
                view shape) {
    shape.type = e->type;
    shape.ld = max64(1, shape.row_major ? shape.cols : shape.rows);
    if (view_is_empty(shape))
        return shape;
    const lattice *l = &e->parts[pattern_part(&e->pattern, row, col)];
    const heading to_next_line = shape.row_major ? down : across;
    shape.data = lattice_entry(l, &e->pattern, e->type, row, col);
    if (view_lines(shape) > 1)
        shape.ld = to_next_line.rows * l->row_step + to_next_line.cols * l->col_step;
    return shape;
}

view tl_rectangle(const envelope *e, range rows, range cols) {
    return tl_sheared(e, rows.begin, cols.begin, DOWN, ACROSS,
                      (view){.rows = range_length(rows),
                             .cols = range_length(cols),
                             .row_major = e->layout == BY_ROWS});
}

view tl_envelope_diagonal(const envelope *e, range cols) {
    return tl_sheared(e, cols.begin, cols.begin, ALONG_DIAGONAL, ACROSS,
                      (view){.rows = range_length(cols), .cols = 1, .row_major = true});
}

static int64_t rows_of(const pattern *p, range cols) {
    return pattern_reach(p, cols) - cols.begin + range_length(pattern_border(p, cols));
}

/* The lines of a band are short, so each may start before the last would end. */
static int64_t packed_leading(const envelope *like, range cols) {
    const pattern *p = &like->pattern;
    const int64_t length = like->layout == BY_ROWS ? range_length(cols) : rows_of(p, cols);
    return p->block ? length : like->layout == BY_ROWS ? min64(length, p->kd) : p->kd;
}

envelope tl_packed_columns(const envelope *like, range cols, char *data, location place) {
    const pattern *p = &like->pattern;
    const int64_t width = range_length(cols), ld = packed_leading(like, cols);
    const bool row_major = like->layout == BY_ROWS;
    envelope packed = {*p, .place = place, like->type, like->layout};
    for (int part = 0; part < ENVELOPE_PARTS; part++) {
        const int64_t skipped = part == PART_BORDER ? p->n - pattern_reach(p, cols) : 0;
        packed.parts[part] = lattice_at(data, row_major, ld, cols.begin + skipped, cols.begin);
    }
    if (like->layout == BY_DIAGONALS)
        packed.parts[PART_DIAGONAL] = (lattice){data, -cols.begin, width, 1 - width, 0};
    else if (like->layout == BY_DIAGONALS_INWARDS)
        packed.parts[PART_DIAGONAL] =
            (lattice){data, p->kd * width - cols.begin, -width, 1 + width, 0};
    return packed;
}

int64_t tl_packed_bytes(const envelope *like, range cols) {
    const pattern *p = &like->pattern;
    const int64_t width = range_length(cols), rows = rows_of(p, cols);
    const int64_t entries = like->layout == BY_ROWS
                                ? (rows - 1) * packed_leading(like, cols) + width
                                : width * (p->block ? rows : p->kd + 1);
    return entries * element_size(like->type);
}

int64_t tl_column_bytes(const envelope *like) {
    const pattern *p = &like->pattern;
    const int64_t entries =
        p->block ? 2 * p->block + p->border : 1 + p->kd * (like->layout == BY_ROWS ? 2 : 1);
    return entries * element_size(like->type);
}
