/* Building a joint's target. */
#include <math.h>
#include <stdlib.h>

#include "src/engine/engine.h"
#include "src/graph/build.h"
#include "src/graph/op.h"
#include "src/prob/checks.h"
#include "src/prob/families.h"
#include "src/prob/reversible.h"
#include "src/prob/target.h"
#include "src/prob/transform.h"
#include "src/prob/walk.h"

typedef struct {
    wf_value *value;
    wf_domain support;
    wf_value *terms; /* its log density */
} latent;

typedef struct {
    wf_graph *g;
    wf_value *log_prob;
    wf_value *log_jacobian;
    wf_checks fixed; /* requirements that no latent value can change */
    WF_LIST(latent) latents;
    WF_LIST(bool) varies; /* by node: whether it depends on a latent value */
} builder;

static bool varies(builder *b, const wf_value *x)
{
    wf_error err;
    while (x && b->varies.count <= x->node->id) {
        const wf_node *node = wf_graph_node(b->g, (int)b->varies.count);
        bool any = wf_value_is_input(node->outputs);
        for (int i = 0; i < node->input_count; i++)
            any |= b->varies.items[node->inputs[i]->node->id];
        if (!wf_list_add(&b->varies, any, &err))
            return wf_graph_reject(b->g, &err);
    }
    return x && b->varies.items[x->node->id];
}

static void export_as(builder *b, const char *group, const char *name, wf_value *value)
{
    wf_graph_export(b->g, wf_format("%s/%s", group, name).text, value);
}

static void add_to_total(builder *b, wf_value *terms)
{
    wf_value *sum = wf_sum(b->g, terms, NULL);
    b->log_prob = b->log_prob ? wf_add(b->g, b->log_prob, sum) : sum;
}

/* Latent variables */

/* NULL for a bound that is infinite everywhere. Sets `mixed` if it is only in places. */
static wf_value *finite_bound(builder *b, wf_value *bound, bool *mixed)
{
    if (!bound || varies(b, bound))
        return bound;
    wf_graph *g = b->g;
    wf_value *infinite = wf_sum(g, wf_eq(g, wf_abs(g, bound), wf_scalar(g, INFINITY)), NULL);
    wf_tensor *result = NULL;
    wf_error err;
    if (!wf_evaluate(&(wf_request){g, &infinite, 1}, NULL, NULL, (wf_key){0}, &result, &err))
        return wf_graph_reject(g, &err);
    const int64_t count = (int64_t)wf_tensor_get(result, 0);
    wf_tensor_unref(result);
    if (count == wf_shape_count(&bound->shape))
        return NULL;
    *mixed |= count > 0;
    return bound;
}

/* Puts one dimension, of the free values' size, in place of those that the support ties together.
 * Returns its name, or NULL if the shapes are the same. */
static const char *free_shape(wf_graph *g, const wf_dist *dist, wf_shape *shape)
{
    *shape = dist->shape;
    if (!wf_domain_ties_elements(dist->support))
        return NULL;
    const bool is_matrix = dist->support == WF_DOMAIN_CORRELATION;
    const wf_shape tied = {is_matrix ? 2 : 1, {dist->event.dims[0], dist->event.dims[1]}};
    const int64_t size = tied.dims[0].size;
    const wf_phrase text = wf_format("%s[%s]", tied.dims[0].name, is_matrix ? "pairs" : "free");
    wf_error err;
    const wf_dim dim = {wf_intern(text.text, &err), is_matrix ? size * (size - 1) / 2 : size - 1};
    *shape = wf_shape_minus(shape, &tied);
    if (!dim.name || !wf_shape_append(shape, dim, &err))
        wf_graph_reject(g, &err);
    return dim.name ? dim.name : "";
}

