/* The arithmetic on a front, and the queues that it goes in. A factorization's next diagonal block
 * has a queue to itself, and so is factored while the rest of the update runs. */
#include "blas/front.h"

#include "blas/tile.h"

static view block(const front *f, range rows, range cols) {
    return tl_rectangle(&f->dense, rows, cols);
}

static void submit(const front *f, queue_id queue, const task *work) {
    tl_submit(&f->job->graph, 0, queue, work);
}

/* Loads the panels from `col` on until it has those before `end`, and returns where they end. */
static int64_t load_until(front *f, int64_t kept, int64_t col, int64_t end) {
    while (col < end && !f->job->graph.status) {
        const front_panel next = tl_front_panel_at(f, col);
        tl_load_panel(f, &next, (range){kept, col});
        col = next.cols.end;
    }
    return col;
}

void tl_start_front_factor(front *f) {
    job *j = f->job;
    const pattern *p = &f->dense.pattern;
    const int64_t bytes = (j->async_info ? 1 : INFO_WORDS) * (int64_t)sizeof(int);
    f->infos = j->async_info      ? j->async_info
               : j->graph.devices ? (void *)tl_workspace_at(j, 0, tl_reserve(j, bytes))
                                  : tl_host_workspace(j, bytes);
    submit(f, QUEUE_FACTOR, &(task){KERNEL_ZERO, .zero = view_of_bytes(f->infos, bytes)});
    load_until(f, p->n, p->n, pattern_order(p));
}

static void load_through(front *f, const front_panel *p, int64_t end) {
    f->loaded = load_until(f, p->cols.begin, f->loaded, min64(end, f->dense.pattern.n));
}

void tl_front_potrf(front *f, const front_panel *p) {
    load_through(f, p, p->cols.end);
    tl_tile_potrf(f->job, 0, QUEUE_FACTOR, block(f, p->cols, p->cols), tl_front_info(f),
                  p->cols.begin);
}

/* The rows below a panel, in the three pieces that have queues of their own. */
typedef struct {
    range next, later, border;
    range depth; /* the panel's columns that reach the first two */
} pieces;

static range from_on(range r, int64_t index) {
    return (range){min64(r.end, max64(r.begin, index)), r.end};
}

static pieces pieces_of(const front *f, const front_panel *p) {
    const range near = from_on(p->below[0], f->resumed);
    const int64_t cut =
        range_length(near) ? min64(near.end, tl_front_panel_at(f, near.begin).cols.end) : near.end;
    return (pieces){{near.begin, cut},
                    {cut, near.end},
                    from_on(p->below[1], f->resumed),
                    from_on(p->cols, pattern_first(&f->dense.pattern, near.begin))};
}

static void solve(const front *f, queue_id queue, range rows, range cols) {
    tl_tile_trsm(f->job, 0, queue, block(f, cols, cols), block(f, rows, cols));
}

void tl_front_trsm(front *f, const front_panel *p) {
    const pieces r = pieces_of(f, p);
    solve(f, QUEUE_FACTOR, r.next, r.depth);
    solve(f, QUEUE_SOLVE, r.later, r.depth);
    solve(f, QUEUE_DIAGONAL, r.border, p->cols);
}

/* A(rows, cols) -= L(rows, k) L(cols, k)^H */
static void subtract(const front *f, queue_id queue, range rows, range cols, range k) {
    const view c = block(f, rows, cols), a = block(f, rows, k);
    if (!range_length(k))
        return;
    if (rows.begin != cols.begin)
        submit(f, queue, &(task){KERNEL_GEMM, .gemm = {c, a, block(f, cols, k), .alpha = -1}});
    else if (queue == QUEUE_FACTOR)
        submit(f, queue, &(task){KERNEL_HERK, .herk = {c, .a = a}});
    else
        submit(f, queue, &(task){KERNEL_GRAM, .gram = {c, a, -1, 1}});
}

void tl_front_herk(front *f, const front_panel *p) {
    const pieces r = pieces_of(f, p);
    load_through(f, p, p->below[0].end);
    subtract(f, QUEUE_FACTOR, r.next, r.next, r.depth);
    subtract(f, QUEUE_SOLVE, r.later, r.next, r.depth);
    subtract(f, QUEUE_BULK, r.later, r.later, r.depth);
    subtract(f, QUEUE_DIAGONAL, r.border, (range){r.next.begin, r.later.end}, r.depth);
    subtract(f, tl_bulk(1), r.border, r.border, p->cols);
}

void tl_start_with_half_identity(front *f, const front_panel *p) {
    tl_slide_front(f, p->cols, p->below[0]);
    submit(f, QUEUE_LOAD,
           &(task){KERNEL_ADD, .add = {block(f, p->cols, p->cols), .alpha = {0.5, 0},
                                       .overwrite = true, .unit = true}});
}

void tl_add_upper_to_lower(front *f, const front_panel *p) {
    const view square = block(f, p->cols, p->cols);
    submit(f, QUEUE_BULK,
           &(task){KERNEL_ADD, .add = {square, view_adjoint(square), ONE, TAKE_HERMITIAN}});
}

void tl_mirror_panel(front *f, const front_panel *p) {
    const range near = p->below[0];
    submit(
        f, tl_bulk(1),
        &(task){KERNEL_ADD, .add = {block(f, p->cols, near), view_adjoint(block(f, near, p->cols)),
                                    ONE, .overwrite = true}});
    tl_mirror(f->job, 0, QUEUE_BULK, block(f, p->cols, p->cols));
}
