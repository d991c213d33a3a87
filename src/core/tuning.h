/* Every number outside the kernels that was chosen for speed, and what it trades. They were
 * measured on an H100 with 16 host cores; core/card.c scales some to other cards. */
#ifndef TILE_CORE_TUNING_H
#define TILE_CORE_TUNING_H

/* clang-format off */
enum {
    /* name                          value        larger                  / smaller */

    /* Host or devices */
    CROSSOVER                      = 256,      /* the host's slower sums  / the devices' latency */
    BATCH_OVERHEAD_ORDER           = 14,       /* the same, for what a small matrix costs the host */
    SMALLEST_SPLIT_ORDER           = 3072,     /* a slower low factor     / one more step of refinement */
    SMALLEST_EMULATED_DOUBLE       = 10240,    /* native rates            / splitting and reconstruction */
    SMALLEST_EMULATED_SINGLE       = 8192,
    SMALLEST_EMULATED_COMPLEX      = 6144,
    SMALLEST_EMULATED_PRODUCT      = 900,      /* the same, for 1 / (1/m + 1/n + 1/k) */
    SMALLEST_ALWAYS_EMULATED       = 4,        /* and with emulated-always */

    /* Tiles: wider ones make faster products and fewer copies, and a longer critical path */
    TILE_OF_SMALL                  = 64,       /* below order LARGEST_SMALL */
    LARGEST_SMALL                  = 512,
    TILE_OF_MEDIUM                 = 256,      /* below order LARGEST_MEDIUM */
    LARGEST_MEDIUM                 = 2048,
    TILE_OF_LARGE                  = 512,
    WIDE_TILE                      = 1024,
    SMALLEST_WIDE_DISTRIBUTED      = 16384,    /* wide tiles between devices from this order */
    LARGEST_WIDE_IN_CORE           = 12288,    /* and up to this one in place, where launches count */
    NARROWEST_SHRUNK_TILE          = 16,       /* going to the host       / tiles that the host beats */
    GRID_PANEL_ON_DEVICES          = 1024,     /* fewer messages          / more overlap */
    GRID_PANEL_ON_HOST             = 256,
    GRID_DEPTH                     = 4096,     /* lookahead, hidden loads / workspace, native products */
    GRID_PACKED_DEPTH            = 8192,     /* fewer reconstructions   / workspace */
    GRID_STREAMED_DEEPENING        = 4,        /* fewer round trips       / more columns that stay */
    GRID_FEWEST_GROUPS             = 4,        /* updates to hide behind  / deeper ones */
    GRID_UPDATE_COLUMNS            = 512,      /* larger products         / less work above the diagonal */
    GRID_PACKED_COLUMNS          = 1024,     /* the same */
    GRID_PIECE_BYTES               = 4 << 20,  /* fewer messages          / copies under them */
    GRID_DIRECT_BROADCAST          = 4,        /* ranks: one step, not 3  / fewer bytes from the root */
    GRID_PANELS_AHEAD              = 2,        /* busier queues           / a sooner stop at a bad pivot */
    GRID_UPDATES_AHEAD             = 12,       /* busier queues           / room in the graph for panels */
    GRID_HOST_WIDENING             = 4,        /* fewer packings by BLAS  / slower polling of MPI */

    /* One kernel against a sequence of panels: no launches, but slower products */
    LARGEST_SINGLE_PANEL           = 8192,     /* in place */
    LARGEST_SINGLE_Z_PANEL         = 6144,     /* the same in double complex, whose tiles are smaller */
    LARGEST_SINGLE_COPY            = 1024,     /* of a host array, whose copies it cannot hide */
    LARGEST_SINGLE_PINNED_COPY     = 511,      /* of a pinned one, where only diagonal tiles are staged */
    WIDE_LAST_PANEL                = 2048,
    EMULATED_LAST_PANEL            = 4096,
    EMULATED_LAST_TF32_PANEL       = 6144,
    SOLVE_FEW_COLUMNS              = 64,       /* up to here, a solve is one kernel */
    SOLVE_SOME_COLUMNS             = 512,      /* and up to here, it has tiles of SOLVE_TALL_TILE */
    SOLVE_TALL_TILE                = 2048,
    SOLVE_MANY_COLUMNS             = 16384,    /* from here, a short one has tiles of TILE_OF_MEDIUM */
    SHALLOW_SINGLE_GRAM            = 8,        /* times n: cuBLAS's few blocks / products split along k */
    DEEPEST_SMALL_GRAM             = 1 << 16,  /* the same, on Hopper or in the other precisions */
    LARGEST_GRAM_BY_PRODUCTS       = 128,      /* of deeper ones: blocks  / half the arithmetic */
    LARGEST_SQUARE_BY_GRAM         = 256,      /* of lauum: a launch less / cuBLAS's products */
    PIVOTED_PANEL                  = 64,       /* fewer trailing updates  / shorter sums for each pivot */
    TRIAL_PANEL                    = 2048,     /* of a downdate: launches / workspace */
    TRIAL_PANEL_ON_HOST            = 64,

