/* Stands for one version of cuSOLVER. It writes its version, and the arguments, to the matrix. */
#include <cusolverDn.h>

cusolverStatus_t cusolverDnGetStream(cusolverDnHandle_t handle, cudaStream_t *streamId) {
    *streamId = NULL;
    return handle ? CUSOLVER_STATUS_SUCCESS : CUSOLVER_STATUS_NOT_INITIALIZED;
}

cusolverStatus_t cusolverDnDpotrf_bufferSize(cusolverDnHandle_t handle, cublasFillMode_t uplo,
                                             int n, double *A, int lda, int *Lwork) {
    *Lwork = handle && A && uplo ? VERSION * n * lda : 0;
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnDpotrf(cusolverDnHandle_t handle, cublasFillMode_t uplo, int n,
                                  double *A, int lda, double *Workspace, int Lwork, int *devInfo) {
    const double seen[] = {VERSION, handle != NULL, uplo, n, lda, *Workspace, Lwork, *devInfo};
    for (size_t i = 0; i < sizeof seen / sizeof *seen; i++)
        A[i] = seen[i];
    return CUSOLVER_STATUS_NOT_SUPPORTED;
}
