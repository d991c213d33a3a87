/* The devices that serve one call. */
#pragma once

#include "driver/context.h"

typedef struct {
    worker *workers[MAX_DEVICES];
    int count;
    double flops; /* a second, at their peak, if they were chosen by it */
} device_set;

/* Those that pay off for a matrix at `place`, led by the one that holds it, if any does. */
device_set tl_devices_for(context_lock *l, view shape, location place);
device_set tl_all_devices(const context_lock *l);
/* The share of a rank that has `ranks` - 1 others on its node: at most as many as `preferred` has.
 */
device_set tl_share_of_node(const context_lock *l, device_set preferred, int rank, int ranks);
/* Why a host array is better left to the host than to these devices, or NULL. */
const char *tl_why_host_is_faster(const settings *s, const device_set *t, view shape);
/* The member that holds the place, or NO_DEVICE. */
int tl_holder(const device_set *t, location place);

/* What the cap leaves each member for workspace, beside the matrices that stay on the devices. */
int64_t tl_budget_under_cap(const device_set *t, const settings *s);
/* The same within the cards' free memory. It frees their workspace to find out. */
int tl_budget_on_cards(const device_set *t, selection *current, const settings *s, int64_t *room);
