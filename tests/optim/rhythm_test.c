#include "src/optim/rhythm.h"

#include "tests/support/support.h"

/* 60 steps are a whole number of periods of any intervals up to 6. */
static void assert_shares_are_counts(const wf_rhythm *rhythm)
{
    int counts[WF_OCCASIONS] = {0};
    for (int64_t step = 1; step <= rhythm->lead_in + 60; step++)
        counts[wf_rhythm_occasion(rhythm, step)]++;
    assert_int_equal(counts[WF_LEAD_IN], rhythm->lead_in);
    for (int occasion = 0; occasion < WF_OCCASIONS; occasion++)
        assert_int_equal(wf_rhythm_has(rhythm, occasion), counts[occasion] > 0);
    for (int occasion = 0; occasion < WF_LEAD_IN; occasion++)
        assert_close(wf_rhythm_share(rhythm, occasion), counts[occasion] / 60.0, 1e-12, 0);
}

static void the_occasions_that_are_foreseen_are_those_that_come(void **state)
{
    (void)state;
    for (int64_t a = 0; a <= 6; a++)
        for (int64_t b = 0; b <= 6; b++)
            for (int64_t c = 0; c <= 6; c++)
                assert_shares_are_counts(&(wf_rhythm){a % 3, {{a}, {b}, {c, c > 0 ? c - 1 : 0}}});
}

static void the_longest_intervals_still_meet(void **state)
{
    (void)state;
    const int64_t most = WF_LONGEST_INTERVAL;
    const wf_rhythm rhythm = {0, {{most}, {most - 1}, {most - 3, most - 4}}};
    for (int occasion = 0; occasion < WF_LEAD_IN; occasion++)
        assert_true(wf_rhythm_has(&rhythm, occasion));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_occasions_that_are_foreseen_are_those_that_come),
        cmocka_unit_test(the_longest_intervals_still_meet),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
