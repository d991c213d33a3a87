#include "matrix_market.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>
#include <zlib.h>

enum { MOST_WORDS = 6 };

/* How far rounding may part A(i,j) from A(j,i): sums in single precision, relative to
 * sqrt(A(i,i) A(j,j)), and printing with six digits, relative to the entry. */
static const double summing_tolerance = 1e-6, printing_tolerance = 1e-5;

typedef struct {
    int64_t row, col, line;
    number value;
} entry;

typedef struct {
    FILE *file;
    char *complaint;
    char *text, *words[MOST_WORDS];
    size_t capacity;
    int word_count;
    int64_t line;

    bool coordinate, is_complex, pattern, whole, general, hermitian;
    int64_t n, declared, count;
    entry *entries;
} reader;

__attribute__((format(printf, 2, 3))) static bool refuse(reader *r, const char *format, ...) {
    int used = snprintf(r->complaint, COMPLAINT_SIZE, "line %" PRId64 ": ", max64(r->line, 1));
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(r->complaint + used, (size_t)(COMPLAINT_SIZE - used), format, arguments);
    va_end(arguments);
    return false;
}

/* Splits the next line that is not blank into words. False at the end of the file. */
static bool next_line(reader *r, bool skip_comments) {
    static const char byte_order_mark[] = "\xef\xbb\xbf", spaces[] = " \t\r\n\f\x1a";
    while (getline(&r->text, &r->capacity, r->file) >= 0) {
        char *start = r->text, *rest = NULL;
        if (++r->line == 1 && strncmp(start, byte_order_mark, 3) == 0)
            start += 3;
        r->word_count = 0;
        for (char *word = strtok_r(start, spaces, &rest); word && r->word_count < MOST_WORDS;
             word = strtok_r(NULL, spaces, &rest)) {
            if (skip_comments && *word == '%')
                break;
            r->words[r->word_count++] = word;
        }
        if (r->word_count > 0)
            return true;
    }
    return false;
}

static bool word_is(const reader *r, int index, const char *word) {
    return strcasecmp(r->words[index], word) == 0;
}

static bool read_banner(reader *r) {
    if (!next_line(r, false))
        return refuse(r, "the file is empty");
    if (r->word_count != 5 || !word_is(r, 1, "matrix") ||
        !(word_is(r, 0, "%%MatrixMarket") || word_is(r, 0, "%MatrixMarket")))
        return refuse(
            r, "not a Matrix Market file: expected \"%%%%MatrixMarket matrix FORMAT FIELD "
               "SYMMETRY\" in ASCII or UTF-8 text, which may be gzipped but not in a tar archive");
    r->coordinate = word_is(r, 2, "coordinate");
    r->is_complex = word_is(r, 3, "complex");
    r->pattern = word_is(r, 3, "pattern");
    r->whole = r->pattern || word_is(r, 3, "integer") || word_is(r, 3, "unsigned-integer");
    r->general = word_is(r, 4, "general");
    r->hermitian = word_is(r, 4, "hermitian");
    if (!r->coordinate && !word_is(r, 2, "array"))
        return refuse(r, "the format is %.20s: use coordinate or array", r->words[2]);
    if (!r->is_complex && !r->whole && !word_is(r, 3, "real") && !word_is(r, 3, "double"))
        return refuse(r, "the field is %.20s: use real, complex, integer or pattern", r->words[3]);
    if (r->pattern && !r->coordinate)
        return refuse(r, "a pattern needs the coordinate format");
    if (!r->general && !r->hermitian && !word_is(r, 4, "symmetric"))
        return refuse(r, "the matrix is %.20s: use symmetric, hermitian or general", r->words[4]);
    return true;
}

static bool read_whole(reader *r, int index, int64_t *value) {
    char *end = NULL;
    *value = strtoll(r->words[index], &end, 10);
    return (!*end && *value >= 0) ||
           refuse(r, "\"%.30s\" is not a whole number from 0", r->words[index]);
}

