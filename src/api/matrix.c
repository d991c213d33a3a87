/* tile_matrix: its storage, and its factorization. */
#include "api/matrix.h"

#include "algorithms/potrf.h"
#include "api/fork.h"
#include "api/potrf.h"
#include "api/report.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static int64_t storage_bytes(view part) {
    return view_lines(part) * view_pitch(part);
}

static void free_parts(tile_matrix *m, selection *current) {
    for (int d = 0; d < m->team.count; d++)
        tl_worker_free(m->team.workers[d], current, storage_bytes(m->parts[d]), m->parts[d].data);
    m->team.count = 0;
}

/* Deals the matrix to `members`, if they can hold it and still have room to factor it. */
static bool deal(tile_matrix *m, turn *t, team members) {
    problem p = {m->shape, members.count, t->settings.nb, .math = t->settings.math};
    tiling tiles = tl_tiling(&p);
    members.count = p.devices = tiles.devices;
    if (members.count > 1)
        p.nb = tiles.nb;
    p.in_place = true;
    int64_t room = 0;
    plan workspace_plan;
    for (int d = 0; d < members.count; d++)
        m->parts[d] = tl_share_over(&tiles, d, 0, m->shape.cols, NULL);
    if (tl_team_room(&members, &t->selection, t->settings.device_memory, &room) ||
        !tl_plan(&workspace_plan, &p, room - storage_bytes(m->parts[0])))
        return false;
    m->team = members;
    m->nb = p.nb;
    for (int d = 0; d < members.count; d++)
        if (tl_worker_allocate(members.workers[d], &t->selection, storage_bytes(m->parts[d]),
                               &m->parts[d].data)) {
            free_parts(m, &t->selection);
            return false;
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
        team paying = tl_turn_team(&t, n, 0), all = tl_turn_team(&t, INT32_MAX, 0);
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
    view shape;
    int status = tl_check_shape((element)(letter - letters), layout, uplo, n, 3, &shape);
    if (status)
        return status;
    tile_matrix *m = malloc(sizeof *m);
    if (!m)
        return tl_fail(TILE_ERROR_MEMORY, "no host memory for a tile_matrix");
    *m = (tile_matrix){.context = tl_context(NULL),
                       .layout = layout,
                       .upper = shape.row_major != (layout == TILE_ROW_MAJOR),
                       .shape = shape};
    atomic_fetch_add(&m->context->references, 1);
    atomic_fetch_add(&m->context->matrices, 1);
    status = find_storage(m);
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

job tl_matrix_job(turn *t, const tile_matrix *m) {
    job j = tl_turn_job(t, m->team, m->shape);
    j.nb = m->nb;
    j.parts = m->parts;
    return j;
}

static int factor_on_devices(tile_matrix *m) {
    turn t;
    int status = tl_turn_begin(&t, m->context);
    if (status)
        return status;
    job j = tl_matrix_job(&t, m);
    tiled work;
    tl_job_begin(&work, &j);
    tl_potrf(&work);
    tl_report_job(&work);
    status = tl_turn_end_job(&t, &work, &j);
    tl_turn_end(&t);
    if (status && tl_job_started(&work))
        m->state = MATRIX_EMPTY;
    return status ? status : work.info;
}

int tile_matrix_potrf(tile_matrix *m) {
    if (!m)
        return tl_fail(-1, "matrix is NULL");
    if (m->state != MATRIX_FILLED)
        return tl_fail(TILE_ERROR_STATE, "the matrix %s: load or fill it first",
                       m->state == MATRIX_EMPTY ? "holds nothing" : "has been factored already");
    settings s;
    int status = tl_context_settings(m->context, &s);
    if (status)
        return status;
    tl_report_begin("potrf", m->shape);
    int info = m->shape.data ? tl_factor_host_array(m->context, &s, m->shape, (location){0})
                             : factor_on_devices(m);
    if (info >= 0)
        m->state = MATRIX_FACTORED;
    return tl_report_end(&s, info);
}
