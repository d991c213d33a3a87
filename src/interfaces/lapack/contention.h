/* Keeps callers from queueing for a GPU that their own cores would beat. Calls of one routine and
 * of like size are timed on both. That begins only once they meet in the GPU's queue, or are found
 * slow there, as they are when other processes use the card. So a lone caller's results still
 * repeat. */
#pragma once

#include "interfaces/lapack/request.h"

/* One call's part in that. */
typedef struct {
    struct timings *timings; /* or NULL, if the call is too large for the host to have a chance */
    double work;             /* in flops, roughly */
    double lone_seconds;     /* what a GPU with no other work should take */
    double entered;
    int64_t expected; /* its nanoseconds in the queue's total */
} contest;

contest tl_contest_of(const request *r);
/* Whether the caller's own LAPACK should take the call. */
bool tl_host_wins(const contest *c);
/* These go around a call of tile's. */
void tl_enter_gpu_queue(contest *c);
void tl_leave_gpu_queue(const contest *c);
void tl_note_host_seconds(const contest *c, double seconds);
