#include "interrupts.h"

#include <atomic>
#include <csignal>

namespace {

std::atomic<bool> held, interrupted;
struct sigaction earlier;

} // namespace

bool hold_interrupts() {
    if (held.exchange(true))
        return false;
    struct sigaction own = {};
    own.sa_handler = [](int) { interrupted = true; };
    interrupted = false;
    sigaction(SIGINT, &own, &earlier);
    return true;
}

bool is_interrupted() {
    return interrupted;
}

bool release_interrupts() {
    sigaction(SIGINT, &earlier, nullptr);
    const bool came = interrupted.exchange(false);
    held = false;
    return came;
}
