#include "algorithms/inverse.h"

#include "blas/herk.h"
#include "blas/triangular.h"
#include "core/tuning.h"
#include "host/blas.h"

/* The recursion's large operations start in the other bulk queue. */
static const queue_id tile_queue = (queue_id)(QUEUE_BULK + 1);

/* Solves X T = I, as LAPACK does, so that the same residual is the small one. */
static void invert_tile(job *j, view l, int device, bool unit) {
    view x = tl_on_device_at(j, tl_tile_buffer(j, tile_queue), l, device).shape;
    int64_t skipped = unit, order = l.rows - skipped;
    const task steps[] = {
        {KERNEL_ADD, .add = {x, .alpha = {1, 0}, .overwrite = true, .unit = true}},
        {KERNEL_SOLVE,
         .solve = {view_transpose(x), view_transpose(l), .upper = true, .unit = unit}},
        {KERNEL_COPY_LOWER, .copy_lower = {.to = view_block(l, skipped, 0, order, order),
                                           .from = view_block(x, skipped, 0, order, order)}}};
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
        tl_submit(&j->graph, device, tile_queue, &steps[i]);
}

/* Each sum runs up its column and ends on the diagonal entry, which is often the largest by far.
 * Starting there would round every other term at that entry's size. */
static void square_tile(job *j, matrix l, int device) {
    matrix full = tl_on_device_at(j, tl_buffer(j, tl_left_buffer(tile_queue, 0)), l.shape, device);
    tl_submit(
        &j->graph, device, tile_queue,
        &(task){KERNEL_ADD,
                .add = {full.shape, tl_view(l), {1, 0}, TAKE_UPSIDE_DOWN, .overwrite = true}});
    if (l.shape.rows <= LARGEST_SQUARE_BY_GRAM)
        tl_submit(&j->graph, device, tile_queue,
                  &(task){KERNEL_GRAM, .gram = {tl_view(l), view_adjoint(full.shape), 1, 0}});
    else
        tl_product(j, (product){l, tl_adjoint(full), full, 1, .overwrite = true, .hermitian = true,
                                .queue = tile_queue});
}

/* NOLINTBEGIN(misc-no-recursion): each call halves the order. */

static void take_steps(job *j, matrix l, int64_t first, const void *steps);

static void take_step(job *j, matrix l, inverse_steps step) {
    range head = {0, tl_split_point(l, j->plan.nb)}, tail = {head.end, l.shape.rows};
    if (head.end >= l.shape.rows) {
        if (l.shape.rows <= LARGEST_SMALL_INVERSE)
            tl_submit(&j->graph, tl_sole_device(l), tile_queue,
                      &(task){step.invert ? KERNEL_TRTRI : KERNEL_LAUUM,
                              .trtri = {tl_view(l), step.unit}});
        else if (step.invert)
            invert_tile(j, tl_view(l), tl_sole_device(l), step.unit);
        else
            square_tile(j, l, tl_sole_device(l));
        return;
    }
    matrix top = tl_submatrix(l, head, head), corner = tl_submatrix(l, tail, head),
           bottom = tl_submatrix(l, tail, tail);
    if (step.invert) {
        /* X21 = -X22 L21 L11^-1. A product with X11 in place of the solve would not be stable. */
        take_steps(j, bottom, 0, &step);
        tl_trmm(j, (triangle){tl_graded(bottom, GRADED_COLUMNS), false, step.unit}, corner, true);
        tl_trsm(j, (triangle){tl_transpose(tl_graded(top, GRADED_ROWS)), true, step.unit},
                tl_transpose(corner), j->plan.nb);
        take_steps(j, top, 0, &step);
    } else {
        /* A11 = L11^H L11 + L21^H L21, and A21 = L22^H L21 */
        take_steps(j, top, 0, &step);
        tl_gemmt(j, top, 1, tl_adjoint(corner), tl_adjoint(corner));
        tl_trmm(j, (triangle){tl_adjoint(bottom), true, false}, corner, false);
        take_steps(j, bottom, 0, &step);
    }
}

/* The result's last columns depend on L's last alone, so it is an operation by windows, though only
 * a whole triangle can go through one. */
static void take_steps(job *j, matrix l, int64_t first, const void *steps) {
    const inverse_steps *s = steps;
    (void)first;
    if (j->graph.status)
        return;
    if (!tl_is_resident(j, l) && tl_fits_window(j, l)) {
        tl_by_windows(j, l, READS_RESULT | LOWER_RESULT, take_steps, s);
        return;
    }
    if (s->invert && j->plan.devices)
        take_step(j, l, (inverse_steps){.invert = true, .unit = s->unit});
    else if (s->invert)
        tl_host_trtri(l.shape, s->unit);
    if (s->square && j->plan.devices)
        take_step(j, l, (inverse_steps){.square = true});
    else if (s->square)
        tl_host_lauum(l.shape);
}

/* NOLINTEND(misc-no-recursion) */

static int64_t plan_inverse(job *j, const matrix m[], void *steps, int64_t budget) {
    int64_t n = m[0].shape.rows, bytes = 0;
    (void)steps;
    for (bool again = j->plan.devices > 0; again; j->plan.devices = again ? 1 : j->plan.devices) {
        tl_distribute(j, m[0], tl_tile_size(j, m[0]));
        if (j->settings->nb == AUTOMATIC)
            j->plan.nb = min64(TILE_OF_LARGE, max64(1, n));
        tl_plan_scratch(j, n, n, budget);
        /* Each bulk queue takes half the columns of half the matrix. */
        bytes = tl_plan_operations(
            j, m[0], min64(n, max64(n / 4, FEWEST_SHARED_TILES * j->plan.nb)), NEEDS_TILES, budget);
        j->plan.out_of_core = !tl_is_resident(j, m[0]) && !tl_fits_window(j, m[0]);
        /* A device array that cannot be copied whole is better off on its own device. */
        again = (j->plan.out_of_core || bytes > budget) && is_on_device(m[0].place) &&
                m[0].parts < j->plan.devices;
    }
    j->plan.serial = j->plan.devices == 1 && m[0].device != NO_DEVICE && n <= j->plan.nb;
    return bytes + tl_plan_emulated_quarters(j, m[0].shape, budget - bytes);
}

static void run_inverse(job *j, const matrix m[], void *steps) {
    const inverse_steps *s = steps;
    tl_report_first_zero(j, m[0], s->unit);
    j->spoiled = tl_is_resident(j, m[0]);
    if (m[0].shape.rows)
        take_steps(j, m[0], 0, s);
}

const algorithm tl_inverse_algorithm = {plan_inverse, run_inverse, NULL};
