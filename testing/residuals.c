#include "residuals.h"

#include <stdlib.h>

/* No entry is small, and no two are alike, so that any two columns that change places show. */
number *random_vector(int64_t length) {
    number *v = allocate(length, sizeof *v);
    for (int64_t i = 0; i < length; i++)
        v[i].re = uniform((uint64_t)i) + copysign(1, uniform((uint64_t)i));
    return v;
}

number *vector_along(view x) {
    number *v = random_vector(x.rows);
    for (int64_t i = 0; i < x.rows; i++)
        v[i].re = copysign(v[i].re, view_real(x, i, 0));
    return v;
}

double length_of(const number *v, int64_t length) {
    double sum = 0;
    for (int64_t i = 0; i < length; i++)
        sum += magnitude(v[i]);
    return sum;
}

double quotient(double residual, double scale, element type) {
    return residual == 0 ? 0 : residual / scale / unit_roundoff(type);
}

/* |sum of the terms, times v|, which is freed. */
static double imbalance(term *terms, int count, number *v) {
    int64_t rows = (terms->left.form == IDENTITY ? terms->right : terms->left).entries.rows;
    number *sum = allocate(rows, sizeof *sum);
    for (term *t = terms; t < terms + count; t++) {
        number *half = apply(t->right, v);
        number *whole = t->left.form == IDENTITY ? NULL : apply(t->left, half);
        t->size = length_of(half, t->right.entries.rows) * (whole ? norm_of(t->left) : 1);
        for (int64_t i = 0; i < rows; i++)
            sum[i] = minus(sum[i], times((number){t->sign, 0}, (whole ? whole : half)[i]));
        free(half);
        free(whole);
    }
    double residual = length_of(sum, rows);
    free(sum);
    free(v);
    return residual;
}

double sum_ratio(term *terms, int count, number *v, int64_t inner) {
    double residual = imbalance(terms, count, v), scale = 0;
    for (int i = 0; i < count; i++)
        scale += terms[i].size;
    return quotient(residual, scale * sqrt((double)inner), terms->right.entries.type);
}

double substitution_ratio(linear_map triangle, view x, view b) {
    term terms[] = {{1, general(x), .left = triangle}, {-1, .right = general(b)}};
    double residual = imbalance(terms, 2, random_vector(x.cols));
    return quotient(residual, terms->size, x.type);
}

bool has_positive_diagonal(view l) {
    for (int64_t i = 0; i < l.cols; i++)
        if (!(view_real(l, i, i) > 0) || get_entry(l, i, i).im != 0)
            return false;
    return true;
}
