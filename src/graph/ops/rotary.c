/* Rotary positions. The op turns pairs of features by given cosines and sines. Those are values of
 * the graph, so all the layers of a model, and their gradients, share one table. */
#include <inttypes.h>
#include <math.h>

#include "src/graph/build.h"
#include "src/graph/layers.h"
#include "src/graph/ops/rows.h"

enum { X, COSINES, SINES };
enum { DEPTH, PAIR };

static const wf_op rotary_op;

typedef struct {
    wf_rotation rotation; /* of one run of rows, without its arrays */
    wf_loop runs;         /* through x and the tables */
} rotary_plan;

/* x is [others..., depth], and the tables are [some of the others..., pair]. */
static bool rotary_shape(wf_node *node, wf_error *err)
{
    const wf_value *x = node->inputs[X];
    const wf_shape *table = &node->inputs[COSINES]->shape;
    const char *depth = node->attrs[DEPTH].name;
    const char *pair = node->attrs[PAIR].name;
    if (!wf_node_check_reals(node, 3, err) || !wf_shape_require_last(&x->shape, depth, err) ||
        !wf_shape_require_last(table, pair, err))
        return false;
    const int64_t features = wf_shape_size(&x->shape, depth);
    if (features != 2 * wf_shape_size(table, pair))
        return wf_fail(err, "it turns pairs of features, so '%s' must be even, but it is %" PRId64,
                       depth, features);
    const wf_shape others = wf_shape_without(&x->shape, WF_NAMES(depth));
    const wf_shape places = wf_shape_without(table, WF_NAMES(pair));
    if (!wf_shape_covers(&others, &places) || wf_shape_find(&x->shape, pair) >= 0 ||
        !wf_shape_equal(table, &node->inputs[SINES]->shape))
        return wf_fail(err, "the positions %s do not fit %s", wf_shape_text(&places).text,
                       wf_shape_text(&others).text);
    return wf_node_output(node, x->dtype, &x->shape, err);
}

static int64_t rotary_prepare(wf_call *call)
{
    rotary_plan *plan = call->plan;
    const wf_shape *const arrays[] = {&call->in[X].shape, &call->in[COSINES].shape};
    const wf_shape others = wf_shape_without(arrays[X], WF_NAMES(call->attrs[DEPTH].name));
    int64_t strides[WF_COUNT(arrays)];
    plan->runs = wf_loop_over(&others, arrays, WF_COUNT(arrays));
    plan->rotation.rows = wf_loop_take_inner(&plan->runs, strides);
    plan->rotation.half = wf_shape_size(arrays[COSINES], call->attrs[PAIR].name);
    plan->rotation.table_row = strides[COSINES];
    return 0;
}

static void rotary_kernel(const wf_call *call)
{
    const rotary_plan *plan = call->plan;
    wf_rotation rotation = plan->rotation;
    for (wf_cursor at = {0}; at.index < plan->runs.count; wf_loop_next(&plan->runs, &at)) {
        rotation.x = wf_view_at(&call->in[X], at.offset[X]);
        rotation.cosines = wf_view_at(&call->in[COSINES], at.offset[COSINES]);
        rotation.sines = wf_view_at(&call->in[SINES], at.offset[COSINES]);
        call->kernels->rotate(&rotation, wf_view_at(call->out, at.offset[X]));
    }
}

static double rotary_cost(const wf_call *call)
{
    return 3 * (double)wf_shape_count(&call->out->shape);
}

/* The two members of each pair, over the dimension of the tables. */
typedef struct {
    wf_value *low;
    wf_value *high;
} pairs;

static pairs split_pairs(wf_graph *g, const wf_attr *attrs, wf_value *x)
{
    const char *depth = attrs[DEPTH].name;
    const int64_t half = wf_shape_size(&x->shape, depth) / 2;
    const wf_names *from = WF_NAMES(depth);
    const wf_names *to = WF_NAMES(attrs[PAIR].name);
    wf_value *low = wf_rename(g, wf_slice(g, x, depth, 0, half), from, to);
    wf_value *high = wf_rename(g, wf_slice(g, x, depth, half, half), from, to);
    return (pairs){low, high};
}

