/* The table of routers, and what they share. */
#include "src/graph/formulas.h"
#include "src/nn/router_parts.h"

#define CV_EPSILON 1e-10

enum {
    SOFTMAX_WITH_LOSS = WF_ROUTER_SOFTMAX | WF_ROUTER_HAS_LOSS,
    SHARES_OF_SOFTMAX = SOFTMAX_WITH_LOSS | WF_ROUTER_NORMALIZES,
};

static const wf_router routers[] = {
    {"mixtral", wf_route_mixtral, SHARES_OF_SOFTMAX | WF_ROUTER_EITHER_LOSS},
    {"noisy_top_k", wf_route_noisy_top_k, SHARES_OF_SOFTMAX | WF_ROUTER_NOISE, .alias = "topk"},
    {"switch", wf_route_switch, SOFTMAX_WITH_LOSS | WF_ROUTER_EITHER_LOSS | WF_ROUTER_JITTER,
     .k = 1, .capacity_factor = 1.25},
    {"top2", wf_route_top2, SHARES_OF_SOFTMAX | WF_ROUTER_BY_SEQUENCE, .k = 2,
     .capacity_factor = 1},
    {"gshard", wf_route_gshard, SHARES_OF_SOFTMAX | WF_ROUTER_BY_SEQUENCE, .k = 2,
     .capacity_factor = 1},
    {"expert_choice", wf_route_expert_choice, WF_ROUTER_SOFTMAX | WF_ROUTER_THRESHOLDS,
     .capacity_factor = 2},
    {"loss_free", wf_route_loss_free, WF_ROUTER_NORMALIZES | WF_ROUTER_BIAS},
    {"vq", wf_route_vq, WF_ROUTER_HAS_LOSS | WF_ROUTER_CODES},
};

const wf_router *wf_router_at(int index)
{
    return index < WF_COUNT(routers) ? &routers[index] : NULL;
}

const wf_router *wf_router_named(const char *name)
{
    for (const wf_router *r = routers; r < routers + WF_COUNT(routers); r++)
        if (wf_same(r->name, name) || (r->alias && wf_same(r->alias, name)))
            return r;
    return NULL;
}

wf_dim wf_router_choice(const wf_router_spec *spec)
{
    return (wf_dim){WF_CHOICE, spec->experts};
}

wf_shape wf_router_tokens(const wf_router_spec *spec)
{
    return wf_shape_without(&spec->x->shape, WF_NAMES(spec->width));
}

wf_value *wf_router_count(wf_graph *g, const wf_router_spec *spec, const wf_names *along)
{
    const wf_shape tokens = wf_router_tokens(spec);
    const wf_names all = wf_shape_names(&tokens);
    return spec->real ? wf_sum(g, spec->real, along) : wf_size(g, spec->x, along ? along : &all);
}

wf_value *wf_masked_cv_squared(wf_graph *g, wf_value *x, wf_value *mask)
{
    if (!x)
        return NULL;
    wf_value *count =
        mask ? wf_sum(g, wf_broadcast(g, mask, &x->shape), NULL) : wf_size(g, x, NULL);
    count = wf_offset(g, count, CV_EPSILON);
    wf_value *mean = wf_div(g, wf_sum(g, wf_masked(g, x, mask), NULL), count);
    wf_value *squares = wf_masked(g, wf_square(g, wf_sub(g, x, mean)), mask);
    wf_value *variance = wf_div(g, wf_sum(g, squares, NULL), count);
    return wf_div(g, variance, wf_offset(g, wf_square(g, mean), CV_EPSILON));
}

wf_value *wf_nn_cv_squared(wf_graph *g, wf_value *x)
{
    return wf_masked_cv_squared(g, x, NULL);
}

wf_value *wf_nn_sum_by_expert(wf_graph *g, const wf_router_spec *spec, wf_value *picks,
                              wf_value *amounts)
{
    return wf_scatter_add(g, amounts ? amounts : wf_scalar(g, 1), picks, WF_CHOICE,
                          WF_SHAPE(wf_router_choice(spec)));
}

wf_value *wf_nn_token_mean(wf_graph *g, const wf_router_spec *spec, wf_value *x)
{
    const wf_shape tokens = wf_router_tokens(spec);
    const wf_names names = wf_shape_names(&tokens);
    return wf_per_count(g, wf_sum(g, wf_masked(g, x, spec->real), &names),
                        wf_router_count(g, spec, NULL));
}

