#include "dense.h"

#include <lapacke.h>
#include <stdlib.h>
#include <string.h>

void zgemm_(const char *, const char *, const int *m, const int *n, const int *k, const void *alpha,
            const void *a, const int *lda, const void *b, const int *ldb, const void *beta, void *c,
            const int *ldc, size_t, size_t);

enum { MOST_BLOCKS = 512 };

static struct {
    void *data;
    memory_kind memory;
} blocks[MOST_BLOCKS];
static int block_count;

static void *lasting(memory_kind memory, int64_t bytes) {
    void *data = NULL;
    assert_true(block_count < MOST_BLOCKS);
    if (memory == MEMORY_PAGEABLE)
        data = allocate(max64(1, bytes), 1);
    else
        assert_int_equal(tested_backend()->allocate(memory, max64(1, bytes), &data), 0);
    blocks[block_count].memory = memory;
    return blocks[block_count++].data = data;
}

int dense_mark(void) {
    return block_count;
}

void dense_free_all(void) {
    dense_free_since(0);
}

void dense_free_since(int mark) {
    while (block_count > mark)
        if (blocks[--block_count].memory == MEMORY_PAGEABLE)
            free(blocks[block_count].data);
        else
            tested_backend()->release(blocks[block_count].memory, blocks[block_count].data);
}

dense zeros(int64_t rows, int64_t cols) {
    return (dense){rows, cols,
                   lasting(MEMORY_PAGEABLE, rows * cols * (int64_t)sizeof(double complex))};
}

dense identity(int64_t n) {
    dense m = zeros(n, n);
    for (int64_t i = 0; i < n; i++)
        *dense_at(m, i, i) = 1;
    return m;
}

dense rounded(dense m, element type) {
    dense copy = zeros(m.rows, m.cols);
    for (int64_t i = 0; i < m.rows * m.cols; i++) {
        scalar s = scalar_from(type, (number){creal(m.entries[i]), cimag(m.entries[i])});
        number x = read_number(type, &s);
        copy.entries[i] = x.re + x.im * I;
    }
    return copy;
}

dense random_dense(uint64_t *seed, element type, int64_t rows, int64_t cols) {
    dense m = zeros(rows, cols);
    write_random(view_packed(m.entries, ELEMENT_Z, rows, cols), ++*seed);
    return rounded(m, type);
}

dense generated(generator kind, element type, int64_t n, uint64_t seed) {
    dense m = zeros(n, n);
    input in = input_generated(kind, type, n, seed);
    for (int64_t col = 0; col < n; col++)
        for (int64_t row = col; row < n; row++) {
            number x = input_entry(&in, row, col);
            *dense_at(m, row, col) = x.re + x.im * I;
        }
    input_free(&in);
    return hermitian_of(m);
}

dense block_of(dense m, int64_t row, int64_t col, int64_t rows, int64_t cols) {
    dense part = zeros(rows, cols);
    for (int64_t i = 0; i < rows * cols; i++)
        part.entries[i] = *dense_at(m, row + i % rows, col + i / rows);
    return part;
}

dense operated(dense m, char trans) {
    if (trans == 'N')
        return m;
    dense t = zeros(m.cols, m.rows);
    for (int64_t i = 0; i < m.rows * m.cols; i++)
        *dense_at(t, i / m.rows, i % m.rows) = trans == 'C' ? conj(m.entries[i]) : m.entries[i];
    return t;
}

dense product_of(dense a, dense b) {
    const double complex one = 1;
    const int m = (int)a.rows, n = (int)b.cols, k = (int)a.cols;
    dense c = zeros(m, n);
    assert_int_equal(b.rows, k);
    if (m && n && k)
        zgemm_("N", "N", &m, &n, &k, &one, a.entries, &m, b.entries, &k, &one, c.entries, &m, 1, 1);
    return c;
}

dense gram_of(dense a) {
    return product_of(a, operated(a, 'C'));
}

dense sum_of(double complex alpha, dense a, double complex beta, dense b) {
    dense c = zeros(a.rows, a.cols);
    for (int64_t i = 0; i < a.rows * a.cols; i++)
        c.entries[i] = alpha * a.entries[i] + (beta == 0 ? 0 : beta * b.entries[i]);
    return c;
}

