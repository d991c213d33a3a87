#include "output.h"

#include "core/clock.h"
#include "routines.h"

#include <cblas.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static char card[256] = "none";

static const char *name_of(const result *r) {
    return r->implementation == TILE ? "tile" : peer_names[r->implementation];
}

static const char *status_of(const result *r) {
    return r->verdict.right ? "ok" : "failed";
}

static const char *input_name(const heading *h) {
    return h->in->kind == FROM_FILE ? h->options->matrix : generator_names[h->in->kind];
}

static int64_t total(const result *r, tile_counter counter) {
    int64_t sum = 0;
    for (int d = 0; d < r->devices; d++)
        sum += r->counts[counter][d];
    return sum;
}

void print_machine(const options *o) {
    double before = seconds_now();
    int devices = tile_device_count(NULL);
    if (devices < 0 || (devices > 0 && tile_device_name(NULL, 0, card, sizeof card)))
        die("%s", tile_last_error());
    if (o->json)
        return;
    if (devices)
        printf("Devices: %d, the first %s (found in %.2f s)\n", devices, card,
               seconds_now() - before);
    else
        printf("Devices: none, so tile runs on the host\n");
    printf("Host: OpenBLAS with %s kernels on %d threads\n", openblas_get_corename(),
           openblas_get_num_threads());
    printf("Times are medians, with the first call apart. \"vs\" is the peer's time over this "
           "one's.\nError is the scaled error, and entrywise the error relative to |L| |L^H|, in "
           "units of "
           "the unit roundoff.\nRatio is LAPACK's residual ratio.\n");
}

void print_progress(const heading *h, const result *r) {
    bool terminal = isatty(STDERR_FILENO);
    if (terminal)
        fputs("\r\033[K", stderr);
    if (r && (terminal || h->in->n >= 4096))
        fprintf(stderr, "running n = %" PRId64 ": %s on %s memory %s%s", h->in->n, name_of(r),
                place_names[r->where], r->variant, terminal ? "" : "\n");
}

