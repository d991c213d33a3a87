#include "options.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <tile.h>

const char *const peer_names[] = {"lapacke", "cusolver", "cusolver-copy", "cusolver-pinned",
                                  "gemm",    "openblas", "cublas",        "potrf",
                                  "none",    NULL};
const char *const place_names[] = {"host", "pinned", "device", NULL};

const char resident_trsm[] = "matrix-trsm";

static const char usage[] =
    "Usage: bench_potrf [OPTION]... [SIZES]\n"
    "Times and checks tile's Cholesky routines beside its peers.\n"
    "A LIST has commas between its items, and every combination is run.\n"
    "\n"
    "  -n, --sizes LIST        orders N, ranges A:B that double, or ranges A:B:STEP\n"
    "                          (default: from 256 up, for under a minute)\n"
    "  -R, --routine LIST      any of those at the end, or all (default potrf). mixed is dsposv\n"
    "                          and zcposv, a vbatched one has orders from 1 to n, and matrix-trsm\n"
    "                          solves with a tile_matrix\n"
    "      --nrhs LIST         the width, written as sizes are: right-hand sides, X's columns,\n"
    "                          the low rank, or how many of extend's n rows are new (default 1)\n"
    "      --side LIST         L, R, for trsm and trmm (default L)\n"
    "      --trans LIST        N, T, C, for those, trtrs and syrk (default N)\n"
    "      --batch N           matrices in a batch (default: 10^8 entries' worth, up to 100000)\n"
    "      --one-factor        potrs-batched has one factor for the whole batch\n"
    "  -p, --precision LIST    s, d, c, z (default d)\n"
    "  -u, --uplo LIST         L, U (default L)\n"
    "      --layout col|row    (default col)\n"
    "      --pad N             lda is n + N (default 0)\n"
    "  -m, --memory LIST       host, pinned, device (default: host, and device with a GPU)\n"
    "  -g, --generator LIST    dominant, matern, gaussian, scaled, matern8, decaying, wishart\n"
    "                          (which keeps a copy of the matrix), or all (default dominant)\n"
    "      --condition K       give matern or gaussian the nugget for a condition near K\n"
    "      --bad-pivot I       make diagonal entry I negative, to time a failing potrf\n"
    "      --matrix FILE.mtx   factor a Matrix Market file instead, plain or gzipped\n"
    "      --peers LIST        lapacke, cusolver (on device memory), cusolver-copy (plain\n"
    "                          copies), cusolver-pinned (pinned copies of one triangle), gemm\n"
    "                          (the ceiling), openblas, cublas, potrf, all or none (default:\n"
    "                          all that can run, but the host's beside a GPU only up to\n"
    "                          n = 8192). Only potrf has the copies and gemm. BLAS's routines\n"
    "                          have openblas and cublas. adjoint, extend, update and downdate\n"
    "                          have tile's own potrf of order n. For a batch with several\n"
    "                          right-hand sides, cusolver is cuBLAS's batched trsm, twice, and\n"
    "                          for mixed sizes it factors them all at order n\n"
    "  -r, --repeats N         timed runs after the first (default 3, more for small orders)\n"
    "      --check-last        of those, check only the last, so that they follow closely\n"
    "  -d, --devices DEVICES   TILE_DEVICES: host, 0,1 or sim,sim\n"
    "      --nb N              TILE_NB, the tile size\n"
    "      --math MATH         TILE_MATH, such as native or emulated\n"
    "      --variant SETTINGS  run tile with these, such as 'TILE_NB=256 TILE_SYNC=block';\n"
    "                          repeat the option to compare settings in one run\n"
    "      --async             call potrf's asynchronous form on device arrays, and then wait\n"
    "      --norm              estimate the 2-norm of potrf's scaled error too, which is slow\n"
    "      --json              print one JSON object a line\n"
    "      --version           print the library's version\n"
    "  -h, --help              print this\n"
    "\n"
    "Exit status: 0, 1 if a result is wrong, 2 for a mistake in the options or the file.\n";

