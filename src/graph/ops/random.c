/* Random draws and dropout, keyed by each element's position in the whole value. */
#include "src/graph/build.h"
#include "src/graph/layers.h"
#include "src/graph/ops/dropout.h"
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
static void draw_float64(const wf_call *call, int words, double (*draw)(wf_random *))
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
                ((double *)out->data)[start + i] = value;
        }
    }
}

/* How many elements of a slice are neighbours in the whole too. */
static int64_t unbroken_run(const wf_view *view)
{
    int64_t run = 1;
    for (int i = view->shape.rank - 1; i >= 0; i--) {
        run *= view->shape.dims[i].size;
        if (view->shape.dims[i].size != view->whole->dims[i].size)
            break;
    }
    return run;
}

/* Half as many bits serve float32, and those come in vectors. */
static void draw_float32(const wf_call *call, bool normal)
{
    const int64_t count = wf_shape_count(&call->out->shape);
    wf_draw_run run = {
        .count = unbroken_run(call->out),
        .seed = call->key->seed,
        .site = wf_random_site(call->attrs[SITE].name),
        .step = call->key->step,
        .normal = normal,
    };
    for (int64_t start = 0; start < count; start += run.count) {
        run.first = wf_view_position(call->out, start);
        call->kernels->draw(&run, wf_view_at(call->out, start));
    }
}

static void uniform_kernel(const wf_call *call)
{
    if (call->out->dtype == WF_FLOAT32)
        draw_float32(call, false);
    else
        draw_float64(call, 1, wf_random_uniform);
}

static void normal_kernel(const wf_call *call)
{
    if (call->out->dtype == WF_FLOAT32)
        draw_float32(call, true);
    else
        draw_float64(call, 2, wf_random_normal);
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

enum { RATE = SITE + 1 };

static bool dropout_shape(wf_node *node, wf_error *err)
{
    const wf_value *x = node->inputs[0];
    return wf_node_check_reals(node, 1, err) && wf_node_check_dense(node, &x->shape, err) &&
           wf_dropout_check(node->attrs[RATE].real, err) &&
           wf_node_output(node, x->dtype, &x->shape, err);
}

static const wf_op jitter_op;

static void dropout_kernel(const wf_call *call)
{
    const int64_t count = wf_shape_count(&call->out->shape);
    wf_dropout_rows run =
        wf_dropout_of(call, wf_random_site(call->attrs[SITE].name), call->attrs[RATE].real);
    run.jitters = call->node->op == &jitter_op;
    run.rows = 1;
    run.width = unbroken_run(call->out);
    for (int64_t start = 0; start < count; start += run.width) {
        run.first = wf_view_position(call->out, start);
        run.x = wf_view_at(call->in, start);
        call->kernels->dropout(&run, wf_view_at(call->out, start));
    }
}

/* The same factors are drawn again, so no mask is kept. */
static void dropout_grad(const wf_backward *b)
{
    b->dx[0] = wf_apply(b->g, b->node->op, b->dy, 1, b->node->attrs);
}

static wf_value *dropout_example(wf_graph *g)
{
    wf_value *x = wf_example_input(g, WF_SHAPE({"row", 5}, {"col", 37}));
    return wf_jitter(g, wf_dropout(g, x, "d", 0.3), "j", 0.4);
}

#define DROPOUT_ROW                                                                       \
    .inputs = 1, .attrs = {{"site", WF_ATTR_NAME}, {"rate", WF_ATTR_REAL}},               \
    .flags = WF_OP_RANDOM | WF_OP_IN_PLACE, .shape = dropout_shape, .grad = dropout_grad, \
    .kernel = dropout_kernel, .example = dropout_example

static const wf_op dropout_op = {
    .name = "dropout",
    .help = "Zeroes elements at random, and scales the rest to keep the mean.",
    DROPOUT_ROW,
};

static const wf_op jitter_op = {
    .name = "jitter",
    .help = "Scales each element by a uniform draw from 1 - rate to 1 + rate.",
    DROPOUT_ROW,
};

static wf_value *disturb(wf_graph *g, const wf_op *op, wf_value *x, const char *site, double rate)
{
    if (rate == 0 || !wf_promote(g, &x, 1))
        return x;
    return wf_apply(g, op, &x, 1, (wf_attr[]){{.name = site}, {.real = rate}});
}

wf_value *wf_dropout(wf_graph *g, wf_value *x, const char *site, double rate)
{
    return disturb(g, &dropout_op, x, site, rate);
}

wf_value *wf_jitter(wf_graph *g, wf_value *x, const char *site, double rate)
{
    return disturb(g, &jitter_op, x, site, rate);
}

const wf_op *const wf_random_ops[] = {&uniform_op, &normal_op, &dropout_op, &jitter_op, NULL};
