/* The losses of a graph: what each term weighs, what the Fisher's backward pass sends back from
 * their outputs, and products with their Fisher H, which is S S' in those outputs. */
#include <inttypes.h>
#include <math.h>

#include "src/data/dataset.h"
#include "src/graph/autodiff.h"
#include "src/graph/build.h"
#include "src/graph/keep.h"
#include "src/graph/layers.h"
#include "src/graph/ops/rows.h"
#include "src/optim/kfac/reading.h"

/* Each is a copy of the backward pass in the graph. */
enum { MOST_PASSES = 256 };

/* Weights */

/* `terms` has, for the values before the node, how many terms each is a mean of, or NULL. */
static wf_value *terms_in(wf_graph *g, const wf_node *node, wf_value *const *terms)
{
    if (node->outputs->shape.rank > 1 || wf_value_is_variable(node->outputs))
        return NULL;
    const bool divides = wf_same(node->op->name, "div");
    wf_value *most = NULL;
    for (int i = 0; i < (divides ? 1 : node->input_count); i++) {
        wf_value *own = terms[node->inputs[i]->id];
        if (own && own != most)
            most = most ? wf_maximum(g, most, own) : own;
    }
    if (!divides || !wf_names_has(WF_NAMES("sum", "product"), node->inputs[0]->node->op->name))
        return most;
    wf_value *divisor = node->inputs[1];
    if (divisor->shape.rank > 0)
        divisor = wf_mean(g, divisor, NULL);
    divisor = wf_maximum(g, divisor, wf_scalar_like(g, divisor, 1));
    return most ? wf_mul(g, most, divisor) : divisor;
}

/* The product of the divisors of the means that lead to the loss: from the sites, if there are any.
 * Any other factor is a weight. */
static wf_value *count_terms(wf_graph *g, const wf_value *loss, const wf_loss_site *sites,
                             int count)
{
    wf_value **terms = wf_graph_alloc(g, wf_graph_value_count(g), sizeof *terms);
    bool *follows = wf_graph_alloc(g, wf_graph_node_count(g), sizeof *follows);
    if (!terms || !follows)
        return NULL;
    for (int i = 0; i < count; i++)
        follows[sites[i].terms->node->id] = true;
    for (int id = 0; id <= loss->node->id; id++) {
        const wf_node *node = wf_graph_node(g, id);
        for (int i = 0; i < node->input_count; i++)
            follows[id] |= follows[node->inputs[i]->node->id] && wf_node_reads(node, i);
        if (follows[id] || count == 0)
            terms[node->outputs->id] = terms_in(g, node, terms);
    }
    return terms[loss->id] ? terms[loss->id] : wf_scalar(g, 1);
}

/* The loss of a site as a node of the outermost graph, whose outputs nothing else reads. */
static wf_loss rebuild(wf_graph *g, const wf_loss_site *site)
{
    wf_value *terms =
        wf_apply(g, site->node->op, WF_INPUTS(wf_identity(g, site->outputs), site->targets),
                 site->node->attrs);
    wf_loss loss = {0};
    if (terms)
        wf_loss_read(terms->node, &loss);
    return loss;
}

void wf_weigh_losses(wf_kfac_reading *reading, wf_value *loss, const wf_loss_site *sites, int count)
{
    wf_graph *g = reading->g;
    wf_value **weights = wf_graph_alloc(g, 2 * count, sizeof *weights);
    reading->losses = wf_graph_alloc(g, count, sizeof *reading->losses);
    if (!weights || !reading->losses)
        return;
    reading->terms = count_terms(g, loss, sites, count);
    reading->loss_count = count;
    wf_value **terms = weights + count;
    for (int i = 0; i < count; i++)
        terms[i] = sites[i].terms;
    wf_gradients(g, &loss, NULL, 1, terms, count, weights);
    for (int i = 0; i < count; i++) {
        const wf_loss own = rebuild(g, &sites[i]);
        /* A term that training makes larger has no curvature to offer. */
        wf_value *weight = wf_relu(g, weights[i]);
        if (own.kind == WF_LOSS_CATEGORICAL && own.ignored != WF_NO_LABEL) {
            wf_value *ignored = wf_scalar_like(g, weight, (double)own.ignored);
            weight =
                wf_where(g, wf_eq(g, own.targets, ignored), wf_scalar_like(g, weight, 0), weight);
        }
        reading->losses[i] = (wf_weighted_loss){own, weight};
    }
}

