#include "src/graph/ops/map.h"

#include "src/base/memory.h"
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

int64_t wf_runs_to_join(const wf_loop *runs, int64_t run)
{
    enum { FEWEST_JOINED = 8, FEWEST_CALLS = 4 };
    const int64_t joined = runs->rank == 1 && run > 0 ? WF_JOINED_ELEMENTS / run : 0;
    return joined >= FEWEST_JOINED && runs->count >= FEWEST_CALLS * joined ? joined : 0;
}

/* Whether an operand is the same neighbours in every run, as a bias is. */
static bool repeats(const wf_map_plan *plan, int operand)
{
    return plan->stride[operand] == 1 && plan->runs.stride[0][operand] == 0;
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
    plan->joined = wf_runs_to_join(&plan->runs, plan->run);
    for (int i = 1; i < plan->runs.operands; i++)
        if (!repeats(plan, i) && plan->runs.stride[0][i] != plan->run * plan->stride[i])
            plan->joined = 0;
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

static void run_joined(const wf_call *call)
{
    const wf_map_plan *plan = call->plan;
    const int inputs = plan->runs.operands - 1;
    _Alignas(WF_ALIGNMENT) double repeated[WF_MAP_INPUTS][WF_JOINED_ELEMENTS];
    for (int i = 0; i < inputs; i++)
        if (repeats(plan, i + 1))
            call->kernels->copy(plan->joined, plan->run, &(wf_matrix){call->in[i].data, 0, 1},
                                repeated[i], plan->run);
    for (int64_t first = 0; first < plan->runs.count; first += plan->joined) {
        const void *in[WF_MAP_INPUTS] = {0};
        for (int i = 0; i < inputs; i++)
            in[i] = repeats(plan, i + 1)
                        ? repeated[i]
                        : wf_view_at(&call->in[i], first * plan->runs.stride[0][i + 1]);
        plan->map(wf_min_i64(plan->joined, plan->runs.count - first) * plan->run,
                  wf_view_at(call->out, first * plan->run), in, plan->stride + 1);
    }
}

void wf_map_run(const wf_call *call)
{
    const wf_map_plan *plan = call->plan;
    if (plan->joined) {
        run_joined(call);
        return;
    }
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
