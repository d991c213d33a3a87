#include "interfaces/scalapack/libraries.h"

#include "interfaces/drop_in/loader.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

/* Weak references make a program with a static ScaLAPACK export these, and harm none without. */
__attribute__((weak)) void Cblacs_gridinfo(int context, int *rows, int *cols, int *row, int *col);
__attribute__((weak)) void Cblacs_get(int context, int what, int *value);
__attribute__((weak)) MPI_Comm Cblacs2sys_handle(int handle);

/* Every MPI has it, and profilers replace only the names without the P. */
static const char mpi_landmark[] = "PMPI_Get_version";

static libraries found = {Cblacs_gridinfo, Cblacs_get, Cblacs2sys_handle, .obstacle = ""};

/* Looks a function up if its weak reference is NULL, as when the program opens ScaLAPACK itself. */
static void find_if_missing(void **function, const char *name) {
    if (!*function)
        *function = tl_resolve_next(name);
}

static const char *file_of(const void *symbol) {
    Dl_info object;
    return symbol && dladdr(symbol, &object) ? object.dli_fname : "a static one";
}

static void find_libraries(void) {
    find_if_missing((void **)&found.gridinfo, "Cblacs_gridinfo");
    find_if_missing((void **)&found.get, "Cblacs_get");
    find_if_missing((void **)&found.communicator, "Cblacs2sys_handle");
    if (!found.gridinfo || !found.get || !found.communicator) {
        snprintf(found.obstacle, MESSAGE_SIZE, "the program's BLACS cannot be found");
        return;
    }
    void *callers_mpi = NULL;
    find_if_missing(&callers_mpi, mpi_landmark);
    void *library = dlopen(TILE_SONAME, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        snprintf(found.obstacle, MESSAGE_SIZE, "%s", dlerror());
        return;
    }
    void *our_mpi = dlsym(library, mpi_landmark);
    if (our_mpi != callers_mpi) {
        snprintf(found.obstacle, MESSAGE_SIZE, "the program's MPI is %s, but tile was built for %s",
                 file_of(callers_mpi), file_of(our_mpi));
        return;
    }
    *(void **)&found.grid_create = dlsym(library, "tile_grid_create");
    *(void **)&found.grid_destroy = dlsym(library, "tile_grid_destroy");
    *(void **)&found.last_error = dlsym(library, "tile_last_error");
    *(void **)&found.last_report = dlsym(library, "tile_last_report");
    *(void **)&found.services = dlsym(library, "tile_internal_grid_services");
}

const libraries *tl_libraries(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_libraries);
    return &found;
}
