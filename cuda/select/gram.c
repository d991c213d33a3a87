/* Chooses the kernel for a Gram matrix. */
#include "select/select.h"

/* How many blocks should share a tile. A multiprocessor holds two. */
static int slices_for(const tuning *t, view a, int multiprocessors) {
    const int64_t down = ceil_div(a.rows, tl_tile_edge(a.type)), tiles = down * (down + 1) / 2;
    const int64_t fitting = 2 * (int64_t)multiprocessors / tiles;
    const bool single = element_is_single(a.type);
    const bool suits_cublas = !single && a.rows > t->gram.largest_sliced_double &&
                              a.rows < t->gram.largest_sliced && a.cols > t->gram.shallow_if_few;
    if (a.rows > t->gram.largest_sliced || suits_cublas ||
        a.cols <= (fitting < 3 ? t->gram.shallow_if_few : t->gram.shallow))
        return 1;
    if (fitting >= MOST_SLICES || (single && a.cols > t->gram.deep))
        return MOST_SLICES;
    return !fitting ? 2 : fitting >= 3 && !single ? 3 : 4;
}

static gram_kernel unsliced_kernel(const tuning *t, view a) {
    const bool cublas_is_slow = a.rows <= t->gram.largest_sliced || !view_is_aligned(a);
    if (a.cols > (cublas_is_slow ? t->gram.shallow_if_few : t->gram.shallow))
        return GRAM_CUBLAS;
    /* Double complex has time for one pass only, before the tensor cores are quicker. */
    if (a.rows <= t->gram.largest_small &&
        a.cols <=
            (a.type == ELEMENT_Z ? SMALL_GRAM_BYTES / element_size(a.type) : t->gram.largest_small))
        return GRAM_SMALL;
    if (a.rows <= t->gram.largest_thin && a.cols <= t->gram.deepest_thin)
        return GRAM_THIN;
    if (a.type == ELEMENT_C && a.rows <= t->gram.largest_complex &&
        a.cols <= t->gram.deepest_complex)
        return GRAM_COMPLEX;
    return GRAM_TILES;
}

gram_choice tl_select_gram(const tuning *t, view a, int multiprocessors, int largest_cluster) {
    const int slices = (int)min64(largest_cluster, slices_for(t, a, multiprocessors));
    return slices > 1 ? (gram_choice){GRAM_SLICED, slices}
                      : (gram_choice){unsliced_kernel(t, a), 1};
}
