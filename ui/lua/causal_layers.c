/* The causal heads. */
#include <inttypes.h>

#include "src/nn/causal.h"
#include "ui/lua/effects.h"
#include "ui/lua/modules.h"
#include "ui/lua/network.h"

enum { FEATURES = 2, TREATMENT, OUTCOME, OPTIONS };

typedef struct {
    wf_causal_spec spec;
    int observed; /* a stack index, or 0 */
    bool labels;  /* they are outputs too */
    bool has_arms;
} head_call;

static wf_lua_layer begin_head(lua_State *L, head_call *c)
{
    enum { ONLY_HYDRA = 3 };
    const wf_causal_kind *kind = wf_lua_row(L)->data;
    *c = (head_call){wf_causal_defaults(*kind), .labels = true};
    const char *outcome = "binary";
    bool scaled = false;
    bool missing = true;
    bool has_missing = false;
    bool centred = false;
    const wf_lua_option options[] = {
        {"outcome", WF_LUA_STRING, &outcome},
        {"mean", WF_LUA_REAL, &c->spec.mean, &centred},
        {"deviation", WF_LUA_REAL, &c->spec.deviation, &scaled},
        {"head_units", WF_LUA_POSITIVE, &c->spec.hidden},
        {"treatment_loss_weight", WF_LUA_REAL, &c->spec.treatment_weight},
        {"outcome_loss_weight", WF_LUA_REAL, &c->spec.outcome_weight},
        {"labels", WF_LUA_BOOLEAN, &c->labels},
        {"arms", WF_LUA_POSITIVE, &c->spec.arms, &c->has_arms},
        {"missing", WF_LUA_BOOLEAN, &missing, &has_missing},
        {"observed", WF_LUA_ANY, &c->observed},
    };
    wf_lua_layer layer = wf_lua_begin_layer(
        L, OPTIONS, options, WF_COUNT(options) - (*kind == WF_DRAGON ? ONLY_HYDRA : 0));
    c->spec.draws = wf_lua_layer_draws(L, &layer);
    c->spec.training = wf_network_training(layer.net);
    c->spec.real = wf_lua_outcome_kind(L, outcome) == WF_OUTCOME_REAL;
    if ((scaled || centred) && !c->spec.real)
        wf_lua_layer_fail(L, &layer, "mean and deviation have no effect unless outcome = \"real\"");
    if (c->observed && !missing)
        wf_lua_layer_fail(L, &layer, "observed has no effect with missing = false");
    if (c->observed || (has_missing && missing))
        c->spec.kind = WF_HYDRA_MISSING;
    if (layer.g != wf_network_graph(layer.net))
        wf_lua_layer_fail(L, &layer, "its results cannot leave a scan; apply it after the scan");
    return layer;
}

static void count_arms(lua_State *L, const wf_lua_layer *layer, head_call *c)
{
    const wf_dim *arms = wf_lua_field_levels(L, TREATMENT);
    const wf_dim *outcomes = wf_lua_field_levels(L, OUTCOME);
    if (outcomes && outcomes->size != 2)
        wf_lua_layer_fail(L, layer, "the outcome has %" PRId64 " levels, but must have 2",
                          outcomes->size);
    if (arms && c->has_arms && arms->size != c->spec.arms)
        wf_lua_layer_fail(L, layer, "arms is %" PRId64 ", but the treatment has %" PRId64 " levels",
                          c->spec.arms, arms->size);
    if (arms)
        c->spec.arms = arms->size;
}

static void name_output(wf_network *net, const char *name, wf_value *x)
{
    name = wf_network_name(net, name);
    if (name)
        wf_network_output(net, name, x);
}

static void tell_network(const wf_lua_layer *layer, const wf_causal_head *head)
{
    const wf_causal_list *list = &head->predictions;
    for (int i = 0; i < list->count; i++)
        name_output(layer->net, list->items[i].name, list->items[i].value);
    list = &head->figures;
    for (int i = 0; i < list->count; i++)
        wf_network_log(layer->net, wf_format("%s/%s", layer->name, list->items[i].name).text,
                       list->items[i].value);
    wf_network_warn(layer->net,
                    "a causal head needs whole treatments and outcomes of 0 or 1; for other "
                    "outcomes give outcome = \"real\", or nn.hydra missing = true",
                    head->misread);
}

static int l_head(lua_State *L)
{
    if (wf_lua_defer_layer(L))
        return 1;
    head_call c;
    const wf_lua_layer layer = begin_head(L, &c);
    wf_value *features = wf_lua_layer_input(L, &layer, FEATURES);
    wf_causal_labels labels = {0};
    labels.treatment = wf_lua_layer_value(L, &layer, TREATMENT);
    labels.outcome = wf_lua_layer_value(L, &layer, OUTCOME);
    labels.observed = c.observed ? wf_lua_layer_value(L, &layer, c.observed) : NULL;
    count_arms(L, &layer, &c);
    const wf_causal_logits logits = wf_nn_causal_logits(layer.g, layer.name, features, &c.spec);
    wf_causal_head head;
    wf_nn_causal_head(layer.g, layer.name, &logits, &labels, &c.spec, &head);
    if (c.labels) {
        name_output(layer.net, "treatment", labels.treatment);
        name_output(layer.net, "outcome", head.outcome);
    }
    tell_network(&layer, &head);
    return wf_lua_end_layer(L, &layer, head.loss);
}

static const wf_causal_kind dragon = WF_DRAGON;
static const wf_causal_kind hydra = WF_HYDRA;

#define OPTION_NAMES \
    "outcome, mean, deviation, head_units, treatment_loss_weight, outcome_loss_weight, labels})"

static const wf_lua_function functions[] = {
    {"nn.dragon", l_head, "nn.dragon(name, x, treatment, outcome, {" OPTION_NAMES,
     "A head for the effect of a treatment of 0 or 1. From the features x it predicts the "
     "treatment (g) and the outcome without and with it (q0, q1), which run:predict gives as "
     "`effects` takes them. The outcome is \"binary\" or \"real\". It returns each example's loss.",
     WF_LUA_EXAMPLE_NETWORK(
         "  return nn.dragon('head', batch.x, batch.label, batch.x:sum('feature'):gt(0))"),
     &dragon},
    {"nn.hydra", l_head,
     "nn.hydra(name, x, treatment, outcome, {arms, missing, observed, " OPTION_NAMES,
     "As nn.dragon, for treatments from 0 to arms - 1, or the levels of a categorical. It predicts "
     "g_0, g_1... and q0, q1... With `missing`, a binary outcome of -1 is not observed, and it "
     "learns the chance of that too; `observed` says the same of any outcome, with 0 and 1.",
     WF_LUA_EXAMPLE_NETWORK("  local y = batch.x:sum('feature')\n"
                            "  return nn.hydra('head', batch.x, batch.label, y,\n"
                            "    {arms = 3, outcome = 'real'})"),
     &hydra},
};

void wf_lua_open_causal_layers(lua_State *L)
{
    wf_lua_add_functions(L, functions, WF_COUNT(functions));
}
