#include "driver/driver.h"

#include "core/tuning.h"
#include "driver/fork.h"
#include "driver/report.h"
#include "driver/run.h"

#include <limits.h>

bool tl_is_large(const call *c, int64_t n) {
    return n > 0 && n >= (c->settings.min_n == AUTOMATIC ? CROSSOVER : c->settings.min_n);
}

/* Returns 0 if the host may stand in for devices that failed with `status`, or else that error. */
static int may_fall_back(const call *c, int status) {
    if (c->settings.fallback || c->written)
        return 0;
    return tl_fail(status, "%s, and TILE_FALLBACK forbids the host", tile_last_error());
}

/* Why the host should compute, as far as is known without the lock, which costs a small call. */
static host_reason why_host_at_once(const call *c, const request *r) {
    if (is_on_device(r->operands[0].place))
        return (host_reason){0};
    if (r->algorithm->why_host) {
        const matrix m[] = {tl_matrix_of(r->operands[0], NULL), tl_matrix_of(r->operands[1], NULL)};
        const char *reason = r->algorithm->why_host(&c->settings, m);
        if (reason)
            return tl_host_is_faster(reason);
    }
    int64_t n = r->operands[0].array.rows;
    if (r->any_size ? !n : !tl_is_large(c, n))
        return tl_host_is_faster("n is below TILE_MIN_N");
    return c->settings.devices.named && !c->settings.devices.count ? tl_host_is_named()
                                                                   : (host_reason){0};
}

/* Chooses the devices, and sets `why_host` if the host is the better choice. */
static device_set choose_devices(const call *c, const request *r, context_lock *l,
                                 host_reason *why_host) {
    const operand *leader = &r->operands[0];
    if (tl_is_kept_on_devices(*leader))
        return leader->storage->devices;
    view size = r->every_device ? view_packed(NULL, leader->array.type, INT32_MAX, INT32_MAX)
                                : leader->array;
    device_set t = tl_devices_for(l, size, leader->place,
                                  is_on_device(leader->place) ? (node_place){0} : c->on_grid);
    if (is_on_device(leader->place))
        return t;
    if (!r->any_size)
        *why_host = tl_host_is_faster(tl_why_host_is_faster(&l->settings, &t, leader->array));
    return t;
}

/* Runs the request on devices and returns the status, or sets `why_host` if none is to be tried. */
static int try_devices(call *c, const request *r, job *j, host_reason *why_host) {
    bool in_host_memory = !is_on_device(r->operands[0].place);
    context_lock l;
    int status = tl_lock(&l, c->context);
    if (status) {
        *why_host = (host_reason){tl_in_forked_child() ? TILE_HOST_FORKED : TILE_HOST_CONTEXT_BUSY,
                                  tile_last_error()};
        return in_host_memory ? may_fall_back(c, status) : status;
    }
    if (in_host_memory && l.why_no_device.kind) {
        *why_host = l.why_no_device;
        status = c->settings.fallback
                     ? 0
                     : may_fall_back(c, tl_fail(TILE_ERROR_DEVICE, "%s", why_host->text));
    } else {
        device_set t = choose_devices(c, r, &l, why_host);
        status = why_host->kind ? 0 : tl_run_on_devices(c, r, t, &l.selection, j);
    }
    if (status == TILE_ERROR_DEVICE && !why_host->kind)
        tl_close_devices(&l);
    tl_unlock(&l);
    return status;
}

static bool has_progress(const job *j) {
    return j->done.factor.panel.end || j->done.operations || j->done.columns;
}

/* Makes `j`, which ended with `status`, the host's job. Returns 0 if the host is to run it. */
static int take_over(call *c, const request *r, job *j, int status) {
    if (j->collective || (j->spoiled && tl_started(j)))
        return tl_data_lost(status);
    bool allowed = status == TILE_ERROR_MEMORY
                       ? r->fallback != FALL_BACK_NEVER
                       : status == TILE_ERROR_DEVICE && r->fallback == FALL_BACK_ALWAYS;
    if (!allowed)
        return status;
    c->written |= has_progress(j);
    if (may_fall_back(c, status))
        return status;
    if (c->reported && (status == TILE_ERROR_DEVICE || tl_started(j)))
        atomic_fetch_add(&c->context->counts[HOST_COUNTERS].of[TILE_COUNT_RECOVERIES], 1);
    *j = has_progress(j)
             ? (job){.tuning = j->tuning, .plan = j->plan, .done = j->done, .resuming = true}
             : (job){0};
    return 0;
}

