/* A rank's tiles during a factorization, in strips of columns that are dealt to its devices. A
 * strip has about a panel's width of local columns, so its update is one large GEMM however small
 * the blocks are. With no device, the strips are the caller's array itself. */
#ifndef TILE_ALGORITHMS_GRID_UPDATE_H
#define TILE_ALGORITHMS_GRID_UPDATE_H

#include "algorithms/grid/rank.h"
#include "core/arena.h"

typedef enum { PRIORITY_BULK, PRIORITY_LOOKAHEAD } priority;

/* A finished panel's entries in this rank's rows, and in the rows that match its columns. */
typedef struct {
    sheet for_rows, for_cols;
} panel_copy;

int64_t tl_strip_count(const member *m);
/* Carves strip `index`, for the device whose memory that is. */
sheet tl_carve_strip(const member *m, int64_t index, arena *memory);
/* The strip that holds `col`, of `strips` as carved, or of the array if that is NULL. */
placed tl_strip_at(const member *m, const sheet *strips, int64_t col);
void tl_load_strips(member *m, const sheet *strips);

/* A(cols:, cols) -= L(cols:, k) L(cols, k)^H in the lower triangle, for the panel k. The columns
 * lie in `strip`, and `l` is the panel's copy on its device. */
void tl_update_strip(member *m, placed strip, range cols, const panel_copy *l, priority rank);

#endif
