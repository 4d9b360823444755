/* Building a joint's target. */
#include <math.h>
#include <stdlib.h>

#include "src/engine/engine.h"
#include "src/graph/build.h"
#include "src/graph/op.h"
#include "src/prob/checks.h"
#include "src/prob/target.h"
#include "src/prob/transform.h"
#include "src/prob/walk.h"

typedef struct {
    const wf_value *value;
    wf_domain support;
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

/* NULL for a bound that is infinite everywhere. */
static wf_value *finite_bound(builder *b, wf_value *bound)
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
    if (count > 0 && count < wf_shape_count(&bound->shape))
        return wf_graph_fail(
            g, "a bound is infinite for some elements and not for others; make them two variables");
    return count > 0 ? NULL : bound;
}

static wf_constrained constrain(builder *b, const wf_dist *dist, wf_value *u)
{
    wf_value *low;
    wf_value *high;
    wf_dist_bounds(b->g, dist, &low, &high);
    low = finite_bound(b, low);
    high = finite_bound(b, high);
    if (!dist->ordered)
        return wf_constrain(b->g, u, low, high);
    if (high || (low && wf_shape_find(&low->shape, dist->ordered) >= 0))
        wf_graph_fail(b->g, "an ordered latent variable can have one lower bound and no upper one; "
                            "order an unbounded variable, and derive this one from it");
    const wf_dim dim = {dist->ordered, wf_shape_size(&dist->shape, dist->ordered)};
    return wf_constrain_ordered(b->g, u, dim, low);
}

static wf_value *observe_or_free(wf_graph *g, const wf_component *variable, void *context)
{
    builder *b = context;
    const wf_dist *dist = &variable->dist;
    if (variable->given)
        return wf_component_fit(g, variable, wf_constant(g, variable->given));
    if (wf_dist_is_discrete(dist->family))
        return wf_graph_fail(
            g,
            "it is discrete (%s), and NUTS moves only continuous variables; observe it with "
            ":given{%s = ...}, or sum it out with logsumexp in a factor",
            dist->family->name, variable->name);
    wf_value *u = wf_input(g, variable->name, WF_FLOAT64, &dist->shape);
    const wf_constrained x = constrain(b, dist, u);
    export_as(b, "free", variable->name, u);
    if (x.log_jacobian) {
        add_to_total(b, x.log_jacobian);
        wf_value *sum = wf_sum(g, x.log_jacobian, NULL);
        b->log_jacobian = b->log_jacobian ? wf_add(g, b->log_jacobian, sum) : sum;
    }
    wf_value *value = wf_component_fit(g, variable, x.value);
    wf_error err;
    const latent known = {value, dist->family->support};
    return wf_list_add(&b->latents, known, &err) ? value : wf_graph_reject(g, &err);
}

/* Terms */

/* Whether a requirement can be left out of every gradient: a value that is not finite spoils the
 * density unaided, and a latent variable stays inside its own support. */
static bool goes_without_saying(const builder *b, const wf_requirement *requirement)
{
    const wf_domain domain = requirement->domain;
    const bool positive = domain == WF_DOMAIN_POSITIVE || domain == WF_DOMAIN_NON_NEGATIVE;
    for (int64_t i = 0; i < b->latents.count; i++) {
        const latent *known = &b->latents.items[i];
        if (known->value == requirement->value && known->support != WF_DOMAIN_REAL &&
            (positive || domain == known->support))
            return true;
    }
    return domain == WF_DOMAIN_REAL || domain == WF_DOMAIN_EXTENDED;
}

static wf_value *add_variable(builder *b, const wf_component *variable)
{
    wf_graph *g = b->g;
    const wf_dist *dist = &variable->dist;
    wf_value *terms = wf_dist_log_density(g, dist, variable->value);
    add_to_total(b, terms);
    wf_requirement requirements[WF_MAX_REQUIREMENTS + 1];
    int count = wf_dist_requirements(g, dist, requirements);
    if (variable->given)
        requirements[count++] = wf_dist_require_support(g, dist, variable->value);
    for (int i = 0; i < count; i++) {
        if (!varies(b, requirements[i].holds)) {
            wf_checks_add(g, &b->fixed,
                          &(wf_check){requirements[i], variable->name, dist->family->name});
        } else if (!goes_without_saying(b, &requirements[i])) {
            wf_value *penalty = wf_log(g, requirements[i].holds);
            add_to_total(b, penalty);
            terms = wf_add(g, terms, penalty);
        }
    }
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
