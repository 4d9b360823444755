#include "src/models/borrow.h"

#include "src/graph/build.h"
#include "src/graph/copy.h"
#include "src/graph/op.h"
#include "src/models/head_start.h"

static bool refuse_draws(wf_copy *copy, const wf_node *node, wf_value *const *inputs,
                         wf_value **outputs)
{
    (void)inputs;
    (void)outputs;
    if (!(node->op->flags & WF_OP_RANDOM))
        return false;
    wf_graph_fail(copy->to,
                  "the layers draw random numbers (%s), which a joint model cannot; declare the "
                  "noise with sample(name, d), and pass it to them",
                  node->scope);
    return true;
}

void wf_loan_build(wf_graph *g, wf_loan loan, wf_value **values, int count)
{
    wf_copy copy = {loan.function, g, .rewrite = loan.may_draw ? NULL : refuse_draws};
    for (int i = 0; i < loan.input_count; i++)
        wf_copy_bind(&copy, loan.inputs[i], loan.arguments[i]);
    for (int id = 0; id < wf_graph_node_count(loan.function); id++) {
        const wf_node *node = wf_graph_node(loan.function, id);
        if (!wf_value_is_variable(node->outputs))
            continue;
        wf_value *weight = loan.weight(g, node->outputs, loan.context);
        if (!weight)
            wf_copy_values(&copy, node->inputs, 1, &weight);
        wf_copy_bind(&copy, node->outputs, weight);
    }
    wf_copy_values(&copy, values, count, values);
    wf_copy_finish(&copy);
}

wf_value *wf_fixed_weight(wf_graph *g, const wf_value *variable, void *context)
{
    wf_error err = {0};
    wf_tensor *t = wf_weight_among(variable, context, &err);
    wf_value *weight = t ? wf_constant(g, t) : wf_graph_fail(g, "%s", err.message);
    wf_tensor_unref(t);
    return weight;
}

wf_value *wf_uncertain_weight(wf_joint *joint, const wf_value *variable, wf_dist prior,
                              wf_error *err)
{
    const char *name = wf_value_name(variable);
    const wf_component *known = wf_joint_find(joint, name);
    const wf_shape *has = known ? &known->value->shape : &prior.shape;
    if (!wf_shape_covers(&variable->shape, has) || (known && has->rank < variable->shape.rank)) {
        wf_error_set(err, WF_FAILED, "the weight '%s' is %s, but %s %s", name,
                     wf_shape_text(&variable->shape).text,
                     known ? "the model has that name already, for" : "its prior is over",
                     wf_shape_text(has).text);
        return NULL;
    }
    const wf_shape more = wf_shape_minus(&variable->shape, &prior.shape);
    wf_value *x = known ? known->value
                  : more.rank == 0 || wf_dist_over(&prior, &more, err)
                      ? wf_joint_variable(joint, name, &prior, err)
                      : NULL;
    return wf_broadcast(wf_joint_graph(joint), x, &variable->shape);
}
