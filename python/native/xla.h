// The handlers of JAX's foreign function interface. One target runs every routine.
#ifndef TILECHOL_XLA_H
#define TILECHOL_XLA_H

#include <string>

void *xla_handler(bool for_gpu);

// Defined by the module. XLA's threads call it, without the GIL.
void warn_of_fallback_soon(const std::string &warning);

#endif
