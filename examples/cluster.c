/* Solves a system that no rank holds whole. Run it with mpirun, on any number of ranks. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <tile_mpi.h>

static const int64_t n = 1000, nb = 64;
static const double correlation = 0.9;

/* The row or column of the whole matrix that a local one stands for. */
static int64_t global(int64_t local, int place, int places) {
    return (local / nb * places + place) * nb + local % nb;
}

int main(void) {
    int rank = 0, ranks = 0, shape[2] = {0, 0};
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Dims_create(ranks, 2, shape);
    int row = rank / shape[1], col = rank % shape[1];

    int64_t rows = tile_local_count(n, nb, row, shape[0]),
            cols = tile_local_count(n, nb, col, shape[1]), ld = rows + 1;
    double *a = malloc((size_t)(ld * (cols + 1)) * sizeof *a);
    if (!a)
        return MPI_Abort(MPI_COMM_WORLD, 1);
    /* B is A's first column, so X is 1 and then zeros. The grid's first column holds it. */
    double *b = a + ld * cols;
    for (int64_t i = 0; i < rows; i++) {
        for (int64_t j = 0; j < cols; j++)
            a[i + j * ld] = pow(
                correlation, fabs((double)(global(i, row, shape[0]) - global(j, col, shape[1]))));
        b[i] = pow(correlation, (double)global(i, row, shape[0]));
    }

    tile_grid *grid = NULL;
    int info = tile_grid_create(&grid, MPI_COMM_WORLD, shape[0], shape[1], row, col);
    if (!info)
        info = tile_pdposv(grid, 'L', n, 1, nb, 1, a, ld, b, ld);
    if (info) {
        fprintf(stderr, "rank %d: %s: %s\n", rank, tile_strerror(info), tile_last_error());
        free(a);
        return MPI_Abort(MPI_COMM_WORLD, 1);
    }
    tile_grid_destroy(grid);

    double error = 0;
    for (int64_t i = 0; i < rows && col == 0; i++)
        error += fabs(b[i] - (global(i, row, shape[0]) == 0));
    MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("error %.1e: %s\n", error, tile_last_run());
    free(a);
    MPI_Finalize();
    return !(error < 1e-10);
}
