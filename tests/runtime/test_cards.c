/* The choice among cards, on descriptions from NVIDIA's data sheets. */
#include "fixture.h"

#include "core/card.h"
#include "sim/device.h"

#include <math.h>
#include <stdlib.h>

#define GIB (INT64_C(1) << 30)

static const card a100 = {8, 0, 108, 1410000, 2, LINK_NVLINK, 80 * GIB, 79 * GIB};
static const card l40s = {8, 9, 142, 2520000, 64, LINK_PCIE, 48 * GIB, 47 * GIB};
static const card rtx_4090 = {8, 9, 128, 2520000, 64, LINK_THROUGH_HOST, 24 * GIB, 23 * GIB};
static const card b200 = {10, 0, 148, 1965000, 2, LINK_NVLINK, 180 * GIB, 179 * GIB};
static const card b300 = {10, 3, 148, 2032000, 64, LINK_NVLINK, 270 * GIB, 269 * GIB};

static demand of_order(element type, int64_t n) {
    return (demand){view_packed(NULL, type, n, n), MATH_NATIVE, NO_DEVICE, false, MEMORY_PINNED};
}

TEST_WITHOUT_CONTEXT(rates_are_the_data_sheets) {
    const struct {
        card card;
        double single_tflops, double_tflops;
    } sheets[] = {{tl_h100, 67, 67},      {a100, 19.5, 19.5}, {l40s, 91.6, 1.43},
                  {rtx_4090, 82.6, 1.29}, {b200, 75, 37},     {b300, 77, 1.2}};
    for (size_t i = 0; i < sizeof sheets / sizeof *sheets; i++)
        for (int single = 0; single < 2; single++) {
            double flops =
                tl_choose_cards(&sheets[i].card, 1, of_order(single ? ELEMENT_S : ELEMENT_D, 9999))
                    .flops;
            double stated = 1e12 * (single ? sheets[i].single_tflops : sheets[i].double_tflops);
            assert_true(fabs(flops / stated - 1) < 0.02);
        }
}

TEST_WITHOUT_CONTEXT(little_fp64_moves_the_crossover_up_and_emulation_down) {
    const struct {
        card card;
        int64_t crossover, emulated_double, emulated_single;
    } cases[] = {{tl_h100, 256, 10240, 8192},  {a100, 256, 10240, 8192},
                 {l40s, 768, 2048, INT64_MAX}, {rtx_4090, 768, 2048, INT64_MAX},
                 {b200, 256, 2048, 4096},      {b300, 768, 2048, INT64_MAX}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const card *c = &cases[i].card;
        assert_int_equal(tl_crossover(c, ELEMENT_Z), cases[i].crossover);
        assert_int_equal(tl_crossover(c, ELEMENT_S), 256);
        assert_int_equal(tl_smallest_emulated(c, ELEMENT_D, MATH_EMULATED),
                         cases[i].emulated_double);
        assert_int_equal(tl_smallest_emulated(c, ELEMENT_S, MATH_EMULATED),
                         cases[i].emulated_single);
    }
}

TEST_WITHOUT_CONTEXT(the_default_starts_later_in_double_and_needs_fast_tf32_in_single) {
    const struct {
        card card;
        int64_t in_double, in_single;
    } cases[] = {{tl_h100, 12288, 8192},
                 {a100, 12288, 8192},
                 {l40s, 4096, INT64_MAX},
                 {b200, 4096, INT64_MAX}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_int_equal(tl_smallest_emulated(&cases[i].card, ELEMENT_D, MATH_AUTO),
                         cases[i].in_double);
        assert_int_equal(tl_smallest_emulated(&cases[i].card, ELEMENT_S, MATH_AUTO),
                         cases[i].in_single);
    }
}