static bool holds_entries(operand o) {
    return o.array.data || o.storage;
}

typedef bool copy_rule(const request *r, operand o);
typedef int runner(call *c, const request *r, job *j);

/* Runs the request with copies in host memory of the operands that `needs_copy` picks. */
static int with_host_copies(call *c, const request *r, job *j, copy_rule *needs_copy,
                            runner *next) {
    request copied = *r;
    int result = 0;
    for (int i = 0; i < MOST_OPERANDS && !result; i++)
        if (holds_entries(r->operands[i]) && needs_copy(r, r->operands[i]))
            result = tl_copy_to_host(r->operands[i], &copied.operands[i]);
    if (!result)
        result = next(c, &copied, j);
    for (int i = 0; i < MOST_OPERANDS; i++) {
        int status = tl_write_back(r->operands[i], copied.operands[i],
                                   r->operands[i].written && result >= 0);
        result = status ? status : result;
    }
    return result;
}

static bool is_beyond_blas(const request *r, operand o) {
    (void)r;
    return is_on_device(o.place) || o.array.ld > INT_MAX;
}

static int on_host(call *c, const request *r, job *j) {
    int status = tl_run_on_host(c, r, j);
    return status ? status : j->info;
}

static int on_devices_or_host(call *c, const request *r, job *j) {
    host_reason why_host = why_host_at_once(c, r);
    int status = why_host.kind ? 0 : try_devices(c, r, j, &why_host);
    if (why_host.kind ? status : !status || j->done.info)
        return why_host.kind ? status : j->info;
    if (status)
        why_host = (host_reason){status == TILE_ERROR_MEMORY ? TILE_HOST_NO_MEMORY
                                                             : TILE_HOST_DEVICE_FAILED,
                                 tile_last_error()};
    if (status && (status = take_over(c, r, j, status)))
        return status;
    if (c->reported)
        tl_report_host(c->context, why_host);
    bool resuming = j->resuming;
    int result = with_host_copies(c, r, j, is_beyond_blas, on_host);
    return result < 0 && resuming ? tl_data_lost(result) : result;
}

static bool is_distributed_alike(const storage *a, const storage *b) {
    bool alike = a->devices.count == b->devices.count &&
                 (a->devices.count == 1 || (a->entries.block == b->entries.block &&
                                            deals_are_equal(&a->entries.deal, &b->entries.deal)));
    for (int d = 0; alike && d < a->devices.count; d++)
        alike = a->devices.workers[d] == b->devices.workers[d];
    return alike;
}

/* Whether the job's devices, which are its first operand's, cannot work on `o` where it is. */
static bool is_out_of_reach(const request *r, operand o) {
    const operand *leader = &r->operands[0];
    const int64_t width = o.storage ? tl_matrix_of(o, NULL).strips.width : 0;
    if (r->cut_alike && width && width != tl_matrix_of(*leader, NULL).strips.width)
        return true;
    if (!is_on_device(o.place))
        return false;
    if (o.storage)
        return !leader->storage || !is_distributed_alike(o.storage, leader->storage);
    return tl_is_kept_on_devices(*leader)
               ? tl_holder(&leader->storage->devices, o.place) == NO_DEVICE
               : !is_same_device(leader->place, o.place);
}

int tl_run(call *c, const request *r) {
    if (c->order)
        return tl_run_in_order(c, r);
    request placed = *r;
    job j = {0};
    int status = holds_entries(r->operands[0]) ? tl_demote_if_oversized(&placed.operands[0]) : 0;
    int result =
        status ? status : with_host_copies(c, &placed, &j, is_out_of_reach, on_devices_or_host);
    return result > 0 ? (int)r->info_offset + result : result;
}

int tl_run_steps(call *c, const request steps[], int count) {
    int result = 0;
    for (int i = 0; i < count && !result; i++) {
        result = tl_run(c, &steps[i]);
        c->written |= !result;
    }
    return result;
}
