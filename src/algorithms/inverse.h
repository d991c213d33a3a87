#ifndef TILE_ALGORITHMS_INVERSE_H
#define TILE_ALGORITHMS_INVERSE_H

#include "algorithms/triangular.h"

/* trtri is the first step, lauum the second, and potri both. */
typedef struct {
    bool invert, unit; /* L = L^-1 */
    bool square;       /* L = L^H L */
} inverse_steps;

void tl_inverse(const worktop *w, view l, inverse_steps steps);
/* Each step's last columns depend on L's alone, so the host can start at any column. */
void tl_inverse_on_host(view l, int64_t first_col, inverse_steps steps);

#endif
