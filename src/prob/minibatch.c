/* Picking rows commutes with every op that treats rows apart, so it is pushed from the terms down
 * through those, as far as the data. Whatever mixes rows, such as a lag or a scan, is computed
 * whole and picked from: that saves nothing, but the estimate is right for any model. */
#include "src/prob/minibatch.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/engine/engine.h"
#include "src/graph/build.h"
#include "src/graph/copy.h"
#include "src/graph/op.h"

static bool has_dim(const wf_value *x, wf_dim dim)
{
    return wf_shape_find(&x->shape, dim.name) >= 0;
}

static bool is_likelihood(const wf_target *target, int term)
{
    for (int i = 0; i < target->free.count; i++)
        if (wf_same(target->free.names[i], target->terms.names[term]))
            return false;
    return true;
}

bool wf_minibatch_dim(const wf_target *target, const char *asked, int64_t size, wf_dim *dim,
                      wf_error *err)
{
    wf_suggestion suggestion = {.unknown = asked ? asked : ""};
    *dim = (wf_dim){0};
    for (int i = 0; i < target->terms.count; i++) {
        const wf_shape *shape = &target->terms.values[i]->shape;
        for (int j = 0; is_likelihood(target, i) && j < shape->rank; j++) {
            wf_suggestion_offer(&suggestion, shape->dims[j].name);
            if ((!asked || wf_same(asked, shape->dims[j].name)) && shape->dims[j].size > dim->size)
                *dim = shape->dims[j];
        }
    }
    if (!dim->name && asked && suggestion.offered > 0)
        return wf_suggestion_fail(&suggestion, "dimension of the observations", err);
    if (!dim->name)
        return wf_fail(err, "minibatches need an observed variable or a factor with a dimension, "
                            "and the model has none; leave batch_size out");
    return size < dim->size || wf_fail(err,
                                       "batch_size is %" PRId64 ", but '%s' has only %" PRId64
                                       " elements; give less, or leave it out to use them all",
                                       size, dim->name, dim->size);
}

typedef struct {
    wf_dim dim;
    wf_copy whole;
    wf_copy picked;
    wf_value *ids;        /* int32, over the dimension at the minibatch's size */
    const char *all_rows; /* the dimension's name in what is picked from, which no layout splits */
    bool *varies;         /* by node: whether it depends on a latent value */
    bool *needed;         /* by value: whether its picked rows are */
} picker;

static wf_value *whole_of(picker *p, wf_value *x)
{
    wf_value *copy;
    wf_copy_values(&p->whole, &x, 1, &copy);
    return copy;
}

/* The node's only output, at each place along the dimension, depends only on that place. */
static bool treats_rows_apart(const wf_node *node, wf_dim dim)
{
    const wf_names special = wf_node_dims_in_role(node, WF_DIM_ANY_ROLE);
    bool inherits = false;
    for (int i = 0; i < node->input_count; i++) {
        if (has_dim(node->inputs[i], dim) &&
            wf_shape_size(&node->inputs[i]->shape, dim.name) != dim.size)
            return false;
        inherits |= has_dim(node->inputs[i], dim);
    }
    for (int i = 0; i < WF_MAX_ATTRS && node->op->attrs[i].name; i++) {
        const wf_attr_kind kind = node->op->attrs[i].kind;
        if (kind == WF_ATTR_GRAPH || kind == WF_ATTR_TENSOR ||
            (kind == WF_ATTR_NAME && wf_same(node->attrs[i].name, dim.name)))
            return false;
    }
    const bool spreads = node->input_count == 1 && wf_same(node->op->name, "broadcast");
    return (inherits || spreads) && node->output_count == 1 && !wf_names_has(&special, dim.name) &&
           !(node->op->flags & WF_OP_VIEW);
}

/* Data is computed once, with its rows first so that each is read in one piece. */
static wf_value *table_of(picker *p, wf_value *x)
{
    wf_graph *g = p->whole.to;
    wf_value *table = wf_rename(g, whole_of(p, x), WF_NAMES(p->dim.name), WF_NAMES(p->all_rows));
    if (!table || p->varies[x->node->id])
        return table;
    wf_shape shape = *WF_SHAPE({p->all_rows, p->dim.size});
    const wf_shape rest = wf_shape_minus(&table->shape, &shape);
    wf_tensor *data = NULL;
    wf_error err;
    if (!wf_shape_extend(&shape, &rest, &err))
        return wf_graph_reject(g, &err);
    table = wf_broadcast(g, table, &shape);
    if (!wf_evaluate(&(wf_request){g, &table, 1}, NULL, NULL, (wf_key){0}, &data, &err))
        return wf_graph_reject(g, &err);
    table = wf_constant(g, data);
    wf_tensor_unref(data);
    return table;
}

