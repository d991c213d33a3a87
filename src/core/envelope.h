/* A lower triangle whose entries are zero outside an envelope: a band, or a block-tridiagonal
 * matrix with a dense border. The rows that a column reaches never end above those of the column
 * before.
 *
 *     x                    D                   D, E, F and T are the four parts. A band has only D.
 *     x x                  E D
 *     x x x                  E D
 *       x x x              F F F T
 *
 * Rows and columns are always counted in the whole matrix. */
#pragma once

#include "core/backend.h"

typedef struct {
    int64_t n;      /* the order without the border */
    int64_t kd;     /* of a band, at most n - 1 */
    int64_t block;  /* the order of the blocks, or 0 for a band */
    int64_t border; /* its rows */
} pattern;

static inline int64_t pattern_order(const pattern *p) {
    return p->n + p->border;
}

/* The end of the rows that columns reach, leaving out the border unless they are the tip's. */
static inline int64_t pattern_reach(const pattern *p, range cols) {
    if (cols.begin >= p->n)
        return pattern_order(p);
    return min64(p->n, p->block ? round_up(cols.end, p->block) + p->block : cols.end + p->kd);
}

/* The first column that reaches a row. */
static inline int64_t pattern_first(const pattern *p, int64_t row) {
    if (row >= p->n)
        return 0;
    return max64(0, p->block ? round_down(row, p->block) - p->block : row - p->kd);
}

/* The border's rows below some columns. The tip has none. */
static inline range pattern_border(const pattern *p, range cols) {
    return (range){cols.begin < p->n ? p->n : pattern_order(p), pattern_order(p)};
}

/* The end of the columns from `col` on that lie in one block, or in the tip. */
static inline int64_t pattern_block_end(const pattern *p, int64_t col) {
    return col >= p->n ? pattern_order(p) : p->block ? round_down(col, p->block) + p->block : p->n;
}

/* Entry (i, j) is `origin` + i `row_step` + j `col_step` entries from `data`, and `block_step` more
 * for each block before column j's. */
typedef struct {
    char *data;
    int64_t origin, row_step, col_step, block_step;
} lattice;

typedef enum { PART_DIAGONAL, PART_BELOW, PART_BORDER, PART_TIP, PARTS } envelope_part;

/* What lies together in memory. Row-major band storage keeps diagonals together. */
typedef enum { BY_COLUMNS, BY_ROWS, BY_DIAGONALS, BY_DIAGONALS_INWARDS } envelope_layout;

typedef struct {
    pattern pattern;
    lattice parts[PARTS];
    location place;
    element type;
    envelope_layout layout;
} envelope;

static inline bool is_by_diagonals(const envelope *e) {
    return e->layout >= BY_DIAGONALS;
}

/* The lattice of a dense array whose first entry is (row, col). */
static inline lattice lattice_at(char *data, bool row_major, int64_t ld, int64_t row, int64_t col) {
    const int64_t row_step = row_major ? ld : 1, col_step = row_major ? 1 : ld;
    return (lattice){data, -row * row_step - col * col_step, row_step, col_step, 0};
}

/* A move from one entry to another. */
typedef struct {
    int64_t rows, cols;
} heading;

static const heading DOWN = {1, 0}, ACROSS = {0, 1}, ALONG_DIAGONAL = {1, 1};

/* Entries of one block as a view, which starts at (row, col). Its own rows follow each other in the
 * direction `down`, and its columns in `across`. Its lines must lie together in memory. */
view tl_sheared(const envelope *e, int64_t row, int64_t col, heading down, heading across,
                view shape);
/* A rectangle, in a layout by columns or by rows. */
view tl_rectangle(const envelope *e, range rows, range cols);
/* The diagonal entries of one block's columns, as a column. */
view tl_envelope_diagonal(const envelope *e, range cols);

/* Describes memory that holds only these columns of one block, in `like`'s layout. */
envelope tl_packed_columns(const envelope *like, range cols, char *data, location place);
/* The bytes that they take, which are at most tl_column_bytes for each. */
int64_t tl_packed_bytes(const envelope *like, range cols);
int64_t tl_column_bytes(const envelope *like);
