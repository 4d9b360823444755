/* From the two traces of a network to the graphs that the trainer reads. */
#include <inttypes.h>

#include "src/graph/copy.h"
#include "src/graph/keep.h"
#include "src/graph/op.h"
#include "src/models/freezing.h"
#include "src/models/network_parts.h"

static const char *trace_name(const wf_network *net)
{
    return net->training ? "training" : "evaluation";
}

static const char *kind_of(const wf_value *variable)
{
    return wf_value_is_trainable(variable) ? "weight" : "state";
}

static bool check_twin(const wf_network *net, const wf_value *x, const wf_network *other,
                       wf_error *err)
{
    const char *name = wf_value_name(x);
    const wf_value *twin = wf_graph_variable(other->g, name);
    if (!twin)
        return wf_fail(err,
                       "the %s '%s' (%s) is made in %s, but not in %s. The function runs once for "
                       "each, and must make the same weights and state: keep layers out of `if "
                       "nn.training()`, and do not count names in a variable outside it",
                       kind_of(x), name, x->node->scope, trace_name(net), trace_name(other));
    if (!wf_shape_equal(&x->shape, &twin->shape) || x->dtype != twin->dtype ||
        wf_value_is_trainable(x) != wf_value_is_trainable(twin))
        return wf_fail(err, "'%s' (%s) is a %s %s in %s, but a %s %s in %s", name, x->node->scope,
                       kind_of(x), wf_shape_text(&x->shape).text, trace_name(net), kind_of(twin),
                       wf_shape_text(&twin->shape).text, trace_name(other));
    return true;
}

static bool check_twins(const wf_network *net, const wf_network *other, wf_error *err)
{
    for (int id = 0; id < wf_graph_node_count(net->g); id++) {
        const wf_value *x = wf_graph_node(net->g, id)->outputs;
        if (wf_value_is_variable(x) && !check_twin(net, x, other, err))
            return false;
    }
    return true;
}

/* NULL unless the task's loss is a mean over real positions, and nothing else. */
static wf_value *units_of_task(const wf_network *net)
{
    for (int64_t i = 0; i < net->units.count; i++)
        if (net->units.items[i].key == net->task_loss)
            return net->units.items[i].value;
    return NULL;
}

/* A layer whose result is forgotten, or only logged, would silently keep its first weights. */
static void notice_idle_weights(const wf_network *net, const wf_value *loss)
{
    wf_graph *g = net->g;
    const int count = wf_graph_node_count(g);
    bool *needed = loss ? wf_graph_alloc(g, count, sizeof *needed) : NULL;
    if (!needed)
        return;
    const wf_value *idle = NULL;
    needed[loss->node->id] = true;
    for (int id = count - 1; id >= 0; id--) {
        const wf_node *node = wf_graph_node(g, id);
        for (int i = 0; needed[id] && i < node->input_count; i++)
            needed[node->inputs[i]->node->id] = true;
        if (!needed[id] && wf_value_is_trainable(node->outputs) &&
            !wf_network_is_frozen(net, wf_value_name(node->outputs)))
            idle = node->outputs;
    }
    if (!idle)
        return;
    const wf_phrase notice = wf_format(
        "notice/the loss does not depend on '%s', so it learns nothing; use it, or freeze it",
        wf_value_name(idle));
    wf_graph_export(g, notice.text, wf_scalar(g, 1));
}

/* The one dimension of `x` that `other` lacks, if it is named after the layer that made it. */
static wf_dim lone_dimension(const wf_network *net, const wf_value *x, const wf_value *other)
{
    const wf_shape own = wf_shape_minus(&x->shape, &other->shape);
    for (int64_t i = 0; own.rank == 1 && i < net->layers.count; i++) {
        const char *name = net->layers.items[i].name;
        if (wf_same(strrchr(name, '/') ? strrchr(name, '/') + 1 : name, own.dims[0].name))
            return own.dims[0];
    }
    return (wf_dim){0};
}

/* With `to = 64` in two layers, the sum of their results silently has 64 x 64 elements. */
static void notice_crossed_layers(const wf_network *net)
{
    for (int id = 0; id < wf_graph_node_count(net->g); id++) {
        const wf_node *node = wf_graph_node(net->g, id);
        if (!wf_same(node->op->name, "add"))
            continue;
        const wf_dim a = lone_dimension(net, node->inputs[0], node->inputs[1]);
        const wf_dim b = lone_dimension(net, node->inputs[1], node->inputs[0]);
        if (!a.name || !b.name || a.size != b.size || a.size == 1)
            continue;
        const wf_phrase notice =
            wf_format("notice/%s adds each of '%s' to each of '%s'; for a residual, give both "
                      "layers one dimension, as with to = {units = %" PRId64 "}",
                      node->scope, a.name, b.name, a.size);
        wf_graph_export(net->g, notice.text, wf_scalar(net->g, 1));
        return;
    }
}

