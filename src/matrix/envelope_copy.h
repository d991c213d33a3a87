/* Copies between envelopes of one pattern. No entry outside the pattern is read or written. */
#pragma once

#include "core/envelope.h"
#include "runtime/job.h"

/* Copies some columns between two of one layout. Within the job's first device that is done by
 * tasks in `queue`, and otherwise at once. */
void tl_copy_envelope(job *j, const envelope *to, const envelope *from, range cols, queue_id queue);
/* Copies the diagonal to a column on the job's first device. */
void tl_copy_envelope_diagonal(job *j, view to, const envelope *from);