wf_value *wf_kfac_predicted(const wf_kfac_model *model)
{
    const wf_kfac_reading *reading = model->reading;
    wf_graph *g = reading->g;
    wf_value *total = wf_scalar(g, 0);
    for (int i = 0; i < reading->loss_count; i++)
        total = wf_add(g, total, wf_sum(g, reading->losses[i].weights, NULL));
    return total;
}

/* The three kinds */

/* p (1 - p), which does not cancel for large logits. */
static wf_value *bernoulli_variance(wf_graph *g, wf_value *logits)
{
    return wf_mul(g, wf_sigmoid(g, logits), wf_sigmoid(g, wf_neg(g, logits)));
}

/* S r */
static wf_value *times_root(wf_graph *g, const wf_loss *loss, wf_value *r)
{
    if (loss->kind == WF_LOSS_NORMAL)
        return wf_scale(g, r, 1 / sqrt(loss->variance));
    if (loss->kind == WF_LOSS_BERNOULLI)
        return wf_mul(g, wf_sqrt(g, bernoulli_variance(g, loss->outputs)), r);
    wf_value *p = wf_softmax(g, loss->outputs, loss->classes);
    wf_value *scaled = wf_mul(g, wf_sqrt(g, p), r);
    return wf_sub(g, scaled, wf_mul(g, p, wf_sum(g, scaled, WF_NAMES(loss->classes))));
}

/* S' t */
static wf_value *times_transposed_root(wf_graph *g, const wf_loss *loss, wf_value *t)
{
    if (loss->kind != WF_LOSS_CATEGORICAL)
        return times_root(g, loss, t);
    wf_value *p = wf_softmax(g, loss->outputs, loss->classes);
    wf_value *mean = wf_sum(g, wf_mul(g, p, t), WF_NAMES(loss->classes));
    return wf_mul(g, wf_sqrt(g, p), wf_sub(g, t, mean));
}

/* The gradient of a term at a target that is drawn from the model. */
static wf_value *drawn_gradient(wf_graph *g, const wf_loss *loss, const char *site)
{
    const wf_shape *shape = &loss->terms->shape;
    if (loss->kind == WF_LOSS_NORMAL)
        return times_root(g, loss, wf_normal(g, site, shape));
    wf_value *u = wf_uniform(g, site, shape);
    if (loss->kind == WF_LOSS_BERNOULLI) {
        wf_value *p = wf_sigmoid(g, loss->outputs);
        return wf_sub(g, p, wf_gt(g, p, u));
    }
    const wf_dim classes = wf_shape_dim(&loss->outputs->shape, loss->classes);
    wf_value *p = wf_softmax(g, loss->outputs, classes.name);
    wf_value *passed = wf_gt(g, u, wf_cumsum(g, p, classes.name, false));
    wf_value *label = wf_minimum(g, wf_sum(g, passed, WF_NAMES(classes.name)),
                                 wf_scalar_like(g, p, (double)(classes.size - 1)));
    return wf_sub(g, p, wf_one_hot(g, label, classes));
}

static wf_value *random_signs(wf_graph *g, const char *site, const wf_shape *shape)
{
    return wf_offset(g, wf_scale(g, wf_gt(g, wf_uniform(g, site, shape), wf_scalar(g, 0.5)), 2),
                     -1);
}

/* Passes */

/* The outputs that one example has. Without a batch, the first dimension numbers examples. */
static wf_shape outputs_of_example(const wf_loss *loss)
{
    const wf_shape *shape = &loss->outputs->shape;
    if (wf_shape_find(shape, WF_BATCH) >= 0 || loss->terms->shape.rank == 0)
        return wf_shape_without(shape, WF_NAMES(WF_BATCH));
    return wf_shape_without(shape, WF_NAMES(shape->dims[0].name));
}

static int64_t exact_passes(const wf_loss *loss)
{
    const wf_shape outputs = outputs_of_example(loss);
    return wf_shape_count(&outputs);
}

int wf_count_passes(const wf_kfac_reading *reading, const char *estimation)
{
    if (!wf_same(estimation, "exact"))
        return 1;
    int64_t passes = 0;
    for (int i = 0; i < reading->loss_count; i++)
        passes += exact_passes(&reading->losses[i].loss);
    if (passes <= MOST_PASSES)
        return (int)passes;
    const wf_shape first = outputs_of_example(&reading->losses->loss);
    wf_graph_fail(reading->g,
                  "K-FAC's estimation 'exact' takes a backward pass for each output of an example, "
                  "and %s%s would be %" PRId64 ", of at most %d; 'curvature_prop' and 'gradients' "
                  "estimate the same in one pass",
                  wf_shape_text(&first).text, reading->loss_count > 1 ? " and the others" : "",
                  passes, MOST_PASSES);
    return 0;
}

