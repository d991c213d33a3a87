/* A rectangle of elements in any memory. Every algorithm sees a lower triangle: an upper one is
 * the same storage viewed in the other layout. */
#ifndef TILE_CORE_VIEW_H
#define TILE_CORE_VIEW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { ELEMENT_S, ELEMENT_D, ELEMENT_C, ELEMENT_Z, ELEMENT_BYTE } element;

typedef struct {
    char *data;
    int64_t rows, cols, ld;
    element type;
    bool row_major;
} view;

typedef struct {
    int64_t begin, end;
} range;

static inline int64_t min64(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t ceil_div(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

static inline int64_t round_up(int64_t a, int64_t step) {
    return ceil_div(a, step) * step;
}

static inline int64_t round_down(int64_t a, int64_t step) {
    return a / step * step;
}

static inline int64_t range_length(range r) {
    return r.end - r.begin;
}

static inline int64_t element_size(element type) {
    static const int64_t sizes[] = {4, 8, 8, 16, 1};
    return sizes[type];
}

static inline bool element_is_complex(element type) {
    return type == ELEMENT_C || type == ELEMENT_Z;
}

static inline bool element_is_single(element type) {
    return type == ELEMENT_S || type == ELEMENT_C;
}

/* A line is what lies together in memory: a column, or a row of a row-major view. */
static inline int64_t view_lines(view v) {
    return v.row_major ? v.rows : v.cols;
}

static inline int64_t view_line_bytes(view v) {
    return (v.row_major ? v.cols : v.rows) * element_size(v.type);
}

static inline int64_t view_pitch(view v) {
    return v.ld * element_size(v.type);
}

static inline int64_t view_bytes(view v) {
    return view_lines(v) * view_line_bytes(v);
}

static inline bool view_is_empty(view v) {
    return v.rows == 0 || v.cols == 0;
}

static inline char *view_at(view v, int64_t row, int64_t col) {
    return v.data + (v.row_major ? row * v.ld + col : col * v.ld + row) * element_size(v.type);
}

static inline view view_block(view v, int64_t row, int64_t col, int64_t rows, int64_t cols) {
    if (rows > 0 && cols > 0)
        v.data = view_at(v, row, col);
    v.rows = rows;
    v.cols = cols;
    return v;
}

static inline view view_rows(view v, int64_t row, int64_t rows) {
    return view_block(v, row, 0, rows, v.cols);
}

/* A view of `like`'s shape over other memory, its lines padded to a multiple of `step`. */
static inline view view_over(char *data, view like, int64_t step) {
    like.data = data;
    like.ld = round_up(max64(1, like.row_major ? like.cols : like.rows), step);
    return like;
}

/* The diagonal of a square view, as one column with a line for each entry. */
static inline view view_diagonal(view v) {
    view diagonal = {v.data, v.rows, 1, v.ld + 1, v.type, true};
    return diagonal;
}

/* The elements of one line that lie on or below the diagonal through (0, `diagonal`). */
static inline range view_lower_part(view v, int64_t line, int64_t diagonal) {
    range part = {0, max64(0, min64(v.cols, line + diagonal + 1))};
    if (!v.row_major) {
        part.begin = min64(v.rows, max64(0, line - diagonal));
        part.end = v.rows;
    }
    return part;
}

/* The real part of an entry in host memory. */
static inline double view_real(view v, int64_t row, int64_t col) {
    const void *entry = view_at(v, row, col);
    return element_is_single(v.type) ? (double)*(const float *)entry : *(const double *)entry;
}

#endif
