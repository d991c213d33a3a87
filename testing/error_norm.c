/* The error is tiny beside the two terms that it is the difference of, so sums are in extended
 * precision. */
#include "factor_check.h"

#include <complex.h>
#include <stdlib.h>

enum { STEPS = 20, BLOCK = 64 };

typedef long double complex wide;

typedef struct {
    view a, l;
    wide *x, *inner, *y; /* inner = -L^H x, and y = A x + L inner */
} error_product;

/* sum + a b, without the checks for NaN that make C's own product slow. */
static wide add_product(wide sum, number a, wide b) {
    return sum + __builtin_complex(a.re * creall(b) - a.im * cimagl(b),
                                   a.re * cimagl(b) + a.im * creall(b));
}

static number conjugate(number x) {
    return (number){x.re, -x.im};
}

static void multiply_by_adjoints(int part, int parts, void *argument) {
    const error_product *p = argument;
    for (int64_t col = part; col < p->l.cols; col += parts) {
        wide inner = 0, y = 0;
        for (int64_t row = col; row < p->l.rows; row++) {
            inner = add_product(inner, conjugate(get_entry(p->l, row, col)), p->x[row]);
            y = add_product(y, conjugate(get_entry(p->a, row, col)), p->x[row]);
        }
        p->inner[col] = -inner;
        p->y[col] = y;
    }
}

static void multiply_by_triangles(int part, int parts, void *argument) {
    const error_product *p = argument;
    for (int64_t top = (int64_t)part * BLOCK; top < p->l.rows; top += (int64_t)parts * BLOCK)
        for (int64_t col = 0, end = min64(p->l.rows, top + BLOCK); col < end; col++)
            for (int64_t row = max64(top, col); row < end; row++) {
                number entry = row > col ? get_entry(p->a, row, col) : (number){0};
                p->y[row] = add_product(add_product(p->y[row], entry, p->x[col]),
                                        get_entry(p->l, row, col), p->inner[col]);
            }
}

double error_norm(const input *in, view l) {
    const int64_t n = l.rows;
    wide *vectors = allocate(3 * n, sizeof *vectors);
    const view a = view_packed(allocate(n * n, (size_t)element_size(l.type)), l.type, n, n);
    input_write(in, a, 0, 0);
    error_product p = {a, l, vectors, vectors + n, vectors + 2 * n};
    long double size = 1;
    for (int64_t i = 0; i < n; i++)
        p.y[i] = copysign(1 / sqrt((double)n), uniform((uint64_t)i));
    for (int step = 0; step < STEPS && size > 0; step++) {
        for (int64_t i = 0; i < n; i++)
            p.x[i] = p.y[i] / (size * sqrtl(input_entry(in, i, i).re));
        in_parallel(n * n, multiply_by_adjoints, &p);
        in_parallel(n * n, multiply_by_triangles, &p);
        size = 0;
        for (int64_t i = 0; i < n; i++) {
            p.y[i] /= sqrtl(input_entry(in, i, i).re);
            size = hypotl(size, cabsl(p.y[i]));
        }
    }
    free(a.data);
    free(vectors);
    return (double)size / unit_roundoff(in->type);
}
