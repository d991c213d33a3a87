/* The benchmark's Matrix Market reader. */
#include "harness.h"
#include "matrix_market.h"

#include <stdlib.h>
#include <string.h>

#define BANNER "%%MatrixMarket matrix "

static view read_text(const char *text, char complaint[COMPLAINT_SIZE]) {
    FILE *file = tmpfile();
    assert_non_null(file);
    fputs(text, file);
    rewind(file);
    view a = read_matrix_market(file, complaint);
    fclose(file);
    return a;
}

/* [4 2-i; 2+i 50], or its real part. */
static void every_spelling_gives_the_same_matrix(void **state) {
    (void)state;
    static const char *const files[] = {
        BANNER "coordinate real symmetric\n% a comment\n2 2 3\n1 1 4\n2 1 2\n2 2 50\n",
        BANNER "coordinate integer symmetric\n2 2 3\n2 2 50\n1 2 2\n1 1 4",
        BANNER "coordinate real general\n2 2 4\n1 1 4.\n2 1 +2\n1 2 2.0\n2 2 5E1\n",
        BANNER "coordinate unsigned-integer symmetric\n2 2 3\n1 1 4\n2 1 2\n2 2 50\n",
        BANNER "coordinate real symmetric\n2 2 6\n1 1 5\n1 2 3\n2 2 50\n1 1 -1\n1 2 -2\n1 2 1\n",
        BANNER "coordinate real general\n2 2 5\n1 1 4\n2 1 0.5\n1 2 2\n2 1 1.5\n2 2 50\n",
        BANNER "coordinate complex hermitian\n2 2 4\n1 1 4 0\n2 1 1 3\n2 2 50 0\n2 1 1 -2\n",
        BANNER "array real symmetric\n2 2\n4\n2\n50\n",
        BANNER "array real general\n2 2\n4\n2\n2\n50\n",
        BANNER "coordinate complex hermitian\n2 2 3\n1 1 4 0\n2 1 2 1\n2 2 50 0\n",
        BANNER "coordinate complex hermitian\n2 2 3\n1 1 4 0\n1 2 2 -1\n2 2 50 0\n",
        BANNER "array complex hermitian\n2 2\n4 0\n2 1\n50 0\n",
        BANNER "array complex general\n2 2\n4 0\n2 1\n2 -1\n50 0\n",
        ("\xef\xbb\xbf%%matrixmarket MATRIX Coordinate REAL Symmetric \r\n\r\n%\r\n 2\t2 3\r\n\r\n"
         "1 1 0.4D+01\r\n2 1 20d-1 % a remark\r\n2 2 .5D2\r\n\r\n\r\n"),
    };
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        char complaint[COMPLAINT_SIZE];
        view a = read_text(files[i], complaint);
        assert_string_equal(complaint, "");
        bool is_complex = strstr(files[i], "complex");
        assert_true(a.rows == 2 && a.type == (is_complex ? ELEMENT_Z : ELEMENT_D));
        assert_true(view_real(a, 0, 0) == 4 && view_real(a, 1, 0) == 2 && view_real(a, 1, 1) == 50);
        assert_true(get_entry(a, 1, 0).im == is_complex);
        free(a.data);
    }
}

static void a_pattern_s_entries_are_ones(void **state) {
    (void)state;
    char complaint[COMPLAINT_SIZE];
    view a = read_text(BANNER "coordinate pattern symmetric\n2 2 2\n1 1\n1 2\n", complaint);
    assert_string_equal(complaint, "");
    assert_true(view_real(a, 0, 0) == 1 && view_real(a, 1, 0) == 1 && view_real(a, 1, 1) == 0);
    free(a.data);
}

static void rounding_between_the_triangles_gets_a_note(void **state) {
    (void)state;
    char note[COMPLAINT_SIZE];
    view a = read_text(BANNER "array real general\n2 2\n1\n0.5\n0.5000001\n4\n", note);
    assert_mentions(note, "differ by up to 5e-08 of the diagonal, at (2,1)");
    assert_true(view_real(a, 1, 0) == 0.5);
    free(a.data);
}

static void a_bad_file_gets_its_line_and_cause(void **state) {
    (void)state;
    static const char *const files[][2] = {
        {"", "line 1: the file is empty"},
        {"2 2 1\n1 1 4\n", "line 1: not a Matrix Market file"},
        {BANNER "coordinate boolean symmetric\n", "line 1: the field is boolean"},
        {BANNER "array pattern symmetric\n", "line 1: a pattern needs the coordinate"},
        {BANNER "coordinate pattern general\n2 2 1\n2 1\n", "line 3: the matrix is not symmetric"},
        {BANNER "coordinate real general\n1 1 2\n1 1 1e308\n1 1 1e308\n",
         "line 4: the sum at (1,1)"},
        {BANNER "array real general\n2 2\n2\n0.3\n0.3001\n5\n", "(1,2) differ by 0.0001"},
        {BANNER "array integer general\n2 2\n90000000\n1\n2\n90000000\n", "(1,2) differ by 1"},
        {BANNER "array real skew-symmetric\n", "line 1: the matrix is skew-symmetric"},
        {BANNER "array real general\n%\n", "line 2: the file is truncated"},
        {BANNER "array real general\n2 3\n", "line 2: the matrix is not square"},
        {BANNER "array real general\n-2 -2\n", "line 2: \"-2\" is not a whole number"},
        {BANNER "coordinate real general\n900000000 900000000 1\n",
         "line 2: order 900000000 is too"},
        {BANNER "coordinate real general\n2 2 99999999999\n1 1 4\n",
         "line 3: the file is truncated"},
        {BANNER "coordinate real general\n2 2 2\n1 1 4\n2 2", "line 4: expected 3 numbers"},
        {BANNER "coordinate real general\n2 2 1\n1 1 4\n2 2 5\n", "line 4: there are more entries"},
        {BANNER "coordinate real general\n2 2 1\n0 0 4\n", "line 3: entry (0,0) is outside"},
        {BANNER "coordinate real general\n2 2 1\n1 1 4,5\n", "line 3: \"4,5\" is not a finite"},
        {BANNER "coordinate real general\n2 2 1\n1 1 nan\n", "line 3: \"nan\" is not a finite"},
        {BANNER "coordinate real symmetric\n2 2 2\n2 1 4\n1 2 4\n", "line 4: entry (2,1) is given"},
        {BANNER "coordinate real general\n2 2 2\n1 1 4\n2 1 1\n", "line 4: the matrix is not symm"},
        {BANNER "array complex general\n2 2\n4 0\n2 1\n2 1\n5 0\n",
         "line 4: the matrix is not Herm"},
        {BANNER "array complex symmetric\n2 2\n4 0\n2 1\n5 0\n", "line 4: a complex symmetric"},
    };
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        char complaint[COMPLAINT_SIZE];
        assert_null(read_text(files[i][0], complaint).data);
        assert_mentions(complaint, files[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_gives_the_same_matrix),
        cmocka_unit_test(a_pattern_s_entries_are_ones),
        cmocka_unit_test(rounding_between_the_triangles_gets_a_note),
        cmocka_unit_test(a_bad_file_gets_its_line_and_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