    /* A batch's kernels against the plain routine for each matrix */
    SMALLEST_LONE_ORDER            = 256,      /* one launch for all      / the whole GPU for each */
    LONE_ORDER_SHARE               = 24,       /* of n: so few go alone, where a group takes a matrix */
    SMALLEST_LONE_SOLVE            = 1 << 21,  /* entries of B: no launches / cuBLAS's products */

    /* Overlap */
    PANELS_AHEAD                   = 4,        /* busier queues           / a sooner stop at a bad pivot */
    TRAILING_COLUMNS               = 2048,     /* of an emulated update: less traffic / two queues */
    FEWEST_SHARED_TILES            = 4,        /* larger products         / two queues filling gaps */
    SOLVE_STEP_TILES               = 4,        /* deeper products         / less solving that nothing hides */
    FEWEST_SOLVE_STEPS             = 4,        /* larger products         / solving under them */
    LOADING_STEP                   = 2048,     /* larger products         / solving while a factor loads */
    SMALLEST_CHUNK_BYTES           = 1 << 20,  /* of a batch: fewer calls / copies under arithmetic */

    /* Copies */
    SPREAD_COLUMNS_SHARE           = 2,        /* of n: one GPU's rate    / copies of device arrays */
    SMALLEST_REALIGNED             = 9216,     /* unaligned products      / a copy of the array */
    TALLEST_STAGED_BLOCK           = 4096,     /* longer lines to stage   / balance between devices */
    FEWEST_STAGED_CYCLES           = 4,        /* balance                 / longer lines */
    GATHERED_LIST_BYTES            = 1 << 20,  /* of a batch: one copy    / pinned memory */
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
    EMULATED_WINDOW                = 8192,     /* fewer reconstructions   / workspace, wider products */
    WIDEST_EMULATED_WINDOW         = 16384,    /* the same, for later ones in the first one's room */
    FEWEST_EMULATED_WINDOWS        = 2,        /* wider products          / fewer reconstructions */
    NARROWEST_EMULATED_WINDOW      = 4096,     /* native rates            / reconstruction */
    MOST_WAITING_PRODUCTS          = 1 << 24,  /* entries: fewer launches / scratch for INT8 products */
    MOST_STAYING_ROWS              = 16384,    /* fewer splits            / workspace */
    MOST_PASSING_ROWS              = 4096,     /* larger products         / two queues, workspace */
    TRAPEZOID_TILES                = 4,        /* wider products          / fewer zeros in cuBLAS's */
    DEEPEST_SPLIT                  = 8192,     /* fewer reconstructions   / workspace */

    /* Refinement costs a product and a solve a step, so it takes only so many right-hand sides */
    FEW_REFINED_COLUMNS            = 16,
    REFINED_COLUMNS_SHARE          = 256       /* of n */
};
/* clang-format on */

/* Rates, a second, that decide between the host and the devices. */
static const double host_core_flops = 19e9, host_solve_flops = 300e9, host_bytes = 10e9;
static const double staged_bytes = 30e9, shortest_device_call = 350e-6;
/* While a host array's copies at these rates outlast native arithmetic, emulation gains nothing. */
static const double hiding_pageable_bytes = 55e9, hiding_pinned_bytes = 85e9;
/* The share of the INT8 peak that emulation reaches, and the work that earns a card its place. */
static const double emulated_share = 2.0 / 3, seconds_for_each_card = 0.0374;

#endif
