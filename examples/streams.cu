// Builds a covariance matrix on the GPU and factors it three ways: in a call that waits, in a call
// that does not, and as a tile_matrix that never crosses PCIe.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <tile_cuda.h>

constexpr int64_t n = 4000;
constexpr double correlation = 0.9;

static __global__ void covariance(int64_t row, int64_t col, int64_t rows, double *block,
                                  int64_t ld) {
    int64_t j = blockIdx.x;
    for (int64_t i = threadIdx.x; i < rows; i += blockDim.x)
        block[i + j * ld] = pow(correlation, fabs(static_cast<double>(row + i - col - j)));
}

static int fill(int64_t row, int64_t col, int64_t rows, int64_t cols, void *block, int64_t ld,
                void *) {
    if (tile_current_device() == TILE_DEVICE_HOST)
        return 1;
    covariance<<<cols, 256, 0, tile_current_stream()>>>(row, col, rows,
                                                        static_cast<double *>(block), ld);
    return cudaGetLastError();
}

static void CUDART_CB announce(int info, void *) {
    printf("the stream has finished, with info %d\n", info);
}

static void check(int status, const char *what) {
    if (status) {
        fprintf(stderr, "%s failed with %d. %s\n", what, status, tile_last_error());
        exit(1);
    }
}

static void check(cudaError_t status, const char *what) {
    if (status != cudaSuccess) {
        fprintf(stderr, "%s failed: %s\n", what, cudaGetErrorString(status));
        exit(1);
    }
}

static void check_last_pivot(const double *a, const char *form) {
    double pivot = 0, exact = sqrt(1 - correlation * correlation);
    check(cudaMemcpy(&pivot, a + n * n - 1, sizeof pivot, cudaMemcpyDefault), "cudaMemcpy");
    printf("%s: L(n,n) = %.12f (exactly %.12f)\n", form, pivot, exact);
    check(!(fabs(pivot - exact) < 1e-12), form);
}

int main() {
    int devices = tile_device_count(nullptr);
    check(devices < 0 ? devices : 0, "tile_device_count");
    if (devices == 0) {
        puts("skipped: there is no GPU");
        return 77;
    }
    cudaStream_t stream;
    double *a;
    int *info;
    check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, -1), "cudaStreamCreate");
    check(cudaMalloc(&a, n * n * sizeof *a), "cudaMalloc");
    check(cudaMallocHost(&info, sizeof *info), "cudaMallocHost");
    check(tile_context_copy_stream_attributes(nullptr, stream), "copying attributes");

    // The waiting form follows only the default stream, so ours must finish first.
    covariance<<<n, 256, 0, stream>>>(0, 0, n, a, n);
    check(cudaStreamSynchronize(stream), "building the matrix");
    check(tile_dpotrf(TILE_COL_MAJOR, 'L', n, a, n), "tile_dpotrf");
    check_last_pivot(a, "waiting");

    // The other form takes its place in the stream, and the host is free until it needs the result.
    covariance<<<n, 256, 0, stream>>>(0, 0, n, a, n);
    check(tile_dpotrf_async(TILE_COL_MAJOR, 'L', n, a, n, info, stream), "tile_dpotrf_async");
    check(tile_on_completion(stream, info, announce, nullptr), "tile_on_completion");
    check(cudaStreamSynchronize(stream), "the stream");
    check(*info, "the factorization");
    check_last_pivot(a, "not waiting");

    tile_matrix *matrix;
    check(cudaMemset(a, 0, n * n * sizeof *a), "cudaMemset");
    check(tile_matrix_create(&matrix, 'd', TILE_COL_MAJOR, 'L', n), "tile_matrix_create");
    check(tile_matrix_fill(matrix, fill, nullptr), "tile_matrix_fill");
    check(tile_matrix_potrf(matrix), "tile_matrix_potrf");
    check(tile_matrix_read(matrix, a, n), "tile_matrix_read");
    check_last_pivot(a, "tile_matrix");

    tile_matrix_destroy(matrix);
    cudaFreeHost(info);
    cudaFree(a);
    cudaStreamDestroy(stream);
}
