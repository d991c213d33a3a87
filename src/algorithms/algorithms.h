/* The routines, as the driver sees them. Each works on lower triangles, since an upper one is the
 * same storage in the other layout. */
#pragma once

#include "blas/blas.h"
#include "core/envelope.h"

/* `m` are a routine's operands, in the order of the request, and `arguments` are its others. */
typedef struct {
    /* Fills in j->plan for at most the devices that it starts with, and returns the bytes of
     * workspace on each: more than `budget` if that is too little. It may be asked again. */
    int64_t (*plan)(job *j, const matrix m[], void *arguments, int64_t budget);
    /* Runs on the job's devices, or in a job with none on the host. */
    void (*run)(job *j, const matrix m[], void *arguments);
    /* Optional: why host arrays are better left on the host, or NULL. */
    const char *(*why_host)(const settings *s, const matrix m[]);
} algorithm;

/* A = L L^H. Takes A. */
extern const algorithm tl_potrf_algorithm;
/* B = L^-H L^-1 B. potrs takes L and B. posv takes A and B, and factors A first. */
extern const algorithm tl_potrs_algorithm, tl_posv_algorithm;
/* potrf and potrs as steps of other routines. L is returned on the devices if they hold it. */
matrix tl_potrf(job *j, matrix a);
void tl_potrs(job *j, matrix l, matrix b);

/* trtri: L = L^-1. lauum: L = L^H L. potri: one after the other. Each takes L, and trtri also a
 * bool for a unit diagonal. In a job that waits, L must not be singular. */
extern const algorithm tl_trtri_algorithm, tl_lauum_algorithm, tl_potri_algorithm;

typedef struct {
    bool transposed, unit;
    number alpha;
    bool checks; /* an asynchronous call reports a singular triangle */
} triangular_args;

/* B = alpha T^-1 B, and B = alpha T B, where T is L or L^T. Each takes L, B and triangular_args. */
extern const algorithm tl_trsm_algorithm, tl_trmm_algorithm;
/* C = alpha A A^H + beta C. Takes C, A, and alpha and beta as two doubles. */
extern const algorithm tl_herk_algorithm;

/* potri on a triangle whose blocks lie apart. Takes L11, L21, which is not conjugate, and L22. */
extern const algorithm tl_pftri_algorithm;

typedef struct {
    bool solving, by_lower, by_adjoint, unit;
    number alpha;
} packed_sweep_args;

/* Solves or multiplies alpha B by such an L, or by L^H, or by one and then the other. Takes L11, B,
 * L21, L22 and packed_sweep_args. */
extern const algorithm tl_packed_sweep_algorithm;

typedef struct {
    envelope a, gradient;
    bool by_lower, by_adjoint; /* the solves to do */
    bool upper;                /* `a` holds the conjugate of L */
    double *logdet;            /* as for tl_logdet_algorithm */
    int *first_zero;           /* wanted in its place, in the same memory */
} envelope_args;

/* The routines on a band or a block-tridiagonal matrix. Each takes envelope_args, and an operand
 * with no data that has the envelope's place, its order in rows, and its mean height in columns.
 * The solve also takes B. The scan of the diagonal gives the log-determinant or the first zero. */
extern const algorithm tl_envelope_factor_algorithm, tl_envelope_solve_algorithm,
    tl_envelope_inverse_algorithm, tl_envelope_adjoint_algorithm, tl_envelope_scan_algorithm;

/* Turns the gradient by L into the Hermitian gradient by A. Takes L and G. */
extern const algorithm tl_adjoint_algorithm;
void tl_potrf_adjoint(job *j, matrix gradient, matrix factor);
/* A = L^-1 A L^-H for an itype of 1, and otherwise L^H A L. Takes A, L and that int. */
extern const algorithm tl_sygst_algorithm;
/* L L^H + X X^H, or with a false bool L L^H - X X^H, as a factor in L. Takes L, which is conjugate
 * if it is an upper triangle, X and that bool. */
extern const algorithm tl_update_algorithm;

typedef struct {
    double tolerance;
    int *piv; /* in host memory */
    int rank;
} pstrf_args;

/* P^T A P = L L^H. Takes A, which one device must hold, and pstrf_args. */
extern const algorithm tl_pstrf_algorithm;

typedef struct {
    char norm; /* 'M', 'F', or any other of LAPACK's letters for the 1-norm */
    double value;
} lansy_args;

typedef struct {
    double anorm, rcond;
} pocon_args;

/* lansy finds A's norm, and takes A and lansy_args. pocon estimates its reciprocal condition
 * number, and takes L, which is conjugate if it is an upper triangle, and pocon_args. */
extern const algorithm tl_lansy_algorithm, tl_pocon_algorithm;
/* ln det(L L^H). Takes L and a double for the result, which for an asynchronous job is in memory
 * that the device reaches, and otherwise in the host's. */
extern const algorithm tl_logdet_algorithm;

/* LAPACK's values of `iter` when it falls back to a full factorization. */
enum { MOST_REFINEMENTS = 30, NOT_TRIED = -1, LOW_FACTOR_FAILED = -3, NOT_CONVERGED = -31 };

typedef struct {
    int iter;                   /* X is written only if this is not negative */
    bool copies_a, low_on_host; /* where the plan puts A and its factor */
} refine_args;

/* Solves in double precision with a factor in single. Takes A, which is conjugate if it is an upper
 * triangle, B, X and refine_args. It writes neither A nor B, and the host cannot resume it. */
extern const algorithm tl_refine_algorithm;

/* One launch for many matrices. Each takes a batch_run, and an operand with no data that has the
 * batch's place, and the order of one matrix with as much work. */
extern const algorithm tl_batch_algorithm, tl_batch_logdet_algorithm;

typedef struct {
    bool inward, lower;
} transfer_args;

/* Copies its first operand to the second, or inward the other way. Takes transfer_args. */
extern const algorithm tl_copy_algorithm;

/* A function that writes the block at (row, col), given its device's label and queue's handle. */
typedef struct {
    int (*function)(int label, void *handle, int64_t row, int64_t col, view block, void *argument);
    void *argument;
    bool only_reads;
} filler;

/* Calls a filler for each block of a lower triangle. Takes the triangle and the filler. */
extern const algorithm tl_fill_algorithm;
/* A += shift I. Takes A and the shift, a double that is not 0. */
extern const algorithm tl_shift_algorithm;
