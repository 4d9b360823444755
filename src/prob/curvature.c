#include "src/prob/curvature.h"

#include <math.h>

#include "src/graph/build.h"
#include "src/graph/keep.h"
#include "src/graph/losses.h"
#include "src/graph/op.h"

/* Whether a weight of `g` goes into the value. */
static bool is_learned(wf_graph *g, const wf_value *x)
{
    bool *learned =
        x->node->graph == g ? wf_graph_alloc(g, x->node->id + 1, sizeof *learned) : NULL;
    for (int id = 0; learned && id <= x->node->id; id++) {
        const wf_node *node = wf_graph_node(g, id);
        learned[id] = wf_value_is_trainable(node->outputs);
        for (int i = 0; i < node->input_count; i++)
            learned[id] |= learned[node->inputs[i]->node->id];
    }
    return learned && learned[x->node->id];
}

/* Zeros, with a gradient of 0 and a Fisher matrix of 1 in each element of x. */
static wf_value *unit_curvature(wf_graph *g, wf_value *x, const wf_shape *shape)
{
    x = wf_broadcast(g, x, shape);
    return wf_normal_loss(g, x, wf_stop_gradient(g, x), 1);
}

/* 1 / scale^2 in the mean, and 2 in the log of the scale. */
static wf_value *normal_curvature(wf_graph *g, wf_value *mean, wf_value *scale,
                                  const wf_shape *shape)
{
    wf_value *of_mean = unit_curvature(g, wf_div(g, mean, wf_stop_gradient(g, scale)), shape);
    return wf_add(g, of_mean, unit_curvature(g, wf_scale(g, wf_log(g, scale), sqrt(2)), shape));
}

wf_value *wf_dist_show_curvature(wf_graph *g, const wf_dist *dist, const wf_value *x,
                                 wf_value *log_prob)
{
    if (!log_prob || !wf_same(dist->family->name, "normal") || wf_dist_is_restricted(dist) ||
        is_learned(g, x) || !(is_learned(g, dist->args[0]) || is_learned(g, dist->args[1])))
        return log_prob;
    const wf_shape whole = wf_dist_whole(dist);
    const wf_names names = wf_shape_names(&whole);
    wf_shape shape = log_prob->shape;
    wf_error err = {0};
    if (!wf_shape_extend(&shape, &whole, &err))
        return wf_graph_reject(g, &err);
    wf_value *zeros = normal_curvature(g, dist->args[0], dist->args[1], &shape);
    return wf_sub(g, log_prob, names.count > 0 ? wf_sum(g, zeros, &names) : zeros);
}
