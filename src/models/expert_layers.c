#include "src/models/expert_layers.h"

#include "src/nn/experts.h"

#define EXPERTS "experts"
/* With fewer picks an expert than this, a batch is uneven by chance. */
#define ENOUGH_PICKS 4

/* One layer in the making. */
typedef struct {
    wf_expert_layers *all;
    wf_graph *g;
    wf_phrase place; /* "layer0" */
    const wf_router *router;
    wf_router_spec spec;
    wf_decision decision;
} layer;

static void log_measure(const layer *l, const char *name, wf_value *value)
{
    wf_graph_export(l->g, wf_format("metric/%s/%s", name, l->place.text).text, value);
}

static void add_loss(const layer *l, wf_value **total, wf_measure loss)
{
    log_measure(l, loss.name, loss.value);
    *total = *total ? wf_add(l->g, *total, loss.value) : loss.value;
}

static void add_losses(const layer *l)
{
    const wf_decision *d = &l->decision;
    const bool balances = wf_config_real(l->all->config, "moe_loss_coef") > 0;
    for (int i = 0; balances && i < WF_ROUTER_MEASURES && d->losses[i].name; i++)
        add_loss(l, &l->all->balance_loss, d->losses[i]);
    if (l->router->traits & WF_ROUTER_SOFTMAX && wf_config_real(l->all->config, "z_loss_coef") > 0)
        add_loss(l, &l->all->z_loss, (wf_measure){"z_loss", wf_nn_z_loss(l->g, &l->spec, d)});
}

static wf_value *share_dropped(wf_graph *g, wf_value *asked, wf_value *sent)
{
    wf_value *total = wf_sum(g, asked, NULL);
    return wf_div(g, wf_sub(g, total, wf_sum(g, sent, NULL)),
                  wf_maximum(g, total, wf_scalar(g, 1)));
}

static const char *remedy_for_collapse(const layer *l)
{
    if (l->router->traits & WF_ROUTER_CODES && !l->spec.vq.scales)
        return "set use_scales=true, without soft_em or random_top_k";
    return l->router->traits & WF_ROUTER_BIAS ? "raise bias_rate, or lower learning_rate"
                                              : "raise moe_loss_coef, or lower learning_rate";
}

/* E / (1 + cv^2) experts would be as uneven if they shared the tokens equally. That is at least k,
 * and a layer has collapsed when it is within the lowest quarter of the way from there to E. It is
 * judged before any drops, since a capacity would hide it. */
static void watch_for_collapse(const layer *l, wf_value *asked)
{
    wf_graph *g = l->g;
    const double experts = (double)l->spec.experts;
    const double least = l->router->traits & WF_ROUTER_CODES ? 1 : (double)l->spec.k;
    if (least >= experts || l->router->traits & WF_ROUTER_THRESHOLDS)
        return;
    const double limit = experts / (least + (experts - least) / 4) - 1;
    wf_value *uneven = wf_gt(g, wf_nn_cv_squared(g, asked), wf_scalar(g, limit));
    wf_value *enough = wf_ge(g, wf_mean(g, asked, NULL), wf_scalar(g, ENOUGH_PICKS));
    const wf_phrase warning = wf_format("warning/the experts of %s have collapsed: a few of them "
                                        "get nearly all the tokens; %s",
                                        l->place.text, remedy_for_collapse(l));
    wf_graph_export(g, warning.text, wf_mul(g, uneven, enough));
}

/* NULL if the router has none. */
static wf_value *first_weight(const layer *l)
{
    const wf_phrase prefix = wf_format("%s/", l->spec.name);
    for (int id = 0; id < wf_graph_node_count(l->g); id++) {
        wf_value *x = wf_graph_node(l->g, id)->outputs;
        if (wf_value_is_trainable(x) && wf_starts_with(wf_value_name(x), prefix.text))
            return x;
    }
    return NULL;
}

static void watch_for_gradient(const layer *l)
{
    if (l->spec.experts == 1)
        return;
    if (l->router->traits & WF_ROUTER_NORMALIZES && l->spec.k == 1) {
        wf_graph_export(l->g,
                        "warning/with moe_k=1 a token's one gate is constant, so the router gets "
                        "no gradient from the task's loss; set moe_k=2, or router=switch",
                        wf_scalar(l->g, 1));
        return;
    }
    wf_value *weight = first_weight(l);
    const wf_phrase warning = wf_format(
        "learns/the router of %s gets no gradient, so it learns nothing; %s", l->place.text,
        l->router->traits & WF_ROUTER_CODES ? "set moe_loss_coef and vq_beta above 0"
                                            : "lower learning_rate, as its scores have saturated");
    if (weight)
        wf_graph_export(l->g, warning.text, weight);
}

static void report(const layer *l, const wf_routing *routing)
{
    wf_graph *g = l->g;
    const wf_decision *d = &l->decision;
    wf_value *sent = wf_cast(g, routing->counts, wf_graph_real(g));
    const bool drops = d->kept != d->asked;
    wf_value *asked = drops ? wf_nn_sum_by_expert(g, &l->spec, d->picks, d->asked) : sent;
    wf_graph_export(g, wf_format("gauge/load/%s", l->place.text).text, routing->counts);
    log_measure(l, "load_cv2", wf_nn_cv_squared(g, sent));
    log_measure(l, "dropped", d->dropped ? d->dropped : share_dropped(g, asked, sent));
    log_measure(l, "entropy", wf_nn_router_entropy(g, &l->spec, d));
    for (int i = 0; i < WF_ROUTER_MEASURES && d->metrics[i].name; i++)
        log_measure(l, d->metrics[i].name, d->metrics[i].value);
    add_losses(l);
    watch_for_collapse(l, asked);
    watch_for_gradient(l);
}

