#include "lone_matrix.h"

enum { STRIP_WIDTH = 1024 };
static const int64_t most_kept_bytes = INT64_C(18) << 30;

view lone_matrix_in(lone_matrix *m, place where) {
    view a = m->shape;
    a.data = buffer_reserve(&m->arrays[where], where, view_storage(a));
    if (where == IN_DEVICE &&
        !buffer_reserve(&m->strip, IN_PINNED,
                        a.rows * min64(a.rows, STRIP_WIDTH) * element_size(a.type)))
        a.data = NULL;
    return a;
}

static view on_host(lone_matrix *m) {
    const view a = lone_matrix_in(m, IN_HOST);
    if (!a.data)
        die("no host memory for a second copy of the matrix");
    return a;
}

lone_matrix lone_matrix_create(const input *in, view shape) {
    lone_matrix m = {in, shape, .expected_info = in->bad_pivot <= in->n ? (int)in->bad_pivot : 0};
    if (in->kind == FROM_FILE) {
        input_write(in, on_host(&m), 0, 0);
        m.expected_info = factor_by(run_peer, on_host(&m));
    }
    m.checker = checker_create(in, m.expected_info ? m.expected_info - 1 : in->n);
    return m;
}

void lone_matrix_destroy(lone_matrix *m) {
    for (place where = IN_HOST; where < PLACES; where++)
        buffer_free(&m->arrays[where], where);
    buffer_free(&m->strip, IN_PINNED);
    buffer_free(&m->kept_strips, IN_DEVICE);
    if (m->checker)
        checker_destroy(m->checker);
    *m = (lone_matrix){0};
}

static view strip_of(view a, int64_t col) {
    return view_block(a, col, col, a.rows - col, min64(STRIP_WIDTH, a.cols - col));
}

/* The strips are generated once and kept on the device, unless they would crowd it. */
static void restore_on_device(lone_matrix *m, view a) {
    const int64_t bytes = a.rows * (a.rows + STRIP_WIDTH) / 2 * element_size(a.type);
    const bool kept = m->kept_strips.data;
    if (!kept && bytes <= most_kept_bytes)
        buffer_reserve(&m->kept_strips, IN_DEVICE, bytes);
    char *next = m->kept_strips.data;
    for (int64_t col = 0; col < a.cols; col += STRIP_WIDTH) {
        const view to = strip_of(a, col), strip = view_over(m->strip.data, to, 1),
                   copy = next ? view_over(next, to, 1) : to;
        if (!kept) {
            input_write(m->in, strip, col, col);
            gpu()->copy(copy, strip);
        }
        if (next) {
            gpu()->copy(to, copy);
            next += view_bytes(copy);
        }
    }
}

void lone_matrix_restore(lone_matrix *m, place where) {
    if (where == IN_DEVICE)
        restore_on_device(m, lone_matrix_in(m, where));
    else
        input_write(m->in, lone_matrix_in(m, where), 0, 0);
}

verdict lone_matrix_verdict(lone_matrix *m, place where) {
    const int64_t order = m->expected_info ? m->expected_info - 1 : m->in->n;
    const view a = view_block(lone_matrix_in(m, where), 0, 0, order, order);
    if (where != IN_DEVICE)
        checker_add(m->checker, a, 0);
    for (int64_t col = 0; where == IN_DEVICE && col < a.cols; col += STRIP_WIDTH) {
        view strip = view_over(m->strip.data, strip_of(a, col), 1);
        gpu()->copy(strip, strip_of(a, col));
        checker_add(m->checker, strip, col);
    }
    verdict v = checker_verdict(m->checker);
    if (m->expected_info)
        v.logdet = NAN;
    return v;
}

double lone_matrix_error_norm(lone_matrix *m, place where) {
    if (where != IN_DEVICE)
        return error_norm(m->in, lone_matrix_in(m, where));
    gpu()->copy(on_host(m), lone_matrix_in(m, IN_DEVICE));
    return error_norm(m->in, on_host(m));
}
