#include "factor_check.h"

#include "probe.h"
#include "routines.h"

#include <float.h>
#include <lapacke.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { TILE_SIDE = 64, SAMPLE = 96, PROBES = 2 };

typedef struct {
    long double re, im;
} wide;

struct checker {
    const input *in;
    int64_t n;
    double *probes[PROBES];
    int64_t sample[SAMPLE];
    int samples;
    wide of_input[PROBES][PROBES]; /* x^T A y */

    pthread_mutex_t lock;
    wide *sums[PROBES]; /* x^T L */
    long double *row_squares, logdet;
    wide dots[SAMPLE][SAMPLE];
    long double magnitudes[SAMPLE][SAMPLE];

    view strip; /* with no data, it stands for the input */
    int64_t col;
};

static void add_product(wide *sum, wide a, wide b) {
    sum->re += a.re * b.re + a.im * b.im;
    sum->im += a.im * b.re - a.re * b.im;
}

static number strip_entry(const checker *c, int64_t row, int64_t col) {
    if (c->strip.data)
        return get_entry(c->strip, row - c->col, col - c->col);
    /* A is then this triangle plus its adjoint. */
    number value = input_entry(c->in, row, col);
    return row == col ? (number){value.re / 2, 0} : value;
}

static void add_block(checker *c, range rows, range cols, wide *sums) {
    static _Thread_local number block[TILE_SIDE][TILE_SIDE];
    for (int64_t j = cols.begin; j < cols.end; j++) {
        number partial[PROBES] = {{0}};
        for (int64_t i = rows.begin; i < rows.end; i++) {
            number value = i < j ? (number){0} : strip_entry(c, i, j);
            block[i - rows.begin][j - cols.begin] = value;
            for (int p = 0; p < PROBES; p++) {
                partial[p].re += c->probes[p][i] * value.re;
                partial[p].im += c->probes[p][i] * value.im;
            }
        }
        for (int p = 0; p < PROBES; p++) {
            sums[(j - c->col) * PROBES + p].re += partial[p].re;
            sums[(j - c->col) * PROBES + p].im += partial[p].im;
        }
    }
    for (int64_t i = rows.begin; i < rows.end && c->strip.data; i++) {
        long double squares = 0;
        for (int64_t j = 0; j < range_length(cols); j++) {
            number value = block[i - rows.begin][j];
            squares += (long double)value.re * value.re + (long double)value.im * value.im;
        }
        c->row_squares[i] += squares;
    }
}

static void add_rows(int part, int parts, void *argument) {
    checker *c = argument;
    int64_t end = c->col + c->strip.cols;
    wide *sums = allocate(c->strip.cols * PROBES, sizeof *sums);
    for (int64_t row = c->col + (int64_t)part * TILE_SIDE; row < c->n;
         row += (int64_t)parts * TILE_SIDE)
        for (int64_t col = c->col; col < end && col <= row; col += TILE_SIDE)
            add_block(c, (range){row, min64(c->n, row + TILE_SIDE)},
                      (range){col, min64(end, col + TILE_SIDE)}, sums);
    pthread_mutex_lock(&c->lock);
    for (int64_t i = 0; i < c->strip.cols * PROBES; i++) {
        c->sums[i % PROBES][c->col + i / PROBES].re += sums[i].re;
        c->sums[i % PROBES][c->col + i / PROBES].im += sums[i].im;
    }
    pthread_mutex_unlock(&c->lock);
    free(sums);
}

static void add_sample(int part, int parts, void *argument) {
    checker *c = argument;
    for (int64_t col = c->col; col < c->col + c->strip.cols; col += TILE_SIDE) {
        static _Thread_local number rows[SAMPLE][TILE_SIDE];
        static _Thread_local double sizes[SAMPLE][TILE_SIDE];
        int64_t width = min64(TILE_SIDE, c->col + c->strip.cols - col);
        for (int s = 0; s < c->samples; s++)
            for (int64_t k = 0; k < width; k++) {
                rows[s][k] =
                    col + k <= c->sample[s] ? strip_entry(c, c->sample[s], col + k) : (number){0};
                sizes[s][k] = magnitude(rows[s][k]);
            }
        for (int s = part; s < c->samples; s += parts)
            for (int t = 0; t < s; t++) {
                wide sum = {0};
                for (int64_t k = 0; k < min64(width, c->sample[t] - col + 1); k++) {
                    add_product(&sum, (wide){rows[s][k].re, rows[s][k].im},
                                (wide){rows[t][k].re, rows[t][k].im});
                    c->magnitudes[s][t] += (long double)sizes[s][k] * sizes[t][k];
                }
                c->dots[s][t].re += sum.re;
                c->dots[s][t].im += sum.im;
            }
    }
}

static void restart(checker *c) {
    for (int p = 0; p < PROBES; p++)
        memset(c->sums[p], 0, (size_t)c->n * sizeof(wide));
    memset(c->row_squares, 0, (size_t)c->n * sizeof(long double));
    memset(c->dots, 0, sizeof c->dots);
    memset(c->magnitudes, 0, sizeof c->magnitudes);
    c->logdet = 0;
}

