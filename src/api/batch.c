/* The batched calls. */
#include "algorithms/batch.h"
#include "api/forms.h"
#include "api/routines.h"

#include <inttypes.h>
#include <limits.h>

/* The matrices of a batch: `data` is an array of pointers to them, or else the first of them. */
typedef struct {
    const void *data;
    int64_t ld, stride;
    bool listed;
} batch_argument;

/* The count is the last argument, and the checks of the others need it. */
static void look_ahead_to_count(call *c, int64_t count, int place) {
    int argument = c->argument;
    c->argument = place - 1;
    tl_take_count(c, "count", count);
    c->argument = argument;
}

/* Asking where each matrix lives would take longer than the work, so the first and last stand for
 * all. A list on a device is not read at all, and its matrices are taken to be there too. */
static operand take_list(call *c, const char *name, char *const *list, view shape, int64_t count) {
    location place = tl_locate(list);
    if (c->status || view_is_empty(shape) || !list || is_on_device(place)) {
        operand o =
            tl_take_pointer(c, name, list, (view){0, shape.rows, shape.cols, .type = ELEMENT_BYTE});
        o.array = shape;
        return o;
    }
    operand first = tl_take_pointer(c, name, list[0], shape);
    if (c->order && place.kind == MEMORY_PAGEABLE)
        tl_refuse(c, "the list %s must be in device or pinned memory", name);
    for (int64_t i = 0; i < count && !c->status; i++)
        if (!list[i] ||
            (is_on_device(first.place) && (uintptr_t)list[i] % (uintptr_t)element_size(shape.type)))
            tl_refuse(c, "%s[%" PRId64 "] is NULL, or is not aligned to its entries", name, i);
    location last = tl_locate(list[count - 1]);
    if ((is_on_device(first.place) || is_on_device(last)) && !is_same_device(first.place, last))
        tl_refuse(c, "the matrices of %s are not all in one memory", name);
    return first;
}

static void take_stride(call *c, const char *name, operand first, batch_argument given,
                        int64_t count, bool written) {
    view v = first.array;
    int64_t size = element_size(v.type), length = view_line_bytes(v) / size;
    c->argument++;
    if (c->status || count < 2 || view_is_empty(v))
        return;
    int64_t extent = (view_lines(v) - 1) * v.ld + length;
    if (given.stride < 0 || given.stride > (INT64_MAX / size - extent) / count) {
        tl_refuse(c, "the stride of %s is %" PRId64 ": no memory holds such a batch", name,
                  given.stride);
        return;
    }
    bool side_by_side = given.stride >= length && (count - 1) * given.stride + length <= given.ld;
    if (written && given.stride < extent && !side_by_side)
        tl_refuse(c, "the stride of %s is %" PRId64 ": below %" PRId64 ", its matrices overlap",
                  name, given.stride, extent);
    char *last = v.data + ((count - 1) * given.stride + extent - 1) * size;
    if (is_on_device(first.place) && !is_same_device(first.place, tl_locate(last)))
        tl_refuse(c, "%s is device memory that ends before the batch does", name);
}

/* Makes the batch's operand number `index` from the arguments, and returns where its matrices are.
 */
static location take_matrices(call *c, const char *name, batch_argument given, view shape,
                              task *batch, int index) {
    int64_t count = c->status ? 0 : batch->count;
    view taken = count ? shape : view_block(shape, 0, 0, 0, 0);
    char *const *list = given.listed ? given.data : NULL;
    operand first = given.listed ? take_list(c, name, list, taken, count)
                                 : tl_take_pointer(c, name, given.data, taken);
    location place = first.place;
    first.array.rows = shape.rows;
    first.array.cols = shape.cols;
    if (!first.array.data)
        first.place = (location){0};
    tl_take_leading(c, name, &first, given.ld);
    if (!given.listed)
        take_stride(c, name, first, given, count, index == 0);
    *(index ? &batch->in[0] : &batch->out) = first.array;
    bool spaced = !given.listed && !c->status && count > 1 && !view_is_empty(shape);
    batch->apart[index] = (spacing){spaced ? given.stride * element_size(shape.type) : 0, list};
    return place;
}

/* For matrices too large to stage whole, or for the host's BLAS to address. */
static int run_one_by_one(call *c, const task *batch) {
    for (int64_t i = 0; i < batch->count; i++) {
        operand out = {.array = view_in_batch(batch->out, batch->apart[0], i)};
        operand factor = {view_in_batch(batch->in[0], batch->apart[1], i), .triangle = true};
        out.triangle = batch->kernel == KERNEL_POTRF_BATCH;
        int result = out.triangle ? tl_factor(c, out) : tl_solve(c, factor, out, false);
        if (result < 0)
            return result;
        c->written = true;
        if (out.triangle)
            ((int *)(void *)batch->info.data)[i] = result;
    }
    return 0;
}

static bool is_out_of_reach(const void *address, location device) {
    location place = address ? tl_locate(address) : device;
    return place.backend != device.backend ||
           (place.kind == MEMORY_DEVICE && place.ordinal != device.ordinal);
}

static int run_batch(call *c, task batch, location place) {
    bool in_place = c->order || is_on_device(place);
    if (!batch.count)
        return 0;
    if (!in_place && max64(batch.out.ld, batch.in[0].ld) > INT_MAX)
        return run_one_by_one(c, &batch);
    batch_run run = {batch, .info_apart =
                                in_place && !c->order && is_out_of_reach(batch.info.data, place)};
    for (int i = 0; i < 2 && in_place && !c->order; i++)
        run.list_apart[i] = is_out_of_reach(batch.apart[i].list, place);
    int64_t order = tl_order_of_batch(&batch);
    int status =
        tl_run(c, &(request){&tl_batch_algorithm,
                             &run,
                             {{view_packed(NULL, c->shape.type, order, order), .place = place}},
                             .fallback = in_place ? FALL_BACK_NEVER : FALL_BACK_ALWAYS});
    return status || in_place || run.chunk ? status : run_one_by_one(c, &batch);
}

