/* Times tile_pdpotrf beside ScaLAPACK's pdpotrf, and on one rank beside tile_dpotrf. See --help. */
#include "ratios.h"
#include "scalapack.h"
#include "share.h"
#include "timing.h"

#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <tile_mpi.h>

static const char usage[] =
    "Usage: mpirun -n RANKS --bind-to none bench_mpi [OPTION]... N NB...\n"
    "Times and checks tile_pdpotrf on a Matern covariance, at order N with each block size NB.\n"
    "Beside it run ScaLAPACK, if the build found it, and on one rank tile_dpotrf.\n"
    "\n"
    "  --rows P            the grid's rows (default: as square as it can be)\n"
    "  --only NAMES        any of tile, plain and scalapack, with commas between\n"
    "  --device            arrays in GPU memory, for tile and plain\n"
    "  --variant SETTINGS  run those with these, such as 'TILE_TRANSPORT=mpi'; may be repeated\n"
    "  --repeats N         timed runs after the first; with 0 the first counts (default 2)\n"
    "  --version           the library's version\n"
    "\n"
    "Exit status: 0, 1 if a result is wrong, 2 for a mistake in the options.\n";

typedef enum { PLAIN, ON_GRID, SCALAPACK, SOLVERS } solver;
static const char *const solver_names[] = {"plain", "tile", "scalapack", NULL};

static struct {
    int64_t rows, repeats;
    uint64_t solvers;
    bool on_device;
    const char *variants[MOST_VARIANTS + 1];
} chosen = {.repeats = 2};

static int rank, ranks, places[2], own_place[2], blacs;
static tile_grid *grid;

/* A share's array in GPU memory, and a copy of A to start each run from. */
typedef struct {
    char *array, *original;
} on_device;

/* Copies whole blocks of columns, from the diagonal down. */
static void copy_triangle(const share *s, char *to, char *from) {
    view ends[2] = {s->local, s->local};
    ends[0].data = to;
    ends[1].data = from;
    for (range cols = {0}; cols.end < s->local.cols;) {
        cols = (range){cols.end, min64(s->local.cols, cols.end + 256)};
        const range rows = {share_first_row(s, cols.begin), s->local.rows};
        gpu()->copy(view_part(ends[0], rows, cols), view_part(ends[1], rows, cols));
    }
}

/* The ranks of a node take its GPUs in turn, as the library's do. */
static on_device put_on_device(const share *s) {
    MPI_Comm node = MPI_COMM_NULL;
    int node_rank = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &node_rank);
    MPI_Comm_free(&node);
    if (!gpu())
        die("--device: there is no GPU");
    gpu()->select(node_rank);
    const int64_t bytes = round_up(view_storage(s->local) + 1, 256);
    char *both = gpu()->allocate(IN_DEVICE, 2 * bytes);
    if (!both)
        die("--device: two copies of a share do not fit the GPU");
    copy_triangle(s, both + bytes, s->local.data);
    return (on_device){both, both + bytes};
}

static int call_scalapack(const share *s) {
#ifdef WITH_SCALAPACK
    int n = (int)s->in.n, nb = (int)s->nb, one = 1, info = 0;
    pdpotrf_("L", &n, (void *)s->local.data, &one, &one,
             (int[]){1, blacs, n, n, nb, nb, 0, 0, (int)s->local.ld}, &info, 1);
    return info;
#else
    (void)s, (void)blacs;
    die("--only: this build has no ScaLAPACK");
#endif
}

static double time_once(const share *s, void *a, solver which) {
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    int info = which == ON_GRID ? tile_pdpotrf(grid, 'L', s->in.n, s->nb, a, s->local.ld)
               : which == PLAIN ? tile_dpotrf(TILE_COL_MAJOR, 'L', s->in.n, a, s->local.ld)
                                : call_scalapack(s);
    MPI_Barrier(MPI_COMM_WORLD);
    if (info)
        die("info is %d. %s", info, which == SCALAPACK ? "" : tile_last_error());
    return MPI_Wtime() - start;
}

static void print_counts(int64_t calls) {
    double most[] = {
        (double)tile_context_count(NULL, TILE_COUNT_BYTES_RECEIVED, TILE_DEVICE_HOST) /
            (double)calls,
        (double)tile_context_count(NULL, TILE_COUNT_BYTES_HELD_AT_MOST, TILE_DEVICE_ALL)};
    MPI_Allreduce(MPI_IN_PLACE, most, 2, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0)
        printf("          a rank received up to %.0f bytes and held up to %.3f GB on devices\n"
               "          %s\n",
               most[0], most[1] / 1e9, tile_last_run());
}

/* Returns the mean time after the first call, or NaN if a result is wrong. Of those on a device
 * only the last is checked. */
