#include "timeline.h"

#include "support.h"

#include <stdlib.h>

enum { MOST_QUEUES = 128, MOST_WAITS = 64 };

typedef struct {
    demand_of_task work;
    double submitted, ended, remote[MAX_DEVICES], remote_bytes;
    task_id waits[MOST_WAITS], next;
    int wait_count;
} entry;

/* A queue, and the state of the task at its head. */
typedef struct {
    task_id head, last;
    entry coming; /* it collects the waits */
    lane where;
    bool started;
    double start, left, speed; /* the share of its work that is left, and that it does a second */
} queue_state;

static link_model links;
static entry *tasks;
static task_id task_count;
static queue_state queues[MOST_QUEUES];
static int queue_count;
static double now;

void timeline_start(link_model given) {
    links = given;
    task_count = queue_count = 0;
    now = 0;
}

queue_number timeline_queue(lane where) {
    if (queue_count + 1 == MOST_QUEUES)
        die("more than %d queues", MOST_QUEUES);
    queues[++queue_count] = (queue_state){.where = where};
    return queue_count;
}

static bool has_ended(task_id t) {
    return !t || tasks[t].ended < (double)INFINITY;
}

void timeline_wait(queue_number queue, task_id other) {
    entry *coming = &queues[queue].coming;
    if (coming->wait_count == MOST_WAITS)
        die("a task waits for more than %d others", MOST_WAITS);
    if (!has_ended(other))
        coming->waits[coming->wait_count++] = other;
}

void timeline_submit(queue_number queue, double when, demand_of_task work,
                     const double remote[MAX_DEVICES]) {
    queue_state *q = &queues[queue];
    const task_id t = ++task_count;
    if (!(t & (t - 1)) && !(tasks = realloc(tasks, 2 * (size_t)t * sizeof *tasks)))
        die("no memory for the tasks");
    entry *e = &tasks[t];
    *e = q->coming;
    e->work = work;
    e->submitted = when;
    e->ended = INFINITY;
    for (int d = 0; d < MAX_DEVICES; d++)
        e->remote_bytes += e->remote[d] = remote[d];
    *(q->head ? &tasks[q->last].next : &q->head) = t;
    q->last = t;
    q->coming = (entry){0};
}

task_id timeline_last(queue_number queue) {
    return queues[queue].last;
}

static bool is_running(const queue_state *q) {
    return q->started && q->start <= now;
}

static bool takes_copy_engine(const entry *e) {
    return e->work.kind == COST_COPY && e->remote_bytes > 0;
}

/* An urgent kernel waits for a block of a running product to end, which is half done on average. */
static double wait_for_room(const queue_state *q) {
    double longest = 0;
    for (const queue_state *other = queues + 1; other <= queues + queue_count; other++)
        if (other->where.device == q->where.device && is_running(other)) {
            const demand_of_task *w = &tasks[other->head].work;
            if (w->kind == COST_GEMM && w->width >= q->where.multiprocessors)
                longest = fmax(longest, w->amount / w->width / measured_costs[COST_GEMM].rate);
        }
    return longest / 2;
}

static void start_if_ready(queue_state *q) {
    entry *e = &tasks[q->head];
    while (e->wait_count && has_ended(e->waits[e->wait_count - 1]))
        e->wait_count--;
    if (e->wait_count || e->submitted > now)
        return;
    q->start = now + (e->remote_bytes > 0 ? links.latency : 0) +
               (takes_copy_engine(e) ? 0 : wait_for_room(q));
    q->started = true;
    q->left = 1;
}

static bool goes_before(const queue_state *a, const queue_state *b) {
    return a->where.urgent != b->where.urgent ? a->where.urgent : a->start < b->start;
}

/* Lists the running queues, in the order in which they get multiprocessors. */
static int list_running(queue_state *running[]) {
    int count = 0;
    for (queue_state *q = queues + 1; q <= queues + queue_count; q++) {
        if (q->head && !q->started)
            start_if_ready(q);
        if (!is_running(q))
            continue;
        int at = count++;
        for (; at && goes_before(q, running[at - 1]); at--)
            running[at] = running[at - 1];
        running[at] = q;
    }
    return count;
}

static void set_speeds(queue_state *const running[], int count) {
    double taken[MAX_DEVICES] = {0}, arriving[MAX_DEVICES] = {0}, leaving[MAX_DEVICES] = {0};
    for (int i = 0; i < count; i++) {
        const entry *e = &tasks[running[i]->head];
        for (int d = 0; d < MAX_DEVICES && e->remote_bytes > 0; d++)
            leaving[d] += e->remote[d] / e->remote_bytes;
        arriving[running[i]->where.device] += e->remote_bytes > 0;
    }
    for (int i = 0; i < count; i++) {
        queue_state *q = running[i];
        const entry *e = &tasks[q->head];
        const kernel_cost *cost = &measured_costs[e->work.kind];
        double seconds = e->work.chain * cost->latency, sharers = arriving[q->where.device];
        for (int d = 0; d < MAX_DEVICES; d++)
            sharers = fmax(sharers, e->remote[d] > 0 ? leaving[d] : 0);
        seconds = fmax(seconds, e->remote_bytes * sharers / links.bandwidth);
        if (!takes_copy_engine(e)) {
            const double own =
                fmin(e->work.width, q->where.multiprocessors - taken[q->where.device]);
            taken[q->where.device] += own;
            seconds = own > 0 ? fmax(seconds, e->work.amount / own / cost->rate) : (double)INFINITY;
        }
        q->speed = 1 / seconds;
    }
}

/* The time of the next start or end. */
static double next_change(void) {
    double next = INFINITY;
    for (const queue_state *q = queues + 1; q <= queues + queue_count; q++)
        if (is_running(q))
            next = fmin(next, now + q->left / q->speed);
        else if (q->started)
            next = fmin(next, q->start);
        else if (q->head && tasks[q->head].submitted > now)
            next = fmin(next, tasks[q->head].submitted);
    return next;
}

double timeline_run(task_id t, double limit) {
    while (!has_ended(t) && now < limit) {
        queue_state *running[MOST_QUEUES];
        const int count = list_running(running);
        set_speeds(running, count);
        const double next = fmin(limit, next_change());
        if (isinf(next))
            die("the tasks wait for each other");
        for (int i = 0; i < count; i++) {
            queue_state *q = running[i];
            const bool ends = now + q->left / q->speed <= next;
            q->left -= (next - now) * q->speed;
            if (ends) {
                tasks[q->head].ended = next;
                q->head = tasks[q->head].next;
                q->started = false;
            }
        }
        now = next;
    }
    return t ? tasks[t].ended : 0;
}
