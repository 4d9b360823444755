#include "src/prob/statistics.h"

#include <stdlib.h>

#include "src/graph/build.h"
#include "src/graph/op.h"
#include "src/prob/divergence.h"
#include "src/prob/families.h"
#include "src/prob/question.h"
#include "src/prob/walk.h"

static const char *const names[] = {
    [WF_STATISTIC_MEAN] = "mean",
    [WF_STATISTIC_MODE] = "mode",
    [WF_STATISTIC_VARIANCE] = "variance",
    [WF_STATISTIC_STDDEV] = "standard deviation",
    [WF_STATISTIC_COVARIANCE] = "covariance",
    [WF_STATISTIC_ENTROPY] = "entropy",
    [WF_STATISTIC_CROSS_ENTROPY] = "cross-entropy",
    [WF_STATISTIC_KL] = "KL divergence",
};

/* Of a distribution */

static bool check_normalised(wf_graph *g, wf_statistic statistic, const wf_dist *d)
{
    const wf_dist *source = d;
    while (source->family->forward)
        source = source->parts;
    if (!wf_dist_is_restricted(d) && source->family->draw && source->family->moments)
        return true;
    wf_graph_fail(g,
                  "%s%s is not normalised, so it has no %s; use a proper family such as uniform or "
                  "truncated_normal, or estimate it from draws",
                  wf_dist_is_restricted(d) ? "a bounded or ordered " : "", source->family->name,
                  names[statistic]);
    return false;
}

static wf_value *covariance(wf_graph *g, const wf_dist *d, const wf_moments *moments)
{
    const wf_shape whole = wf_dist_whole(d);
    if (whole.rank == 0 || !moments->variance)
        return wf_widen(g, moments->variance, &d->shape);
    if (d->event.rank > 1 || (d->event.rank == 0 && whole.rank > 1))
        return wf_graph_fail(g,
                             "a covariance is of a vector, but a value of %s spans %s; ask for "
                             "the variance of each element",
                             d->family->name, wf_shape_text(&whole).text);
    const wf_dim dim = d->event.rank ? d->event.dims[0] : whole.dims[0];
    wf_value *matrix =
        d->event.rank ? moments->covariance : wf_uncorrelated(g, moments->variance, dim);
    wf_shape shape = wf_shape_without(&d->shape, WF_NAMES(dim.name));
    wf_dim other = dim;
    wf_error err;
    other.name = wf_intern(wf_format("%s2", dim.name).text, &err);
    if (!other.name || !wf_shape_extend(&shape, WF_SHAPE(dim, other), &err))
        return wf_graph_reject(g, &err);
    return wf_broadcast(g, wf_rename(g, matrix, WF_NAMES(WF_OTHER_SIDE), WF_NAMES(other.name)),
                        &shape);
}

/* Sums a term for each event over the independent copies that make a whole value of p or of q. */
static wf_value *over_copies(wf_graph *g, wf_value *terms, const wf_dist *p, const wf_dist *q)
{
    if (!terms)
        return NULL;
    const wf_shape batches[] = {wf_dist_batch(p), wf_dist_batch(q)};
    const wf_shape other = wf_dist_whole(q);
    wf_shape whole = wf_dist_whole(p);
    wf_error err;
    if (!wf_shape_merge(&whole, &other, &err))
        return wf_graph_reject(g, &err);
    const wf_shape copies = wf_shape_minus(&whole, &p->event);
    return wf_sum_along(g, wf_widen(g, wf_widen(g, terms, &batches[0]), &batches[1]), &copies);
}

static wf_value *for_each_element(wf_graph *g, wf_value *moment, const wf_dist *d)
{
    return moment ? wf_dist_fit(g, d, moment) : NULL;
}

static bool same_dims(const wf_shape *a, const wf_shape *b)
{
    return a->rank == b->rank && wf_shape_covers(a, b);
}

static wf_value *divergence(wf_graph *g, const wf_dist *p, const wf_dist *q)
{
    const wf_shape whole = wf_dist_whole(p);
    const wf_shape other = wf_dist_whole(q);
    const bool same_event = wf_shape_equal(&p->event, &q->event);
    if (!same_event || !wf_shape_covers(&p->shape, &other) || !wf_shape_covers(&q->shape, &whole))
        return wf_graph_fail(
            g, "the two distributions must have values of one shape, but have %s and %s",
            wf_shape_text(same_event ? &p->shape : &p->event).text,
            wf_shape_text(same_event ? &q->shape : &q->event).text);
    return wf_divergence(g, p, q);
}