static int factor(element type, int layout, char uplo, int64_t n, batch_argument a, int *info,
                  int64_t count, const stream_order *order) {
    call c;
    task batch = {KERNEL_POTRF_BATCH, .count = count};
    tl_call_start(&c, 0, type, layout, uplo, order);
    tl_take_order(&c, n);
    look_ahead_to_count(&c, count, a.listed ? 7 : 8);
    location place = take_matrices(&c, "a", a, c.shape, &batch, 0);
    batch.info = view_of_bytes(info, c.status ? 0 : count * (int64_t)sizeof *info);
    location of_info = tl_take_result(&c, "info", info, view_bytes(batch.info));
    if (n > 0 && of_info.kind == MEMORY_DEVICE && !is_same_device(place, of_info))
        tl_refuse(&c, "info must be in host memory, or on a's device");
    if (!tl_call_begin(&c, "potrf_batched"))
        return c.status;
    return tl_call_end(&c, run_batch(&c, batch, n > 0 ? place : of_info));
}

static int solve(element type, int layout, char uplo, int64_t n, int64_t nrhs, batch_argument a,
                 batch_argument b, int64_t count, const stream_order *order) {
    call c;
    task batch = {KERNEL_POTRS_BATCH, .count = count};
    tl_call_start(&c, 0, type, layout, uplo, order);
    tl_take_order(&c, n);
    tl_take_count(&c, "nrhs", nrhs);
    look_ahead_to_count(&c, count, a.listed ? 9 : 11);
    location place =
        take_matrices(&c, "a", a, tl_as_lower(&c, (operand){.array = c.shape}).array, &batch, 1);
    int b_argument = c.argument + 1;
    location of_b = take_matrices(&c, "b", b, tl_columns_shape(&c, nrhs), &batch, 0);
    c.argument = b_argument;
    if (nrhs > 0 && (is_on_device(place) || is_on_device(of_b)) && !is_same_device(place, of_b))
        tl_refuse(&c, "a and b must both be in host memory, or both on one device");
    if (!tl_call_begin(&c, "potrs_batched"))
        return c.status;
    return tl_call_end(&c, view_is_empty(batch.out) ? 0 : run_batch(&c, batch, place));
}

static batch_argument listed(const void *list, int64_t ld) {
    return (batch_argument){list, ld, 0, true};
}

static batch_argument strided(const void *first, int64_t ld, int64_t stride) {
    return (batch_argument){first, ld, stride, false};
}

#define FACTOR_FORMS(p, type)                                                                      \
    C_FORMS(p##potrf_batched, factor(type, layout, uplo, n, listed(a, lda), info, count, order),   \
            char uplo, int64_t n, scalar_##p *const a[], int64_t lda, int *info, int64_t count)    \
    C_FORMS(p##potrf_strided_batched,                                                              \
            factor(type, layout, uplo, n, strided(a, lda, stride), info, count, order), char uplo, \
            int64_t n, scalar_##p *a, int64_t lda, int64_t stride, int *info, int64_t count)
IN_EACH_PRECISION(FACTOR_FORMS)

#define SOLVE_FORMS(p, type)                                                                       \
    C_FORMS(p##potrs_batched,                                                                      \
            solve(type, layout, uplo, n, nrhs, listed(a, lda), listed(b, ldb), count, order),      \
            char uplo, int64_t n, int64_t nrhs, scalar_##p *const a[], int64_t lda,                \
            scalar_##p *const b[], int64_t ldb, int64_t count)                                     \
    C_FORMS(p##potrs_strided_batched,                                                              \
            solve(type, layout, uplo, n, nrhs, strided(a, lda, stride_a),                          \
                  strided(b, ldb, stride_b), count, order),                                        \
            char uplo, int64_t n, int64_t nrhs, const scalar_##p *a, int64_t lda,                  \
            int64_t stride_a, scalar_##p *b, int64_t ldb, int64_t stride_b, int64_t count)
IN_EACH_PRECISION(SOLVE_FORMS)

#define FORTRAN(p, type)                                                                           \
    FORTRAN_FORM(p##potrf_batched, (*uplo, *n, a, *lda, infos, *count), LETTER uplo, INTEGER n,    \
                 const void *a, INTEGER lda, int *infos, INTEGER count)                            \
    FORTRAN_FORM(p##potrf_strided_batched, (*uplo, *n, a, *lda, *stride, infos, *count),           \
                 LETTER uplo, INTEGER n, void *a, INTEGER lda, INTEGER stride, int *infos,         \
                 INTEGER count)                                                                    \
    FORTRAN_FORM(p##potrs_batched, (*uplo, *n, *nrhs, a, *lda, b, *ldb, *count), LETTER uplo,      \
                 INTEGER n, INTEGER nrhs, const void *a, INTEGER lda, const void *b, INTEGER ldb,  \
                 INTEGER count)                                                                    \
    FORTRAN_FORM(p##potrs_strided_batched,                                                         \
                 (*uplo, *n, *nrhs, a, *lda, *stride_a, b, *ldb, *stride_b, *count), LETTER uplo,  \
                 INTEGER n, INTEGER nrhs, const void *a, INTEGER lda, INTEGER stride_a, void *b,   \
                 INTEGER ldb, INTEGER stride_b, INTEGER count)
IN_EACH_PRECISION(FORTRAN)
