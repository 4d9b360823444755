#include "tests/reference/graph_cases.h"

#include "src/graph/copy.h"
#include "src/graph/op.h"
#include "tests/support/trial.h"

wf_value *case_constant(const graph_case *c, const json_t *lists, const wf_names *names)
{
    wf_tensor *t = reference_tensor(lists, WF_FLOAT32, names);
    wf_value *value = wf_constant(c->g, t);
    wf_tensor_unref(t);
    return value;
}

wf_value *case_given(const graph_case *c, const char *key, const wf_names *names)
{
    return case_constant(c, json_object_get(c->given, key), names);
}

void case_expect_tensor(graph_case *c, wf_value *value, wf_tensor *want)
{
    wf_error err = {0};
    require(c->count < CASE_OUTPUTS);
    c->outputs[c->count] = wf_broadcast(c->g, value, wf_tensor_shape(want));
    c->expected[c->count++] = want;
    assert_ok(wf_graph_check(c->g, &err), err);
}

void case_expect(graph_case *c, wf_value *value, const char *key, const wf_names *names)
{
    case_expect_tensor(c, value,
                       reference_tensor(json_object_get(c->expect, key), WF_FLOAT64, names));
}

void case_expect_where(graph_case *c, wf_value *value, const char *key, const wf_names *names,
                       wf_value *mask)
{
    wf_value *stated = case_constant(c, json_object_get(c->expect, key), names);
    case_expect(c, wf_where(c->g, mask, value, stated), key, names);
}

static bool replace_noise(wf_copy *copy, const wf_node *node, wf_value *const *inputs,
                          wf_value **outputs)
{
    (void)inputs;
    wf_tensor *noise = copy->context;
    const bool replaced = noise && wf_same(node->op->name, "normal") &&
                          wf_shape_equal(&node->outputs->shape, wf_tensor_shape(noise));
    if (replaced)
        outputs[0] = wf_constant(copy->to, noise);
    return replaced;
}

/* A file allows nothing that it does not state, and so nothing at all if it says "exact". */
static double allowed(const json_t *within, const char *kind)
{
    return json_number_value(json_object_get(within, kind));
}

static void compare_on(const graph_case *c, const wf_request *request, const char *mesh,
                       const char *layout, const json_t *within)
{
    wf_tensor *got[CASE_OUTPUTS];
    compute_on(mesh, layout, request, c->weights.count ? &c->weights : NULL, NULL, got);
    for (int i = 0; i < c->count; i++) {
        assert_tensors_close(got[i], c->expected[i], allowed(within, "rel"),
                             allowed(within, "abs"));
        wf_tensor_unref(got[i]);
    }
}

static void compare(graph_case *c, const case_sharding *shardings, const json_t *within)
{
    wf_copy copy = {c->g, new_graph(WF_FLOAT32), .rewrite = replace_noise, .context = c->noise};
    wf_copy_values(&copy, c->outputs, c->count, c->outputs);
    wf_copy_finish(&copy);
    const wf_request request = {copy.to, c->outputs, c->count};
    compare_on(c, &request, "", "", within);
    for (const case_sharding *on = shardings; (*on)[0]; on++)
        compare_on(c, &request, (*on)[0], (*on)[1], within);
    wf_graph_free(copy.to);
}

void check_graph_cases(const char *path, void (*build)(graph_case *c),
                       const case_sharding *shardings)
{
    json_t *file = reference_read(path);
    const json_t *cases = json_object_get(file, "cases");
    require(json_array_size(cases) > 0);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *given = json_array_get(cases, i);
        graph_case c = {given, json_object_get(given, "expect"), new_graph(WF_FLOAT32)};
        build(&c);
        compare(&c, shardings, json_object_get(file, "tolerance"));
        for (int j = 0; j < c.count; j++)
            wf_tensor_unref(c.expected[j]);
        wf_tensor_unref(c.noise);
        wf_bundle_clear(&c.weights);
        wf_graph_free(c.g);
    }
    json_decref(file);
}