static double measure(share *s, on_device d, solver which, const char *variant) {
    tile_context_use(context_for(variant));
    double first = 0, total = 0, ratio = 0, n = (double)s->in.n;
    for (int64_t run = 0; run <= chosen.repeats; run++) {
        if (d.array)
            copy_triangle(s, d.array, d.original);
        else
            share_write(s);
        *(run ? &total : &first) += time_once(s, d.array ? d.array : s->local.data, which);
        if (d.array && run < chosen.repeats)
            continue;
        if (d.array)
            copy_triangle(s, s->local.data, d.array);
        ratio = worse(ratio, share_factor_ratio(s));
    }
    double seconds = chosen.repeats ? total / (double)chosen.repeats : first;
    if (rank == 0)
        printf("%-9s %8.4f s %9.1f GFLOP/s, first call %.3f s, ratio %.1e%s\n", solver_names[which],
               seconds, n * n * n / 3e9 / seconds, first, ratio,
               ratio < PASSING_RATIO ? "" : "  WRONG");
    if (which != SCALAPACK)
        print_counts(chosen.repeats + 1);
    fflush(stdout);
    tile_context_destroy(tile_context_use(NULL));
    return ratio < PASSING_RATIO ? seconds : (double)NAN;
}

static bool compare(share *s, on_device d, const char *variant) {
    double seconds[SOLVERS] = {0};
    if (rank == 0)
        printf("\npdpotrf, n = %" PRId64 ", blocks of %" PRId64 ", grid %d x %d, %s arrays %s\n",
               s->in.n, s->nb, places[0], places[1], d.array ? "device" : "host", variant);
    for (solver which = PLAIN; which < SOLVERS; which++)
        if (has(chosen.solvers, which))
            seconds[which] = measure(s, which == SCALAPACK ? (on_device){0} : d, which, variant);
    for (solver other = PLAIN; other < SOLVERS && rank == 0 && has(chosen.solvers, ON_GRID);
         other++)
        if (other != ON_GRID && has(chosen.solvers, other))
            printf("tile is %.2f times as fast as %s\n", seconds[other] / seconds[ON_GRID],
                   solver_names[other]);
    return !isnan(seconds[PLAIN] + seconds[ON_GRID] + seconds[SCALAPACK]);
}

static bool compare_variants(int64_t n, int64_t nb) {
    share s = share_create(MATERN, n, nb, places, own_place);
    on_device d = chosen.on_device ? put_on_device(&s) : (on_device){0};
    bool right = true;
    for (const char **variant = chosen.variants; *variant; variant++)
        right &= compare(&s, d, *variant);
    if (d.array)
        gpu()->release(IN_DEVICE, d.array);
    share_destroy(&s);
    return right;
}

static void make_grids(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Dims_create(ranks, 2, places);
    places[0] = chosen.rows ? (int)chosen.rows : places[1];
    places[1] = ranks / places[0];
    if (ranks % places[0])
        die("--rows: %d does not divide %d ranks", places[0], ranks);
    own_place[0] = rank / places[1];
    own_place[1] = rank % places[1];
    if (has(chosen.solvers, PLAIN) && ranks > 1)
        die("--only: plain needs a single rank");
    const bool all = !chosen.solvers;
    chosen.solvers |= all ? 1U << ON_GRID | (unsigned)(ranks == 1) << PLAIN : 0;
#ifdef WITH_SCALAPACK
    chosen.solvers |= (unsigned)all << SCALAPACK;
    Cblacs_get(0, 0, &blacs);
    Cblacs_gridinit(&blacs, "Row", places[0], places[1]);
#endif
    if (tile_grid_create(&grid, MPI_COMM_WORLD, places[0], places[1], own_place[0], own_place[1]))
        die("%s", tile_last_error());
}

int main(int argc, char **argv) {
    const rule rules[] = {
        {"--rows", 0, NUMBER, &chosen.rows, .least = 1},
        {"--only", 0, CHOICES, &chosen.solvers, .words = solver_names},
        {"--repeats", 0, NUMBER, &chosen.repeats, .least = 0},
        {"--device", 0, FLAG, .target = &chosen.on_device},
        {"--variant", 0, VARIANT, .target = &chosen.variants},
    };
    if (!apply_rules(rules, sizeof rules / sizeof *rules, argc, argv))
        return fputs(usage, stdout) < 0;
    if (argc - optind < 2)
        die("give N and a block size: see --help");
    make_grids();
    bool right = true;
    for (int i = optind + 1; i < argc; i++)
        right &=
            compare_variants(parse_number("N", argv[optind], 1), parse_number("NB", argv[i], 1));
    tile_grid_destroy(grid);
#ifdef WITH_SCALAPACK
    Cblacs_gridexit(blacs);
#endif
    MPI_Finalize();
    return !right;
}
