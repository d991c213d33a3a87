// Gaussian-process regression on a function of two variables: it fits, predicts with variances,
// samples, and takes new points. The covariance is built on the GPU and never crosses PCIe.
// Usage: example_gaussian_process [POINTS]
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <tile_cuda.h>
#include <vector>

constexpr double length_scale = 0.15, noise_variance = 1e-6, largest_jitter = 1e-2;
constexpr int64_t targets = 57, new_points = 16, draws = 2000;

struct point {
    double x, y;
};

// The first `scattered` points fill the unit square evenly. Any others lie on a line that leaves
// it.
struct design {
    int64_t scattered;
    double first_x, noise;

    __host__ __device__ point site(int64_t i) const {
        if (i >= scattered)
            return {first_x + 0.025 * (i - scattered), 0.5};
        return {fmod(0.5 + i * 0.7548776662466927, 1.0), fmod(0.5 + i * 0.5698402909980532, 1.0)};
    }
};

static const design line = {0, 0, 0}; // of the targets

static __host__ __device__ double kernel(point a, point b) {
    double dx = (a.x - b.x) / length_scale, dy = (a.y - b.y) / length_scale;
    return exp(-(dx * dx + dy * dy) / 2);
}

static double truth(point p) {
    return sin(6 * p.x) * cos(4 * p.y) + p.x * p.y;
}

static __host__ __device__ double covariance(design d, int64_t i, int64_t j) {
    return kernel(d.site(i), d.site(j)) + (i == j ? d.noise : 0);
}

static __global__ void write_block(design d, int64_t row, int64_t col, int64_t rows, double *block,
                                   int64_t ld) {
    int64_t j = blockIdx.x;
    for (int64_t i = threadIdx.x; i < rows; i += blockDim.x)
        block[i + j * ld] = covariance(d, row + i, col + j);
}

static int fill(int64_t row, int64_t col, int64_t rows, int64_t cols, void *entries, int64_t ld,
                void *user) {
    auto *block = static_cast<double *>(entries);
    design d = *static_cast<design *>(user);
    if (cudaStream_t stream = tile_current_stream()) {
        write_block<<<cols, 256, 0, stream>>>(d, row, col, rows, block, ld);
        return cudaGetLastError();
    }
    for (int64_t j = 0; j < cols; j++) // there is no GPU
        for (int64_t i = 0; i < rows; i++)
            block[i + j * ld] = covariance(d, row + i, col + j);
    return 0;
}

static void check(int result) {
    if (result) {
        fprintf(stderr, "%s: %s\n", tile_strerror(result), tile_last_error());
        exit(1);
    }
}

static void expect(bool holds, const char *claim) {
    if (!holds) {
        fprintf(stderr, "it is not so that %s\n", claim);
        exit(1);
    }
}

static double dot(const double *a, const double *b, int64_t n) {
    double sum = 0;
    for (int64_t i = 0; i < n; i++)
        sum += a[i] * b[i];
    return sum;
}

static tile_matrix *prior_covariance(design d, int64_t n, int64_t reserved) {
    tile_matrix *k;
    check(tile_matrix_create_reserved(&k, 'd', TILE_COL_MAJOR, 'L', n, reserved));
    check(tile_matrix_fill(k, fill, &d));
    return k;
}

struct posterior {
    double mean[targets], variance[targets];
    tile_matrix *covariance;
};