static const char *const *routine_names(void) {
    static const char *names[64 + 1]; /* a set has 64 bits */
    if (routine_count() >= 64)
        die("--routine: the table has outgrown a set");
    for (int i = 0; i <= routine_count(); i++)
        names[i] = routine_at(i) ? routine_at(i)->name : resident_trsm;
    return names;
}

static int print_help(void) {
    puts(usage);
    int column = printf("Routines:");
    for (const char *const *name = routine_names(); *name; name++) {
        if (column > 76)
            column = printf("\n%9s", "") - 1;
        column += printf(" %s", *name);
    }
    return putchar('\n') < 0;
}

options parse_options(int argc, char **argv) {
    options o = {.sides = 1, .transposes = 1};
    uint64_t layouts = 1;
    const rule rules[] = {
        {"--sizes", 'n', SIZES, .target = &o.sizes},
        {"--routine", 'R', CHOICES, &o.routines, .words = routine_names()},
        {"--nrhs", 0, SIZES, .target = &o.nrhs},
        {"--side", 0, CHOICES, &o.sides, WORDS("L", "R")},
        {"--trans", 0, CHOICES, &o.transposes, WORDS("N", "T", "C")},
        {"--batch", 0, NUMBER, &o.batch, .least = 1},
        {"--one-factor", 0, FLAG, .target = &o.one_factor},
        {"--precision", 'p', CHOICES, &o.precisions, WORDS("s", "d", "c", "z")},
        {"--uplo", 'u', CHOICES, &o.triangles, WORDS("L", "U")},
        {"--layout", 0, CHOICES, &layouts, WORDS("col", "row")},
        {"--pad", 0, NUMBER, &o.padding, .least = 0},
        {"--memory", 'm', CHOICES, &o.places, .words = place_names},
        {"--generator", 'g', CHOICES, &o.generators, .words = generator_names},
        {"--condition", 0, NUMBER, &o.condition, .least = 2},
        {"--bad-pivot", 0, NUMBER, &o.bad_pivot, .least = 1},
        {"--matrix", 0, TEXT, .target = (void *)&o.matrix},
        {"--peers", 0, CHOICES, &o.peers, .words = peer_names},
        {"--repeats", 'r', NUMBER, &o.repeats, .least = 1},
        {"--check-last", 0, FLAG, .target = &o.check_last},
        {"--devices", 'd', VARIABLE, .target = "TILE_DEVICES"},
        {"--nb", 0, VARIABLE, .target = "TILE_NB"},
        {"--math", 0, VARIABLE, .target = "TILE_MATH"},
        {"--variant", 0, VARIANT, .target = &o.variants},
        {"--async", 0, FLAG, .target = &o.async},
        {"--norm", 0, FLAG, .target = &o.norm},
        {"--json", 0, FLAG, .target = &o.json},
    };
    if (!apply_rules(rules, sizeof rules / sizeof *rules, argc, argv))
        exit(print_help());
    o.layout = layouts == 1 ? TILE_COL_MAJOR : TILE_ROW_MAJOR;
    for (int i = optind; i < argc; i++)
        parse_sizes("--sizes", argv[i], &o.sizes);
    if (o.matrix && (o.sizes.count || o.generators))
        die("--matrix goes with neither sizes nor --generator");
    if (o.condition && (!o.generators || o.generators & ~(uint64_t)(1 << MATERN | 1 << GAUSSIAN)))
        die("--condition needs --generator matern or gaussian");
    if (!o.routines)
        o.routines = 1; /* potrf is the table's first */
    if (o.bad_pivot && o.routines != 1)
        die("--bad-pivot goes with potrf alone");
    if (!o.nrhs.count)
        o.nrhs.values[o.nrhs.count++] = 1;
    return o;
}
