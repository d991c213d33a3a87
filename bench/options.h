#ifndef TILE_BENCH_OPTIONS_H
#define TILE_BENCH_OPTIONS_H

#include "generators.h"
#include "gpu.h"

enum { MOST_SIZES = 256, MOST_VARIANTS = 32 };

typedef enum {
    PEER_LAPACKE,
    PEER_CUSOLVER,
    PEER_CUSOLVER_COPY,
    PEER_CUSOLVER_PINNED,
    PEER_GEMM,
    PEER_OPENBLAS,
    PEER_CUBLAS,
    PEER_POTRF,
    PEERS
} peer;

extern const char *const peer_names[];
extern const char *const place_names[];

typedef struct {
    int64_t values[MOST_SIZES];
    int count;
} number_list;

/* A set has a bit for each choice. An empty one stands for the default. */
typedef struct {
    number_list sizes, nrhs;
    unsigned routines; /* those of potrf's family, and then the operations */
    unsigned precisions, triangles, sides, transposes, places, generators, peers;
    const char *variants[MOST_VARIANTS];
    int variant_count;
    const char *matrix;
    int64_t repeats, padding, bad_pivot, batch, condition;
    int layout;
    bool json, async, check_last, norm, one_factor;
} options;

/* Exits on --help or a mistake. The library's settings are passed on as its variables. */
options parse_options(int argc, char **argv);

static inline bool has(unsigned set, int choice) {
    return set >> choice & 1;
}

#endif