/* One column of S. Each example gives it a sign, which its own moments do not see, and which keeps
 * examples from adding up where they meet, as they do in a generic block. */
static wf_value *exact_column(wf_graph *g, const wf_loss *loss, int64_t column, const char *site)
{
    const wf_shape outputs = outputs_of_example(loss);
    const wf_shape examples = wf_shape_minus(&loss->outputs->shape, &outputs);
    wf_value *r = random_signs(g, site, &examples);
    for (int i = outputs.rank - 1; i >= 0; i--) {
        const wf_dim dim = outputs.dims[i];
        r = wf_mul(g, r, wf_one_hot(g, wf_scalar(g, (double)(column % dim.size)), dim));
        column /= dim.size;
    }
    return times_root(g, loss, r);
}

static wf_value *unweighted_seed(const wf_kfac_reading *reading, const char *estimation, int pass,
                                 int index)
{
    wf_graph *g = reading->g;
    const wf_loss *loss = &reading->losses[index].loss;
    const wf_phrase site = wf_format(WF_OPTIMIZER_PREFIX "kfac/loss%d/pass%d", index, pass);
    if (wf_same(estimation, "gradients"))
        return drawn_gradient(g, loss, site.text);
    if (wf_same(estimation, "curvature_prop"))
        return times_root(g, loss, random_signs(g, site.text, &loss->outputs->shape));
    if (wf_same(estimation, "empirical")) {
        wf_value *gradient;
        wf_gradients(g, &loss->terms, NULL, 1, &loss->outputs, 1, &gradient);
        return gradient;
    }
    int64_t column = pass;
    for (int i = 0; i < index; i++)
        column -= exact_passes(&reading->losses[i].loss);
    const bool is_own = column >= 0 && column < exact_passes(loss);
    return is_own ? exact_column(g, loss, column, site.text) : NULL;
}

wf_value *wf_pass_seed(const wf_kfac_reading *reading, const char *estimation, int pass, int loss)
{
    wf_graph *g = reading->g;
    wf_value *seed = unweighted_seed(reading, estimation, pass, loss);
    wf_value *weights = reading->losses[loss].weights;
    return seed ? wf_mul(g, seed, wf_sqrt(g, wf_mul(g, weights, reading->terms))) : NULL;
}

/* Products */

/* For each loss, S' J p times the root of its weights. */
static wf_value **whitened_tangents(const wf_kfac_reading *reading, wf_value *const *weights,
                                    int weight_count, wf_value *const *direction)
{
    wf_graph *g = reading->g;
    const int count = reading->loss_count;
    wf_value **tangents = wf_graph_alloc(g, 2 * count, sizeof *tangents);
    if (!tangents)
        return NULL;
    wf_value **outputs = tangents + count;
    for (int i = 0; i < count; i++)
        outputs[i] = reading->losses[i].loss.outputs;
    wf_tangents(g, outputs, count, weights, direction, weight_count, tangents);
    for (int i = 0; i < count; i++) {
        const wf_weighted_loss *own = &reading->losses[i];
        tangents[i] =
            wf_mul(g, times_transposed_root(g, &own->loss, tangents[i]), wf_sqrt(g, own->weights));
    }
    return tangents;
}

void wf_kfac_fisher_products(const wf_kfac_model *model, wf_value *const *weights, int weight_count,
                             wf_value *const *directions, int count, wf_value **products)
{
    memset(products, 0, (size_t)count * (size_t)count * sizeof *products);
    if (!model)
        return;
    const wf_kfac_reading *reading = model->reading;
    wf_graph *g = reading->g;
    if (reading->loss_count == 0)
        wf_graph_fail(g, "K-FAC's qmodel needs a cross-entropy, a squared error or a Bernoulli "
                         "loss, and this model has none; use the momentum type adam");
    wf_value ***tangents = wf_graph_alloc(g, count, sizeof *tangents);
    for (int i = 0; tangents && i < count; i++) {
        tangents[i] = whitened_tangents(reading, weights, weight_count,
                                        directions + (ptrdiff_t)i * weight_count);
        if (!tangents[i])
            return;
        for (int j = 0; j <= i; j++) {
            wf_value *sum = NULL;
            for (int k = 0; k < reading->loss_count; k++) {
                wf_value *product = wf_dot(g, tangents[i][k], tangents[j][k], NULL);
                sum = k == 0 ? product : wf_add(g, sum, product);
            }
            products[i * count + j] = products[j * count + i] = sum;
        }
    }
}
