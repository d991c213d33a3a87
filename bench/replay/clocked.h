/* Devices that compute nothing, and only keep time. They take the place of the simulated ones, by
 * the linker's --wrap, so the library submits the very tasks that it would give to GPUs. */
#pragma once

#include "timeline.h"

/* Starts the clocks afresh. No device may be open. */
void clocked_start(link_model links);

typedef struct {
    double seconds, submitting; /* the host's clock, and the part of it that was no wait */
    int64_t tasks;
} clock_reading;

clock_reading clocked_read(void);
