/* Times the routines on bands and on blocks beside their peers, and checks the results. */
#include "cusolver_loop.h"
#include "gpu.h"
#include "models.h"

#include "core/clock.h"

#include <stdio.h>
#include <stdlib.h>

static const char usage[] =
    "Usage: bench_bands host|device SHAPE...\n"
    "Times the factorization, a solve and the selected inverse in double precision, on\n"
    "arrays from malloc or on the GPU. Each time is the median of three calls after a\n"
    "first, or the first's if its factorization takes over 1.5 s. The peer is LAPACK on\n"
    "the host for a band, and cuSOLVER and cuBLAS in a loop for blocks on the GPU.\n"
    "\n"
    "  SHAPE  N,KD for a band, such as 200000,4000, or BLOCKS,NB,M for blocks, such as 250,4002,6";

enum { RUNS = 4, ROUTINES = 3, CHECKED_COLUMNS = 256 };

/* A factorization of over so many seconds is timed only once. */
static const double long_call = 1.5;

/* A model and its right-hand side, in the arrays that are worked on. */
typedef struct {
    const model *model;
    view sums;
    sparse_call placed;
    bool on_device;
} problem;

static sparse parse_shape(char *text) {
    int64_t numbers[4] = {0};
    int count = 0;
    for (char *item; count < 4 && (item = strsep(&text, ",")); count++)
        numbers[count] = parse_number("SHAPE", item, count == 0);
    if (count < 2 || count > 3 || (count == 3 && !numbers[1]))
        die("%s", usage);
    return sparse_shaped((sparse){ELEMENT_D, TILE_COL_MAJOR, 'L', count == 2, numbers[0],
                                  numbers[1], numbers[0], numbers[1], .m = numbers[2]},
                         0);
}

static view *array_at(sparse_call *c, int index) {
    return index < SPARSE_ARRAYS ? &c->a.arrays[index] : &c->b;
}

static void release_on_device(void *data) {
    gpu()->release(IN_DEVICE, data);
}

static view on_host(int64_t rows, int64_t cols) {
    return view_packed(allocate_owned(rows * cols, sizeof(double)), ELEMENT_D, rows, cols);
}

static problem open_problem(const model *m, bool on_device) {
    const int64_t n = m->shape.n;
    problem p = {
        m, on_host(n, 1), {.a = m->shape, .b = view_packed(NULL, ELEMENT_D, n, 1)}, on_device};
    for (int i = 0; i <= SPARSE_ARRAYS; i++) {
        view *v = array_at(&p.placed, i);
        const int64_t bytes = view_storage(*v) + 1;
        if (!(v->data = on_device ? own(gpu()->allocate(IN_DEVICE, bytes), release_on_device)
                                  : allocate_owned(bytes, 1)))
            die("the GPU has no room for the matrix");
    }
    write_row_sums(m, (void *)p.sums.data);
    return p;
}

static void copy(const problem *p, view to, view from) {
    if (p->on_device)
        gpu()->copy(to, from);
    else
        copy_trapezoid(to, from, to.cols);
}

/* Only an array's first period comes from the host. The rest are copies of what is there. */
static void restore(const problem *p) {
    for (int i = 0; i < SPARSE_ARRAYS; i++) {
        const view v = p->placed.a.arrays[i], period = p->model->periods[i];
        if (view_is_empty(v))
            continue;
        copy(p, view_cols(v, 0, period.cols), period);
        for (int64_t done = period.cols; done < v.cols; done *= 2) {
            const int64_t more = min64(done, v.cols - done);
            copy(p, view_cols(v, done, more), view_cols(v, 0, more));
        }
    }
    copy(p, p->placed.b, p->sums);
}

static void check_solution(const problem *p) {
    const view x = on_host(p->sums.rows, 1);
    copy(p, x, p->placed.b);
    for (int64_t i = 0; i < x.rows; i++)
        if (!(fabs(view_real(x, i, 0) - 1) < 1e-8))
            die("entry %lld of the solution is wrong", (long long)i);
}

