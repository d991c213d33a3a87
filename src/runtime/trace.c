#include "runtime/trace.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tile.h>

struct trace {
    const char *path;
    FILE *events;
    char *text;
    size_t length;
};

/* The files that this process has written: the first call replaces one, later calls add to it. */
typedef struct known_file {
    struct known_file *next;
    char path[];
} known_file;

static pthread_mutex_t files_lock = PTHREAD_MUTEX_INITIALIZER;
static known_file *known_files;
static const char ending[] = "\n]}\n";

trace *tl_trace_start(const char *path) {
    trace *t = *path ? calloc(1, sizeof *t) : NULL;
    if (!t)
        return NULL;
    t->path = path;
    t->events = open_memstream(&t->text, &t->length);
    if (t->events)
        return t;
    free(t);
    return NULL;
}

static int process_of(int device) {
    return device == TILE_DEVICE_HOST ? 0 : device + 1;
}

void tl_trace_row(trace *t, int device, const char *device_name, int row, const char *row_name) {
    for (int is_row = 0; t && is_row < 2; is_row++)
        fprintf(t->events,
                ",\n{\"ph\":\"M\",\"name\":\"%s_name\",\"pid\":%d,\"tid\":%d,"
                "\"args\":{\"name\":\"%s\"}}",
                is_row ? "thread" : "process", process_of(device), row,
                is_row ? row_name : device_name);
}

void tl_trace_span(trace *t, int device, int row, const char *name, const int64_t shape[3],
                   double begin, double end) {
    if (!t)
        return;
    /* Whole nanoseconds, because %f would follow the locale's decimal comma. */
    int64_t start = (int64_t)(begin * 1e9), length = max64(0, (int64_t)((end - begin) * 1e9));
    fprintf(t->events,
            ",\n{\"ph\":\"X\",\"name\":\"%s\",\"pid\":%d,\"tid\":%d,\"ts\":%" PRId64 ".%03" PRId64
            ",\"dur\":%" PRId64 ".%03" PRId64 ",\"args\":{\"m\":%" PRId64 ",\"n\":%" PRId64
            ",\"k\":%" PRId64 "}}",
            name, process_of(device), row, start / 1000, start % 1000, length / 1000, length % 1000,
            shape[0], shape[1], shape[2]);
}

static bool first_use_of(const char *path) {
    for (const known_file *f = known_files; f; f = f->next)
        if (strcmp(f->path, path) == 0)
            return false;
    known_file *added = malloc(sizeof *added + strlen(path) + 1);
    if (added) {
        memcpy(added->path, path, strlen(path) + 1);
        added->next = known_files;
        known_files = added;
    }
    return true;
}

/* Adds events to the file. It is valid JSON after every call, however the program then ends. */
static void append(const char *path, const char *events) {
    FILE *file = first_use_of(path) ? NULL : fopen(path, "r+e");
    if (file && fseek(file, -(long)strlen(ending), SEEK_END) == 0) {
        fprintf(file, "%s%s", events, ending);
    } else {
        file = file ? freopen(path, "we", file) : fopen(path, "we");
        if (!file)
            return;
        fprintf(file, "{\"traceEvents\":[%s%s", events + 1, ending);
    }
    fclose(file);
}

void tl_trace_finish(trace *t) {
    if (!t)
        return;
    if (fclose(t->events) == 0 && t->length > 0) {
        pthread_mutex_lock(&files_lock);
        append(t->path, t->text);
        pthread_mutex_unlock(&files_lock);
    }
    free(t->text);
    free(t);
}
