/* Factors wide blocks in a device array. BLAS's products are faster than the tile kernel's, so they
 * subtract the earlier columns, in the caller's arrays. PBTRF then only factors a dense panel.
 *
 * The products read the factor from the copy that PBTRF leaves in the front, where its lines are
 * aligned. The front has room for two block columns, which take turns:
 *
 *     | D |     | D |     the block on the diagonal, and a gap
 *     | E |     | E |     the block below it
 *     | F |     | F |     the border, in the same tiles as E's last rows
 */
#include "blas/front.h"

#include "blas/blocking.h"
#include "core/arena.h"

static int64_t top_of_below(const pattern *p) {
    return round_up(p->block, LINE_STEP);
}

static view block_column(const front *f, char *data) {
    const pattern *p = &f->dense.pattern;
    const view like = {.rows = top_of_below(p) + p->block + p->border,
                       .cols = p->block,
                       .type = f->dense.type,
                       .row_major = f->dense.layout == BY_ROWS};
    return view_over(data, like, LINE_STEP);
}

static int64_t block_column_bytes(const front *f) {
    return round_up(view_storage(block_column(f, NULL)), ALIGNMENT);
}

int64_t tl_wide_blocks_bytes(const front *f) {
    return 2 * block_column_bytes(f);
}

/* The rows of D, E and F in a column. */
static void rows_of_parts(const pattern *p, int64_t col, range rows[PART_TIP]) {
    const range one = {col, col + 1};
    rows[PART_DIAGONAL] = (range){round_down(col, p->block), pattern_block_end(p, col)};
    rows[PART_BELOW] = (range){pattern_block_end(p, col), pattern_reach(p, one)};
    rows[PART_BORDER] = pattern_border(p, one);
}

envelope tl_front_at_block(const front *f, int64_t col) {
    const pattern *p = &f->dense.pattern;
    const view room = block_column(f, f->band + col / p->block % 2 * block_column_bytes(f));
    range rows[PART_TIP];
    rows_of_parts(p, col, rows);
    const int64_t tops[] = {0, top_of_below(p), top_of_below(p) + range_length(rows[PART_BELOW])};
    envelope copy = f->dense;
    for (int part = 0; part < PART_TIP; part++)
        copy.parts[part] = lattice_at(room.data, room.row_major, room.ld,
                                      rows[part].begin - tops[part], rows[PART_DIAGONAL].begin);
    return copy;
}

/* A(j:, j) -= L(j:, k) L(j, k)^H, for columns k of one block. The products from the panel's own
 * block are on the critical path, and those from the block before fill the gaps in it. */
static void subtract_columns(const front *f, range j, range k) {
    const pattern *p = &f->dense.pattern;
    const envelope l = tl_front_at_block(f, k.begin);
    const bool own = j.begin < pattern_block_end(p, k.begin);
    const view top = tl_rectangle(&l, j, k);
    range rows[PART_TIP];
    rows_of_parts(p, j.begin, rows);
    rows[PART_DIAGONAL].begin = j.end;
    tl_submit(&f->job->graph, 0, own ? QUEUE_DIAGONAL : tl_bulk(0),
              &(task){KERNEL_GRAM, .gram = {tl_rectangle(f->stored, j, j), top, -1, 1}});
    const queue_id queues[] = {own ? QUEUE_SOLVE : tl_bulk(1), QUEUE_FACTOR, QUEUE_SOLVE};
    for (int part = 0; part < PART_TIP; part++)
        if (own || part != PART_BELOW)
            tl_submit(
                &f->job->graph, 0, queues[part],
                &(task){KERNEL_GEMM, .gemm = {tl_rectangle(f->stored, rows[part], j),
                                              tl_rectangle(&l, rows[part], k), top, .alpha = -1}});
}

/* To the kernel, the panel is part of a band that ends with its block, and whose border is E and F.
 * So in the stored arrays F's rows are numbered on from E's. */
static void factor_panel(const front *f, range j) {
    const pattern *p = &f->dense.pattern;
    range rows[PART_TIP];
    rows_of_parts(p, j.begin, rows);
    rows[PART_DIAGONAL].begin = j.begin;
    const range own = rows[PART_DIAGONAL], below = rows[PART_BELOW];
    const view border = tl_rectangle(&f->dense, (range){below.begin, below.end + p->border}, j);
    pbtrf_args work = {tl_rectangle(&f->dense, own, j),
                       border,
                       {own.end, range_length(own) - 1, .border = border.rows},
                       {j.begin, j.begin},
                       j,
                       f->plan.step,
                       tl_front_info(f),
                       .stored = tl_stored_for_kernel(f->stored)};
    lattice *moved = &work.stored.parts[PART_BORDER];
    moved->origin += (p->n - below.end) * moved->row_step;
    work.stored.shape.n = below.end;
    for (int part = 0; part < PART_TIP; part++)
        work.after[part] = tl_rectangle(f->stored, rows[part], j);
    tl_submit(&f->job->graph, 0, QUEUE_FACTOR, &(task){KERNEL_PBTRF, .pbtrf = work});
}

void tl_factor_in_wide_block(const front *f, range cols) {
    const pattern *p = &f->dense.pattern;
    for (int64_t first = pattern_first(p, cols.begin); first < cols.begin; first += p->block) {
        const int64_t count = min64(p->block, cols.begin - first);
        for (range k = {0}; k.end < count;) {
            k = (range){k.end, tl_end_of_sum((range){k.end, count}, FIRST_SUM)};
            subtract_columns(f, cols, (range){first + k.begin, first + k.end});
        }
    }
    factor_panel(f, cols);
}
