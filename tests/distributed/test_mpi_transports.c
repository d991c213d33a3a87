/* The choice of transport, and each one's results. See on_grid.h for the usage. */
#include "on_grid.h"
#include "queued_mpi.h"

#include "interfaces/mpi/grid.h"

#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

static const recipe small = {"posv", ELEMENT_D, 64, .kind = MATERN, .k = 2};

static void assert_routines_work_by(const char *name) {
    char named[32];
    snprintf(named, sizeof named, "transport=%s ", name);
    set("TILE_TRANSPORT", name);
    set("TILE_NB", "24");
    for (uint64_t seed = 800, round = 0; round < 6; round++) {
        recipe r = random_recipe(&seed, round % 2 ? "potri" : "posv", 100);
        assert_works_on_grid(r, round < 4 ? 1 + 3 * (int64_t)round : 60, 3);
        assert_mentions(tile_last_run(), named);
    }
}

static void assert_refused(int error, const char *words) {
    fixture f = grid_fixture(small);
    assert_error(run_on_grid(&f, 4, 1), error, words);
    assert_true(is_unchanged(&f, A));
    release_all();
}

GRID_TEST(ranks_must_name_the_same_transport) {
    set("TILE_TRANSPORT", rank ? "mpi" : "auto");
    assert_refused(TILE_ERROR_SETTING, "TILE_TRANSPORT is not the same");
}

GRID_TEST(mpi_takes_device_pointers_only_if_it_says_so) {
    set("TILE_TRANSPORT", "mpi-device");
    if (is_simulated() || grid->link.reaches_gpus())
        assert_routines_work_by("mpi-device");
    else
        assert_refused(TILE_ERROR_SETTING, "CUDA-aware");
}

static int device_of_messages = NO_DEVICE, other_devices;

static int start_and_note_device(grid_link *link, const message *m, message_handle *handle) {
    int holder = NO_DEVICE, current = NO_DEVICE;
    if (tested_backend()->locate(m->data.data, &holder) == MEMORY_DEVICE) {
        assert_false(tested_backend()->selected(&current));
        device_of_messages = holder;
        other_devices += current != holder;
    }
    return tl_mpi_start(link, m, handle);
}

GRID_TEST(the_device_of_a_message_is_current_when_it_starts) {
    require_simulated_devices();
    char devices[80] = "sim"; /* two for each rank */
    for (int d = 1; d < 2 * ranks; d++)
        snprintf(devices + strlen(devices), sizeof devices - strlen(devices), ",sim");
    set("TILE_DEVICES", devices);
    grid->link.start = start_and_note_device;
    assert_routines_work_by("mpi-device");
    grid->link.start = tl_mpi_start;
    assert_int_equal(device_of_messages, grid->link.node_rank);
    assert_int_equal(other_devices, 0);
}

static bool claims_to_reach_gpus(void) {
    return true;
}

/* As on a grid where NCCL has failed to open. */
GRID_TEST(auto_does_not_trust_an_mpi_that_claims_to_reach_gpus) {
    if (is_simulated())
        skip();
    const bool only_if_named = grid->link.only_if_named;
    grid->link.only_if_named = true;
    grid->link.reaches_gpus = claims_to_reach_gpus;
    assert_works_on_grid(small, 4, 1);
    assert_mentions(tile_last_run(), "transport=mpi ");
    grid->link.reaches_gpus = tl_mpi_reaches_gpus;
    grid->link.only_if_named = only_if_named;
}

GRID_TEST(a_bad_name_lists_them_all) {
    assert_int_equal(tile_context_set(NULL, "TILE_TRANSPORT", "pigeon"), TILE_ERROR_SETTING);
    for (const char *const *name = transport_names; *name; name++)
        assert_mentions(tile_last_error(), *name);
}

static void assert_reads_from(int neighbours) {
    char named[32];
    snprintf(named, sizeof named, "shared=%d ", neighbours);
    assert_mentions(tile_last_run(), neighbours ? named : "transport=mpi devices");
}

