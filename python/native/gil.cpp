#include "gil.h"

#include <cxxabi.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>

namespace {

std::atomic<int> workers;

// Takes the GIL and calls `function`. The thread may never get it, so it first leaves `workers`.
template <typename Function>
void take_gil_and(PyThreadState *state, Function function) {
    workers--;
    try {
        PyEval_RestoreThread(state);
        function();
    } catch (abi::__forced_unwind &) {
        for (;;)
            pause();
    }
}

PyThreadState *give_up_gil() {
    workers++;
    return PyEval_SaveThread();
}

} // namespace

void await_workers_at_exit() {
    pthread_atfork(nullptr, nullptr, [] { workers = 0; });
    Py_AtExit([] {
        while (workers)
            usleep(1000);
    });
}

GilRelease::GilRelease() : state(give_up_gil()) {}

GilRelease::~GilRelease() {
    take_gil_and(state, [] {});
}

void GilRelease::with_gil(const std::function<void()> &function) {
    take_gil_and(state, function);
    state = give_up_gil();
}
