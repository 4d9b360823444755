/* Ops whose output is their input's bytes under another description. */
#include <inttypes.h>

#include "src/graph/build.h"
#include "src/graph/ops/rows.h"

static bool same_shape(wf_node *node, wf_error *err)
{
    return wf_node_output(node, node->inputs[0]->dtype, &node->inputs[0]->shape, err);
}

static wf_value *example_input(wf_graph *g)
{
    return wf_example_input(g, WF_SHAPE({"row", 3}, {"col", 4}, {"depth", 5}));
}

static void identity_grad(const wf_backward *b)
{
    b->dx[0] = b->dy[0];
}

static wf_value *identity_example(wf_graph *g)
{
    return wf_identity(g, example_input(g));
}

static const wf_op identity_op = {
    .name = "identity",
    .help = "Its input.",
    .inputs = 1,
    .flags = WF_OP_VIEW | WF_OP_ADDITIVE | WF_OP_DISTINCT | WF_OP_INTERNAL,
    .shape = same_shape,
    .grad = identity_grad,
    .example = identity_example,
};

wf_value *wf_identity(wf_graph *g, wf_value *x)
{
    return wf_apply(g, &identity_op, &x, 1, NULL);
}

/* The result does not depend on the shift, so finite differences agree with the gradient. */
static wf_value *stop_gradient_example(wf_graph *g)
{
    return wf_logsumexp(g, example_input(g), WF_NAMES("col"));
}

static const wf_op stop_gradient_op = {
    .name = "stop_gradient",
    .help = "Its input, as a constant to every gradient.",
    .inputs = 1,
    .flags = WF_OP_VIEW | WF_OP_ADDITIVE | WF_OP_FLAT,
    .shape = same_shape,
    .example = stop_gradient_example,
};

wf_value *wf_stop_gradient(wf_graph *g, wf_value *x)
{
    return wf_apply(g, &stop_gradient_op, &x, 1, NULL);
}

enum { KIND, GROUP, WORK };

static bool mark_shape(wf_node *node, wf_error *err)
{
    const int64_t kind = node->attrs[KIND].integer;
    if (kind <= WF_MARK_NONE || kind > WF_MARK_OWNED || !(node->attrs[WORK].real >= 0))
        return wf_fail(err, "a mark needs a known kind, and work of 0 or more");
    return wf_node_check_dense(node, &node->inputs[0]->shape, err) && same_shape(node, err);
}

static wf_value *mark_example(wf_graph *g)
{
    return wf_square(g, wf_shared(g, example_input(g), "x"));
}

static const wf_op mark_op = {
    .name = "mark",
    .help = "Its input, of which each replica has only a stripe, or one has all.",
    .inputs = 1,
    .attrs = {{"kind", WF_ATTR_INTEGER}, {"group", WF_ATTR_NAME}, {"work", WF_ATTR_REAL}},
    .flags = WF_OP_VIEW | WF_OP_INTERNAL,
    .shape = mark_shape,
    .grad = identity_grad,
    .example = mark_example,
};

wf_value *wf_marked(wf_graph *g, wf_value *x, wf_mark mark)
{
    const wf_attr attrs[] = {{.integer = mark.kind}, {.name = mark.group}, {.real = mark.work}};
    return mark.kind == WF_MARK_NONE ? x : wf_apply(g, &mark_op, &x, 1, attrs);
}

wf_mark wf_mark_of(const wf_value *x)
{
    if (wf_value_is_variable(x))
        x = x->node->inputs[0];
    if (!x || x->node->op != &mark_op)
        return (wf_mark){0};
    const wf_attr *attrs = x->node->attrs;
    return (wf_mark){(wf_mark_kind)attrs[KIND].integer, attrs[GROUP].name, attrs[WORK].real};
}

wf_value *wf_shared(wf_graph *g, wf_value *x, const char *group)
{
    if (!x || wf_mark_of(x).kind != WF_MARK_NONE)
        return x;
    return wf_marked(g, x, (wf_mark){WF_MARK_SHARED, group, (double)wf_shape_count(&x->shape)});
}

enum { FROM, TO };

static bool rename_shape(wf_node *node, wf_error *err)
{
    const wf_value *x = node->inputs[0];
    const wf_names *from = node->attrs[FROM].names;
    const wf_names *to = node->attrs[TO].names;
    wf_shape renamed;
    if (from->count != to->count)
        return wf_fail(err, "it got %d old names but %d new ones", from->count, to->count);
    if (!wf_shape_pick(&x->shape, from, &renamed, err) || !wf_node_check_dense(node, &renamed, err))
        return false;
    wf_shape shape = x->shape;
    for (int i = 0; i < from->count; i++) {
        shape.dims[wf_shape_find(&x->shape, from->names[i])].name = to->names[i];
        renamed.dims[i].name = to->names[i];
    }
    return wf_node_check_dense(node, &renamed, err) && wf_node_output(node, x->dtype, &shape, err);
}

