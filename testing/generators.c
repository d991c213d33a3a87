#include "generators.h"

#include <math.h>
#include <stdlib.h>
#include <tile.h>

const char *const generator_names[] = {"dominant", "matern",   "gaussian", "scaled",
                                       "matern8",  "decaying", "wishart",  NULL};

enum { MOST_DIMENSIONS = 8 };

/* A covariance is over random points in a unit cube of so many dimensions. */
static int dimensions_of(generator kind) {
    return kind == MATERN8 ? MOST_DIMENSIONS : 2;
}

static double length_scale_of(generator kind) {
    return kind == MATERN8 ? 0.5 : kind == DECAYING ? 0.03 : 0.1;
}

struct site {
    double place[MOST_DIMENSIONS]; /* in length scales */
    number factor;                 /* the row's scale, with a phase in a complex matrix */
};

static double nugget_for(generator kind, element type, int64_t n) {
    /* Single precision needs one that outgrows its rounding errors. */
    if (element_is_single(type))
        return (kind == GAUSSIAN ? 1e-4 : 1e-3) + 8 * (double)n * unit_roundoff(type);
    return kind == GAUSSIAN ? 1e-10 : 1e-6;
}

typedef struct {
    view entries;
    uint64_t key;
} random_writing;

/* Box and Muller's method, for a variance of 1 in each part. */
static void write_normal_columns(int part, int parts, void *argument) {
    const random_writing *w = argument;
    const int64_t reals = w->entries.rows * (1 + element_is_complex(w->entries.type));
    for (int64_t col = part; col < w->entries.cols; col += parts) {
        double *column = (void *)view_at(w->entries, 0, col);
        for (int64_t i = 0; i < reals; i += 2) {
            uint64_t key = w->key + ((uint64_t)col << 32) + (uint64_t)i;
            double radius = sqrt(-2 * log(0x1p-64 + fabs(uniform(key)))),
                   angle = M_PI * uniform(key + 1);
            column[i] = radius * cos(angle);
            if (i + 1 < reals)
                column[i + 1] = radius * sin(angle);
        }
    }
}

/* G G^H + n I / 1000 in double precision, for a square G that is made some columns at a time. */
static view wishart(bool is_complex, int64_t n, uint64_t seed) {
    const int64_t widest = 16384;
    view a = view_packed(NULL, is_complex ? ELEMENT_Z : ELEMENT_D, n, n),
         g = view_cols(a, 0, min64(n, widest));
    a.data = allocate(view_bytes(a), 1);
    g.data = allocate(view_bytes(g), 1);
    for (int64_t i = 0; i < n; i++)
        set_entry(a, i, i, (number){(double)n / 1000, 0});
    for (int64_t col = 0; col < n; col += g.cols) {
        g.cols = min64(g.cols, n - col);
        in_parallel(n * g.cols, write_normal_columns,
                    &(random_writing){g, seed + ((uint64_t)col << 32)});
        if (is_complex ? tile_zherk(TILE_COL_MAJOR, 'L', 'N', n, g.cols, 0.5, (void *)g.data, n, 1,
                                    (void *)a.data, n)
                       : tile_dsyrk(TILE_COL_MAJOR, 'L', 'N', n, g.cols, 1, (void *)g.data, n, 1,
                                    (void *)a.data, n))
            die("making a Wishart matrix: %s", tile_last_error());
    }
    free(g.data);
    return a;
}

input input_generated(generator kind, element type, int64_t n, uint64_t seed) {
    input in = {kind, type, n, scramble(seed), 0, nugget_for(kind, type, n), NULL, {0}};
    double decades = kind != SCALED ? 0 : element_is_single(type) ? 14 : 150;
    in.sites = allocate(n, sizeof *in.sites);
    for (int64_t i = 0; i < n; i++) {
        uint64_t key = in.seed + 4 * (uint64_t)i;
        double scale = pow(10, decades * uniform(key + 2));
        double angle = element_is_complex(type) ? M_PI * uniform(key + 3) : 0;
        in.sites[i].factor = (number){scale * cos(angle), scale * sin(angle)};
        for (int d = 0; d < dimensions_of(kind); d++)
            in.sites[i].place[d] = uniform(key + (uint64_t)(d % 2) + ((uint64_t)(d / 2) << 48)) /
                                   2 / length_scale_of(kind);
    }
    if (kind == WISHART)
        in.stored = wishart(element_is_complex(type), n, in.seed);
    return in;
}

