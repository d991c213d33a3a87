/* A pattern's entries in memory, and views of them. */
#pragma once

#include "core/backend.h"
#include "core/pattern.h"

/* What lies together in memory. Row-major band storage keeps diagonals together. */
typedef enum { BY_COLUMNS, BY_ROWS, BY_DIAGONALS, BY_DIAGONALS_INWARDS } envelope_layout;

typedef struct {
    pattern pattern;
    lattice parts[ENVELOPE_PARTS];
    location place;
    element type;
    envelope_layout layout;
} envelope;

static inline bool is_by_diagonals(const envelope *e) {
    return e->layout >= BY_DIAGONALS;
}

static inline stored_envelope tl_stored_for_kernel(const envelope *e) {
    return (stored_envelope){e->pattern,
                             {e->parts[PART_DIAGONAL], e->parts[PART_BELOW], e->parts[PART_BORDER]},
                             is_by_diagonals(e)};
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
