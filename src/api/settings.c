#include "api/settings.h"

#include "driver/context.h"
#include "driver/fork.h"

#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Writes one field of the settings, unless it refuses. It may then explain in `detail`. */
typedef bool parser(const char *text, void *field);
static _Thread_local char detail[MESSAGE_SIZE];

static const char *skip_spaces(const char *text) {
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

/* Steps over `word`, in any letter case, and the spaces around it. */
static bool accept(const char **text, const char *word) {
    const char *start = skip_spaces(*text);
    if (strncasecmp(start, word, strlen(word)) != 0)
        return false;
    *text = skip_spaces(start + strlen(word));
    return true;
}

static bool is_word(const char *text, const char *word) {
    return accept(&text, word) && !*text;
}

/* The index of `text` among `words`, which end with NULL, or -1. */
static int choice(const char *text, const char *const words[]) {
    for (int i = 0; words[i]; i++)
        if (is_word(text, words[i]))
            return i;
    return -1;
}

static bool accept_number(const char **text, int64_t *whole) {
    const char *start = skip_spaces(*text);
    char *end = NULL;
    errno = 0;
    *whole = strtoll(start, &end, 10);
    *text = skip_spaces(end);
    return isdigit((unsigned char)*start) && !errno;
}

static bool parse_count(const char *text, int64_t least, int64_t *value) {
    int64_t whole = AUTOMATIC;
    if (!is_word(text, "auto") && !(accept_number(&text, &whole) && !*text && whole >= least))
        return false;
    *value = whole;
    return true;
}

static bool parse_switch(const char *text, void *field) {
    int found =
        choice(text, (const char *[]){"0", "1", "off", "on", "false", "true", "no", "yes", NULL});
    if (found >= 0)
        *(bool *)field = found % 2;
    return found >= 0;
}

static bool parse_peer_copies(const char *text, void *field) {
    bool allowed = false;
    const bool always = is_word(text, "always");
    if (!always && !parse_switch(text, &allowed))
        return false;
    *(peer_policy *)field = always ? PEERS_ALWAYS : allowed ? PEERS_IF_SOUND : PEERS_NEVER;
    return true;
}

static bool gpus_exist(const device_list *list) {
    if (tl_in_forked_child())
        return true;
    device_list visible = tl_visible_gpus();
    for (int i = 0; i < list->count; i++) {
        bool found = false;
        for (int j = 0; j < visible.count; j++)
            found |= visible.ordinals[j] == list->ordinals[i];
        if (found)
            continue;
        if (visible.count)
            snprintf(detail, MESSAGE_SIZE, " (GPU %d is not among the %d usable)",
                     list->ordinals[i], visible.count);
        else
            snprintf(detail, MESSAGE_SIZE, " (%.200s)", tile_last_error());
        return false;
    }
    return true;
}

/* Steps over "sim:3", or over "sim", which leaves the ordinal as its place in the list. */
static bool accept_simulated(const char **text, int64_t *ordinal) {
    return accept(text, "sim") &&
           (!accept(text, ":") || (accept_number(text, ordinal) && *ordinal < MAX_DEVICES));
}

/* Steps over any "/16". */
static bool accept_partition(const char **text, int *multiprocessors) {
    int64_t count = 0;
    if (!accept(text, "/"))
        return true;
    if (!accept_number(text, &count) || !count || count % PARTITION_STEP || count > INT16_MAX)
        return false;
    *multiprocessors = (int)count;
    return true;
}

static bool parse_devices(const char *text, void *field) {
    device_list list = {.named = true};
    if (is_word(text, "auto") || is_word(text, "host")) {
        *(device_list *)field = is_word(text, "auto") ? (device_list){.count = AUTOMATIC} : list;
        return true;
    }
    bool simulated = !isdigit((unsigned char)*skip_spaces(text));
    do {
        int64_t ordinal = list.count;
        if (list.count == MAX_DEVICES ||
            !(simulated ? accept_simulated(&text, &ordinal) : accept_number(&text, &ordinal)) ||
            ordinal > INT32_MAX || !accept_partition(&text, &list.multiprocessors[list.count]))
            return false;
        list.ordinals[list.count++] = (int)ordinal;
    } while (accept(&text, ","));
    if (*text || (!simulated && !gpus_exist(&list)))
        return false;
    list.backend = simulated ? tl_sim_backend() : tl_cuda_backend();
    *(device_list *)field = list;
    return true;
}

static bool parse_nb(const char *text, void *field) {
    return parse_count(text, 1, field);
}

static bool parse_min_n(const char *text, void *field) {
    return parse_count(text, 0, field);
}

static bool parse_device_memory(const char *text, void *field) {
    if (is_word(text, "auto"))
        return parse_count(text, 0, field);
    int64_t whole = 0;
    if (!accept_number(&text, &whole))
        return false;
    double bytes = (double)whole, place = 0.1; /* strtod would follow the locale */
    if (*text == '.')
        for (text++; isdigit((unsigned char)*text); text++) {
            bytes += place * (*text - '0');
            place /= 10;
        }
    static const char *const units[] = {"K", "M", "G", "T"};
    for (int unit = 0; unit < 4; unit++)
        if (accept(&text, units[unit])) {
            bytes = ldexp(bytes, 10 * (unit + 1));
            accept(&text, "i");
            break;
        }
    accept(&text, "B");
    if (*text || bytes < 1 || bytes > 0x1p60)
        return false;
    *(int64_t *)field = llround(bytes);
    return true;
}

/* The limit is 1e-3: past it, errors could carry a row over the margin that its scale leaves. */
static bool parse_tolerance(const char *text, void *field) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    char *end = NULL;
    double value = strtod_l(text, &end, plain);
    freelocale(plain);
    if (end == text || *skip_spaces(end) || !isgreaterequal(value, 0) || value > 1e-3)
        return false;
    *(double *)field = value;
    return true;
}

