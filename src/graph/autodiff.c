#include "src/graph/autodiff.h"

#include <stdlib.h>

#include "src/graph/build.h"
#include "src/graph/nodes.h"
#include "src/graph/ops/rows.h"

/* One reverse pass. The arrays go by the ids of the values that were there when it began. */
typedef struct {
    wf_graph *g;
    bool *depends;     /* on a target, differentiably */
    wf_value **totals; /* the gradient so far */
    wf_value **used;   /* 0 where that is zero because a choice ignored the element; or NULL */
    int first_node;
    int last_node;
} reverse_pass;

/* Undoes the broadcasting and promotion that `x` went through. */
static wf_value *fit_to(wf_graph *g, wf_value *dx, const wf_value *x)
{
    if (!dx)
        return NULL;
    const wf_shape extra = wf_shape_minus(&dx->shape, &x->shape);
    const wf_names summed = wf_shape_names(&extra);
    return wf_broadcast(g, wf_cast(g, wf_sum(g, dx, &summed), x->dtype), &x->shape);
}

/* An element that was broadcast is used if any of its copies is. */
static wf_value *fit_use_to(wf_graph *g, wf_value *used, const wf_value *x)
{
    if (!used)
        return NULL;
    const wf_shape extra = wf_shape_minus(&used->shape, &x->shape);
    const wf_names joined = wf_shape_names(&extra);
    return wf_max(g, used, &joined);
}

/* NULL for `used` means every element. */
static void accumulate(reverse_pass *pass, const wf_value *x, wf_value *dx, wf_value *used)
{
    if (!dx || !pass->depends[x->id])
        return;
    wf_value **total = &pass->totals[x->id];
    wf_value **ever_used = &pass->used[x->id];
    used = fit_use_to(pass->g, used, x);
    if (*total)
        used = used && *ever_used ? wf_maximum(pass->g, *ever_used, used) : NULL;
    *ever_used = used;
    dx = fit_to(pass->g, dx, x);
    *total = *total ? wf_add(pass->g, *total, dx) : dx;
}

static bool passes_gradient(const reverse_pass *pass, const wf_node *node, int input)
{
    return pass->depends[node->inputs[input]->id] && wf_node_reads(node, input) &&
           !(node->op->flags & WF_OP_FLAT);
}

static void mark_dependents(reverse_pass *pass)
{
    for (int id = pass->first_node; id <= pass->last_node; id++) {
        const wf_node *node = wf_graph_node(pass->g, id);
        bool depends = false;
        for (int i = 0; i < node->input_count; i++)
            depends |= passes_gradient(pass, node, i);
        for (int i = 0; depends && i < node->output_count; i++)
            pass->depends[node->outputs[i].id] = wf_dtype_is_real(node->outputs[i].dtype);
    }
}

static void by_backward_op(const wf_backward *b)
{
    const int count = b->node->input_count;
    wf_value **inputs = wf_graph_alloc(b->g, count + 1, sizeof *inputs);
    if (!inputs)
        return;
    memcpy(inputs, b->x, (size_t)count * sizeof *inputs);
    inputs[count] = b->dy[0];
    wf_value *next = wf_apply(b->g, b->node->op->backward, inputs, count + 1, b->node->attrs);
    for (int i = 0; next && i < count; i++)
        if (wf_dtype_is_real(b->x[i]->dtype))
            b->dx[i] = next++;
}

static void by_decomposition(const wf_backward *b)
{
    const wf_node *node = b->node;
    wf_value **own = wf_graph_alloc(b->g, node->input_count, sizeof *own);
    wf_value **outputs = wf_graph_alloc(b->g, node->output_count, sizeof *outputs);
    wf_value **seeds = wf_graph_alloc(b->g, node->output_count, sizeof *seeds);
    if (!own || !outputs || !seeds)
        return;
    for (int i = 0; i < node->input_count; i++)
        own[i] = wf_identity(b->g, b->x[i]);
    if (wf_graph_failed(b->g))
        return;
    wf_op_decompose(b->g, node->op, node->attrs, own, outputs);
    int reached = 0;
    for (int i = 0; i < node->output_count; i++) {
        seeds[reached] = b->dy[i];
        outputs[reached] = outputs[i];
        reached += b->dy[i] != NULL;
    }
    wf_gradients(b->g, outputs, seeds, reached, own, node->input_count, b->dx);
}

static void apply_rule(const wf_backward *b)
{
    const wf_op *op = b->node->op;
    if (op->grad) {
        op->grad(b);
    } else if (op->backward) {
        by_backward_op(b);
    } else if (wf_op_decomposes(op)) {
        by_decomposition(b);
    } else {
        wf_graph_fail(b->g, "'%s' has no gradient; stop the gradient of its inputs", op->name);
    }
}

/* Through an elementwise op, an element that is not used later is not used at all. */
static void pass_on_use(const wf_backward *b, wf_value *used)
{
    const unsigned flags = b->node->op->flags;
    for (int i = 0; used && flags & WF_OP_ELEMENTWISE && i < b->node->input_count; i++) {
        if (!b->wanted[i] || !b->dx[i])
            continue;
        if (!(flags & WF_OP_ADDITIVE) && !b->used[i])
            b->dx[i] = wf_where(b->g, used, b->dx[i], wf_scalar_like(b->g, b->dx[i], 0));
        b->used[i] = b->used[i] ? wf_minimum(b->g, b->used[i], used) : used;
    }
}

