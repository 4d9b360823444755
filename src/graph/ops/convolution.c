/* The sum of response * (image convolved with filter) is linear in each of the three. There is one
 * op for its derivative in each, which takes the other two; so the gradient of any of these ops is
 * another of them. A depthwise convolution has three more. */
#include "src/graph/convolution.h"

#include <inttypes.h>

#include "src/graph/build.h"
#include "src/graph/ops/patches.h"
#include "src/graph/ops/rows.h"

typedef enum { IMAGE, RESPONSE, FILTER, PARTS } part;

/* SIDES is the image's rows and columns; a stride can give several sizes one response. */
enum { SIDES, WINDOW, STRIDE, PADDING };

#define ATTRS                                                                             \
    {                                                                                     \
        [SIDES] = {"sides", WF_ATTR_SHAPE, WF_DIM_HALO},                                  \
        [WINDOW] = {"window", WF_ATTR_SHAPE, WF_DIM_WHOLE},                               \
        [STRIDE] = {"stride", WF_ATTR_INTEGER}, [PADDING] = {"padding", WF_ATTR_INTEGER}, \
    }

/* The op that makes each part, and the parts that it takes. */
static const wf_op makers[PARTS];
static const wf_op depthwise_makers[PARTS];
static const part operands[PARTS][2] = {
    [IMAGE] = {RESPONSE, FILTER},
    [RESPONSE] = {IMAGE, FILTER},
    [FILTER] = {IMAGE, RESPONSE},
};

static bool is_depthwise(const wf_node *node)
{
    const wf_op *op = node->op;
    return op == &depthwise_makers[IMAGE] || op == &depthwise_makers[RESPONSE] ||
           op == &depthwise_makers[FILTER];
}

static part made_by(const wf_node *node)
{
    return (part)(node->op - (is_depthwise(node) ? depthwise_makers : makers));
}

/* Shapes */

static bool check_attrs(const wf_attr *attrs, wf_error *err)
{
    const wf_shape *sides = attrs[SIDES].shape;
    const wf_shape *window = attrs[WINDOW].shape;
    const int64_t padding = attrs[PADDING].integer;
    if (sides->rank != 2 || window->rank != 2 || !wf_shape_check(sides, err) ||
        !wf_shape_check(window, err))
        return wf_fail(err, "a convolution has two sides and a window of two, but found %s and %s",
                       wf_shape_text(sides).text, wf_shape_text(window).text);
    if (attrs[STRIDE].integer < 1 || attrs[STRIDE].integer > INT32_MAX)
        return wf_fail(err, "a convolution's stride is from 1 to %d, but found %" PRId64, INT32_MAX,
                       attrs[STRIDE].integer);
    for (int i = 0; i < 2; i++) {
        if (padding < 0 || padding >= window->dims[i].size)
            return wf_fail(err,
                           "padding must be from 0 to less than the window %s, but is %" PRId64,
                           wf_shape_text(window).text, padding);
        if (sides->dims[i].size < 1 || sides->dims[i].size + 2 * padding < window->dims[i].size)
            return wf_fail(err,
                           "the window %s does not fit the image %s with a padding of %" PRId64,
                           wf_shape_text(window).text, wf_shape_text(sides).text, padding);
    }
    return true;
}

static int64_t response_side(const wf_attr *attrs, int i)
{
    const int64_t padded = attrs[SIDES].shape->dims[i].size + 2 * attrs[PADDING].integer;
    return (padded - attrs[WINDOW].shape->dims[i].size) / attrs[STRIDE].integer + 1;
}

static wf_dim from_end(const wf_shape *shape, int back)
{
    return shape->dims[shape->rank - back];
}

/* The shapes of all three parts, as the last dimensions of the two inputs imply them. Their ranks
 * have been checked. */
