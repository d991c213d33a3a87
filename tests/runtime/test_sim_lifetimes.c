/* As in CUDA, a simulated queue or event may be destroyed while work still refers to it. A mistake
 * here is a use of freed memory, which the address sanitizer's build reports every time. */
#include "suite.h"

#include "sim/queue.h"

#include <semaphore.h>

typedef struct {
    void *queue;
    sem_t gate;
} held_queue;

static void *new_queue(void) {
    void *queue = NULL;
    assert_int_equal(tested_backend()->queue_create(&(queue_style){0}, false, &queue), 0);
    return queue;
}

static void *recorded_event(void *queue, int flags) {
    void *event = NULL;
    assert_int_equal(tested_backend()->event_create(flags, &event), 0);
    assert_int_equal(tested_backend()->event_record(event, queue), 0);
    return event;
}

static void pass_gate(void *gate) {
    sem_wait(gate);
}

static void raise_flag(void *flag) {
    *(bool *)flag = true;
}

/* A new queue, which starts nothing until assert_finishes. */
static void hold(held_queue *held) {
    held->queue = new_queue();
    sem_init(&held->gate, 0, 0);
    assert_int_equal(tl_sim_call(held->queue, pass_gate, &held->gate), 0);
}

static void assert_finishes(held_queue *held) {
    bool finished = false;
    assert_int_equal(tl_sim_call(held->queue, raise_flag, &finished), 0);
    sem_post(&held->gate);
    tested_backend()->queue_drain(held->queue);
    assert_true(finished);
    tested_backend()->queue_destroy(held->queue);
    sem_destroy(&held->gate);
}

/* The caller's stream is in this state when a context is released after an asynchronous call. */
TEST_WITHOUT_CONTEXT(a_wait_outlives_the_queue_that_it_awaits) {
    const backend *b = tested_backend();
    held_queue waiting;
    hold(&waiting);
    void *awaited = new_queue(), *event = recorded_event(awaited, 0);
    assert_int_equal(b->event_wait(event, waiting.queue), 0);
    b->event_destroy(event);
    b->queue_destroy(awaited);
    assert_finishes(&waiting);
}

TEST_WITHOUT_CONTEXT(an_event_outlives_its_queue) {
    const backend *b = tested_backend();
    void *queue = new_queue(), *event = recorded_event(queue, EVENT_TIMED);
    b->queue_destroy(queue);
    bool done = false;
    assert_int_equal(b->event_query(event, &done), 0);
    assert_true(done);
    assert_int_equal(b->event_synchronize(event), 0);
    b->event_destroy(event);
}

TEST_WITHOUT_CONTEXT(a_timed_event_may_be_destroyed_before_it_is_reached) {
    held_queue held;
    hold(&held);
    tested_backend()->event_destroy(recorded_event(held.queue, EVENT_TIMED));
    assert_finishes(&held);
}
