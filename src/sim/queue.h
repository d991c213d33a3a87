/* The simulated device's queues, a thread each, and its events. See core/backend.h. */
#pragma once

#include "core/backend.h"

int tl_sim_queue_create(const queue_style *style, bool urgent, void **queue);
void tl_sim_queue_drain(void *queue);
void tl_sim_queue_destroy(void *queue);
int tl_sim_launch(void *library, void *queue, const task *work, scratch space);
/* Runs function(argument) on the queue's thread, in order. */
int tl_sim_call(void *queue, void (*function)(void *), void *argument);

int tl_sim_event_create(int flags, void **event);
void tl_sim_event_destroy(void *event);
int tl_sim_event_record(void *event, void *queue);
int tl_sim_event_wait(void *event, void *queue);
int tl_sim_event_query(void *event, bool *done);
int tl_sim_event_synchronize(void *event);
int tl_sim_event_elapsed(void *from, void *to, double *seconds);
