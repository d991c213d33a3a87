/* Every message of the grid's algorithms moves a rectangle of the matrix from one distribution to
 * another. Each rank sends each other rank the entries that it has and the other wants. */
#pragma once

#include "distributed/rank.h"

/* Which of a rectangle's rows, or of its columns, a rank has. */
typedef enum {
    ALL_OF_THEM,
    LIKE_ROWS,    /* those that match its rows of A */
    LIKE_COLUMNS, /* those that match its columns */
    OWN_SLICE,    /* LIKE_ROWS, in a stretch for each rank of the grid row */
    ROOT_ONLY,
    /* A line is a row or column of ranks, along the grid's longer side. */
    OWN_STRIP, /* a stretch for each rank of a line */
    ROOT_LINE_ONLY
} distribution;

/* The distributions of a rectangle's rows and of its columns. */
typedef struct {
    distribution of[2];
} grid_layout;
static const grid_layout LIKE_A = {{LIKE_ROWS, LIKE_COLUMNS}}, SLICED = {{OWN_SLICE, ALL_OF_THEM}};
static const grid_layout BY_GRID_ROWS = {{LIKE_ROWS, ALL_OF_THEM}};
static const grid_layout BY_GRID_COLS = {{LIKE_COLUMNS, ALL_OF_THEM}};

typedef struct {
    range rows, cols;
    grid_layout had, wanted; /* no two ranks have the same entry at first */
    local_matrix from, to;   /* this rank's, which may hold more */
    int root;
    bool from_other_rows; /* the caller has what the ranks of its own grid row would send */
    bool within_lines;    /* each line has all the entries, and moves them by itself */
} move;

enum { MOST_MOVES = 3 };

/* The most bytes that one step's messages take on a rank: those that it sends, and all. */
int64_t tl_sent_bytes(const grid_rank *r);
int64_t tl_message_bytes(const grid_rank *r);
/* Makes the moves in one step. */
void tl_move(grid_rank *r, const move moves[], int count);

range tl_own_slice(const grid_rank *r, range rows);
/* The move of a panel's diagonal block to the rank whose turn it is. `to` has no padding. */
move tl_diagonal_to_root(const grid_rank *r, local_matrix from, range panel);
/* Makes such a move by itself, in two steps where the root would have too many senders. */
void tl_gather_diagonal_block(grid_rank *r, const move *whole);
/* Gives the block that such a move gathered to every rank. */
void tl_diagonal_to_all(grid_rank *r, const move *gathered);
