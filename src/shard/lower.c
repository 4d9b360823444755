/* From a request to a program: check it, run the passes, and lower each node that is needed. */
#include <stdlib.h>

#include "src/graph/build.h"
#include "src/shard/hoist.h"
#include "src/shard/lowering.h"
#include "src/shard/passes.h"

static bool check_write(const wf_request *request, int index, wf_error *err)
{
    const wf_value *variable = request->writes[index].variable;
    const wf_value *value = request->writes[index].value;
    if (!wf_value_is_variable(variable))
        return wf_fail(err, "%s is written to, but is not a variable",
                       wf_value_title(variable).text);
    if (value->dtype != variable->dtype || !wf_shape_equal(&value->shape, &variable->shape))
        return wf_fail(err, "the variable '%s' is %s %s, but is given %s %s",
                       wf_value_name(variable), wf_dtype_name(variable->dtype),
                       wf_shape_text(&variable->shape).text, wf_dtype_name(value->dtype),
                       wf_shape_text(&value->shape).text);
    for (int i = 0; i < index; i++)
        if (request->writes[i].variable == variable)
            return wf_fail(err, "the variable '%s' is written twice", wf_value_name(variable));
    return true;
}

static bool check_request(const wf_request *request, wf_value *const *roots, int count,
                          wf_error *err)
{
    if (!wf_graph_check(request->graph, err))
        return false;
    for (int i = 0; i < count; i++)
        if (!roots[i] || roots[i]->node->graph != request->graph)
            return wf_fail(err, "a program is asked for a value that its graph does not have");
    for (int i = 0; i < request->write_count; i++)
        if (!check_write(request, i, err))
            return false;
    const wf_value *guard = request->guard;
    if (guard && (guard->shape.rank > 0 || !wf_dtype_is_real(guard->dtype)))
        return wf_fail(err, "a guard must be one real number, but is %s %s",
                       wf_dtype_name(guard->dtype), wf_shape_text(&guard->shape).text);
    return true;
}

/* All the values that a request names: outputs, each write's two, and any guard. */
static wf_value **list_roots(wf_lowering *l, const wf_request *request, int *count)
{
    wf_value **roots =
        wf_lowering_alloc(l, request->output_count + 2 * request->write_count + 1, sizeof *roots);
    for (int i = 0; roots && i < request->output_count; i++)
        roots[(*count)++] = request->outputs[i];
    for (int i = 0; roots && i < request->write_count; i++) {
        roots[(*count)++] = request->writes[i].variable;
        roots[(*count)++] = request->writes[i].value;
    }
    if (roots && request->guard)
        roots[(*count)++] = request->guard;
    return roots;
}

/* The same request, of other roots. */
static bool restate_request(wf_lowering *l, const wf_request *request, wf_value *const *roots)
{
    wf_write *writes = wf_lowering_alloc(l, request->write_count, sizeof *writes);
    l->request = *request;
    l->request.graph = l->program->graph;
    l->request.outputs = roots;
    l->request.writes = writes;
    roots += request->output_count;
    for (int i = 0; writes && i < request->write_count; i++, roots += 2)
        writes[i] = (wf_write){roots[0], roots[1]};
    l->request.guard = request->guard ? *roots : NULL;
    return writes != NULL;
}

static bool put_setup_first(wf_lowering *l)
{
    wf_steps *steps = &l->program->steps;
    const int64_t count = l->setup.count;
    if (count == 0)
        return true;
    if (!wf_reserve(&steps->items, &steps->capacity, steps->count + count, sizeof *steps->items,
                    l->err))
        return false;
    memmove(steps->items + count, steps->items, (size_t)steps->count * sizeof *steps->items);
    memcpy(steps->items, l->setup.items, (size_t)count * sizeof *steps->items);
    steps->count += count;
    l->program->setup_count = count;
    return true;
}

static bool lower_graph(wf_lowering *l, wf_value *const *roots, int count)
{
    const wf_graph *g = l->program->graph;
    int *uses = wf_count_uses(g, roots, count, l->err);
    l->uses = uses;
    l->versions = wf_lowering_alloc(l, wf_graph_value_count(g), sizeof *l->versions);
    bool ok = uses && l->versions;
    for (int id = 0; ok && id < wf_graph_node_count(g); id++)
        if (wf_node_is_used(wf_graph_node(g, id), uses))
            ok = wf_lower_node(l, wf_graph_node(g, id)) &&
                 wf_lower_early_write(l, wf_graph_node(g, id));
    ok = ok && wf_lower_results(l) && wf_join_all_reduces(l) && wf_pack_gradients(l) &&
         put_setup_first(l) && wf_remake_cheap_values(l) && wf_form_chains(l);
    free(uses);
    free(l->setup.items);
    free(l->updates.items);
    return ok;
}

static wf_graph *rewrite_graph(wf_lowering *l, const wf_graph *g, wf_value **roots, int count)
{
    if (!wf_graph_has_scan(g))
        return wf_run_passes(g, l->sharding, roots, count, l->err);
    wf_graph *hoisted = wf_hoist_scans(g, l->sharding, roots, count, l->err);
    wf_graph *result = hoisted ? wf_run_passes(hoisted, l->sharding, roots, count, l->err) : NULL;
    wf_graph_free(hoisted);
    return result;
}

static bool lower_request(wf_lowering *l, const wf_request *request)
{
    int count = 0;
    wf_value **roots = list_roots(l, request, &count);
    if (!roots || !check_request(request, roots, count, l->err) ||
        !wf_choose_owners(l, request->original ? request->original : request->graph))
        return false;
    l->program->graph = rewrite_graph(l, request->graph, roots, count);
    return l->program->graph && restate_request(l, request, roots) &&
           lower_graph(l, roots, count) && wf_find_warnings(l->program, l->err);
}

wf_program *wf_lower(const wf_request *request, const wf_sharding *sharding, wf_error *err)
{
    wf_program *program = wf_alloc_array(1, sizeof *program, err);
    if (!program)
        return NULL;
    program->sharding = *sharding;
    wf_lowering l = {.program = program, .sharding = &program->sharding, .err = err};
    const bool ok = lower_request(&l, request);
    free(l.owners.items);
    if (ok)
        return program;
    wf_program_free(program);
    return NULL;
}
