/* Ops that copy elements, of any type, to other places. */
#include <inttypes.h>

#include "src/base/memory.h"
#include "src/graph/build.h"
#include "src/graph/ops/rows.h"

static wf_value *example_input(wf_graph *g)
{
    return wf_example_input(g, WF_SHAPE({"row", 3}, {"col", 7}, {"depth", 2}));
}

static void pass_gradient(const wf_backward *b)
{
    b->dx[0] = b->dy[0]; /* Autodiff restores the input's shape and type. */
}

static bool cast_shape(wf_node *node, wf_error *err)
{
    return wf_node_output(node, node->attrs[0].dtype, &node->inputs[0]->shape, err);
}

static void cast_kernel(const wf_call *call)
{
    wf_elements_convert(wf_shape_count(&call->out->shape), call->out->dtype, call->out->data,
                        call->in->dtype, call->in->data);
}

static wf_value *cast_example(wf_graph *g)
{
    return wf_mul(g, example_input(g), wf_example_ids(g, WF_SHAPE({"col", 7}), 9));
}

static const wf_op cast_op = {
    .name = "cast",
    .help = "The same values in another type.",
    .inputs = 1,
    .attrs = {{"dtype", WF_ATTR_DTYPE}},
    .shape = cast_shape,
    .grad = pass_gradient,
    .kernel = cast_kernel,
    .example = cast_example,
};

wf_value *wf_cast(wf_graph *g, wf_value *x, wf_dtype dtype)
{
    if (x && x->dtype == dtype)
        return x;
    return wf_apply(g, &cast_op, &x, 1, &(wf_attr){.dtype = dtype});
}

typedef struct {
    int64_t run;
    int64_t stride[2]; /* of the output and the input, along a run */
    wf_loop runs;
} broadcast_plan;

static bool broadcast_shape(wf_node *node, wf_error *err)
{
    const wf_value *x = node->inputs[0];
    const wf_shape *shape = node->attrs[0].shape;
    if (!wf_shape_covers(shape, &x->shape))
        return wf_fail(err, "%s does not fit %s", wf_shape_text(&x->shape).text,
                       wf_shape_text(shape).text);
    return wf_node_output(node, x->dtype, shape, err);
}

/* A run as short as a pixel costs less to copy than to find, so an outer dimension serves. */
enum { SHORT_RUN = 8 };

static int64_t broadcast_prepare(wf_call *call)
{
    broadcast_plan *plan = call->plan;
    const wf_shape *out = &call->out->shape;
    plan->runs = wf_loop_over(out, (const wf_shape *[]){out, &call->in->shape}, 2);
    const int64_t *sizes = plan->runs.size;
    int along = plan->runs.rank - 1;
    for (int i = along - 1; i >= 0 && sizes[along] < SHORT_RUN; i--)
        along = sizes[i] > sizes[along] ? i : along;
    plan->run = wf_loop_take(&plan->runs, along, plan->stride);
    return 0;
}

/* Inlined with a fixed size, the copy is one move. */
static inline void copy_strided(char *to, const char *from, const broadcast_plan *plan,
                                int64_t size)
{
    const int64_t to_step = plan->stride[0] * size;
    const int64_t step = plan->stride[1] * size;
    const int64_t count = plan->run;
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_step, from + i * step, (size_t)size);
}

static void broadcast_kernel(const wf_call *call)
{
    const broadcast_plan *plan = call->plan;
    const int64_t size = wf_dtype_size(call->out->dtype);
    for (wf_cursor at = {0}; at.index < plan->runs.count; wf_loop_next(&plan->runs, &at)) {
        char *to = wf_view_at(call->out, at.offset[0]);
        const char *from = wf_view_at(call->in, at.offset[1]);
        if (plan->stride[0] == 1 && plan->stride[1] == 1)
            memcpy(to, from, (size_t)(plan->run * size));
        else if (size == 4)
            copy_strided(to, from, plan, 4);
        else if (size == 8)
            copy_strided(to, from, plan, 8);
        else
            copy_strided(to, from, plan, 1);
    }
}

static wf_value *broadcast_example(wf_graph *g)
{
    return wf_broadcast(g, example_input(g),
                        WF_SHAPE({"depth", 2}, {"copy", 4}, {"col", 7}, {"row", 3}));
}

static const wf_op broadcast_op = {
    .name = "broadcast",
    .help = "The same values, repeated along new dimensions or in another order.",
    .inputs = 1,
    .attrs = {{"shape", WF_ATTR_SHAPE}},
    .flags = WF_OP_ADDITIVE,
    .shape = broadcast_shape,
    .grad = pass_gradient,
    .prepare = broadcast_prepare,
    .plan_bytes = sizeof(broadcast_plan),
    .kernel = broadcast_kernel,
    .example = broadcast_example,
};

wf_value *wf_broadcast(wf_graph *g, wf_value *x, const wf_shape *shape)
{
    if (x && wf_shape_equal(&x->shape, shape))
        return x;
    return wf_apply(g, &broadcast_op, &x, 1, &(wf_attr){.shape = shape});
}

wf_value *wf_move_last(wf_graph *g, wf_value *x, const char *name)
{
    if (!x)
        return NULL;
    wf_error err;
    const int position = wf_shape_require(&x->shape, name, &err);
    if (position < 0)
        return wf_graph_reject(g, &err);
    wf_shape shape = wf_shape_without(&x->shape, WF_NAMES(name));
    shape.dims[shape.rank++] = x->shape.dims[position];
    return wf_broadcast(g, x, &shape);
}