/* a b + sign c d */
static wf_value *cross(wf_graph *g, wf_value *a, wf_value *b, int sign, wf_value *c, wf_value *d)
{
    wf_value *first = wf_mul(g, a, b);
    wf_value *second = wf_mul(g, c, d);
    return sign > 0 ? wf_add(g, first, second) : wf_sub(g, first, second);
}

static void rotary_decompose(wf_graph *g, const wf_attr *attrs, wf_value *const *in, wf_value **out)
{
    const pairs x = split_pairs(g, attrs, in[X]);
    wf_value *low = cross(g, x.low, in[COSINES], -1, x.high, in[SINES]);
    wf_value *high = cross(g, x.low, in[SINES], 1, x.high, in[COSINES]);
    *out = wf_rename(g, wf_concat(g, low, high, attrs[PAIR].name), WF_NAMES(attrs[PAIR].name),
                     WF_NAMES(attrs[DEPTH].name));
}

/* The transpose of a turn is the turn by the opposite angle. */
static void rotary_grad(const wf_backward *b)
{
    wf_graph *g = b->g;
    wf_value *opposite[] = {b->dy[0], b->x[COSINES], wf_neg(g, b->x[SINES])};
    b->dx[X] = wf_apply(g, &rotary_op, opposite, WF_COUNT(opposite), b->node->attrs);
    if (!b->wanted[COSINES] && !b->wanted[SINES])
        return;
    const pairs x = split_pairs(g, b->node->attrs, b->x[X]);
    const pairs dy = split_pairs(g, b->node->attrs, b->dy[0]);
    b->dx[COSINES] = cross(g, dy.low, x.low, 1, dy.high, x.high);
    b->dx[SINES] = cross(g, dy.high, x.low, -1, dy.low, x.high);
}

static wf_value *rotary_example(wf_graph *g)
{
    wf_value *x = wf_example_input(g, WF_SHAPE({"length", 5}, {"d_kv", 6}, {"heads", 2}));
    wf_value *positions = wf_example_input(g, WF_SHAPE({"length", 5}));
    return wf_rotary(g, x, wf_scale(g, positions, 4), "d_kv", 10);
}

static const wf_op rotary_op = {
    .name = "rotary",
    .help = "Turns pairs of features by angles that grow with their position.",
    .inputs = 3,
    .attrs = {{"depth", WF_ATTR_NAME, WF_DIM_WHOLE}, {"pair", WF_ATTR_NAME, WF_DIM_WHOLE}},
    .linear = 1 << X,
    .shape = rotary_shape,
    .grad = rotary_grad,
    .decompose = rotary_decompose,
    .cost = rotary_cost,
    .prepare = rotary_prepare,
    .plan_bytes = sizeof(rotary_plan),
    .kernel = rotary_kernel,
    .example = rotary_example,
};

wf_value *wf_rotary(wf_graph *g, wf_value *x, wf_value *positions, const char *depth, double base)
{
    x = wf_move_last(g, x, depth);
    if (!wf_promote(g, &x, 1))
        return NULL;
    if (!(base > 0 && isfinite(base)))
        return wf_graph_fail(g, "the base of rotary positions is %g, but must be above 0", base);
    /* The angles are float64: in float32, position 10,000 would be off by 1e-3 radians. */
    const wf_dim pair = {"rotary_pair", wf_shape_size(&x->shape, depth) / 2};
    wf_value *index = wf_cast(g, wf_range(g, pair), WF_FLOAT64);
    wf_value *frequencies = wf_exp(g, wf_scale(g, index, -log(base) / fmax((double)pair.size, 1)));
    wf_value *angles = wf_mul(g, wf_cast(g, positions, WF_FLOAT64), frequencies);
    angles = wf_move_last(g, angles, pair.name);
    wf_value *cosines = wf_cast(g, wf_cos(g, angles), x->dtype);
    wf_value *sines = wf_cast(g, wf_sin(g, angles), x->dtype);
    return wf_apply(g, &rotary_op, WF_INPUTS(x, cosines, sines),
                    (wf_attr[]){{.name = depth}, {.name = pair.name}});
}

const wf_op *const wf_rotary_ops[] = {&rotary_op, NULL};