input input_stored(view stored, element type) {
    return (input){.kind = FROM_FILE, .type = type, .n = stored.rows, .stored = stored};
}

void input_free(input *in) {
    free(in->sites);
    in->sites = NULL;
    if (in->kind == WISHART)
        free(in->stored.data);
}

static number covariance(const input *in, int64_t row, int64_t col) {
    const site *a = &in->sites[row], *b = &in->sites[col];
    double squared = 0;
    for (int d = 0; d < dimensions_of(in->kind); d++)
        squared += (a->place[d] - b->place[d]) * (a->place[d] - b->place[d]);
    const double r = sqrt(3 * squared);
    double value = in->kind == GAUSSIAN ? exp(-squared / 2) : (1 + r) * exp(-r);
    if (row == col)
        value += in->nugget;
    return (number){value * (a->factor.re * b->factor.re + a->factor.im * b->factor.im),
                    value * (a->factor.im * b->factor.re - a->factor.re * b->factor.im)};
}

static inline number exact_entry(const input *in, int64_t row, int64_t col) {
    number value;
    if (in->kind == DOMINANT) {
        uint64_t key = in->seed + ((uint64_t)row << 32) + (uint64_t)col;
        value.re = row == col ? 1.5 * (double)in->n : uniform(key);
        value.im = element_is_complex(in->type) ? uniform(~key) : 0;
    } else {
        value = in->kind >= FORMULAS ? get_entry(in->stored, row, col) : covariance(in, row, col);
    }
    if (row == col)
        value = (number){row + 1 == in->bad_pivot ? -value.re : value.re, 0};
    return value;
}

number input_entry(const input *in, int64_t row, int64_t col) {
    number value = exact_entry(in, row, col);
    return element_is_single(in->type) ? (number){(float)value.re, (float)value.im} : value;
}

typedef struct {
    const input *in;
    view block;
    int64_t row, col;
} writing;

static void write_lines(int part, int parts, void *argument) {
    const writing w = *(const writing *)argument;
    const input in = *w.in;
    int64_t size = element_size(in.type);
    for (int64_t line = part; line < view_lines(w.block); line += parts) {
        range along = view_lower_part(w.block, line, w.row - w.col);
        char *start = w.block.data + line * view_pitch(w.block);
        for (int64_t at = along.begin; at < along.end; at++)
            write_number(in.type, start + at * size,
                         exact_entry(&in, w.row + (w.block.row_major ? line : at),
                                     w.col + (w.block.row_major ? at : line)));
    }
}

void input_write(const input *in, view block, int64_t row, int64_t col) {
    in_parallel(block.rows * block.cols, write_lines, &(writing){in, block, row, col});
}

/* The largest eigenvalue is near the mean row sum, and the smallest near the nugget. */
void input_set_condition(input *in, double condition) {
    const int64_t rows = min64(in->n, 256);
    double sum = 0;
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < in->n; j++) {
            number entry = covariance(in, i, j);
            sum += hypot(entry.re, entry.im);
        }
    in->nugget = sum / (double)rows / condition;
}

static void write_random_lines(int part, int parts, void *argument) {
    const random_writing *w = argument;
    const view v = w->entries;
    for (int64_t line = part; line < view_lines(v); line += parts)
        for (int64_t at = 0; at < (v.row_major ? v.cols : v.rows); at++) {
            int64_t row = v.row_major ? line : at, col = v.row_major ? at : line;
            uint64_t key = w->key + (uint64_t)(col * v.rows + row);
            set_entry(v, row, col, (number){uniform(key), uniform(~key)});
        }
}

void write_random(view v, uint64_t seed) {
    in_parallel(v.rows * v.cols, write_random_lines, &(random_writing){v, scramble(seed)});
}
