#include "src/prob/checks.h"

#include <stdlib.h>

#include "src/base/memory.h"
#include "src/engine/engine.h"
#include "src/graph/build.h"
#include "src/graph/labels.h"

void wf_checks_add(wf_graph *g, wf_checks *checks, const wf_check *check)
{
    wf_error err;
    if (wf_reserve(&checks->items, &checks->capacity, checks->count + 1, sizeof *check, &err))
        checks->items[checks->count++] = *check;
    else
        wf_graph_fail(g, "%s", err.message);
}

void wf_checks_add_arguments(wf_graph *g, wf_checks *checks, const char *variable,
                             const wf_dist *dist)
{
    wf_requirement requirements[WF_MAX_REQUIREMENTS];
    const int count = wf_dist_requirements(g, dist, requirements);
    for (int i = 0; i < count; i++)
        wf_checks_add(g, checks, &(wf_check){requirements[i], variable, dist->family->name});
    for (int i = 0; i < dist->part_count; i++)
        wf_checks_add_arguments(g, checks, variable, &dist->parts[i]);
}

wf_value *wf_checked_draw(wf_graph *g, wf_checks *checks, const char *variable, const wf_dist *dist,
                          int tries)
{
    wf_value *x = wf_dist_draw(g, dist, variable, tries);
    if (x && wf_dist_is_restricted(dist)) {
        wf_requirement inside = wf_dist_require_support(g, dist, x);
        inside.what = "the last draw";
        inside.must = "in the restricted support, which holds too little of the distribution to "
                      "draw from; supply a value";
        wf_checks_add(g, checks, &(wf_check){inside, variable, dist->family->name});
    }
    return x;
}

void wf_checks_clear(wf_checks *checks)
{
    free(checks->items);
    *checks = (wf_checks){0};
}

wf_value *wf_checks_violations(wf_graph *g, const wf_checks *checks)
{
    wf_value *zero = wf_scalar(g, 0);
    wf_value *total = zero;
    for (int64_t i = 0; i < checks->count; i++)
        total =
            wf_add(g, total, wf_sum(g, wf_eq(g, checks->items[i].requirement.holds, zero), NULL));
    return total;
}

wf_phrase wf_element_name(const char *name, const wf_shape *shape, int64_t index)
{
    wf_phrase positions = {""};
    wf_shape plain = *shape;
    bool labelled = false;
    int64_t rest = index;
    for (int i = shape->rank - 1; i >= 0; i--) {
        const wf_dim *dim = &shape->dims[i];
        positions = wf_format("%s%s%s", i ? "," : "", wf_position_text(dim, rest % dim->size).text,
                              positions.text);
        rest /= dim->size;
        labelled |= dim->labels != NULL;
        plain.dims[i].labels = NULL;
    }
    if (labelled && strlen(name) + strlen(positions.text) + sizeof "[]" > sizeof positions.text)
        return wf_element_name(name, &plain, index); /* Cut short, two names could be the same. */
    return shape->rank ? wf_format("%s[%s]", name, positions.text) : wf_format("%s", name);
}

static bool explain(const wf_check *check, const wf_tensor *values, int64_t index, wf_error *err)
{
    const wf_requirement *requirement = &check->requirement;
    wf_error_set(err, WF_FAILED, "%s: %s is %s, but must be %s", check->family,
                 wf_element_name(requirement->what, wf_tensor_shape(values), index).text,
                 wf_format_real(wf_tensor_get(values, index)).text, requirement->must);
    if (check->variable)
        wf_error_prefix(err, "variable '%s'", check->variable);
    return false;
}

static bool verify(wf_graph *g, const wf_check *check, const wf_bundle *feeds, wf_key key,
                   wf_error *err)
{
    wf_value *holds = check->requirement.holds;
    wf_value *outputs[] = {holds, wf_broadcast(g, check->requirement.value, &holds->shape)};
    wf_tensor *results[2] = {NULL, NULL};
    const wf_request request = {.graph = g, .outputs = outputs, .output_count = 2};
    bool ok = wf_evaluate(&request, NULL, feeds, key, results, err);
    for (int64_t i = 0; ok && i < wf_tensor_count(results[0]); i++)
        if (wf_tensor_get(results[0], i) == 0)
            ok = explain(check, results[1], i, err);
    wf_tensor_unref(results[0]);
    wf_tensor_unref(results[1]);
    return ok;
}

bool wf_checks_verify(wf_graph *g, const wf_checks *checks, const wf_bundle *feeds, wf_key key,
                      wf_error *err)
{
    wf_value *violations = wf_checks_violations(g, checks);
    wf_tensor *result = NULL;
    const wf_request request = {.graph = g, .outputs = &violations, .output_count = 1};
    if (!wf_evaluate(&request, NULL, feeds, key, &result, err))
        return false;
    const bool all_hold = wf_tensor_get(result, 0) == 0;
    wf_tensor_unref(result);
    for (int64_t i = 0; !all_hold && i < checks->count; i++)
        if (!verify(g, &checks->items[i], feeds, key, err))
            return false;
    return true;
}

bool wf_dist_verify(wf_graph *g, const wf_dist *dist, wf_error *err)
{
    wf_checks checks = {0};
    wf_checks_add_arguments(g, &checks, NULL, dist);
    const bool ok = wf_checks_verify(g, &checks, NULL, (wf_key){0}, err);
    wf_checks_clear(&checks);
    return ok;
}
