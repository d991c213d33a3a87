/* Chooses the arithmetic of a job's products, and keeps the packed operands of emulated ones. */
#pragma once

#include "matrix/workspace.h"

/* Columns of a Cholesky factor in the form that emulated products read, which can be kept for many
 * of them. They are packed and read in whole panels. */
typedef struct {
    matrix first_plane; /* the others follow, `plane` bytes apart */
    int64_t plane;
    matrix scales; /* a double for each row, on that row's device */
} packed_operand;

/* emulation/arithmetic.c */

/* The arithmetic that `math` gives the updates of a matrix of this shape. The tile size must then
 * be a multiple of tl_tile_step. */
arithmetic tl_choose_arithmetic(const job *j, math_mode math, view shape);
/* tl_choose_arithmetic for a matrix that is copied in and out if it is in host memory. */
arithmetic tl_arithmetic_for_array(const job *j, math_mode math, matrix a);
int64_t tl_tile_step(arithmetic a);
/* Returns `a`, or native arithmetic if the planned tile size does not suit emulation. */
arithmetic tl_arithmetic_for_tiles(const job *j, arithmetic a, view shape, int64_t nb);
arithmetic tl_native_because(const char *reason);
/* Native arithmetic, in place of one whose packed factors do not fit. */
arithmetic tl_native_for_memory(arithmetic a);
/* What a job's products have been computed in, and why a faster arithmetic was passed over. */
const char *tl_arithmetic_name(const job *j);
const char *tl_why_slower(const job *j);

static inline bool tl_is_pairs(split_format f) {
    return f.planes && !f.moduli;
}

/* Whether factors are packed. If not, the functions on packed operands do nothing. */
static inline bool tl_packs(arithmetic a) {
    return a.packed.planes > 0;
}

static inline bool tl_job_packs(const job *j) {
    return tl_packs(j->plan.arithmetic);
}

/* Plans for packed factors with panels of `width`, if the products of a matrix like `whole` gain
 * from them. The job holds a part of it like `own`. */
void tl_plan_packing(job *j, view whole, int64_t width, view own);
/* Changes that plan back to native arithmetic, for lack of memory. */
void tl_give_up_packing(job *j);

static inline bool tl_plans_emulation(const job *j) {
    return tl_job_packs(j) || j->plan.arithmetic.packing.bytes;
}

/* Whether a sum's length adds nothing that matters to its error. */
static inline bool tl_sums_may_be_long(arithmetic a) {
    return tl_packs(a) || a.tf32;
}

/* emulation/guard.c */

/* Some rows of a factorization's first panel, and their scales. */
typedef struct {
    matrix values, scales;
} panel_rows;

/* Plans a guard on so many rows of a first panel, if the planned arithmetic needs one. */
void tl_plan_panel_guard(job *j, int64_t rows);
/* Decides whether a factorization of order n may pack its columns as planned, for the products of
 * `rows` with `cols`, which may be the same. If not, it goes on in the next arithmetic. */
void tl_guard_panel(job *j, int64_t n, const panel_rows *rows, const panel_rows *cols);
/* Waits for the devices, and sorts the flops of pairs by the format that those chose. */
void tl_settle_guards(job *j);

/* emulation/packing_space.c */

/* What a job has beside general products: only lower triangles as results, or triangular or
 * Hermitian squares as factors. */
typedef enum { GENERAL_PRODUCTS, TRIANGULAR_RESULT, SQUARE_FACTORS } product_kinds;

/* Ends the plan of a job whose largest product has a result like `c` and this depth. If TILE_MATH
 * asks for it, it takes up to `spare` bytes to emulate the large ones, and returns those. */
int64_t tl_plan_emulation(job *j, view c, int64_t depth, product_kinds kinds, int64_t spare);
/* Whether the job would now emulate a product of this size. */
bool tl_emulates(const job *j, int64_t rows, int64_t cols, int64_t depth);
/* Whether a bulk queue emulates c's product by a triangular or Hermitian square in one piece, which
 * splits each factor once. The square must first be written out at tl_square_in_packing. */
bool tl_emulates_square(const job *j, matrix square, matrix c, bool triangular);
view tl_square_in_packing(const job *j, matrix square);

/* emulation/packed.c */

/* The most bytes that a packed entry takes, and the widest factor that can be packed. */
int64_t tl_packed_entry_bytes(arithmetic a);
int64_t tl_widest_packed(arithmetic a);
/* Grows the planned scratch for products with results of n rows. */
void tl_plan_product_scratch(job *j, int64_t n, int64_t budget);
/* The bytes that products need above their buffers. */
int64_t tl_product_extra_bytes(const job *j, element type);

/* Workspace for packed factors of rows x cols entries on each device, in two halves. */
typedef struct {
    int64_t offset, plane;
} packed_storage;

packed_storage tl_reserve_packed(job *j, int64_t rows, int64_t cols);
/* Waits until the storage can take other data. Dependencies see only its first plane.
 * An asynchronous job cannot wait, and must leave the storage as it is. */
void tl_await_packed(job *j, packed_storage storage);
/* Places the packed form of `factor`, whose rows have these scales, from the start of a half. */
packed_operand tl_place_packed(const job *j, packed_storage storage, int64_t half, matrix factor,
                               matrix scales);
packed_operand tl_packed_part(packed_operand p, range rows, range cols);
/* Splits `factor` into its residues or pairs. */
void tl_pack(job *j, packed_operand to, matrix factor, queue_id queue);
/* Places the packed form of a factor that one device holds, which may fill both halves. */
packed_operand tl_place_packed_on(const job *j, packed_storage storage, matrix factor,
                                  matrix scales);

/* The shape of the rows' scales, beside which a guard needs their norms. */
view tl_scales_shape(const job *j, int64_t rows);
/* Fills in such a matrix in host memory, whose first column has A's diagonal entries. */
void tl_scales_of_diagonal(const job *j, view scales);
/* Computes the row scales that suit the Cholesky factor of `a`. */
void tl_find_scales(job *j, matrix scales, matrix a);
