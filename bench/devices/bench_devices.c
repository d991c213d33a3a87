/* Times the routines on sets of devices, and gives each set's share of the first one's rate. */
#include "core/clock.h"
#include "cusolver_mg.h"
#include "generators.h"
#include "timing.h"
#include "transfer.h"

#include <cblas.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const char usage[] =
    "Usage: bench_devices N CASES SETTINGS...\n"
    "       bench_devices --list, which prints the GPUs' numbers\n"
    "Times CASES in double precision at order N, once for each SETTINGS, and checks the results.\n"
    "\n"
    "  CASES     some of these, with commas between:\n"
    "              potrf, potri  of a tile_matrix\n"
    "              trsm          with its factor, and N right-hand sides on the first GPU\n"
    "              array, malloc potrf of an array on the first GPU, and in host memory\n"
    "              cusolverMg    its potrf, on as many GPUs as SETTINGS name, from 0 on\n"
    "  SETTINGS  such as 'TILE_DEVICES=0,1 TILE_MATH=native'. 0/64,0/64 are two partitions of\n"
    "            one card, with 64 multiprocessors each\n"
    "\n"
    "A time is the least of three calls. A speed-up is over the first SETTINGS.\n"
    "Exit status: 0, 1 if a result is wrong, 2 for a mistake in the arguments.";

enum { RUNS = 3 };

static int64_t n;
static view given, output;      /* on the host. `given` has both its triangles. */
static view given_nearby, work; /* on the first GPU, if there is one */
static tile_matrix *held;

static void require(int status) {
    if (status)
        die("%s", tile_last_error());
}

static double *entries(view v) {
    return (double *)(void *)v.data;
}

static void copy(view to, view from) {
    if (gpu() && (to.data != output.data || from.data != given.data))
        gpu()->copy(to, from);
    else if (to.data != from.data)
        copy_trapezoid(to, from, n);
}

/* y = op(triangle) y */
static void multiply(view triangle, CBLAS_TRANSPOSE op, double *y) {
    cblas_dtrmv(CblasColMajor, CblasLower, op, CblasNonUnit, (int)n, entries(triangle), (int)n, y,
                1);
}

static void multiply_symmetric(view triangle, const double *x, double *y) {
    cblas_dsymv(CblasColMajor, CblasLower, (int)n, 1, entries(triangle), (int)n, x, 1, 0, y, 1);
}

/* A check takes a random x, and two vectors that it should make equal. It returns their scale. */
typedef double vector_check(double *x, double *left, double *right);

static double norm(const double *x) {
    return cblas_dnrm2((int)n, x, 1);
}

/* The entries are at most 1, so this bounds the matrix's norm. */
static double times_given(const double *x) {
    return (double)n * norm(x);
}

static double check_cholesky(double *x, double *left, double *right) {
    multiply_symmetric(given, x, left);
    memcpy(right, x, (size_t)n * sizeof *x);
    multiply(output, CblasTrans, right);
    multiply(output, CblasNoTrans, right);
    return times_given(x);
}

static double check_inverse(double *x, double *left, double *right) {
    memcpy(left, x, (size_t)n * sizeof *x);
    multiply_symmetric(output, left, x);
    multiply_symmetric(given, x, right);
    return times_given(x);
}

/* The right-hand sides are the given matrix. A triangle's zeros would let the card run faster. */
static double check_solution(double *x, double *left, double *right) {
    cblas_dgemv(CblasColMajor, CblasNoTrans, (int)n, (int)n, 1, entries(output), (int)n, x, 1, 0,
                right, 1);
    require(tile_matrix_trmm(held, 'L', 'N', 1, right, n));
    multiply_symmetric(given, x, left);
    return times_given(x);
}

static bool passes(vector_check *judge) {
    double *x = allocate(3 * n, sizeof *x), *left = x + n, *right = left + n;
    write_random(view_packed(x, ELEMENT_D, n, 1), 1);
    const double scale = judge(x, left, right);
    cblas_daxpy((int)n, -1, left, 1, right, 1);
    const bool right_enough = norm(right) <= 30 * unit_roundoff(ELEMENT_D) * scale;
    free(x);
    return right_enough;
}

static void load(void) {
    require(tile_matrix_load(held, given_nearby.data, n));
}

static int factor_held(void) {
    return tile_matrix_potrf(held);
}

static void load_and_factor(void) {
    load();
    require(factor_held());
}

static int invert_held(void) {
    return tile_matrix_potri(held);
}

static void read_held(void) {
    require(tile_matrix_read(held, output.data, n));
}

static void restore_work(void) {
    copy(work, given_nearby);
}

static void fetch_work(void) {
    copy(output, work);
}

static int solve(void) {
    return tile_matrix_trsm(held, 'L', 'N', n, work.data, n);
}

static int factor_work(void) {
    return tile_dpotrf(TILE_COL_MAJOR, 'L', n, entries(work), n);
}

