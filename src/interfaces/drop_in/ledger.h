/* The count of a program's calls, which tile-run prints. It is a file that all the program's
 * processes map, and so it outlives a crash. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>
#include <tile.h>

#define LEDGER_VARIABLE "TILE_RUN_LEDGER"
#define BY_TILE "tile"

enum { LEDGER_ROWS = 1024, LEDGER_NAME_SIZE = 32, LEDGER_REASON_SIZE = 200 };

/* The calls of one routine that one library served for one reason. */
typedef struct {
    _Atomic uint64_t key; /* 0 in a free row */
    _Atomic int64_t calls, nanoseconds, largest;
    char routine[LEDGER_NAME_SIZE], server[LEDGER_NAME_SIZE], reason[LEDGER_REASON_SIZE];
} ledger_row;

typedef struct {
    _Atomic int64_t unlisted; /* the calls that found no free row */
    ledger_row rows[LEDGER_ROWS];
} ledger;

/* Returns the ledger, or NULL if the program is not under tile-run. */
ledger *tl_ledger(void);
/* Counts a call of order n, and returns its row or NULL. `reason` may be empty. */
ledger_row *tl_count_call(const char *name, int64_t n, const char *server, const char *reason);

/* Counts a call that tile has served, on devices or else on the host. */
static inline ledger_row *tl_count_tiles_call(const char *name, int64_t n,
                                              const tile_report *report) {
    return tl_count_call(name, n, report->host_reason ? "tile's OpenBLAS" : BY_TILE,
                         report->host_detail);
}

static inline void tl_count_seconds(ledger_row *row, double seconds) {
    if (row)
        row->nanoseconds += (int64_t)(1e9 * seconds);
}
