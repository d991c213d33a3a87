/* The calls that take or give a Fortran string. */
#include "core/error.h"

#include <stdlib.h>
#include <string.h>
#include <tile.h>

TILE_API void tile_set_(const char *name, const char *value, int *info, size_t name_length,
                        size_t value_length);
TILE_API void tile_set_64_(const char *name, const char *value, int64_t *info, size_t name_length,
                           size_t value_length);
TILE_API void tile_error_message_(char *message, size_t length);

static char *trimmed(const char *text, size_t length) {
    while (length > 0 && text[length - 1] == ' ')
        length--;
    return strndup(text, length);
}

void tile_set_(const char *name, const char *value, int *info, size_t name_length,
               size_t value_length) {
    char *c_name = trimmed(name, name_length), *c_value = trimmed(value, value_length);
    *info = c_name && c_value ? tile_context_set(NULL, c_name, c_value)
                              : tl_fail(TILE_ERROR_MEMORY, "no host memory for a setting");
    free(c_name);
    free(c_value);
}

void tile_set_64_(const char *name, const char *value, int64_t *info, size_t name_length,
                  size_t value_length) {
    int result = 0;
    tile_set_(name, value, &result, name_length, value_length);
    *info = result;
}

void tile_error_message_(char *message, size_t length) {
    memset(message, ' ', length);
    memcpy(message, tile_last_error(), strnlen(tile_last_error(), length));
}