static void imply_shapes(const wf_node *node, wf_shape shapes[PARTS])
{
    const wf_attr *attrs = node->attrs;
    const part made = made_by(node);
    const wf_shape *first = &node->inputs[0]->shape;
    const wf_shape *second = &node->inputs[1]->shape;
    const wf_dim in = made == IMAGE ? from_end(second, 2) : from_end(first, 1);
    const wf_dim out = from_end(second, 1);
    const int rows = first->rank - 3 - (is_depthwise(node) && made == IMAGE);
    shapes[IMAGE] = *first;
    shapes[IMAGE].rank = rows + 3;
    shapes[RESPONSE] = shapes[IMAGE];
    for (int i = 0; i < 2; i++) {
        const wf_dim side = attrs[SIDES].shape->dims[i];
        shapes[IMAGE].dims[rows + i] = side;
        shapes[RESPONSE].dims[rows + i] = (wf_dim){side.name, response_side(attrs, i)};
    }
    shapes[IMAGE].dims[rows + 2] = in;
    shapes[RESPONSE].dims[rows + 2] = in;
    shapes[RESPONSE].rank += is_depthwise(node);
    shapes[RESPONSE].dims[shapes[RESPONSE].rank - 1] = out;
    const wf_dim *window = attrs[WINDOW].shape->dims;
    shapes[FILTER] = *WF_SHAPE(window[0], window[1], in, out);
}

static bool convolution_shape(wf_node *node, wf_error *err)
{
    if (!wf_node_check_reals(node, 2, err) || !check_attrs(node->attrs, err))
        return false;
    const wf_shape *given[2] = {&node->inputs[0]->shape, &node->inputs[1]->shape};
    const part made = made_by(node);
    const int image_rank = given[0]->rank - (is_depthwise(node) && made == IMAGE);
    if (image_rank + is_depthwise(node) > WF_MAX_RANK)
        return wf_fail(err, "the image %s has too many dimensions", wf_shape_text(given[0]).text);
    if (image_rank < 3 || given[1]->rank < 3)
        return wf_fail(err, "a convolution needs rows, columns and channels, but found %s and %s",
                       wf_shape_text(given[0]).text, wf_shape_text(given[1]).text);
    wf_shape shapes[PARTS];
    imply_shapes(node, shapes);
    for (int i = 0; i < 2; i++)
        if (!wf_shape_equal(given[i], &shapes[operands[made][i]]))
            return wf_fail(err, "this convolution needs %s, but found %s",
                           wf_shape_text(&shapes[operands[made][i]]).text,
                           wf_shape_text(given[i]).text);

    /* Each name must play one role. */
    wf_shape all = shapes[IMAGE];
    return wf_shape_append(&all, shapes[FILTER].dims[0], err) &&
           wf_shape_append(&all, shapes[FILTER].dims[1], err) &&
           wf_shape_append(&all, shapes[FILTER].dims[3], err) &&
           wf_node_output(node, node->inputs[0]->dtype, &shapes[made], err);
}

/* The other rules */

/* Devices divide the response, and each has the part of the image that its windows cover. */
static wf_halo convolution_halo(const wf_node *node, int operand, const char *dim)
{
    const wf_attr *attrs = node->attrs;
    const part made = made_by(node);
    if ((operand < 2 ? operands[made][operand] : made) != IMAGE)
        return (wf_halo){0};
    const int side = wf_shape_find(attrs[SIDES].shape, dim);
    const int64_t padding = attrs[PADDING].integer;
    return (wf_halo){response_side(attrs, side), attrs[STRIDE].integer, padding,
                     attrs[WINDOW].shape->dims[side].size - 1 - padding};
}

static void convolution_grad(const wf_backward *b)
{
    const part made = made_by(b->node);
    wf_value *parts[PARTS];
    parts[made] = b->dy[0];
    parts[operands[made][0]] = b->x[0];
    parts[operands[made][1]] = b->x[1];
    const wf_op *family = b->node->op - made;
    for (int i = 0; i < 2; i++) {
        const part *from = operands[operands[made][i]];
        if (b->wanted[i])
            b->dx[i] = wf_apply(b->g, &family[operands[made][i]],
                                WF_INPUTS(parts[from[0]], parts[from[1]]), b->node->attrs);
    }
}

static const wf_view *view_of(const wf_call *call, part wanted)
{
    const part made = made_by(call->node);
    return wanted == made ? call->out : &call->in[operands[made][1] == wanted];
}

