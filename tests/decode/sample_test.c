#include "tests/support/support.h"

#include <math.h>

#include "src/decode/sample.h"

enum { DRAWS = 20000, MOST = 300 };

static double share_of(int64_t token, const double *logits, int64_t count,
                       wf_token_sampling sampling)
{
    wf_random random = wf_random_start((wf_key){1}, 0, 0);
    wf_ranked scratch[MOST];
    const int draws = count < MOST ? DRAWS : DRAWS / 10;
    int hits = 0;
    for (int i = 0; i < draws; i++)
        hits += wf_sample_token(logits, count, &sampling, &random, scratch) == token;
    return (double)hits / draws;
}

static void draws_follow_the_tempered_softmax(void **state)
{
    (void)state;
    const double logits[] = {1000 + log(3), -INFINITY, 1000};
    assert_close(share_of(0, logits, 3, (wf_token_sampling){1}), 0.75, 0, 0.01);
    assert_close(share_of(0, logits, 3, (wf_token_sampling){0.5}), 0.9, 0, 0.01);
    assert_close(share_of(0, logits, 3, (wf_token_sampling){1e-300}), 1, 0, 0);
}

static void top_k_keeps_exactly_k_even_of_ties(void **state)
{
    (void)state;
    const double logits[] = {0, log(3), 0, 0};
    assert_close(share_of(0, logits, 4, (wf_token_sampling){1, 2}), 0.25, 0, 0.01);
    assert_close(share_of(2, logits, 4, (wf_token_sampling){1, 2}), 0, 0, 0);
    assert_close(share_of(3, logits, 4, (wf_token_sampling){1, 9}), 1.0 / 6, 0, 0.01);
}

static void top_p_keeps_the_fewest_that_have_the_share(void **state)
{
    (void)state;
    const double logits[] = {log(0.1), log(0.5), log(0.3), log(0.1)};
    assert_close(share_of(1, logits, 4, (wf_token_sampling){1, 0, 0.4}), 1, 0, 0);
    assert_close(share_of(2, logits, 4, (wf_token_sampling){1, 0, 0.7}), 0.375, 0, 0.01);
    assert_close(share_of(1, logits, 4, (wf_token_sampling){1, 2, 0.6}), 1, 0, 0);
}

static void a_nucleus_may_be_wide(void **state)
{
    (void)state;
    const double flat[MOST] = {0};
    assert_close(share_of(149, flat, MOST, (wf_token_sampling){1, 0, 0.5}), 1.0 / 150, 0, 0.005);
    assert_close(share_of(150, flat, MOST, (wf_token_sampling){1, 0, 0.5}), 0, 0, 0);
}

static void greedy_takes_the_first_of_the_best_and_refuses_nan(void **state)
{
    (void)state;
    const wf_token_sampling greedy = {0};
    assert_int_equal(wf_sample_token((double[]){1, 4, 4, 2}, 4, &greedy, NULL, NULL), 1);
    assert_int_equal(wf_sample_token((double[]){1, NAN}, 2, &greedy, NULL, NULL), -1);
    assert_int_equal(wf_sample_token((double[]){1, INFINITY}, 2, &greedy, NULL, NULL), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(draws_follow_the_tempered_softmax),
        cmocka_unit_test(top_k_keeps_exactly_k_even_of_ties),
        cmocka_unit_test(top_p_keeps_the_fewest_that_have_the_share),
        cmocka_unit_test(a_nucleus_may_be_wide),
        cmocka_unit_test(greedy_takes_the_first_of_the_best_and_refuses_nan),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
