#pragma once

#include "result.h"

/* Finds and names the machine. A table starts with it, and each JSON object holds it. */
void print_machine(const options *o);
/* Says what is running, on standard error. With no result, it clears a terminal's last line. */
void print_progress(const heading *h, const result *r);
void print_results(const heading *h, const result *results, int count);
