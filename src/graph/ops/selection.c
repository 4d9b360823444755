/* Ops that decide who gets a place: by order of arrival, or by score. Each works on lines, which
 * are the last dimensions of its input, read as one. */
#include <inttypes.h>
#include <math.h>

#include "src/graph/build.h"
#include "src/graph/ops/rows.h"

enum { ALONG, QUEUES, SORTED };

static bool check_lines(const wf_node *node, wf_error *err)
{
    const wf_shape *shape = &node->inputs[0]->shape;
    const wf_names *along = node->attrs[ALONG].names;
    wf_shape line;
    if (!wf_shape_pick(shape, along, &line, err))
        return false;
    for (int i = 0; i < line.rank; i++)
        if (wf_shape_find(shape, line.dims[i].name) != shape->rank - line.rank + i)
            return wf_fail(err, "it needs %s last in %s", wf_shape_text(&line).text,
                           wf_shape_text(shape).text);
    return wf_shape_count(&line) <= INT32_MAX ||
           wf_fail(err, "%s is more than int32 can count", wf_shape_text(&line).text);
}

static int64_t line_length(const wf_call *call)
{
    const wf_shape line = wf_shape_only(&call->in->shape, call->attrs[ALONG].names);
    return wf_shape_count(&line);
}

static wf_value *as_lines(wf_graph *g, wf_value *x, const wf_names *along)
{
    if (!x)
        return NULL;
    wf_shape shape = wf_shape_without(&x->shape, along);
    wf_shape line;
    wf_error err;
    if (!wf_shape_pick(&x->shape, along, &line, &err) || !wf_shape_extend(&shape, &line, &err))
        return wf_graph_reject(g, &err);
    return wf_broadcast(g, x, &shape);
}

static bool queue_shape(wf_node *node, wf_error *err)
{
    if (node->attrs[QUEUES].shape->rank != 1)
        return wf_fail(err, "one dimension must number the queues");
    return wf_shape_check(node->attrs[QUEUES].shape, err) && wf_node_check_ids(node, 0, err) &&
           check_lines(node, err) && wf_node_output(node, WF_INT32, &node->inputs[0]->shape, err);
}

/* The length of each queue. */
static int64_t queue_prepare(wf_call *call)
{
    return call->attrs[QUEUES].shape->dims[0].size * (int64_t)sizeof(int32_t);
}

static bool queue_line(const wf_call *call, const int32_t *ids, int64_t length, int32_t *places)
{
    const wf_dim queues = call->attrs[QUEUES].shape->dims[0];
    int32_t *waiting = call->scratch;
    memset(waiting, 0, (size_t)queues.size * sizeof *waiting);
    const bool sorted = call->attrs[SORTED].integer;
    for (int64_t i = 0; i < length; i++) {
        if (ids[i] >= queues.size || (sorted && ids[i] < 0))
            return wf_fail(call->err,
                           "the id %d is out of range: '%s' has %" PRId64
                           " entries, numbered from 0",
                           ids[i], queues.name, queues.size);
        if (sorted && i > 0 && ids[i] < ids[i - 1])
            return wf_fail(call->err,
                           "the ids of '%s' must never decrease, but do at row %" PRId64
                           "; sort the rows by id",
                           queues.name, i + 1);
        places[i] = ids[i] < 0 ? -1 : waiting[ids[i]]++;
    }
    return true;
}

static void queue_kernel(const wf_call *call)
{
    const int64_t length = line_length(call);
    const int64_t count = wf_shape_count(&call->out->shape);
    wf_view_fill(call->out, 0);
    for (int64_t at = 0; at < count; at += length)
        if (!queue_line(call, wf_view_at(call->in, at), length, wf_view_at(call->out, at)))
            return;
}

static wf_value *queue_example(wf_graph *g)
{
    const wf_shape *shape = WF_SHAPE({"col", 7}, {"row", 3}, {"depth", 2});
    wf_value *ids = wf_offset(g, wf_example_ids(g, shape, 4), -1);
    wf_value *places = wf_queue(g, ids, WF_NAMES("depth", "col"), (wf_dim){"queue", 3}, false);
    return wf_mul(g, wf_example_input(g, shape), places);
}

static const wf_op queue_op = {
    .name = "queue",
    .help = "For each id, how many equal ones come before it.",
    .inputs = 1,
    .attrs = {{"along", WF_ATTR_NAMES, WF_DIM_WHOLE},
              {"queues", WF_ATTR_SHAPE},
              {"sorted", WF_ATTR_INTEGER}},
    .shape = queue_shape,
    .prepare = queue_prepare,
    .kernel = queue_kernel,
    .example = queue_example,
};