static void restore_result(void) {
    copy(output, given);
}

static int factor_result(void) {
    return tile_dpotrf(TILE_COL_MAJOR, 'L', n, entries(output), n);
}

static struct bench_case {
    const char *name;
    double flops; /* over n^3 */
    void (*prepare)(void), (*restore)(void), (*fetch)(void);
    int (*run)(void);
    vector_check *judge;
    double first_seconds;
} cases[] = {
    {"potrf", 1 / 3.0, NULL, load, read_held, factor_held, .judge = check_cholesky},
    {"potri", 2 / 3.0, NULL, load_and_factor, read_held, invert_held, .judge = check_inverse},
    {"trsm", 1, load_and_factor, restore_work, fetch_work, solve, .judge = check_solution},
    {"array", 1 / 3.0, NULL, restore_work, fetch_work, factor_work, .judge = check_cholesky},
    {"malloc", 1 / 3.0, NULL, restore_result, NULL, factor_result, .judge = check_cholesky},
    {"cusolverMg", 1 / 3.0, .judge = check_cholesky}};

static double time_tile(const struct bench_case *c) {
    double least = INFINITY;
    if (c->prepare)
        c->prepare();
    for (int run = 0; run < RUNS; run++) {
        c->restore();
        const double start = seconds_now();
        require(c->run());
        least = fmin(least, seconds_now() - start);
    }
    return least;
}

static bool run_case(struct bench_case *c, const char *settings) {
    char ran[512] = "";
    const double seconds = c->run  ? time_tile(c)
                           : gpu() ? time_cusolver_mg(given, output, tile_device_count(NULL), RUNS)
                                   : (double)NAN;
    if (isnan(seconds)) {
        printf("%-10s  skipped: it is absent, or has no room  %s\n", c->name, settings);
        return true;
    }
    if (c->run)
        snprintf(ran, sizeof ran, "on %d, %s", tile_last_report()->device_count,
                 strstr(tile_last_run(), "nb="));
    if (c->fetch)
        c->fetch();
    const bool right = passes(c->judge);
    c->first_seconds = c->first_seconds > 0 ? c->first_seconds : seconds;
    printf("%-10s %9.1f %8.1f %8.2f  %-6s %s  %s\n", c->name, 1e3 * seconds,
           1e-12 * c->flops * pow((double)n, 3) / seconds, c->first_seconds / seconds,
           right ? "ok" : "failed", settings, ran);
    fflush(stdout);
    return right;
}

static struct bench_case *case_named(const char *name) {
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (!strcmp(cases[i].name, name))
            return &cases[i];
    die("\"%s\" is no case; see --help", name);
}

static view square_on_gpu(void) {
    const view square = view_packed(gpu()->allocate(IN_DEVICE, view_bytes(given)), ELEMENT_D, n, n);
    if (!square.data)
        die("the first GPU has no room for two arrays of order %" PRId64, n);
    return square;
}

static void make_arrays(void) {
    if (2.1 * (double)n * (double)n * sizeof(double) > physical_memory())
        die("the host has no room for two arrays of order %" PRId64, n);
    given = view_packed(allocate(n * n, sizeof(double)), ELEMENT_D, n, n);
    output = view_packed(allocate(n * n, sizeof(double)), ELEMENT_D, n, n);
    input in = input_generated(MATERN8, ELEMENT_D, n, 1);
    input_write(&in, given, 0, 0);
    input_write(&in, view_transpose(given), 0, 0);
    input_free(&in);
    given_nearby = gpu() ? square_on_gpu() : given;
    work = gpu() ? square_on_gpu() : output;
    copy(given_nearby, given);
}

int main(int count, char **arguments) {
    if (count == 2 && !strcmp(arguments[1], "--list")) {
        for (int d = 0; d < tile_device_count(NULL); d++)
            printf("%d ", d);
        return 0;
    }
    if (count < 4)
        return puts(usage), count == 2 && !strcmp(arguments[1], "--help") ? 0 : 2;
    /* By default a card's streams share 8 queues, where its logical devices hold each other up. */
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0);
    n = parse_number("N", arguments[1], 1);
    struct bench_case *chosen[sizeof cases / sizeof *cases];
    size_t wanted = 0;
    for (char *name; wanted < sizeof cases / sizeof *cases && (name = strsep(&arguments[2], ","));)
        chosen[wanted++] = case_named(name);
    make_arrays();
    printf("%-10s %9s %8s %8s  result\n", "case", "ms", "TFLOP/s", "speed-up");
    bool right = true;
    for (int i = 3; i < count; i++) {
        tile_context_use(context_for(arguments[i]));
        require(tile_matrix_create(&held, 'd', TILE_COL_MAJOR, 'L', n));
        for (size_t c = 0; c < wanted; c++)
            right &= run_case(chosen[c], arguments[i]);
        tile_matrix_destroy(held);
        tile_context_destroy(tile_context_use(NULL));
    }
    return !right;
}
