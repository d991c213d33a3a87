#include "workload.h"

#include <stdlib.h>

/* All of an operand, with a line for each line of each matrix. */
static trapezoid whole(const routine_call *c, operand_id which) {
    const view v = c->views[which];
    const int64_t lines = view_lines(v) * c->count;
    return (trapezoid){view_packed(v.data, v.type, v.ld, lines), lines};
}

static trapezoid overwritten(const routine_call *c, operand_id which) {
    return c->routine->batching ? whole(c, which) : written_part(c, which);
}

/* Pivots and a single log-determinant always go to the host. */
static place place_of(const routine_call *c, operand_id which, place where) {
    return content_of(c->routine, which) >= INFO && !c->routine->batching ? IN_HOST : where;
}

static char *reserve(buffer *b, place where, const routine_call *c, operand_id which) {
    return buffer_reserve(b, where, storage_of(c, which).rows + spare_bytes(c->views[which]));
}

/* Whether the last call's input serves the next one too. */
static bool is_reused(const routine_call *last, const routine_call *next, operand_id which) {
    const content what = content_of(next->routine, which);
    return last->routine && !last->routine->batching && !next->routine->batching &&
           content_of(last->routine, which) == what && !depends_on_width(what);
}

static void free_lists(routine_call *c) {
    for (list_id which = A_POINTERS; which < LISTS; which++) {
        free(c->lists[which]);
        c->lists[which] = NULL;
    }
}

void workload_choose(workload *w, const input *in, routine_call c) {
    bool fresh[OPERANDS + 1];
    for (int i = ORIGINAL; i >= A; i--) {
        const operand_id which = (operand_id)i;
        operand_buffers *b = &w->buffers[which];
        const content what = content_of(c.routine, which);
        if ((fresh[which] = !is_reused(&w->given, &c, which))) {
            buffer_free(&b->given, IN_HOST);
            memset(b->copied, 0, sizeof b->copied);
        }
        if (which == A && what == MATRIX)
            c.a.data = c.original.data;
        else if (what != ABSENT && !(c.views[which].data = reserve(&b->given, IN_HOST, &c, which)))
            die("no memory for the inputs of %s", c.routine->name);
    }
    if (fresh[ORIGINAL])
        write_original(&c, in, 1);
    if (fresh[A] && write_a(&c, run_tile, 1))
        die("%s needs a factor: %s", c.routine->name, tile_last_error());
    if (fresh[B])
        write_b(&c, 1);
    if (c.routine->prepare)
        c.routine->prepare(&c);

    /* Mixed sizes are uniform from 1 to n. Each has a whole matrix in its place, for cuSOLVER. */
    free(w->orders);
    c.orders = w->orders =
        c.routine->batching == MIXED_SIZES ? allocate(c.count, sizeof(int64_t)) : NULL;
    for (int64_t i = 0; w->orders && i < c.count; i++)
        w->orders[i] = 1 + (int64_t)(scramble((uint64_t)i) % (uint64_t)c.n);
    w->given = c;
    w->ratio = (double)NAN;
}

void workload_destroy(workload *w) {
    for (operand_buffers *b = w->buffers; b <= w->buffers + ORIGINAL; b++) {
        buffer_free(&b->given, IN_HOST);
        buffer_free(&b->fetched, IN_HOST);
        for (place where = IN_HOST; where < PLACES; where++) {
            buffer_free(&b->copies[where], where);
            buffer_free(&b->working[where], where);
        }
    }
    free_lists(&w->placed);
    free(w->orders);
}

/* Returns the data, or NULL if there is no room. */
static char *send_whole(const routine_call *given, operand_id which, buffer *b, place where) {
    view to = whole(given, which).v;
    if ((to.data = reserve(b, where, given, which)))
        send_to(where, to, whole(given, which));
    return to.data;
}

static char *unwritten_copy(workload *w, operand_id which, place where) {
    operand_buffers *b = &w->buffers[which];
    if (where == IN_HOST)
        return w->given.views[which].data;
    if (!b->copied[where])
        b->copied[where] = send_whole(&w->given, which, &b->copies[where], where) != NULL;
    return b->copied[where] ? b->copies[where].data : NULL;
}

/* A device array is restored from a copy on the device, if there is room for one. */
static char *working_copy(workload *w, operand_id which, place where) {
    operand_buffers *b = &w->buffers[which];
    const bool partly_restored = content_of(w->given.routine, which) == PARTIAL_FACTOR;
    char *data = partly_restored ? send_whole(&w->given, which, &b->working[where], where)
                                 : reserve(&b->working[where], where, &w->given, which);
    routine_call from = w->given;
    from.views[which].data = data && where == IN_DEVICE ? unwritten_copy(w, which, where) : NULL;
    b->restored_from = from.views[which].data ? overwritten(&from, which).v : (view){0};
    return data;
}

bool workload_place(workload *w, place where, bool leaves_a_on_host) {
    routine_call *c = &w->placed;
    free_lists(c);
    *c = w->given;
    for (operand_id which = A; which < OPERANDS; which++) {
        const place own = which == A && leaves_a_on_host ? IN_HOST : place_of(c, which, where);
        if (content_of(c->routine, which) != ABSENT &&
            !(c->views[which].data =
                  (writes(c->routine, which) ? working_copy : unwritten_copy)(w, which, own)))
            return false;
    }
    for (list_id which = A_POINTERS; which < LISTS && c->orders; which++)
        c->lists[which] = list_of(c, which).data;
    return true;
}

void workload_restore(workload *w, place where) {
    routine_call *c = &w->placed;
    for (int i = X; i >= A; i--) {
        const operand_id which = (operand_id)i;
        if (!writes(c->routine, which))
            continue;
        if (w->buffers[which].restored_from.data)
            gpu()->copy(overwritten(c, which).v, w->buffers[which].restored_from);
        else
            send_to(place_of(c, which, where), overwritten(c, which).v,
                    overwritten(&w->given, which));
    }
    c->value = (double)NAN;
    c->rank = -1;
}

/* A result that repeats every bit of the last one has its ratio too. */
double workload_ratio(workload *w, place where) {
    routine_call result = w->placed;
    bool changed = isnan(w->ratio) || !isnan(result.value) || result.rank >= 0;
    for (operand_id which = A; which < OPERANDS; which++) {
        result.views[which] = w->given.views[which];
        if (!writes(result.routine, which))
            continue;
        if (!(result.views[which].data =
                  reserve(&w->buffers[which].fetched, IN_HOST, &result, which)))
            die("no memory to check the result in");
        changed |= fetch_from(place_of(&result, which, where), overwritten(&result, which).v,
                              overwritten(&w->placed, which));
    }
    if (changed)
        w->ratio = ratio_of(&w->given, &result);
    return w->ratio;
}
