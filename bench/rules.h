/* Reads the benchmarks' command lines by a table of rules. A mistake ends the program. */
#pragma once

#include "support.h"

enum { MOST_SIZES = 256, MOST_VARIANTS = 32 };

typedef struct {
    int64_t values[MOST_SIZES];
    int count;
} number_list;

/* How an option's argument is read. It goes to `target`, whose type the comments give. */
typedef struct {
    const char *name;
    char letter; /* or 0 */
    enum {
        FLAG,     /* bool */
        NUMBER,   /* int64_t, from `least` up */
        SIZES,    /* number_list */
        CHOICES,  /* uint64_t, with a bit for each of `words` */
        TEXT,     /* const char * */
        VARIABLE, /* the name of the variable to set */
        VARIANT,  /* MOST_VARIANTS + 1 strings, which end with NULL. With none given, one is empty.
                   */
    } kind;
    void *target;
    int64_t least;
    const char *const *words;
} rule;

#define WORDS(...)                                                                                 \
    .words = (const char *[]) {                                                                    \
        __VA_ARGS__, NULL                                                                          \
    }

/* Returns false for --help, and exits after --version. */
bool apply_rules(const rule *rules, int count, int argc, char **argv);
void parse_sizes(const char *option, char *list, number_list *sizes);

static inline bool has(uint64_t set, int64_t choice) {
    return set >> choice & 1;
}
