/* The kernels that go entry by entry, for which BLAS has no routine. */
#include "core/number.h"
#include "host/kernels.h"

#include <math.h>

static double scale_at(view scales, int64_t index) {
    return scales.data ? view_real(scales, index, 0) : 1;
}

static double magnitude(number x) {
    return x.im == 0 ? fabs(x.re) : hypot(x.re, x.im);
}

static number taken_entry(const add_args *work, int64_t row, int64_t col) {
    if (work->take == TAKE_UPSIDE_DOWN)
        row = work->to.rows - 1 - row;
    if (work->unit && row == col)
        return (number){1, 0};
    if (!work->from.data || (work->take != TAKE_ALL && col > row))
        return (number){0, 0};
    number x = get_entry(work->from, row, col);
    double left = scale_at(work->row_scales, row), right = scale_at(work->col_scales, col);
    return (number){x.re * left * right, x.im * left * right};
}

void tl_host_add(const add_args *work) {
    const view out = work->to;
    bool hermitian = work->take == TAKE_HERMITIAN;
    for (int64_t line = 0; line < view_lines(out); line++) {
        range along = view_lower_part(out, line, hermitian ? 0 : out.cols);
        for (int64_t at = along.begin; at < along.end; at++) {
            int64_t row = out.row_major ? line : at, col = out.row_major ? at : line;
            number x = number_times(taken_entry(work, row, col), work->alpha);
            number old = work->overwrite ? (number){0, 0} : get_entry(out, row, col);
            set_entry(out, row, col,
                      (number){old.re + x.re, hermitian && row == col ? 0 : old.im + x.im});
        }
    }
}

static void add_to_row(const row_sums_args *work, int64_t row, double size, int64_t col) {
    for (int64_t c = 0; c < work->sums.cols; c++)
        *(double *)(void *)view_at(work->sums, row, c) += size * view_real(work->weights, col, c);
}

void tl_host_row_sums(const row_sums_args *work) {
    const view a = work->a;
    for (int64_t i = 0; work->general && i < a.rows * a.cols; i++)
        add_to_row(work, i % a.rows, magnitude(get_entry(a, i % a.rows, i / a.rows)), i / a.rows);
    for (int64_t line = 0; !work->general && line < view_lines(a); line++) {
        range along = view_lower_part(a, line, 0);
        add_to_row(work, line, fabs(view_real(a, line, line)), line);
        for (int64_t at = along.begin + !a.row_major; at < along.end - a.row_major; at++) {
            double size = magnitude(a.row_major ? get_entry(a, line, at) : get_entry(a, at, line));
            add_to_row(work, at, size, line);
            add_to_row(work, line, size, at);
        }
    }
}

void tl_host_norms(const norms_args *work) {
    for (int64_t col = 0; col < work->a.cols; col++) {
        double largest = 0;
        for (int64_t row = 0; row < work->a.rows && !isnan(largest); row++) {
            number x = get_entry(work->a, row, col);
            double size = (fabs(x.re) + fabs(x.im)) * scale_at(work->row_scales, row);
            largest = size <= largest ? largest : size;
        }
        set_entry(work->norms, col, 0, (number){largest, 0});
    }
}

static double size_along(view a, int64_t line, int64_t at, bool diagonal) {
    number x = a.row_major ? get_entry(a, line, at) : get_entry(a, at, line);
    return diagonal ? fabs(x.re) : magnitude(x);
}

/* A diagonal entry is real, and counts half, since it has no mirror. */
void tl_host_squares(const squares_args *work) {
    const view a = work->a;
    for (int64_t line = 0; line < view_lines(a); line++) {
        const range along = view_lower_part(a, line, work->general ? a.cols : 0);
        const int64_t diagonal = work->general ? -1 : line;
        double largest = 0, sum = 0;
        for (int64_t at = along.begin; at < along.end; at++) {
            double size = size_along(a, line, at, at == diagonal);
            largest = size <= largest || isnan(largest) ? largest : size;
        }
        for (int64_t at = along.begin; at < along.end && largest != 0; at++)
            sum +=
                pow(size_along(a, line, at, at == diagonal) / largest, 2) / (1 + (at == diagonal));
        set_entry(work->sums, 0, line, (number){largest, 0});
        set_entry(work->sums, 1, line, (number){sum, 0});
    }
}

double tl_host_logdet(view diagonal) {
    long double sum = 0;
    for (int64_t i = 0; i < diagonal.rows; i++) {
        double size = magnitude(get_entry(diagonal, i, 0));
        sum += size == 0 ? -HUGE_VAL : log(size); /* log(0) would trap */
    }
    return (double)(2 * sum);
}

int tl_host_first_zero(view diagonal) {
    for (int64_t i = 0; i < diagonal.rows; i++)
        if (magnitude(get_entry(diagonal, i, 0)) == 0)
            return (int)i + 1;
    return 0;
}
