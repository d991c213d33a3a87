/* Which kernel takes a task. These are pure functions of the task and the card's tuning, with no
 * CUDA in them, so they are tested where there is no GPU. */
#pragma once

#include "core/task.h"
#include "core/tuning.h"

/* The limits of the kernels. */
enum {
    TILE_EDGE = 64,           /* of a block's tile; it is half that in double complex */
    LONGEST_CHAIN_BOUND = 72, /* tiles, past which products set potrf's time, and not its chain */
    LARGEST_SHARING_A_WARP = 16, /* the order of matrices that a warp factors several of */
    LARGEST_SMALL_ORDER = 32,    /* and of those with a lane for each row */
    LARGEST_GROUP = 8,           /* of warps for one matrix */
    MOST_SLICES = 8,             /* the largest cluster that CUDA allows by default */
    SMALL_GRAM_BYTES = 1344,     /* of a row, that the small Gram kernel reads in one pass */
    FEW_NRHS = 4,
    MOST_NRHS = 8,          /* the narrow solve's groups of right-hand sides, beside 1 */
    CHAINS_START = 16,      /* the bytes of scratch before those of a solve's chains */
    AMPLE_SCRATCH = 2 << 20 /* with less, some kernels go in launches too small to fill a GPU */
};

static inline int64_t tl_tile_edge(element type) {
    return type == ELEMENT_Z ? TILE_EDGE / 2 : TILE_EDGE;
}

/* How the tile kernel is launched. */
typedef struct {
    bool whole_matrices; /* a block takes a whole matrix of a batch, and never waits */
    bool crowded;        /* a shallow pipeline leaves room for more blocks on a multiprocessor */
    int most_blocks;     /* on a multiprocessor, or 0 for any number */
} tile_choice;

/* Chooses for `count` results like `out`. `alone` says that the launch is a whole factorization. */
tile_choice tl_select_tiles(const tuning *t, kernel kind, view out, int64_t count, bool alone);

/* How PBTRF's kernel is launched. */
typedef struct {
    bool crowded;
    int most_blocks;
    int group, stretch; /* in tiles, as in kernels/potrf/envelope.cu. A stretch is no smaller. */
} envelope_choice;

envelope_choice tl_select_envelope(const tuning *t, const pbtrf_args *work);

typedef enum {
    POTRF_BY_LANES, /* kernels/batch/small_potrf.cu */
    POTRF_BY_WARPS, /* kernels/batch/potrf.cu */
    POTRF_BY_TILES  /* kernels/potrf/tiles.cu */
} potrf_choice;

potrf_choice tl_select_batch_potrf(const tuning *t, const batch_args *batch);
/* The warps for each of `count` matrices. */
int tl_select_warps(const tuning *t, int64_t order, int64_t count);

typedef enum {
    /* In kernels/trsm. Blocks take bands of rows, and each waits for the bands before it. */
    SOLVE_NARROW,
    SOLVE_BAND,
    SOLVE_WIDE,
    /* In kernels/batch. No warp waits for another, and one launch does both sweeps of a potrs. */
    SOLVE_BY_ROW_LANES,
    SOLVE_BY_WARPS,
    SOLVE_BY_COLUMN_LANES
} solve_choice;

/* Choose for a single solve, which is a batch of one, and for a batch after batch_merged. */
solve_choice tl_select_solve(const tuning *t, const batch_args *solves, int64_t scratch_bytes);
solve_choice tl_select_batch_solve(const tuning *t, const batch_args *solves,
                                   int64_t scratch_bytes);
/* The right-hand sides in a block of the narrow kernel. */
int tl_select_narrow_group(const tuning *t, view x);

typedef enum {
    GRAM_SMALL,
    GRAM_THIN,
    GRAM_COMPLEX,
    GRAM_TILES,
    GRAM_SLICED,
    GRAM_CUBLAS
} gram_kernel;

typedef struct {
    gram_kernel kernel;
    int slices; /* the blocks that share a tile */
} gram_choice;

/* Chooses for a a^H. `largest_cluster` is 0 on a card that cannot run the sliced kernel. */
gram_choice tl_select_gram(const tuning *t, view a, int multiprocessors, int largest_cluster);
