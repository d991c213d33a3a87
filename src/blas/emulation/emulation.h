#pragma once

#include "blas/product.h"

/* With as many moduli as match the type's precision. */
arithmetic tl_full_emulation(element type);

/* Where the first plane of these values' residues would go, but for the address. */
view tl_residues_like(view values);
/* What a bulk queue's scratch must hold for products of so many entries at a time. */
int64_t tl_product_scratch(int planes, int64_t entries);

/* c -= a b^H as `p` says, from these views on one device, whose rows get scales from their data. */
void tl_emulate_unpacked(job *j, const product *p, int device, view c, view a, view b);

/* A Hermitian product over the columns `k` of its packed factor. Each device has those rows of b
 * in `top`. */
void tl_emulate(job *j, const product *p, range k, const view top[MAX_DEVICES]);

/* The same for a product with both factors packed. */
void tl_emulate_packed(job *j, const product *p);
