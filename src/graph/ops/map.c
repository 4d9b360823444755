#include "src/graph/ops/map.h"

#include "src/graph/build.h"

bool wf_map_shape(wf_node *node, wf_error *err)
{
    wf_shape shape = node->inputs[0]->shape;
    for (int i = 1; i < node->input_count; i++)
        if (!wf_shape_merge(&shape, &node->inputs[i]->shape, err))
            return false;
    return wf_node_check_reals(node, node->input_count, err) &&
           wf_node_output(node, node->inputs[0]->dtype, &shape, err);
}

int64_t wf_map_prepare(wf_call *call)
{
    wf_map_plan *plan = call->plan;
    const wf_shape *arrays[WF_MAP_INPUTS + 1] = {&call->out->shape};
    for (int i = 0; i < call->node->input_count; i++)
        arrays[i + 1] = &call->in[i].shape;
    plan->map = call->kernels->map[call->node->op->map];
    plan->runs = wf_loop_over(arrays[0], arrays, call->node->input_count + 1);
    plan->run = wf_loop_take_inner(&plan->runs, plan->stride);
    return 0;
}

wf_direct_map wf_map_direct(const wf_call *call)
{
    const wf_map_plan *plan = call->plan;
    if (call->node->op->kernel != wf_map_run || plan->runs.count != 1)
        return (wf_direct_map){0};
    wf_direct_map direct = {plan->map, plan->run, call->out->data};
    for (int i = 0; i < call->node->input_count; i++) {
        direct.in[i] = call->in[i].data;
        direct.stride[i] = plan->stride[i + 1];
    }
    return direct;
}

void wf_map_run(const wf_call *call)
{
    const wf_map_plan *plan = call->plan;
    const int inputs = plan->runs.operands - 1;
    const void *in[WF_MAP_INPUTS] = {0};
    for (wf_cursor at = {0}; at.index < plan->runs.count; wf_loop_next(&plan->runs, &at)) {
        for (int i = 0; i < inputs; i++)
            in[i] = wf_view_at(&call->in[i], at.offset[i + 1]);
        plan->map(plan->run, wf_view_at(call->out, at.offset[0]), in, plan->stride + 1);
    }
}

wf_value *wf_map(wf_graph *g, const wf_op *op, wf_value *const *inputs)
{
    wf_value *promoted[WF_MAP_INPUTS] = {0};
    for (int i = 0; i < op->inputs; i++)
        promoted[i] = inputs[i];
    wf_promote(g, promoted, op->inputs);
    return wf_apply(g, op, promoted, op->inputs, NULL);
}
