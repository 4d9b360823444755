/* The effect estimators, and the losses of the causal heads. */
#include <math.h>

#include "src/nn/causal.h"
#include "src/prob/effects.h"
#include "tests/reference/encoders_cases.h"
#include "tests/reference/graph_cases.h"

/* Estimators */

static void put_column(wf_table *table, const char *name, const json_t *list, bool complement)
{
    wf_error err = {0};
    wf_tensor *column = reference_tensor(list, WF_FLOAT64, WF_NAMES("row"));
    double *values = wf_tensor_edit(column);
    for (int64_t i = 0; complement && i < wf_tensor_count(column); i++)
        values[i] = 1 - values[i];
    assert_ok(wf_bundle_put(&table->columns, name, column, &err), err);
    wf_tensor_unref(column);
}

static wf_effect_estimates estimate(const json_t *given, double trim, wf_outcome_kind outcome)
{
    static const struct {
        const char *column;
        const char *key;
        bool complement;
    } columns[] = {
        {"treatment", "t"},   {"outcome", "y"},     {"g", "g"},
        {"q0", "q0"},         {"q1", "q1"},         {"prob_y_obs", "prob_y_obs"},
        {"g0_1", "g0"},       {"g0_0", "g0", true}, {"g1_1", "g1"},
        {"g1_0", "g1", true},
    };
    wf_table table = {0};
    for (int i = 0; i < WF_COUNT(columns); i++)
        if (json_object_get(given, columns[i].key))
            put_column(&table, columns[i].column, json_object_get(given, columns[i].key),
                       columns[i].complement);
    wf_effects effects = {0};
    wf_error err = {0};
    assert_ok(wf_effects_of_table(&effects, &table, &(wf_effects_options){trim, outcome}, &err),
              err);
    const wf_effect_estimates estimates = effects.contrasts.items->estimates;
    wf_effects_clear(&effects);
    wf_table_clear(&table);
    return estimates;
}

static double figure(const json_t *given, wf_estimand of, const char *name)
{
    const wf_effect_estimates e =
        estimate(given, wf_same(name, "aiptw_trim_025") ? 0.25 : 0,
                 wf_same(name, "tmle_squared") ? WF_OUTCOME_REAL : WF_OUTCOME_FROM_VALUES);
    const wf_effect *by = e.of[of];
    const struct {
        const char *name;
        double value;
    } figures[] = {
        {"unadjusted", by[WF_UNADJUSTED].value},
        {"q_only", by[WF_Q_ONLY].value},
        {"plugin", by[WF_PLUGIN].value},
        {"iptw", by[WF_IPTW].value},
        {"aiptw", by[WF_AIPTW].value},
        {"aiptw_se", by[WF_AIPTW].se},
        {"aiptw_trim_025", by[WF_AIPTW].value},
        {"tmle", by[WF_TMLE].value},
        {"tmle_se", by[WF_TMLE].se},
        {"tmle_epsilon", e.epsilon},
        {"tmle_squared", by[WF_TMLE].value},
        {"tmle_logistic", by[WF_TMLE].value},
    };
    for (int i = 0; i < WF_COUNT(figures); i++)
        if (wf_same(figures[i].name, name))
            return figures[i].value;
    test_fail("there is no figure '%s'", name);
}

static void check_figures(const json_t *given, wf_estimand of, const json_t *within)
{
    json_t *expect =
        json_object_get(json_object_get(given, "expect"), of == WF_ATE ? "ate" : "att");
    require(json_object_size(expect) > 0);
    for (void *at = json_object_iter(expect); at; at = json_object_iter_next(expect, at)) {
        const char *name = json_object_iter_key(at);
        const bool walked = of == WF_ATT && wf_starts_with(name, "tmle");
        assert_close(figure(given, of, name), reference_member(expect, name), 0,
                     reference_member(within, walked ? "att_tmle_abs" : "abs"));
    }
}

