/* cuSOLVER's potrf, with the copies that its users would write. */
#include "gpu_internal.h"

#include <stdlib.h>

enum { TRIANGLE_STRIP = 512 };

static struct {
    view on_device;
    void *copy, *device_space, *host_space;
    size_t device_bytes, host_bytes;
    int *info;
} solver;

bool potrf_prepare(view a, place where) {
    if (!solver.info)
        solver.info = allocate_in(IN_DEVICE, sizeof(int));
    solver.on_device = a;
    if (where != IN_DEVICE)
        solver.on_device.data = solver.copy = allocate_in(IN_DEVICE, a.rows * view_pitch(a));
    if (!solver.on_device.data)
        return false;
    check_library((int)cusolverDnXpotrf_bufferSize(solver_handle(), NULL, triangle_of(a), a.rows,
                                                   cuda_type(a), solver.on_device.data, a.ld,
                                                   cuda_type(a), &solver.device_bytes,
                                                   &solver.host_bytes),
                  "cusolverDnXpotrf_bufferSize");
    solver.device_space = allocate_in(IN_DEVICE, (int64_t)solver.device_bytes + 1);
    solver.host_space = allocate((int64_t)solver.host_bytes, 1);
    return solver.device_space != NULL;
}

static void move(view to, view from, place where) {
    if (where == IN_HOST)
        check(
            cudaMemcpy(to.data, from.data, (size_t)(to.rows * view_pitch(to)), cudaMemcpyDefault));
    for (int64_t col = 0; where == IN_PINNED && col < to.cols; col += TRIANGLE_STRIP) {
        int64_t rows = to.rows - col, cols = min64(TRIANGLE_STRIP, rows);
        start_copy(view_block(to, col, col, rows, cols), view_block(from, col, col, rows, cols));
    }
}

void potrf_run(view a, place where) {
    move(solver.on_device, a, where);
    check_library((int)cusolverDnXpotrf(solver_handle(), NULL, triangle_of(a), a.rows, cuda_type(a),
                                        solver.on_device.data, a.ld, cuda_type(a),
                                        solver.device_space, solver.device_bytes, solver.host_space,
                                        solver.host_bytes, solver.info),
                  "cusolverDnXpotrf");
    move(a, solver.on_device, where);
    check(cudaStreamSynchronize(NULL));
}

int potrf_info(void) {
    int info = 0;
    check(cudaMemcpy(&info, solver.info, sizeof info, cudaMemcpyDefault));
    return info;
}

void potrf_finish(void) {
    release_in(IN_DEVICE, solver.copy);
    release_in(IN_DEVICE, solver.device_space);
    free(solver.host_space);
    solver.copy = solver.device_space = solver.host_space = NULL;
}
