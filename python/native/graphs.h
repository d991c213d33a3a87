// Tells when a captured CUDA graph has been destroyed.
#pragma once

#include <functional>

// Returns a function that says whether the graph that `stream` is capturing, or any copy or
// instance of it, still exists.
std::function<bool()> watch_graph(void *stream);
