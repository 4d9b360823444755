/* Convergence diagnostics, against ArviZ. */
#include "src/prob/diagnostics.h"
#include "src/prob/psis.h"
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

static double expected_at(const json_t *c, const char *key, int64_t point)
{
    return reference_number(json_array_get(member(member(c, "expect"), key), (size_t)point));
}

static void check_loo(const json_t *c, tolerance within)
{
    wf_tensor *terms =
        reference_tensor(member(c, "log_lik"), WF_FLOAT64, WF_NAMES("chain", "draw", "point"));
    const int64_t points = wf_shape_size(wf_tensor_shape(terms), "point");
    const int64_t draws = wf_tensor_count(terms) / points;
    wf_error err = {0};
    wf_psis *psis = wf_psis_new(points, draws, number(c, "r_eff"), &err);
    assert_ok(psis, err);
    for (int64_t i = 0; i < draws; i++)
        wf_psis_add(psis, (const double *)wf_tensor_data(terms) + i * points);
    wf_left_out total = {0};
    for (int64_t i = 0; i < points; i++) {
        const wf_left_out point = wf_psis_finish(psis, i);
        assert_close(point.elpd, expected_at(c, "elpd_i", i), within.rel, within.abs);
        assert_close(point.p, expected_at(c, "p_loo_i", i), within.rel, within.abs);
        assert_close(point.k, expected_at(c, "pareto_k", i), within.rel, within.abs);
        total.elpd += point.elpd;
        total.p += point.p;
    }
    assert_close(total.elpd, number(member(c, "expect"), "elpd"), within.rel, within.abs);
    assert_close(total.p, number(member(c, "expect"), "p_loo"), within.rel, within.abs);
    wf_psis_free(psis);
    wf_tensor_unref(terms);
}

static bool check_diagnostic(const json_t *c, const json_t *tolerances)
{
    if (is_kind(c, "draws"))
        check_draws(c, tolerance_of(tolerances));
    else if (is_kind(c, "energy"))
        check_energy(c, tolerance_of(tolerances));
    else if (is_kind(c, "loo"))
        check_loo(c, tolerance_of(tolerances));
    else
        return false;
    return true;
}

void convergence_diagnostics_match(void **state)
{
    (void)state;
    run_cases("joint/diagnostics.json", check_diagnostic);
}
