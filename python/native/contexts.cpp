#include "contexts.h"

#include <pthread.h>
#include <tile.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <list>
#include <mutex>
#include <optional>

namespace {

thread_local Place *current_place;

void *allocate_workspace(size_t bytes, int gpu, void *, void *) noexcept {
    return current_place->allocate_workspace(bytes, gpu);
}

void free_workspace(void *address, size_t, int, void *, void *) noexcept {
    current_place->free_workspace(address);
}

using Context = std::unique_ptr<tile_context, decltype(&tile_context_destroy)>;

Context new_context() {
    tile_context *context = nullptr;
    checked(tile_context_create(&context));
    return {context, tile_context_destroy};
}

std::string value_in(const Context &context, const char *name) {
    char value[1024];
    checked(tile_context_get(context.get(), name, value, sizeof value));
    return value;
}

template <typename Visit>
void for_each_setting(const std::string &settings, Visit visit) {
    for (const char *name = settings.c_str(), *end = name + settings.size(); name < end;) {
        const char *value = std::min(end, name + std::strlen(name) + 1);
        visit(name, value);
        name = value + std::strlen(value) + 1;
    }
}

// Two contexts with the same settings. The one for GPU arrays uses the framework's allocator, and
// lists no devices, so that each call keeps to its array's own.
struct Contexts {
    Context for_host_arrays = new_context(), for_gpu_arrays = new_context();
    std::optional<std::string> settings = ""; // none after a failure to apply them
    std::string defaults;                     // what undoes them
    int users = 0;

    Contexts() {
        checked(tile_context_set_allocator(for_gpu_arrays.get(), allocate_workspace, free_workspace,
                                           nullptr));
        checked(tile_context_set(for_gpu_arrays.get(), "TILE_DEVICES", "host"));
    }
    void set(const char *name, const char *value) const {
        checked(tile_context_set(for_host_arrays.get(), name, value));
        if (std::strcmp(name, "TILE_DEVICES") != 0)
            checked(tile_context_set(for_gpu_arrays.get(), name, value));
    }
    void apply(const std::string &wanted) {
        settings.reset();
        for_each_setting(defaults, [&](const char *name, const char *value) { set(name, value); });
        defaults.clear();
        for_each_setting(wanted, [&](const char *name, const char *value) {
            defaults.insert(0, name + ('\0' + value_in(for_host_arrays, name)) + '\0');
            set(name, value);
        });
        settings = wanted;
    }
};

// All the contexts. Calls with the same settings share a pair, and so its memory. There is more
// than one pair only after calls with different settings have run at the same time.
struct Pool {
    std::mutex lock;
    std::list<Contexts> pairs;
    std::string configured;
};

// Never destroyed, since CUDA may be gone by then.
Pool &pool = *new Pool; // NOLINT(cert-err58-cpp)

// Holds a pair of contexts that has the given settings, for as long as it lives.
class Lease {
    Contexts *pair;

  public:
    explicit Lease(std::string_view settings) {
        // Registered after libtile's own, so a fork takes the two locks in the order that calls do.
        static const int guarded_across_forks = pthread_atfork(
            [] { pool.lock.lock(); }, [] { pool.lock.unlock(); }, [] { pool.lock.unlock(); });
        (void)guarded_across_forks;
        std::lock_guard held(pool.lock);
        const std::string wanted = pool.configured + std::string(settings);
        auto begin = pool.pairs.begin(), end = pool.pairs.end();
        auto found = std::find_if(begin, end, [&](auto &c) { return c.settings == wanted; });
        if (found == end)
            found = std::find_if(begin, end, [](auto &c) { return !c.users; });
        pair = found == end ? &pool.pairs.emplace_back() : &*found;
        if (pair->settings != wanted)
            pair->apply(wanted);
        pair->users++;
    }
    ~Lease() {
        std::lock_guard held(pool.lock);
        pair->users--;
    }
    const Contexts *operator->() const {
        return pair;
    }
};

class CurrentContext {
    tile_context *replaced;

  public:
    explicit CurrentContext(const Context &context) : replaced(tile_context_use(context.get())) {}
    ~CurrentContext() {
        tile_context_use(replaced);
    }
};

} // namespace

void check_settings(std::string_view settings) {
    const Context trial = new_context();
    for_each_setting(std::string(settings), [&](const char *name, const char *value) {
        checked(tile_context_set(trial.get(), name, value));
    });
}

void configure(std::string_view settings) {
    std::lock_guard held(pool.lock);
    pool.configured = settings;
}

std::string get_setting(const std::string &name, std::string_view settings) {
    return value_in(Lease(settings)->for_host_arrays, name.c_str());
}

std::vector<std::string> device_names(std::string_view settings) {
    const Lease contexts(settings);
    tile_context *context = contexts->for_host_arrays.get();
    std::vector<std::string> names;
    for (int d = 0, count = checked(tile_device_count(context)); d < count; d++) {
        char name[256];
        checked(tile_device_name(context, d, name, sizeof name));
        names.emplace_back(name);
    }
    return names;
}

// Frees every context's memory. That waits for running calls, so it cannot hold the pool's lock.
void release_contexts() {
    std::vector<tile_context *> all;
    {
        std::lock_guard held(pool.lock);
        for (const Contexts &pair : pool.pairs)
            all.insert(all.end(), {pair.for_host_arrays.get(), pair.for_gpu_arrays.get()});
    }
    for (tile_context *context : all)
        checked(tile_context_release(context));
}

std::string in_context(Place &place, std::string_view settings, const std::function<void()> &work) {
    static std::atomic<bool> has_warned;
    const Lease contexts(settings);
    const CurrentContext context(place.on_gpu() ? contexts->for_gpu_arrays
                                                : contexts->for_host_arrays);
    current_place = &place;
    work();
    if (place.fallback.empty() || has_warned.exchange(true))
        return {};
    return "tilechol is computing on the host, because " + place.fallback;
}

std::shared_ptr<void> hold_contexts(std::string_view settings) {
    return std::make_shared<Lease>(settings);
}
