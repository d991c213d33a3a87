// Lets a thread other than Python's main one learn of Ctrl-C.
#pragma once

// Takes SIGINT from its present handler, unless another caller has it. Returns whether it did.
bool hold_interrupts();
// Whether one has come since then.
bool is_interrupted();
// Gives SIGINT back, and returns the same.
bool release_interrupts();
