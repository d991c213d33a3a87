// The handlers of JAX's foreign function interface. One target runs every routine.
#pragma once

#include <string>

void *xla_handler(bool for_gpu);

// Schedules a FallbackWarning. It needs no GIL, so XLA's threads can call it. module.cpp has it.
void warn_of_fallback_soon(const std::string &warning);