static bool read_real(reader *r, int index, double *value) {
    char *word = r->words[index], *end = NULL;
    *value = strtod(word, &end);
    if (end != word && (*end == 'D' || *end == 'd')) { /* Fortran's exponent */
        char *letter = end, written = *end;
        *letter = 'e';
        *value = strtod(word, &end);
        *letter = written;
    }
    return (!*end && isfinite(*value)) || refuse(r, "\"%.30s\" is not a finite number", word);
}

static bool read_size(reader *r) {
    int64_t cols = 0;
    if (!next_line(r, true))
        return refuse(r, "the file is truncated: it ends before the size line");
    if (r->word_count != 2 + r->coordinate)
        return refuse(r, "expected the size: rows and columns%s",
                      r->coordinate ? ", then the number of entries" : "");
    if (!read_whole(r, 0, &r->n) || !read_whole(r, 1, &cols) ||
        (r->coordinate && !read_whole(r, 2, &r->declared)))
        return false;
    if (r->n != cols)
        return refuse(r, "the matrix is not square: %" PRId64 " by %" PRId64, r->n, cols);
    if (r->n == 0)
        return refuse(r, "the matrix is empty");
    double bytes = 2 * (double)r->n * (double)r->n * (r->is_complex ? 16 : 8);
    if (bytes > physical_memory())
        return refuse(r, "order %" PRId64 " is too large: two dense copies take %.3g GB of %.3g",
                      r->n, bytes / 1e9, physical_memory() / 1e9);
    if (!r->coordinate)
        r->declared = r->general ? r->n * r->n : r->n * (r->n + 1) / 2;
    return true;
}

static bool read_position(reader *r, entry *e) {
    if (!r->coordinate) {
        if (r->count == 0)
            return true;
        e->row = e[-1].row + 1;
        e->col = e[-1].col;
        if (e->row == r->n) {
            e->col++;
            e->row = r->general ? 0 : e->col;
        }
        return true;
    }
    if (!read_whole(r, 0, &e->row) || !read_whole(r, 1, &e->col))
        return false;
    if (e->row < 1 || e->row > r->n || e->col < 1 || e->col > r->n)
        return refuse(r, "entry (%" PRId64 ",%" PRId64 ") is outside 1 to %" PRId64, e->row, e->col,
                      r->n);
    e->row--;
    e->col--;
    return true;
}

/* The list grows with the file, so a header cannot claim memory that its entries do not need. */
static bool read_entries(reader *r) {
    int first = 2 * r->coordinate, words = first + !r->pattern + r->is_complex;
    for (int64_t room = 0; next_line(r, true); r->count++) {
        if (r->count == r->declared)
            return refuse(r, "there are more entries than the %" PRId64 " declared", r->declared);
        if (r->word_count != words)
            return refuse(r, "expected %d numbers and found %s", words,
                          r->word_count < words ? "fewer: is the file truncated?" : "more");
        if (r->count == room) {
            room = 2 * room + 1024;
            entry *grown = realloc(r->entries, (size_t)room * sizeof *grown);
            if (!grown)
                return refuse(r, "the file is too large for memory");
            r->entries = grown;
        }
        entry *e = &r->entries[r->count];
        *e = (entry){.line = r->line, .value = {1, 0}};
        if (!read_position(r, e) || (!r->pattern && !read_real(r, first, &e->value.re)) ||
            (r->is_complex && !read_real(r, first + 1, &e->value.im)))
            return false;
    }
    return r->count == r->declared ||
           refuse(r, "the file is truncated: it has %" PRId64 " of %" PRId64 " entries", r->count,
                  r->declared);
}

static bool add_entries(reader *r, view a) {
    for (int64_t i = 0; i < r->count; i++) {
        entry e = r->entries[i];
        r->line = e.line;
        if (!r->general && !r->hermitian && e.value.im != 0)
            return refuse(r, "a complex symmetric matrix is not Hermitian");
        number sum = get_entry(a, e.row, e.col);
        sum = (number){sum.re + e.value.re, sum.im + e.value.im};
        if (!isfinite(sum.re) || !isfinite(sum.im))
            return refuse(r, "the sum at (%" PRId64 ",%" PRId64 ") overflows", e.row + 1,
                          e.col + 1);
        set_entry(a, e.row, e.col, sum);
    }
    return true;
}

