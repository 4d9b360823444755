/* Random draws, keyed by each element's position in the whole value. */
#include "src/graph/build.h"
#include "src/graph/ops/rows.h"

enum { SITE, DTYPE, SHAPE };

static bool random_shape(wf_node *node, wf_error *err)
{
    if (!wf_dtype_is_real(node->attrs[DTYPE].dtype))
        return wf_fail(err, "it draws real numbers, not %s",
                       wf_dtype_name(node->attrs[DTYPE].dtype));
    return wf_node_check_dense(node, node->attrs[SHAPE].shape, err) &&
           wf_node_output(node, node->attrs[DTYPE].dtype, node->attrs[SHAPE].shape, err);
}

/* Neighbours in the whole share a block of the generator, `words` of its four each. */
static void draw_all(const wf_call *call, int words, double (*draw)(wf_random *))
{
    const wf_view *out = call->out;
    const uint64_t site = wf_random_site(call->attrs[SITE].name);
    const int64_t count = wf_shape_count(&out->shape);
    const int64_t run = out->shape.rank ? out->shape.dims[out->shape.rank - 1].size : 1;
    const int64_t sharing = 4 / words;
    for (int64_t start = 0; start < count; start += run) {
        const int64_t first = wf_view_position(out, start);
        wf_random random = {0};
        for (int64_t i = -(first % sharing); i < run; i++) {
            if ((first + i) % sharing == 0)
                random = wf_random_start(*call->key, site, (uint64_t)((first + i) / sharing));
            const double value = draw(&random);
            if (i >= 0)
                wf_element_set(out->dtype, out->data, start + i, value);
        }
    }
}

/* Rounding to float32 must not reach 1. */
static double uniform_float32(wf_random *random)
{
    const double u = wf_random_uniform(random);
    return u < 1 - 0x1p-24 ? u : 1 - 0x1p-24;
}

static void uniform_kernel(const wf_call *call)
{
    draw_all(call, 1, call->out->dtype == WF_FLOAT32 ? uniform_float32 : wf_random_uniform);
}

static void normal_kernel(const wf_call *call)
{
    draw_all(call, 2, wf_random_normal);
}

static wf_value *random_example(wf_graph *g)
{
    const wf_shape *shape = WF_SHAPE({"row", 3}, {"col", 7});
    wf_value *scaled = wf_mul(g, wf_example_input(g, shape), wf_uniform(g, "u", shape));
    return wf_add(g, scaled, wf_normal(g, "z", shape));
}

#define RANDOM_ROW                                                                         \
    .attrs = {{"site", WF_ATTR_NAME}, {"dtype", WF_ATTR_DTYPE}, {"shape", WF_ATTR_SHAPE}}, \
    .flags = WF_OP_RANDOM, .shape = random_shape, .example = random_example

static const wf_op uniform_op = {
    .name = "uniform",
    .help = "Uniform draws between 0 and 1.",
    .kernel = uniform_kernel,
    RANDOM_ROW,
};

static const wf_op normal_op = {
    .name = "normal",
    .help = "Standard normal draws.",
    .kernel = normal_kernel,
    RANDOM_ROW,
};

static wf_value *draw(wf_graph *g, const wf_op *op, const char *site, const wf_shape *shape)
{
    const wf_attr attrs[] = {{.name = site}, {.dtype = wf_graph_real(g)}, {.shape = shape}};
    return wf_apply(g, op, NULL, 0, attrs);
}

wf_value *wf_uniform(wf_graph *g, const char *site, const wf_shape *shape)
{
    return draw(g, &uniform_op, site, shape);
}

wf_value *wf_normal(wf_graph *g, const char *site, const wf_shape *shape)
{
    return draw(g, &normal_op, site, shape);
}

const wf_op *const wf_random_ops[] = {&uniform_op, &normal_op, NULL};
