/* LAPACK's names. Every argument is an address. The hidden lengths of the letters are left
 * out, as C callers often leave them out too, and are supplied when a call is passed on. */
#include "interfaces/lapack/serve.h"

#include <tile.h>

#define TAKES_5 void *p1, void *p2, void *p3, void *p4, void *p5
#define TAKES_6 TAKES_5, void *p6
#define TAKES_8 TAKES_6, void *p7, void *p8
#define TAKES_9 TAKES_8, void *p9
#define TAKES_10 TAKES_9, void *p10
#define TAKES_13 TAKES_10, void *p11, void *p12, void *p13
#define TAKES_14 TAKES_13, void *p14
#define GIVES_5 p1, p2, p3, p4, p5
#define GIVES_6 GIVES_5, p6
#define GIVES_8 GIVES_6, p7, p8
#define GIVES_9 GIVES_8, p9
#define GIVES_10 GIVES_9, p10
#define GIVES_13 GIVES_10, p11, p12, p13
#define GIVES_14 GIVES_13, p14

#define EXPORT(exported, plain, which, count, width)                                               \
    TILE_API void exported(TAKES_##count);                                                         \
    void exported(TAKES_##count) {                                                                 \
        static entry_point entry = {{#exported, width}, #plain, .routine = (which)};               \
        const lapack_call c =                                                                      \
            tl_serve(&entry, __builtin_return_address(0), (void *[]){GIVES_##count});              \
        if (!c.own)                                                                                \
            return;                                                                                \
        ((void (*)(TAKES_##count, size_t, size_t, size_t))c.own)(GIVES_##count, 1, 1, 1);          \
        tl_end_passed_call(&c);                                                                    \
    }

#define NARROW .wide = false
#define WIDE .wide = true
#define AS_WIDE_AS(potrf) .probe = #potrf

/* The plain name, that of 64-bit builds, those of PyPI's SciPy and NumPy, and MKL's, whose LAPACKE
 * calls the last two. A bare `dpotrf` is left alone: other libraries give it other arguments. */
#define UNDER_EACH_NAME(name, NAME, which, count)                                                  \
    EXPORT(name##_, name, which, count, AS_WIDE_AS(dpotrf_))                                       \
    EXPORT(name##_64_, name, which, count, WIDE)                                                   \
    EXPORT(scipy_##name##_, name, which, count, NARROW)                                            \
    EXPORT(scipy_##name##_64_, name, which, count, WIDE)                                           \
    EXPORT(name##_64, name, which, count, WIDE)                                                    \
    EXPORT(NAME, name, which, count, AS_WIDE_AS(DPOTRF))                                           \
    EXPORT(NAME##_64, name, which, count, WIDE)                                                    \
    EXPORT(mkl_lapack__##name##_, name, which, count, AS_WIDE_AS(mkl_lapack__dpotrf_))             \
    EXPORT(mkl_lapack__##name##_64_, name, which, count, WIDE)

#define IN_EACH_PRECISION(name, NAME, count)                                                       \
    UNDER_EACH_NAME(s##name, S##NAME, NAME, count)                                                 \
    UNDER_EACH_NAME(d##name, D##NAME, NAME, count)                                                 \
    UNDER_EACH_NAME(c##name, C##NAME, NAME, count)                                                 \
    UNDER_EACH_NAME(z##name, Z##NAME, NAME, count)

IN_EACH_PRECISION(potrf, POTRF, 5)
IN_EACH_PRECISION(potrs, POTRS, 8)
IN_EACH_PRECISION(posv, POSV, 8)
IN_EACH_PRECISION(trtri, TRTRI, 6)
IN_EACH_PRECISION(lauum, LAUUM, 5)
IN_EACH_PRECISION(potri, POTRI, 5)
UNDER_EACH_NAME(dsposv, DSPOSV, MIXED, 13)
UNDER_EACH_NAME(zcposv, ZCPOSV, MIXED_COMPLEX, 14)
IN_EACH_PRECISION(trtrs, TRTRS, 10)
IN_EACH_PRECISION(pocon, POCON, 9)
IN_EACH_PRECISION(pstrf, PSTRF, 9)
IN_EACH_PRECISION(pftrf, PFTRF, 5)
IN_EACH_PRECISION(pftrs, PFTRS, 8)
IN_EACH_PRECISION(pftri, PFTRI, 5)
IN_EACH_PRECISION(pbtrf, PBTRF, 6)
IN_EACH_PRECISION(pbtrs, PBTRS, 9)
IN_EACH_PRECISION(pbsv, PBSV, 9)
UNDER_EACH_NAME(ssygst, SSYGST, SYGST, 8)
UNDER_EACH_NAME(dsygst, DSYGST, SYGST, 8)
UNDER_EACH_NAME(chegst, CHEGST, SYGST, 8)
UNDER_EACH_NAME(zhegst, ZHEGST, SYGST, 8)
