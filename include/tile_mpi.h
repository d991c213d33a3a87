/* Cholesky over MPI, on ScaLAPACK's 2D block-cyclic layout. docs/mpi.md is the reference. */
#ifndef TILE_MPI_H
#define TILE_MPI_H

#include <mpi.h>
#include <tile.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The ranks of a communicator, as a process grid. All of them make each call on it together. */
typedef struct tile_grid tile_grid;

/* The grid is `rows` x `cols`, and this rank is at (row, col). Rank (0, 0) has the first block. */
TILE_API int tile_grid_create(tile_grid **grid, MPI_Comm comm, int rows, int cols, int row,
                              int col);
TILE_API void tile_grid_destroy(tile_grid *grid);

/* How many of n indices, dealt in blocks of nb to `places`, fall to `place`: ScaLAPACK's numroc. */
TILE_API int64_t tile_local_count(int64_t n, int64_t nb, int place, int places);

/* `a` is this rank's column-major local array, of blocks of nb x nb, in host or device memory.
 * Every rank gets the same result. */
TILE_API int tile_pspotrf(tile_grid *grid, char uplo, int64_t n, int64_t nb, float *a, int64_t lda);
TILE_API int tile_pdpotrf(tile_grid *grid, char uplo, int64_t n, int64_t nb, double *a,
                          int64_t lda);
TILE_API int tile_pcpotrf(tile_grid *grid, char uplo, int64_t n, int64_t nb, tile_complex_float *a,
                          int64_t lda);
TILE_API int tile_pzpotrf(tile_grid *grid, char uplo, int64_t n, int64_t nb, tile_complex_double *a,
                          int64_t lda);

/* B is dealt in blocks of nb x nb_rhs. */
TILE_API int tile_pspotrs(tile_grid *grid, char uplo, int64_t n, int64_t nrhs, int64_t nb,
                          int64_t nb_rhs, const float *a, int64_t lda, float *b, int64_t ldb);
TILE_API int tile_pdpotrs(tile_grid *grid, char uplo, int64_t n, int64_t nrhs, int64_t nb,
                          int64_t nb_rhs, const double *a, int64_t lda, double *b, int64_t ldb);
TILE_API int tile_pcpotrs(tile_grid *grid, char uplo, int64_t n, int64_t nrhs, int64_t nb,
                          int64_t nb_rhs, const tile_complex_float *a, int64_t lda,
                          tile_complex_float *b, int64_t ldb);
TILE_API int tile_pzpotrs(tile_grid *grid, char uplo, int64_t n, int64_t nrhs, int64_t nb,
                          int64_t nb_rhs, const tile_complex_double *a, int64_t lda,
                          tile_complex_double *b, int64_t ldb);

/* Factors and solves. */
TILE_API int tile_psposv(tile_grid *grid, char uplo, int64_t n, int64_t nrhs, int64_t nb,
                         int64_t nb_rhs, float *a, int64_t lda, float *b, int64_t ldb);
TILE_API int tile_pdposv(tile_grid *grid, char uplo, int64_t n, int64_t nrhs, int64_t nb,
                         int64_t nb_rhs, double *a, int64_t lda, double *b, int64_t ldb);
TILE_API int tile_pcposv(tile_grid *grid, char uplo, int64_t n, int64_t nrhs, int64_t nb,
                         int64_t nb_rhs, tile_complex_float *a, int64_t lda, tile_complex_float *b,
                         int64_t ldb);
TILE_API int tile_pzposv(tile_grid *grid, char uplo, int64_t n, int64_t nrhs, int64_t nb,
                         int64_t nb_rhs, tile_complex_double *a, int64_t lda,
                         tile_complex_double *b, int64_t ldb);

/* The inverse, from the factor. A zero on its diagonal gives that index, and `a` is left alone. */
TILE_API int tile_pspotri(tile_grid *grid, char uplo, int64_t n, int64_t nb, float *a, int64_t lda);
TILE_API int tile_pdpotri(tile_grid *grid, char uplo, int64_t n, int64_t nb, double *a,
                          int64_t lda);
TILE_API int tile_pcpotri(tile_grid *grid, char uplo, int64_t n, int64_t nb, tile_complex_float *a,
                          int64_t lda);
TILE_API int tile_pzpotri(tile_grid *grid, char uplo, int64_t n, int64_t nb, tile_complex_double *a,
                          int64_t lda);

/* log det A, from the factor. Every rank gets it, in host memory. */
TILE_API int tile_pslogdet(tile_grid *grid, char uplo, int64_t n, int64_t nb, const float *a,
                           int64_t lda, double *logdet);
TILE_API int tile_pdlogdet(tile_grid *grid, char uplo, int64_t n, int64_t nb, const double *a,
                           int64_t lda, double *logdet);
TILE_API int tile_pclogdet(tile_grid *grid, char uplo, int64_t n, int64_t nb,
                           const tile_complex_float *a, int64_t lda, double *logdet);
TILE_API int tile_pzlogdet(tile_grid *grid, char uplo, int64_t n, int64_t nb,
                           const tile_complex_double *a, int64_t lda, double *logdet);

#ifdef __cplusplus
}
#endif

#endif
