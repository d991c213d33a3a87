#include "core/task.h"

static view view_of_array(void *data, int64_t count, size_t size) {
    return view_of_bytes(data, data ? count * (int64_t)size : 0);
}

static view of_info(int *info) {
    return view_of_array(info, 1, sizeof *info);
}

/* The same entries, with lines that run towards higher addresses. */
static view ascending(view v) {
    if (v.ld < 0) {
        v.data += (view_lines(v) - 1) * view_pitch(v);
        v.ld = -v.ld;
    }
    return v;
}

static footprint of_batch(const batch_args *b) {
    static const char *const names[] = {"potrf batch", "potrs batch", "trsm batch", "potri batch",
                                        "logdet batch"};
    return (footprint){names[b->routine], {b->out, b->results}, {b->in}};
}

/* All the bytes from a view's first entry to its last. */
static view span_of(view v) {
    return view_of_bytes(
        v.data, view_is_empty(v) ? 0 : (view_lines(v) - 1) * view_pitch(v) + view_line_bytes(v));
}

static footprint of_pbtrf(const pbtrf_args *p) {
    const range rows = tl_pbtrf_rows(p);
    return (footprint){
        "pbtrf",
        {span_of(tl_pbtrf_block(p, rows, p->cols)), tl_pbtrf_border(p, p->cols), of_info(p->info)},
        {span_of(tl_pbtrf_block(p, rows, p->earlier)), tl_pbtrf_border(p, p->earlier),
         p->after[PART_DIAGONAL], p->after[PART_BELOW], p->after[PART_BORDER]}};
}

static footprint of_pivoted(const pivoted_args *p) {
    return (footprint){"pivoted",
                       .written = {p->a, view_of_array(p->state, p->a.rows + 1, sizeof *p->state),
                                   view_of_array(p->sums, p->a.rows + 1, sizeof *p->sums)}};
}

static footprint of_split(const split_args *s) {
    return (footprint){
        "split", {s->a.first_plane}, {s->a.values, s->a.scales, s->weights, s->guard}};
}

static footprint of_product(const char *name, const emulate_args *e) {
    return (footprint){name,
                       {e->c},
                       {e->a.first_plane, e->b.first_plane, e->a.scales, e->b.scales, e->a.values,
                        e->b.values, e->guard}};
}

static footprint of_gather(const gather_args *work) {
    footprint uses = {"gather", .written = {work->to}};
    for (int part = 0; part < MAX_DEVICES; part++)
        uses.read[part] = tl_gathered_part(work, part);
    return uses;
}

/* A batch shows only its first matrix, and residues only their first plane. PBTRF leaves out
 * what it writes in the stored arrays, since no later task of a job touches that. */
footprint tl_footprint(const task *t) {
    switch (t->kernel) {
    case KERNEL_COPY:
        return (footprint){"copy", {t->copy.to}, {t->copy.from, t->copy.after}};
    case KERNEL_COPY_LOWER:
        return (footprint){"copy lower", {t->copy_lower.to}, {t->copy_lower.from}};
    case KERNEL_COPY_RUNS:
        return (footprint){"copy runs", {t->copy_runs.to}, {t->copy_runs.from}};
    case KERNEL_GATHER:
        return of_gather(&t->gather);
    case KERNEL_ZERO:
        return (footprint){"zero", .written = {t->zero}};
    case KERNEL_ADD:
        return (footprint){"add",
                           {ascending(t->add.to)},
                           {ascending(t->add.from), t->add.row_scales, t->add.col_scales}};
    case KERNEL_POTRF:
        return (footprint){"potrf", .written = {t->potrf.a, of_info(t->potrf.info)}};
    case KERNEL_PBTRF:
        return of_pbtrf(&t->pbtrf);
    case KERNEL_TRSM:
        return (footprint){"trsm", {t->trsm.b}, {t->trsm.l}};
    case KERNEL_HERK:
        return (footprint){"herk", {t->herk.c}, {t->herk.a}};
    case KERNEL_GRAM:
        return (footprint){"gram", {t->gram.c}, {t->gram.a}};
    case KERNEL_GEMM:
        return (footprint){"gemm", {t->gemm.c}, {t->gemm.a, t->gemm.b}};
    case KERNEL_HEMM:
        return (footprint){"hemm", {t->hemm.c}, {t->hemm.a, t->hemm.b}};
    case KERNEL_SOLVE:
        return (footprint){"solve", {t->solve.b}, {t->solve.t}};
    case KERNEL_TRMM:
        return (footprint){"trmm", {t->trmm.b}, {t->trmm.t}};
    case KERNEL_TRTRI:
        return (footprint){"trtri", .written = {t->trtri.l}};
    case KERNEL_LAUUM:
        return (footprint){"lauum", .written = {t->lauum.l}};
    case KERNEL_ROW_SUMS:
        return (footprint){"row sums", {t->row_sums.sums}, {t->row_sums.a, t->row_sums.weights}};
    case KERNEL_NORMS:
        return (footprint){"norms", {t->norms.norms}, {t->norms.a, t->norms.row_scales}};
    case KERNEL_SQUARES:
        return (footprint){"squares", {t->squares.sums}, {t->squares.a}};
    case KERNEL_DIAGONAL:
        return (footprint){
            "diagonal",
            {view_of_array(t->diagonal.logdet, 1, sizeof(double)), of_info(t->diagonal.first_zero)},
            {t->diagonal.l}};
    case KERNEL_ROTATE:
        return (footprint){
            "rotate", {t->rotate.l, t->rotate.x, of_info(t->rotate.info)}, {t->rotate.rotations}};
    case KERNEL_PIVOTED:
        return of_pivoted(&t->pivoted);
    case KERNEL_BATCH:
        return of_batch(&t->batch);
    case KERNEL_ROW_SCALES:
        return (footprint){"row scales",
                           {t->row_scales.scales, t->row_scales.sizes},
                           {t->row_scales.a, t->row_scales.weights}};
    case KERNEL_SPLIT:
    case KERNEL_SPLIT_PAIRS:
        return of_split(&t->split);
    case KERNEL_EMULATE:
        return of_product("emulate", &t->emulate);
    case KERNEL_MULTIPLY_PAIRS:
        return of_product("multiply pairs", &t->emulate);
    case KERNEL_SAMPLE:
        return (footprint){"sample",
                           {t->sample.samples},
                           {t->sample.a, t->sample.weights, t->sample.scales, t->sample.sizes}};
    case KERNEL_GUARD:
        return (footprint){"guard", {t->guard.state}, {t->guard.a, t->guard.b}};
    }
    return (footprint){0};
}

