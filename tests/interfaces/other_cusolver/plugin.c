/* A plug-in that links to one of those. */
#include <cusolverDn.h>

/* Returns the version that it has reached, or 0 if an argument or the status was changed. */
int version_reached(void);

int version_reached(void) {
    double a[8] = {0}, work = 5;
    int entries = 0, info = 7;
    cusolverDnHandle_t handle = (void *)&work;
    return !cusolverDnDpotrf_bufferSize(handle, CUBLAS_FILL_MODE_UPPER, 300, a, 400, &entries) &&
                   cusolverDnDpotrf(handle, CUBLAS_FILL_MODE_UPPER, 300, a, 400, &work, entries,
                                    &info) == CUSOLVER_STATUS_NOT_SUPPORTED &&
                   a[1] == 1 && a[2] == CUBLAS_FILL_MODE_UPPER && a[3] == 300 && a[4] == 400 &&
                   a[5] == 5 && a[6] == a[0] * 300 * 400 && a[7] == 7
               ? (int)a[0]
               : 0;
}