static wf_value *pick(picker *p, wf_value *x)
{
    wf_graph *g = p->whole.to;
    wf_shape shape = x->shape;
    shape.dims[wf_shape_find(&shape, p->dim.name)].size = wf_shape_count(p->picked.sizes);
    return wf_broadcast(g, wf_gather(g, table_of(p, x), p->ids, p->all_rows), &shape);
}

/* Binds the values at which picking stops. Copying the terms then builds the rest. */
static void bind_sources(picker *p)
{
    for (int id = wf_graph_node_count(p->whole.from) - 1; id >= 0; id--) {
        const wf_node *node = wf_graph_node(p->whole.from, id);
        for (wf_value *x = node->outputs; x < node->outputs + node->output_count; x++) {
            if (!p->needed[x->id])
                continue;
            if (!has_dim(x, p->dim))
                wf_copy_bind(&p->picked, x, whole_of(p, x));
            else if (!p->varies[id] || !treats_rows_apart(node, p->dim))
                wf_copy_bind(&p->picked, x, pick(p, x));
            else
                for (int i = 0; i < node->input_count; i++)
                    p->needed[node->inputs[i]->id] = true;
        }
    }
}

static void find_varying(picker *p)
{
    for (int id = 0; id < wf_graph_node_count(p->whole.from); id++) {
        const wf_node *node = wf_graph_node(p->whole.from, id);
        p->varies[id] = wf_value_is_input(node->outputs);
        for (int i = 0; i < node->input_count; i++)
            p->varies[id] |= p->varies[node->inputs[i]->node->id];
    }
}

static wf_value *build_estimate(picker *p, const wf_target *target)
{
    wf_graph *g = p->whole.to;
    const wf_target_list *terms = &target->terms;
    const double rows = (double)p->dim.size;
    wf_value *places = wf_floor(g, wf_scale(g, wf_uniform(g, "minibatch", p->picked.sizes), rows));
    p->ids = wf_cast(g, wf_minimum(g, places, wf_scalar(g, rows - 1)), WF_INT32);
    const double weight = rows / (double)wf_shape_count(p->picked.sizes);
    find_varying(p);
    wf_value *total = whole_of(p, target->log_jacobian);
    for (int i = 0; i < terms->count; i++) {
        const bool sampled = is_likelihood(target, i) && has_dim(terms->values[i], p->dim) &&
                             wf_shape_size(&terms->values[i]->shape, p->dim.name) == p->dim.size;
        if (!sampled) {
            total = wf_add(g, total, wf_sum(g, whole_of(p, terms->values[i]), NULL));
            continue;
        }
        wf_value *picked;
        memset(p->needed, 0, (size_t)wf_graph_value_count(target->graph) * sizeof *p->needed);
        p->needed[terms->values[i]->id] = true;
        bind_sources(p);
        wf_copy_values(&p->picked, &terms->values[i], 1, &picked);
        total = wf_add(g, total, wf_scale(g, wf_sum(g, picked, NULL), weight));
    }
    return total;
}

wf_graph *wf_minibatch_target(const wf_target *target, wf_dim dim, int64_t size, wf_error *err)
{
    const wf_graph *from = target->graph;
    wf_graph *g = wf_graph_new(WF_FLOAT64, err);
    picker p = {
        .dim = dim,
        .whole = {from, g},
        .picked = {from, g, WF_SHAPE({dim.name, size})},
        .all_rows = wf_intern(wf_format("all of %s", dim.name).text, err),
        .varies = wf_alloc_array(wf_graph_node_count(from), sizeof *p.varies, err),
        .needed = wf_alloc_array(wf_graph_value_count(from), sizeof *p.needed, err),
    };
    bool ok = g && p.all_rows && p.varies && p.needed;
    if (ok) {
        int count;
        const wf_export *exports = wf_graph_exports(from, &count);
        for (int i = 0; i < count; i++)
            wf_graph_export(g, exports[i].name, whole_of(&p, exports[i].value));
        wf_graph_export(g, "estimate", build_estimate(&p, target));
        ok = wf_graph_check(g, err);
    }
    wf_copy_finish(&p.whole);
    wf_copy_finish(&p.picked);
    free(p.varies);
    free(p.needed);
    if (ok)
        return g;
    wf_graph_free(g);
    return NULL;
}