TEST_WITHOUT_CONTEXT(a_host_array_is_emulated_once_its_copies_no_longer_hide_the_gain) {
    const struct {
        card card;
        element type;
        int64_t pageable, pinned;
    } cases[] = {{tl_h100, ELEMENT_S, 14336, 10240}, {tl_h100, ELEMENT_D, 28672, 18432},
                 {tl_h100, ELEMENT_C, 8192, 6144},   {tl_h100, ELEMENT_Z, 14336, 10240},
                 {l40s, ELEMENT_D, 2048, 2048},      {l40s, ELEMENT_S, INT64_MAX, INT64_MAX}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        for (int pinned = 0; pinned < 2; pinned++)
            assert_int_equal(tl_smallest_emulated_from_host(&cases[i].card, cases[i].type,
                                                            MATH_EMULATED, pinned),
                             pinned ? cases[i].pinned : cases[i].pageable);
}

static void assert_choice(const card cards[], int count, demand d, const char *places) {
    card_choice chosen = tl_choose_cards(cards, count, d);
    char found[MAX_DEVICES + 1] = "";
    for (int i = 0; i < chosen.count; i++)
        found[i] = (char)('0' + chosen.places[i]);
    assert_string_equal(found, places);
}

TEST_WITHOUT_CONTEXT(equal_cards_join_as_the_work_grows) {
    const card node[] = {tl_h100, tl_h100, tl_h100}, desk[] = {rtx_4090, rtx_4090};
    assert_choice(node, 3, of_order(ELEMENT_D, 15000), "0");
    assert_choice(node, 3, of_order(ELEMENT_D, 20000), "01");
    assert_choice(node, 3, of_order(ELEMENT_D, 40000), "012");
    assert_choice(desk, 2, of_order(ELEMENT_D, 8000), "01");
    assert_choice(desk, 2, of_order(ELEMENT_S, 8000), "0");
}

TEST_WITHOUT_CONTEXT(a_card_stays_out_if_copies_or_links_set_the_time) {
    card node[] = {tl_h100, tl_h100, tl_h100, tl_h100};
    demand d = of_order(ELEMENT_D, 32768);
    d.memory = MEMORY_PAGEABLE;
    assert_choice(node, 4, d, "0");
    d.memory = MEMORY_DEVICE;
    d.leader = 0;
    assert_choice(node, 4, d, "0123");
    node[2].link = LINK_PCIE;
    assert_choice(node, 4, d, "01");
    node[0].link = LINK_PCIE;
    assert_choice(node, 4, d, "0");
}

TEST_WITHOUT_CONTEXT(a_slower_card_joins_with_a_smaller_share) {
    const card pair[] = {a100, tl_h100};
    const card_choice chosen = tl_choose_cards(pair, 2, of_order(ELEMENT_D, 60000));
    assert_choice(pair, 2, of_order(ELEMENT_D, 60000), "10");
    assert_true(chosen.rates[0] > 3 * chosen.rates[1] && chosen.flops > 1.2 * chosen.rates[0]);
}

TEST_WITHOUT_CONTEXT(a_mixed_pair_uses_the_card_that_suits_the_precision) {
    const card pair[] = {rtx_4090, a100}, near[] = {rtx_4090, l40s};
    demand d = of_order(ELEMENT_D, 60000);
    assert_choice(pair, 2, d, "1");
    assert_choice(pair, 2, of_order(ELEMENT_S, 60000), "0");
    assert_choice(near, 2, d, "10");
    d.math = MATH_EMULATED;
    assert_choice(pair, 2, d, "01");
    d = of_order(ELEMENT_D, 100);
    d.leader = 0;
    assert_choice(pair, 2, d, "0");
    d.leader = 1;
    d.every_card = true;
    assert_choice(pair, 2, d, "10");
}

TEST_WITHOUT_CONTEXT(a_busy_card_is_passed_over) {
    card node[] = {a100, a100, a100};
    node[0].available = 2 * GIB;
    assert_choice(node, 3, of_order(ELEMENT_D, 1000), "0");
    assert_choice(node, 3, of_order(ELEMENT_D, 15000), "12");
    assert_choice(node, 3, of_order(ELEMENT_D, 60000), "12");
    node[1].available = node[2].available = 2 * GIB;
    assert_choice(node, 3, of_order(ELEMENT_D, 60000), "012");
}

/* Simulated devices stand in for the visible GPUs, by the linker's --wrap. */
const backend *posing_backend(void) __asm__("__wrap_tl_cuda_backend");
static card posed[2];

static int list_two(int ordinals[MAX_DEVICES]) {
    ordinals[0] = 0;
    ordinals[1] = 1;
    return 2;
}

static void describe(int ordinal, card *description) {
    *description = posed[ordinal];
}

static void measure_available(int ordinal, int64_t *bytes) {
    *bytes = posed[ordinal].available;
}

/* An array that passes for managed memory of device 0. Device 1 has yet to write it. */
static struct {
    double entry;
    bool second_is_started;
    int waits;
} managed;

static memory_kind locate(const void *address, int *ordinal) {
    *ordinal = 0;
    return address == &managed.entry ? MEMORY_MANAGED : MEMORY_PAGEABLE;
}

static bool is_started(int ordinal) {
    return ordinal == 0 || managed.second_is_started;
}

static int finish_writing(void *queue) {
    (void)queue;
    managed.waits++;
    if (tl_sim_current() == 1)
        managed.entry = 4;
    return 0;
}

const backend *posing_backend(void) {
    static backend table;
    table = *tl_sim_backend();
    table.list = list_two;
    table.locate = locate;
    table.is_started = is_started;
    table.queue_synchronize = finish_writing;
    table.describe = describe;
    table.measure_available = measure_available;
    return &table;
}

static void assert_runs(card first, card second, recipe r, const char *math, const char *report) {
    tile_context *context = NULL;
    posed[0] = first;
    posed[1] = second;
    assert_int_equal(tile_context_create(&context), 0);
    tile_context_use(context);
    set("TILE_DEVICES", "auto");
    set("TILE_MATH", math);
    assert_works(r);
    assert_mentions(tile_last_run(), report);
    tile_context_destroy(context);
}

TEST_WITHOUT_CONTEXT(calls_follow_the_choice) {
    const recipe small = {"potrf", ELEMENT_D, .n = 300};
    card full = a100, feeble = rtx_4090;
    full.available = 0;
    feeble.multiprocessors = 1;
    assert_runs(rtx_4090, a100, small, "native", "devices=sim:1 ");
    assert_runs(full, a100, small, "native", "devices=sim:1 ");
    assert_runs(rtx_4090, l40s, small, "native", "host because n is below");
    assert_runs(feeble, feeble, (recipe){"potrf", ELEMENT_D, 4700, .kind = MATERN}, "native",
                "cores are faster");
}

static void assert_launched(const char *const variables[][2], const char *report) {
    for (int i = 0; variables[i][0]; i++)
        setenv(variables[i][0], variables[i][1], 1);
    assert_runs(a100, tl_h100, (recipe){"potrf", ELEMENT_D, .n = 300}, "native", report);
    for (int i = 0; variables[i][0]; i++)
        unsetenv(variables[i][0]);
}

#define LAUNCHED(report, ...) assert_launched((const char *const[][2]){__VA_ARGS__, {NULL}}, report)

/* Every rank would otherwise take the faster card, which is the second. */
TEST_WITHOUT_CONTEXT(under_a_launcher_a_rank_keeps_to_its_own_cards) {
    LAUNCHED("devices=sim:0 ", {"OMPI_COMM_WORLD_LOCAL_RANK", "0"},
             {"OMPI_COMM_WORLD_LOCAL_SIZE", "2"}, {"SLURM_LOCALID", "0"}, {"SLURM_NODEID", "0"},
             {"SLURM_STEP_TASKS_PER_NODE", "1"});
    LAUNCHED("devices=sim:0 ", {"MPI_LOCALRANKID", "2"}, {"MPI_LOCALNRANKS", "4"});
    LAUNCHED("devices=sim:1 ", {"MPI_LOCALRANKID", "3"}, {"MPI_LOCALNRANKS", "4"});
    LAUNCHED("devices=sim:0 ", {"SLURM_LOCALID", "0"}, {"SLURM_NODEID", "2"},
             {"SLURM_STEP_TASKS_PER_NODE", "1(x2),2"});
    LAUNCHED("devices=sim:1 ", {"SLURM_LOCALID", "0"}, {"SLURM_NODEID", "1"},
             {"SLURM_STEP_TASKS_PER_NODE", "1(x2),2"});
    LAUNCHED("devices=sim:1 ", {"SLURM_LOCALID", "0"}, {"SLURM_NODEID", "5"},
             {"SLURM_STEP_TASKS_PER_NODE", "2(x"});
    LAUNCHED("devices=sim:1 ", {"LOCAL_RANK", "2"}, {"LOCAL_WORLD_SIZE", "many"});
}

TEST_WITHOUT_CONTEXT(emulated_switches_on_where_the_card_gains) {
    const recipe r = {"potrf", ELEMENT_D, .n = 2048};
    assert_runs(l40s, l40s, r, "emulated", "math=emulated");
    assert_runs(b200, b200, r, "emulated", "the copies of a host array set the time");
    assert_runs(a100, a100, r, "emulated", "too small for emulation");
}

TEST_WITHOUT_CONTEXT(a_managed_array_waits_for_every_gpu_that_is_started) {
    for (int started = 0; started < 2; started++) {
        double logdet = -1;
        managed.entry = 1;
        managed.second_is_started = started;
        assert_false(tile_dlogdet(TILE_COL_MAJOR, 'L', 1, &managed.entry, 1, &logdet));
        assert_int_equal(managed.waits, started);
        assert_true(fabs(logdet - started * log(16)) < 1e-14);
    }
}
