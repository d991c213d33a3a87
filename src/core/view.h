/* A rectangle of elements in any memory. Every algorithm sees a lower triangle: an upper one is
 * the same storage viewed in the other layout. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { ELEMENT_S, ELEMENT_D, ELEMENT_C, ELEMENT_Z, ELEMENT_BYTE } element;

typedef struct {
    char *data;
    int64_t rows, cols, ld;
    element type;
    bool row_major;
    bool conjugate; /* the entries are the conjugates of those stored */
} view;

typedef struct {
    int64_t begin, end;
} range;

typedef struct {
    double re, im;
} number;

static inline bool number_is(number x, double real) {
    return x.re == real && x.im == 0;
}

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

/* How many of the indices before `end` fall to `place`, when blocks of nb go round the places. */
static inline int64_t cyclic_count(int64_t end, int64_t nb, int64_t place, int64_t places) {
    int64_t cycle = nb * places;
    return end / cycle * nb + min64(nb, max64(0, end % cycle - place * nb));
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

static inline double unit_roundoff(element type) {
    return element_is_single(type) ? 0x1p-24 : 0x1p-53;
}

static inline element element_in_single(element type) {
    return element_is_complex(type) ? ELEMENT_C : ELEMENT_S;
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

static inline view view_cols(view v, int64_t col, int64_t cols) {
    return view_block(v, 0, col, v.rows, cols);
}

static inline view view_part(view v, range rows, range cols) {
    return view_block(v, rows.begin, cols.begin, range_length(rows), range_length(cols));
}

static inline view view_transpose(view v) {
    view transpose = {v.data, v.cols, v.rows, v.ld, v.type, !v.row_major, v.conjugate};
    return transpose;
}

static inline view view_adjoint(view v) {
    v.conjugate = !v.conjugate;
    return view_transpose(v);
}

/* A column-major matrix with no padding. */
static inline view view_packed(void *data, element type, int64_t rows, int64_t cols) {
    view packed = {(char *)data, rows, cols, max64(rows, 1), type, false, false};
    return packed;
}

static inline view view_of_bytes(void *data, int64_t bytes) {
    return view_packed(data, ELEMENT_BYTE, bytes, 1);
}

static inline view view_of_int(void *address) {
    return view_of_bytes(address, sizeof(int));
}

/* The bytes that a view takes in memory, padding included. */
static inline int64_t view_storage(view v) {
    return view_lines(v) * view_pitch(v);
}

/* Whether every line starts on 16 bytes, as the fastest kernels need. */
static inline bool view_is_aligned(view v) {
    return ((uintptr_t)v.data | (uintptr_t)view_pitch(v)) % 16 == 0;
}

/* A view of `like`'s shape over other memory, its lines padded to a multiple of `step`. */
static inline view view_over(char *data, view like, int64_t step) {
    like.data = data;
    like.ld = round_up(max64(1, like.row_major ? like.cols : like.rows), step);
    return like;
}

/* The diagonal of a square view, as one column with a line for each entry. */
static inline view view_diagonal(view v) {
    view diagonal = {v.data, v.rows, 1, v.ld + 1, v.type, true, v.conjugate};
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

/* How the matrices of a batch follow the first: a number of bytes apart, or as listed. */
typedef struct {
    int64_t stride;
    char *const *list;
} spacing;

static inline view view_in_batch(view first, spacing apart, int64_t index) {
    first.data = apart.list ? apart.list[index] : first.data + index * apart.stride;
    return first;
}

/* The real part of an entry in host memory. */
static inline double view_real(view v, int64_t row, int64_t col) {
    const void *entry = view_at(v, row, col);
    return element_is_single(v.type) ? (double)*(const float *)entry : *(const double *)entry;
}
