#include "host/kernels.h"

#include "host/blas.h"
#include "host/copy.h"

#include <string.h>

static void zero(view v) {
    for (int64_t line = 0; line < view_lines(v); line++)
        memset(v.data + line * view_pitch(v), 0, (size_t)view_line_bytes(v));
}

static void factor(const potrf_args *p) {
    int found = tl_host_potrf(p->a);
    if (found > 0 && *p->info == 0)
        *p->info = (int)p->offset + found;
}

static void scan_diagonal(const diagonal_args *d) {
    if (d->logdet)
        *d->logdet = tl_host_logdet(view_diagonal(d->l));
    if (d->first_zero && !(d->earlier && *d->first_zero)) {
        const int found = tl_host_first_zero(view_diagonal(d->l));
        *d->first_zero = found ? d->earlier + found : 0;
    }
}

static int invert(view l) {
    int info = tl_host_first_zero(view_diagonal(l));
    if (!info) {
        tl_host_trtri(l, false);
        tl_host_lauum(l);
    }
    return info;
}

static void run_batch(const batch_args *b) {
    int *infos = (void *)b->results.data;
    double *logdets = (void *)b->results.data;
    for (int64_t i = 0; i < b->count; i++) {
        view out = batch_member(b, 0, i), in = batch_member(b, 1, i);
        if (b->routine == BATCH_LOGDET)
            logdets[i] = tl_host_logdet(view_diagonal(in));
        else if (b->routine == BATCH_TRSM && number_is(b->alpha, 0))
            zero(out);
        else if (b->routine == BATCH_TRSM)
            tl_host_solve(out, b->alpha, in, b->upper, b->unit);
        else if (b->routine == BATCH_POTRS)
            tl_host_potrs(out, in);
        else if (view_is_empty(out))
            infos[i] = batch_refusal(b, i);
        else
            infos[i] = (b->routine == BATCH_POTRF ? tl_host_potrf : invert)(out);
    }
}

static void gather(const gather_args *work) {
    for (int64_t row = 0; row < work->to.rows;) {
        const view block = tl_gathered_block(work, row);
        tl_host_copy(NULL, view_rows(work->to, row, block.rows), block, block.cols);
        row += block.rows;
    }
}

void tl_host_run(const task *t) {
    switch (t->kernel) {
    case KERNEL_COPY:
        tl_host_copy(NULL, t->copy.to, t->copy.from, t->copy.to.cols);
        break;
    case KERNEL_COPY_LOWER:
        tl_host_copy(NULL, t->copy_lower.to, t->copy_lower.from, 0);
        break;
    case KERNEL_COPY_RUNS:
        tl_host_copy_runs(&t->copy_runs);
        break;
    case KERNEL_GATHER:
        gather(&t->gather);
        break;
    case KERNEL_ZERO:
        zero(t->zero);
        break;
    case KERNEL_ADD:
        tl_host_add(&t->add);
        break;
    case KERNEL_POTRF:
        factor(&t->potrf);
        break;
    case KERNEL_PBTRF:
        tl_host_factor_columns(&t->pbtrf);
        break;
    case KERNEL_TRSM:
        tl_host_trsm(t->trsm.b, t->trsm.l);
        break;
    case KERNEL_HERK:
        tl_host_herk(t->herk.c, t->herk.a, -1, 1);
        break;
    case KERNEL_GRAM:
        tl_host_herk(t->gram.c, t->gram.a, t->gram.alpha, t->gram.beta);
        break;
    case KERNEL_GEMM:
        tl_host_gemm(t->gemm.c, t->gemm.a, t->gemm.b, t->gemm.alpha, !t->gemm.overwrite);
        break;
    case KERNEL_HEMM:
        tl_host_hemm(t->hemm.c, t->hemm.a, t->hemm.b);
        break;
    case KERNEL_SOLVE:
        tl_host_solve(t->solve.b, (number){1, 0}, t->solve.t, t->solve.upper, t->solve.unit);
        break;
    case KERNEL_TRMM:
        tl_host_trmm(t->trmm.b, t->trmm.alpha, t->trmm.t, t->trmm.upper, t->trmm.unit);
        break;
    case KERNEL_TRTRI:
        tl_host_trtri(t->trtri.l, t->trtri.unit);
        break;
    case KERNEL_LAUUM:
        tl_host_lauum(t->lauum.l);
        break;
    case KERNEL_ROW_SUMS:
        tl_host_row_sums(&t->row_sums);
        break;
    case KERNEL_NORMS:
        tl_host_norms(&t->norms);
        break;
    case KERNEL_SQUARES:
        tl_host_squares(&t->squares);
        break;
    case KERNEL_DIAGONAL:
        scan_diagonal(&t->diagonal);
        break;
    case KERNEL_ROTATE:
        tl_host_rotate(&t->rotate);
        break;
    case KERNEL_PIVOTED:
        tl_host_pivoted(&t->pivoted);
        break;
    case KERNEL_BATCH:
        run_batch(&t->batch);
        break;
    case KERNEL_ROW_SCALES:
        tl_host_row_scales(&t->row_scales);
        break;
    case KERNEL_SPLIT:
        tl_host_split(&t->split);
        break;
    case KERNEL_EMULATE:
        tl_host_emulate(&t->emulate);
        break;
    case KERNEL_SPLIT_PAIRS:
        tl_host_split_pairs(&t->split);
        break;
    case KERNEL_MULTIPLY_PAIRS:
        tl_host_multiply_pairs(&t->emulate);
        break;
    case KERNEL_SAMPLE:
        tl_host_sample(&t->sample);
        break;
    case KERNEL_GUARD:
        tl_host_guard(&t->guard);
        break;
    }
}
