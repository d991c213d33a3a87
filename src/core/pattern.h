/* A lower triangle whose entries are zero outside an envelope: a band, or a block-tridiagonal
 * matrix with a dense border. The rows that a column reaches never end above those of the column
 * before.
 *
 *     x                    D
 *     x x                  E D
 *     x x x                  E D
 *       x x x              F F F T
 *
 * Rows and columns are always counted in the whole matrix. */
#pragma once

#include "core/view.h"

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

static inline char *lattice_entry(const lattice *l, const pattern *p, element type, int64_t row,
                                  int64_t col) {
    const int64_t blocks = p->block ? col / p->block : 0;
    return l->data + (l->origin + row * l->row_step + col * l->col_step + blocks * l->block_step) *
                         element_size(type);
}

/* D, E, F and T. A band has only the first. */
typedef enum { PART_DIAGONAL, PART_BELOW, PART_BORDER, PART_TIP, ENVELOPE_PARTS } envelope_part;

/* The arrays of a pattern without its tip, for a kernel that reads and writes them itself. */
typedef struct {
    pattern shape;
    lattice parts[PART_TIP];
    bool by_diagonals; /* those lie together in memory, and not rows or columns */
} stored_envelope;

static inline envelope_part pattern_part(const pattern *p, int64_t row, int64_t col) {
    if (row >= p->n)
        return col >= p->n ? PART_TIP : PART_BORDER;
    return row >= pattern_block_end(p, col) ? PART_BELOW : PART_DIAGONAL;
}
