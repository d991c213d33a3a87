/* A context's life and its settings. */
#include "api/context.h"

#include "api/settings.h"
#include "driver/fork.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Never torn down: CUDA may be gone by the time destructors run. */
static tile_context default_context;
static _Thread_local tile_context *thread_context;

static void replace_text(char **slot, const char *text) {
    free(*slot);
    *slot = text ? strdup(text) : NULL;
}

/* The settings lock must be held. */
static int apply(tile_context *context, int setting, const char *text) {
    text = tl_setting_spelling(setting, text);
    int status = tl_setting_parse(setting, text, &context->settings);
    if (!status) {
        replace_text(&context->texts[setting], text);
        replace_text(&context->setting_errors[setting], NULL);
    }
    return status;
}

static void initialize(tile_context *context) {
    pthread_mutexattr_t checked; /* so that a fill function that calls back in gets an error */
    pthread_mutexattr_init(&checked);
    pthread_mutexattr_settype(&checked, PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutex_init(&context->busy, &checked);
    pthread_mutexattr_destroy(&checked);
    for (int d = 0; d < MAX_DEVICES; d++)
        pthread_mutex_init(&context->stream_sets[d].lock, NULL);
    context->references = 1;
    context->launched = tl_place_from_launcher();
    tl_lock_settings();
    for (int setting = 0; setting < SETTING_COUNT; setting++) {
        apply(context, setting, NULL);
        if (apply(context, setting, getenv(tl_setting_name(setting))))
            replace_text(&context->setting_errors[setting], tile_last_error());
    }
    tl_unlock_settings();
}

static void initialize_default(void) {
    initialize(&default_context);
}

tile_context *tl_context(tile_context *context) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (context || thread_context)
        return context ? context : thread_context;
    pthread_once(&once, initialize_default);
    return &default_context;
}

int tile_context_create(tile_context **context) {
    if (!context)
        return tl_fail(-1, "context is NULL");
    *context = calloc(1, sizeof **context);
    if (!*context)
        return tl_fail(TILE_ERROR_MEMORY, "no host memory for a context");
    initialize(*context);
    settings unused;
    int status = tl_context_settings(*context, &unused);
    if (status) {
        tl_context_unreference(*context);
        *context = NULL;
    }
    return status;
}

void tl_context_unreference(tile_context *context) {
    if (atomic_fetch_sub(&context->references, 1) > 1)
        return;
    tile_context_release(context);
    for (int setting = 0; setting < SETTING_COUNT; setting++) {
        free(context->texts[setting]);
        free(context->setting_errors[setting]);
    }
    pthread_mutex_destroy(&context->busy);
    for (int d = 0; d < MAX_DEVICES; d++)
        pthread_mutex_destroy(&context->stream_sets[d].lock);
    free(context);
}

int tile_context_release(tile_context *context) {
    return tl_release(tl_context(context));
}

void tile_context_destroy(tile_context *context) {
    if (!context)
        return;
    if (context == thread_context)
        thread_context = NULL;
    tl_context_unreference(context);
}

tile_context *tile_context_use(tile_context *context) {
    tile_context *replaced = thread_context;
    thread_context = context;
    return replaced;
}

int tile_context_set(tile_context *context, const char *name, const char *value) {
    context = tl_context(context);
    int setting = tl_setting_find(name);
    if (setting < 0)
        return setting;
    if (context->matrices > 0 && strcmp(name, "TILE_DEVICES") == 0)
        return tl_fail(TILE_ERROR_STATE,
                       "TILE_DEVICES cannot change while a tile_matrix uses them");
    tl_lock_settings();
    int status = apply(context, setting, value);
    tl_unlock_settings();
    return status;
}

int tile_context_set_allocator(tile_context *context, tile_allocate_function allocate,
                               tile_free_function release, void *user) {
    if (!allocate != !release)
        return tl_fail(allocate ? -3 : -2, "an allocator needs both functions, or neither");
    context = tl_context(context);
    tl_lock_settings();
    context->settings.allocator = (allocator){allocate, release, user};
    tl_unlock_settings();
    return 0;
}

int tile_context_get(tile_context *context, const char *name, char *value, size_t size) {
    context = tl_context(context);
    int setting = tl_setting_find(name);
    if (setting < 0)
        return setting;
    if (!value)
        return tl_fail(-3, "value is NULL");
    tl_lock_settings();
    int status = tl_setting_error(context, setting);
    int length = snprintf(value, size, "%s", tl_setting_spelling(setting, context->texts[setting]));
    tl_unlock_settings();
    if (!status && (size_t)length >= size)
        return tl_fail(-4, "size is %zu, and the value of %s needs %d", size, name, length + 1);
    return status;
}
