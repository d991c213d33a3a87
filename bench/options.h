#pragma once

#include "generators.h"
#include "gpu.h"
#include "rules.h"

extern const char *const peer_names[];
extern const char *const place_names[];
/* The name in --routine of trsm with a tile_matrix. */
extern const char resident_trsm[];

/* A set has a bit for each choice. An empty one stands for the default. */
typedef struct {
    number_list sizes, nrhs;
    uint64_t routines; /* by their places in the table, and then resident_trsm */
    uint64_t precisions, triangles, sides, transposes, places, generators, peers;
    const char *variants[MOST_VARIANTS + 1];
    const char *matrix;
    int64_t repeats, padding, bad_pivot, batch, condition;
    int layout;
    bool json, async, check_last, norm, one_factor;
} options;

/* Exits on --help or a mistake. The library's settings are passed on as its variables. */
options parse_options(int argc, char **argv);
