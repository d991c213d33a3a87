#include "distributed/rank.h"

#include "core/arena.h"
#include "matrix/copy.h"

axis tl_own_indices(const grid_rank *r, scope along, range span) {
    return tl_cyclic_indices(span, r->nb, r->comm.place[along], r->comm.places[along]);
}

/* A panel is whole blocks, or else narrower than one. */
int64_t tl_own_in_panel(const grid_rank *r, scope along) {
    return min64(r->width, ceil_div(r->width, r->nb * r->comm.places[along]) * r->nb);
}

range tl_grid_panel(const grid_rank *r, int64_t col) {
    return (range){col, min64(r->n, col + r->width)};
}

local_matrix tl_panel_in(const grid_rank *r, view memory, axis rows, range panel) {
    return tl_local_in(memory, r->device, rows, tl_every_index(panel));
}

view tl_reserve_view(job *j, view like, int64_t rows, int64_t cols) {
    view v = view_over(NULL, view_block(like, 0, 0, rows, cols), LINE_STEP);
    v.data = tl_workspace_at(j, 0, tl_reserve(j, view_storage(v)));
    return v;
}

void tl_load_local(grid_rank *r, int device, view to, view from) {
    matrix source = tl_array(from, r->place);
    source.device = r->a.device;
    if (r->place.backend != r->job->graph.workers[0]->backend)
        source.place = (location){0};
    tl_copy(r->job, tl_held_by(to, device), source, false);
}