static void export_training_loss(const wf_network *net)
{
    wf_graph *g = net->g;
    wf_value *loss = wf_mean(g, net->task_loss, NULL);
    if (net->extra_loss)
        loss = wf_add(g, loss, wf_mean(g, net->extra_loss, NULL));
    wf_graph_export(g, "loss", loss);
    notice_idle_weights(net, loss);
    notice_crossed_layers(net);
    if (units_of_task(net))
        wf_graph_export(g, "weight", wf_sum(g, units_of_task(net), NULL));
}

/* An example's own loss must not depend on how many units the others have. */
static void export_task_loss(const wf_network *net)
{
    wf_graph *g = net->g;
    wf_value *loss = net->task_loss;
    wf_value *units = units_of_task(net);
    if (units) {
        wf_value *some = wf_where(g, units, units, wf_scalar(g, 1));
        loss = wf_div(g, wf_mul(g, loss, wf_mean(g, units, NULL)), some);
        wf_graph_export(g, "weight", units);
    }
    wf_graph_export(g, "task_loss", wf_broadcast(g, loss, WF_SHAPE({WF_BATCH, net->batch_size})));
}

static void export_variables(wf_graph *g)
{
    for (int id = 0; id < wf_graph_node_count(g); id++) {
        wf_value *x = wf_graph_node(g, id)->outputs;
        if (wf_value_is_variable(x))
            wf_graph_export(g, wf_format("variable/%s", wf_value_name(x)).text, x);
    }
}

/* A copy in which variables start as the trace for training has said. */
typedef struct {
    const wf_network *training;
    wf_copy copy;
    wf_copy starts; /* from the graph for training */
} settling;

static bool refuse_data(wf_copy *copy, const wf_node *node, wf_value *const *inputs,
                        wf_value **outputs)
{
    (void)inputs;
    (void)outputs;
    const char *name = wf_value_name(node->outputs);
    if (name)
        wf_graph_fail(copy->to, "the first value of '%s' must not depend on '%s'",
                      *(const char **)copy->context, name);
    return name != NULL;
}

static wf_value *start_of(settling *s, const char *name)
{
    const wf_network *net = s->training;
    const wf_value *variable = wf_graph_variable(net->g, name);
    wf_value *start = variable->node->inputs[0];
    for (int64_t i = net->starts.count - 1; i >= 0; i--)
        if (net->starts.items[i].key == variable)
            start = net->starts.items[i].value;
    s->starts.context = &name;
    wf_copy_values(&s->starts, &start, 1, &start);
    s->starts.context = NULL;
    return start;
}

static void settle_variables(settling *s)
{
    wf_graph *to = s->copy.to;
    for (int id = 0; id < wf_graph_node_count(s->copy.from); id++) {
        const wf_value *x = wf_graph_node(s->copy.from, id)->outputs;
        if (!wf_value_is_variable(x))
            continue;
        const char *name = wf_value_name(x);
        wf_graph_scope(to, x->node->scope);
        wf_copy_bind(&s->copy, x,
                     wf_variable(to, name, start_of(s, name), wf_value_is_trainable(x)));
    }
    wf_graph_scope(to, "");
}

wf_graph *wf_network_settle(const wf_network *net, const wf_network *training, wf_error *err)
{
    wf_graph *g = wf_graph_check(net->g, err) ? wf_graph_new(wf_graph_real(net->g), err) : NULL;
    if (!g)
        return NULL;
    settling s = {training, {net->g, g}, {training->g, g, .rewrite = refuse_data}};
    settle_variables(&s);
    wf_copy_exports(&s.copy);
    wf_copy_finish(&s.copy);
    wf_copy_finish(&s.starts);
    wf_graph *frozen = wf_graph_freeze(g, training->frozen.items, (int)training->frozen.count, err);
    wf_graph_free(g);
    return frozen;
}

static wf_graph *graph_of(const wf_network *net, const wf_network *training, wf_error *err)
{
    wf_graph_scope(net->g, "");
    if (net->training)
        export_training_loss(net);
    else
        export_task_loss(net);
    export_variables(net->g);
    return wf_network_settle(net, training, err);
}

bool wf_network_finish(wf_network *training, wf_network *evaluation, wf_network_graphs *graphs,
                       wf_error *err)
{
    *graphs = (wf_network_graphs){0};
    if (training->reads_step || evaluation->reads_step) {
        wf_network_step(training);
        wf_network_step(evaluation);
    }
    if (!wf_graph_check(training->g, err) || !wf_graph_check(evaluation->g, err))
        return false;
    if (!training->task_loss || !evaluation->task_loss)
        return wf_fail(err, "in %s, the network has no loss",
                       trace_name(training->task_loss ? evaluation : training));
    if (!check_twins(training, evaluation, err) || !check_twins(evaluation, training, err))
        return false;
    graphs->training = graph_of(training, training, err);
    graphs->evaluation = graphs->training ? graph_of(evaluation, training, err) : NULL;
    if (!graphs->evaluation)
        wf_network_graphs_clear(graphs);
    return graphs->evaluation != NULL;
}

void wf_network_graphs_clear(wf_network_graphs *graphs)
{
    wf_graph_free(graphs->training);
    wf_graph_free(graphs->evaluation);
    *graphs = (wf_network_graphs){0};
}