/* Then every other rank passes for one on another node, and the rest of the messages go whole. */
GRID_TEST(ranks_of_a_node_share_memory) {
    assert_routines_work_by("mpi");
    assert_reads_from(ranks - 1);
    const int node = grid->link.node;
    grid->link.node = rank % 2;
    assert_routines_work_by("mpi");
    assert_reads_from((ranks - 1 - rank % 2) / 2);
    grid->link.node = node;
}

GRID_TEST(mpi_copy_shares_no_memory) {
    assert_routines_work_by("mpi-copy");
    assert_null(strstr(tile_last_run(), "shared"));
}

/* The first can make no outbox but reads the others', and the second can pin nothing. */
GRID_TEST(memory_that_the_system_refuses_is_not_shared) {
    require_simulated_devices();
    struct rlimit before;
    assert_false(getrlimit(RLIMIT_FSIZE, &before));
    fixture f = grid_fixture(small);
    set("TILE_NB", "16");
    watch((mischief){.delay_seed = 1, .refuse_pinning = rank == 1});
    assert_false(
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){rank ? before.rlim_cur : 64, before.rlim_max}));
    const int result = run_on_grid(&f, 4, 1);
    assert_false(setrlimit(RLIMIT_FSIZE, &before) || result);
    assert_reads_from(rank == 1 ? 0 : ranks - 2 - (rank > 0));
    assert_right(&f);
}

static void require_nccl(void) {
    set("TILE_TRANSPORT", "nccl");
    if (!has_nccl())
        skip();
}

GRID_TEST(nccl_needs_a_gpu) {
    require_simulated_devices();
    set("TILE_TRANSPORT", "nccl");
    assert_refused(TILE_ERROR_SETTING, "NCCL");
}

GRID_TEST(nccl_is_opened_once_for_a_grid) {
    require_nccl();
    assert_routines_work_by("nccl");
    assert_int_equal(queued_mpi.openings, is_simulated());
    set("TILE_TRANSPORT", "auto");
    assert_works_on_grid(small, 4, 1);
    assert_mentions(tile_last_run(), is_simulated() ? "transport=mpi " : "transport=nccl ");
}

GRID_TEST(a_rank_on_the_host_puts_all_on_mpi) {
    set("TILE_TRANSPORT", "nccl");
    if (rank == 1)
        set("TILE_DEVICE_MEMORY", "1K");
    assert_works_on_grid(small, 4, 1);
    assert_mentions(tile_last_run(), "transport=mpi ");
}

GRID_TEST(a_refusal_to_open_on_one_rank_is_an_error_on_all) {
    require_simulated_devices();
    require_nccl();
    queued_mpi.refuses_to_open = rank == 1;
    assert_refused(TILE_ERROR_COMMUNICATION, "injected refusal");
}

static const queued_transport *sound;
static int64_t steps_to_failure;

static int submit_or_fail(grid_link *link, const message *m, bool first, bool last, void *queue) {
    return first && !--steps_to_failure ? tl_fail(TILE_ERROR_COMMUNICATION, "injected failure")
                                        : sound->submit(link, m, first, last, queue);
}

/* The others' devices are then waiting for a message that will never come. */
GRID_TEST(a_step_that_fails_is_an_error_on_all_and_the_grid_recovers) {
    require_nccl();
    set("TILE_NB", "16");
    set("TILE_TIMEOUT", "60");
    sound = grid->link.queued;
    queued_transport failing = *sound;
    failing.submit = submit_or_fail;
    grid->link.queued = &failing;
    fixture f = grid_fixture(small);
    for (int64_t at = is_simulated() ? 1 : 8; at <= (is_simulated() ? 14 : 8); at++) {
        steps_to_failure = rank == 1 ? at : 0;
        assert_error(run_on_grid(&f, 4, 1), TILE_ERROR_COMMUNICATION, "injected failure");
    }
    grid->link.queued = sound;
    assert_works_on_grid(small, 4, 1);
}

int main(int argc, char **argv) {
    start_grid(argc, argv);
    return end_grid(run_suite());
}
