/* The bulk of the work: cuBLASLt's GEMM, with its widest kernel. An H100 runs these at its power
 * limit, where the kernel that moves least data is the fastest, and cuBLAS's own choice is not. */
#include "backend/internal.h"

#include "core/number.h"

#include <limits.h>
#include <string.h>

enum { CANDIDATES = 16, SMALLEST_WIDE_RESULT = 32 * 128 * 128, VECTOR_BYTES = 16 };

static const cudaDataType types[] = {CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F};

/* A product in cuBLAS's column-major terms, in which a row-major C has its factors swapped. */
typedef struct {
    view left, right, c;
    int32_t operations[2];
    cublasComputeType_t arithmetic;
    cublasLtMatmulDescOpaque_t operation;
    cublasLtMatrixLayoutOpaque_t left_layout, right_layout, c_layout;
} product;

static cublasStatus_t describe_matrix(cublasLtMatrixLayout_t layout, view v) {
    return cublasLtMatrixLayoutInit(layout, types[v.type],
                                    (uint64_t)(v.row_major ? v.cols : v.rows),
                                    (uint64_t)view_lines(v), v.ld);
}

static cublasStatus_t describe(product *p, const gemm_args *work) {
    view c = work->c, a = work->a, b = view_adjoint(work->b);
    *p = (product){.left = c.row_major ? b : a, .right = c.row_major ? a : b, .c = c};
    p->operations[0] = (int32_t)tl_cublas_operation(p->left, c);
    p->operations[1] = (int32_t)tl_cublas_operation(p->right, c);
    /* Plain 32F would let NVIDIA_TF32_OVERRIDE=1 round the factors to TF32. */
    p->arithmetic = !element_is_single(c.type) ? CUBLAS_COMPUTE_64F
                    : work->tf32 == TF32_LOSSY ? CUBLAS_COMPUTE_32F_FAST_TF32
                                               : CUBLAS_COMPUTE_32F_PEDANTIC;
    cublasStatus_t status = cublasLtMatmulDescInit(&p->operation, p->arithmetic, types[c.type]);
    for (int i = 0; i < 2 && !status; i++)
        status = cublasLtMatmulDescSetAttribute(
            &p->operation, i ? CUBLASLT_MATMUL_DESC_TRANSB : CUBLASLT_MATMUL_DESC_TRANSA,
            &p->operations[i], sizeof p->operations[i]);
    if (!status)
        status = describe_matrix(&p->left_layout, p->left);
    if (!status)
        status = describe_matrix(&p->right_layout, p->right);
    return status ? status : describe_matrix(&p->c_layout, c);
}

static bool is_aligned(view v) {
    return view_is_aligned(v) && view_line_bytes(v) % VECTOR_BYTES == 0;
}

static bool all_aligned(const product *p) {
    return is_aligned(p->left) && is_aligned(p->right) && is_aligned(p->c);
}

static cublasStatus_t list_kernels(const cuda_library *library, product *p, scratch space,
                                   cublasLtMatmulHeuristicResult_t found[CANDIDATES], int *count) {
    uint32_t alignment = all_aligned(p) ? VECTOR_BYTES : (uint32_t)element_size(p->c.type);
    uint64_t bytes = (uint64_t)space.bytes;
    cublasLtMatmulPreferenceOpaque_t preference;
    cublasStatus_t status = cublasLtMatmulPreferenceInit(&preference);
    for (int which = CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES;
         which <= CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES && !status; which++)
        status = cublasLtMatmulPreferenceSetAttribute(
            &preference, (cublasLtMatmulPreferenceAttributes_t)which, &alignment, sizeof alignment);
    if (!status)
        status = cublasLtMatmulPreferenceSetAttribute(
            &preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &bytes, sizeof bytes);
    if (status)
        return status;
    return cublasLtMatmulAlgoGetHeuristic((cublasLtHandle_t)library->cublas, &p->operation,
                                          &p->left_layout, &p->right_layout, &p->c_layout,
                                          &p->c_layout, &preference, CANDIDATES, found, count);
}

static int width_rank(const cublasLtMatmulAlgo_t *algorithm) {
    uint32_t tile = 0;
    size_t written = 0;
    cublasLtMatmulAlgoConfigGetAttribute(algorithm, CUBLASLT_ALGO_CONFIG_TILE_ID, &tile,
                                         sizeof tile, &written);
    if (tile == CUBLASLT_MATMUL_TILE_128x128)
        return 2;
    return tile == CUBLASLT_MATMUL_TILE_128x64;
}

