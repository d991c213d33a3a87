/* The kernels of emulated arithmetic, for simulated devices. */
#include "core/residues.h"
#include "core/number.h"
#include "host/kernels.h"

static int8_t *residue_row(view residues, int64_t plane, int index, int64_t row) {
    return (int8_t *)view_at(residues, row, 0) + index * plane;
}

void tl_host_split(const task *work) {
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

void tl_host_emulate(const task *work) {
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
            double entry = residue_subtract(system, view_real(work->out, i, j), &sum,
                                            residue_unit(system, view_real(work->in[2], i, 0)),
                                            residue_unit(system, view_real(work->in[3], j, 0)));
            set_entry(work->out, i, j, (number){entry, 0});
        }
}

void tl_host_guard(const task *work) {
    for (int64_t i = 0; i < work->out.rows; i++) {
        double squares = 0;
        for (int64_t k = 0; k < work->in[0].cols; k++) {
            double scaled = view_real(work->in[0], i, k) * view_real(work->in[1], i, 0);
            squares += scaled * scaled;
        }
        if (!(squares <= tl_residue_system(work->moduli)->limit))
            set_entry(work->out, i, i, (number){-(double)INFINITY, 0});
    }
}
