/* Finds a call's context, and counts the references to it. */
#pragma once

#include "driver/context.h"

/* `context`, or if that is NULL the thread's current one. */
tile_context *tl_context(tile_context *context);
void tl_context_unreference(tile_context *context);
