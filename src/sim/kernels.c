#include "sim/kernels.h"

#include "core/residues.h"
#include "host/blas.h"
#include "host/copy.h"

#include <string.h>

static void set_real(view v, int64_t row, int64_t col, double value) {
    void *entry = view_at(v, row, col);
    if (element_is_single(v.type))
        *(float *)entry = (float)value;
    else
        *(double *)entry = value;
}

static void zero(view v) {
    for (int64_t line = 0; line < view_lines(v); line++)
        memset(v.data + line * view_pitch(v), 0, (size_t)view_line_bytes(v));
}

static void factor(const task *work) {
    int *info = (void *)work->info.data;
    int found = tl_host_potrf(work->out);
    if (found > 0 && *info == 0)
        *info = (int)work->offset + found;
}

static int8_t *residue_row(view residues, int64_t plane, int index, int64_t row) {
    return (int8_t *)view_at(residues, row, 0) + index * plane;
}

static void split(const task *work) {
    const residue_system *system = tl_residue_system(work->moduli);
    for (int64_t i = 0; i < work->out.rows; i++)
        for (int64_t k = 0; k < work->out.cols; k++) {
            double integer =
                residue_integer(view_real(work->in[0], i, k), view_real(work->in[1], i, 0));
            for (int index = 0; index < system->count; index++)
                residue_row(work->out, work->plane[0], index, i)[k] =
                    (int8_t)residue_of(system, index, integer);
        }
}

static int32_t dot(const int8_t *a, const int8_t *b, int64_t length) {
    int32_t sum = 0;
    for (int64_t k = 0; k < length; k++)
        sum += a[k] * b[k];
    return sum;
}

static void emulate(const task *work) {
    const residue_system *system = tl_residue_system(work->moduli);
    for (int64_t j = 0; j < work->out.cols; j++)
        for (int64_t i = work->lower ? j : 0; i < work->out.rows; i++) {
            residue_sum sum = {{0}};
            for (int index = 0; index < system->count; index++) {
                int32_t product =
                    dot(residue_row(work->in[0], work->plane[0], index, i),
                        residue_row(work->in[1], work->plane[1], index, j), work->in[0].cols);
                residue_add(system, index, residue_reduce(system->reducers[index], product), &sum);
            }
            set_real(work->out, i, j,
                     residue_subtract(system, view_real(work->out, i, j), &sum,
                                      residue_unit(system, view_real(work->in[2], i, 0)),
                                      residue_unit(system, view_real(work->in[3], j, 0))));
        }
}

static void guard(const task *work) {
    for (int64_t i = 0; i < work->out.rows; i++) {
        double squares = 0;
        for (int64_t k = 0; k < work->in[0].cols; k++) {
            double scaled = view_real(work->in[0], i, k) * view_real(work->in[1], i, 0);
            squares += scaled * scaled;
        }
        if (!(squares <= tl_residue_system(work->moduli)->limit))
            set_real(work->out, i, i, (double)NAN);
    }
}

void tl_sim_run(const task *work) {
    switch (work->kernel) {
    case KERNEL_COPY:
        tl_host_copy(NULL, work->out, work->in[0], work->out.cols);
        break;
    case KERNEL_COPY_LOWER:
        tl_host_copy(NULL, work->out, work->in[0], 0);
        break;
    case KERNEL_ZERO:
        zero(work->out);
        break;
    case KERNEL_POTRF:
        factor(work);
        break;
    case KERNEL_TRSM:
        tl_host_trsm(work->out, work->in[0]);
        break;
    case KERNEL_HERK:
        tl_host_herk(work->out, work->in[0]);
        break;
    case KERNEL_GEMM:
        tl_host_gemm(work->out, work->in[0], work->in[1]);
        break;
    case KERNEL_SPLIT:
        split(work);
        break;
    case KERNEL_EMULATE:
        emulate(work);
        break;
    case KERNEL_GUARD:
        guard(work);
        break;
    case KERNEL_FILL:
        break;
    }
}
