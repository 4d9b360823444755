/* Summaries and their warnings, from draws that are made up to have one fault each. */
#include <math.h>
#include <stdlib.h>

#include "src/base/random.h"
#include "src/prob/diagnostics.h"
#include "src/prob/draws.h"
#include "tests/prob/models.h"

enum { CHAINS = 4, DRAWS = 500, COUNT = CHAINS * DRAWS, ELEMENTS = 4 };

static double *edit(const wf_bundle *bundle, const char *name)
{
    return wf_tensor_edit(wf_bundle_get(bundle, name));
}

/* Each number is `memory` times the one before, plus noise that keeps the variance at 1. */
static void fill_noise(double *x, int64_t count, double memory)
{
    wf_random random = wf_random_start((wf_key){7}, 0, 0);
    for (int64_t i = 0; i < count; i++)
        x[i] = (i ? memory * x[i - 1] : 0) + sqrt(1 - memory * memory) * wf_random_normal(&random);
}

/* Independent draws of `mu`, and of a 2 by 2 `b`. */
static int make_draws(void **state)
{
    static wf_draws draws;
    draws = (wf_draws){CHAINS, DRAWS, .max_depth = 10};
    const wf_dim chain = {"chain", CHAINS};
    const wf_dim draw = {"draw", DRAWS};
    put_reals(&draws.values, "mu", WF_SHAPE(chain, draw), NULL);
    put_reals(&draws.values, "b", WF_SHAPE(chain, draw, {"i", 2}, {"j", 2}), NULL);
    for (int i = 0; i < WF_SAMPLER_FIGURES; i++)
        put_reals(&draws.sampler, wf_sampler_figures[i].name, WF_SHAPE(chain, draw), NULL);
    fill_noise(edit(&draws.values, "mu"), COUNT, 0);
    fill_noise(edit(&draws.values, "b"), COUNT * ELEMENTS, 0);
    fill_noise(edit(&draws.sampler, "energy"), COUNT, 0);
    *state = &draws;
    return 0;
}

static int clear_draws(void **state)
{
    wf_draws_clear(*state);
    return 0;
}

#define draws_test(test) cmocka_unit_test_setup_teardown(test, make_draws, clear_draws)

static wf_summary summarize(const wf_draws *draws)
{
    wf_summary summary = {0};
    wf_error err = {0};
    assert_ok(wf_summarize(draws, &summary, &err), err);
    return summary;
}

static void assert_prints(const wf_draws *draws, const char *part)
{
    wf_summary summary = summarize(draws);
    wf_error err = {0};
    char *text = wf_summary_text(&summary, &err);
    assert_ok(text, err);
    assert_contains(text, part);
    free(text);
    wf_summary_clear(&summary);
}

static void good_draws_give_a_row_for_each_element_and_no_warning(void **state)
{
    wf_summary summary = summarize(*state);
    require(summary.row_count == 1 + ELEMENTS);
    assert_string_equal(summary.rows[3].name, "b[2,1]");
    assert_close(summary.rows[0].figures.ess_bulk, COUNT, 0.2, 0);
    assert_int_equal(summary.warning_count, 0);
    assert_contains(summary.verdict, "the chains look sound");
    wf_error err = {0};
    char *csv = wf_summary_csv(&summary, &err);
    assert_contains(csv, "\n\"b[2,1]\",");
    free(csv);
    wf_summary_clear(&summary);
}

static void a_stray_chain_is_named(void **state)
{
    const wf_draws *draws = *state;
    for (int t = 0; t < DRAWS; t++)
        edit(&draws->values, "b")[t * ELEMENTS + 1] += 1;
    assert_prints(draws, "R-hat is above 1.01 for b[1,2]:");
}

/* Such a series is worth (1 - memory) / (1 + memory) of its length. */
static void correlated_draws_are_worth_fewer(void **state)
{
    const wf_draws *draws = *state;
    fill_noise(edit(&draws->values, "mu"), COUNT, 0.8);
    wf_summary summary = summarize(draws);
    assert_close(summary.rows[0].figures.ess_mean, COUNT / 9.0, 0.3, 0);
    wf_summary_clear(&summary);
    assert_prints(draws, "below 100 a chain for mu,");
}

static void the_troubles_of_the_sampler_are_counted(void **state)
{
    const wf_draws *draws = *state;
    edit(&draws->sampler, "divergent")[DRAWS + 3] = 1;
    edit(&draws->sampler, "depth")[5] = 10;
    fill_noise(edit(&draws->sampler, "energy"), DRAWS, 0.95);
    assert_prints(draws, "1 of 2,000 transitions diverged");
    assert_prints(draws, "1 of 2,000 transitions reached max_depth = 10");
    assert_prints(draws, "E-BFMI is");
}

static void convergence_is_not_judged_without_grounds(void **state)
{
    const wf_draws *draws = *state;
    memset(edit(&draws->values, "mu"), 0, COUNT * sizeof(double));
    edit(&draws->values, "b")[0] = INFINITY;
    wf_summary summary = summarize(draws);
    assert_close(summary.rows[0].figures.mean, 0, 0, 0);
    assert_true(isnan(summary.rows[0].figures.ess_bulk) && isnan(summary.rows[0].figures.rhat));
    wf_summary_clear(&summary);
    assert_prints(draws, "some draws of b[1,1] are not finite");

    wf_error err = {0};
    wf_diagnostics *few = wf_diagnostics_new(2, 3, &err);
    assert_ok(few, err);
    const wf_figures f = wf_diagnose(few, (double[]){1, 2, 3, 4, 5, 6}, 1);
    assert_close(f.mean, 3.5, 0, 1e-15);
    assert_true(isnan(f.rhat) && isnan(f.mcse));
    wf_diagnostics_free(few);
}

static void a_screen_keeps_the_worst_elements_and_the_main_figures(void **state)
{
    (void)state;
    wf_phrase names[50];
    wf_summary_row rows[WF_COUNT(names)];
    for (int i = 0; i < WF_COUNT(names); i++) {
        names[i] = wf_format("z[%d]", i + 1);
        rows[i] = (wf_summary_row){
            names[i].text, {.sd = 1, .rhat = i == 20 ? 1.5 : 1, .ess_bulk = i == 30 ? 9 : 900}};
    }
    const wf_summary summary = {.chains = 1, .row_count = WF_COUNT(rows), .rows = rows};
    wf_error err = {0};
    char *text = wf_summary_text_within(&summary, (wf_summary_room){48, 40}, &err);
    assert_ok(text, err);
    assert_contains(text, "z[3]   0.00  1.00  0.00  0.00       900  1.000\n"
                          "z[21]  0.00  1.00  0.00  0.00       900  1.500\n"
                          "z[31]  0.00  1.00  0.00  0.00         9  1.000\n"
                          "z[50]  0.00  1.00  0.00  0.00       900  1.000\n"
                          "  and 44 more: run:summary(\"z\")\n");
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        draws_test(good_draws_give_a_row_for_each_element_and_no_warning),
        draws_test(a_stray_chain_is_named),
        cmocka_unit_test(a_screen_keeps_the_worst_elements_and_the_main_figures),
        draws_test(correlated_draws_are_worth_fewer),
        draws_test(the_troubles_of_the_sampler_are_counted),
        draws_test(convergence_is_not_judged_without_grounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
