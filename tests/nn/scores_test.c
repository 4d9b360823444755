/* Figures over all the examples, against values worked out on paper. */
#include "src/nn/scores.h"

#include <math.h>

#include "tests/support/graphs.h"

#define SCORES(kind, ...) \
    wf_scores_of(kind, (wf_scored_row[]){__VA_ARGS__}, WF_COUNT(((wf_scored_row[]){__VA_ARGS__})))

static double figure(const wf_score_list *scores, const char *name)
{
    for (int i = 0; i < scores->count; i++)
        if (wf_same(scores->items[i].name, name))
            return scores->items[i].value;
    return NAN;
}

static void assert_figure(const wf_score_list *scores, const char *name, double want)
{
    assert_close(figure(scores, name), want, 0, 1e-12);
}

static void tied_chances_count_half_in_the_auc(void **state)
{
    (void)state;
    const wf_score_list s =
        SCORES(WF_SCORE_CHANCES, {0.9, 1}, {0.8, 0}, {0.3, 1}, {0.7, 0}, {0.3, 0}, {0.1, 0});
    assert_figure(&s, "accuracy", 3.0 / 6);
    assert_figure(&s, "precision", 1.0 / 3);
    assert_figure(&s, "recall", 1.0 / 2);
    assert_figure(&s, "f1", 2.0 / 5);
    assert_figure(&s, "matthews", 0);
    assert_figure(&s, "auc", 5.5 / 8);
}

static void two_classes_correlate_as_their_chances_do(void **state)
{
    (void)state;
    const wf_score_list classes = SCORES(WF_SCORE_CLASSES, {1, 1}, {1, 0}, {0, 0}, {0, 0}, {1, 1});
    const wf_score_list chances = SCORES(WF_SCORE_CHANCES, {1, 1}, {1, 0}, {0, 0}, {0, 0}, {1, 1});
    assert_figure(&classes, "matthews", 4.0 / 6);
    assert_figure(&chances, "matthews", 4.0 / 6);
}

static void f1_is_a_mean_over_the_classes_that_occur(void **state)
{
    (void)state;
    const wf_score_list s = SCORES(WF_SCORE_CLASSES, {0, 0}, {0, 7}, {7, 7}, {7, 7}, {2, 0});
    assert_figure(&s, "accuracy", 3.0 / 5);
    assert_figure(&s, "f1", (2.0 / 4 + 0 + 4.0 / 5) / 3);
    assert_figure(&s, "matthews", (15.0 - 10) / sqrt(16 * 12));
}

static void spearman_goes_by_shared_ranks(void **state)
{
    (void)state;
    const wf_score_list s = SCORES(WF_SCORE_NUMBERS, {10, 3}, {1, 1}, {3, 2}, {2, 2});
    assert_figure(&s, "pearson", 9 / sqrt(50 * 2));
    assert_figure(&s, "spearman", 4.5 / sqrt(5 * 4.5));
}

static void undefined_figures_are_left_out(void **state)
{
    (void)state;
    const wf_score_list none_called = SCORES(WF_SCORE_CHANCES, {0.2, 1}, {0.1, 0});
    assert_true(isnan(figure(&none_called, "precision")));
    assert_figure(&none_called, "auc", 1);
    assert_int_equal(SCORES(WF_SCORE_NUMBERS, {0.1, 1}, {0.1, 2}, {0.1, 4}).count, 0);
    assert_int_equal(SCORES(WF_SCORE_CHANCES, {NAN, 1}, {0.1, 0}).count, 0);
    assert_int_equal(wf_scores_of(WF_SCORE_CLASSES, NULL, 0).count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tied_chances_count_half_in_the_auc),
        cmocka_unit_test(two_classes_correlate_as_their_chances_do),
        cmocka_unit_test(f1_is_a_mean_over_the_classes_that_occur),
        cmocka_unit_test(spearman_goes_by_shared_ranks),
        cmocka_unit_test(undefined_figures_are_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