static void rename_grad(const wf_backward *b)
{
    b->dx[0] = wf_rename(b->g, b->dy[0], b->node->attrs[TO].names, b->node->attrs[FROM].names);
}

static wf_value *rename_example(wf_graph *g)
{
    return wf_rename(g, example_input(g), WF_NAMES("row", "col"), WF_NAMES("col", "other"));
}

static const wf_op rename_op = {
    .name = "rename",
    .help = "The same values under other dimension names.",
    .inputs = 1,
    .attrs = {{"from", WF_ATTR_NAMES}, {"to", WF_ATTR_NAMES}},
    .flags = WF_OP_VIEW | WF_OP_ADDITIVE,
    .shape = rename_shape,
    .grad = rename_grad,
    .example = rename_example,
};

wf_value *wf_rename(wf_graph *g, wf_value *x, const wf_names *from, const wf_names *to)
{
    return wf_apply(g, &rename_op, &x, 1, (wf_attr[]){{.names = from}, {.names = to}});
}

/* The input with `replacement` where the first of `names` is, and without the others. With no
 * names, it goes last. */
static bool replace_dims(const wf_shape *shape, const wf_names *names, const wf_shape *replacement,
                         wf_shape *result, wf_error *err)
{
    *result = (wf_shape){0};
    bool ok = true;
    for (int i = 0; ok && i < shape->rank; i++) {
        if (!wf_names_has(names, shape->dims[i].name))
            ok = wf_shape_append(result, shape->dims[i], err);
        else if (wf_same(shape->dims[i].name, names->names[0]))
            ok = wf_shape_extend(result, replacement, err);
    }
    return ok && (names->count > 0 || wf_shape_extend(result, replacement, err));
}

static bool reshape_shape(wf_node *node, wf_error *err)
{
    const wf_value *x = node->inputs[0];
    const wf_names *names = node->attrs[FROM].names;
    const wf_shape *to = node->attrs[TO].shape;
    wf_shape from;
    wf_shape shape;
    if (!wf_shape_pick(&x->shape, names, &from, err) ||
        !replace_dims(&x->shape, names, &from, &shape, err))
        return false;
    if (!wf_shape_equal(&shape, &x->shape))
        return wf_fail(err, "%s are not neighbours in %s", wf_shape_text(&from).text,
                       wf_shape_text(&x->shape).text);
    if (wf_shape_count(&from) != wf_shape_count(to))
        return wf_fail(err, "%s has %" PRId64 " elements, but %s has %" PRId64,
                       wf_shape_text(&from).text, wf_shape_count(&from), wf_shape_text(to).text,
                       wf_shape_count(to));
    return replace_dims(&x->shape, names, to, &shape, err) &&
           wf_node_output(node, x->dtype, &shape, err);
}

static void reshape_grad(const wf_backward *b)
{
    const wf_names to = wf_shape_names(b->node->attrs[TO].shape);
    const wf_shape from = wf_shape_only(&b->x[0]->shape, b->node->attrs[FROM].names);
    b->dx[0] = wf_reshape(b->g, b->dy[0], &to, &from);
}

static wf_value *reshape_example(wf_graph *g)
{
    return wf_reshape(g, example_input(g), WF_NAMES("depth", "col"), WF_SHAPE({"a", 2}, {"b", 10}));
}

static const wf_op reshape_op = {
    .name = "reshape",
    .help = "Neighbouring dimensions, read as others of as many elements.",
    .inputs = 1,
    .attrs = {{"from", WF_ATTR_NAMES, WF_DIM_WHOLE}, {"to", WF_ATTR_SHAPE, WF_DIM_WHOLE}},
    .flags = WF_OP_VIEW | WF_OP_ADDITIVE,
    .shape = reshape_shape,
    .grad = reshape_grad,
    .example = reshape_example,
};

wf_value *wf_reshape(wf_graph *g, wf_value *x, const wf_names *from, const wf_shape *to)
{
    if (!x)
        return NULL;
    wf_error err;
    wf_shape picked;
    wf_shape ordered;
    if (!wf_shape_pick(&x->shape, from, &picked, &err) ||
        !replace_dims(&x->shape, from, &picked, &ordered, &err))
        return wf_graph_reject(g, &err);
    return wf_apply(g, &reshape_op, WF_INPUTS(wf_broadcast(g, x, &ordered)),
                    (wf_attr[]){{.names = from}, {.shape = to}});
}

const wf_op *const wf_view_ops[] = {&identity_op, &mark_op,    &stop_gradient_op,
                                    &rename_op,   &reshape_op, NULL};
