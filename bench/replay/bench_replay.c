/* Predicts the time on several GPUs, by replaying the library's own tasks against a clock. */
#include "clocked.h"
#include "support.h"

#include <stdio.h>
#include <stdlib.h>

static const char usage[] =
    "Usage: bench_replay N GB/S DEVICES...\n"
    "       bench_replay --measure\n"
    "Predicts potrf, potri and trsm on a tile_matrix of order N, in native double precision.\n"
    "It needs no GPU. The library plans and submits its tasks as usual, to H100s that only keep\n"
    "time. With --measure, it times the kernels on GPU 0 instead, for bench/replay/costs.c.\n"
    "\n"
    "  GB/S     the link into each card, and out of it, such as 370 for NVLink or 50 for PCIe 5\n"
    "  DEVICES  as in TILE_DEVICES: sim,sim are two cards, and sim:0/64,sim:0/64 partitions of one";

static const double link_latency = 5e-6;

static void require(int status) {
    if (status)
        die("%s", tile_last_error());
}

static int leave_empty(int64_t row, int64_t col, int64_t rows, int64_t cols, void *block,
                       int64_t ld, void *user) {
    (void)row, (void)col, (void)rows, (void)cols, (void)block, (void)ld, (void)user;
    return 0;
}

static void print_since(const char *routine, double flops, clock_reading before,
                        const char *devices) {
    const clock_reading after = clocked_read();
    const double seconds = after.seconds - before.seconds;
    printf("%-7s %9.1f %8.1f %7lld %9.1f  %s\n", routine, 1e3 * seconds, 1e-12 * flops / seconds,
           (long long)(after.tasks - before.tasks), 1e3 * (after.submitting - before.submitting),
           devices);
}

static void replay(int64_t n, const char *devices) {
    const double cube = pow((double)n, 3);
    const backend *b = tl_sim_backend();
    tile_matrix *m = NULL;
    void *sides = NULL;
    require(tile_context_set(NULL, "TILE_DEVICES", devices) ||
            tile_context_set(NULL, "TILE_MATH", "native") ||
            tile_context_set(NULL, "TILE_FALLBACK", "0") ||
            tile_matrix_create(&m, 'd', TILE_COL_MAJOR, 'L', n) || b->select(0) ||
            b->allocate(MEMORY_DEVICE, n * n * (int64_t)sizeof(double), &sides));
    /* The first call checks the links. */
    require(tile_matrix_fill(m, leave_empty, NULL) || tile_matrix_potrf(m) ||
            tile_matrix_fill(m, leave_empty, NULL));
    clock_reading before = clocked_read();
    require(tile_matrix_potrf(m));
    print_since("potrf", cube / 3, before, devices);
    before = clocked_read();
    require(tile_matrix_trsm(m, 'L', 'N', n, sides, n));
    print_since("trsm", cube, before, devices);
    before = clocked_read();
    require(tile_matrix_potri(m));
    print_since("potri", 2 * cube / 3, before, devices);
    b->release(MEMORY_DEVICE, sides);
    tile_matrix_destroy(m);
    require(tile_context_release(NULL));
}

int main(int count, char **arguments) {
    if (count == 2 && !strcmp(arguments[1], "--measure"))
        return measure_costs(), 0;
    if (count < 4)
        return puts(usage), count == 2 && !strcmp(arguments[1], "--help") ? 0 : 2;
    const int64_t n = parse_number("N", arguments[1], 1);
    const link_model links = {1e9 * (double)parse_number("GB/S", arguments[2], 1), link_latency};
    printf("Predictions, not measurements.\n%-7s %9s %8s %7s %9s\n", "routine", "ms", "TFLOP/s",
           "tasks", "host, ms");
    for (int i = 3; i < count; i++) {
        if (strncmp(arguments[i], "sim", 3) != 0)
            die("\"%s\" names no simulated devices", arguments[i]);
        clocked_start(links);
        replay(n, arguments[i]);
    }
    return 0;
}
