/* One step of an algorithm on a grid: all of a rank's sends and receives, under way together. Each
 * goes in pieces, so that its three legs overlap:
 *
 *     sender's device -> host      [0][1][2]
 *     MPI                             [0][1][2]
 *     host -> receiver's device          [0][1][2]
 *
 * Between neighbours the middle leg is only a note of where the piece lies, and a receipt after the
 * last frees the memory. An MPI that takes device pointers has only the middle leg. A queued
 * transport has the whole step as one task of the graph, and the host does not wait for it. */
#pragma once

#include "runtime/neighbours.h"

enum { PIECES_IN_FLIGHT = 4 };

/* Bytes of the buffer that go to one rank or come from it. The rest starts as zeros. */
typedef struct {
    message_kind kind;
    int peer, tag;
    range bytes;
    int64_t started, ended; /* pieces */
    message_handle handles[PIECES_IN_FLIGHT];
    int64_t notes[PIECES_IN_FLIGHT]; /* offsets in the sender's outbox */
    enum { RECEIPT_TO_COME, RECEIPT_UNDER_WAY, RECEIPT_OVER } receipt;
} transfer;

typedef struct {
    communicator *comm;
    /* The messages on the job's first device, and their host copy. With no device they are one. */
    view buffer, mirror;
    view outbox; /* the copy of what is sent: the mirror too, unless neighbours can read it */
    neighbour *neighbours; /* an entry for each rank */
    int64_t piece;         /* bytes, and the same on every rank */
} channel;

/* Names the row that messages have in a timeline. */
void tl_trace_messages(const channel *ch);
/* Makes the transfers. What is sent lies in the buffer's first `sent` bytes, and tasks that are
 * submitted afterwards find what was received. */
void tl_exchange(const channel *ch, transfer transfers[], int count, int64_t sent);
