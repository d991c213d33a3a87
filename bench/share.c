#include "share.h"

#include <pthread.h>
#include <stdlib.h>
#include <tile_mpi.h>

static int64_t global(const share *s, int side, int64_t local) {
    return (local / s->nb * s->places[side] + s->place[side]) * s->nb + local % s->nb;
}

int64_t share_first_row(const share *s, int64_t col) {
    return cyclic_count(global(s, 1, col), s->nb, s->place[0], s->places[0]);
}

/* The local rows from `row` to the end of their block. */
static range rest_of_block(const share *s, int64_t row) {
    return (range){row, min64(s->local.rows, round_down(row, s->nb) + s->nb)};
}

static void write_columns(int part, int parts, void *argument) {
    const share *s = argument;
    for (int64_t col = part; col < s->local.cols; col += parts)
        for (range rows = {0, share_first_row(s, col)}; rows.end < s->local.rows;) {
            rows = rest_of_block(s, rows.end);
            input_write(&s->in, view_part(s->local, rows, (range){col, col + 1}),
                        global(s, 0, rows.begin), global(s, 1, col));
        }
}

void share_write(share *s) {
    in_parallel(s->local.rows * s->local.cols, write_columns, s);
}

typedef struct {
    const share *share;
    const double *x;
    double *sums;
    pthread_mutex_t lock;
} multiplication;

static void multiply_columns(int part, int parts, void *argument) {
    multiplication *m = argument;
    const share *s = m->share;
    const int64_t n = s->in.n;
    double *sums = allocate(3 * n, sizeof *sums);
    for (int64_t col = part; col < s->local.cols; col += parts) {
        const int64_t j = global(s, 1, col);
        const double *column = (void *)view_at(s->local, 0, col), factor = m->x[j];
        double dot = 0, size = 0;
        for (range rows = {0, share_first_row(s, col)}; rows.end < s->local.rows;) {
            rows = rest_of_block(s, rows.end);
            for (int64_t row = rows.begin, i = global(s, 0, row); row < rows.end; row++, i++) {
                sums[i] += column[row] * factor;
                dot += column[row] * m->x[i];
                sums[2 * n + i] += fabs(column[row]);
                size += fabs(column[row]);
            }
        }
        sums[n + j] += dot;
        sums[2 * n + j] += size;
    }
    pthread_mutex_lock(&m->lock);
    for (int64_t i = 0; i < 3 * n; i++)
        m->sums[i] += sums[i];
    pthread_mutex_unlock(&m->lock);
    free(sums);
}

/* For the distributed lower triangle T: T x, then T^T x, then the row sums of |T| + |T^T|. */
static double *multiply(const share *s, const double *x) {
    multiplication m = {s, x, allocate(3 * s->in.n, sizeof(double)), PTHREAD_MUTEX_INITIALIZER};
    in_parallel(s->local.rows * s->local.cols, multiply_columns, &m);
    MPI_Allreduce(MPI_IN_PLACE, m.sums, (int)(3 * s->in.n), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return m.sums;
}

share share_create(generator kind, int64_t n, int64_t nb, const int places[2], const int place[2]) {
    share s = {input_generated(kind, ELEMENT_D, n, 1),
               nb,
               {places[0], places[1]},
               {place[0], place[1]},
               view_packed(NULL, ELEMENT_D, tile_local_count(n, nb, place[0], places[0]),
                           tile_local_count(n, nb, place[1], places[1])),
               .probe = allocate(n, sizeof(double))};
    s.local.data = allocate(s.local.ld * s.local.cols, sizeof(double));
    share_write(&s);
    for (int64_t i = 0; i < n; i++)
        s.probe[i] = copysign(1, uniform((uint64_t)i));
    s.expected = multiply(&s, s.probe);
    for (int64_t i = 0; i < n; i++) {
        double diagonal = input_entry(&s.in, i, i).re;
        s.expected[i] += s.expected[n + i] - diagonal * s.probe[i];
        s.norm = fmax(s.norm, s.expected[2 * n + i] - diagonal);
    }
    return s;
}

void share_destroy(share *s) {
    free(s->local.data);
    free(s->probe);
    free(s->expected);
    input_free(&s->in);
}

double share_factor_ratio(const share *s) {
    const int64_t n = s->in.n;
    double *first = multiply(s, s->probe), *found = multiply(s, first + n), difference = 0;
    for (int64_t i = 0; i < n; i++)
        difference += fabs(found[i] - s->expected[i]);
    free(first);
    free(found);
    return difference / (double)n / (double)n / s->norm / unit_roundoff(ELEMENT_D);
}
