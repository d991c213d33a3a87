/* tile_matrix: its storage. */
#include "api/matrix.h"

#include "api/fork.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void free_parts(tile_matrix *m, selection *current) {
    for (int d = 0; d < m->team.count; d++)
        tl_free(m->team.workers[d], current, &m->storage[d]);
    m->team.count = 0;
}

static int64_t least_workspace(const problem *p) {
    plan unused;
    int64_t bytes = ALIGNMENT;
    while (!tl_plan(&unused, p, bytes))
        bytes += bytes / 4;
    return bytes;
}

/* Deals the matrix to `members`, if they can hold it and still have room to work on any matrix. */
static bool deal(tile_matrix *m, turn *t, team members) {
    problem p = {m->shape, members.count, t->settings.nb, .math = t->settings.math,
                 .card = &members.workers[0]->card};
    tiling tiles = tl_tiling(&p);
    members.count = p.devices = tiles.devices;
    if (members.count > 1)
        p.nb = tiles.nb;
    p.in_place = true;
    int64_t *reserved = &m->context->reserved_for_matrices;
    int64_t room = 0, needed = max64(least_workspace(&p), m->context->matrices > 1 ? *reserved : 0);
    for (int d = 0; d < members.count; d++)
        m->parts[d] = tl_share_over(&tiles, d, 0, m->shape.cols, NULL);
    if (tl_team_room(&members, &t->selection, &t->settings, &room) ||
        room - view_storage(m->parts[0]) < needed)
        return false;
    *reserved = needed;
    m->team = members;
    m->tiling = tiles;
    for (int d = 0; d < members.count; d++) {
        m->storage[d] = (allocation){NULL, view_storage(m->parts[d]), t->settings.allocator};
        if (tl_allocate(members.workers[d], &t->selection, &m->storage[d])) {
            free_parts(m, &t->selection);
            return false;
        }
        m->parts[d].data = m->storage[d].data;
    }
    return true;
}

static int find_storage(tile_matrix *m) {
    int64_t n = m->shape.rows;
    if (n > 0 && n > INT64_MAX / 2 / element_size(m->shape.type) / n)
        return tl_fail(TILE_ERROR_MEMORY, "no memory holds a matrix of order %" PRId64, n);
    if (!tl_in_forked_child()) {
        turn t;
        int status = tl_turn_begin(&t, m->context);
        if (status)
            return status;
        team paying = tl_turn_team(&t, m->shape, NO_DEVICE), all = tl_turn_whole_team(&t);
        bool dealt = n > 0 && paying.count > 0 &&
                     (deal(m, &t, paying) || (all.count > paying.count && deal(m, &t, all)));
        tl_turn_end(&t);
        if (dealt)
            return 0;
    }
    m->shape.data = malloc((size_t)max64(1, view_bytes(m->shape)));
    if (!m->shape.data)
        return tl_fail(TILE_ERROR_MEMORY,
                       "neither the devices nor the host can hold a matrix of order %" PRId64, n);
    return 0;
}

int tile_matrix_create(tile_matrix **matrix, char precision, int layout, char uplo, int64_t n) {
    static const char letters[] = "sdcz";
    if (!matrix)
        return tl_fail(-1, "matrix is NULL");
    *matrix = NULL;
    const char *letter = precision ? strchr(letters, tolower((unsigned char)precision)) : NULL;
    if (!letter)
        return tl_fail(-2, "precision must be 's', 'd', 'c' or 'z'");
    call c;
    tl_call_start(&c, 2, (element)(letter - letters), layout, uplo, NULL);
    tl_take_order(&c, n);
    if (c.status)
        return c.status;
    tile_matrix *m = malloc(sizeof *m);
    if (!m)
        return tl_fail(TILE_ERROR_MEMORY, "no host memory for a tile_matrix");
    *m = (tile_matrix){.context = c.context, .layout = layout, .upper = c.upper, .shape = c.shape};
    atomic_fetch_add(&m->context->references, 1);
    atomic_fetch_add(&m->context->matrices, 1);
    int status = find_storage(m);
    if (status)
        tile_matrix_destroy(m);
    else
        *matrix = m;
    return status;
}

void tile_matrix_destroy(tile_matrix *m) {
    if (!m)
        return;
    /* No call is using the storage, so this needs no turn. */
    selection current = {0};
    if (!tl_in_forked_child())
        free_parts(m, &current);
    tl_selection_restore(&current);
    free(m->shape.data);
    atomic_fetch_sub(&m->context->matrices, 1);
    tl_context_unreference(m->context);
    free(m);
}

void tl_matrix_call(call *c, const tile_matrix *m) {
    tl_call_start(c, 0, m->shape.type, m->layout, m->upper ? 'U' : 'L', NULL);
    tl_take_order(c, m->shape.rows);
    c->argument = 1;
    c->context = m->context;
}

operand tl_matrix_part(const tile_matrix *m, int device) {
    const worker *w = m->team.workers[device];
    return (operand){m->parts[device], .place = {MEMORY_DEVICE, w->backend, w->ordinal}};
}

operand tl_matrix_operand(const tile_matrix *m) {
    operand o = m->team.count == 1 ? tl_matrix_part(m, 0) : (operand){.array = m->shape};
    o.triangle = o.settled = true;
    o.dealt = m->team.count > 1 ? m : NULL;
    return o;
}

job tl_matrix_job(turn *t, const tile_matrix *m) {
    job j = tl_turn_job(t, m->team, m->shape);
    /* With several devices the tile size fixes who owns what. */
    if (m->team.count > 1)
        j.nb = m->tiling.nb;
    j.parts = m->parts;
    return j;
}
