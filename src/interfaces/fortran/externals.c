#include "interfaces/fortran/externals.h"

#include "core/view.h"

#include <string.h>
#include <tile.h>

TILE_API void tile_set_(const char *name, const char *value, int *info, size_t name_length,
                        size_t value_length);
TILE_API void tile_set_64_(const char *name, const char *value, int64_t *info, size_t name_length,
                           size_t value_length);
TILE_API void tile_error_message_(char *message, size_t length);

void tl_from_fortran(char text[STRING_SIZE], const char *string, size_t length) {
    while (length > 0 && string[length - 1] == ' ')
        length--;
    *stpncpy(text, string, (size_t)min64((int64_t)length, STRING_SIZE - 1)) = '\0';
}

void tl_to_fortran(char *string, size_t length, const char *text) {
    memset(string, ' ', length);
    memcpy(string, text, strnlen(text, length));
}

int tl_call_fortran_fill(int64_t row, int64_t col, int64_t rows, int64_t cols, void *block,
                         int64_t ld, void *user) {
    enum { ROW, COL, ROWS, COLS, LD, INFO, INTEGERS };
    const fill_callback *callback = user;
    int64_t wide[INTEGERS] = {row + 1, col + 1, rows, cols, ld, 0};
    int narrow[INTEGERS];
    void *at[INTEGERS];
    for (int i = 0; i < INTEGERS; i++) {
        narrow[i] = (int)wide[i];
        at[i] = callback->integer_size == sizeof *wide ? (void *)&wide[i] : &narrow[i];
    }
    callback->fill(at[ROW], at[COL], at[ROWS], at[COLS], block, at[LD], at[INFO]);
    return wide[INFO] || narrow[INFO];
}

void tile_set_(const char *name, const char *value, int *info, size_t name_length,
               size_t value_length) {
    char c_name[STRING_SIZE], c_value[STRING_SIZE];
    tl_from_fortran(c_name, name, name_length);
    tl_from_fortran(c_value, value, value_length);
    *info = tile_context_set(NULL, c_name, c_value);
}

void tile_set_64_(const char *name, const char *value, int64_t *info, size_t name_length,
                  size_t value_length) {
    int result = 0;
    tile_set_(name, value, &result, name_length, value_length);
    *info = result;
}

void tile_error_message_(char *message, size_t length) {
    tl_to_fortran(message, length, tile_last_error());
}