static wf_patches patches_of(const wf_call *call)
{
    const wf_view *image = view_of(call, IMAGE);
    const wf_view *response = view_of(call, RESPONSE);
    const wf_shape *filter = &view_of(call, FILTER)->shape;
    wf_patches p = {
        .stride = call->attrs[STRIDE].integer,
        .in = filter->dims[2].size,
        .out = filter->dims[3].size,
        .examples = 1,
        .element = wf_dtype_size(call->out[0].dtype),
    };
    for (int i = 0; i < 2; i++) {
        const int side = image->shape.rank - 3 + i;
        p.image[i] = image->shape.dims[side].size;
        p.window[i] = filter->dims[i].size;
        p.response[i] = response->shape.dims[side].size;
        p.padding[i] =
            call->attrs[PADDING].integer + image->first[side] - response->first[side] * p.stride;
    }
    for (int i = 0; i < image->shape.rank - 3; i++)
        p.examples *= image->shape.dims[i].size;
    return p;
}

static double convolution_cost(const wf_call *call)
{
    const wf_patches p = patches_of(call);
    return 2 * (double)(p.examples * p.response[0] * p.response[1]) *
           (double)(p.window[0] * p.window[1] * p.in * p.out);
}

/* The patches are the rows. */
static wf_grain convolution_grain(const wf_call *call)
{
    const wf_patches p = patches_of(call);
    return (wf_grain){(double)(p.examples * p.response[0] * p.response[1]), (double)p.out,
                      (double)(p.window[0] * p.window[1] * p.in)};
}

static int64_t convolution_prepare(wf_call *call)
{
    wf_patches *plan = call->plan;
    *plan = patches_of(call);
    return is_depthwise(call->node) ? 0 : wf_patches_scratch(plan);
}

static const wf_convolution_spec example_spec = {"row", "column", .stride = 2, .padding = 1};

static wf_value *example_filter(wf_graph *g)
{
    return wf_example_input(g, WF_SHAPE({"i", 3}, {"j", 2}, {"in", 2}, {"out", 3}));
}

static wf_value *convolution_example(wf_graph *g)
{
    wf_value *image =
        wf_example_input(g, WF_SHAPE({"batch", 3}, {"row", 4}, {"column", 3}, {"in", 2}));
    return wf_convolution(g, image, example_filter(g), &example_spec);
}

static wf_value *depthwise_example(wf_graph *g)
{
    wf_value *image =
        wf_example_input(g, WF_SHAPE({"batch", 3}, {"row", 4}, {"column", 3}, {"in", 2}));
    return wf_depthwise_convolution(g, image, example_filter(g), &example_spec);
}

static wf_value *transposed_example(wf_graph *g)
{
    wf_value *response =
        wf_example_input(g, WF_SHAPE({"batch", 3}, {"row", 2}, {"column", 3}, {"out", 3}));
    return wf_convolution_transposed(g, response, example_filter(g), &example_spec);
}

#define SHARED_RULES                                                                    \
    .inputs = 2, .attrs = ATTRS, .linear = 3, .shape = convolution_shape,               \
    .grad = convolution_grad, .cost = convolution_cost, .prepare = convolution_prepare, \
    .plan_bytes = sizeof(wf_patches), .halo = convolution_halo

static const wf_op makers[PARTS] = {
    [RESPONSE] =
        {
            .name = "convolution",
            .help = "Slides a filter over the rows and columns of an image.",
            SHARED_RULES,
            .grain = convolution_grain,
            .kernel = wf_patches_to_response,
            .example = convolution_example,
        },
    [IMAGE] =
        {
            .name = "convolution_transposed",
            .help = "Spreads each position of a response over its window of an image.",
            SHARED_RULES,
            .grain = convolution_grain,
            .kernel = wf_patches_to_image,
            .example = transposed_example,
        },
    [FILTER] =
        {
            .name = "convolution_filter_grad",
            .help = "The gradient of a convolution's filter.",
            .flags = WF_OP_INTERNAL,
            SHARED_RULES,
            .grain = convolution_grain,
            .kernel = wf_patches_to_filter,
            .example = convolution_example,
        },
};

