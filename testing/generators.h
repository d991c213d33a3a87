/* The generators of test matrices. An input is a Hermitian matrix whose entries can be computed at
 * any time, so that no copy of it need be kept. */
#pragma once

#include "support.h"

/* docs/reference/benchmark.md describes each. Those before FORMULAS need no memory. */
typedef enum {
    DOMINANT,
    MATERN,
    GAUSSIAN,
    SCALED,
    MATERN8,
    DECAYING,
    FORMULAS,
    WISHART = FORMULAS,
    GENERATORS,
    FROM_FILE = GENERATORS
} generator;

enum { ALL_FORMULAS = (1 << FORMULAS) - 1 }; /* as a set of bits */

extern const char *const generator_names[];

typedef struct site site;

typedef struct {
    generator kind;
    element type;
    int64_t n;
    uint64_t seed;
    int64_t bad_pivot; /* if not 0, this diagonal entry, counting from 1, is negative */
    double nugget;
    site *sites;
    view stored;
} input;

input input_generated(generator kind, element type, int64_t n, uint64_t seed);
/* `stored` holds the lower triangle, and must outlive the input. */
input input_stored(view stored, element type);
/* Sets a covariance's nugget so that its condition number is about this. */
void input_set_condition(input *in, double condition);
void input_free(input *in);

/* Entry (row, col), for row >= col, as the input's precision holds it. */
number input_entry(const input *in, int64_t row, int64_t col);
/* Writes what lies on or below the diagonal of the block that starts at (row, col). */
void input_write(const input *in, view block, int64_t row, int64_t col);
/* Fills a whole view with entries from -1 to 1. */
void write_random(view v, uint64_t seed);