dense lower_of(dense m) {
    dense l = zeros(m.rows, m.cols);
    for (int64_t i = 0; i < m.rows * m.cols; i++)
        l.entries[i] = i % m.rows >= i / m.rows ? m.entries[i] : 0;
    return l;
}

dense hermitian_of(dense m) {
    dense h = lower_of(m);
    for (int64_t col = 0; col < m.cols; col++)
        for (int64_t row = col; row < m.rows; row++)
            *dense_at(h, col, row) =
                row == col ? creal(*dense_at(m, row, col)) : conj(*dense_at(m, row, col));
    return h;
}

dense cholesky_of(dense a) {
    dense l = lower_of(a);
    assert_int_equal(
        LAPACKE_zpotrf_work(LAPACK_COL_MAJOR, 'L', (int)a.rows, l.entries, (int)max64(1, a.rows)),
        0);
    return l;
}

dense inverse_of(dense lower) {
    dense x = lower_of(lower);
    assert_int_equal(LAPACKE_ztrtri_work(LAPACK_COL_MAJOR, 'L', 'N', (int)x.rows, x.entries,
                                         (int)max64(1, x.rows)),
                     0);
    return x;
}

double size_of(dense m) {
    double sum = 0;
    for (int64_t i = 0; i < m.rows * m.cols; i++)
        sum += creal(m.entries[i] * conj(m.entries[i]));
    return sqrt(sum);
}

double distance(dense a, dense b) {
    return size_of(sum_of(1, a, -1, b));
}

/* The view in which an array's entries are those of its dense matrix. */
static view as_dense(array_form form, view stored) {
    return form.uplo == 'U' ? view_adjoint(stored) : stored;
}

void *placed_copy(memory_kind memory, const void *data, size_t bytes) {
    void *copy = lasting(memory, (int64_t)bytes);
    copy_bytes(memory, copy, data, bytes);
    return copy;
}

array array_of(dense m, array_form form) {
    view v = {NULL, m.rows, m.cols, 1, form.type, form.layout == TILE_ROW_MAJOR, false};
    v = view_over(
        NULL, form.uplo == 'U' ? (view){NULL, m.cols, m.rows, 1, v.type, v.row_major, false} : v,
        1);
    v.ld += form.padding;
    array a = {form, v, v};
    a.given.data =
        memset(lasting(MEMORY_PAGEABLE, view_storage(v)), SENTINEL, (size_t)view_storage(v));
    for (int64_t col = 0; col < m.cols; col++)
        for (int64_t row = form.uplo ? col : 0; row < m.rows; row++) {
            double complex x =
                form.uplo == 'U' ? conj(*dense_at(m, row, col)) : *dense_at(m, row, col);
            set_entry(as_dense(form, a.given), row, col, (number){creal(x), cimag(x)});
        }
    a.placed.data = lasting(form.memory, view_storage(v));
    copy_bytes(form.memory, a.placed.data, a.given.data, (size_t)view_storage(v));
    return a;
}

static view fetched(array a) {
    view now = a.given;
    now.data = lasting(MEMORY_PAGEABLE, view_storage(now));
    copy_bytes(a.form.memory, now.data, a.placed.data, (size_t)view_storage(now));
    return now;
}

dense array_read(array a) {
    const view now = as_dense(a.form, fetched(a)), given = as_dense(a.form, a.given);
    dense m = zeros(now.rows, now.cols);
    for (int64_t col = 0; col < m.cols; col++)
        for (int64_t row = a.form.uplo ? col : 0; row < m.rows; row++) {
            number x = get_entry(now, row, col);
            *dense_at(m, row, col) = x.re + x.im * I;
            memcpy(view_at(now, row, col), view_at(given, row, col),
                   (size_t)element_size(now.type));
        }
    assert_true(memcmp(now.data, given.data, (size_t)view_storage(now)) == 0);
    return m;
}

bool array_is_unchanged(array a) {
    return memcmp(fetched(a).data, a.given.data, (size_t)view_storage(a.given)) == 0;
}
