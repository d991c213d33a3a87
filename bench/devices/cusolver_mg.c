#include "cusolver_mg.h"

#include "core/clock.h"
#include "gpu.h"

#include <cuda_runtime_api.h>
#define DISABLE_CUSOLVERMG_DEPRECATED
#include <cusolverMg.h>

enum { MOST_GPUS = 16, WIDTH = 1024 };

typedef struct {
    int count, ordinals[MOST_GPUS];
    void *columns[MOST_GPUS], *work[MOST_GPUS];
} shares;

static void require(int status) {
    if (status)
        die("cusolverMg failed with status %d", status);
}

static bool allocate_on_each(const shares *s, void *blocks[], int64_t bytes) {
    bool fits = true;
    for (int d = 0; d < s->count; d++) {
        gpu()->select(d);
        fits &= (blocks[d] = gpu()->allocate(IN_DEVICE, max64(1, bytes))) != NULL;
    }
    return fits;
}

/* Blocks of columns go to the GPUs in turn. */
static void copy_columns(const shares *s, view a, bool inward) {
    for (int64_t block = 0; block * WIDTH < a.cols; block++) {
        const view on_host = view_cols(a, block * WIDTH, min64(WIDTH, a.cols - block * WIDTH));
        const view all = view_packed(s->columns[block % s->count], a.type, a.rows, a.cols);
        const view held = view_cols(all, block / s->count * WIDTH, on_host.cols);
        gpu()->select((int)(block % s->count));
        gpu()->copy(inward ? held : on_host, inward ? on_host : held);
    }
}

static void synchronize(const shares *s) {
    for (int d = 0; d < s->count; d++) {
        gpu()->select(d);
        require((int)cudaDeviceSynchronize());
    }
}

/* It is faster with peer access, which it leaves to its caller. */
static void enable_peers(const shares *s) {
    for (int d = 0; d < s->count; d++)
        for (int other = 0; other < s->count; other++) {
            gpu()->select(d);
            if (other != d && cudaDeviceEnablePeerAccess(other, 0))
                cudaGetLastError();
        }
}

double time_cusolver_mg(view a, view factor, int gpus, int runs) {
    const int n = (int)a.rows;
    shares s = {.count = gpus};
    for (int d = 0; d < gpus; d++)
        s.ordinals[d] = d;
    cusolverMgHandle_t handle = NULL;
    cudaLibMgGrid_t grid = NULL;
    cudaLibMgMatrixDesc_t layout = NULL;
    int64_t work = 0;
    enable_peers(&s);
    require((int)cusolverMgCreate(&handle));
    require((int)cusolverMgDeviceSelect(handle, gpus, s.ordinals));
    require((int)cusolverMgCreateDeviceGrid(&grid, 1, gpus, s.ordinals,
                                            CUDALIBMG_GRID_MAPPING_COL_MAJOR));
    require((int)cusolverMgCreateMatrixDesc(&layout, n, n, n, WIDTH, CUDA_R_64F, grid));
    const int64_t width = ceil_div(n, (int64_t)WIDTH * gpus) * WIDTH;
    bool fits = allocate_on_each(&s, s.columns, n * width * (int64_t)sizeof(double));
    if (fits)
        require((int)cusolverMgPotrf_bufferSize(handle, CUBLAS_FILL_MODE_LOWER, n, s.columns, 1, 1,
                                                layout, CUDA_R_64F, &work));
    fits = fits && allocate_on_each(&s, s.work, work * (int64_t)sizeof(double));
    double least = NAN;
    for (int run = 0, info = 0; fits && run < runs; run++) {
        copy_columns(&s, a, true);
        const double start = seconds_now();
        require((int)cusolverMgPotrf(handle, CUBLAS_FILL_MODE_LOWER, n, s.columns, 1, 1, layout,
                                     CUDA_R_64F, s.work, work, &info));
        synchronize(&s);
        least = fmin(least, seconds_now() - start);
        require(info);
    }
    if (fits)
        copy_columns(&s, factor, false);
    for (int d = 0; d < gpus; d++) {
        gpu()->release(IN_DEVICE, s.columns[d]);
        gpu()->release(IN_DEVICE, s.work[d]);
    }
    require((int)cusolverMgDestroyMatrixDesc(layout));
    require((int)cusolverMgDestroyGrid(grid));
    require((int)cusolverMgDestroy(handle));
    return least;
}
