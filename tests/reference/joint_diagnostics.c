/* Convergence diagnostics, against ArviZ. */
#include "src/prob/diagnostics.h"
#include "tests/reference/joint_cases.h"

static void check_draws(const json_t *c, tolerance within)
{
    wf_tensor *draws = reference_tensor(member(c, "draws"), WF_FLOAT64, WF_NAMES("chain", "draw"));
    const wf_dim *dims = wf_tensor_shape(draws)->dims;
    wf_error err = {0};
    wf_diagnostics *diagnostics = wf_diagnostics_new(dims[0].size, dims[1].size, &err);
    assert_ok(diagnostics, err);
    const wf_figures f = wf_diagnose(diagnostics, wf_tensor_data(draws), 1);
    const json_t *expect = member(c, "expect");
    for (int i = 0; wf_figure_name(i); i++) {
        const char *name = wf_same(wf_figure_name(i), "mcse") ? "mcse_mean" : wf_figure_name(i);
        if (json_object_get(expect, name))
            assert_close(wf_figure_value(&f, i), number(expect, name), within.rel, within.abs);
    }
    const double quantiles[] = {f.q5, f.q50, f.q95};
    for (int i = 0; i < WF_COUNT(quantiles); i++)
        assert_close(
            quantiles[i],
            reference_number(json_array_get(member(expect, "quantiles_5_50_95"), (size_t)i)),
            within.rel, within.abs);
    wf_diagnostics_free(diagnostics);
    wf_tensor_unref(draws);
}

static void check_energy(const json_t *c, tolerance within)
{
    const json_t *chains = member(c, "energy");
    for (size_t i = 0; i < json_array_size(chains); i++) {
        wf_tensor *energy =
            reference_tensor(json_array_get(chains, i), WF_FLOAT64, WF_NAMES("draw"));
        assert_close(wf_energy_fraction(wf_tensor_data(energy), wf_tensor_count(energy)),
                     reference_number(json_array_get(member(member(c, "expect"), "ebfmi"), i)),
                     within.rel, within.abs);
        wf_tensor_unref(energy);
    }
}

static bool check_diagnostic(const json_t *c, const json_t *tolerances)
{
    if (is_kind(c, "draws"))
        check_draws(c, tolerance_of(tolerances));
    else if (is_kind(c, "energy"))
        check_energy(c, tolerance_of(tolerances));
    else
        return false;
    return true;
}

void convergence_diagnostics_match(void **state)
{
    (void)state;
    run_cases("joint/diagnostics.json", check_diagnostic);
}
