#include "interfaces/run/run.h"

#include <dlfcn.h>
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tile.h>
#include <unistd.h>

static bool is_tiles(const ledger_row *row) {
    return strcmp(row->server, BY_TILE) == 0;
}

/* tile's rows come first, and the longer before the shorter. */
static int compare_rows(const void *first, const void *second) {
    const ledger_row *a = *(const ledger_row *const *)first,
                     *b = *(const ledger_row *const *)second;
    return is_tiles(a) != is_tiles(b)
               ? is_tiles(b) - is_tiles(a)
               : (a->nanoseconds < b->nanoseconds) - (a->nanoseconds > b->nanoseconds);
}

static void print_rows(const ledger_row *const rows[], int count) {
    int64_t calls = 0, taken = 0;
    int width = (int)strlen("routine");
    for (int i = 0; i < count; i++) {
        calls += rows[i]->calls;
        taken += is_tiles(rows[i]) ? rows[i]->calls : 0;
        width = width > (int)strlen(rows[i]->routine) ? width : (int)strlen(rows[i]->routine);
    }
    warnx("tile took %" PRId64 " of %" PRId64 " call%s.", taken, calls, calls == 1 ? "" : "s");
    fprintf(stderr, "  %-*s %9s %9s %10s  served by\n", width, "routine", "calls", "largest n",
            "seconds");
    for (int i = 0; i < count; i++) {
        const ledger_row *row = rows[i];
        fprintf(stderr, "  %-*s %9" PRId64 " %9" PRId64 " %10.4f  %s%s%s\n", width, row->routine,
                row->calls, row->largest, 1e-9 * (double)row->nanoseconds, row->server,
                *row->reason ? ", because " : "", row->reason);
    }
}

static void mention_missing_gpu(void) {
    __typeof__(tile_device_count) *device_count = NULL;
    __typeof__(tile_last_error) *last_error = NULL;
    void *library = dlopen(TILE_SONAME, RTLD_LAZY);
    if (!library) {
        warnx("libtile cannot be loaded: %s.", dlerror());
        return;
    }
    *(void **)&device_count = dlsym(library, "tile_device_count");
    *(void **)&last_error = dlsym(library, "tile_last_error");
    if (device_count(NULL) <= 0)
        warnx("tile has no GPU, because %s.",
              *last_error() ? last_error() : "TILE_DEVICES is host");
}

/* Returns the file that execvp would run, for the caller to free, or NULL. */
static char *find_in_path(const char *name) {
    const char *folder = strchr(name, '/') ? NULL : getenv("PATH");
    for (; folder; folder = strchr(folder, ':') ? strchr(folder, ':') + 1 : NULL) {
        char *path = NULL;
        if (asprintf(&path, "%.*s/%s", (int)strcspn(folder, ":"), folder, name) < 0)
            return NULL;
        if (access(path, X_OK) == 0)
            return path;
        free(path);
    }
    return NULL;
}

/* The arguments count too, since the program may be a launcher such as mpirun. */
static bool mention_static_lapack(char **command) {
    for (; *command; command++) {
        char *path = find_in_path(*command);
        const bool found = tl_has_static_lapack(*command) || (path && tl_has_static_lapack(path));
        free(path);
        if (found) {
            warnx("%s seems to have a static LAPACK, which no preload can replace. Link it to a "
                  "shared LAPACK, or put -ltile_lapack first.",
                  *command);
            return true;
        }
    }
    return false;
}

void tl_print_summary(const ledger *book, char **command) {
    const ledger_row *rows[LEDGER_ROWS];
    int count = 0;
    for (const ledger_row *row = book->rows; row < book->rows + LEDGER_ROWS; row++)
        if (row->calls)
            rows[count++] = row;
    qsort((void *)rows, (size_t)count, sizeof(void *), compare_rows);
    if (count)
        print_rows(rows, count);
    if (book->unlisted)
        warnx("%" PRId64 " more calls had no room in the list.", book->unlisted);
    if (count && is_tiles(rows[0]))
        return;
    if (!mention_static_lapack(command) && !count)
        warnx("no call reached tile. The program made none, has its own Cholesky code, links "
              "cuSOLVER statically, or looks routines up with dlsym.");
    mention_missing_gpu();
}
