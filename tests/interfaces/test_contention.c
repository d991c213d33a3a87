/* The LAPACK drop-in's choice between a busy GPU and the caller's cores. The host's times are made
 * up, and are so far from the GPU's that the clock cannot change a verdict. */
#include "interfaces/lapack/contention.h"
#include "suite.h"

static const double instant = 1e-9, ages = 1e6;

static contest factoring(int64_t n) {
    return tl_contest_of(&(request){POTRF, .n = n});
}

/* A call that has spent so many seconds in tile. */
static void call_gpu(contest c, double seconds) {
    tl_enter_gpu_queue(&c);
    c.entered -= seconds;
    tl_leave_gpu_queue(&c);
}

TEST_WITHOUT_CONTEXT(a_lone_caller_keeps_to_the_gpu_after_a_slow_start) {
    const contest c = factoring(3000);
    tl_note_host_seconds(&c, instant);
    call_gpu(c, 100);
    assert_false(tl_host_wins(&c));
}

TEST_WITHOUT_CONTEXT(behind_another_thread_a_call_goes_where_it_ends_sooner) {
    contest ahead = factoring(30000);
    const contest quick = factoring(300), slow = factoring(2000), large = factoring(4096);
    tl_enter_gpu_queue(&ahead);
    assert_true(tl_host_wins(&quick) && tl_host_wins(&slow)); /* to learn the host's time */
    tl_note_host_seconds(&quick, instant);
    tl_note_host_seconds(&slow, ages);
    assert_true(tl_host_wins(&quick));
    assert_false(tl_host_wins(&slow) || tl_host_wins(&large));
    tl_leave_gpu_queue(&ahead);
    assert_false(tl_host_wins(&quick));
}

TEST_WITHOUT_CONTEXT(a_gpu_that_stays_slow_is_left_until_it_recovers) {
    const contest c = factoring(4000);
    tl_note_host_seconds(&c, instant);
    for (int i = 0; i < 3; i++)
        call_gpu(c, 100);
    assert_true(tl_host_wins(&c));
    contest roomy = c;
    roomy.lone_seconds = ages;
    call_gpu(roomy, 0);
    assert_false(tl_host_wins(&c));
}
