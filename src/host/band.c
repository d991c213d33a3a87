#include "host/band.h"

#include "core/number.h"
#include "core/tuning.h"
#include "host/blas.h"

#include <limits.h>

/* Each loop is inlined for each precision, which takes the choice out of every access. */
#define SPECIALIZED static inline __attribute__((always_inline))
#define FOR_PRECISION(type, loop, ...)                                                             \
    ((type) == ELEMENT_S   ? loop(ELEMENT_S, __VA_ARGS__)                                          \
     : (type) == ELEMENT_D ? loop(ELEMENT_D, __VA_ARGS__)                                          \
     : (type) == ELEMENT_C ? loop(ELEMENT_C, __VA_ARGS__)                                          \
                           : loop(ELEMENT_Z, __VA_ARGS__))

SPECIALIZED char *at(element type, lattice l, int64_t row, int64_t col) {
    return l.data + (l.origin + row * l.row_step + col * l.col_step) * element_size(type);
}

SPECIALIZED number get(element type, lattice l, int64_t row, int64_t col) {
    return read_number(type, at(type, l, row, col));
}

SPECIALIZED void put(element type, lattice l, int64_t row, int64_t col, number x) {
    write_number(type, at(type, l, row, col), x);
}

SPECIALIZED number conjugate_if(bool wanted, number x) {
    return (number){x.re, wanted ? -x.im : x.im};
}

/* sum - a b */
SPECIALIZED number minus_product(element type, number sum, number a, number b) {
    if (!element_is_complex(type))
        return (number){sum.re - a.re * b.re, 0};
    return (number){sum.re - (a.re * b.re - a.im * b.im), sum.im - (a.re * b.im + a.im * b.re)};
}

SPECIALIZED number quotient(element type, number x, number pivot) {
    if (element_is_complex(type))
        x = number_times(x, take_phase(&pivot));
    return (number){x.re / pivot.re, element_is_complex(type) ? x.im / pivot.re : 0};
}

SPECIALIZED int factor(element type, pattern p, lattice l, int64_t first) {
    for (int64_t j = first; j < p.n; j++) {
        number pivot = {0, 0};
        for (int64_t i = j; i < min64(p.n, j + p.kd + 1); i++) {
            number sum = get(type, l, i, j);
            for (int64_t k = max64(0, i - p.kd); k < j; k++)
                sum = minus_product(type, sum, get(type, l, i, k),
                                    conjugate_if(true, get(type, l, j, k)));
            if (i == j && !isgreater(sum.re, 0.0)) {
                put(type, l, j, j, (number){sum.re, 0});
                return (int)j + 1;
            }
            pivot.re = i == j ? sqrt(sum.re) : pivot.re;
            put(type, l, i, j, i == j ? pivot : quotient(type, sum, pivot));
        }
    }
    return 0;
}

int tl_host_pbtrf(const envelope *a, int64_t first) {
    return FOR_PRECISION(a->type, factor, a->pattern, a->parts[PART_DIAGONAL], first);
}

/* The adjoint of a band, read from its last row and column, is a lower band too. */
static lattice reversed(lattice l, int64_t n) {
    return (lattice){l.data, l.origin + (n - 1) * (l.row_step + l.col_step), -l.col_step,
                     -l.row_step, 0};
}

SPECIALIZED void substitute(element type, pattern p, lattice l, bool conjugate, lattice b,
                            int64_t nrhs) {
    for (int64_t col = 0; col < nrhs; col++)
        for (int64_t i = 0; i < p.n; i++) {
            number sum = get(type, b, i, col);
            for (int64_t k = max64(0, i - p.kd); k < i; k++)
                sum = minus_product(type, sum, conjugate_if(conjugate, get(type, l, i, k)),
                                    get(type, b, k, col));
            put(type, b, i, col, quotient(type, sum, conjugate_if(conjugate, get(type, l, i, i))));
        }
}

void tl_host_tbsm(const envelope *l, bool conjugate, bool adjoint, view b) {
    const lattice stored = l->parts[PART_DIAGONAL];
    const int64_t kd = l->pattern.kd, ldab = stored.row_step + stored.col_step;
    if (kd > WIDEST_UNBLOCKED_BAND && !is_by_diagonals(l) && ldab <= INT_MAX) {
        const bool upper = l->layout == BY_ROWS;
        char *ab = at(l->type, stored, 0, upper ? -kd : 0);
        tl_host_tbsv(b, (view){ab, kd + 1, b.rows, ldab, l->type, false, false}, upper,
                     adjoint != upper);
        return;
    }
    lattice x = lattice_at(b.data, b.row_major, b.ld, 0, 0);
    if (adjoint)
        x = (lattice){x.data, (b.rows - 1) * x.row_step, -x.row_step, x.col_step, 0};
    FOR_PRECISION(l->type, substitute, l->pattern, adjoint ? reversed(stored, b.rows) : stored,
                  conjugate != adjoint, x, b.cols);
}

/* Takahashi's recurrence: Z(j+1:, j) = (G(j+1:, j) / 2 - Z(j+1:, j+1:) L(j+1:, j)) / L(j, j). The
 * inverse is the gradient of ln det A, whose G is 2 / L(j, j) on the diagonal, and else zero. */
SPECIALIZED void recur(element type, pattern p, lattice l, lattice z, bool inverse, int64_t end) {
    number column[WIDEST_UNBLOCKED_BAND + 1];
    for (int64_t j = end - 1; j >= 0; j--) {
        const int64_t rows = min64(p.n - j, p.kd + 1);
        const number pivot = get(type, l, j, j);
        for (int64_t k = 1; k < rows; k++)
            column[k] = get(type, l, j + k, j);
        for (int64_t i = rows - 1; i >= 0; i--) {
            number sum = !inverse ? number_times(get(type, z, j + i, j), (number){0.5, 0})
                         : i      ? (number){0, 0}
                                  : quotient(type, (number){1, 0}, conjugate_if(true, pivot));
            for (int64_t k = 1; k < rows; k++) {
                const number entry = get(type, z, j + max64(i, k), j + min64(i, k));
                sum = minus_product(type, sum, conjugate_if(k > i, entry), column[k]);
            }
            sum = quotient(type, sum, pivot);
            put(type, z, j + i, j, (number){sum.re, i ? sum.im : 0});
        }
    }
}

void tl_host_pbtrf_adjoint(const envelope *l, const envelope *gradient, int64_t end) {
    FOR_PRECISION(l->type, recur, l->pattern, l->parts[PART_DIAGONAL],
                  (gradient ? gradient : l)->parts[PART_DIAGONAL], !gradient, end);
}