static wf_value *apply_experts(const layer *l, const char *name, const wf_choices *choices,
                               const wf_feed_forward_spec *block)
{
    const wf_numbers layers = wf_config_list(l->all->config, "expert_layers");
    if (layers.count == 0)
        return wf_nn_experts(l->g, name, l->spec.x, choices, block);
    int64_t sizes[WF_MAX_LIST];
    for (int i = 0; i < layers.count; i++)
        sizes[i] = (int64_t)layers.items[i];
    return wf_nn_deep_experts(l->g, name, l->spec.x, choices, block, sizes, layers.count);
}

/* A routing's name is its own in the graph. */
static wf_phrase routing_name(const layer *l, const wf_expert_site *site, const char *owner)
{
    return site->repeats ? wf_format("%s/%d", owner, l->spec.x->id) : wf_format("%s", owner);
}

/* Every real token chooses them all. Their dimension is not the routed experts', so that a layout
 * which splits those leaves the tokens where they are. */
static wf_value *add_shared(const layer *l, const char *name, const wf_expert_site *site,
                            wf_value *y)
{
    wf_graph *g = l->g;
    const int64_t count = wf_config_integer(l->all->config, "shared_experts");
    if (count == 0)
        return y;
    wf_shape shape = l->decision.picks->shape;
    shape.dims[shape.rank - 1] = (wf_dim){WF_CHOICE, count};
    wf_value *gates = wf_broadcast(g, site->real ? site->real : wf_scalar(g, 1), &shape);
    const wf_phrase shared = wf_format("%s/shared", name);
    const wf_choices choices =
        wf_nn_choose_positive(g, routing_name(l, site, shared.text).text, gates, "shared_experts");
    wf_feed_forward_spec block = site->block;
    block.output_gain = site->averages ? 0 : block.output_gain;
    return wf_add(g, y, apply_experts(l, shared.text, &choices, &block));
}

/* The sum counts as a constant, so that a lone gate still carries the task's gradient. */
static wf_value *as_shares(wf_graph *g, wf_value *gates)
{
    return wf_div(g, gates, wf_stop_gradient(g, wf_sum(g, gates, WF_NAMES(WF_PICK))));
}

wf_value *wf_expert_layer(wf_expert_layers *layers, const char *name, wf_value *x,
                          const wf_expert_site *site)
{
    wf_graph *g = layers->g;
    const wf_config *config = layers->config;
    wf_error err;
    if (!wf_expert_settings_check(config, &err))
        return wf_graph_fail(g, "%s", err.message);
    if (!x)
        return NULL;
    const wf_phrase router_name = wf_format("%s/router", name);
    layer l = {layers, g, wf_format("%.*s", (int)(strrchr(name, '/') - name), name),
               wf_config_router(config),
               wf_config_router_spec(config, layers->training, site->causal)};
    l.spec.name = router_name.text;
    l.spec.x = x;
    l.spec.real = site->real;
    l.spec.length = site->length;
    l.spec.width = site->block.width;
    if (wf_config_boolean(config, "residual_centroids"))
        l.spec.vq_residual = site->block.hidden;
    if (site->averages)
        l.spec.gate_scale = 1;
    const bool rounded = wf_graph_round(g, false); /* A choice can turn on the last bits. */
    l.decision = l.router->decide(g, &l.spec);
    if (site->averages && !(l.router->traits & WF_ROUTER_NORMALIZES))
        l.decision.gates = as_shares(g, l.decision.gates);
    wf_graph_round(g, rounded);
    if (!wf_graph_check(g, &err))
        return NULL;

    const wf_decision *d = &l.decision;
    const wf_phrase routing = routing_name(&l, site, router_name.text);
    wf_router_spec routed = l.spec;
    routed.name = routing.text;
    const wf_choices choices = wf_nn_kept_choices(g, &routed, d, EXPERTS);
    wf_graph_export(g, wf_format("%s/choices", name).text, choices.routing.ids);
    wf_graph_export(g, wf_format("%s/gates", name).text, wf_nn_kept_gates(g, d));
    if (layers->training)
        report(&l, &choices.routing);
    wf_value *y = add_shared(&l, name, site, apply_experts(&l, name, &choices, &site->block));
    return d->residual ? wf_add(g, y, d->residual) : y;
}

/* Adds the weighted terms to `loss`, which may be NULL. */
static wf_value *add_terms(const wf_expert_layers *layers, wf_value *loss, bool logs)
{
    wf_graph *g = layers->g;
    const struct {
        const char *metric;
        const char *weight;
        wf_value *value;
    } terms[] = {
        {"metric/balance_loss", "moe_loss_coef", layers->balance_loss},
        {"metric/z_loss", "z_loss_coef", layers->z_loss},
    };
    for (int i = 0; i < WF_COUNT(terms); i++) {
        if (!terms[i].value)
            continue;
        wf_value *term =
            wf_scale(g, terms[i].value, wf_config_real(layers->config, terms[i].weight));
        if (logs)
            wf_graph_export(g, terms[i].metric, terms[i].value);
        loss = loss ? wf_add(g, loss, term) : term;
    }
    return loss;
}

wf_value *wf_expert_loss(const wf_expert_layers *layers, wf_value *task_loss)
{
    if (wf_has_experts(layers->config))
        wf_graph_export(layers->g,
                        layers->task_metric ? layers->task_metric : "metric/cross_entropy",
                        task_loss);
    return add_terms(layers, task_loss, true);
}

wf_value *wf_expert_penalty(const wf_expert_layers *layers)
{
    return add_terms(layers, NULL, false);
}