static wf_constrained constrain(builder *b, const wf_dist *dist, wf_value *u, const char *free_dim)
{
    if (dist->support == WF_DOMAIN_SIMPLEX)
        return wf_constrain_simplex(b->g, u, free_dim, dist->event.dims[0]);
    if (dist->support == WF_DOMAIN_CORRELATION)
        return wf_constrain_correlation(b->g, u, free_dim, dist->event.dims);
    wf_value *low;
    wf_value *high;
    wf_dist_bounds(b->g, dist, &low, &high);
    bool mixed = false;
    low = finite_bound(b, low, &mixed);
    high = finite_bound(b, high, &mixed);
    if (!dist->ordered)
        return (mixed ? wf_constrain_each : wf_constrain)(b->g, u, low, high);
    if (mixed)
        wf_graph_fail(b->g, "it is ordered, and a bound is infinite for some elements and not for "
                            "others; make them two variables");
    if ((low && wf_shape_find(&low->shape, dist->ordered) >= 0) ||
        (high && wf_shape_find(&high->shape, dist->ordered) >= 0))
        wf_graph_fail(b->g,
                      "its bounds vary along '%s', along which it is ordered; give all those "
                      "elements the same bounds, or make them separate variables",
                      dist->ordered);
    const wf_dim dim = {dist->ordered, wf_shape_size(&dist->shape, dist->ordered)};
    return wf_constrain_ordered(b->g, u, dim, low, high);
}

static void add_jacobian(builder *b, wf_value *terms)
{
    add_to_total(b, terms);
    wf_value *sum = wf_sum(b->g, terms, NULL);
    b->log_jacobian = b->log_jacobian ? wf_add(b->g, b->log_jacobian, sum) : sum;
}

/* A map of a distribution moves as that one does, and so needs no inverse. */
static latent set_free(builder *b, const wf_dist *dist, wf_value *u, const char *free_dim)
{
    wf_graph *g = b->g;
    if (dist->family->forward && !wf_dist_restricts(dist)) {
        const latent x = set_free(b, dist->parts, u, free_dim);
        const wf_constrained y = wf_reversible_forward(g, dist, x.value);
        wf_value *stretch = u ? wf_widen(g, y.log_jacobian, &u->shape) : NULL;
        add_jacobian(b, stretch);
        wf_value *terms = wf_join_events(g, dist, x.terms);
        return (latent){y.value, dist->support,
                        wf_sub(g, terms, wf_sum_along(g, stretch, &dist->event))};
    }
    const wf_constrained x = constrain(b, dist, u, free_dim);
    if (x.log_jacobian)
        add_jacobian(b, x.log_jacobian);
    wf_value *terms = dist->family->forward ? wf_dist_log_prob(g, dist, x.value)
                                            : wf_dist_log_density(g, dist, x.value);
    return (latent){x.value, dist->support, terms};
}

static wf_value *refuse_discrete(wf_graph *g, const wf_component *variable)
{
    return wf_graph_fail(g,
                         "it is discrete (%s), and NUTS moves only continuous variables; observe "
                         "it with :given{%s = ...}, or sum it out: dist.mixture(probs, components) "
                         "does that for a choice of component, and otherwise put its values along "
                         "a dimension k and add factor(name, terms:logsumexp(\"k\"))",
                         variable->dist.family->name, variable->name);
}

static wf_value *observe_or_free(wf_graph *g, const wf_component *variable, void *context)
{
    builder *b = context;
    const wf_dist *dist = &variable->dist;
    if (variable->given)
        return wf_component_fit(g, variable, wf_constant(g, variable->given));
    if (wf_dist_is_discrete(dist))
        return refuse_discrete(g, variable);
    wf_shape shape;
    const char *free_dim = free_shape(g, dist, &shape);
    wf_value *u = wf_input(g, variable->name, WF_FLOAT64, &shape);
    export_as(b, "free", variable->name, u);
    latent known = set_free(b, dist, u, free_dim);
    known.value = wf_component_fit(g, variable, known.value);
    wf_error err;
    return wf_list_add(&b->latents, known, &err) ? known.value : wf_graph_reject(g, &err);
}

/* Terms */

static const latent *find_latent(const builder *b, const wf_value *value)
{
    for (int64_t i = 0; i < b->latents.count; i++)
        if (b->latents.items[i].value == value)
            return &b->latents.items[i];
    return NULL;
}

/* Whether a requirement can be left out of every gradient: a value that is not finite spoils the
 * density unaided, and a latent variable stays inside its own support. */
