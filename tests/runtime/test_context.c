/* Settings, device queries, and a process that ends with a context alive. */
#include "fixture.h"

#include "api/context.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const recipe small = {"potrf", ELEMENT_D, .n = 90};

static void assert_setting(tile_context *context, const char *name, const char *expected) {
    char value[64];
    assert_int_equal(tile_context_get(context, name, value, sizeof value), 0);
    assert_string_equal(value, expected);
}

TEST(each_setting_has_a_variable_a_setter_and_a_getter) {
    static const struct {
        const char *name, *good, *bad, *hint;
    } cases[] = {
        {"TILE_NB", "48", "0", "from 1"},
        {"TILE_NB", " 7 ", "12x", "from 1"},
        {"TILE_MIN_N", "0", "-1", "from 0"},
        {"TILE_MIN_N", "auto", "99999999999999999999", "from 0"},
        {"TILE_DEVICE_MEMORY", "512M", "8Q", "8G"},
        {"TILE_DEVICE_MEMORY", "1.5 GiB", "0", "8G"},
        {"TILE_MATH", "Emulated-Always", "emulated-", "auto, native, emulated, auto-always or"},
        {"TILE_PORTABLE", "1", "ampere", "0 or 1"},
        {"TILE_TOLERANCE", "1e-8", "0,001", "up to 1e-3"},
        {"TILE_TOLERANCE", "0", "nan", "up to 1e-3"},
        {"TILE_TOLERANCE", "0.001", "0.01", "up to 1e-3"},
        {"TILE_SYNC", "block", "sleep", "auto, spin, yield or block"},
        {"TILE_TRANSPORT", "mpi", "tcp", "auto"},
        {"TILE_TIMEOUT", "0", "1m", "seconds"},
        {"TILE_PEER_COPIES", "0", "2", "0 or 1"},
        {"TILE_FALLBACK", "off", "never", "0 or 1"},
        {"TILE_VERBOSE", "0", "loud", "0 or 1"},
        {"TILE_TRACE", "/dev/null", "/dev/null/trace.json", "Not a directory"},
        {"TILE_DEVICES", "sim, sim", "sim,0", "sim,sim"},
        {"TILE_DEVICES", "host", "0,,1", "CUDA ordinals"},
        {"TILE_DEVICES", "sim", "99", "CUDA ordinals"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const char *name = cases[i].name;
        set(name, cases[i].good);
        assert_error(tile_context_set(test_context, name, cases[i].bad), TILE_ERROR_SETTING, name);
        assert_mentions(tile_last_error(), cases[i].bad);
        assert_mentions(tile_last_error(), cases[i].hint);
        assert_setting(test_context, name, cases[i].good);

        const char *variable = getenv(name);
        char *before = variable ? strdup(variable) : NULL;
        tile_context *other = NULL;
        setenv(name, cases[i].bad, 1);
        assert_int_equal(tile_context_create(&other), TILE_ERROR_SETTING);
        assert_null(other);
        setenv(name, cases[i].good, 1);
        assert_int_equal(tile_context_create(&other), 0);
        assert_setting(other, name, cases[i].good);
        tile_context_destroy(other);
        setenv(name, before ? before : "", 1);
        free(before);
    }
    set("TILE_SYNC", NULL);
    assert_setting(NULL, "TILE_SYNC", "auto");
    assert_error(tile_context_set(NULL, "TILE_SPEED", "11"), TILE_ERROR_SETTING,
                 "TILE_DEVICE_MEMORY");
    assert_int_equal(tile_context_get(NULL, "TILE_SYNC", (char[4]){0}, 4), -4);
}

TEST(a_switch_takes_the_usual_words_in_any_case) {
    static const char *const words[] = {"0", "1", "Off", "ON", "FALSE", "true", "no", " Yes "};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        settings values;
        set("TILE_VERBOSE", words[i]);
        assert_int_equal(tl_context_settings(test_context, &values), 0);
        assert_int_equal(values.verbose, i % 2);
    }
    assert_int_equal(tile_context_set(NULL, "TILE_VERBOSE", "yess"), TILE_ERROR_SETTING);
}

TEST(the_library_and_its_header_have_one_version) {
    char expected[32];
    snprintf(expected, sizeof expected, "%d.%d.%d", TILE_VERSION_MAJOR, TILE_VERSION_MINOR,
             TILE_VERSION_PATCH);
    assert_string_equal(tile_version(), expected);
}

TEST_WITHOUT_CONTEXT(every_code_has_its_own_name) {
    const int codes[] = {0, 5, -3, -1100, -1101, -1102, -1103, -1104, -1105, -9999};
    for (int i = 0; i < 10; i++)
        for (int j = 0; j < i; j++)
            assert_string_not_equal(tile_strerror(codes[i]), tile_strerror(codes[j]));
}

TEST(devices_have_a_count_names_and_memory) {
    char name[128];
    size_t available = 0, total = 0;
    int count = tile_device_count(NULL);
    assert_int_equal(count, 2);
    for (int d = TILE_DEVICE_HOST; d < count; d += d < 0 ? 2 : 1) {
        assert_int_equal(tile_device_name(NULL, d, name, sizeof name), 0);
        assert_int_equal(strcmp(name, "host") == 0, d == TILE_DEVICE_HOST);
        assert_int_equal(tile_device_memory(NULL, d, &available, &total), 0);
        assert_in_range(available, 1, total);
    }
    assert_int_equal(tile_device_name(NULL, count, name, sizeof name), -2);
    assert_int_equal(tile_device_memory(NULL, -1, &available, &total), -2);
    set("TILE_DEVICES", "host");
    assert_int_equal(tile_device_count(NULL), 0);
}

TEST(small_arrays_stay_on_the_host) {
    set("TILE_MIN_N", "91");
    assert_works(small);
    assert_mentions(tile_last_run(), "dpotrf n=90 devices=host");
    assert_mentions(tile_last_run(), "TILE_MIN_N");
    set("TILE_MIN_N", "90");
    set("TILE_NB", "30");
    assert_works(small);
    assert_mentions(tile_last_run(), "nb=30 math=native");
    assert_int_equal(count_of(TILE_COUNT_CALLS, 1), 1);
}

TEST(kept_memory_can_be_released) {
    assert_works(small);
    assert_true(count_of(TILE_COUNT_BYTES_HELD, 0) > 0);
    assert_int_equal(tile_context_release(NULL), 0);
    assert_int_equal(count_of(TILE_COUNT_BYTES_HELD, TILE_DEVICE_ALL), 0);
    assert_works(small);
}

int main(int argc, char **argv) {
    choose_devices(argc, argv);
    int failures = run_suite();
    /* The exit status shows that a process can end with a context and a matrix alive. */
    static tile_matrix *matrix;
    with_context();
    assert_works(small);
    return failures || tile_matrix_create(&matrix, 'd', TILE_COL_MAJOR, 'L', 100);
}
