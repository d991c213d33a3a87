/* Each thread's message about its latest failure. */
#pragma once

#include <tile.h>

enum { MESSAGE_SIZE = 512 };

/* Sets this thread's tile_last_error() and returns `code`. */
int tl_fail(int code, const char *format, ...) __attribute__((format(printf, 2, 3)));
