#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_error[MESSAGE_SIZE];

int tl_fail(int code, const char *format, ...) {
    char message[MESSAGE_SIZE]; /* an argument may be the message that this one replaces */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(last_error, message, strlen(message) + 1);
    return code;
}

const char *tile_last_error(void) {
    return last_error;
}

const char *tile_strerror(int code) {
    switch (code) {
    case 0:
        return "success";
    case TILE_ERROR_SETTING:
        return "a setting is not valid";
    case TILE_ERROR_MEMORY:
        return "out of memory";
    case TILE_ERROR_DEVICE:
        return "a device failed";
    case TILE_ERROR_STATE:
        return "the call is not allowed in this state";
    case TILE_ERROR_CALLBACK:
        return "the caller's function reported a failure";
    case TILE_ERROR_COMMUNICATION:
        return "MPI failed";
    default:
        if (code > 0)
            return "the matrix is not positive definite, or the triangle is singular";
        return code > -100 ? "an argument is not valid" : "unknown error code";
    }
}
