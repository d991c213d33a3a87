#include "interfaces/drop_in/ledger.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static ledger *mapped;

static void map_ledger(void) {
    const char *path = secure_getenv(LEDGER_VARIABLE);
    const int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (file < 0)
        return;
    void *address = lseek(file, 0, SEEK_END) == sizeof *mapped
                        ? mmap(NULL, sizeof *mapped, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                        : MAP_FAILED;
    mapped = address == MAP_FAILED ? NULL : address;
    close(file);
}

ledger *tl_ledger(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, map_ledger);
    return mapped;
}

static uint64_t hashed(uint64_t hash, const char *text) {
    while (*text)
        hash = 33 * hash + (unsigned char)*text++;
    return hash;
}

static ledger_row *find_row(ledger *book, const char *name, const char *server,
                            const char *reason) {
    const uint64_t key = hashed(hashed(hashed(0, name), server), reason) << 1 | 1;
    for (uint64_t probe = 0; probe < LEDGER_ROWS; probe++) {
        ledger_row *row = &book->rows[(key / 2 + probe) % LEDGER_ROWS];
        uint64_t held = row->key;
        if (!held && atomic_compare_exchange_strong(&row->key, &held, key)) {
            snprintf(row->routine, sizeof row->routine, "%s", name);
            snprintf(row->server, sizeof row->server, "%s", server);
            snprintf(row->reason, sizeof row->reason, "%s", reason);
            return row;
        }
        if (held == key)
            return row;
    }
    book->unlisted++;
    return NULL;
}

ledger_row *tl_count_call(const char *name, int64_t n, const char *server, const char *reason) {
    ledger_row *row = tl_ledger() ? find_row(mapped, name, server, reason) : NULL;
    if (!row)
        return NULL;
    row->calls++;
    for (int64_t seen = row->largest; seen < n;)
        if (atomic_compare_exchange_weak(&row->largest, &seen, n))
            break;
    return row;
}
