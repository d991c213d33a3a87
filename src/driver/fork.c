#include "driver/fork.h"

#include <pthread.h>
#include <stdatomic.h>

static pthread_mutex_t settings_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool devices_started, forked;

void tl_note_devices_started(void) {
    devices_started = true;
}

bool tl_in_forked_child(void) {
    return forked;
}

void tl_lock_settings(void) {
    pthread_mutex_lock(&settings_lock);
}

void tl_unlock_settings(void) {
    pthread_mutex_unlock(&settings_lock);
}

static void enter_child(void) {
    forked = devices_started;
    tl_unlock_settings();
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(tl_lock_settings, tl_unlock_settings, enter_child);
}