wf_value *wf_nn_z_loss(wf_graph *g, const wf_router_spec *spec, const wf_decision *d)
{
    return wf_nn_token_mean(g, spec, wf_square(g, wf_logsumexp(g, d->logits, WF_NAMES(WF_CHOICE))));
}

wf_value *wf_nn_router_entropy(wf_graph *g, const wf_router_spec *spec, const wf_decision *d)
{
    wf_value *terms = wf_neg(g, wf_xlogy(g, d->probabilities, d->probabilities));
    return wf_sum(g, wf_nn_token_mean(g, spec, terms), NULL);
}

wf_choices wf_nn_kept_choices(wf_graph *g, const wf_router_spec *spec, const wf_decision *d,
                              const char *experts)
{
    return wf_nn_choose(g, spec->name, wf_nn_mask_ids(g, d->picks, d->kept), d->gates,
                        (wf_dim){experts, spec->experts}, d->room);
}

wf_value *wf_nn_kept_gates(wf_graph *g, const wf_decision *d)
{
    return wf_masked(g, d->gates, d->kept);
}

wf_decision wf_router_score(wf_graph *g, const wf_router_spec *spec, wf_value *x, bool bias)
{
    const wf_dense_spec dense = {WF_NAMES(spec->width), WF_SHAPE(wf_router_choice(spec)), bias,
                                 .gain = 1};
    wf_value *logits = wf_nn_dense(g, spec->name, x, &dense);
    return (wf_decision){.logits = logits, .probabilities = wf_softmax(g, logits, WF_CHOICE)};
}

void wf_router_pick(wf_graph *g, const wf_router_spec *spec, wf_value *scores, wf_decision *d)
{
    d->picks = wf_top_k(g, scores, WF_CHOICE, (wf_dim){WF_PICK, spec->k});
    d->asked = spec->real;
    d->kept = spec->real;
}

wf_value *wf_router_share(wf_graph *g, const wf_router_spec *spec, int64_t picks,
                          const wf_names *group)
{
    wf_value *tokens = wf_cast(g, wf_router_count(g, spec, group), WF_FLOAT64);
    wf_value *places = wf_scale(g, wf_scale(g, tokens, (double)picks), spec->capacity_factor);
    return wf_div(g, places, wf_scalar_like(g, places, (double)spec->experts));
}

void wf_router_limit(wf_graph *g, const wf_router_spec *spec, wf_decision *d)
{
    if (!d->picks || spec->capacity_factor == 0)
        return;
    const wf_names order = wf_shape_names(&d->picks->shape);
    d->capacity = wf_cast(g, wf_ceil(g, wf_router_share(g, spec, spec->k, NULL)), wf_graph_real(g));
    d->room = (double)spec->k * spec->capacity_factor;
    d->slots =
        wf_queue(g, wf_nn_mask_ids(g, d->picks, d->asked), &order, wf_router_choice(spec), false);
    d->kept = wf_masked(g, wf_gt(g, d->capacity, d->slots), d->asked);
}

wf_measure wf_switch_loss(wf_graph *g, const wf_router_spec *spec, const wf_decision *d,
                          wf_value *picks)
{
    wf_value *counts = wf_nn_sum_by_expert(g, spec, picks, spec->real);
    wf_value *shares = wf_per_count(g, counts, wf_sum(g, counts, NULL));
    wf_value *overlap = wf_dot(g, shares, wf_nn_token_mean(g, spec, d->probabilities), NULL);
    return (wf_measure){"switch_loss", wf_scale(g, overlap, (double)spec->experts)};
}

wf_measure wf_importance_loss(wf_graph *g, const wf_router_spec *spec, const wf_decision *d)
{
    wf_value *sums = wf_nn_sum_by_expert(g, spec, d->picks, wf_masked(g, d->gates, d->asked));
    return (wf_measure){"importance_loss", wf_nn_cv_squared(g, sums)};
}

wf_measure wf_balance_loss(wf_graph *g, const wf_router_spec *spec, const wf_decision *d)
{
    return spec->importance ? wf_importance_loss(g, spec, d) : wf_switch_loss(g, spec, d, d->picks);
}

wf_value *wf_router_state(wf_graph *g, const wf_router_spec *spec, const char *part,
                          wf_value *initial)
{
    return wf_variable(g, wf_format("%s/%s", spec->name, part).text, initial, false);
}

void wf_router_update(wf_graph *g, const wf_router_spec *spec, wf_value *state, wf_value *next)
{
    if (spec->training && state)
        wf_nn_update(g, state, next);
}