static posterior predict(tile_matrix *factor, design data) {
    // One solve whitens the observations, z = L^-1 y, and the targets' covariances, V = L^-1 K*.
    const int64_t n = tile_matrix_order(factor);
    std::vector<double> whitened(n * (1 + targets));
    double *z = whitened.data(), *v = z + n, logdet;
    for (int64_t i = 0; i < n; i++) {
        point p = data.site(i);
        z[i] = truth(p);
        for (int64_t t = 0; t < targets; t++)
            v[i + t * n] = kernel(p, line.site(t));
    }
    check(tile_matrix_trsm(factor, 'L', 'N', 1 + targets, z, n));
    printf("whitened: %s\n", tile_last_run());
    check(tile_matrix_logdet(factor, &logdet));
    printf("log-likelihood %.3f\n", -(dot(z, z, n) + logdet + n * log(2 * M_PI)) / 2);

    // The mean is V^T z, and the covariance K** - V^T V.
    posterior f;
    f.covariance = prior_covariance(line, targets, targets);
    check(tile_matrix_syrk(f.covariance, 'T', n, -1, v, n, 1));
    for (int64_t t = 0; t < targets; t++) {
        check(tile_matrix_read_block(f.covariance, t, t, 1, 1, &f.variance[t], 1));
        f.mean[t] = dot(v + t * n, z, n);
        point p = line.site(t);
        double deviation = sqrt(f.variance[t]);
        if (t % 14 == 0)
            printf("f(%.2f, %.2f) = %9.6f +- %.1e (truly %9.6f)\n", p.x, p.y, f.mean[t], deviation,
                   truth(p));
        expect(fabs(f.mean[t] - truth(p)) < 4 * deviation, "the truth is within four deviations");
    }
    return f;
}

// So smooth a covariance is singular in floating point, until a jitter outweighs its rounding
// errors.
static double factor_with_least_jitter(tile_matrix *factor, tile_matrix *covariance) {
    for (double jitter = 1e-18;; jitter *= 100) {
        check(tile_matrix_copy(factor, covariance));
        check(tile_matrix_shift(factor, jitter));
        int info = tile_matrix_potrf(factor);
        if (info <= 0 || jitter >= largest_jitter) {
            check(info);
            return jitter;
        }
    }
}

// A sample is the mean plus the covariance's factor times independent normal numbers.
static void sample(const posterior &f) {
    tile_matrix *factor;
    check(tile_matrix_create(&factor, 'd', TILE_COL_MAJOR, 'L', targets));
    double jitter = factor_with_least_jitter(factor, f.covariance);
    std::mt19937_64 generator(1);
    std::normal_distribution<double> normal;
    std::vector<double> offsets(targets * draws);
    for (double &offset : offsets)
        offset = normal(generator);
    check(tile_matrix_trmm(factor, 'L', 'N', draws, offsets.data(), targets));
    tile_matrix_destroy(factor);

    const int64_t last = targets - 1;
    printf("with a jitter of %.0e, samples of f(%.2f, %.2f) are %.3f, %.3f, ...\n", jitter,
           line.site(last).x, line.site(last).y, f.mean[last] + offsets[last],
           f.mean[last] + offsets[last + targets]);
    for (int64_t t = 0; t < targets; t++) {
        double variance = 0;
        for (int64_t s = 0; s < draws; s++)
            variance += offsets[t + s * targets] * offsets[t + s * targets] / draws;
        expect(fabs(variance / (f.variance[t] + jitter) - 1) < 0.2,
               "the samples vary as predicted");
    }
}

// In O(n^2) operations for each point, where a new factor would take n^3 / 3.
static void take_new_points(tile_matrix *factor, design data) {
    const int64_t n = tile_matrix_order(factor);
    std::vector<double> rows(new_points * (n + new_points));
    for (int64_t j = 0; j < n + new_points; j++)
        for (int64_t i = 0; i < new_points; i++)
            rows[i + j * new_points] = covariance(data, n + i, j);
    check(tile_matrix_extend(factor, new_points, rows.data(), new_points));
    printf("extended: %s\n", tile_last_run());
}

int main(int argc, char **argv) {
    char *end = nullptr;
    const int64_t n = argc > 1 ? strtoll(argv[1], &end, 10) : 3000;
    if (n < 1 || (end && *end)) {
        fprintf(stderr, "POINTS is \"%s\": it must be a whole number from 1\n", argv[1]);
        return 1;
    }
    const design data = {n, 1.025, noise_variance};
    tile_matrix *k = prior_covariance(data, n, n + new_points);
    check(tile_matrix_potrf(k));
    printf("factored: %s\n", tile_last_run());

    posterior before = predict(k, data);
    sample(before);
    take_new_points(k, data);
    posterior after = predict(k, data);
    expect(after.variance[targets - 1] < 2 * noise_variance,
           "the new points settle the end of the line");

    tile_matrix_destroy(after.covariance);
    tile_matrix_destroy(before.covariance);
    tile_matrix_destroy(k);
}
