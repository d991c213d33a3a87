/* Fortran's strings and procedures, as C needs them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A longer string is cut short, and is then too long for a setting's name, a number or a path. */
enum { STRING_SIZE = 8192 };

/* These drop the trailing blanks, and add them. */
void tl_from_fortran(char text[STRING_SIZE], const char *string, size_t length);
void tl_to_fortran(char *string, size_t length, const char *text);

/* subroutine fill(row, col, rows, cols, block, ld, info), with integers of either size. */
typedef void fortran_fill(void *row, void *col, void *rows, void *cols, void *block, void *ld,
                          void *info);

typedef struct {
    fortran_fill *fill;
    size_t integer_size;
} fill_callback;

/* A tile_fill_function, whose `user` is a fill_callback. */
int tl_call_fortran_fill(int64_t row, int64_t col, int64_t rows, int64_t cols, void *block,
                         int64_t ld, void *user);
