/* The parts of tile-run. */
#pragma once

#include "interfaces/drop_in/ledger.h"

#include <stdbool.h>

/* Prints the calls on stderr, and if tile took none, the likely cause. */
void tl_print_summary(const ledger *book, char **command);
/* Whether a file is a program or a library that holds a LAPACK of its own. */
bool tl_has_static_lapack(const char *path);
