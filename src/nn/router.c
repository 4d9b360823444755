#include "src/nn/router.h"

#define CV_EPSILON 1e-10

static wf_dim choice_dim(const wf_choices *choices)
{
    return (wf_dim){WF_CHOICE, choices->experts.size};
}

wf_choices wf_nn_route_top_k(wf_graph *g, const char *name, wf_value *x, const char *width,
                             wf_dim experts, int64_t k)
{
    wf_choices choices = {.experts = experts};
    const wf_dim choice = choice_dim(&choices);
    choices.logits =
        wf_nn_dense(g, name, x, &(wf_dense_spec){WF_NAMES(width), WF_SHAPE(choice), .gain = 1});
    wf_value *ids = wf_top_k(g, choices.logits, WF_CHOICE, (wf_dim){"k", k});
    choices.gates = wf_softmax(g, wf_gather(g, choices.logits, ids, WF_CHOICE), "k");
    choices.routing = wf_route(g, ids, choice, experts.name, wf_format("%s/rows", name).text);
    return choices;
}

wf_value *wf_nn_cv_squared(wf_graph *g, wf_value *x)
{
    wf_value *count = wf_offset(g, wf_size(g, x, NULL), CV_EPSILON);
    wf_value *mean = wf_div(g, wf_sum(g, x, NULL), count);
    wf_value *variance = wf_div(g, wf_sum(g, wf_square(g, wf_sub(g, x, mean)), NULL), count);
    return wf_div(g, variance, wf_offset(g, wf_square(g, mean), CV_EPSILON));
}

/* [choice]: for each expert, the sum of `amounts` [tokens..., k] where it was chosen. */
static wf_value *sum_by_expert(wf_graph *g, const wf_choices *choices, wf_value *amounts)
{
    return wf_scatter_add(g, amounts, choices->routing.ids, WF_CHOICE,
                          WF_SHAPE(choice_dim(choices)));
}

wf_value *wf_nn_importance_loss(wf_graph *g, const wf_choices *choices)
{
    return wf_nn_cv_squared(g, sum_by_expert(g, choices, choices->gates));
}

wf_value *wf_nn_switch_loss(wf_graph *g, const wf_choices *choices)
{
    if (!choices->logits)
        return NULL;
    const wf_shape each_token = wf_shape_without(&choices->logits->shape, WF_NAMES(WF_CHOICE));
    const wf_names tokens = wf_shape_names(&each_token);
    wf_value *probability = wf_mean(g, wf_softmax(g, choices->logits, WF_CHOICE), &tokens);
    wf_value *counts = sum_by_expert(g, choices, wf_scalar(g, 1));
    wf_value *share = wf_div(g, counts, wf_size(g, choices->gates, NULL));
    return wf_scale(g, wf_dot(g, share, probability, NULL), (double)choices->experts.size);
}
