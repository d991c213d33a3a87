/* dpotrf_ from many threads or processes at once, with and without libtile_lapack. */
#include "core/clock.h"
#include "support.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_CALLERS = 256, MOST_ORDERS = 32, SIDES = 2, ROUNDS = 3 };

static const double seconds_in_round = 0.25;

typedef void potrf_routine(const char *uplo, const int *n, double *a, const int *lda, int *info,
                           size_t);

/* The callers share this, whichever kind they are. */
static struct {
    pthread_barrier_t together;
    _Atomic int arrivals;
    _Atomic bool wrong;
    double rates[MOST_ORDERS][SIDES][ROUNDS][MOST_CALLERS];
} * shared;

static potrf_routine *potrf[SIDES];
static int orders[MOST_ORDERS], order_count;

/* A Matern 3/2 covariance of random points in the plane. */
static double *covariance(int64_t n) {
    double *a = allocate(n * n, sizeof *a);
    for (uint64_t col = 0, order = (uint64_t)n; col < order; col++)
        for (uint64_t row = col; row < order; row++) {
            const double r = 8 * hypot(uniform(2 * row) - uniform(2 * col),
                                       uniform(2 * row + 1) - uniform(2 * col + 1));
            a[row + col * order] = (1 + r) * exp(-r) + (row == col ? 1e-2 : 0);
        }
    return a;
}

/* Returns the calls in a second. Each restores the triangle first, as a program would fill it. */
static double rate_of(int side, int n, const double *a, double *l) {
    pthread_barrier_wait(&shared->together);
    const double start = seconds_now();
    int calls = 0;
    for (int info = 0; seconds_now() - start < seconds_in_round; calls++) {
        for (int64_t col = 0; col < n; col++)
            memcpy(l + col * (n + 1), a + col * (n + 1), (size_t)(n - col) * sizeof *a);
        potrf[side]("L", &n, l, &n, &info, 1);
        double last = 0; /* the last entry of L L^T */
        for (int64_t col = 0; col < n; col++)
            last += l[n - 1 + col * n] * l[n - 1 + col * n];
        if (info || !(fabs(last - a[(int64_t)n * n - 1]) < 1e-12))
            shared->wrong = true;
    }
    return calls / (seconds_now() - start);
}

static void *call_in_rounds(void *unused) {
    const int caller = shared->arrivals++;
    for (int i = 0; i < order_count; i++) {
        double *a = covariance(orders[i]), *l = allocate((int64_t)orders[i] * orders[i], sizeof *l);
        for (int warm_up = 0; warm_up < (i ? 1 : 3); warm_up++)
            rate_of(1, orders[i], a, l);
        for (int turn = 0; turn < SIDES * ROUNDS; turn++)
            shared->rates[i][turn % SIDES][turn / SIDES][caller] =
                rate_of(turn % SIDES, orders[i], a, l);
        free(a);
        free(l);
    }
    return unused;
}

static void run_callers(bool processes, int count) {
    pthread_t threads[MOST_CALLERS];
    for (int i = 0; i < count; i++) {
        const int started =
            processes ? fork() : -pthread_create(&threads[i], NULL, call_in_rounds, NULL);
        if (started < 0)
            die("cannot start caller %d", i);
        if (processes && !started)
            _exit(call_in_rounds(NULL) != NULL);
    }
    for (int i = 0, status = 0; i < count; i++)
        if (processes ? wait(&status) < 0 || status : pthread_join(threads[i], NULL))
            die("a caller failed");
}

static double median_rate(int order, int side) {
    double sums[ROUNDS] = {0};
    for (int i = 0; i < ROUNDS * MOST_CALLERS; i++)
        sums[i % ROUNDS] += shared->rates[order][side][i % ROUNDS][i / ROUNDS];
    return median(sums, ROUNDS);
}

int main(int argc, char **argv) {
    order_count = argc - 4;
    if (order_count < 1 || order_count > MOST_ORDERS ||
        (strcmp(argv[2], "threads") != 0 && strcmp(argv[2], "processes") != 0))
        die("usage: bench_callers LIBTILE_LAPACK threads|processes COUNT ORDER...");
    const int count = (int)min64(MOST_CALLERS, parse_number("COUNT", argv[3], 1));
    for (int i = 0; i < order_count; i++)
        orders[i] = (int)parse_number("ORDER", argv[4 + i], 1);
    for (int side = 0; side < SIDES; side++) {
        void *library =
            side ? dlopen(argv[1], RTLD_NOW) : dlopen("libopenblas.so.0", RTLD_NOW | RTLD_GLOBAL);
        if (!library || !(*(void **)&potrf[side] = dlsym(library, "dpotrf_")))
            die("%s", dlerror());
    }
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        die("no memory to share");
    pthread_barrierattr_t between_processes;
    pthread_barrierattr_init(&between_processes);
    pthread_barrierattr_setpshared(&between_processes, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&shared->together, &between_processes, (unsigned)count);
    run_callers(argv[2][0] == 'p', count);
    for (int i = 0; i < order_count; i++)
        printf("%d %s, n = %4d: %7.0f calls a second, and with the drop-in %7.0f (%.2f times)\n",
               count, argv[2], orders[i], median_rate(i, 0), median_rate(i, 1),
               median_rate(i, 1) / median_rate(i, 0));
    if (shared->wrong)
        die("a result was wrong");
    return 0;
}
