/* Which simulated device a thread is on, and which have ever been started. */
#pragma once

#include <stdint.h>

int tl_sim_selected(int *ordinal);
int tl_sim_select(int ordinal);
/* The selected device. With none, it selects device 0, as CUDA's runtime does. */
int tl_sim_current(void);
/* Returns a bit for each device that was started since the last call. */
uint32_t tl_sim_take_started(void);
