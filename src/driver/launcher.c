#include "driver/launcher.h"

#include <limits.h>
#include <stdlib.h>

/* The variable's leading number, or -1. */
static int number_in(const char *name) {
    const char *text = getenv(name);
    char *end = NULL;
    const long value = text ? strtol(text, &end, 10) : -1;
    return end == text || value < 0 || value > INT_MAX ? -1 : (int)value;
}

/* Slurm lists the tasks on each node, with repeats, as in 4(x2),3. */
static int slurm_tasks_here(void) {
    char *text = getenv("SLURM_STEP_TASKS_PER_NODE");
    for (long node = number_in("SLURM_NODEID"); text && node >= 0;) {
        const long tasks = strtol(text, &text, 10);
        const long nodes = text[0] == '(' && text[1] == 'x' ? strtol(text + 2, &text, 10) : 1;
        if (nodes < 1 || tasks < 1 || tasks > INT_MAX)
            break;
        if ((node -= nodes) < 0)
            return (int)tasks;
        text += *text == ')';
        text = *text == ',' ? text + 1 : NULL;
    }
    return -1;
}

/* An inner launcher comes before Slurm, whose variables it inherits. */
node_place tl_place_from_launcher(void) {
    static const char *const names[][2] = {
        {"LOCAL_RANK", "LOCAL_WORLD_SIZE"}, /* torchrun */
        {"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"},
        {"MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE"},
        {"MPI_LOCALRANKID", "MPI_LOCALNRANKS"}, /* MPICH and Intel MPI */
        {"PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE"},
        {"SLURM_LOCALID", NULL}};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const int rank = number_in(names[i][0]);
        const int ranks = names[i][1] ? number_in(names[i][1]) : slurm_tasks_here();
        if (rank >= 0 && rank < ranks)
            return (node_place){rank, ranks};
    }
    return (node_place){0, 1};
}
