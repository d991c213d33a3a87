/* Stands for NCCL in a build without its header. */
#include "interfaces/mpi/grid.h"

/* NOLINTNEXTLINE(readability-non-const-parameter): the table fixes the type. */
static int introduce(const grid_link *link, const char *prefix, int64_t words[INTRODUCTION_WORDS]) {
    (void)link, (void)prefix, (void)words;
    return tile_internal_grid_services()->fail(TILE_ERROR_SETTING, "this build has no NCCL");
}

static void close_link(grid_link *link) {
    (void)link;
}

const queued_transport tl_nccl = {.introduce = introduce, .close = close_link};