static bool parse_timeout(const char *text, void *field) {
    return !is_word(text, "auto") && parse_count(text, 0, field);
}

static bool parse_trace(const char *text, void *field) {
    if (strlen(text) >= TRACE_PATH_SIZE)
        return false;
    FILE *file = *text ? fopen(text, "ae") : NULL;
    if (*text && !file) {
        snprintf(detail, MESSAGE_SIZE, " (%s)", strerror(errno));
        return false;
    }
    if (file)
        fclose(file);
    snprintf(field, TRACE_PATH_SIZE, "%s", text);
    return true;
}

static const char switches[] = "0 or 1, off or on, false or true, no or yes";

static const struct {
    const char *name, *default_text, *valid;
    parser *parse;
    size_t field;
    const char *const *words; /* in place of a parser, the names of an enumeration's values */
} table[SETTING_COUNT] = {
    {"TILE_DEVICES", "auto",
     "auto, host, up to 16 CUDA ordinals such as 0,1, or up to 16 simulated devices such as "
     "sim,sim. One that ends in /16, or another multiple of 8, takes so many multiprocessors",
     parse_devices, .field = offsetof(settings, devices)},
    {"TILE_NB", "auto", "auto or a whole number from 1", parse_nb, .field = offsetof(settings, nb)},
    {"TILE_MIN_N", "auto", "auto or a whole number from 0", parse_min_n,
     .field = offsetof(settings, min_n)},
    {"TILE_DEVICE_MEMORY", "auto", "auto or a size in bytes, K, M, G or T, such as 512M or 8G",
     parse_device_memory, .field = offsetof(settings, device_memory)},
    {"TILE_MATH", "auto", "auto, native, emulated, auto-always or emulated-always", NULL,
     offsetof(settings, math), math_names},
    {"TILE_TOLERANCE", "0", "a number up to 1e-3, such as 1e-8, or 0 for full precision",
     parse_tolerance, .field = offsetof(settings, tolerance)},
    {"TILE_SYNC", "auto", "auto, spin, yield or block", NULL, offsetof(settings, sync), sync_names},
    {"TILE_FALLBACK", "1", switches, parse_switch, .field = offsetof(settings, fallback)},
    {"TILE_PEER_COPIES", "1", "0 or 1, off or on, false or true, no or yes, or always",
     parse_peer_copies, .field = offsetof(settings, peer_copies)},
    {"TILE_PORTABLE", "0", switches, parse_switch, .field = offsetof(settings, portable)},
    {"TILE_VERBOSE", "0", switches, parse_switch, .field = offsetof(settings, verbose)},
    {"TILE_TRACE", "", "the path of a file that can be written, under 1024 bytes long", parse_trace,
     .field = offsetof(settings, trace)},
    {"TILE_TRANSPORT", "auto", "auto, mpi, mpi-copy, mpi-device or nccl", NULL,
     offsetof(settings, transport), transport_names},
    {"TILE_TIMEOUT", "600", "a whole number of seconds, or 0 for none", parse_timeout,
     .field = offsetof(settings, timeout)},
};

int tl_setting_find(const char *name) {
    char names[MESSAGE_SIZE] = "";
    for (int setting = 0; setting < SETTING_COUNT; setting++) {
        if (name && strcmp(name, table[setting].name) == 0)
            return setting;
        size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, " %s", table[setting].name);
    }
    return tl_fail(TILE_ERROR_SETTING, "\"%.80s\" is not a setting. The settings are:%s",
                   name ? name : "(null)", names);
}

const char *tl_setting_name(int setting) {
    return table[setting].name;
}

const char *tl_setting_spelling(int setting, const char *text) {
    return text && *skip_spaces(text) ? text : table[setting].default_text;
}

int tl_setting_parse(int setting, const char *text, settings *values) {
    detail[0] = '\0';
    void *field = (char *)values + table[setting].field;
    const int found = table[setting].words ? choice(text, table[setting].words) : -1;
    if (found >= 0)
        *(int *)field = found;
    if (found >= 0 || (table[setting].parse && table[setting].parse(text, field)))
        return 0;
    return tl_fail(TILE_ERROR_SETTING, "%s=\"%.120s\" is not valid%s: use %s", table[setting].name,
                   text, detail, table[setting].valid);
}