static void probe_input(checker *c) {
    c->strip = (view){.rows = c->n, .cols = c->n};
    in_parallel(c->n * c->n, add_rows, c);
    for (int64_t j = 0; j < c->n; j++)
        for (int p = 0; p < PROBES; p++)
            for (int q = 0; q < PROBES; q++) {
                add_product(&c->of_input[p][q], c->sums[p][j], (wide){c->probes[q][j], 0});
                add_product(&c->of_input[p][q], (wide){c->probes[p][j], 0}, c->sums[q][j]);
            }
    restart(c);
}

checker *checker_create(const input *in, int64_t order) {
    checker *c = allocate(1, sizeof *c);
    c->in = in;
    c->n = order;
    pthread_mutex_init(&c->lock, NULL);
    c->row_squares = allocate(order, sizeof *c->row_squares);
    for (int p = 0; p < PROBES; p++) {
        c->sums[p] = allocate(order, sizeof(wide));
        c->probes[p] = allocate(order, sizeof(double));
        for (int64_t i = 0; i < order; i++)
            c->probes[p][i] =
                copysign(1 / sqrt(input_entry(in, i, i).re), uniform((uint64_t)(i * PROBES + p)));
    }
    c->samples = (int)min64(order, SAMPLE);
    for (int s = 0; s < c->samples; s++)
        c->sample[s] = (s + 1) * order / c->samples - 1;
    probe_input(c);
    return c;
}

void checker_destroy(checker *c) {
    for (int p = 0; p < PROBES; p++) {
        free(c->sums[p]);
        free(c->probes[p]);
    }
    free(c->row_squares);
    pthread_mutex_destroy(&c->lock);
    free(c);
}

void checker_add(checker *c, view strip, int64_t col) {
    c->strip = strip;
    c->col = col;
    in_parallel(strip.rows * strip.cols, add_rows, c);
    in_parallel(strip.cols * c->samples * c->samples / 4, add_sample, c);
    for (int64_t j = 0; j < strip.cols; j++)
        c->logdet += 2 * logl(view_real(strip, j, j));
}

double entrywise_error(element type, long double error, long double magnitudes, double divisor) {
    const long double least = element_is_single(type) ? FLT_MIN : DBL_MIN;
    return (double)(error / (magnitudes + least * (1 + divisor)) / unit_roundoff(type));
}

static void judge_entry(const checker *c, verdict *v, int64_t i, int64_t j, wide product,
                        long double magnitudes) {
    const number entry = input_entry(c->in, i, j);
    const long double error = hypotl(entry.re - product.re, entry.im - product.im);
    v->error = worse(v->error, (double)(error * fabs(c->probes[0][i]) * fabs(c->probes[0][j])));
    v->entrywise = worse(
        v->entrywise, entrywise_error(c->in->type, error, magnitudes, 1 / fabs(c->probes[0][j])));
}

verdict checker_verdict(checker *c) {
    verdict v = {.logdet = (double)c->logdet};
    for (int pair = 0; pair < PROBES * PROBES; pair++) {
        int p = pair / PROBES, q = pair % PROBES;
        wide sum = {0}, expected = c->of_input[p][q];
        for (int64_t j = 0; j < c->n; j++)
            add_product(&sum, c->sums[p][j], c->sums[q][j]);
        v.residual = worse(v.residual, (double)(hypotl(sum.re - expected.re, sum.im - expected.im) /
                                                (long double)max64(c->n, 1)));
    }
    for (int64_t i = 0; i < c->n; i++)
        judge_entry(c, &v, i, i, (wide){c->row_squares[i], 0}, c->row_squares[i]);
    for (int s = 0; s < c->samples; s++)
        for (int t = 0; t < s; t++)
            judge_entry(c, &v, c->sample[s], c->sample[t], c->dots[s][t], c->magnitudes[s][t]);
    double u = unit_roundoff(c->in->type);
    v.error /= u;
    /* Rounding errors add up like a random walk. A wrong tile is off by orders of magnitude more.
     */
    double limit = 32 + 8 * sqrt((double)c->n);
    v.right = v.error <= limit && v.residual <= limit * u && isfinite(v.logdet);
    restart(c);
    return v;
}

verdict check_factor(const input *in, view l) {
    checker *c = checker_create(in, l.rows);
    checker_add(c, l, 0);
    verdict v = checker_verdict(c);
    checker_destroy(c);
    return v;
}

/* Such a change moves the scaled minor's eigenvalues by at most its order times the tolerance. */
bool tolerance_explains(const input *in, int64_t order, double tolerance) {
    const view minor = view_packed(allocate(order * order, (size_t)element_size(in->type)),
                                   in->type, order, order);
    input_write(in, minor, 0, 0);
    for (int64_t i = 0; i < order; i++)
        set_entry(minor, i, i,
                  (number){view_real(minor, i, i) * (1 - (double)order * tolerance), 0});
    const bool explained = FOR_TYPE(in->type, LAPACKE_, potrf_work, LAPACK_COL_MAJOR, 'L',
                                    (int)order, (void *)minor.data, (int)order) > 0;
    free(minor.data);
    return explained;
}