wf_value *wf_queue(wf_graph *g, wf_value *ids, const wf_names *along, wf_dim queues, bool sorted)
{
    const wf_attr attrs[] = {{.names = along}, {.shape = WF_SHAPE(queues)}, {.integer = sorted}};
    wf_value *lines = as_lines(g, wf_cast(g, ids, WF_INT32), along);
    wf_value *places = wf_apply(g, &queue_op, &lines, 1, attrs);
    return places ? wf_broadcast(g, places, &ids->shape) : NULL;
}

static bool mark_shape(wf_node *node, wf_error *err)
{
    const wf_value *x = node->inputs[0];
    if (node->inputs[1]->shape.rank > 0)
        return wf_fail(err, "how many to mark must be one number, not %s",
                       wf_shape_text(&node->inputs[1]->shape).text);
    return wf_node_check_reals(node, 1, err) && check_lines(node, err) &&
           wf_node_output(node, x->dtype, &x->shape, err);
}

/* A line as float64, then a heap. */
static int64_t mark_prepare(wf_call *call)
{
    return 2 * line_length(call) * (int64_t)sizeof(double);
}

/* Puts `value` at `hole` of a heap whose root is the least, or below it. */
static void sink(double *heap, int64_t count, int64_t hole, double value)
{
    for (int64_t child = 2 * hole + 1; child < count; child = 2 * hole + 1) {
        child += child + 1 < count && heap[child + 1] < heap[child];
        if (heap[child] >= value)
            break;
        heap[hole] = heap[child];
        hole = child;
    }
    heap[hole] = value;
}

/* Leaves the `count` largest in the heap. */
static void collect_largest(const double *line, int64_t length, int64_t count, double *heap)
{
    for (int64_t i = count - 1; i >= 0; i--)
        sink(heap, count, i, line[i]);
    for (int64_t i = count; i < length; i++)
        if (line[i] > heap[0])
            sink(heap, count, 0, line[i]);
}

/* Replaces each value by its mark. NaN counts as the worst. */
static void mark_line(double *line, int64_t length, int64_t count, double *heap)
{
    for (int64_t i = 0; i < length; i++)
        line[i] = isnan(line[i]) ? -INFINITY : line[i];
    collect_largest(line, length, count, heap);
    int64_t ties = 0;
    for (int64_t i = 0; i < count; i++)
        ties += heap[i] == heap[0];
    for (int64_t i = 0; i < length; i++)
        line[i] = line[i] > heap[0] || (line[i] == heap[0] && ties-- > 0);
}

static void mark_kernel(const wf_call *call)
{
    const int64_t length = line_length(call);
    const double asked = wf_element_get(call->in[1].dtype, call->in[1].data, 0);
    const int64_t count = (int64_t)fmin(fmax(asked, 0), (double)length);
    double *line = call->scratch;
    if (count == 0) {
        wf_view_fill(call->out, 0);
        return;
    }
    for (int64_t at = 0; at < wf_shape_count(&call->out->shape); at += length) {
        wf_elements_convert(length, WF_FLOAT64, line, call->in->dtype, wf_view_at(call->in, at));
        mark_line(line, length, count, line + length);
        wf_elements_convert(length, call->out->dtype, wf_view_at(call->out, at), WF_FLOAT64, line);
    }
}

static wf_value *mark_example(wf_graph *g)
{
    wf_value *x = wf_example_input(g, WF_SHAPE({"col", 7}, {"row", 3}, {"depth", 2}));
    return wf_mul(g, x, wf_mark_largest(g, x, WF_NAMES("col", "depth"), wf_scalar(g, 5)));
}

static const wf_op mark_op = {
    .name = "mark_largest",
    .help = "1 for a number of the largest values, and 0 for the rest.",
    .inputs = 2,
    .attrs = {{"along", WF_ATTR_NAMES, WF_DIM_WHOLE}},
    .flags = WF_OP_FLAT,
    .shape = mark_shape,
    .prepare = mark_prepare,
    .kernel = mark_kernel,
    .example = mark_example,
};

wf_value *wf_mark_largest(wf_graph *g, wf_value *x, const wf_names *along, wf_value *count)
{
    if (!wf_promote(g, &x, 1))
        return NULL;
    wf_value *marks =
        wf_apply(g, &mark_op, WF_INPUTS(as_lines(g, x, along), count), &(wf_attr){.names = along});
    return wf_broadcast(g, marks, &x->shape);
}

const wf_op *const wf_selection_ops[] = {&queue_op, &mark_op, NULL};
