/* The devices that serve one call. */
#ifndef TILE_DRIVER_TEAM_H
#define TILE_DRIVER_TEAM_H

#include "driver/context.h"

typedef struct {
    worker *workers[MAX_DEVICES];
    int count;
    double flops; /* a second, at their peak, if they were chosen by it */
} team;

/* Those that pay off for a matrix at `place`, led by the one that holds it, if any does. */
team tl_team_for(context_lock *l, view shape, location place);
team tl_whole_team(const context_lock *l);
/* The share of a rank that has `ranks` - 1 others on its node: at most as many as `paying` has. */
team tl_share_of_node(const context_lock *l, team paying, int rank, int ranks);
/* Why a host array is better left to the host than to this team, or NULL. */
const char *tl_why_host_is_faster(const settings *s, const team *t, view shape);
/* The member that holds the place, or NO_DEVICE. */
int tl_holder(const team *t, location place);

/* What the cap leaves each member for workspace, beside the matrices that stay on the devices. */
int64_t tl_room_under_cap(const team *t, const settings *s);
/* The same within the cards' free memory. It frees their workspace to find out. */
int tl_room_on_cards(const team *t, selection *current, const settings *s, int64_t *room);

#endif
