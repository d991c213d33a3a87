/* What the files of emulated arithmetic share with each other and with blas/product.c. */
#pragma once

#include "blas/product.h"

/* arithmetic.c */

/* The format that keeps the type's precision in this mode. It has no planes if the job cannot take
 * it. */
split_format tl_full_format(const job *j, math_mode math, element type);
/* The reasons for that, and for a format that does not fit. */
extern const char tl_cannot_wait[];
const char *tl_why_no_room(split_format f);
/* Gives guarded residues room for more moduli, and scales that suit any number of them. */
split_format tl_with_spare_moduli(split_format f);

/* packed.c */

/* What a row of split entries is padded to. */
int64_t tl_split_step(split_format f);
/* The shape of the first plane of these values' split entries, with no address yet. */
view tl_plane_like(split_format f, view values);
/* The bytes of scratch that a bulk queue needs for products of so many entries at a time. */
int64_t tl_product_scratch(int planes, int64_t entries);
/* Submit the format's kernels. */
void tl_submit_split(job *j, int device, queue_id queue, split_format f, split_args work);
void tl_submit_split_product(job *j, int device, queue_id queue, split_format f, emulate_args work);

/* Emulates a Hermitian product over the columns `k` of its packed factor. Each device has those
 * rows of b in `top`. */
void tl_emulate(job *j, const product *p, range k, const view top[MAX_DEVICES]);

/* Emulates a product on one device whose factors are both packed. */
void tl_emulate_packed(job *j, const product *p);

/* guard.c */

/* How an entry's terms are summed: in so many products, after at most `native` in floating point.
 */
typedef struct {
    int64_t terms, products, native;
} sum_shape;

/* Whether the error bound of such a sum leaves the guard enough to work with. */
bool tl_leaves_margin(split_format f, sum_shape sum);
float tl_guard_limit(split_format f, sum_shape sum);
sum_shape tl_sum_in_factor(int64_t n, int64_t nb);

int64_t tl_guard_bytes(int64_t rows);
view tl_samples_at(const job *j, int device, int64_t first, int64_t rows);
/* The device's guard_state, if it chooses between this format's pairs, and otherwise nothing. */
view tl_choice_of_pairs(const job *j, int device, split_format f);
/* Submits a guard, whose state it fills in. */
void tl_submit_guard(job *j, int device, queue_id queue, guard_args work);
/* Whether the latest guard lets the format be used. Only for residues must the host wait to know.
 */
bool tl_guard_allows(job *j, int device, split_format f);

/* packing_space.c */

/* Whether the packing space holds the scales of so many rows. */
bool tl_can_measure(const job *j, int64_t rows);
/* After a refusal, keeps later products native until a larger or a very large one passes. */
void tl_note_verdict(job *j, bool refused, int64_t rows, int64_t cols, int64_t depth);

/* unpacked.c */

/* c += alpha a b^H as `p` says, on one device. The factors' rows get scales from their data.
 * Returns how many of their columns it took, which is all of them unless a guard refused. */
int64_t tl_emulate_unpacked(job *j, const product *p, int device, view c, view a, view b);
