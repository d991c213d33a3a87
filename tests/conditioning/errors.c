/* Each routine's relative errors, in extended precision. A matrix's are taken from its product with
 * a few random columns, in the scaling in which every row counts alike. */
#include "compare.h"
#include "precise.h"

#include <inttypes.h>
#include <lapacke.h>

enum { PROBES = 4, REFINEMENTS = 5, FACTOR_OVER_PEER = 10 };

typedef struct {
    double forward, residual; /* or 0 where only the other one means something */
} errors;

static precise probe(const hard_problem *p, int power) {
    uint64_t seed = 1;
    return precise_scaled(p->scales, power,
                          precise_of(random_dense(&seed, ELEMENT_D, p->n, PROBES)));
}

static double apart(const hard_problem *p, int power, precise found, precise expected) {
    return precise_norm(precise_scaled(p->scales, power, precise_difference(found, expected))) /
           precise_norm(precise_scaled(p->scales, power, expected));
}

static precise times_gram(dense m, precise x) {
    return precise_product(m, 'N', precise_product(m, 'C', x));
}

static precise over_gram(dense l, precise x) {
    return precise_solution(l, 'C', precise_solution(l, 'N', x));
}

static errors of_changed_factor(const hard_problem *p, dense l, int sign) {
    const dense x = change_of(p);
    const precise z = probe(p, -1);
    precise change = precise_product(sum_of(-sign, x, 0, x), 'N', precise_product(x, 'C', z));
    return (errors){.residual = apart(p, -1, times_gram(l, z),
                                      precise_difference(precise_product(p->a, 'N', z), change))};
}

static errors of_factor(const hard_problem *p, dense l) {
    return of_changed_factor(p, l, 0);
}

static errors of_update(const hard_problem *p, dense l) {
    return of_changed_factor(p, l, 1);
}

static errors of_downdate(const hard_problem *p, dense l) {
    return of_changed_factor(p, l, -1);
}

static errors of_potrs(const hard_problem *p, dense x) {
    const precise b = precise_of(p->b);
    return (errors){apart(p, 1, precise_of(x), over_gram(p->l, b)),
                    apart(p, -1, times_gram(p->l, precise_of(x)), b)};
}

static errors of_posv(const hard_problem *p, dense x) {
    return (errors){.residual =
                        apart(p, -1, precise_product(p->a, 'N', precise_of(x)), precise_of(p->b))};
}

static errors of_potri(const hard_problem *p, dense inverse) {
    const precise z = probe(p, 1), x = precise_product(inverse, 'N', z);
    return (errors){apart(p, 1, x, over_gram(p->l, z)), apart(p, -1, times_gram(p->l, x), z)};
}

static errors of_trsm(const hard_problem *p, dense x) {
    const precise b = precise_of(p->b);
    return (errors){apart(p, 0, precise_of(x), precise_solution(p->l, 'N', b)),
                    apart(p, -1, precise_product(p->l, 'N', precise_of(x)), b)};
}

static errors of_logdet(const hard_problem *p, dense found) {
    long double sum = 0, size = 0;
    for (int64_t i = 0; i < p->n; i++) {
        const long double term = 2 * logl(creal(*dense_at(p->l, i, i)));
        sum += term;
        size += fabsl(term);
    }
    return (errors){.forward = (double)(fabsl(creal(*found.entries) - sum) / size)};
}

/* A triangle's inverse has a small residual on one side only, which depends on the method. */
static errors of_trtri(const hard_problem *p, dense x) {
    const precise z = probe(p, 1), plain = probe(p, 0), xz = precise_product(x, 'N', z);
    return (errors){
        apart(p, 0, xz, precise_solution(p->l, 'N', z)),
        fmin(apart(p, -1, precise_product(p->l, 'N', xz), z),
             apart(p, 0, precise_product(x, 'N', precise_product(p->l, 'N', plain)), plain))};
}

static errors of_lauum(const hard_problem *p, dense square) {
    const precise z = probe(p, 1);
    return (errors){.forward = apart(p, 1, precise_product(square, 'N', z),
                                     times_gram(operated(inverse_factor(p), 'C'), z))};
}

static errors of_trmm(const hard_problem *p, dense product) {
    return (errors){.forward = apart(p, -1, precise_of(product),
                                     precise_product(p->l, 'N', precise_of(whitened(p))))};
}

