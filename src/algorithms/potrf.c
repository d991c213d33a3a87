#include "blas/panels/panels.h"

#include "host/blas.h"

int tl_potrf_on_host(view a, frontier done) {
    /* The rows of a half-written panel that did not arrive: L(r, j) = (A - L L^H)(r, j) L(j, j)^-H
     */
    range missing = {done.panel.begin + done.rows, a.rows};
    range panel = {done.panel.begin, min64(done.panel.end, missing.begin)};
    for (range k = {0}; k.end < panel.begin;) {
        k = (range){k.end, min64(panel.begin, max64(FIRST_SUM, 2 * k.end))};
        tl_host_gemm(view_part(a, missing, panel), view_part(a, missing, k), view_part(a, panel, k),
                     -1, 1);
    }
    tl_host_trsm(view_part(a, missing, panel), view_part(a, panel, panel));

    /* L(r, r) = chol(A(r, r) - L(r, :j) L(r, :j)^H) */
    range rest = {panel.end, a.rows};
    tl_host_herk(view_part(a, rest, rest), view_part(a, rest, (range){0, rest.begin}), -1, 1);
    int info = range_length(rest) ? tl_host_potrf(view_part(a, rest, rest)) : 0;
    return info ? (int)rest.begin + info : 0;
}
