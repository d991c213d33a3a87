/* A rank's share of the lower triangle, as block columns that each start at the diagonal. One has
 * about a panel's width of local columns, so its update is one large product however small the
 * blocks are. The devices hold them in turn, and the host loads and stores them a piece at a time
 * while it waits for something else.
 *
 *     |s|               The last ones are updated most often, so they stay if not all fit. The
 *     |s|s|             others are streamed: each use loads one into a slot, and stores it again.
 *     |s|s|0|
 *     |s|s|0|1|         With no device, the block columns are the caller's array itself. */
#pragma once

#include "distributed/rank.h"

enum { COLUMN_SLOTS = 2, QUEUED_STORES = 64 };

typedef struct {
    grid_rank *rank;
    bool real_diagonal; /* stores drop its imaginary parts */

    view slots[COLUMN_SLOTS];
    int64_t slots_taken;
    int64_t loaded, pieces_loaded; /* the columns that are there, and the next one's pieces */

    /* Stores wait here, and their pieces then pass through the staging slots. */
    local_matrix stores[QUEUED_STORES];
    int64_t queued, started, ended, pieces_started;
    struct {
        local_matrix entries;
        bool ends_store;
    } downloads[SLOTS];
    int64_t downloads_started, downloads_ended;
} share;

/* The columns of the block column that has `col`. */
range tl_block_column(const grid_rank *r, int64_t col);

/* Plans how many columns are streamed, for room above what is reserved. Returns the job's bytes. */
int64_t tl_plan_share(grid_rank *r, int64_t budget);
/* Reserves the planned room, and starts with nothing loaded. */
share tl_open_share(grid_rank *r);
/* Loads or stores a piece if that needs no waiting, and returns whether it did. */
bool tl_advance_share(share *s);
/* Waits until the stores are over. */
void tl_close_share(share *s);

/* Whether tl_acquire_part would have no loads of other columns to do first. */
bool tl_is_loaded(const share *s, int64_t col);
/* Returns a part of one block column, where it can be worked on. A streamed one lasts until the
 * next but one is acquired. */
local_matrix tl_acquire_part(share *s, range rows, range cols);
/* Returns a part that is to be overwritten, without loading a streamed one. */
local_matrix tl_acquire_blank_part(share *s, range rows, range cols);
/* Ends the changes to a part, and stores it in the caller's array if `finished` or streamed. */
void tl_release_part(share *s, local_matrix part, bool finished);
/* Returns the part, or a copy of it, on the first device, where messages are packed. */
local_matrix tl_on_first_device(share *s, local_matrix part);
