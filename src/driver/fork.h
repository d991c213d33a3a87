/* Detects forks. Neither CUDA nor a simulated device survives one, so a child works on the host. */
#pragma once

#include <stdbool.h>

void tl_note_devices_started(void);
/* Whether this is the child of a process that had started its devices. */
bool tl_in_forked_child(void);

/* Guards every context's settings. A fork never leaves it locked. */
void tl_lock_settings(void);
void tl_unlock_settings(void);