/* The length of the UTF-8 character at `text`, or 0 if it is not one. */
static int utf8_length(const unsigned char *text) {
    int length = *text < 0x80 ? 1 : *text < 0xc2 ? 0 : *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : 4;
    uint32_t code = *text & (0xffU >> (length + 1));
    for (int i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    bool valid = length < 3 || (code >= (length == 3 ? 0x800U : 0x10000U) && code <= 0x10ffff &&
                                code >> 11 != 0xd800 >> 11 && *text < 0xf8);
    return valid ? length : 0;
}

static void json_text(const char *key, const char *text) {
    printf(",\"%s\":\"", key);
    for (const unsigned char *c = (const unsigned char *)text; *c;) {
        int length = utf8_length(c);
        if (length == 0 || *c < ' ' || *c == '"' || *c == '\\')
            printf("\\u%04x", length ? *c : 0xfffd);
        else
            printf("%.*s", length, (const char *)c);
        c += length ? length : 1;
    }
    putchar('"');
}

static void json_number(const char *key, double value) {
    if (isfinite(value))
        printf(",\"%s\":%.17g", key, value);
    else
        printf(",\"%s\":null", key);
}

static void json_counter(const char *key, const result *r, tile_counter counter) {
    printf(",\"%s\":[", key);
    for (int d = 0; d < r->devices; d++)
        printf("%s%" PRId64, d ? "," : "", r->counts[counter][d]);
    putchar(']');
}

static void json_extras(const result *r, const result *all, int count) {
    json_text("variant", r->variant);
    json_number("extra_host_bytes", (double)r->host_bytes);
    json_counter("device_bytes", r, TILE_COUNT_BYTES_HELD_AT_MOST);
    json_counter("loaded_bytes", r, TILE_COUNT_BYTES_LOADED);
    json_counter("reloaded_bytes", r, TILE_COUNT_BYTES_RELOADED);
    json_counter("sent_bytes", r, TILE_COUNT_BYTES_SENT);
    json_counter("received_bytes", r, TILE_COUNT_BYTES_RECEIVED);
    const char *separator = "";
    printf(",\"speedup\":{");
    for (const result *other = all; other < all + count; other++)
        if (other->implementation != TILE && !isnan(r->flops)) {
            printf("%s\"%s\":%.6g", separator, name_of(other), other->seconds / r->seconds);
            separator = ",";
        }
    putchar('}');
}

static void print_json(const heading *h, const result *r, const result *all, int count) {
    printf("{\"impl\":\"%s\",\"n\":%" PRId64, name_of(r), h->in->n);
    json_number("seconds", r->seconds);
    json_number("gflops", r->flops / r->seconds / 1e9);
    json_number("info", r->info);
    json_number("residual", r->verdict.residual);
    json_number("logdet", r->verdict.logdet);
    json_number("error", r->verdict.error);
    json_number("entrywise_error", r->verdict.entrywise);
    if (r->error_norm != 0)
        json_number("error_norm", r->error_norm);
    printf(",\"right\":%s", r->verdict.right ? "true" : "false");
    if (h->options->async)
        printf(",\"async\":true");
    json_text("status", status_of(r));
    json_number("least_seconds", r->least_seconds);
    json_number("most_seconds", r->most_seconds);
    json_number("first_seconds", r->first_seconds);
    json_number("cpu_seconds", r->cpu_seconds);
    json_number("repeats", r->repeats);
    json_text("routine", h->routine);
    json_number("nrhs", (double)h->routine_call->k);
    json_number("batch", (double)h->routine_call->count);
    json_number("iter", r->iter);
    if (r->rank)
        json_number("rank", r->rank);
    if (h->routine_call->side)
        json_text("side", (char[]){h->routine_call->side, 0});
    if (h->routine_call->trans)
        json_text("trans", (char[]){h->routine_call->trans, 0});
    json_text("precision", (char[]){"sdcz"[h->in->type], 0});
    json_text("uplo", (char[]){h->routine_call->uplo, 0});
    json_text("layout", h->options->layout == TILE_COL_MAJOR ? "col" : "row");
    json_number("lda", (double)h->routine_call->a.ld);
    json_text("memory", place_names[r->where]);
    json_text("input", input_name(h));
    json_text("ran", r->ran);
    json_text("card", card);
    json_text("openblas_core", openblas_get_corename());
    json_number("openblas_threads", openblas_get_num_threads());
    if (r->implementation == TILE)
        json_extras(r, all, count);
    puts("}");
}

static void print_ratios(const result *r, const result *all, int count) {
    for (const result *other = all; other < all + count; other++) {
        if (other->implementation == TILE)
            continue;
        int width = (int)max64(8, (int64_t)strlen(name_of(other)));
        if (!r)
            printf("  vs %-*s", width, name_of(other));
        else if (r->implementation == TILE)
            printf("  %*.2fx ", width + 1, other->seconds / r->seconds);
        else
            printf("  %*s", width + 3, "");
    }
}

/* tile_last_run() without the parts that the table shows already. */
static void print_where(const result *r) {
    const char *from = strstr(r->ran, "devices="), *to = strstr(r->ran, " time=");
    if (!from || !to) {
        printf("  %s", r->ran);
        return;
    }
    from += strlen("devices=");
    const char *remarks = strstr(to, " (");
    printf("  %.*s%s", (int)(to - from), from, remarks ? remarks : "");
    if (total(r, TILE_COUNT_BYTES_RELOADED))
        printf(" (%.3g GB reloaded)", (double)total(r, TILE_COUNT_BYTES_RELOADED) / 1e9);
    if (*r->variant)
        printf(" [%s]", r->variant);
}

static void print_table(const heading *h, const result *all, int count) {
    const char precision = "sdcz"[h->in->type], *mixed = precision == 'z' ? "cposv" : "sposv";
    printf("\n%c%s, n = %" PRId64, precision,
           h->routine_call->routine->refines ? mixed : h->routine, h->in->n);
    if (h->routine_call->k)
        printf(", nrhs = %" PRId64, h->routine_call->k);
    if (h->routine_call->side)
        printf(", side %c", h->routine_call->side);
    if (h->routine_call->trans)
        printf(", trans %c", h->routine_call->trans);
    if (h->routine_call->routine->batching)
        printf(", %" PRId64 " matrices", h->routine_call->count);
    printf(", uplo %c, %s\n%-15s %-6s %11s %9s", h->routine_call->uplo, input_name(h), "", "memory",
           "time (ms)", "GFLOP/s");
    print_ratios(NULL, all, count);
    printf(" %10s %10s %10s %8s %6s %9s %-6s  ran on\n", "least (ms)", "most (ms)", "first (ms)",
           h->factors ? "residual" : "ratio",
           h->factors                          ? "error"
           : h->routine_call->routine->refines ? "iter"
                                               : "",
           h->factors ? "entrywise" : "", "status");
    for (const result *r = all; r < all + count; r++) {
        printf("%-15s %-6s %11.3f %9.1f", name_of(r), place_names[r->where], 1e3 * r->seconds,
               r->flops / r->seconds / 1e9);
        print_ratios(r, all, count);
        printf(" %10.3f %10.3f %10.2f %8.1e", 1e3 * r->least_seconds, 1e3 * r->most_seconds,
               1e3 * r->first_seconds, r->verdict.residual);
        if (h->factors)
            printf(" %6.1f %9.3g", r->verdict.error, r->verdict.entrywise);
        else if (h->routine_call->routine->refines)
            printf(" %6d %9s", r->iter, "");
        else
            printf(" %16s", "");
        printf(" %-6s", status_of(r));
        print_where(r);
        if (r->error_norm != 0)
            printf(" (2-norm %.1f)", r->error_norm);
        putchar('\n');
    }
    if (count && all->rank)
        printf("rank = %d\n", all->rank);
    else if (count && all->info > 0)
        printf("info = %d: the matrix is not positive definite\n", all->info);
    else if (count && h->factors && h->in->kind == FROM_FILE)
        printf("log-determinant = %.15g\n", all->verdict.logdet);
}

void print_results(const heading *h, const result *results, int count) {
    print_progress(h, NULL);
    if (!h->options->json)
        print_table(h, results, count);
    for (int i = 0; i < count && h->options->json; i++)
        print_json(h, &results[i], results, count);
    fflush(stdout);
}
