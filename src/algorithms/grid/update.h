/* A rank's tiles during a factorization, in block columns of columns that are dealt to its devices.
 * A block column has about a panel's width of local columns, so its update is one large GEMM
 * however small the blocks are. With no device, the block columns are the caller's array itself. */
#ifndef TILE_ALGORITHMS_GRID_UPDATE_H
#define TILE_ALGORITHMS_GRID_UPDATE_H

#include "algorithms/grid/rank.h"
#include "core/arena.h"

typedef enum { PRIORITY_BULK, PRIORITY_LOOKAHEAD } priority;

/* A finished panel's entries in this rank's rows, and in the rows that match its columns. */
typedef struct {
    local_matrix for_rows, for_cols;
} panel_copy;

int64_t tl_block_column_count(const grid_rank *r);
/* Carves block column `index`, for the device whose memory that is. */
local_matrix tl_carve_block_column(const grid_rank *r, int64_t index, arena *memory);
/* The block column that holds `col`, of `block columns` as carved, or of the array if that is NULL.
 */
held_matrix tl_block_column_at(const grid_rank *r, const local_matrix *block_columns, int64_t col);
void tl_load_block_columns(grid_rank *r, const local_matrix *block_columns);

/* A(cols:, cols) -= L(cols:, k) L(cols, k)^H in the lower triangle, for the panel k. The columns
 * lie in `block column`, and `l` is the panel's copy on its device. */
void tl_update_block_column(grid_rank *r, held_matrix block_column, range cols, const panel_copy *l,
                            priority rank);

#endif