/* The work of a product with this result, and so many terms in a mean entry. */
static task_work work_on(view c, double depth, tile_arithmetic arithmetic) {
    return (task_work){
        (element_is_complex(c.type) ? 8 : 2) * (double)c.rows * (double)c.cols * depth, arithmetic};
}

static task_work work_on_tile(view c, double depth, tf32_mode tf32) {
    return work_on(c, depth, tf32 && c.type == ELEMENT_S ? TILE_TF32_PAIRS : TILE_NATIVE);
}

/* It leaves out what lies above the result's diagonal, and a trapezoid's zeros. */
static task_work work_on_split(const emulate_args *e, tile_arithmetic arithmetic) {
    const double cols = (double)e->c.cols,
                 above = e->lower ? (double)max64(0, e->c.cols - e->diagonal) : 0;
    const double share = 1 - above * above / 2 / cols / (double)e->c.rows;
    return work_on(e->c, share * ((double)e->a.values.cols - (e->trapezoid ? cols / 2 : 0)),
                   arithmetic);
}

/* The sum for entry (row, col) starts where that row does, or where the earlier columns do. */
static double terms_of_entry(const pbtrf_args *p, int64_t row, int64_t col) {
    return (double)max64(0, col - max64(p->earlier.begin, pattern_first(&p->pattern, row)));
}

/* It goes by squares of a step, and takes each one's middle entry for all. */
static task_work work_on_pattern(const pbtrf_args *p) {
    double products = 0;
    for (range k = {0, p->cols.begin}; k.end < p->cols.end;) {
        k = (range){k.end, min64(p->cols.end, k.end + p->step)};
        const int64_t col = (k.begin + k.end) / 2,
                      reach = pattern_reach(&p->pattern, (range){col, col + 1});
        double terms = (double)p->border.rows * terms_of_entry(p, col, col);
        for (range rows = {0, col}; rows.end < reach;) {
            rows = (range){rows.end, min64(reach, rows.end + p->step)};
            terms +=
                (double)range_length(rows) * terms_of_entry(p, (rows.begin + rows.end) / 2, col);
        }
        products += (double)range_length(k) * terms;
    }
    return work_on(view_block(p->a, 0, 0, 1, 1), products, TILE_NATIVE);
}

task_work tl_work_of(const task *t) {
    switch (t->kernel) {
    case KERNEL_POTRF:
        return work_on_tile(t->potrf.a, (double)t->potrf.a.cols / 6, t->potrf.tf32);
    case KERNEL_PBTRF:
        return work_on_pattern(&t->pbtrf);
    case KERNEL_TRSM:
        return work_on_tile(t->trsm.b, (double)t->trsm.b.cols / 2, t->trsm.tf32);
    case KERNEL_HERK:
        return work_on_tile(t->herk.c, (double)t->herk.a.cols / 2, t->herk.tf32);
    case KERNEL_GRAM:
        return work_on(t->gram.c, (double)t->gram.a.cols / 2, TILE_NATIVE);
    case KERNEL_GEMM:
        return work_on(t->gemm.c, (double)t->gemm.a.cols,
                       t->gemm.tf32 == TF32_LOSSY ? TILE_TF32 : TILE_NATIVE);
    case KERNEL_SOLVE:
        return work_on(t->solve.b, (double)t->solve.b.rows / 2, TILE_NATIVE);
    case KERNEL_EMULATE:
        return work_on_split(&t->emulate, TILE_INT8);
    case KERNEL_MULTIPLY_PAIRS:
        return work_on_split(&t->emulate,
                             t->emulate.guard.data ? TILE_EITHER_PAIRS : TILE_TF32_PAIRS);
    default:
        return (task_work){0};
    }
}
