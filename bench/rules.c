#include "rules.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <tile.h>

void parse_sizes(const char *option, char *list, number_list *sizes) {
    for (char *item; (item = strsep(&list, ","));) {
        int64_t first = parse_number(option, strsep(&item, ":"), 1);
        int64_t last = item ? parse_number(option, strsep(&item, ":"), first) : first;
        int64_t step = item ? parse_number(option, item, 1) : 0;
        for (int64_t n = first; n <= last; n += step ? step : n) {
            if (sizes->count == MOST_SIZES)
                die("%s: at most %d sizes fit one run", option, MOST_SIZES);
            sizes->values[sizes->count++] = n;
        }
    }
}

static uint64_t parse_set(const char *option, char *list, const char *const names[]) {
    uint64_t set = 0;
    for (const char *item; (item = strsep(&list, ","));) {
        char valid[1024] = "";
        uint64_t found = 0;
        for (int i = 0; names[i]; i++) {
            if (strcasecmp(item, names[i]) == 0 || strcasecmp(item, "all") == 0)
                found |= UINT64_C(1) << i;
            snprintf(valid + strlen(valid), sizeof valid - strlen(valid), " %s", names[i]);
        }
        if (!found)
            die("%s: \"%s\" is not one of:%s", option, item, valid);
        set |= found;
    }
    return set;
}

static void add_variant(const char **variants) {
    for (int count = 0; *variants; variants++)
        if (++count == MOST_VARIANTS)
            die("--variant: at most %d fit one run", MOST_VARIANTS);
    *variants = optarg;
}

static void apply_rule(const rule *r) {
    if (r->kind == FLAG)
        *(bool *)r->target = true;
    else if (r->kind == NUMBER)
        *(int64_t *)r->target = parse_number(r->name, optarg, r->least);
    else if (r->kind == SIZES)
        parse_sizes(r->name, optarg, r->target);
    else if (r->kind == CHOICES)
        *(uint64_t *)r->target = parse_set(r->name, optarg, r->words);
    else if (r->kind == TEXT)
        *(const char **)r->target = optarg;
    else if (r->kind == VARIABLE)
        setenv(r->target, optarg, 1);
    else
        add_variant(r->target);
}

bool apply_rules(const rule *rules, int count, int argc, char **argv) {
    enum { VERSION = 256, WITHOUT_LETTER, MOST_RULES = 64 };
    struct option known[MOST_RULES] = {{"help", 0, NULL, 'h'}, {"version", 0, NULL, VERSION}};
    char letters[2 * MOST_RULES] = "h";
    for (int i = 0; i < count; i++) {
        known[2 + i] = (struct option){rules[i].name + 2, rules[i].kind != FLAG, NULL,
                                       rules[i].letter ? rules[i].letter : WITHOUT_LETTER + i};
        strncat(letters, (char[]){rules[i].letter, ':', 0}, 3);
    }
    for (int found; (found = getopt_long(argc, argv, letters, known, NULL)) != -1;) {
        if (found == 'h')
            return false;
        if (found == VERSION)
            exit(printf("tile %s\n", tile_version()) < 0);
        int i = 0;
        while (known[2 + i].val != found)
            if (++i == count)
                die("see --help");
        apply_rule(&rules[i]);
    }
    for (int i = 0; i < count; i++)
        if (rules[i].kind == VARIANT && !*(const char **)rules[i].target)
            *(const char **)rules[i].target = "";
    return true;
}
