#include "src/models/expert_layers.h"

#include <inttypes.h>

bool wf_has_experts(const wf_config *config)
{
    return wf_config_integer(config, "num_experts") > 0;
}

static bool balances(const wf_config *config)
{
    return wf_has_experts(config) && wf_config_real(config, "moe_loss_coef") > 0;
}

const wf_condition wf_with_experts = {wf_has_experts, "num_experts is above 0"};
static const wf_condition with_balance = {balances, "num_experts and moe_loss_coef are above 0"};

static const wf_setting settings[] = {
    {"num_experts", WF_SETTING_INTEGER, "0", "Experts in each layer; 0 for a dense block.", 0, 4096,
     .aliases = WF_WORDS("moe_num_experts")},
    {"moe_k", WF_SETTING_INTEGER, "2", "Experts that each token goes to.", 1, 4096,
     .needs = &wf_with_experts},
    {"router", WF_SETTING_CHOICE, "mixtral",
     "How experts are chosen. mixtral: the best moe_k, a softmax over them, no token dropped.",
     .choices = WF_WORDS("mixtral"), .needs = &wf_with_experts},
    {"balance_loss", WF_SETTING_CHOICE, "switch", "The loss that spreads tokens over experts.",
     .choices = WF_WORDS("switch", "importance"), .needs = &with_balance},
    {"moe_loss_coef", WF_SETTING_REAL, "0.01", "Weight of each layer's balance loss.", 0, 1000,
     .aliases = WF_WORDS("loss_coef"), .needs = &wf_with_experts},
};

const wf_settings wf_expert_settings = {"experts", settings, WF_COUNT(settings)};

wf_value *wf_expert_layer(wf_expert_layers *layers, const char *name, wf_value *x,
                          const wf_expert_site *site)
{
    wf_graph *g = layers->g;
    const wf_dim experts = {"experts", wf_config_integer(layers->config, "num_experts")};
    const int64_t k = wf_config_integer(layers->config, "moe_k");
    if (k > experts.size)
        return wf_graph_fail(g,
                             "moe_k is %" PRId64 ", but can be at most num_experts, %" PRId64
                             "; lower it, or set num_experts=0 for a dense model",
                             k, experts.size);
    const wf_choices choices =
        wf_nn_route_top_k(g, wf_format("%s/router", name).text, x, site->block.width, experts, k);
    wf_graph_export(g, wf_format("%s/choices", name).text, choices.routing.ids);
    wf_graph_export(g, wf_format("%s/gates", name).text, choices.gates);
    if (layers->training)
        wf_graph_export(g, wf_format("gauge/load/%.*s", (int)strcspn(name, "/"), name).text,
                        choices.routing.counts);
    if (layers->training && balances(layers->config)) {
        wf_value *loss = wf_config_is(layers->config, "balance_loss", "importance")
                             ? wf_nn_importance_loss(g, &choices)
                             : wf_nn_switch_loss(g, &choices);
        layers->balance_loss = layers->balance_loss ? wf_add(g, layers->balance_loss, loss) : loss;
    }
    return wf_nn_experts(g, name, x, &choices, &site->block);
}

wf_value *wf_expert_loss(const wf_expert_layers *layers, wf_value *task_loss)
{
    wf_graph *g = layers->g;
    if (!layers->balance_loss)
        return task_loss;
    const double weight = wf_config_real(layers->config, "moe_loss_coef");
    wf_graph_export(g, "metric/cross_entropy", task_loss);
    wf_graph_export(g, "metric/balance_loss", layers->balance_loss);
    return wf_add(g, task_loss, wf_scale(g, layers->balance_loss, weight));
}
