/* Memory for a matrix that stays between calls. */
#pragma once

#include "driver/driver.h"

/* Distributes a lower triangle of this shape as `user` would, if the devices can hold it and still
 * have room to run that on it and on the context's other matrices. Otherwise it goes in host
 * memory. */
int tl_allocate_storage(tile_context *context, storage *s, view shape, const algorithm *user);
/* Frees the storage, which no call may be using. */
void tl_free_storage(storage *s);
