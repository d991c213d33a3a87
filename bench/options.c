#include "options.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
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
    "  -g, --generator LIST    dominant, matern, gaussian, scaled, wishart (which keeps a copy of\n"
    "                          the matrix), or all (default dominant)\n"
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
    "      --math MATH         TILE_MATH: native, emulated or emulated-always\n"
    "      --variant SETTINGS  run tile with these, such as 'TILE_NB=256 TILE_SYNC=block';\n"
    "                          repeat the option to compare settings in one run\n"
    "      --async             call potrf's asynchronous form on device arrays, and then wait\n"
    "      --norm              estimate the 2-norm of potrf's scaled error too, which is slow\n"
    "      --json              print one JSON object a line\n"
    "      --version           print the library's version\n"
    "  -h, --help              print this\n"
    "\n"
    "Exit status: 0, 1 if a result is wrong, 2 for a mistake in the options or the file.\n";

static void parse_sizes(const char *option, char *list, number_list *sizes) {
    for (char *item; (item = strsep(&list, ","));) {
        int64_t first = parse_number(option, strsep(&item, ":"), 1);
        int64_t last = item ? parse_number(option, strsep(&item, ":"), first) : first;
        int64_t step = item ? parse_number(option, item, 1) : 0;
        for (int64_t n = first; n <= last; n += step ? step : n) {
            if (sizes->count == MOST_SIZES)
                die("%s: at most %d sizes fit one run", option, MOST_SIZES);
            sizes->values[sizes->count++] = n;
        }
    }
}

static uint64_t parse_wide_set(const char *option, char *list, const char *const names[]) {
    uint64_t set = 0;
    for (const char *item; (item = strsep(&list, ","));) {
        char valid[1024] = "";
        uint64_t found = 0;
        for (int i = 0; names[i]; i++) {
            if (strcasecmp(item, names[i]) == 0 || strcasecmp(item, "all") == 0)
                found |= UINT64_C(1) << i;
            snprintf(valid + strlen(valid), sizeof valid - strlen(valid), " %s", names[i]);
        }
        if (!found)
            die("%s: \"%s\" is not one of:%s", option, item, valid);
        set |= found;
    }
    return set;
}

static unsigned parse_set(const char *option, char *list, const char *const names[]) {
    return (unsigned)parse_wide_set(option, list, names);
}

static const char *const *routine_names(void) {
    static const char *names[64 + 1]; /* a set has 64 bits */
    if (routine_count() >= 64)
        die("--routine: the table has outgrown a set");
    for (int i = 0; i <= routine_count(); i++)
        names[i] = routine_at(i) ? routine_at(i)->name : resident_trsm;
    return names;
}

static void print_help(void) {
    puts(usage);
    int column = printf("Routines:");
    for (const char *const *name = routine_names(); *name; name++) {
        if (column > 76)
            column = printf("\n%9s", "") - 1;
        column += printf(" %s", *name);
    }
    putchar('\n');
}

enum {
    LAYOUT = 256,
    NRHS,
    SIDE,
    TRANS,
    BATCH,
    ONE_FACTOR,
    CONDITION,
    PAD,
    BAD_PIVOT,
    MATRIX_FILE,
    PEER_LIST,
    NB,
    MATH,
    VARIANT,
    CHECK_LAST,
    ASYNC_FORM,
    NORM,
    JSON,
    VERSION
};