/* An entry on both sides could be two terms of a sum, or one value written twice. */
static bool move_to_lower_triangle(reader *r, view a) {
    for (int64_t i = 0; i < r->count; i++) {
        entry e = r->entries[i];
        number upper = get_entry(a, e.row, e.col), lower = get_entry(a, e.col, e.row);
        if (e.row >= e.col || (upper.re == 0 && upper.im == 0))
            continue;
        r->line = e.line;
        if (lower.re != 0 || lower.im != 0)
            return refuse(r,
                          "entry (%" PRId64 ",%" PRId64 ") is given in both triangles: keep one, "
                          "or declare the matrix general",
                          e.col + 1, e.row + 1);
        set_entry(a, e.col, e.row, (number){upper.re, -upper.im});
        set_entry(a, e.row, e.col, (number){0, 0});
    }
    return true;
}

static bool check_symmetry(reader *r, view a) {
    double widest = 0;
    for (int64_t i = 0; i < r->count; i++) {
        entry e = r->entries[i];
        number value = get_entry(a, e.row, e.col), mirror = get_entry(a, e.col, e.row);
        double size =
            sqrt(fabs(view_real(a, e.row, e.row))) * sqrt(fabs(view_real(a, e.col, e.col)));
        double gap = hypot(value.re - mirror.re, value.im + mirror.im);
        double rounding = summing_tolerance * size + printing_tolerance * hypot(value.re, value.im);
        r->line = e.line;
        if (gap > (r->whole ? 0 : rounding))
            return refuse(r,
                          "the matrix is not %s: entries (%" PRId64 ",%" PRId64 ") and (%" PRId64
                          ",%" PRId64 ") differ by %.3g",
                          r->is_complex ? "Hermitian" : "symmetric", e.row + 1, e.col + 1,
                          e.col + 1, e.row + 1, gap);
        if (gap > widest * size) {
            widest = gap / size;
            snprintf(r->complaint, COMPLAINT_SIZE,
                     "the triangles differ by up to %.2g of the diagonal, at (%" PRId64 ",%" PRId64
                     "). That is taken for rounding, and the lower one is used",
                     widest, e.row + 1, e.col + 1);
        }
    }
    return true;
}

static view read_matrix(FILE *file, char complaint[COMPLAINT_SIZE]) {
    reader r = {.file = file, .complaint = complaint};
    view a = {0};
    *complaint = '\0';
    if (read_banner(&r) && read_size(&r) && read_entries(&r)) {
        a = (view){NULL, r.n, r.n, r.n, r.is_complex ? ELEMENT_Z : ELEMENT_D, false, false};
        a.data = allocate(view_bytes(a), 1);
        if (!add_entries(&r, a) || !(r.general ? check_symmetry : move_to_lower_triangle)(&r, a)) {
            free(a.data);
            a.data = NULL;
        }
    }
    free(r.text);
    free(r.entries);
    return a;
}

static ssize_t read_through_zlib(void *source, char *buffer, size_t size) {
    return gzread(source, buffer, (unsigned)size);
}

view read_matrix_market(FILE *file, char complaint[COMPLAINT_SIZE]) {
    gzFile source = gzdopen(dup(fileno(file)), "r"); /* which passes plain text through */
    FILE *text = source
                     ? fopencookie(source, "r", (cookie_io_functions_t){.read = read_through_zlib})
                     : NULL;
    if (!text)
        die("cannot read the matrix: %s", strerror(errno));
    view a = read_matrix(text, complaint);
    int error = Z_OK;
    const char *cause = strchr(gzerror(source, &error), ' '); /* after zlib's name for the file */
    if (error != Z_OK) {
        snprintf(complaint, COMPLAINT_SIZE, "%s:%s",
                 error == Z_ERRNO ? "it cannot be read" : "its gzip data is damaged",
                 cause ? cause : "");
        free(a.data);
        a.data = NULL;
    }
    fclose(text);
    gzclose(source);
    return a;
}