static void check_inverse(const problem *p) {
    double trace = 0;
    for (int i = 0; i < SPARSE_ARRAYS; i++) {
        const view z = p->placed.a.arrays[i], room = on_host(z.rows, CHECKED_COLUMNS);
        for (int64_t first = 0; z.rows && first < z.cols; first += CHECKED_COLUMNS) {
            const view piece = view_cols(room, 0, min64(CHECKED_COLUMNS, z.cols - first));
            copy(p, piece, view_cols(z, first, piece.cols));
            trace += trace_with_model(p->model, i, first, piece);
        }
    }
    if (!(fabs(trace / (double)p->sums.rows - 1) < 1e-8))
        die("the selected inverse is wrong");
}

static int run_cusolver(const sparse_call *c) {
    if (c->routine != SPARSE_FACTOR)
        return run_sparse(c); /* which checks that factor */
    factor_by_cusolver_loop(&c->a);
    return 0;
}

/* Runs the first `count` routines in turn, and gives the median seconds of each. */
static void time_routines(const problem *p, int (*run)(const sparse_call *c), int count,
                          double medians[ROUTINES]) {
    static const sparse_routine routines[] = {SPARSE_FACTOR, SPARSE_SOLVE, SPARSE_INVERT};
    double seconds[ROUTINES][RUNS];
    sparse_call c = p->placed;
    int round = 0;
    for (; round < RUNS && !(round && seconds[0][0] > long_call); round++) {
        restore(p);
        for (int i = 0; i < count; i++) {
            c.routine = routines[i];
            const double start = seconds_now();
            const int status = run(&c);
            seconds[i][round] = seconds_now() - start;
            if (status)
                die("a call returned %d: %s", status, tile_last_error());
        }
        check_solution(p);
    }
    for (int i = 0; i < count; i++)
        medians[i] = round == 1 ? seconds[i][0] : median(seconds[i] + 1, RUNS - 1);
}

static double flops_of_factor(const sparse *a) {
    double flops = 0;
    for (int64_t col = 0; col < a->n; col++)
        flops += pow((double)(sparse_reach(a, col) - col + (col < a->n - a->m ? a->m : 0)), 2);
    return flops;
}

static void measure(const char *name, sparse shape, bool on_device) {
    static const char *const routines[] = {"factor", "solve", "inverse"};
    const model m = model_of(shape);
    const problem p = open_problem(&m, on_device);
    double ours[ROUTINES], theirs[ROUTINES] = {0};
    time_routines(&p, run_sparse, ROUTINES, ours);
    const int64_t held = tile_context_count(NULL, TILE_COUNT_BYTES_HELD_AT_MOST, TILE_DEVICE_ALL);
    check_inverse(&p);
    if (shape.is_band) {
        const problem of_peer = on_device ? open_problem(&m, false) : p;
        time_routines(&of_peer, run_sparse_peer, 2, theirs);
    } else if (on_device) {
        /* A long call is timed only once, so this one makes the handles and loads the kernels. */
        restore(&p);
        factor_by_cusolver_loop(&p.placed.a);
        time_routines(&p, run_cusolver, 2, theirs);
        theirs[1] = 0;
    }
    for (int i = 0; i < ROUTINES; i++) {
        printf("%-16s %-8s %10.2f %10.3f", name, routines[i], 1e3 * ours[i],
               1e6 * ours[i] / (double)shape.n);
        printf(i == 1 ? "          " : " %9.3f",
               1e-12 * (i ? 2 : 1) * flops_of_factor(&shape) / ours[i]);
        printf(" %8.0f", 1e-6 * (double)held);
        printf(theirs[i] > 0 ? " %10.2f %7.2f\n" : "\n", 1e3 * theirs[i], theirs[i] / ours[i]);
    }
    release_all();
}

int main(int count, char **arguments) {
    const bool on_device = count > 1 && !strcmp(arguments[1], "device");
    if (count < 3 || (!on_device && strcmp(arguments[1], "host") != 0))
        return puts(usage), count == 2 && !strcmp(arguments[1], "--help") ? 0 : 2;
    if (on_device && !gpu())
        die("there is no GPU");
    printf("%-16s %-8s %10s %10s %9s %8s %10s %7s\n", "shape", "routine", "ms", "us/column",
           "TFLOP/s", "held, MB", "peer, ms", "gain");
    for (int i = 2; i < count; i++) {
        tile_context *context = NULL;
        if (tile_context_create(&context))
            die("%s", tile_last_error());
        tile_context_use(context);
        measure(arguments[i], parse_shape(own(strdup(arguments[i]), free)), on_device);
        fflush(stdout);
        tile_context_use(NULL);
        tile_context_destroy(context);
    }
    return 0;
}