/* A window is out[i] = x[first + i], and `fill` beyond the ends. Its size is `size`, plus the
 * input's if it is `relative`, so that pads and shifts follow a resized graph. */
enum { DIM, FIRST, SIZE, RELATIVE, FILL };

static bool window_shape(wf_node *node, wf_error *err)
{
    const wf_attr *attrs = node->attrs;
    wf_shape shape = node->inputs[0]->shape;
    const int position = wf_shape_require(&shape, attrs[DIM].name, err);
    if (position < 0)
        return false;
    for (int i = FIRST; i <= SIZE; i++)
        if (attrs[i].integer < -WF_MAX_ELEMENTS || attrs[i].integer > WF_MAX_ELEMENTS)
            return wf_fail(err, "%" PRId64 " is too far along '%s'", attrs[i].integer,
                           attrs[DIM].name);
    wf_dim *dim = &shape.dims[position];
    const int64_t size = attrs[SIZE].integer + (attrs[RELATIVE].integer ? dim->size : 0);
    *dim = (wf_dim){dim->name, size, size == dim->size ? dim->labels : NULL};
    return wf_node_output(node, node->inputs[0]->dtype, &shape, err);
}

static wf_halo window_halo(const wf_node *node, int operand, const char *dim)
{
    const int64_t first = node->attrs[FIRST].integer;
    const wf_halo read = {wf_shape_size(&node->outputs->shape, dim), 1, -first, first};
    return operand == 0 ? read : (wf_halo){0};
}

static void window_kernel(const wf_call *call)
{
    const int position = wf_shape_find(&call->in->shape, call->attrs[DIM].name);
    wf_view moved = *call->out;
    moved.first[position] += call->attrs[FIRST].integer;
    const int64_t end = moved.first[position] + moved.shape.dims[position].size;
    if (moved.first[position] < 0 || end > call->in->whole->dims[position].size)
        wf_view_fill(call->out, call->attrs[FILL].real);
    wf_view_copy(&moved, call->in);
}

static const wf_op window_op;

static wf_value *window(wf_graph *g, wf_value *x, const char *name, int64_t first, int64_t size,
                        bool relative, double fill)
{
    const wf_attr attrs[] = {
        {.name = name},        {.integer = first}, {.integer = size},
        {.integer = relative}, {.real = fill},
    };
    return wf_apply(g, &window_op, &x, 1, attrs);
}

static void window_grad(const wf_backward *b)
{
    const char *name = b->node->attrs[DIM].name;
    b->dx[0] = window(b->g, b->dy[0], name, -b->node->attrs[FIRST].integer,
                      wf_shape_size(&b->x[0]->shape, name), false, 0);
}

static wf_value *window_example(wf_graph *g)
{
    wf_value *x = example_input(g);
    return wf_concat(g, wf_shift(g, x, "col", 2, 0.5), wf_slice(g, x, "col", 1, 3), "col");
}

static const wf_op window_op = {
    .name = "window",
    .help = "A stretch of a dimension, which may reach past its ends: a slice, a pad or a shift.",
    .inputs = 1,
    .attrs = {{"dim", WF_ATTR_NAME, WF_DIM_HALO},
              {"first", WF_ATTR_INTEGER},
              {"size", WF_ATTR_INTEGER},
              {"relative", WF_ATTR_INTEGER},
              {"fill", WF_ATTR_REAL}},
    .shape = window_shape,
    .halo = window_halo,
    .grad = window_grad,
    .kernel = window_kernel,
    .example = window_example,
};

wf_value *wf_slice(wf_graph *g, wf_value *x, const char *name, int64_t first, int64_t count)
{
    const bool present = x && wf_shape_find(&x->shape, name) >= 0;
    if (present && (first < 0 || count < 0 || count > wf_shape_size(&x->shape, name) - first))
        return wf_graph_fail(
            g, "%" PRId64 " elements after the first %" PRId64 " of '%s' are not within %s", count,
            first, name, wf_shape_text(&x->shape).text);
    return window(g, x, name, first, count, false, 0);
}

wf_value *wf_pad(wf_graph *g, wf_value *x, const char *name, int64_t before, int64_t after,
                 double fill)
{
    if (before < 0 || after < 0 || before > WF_MAX_ELEMENTS || after > WF_MAX_ELEMENTS)
        return wf_graph_fail(g, "cannot pad '%s' by %" PRId64 " and %" PRId64, name, before, after);
    return window(g, x, name, -before, before + after, true, fill);
}

wf_value *wf_shift(wf_graph *g, wf_value *x, const char *name, int64_t by, double fill)
{
    by = wf_min_i64(wf_max_i64(by, -WF_MAX_ELEMENTS), WF_MAX_ELEMENTS);
    return window(g, x, name, -by, 0, true, fill);
}

wf_value *wf_concat(wf_graph *g, wf_value *a, wf_value *b, const char *name)
{
    if (!a || !b)
        return NULL;
    wf_value *head = wf_pad(g, a, name, 0, wf_shape_size(&b->shape, name), 0);
    wf_value *tail = wf_pad(g, b, name, wf_shape_size(&a->shape, name), 0, 0);
    if (a->dtype != b->dtype || wf_dtype_is_real(a->dtype))
        return wf_add(g, head, tail);
    return wf_cast(g, wf_add(g, wf_cast(g, head, WF_FLOAT64), tail), a->dtype); /* exactly */
}

const wf_op *const wf_arrange_ops[] = {&cast_op, &broadcast_op, &window_op, NULL};
