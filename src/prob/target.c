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

static bool is_number(const wf_value *x)
{
    return x && x->dtype == WF_FLOAT64 && x->shape.rank == 0;
}

bool wf_target_open(wf_target *target, wf_graph *graph, wf_error *err)
{
    *target = (wf_target){.graph = graph};
    if (!graph || !list_exports(target, "free/", &target->free, err) ||
        !list_exports(target, "value/", &target->values, err) ||
        !list_exports(target, "terms/", &target->terms, err))
        return false;
    target->log_prob = wf_graph_exported(graph, "log_prob");
    target->log_jacobian = wf_graph_exported(graph, "log_jacobian");
    if (!is_number(target->log_prob) || !is_number(target->log_jacobian))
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

bool wf_target_feed(const wf_target *target, const double *u, wf_bundle *feeds, wf_error *err)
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

/* NULL if it cannot be computed. */
static wf_tensor *compute(wf_value *x, const wf_bundle *feeds)
{
    wf_error ignored;
    wf_tensor *t = NULL;
    if (x)
        wf_evaluate(&(wf_request){x->node->graph, &x, 1}, NULL, feeds, (wf_key){0}, &t, &ignored);
    return t;
}

/* The first element that is 0, or else the first that is not finite; -1 if there is none. */
static int64_t find_fault(const wf_tensor *t, bool zero)
{
    for (int64_t i = 0; t && i < wf_tensor_count(t); i++)
        if (zero ? wf_tensor_get(t, i) == 0 : !isfinite(wf_tensor_get(t, i)))
            return i;
    return -1;
}

static wf_phrase element_text(const char *name, const wf_tensor *t, int64_t index)
{
    return wf_format("%s is %s", wf_element_name(name, wf_tensor_shape(t), index).text,
                     wf_format_real(wf_tensor_get(t, index)).text);
}

/* If an element of `x` is not finite, says so and returns true. */
static bool blame(wf_value *x, const wf_bundle *feeds, const char *what, const char *name,
                  wf_error *err)
{
    wf_error fault = {0};
    wf_tensor *t = NULL;
    if (x &&
        !wf_evaluate(&(wf_request){x->node->graph, &x, 1}, NULL, feeds, (wf_key){0}, &t, &fault)) {
        wf_error_append(err, ": %s %s is undefined: %s", what, name, fault.message);
        return true;
    }
    const int64_t index = find_fault(t, false);
    if (index >= 0)
        wf_error_append(err, ": %s %s", what, element_text(name, t, index).text);
    wf_tensor_unref(t);
    return index >= 0;
}

/* If the requirement is one of that variable's and does not hold, says so and returns true. */
static bool blame_argument(wf_graph *g, const wf_export *holds, const char *variable,
                           const wf_bundle *feeds, wf_error *err)
{
    const wf_phrase lead = wf_format("holds/%s|", variable);
    if (strncmp(holds->name, lead.text, strlen(lead.text)) != 0)
        return false;
    wf_phrase words = wf_format("%s", holds->name + strlen(lead.text));
    char *must = words.text;
    const char *family = strsep(&must, "|");
    const char *argument = strsep(&must, "|");
    wf_value *checked =
        wf_graph_exported(g, wf_format("checked/%s", holds->name + strlen("holds/")).text);
    wf_tensor *verdicts = must && checked ? compute(holds->value, feeds) : NULL;
    const int64_t index = find_fault(verdicts, true);
    wf_tensor *values =
        index >= 0 ? compute(wf_broadcast(g, checked, &holds->value->shape), feeds) : NULL;
    if (values)
        wf_error_append(err, ": variable '%s': %s: %s, but must be %s", variable, family,
                        element_text(argument, values, index).text, must);
    const bool blamed = values != NULL;
    wf_tensor_unref(verdicts);
    wf_tensor_unref(values);
    return blamed;
}

static bool blame_component(const wf_target *target, int term, const wf_bundle *feeds,
                            wf_error *err)
{
    const char *name = target->terms.names[term];
    int count;
    const wf_export *exports = wf_graph_exports(target->graph, &count);
    for (int i = 0; i < count; i++)
        if (blame_argument(target->graph, &exports[i], name, feeds, err))
            return true;
    return blame(target->terms.values[term], feeds, "the log density of", name, err);
}

/* The first element of each of the first few latent variables. */
static void show_place(const wf_target *target, const wf_bundle *feeds, wf_error *err)
{
    enum { MOST_SHOWN = 4 };
    int shown = 0;
    for (int i = 0; i < target->free.count && shown < MOST_SHOWN; i++) {
        const char *name = target->free.names[i];
        wf_tensor *t =
            compute(wf_graph_exported(target->graph, wf_format("value/%s", name).text), feeds);
        if (t && wf_tensor_count(t) > 0)
            wf_error_append(err, "%s%s = %.4g", shown++ ? ", " : " (at ",
                            wf_element_name(name, wf_tensor_shape(t), 0).text, wf_tensor_get(t, 0));
        wf_tensor_unref(t);
    }
    if (shown > 0)
        wf_error_append(err, ")");
}

void wf_target_explain(const wf_target *target, const double *u, wf_error *err)
{
    wf_bundle feeds = {0};
    wf_error ignored;
    bool done = !wf_target_feed(target, u, &feeds, &ignored);
    for (int i = 0; !done && i < target->terms.count; i++)
        done = blame_component(target, i, &feeds, err);
    for (int i = 0; !done && i < target->free.count; i++) {
        wf_value *gradient;
        wf_gradients(target->graph, &target->log_prob, NULL, 1, &target->free.values[i], 1,
                     &gradient);
        done = blame(gradient, &feeds, "the gradient by", target->free.names[i], err);
    }
    show_place(target, &feeds, err);
    wf_bundle_clear(&feeds);
}
