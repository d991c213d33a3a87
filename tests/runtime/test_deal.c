/* How block rows are dealt to devices. */
#include "suite.h"

#include "core/deal.h"
#include "support.h"

#include <math.h>

/* The share of the devices' whole rate that a factorization could reach. Row i costs i^2. */
static double balance(int parts, const double rates[], int blocks) {
    const deal dealt = tl_deal(parts, rates, blocks);
    double work[MAX_DEVICES] = {0}, all = 0, rate = 0, seconds = 0;
    for (int i = 0; i < blocks; i++)
        work[deal_owner(&dealt, i)] += (i + 0.5) * (i + 0.5);
    for (int d = 0; d < parts; d++) {
        all += work[d];
        rate += rates[d];
        seconds = fmax(seconds, work[d] / rates[d]);
    }
    return all / rate / seconds;
}

TEST_WITHOUT_CONTEXT(equal_devices_get_equal_work_at_any_order) {
    const double equal[] = {1, 1, 1, 1, 1, 1, 1, 1};
    for (int parts = 2; parts <= 8; parts++)
        for (int blocks = 8 * parts; blocks < 12 * parts; blocks++)
            assert_true(balance(parts, equal, blocks) > 0.97);
}

TEST_WITHOUT_CONTEXT(unequal_devices_get_work_in_proportion) {
    assert_true(balance(2, (double[]){67, 19.5}, 64) > 0.9);
    assert_true(balance(2, (double[]){1, 2}, 64) > 0.97);
    assert_true(balance(4, (double[]){67, 67, 51, 19.5}, 128) > 0.88);
}

TEST_WITHOUT_CONTEXT(counts_agree_with_the_owners) {
    for (uint64_t seed = 1, round = 0; round < 200; round++) {
        const int parts = (int)draw(&seed, 2, MAX_DEVICES);
        const int64_t blocks = draw(&seed, parts, 150), nb = draw(&seed, 1, 5);
        double rates[MAX_DEVICES];
        int64_t held[MAX_DEVICES] = {0};
        for (int d = 0; d < parts; d++)
            rates[d] = (double)draw(&seed, 1, 1 + (int64_t)round % 9);
        const deal dealt = tl_deal(parts, rates, blocks);
        for (int64_t i = 0; i < blocks * nb; i++) {
            const int owner = deal_owner(&dealt, i / nb);
            assert_in_range(owner, 0, parts - 1);
            held[owner]++;
            for (int d = 0; d < parts; d++)
                assert_int_equal(deal_count(&dealt, i + 1, nb, d), held[d]);
        }
        for (int d = 0; d < parts; d++)
            assert_true(held[d] > 0);
    }
}