static errors of_syrk(const hard_problem *p, dense gram) {
    const precise z = probe(p, -1);
    return (errors){.forward = apart(p, -1, precise_product(gram, 'N', z), times_gram(p->l, z))};
}

/* A^-1 b, by refinement with the rounded factor. */
static precise refined_solution(const hard_problem *p, precise b) {
    precise x = over_gram(p->l, b);
    for (int step = 0; step < REFINEMENTS; step++)
        x = precise_difference(
            x, over_gram(p->l, precise_difference(precise_product(p->a, 'N', x), b)));
    return x;
}

/* The exact gradient by A is (A^-1 - A^-1 y y^H A^-1) / 2. The residual of L^H G L = S bounds the
 * error of a derivative along any smooth change of A, which is far smaller than G's entries. */
static errors of_adjoint(const hard_problem *p, dense g) {
    const dense y = block_of(p->b, 0, 0, p->n, 1), twice = sum_of(2, g, 0, g),
                s = hermitian_of(product_of(operated(p->l, 'C'), gradient_by_factor(p)));
    const precise z = probe(p, 1), plain = probe(p, 0);
    const precise exact =
        refined_solution(p, precise_difference(z, times_gram(y, refined_solution(p, z))));
    const precise back =
        precise_product(p->l, 'C', precise_product(twice, 'N', precise_product(p->l, 'N', plain)));
    return (errors){apart(p, 1, precise_product(twice, 'N', z), exact),
                    apart(p, 0, back, precise_product(s, 'N', plain))};
}

static errors of_sygst_1(const hard_problem *p, dense reduced) {
    const precise z = probe(p, 0);
    const precise half = precise_product(pencil_of(p, 1), 'N', precise_solution(p->l, 'C', z));
    return (errors){.forward = apart(p, 0, precise_product(reduced, 'N', z),
                                     precise_solution(p->l, 'N', half))};
}

static errors of_sygst_2(const hard_problem *p, dense reduced) {
    const precise z = probe(p, 0);
    const precise half = precise_product(pencil_of(p, 2), 'N', precise_product(p->l, 'N', z));
    return (errors){
        .forward = apart(p, 0, precise_product(reduced, 'N', z), precise_product(p->l, 'C', half))};
}

static double one_norm(dense m) {
    return LAPACKE_zlange(LAPACK_COL_MAJOR, '1', (int)m.rows, (int)m.cols, m.entries, (int)m.rows);
}

/* An estimate's error is the factor by which it misses. */
static errors of_pocon(const hard_problem *p, dense estimate) {
    const double ratio =
        creal(*estimate.entries) / one_norm(gram_of(operated(inverse_of(p->l), 'C')));
    return (errors){.forward = fmax(ratio, 1 / ratio)};
}

static const struct {
    const char *name;
    errors (*measure)(const hard_problem *p, dense result);
} routines[HARD_ROUTINES] = {
    {"potrf", of_factor},    {"potrs", of_potrs},       {"potri", of_potri},
    {"trsm", of_trsm},       {"logdet", of_logdet},     {"posv", of_posv},
    {"mixed", of_posv},      {"trtri", of_trtri},       {"lauum", of_lauum},
    {"trmm", of_trmm},       {"syrk", of_syrk},         {"adjoint", of_adjoint},
    {"sygst 1", of_sygst_1}, {"sygst 2", of_sygst_2},   {"extend", of_factor},
    {"update", of_update},   {"downdate", of_downdate}, {"pstrf", of_factor},
    {"pocon", of_pocon}};

bool is_as_exact_as_peer(hard_routine which, const hard_problem *p, dense result) {
    const errors ours = routines[which].measure(p, result),
                 theirs = routines[which].measure(p, result_of(which, p, false));
    const double u = unit_roundoff(p->form.type); /* the peer's error may be 0 by luck */
    const bool holds = ours.forward <= FACTOR_OVER_PEER * fmax(theirs.forward, u) &&
                       ours.residual <= FACTOR_OVER_PEER * fmax(theirs.residual, u);
    if (!holds)
        print_error("%s: error %.1e and residual %.1e, beside %.1e and %.1e: kind %d, layout %d, "
                    "uplo %c, memory %d, %" PRId64 " columns, %s\n",
                    routines[which].name, ours.forward, ours.residual, theirs.forward,
                    theirs.residual, p->kind, p->form.layout, p->form.uplo, p->form.memory,
                    p->b.cols, tile_last_run());
    return holds;
}
