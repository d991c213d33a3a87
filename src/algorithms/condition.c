/* The two halves of a condition number: A's norm, and an estimate of its inverse's. */
#include "algorithms/algorithms.h"
#include "core/number.h"
#include "host/blas.h"

#include <math.h>

/* The vectors are ones, the row sums, and another device's sums. SQUARES reuses the first two. */
enum { VECTORS = 3 };

static view reserve_vectors(job *j, int64_t n) {
    int64_t offset = tl_reserve(j, VECTORS * n * (int64_t)sizeof(double));
    return view_packed(tl_workspace_at(j, 0, offset), ELEMENT_D, n, VECTORS);
}

/* Unlike fmax, keeps a NaN. */
static double larger(double a, double b) {
    return a > b || isnan(a) ? a : b;
}

static double one_norm(job *j, matrix a, view vectors, double *host) {
    const view ones = view_cols(vectors, 0, 1), sums = view_cols(vectors, 1, 1),
               column = view_packed(host, ELEMENT_D, ones.rows, 1);
    double largest = 0;
    for (int64_t i = 0; i < ones.rows; i++)
        host[i] = 1;
    tl_launch_copy(j, 0, ones, column);
    tl_row_sums(j, a, ones, sums, view_cols(vectors, 2, 1).data);
    tl_launch_copy(j, 0, column, sums);
    for (int64_t i = tl_await_view(&j->graph, column) ? 0 : ones.rows; i < ones.rows; i++)
        largest = larger(largest, host[i]);
    return largest;
}

/* The largest entry or the Frobenius norm. Squares are relative to the largest entry so far, so
 * their sum cannot overflow. */
static double entrywise_norm(job *j, matrix a, char norm, view vectors, double *host) {
    double largest = 0, sum = 0;
    for (lower_block b = {0}; tl_next_lower_block(j, a, &b);) {
        view lines = view_packed(host, ELEMENT_D, 2, view_lines(b.entries));
        view found = tl_peer_view(j, view_over(vectors.data, lines, 1), b.device);
        tl_launch(
            j, b.device,
            &(task){KERNEL_SQUARES, .squares = {found, b.entries, b.rows.begin != b.cols.begin}});
        tl_launch_copy(j, b.device, lines, found);
        for (int64_t i = tl_await_view(&j->graph, lines) ? 0 : lines.cols; i < lines.cols; i++) {
            double size = host[2 * i], grown = larger(largest, size);
            if (size != 0)
                sum = sum * pow(largest / grown, 2) + host[2 * i + 1] * pow(size / grown, 2);
            largest = grown;
        }
    }
    return norm == 'M' || !isfinite(largest) ? largest : largest * sqrt(2 * sum);
}

static int64_t plan_lansy(job *j, const matrix m[], void *run, int64_t budget) {
    (void)run;
    if (!j->plan.devices && !tl_is_in_strips(m[0]))
        return 0;
    reserve_vectors(j, m[0].shape.rows);
    return tl_plan_hemv(j, m[0], budget);
}

static void run_lansy(job *j, const matrix m[], void *argument) {
    lansy_args *run = argument;
    int64_t n = m[0].shape.rows;
    double *host = tl_host_workspace(j, 2 * n * (int64_t)sizeof *host);
    if (host && !j->graph.devices && !tl_is_in_strips(m[0]))
        run->value = tl_host_lanhe(m[0].shape, run->norm, host);
    else if (host && (run->norm == 'M' || run->norm == 'F'))
        run->value = entrywise_norm(j, m[0], run->norm, reserve_vectors(j, n), host);
    else if (host)
        run->value = one_norm(j, m[0], reserve_vectors(j, n), host);
}

static const char *why_host_measures(const settings *s, const matrix m[]) {
    return tl_why_host_sweeps(s, view_cols(m[0].shape, 0, 0), 1);
}

const algorithm tl_lansy_algorithm = {plan_lansy, run_lansy, why_host_measures};

/* A vector in host memory, laid out as the factor's solves need. */
static matrix vector_for(matrix l, char *data) {
    view x = {data, l.shape.rows, 1, 1, l.shape.type, l.shape.row_major != l.shape.conjugate,
              false};
    matrix m = tl_array(view_over(data, x, 1), (location){0});
    m.owner = OF_JOB;
    return m;
}

/* Scales x, and returns whether all of its entries were finite. */
static bool scale_vector(view x, double scale) {
    bool finite = true;
    for (int64_t i = 0; i < x.rows; i++) {
        number entry = get_entry(x, i, 0);
        finite &= isfinite(entry.re) && isfinite(entry.im);
        set_entry(x, i, 0, number_times(entry, (number){scale, 0}));
    }
    return finite;
}

static int64_t plan_pocon(job *j, const matrix m[], void *run, int64_t budget) {
    (void)run;
    return j->plan.devices ? tl_plan_trsm(j, m[0], vector_for(m[0], NULL), budget) : 0;
}

/* Estimates the norm of A^-1 times a power of two near the root of A's norm, which keeps every step
 * in range. Where LAPACK's scaled solves would give up, these overflow, and also give 0. */
static void run_pocon(job *j, const matrix m[], void *argument) {
    pocon_args *run = argument;
    const int64_t n = m[0].shape.rows, bytes = n * element_size(m[0].shape.type);
    const double scale = ldexp(1, ilogb(run->anorm) / 2);
    char *memory = tl_host_workspace(j, 2 * bytes + n * (int64_t)sizeof(int));
    if (!memory)
        return;
    matrix l = tl_input(j, m[0], true), x = vector_for(l, memory);
    estimator e = {x.shape, memory + bytes, .signs = (void *)(memory + 2 * bytes)};
    x.device = j->graph.devices ? NO_DEVICE : 0;
    bool finite = true;
    while (finite && !j->graph.status && tl_host_estimate(&e)) {
        scale_vector(e.x, scale);
        tl_potrs(j, l, x);
        finite = scale_vector(e.x, 1);
    }
    j->done = (progress){0}; /* nothing of the caller's is written, so the host starts afresh */
    run->rcond = finite && e.estimate > 0 ? scale / e.estimate / run->anorm : 0;
}

const algorithm tl_pocon_algorithm = {plan_pocon, run_pocon, NULL};