/* NULL if there is no closed form. */
static wf_value *closed_form(wf_graph *g, wf_statistic statistic, const wf_dist *p,
                             const wf_dist *q)
{
    const wf_moments of = p->family->moments ? p->family->moments(g, p) : (wf_moments){0};
    wf_value *gap = q ? divergence(g, p, q) : NULL;
    switch (statistic) {
    case WF_STATISTIC_MEAN:
        return for_each_element(g, of.mean, p);
    case WF_STATISTIC_MODE:
        return for_each_element(g, of.mode, p);
    case WF_STATISTIC_VARIANCE:
        return for_each_element(g, of.variance, p);
    case WF_STATISTIC_STDDEV:
        return of.variance ? for_each_element(g, wf_sqrt(g, of.variance), p) : NULL;
    case WF_STATISTIC_COVARIANCE:
        return covariance(g, p, &of);
    case WF_STATISTIC_ENTROPY:
        return over_copies(g, of.entropy, p, p);
    case WF_STATISTIC_CROSS_ENTROPY:
        return gap && of.entropy ? over_copies(g, wf_add(g, gap, of.entropy), p, q) : NULL;
    case WF_STATISTIC_KL:
        return gap ? over_copies(g, gap, p, q) : NULL;
    }
    return NULL;
}

wf_value *wf_dist_statistic(wf_graph *g, wf_statistic statistic, const wf_dist *p, const wf_dist *q)
{
    if (!check_normalised(g, statistic, p) || (q && !check_normalised(g, statistic, q)))
        return NULL;
    wf_value *value = closed_form(g, statistic, p, q);
    if (value)
        return value;
    return wf_graph_fail(g,
                         "weft has no closed form for the %s of %s%s%s%s; estimate it from "
                         "x = d:sample{draws = 10000}%s",
                         names[statistic], p->family->forward ? "a map by " : "", p->family->name,
                         q ? " and " : "", q ? q->family->name : "",
                         statistic >= WF_STATISTIC_ENTROPY ? " and the mean of log_prob(x)" : "");
}

/* Of a joint */

/* A variable that is not given is an input, and nothing else is. */
static wf_value *leave_open(wf_graph *g, const wf_component *variable, void *context)
{
    const int *walk = context;
    if (variable->given)
        return wf_component_fit(g, variable, wf_constant(g, variable->given));
    return wf_input(g, wf_format("%s[%d]", variable->name, *walk).text, wf_graph_real(g),
                    &variable->dist.shape);
}

typedef struct {
    const wf_value **sources; /* by node: an input that it depends on, or NULL */
    const wf_value *found;
} ancestry;

static const wf_value **trace_sources(const wf_graph *g, wf_arena *memory, wf_error *err)
{
    const wf_value **sources = wf_arena_alloc(memory, wf_graph_node_count(g), sizeof *sources, err);
    for (int id = 0; sources && id < wf_graph_node_count(g); id++) {
        const wf_node *node = wf_graph_node(g, id);
        sources[id] = wf_value_is_input(node->outputs) ? node->outputs : NULL;
        for (int i = 0; !sources[id] && i < node->input_count; i++)
            sources[id] = sources[node->inputs[i]->node->id];
    }
    return sources;
}

static void note_source(wf_value **operand, void *context)
{
    ancestry *search = context;
    if (!search->found)
        search->found = search->sources[(*operand)->node->id];
}

static bool check_independent(wf_question *question, wf_statistic statistic,
                              const wf_walked *walked, wf_error *err)
{
    ancestry search = {trace_sources(question->g, &question->memory, err)};
    for (int i = 0; search.sources && i < walked->count; i++) {
        wf_component child = walked->items[i];
        if (child.role == WF_COMPONENT_FACTOR)
            return wf_fail(err,
                           "the factor '%s' leaves the model unnormalised, so its %s has no "
                           "closed form; estimate it with infer",
                           child.name, names[statistic]);
        wf_dist_visit(question->g, &child.dist, note_source, &search);
        for (int j = 0; search.found && j < i; j++)
            if (walked->items[j].value == search.found)
                return wf_fail(err,
                               "'%s' depends on '%s', so the model's %s has no closed form; "
                               "estimate it from %s, or ask m:distributions(values) for each "
                               "variable given its parents",
                               child.name, walked->items[j].name, names[statistic],
                               child.given ? "infer(m)" : "m:sample{draws = 10000}");
    }
    return search.sources != NULL;
}

