/* The normal, Bernoulli and soft categorical losses. They have no kernels: they are nodes so that a
 * saved graph still says which likelihood they stand for, and lowering decomposes them. */
#include "src/graph/losses.h"

#include <math.h>

#include "src/graph/build.h"
#include "src/graph/layers.h"
#include "src/graph/ops/rows.h"

enum { OUTPUTS, TARGETS };
enum { VARIANCE };
enum { CLASSES };

static bool loss_shape(wf_node *node, wf_error *err)
{
    const wf_value *outputs = node->inputs[OUTPUTS];
    const wf_shape *targets = &node->inputs[TARGETS]->shape;
    if (!wf_node_check_reals(node, 2, err))
        return false;
    if (!wf_shape_covers(&outputs->shape, targets))
        return wf_fail(err, "the targets are %s, but the outputs are %s",
                       wf_shape_text(targets).text, wf_shape_text(&outputs->shape).text);
    return wf_node_output(node, outputs->dtype, &outputs->shape, err);
}

static bool normal_shape(wf_node *node, wf_error *err)
{
    const double variance = node->attrs[VARIANCE].real;
    if (!(variance > 0 && isfinite(variance)))
        return wf_fail(err, "the variance is %g, but must be above 0 and finite", variance);
    return loss_shape(node, err);
}

static void normal_decompose(wf_graph *g, const wf_attr *attrs, wf_value *const *in, wf_value **out)
{
    wf_value *squares = wf_square(g, wf_sub(g, in[OUTPUTS], in[TARGETS]));
    *out = wf_broadcast(g, wf_scale(g, squares, 0.5 / attrs[VARIANCE].real), &in[OUTPUTS]->shape);
}

static void bernoulli_decompose(wf_graph *g, const wf_attr *attrs, wf_value *const *in,
                                wf_value **out)
{
    (void)attrs;
    *out = wf_sub(g, wf_softplus(g, in[OUTPUTS]), wf_mul(g, in[OUTPUTS], in[TARGETS]));
}

static void bernoulli_grad(const wf_backward *b)
{
    wf_graph *g = b->g;
    if (b->wanted[OUTPUTS])
        b->dx[OUTPUTS] =
            wf_mul(g, b->dy[0], wf_sub(g, wf_sigmoid(g, b->x[OUTPUTS]), b->x[TARGETS]));
    if (b->wanted[TARGETS])
        b->dx[TARGETS] = wf_neg(g, wf_mul(g, b->dy[0], b->x[OUTPUTS]));
}

static bool soft_shape(wf_node *node, wf_error *err)
{
    const char *classes = node->attrs[CLASSES].name;
    if (!loss_shape(node, err) || !wf_shape_require_last(&node->outputs->shape, classes, err))
        return false;
    node->outputs->shape.rank--;
    return true;
}

static void soft_decompose(wf_graph *g, const wf_attr *attrs, wf_value *const *in, wf_value **out)
{
    const wf_names *classes = WF_NAMES(attrs[CLASSES].name);
    wf_value *surprise = wf_sub(g, wf_logsumexp(g, in[OUTPUTS], classes), in[OUTPUTS]);
    wf_value *terms = wf_broadcast(g, wf_mul(g, surprise, in[TARGETS]), &in[OUTPUTS]->shape);
    *out = wf_sum(g, terms, classes);
}

static wf_value *losses_example(wf_graph *g)
{
    wf_value *outputs = wf_example_input(g, WF_SHAPE({"row", 3}, {"col", 5}));
    wf_value *targets = wf_example_input(g, WF_SHAPE({"col", 5}, {"row", 3}));
    wf_value *sum =
        wf_add(g, wf_normal_loss(g, outputs, targets, 2), wf_bernoulli_loss(g, outputs, targets));
    return wf_add(g, sum, wf_soft_cross_entropy(g, outputs, targets, "row"));
}

static const wf_op normal_op = {
    .name = "normal_loss",
    .help = "The squared error of each element, over twice a variance.",
    .inputs = 2,
    .attrs = {{"variance", WF_ATTR_REAL}},
    .shape = normal_shape,
    .decompose = normal_decompose,
    .example = losses_example,
};

static const wf_op bernoulli_op = {
    .name = "bernoulli_loss",
    .help = "Minus the log probability that each logit gives to its target, in nats.",
    .inputs = 2,
    .shape = loss_shape,
    .grad = bernoulli_grad,
    .decompose = bernoulli_decompose,
    .example = losses_example,
};

static const wf_op soft_op = {
    .name = "soft_cross_entropy",
    .help = "The cross-entropy of logits against probabilities, in nats.",
    .inputs = 2,
    .attrs = {{"dim", WF_ATTR_NAME}},
    .shape = soft_shape,
    .decompose = soft_decompose,
    .example = losses_example,
};

static wf_value *apply_loss(wf_graph *g, const wf_op *op, wf_value *outputs, wf_value *targets,
                            const wf_attr *attrs)
{
    wf_value *inputs[] = {outputs, targets};
    return wf_promote(g, inputs, 2) ? wf_apply(g, op, inputs, 2, attrs) : NULL;
}

wf_value *wf_normal_loss(wf_graph *g, wf_value *mean, wf_value *targets, double variance)
{
    return apply_loss(g, &normal_op, mean, targets, &(wf_attr){.real = variance});
}

wf_value *wf_bernoulli_loss(wf_graph *g, wf_value *logits, wf_value *targets)
{
    return apply_loss(g, &bernoulli_op, logits, targets, NULL);
}

wf_value *wf_soft_cross_entropy(wf_graph *g, wf_value *logits, wf_value *probabilities,
                                const char *name)
{
    return apply_loss(g, &soft_op, wf_move_last(g, logits, name), probabilities,
                      &(wf_attr){.name = name});
}

bool wf_loss_read(const wf_node *node, wf_loss *loss)
{
    if (node->op == &normal_op)
        *loss = (wf_loss){WF_LOSS_NORMAL, .variance = node->attrs[VARIANCE].real};
    else if (node->op == &bernoulli_op)
        *loss = (wf_loss){WF_LOSS_BERNOULLI};
    else if (node->op == &soft_op)
        *loss = (wf_loss){WF_LOSS_CATEGORICAL, .classes = node->attrs[CLASSES].name,
                          .ignored = WF_NO_LABEL};
    else
        return wf_cross_entropy_read(node, loss);
    loss->outputs = node->inputs[OUTPUTS];
    loss->targets = node->inputs[TARGETS];
    loss->terms = node->outputs;
    return true;
}

const wf_op *const wf_loss_ops[] = {&normal_op, &bernoulli_op, &soft_op, NULL};
