/* Host calls in a program that is hard on OpenBLAS. Each case has a process of its own. */
#include "fixture.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ORDER = 200, CROWD = 300, FORKS = 12, SECONDS_TO_A_HANG = 120 };

void openblas_set_num_threads(int threads);

static atomic_int errors;
static atomic_bool stopping;

/* min(i, j) and its first column, so that X is 1 and then zeros. */
static int solve(int64_t n) {
    double *a = allocate(n * (n + 1), sizeof *a), *b = a + n * n;
    for (int64_t j = 0; j < n; j++) {
        for (int64_t i = j; i < n; i++)
            a[i + j * n] = (double)(j + 1);
        b[j] = 1;
    }
    int info = tile_dposv(TILE_COL_MAJOR, 'L', n, 1, a, n, b, n);
    errors += info ? a[n + 1] != 2 || b[1] != 1 : b[0] != 1 || b[1] != 0 || b[n - 1] != 0;
    free(a);
    return info;
}

static pid_t start_child(void (*body)(void)) {
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        alarm(SECONDS_TO_A_HANG);
        body();
        _exit(errors ? 1 : 42); /* OpenBLAS may end a program with 0 */
    }
    return child;
}

static bool passes_in_a_child(void (*body)(void)) {
    int status = 0;
    return waitpid(start_child(body), &status, 0) > 0 && WIFEXITED(status) &&
           WEXITSTATUS(status) == 42;
}

static void solve_once(void) {
    errors += solve(ORDER) != 0;
}

static void *solve_with_the_crowd(void *barrier) {
    pthread_barrier_wait(barrier);
    solve_once();
    return NULL;
}

static void run_a_crowd(void) {
    pthread_t threads[CROWD];
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, CROWD);
    openblas_set_num_threads(2);
    for (int i = 0; i < CROWD; i++)
        if (pthread_create(&threads[i], NULL, solve_with_the_crowd, &barrier))
            die("cannot start a thread");
    for (int i = 0; i < CROWD; i++)
        pthread_join(threads[i], NULL);
}

TEST_WITHOUT_CONTEXT(more_threads_than_openblas_has_buffers_all_finish) {
    assert_true(passes_in_a_child(run_a_crowd));
}

static void *solve_until_stopped(void *unused) {
    while (!stopping)
        solve_once();
    return unused;
}

static void fork_among_callers(void) {
    pthread_t threads[3];
    openblas_set_num_threads(2);
    for (int i = 0; i < 3; i++)
        if (pthread_create(&threads[i], NULL, solve_until_stopped, NULL))
            die("cannot start a thread");
    for (int i = 0; i < FORKS; i++)
        errors += !passes_in_a_child(solve_once);
    stopping = true;
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}

TEST_WITHOUT_CONTEXT(a_fork_among_host_calls_leaves_both_processes_working) {
    assert_true(passes_in_a_child(fork_among_callers));
}

static void leave_address_space(rlim_t bytes) {
    char pages[64];
    struct rlimit limit;
    FILE *sizes = fopen("/proc/self/statm", "re");
    if (!sizes || !fgets(pages, sizeof pages, sizes) || getrlimit(RLIMIT_AS, &limit))
        die("cannot read the size of the process");
    fclose(sizes);
    limit.rlim_cur = strtoul(pages, NULL, 10) * (rlim_t)getpagesize() + bytes;
    errors += setrlimit(RLIMIT_AS, &limit) != 0;
}

static void solve_in_little_address_space(void) {
    leave_address_space(100 << 20);
    errors += solve(ORDER) != TILE_ERROR_MEMORY || !strstr(tile_last_error(), "address space");
    leave_address_space(160 << 20);
    solve_once();
    leave_address_space(10 << 20);
    solve_once();
}

TEST_WITHOUT_CONTEXT(a_first_call_without_room_for_an_openblas_buffer_is_refused) {
    assert_true(passes_in_a_child(solve_in_little_address_space));
}