static const wf_op depthwise_makers[PARTS] = {
    [RESPONSE] =
        {
            .name = "depthwise",
            .help = "Slides filters over each channel of an image by itself.",
            SHARED_RULES,
            .kernel = wf_depthwise_to_response,
            .example = depthwise_example,
        },
    [IMAGE] =
        {
            .name = "depthwise_image_grad",
            .help = "The gradient of a depthwise convolution's image.",
            .flags = WF_OP_INTERNAL,
            SHARED_RULES,
            .kernel = wf_depthwise_to_image,
            .example = depthwise_example,
        },
    [FILTER] =
        {
            .name = "depthwise_filter_grad",
            .help = "The gradient of a depthwise convolution's filter.",
            .flags = WF_OP_INTERNAL,
            SHARED_RULES,
            .kernel = wf_depthwise_to_filter,
            .example = depthwise_example,
        },
};

const wf_op *const wf_convolution_ops[] = {
    &makers[RESPONSE],
    &makers[IMAGE],
    &makers[FILTER],
    &depthwise_makers[RESPONSE],
    &depthwise_makers[IMAGE],
    &depthwise_makers[FILTER],
    NULL,
};

/* Builders */

/* Puts the rows, the columns and the channels last, moving the data at most once. */
static wf_value *arrange(wf_graph *g, wf_value *x, const wf_names *last)
{
    wf_shape shape = wf_shape_without(&x->shape, last);
    for (int i = 0; i < last->count; i++) {
        wf_error err;
        const int at = wf_shape_require(&x->shape, last->names[i], &err);
        if (at < 0 || !wf_shape_append(&shape, x->shape.dims[at], &err))
            return wf_graph_fail(g, "convolution: %s", err.message);
    }
    return wf_broadcast(g, x, &shape);
}

/* `x` is the one of the image and the response that is not made. */
static wf_value *convolve(wf_graph *g, const wf_op *family, part made, wf_value *x,
                          wf_value *filter, const wf_convolution_spec *spec)
{
    wf_value *inputs[] = {x, filter};
    if (!wf_promote(g, inputs, 2))
        return NULL;
    const wf_dim *dims = filter->shape.dims;
    if (filter->shape.rank != 4)
        return wf_graph_fail(g, "a filter is [window rows, window columns, in, out], but found %s",
                             wf_shape_text(&filter->shape).text);
    const char *channels = dims[made == RESPONSE ? 2 : 3].name;
    x = arrange(g, inputs[0], WF_NAMES(spec->rows, spec->columns, channels));
    if (!x)
        return NULL;

    wf_shape sides = *WF_SHAPE(from_end(&x->shape, 3), from_end(&x->shape, 2));
    for (int i = 0; made == IMAGE && i < 2; i++)
        sides.dims[i].size =
            (sides.dims[i].size - 1) * spec->stride + dims[i].size - 2 * spec->padding;
    const wf_attr attrs[WF_MAX_ATTRS] = {
        [SIDES] = {.shape = &sides},
        [WINDOW] = {.shape = WF_SHAPE(dims[0], dims[1])},
        [STRIDE] = {.integer = spec->stride},
        [PADDING] = {.integer = spec->padding},
    };
    return wf_apply(g, &family[made], WF_INPUTS(x, inputs[1]), attrs);
}

wf_value *wf_convolution(wf_graph *g, wf_value *image, wf_value *filter,
                         const wf_convolution_spec *spec)
{
    return convolve(g, makers, RESPONSE, image, filter, spec);
}

wf_value *wf_depthwise_convolution(wf_graph *g, wf_value *image, wf_value *filter,
                                   const wf_convolution_spec *spec)
{
    return convolve(g, depthwise_makers, RESPONSE, image, filter, spec);
}

wf_value *wf_convolution_transposed(wf_graph *g, wf_value *response, wf_value *filter,
                                    const wf_convolution_spec *spec)
{
    return convolve(g, makers, IMAGE, response, filter, spec);
}
