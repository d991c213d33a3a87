#include "contexts.h"

#include <tile.h>

#include <atomic>

namespace {

constexpr const char *fallback_setting = "TILE_FALLBACK";

thread_local Place *current_place;

void *take(size_t bytes, int gpu, void *, void *) noexcept {
    return current_place->take(bytes, gpu);
}

void give_back(void *address, size_t, int, void *, void *) noexcept {
    current_place->give_back(address);
}

// The default context holds the user's settings, and these follow it. Until the first fallback
// they forbid one, which is how tile tells a fallback from a choice.
struct Contexts {
    tile_context *for_host_arrays = nullptr, *for_gpu_arrays = nullptr;

    Contexts() {
        for (tile_context **context : {&for_host_arrays, &for_gpu_arrays}) {
            checked(tile_context_create(context));
            checked(tile_context_set(*context, fallback_setting, "0"));
        }
        checked(tile_context_set_allocator(for_gpu_arrays, take, give_back, nullptr));
    }
};

Contexts &contexts() {
    static Contexts both; // never destroyed: CUDA may be gone by then
    return both;
}

std::atomic<bool> has_fallen_back;

void set_in_both(const std::string &name, const std::string &value) {
    checked(tile_context_set(contexts().for_host_arrays, name.c_str(), value.c_str()));
    checked(tile_context_set(contexts().for_gpu_arrays, name.c_str(), value.c_str()));
}

class Using {
    tile_context *replaced;

  public:
    explicit Using(Place &place)
        : replaced(tile_context_use(place.on_gpu() ? contexts().for_gpu_arrays
                                                   : contexts().for_host_arrays)) {
        current_place = &place;
    }
    ~Using() {
        tile_context_use(replaced);
    }
};

} // namespace

void set_setting(const std::string &name, const std::string &value) {
    checked(tile_context_set(nullptr, name.c_str(), value.c_str()));
    if (name != fallback_setting || has_fallen_back)
        set_in_both(name, value);
}

std::string get_setting(const std::string &name) {
    char value[1024];
    checked(tile_context_get(nullptr, name.c_str(), value, sizeof value));
    return value;
}

void release_contexts() {
    checked(tile_context_release(contexts().for_host_arrays));
    checked(tile_context_release(contexts().for_gpu_arrays));
}

std::vector<std::string> device_names() {
    tile_context *context = contexts().for_host_arrays;
    std::vector<std::string> names;
    for (int d = 0, count = checked(tile_device_count(context)); d < count; d++) {
        char name[256];
        checked(tile_device_name(context, d, name, sizeof name));
        names.emplace_back(name);
    }
    return names;
}

std::string in_context(Place &place, const std::function<void()> &work) {
    auto attempt = [&] {
        Using context(place);
        work();
    };
    bool forbidden = !has_fallen_back;
    try {
        attempt();
        return {};
    } catch (const Failure &failure) {
        std::string reason = failure.what();
        size_t end = reason.find(std::string(", and ") + fallback_setting);
        if (!forbidden || end == std::string::npos)
            throw;
        set_in_both(fallback_setting, get_setting(fallback_setting));
        try {
            attempt();
        } catch (...) {
            if (!has_fallen_back)
                set_in_both(fallback_setting, "0");
            throw;
        }
        return has_fallen_back.exchange(true)
                   ? ""
                   : "tilechol is computing on the host, because " + reason.substr(0, end);
    }
}