static bool goes_without_saying(const builder *b, const wf_requirement *requirement)
{
    const wf_domain domain = requirement->domain;
    const latent *known = find_latent(b, requirement->value);
    if (domain == WF_DOMAIN_POSITIVE || domain == WF_DOMAIN_NON_NEGATIVE)
        return known && wf_domain_is_unsigned(known->support);
    if (domain == WF_DOMAIN_UNIT)
        return known && (known->support == domain || known->support == WF_DOMAIN_SIMPLEX);
    return domain == WF_DOMAIN_REAL || domain == WF_DOMAIN_EXTENDED || domain == WF_DOMAIN_LOG;
}

/* Adds to `terms` -inf wherever the requirement fails, and 0 elsewhere. */
static wf_value *enforce(builder *b, const wf_requirement *requirement, wf_value *terms)
{
    if (!terms || !requirement->holds)
        return NULL;
    wf_value *penalty = wf_log(b->g, requirement->holds);
    add_to_total(b, penalty);
    const wf_shape within = wf_shape_minus(&requirement->holds->shape, &terms->shape);
    return wf_add(b->g, terms, wf_sum_along(b->g, penalty, &within));
}

/* For the message of a start that fails. */
static void export_check(builder *b, const wf_check *check)
{
    const wf_requirement *r = &check->requirement;
    const wf_phrase what =
        wf_format("%s|%s|%s|%s", check->variable, check->family, r->what, r->must);
    export_as(b, "holds", what.text, r->holds);
    export_as(b, "checked", what.text, r->value);
}

static wf_value *add_variable(builder *b, const wf_component *variable)
{
    wf_graph *g = b->g;
    const wf_dist *dist = &variable->dist;
    const latent *known = variable->given ? NULL : find_latent(b, variable->value);
    wf_value *terms = known ? known->terms : wf_dist_log_density(g, dist, variable->value);
    add_to_total(b, terms);
    wf_checks checks = {0};
    wf_checks_add_arguments(g, &checks, variable->name, dist);
    if (variable->given)
        wf_checks_add(g, &checks,
                      &(wf_check){wf_dist_require_support(g, dist, variable->value), variable->name,
                                  dist->family->name});
    for (int64_t i = 0; i < checks.count; i++) {
        const wf_check *check = &checks.items[i];
        if (!varies(b, check->requirement.holds)) {
            wf_checks_add(g, &b->fixed, check);
            continue;
        }
        export_check(b, check);
        if (!goes_without_saying(b, &check->requirement))
            terms = enforce(b, &check->requirement, terms);
    }
    wf_checks_clear(&checks);
    return terms;
}

static void add_component(builder *b, const wf_component *component)
{
    if (component->role == WF_COMPONENT_FACTOR) {
        add_to_total(b, component->value);
        export_as(b, "terms", component->name, component->value);
        return;
    }
    if (component->role == WF_COMPONENT_VARIABLE)
        export_as(b, "terms", component->name, add_variable(b, component));
    if (!component->given)
        export_as(b, "value", component->name, component->value);
}

static bool build(builder *b, const wf_joint *joint, wf_error *err)
{
    int count;
    wf_component *components = wf_joint_walk(joint, b->g, observe_or_free, b, &count, err);
    if (!components)
        return false;
    for (int i = 0; i < count; i++)
        add_component(b, &components[i]);
    free(components);
    if (b->latents.count == 0)
        return wf_fail(err,
                       "there is nothing to infer, as the model has no variable that is not given");
    wf_graph_export(b->g, "log_prob", b->log_prob);
    wf_graph_export(b->g, "log_jacobian", b->log_jacobian ? b->log_jacobian : wf_scalar(b->g, 0));
    wf_refuse_variables(b->g);
    return wf_checks_verify(b->g, &b->fixed, NULL, (wf_key){0}, err);
}

wf_graph *wf_joint_target(const wf_joint *joint, wf_error *err)
{
    if (wf_graph_real(wf_joint_graph(joint)) != WF_FLOAT64) {
        wf_error_set(err, WF_FAILED, "inference needs a model in float64");
        return NULL;
    }
    builder b = {.g = wf_graph_new(WF_FLOAT64, err)};
    if (b.g && !build(&b, joint, err)) {
        wf_graph_free(b.g);
        b.g = NULL;
    }
    wf_checks_clear(&b.fixed);
    free(b.latents.items);
    free(b.varies.items);
    return b.g;
}
