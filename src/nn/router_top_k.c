/* Routers in which each token takes its best k experts. */
#include <math.h>

#include "src/graph/layers.h"
#include "src/nn/router_parts.h"

#define TINY 1e-20

static wf_value *softmax_of_picks(wf_graph *g, wf_value *scores, wf_value *picks)
{
    return wf_softmax(g, wf_gather(g, scores, picks, WF_CHOICE), WF_PICK);
}

wf_value *wf_nn_top_k_gates(wf_graph *g, wf_value *scores, const char *dim, int64_t k)
{
    const wf_phrase best = wf_format("%s'", dim);
    wf_value *ids = wf_top_k(g, scores, dim, (wf_dim){best.text, k});
    wf_value *gates = wf_softmax(g, wf_gather(g, scores, ids, dim), best.text);
    return gates ? wf_scatter_add(g, gates, ids, dim, &scores->shape) : NULL;
}

/* Jiang et al. 2024. */
wf_decision wf_route_mixtral(wf_graph *g, const wf_router_spec *spec)
{
    wf_decision d = wf_router_score(g, spec, spec->x, false);
    wf_router_pick(g, spec, d.logits, &d);
    d.gates = softmax_of_picks(g, d.logits, d.picks);
    d.losses[0] = wf_balance_loss(g, spec, &d);
    wf_router_limit(g, spec, &d);
    return d;
}

/* Fedus et al. 2021. The gate is not renormalised, which is what trains the router. */
wf_decision wf_route_switch(wf_graph *g, const wf_router_spec *spec)
{
    const double jitter = spec->training ? spec->jitter : 0;
    wf_value *x = wf_jitter(g, spec->x, wf_format("%s/jitter", spec->name).text, jitter);
    wf_decision d = wf_router_score(g, spec, x, false);
    wf_router_pick(g, spec, d.logits, &d);
    d.gates = wf_gather(g, d.probabilities, d.picks, WF_CHOICE);
    d.losses[0] = wf_balance_loss(g, spec, &d);
    wf_router_limit(g, spec, &d);
    return d;
}

/* x times "name/part", which starts at 0. */
static wf_value *blank_scores(wf_graph *g, const wf_router_spec *spec, const char *part)
{
    const wf_dim width = wf_shape_dim(&spec->x->shape, spec->width);
    const wf_shape *shape = WF_SHAPE(width, wf_router_choice(spec));
    return wf_dot(g, spec->x, wf_nn_filled_weight(g, spec->name, part, shape, 0),
                  WF_NAMES(spec->width));
}

/* For each expert, the sum over tokens of its chance to be picked if only its own noise were drawn
 * again. It has to beat the k-th best of the others. */
static wf_value *smooth_load(wf_graph *g, const wf_router_spec *spec, wf_value *clean,
                             wf_value *noisy, wf_value *deviation)
{
    const wf_names *rank = WF_NAMES("rank");
    wf_value *ids = wf_top_k(g, noisy, WF_CHOICE, (wf_dim){"rank", spec->k + 1});
    wf_value *best = wf_gather(g, noisy, ids, WF_CHOICE);
    wf_value *last_in = wf_sum(g, wf_slice(g, best, "rank", spec->k - 1, 1), rank);
    wf_value *first_out = wf_sum(g, wf_slice(g, best, "rank", spec->k, 1), rank);
    wf_value *threshold = wf_where(g, wf_gt(g, noisy, first_out), first_out, last_in);
    wf_value *spread = wf_offset(g, wf_scale(g, deviation, M_SQRT2), TINY);
    wf_value *lead = wf_div(g, wf_sub(g, clean, threshold), spread);
    wf_value *chance = wf_scale(g, wf_offset(g, wf_erf(g, lead), 1), 0.5);
    const wf_shape tokens = wf_router_tokens(spec);
    const wf_names names = wf_shape_names(&tokens);
    return wf_sum(g, wf_masked(g, chance, spec->real), &names);
}

/* Shazeer et al. 2017. Weights start at 0, unless there is no noise to tell the experts apart. */
wf_decision wf_route_noisy_top_k(wf_graph *g, const wf_router_spec *spec)
{
    wf_decision d = {0};
    wf_value *deviation = NULL;
    if (spec->noisy) {
        d.logits = blank_scores(g, spec, "weight");
        d.probabilities = wf_softmax(g, d.logits, WF_CHOICE);
        deviation = wf_softplus(g, blank_scores(g, spec, "noise/weight"));
        deviation = spec->training ? wf_offset(g, deviation, spec->noise_epsilon) : NULL;
    } else {
        d = wf_router_score(g, spec, spec->x, false);
    }
    wf_value *scores = d.logits;
    if (deviation) {
        wf_value *draws = wf_normal(g, wf_format("%s/noise", spec->name).text, &deviation->shape);
        scores = wf_add(g, scores, wf_mul(g, deviation, draws));
    }
    wf_router_pick(g, spec, scores, &d);
    d.gates = softmax_of_picks(g, scores, d.picks);
    d.load = deviation && spec->k < spec->experts
                 ? smooth_load(g, spec, d.logits, scores, deviation)
                 : wf_nn_sum_by_expert(g, spec, d.picks, d.asked);
    d.losses[0] = wf_importance_loss(g, spec, &d);
    d.losses[1] = (wf_measure){"load_loss", wf_nn_cv_squared(g, d.load)};
    wf_router_limit(g, spec, &d);
    return d;
}

static wf_value *shares_along(wf_graph *g, wf_value *x, const char *dim)
{
    return wf_div(g, x, wf_offset(g, wf_sum(g, x, WF_NAMES(dim)), TINY));
}

/* Wang et al. 2024, with the gates of DeepSeek-V3. The bias moves only the choice. */
wf_decision wf_route_loss_free(wf_graph *g, const wf_router_spec *spec)
{
    wf_decision d = wf_router_score(g, spec, spec->x, false);
    wf_value *affinities = wf_sigmoid(g, d.logits);
    wf_value *zeros = wf_fill(g, wf_graph_real(g), WF_SHAPE(wf_router_choice(spec)), 0);
    wf_value *bias = wf_router_state(g, spec, "balance", zeros);
    d.probabilities = shares_along(g, affinities, WF_CHOICE);
    wf_router_pick(g, spec, wf_add(g, affinities, bias), &d);
    wf_value *shares = shares_along(g, wf_gather(g, affinities, d.picks, WF_CHOICE), WF_PICK);
    /* A lone gate's gradient would be rounding alone, which an optimizer would blow up. */
    d.gates = wf_scale(g, spec->k > 1 ? shares : wf_stop_gradient(g, shares), spec->gate_scale);

    /* Whole numbers are compared, so that a count at the mean gives exactly 0. */
    d.load = wf_nn_sum_by_expert(g, spec, d.picks, d.asked);
    wf_value *lack = wf_sub(g, wf_sum(g, d.load, NULL), wf_scale(g, d.load, (double)spec->experts));
    wf_value *step = wf_scale(g, wf_sign(g, lack), spec->bias_rate);
    wf_router_update(g, spec, bias, wf_add(g, bias, step));
    wf_router_limit(g, spec, &d);
    return d;
}
