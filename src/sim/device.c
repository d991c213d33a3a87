#include "sim/device.h"

#include "core/backend.h"

#include <stdatomic.h>

static _Thread_local int current = NO_DEVICE;
static _Atomic uint32_t started;

int tl_sim_selected(int *ordinal) {
    *ordinal = current;
    return 0;
}

int tl_sim_select(int ordinal) {
    current = ordinal;
    if (ordinal != NO_DEVICE)
        atomic_fetch_or(&started, UINT32_C(1) << ordinal);
    return 0;
}

int tl_sim_current(void) {
    if (current == NO_DEVICE)
        tl_sim_select(0);
    return current;
}

uint32_t tl_sim_take_started(void) {
    return atomic_exchange(&started, 0);
}
