/* Carrying a fit over to a model of other data. */
#include <inttypes.h>
#include <stdlib.h>

#include "src/graph/build.h"
#include "src/graph/labels.h"
#include "src/graph/op.h"
#include "src/prob/outcomes.h"
#include "src/prob/walk.h"

typedef struct {
    const wf_bundle *fitted;
    int tries;
    wf_checks *checks;
    int carried; /* variables that took anything from the fit */
} builder;

static wf_value *draw(wf_graph *g, const wf_component *variable, const builder *b)
{
    const wf_dist *dist = &variable->dist;
    wf_checks_add_arguments(g, b->checks, variable->name, dist);
    wf_value *x = wf_checked_draw(g, b->checks, variable->name, dist, b->tries);
    return wf_component_fit(g, variable, x);
}

/* Matching dimensions */

static const wf_dim *dim_named(const wf_shape *shape, const char *name)
{
    const int at = wf_shape_find(shape, name);
    return at < 0 ? NULL : &shape->dims[at];
}

/* The input's shape: the fitted one, with another name for each dimension whose labels differ. */
static bool match(const wf_shape *then, const wf_shape *now, wf_shape *input, wf_error *err)
{
    *input = *then;
    for (int i = 0; i < wf_max_i64(then->rank, now->rank); i++) {
        const wf_dim *old = &then->dims[i];
        const wf_dim *dim = then->rank == now->rank ? dim_named(now, old->name) : NULL;
        if (!dim)
            return wf_fail(err,
                           "it has the shape %s here, but was fitted as %s; give it the same "
                           "dimensions, or another name to draw it from its prior",
                           wf_shape_text(now).text, wf_shape_text(then).text);
        if (!wf_dim_labels_agree(old, dim))
            input->dims[i] = (wf_dim){wf_intern(wf_format("[fitted %d]", i).text, err), old->size};
        else if (old->size != dim->size)
            return wf_fail(err,
                           "'%s' has the size %" PRId64 " here and had %" PRId64 " in the fit, and "
                           "without labels its elements cannot be matched; label it in both, as "
                           "with :over(column:levels()), or give the variable another name to draw "
                           "it from its prior",
                           dim->name, dim->size, old->size);
        if (!input->dims[i].name)
            return false;
    }
    return true;
}

/* Each label's position in the fit, or -1. Sets `unseen` to one that it lacks, if there is any. */
static wf_value *positions_in(wf_graph *g, const wf_dim *old, const wf_dim *dim,
                              const char **unseen)
{
    wf_error err;
    wf_tensor *t = wf_tensor_new(WF_INT32, WF_SHAPE(*dim), NULL, &err);
    if (!t)
        return wf_graph_reject(g, &err);
    int32_t *positions = wf_tensor_edit(t);
    for (int64_t i = 0; i < dim->size; i++) {
        const char *label = wf_labels_at(wf_dim_labels(dim), i);
        positions[i] = (int32_t)wf_labels_find(wf_dim_labels(old), label);
        *unseen = positions[i] < 0 ? label : *unseen;
    }
    wf_value *value = wf_constant(g, t);
    wf_tensor_unref(t);
    return value;
}

/* Whether one element can be drawn without regard to its neighbours along the dimension. */
static bool is_independent_along(const wf_dist *dist, const char *name)
{
    return wf_shape_find(&dist->event, name) < 0 &&
           !(dist->ordered && wf_same(dist->ordered, name));
}

/* The fitted elements in the variable's own order. `seen` is left NULL if the fit has them all. */
static wf_value *carry(wf_graph *g, const wf_component *variable, const wf_tensor *draws,
                       wf_value **seen)
{
    const wf_shape then = wf_shape_without(wf_tensor_shape(draws), WF_NAMES("chain", "draw"));
    wf_shape shape;
    wf_error err;
    if (!match(&then, &variable->dist.shape, &shape, &err))
        return wf_graph_reject(g, &err);
    wf_value *x = wf_input(g, variable->name, WF_FLOAT64, &shape);
    for (int i = 0; i < then.rank; i++) {
        const wf_dim *dim = dim_named(&variable->dist.shape, then.dims[i].name);
        if (wf_same(shape.dims[i].name, dim->name))
            continue;
        const char *unseen = NULL;
        wf_value *positions = positions_in(g, &then.dims[i], dim, &unseen);
        if (unseen && !is_independent_along(&variable->dist, dim->name))
            return wf_graph_fail(
                g,
                "the fit has no %s along '%s', and the elements depend on each "
                "other there, so it cannot be drawn alone; fit a model that has it",
                wf_quoted(unseen).text, dim->name);
        wf_value *zero = wf_scalar(g, 0);
        x = wf_gather(g, x, wf_cast(g, wf_maximum(g, positions, zero), WF_INT32),
                      shape.dims[i].name);
        if (unseen)
            *seen = wf_mul(g, *seen ? *seen : wf_scalar(g, 1), wf_ge(g, positions, zero));
    }
    return x;
}

/* The graph */

static wf_value *choose(wf_graph *g, const wf_component *variable, void *context)
{
    builder *b = context;
    const wf_tensor *draws = wf_bundle_get(b->fitted, variable->name);
    wf_value *x = NULL;
    if (variable->given) {
        x = wf_component_fit(g, variable, wf_constant(g, variable->given));
        if (draws) /* A parameter that the user holds fixed. */
            return x;
        wf_outcome_export(g, WF_OBSERVED, variable->name, x);
        wf_outcome_export(g, WF_DRAWN, variable->name, draw(g, variable, b));
        return x;
    }
    wf_value *seen = NULL;
    x = draws ? carry(g, variable, draws, &seen) : draw(g, variable, b);
    if (seen)
        x = wf_where(g, seen, x, draw(g, variable, b));
    x = wf_component_fit(g, variable, x);
    b->carried += draws != NULL;
    wf_outcome_export(g, draws && !seen ? WF_KEPT : WF_DRAWN, variable->name, x);
    return x;
}

static bool build(const wf_joint *joint, wf_graph *g, builder *b, wf_error *err)
{
    int count;
    wf_component *components = wf_joint_walk(joint, g, choose, b, &count, err);
    if (!components)
        return false;
    for (const wf_component *c = components; c < components + count; c++)
        if (c->role == WF_COMPONENT_DERIVED)
            wf_outcome_export(g, WF_DRAWN, c->name, c->value);
    free(components);
    if (b->fitted && b->fitted->count > 0 && b->carried == 0)
        return wf_fail(err,
                       "the model has none of the variables that the run fitted, such as '%s'; "
                       "build the same model on the new data",
                       b->fitted->items[0].name);
    return wf_graph_check(g, err);
}

wf_graph *wf_outcomes_anew(const wf_joint *joint, const wf_bundle *fitted, int tries,
                           wf_checks *checks, wf_error *err)
{
    wf_graph *g = wf_graph_new(WF_FLOAT64, err);
    if (g && build(joint, g, &(builder){fitted, tries, checks}, err))
        return g;
    wf_graph_free(g);
    return NULL;
}
