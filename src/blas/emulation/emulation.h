/* What the files of emulated arithmetic share with each other and with blas/product.c. */
#pragma once

#include "blas/product.h"

/* The arithmetic with as many moduli as match the type's precision. */
arithmetic tl_full_emulation(element type);

/* The shape of the first plane of these values' residues, with no address yet. */
view tl_residues_like(view values);
/* The bytes of scratch that a bulk queue needs for products of so many entries at a time. */
int64_t tl_product_scratch(int planes, int64_t entries);

/* c += alpha a b^H as `p` says, on one device. The factors' rows get scales from their data. */
void tl_emulate_unpacked(job *j, const product *p, int device, view c, view a, view b);

/* Emulates a Hermitian product over the columns `k` of its packed factor. Each device has those
 * rows of b in `top`. */
void tl_emulate(job *j, const product *p, range k, const view top[MAX_DEVICES]);

/* Emulates a product on one device whose factors are both packed. */
void tl_emulate_packed(job *j, const product *p);