static void reverse_node(reverse_pass *pass, const wf_node *node)
{
    wf_graph *g = pass->g;
    wf_value *const *dy = &pass->totals[node->outputs->id];
    bool reached = false;
    for (int i = 0; i < node->output_count; i++)
        reached |= dy[i] != NULL;
    bool *wanted = reached ? wf_graph_alloc(g, node->input_count, sizeof *wanted) : NULL;
    wf_value **dx = reached ? wf_graph_alloc(g, node->input_count, sizeof *dx) : NULL;
    wf_value **used = reached ? wf_graph_alloc(g, node->input_count, sizeof *used) : NULL;
    bool any_wanted = false;
    for (int i = 0; wanted && i < node->input_count; i++) {
        wanted[i] = passes_gradient(pass, node, i);
        any_wanted |= wanted[i];
    }
    if (!dx || !used || !any_wanted)
        return;
    const bool marked = strstr(node->scope, "backward") != NULL;
    const char *scope = wf_graph_scope(
        g, marked ? node->scope
                  : wf_format("%s%sbackward", node->scope, *node->scope ? " " : "").text);
    const wf_backward b = {g, node, node->inputs, dy, wanted, dx, node->outputs, used};
    const bool rounded = wf_graph_round(g, node->rounded);
    apply_rule(&b);
    wf_graph_round(g, rounded);
    pass_on_use(&b, pass->used[node->outputs->id]);
    for (int i = 0; i < node->input_count; i++)
        if (wanted[i])
            accumulate(pass, node->inputs[i], dx[i], used[i]);
    wf_graph_scope(g, scope);
}

static wf_value *final_gradient(const reverse_pass *pass, const wf_value *target)
{
    wf_value *total = pass->totals[target->id];
    if (!total)
        return wf_fill(pass->g, target->dtype, &target->shape, 0);
    const char *name = wf_value_name(target);
    if (name && !total->label && !wf_graph_failed(pass->g))
        total->label = wf_intern(wf_format("gradient of %s", name).text, wf_graph_error(pass->g));
    return total;
}

/* Copies the values into memory of the graph, as values of the graph. */
static wf_value **adopt_all(wf_graph *g, wf_value *const *values, int count)
{
    wf_value **adopted = wf_graph_alloc(g, count, sizeof *adopted);
    for (int i = 0; adopted && i < count; i++)
        adopted[i] = wf_graph_adopt(g, values[i]);
    return wf_graph_failed(g) ? NULL : adopted;
}

static void run_pass(reverse_pass *pass, wf_value *const *outputs, wf_value *const *seeds,
                     int output_count)
{
    for (int i = 0; i < output_count; i++)
        if (outputs[i]->node->id > pass->last_node)
            pass->last_node = outputs[i]->node->id;
    mark_dependents(pass);
    for (int i = 0; i < output_count; i++) {
        wf_value *seed = seeds ? seeds[i] : wf_scalar_like(pass->g, outputs[i], 1);
        accumulate(pass, outputs[i], wf_broadcast(pass->g, seed, &outputs[i]->shape), NULL);
    }
    for (int id = pass->last_node; id >= pass->first_node && !wf_graph_failed(pass->g); id--)
        reverse_node(pass, wf_graph_node(pass->g, id));
}

void wf_gradients(wf_graph *g, wf_value *const *outputs, wf_value *const *seeds, int output_count,
                  wf_value *const *targets, int target_count, wf_value **gradients)
{
    outputs = adopt_all(g, outputs, output_count);
    targets = adopt_all(g, targets, target_count);
    for (int i = 0; i < target_count; i++)
        gradients[i] = NULL;
    if (!outputs || !targets)
        return;
    reverse_pass pass = {.g = g, .first_node = wf_graph_node_count(g), .last_node = -1};
    pass.depends = wf_alloc_array(g->value_count, sizeof *pass.depends, wf_graph_error(g));
    pass.totals = wf_alloc_array(g->value_count, sizeof *pass.totals, wf_graph_error(g));
    pass.used = wf_alloc_array(g->value_count, sizeof *pass.used, wf_graph_error(g));
    if (pass.depends && pass.totals && pass.used) {
        for (int i = 0; i < target_count; i++) {
            pass.depends[targets[i]->id] = wf_dtype_is_real(targets[i]->dtype);
            if (targets[i]->node->id < pass.first_node)
                pass.first_node = targets[i]->node->id;
        }
        run_pass(&pass, outputs, seeds, output_count);
        for (int i = 0; i < target_count && !wf_graph_failed(g); i++)
            gradients[i] = final_gradient(&pass, targets[i]);
    }
    free(pass.depends);
    free(pass.totals);
    free(pass.used);
}

/* The gradient is a linear map of its seeds, and the tangent is that map's transpose. So it is the
 * gradient, by stand-in seeds, of the gradient; the stand-ins themselves are never computed. */
void wf_tangents(wf_graph *g, wf_value *const *outputs, int output_count, wf_value *const *targets,
                 wf_value *const *directions, int target_count, wf_value **tangents)
{
    outputs = adopt_all(g, outputs, output_count);
    wf_value **seeds = wf_graph_alloc(g, output_count, sizeof *seeds);
    wf_value **gradients = wf_graph_alloc(g, target_count, sizeof *gradients);
    for (int i = 0; i < output_count; i++)
        tangents[i] = NULL;
    if (!outputs || !seeds || !gradients)
        return;
    for (int i = 0; i < output_count; i++)
        seeds[i] = wf_identity(g, wf_fill(g, outputs[i]->dtype, &outputs[i]->shape, 0));
    wf_gradients(g, outputs, seeds, output_count, targets, target_count, gradients);
    wf_gradients(g, gradients, directions, target_count, seeds, output_count, tangents);
}
