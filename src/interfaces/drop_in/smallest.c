#include "interfaces/drop_in/smallest.h"

#include <stdlib.h>

int64_t tl_smallest_order(int64_t automatic) {
    static _Atomic int64_t order = INT64_MIN;
    if (order == INT64_MIN) {
        const char *text = getenv("TILE_MIN_N");
        char *end = NULL;
        const int64_t asked = text ? strtoll(text, &end, 10) : 0;
        order = end == text || asked < 0 ? -1 : asked;
    }
    return order < 0 ? automatic : order;
}
