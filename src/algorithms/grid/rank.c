#include "algorithms/grid/rank.h"

#include <stdlib.h>

/* Of the rank with this number in the whole grid. */
static int place_of(const grid_rank *r, scope along, int rank) {
    int cols = r->comm.link->places[ALONG_COLS];
    return tl_as_given(&r->comm, along) == ALONG_ROWS ? rank / cols : rank % cols;
}

axis tl_indices_of(const grid_rank *r, scope along, int place, range span) {
    return tl_cyclic_indices(span, r->nb, place, r->comm.places[along]);
}

axis tl_own_indices(const grid_rank *r, scope along, range span) {
    return tl_indices_of(r, along, r->comm.place[along], span);
}

static void copy_pairs(grid_rank *r, held_matrix to, held_matrix from, bool lower) {
    graph *g = &r->job->graph;
    int device = to.device == TILE_DEVICE_HOST ? from.device : to.device;
    for (pairing p = {.pieces = {to.local, from.local}}; !g->status && tl_next_pair(&p);)
        if (device == TILE_DEVICE_HOST)
            tl_host_copy(g->devices ? r->job->staging->copier : NULL, p.blocks[0], p.blocks[1],
                         lower ? 0 : p.cols.length);
        else
            tl_submit(
                g, device, QUEUE_FACTOR,
                &(task){lower ? KERNEL_COPY_LOWER : KERNEL_COPY, p.blocks[0], .in = {p.blocks[1]}});
}

void tl_load_local(grid_rank *r, int device, view to, view from) {
    matrix source = tl_array(from, r->place);
    source.device = is_on_device(r->place) ? 0 : NO_DEVICE;
    if (r->place.backend != r->job->graph.workers[0]->backend)
        source.place = (location){0};
    tl_copy(r->job, tl_held_by(to, device), source, false);
}

void tl_copy_shared(grid_rank *r, held_matrix to, held_matrix from) {
    copy_pairs(r, to, from, false);
}

void tl_copy_shared_triangle(grid_rank *r, held_matrix to, held_matrix from, range panel) {
    for (range block = {0, panel.begin}; block.end < panel.end;) {
        block = (range){block.end, min64(panel.end, round_down(block.end, r->nb) + r->nb)};
        range below = {block.end, panel.end};
        copy_pairs(r, to, (held_matrix){tl_local_part(from.local, block, block), from.device},
                   true);
        copy_pairs(r, to, (held_matrix){tl_local_part(from.local, below, block), from.device},
                   false);
    }
}

bool tl_rank_open(grid_rank *r) {
    size_t ranks = (size_t)r->comm.places[WHOLE_GRID];
    bool opened = true;
    for (int i = 0; i < 2; i++) {
        matrix_message *msg = i ? &r->in : &r->out;
        msg->pieces = malloc(ranks * sizeof *msg->pieces);
        msg->packed.counts = malloc(ranks * sizeof(int));
        msg->packed.offsets = malloc(ranks * sizeof(int));
        opened &= msg->pieces && msg->packed.counts && msg->packed.offsets;
    }
    return opened;
}

void tl_rank_close(grid_rank *r) {
    for (int i = 0; i < 2; i++) {
        matrix_message *msg = i ? &r->in : &r->out;
        free(msg->pieces);
        free(msg->packed.counts);
        free(msg->packed.offsets);
    }
}

void tl_message_start(grid_rank *r, matrix_message *msg, view memory) {
    tl_await_view(&r->job->graph, memory);
    msg->packed.entries = view_packed(memory.data, r->a.local.entries.type, 0, 1);
    msg->count = 0;
}

local_matrix tl_message_add(const grid_rank *r, matrix_message *msg, axis rows, axis cols) {
    local_matrix piece = tl_local_like(r->a.local.entries, rows, cols);
    int64_t offset = msg->packed.entries.rows;
    msg->packed.entries.ld = msg->packed.entries.rows += piece.entries.rows * piece.entries.cols;
    piece.entries.data = msg->packed.entries.data + offset * element_size(piece.entries.type);
    msg->packed.offsets[msg->count] = (int)offset;
    msg->packed.counts[msg->count] = (int)(piece.entries.rows * piece.entries.cols);
    return msg->pieces[msg->count++] = piece;
}

int tl_gather_diagonal(grid_rank *r, held_matrix source, range panel, held_matrix block,
                       const view buffers[2]) {
    int ranks = r->comm.places[WHOLE_GRID], own = r->comm.place[WHOLE_GRID];
    int root = (int)(panel.begin / r->width % ranks);
    const range none = {0};
    tl_message_start(r, &r->out, buffers[0]);
    tl_message_start(r, &r->in, buffers[1]);
    for (int rank = 0; rank < ranks; rank++) {
        tl_message_add(r, &r->out, tl_own_indices(r, ALONG_ROWS, rank == root ? panel : none),
                       tl_own_indices(r, ALONG_COLS, panel));
        tl_message_add(
            r, &r->in,
            tl_indices_of(r, ALONG_ROWS, place_of(r, ALONG_ROWS, rank), own == root ? panel : none),
            tl_indices_of(r, ALONG_COLS, place_of(r, ALONG_COLS, rank), panel));
    }
    tl_copy_shared(r, tl_in_host_memory(r->out.pieces[root]), source);
    tl_communicate(&r->comm, &r->job->graph,
                   (collective){ALL_TO_ALL, WHOLE_GRID, r->out.packed, .received = r->in.packed});
    for (int rank = 0; rank < ranks && own == root; rank++)
        tl_copy_shared(r, block, tl_in_host_memory(r->in.pieces[rank]));
    return root;
}
