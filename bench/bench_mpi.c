/* Times tile_pdpotrf beside ScaLAPACK's pdpotrf. See --help. */
#include "input.h"
#include "ratios.h"
#include "scalapack.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tile_mpi.h>

static const char usage[] =
    "Usage: mpirun -n RANKS --bind-to none bench_mpi [OPTION]... N NB...\n"
    "Times and checks tile_pdpotrf beside ScaLAPACK, at order N with each block size NB.\n"
    "\n"
    "  --rows P        the grid's rows (default: as square as it can be)\n"
    "  --only NAME     tile or scalapack\n"
    "  --repeats N     timed runs after the first; with 0 the first counts (default 2)\n"
    "  --version       the library's version\n"
    "\n"
    "Exit status: 0, 1 if a result is wrong, 2 for a mistake in the options.\n";

static int rank, places[2], place[2], blacs;
static tile_grid *grid;

typedef struct {
    input in;
    int64_t nb;
    view local;
} share;

static int64_t global(const share *s, int side, int64_t local) {
    return (local / s->nb * places[side] + place[side]) * s->nb + local % s->nb;
}

static void write_columns(int part, int parts, void *argument) {
    const share *s = argument;
    for (int64_t col = part; col < s->local.cols; col += parts) {
        int64_t j = global(s, 1, col);
        for (int64_t row = tile_local_count(j, s->nb, place[0], places[0]); row < s->local.rows;
             row++)
            set_entry(s->local, row, col, input_entry(&s->in, global(s, 0, row), j));
    }
}

