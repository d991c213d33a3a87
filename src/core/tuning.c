/* One record for each class of card. Hopper's was measured on an H100. The others have never run
 * tile, so they take its sizes and differ only in what their data sheets say. */
#include "core/tuning.h"

/* clang-format off */
const tuning tl_hopper_tuning = {
    .fp32_cores = 128, .double_tensor_cores = true, .int8_to_single = 30,
    .gains_from_pairs = true, .hopper_kernels = true,

    /* name                         value    larger                  / smaller */

    /* Tiles: wider ones make faster products and fewer copies, and a longer critical path */
    .tile_of_small                = 64,      /* below order largest_small */
    .largest_small                = 512,
    .tile_of_medium               = 256,     /* below order largest_medium */
    .largest_medium               = 2048,
    .tile_of_large                = 512,
    .wide_tile                    = 1024,
    .smallest_wide_distributed    = 65536,   /* wide tiles between devices from this order */
    .smallest_wide_shared         = 16384,   /* or from this one, if they are staged or packed */
    .largest_wide_in_core         = 12288,   /* and up to this one in place, where launches count */
    .largest_wide_paired          = 12288,   /* the same, with products of real pairs */
    .pivoted_panel                = 64,      /* fewer trailing updates  / shorter sums for each pivot */
    .trial_panel                  = 2048,    /* of a downdate: launches / workspace */
    .smallest_realigned           = 9216,    /* unaligned products      / a copy of the array */

    /* Bands and blocks */
    .widest_front_panel           = 8192,    /* fewer launches of PBTRF / workspace */
    .shortest_tall_front          = 3072,    /* rows of an inverse's panel: no events / copies under work */
    .narrowest_wide_block         = 3328,    /* PBTRF's short chain     / cuBLAS's products */
    .narrowest_wide_z_block       = 1792,    /* the same in double complex, whose tiles are smaller */
    .wide_block_panel             = 2048,    /* larger products         / more of the work in them */

    /* One kernel against a sequence of panels: no launches, but slower products */
    .largest_single_panel         = 8192,    /* in place */
    .largest_single_z_panel       = 6144,    /* the same in double complex, whose tiles are smaller */
    .largest_single_copy          = 1024,    /* of a host array, whose copies it cannot hide */
    .largest_single_pinned_copy   = 511,     /* of a pinned one, where only diagonal tiles are staged */
    .wide_last_panel              = 2048,
    .emulated_last_panel          = 4096,
    .emulated_last_tf32_panel     = 6144,
    .solve_few_columns            = 64,      /* up to here, a solve is one kernel */
    .solve_some_columns           = 512,     /* and up to here, it has tiles of solve_tall_tile */
    .solve_tall_tile              = 2048,
    .solve_many_columns           = 16384,   /* from here, a short one has tiles of tile_of_medium */
    .largest_square_by_gram       = 256,     /* of lauum: a launch less / cuBLAS's products */

    /* Overlap */
    .widest_replica               = 2048,    /* deeper products         / a shorter critical path */
    .fewest_replicas              = 8,       /* the same, the other way round */
    .trailing_columns             = 2048,    /* of an emulated update: less traffic / two queues */
    .fewest_shared_tiles          = 4,       /* larger products         / two queues filling gaps */
    .solve_step_tiles             = 4,       /* deeper products         / less solving that nothing hides */
    .fewest_solve_steps           = 4,       /* larger products         / solving under them */

    /* Arithmetic. core/card.c scales the smallest emulated sizes by each card's rates */
    .smallest_split_order         = 3072,    /* a slower low factor     / one more step of refinement */
    .smallest_emulated_double     = 10240,   /* native rates            / splitting and reconstruction */
    .smallest_emulated_single     = 8192,
    .smallest_emulated_complex    = 6144,
    .smallest_emulated_product    = 900,     /* the same, for 1 / (1/m + 1/n + 1/k) */
    .emulated_window              = 8192,    /* fewer reconstructions   / workspace, wider products */
    .widest_emulated_window       = 16384,   /* the same, for later ones in the first one's room */
    .fewest_emulated_windows      = 2,       /* wider products          / fewer reconstructions */
    .narrowest_emulated_window    = 4096,    /* native rates            / reloads, out of core */
    .narrowest_window_in_core     = 2048,    /* the same                / reconstruction; half for pairs */
    .smallest_paired_product      = 400,     /* as smallest_emulated_product */
    .largest_paired_triangle      = 4096,    /* fewer launches          / more of it in FP16 */
    .most_stationary_rows         = 16384,   /* fewer splits            / workspace */
    .most_moving_rows             = 4096,    /* larger products         / two queues, workspace */
    .deepest_split                = 8192,    /* fewer reconstructions   / workspace */
    .trapezoid_tiles              = 4,       /* wider products          / fewer zeros in cuBLAS's */

    /* The tile kernel, counted in its own tiles */
    .tiles.largest_free           = 16,      /* up to here, any number of blocks share a multiprocessor */
    .tiles.largest_alone          = 48,      /* then one, since neighbours slow the chain, and then two */
    .tiles.widest_short           = 8,       /* of a solve with a deep pipeline */
    .tiles.fewest_whole           = 1000,    /* matrices, from which a block takes a whole one */
    .tiles.whole_for_each_row     = 7,       /* and as many for each of their rows */

    /* The same on a band or blocks, by the tiles in a mean column */
    .envelope.tallest_alone       = 16,      /* a block to a multiprocessor, as above */
    .envelope.tallest_deep        = 44,      /* then two, and then three with a shallow pipeline */
    .envelope.tallest_in_pairs    = 80,      /* of columns, and then in fours: less waiting / shared reads */
    .envelope.in_flight           = 1024,    /* far tiles lag by this over the height, in columns */

    /* Solves: kernels with a shorter chain from band to band have a lower peak rate */
    .solve.fewest_counted_rows    = 512,     /* a shorter solve counts as this tall */
    .solve.always_narrow          = 8,       /* right-hand sides */
    .solve.narrow_double          = 1 << 18, /* entries, up to which the narrow kernel wins */
    .solve.narrow_single          = 1 << 20,
    .solve.narrow_wide_single     = 1 << 19, /* the same, past solve_few_columns */
    .solve.narrow_large_groups    = 1 << 18, /* entries, past which its reads set the time */
    .solve.band                   = 1 << 20, /* entries, up to which the band kernel wins */

    /* Gram matrices, by their order and depth */
    .gram.largest_small           = 256,     /* all latency: a thread for each entry */
    .gram.largest_thin            = 1536,    /* a thread for eight entries */
    .gram.deepest_thin            = 20,
    .gram.largest_complex         = 1024,    /* complex tiles would leave most of the card idle */
    .gram.deepest_complex         = 300,
    .gram.largest_sliced          = 1024,    /* a cluster for each tile / cuBLAS */
    .gram.largest_sliced_double   = 448,     /* below that order, cuBLAS is quicker past this one */
    .gram.shallow                 = 256,     /* up to here, a block for each tile */
    .gram.shallow_if_few          = 512,     /* the same, where slices or cuBLAS would gain little */
    .gram.deep                    = 2048,    /* past here, single precision takes the most slices */
    .gram.largest_by_products     = 128,     /* products split along k / half the arithmetic */
    .gram.deepest_at_once         = 1 << 16, /* up to which such a small one is still one kernel */
    .gram.single_by_products      = 0,       /* the order below which real single precision is so split */
    .gram.single_depth            = 8,       /* once it is this many times as deep */

    /* Batches: warps that keep a matrix in registers, against the kernels for large ones */
    .batch.warps_to_fill          = 1500,    /* a card, past which a matrix gets no more */
    .batch.rows_for_a_warp        = 128,     /* at most, however many matrices there are */
    .batch.largest_by_warps       = 160,     /* of potrf, if its last tiles would be mostly padding */
    .batch.many                   = 4000,    /* matrices, which those need */
    .batch.few_columns            = 4,       /* a lane for each row / the tensor cores */
    .batch.few_large_columns      = 8,       /* the same, past rows_for_a_warp */
    .batch.few_complex_columns    = 24,      /* and in single-precision complex */
    .batch.many_columns           = 16,      /* a lane for each column, or in single precision tiles */
    .batch.many_z_columns         = 24,      /* the same for a lane, in double complex */
    .batch.many_tiled_columns     = 48,      /* and for tiles, with the tensor cores or a small order */
};
/* clang-format on */

static tuning other_class(int fp32_cores, bool double_tensor_cores, double int8_to_single) {
    tuning t = tl_hopper_tuning;
    t.fp32_cores = fp32_cores;
    t.double_tensor_cores = double_tensor_cores;
    t.int8_to_single = int8_to_single;
    t.gains_from_pairs = double_tensor_cores; /* the A100, whose TF32 rate is 8 times its FP32 */
    t.hopper_kernels = false;
    /* Without clusters, cuBLAS gives a small Gram matrix fewest blocks in real single precision. */
    t.gram.single_by_products = t.wide_tile;
    return t;
}

tuning tl_tuning_for(const card *c) {
    if (c->major == 9)
        return tl_hopper_tuning;
    if (c->major == 8 && c->minor == 0) /* A100 */
        return other_class(64, true, 30);
    if (c->major == 10) /* B200, or B300, which has a thirtieth of its INT8 rate */
        return other_class(128, false, c->minor == 0 ? 60 : 2);
    return other_class(128, false, 8); /* Ada, and the other cards for workstations */
}
