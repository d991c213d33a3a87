#include "algorithms/grid/rank.h"

#include "core/arena.h"
#include "matrix/copy.h"

axis tl_indices_of(const grid_rank *r, scope along, int place, range span) {
    return tl_cyclic_indices(span, r->nb, place, r->comm.places[along]);
}

axis tl_own_indices(const grid_rank *r, scope along, range span) {
    return tl_indices_of(r, along, r->comm.place[along], span);
}

range tl_grid_panel(const grid_rank *r, int64_t col) {
    return (range){col, min64(r->n, col + r->width)};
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

int tl_gather_diagonal(grid_rank *r, local_matrix source, range panel, local_matrix *block) {
    communicator *c = &r->comm;
    matrix_message *out = &r->diagonal_out, *in = &r->diagonal_in;
    int cols = c->link->places[ALONG_COLS],
        root = (int)(panel.begin / r->width % c->places[WHOLE_GRID]);
    const range none = {0}, arriving = root == c->place[WHOLE_GRID] ? panel : none;
    tl_message_start(r->job, out, r->a.entries);
    tl_message_start(r->job, in, r->a.entries);
    for (int rank = 0; rank < c->places[WHOLE_GRID]; rank++) {
        const int place[] = {rank / cols, rank % cols};
        tl_message_add(out, tl_own_indices(r, ALONG_ROWS, rank == root ? panel : none),
                       tl_own_indices(r, ALONG_COLS, panel));
        tl_message_add(in, tl_indices_of(r, ALONG_ROWS, place[c->transposed], arriving),
                       tl_indices_of(r, ALONG_COLS, place[!c->transposed], panel));
    }
    tl_copy_common(r->job, out->pieces[root], source);
    tl_communicate(c, &r->job->graph,
                   (collective){ALL_TO_ALL, WHOLE_GRID, out->packed, .received = in->packed});
    *block = tl_local_in(r->diagonal, r->device, tl_every_index(panel), panel);
    tl_unpack(r->job, *block, in, -1);
    return root;
}
