/* A replica is a copy, on every device, of some columns or rows of a distributed triangle. Each
 * device then updates its own block rows with no further traffic, and needs no other to keep step.
 * A job has two, so that one fills while the other is read.
 *
 * A distributed matrix is never the caller's own, so what lies above its diagonal may be written.
 * The descriptor of a replica is that of the first device's copy. */
#pragma once

#include "blas/blocking.h"

enum { REPLICAS = 2 };

/* The most columns, in whole blocks, that suit replicas of `a` and fit `room` bytes. It may be 0.
 */
int64_t tl_replica_width(const job *j, view a, int64_t room);
/* The bytes of all the replicas. */
int64_t tl_replica_bytes(view a, int64_t width);
/* The replica whose turn it is, of those at `offset`. It has a's rows, and `width` columns. */
matrix tl_replica_at(const job *j, int64_t offset, view a, int64_t width, int64_t turn);
matrix tl_replica_on(const job *j, matrix replica, int device);
/* The columns of `a` that a replica takes, from `col` on. They lie in one strip. */
range tl_replicated_columns(matrix a, int64_t width, int64_t col);

/* Copies `from` to the replica, on each device that has some of `beside`. */
void tl_fill_replica(job *j, matrix replica, matrix from, matrix beside, queue_id queue);
/* Does a product whose b is a replica. Each device takes its own rows of c and of a. */
void tl_product_by_replica(job *j, product p);
/* The same where a is a replica too, and c starts on the diagonal. Block rows end with their
 * diagonal block, and with p.herk, c is a square. If p.queue is for bulk work, they take those
 * queues in turn. */
void tl_lower_product_of_replicas(job *j, product p);
