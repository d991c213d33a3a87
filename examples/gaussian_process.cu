// Gaussian-process regression on a noiseless function of two variables. The covariance is built on
// the GPU and never crosses PCIe. Usage: example_gaussian_process [POINTS]
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <tile_cuda.h>
#include <vector>

constexpr double length_scale = 0.15, largest_nugget = 1e-2;

struct point {
    double x, y;
};

// Points that fill the unit square evenly, however many are taken.
static __host__ __device__ point site(int64_t i) {
    return {fmod(0.5 + i * 0.7548776662466927, 1.0), fmod(0.5 + i * 0.5698402909980532, 1.0)};
}

static __host__ __device__ double kernel(point a, point b) {
    double dx = (a.x - b.x) / length_scale, dy = (a.y - b.y) / length_scale;
    return exp(-(dx * dx + dy * dy) / 2);
}

static double truth(point p) {
    return sin(6 * p.x) * cos(4 * p.y) + p.x * p.y;
}

static __host__ __device__ double covariance(int64_t i, int64_t j, double nugget) {
    return kernel(site(i), site(j)) + (i == j ? nugget : 0);
}

static __global__ void write_block(int64_t row, int64_t col, int64_t rows, double *block,
                                   int64_t ld, double nugget) {
    int64_t j = blockIdx.x;
    for (int64_t i = threadIdx.x; i < rows; i += blockDim.x)
        block[i + j * ld] = covariance(row + i, col + j, nugget);
}

static int fill(int64_t row, int64_t col, int64_t rows, int64_t cols, void *entries, int64_t ld,
                void *user) {
    auto *block = static_cast<double *>(entries);
    double nugget = *static_cast<double *>(user);
    if (cudaStream_t stream = tile_current_stream()) {
        write_block<<<cols, 256, 0, stream>>>(row, col, rows, block, ld, nugget);
        return cudaGetLastError();
    }
    for (int64_t j = 0; j < cols; j++) // there is no GPU
        for (int64_t i = 0; i < rows; i++)
            block[i + j * ld] = covariance(row + i, col + j, nugget);
    return 0;
}

static void check(int result) {
    if (result) {
        fprintf(stderr, "%s: %s\n", tile_strerror(result), tile_last_error());
        exit(1);
    }
}

// So smooth a kernel is singular in floating point, until the nugget outweighs the rounding errors.
static void factor_with_least_nugget(tile_matrix *k) {
    for (double nugget = 1e-16;; nugget *= 100) {
        check(tile_matrix_fill(k, fill, &nugget));
        int info = tile_matrix_potrf(k);
        printf("nugget %.0e: %s\n", nugget, info ? tile_last_error() : tile_last_run());
        if (info <= 0 || nugget >= largest_nugget)
            return check(info);
    }
}

static double dot(const double *a, const double *b, int64_t n) {
    double sum = 0;
    for (int64_t i = 0; i < n; i++)
        sum += a[i] * b[i];
    return sum;
}

int main(int argc, char **argv) {
    char *end = nullptr;
    const int64_t n = argc > 1 ? strtoll(argv[1], &end, 10) : 3000;
    if (n < 1 || (end && *end)) {
        fprintf(stderr, "POINTS is \"%s\": it must be a whole number from 1\n", argv[1]);
        return 1;
    }
    const std::vector<point> targets = {{0.1, 0.9}, {0.5, 0.25}, {0.8, 0.6}, {1.3, 0.5}};
    tile_matrix *k;
    check(tile_matrix_create(&k, 'd', TILE_COL_MAJOR, 'L', n));
    factor_with_least_nugget(k);

    // One solve serves the observations, in column 0, and each target's covariances.
    const int64_t columns = 1 + targets.size();
    std::vector<double> given(n * columns);
    for (int64_t i = 0; i < n; i++)
        for (int64_t c = 0; c < columns; c++)
            given[i + c * n] = c ? kernel(site(i), targets[c - 1]) : truth(site(i));
    std::vector<double> solved = given;
    double logdet;
    check(tile_matrix_potrs(k, columns, solved.data(), n));
    check(tile_matrix_logdet(k, &logdet));
    tile_matrix_destroy(k);
    printf("log-likelihood %.3f\n",
           -(dot(given.data(), solved.data(), n) + logdet + n * log(2 * M_PI)) / 2);

    bool all_covered = true;
    for (int64_t c = 1; c < columns; c++) {
        point p = targets[c - 1];
        double mean = dot(&given[c * n], solved.data(), n);
        double deviation = sqrt(fmax(0, 1 - dot(&given[c * n], &solved[c * n], n)));
        printf("f(%.2f, %.2f) = %9.6f +- %.1e (truly %9.6f)\n", p.x, p.y, mean, deviation,
               truth(p));
        all_covered &= fabs(mean - truth(p)) < 4 * deviation + 1e-5;
    }
    return !all_covered;
}
