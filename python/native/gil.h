// Gives up and takes the GIL in a way that survives the interpreter's exit.
//
// Before 3.14, Python ends a daemon thread that asks for the GIL during the exit by unwinding its
// stack, which aborts the process at the first C++ destructor. Here such a thread sleeps instead.
#pragma once

#include <Python.h>

#include <functional>

// Makes the exit wait for the threads that are working without the GIL, since OpenBLAS and CUDA
// free their memory after it.
void await_workers_at_exit();

// Gives up the GIL for its lifetime.
class GilRelease {
    PyThreadState *state;

  public:
    GilRelease();
    ~GilRelease();
    // Runs Python code in between. It must not throw.
    void with_gil(const std::function<void()> &function);
};
