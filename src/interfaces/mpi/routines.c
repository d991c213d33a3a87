/* The routines of <tile_mpi.h>. */
#include "api/precisions.h"
#include "interfaces/mpi/grid.h"

static int run(tile_grid *grid, grid_request asked) {
    const grid_services *tile = tile_internal_grid_services();
    return grid ? tile->run(&grid->link, &asked, NULL) : tile->fail(-1, "grid is NULL");
}

#define POTRF(x, type)                                                                             \
    int tile_p##x##potrf(tile_grid *grid, char uplo, int64_t n, int64_t nb, scalar_##x *a,         \
                         int64_t lda) {                                                            \
        return run(grid, (grid_request){type, GRID_POTRF, uplo, n, 0, nb, 1, a, .lda = lda});      \
    }
IN_EACH_PRECISION(POTRF)

#define POTRS(x, type)                                                                             \
    int tile_p##x##potrs(tile_grid *grid, char uplo, int64_t n, int64_t nrhs, int64_t nb,          \
                         int64_t nb_rhs, const scalar_##x *a, int64_t lda, scalar_##x *b,          \
                         int64_t ldb) {                                                            \
        return run(grid, (grid_request){type, GRID_POTRS, uplo, n, nrhs, nb, nb_rhs, a, lda, b,    \
                                        .ldb = ldb});                                              \
    }
IN_EACH_PRECISION(POTRS)

#define POSV(x, type)                                                                              \
    int tile_p##x##posv(tile_grid *grid, char uplo, int64_t n, int64_t nrhs, int64_t nb,           \
                        int64_t nb_rhs, scalar_##x *a, int64_t lda, scalar_##x *b, int64_t ldb) {  \
        return run(grid, (grid_request){type, GRID_POSV, uplo, n, nrhs, nb, nb_rhs, a, lda, b,     \
                                        .ldb = ldb});                                              \
    }
IN_EACH_PRECISION(POSV)

#define POTRI(x, type)                                                                             \
    int tile_p##x##potri(tile_grid *grid, char uplo, int64_t n, int64_t nb, scalar_##x *a,         \
                         int64_t lda) {                                                            \
        return run(grid, (grid_request){type, GRID_POTRI, uplo, n, 0, nb, 1, a, .lda = lda});      \
    }
IN_EACH_PRECISION(POTRI)

#define LOGDET(x, type)                                                                            \
    int tile_p##x##logdet(tile_grid *grid, char uplo, int64_t n, int64_t nb, const scalar_##x *a,  \
                          int64_t lda, double *logdet) {                                           \
        return run(                                                                                \
            grid, (grid_request){type, GRID_LOGDET, uplo, n, 0, nb, 1, a, lda, .logdet = logdet}); \
    }
IN_EACH_PRECISION(LOGDET)
