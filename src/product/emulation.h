#ifndef TILE_PRODUCT_EMULATION_H
#define TILE_PRODUCT_EMULATION_H

#include "product/product.h"

/* A Hermitian product from its prepared factor. Each device has a's top rows in `top`. */
void tl_emulate(job *j, const product *p, prepared a, const view top[MAX_DEVICES]);

/* The same for a product with both factors prepared. */
void tl_emulate_prepared(job *j, const product *p);

#endif