void effect_estimators_match(void **state)
{
    (void)state;
    json_t *file = reference_read("encoders/effects.json");
    const json_t *cases = json_object_get(file, "cases");
    const json_t *within = json_object_get(file, "tolerance");
    require(json_array_size(cases) > 0);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *given = json_array_get(cases, i);
        const json_t *unadjusted = json_object_get(json_object_get(given, "expect"), "unadjusted");
        if (unadjusted)
            assert_close(figure(given, WF_ATE, "unadjusted"), reference_number(unadjusted), 0,
                         reference_member(within, "abs"));
        check_figures(given, WF_ATE, within);
        check_figures(given, WF_ATT, within);
    }
    json_decref(file);
}

/* Heads */

#define BY_ROW WF_NAMES("batch")
#define BY_ARM WF_NAMES("batch", WF_ARM)

static wf_value *logit_of(const graph_case *c, const char *key, const wf_names *names)
{
    wf_value *p = case_given(c, key, names);
    return wf_sub(c->g, wf_log(c->g, p), wf_log1p(c->g, wf_neg(c->g, p)));
}

static wf_causal_logits given_logits(const graph_case *c, wf_causal_kind kind)
{
    wf_graph *g = c->g;
    if (kind == WF_DRAGON)
        return (wf_causal_logits){logit_of(c, "g", BY_ROW),
                                  .q = wf_where(g, wf_range(g, (wf_dim){WF_ARM, 2}),
                                                logit_of(c, "q1", BY_ROW),
                                                logit_of(c, "q0", BY_ROW))};
    if (kind == WF_HYDRA)
        return (wf_causal_logits){wf_log(g, case_given(c, "g", BY_ARM)),
                                  .q = logit_of(c, "q", BY_ARM)};
    return (wf_causal_logits){wf_log(g, case_given(c, "g1", BY_ARM)),
                              wf_log(g, case_given(c, "g0", BY_ARM)),
                              logit_of(c, "prob_y_obs", BY_ROW), logit_of(c, "q", BY_ARM)};
}

static void expect_part(graph_case *c, const wf_causal_head *head, const char *output,
                        const json_t *want)
{
    const wf_export *f = head->figures.items;
    while (!wf_same(f->name, wf_format("%s/loss", output).text))
        require(++f < head->figures.items + head->figures.count);
    case_expect_tensor(c, wf_mean(c->g, f->value, NULL), reference_tensor(want, WF_FLOAT64, NULL));
}

static void build_head(graph_case *c)
{
    const json_t *q = json_object_get(c->given, "q");
    const wf_causal_kind hydra = json_object_get(c->given, "g0") ? WF_HYDRA_MISSING : WF_HYDRA;
    wf_causal_spec spec = wf_causal_defaults(q ? hydra : WF_DRAGON);
    if (q)
        spec.arms = (int64_t)json_array_size(json_array_get(q, 0));
    if (json_object_get(c->given, "treatment_loss_weight"))
        spec.treatment_weight = reference_member(c->given, "treatment_loss_weight");
    const wf_causal_logits logits = given_logits(c, spec.kind);
    const wf_causal_labels labels = {case_given(c, "t", BY_ROW), case_given(c, "y", BY_ROW)};
    wf_causal_head head;
    wf_nn_causal_head(c->g, "", &logits, &labels, &spec, &head);
    case_expect(c, wf_mean(c->g, head.loss, NULL), "total", NULL);

    json_t *parts = json_object_get(c->expect, "parts");
    for (void *at = json_object_iter(parts); at; at = json_object_iter_next(parts, at)) {
        const char *name = json_object_iter_key(at);
        const json_t *want = json_object_iter_value(at);
        for (size_t arm = 0; arm < json_array_size(want); arm++)
            expect_part(c, &head, wf_format("q%zu", arm).text, json_array_get(want, arm));
        if (!json_is_array(want))
            expect_part(c, &head, wf_same(name, "y_is_obs") ? "prob_y_obs" : name, want);
    }
}

void causal_losses_match_whole_and_split(void **state)
{
    (void)state;
    static case_sharding shardings[] = {
        {"a:3", "batch:a"}, {"a:2", "arm:a"}, {"a:2;b:2", "batch:a;arm:b"}, {NULL}};
    check_graph_cases("encoders/causal_losses.json", build_head, shardings);
}
