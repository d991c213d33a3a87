/* One descriptor for a matrix in any memory, whole or distributed over devices. A distributed one
 * is cut into block rows, which core/deal.h deals to the parts. Each part packs its rows together:
 *
 *     rows       0 .. b   b .. 2b   2b .. 3b   3b .. 4b
 *     part 0     [ 0 ]                         [ 3 ]       stored as [ 0 | 3 ]
 *     part 1              [ 1 ]     [ 2 ]                  stored as [ 1 | 2 ]
 *
 * Its transpose is distributed by columns.
 *
 * A lower triangle may also be stored in strips of columns. Each strip starts at the diagonal, and
 * is a matrix of its own. A submatrix within one strip is an ordinary matrix. One that is `in
 * strips` has no view, and is first cut at tl_strip_end.
 *
 *     | 0 |
 *     | 0 | 1 |          stored as [ 0 0 0 | 1 1 | 2 ]
 *     | 0 | 1 | 2 |
 *
 * Descriptors are values, and own no memory. */
#pragma once

#include "core/backend.h"

/* Who owns the entries. Only a caller's array has another triangle to keep, and a default stream
 * that may be writing it. */
typedef enum { OF_CALLER, OF_TILE_MATRIX, OF_JOB } ownership;

/* Which lines of a matrix may differ in size by any amount, as products must know. Scaling A's rows
 * and columns scales the rows of its factor, and the columns of the factor's inverse. */
typedef enum { GRADED_NEITHER, GRADED_ROWS, GRADED_COLUMNS } grading;

typedef struct {
    int64_t width, order; /* of a strip, in whole block rows, and of the stored triangle */
    int64_t row, col;     /* where the matrix starts in that triangle */
    bool transposed;
} strips;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): fields are grouped by meaning. */
typedef struct {
    view shape; /* all parts have its leading dimension, and the first its data */
    char *data[MAX_DEVICES];
    int parts;
    int64_t block, first; /* the matrix starts at index `first` of the distribution */
    deal deal;
    bool by_columns;
    bool mapped;    /* each part can be read by the devices that reach its own */
    location place; /* of the first part */
    int device;     /* part p is on a job's device `device` + p. NO_DEVICE for host memory. */
    ownership owner;
    grading graded;
    /* For a triangle: which one it is, and whether its diagonal is ones and is not read. */
    bool upper, unit;
    strips strips; /* if it has a width, `data` is where the first strip starts */
} matrix;

matrix tl_array(view entries, location place);
/* Describes entries in the workspace of a job's device. */
matrix tl_held_by(view entries, int device);
/* Describes a distributed matrix with no data yet. Its leading dimension suits every part. */
matrix tl_distributed(view shape, int parts, deal dealt, int64_t block, int64_t first);
/* Describes one part with no data yet. */
matrix tl_undistributed(view shape, int64_t block);
/* The bytes that each part of a tl_distributed matrix takes. */
int64_t tl_part_bytes(matrix m);
/* Describes such a square's lower triangle in strips, unless one is wide enough for all of it. */
matrix tl_in_strips(matrix square, int64_t width);

matrix tl_submatrix(matrix m, range rows, range cols);
matrix tl_transpose(matrix m);
matrix tl_adjoint(matrix m);

/* The entries that a part holds. */
view tl_part(matrix m, int part);
/* The entries that a job's device holds, which may be none. */
view tl_local(matrix m, int device);
/* The part that holds all entries, or -1. */
int tl_sole_part(matrix m);
/* The job's device that holds all entries, or NO_DEVICE. */
int tl_sole_device(matrix m);

/* The rows from `row` on, or the columns from `col` on, that one part and one strip hold. */
range tl_row_run(matrix m, int64_t row);
range tl_column_run(matrix m, int64_t col);
/* The same for a square on the diagonal. */
range tl_diagonal_run(matrix m, int64_t index);
/* The end of the columns from `col` on that lie in one strip. */
int64_t tl_strip_end(matrix m, int64_t col);
/* Whether each row of `a` is on the device that has that row of `b`. */
bool tl_rows_aligned(matrix a, matrix b);

static inline bool tl_is_in_strips(matrix m) {
    return m.strips.width > 0;
}

static inline matrix tl_graded(matrix m, grading graded) {
    m.graded = graded;
    return m;
}

static inline matrix tl_with_unit_diagonal(matrix m, bool unit) {
    m.unit = unit;
    return m;
}

static inline range tl_all_rows(matrix m) {
    return (range){0, m.shape.rows};
}

static inline range tl_all_columns(matrix m) {
    return (range){0, m.shape.cols};
}

static inline matrix tl_rows(matrix m, range rows) {
    return tl_submatrix(m, rows, tl_all_columns(m));
}

static inline matrix tl_columns(matrix m, range cols) {
    return tl_submatrix(m, tl_all_rows(m), cols);
}

/* The entries of a matrix that lies wholly in one part. */
static inline view tl_view(matrix m) {
    return tl_part(m, (int)max64(0, tl_sole_part(m)));
}
