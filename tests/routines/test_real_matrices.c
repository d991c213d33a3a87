/* The files in $TILE_MATRICES against its expected.tsv. */
#include "fixture.h"
#include "matrix_market.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Simulated INT8 products take minutes beyond this. */
enum { LARGEST_SIMULATED_EMULATION = 1700 };

static FILE *open_in_folder(const char *name) {
    const char *folder = getenv("TILE_MATRICES");
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder ? folder : "", name);
    return folder && *folder ? fopen(path, "re") : NULL;
}

/* Returns the error entry by entry, or 0 if there is no factor. */
static double check_matrix(view stored, bool upper, int info, double logdet) {
    const input in = input_stored(stored, stored.type);
    const recipe r = {"potrf", stored.type, stored.rows, .upper = upper, .input = &in};
    fixture f = fixture_create(r);
    assert_int_equal(fixture_run(&f), info);
    assert_leading_factor(&f, info ? info - 1 : r.n);
    const verdict v = info ? (verdict){0} : verdict_of(&f);
    assert_true(info || fabs(v.logdet - logdet) <= 1e-10 * fabs(logdet));
    release_all();
    return v.entrywise;
}

static void check_row(char *row) {
    const char *fields[5];
    for (int i = 0; i < 5; i++)
        assert_non_null(fields[i] = strsep(&row, "\t"));
    FILE *file = open_in_folder(fields[0]);
    assert_non_null(file);
    char complaint[COMPLAINT_SIZE];
    view stored = read_matrix_market(file, complaint);
    fclose(file);
    assert_string_equal(complaint, "");
    assert_int_equal(stored.rows, strtol(fields[1], NULL, 10));
    const bool slow = is_simulated() && stored.rows > LARGEST_SIMULATED_EMULATION;
    for (int turn = 0; turn < (tested_backend() && !slow ? 3 : 2); turn++) {
        set("TILE_MATH", slow ? "native" : math_in_turn(turn));
        set("TILE_NB", turn == 2 ? "64" : "auto");
        const double entrywise =
            check_matrix(stored, !turn, (int)strtol(fields[3], NULL, 10), strtod(fields[4], NULL));
        assert_true(!turn || entrywise <= (double)stored.rows + 1);
    }
    free(stored.data);
}

TEST(every_listed_matrix) {
    FILE *table = open_in_folder("expected.tsv");
    char row[512];
    int rows = 0;
    for (; fgets(row, sizeof row, table); rows++)
        if (rows > 0)
            check_row(row);
    fclose(table);
    assert_true(rows > 1);
}

int main(int argc, char **argv) {
    FILE *table = open_in_folder("expected.tsv");
    if (!table) {
        puts("skipped: TILE_MATRICES names no folder with an expected.tsv");
        return EXIT_SKIPPED;
    }
    fclose(table);
    choose_devices(argc, argv);
    return run_suite();
}
