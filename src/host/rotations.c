/* ROTATE, in double precision whatever the entries are. */
#include "core/rotations.h"
#include "core/number.h"
#include "host/kernels.h"

#include <float.h>
#include <math.h>

/* So many columns' rotations are kept at hand while the rows pass. */
enum { PANEL = 32 };

typedef struct {
    number x[ROTATED_RANK];
    number by[COEFFICIENTS];
} rotation;

static number inner_product(const number *a, const number *b, int64_t k, bool is_complex) {
    number sum = {0, 0};
    for (int64_t e = 0; e < k; e++)
        sum.re += a[e].re * b[e].re;
    for (int64_t e = 0; is_complex && e < k; e++)
        sum = (number){sum.re + a[e].im * b[e].im, sum.im + a[e].im * b[e].re - a[e].re * b[e].im};
    return sum;
}

static number combine(number a, number x, number b, number y) {
    x = number_times(x, a);
    y = number_times(y, b);
    return (number){x.re + y.re, x.im + y.im};
}

static void rotate(const rotate_args *work, const rotation *r, rotation *own, int64_t row,
                   int64_t col) {
    const view l = work->l;
    int64_t k = work->x.cols - COEFFICIENTS;
    number old = get_entry(l, row, col),
           d = inner_product(own->x, r->x, k, element_is_complex(l.type));
    number updated = combine(r->by[KEPT], old, r->by[ADDED], d);
    number weight = combine(r->by[OF_DOT], d, r->by[OF_ENTRY], work->downdate ? updated : old);
    set_entry(l, row, col, (number){updated.re, l.conjugate ? -updated.im : updated.im});
    for (int64_t e = 0; e < k; e++) {
        const number step = number_times(r->x[e], weight);
        own->x[e] = (number){own->x[e].re - step.re, own->x[e].im - step.im};
    }
    /* As if stored, so that a downdate's trial foretells every bit wherever its panels end. */
    for (int64_t e = 0; element_is_single(l.type) && e < k; e++)
        own->x[e] = (number){(float)own->x[e].re, (float)own->x[e].im};
}

static void derive(const rotate_args *work, rotation *r, int64_t col) {
    number pivot = get_entry(work->l, col, col);
    const number turn = take_phase(&pivot), one = {1, 0};
    double a = pivot.re, sign = work->downdate ? -1 : 1;
    double length = inner_product(r->x, r->x, work->x.cols - COEFFICIENTS, true).re;
    double square = fma(a, a, sign * length),
           tiny = element_is_single(work->l.type) ? FLT_MIN : DBL_MIN;
    int *info = work->info, index = (int)(work->offset + col + 1);
    if ((isnan(square) || (work->downdate && square <= 0)) && (!*info || index < *info))
        *info = index;
    bool idle = length == 0 || isinf(a) || (!work->downdate && square < tiny);
    double root = idle ? a : copysign(sqrt(square), a);
    double of_entry = idle ? 0 : 1 / (work->downdate ? a : root);
    r->by[KEPT] = number_times(turn, (number){idle ? 1 : a / root, 0});
    r->by[ADDED] = (number){idle ? 0 : sign / root, 0};
    r->by[OF_ENTRY] = number_times(work->downdate ? one : turn, (number){of_entry, 0});
    r->by[OF_DOT] = (number){idle ? 0 : of_entry / (a + root), 0};
    set_entry(work->l, col, col, (number){root, 0});
}

static void read_row(view v, int64_t row, bool whole, rotation *r) {
    int64_t k = v.cols - COEFFICIENTS;
    for (int64_t e = 0; e < k; e++)
        r->x[e] = get_entry(v, row, e);
    for (int e = 0; whole && e < COEFFICIENTS; e++)
        r->by[e] = get_entry(v, row, k + e);
}

static void write_row(view v, int64_t row, bool whole, const rotation *r) {
    int64_t k = v.cols - COEFFICIENTS;
    for (int64_t e = 0; e < (whole ? v.cols : k); e++)
        set_entry(v, row, e, e < k ? r->x[e] : r->by[e - k]);
}

static void rotate_panel(const rotate_args *work, range cols) {
    const bool derives = view_is_empty(work->rotations);
    rotation panel[PANEL], own;
    for (int64_t col = cols.begin; !derives && col < cols.end; col++)
        read_row(work->rotations, col, true, &panel[col - cols.begin]);
    for (int64_t row = derives ? cols.begin : 0; row < work->l.rows; row++) {
        bool leads = derives && row < cols.end;
        read_row(work->x, row, false, &own);
        for (int64_t col = cols.begin; col < (leads ? row : cols.end); col++)
            rotate(work, &panel[col - cols.begin], &own, row, col);
        if (leads)
            derive(work, &own, row);
        write_row(work->x, row, leads, &own);
        if (leads) /* as it is stored, which is what other devices will get */
            read_row(work->x, row, true, &panel[row - cols.begin]);
    }
}

void tl_host_rotate(const rotate_args *work) {
    if (work->guarded && *work->info)
        return;
    for (int64_t col = 0; col < work->l.cols; col += PANEL)
        rotate_panel(work, (range){col, min64(work->l.cols, col + PANEL)});
}
