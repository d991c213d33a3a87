// The handlers of JAX's foreign function interface. One target runs every routine.
#ifndef TILECHOL_XLA_H
#define TILECHOL_XLA_H

#include <string>

void *xla_handler(bool for_gpu);

// Schedules a FallbackWarning. It needs no GIL, so XLA's threads can call it. module.cpp has it.
void warn_of_fallback_soon(const std::string &warning);

#endif
