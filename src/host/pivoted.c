/* PIVOTED for simulated devices. The host itself has LAPACK's pstrf. */
#include "core/number.h"
#include "host/kernels.h"

#include <math.h>

static number conjugated(number x, bool wanted) {
    return (number){x.re, wanted ? -x.im : x.im};
}

/* Exchanges rows and columns j and p > j, but for the diagonal. */
static void exchange(view a, int64_t j, int64_t p) {
    for (int64_t i = 0; i < a.rows; i++) {
        if (i == j)
            continue;
        bool crosses = i > j && i <= p;
        int64_t row = max64(i, j), col = min64(i, j), other = i == p ? j : i;
        number first = get_entry(a, row, col),
               second = get_entry(a, max64(other, p), min64(other, p));
        set_entry(a, row, col, conjugated(second, crosses));
        set_entry(a, max64(other, p), min64(other, p), conjugated(first, crosses));
    }
}

static void finish_column(view a, int64_t first, int64_t j, double root, double *squares) {
    set_entry(a, j, j, (number){root, 0});
    for (int64_t i = j + 1; i < a.rows; i++) {
        number x = get_entry(a, i, j);
        for (int64_t c = first; c < j; c++) {
            number term = number_times(get_entry(a, i, c), conjugated(get_entry(a, j, c), true));
            x = (number){x.re - term.re, x.im - term.im};
        }
        set_entry(a, i, j, (number){x.re / root, x.im / root});
        x = get_entry(a, i, j);
        squares[i] += x.re * x.re + x.im * x.im;
    }
}

/* Finds the largest remaining pivot. The first of equals wins, and a NaN never does. But LAPACK's
 * real routines start their first search from a(1,1), so a NaN there stops them. */
static int64_t choose_pivot(view a, int64_t j, const double *squares, double *best) {
    int64_t p = j;
    if (!j && !element_is_complex(a.type) && isnan(view_real(a, 0, 0)))
        return p;
    for (int64_t i = j; i < a.rows; i++)
        if (view_real(a, i, i) - squares[i] > *best) {
            *best = view_real(a, i, i) - squares[i];
            p = i;
        }
    return p;
}

void tl_host_pivoted(const pivoted_args *work) {
    const view a = work->a;
    const int64_t n = a.rows, first = work->cols.begin;
    double *squares = work->sums, *limit = squares + n;
    int *stop = work->state, *order = stop + 1;
    *stop = 0;
    for (int64_t i = first; i < n; i++) {
        squares[i] = 0;
        order[i] = first ? order[i] : (int)i + 1;
    }
    for (int64_t j = first; j < work->cols.end; j++) {
        double best = -INFINITY;
        const int64_t p = choose_pivot(a, j, squares, &best);
        if (!j)
            *limit =
                work->tolerance >= 0 ? work->tolerance : (double)n * best * unit_roundoff(a.type);
        if (!(best > (j ? *limit : 0))) {
            if (j && isfinite(best))
                set_entry(a, j, j, (number){best, 0});
            *stop = (int)j + 1;
            return;
        }
        if (p != j)
            exchange(a, j, p);
        set_entry(a, p, p, get_entry(a, j, j));
        squares[p] = squares[j];
        int chosen = order[p];
        order[p] = order[j];
        order[j] = chosen;
        finish_column(a, first, j, sqrt(best), squares);
    }
}
