#include "operation_ratios.h"

#include "probe.h"

#include <pthread.h>
#include <stdlib.h>

enum { BAND = 32 };

/* No entry is small, and no two are alike, so that any two columns that change places show. */
static number *random_vector(int64_t length) {
    number *v = allocate(length, sizeof *v);
    for (int64_t i = 0; i < length; i++)
        v[i].re = uniform((uint64_t)i) + copysign(1, uniform((uint64_t)i));
    return v;
}

static double length_of(const number *v, int64_t length) {
    double sum = 0;
    for (int64_t i = 0; i < length; i++)
        sum += size_of(v[i]);
    return sum;
}

static double quotient(double residual, double scale, element type) {
    return residual == 0 ? 0 : residual / scale / unit_roundoff(type);
}

static matrix general(view v) {
    return (matrix){v, GENERAL};
}

/* One of a sum of products that should vanish. `left` may be left out. */
typedef struct {
    double sign;
    matrix right, left;
    double size; /* set to |left| |right v| */
} term;

static term gram(double sign, view x) {
    return (term){sign, general(view_adjoint(x)), .left = general(x)};
}

static term factored(double sign, view l) {
    return (term){sign, {l, LOWER_ADJOINT}, .left = {l, LOWER}};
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

static double sum_ratio(term *terms, int count, number *v, int64_t inner) {
    double residual = imbalance(terms, count, v), scale = 0;
    for (int i = 0; i < count; i++)
        scale += terms[i].size;
    return quotient(residual, scale * sqrt((double)inner), terms->right.entries.type);
}

static double substitution_ratio(matrix triangle, view x, view b) {
    term terms[] = {{1, general(x), .left = triangle}, {-1, .right = general(b)}};
    double residual = imbalance(terms, 2, random_vector(x.cols));
    return quotient(residual, terms->size, x.type);
}

/* A call from the right is checked as its transpose, which is from the left. */
static view from_the_left(const invocation *c, view b) {
    return c->side == 'R' ? view_transpose(b) : b;
}

static matrix triangle_of(const invocation *c) {
    bool transposed = ((c->uplo == 'U') != (c->trans != 'N')) != (c->side == 'R');
    view a = c->in;
    a.conjugate = transposed != (c->trans == 'C');
    return (matrix){a, transposed ? LOWER_ADJOINT : LOWER};
}

double trsm_ratio(const invocation *c, view before) {
    return substitution_ratio(triangle_of(c), from_the_left(c, c->out), from_the_left(c, before));
}

double trmm_ratio(const invocation *c, view before) {
    term terms[] = {{1, general(from_the_left(c, before)), .left = triangle_of(c)},
                    {-1, .right = general(from_the_left(c, c->out))}};
    return sum_ratio(terms, 2, random_vector(c->k), c->n);
}

/* The view of an upper triangle holds the matrix's conjugate, and so X is conjugated too. */
static view columns_of(const invocation *c) {
    view x = c->trans && c->trans != 'N' ? view_adjoint(c->in) : c->in;
    x.conjugate ^= c->uplo == 'U';
    return x;
}

/* With the signs of X's first column, which a random vector is nearly orthogonal to. */
static number *vector_along(view x) {
    number *v = random_vector(x.rows);
    for (int64_t i = 0; i < x.rows; i++)
        v[i].re = copysign(v[i].re, view_real(x, i, 0));
    return v;
}

double syrk_ratio(const invocation *c, view before) {
    view x = columns_of(c);
    term terms[] = {
        {1, .right = {before, HERMITIAN}}, gram(1, x), {-1, .right = {c->out, HERMITIAN}}};
    return sum_ratio(terms, 3, vector_along(x), c->k);
}

/* L L^H does not tell the signs of L's columns. */
static bool has_positive_diagonal(view l) {
    for (int64_t i = 0; i < l.cols; i++)
        if (!(view_real(l, i, i) > 0) || get_entry(l, i, i).im != 0)
            return false;
    return true;
}

double extend_ratio(const invocation *c, view before) {
    int64_t old = c->n - c->k;
    view rows = view_cols(c->out, 0, old), corner = view_cols(c->out, old, c->k);
    if (!has_positive_diagonal(corner))
        return (double)NAN;
    term terms[] = {factored(1, corner),
                    gram(1, rows),
                    {-1, .right = {view_cols(before, old, c->k), HERMITIAN}}};
    return worse(sum_ratio(terms, 3, random_vector(c->k), c->n),
                 substitution_ratio((matrix){view_block(c->in, 0, 0, old, old), LOWER},
                                    view_adjoint(rows), view_adjoint(view_cols(before, 0, old))));
}

static double modification_ratio(const invocation *c, view before, double sign) {
    view x = columns_of(c);
    term terms[] = {factored(1, before), gram(sign, x), factored(-1, c->out)};
    return has_positive_diagonal(c->out) ? sum_ratio(terms, 3, vector_along(x), c->n + c->k)
                                         : (double)NAN;
}

double update_ratio(const invocation *c, view before) {
    return modification_ratio(c, before, 1);
}

double downdate_ratio(const invocation *c, view before) {
    return modification_ratio(c, before, -1);
}

/* Takes tril(2 G L) v from y, with only the real parts on the diagonal. */
typedef struct {
    view g, l;
    const number *v;
    number *y;
    double magnitudes;
    pthread_mutex_t lock;
} gradient_probe;

/* Entry i of that product is the sum over m of G(i,m) times row m of L, up to column i, times v.
 * So a running sum along each row of L spares the n^3 operations of G L. */
static double add_band(const gradient_probe *p, range band, number *y) {
    number running[BAND] = {{0}};
    double magnitudes = 0;
    for (int64_t i = 0; i < p->l.rows; i++)
        for (int64_t m = band.begin; m < band.end; m++) {
            number g = get_entry(p->g, max64(i, m), min64(i, m)), *sum = &running[m - band.begin];
            g.im *= i < m ? -1 : i > m;
            number step = i <= m ? times(get_entry(p->l, m, i), p->v[i]) : (number){0};
            number product = times(g, *sum);
            y[i].re += product.re + times(g, step).re;
            y[i].im += product.im;
            *sum = (number){sum->re + step.re, sum->im + step.im};
            magnitudes += (fabs(g.re) + fabs(g.im)) * (fabs(sum->re) + fabs(sum->im));
        }
    return magnitudes;
}

static void add_bands(int part, int parts, void *argument) {
    gradient_probe *p = argument;
    int64_t n = p->l.rows;
    number *y = allocate(n, sizeof *y);
    double magnitudes = 0;
    for (int64_t m = (int64_t)part * BAND; m < n; m += (int64_t)parts * BAND)
        magnitudes += add_band(p, (range){m, min64(n, m + BAND)}, y);
    pthread_mutex_lock(&p->lock);
    for (int64_t i = 0; i < n; i++)
        p->y[i] = minus(p->y[i], times((number){2, 0}, y[i]));
    p->magnitudes += 2 * magnitudes;
    pthread_mutex_unlock(&p->lock);
    free(y);
}

double adjoint_ratio(const invocation *c, view before) {
    number *v = random_vector(c->n);
    gradient_probe p = {
        c->out, c->in, v, apply((matrix){before, LOWER}, v), 0, PTHREAD_MUTEX_INITIALIZER};
    in_parallel(c->n * c->n, add_bands, &p);
    double residual = length_of(p.y, c->n);
    free(p.y);
    free(v);
    return quotient(residual, p.magnitudes * sqrt((double)c->n), before.type);
}

double lansy_ratio(const invocation *c, view before) {
    (void)before;
    return quotient(fabs(c->value - c->expected), c->expected * sqrt((double)c->n), c->in.type);
}

double pocon_ratio(const invocation *c, view before) {
    (void)before;
    return c->value == c->expected ? 0 : 100 * fabs(c->value / c->expected - 1);
}

/* v in A's order, or NULL if the pivots are no permutation. */
static number *unpivoted(const invocation *c, const number *v) {
    number *moved = allocate(c->n, sizeof *moved);
    for (int64_t i = 0; i < c->n; i++) {
        int64_t to = (int64_t)c->pivots[i] - 1;
        if (to < 0 || to >= c->n || moved[to].re != 0) {
            free(moved);
            return NULL;
        }
        moved[to] = v[i];
    }
    return moved;
}

/* The first is the largest of A's diagonal, and none is far under LAPACK's default tolerance. */
static bool pivots_fall(view l, view a) {
    double previous = 0;
    for (int64_t i = 0; i < a.rows; i++)
        previous = worse(previous, view_real(a, i, i));
    double rounding = previous * unit_roundoff(a.type), tolerance = (double)a.rows * rounding;
    for (int64_t i = 0; i < l.cols; i++) {
        double pivot = view_real(l, i, i) * view_real(l, i, i);
        if (pivot > previous + tolerance + 8 * rounding || pivot < tolerance / 2)
            return false;
        previous = pivot;
    }
    return has_positive_diagonal(l);
}

double pstrf_ratio(const invocation *c, view before) {
    view l = view_cols(c->out, 0, c->rank);
    if (c->rank < 0 || c->rank > c->n || c->info != (c->rank < c->n) || !pivots_fall(l, before))
        return (double)NAN;
    number *v = random_vector(c->n), *moved = unpivoted(c, v);
    double ratio = (double)NAN;
    if (moved) {
        matrix a = {before, HERMITIAN};
        number *expected = apply(a, moved), *half = apply((matrix){l, LOWER_ADJOINT}, v);
        number *found = apply((matrix){l, LOWER}, half);
        for (int64_t i = 0; i < c->n; i++)
            found[i] = minus(found[i], expected[c->pivots[i] - 1]);
        ratio = quotient(length_of(found, c->n), (double)c->n * norm_of(a) * length_of(v, c->n),
                         before.type);
        free(expected);
        free(half);
        free(found);
    }
    free(moved);
    free(v);
    return ratio;
}

double sygst_ratio(const invocation *c, view before) {
    matrix l = {c->in, LOWER};
    number *v = random_vector(c->n), *found = apply((matrix){c->out, HERMITIAN}, v);
    double condition = norm_of(l) / length_of(v, c->n);
    substitute(l, true, v);
    condition *= length_of(v, c->n);
    number *expected = apply((matrix){before, HERMITIAN}, v);
    substitute(l, false, expected);
    for (int64_t i = 0; i < c->n; i++)
        found[i] = minus(found[i], expected[i]);
    double ratio =
        quotient(length_of(found, c->n),
                 length_of(expected, c->n) * (condition + sqrt((double)c->n)), before.type);
    free(expected);
    free(found);
    free(v);
    return ratio;
}
