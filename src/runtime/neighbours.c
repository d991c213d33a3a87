#include "runtime/neighbours.h"

#include "core/arena.h"

#include <string.h>

/* An outbox starts with a mark for each rank, which that rank sets once it can read the rest. */
static int64_t marks_bytes(const communicator *c) {
    return round_up(c->places[WHOLE_GRID], ALIGNMENT);
}

static void map_outboxes(communicator *c, neighbour all[], shared_block others[MOST_NEIGHBOURS]) {
    const int own = c->place[WHOLE_GRID];
    int count = 0;
    for (int peer = 0; peer < c->places[WHOLE_GRID] && count < MOST_NEIGHBOURS; peer++) {
        if (peer == own || all[peer].node != c->link->node || !all[peer].name.bytes)
            continue;
        shared_block *block = &others[count++];
        tl_map_shared(block, c->graph, all[peer].name);
        if (block->data) {
            block->data[own] = 1;
            all[peer].outbox = block->data + marks_bytes(c);
            c->neighbours++;
        }
    }
    while (count < MOST_NEIGHBOURS)
        tl_release_shared(&others[count++]);
}

char *tl_connect_neighbours(communicator *c, neighbour all[], staging *kept, int64_t bytes) {
    const int ranks = c->places[WHOLE_GRID];
    neighbour *own = &all[c->place[WHOLE_GRID]];
    char *marks = NULL;
    own->node = c->link->node;
    if (kept && c->link->node_size > 1) {
        tl_make_shared(&kept->outbox, c->graph, marks_bytes(c) + bytes);
        own->name = kept->outbox.name;
        marks = kept->outbox.data;
    }
    if (marks)
        memset(marks, 0, (size_t)ranks);
    if (tl_maximum_in_place(c, &all->node, ranks * (int64_t)(sizeof *all / sizeof(int64_t))))
        return NULL;
    if (kept)
        map_outboxes(c, all, kept->outboxes_of_others);
    if (tl_maximum(c, &(int64_t){0}, 1) || !marks)
        return NULL;
    for (int peer = 0; peer < ranks; peer++)
        all[peer].reads_ours = marks[peer];
    return marks + marks_bytes(c);
}
