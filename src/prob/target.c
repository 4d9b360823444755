/* Reading a target, which may come from a store and so is not trusted. */
#include "src/prob/target.h"

#include <math.h>

#include "src/engine/engine.h"
#include "src/graph/autodiff.h"
#include "src/graph/build.h"
#include "src/prob/checks.h"

static bool list_exports(wf_target *target, const char *prefix, wf_target_list *list, wf_error *err)
{
    int count;
    const wf_export *exports = wf_graph_exports(target->graph, &count);
    list->names = wf_arena_alloc(&target->memory, count, sizeof *list->names, err);
    list->values = wf_arena_alloc(&target->memory, count, sizeof *list->values, err);
    if (!list->names || !list->values)
        return false;
    for (int i = 0; i < count; i++) {
        if (strncmp(exports[i].name, prefix, strlen(prefix)) != 0)
            continue;
        const char *name = exports[i].name + strlen(prefix);
        if (!wf_component_check_name(name, err))
            return false;
        if (exports[i].value->dtype != WF_FLOAT64)
            return wf_fail(err, "the model's '%s' is not float64", name);
        list->names[list->count] = name;
        list->values[list->count++] = exports[i].value;
    }
    return true;
}

static bool check_dims(const wf_target *target, wf_error *err)
{
    static const char *const own[] = {"chain", "draw"};
    for (int i = 0; i < target->values.count; i++)
        for (int j = 0; j < WF_COUNT(own); j++)
            if (wf_shape_find(&target->values.values[i]->shape, own[j]) >= 0)
                return wf_fail(err,
                               "'%s' has a dimension '%s', which its draws need for themselves; "
                               "give it another name",
                               target->values.names[i], own[j]);
    return true;
}

bool wf_target_open(wf_target *target, wf_graph *graph, wf_error *err)
{
    *target = (wf_target){.graph = graph};
    if (!graph || !list_exports(target, "free/", &target->free, err) ||
        !list_exports(target, "value/", &target->values, err) ||
        !list_exports(target, "terms/", &target->terms, err))
        return false;
    target->log_prob = wf_graph_exported(graph, "log_prob");
    if (!target->log_prob || target->log_prob->dtype != WF_FLOAT64 ||
        target->log_prob->shape.rank > 0)
        return wf_fail(err, "the model has no log density");
    for (int i = 0; i < target->free.count; i++) {
        if (!wf_value_is_input(target->free.values[i]))
            return wf_fail(err, "the model's '%s' is not free to move", target->free.names[i]);
        target->size += wf_shape_count(&target->free.values[i]->shape);
    }
    if (target->size == 0)
        return wf_fail(err, "there is nothing to infer, as the latent variables have no elements");
    return check_dims(target, err);
}

void wf_target_close(wf_target *target)
{
    wf_graph_free(target->graph);
    wf_arena_clear(&target->memory);
    *target = (wf_target){0};
}

/* Explaining */

static bool feed(const wf_target *target, const double *u, wf_bundle *feeds, wf_error *err)
{
    bool ok = true;
    for (int i = 0; ok && i < target->free.count; i++) {
        const wf_value *input = target->free.values[i];
        wf_tensor *t = wf_tensor_new(WF_FLOAT64, &input->shape, u, err);
        ok = t && wf_bundle_put(feeds, wf_value_name(input), t, err);
        wf_tensor_unref(t);
        u += wf_shape_count(&input->shape);
    }
    return ok;
}

/* If an element of `x` is not finite, says so and returns true. */
static bool blame(wf_value *x, const wf_bundle *feeds, const char *what, const char *name,
                  wf_error *err)
{
    wf_error fault = {0};
    wf_tensor *t = NULL;
    if (!x)
        return false;
    if (!wf_evaluate(&(wf_request){x->node->graph, &x, 1}, NULL, feeds, (wf_key){0}, &t, &fault)) {
        wf_error_append(err, ": %s %s is undefined: %s", what, name, fault.message);
        return true;
    }
    int64_t i = 0;
    while (i < wf_tensor_count(t) && isfinite(wf_tensor_get(t, i)))
        i++;
    const bool found = i < wf_tensor_count(t);
    if (found)
        wf_error_append(err, ": %s %s is %s", what, wf_element_name(name, &x->shape, i).text,
                        wf_format_real(wf_tensor_get(t, i)).text);
    wf_tensor_unref(t);
    return found;
}

void wf_target_explain(const wf_target *target, const double *u, wf_error *err)
{
    wf_bundle feeds = {0};
    wf_error ignored;
    bool done = !feed(target, u, &feeds, &ignored);
    for (int i = 0; !done && i < target->terms.count; i++)
        done = blame(target->terms.values[i], &feeds, "the log density of", target->terms.names[i],
                     err);
    for (int i = 0; !done && i < target->free.count; i++) {
        wf_value *gradient;
        wf_gradients(target->graph, &target->log_prob, NULL, 1, &target->free.values[i], 1,
                     &gradient);
        done = blame(gradient, &feeds, "the gradient by", target->free.names[i], err);
    }
    wf_bundle_clear(&feeds);
}