static void take_option(options *o, int option) {
    switch (option) {
    case 'n':
        parse_sizes("--sizes", optarg, &o->sizes);
        break;
    case 'R':
        o->routines = parse_wide_set("--routine", optarg, routine_names());
        break;
    case NRHS:
        parse_sizes("--nrhs", optarg, &o->nrhs);
        break;
    case SIDE:
        o->sides = parse_set("--side", optarg, (const char *[]){"L", "R", NULL});
        break;
    case TRANS:
        o->transposes = parse_set("--trans", optarg, (const char *[]){"N", "T", "C", NULL});
        break;
    case BATCH:
        o->batch = parse_number("--batch", optarg, 1);
        break;
    case ONE_FACTOR:
        o->one_factor = true;
        break;
    case CONDITION:
        o->condition = parse_number("--condition", optarg, 2);
        break;
    case 'p':
        o->precisions =
            parse_set("--precision", optarg, (const char *[]){"s", "d", "c", "z", NULL});
        break;
    case 'u':
        o->triangles = parse_set("--uplo", optarg, (const char *[]){"L", "U", NULL});
        break;
    case LAYOUT:
        o->layout = parse_set("--layout", optarg, (const char *[]){"col", "row", NULL}) == 1
                        ? TILE_COL_MAJOR
                        : TILE_ROW_MAJOR;
        break;
    case PAD:
        o->padding = parse_number("--pad", optarg, 0);
        break;
    case 'm':
        o->places = parse_set("--memory", optarg, place_names);
        break;
    case 'g':
        o->generators = parse_set("--generator", optarg, generator_names);
        break;
    case BAD_PIVOT:
        o->bad_pivot = parse_number("--bad-pivot", optarg, 1);
        break;
    case MATRIX_FILE:
        o->matrix = optarg;
        break;
    case PEER_LIST:
        o->peers = parse_set("--peers", optarg, peer_names);
        break;
    case 'r':
        o->repeats = parse_number("--repeats", optarg, 1);
        break;
    case 'd':
        setenv("TILE_DEVICES", optarg, 1);
        break;
    case NB:
        setenv("TILE_NB", optarg, 1);
        break;
    case MATH:
        setenv("TILE_MATH", optarg, 1);
        break;
    case VARIANT:
        if (o->variant_count == MOST_VARIANTS)
            die("--variant: at most %d fit one run", MOST_VARIANTS);
        o->variants[o->variant_count++] = optarg;
        break;
    case CHECK_LAST:
        o->check_last = true;
        break;
    case ASYNC_FORM:
        o->async = true;
        break;
    case NORM:
        o->norm = true;
        break;
    case JSON:
        o->json = true;
        break;
    case VERSION:
        printf("tile %s\n", tile_version());
        exit(0);
    case 'h':
        print_help();
        exit(0);
    default:
        die("see --help");
    }
}

options parse_options(int argc, char **argv) {
    static const struct option known[] = {
        {"sizes", required_argument, NULL, 'n'},
        {"routine", required_argument, NULL, 'R'},
        {"nrhs", required_argument, NULL, NRHS},
        {"side", required_argument, NULL, SIDE},
        {"trans", required_argument, NULL, TRANS},
        {"batch", required_argument, NULL, BATCH},
        {"one-factor", no_argument, NULL, ONE_FACTOR},
        {"condition", required_argument, NULL, CONDITION},
        {"precision", required_argument, NULL, 'p'},
        {"uplo", required_argument, NULL, 'u'},
        {"layout", required_argument, NULL, LAYOUT},
        {"pad", required_argument, NULL, PAD},
        {"memory", required_argument, NULL, 'm'},
        {"generator", required_argument, NULL, 'g'},
        {"bad-pivot", required_argument, NULL, BAD_PIVOT},
        {"matrix", required_argument, NULL, MATRIX_FILE},
        {"peers", required_argument, NULL, PEER_LIST},
        {"repeats", required_argument, NULL, 'r'},
        {"devices", required_argument, NULL, 'd'},
        {"nb", required_argument, NULL, NB},
        {"math", required_argument, NULL, MATH},
        {"variant", required_argument, NULL, VARIANT},
        {"check-last", no_argument, NULL, CHECK_LAST},
        {"async", no_argument, NULL, ASYNC_FORM},
        {"norm", no_argument, NULL, NORM},
        {"json", no_argument, NULL, JSON},
        {"version", no_argument, NULL, VERSION},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    options o = {.sides = 1, .transposes = 1, .layout = TILE_COL_MAJOR};
    for (int option; (option = getopt_long(argc, argv, "n:R:p:u:m:g:r:d:h", known, NULL)) != -1;)
        take_option(&o, option);
    for (int i = optind; i < argc; i++)
        parse_sizes("--sizes", argv[i], &o.sizes);
    if (o.matrix && (o.sizes.count || o.generators))
        die("--matrix goes with neither sizes nor --generator");
    if (o.condition && (!o.generators || o.generators & ~(1U << MATERN | 1U << GAUSSIAN)))
        die("--condition needs --generator matern or gaussian");
    if (!o.routines)
        o.routines = 1; /* potrf is the table's first */
    if (o.bad_pivot && o.routines != 1)
        die("--bad-pivot goes with potrf alone");
    if (!o.nrhs.count)
        o.nrhs.values[o.nrhs.count++] = 1;
    if (!o.variant_count)
        o.variants[o.variant_count++] = "";
    return o;
}
