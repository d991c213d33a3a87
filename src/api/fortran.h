/* A routine's Fortran forms: one for 32-bit integers, and one whose name ends in _64 for 64-bit. */
#ifndef TILE_API_FORTRAN_H
#define TILE_API_FORTRAN_H

#include <stdbool.h>
#include <stdint.h>
#include <tile.h>

/* The results of a call with 64-bit integers, which C's routines write as ints. */
typedef struct {
    int used;
    bool out_of_memory;
    struct {
        void *given;
        int64_t *wide;
        int64_t count;
    } arrays[2];
} wide_results;

/* Gives a place for `count` ints, which stands in for the caller's array. */
int *tl_narrow_results(wide_results *r, void *given, int64_t count);
/* Unless `result` is an error, copies them to the caller's arrays. Returns the call's result. */
int tl_widen_results(wide_results *r, int result);

/* Fortran has no layout argument, so the others count one lower. */
static inline int renumbered(int result) {
    return result < 0 && result > TILE_ERROR_SETTING ? result + 1 : result;
}

/* LAPACK's calling sequence. The hidden lengths of letters are never read, since C callers often
 * leave them out, and work arrays are not used. */
#define FORTRAN_OF_WIDTH(symbol, width, call, ...)                                                 \
    TILE_API void symbol(__VA_ARGS__, width *info);                                                \
    void symbol(__VA_ARGS__, width *info) {                                                        \
        typedef width fortran_integer;                                                             \
        wide_results results = {0};                                                                \
        const int result = call;                                                                   \
        *info = renumbered(results.used ? tl_widen_results(&results, result) : result);            \
    }
#define FORTRAN_CALL(name, call, ...)                                                              \
    FORTRAN_OF_WIDTH(tile_##name##_, int, call, __VA_ARGS__)                                       \
    FORTRAN_OF_WIDTH(tile_##name##_64_, int64_t, call, __VA_ARGS__)
#define FORTRAN_FORM(name, passed, ...)                                                            \
    FORTRAN_CALL(name, tile_##name(TILE_COL_MAJOR, UNWRAPPED passed), __VA_ARGS__)
#define UNWRAPPED(...) __VA_ARGS__

/* The types of parameters. */
#define LETTER const char *
#define INTEGER const void *
#define REAL(p) const real_##p *
#define WORK __attribute__((unused)) const void *

/* In `call`: an INTEGER's value, and the place for integers that the routine writes. */
#define IS_WIDE (sizeof(fortran_integer) > sizeof(int))
#define INT(argument) (*(const fortran_integer *)(argument))
#define INTS_OUT(argument, count)                                                                  \
    (IS_WIDE ? tl_narrow_results(&results, argument, count) : (int *)(argument))

#endif