/* Sets `open` to the variables that are not given. */
static bool walk_independent(wf_question *question, wf_statistic statistic, const wf_joint *joint,
                             wf_walked *open, wf_error *err)
{
    int count;
    question->walks++;
    wf_component *all =
        wf_joint_walk(joint, question->g, leave_open, &question->walks, &count, err);
    wf_component *kept = all ? wf_arena_alloc(&question->memory, count, sizeof *kept, err) : NULL;
    const bool ok = kept && check_independent(question, statistic, &(wf_walked){all, count}, err);
    *open = (wf_walked){kept};
    for (int i = 0; ok && i < count; i++) {
        if (all[i].role != WF_COMPONENT_VARIABLE || all[i].given)
            continue;
        wf_checks_add_arguments(question->g, &question->checks, all[i].name, &all[i].dist);
        kept[open->count++] = all[i];
    }
    free(all);
    return ok;
}

static const wf_component *find(const wf_walked *walked, const char *name)
{
    for (int i = 0; i < walked->count; i++)
        if (wf_same(walked->items[i].name, name))
            return &walked->items[i];
    return NULL;
}

/* By name if both joints have the same names, and otherwise by position. */
static const wf_dist *counterpart(const wf_walked *p, const wf_walked *q, int position)
{
    for (int i = 0; i < p->count; i++)
        if (!find(q, p->items[i].name))
            return &q->items[position].dist;
    return &find(q, p->items[position].name)->dist;
}

static bool export_statistic(wf_graph *g, wf_statistic statistic, const wf_walked *p,
                             const wf_walked *q, wf_error *err)
{
    if (q && p->count != q->count)
        return wf_fail(err, "a %s needs models of one length, but they have %d and %d variables",
                       names[statistic], p->count, q->count);
    wf_value *total = wf_scalar(g, 0);
    for (int i = 0; i < p->count; i++) {
        const wf_component *variable = &p->items[i];
        const wf_dist *other = q ? counterpart(p, q, i) : NULL;
        if (other && !same_dims(&variable->dist.shape, &other->shape))
            wf_graph_fail(g, "it has the shape %s in the first model, but %s in the second",
                          wf_shape_text(&variable->dist.shape).text,
                          wf_shape_text(&other->shape).text);
        wf_value *value = wf_dist_statistic(g, statistic, &variable->dist, other);
        if (!wf_graph_check(g, err)) {
            wf_error_prefix(err, "variable '%s'", variable->name);
            return false;
        }
        if (statistic < WF_STATISTIC_ENTROPY)
            wf_graph_export(g, variable->name, value);
        else
            total = wf_add(g, total, wf_sum(g, value, NULL));
    }
    if (statistic >= WF_STATISTIC_ENTROPY)
        wf_graph_export(g, WF_TOTAL, total);
    return true;
}

static bool splits_a_variable(const wf_sharding *sharding, const wf_rule *rule,
                              const wf_walked *walked)
{
    for (int i = 0; i < walked->count; i++)
        if (wf_shape_find(&walked->items[i].dist.shape, rule->dim) >= 0)
            return wf_shape_find(&sharding->mesh, rule->axis) >= 0;
    return false;
}

/* A closed form counts equal terms and does not sum them, so its program may lack dimensions that
 * the model has. A layout that suits the model then deserves no warning. */
static bool ask(wf_question *question, const wf_walked *walked, wf_bundle *answer, wf_error *err)
{
    const wf_sharding *sharding = &question->sharding;
    bool suits = sharding->rule_count >= sharding->mesh.rank;
    for (int i = 0; i < sharding->rule_count; i++)
        suits = suits && splits_a_variable(sharding, &sharding->rules[i], walked);
    if (suits)
        question->watcher = NULL;
    return wf_question_ask(question, (wf_key){0}, answer, err);
}

bool wf_joint_statistic(wf_statistic statistic, const wf_joint *p, const wf_joint *q,
                        const wf_query_options *options, wf_bundle *answer, wf_error *err)
{
    wf_question question;
    wf_walked open[2];
    const bool ok = wf_question_open(&question, p, options, err) &&
                    walk_independent(&question, statistic, p, &open[0], err) &&
                    (!q || walk_independent(&question, statistic, q, &open[1], err)) &&
                    export_statistic(question.g, statistic, &open[0], q ? &open[1] : NULL, err) &&
                    ask(&question, &open[0], answer, err);
    wf_question_close(&question);
    return ok;
}
