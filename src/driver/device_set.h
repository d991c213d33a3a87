/* The devices that serve one call. */
#pragma once

#include "driver/context.h"

typedef struct {
    worker *workers[MAX_DEVICES];
    int count;
    /* Peak flops a second, of all and of each, if they were chosen by it. Else shares are equal. */
    double flops, rates[MAX_DEVICES];
} device_set;

/* Chooses the devices that speed up work on a matrix at `place`. One that holds it comes first. */
device_set tl_devices_for(context_lock *l, view shape, location place, node_place on_grid);
device_set tl_all_devices(const context_lock *l);
/* Why a host array is better left to the host than to these devices, or NULL. */
const char *tl_why_host_is_faster(const settings *s, const device_set *t, view shape);
/* The member that holds the place, or NO_DEVICE. */
int tl_holder(const device_set *t, location place);

/* The workspace that the cap leaves each member, beside the matrices that stay on the devices. */
int64_t tl_budget_under_cap(const device_set *t, const settings *s);
/* Limits that budget to the cards' free memory too. It frees their workspace to find out. */
int tl_budget_on_cards(const device_set *t, selection *current, const settings *s, int64_t *room);
