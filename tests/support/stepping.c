#include "tests/support/stepping.h"

#include "src/graph/build.h"
#include "src/optim/optimizer.h"

static wf_tensor *converted(wf_dtype dtype, const wf_shape *shape, const double *values)
{
    wf_error err = {0};
    wf_tensor *t = wf_tensor_new(dtype, shape, NULL, &err);
    assert_ok(t, err);
    wf_elements_convert(wf_tensor_count(t), dtype, wf_tensor_edit(t), WF_FLOAT64, values);
    return t;
}

stepped_tensors stepping_start(const wf_config *config, const wf_tensor *initial, wf_dtype dtype,
                               const char *mesh, const char *layout)
{
    const wf_shape *shape = wf_tensor_shape(initial);
    stepped_tensors s = {.shape = *shape, .dtype = dtype};
    wf_error err = {0};
    wf_graph *g = wf_graph_new(dtype, &err);
    assert_ok(g, err);
    wf_tensor *start = converted(dtype, shape, wf_tensor_data(initial));
    wf_value *weights[] = {wf_variable(g, "weight", wf_constant(g, start), true),
                           wf_variable(g, "bias", wf_constant(g, start), true)};
    wf_value *gradients[] = {wf_input(g, "weight_gradient", dtype, shape),
                             wf_input(g, "bias_gradient", dtype, shape)};
    wf_update updates[WF_OCCASIONS] = {0};
    wf_optimizer_update(g, &(wf_objective){config, weights, gradients, WF_COUNT(weights)}, updates);
    const wf_request request = {g, &updates->grad_norm, 1, .writes = updates->writes.items,
                                .write_count = (int)updates->writes.count};
    wf_sharding sharding;
    assert_ok(wf_sharding_parse(&sharding, mesh, layout, &err), err);
    s.engine = wf_engine_new(&sharding, 1, &err);
    s.update = s.engine ? wf_engine_load(s.engine, &request, &err) : NULL;
    assert_ok(s.update && wf_engine_initialize(s.engine, g, 0, &err), err);
    wf_update_clear(updates);
    wf_tensor_unref(start);
    wf_graph_free(g);
    return s;
}

static void feed(wf_bundle *feeds, const char *name, wf_tensor *t)
{
    wf_error err = {0};
    assert_ok(wf_bundle_put(feeds, name, t, &err), err);
    wf_tensor_unref(t);
}

double stepping_step(stepped_tensors *s, double rate, const double *weight_gradient,
                     const double *bias_gradient)
{
    const double step = (double)++s->step;
    wf_bundle feeds = {0};
    feed(&feeds, "weight_gradient", converted(s->dtype, &s->shape, weight_gradient));
    feed(&feeds, "bias_gradient", converted(s->dtype, &s->shape, bias_gradient));
    feed(&feeds, WF_OPTIMIZER_RATE, converted(WF_FLOAT64, WF_SCALAR, &rate));
    feed(&feeds, WF_OPTIMIZER_STEP, converted(WF_FLOAT64, WF_SCALAR, &step));
    wf_error err = {0};
    wf_tensor *output = NULL;
    assert_ok(wf_engine_call(s->engine, s->update, &feeds, (wf_key){0}, &output, &err), err);
    const double norm = wf_tensor_get(output, 0);
    wf_tensor_unref(output);
    wf_bundle_clear(&feeds);
    return norm;
}

double stepping_get(const stepped_tensors *s, const char *name, int64_t index)
{
    wf_error err = {0};
    wf_tensor *t = wf_engine_get(s->engine, name, &err);
    assert_ok(t, err);
    const double value = wf_tensor_get(t, index);
    wf_tensor_unref(t);
    return value;
}

void stepping_clear(stepped_tensors *s)
{
    wf_engine_free(s->engine);
    *s = (stepped_tensors){0};
}