static cublasStatus_t choose_kernel(const cuda_library *library, product *p, scratch space,
                                    cublasLtMatmulAlgo_t *algorithm) {
    cublasLtMatmulHeuristicResult_t found[CANDIDATES];
    int count = 0, chosen = 0;
    cublasStatus_t status = list_kernels(library, p, space, found, &count);
    if (status || !count)
        return status ? status : CUBLAS_STATUS_NOT_SUPPORTED;
    /* In the other precisions cuBLAS's first choice is as wide as any. */
    if (p->c.type == ELEMENT_D && p->c.rows * p->c.cols >= SMALLEST_WIDE_RESULT)
        for (int i = 1; i < count; i++)
            chosen = width_rank(&found[i].algo) > width_rank(&found[chosen].algo) ? i : chosen;
    *algorithm = found[chosen].algo;
    return CUBLAS_STATUS_SUCCESS;
}

/* Looks the kernel up in a cache, since choosing one costs several launches' time. */
static cublasStatus_t recall_kernel(cuda_library *library, product *p, scratch space,
                                    const cublasLtMatmulAlgo_t **algorithm) {
    int64_t depth = p->c.row_major ? p->right.cols : p->left.cols;
    const int64_t key[CHOICE_KEY] = {
        p->c.rows,        p->c.cols,     depth,         p->left.ld,     p->right.ld,
        p->c.ld,          space.bytes,   p->c.type,     p->c.row_major, p->operations[0],
        p->operations[1], p->arithmetic, all_aligned(p)};
    uint64_t hash = 0;
    for (int i = 0; i < CHOICE_KEY; i++)
        hash = (hash + (hash >> 32) + (uint64_t)key[i]) * UINT64_C(0x9e3779b97f4a7c15);
    gemm_choice *choice = &library->choices[(hash >> 32) % CHOICES];
    *algorithm = &choice->algorithm;
    if (memcmp(choice->key, key, sizeof key) == 0)
        return CUBLAS_STATUS_SUCCESS;
    cublasStatus_t status = choose_kernel(library, p, space, &choice->algorithm);
    if (!status)
        memcpy(choice->key, key, sizeof key);
    return status;
}

static int multiply(cuda_library *library, cudaStream_t stream, const gemm_args *work,
                    scratch space) {
    product p;
    const scalar alpha = scalar_from(work->c.type, (number){work->alpha, 0});
    const scalar beta = scalar_from(work->c.type, (number){!work->overwrite, 0});
    const cublasLtMatmulAlgo_t *algorithm = NULL;
    cublasStatus_t status = CUBLAS_STATUS_NOT_SUPPORTED;
    if (max64(work->c.ld, max64(work->a.ld, work->b.ld)) <= INT_MAX)
        status = describe(&p, work);
    if (!status)
        status = recall_kernel(library, &p, space, &algorithm);
    if (!status)
        status = cublasLtMatmul((cublasLtHandle_t)library->cublas, &p.operation, &alpha,
                                p.left.data, &p.left_layout, p.right.data, &p.right_layout, &beta,
                                p.c.data, &p.c_layout, p.c.data, &p.c_layout, algorithm, space.data,
                                (size_t)space.bytes, stream);
    if (status == CUBLAS_STATUS_NOT_SUPPORTED)
        return tl_cuda_check(tl_launch_gemm(work, stream), "starting gemm");
    return tl_cublas_check(status, "starting gemm");
}

int tl_cuda_gemm(cuda_library *library, cudaStream_t stream, const gemm_args *work, scratch space) {
    /* The widest kernels take columns of whole vectors, so a large product leaves its last rows
     * to one of their own. */
    int64_t rows = work->c.rows, even = round_down(rows, VECTOR_BYTES / element_size(work->c.type));
    gemm_args top = *work, bottom = *work;
    top.c = view_rows(work->c, 0, even);
    top.a = view_rows(work->a, 0, even);
    bottom.c = view_rows(work->c, even, rows - even);
    bottom.a = view_rows(work->a, even, rows - even);
    if (even == rows || work->c.row_major || even * work->c.cols < SMALLEST_WIDE_RESULT ||
        !is_aligned(top.c))
        return multiply(library, stream, work, space);
    int status = multiply(library, stream, &top, space);
    return status ? status : multiply(library, stream, &bottom, space);
}
