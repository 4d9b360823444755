/* The estimators of effects, on simulated studies whose truth is known. */
#include <math.h>

#include "src/base/random.h"
#include "src/base/system.h"
#include "src/prob/estimators.h"
#include "tests/support/support.h"

enum { STUDIES = 400, ROWS = 400, MANY_ROWS = 20000 };

/* A confounder x is uniform. It raises the propensity, the outcome and the effect. */
typedef struct {
    bool binary;
    bool missing;
} world;

static double propensity(double x)
{
    return 0.15 + 0.6 * x;
}

/* The effect is 0.1 + 0.3 x, and x among the treated has the mean (0.075 + 0.2) / 0.45. */
static const double truth[WF_ESTIMANDS] = {0.25, 0.1 + 0.3 * 0.275 / 0.45};

static void simulate(world w, uint64_t seed, wf_effect_row *rows, int count)
{
    wf_random random = wf_random_start((wf_key){seed}, wf_random_site("study"), 0);
    for (wf_effect_row *row = rows; row < rows + count; row++) {
        const double x = wf_random_uniform(&random);
        *row =
            (wf_effect_row){.g = propensity(x),
                            .q = {0.1 + 0.4 * x, 0.2 + 0.7 * x},
                            .seen = {w.missing ? 0.9 - 0.4 * x : 1, w.missing ? 0.5 + 0.4 * x : 1}};
        row->treated = wf_random_uniform(&random) < row->g;
        row->observed = wf_random_uniform(&random) < row->seen[row->treated];
        const double q = row->q[row->treated];
        row->y = w.binary ? wf_random_uniform(&random) < q : q + 0.3 * wf_random_normal(&random);
        row->y = row->observed ? row->y : NAN;
    }
}

static wf_effect_estimates estimate(const wf_effect_row *rows, int count, bool binary)
{
    wf_effect_estimates estimates;
    wf_error err = {0};
    assert_ok(wf_estimate_effects(rows, count, binary, &estimates, &err), err);
    return estimates;
}

/* Of 400 studies, the share that is covered has a deviation of 0.011. */
static void check_coverage(world w)
{
    static wf_effect_row rows[ROWS];
    double covered[WF_ESTIMANDS][WF_ESTIMATORS] = {0};
    for (int study = 0; study < STUDIES; study++) {
        simulate(w, (uint64_t)study, rows, ROWS);
        const wf_effect_estimates e = estimate(rows, ROWS, w.binary);
        for (int of = 0; of < WF_ESTIMANDS; of++)
            for (int by = 0; by < WF_ESTIMATORS; by++)
                covered[of][by] += fabs(e.of[of][by].value - truth[of]) < 1.96 * e.of[of][by].se;
    }
    for (int of = 0; of < WF_ESTIMANDS; of++)
        for (int by = WF_IPTW; by <= WF_TMLE; by++)
            assert_close(covered[of][by] / STUDIES, 0.95, 0, 0.033);
    assert_true(covered[WF_ATE][WF_UNADJUSTED] / STUDIES < 0.7);
}

static void intervals_cover_the_truth_of_real_outcomes(void **state)
{
    (void)state;
    check_coverage((world){0});
}

static void intervals_cover_the_truth_of_binary_outcomes(void **state)
{
    (void)state;
    check_coverage((world){.binary = true});
}

static void intervals_cover_the_truth_when_outcomes_are_missing(void **state)
{
    (void)state;
    check_coverage((world){.binary = true, .missing = true});
}

static void one_right_model_of_the_two_is_enough(void **state)
{
    (void)state;
    static wf_effect_row rows[MANY_ROWS];
    for (int wrong_q = 0; wrong_q < 2; wrong_q++) {
        simulate((world){.missing = true}, 1, rows, MANY_ROWS);
        for (wf_effect_row *row = rows; row < rows + MANY_ROWS; row++) {
            if (wrong_q)
                row->q[1] = row->q[0];
            else
                row->g = 0.45;
        }
        const wf_effect_estimates e = estimate(rows, MANY_ROWS, false);
        assert_true(fabs(e.of[WF_ATE][wrong_q ? WF_Q_ONLY : WF_IPTW].value - truth[WF_ATE]) > 0.08);
        assert_close(e.of[WF_ATE][WF_TMLE].value, truth[WF_ATE], 0, 0.02);
        for (int of = 0; of < WF_ESTIMANDS; of++)
            assert_close(e.of[of][WF_AIPTW].value, truth[of], 0, 0.02);
    }
}

static void targeting_corrects_outcomes_of_any_scale(void **state)
{
    (void)state;
    static const double scales[] = {1e-5, 1, 1e5};
    static wf_effect_row rows[ROWS];
    for (int i = 0; i < WF_COUNT(scales); i++) {
        simulate((world){0}, 1, rows, ROWS);
        for (wf_effect_row *row = rows; row < rows + ROWS; row++) {
            row->y *= scales[i];
            row->q[0] *= scales[i];
            row->q[1] = row->q[0];
        }
        const wf_effect_estimates e = estimate(rows, ROWS, false);
        assert_false(e.unsettled);
        assert_close(e.of[WF_ATT][WF_TMLE].value / scales[i], truth[WF_ATT], 0, 0.08);
    }
}

static void targeting_can_be_interrupted(void **state)
{
    (void)state;
    static wf_effect_row rows[ROWS];
    simulate((world){0}, 1, rows, ROWS);
    wf_effect_estimates estimates;
    wf_error err = {0};
    wf_interrupt_set(true);
    const bool ok = wf_estimate_effects(rows, ROWS, false, &estimates, &err);
    wf_interrupt_set(false);
    assert_false(ok);
    assert_int_equal(err.status, WF_INTERRUPTED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(intervals_cover_the_truth_of_real_outcomes),
        cmocka_unit_test(intervals_cover_the_truth_of_binary_outcomes),
        cmocka_unit_test(intervals_cover_the_truth_when_outcomes_are_missing),
        cmocka_unit_test(one_right_model_of_the_two_is_enough),
        cmocka_unit_test(targeting_corrects_outcomes_of_any_scale),
        cmocka_unit_test(targeting_can_be_interrupted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
