/* Every number outside the kernels that was chosen for speed. */
#pragma once

#include "core/backend.h"

/* The sizes that suit one class of card. core/tuning.c has the values, and what each trades. */
typedef struct {
    int fp32_cores; /* for single precision, in a multiprocessor */
    bool double_tensor_cores;
    double int8_to_single; /* the ratio of the two peak rates */
    bool gains_from_pairs; /* three TF32 products beat one in FP32 */
    bool hopper_kernels;   /* those that use wgmma and clusters */

    int64_t tile_of_small, largest_small, tile_of_medium, largest_medium, tile_of_large, wide_tile,
        smallest_wide_distributed, smallest_wide_shared, largest_wide_in_core, pivoted_panel,
        trial_panel, smallest_realigned;
    int64_t widest_front_panel, shortest_tall_front, narrowest_wide_block, narrowest_wide_z_block,
        wide_block_panel;
    int64_t largest_single_panel, largest_single_z_panel, largest_single_copy,
        largest_single_pinned_copy, wide_last_panel, emulated_last_panel, emulated_last_tf32_panel,
        solve_few_columns, solve_some_columns, solve_tall_tile, solve_many_columns,
        largest_square_by_gram;
    int64_t widest_replica, fewest_replicas, trailing_columns, fewest_shared_tiles,
        solve_step_tiles, fewest_solve_steps;
    int64_t smallest_split_order, smallest_emulated_double, smallest_emulated_single,
        smallest_emulated_complex, smallest_emulated_product, emulated_window,
        widest_emulated_window, fewest_emulated_windows, narrowest_emulated_window,
        most_stationary_rows, most_moving_rows, deepest_split, trapezoid_tiles;
    int64_t narrowest_window_in_core, largest_wide_paired, smallest_paired_product,
        largest_paired_triangle;
    struct {
        int64_t largest_free, largest_alone, widest_short, fewest_whole, whole_for_each_row;
    } tiles;
    struct {
        int64_t tallest_alone, tallest_deep, tallest_in_pairs, in_flight;
    } envelope;
    struct {
        int64_t fewest_counted_rows, always_narrow, narrow_double, narrow_single,
            narrow_wide_single, narrow_large_groups, band;
    } solve;
    struct {
        int64_t largest_small, largest_thin, deepest_thin, largest_complex, deepest_complex,
            largest_sliced, largest_sliced_double, shallow, shallow_if_few, deep,
            largest_by_products, deepest_at_once, single_by_products, single_depth;
    } gram;
    struct {
        int64_t warps_to_fill, rows_for_a_warp, largest_by_warps, many, few_columns,
            few_large_columns, few_complex_columns, many_columns, many_z_columns,
            many_tiled_columns;
    } batch;
} tuning;

/* The record that all the sizes were measured for. A job with no devices uses it too. */
extern const tuning tl_hopper_tuning;
tuning tl_tuning_for(const card *c);

/* The rest depend on the host, its bus and its memory, and not on the card. They were measured with
 * 16 cores and PCIe 5. */
/* clang-format off */
enum {
    /* name                          value        larger                  / smaller */

    /* Host or devices */
    CROSSOVER                      = 256,      /* the host's slower sums  / the devices' latency */
    BATCH_OVERHEAD_ORDER           = 14,       /* the same, for what a small matrix costs the host */
    SMALLEST_ALWAYS_EMULATED       = 4,        /* products, with emulated-always or auto-always */
    SMALLEST_GUARDED               = 4096,     /* of a factor: native     / the guard's cost, on any card */

    /* The strips of a tile_matrix */
    MOST_STRIPS                    = 16,       /* less memory unused      / larger products */
    AMPLE_STRIP                    = 4096,     /* larger products         / less memory unused */
    UNUSED_SHARE                   = 128,      /* of all memory: the same, the other way round */
    STRIP_STEP                     = 1024,     /* any tile divides it     / less memory unused */

    /* Bands and blocks */
    FRONT_HEIGHTS                  = 4,        /* of columns: fewer moves / workspace */
    FACTOR_PANELS                  = 3,        /* in a front: fewer moves / workspace */
    WIDEST_UNBLOCKED_BAND          = 20,       /* on the host: no copies  / BLAS's rates */
    MOST_UNBLOCKED_SOLVES          = 6,        /* right-hand sides: the same, on any band */
    HOST_FRONT_SHARE               = 16,       /* of kd: fewer zeros      / deeper products */
    NARROWEST_HOST_FRONT           = 32,
    WIDEST_HOST_FRONT              = 256,

    /* Panels on the host and on a grid */
    NARROWEST_SHRUNK_TILE          = 16,       /* going to the host       / tiles that the host beats */
    TRIAL_PANEL_ON_HOST            = 64,       /* of a downdate: calls    / workspace */
    GRID_PANEL_ON_DEVICES          = 1024,     /* fewer messages          / more overlap */
    GRID_PANEL_ON_HOST             = 256,
    GRID_DEPTH                     = 4096,     /* lookahead, hidden loads / workspace, native products */
    GRID_PACKED_DEPTH              = 8192,     /* fewer reconstructions   / workspace */
    GRID_SHALLOWEST_PACKED         = 2048,     /* native rates            / reconstruction */
    GRID_STREAMED_DEEPENING        = 4,        /* fewer round trips       / more columns that stay */
    GRID_FEWEST_GROUPS             = 4,        /* updates to hide behind  / deeper ones */
    GRID_UPDATE_COLUMNS            = 512,      /* larger products         / less work above the diagonal */
    GRID_PACKED_COLUMNS            = 1024,     /* the same */
    GRID_PIECE_BYTES               = 4 << 20,  /* fewer messages          / copies under them */
    GRID_DIRECT_BROADCAST          = 4,        /* ranks: one step, not 3  / fewer bytes from the root */
    GRID_PANELS_AHEAD              = 2,        /* busier queues           / a sooner stop at a bad pivot */
    GRID_UPDATES_AHEAD             = 12,       /* busier queues           / room in the graph for panels */
    GRID_HOST_WIDENING             = 4,        /* fewer packings by BLAS  / slower polling of MPI */

