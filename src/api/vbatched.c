/* Batches of mixed sizes. */
#include "api/generated/entries.h"

#include <inttypes.h>
#include <stdio.h>

/* No memory holds a larger matrix. */
enum { LARGEST_ORDER = 1 << 20, SIZE_LISTS = 3 };

typedef struct {
    call call;
    batch_args batch;
    mixed_sizes seen;
    int copies;
    operand given[SIZE_LISTS], on_host[SIZE_LISTS];
} mixed_call;

/* Returns the sizes where the host can read them, or NULL if the call cannot wait for that. */
static const int64_t *take_sizes(mixed_call *m, const char *name, const int64_t *sizes) {
    call *c = &m->call;
    int64_t bytes = c->status ? 0 : m->batch.count * (int64_t)sizeof *sizes;
    operand given = {view_of_bytes((void *)sizes, bytes),
                     .place = tl_take_list(c, name, sizes, bytes)};
    if (c->status || !bytes || (c->order && is_on_device(given.place)))
        return NULL;
    if (!is_on_device(given.place))
        return sizes;
    m->given[m->copies] = given;
    c->status = tl_copy_to_host(given, &m->on_host[m->copies]);
    return c->status ? NULL : (const void *)m->on_host[m->copies++].array.data;
}

/* The largest order, or -1 if any is out of range. A GPU idles while the lists are read, so this
 * loop and the next have no branch and no 64-bit comparison, and any x86-64 vectorizes them. */
static int64_t largest_order(const int64_t *orders, int64_t count) {
    uint64_t signs = 0;
    int32_t largest = 0;
    for (int64_t i = 0; i < count; i++) {
        const uint64_t n = (uint64_t)orders[i];
        signs |= n | (LARGEST_ORDER - n);
        largest = (int32_t)n > largest ? (int32_t)n : largest;
    }
    return signs > INT64_MAX ? -1 : largest;
}

/* Whether each ld is from its order and `least` up to LARGEST_ORDER, which fits any layout. */
static bool surely_fit(const int64_t *leading, const int64_t *orders, int64_t count,
                       int64_t least) {
    uint64_t signs = 0;
    for (int64_t i = 0; i < count; i++) {
        const uint64_t ld = (uint64_t)leading[i];
        signs |= (ld - (uint64_t)orders[i]) | (ld - (uint64_t)least) | (LARGEST_ORDER - ld);
    }
    return signs <= INT64_MAX;
}

static void take_orders(mixed_call *m, const int64_t *n) {
    const int64_t *seen = m->seen.orders = take_sizes(m, "n", n);
    const int64_t largest = seen ? largest_order(seen, m->batch.count) : LARGEST_ORDER;
    for (int64_t i = 0; largest < 0 && !m->call.status; i++)
        if (largest_order(seen + i, 1) < 0)
            tl_refuse(&m->call, "n[%" PRId64 "] is %" PRId64 ": it must be from 0 to %d", i,
                      seen[i], LARGEST_ORDER);
    m->batch.sizes.orders = n;
    tl_set_order(&m->call, m->batch.count ? largest : 0);
}

static void check_leading(mixed_call *m, const char *name, int index) {
    const int64_t *leading = m->seen.leading[index], *orders = m->seen.orders;
    const int64_t count = m->batch.count;
    const int64_t least = m->seen.square[index] ? 1 : max64(1, m->batch.out.cols);
    if (surely_fit(leading, orders, count, least))
        return;
    for (int64_t i = 0; i < count && !m->call.status; i++) {
        /* The full check would take longer than a small factorization. */
        if (surely_fit(leading + i, orders + i, 1, least))
            continue;
        view v = batch_resized(&m->batch, index, orders[i]);
        if (!tl_leading_fits(&m->call, v, leading[i])) {
            char label[32];
            snprintf(label, sizeof label, "%s[%" PRId64 "]", name, i);
            tl_refuse_leading(&m->call, label, v, leading[i]);
        }
    }
}

/* Makes the batch's operand number `index`, and returns where its matrices are. */
static location take_matrices(mixed_call *m, const char *name, const void *list, const int64_t *ld,
                              view shape, int index) {
    call *c = &m->call;
    batch_args *batch = &m->batch;
    location place = tl_take_pointers(c, name, list, shape, batch->count, m->seen.orders).place;
    *(index ? &batch->in : &batch->out) = view_over(NULL, shape, 1);
    batch->apart[index].list = list;
    batch->sizes.leading[index] = ld;
    m->seen.square[index] = batch->sizes.square[index] = index || !batch_solves(batch);
    const int64_t *seen = m->seen.leading[index] = take_sizes(m, *name == 'a' ? "lda" : "ldb", ld);
    if (seen && m->seen.orders && !c->status)
        check_leading(m, name, index);
    return place;
}

static int finish(mixed_call *m, const char *routine, location place) {
    call *c = &m->call;
    bool idle = batch_solves(&m->batch) && view_is_empty(m->batch.out);
    if (!batch_order(&m->batch)) { /* no list need be read */
        m->batch.sizes = m->seen = (mixed_sizes){0};
        m->batch.apart[0].list = NULL;
    }
    int result = TL_CALL(c, routine, idle ? 0 : tl_finish_batch(c, &m->batch, m->seen, place));
    for (int i = 0; i < m->copies; i++)
        tl_write_back(m->given[i], m->on_host[i], false);
    return result;
}

int tl_potrf_vbatched_entry(element type, int layout, char uplo, const int64_t n[], const void *a,
                            const int64_t lda[], void *results, int64_t count,
                            const stream_order *order) {
    mixed_call m = {.batch = {BATCH_POTRF, .count = count}};
    call *c = &m.call;
    tl_call_start(c, 0, type, layout, uplo, order);
    tl_look_ahead_to_count(c, count, 7);
    take_orders(&m, n);
    location place = take_matrices(&m, "a", a, lda, c->shape, 0);
    return finish(&m, "potrf_vbatched", tl_take_infos(c, "info", results, &m.batch, place));
}

int tl_potrs_vbatched_entry(element type, int layout, char uplo, const int64_t n[], int64_t nrhs,
                            const void *a, const int64_t lda[], const void *b, const int64_t ldb[],
                            int64_t count, const stream_order *order) {
    mixed_call m = {.batch = {BATCH_POTRS, .count = count}};
    call *c = &m.call;
    tl_call_start(c, 0, type, layout, uplo, order);
    tl_look_ahead_to_count(c, count, 9);
    take_orders(&m, n);
    tl_take_count(c, "nrhs", nrhs);
    location place =
        take_matrices(&m, "a", a, lda, tl_as_lower(c, (operand){.array = c->shape}).array, 1);
    location of_b = take_matrices(&m, "b", b, ldb, tl_columns_shape(c, nrhs), 0);
    tl_require_one_memory(c, &m.batch, place, of_b, 7);
    return finish(&m, "potrs_vbatched", place);
}