/* The products of the distributed lower triangle T with x: `sums` gets T x and then T^T x. */
static void multiply(const share *s, const double *x, double *sums, bool magnitudes) {
    int64_t n = s->in.n;
    memset(sums, 0, 2 * (size_t)n * sizeof *sums);
    for (int64_t col = 0; col < s->local.cols; col++) {
        int64_t j = global(s, 1, col);
        const double *column = (void *)view_at(s->local, 0, col);
        for (int64_t row = tile_local_count(j, s->nb, place[0], places[0]); row < s->local.rows;) {
            int64_t end = min64(s->local.rows, round_down(row, s->nb) + s->nb);
            double dot = 0;
            for (int64_t i = global(s, 0, row); row < end; row++, i++) {
                double entry = magnitudes ? fabs(column[row]) : column[row];
                sums[i] += entry * x[j];
                dot += entry * x[i];
            }
            sums[n + j] += dot;
        }
    }
    MPI_Allreduce(MPI_IN_PLACE, sums, (int)(2 * n), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

/* For |(A - L L^T) v| / (n |A| |v| u), LAPACK's ratio with one probe v of random signs. */
typedef struct {
    double *v, *expected, *sums, norm;
} probe;

/* The share must hold A. */
static probe probe_create(const share *s) {
    int64_t n = s->in.n;
    probe p = {allocate(n, sizeof(double)), allocate(n, sizeof(double)),
               allocate(4 * n, sizeof(double)), 0};
    for (int magnitudes = 1; magnitudes >= 0; magnitudes--) {
        for (int64_t i = 0; i < n; i++)
            p.v[i] = magnitudes ? 1 : copysign(1, uniform((uint64_t)i));
        multiply(s, p.v, p.sums, magnitudes);
        for (int64_t i = 0; i < n; i++) {
            p.expected[i] = p.sums[i] + p.sums[n + i] - input_entry(&s->in, i, i).re * p.v[i];
            p.norm = fmax(p.norm, p.expected[i]);
        }
    }
    return p;
}

static double ratio_of_factor(const share *s, const probe *p) {
    int64_t n = s->in.n;
    double *found = p->sums + 2 * n, difference = 0;
    multiply(s, p->v, p->sums, false);
    multiply(s, p->sums + n, found, false);
    for (int64_t i = 0; i < n; i++)
        difference += fabs(found[i] - p->expected[i]);
    return difference / (double)n / (double)n / p->norm / unit_roundoff(ELEMENT_D);
}

static double time_once(const share *s, bool with_tile) {
    int n = (int)s->in.n, nb = (int)s->nb, one = 1, info = 0;
    void *a = s->local.data;
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    if (with_tile)
        info = tile_pdpotrf(grid, 'L', n, nb, a, s->local.ld);
    else
        pdpotrf_("L", &n, a, &one, &one, (int[]){1, blacs, n, n, nb, nb, 0, 0, (int)s->local.ld},
                 &info, 1);
    MPI_Barrier(MPI_COMM_WORLD);
    if (info)
        die("info is %d. %s", info, with_tile ? tile_last_error() : "");
    return MPI_Wtime() - start;
}

static void print_counts(int64_t calls) {
    double most[] = {
        (double)tile_context_count(NULL, TILE_COUNT_BYTES_RECEIVED, TILE_DEVICE_HOST) /
            (double)calls,
        (double)tile_context_count(NULL, TILE_COUNT_BYTES_HELD_AT_MOST, TILE_DEVICE_ALL)};
    MPI_Allreduce(MPI_IN_PLACE, most, 2, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0)
        printf("          a rank received up to %.3f GB and held up to %.3f GB on devices\n        "
               "  %s\n",
               most[0] / 1e9, most[1] / 1e9, tile_last_run());
}

/* Returns the mean time after the first call, or NaN if a result is wrong. */
static double measure(share *s, const probe *p, bool with_tile, int64_t repeats) {
    tile_context *context = NULL;
    if (tile_context_create(&context))
        die("%s", tile_last_error());
    tile_context_use(context);
    double first = 0, total = 0, ratio = 0, n = (double)s->in.n;
    for (int64_t run = 0; run <= repeats; run++) {
        in_parallel(s->local.rows * s->local.cols, write_columns, s);
        *(run ? &total : &first) += time_once(s, with_tile);
        ratio = worse(ratio, ratio_of_factor(s, p));
    }
    double seconds = repeats ? total / (double)repeats : first;
    if (rank == 0)
        printf("%-9s %8.3f s %9.1f GFLOP/s, first call %.3f s, ratio %.1e%s\n",
               with_tile ? "tile" : "scalapack", seconds, n * n * n / 3e9 / seconds, first, ratio,
               ratio < PASSING_RATIO ? "" : "  WRONG");
    if (with_tile)
        print_counts(repeats + 1);
    tile_context_destroy(context);
    return ratio < PASSING_RATIO ? seconds : (double)NAN;
}

static bool compare(int64_t n, int64_t nb, const char *only, int64_t repeats) {
    share s = {input_generated(DOMINANT, ELEMENT_D, n, 1), nb,
               view_packed(NULL, ELEMENT_D, tile_local_count(n, nb, place[0], places[0]),
                           tile_local_count(n, nb, place[1], places[1]))};
    s.local.data = allocate(s.local.ld * s.local.cols, sizeof(double));
    in_parallel(s.local.rows * s.local.cols, write_columns, &s);
    probe p = probe_create(&s);
    if (rank == 0)
        printf("\npdpotrf, n = %" PRId64 ", blocks of %" PRId64 ", grid %d x %d\n", n, nb,
               places[0], places[1]);
    double ours = strcmp(only, "scalapack") != 0 ? measure(&s, &p, true, repeats) : 0;
    double theirs = strcmp(only, "tile") != 0 ? measure(&s, &p, false, repeats) : 0;
    if (rank == 0 && !*only)
        printf("tile is %.2f times as fast\n", theirs / ours);
    fflush(stdout);
    void *arrays[] = {p.v, p.expected, p.sums, s.local.data};
    for (int i = 0; i < 4; i++)
        free(arrays[i]);
    input_free(&s.in);
    return !isnan(ours + theirs);
}

static void make_grids(int rows) {
    int ranks = 0;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Dims_create(ranks, 2, places);
    places[0] = rows ? rows : places[1];
    places[1] = ranks / places[0];
    if (ranks % places[0])
        die("--rows: %d does not divide %d ranks", rows, ranks);
    Cblacs_get(0, 0, &blacs);
    Cblacs_gridinit(&blacs, "Row", places[0], places[1]);
    Cblacs_gridinfo(blacs, &places[0], &places[1], &place[0], &place[1]);
    if (tile_grid_create(&grid, MPI_COMM_WORLD, places[0], places[1], place[0], place[1]))
        die("%s", tile_last_error());
}

int main(int argc, char **argv) {
    static const struct option known[] = {
        {"rows", required_argument, NULL, 'p'},    {"only", required_argument, NULL, 'o'},
        {"repeats", required_argument, NULL, 'r'}, {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},       {0}};
    int64_t rows = 0, repeats = 2;
    const char *only = "";
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;)
        if (option == 'p')
            rows = parse_number("--rows", optarg, 1);
        else if (option == 'r')
            repeats = parse_number("--repeats", optarg, 0);
        else if (option == 'h')
            return fputs(usage, stdout) < 0;
        else if (option == 'v')
            return printf("tile %s\n", tile_version()) < 0;
        else if (option == 'o' && (strcmp(optarg, "tile") == 0 || strcmp(optarg, "scalapack") == 0))
            only = optarg;
        else
            die("see --help");
    if (argc - optind < 2)
        die("give N and a block size: see --help");
    make_grids((int)rows);
    bool right = true;
    for (int i = optind + 1; i < argc; i++)
        right &= compare(parse_number("N", argv[optind], 1), parse_number("NB", argv[i], 1), only,
                         repeats);
    tile_grid_destroy(grid);
    Cblacs_gridexit(blacs);
    MPI_Finalize();
    return !right;
}