    /* A batch's kernels against the plain routine for each matrix */
    SMALLEST_LONE_ORDER            = 256,      /* one launch for all      / the whole GPU for each */
    LONE_ORDER_SHARE               = 24,       /* of n: so few go alone, where a group takes a matrix */
    LARGEST_BATCHED_ORDER          = 8192,     /* the same, however many there are */
    SMALLEST_LONE_SOLVE_ORDER      = 2048,     /* the same for a solve, with at least: */
    SMALLEST_LONE_SOLVE            = 1 << 21,  /* entries of B: no launches / cuBLAS's products */

    /* Overlap */
    PANELS_AHEAD                   = 4,        /* busier queues           / a sooner stop at a bad pivot */
    LOADING_STEP                   = 2048,     /* larger products         / solving while a factor loads */
    SMALLEST_CHUNK_BYTES           = 1 << 20,  /* of a batch: fewer calls / copies under arithmetic */

    /* Several devices */
    MOST_REPLICATED_BLOCKS         = 4,        /* fewer launches          / a shorter critical path */

    /* Copies */
    SPREAD_COLUMNS_SHARE           = 2,        /* of n: one GPU's rate    / copies of device arrays */
    GATHERED_LIST_BYTES            = 1 << 20,  /* of a batch: one copy    / pinned memory */
    WIDEST_STAGED_PIECE            = 1024,     /* fewer copies            / longer lines in a slot */
    COPIED_PANEL                   = 512,      /* fewer copies            / less of the other triangle */

    /* Memory: a share is a divisor, of what the job may use or of the card */
    KEPT_SHARE                     = 4,        /* 1 ms a GB to allocate   / memory held between calls */
    LARGEST_HEADROOM               = 512 << 20, /* room for cuBLAS, code  / room for the matrix */
    LARGEST_SCRATCH                = 4 << 20,  /* cuBLAS's choice         / workspace */
    RELAY_SCRATCH                  = 200 << 10, /* what the quickest factorization needs */
    SCRATCH_SHARE                  = 64,
    DEEPEST_BUFFER                 = 8192,     /* longer products         / workspace, in tile rows */
    PANEL_BUFFER_SHARE             = 64,
    BUFFER_SHARE                   = 24,
    SHALLOWEST_FETCH               = 1024,     /* faster products         / fewer fetches of an operand */
    RIGHT_HAND_SHARE               = 4,        /* room for the factor     / fewer passes over it */
    FETCH_SHARE                    = 14,       /* a wider only window     / longer products */
    FEWEST_PANELS_IN_TWO_WINDOWS   = 8,        /* fewer reloads           / loads under arithmetic */
    MOST_WAITING_PRODUCTS          = 1 << 24,  /* entries: fewer launches / scratch for INT8 products */

    /* Refinement costs a product and a solve a step, so it takes only so many right-hand sides */
    FEW_REFINED_COLUMNS            = 16,
    REFINED_COLUMNS_SHARE          = 256       /* of n */
};
/* clang-format on */

/* Rates, a second, that decide between the host and the devices. */
static const double host_core_flops = 19e9, host_solve_flops = 300e9, host_bytes = 10e9;
static const double staged_bytes = 30e9, shortest_device_call = 350e-6;
/* A band's chain of kernels, however narrow it is. */
static const double front_seconds_for_each_column = 0.2e-6,
                    front_seconds_for_each_solved_row = 0.08e-6;
/* While a host array's copies at these rates outlast native arithmetic, emulation gains nothing. */
static const double hiding_pageable_bytes = 55e9, hiding_pinned_bytes = 85e9;
/* The share of the INT8 peak that emulation reaches, and what the default gains if it is let. */
static const double emulated_share = 2.0 / 3, guarded_gain = 1.6;
/* For the choice of cards. The links' rates are by link_kind, and are estimates from data sheets.
 * The seconds for sharing also keep a small gain from starting another GPU. */
static const double link_bytes[] = {18e9, 18e9, 250e9};
static const double loss_for_each_card = 0.035, launch_seconds_for_each_column = 0.13e-6;
static const double seconds_for_sharing = 8e-3, seconds_for_each_card = 1e-3,
                    least_gain_from_cards = 1.1;
/* How much larger a product must be to repay a guard that the host waits for, or to try it again.
 */
static const double guarded_size_ratio = 1.25;
/* From this many times the smallest product, a refused guard costs too little to avoid. */
static const double always_guarded_ratio = 3.2;
/* For the LAPACK drop-in's callers. A GPU is crowded if calls take so many times what they should
 * at these rates. It must then beat the host by a margin, since its copies take cores too, and so
 * much of the time goes on trying the loser again. */
static const double modest_gpu_flops = 10e12, crowded_slowdown = 2;
static const double gpu_must_take_under = 0.7, retrial_share = 0.01;
