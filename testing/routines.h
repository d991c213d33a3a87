/* The table of routines: for each one its operands, its call, its peer, its flops and its checks.
 * To add a routine, add an entry to its family's file in routines/. */
#pragma once

#include "generators.h"
#include "ratios.h"

#include <complex.h>
#include <tile.h>

/* Calls prefix##?##name for the precision ? of `type`. */
#define FOR_TYPE(type, prefix, name, ...) FOR_KIND(type, prefix, name, name, __VA_ARGS__)
/* The same for routines that have another name in the complex precisions. */
#define FOR_KIND(type, prefix, symmetric, hermitian, ...)                                          \
    ((type) == ELEMENT_S   ? prefix##s##symmetric(__VA_ARGS__)                                     \
     : (type) == ELEMENT_D ? prefix##d##symmetric(__VA_ARGS__)                                     \
     : (type) == ELEMENT_C ? prefix##c##hermitian(__VA_ARGS__)                                     \
                           : prefix##z##hermitian(__VA_ARGS__))
/* A view's data and leading dimension, as two arguments. */
#define ARRAY(v) (void *)(v).data, (v).ld

/* A call has up to three arrays. A is its triangle of order n, B is its other input, and X is only
 * written. The checks have a fourth, the matrix that A was made from. */
typedef enum { A, B, X, OPERANDS, ORIGINAL = OPERANDS } operand_id;

/* What an operand holds before the call. This decides its shape too. */
typedef enum {
    ABSENT,
    /* Triangles of order n. */
    MATRIX,          /* the generated positive definite matrix */
    FACTOR,          /* its Cholesky factor */
    OTHER_MATRIX,    /* an unrelated Hermitian matrix */
    LOW_RANK_MATRIX, /* of rank k */
    PARTIAL_FACTOR,  /* the factor of all but the last k rows, which are still the matrix's */
    /* Blocks of n rows and k columns. */
    BLOCK,      /* random entries; k by n if the routine works from the right */
    GRAM_BLOCK, /* the same, but k by n if the routine transposes it */
    CORRECTION, /* a block B for which A - B B^H is positive definite */
    SOLUTION,   /* room for a result */
    /* Room for small results. */
    INFO,   /* an int for each matrix of a batch */
    LOGDET, /* a double for each matrix */
    PIVOTS, /* n ints */
} content;

/* The lists that a batch may be given by, with 8 bytes for each matrix. */
typedef enum { A_POINTERS, B_POINTERS, ORDERS, A_LEADING, B_LEADING, LISTS } list_id;

typedef struct routine routine;

/* The arguments and results of one call to any routine. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): fields are grouped by meaning. */
typedef struct {
    const routine *routine;
    element type;
    int layout, itype;
    char uplo, side, trans, diag, norm; /* side and trans are 0 where the routine has none */
    int64_t n, k;                       /* the order, and the width, such as nrhs */
    double complex alpha;
    double beta, anorm, tolerance;
    /* A triangle is the lower one of its view, whatever uplo is. A batch shows its first matrix. */
    union {
        struct {
            view a, b, x, original;
        };
        view views[OPERANDS + 1];
    };

    /* A batch's matrices have places of one size, which follow each other in memory. */
    int64_t count;
    const int64_t *orders; /* if set, each matrix is a corner of its place, of this order */
    bool scattered;        /* they take the places in reverse, and a corner has a smaller lda too */
    bool one_factor;       /* all factors are the same, and the call is given only the first */
    void *lists[LISTS];    /* if set, the call takes these in place of strides */

    /* Other forms of the routine. */
    bool async;
    void *stream;
    int *info;             /* where an asynchronous call leaves it */
    tile_matrix *resident; /* if set, it stands for A */

    /* Results that are no arrays. */
    int status, iter, rank;
    double value; /* a norm, or a reciprocal condition number */

    /* For the checks. */
    generator kind;
    thoroughness how;
    double expected; /* for `value` */
} routine_call;

/* Judges a call by its state before and after. It sees one matrix of a batch at a time. */
typedef double check(const routine_call *given, const routine_call *result);

/* One entry of the table. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): fields are grouped by meaning. */
struct routine {
    const char *name;      /* as in bench_potrf --routine */
    const char *arguments; /* in order, by the names of a call's fields; others count as blanks */
    struct {
        content content;
        enum { READ, WRITTEN } access;
    } operands[OPERANDS];
    const char *sides, *transposes; /* the letters that it takes, or NULL */
    enum { SINGLE, BATCHED, MIXED_SIZES } batching;
    enum { BLOCKING_ONLY, ASYNC, ASYNC_WITH_INFO } async;
    bool stays_on_host; /* it reads only a diagonal, so the host may do its work */
    bool refines;       /* it works in a lower precision, and so exists only in d and z */

    int (*tile)(routine_call *c);
    int (*on_matrix)(routine_call *c); /* its form for a tile_matrix, or NULL */
    /* LAPACKE's or OpenBLAS's routine for one matrix, or NULL. It does not scan for NaN. */
    int (*peer)(routine_call *c);
    bool peer_is_blas;
    bool replaces_potrf; /* it has no peer, and is timed beside a new factorization */
    /* For one real matrix of order n and width k: the factors of n^3, n^2, n, n^2 k, n k^2, k^3. */
    struct {
        double n3, n2, n1, n2k, nk2, k3;
    } flops;

    /* Sets what the call needs besides its operands, once those are written. May be NULL. */
    void (*prepare)(routine_call *c);
    /* A check in O(n^2 + n k), for the options that new_call sets. Under PASSING_RATIO is right. */
    check *ratio;
    bool needs_even_rows; /* the ratio would see only the largest rows of a scaled matrix */

    /* Draws other options, and harder inputs. May be NULL. */
    void (*vary)(routine_call *c, uint64_t *seed);
    /* A strict check in O(n^3), for any options: the error over its limit, so up to 1 is right.
     * If it is NULL, the ratio serves for any options, and the peer's entries are a reference. */
    check *equation;
    /* A bit for each generator that the checks suit. 0 stands for all but SCALED. */
    unsigned generators;
};

int routine_count(void);
const routine *routine_at(int index);
const routine *routine_named(const char *name);

static inline content content_of(const routine *r, operand_id which) {
    return which == ORIGINAL ? MATRIX : r->operands[which].content;
}

static inline bool writes(const routine *r, operand_id which) {
    return r->operands[which].access == WRITTEN;
}

/* The operand that holds the main result. It is A for a routine that gives only a number. */
static inline operand_id result_operand(const routine *r) {
    return content_of(r, X) == SOLUTION || content_of(r, X) == LOGDET ? X : writes(r, B) ? B : A;
}

static inline bool is_triangle(content c) {
    return c >= MATRIX && c <= PARTIAL_FACTOR;
}

static inline bool depends_on_width(content c) {
    return c >= LOW_RANK_MATRIX && c <= SOLUTION;
}

static inline bool has_width(const routine *r) {
    return depends_on_width(content_of(r, A)) || depends_on_width(content_of(r, B));
}

/* The `uplo` under which a view's lower triangle lies in an array of this layout. */
static inline char uplo_of(view a, int layout) {
    return a.row_major == (layout == TILE_ROW_MAJOR) ? 'L' : 'U';
}

/* One matrix of a batch, as a call of its own. */
routine_call member_of(const routine_call *c, int64_t index);

/* These return the call's status, and note it in the call. The peer takes a batch in a loop. */
int run_tile(routine_call *c);
int run_peer(routine_call *c);
/* Creates c->resident and loads A into it. Returns the status. */
int make_resident(routine_call *c);
/* potrf on one array, by run_tile or run_peer. */
int factor_by(int (*run)(routine_call *c), view a);

/* Whether the status is that of a complete result. */
bool succeeded(const routine_call *c);
double flops_of(const routine_call *c);
/* The worst figure among a batch's matrices. It is NaN if one of them has an info. */
double ratio_of(const routine_call *given, const routine_call *result);
double equation_error_of(const routine_call *given, const routine_call *result);
