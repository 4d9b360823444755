#include "src/nn/losses.h"

#include "src/data/dataset.h"
#include "src/graph/layers.h"
#include "src/graph/losses.h"
#include "src/graph/op.h"

static bool check_within(wf_graph *g, const char *what, const wf_value *x, const wf_shape *shape)
{
    if (!x || wf_shape_covers(shape, &x->shape))
        return true;
    wf_graph_fail(g, "the %s %s, but may have only the dimensions %s", what,
                  wf_shape_text(&x->shape).text, wf_shape_text(shape).text);
    return false;
}

static bool check_spec(wf_graph *g, const wf_shape *terms, const wf_loss_spec *spec)
{
    return check_within(g, "mask is", spec->mask, terms) &&
           check_within(g, "weights are", spec->weights, terms);
}

/* A dimension that only one of them has is nearly always a mistake, unless its size is 1. */
static bool check_targets(wf_graph *g, const wf_shape *outputs, const wf_value *targets)
{
    const bool fits = wf_shape_covers(outputs, &targets->shape) &&
                      wf_shape_count(outputs) == wf_shape_count(&targets->shape);
    if (!fits && targets->shape.rank > 0)
        wf_graph_fail(g,
                      "the targets are %s, but the outputs call for %s; give them the same "
                      "dimensions, as with the last layer's option `to`, or with :rename",
                      wf_shape_text(&targets->shape).text, wf_shape_text(outputs).text);
    return fits || targets->shape.rank == 0;
}

static wf_value *real_mask(wf_graph *g, const wf_loss_spec *spec)
{
    wf_value *zero = wf_scalar(g, 0);
    return wf_sub(g, wf_scalar(g, 1), wf_eq(g, spec->mask, zero));
}

/* What is masked may be anything, such as NaN or -1. */
static wf_value *readable(wf_graph *g, wf_value *targets, const wf_loss_spec *spec)
{
    return spec->mask ? wf_where(g, spec->mask, targets, wf_scalar(g, 0)) : targets;
}

static wf_value *sum_over(wf_graph *g, wf_value *x, const wf_shape *dims)
{
    const wf_names names = wf_shape_names(dims);
    return dims->rank > 0 ? wf_sum(g, x, &names) : x;
}

/* A position is real if any of its features is. */
static wf_value *count_units(wf_graph *g, wf_value *mask, const wf_shape *rows,
                             const wf_shape *positions)
{
    if (!mask)
        return NULL;
    const wf_shape features = wf_shape_minus(&mask->shape, rows);
    const wf_names names = wf_shape_names(&features);
    wf_value *real = features.rank > 0 ? wf_max(g, mask, &names) : mask;
    return sum_over(g, wf_broadcast(g, real, rows), positions);
}

static wf_example_loss per_example(wf_graph *g, wf_value *terms, const wf_loss_spec *spec)
{
    if (!terms)
        return (wf_example_loss){0};
    const wf_shape within = wf_shape_without(&terms->shape, WF_NAMES(WF_BATCH));
    const wf_shape rows = wf_shape_without(&terms->shape, &spec->features);
    const wf_shape positions = wf_shape_without(&rows, WF_NAMES(WF_BATCH));
    if (spec->weights)
        terms = wf_mul(g, terms, spec->weights);
    if (!spec->mask) {
        const wf_names names = wf_shape_names(&positions);
        wf_value *sum = sum_over(g, terms, &within);
        return (wf_example_loss){names.count ? wf_div(g, sum, wf_size(g, terms, &names)) : sum};
    }
    wf_value *mask = real_mask(g, spec);
    wf_value *units = count_units(g, mask, &rows, &positions);
    wf_value *usual = wf_mean(g, units, NULL);
    wf_value *sum = sum_over(g, wf_mul(g, terms, mask), &within);
    return (wf_example_loss){wf_div(g, sum, wf_where(g, usual, usual, wf_scalar(g, 1))), units};
}

static bool check_outputs(wf_graph *g, const wf_value *outputs, const wf_value *targets,
                          const wf_loss_spec *spec)
{
    wf_error err = {0};
    if (!outputs || !targets)
        return false;
    if (wf_names_has(&spec->features, WF_BATCH))
        wf_graph_fail(g, "'%s' counts the examples, and cannot be their features", WF_BATCH);
    else if (!wf_shape_require_all(&outputs->shape, &spec->features, &err))
        wf_graph_reject(g, &err);
    return wf_graph_check(g, &err);
}

static bool has_probabilities(const wf_value *labels, const wf_loss_spec *spec)
{
    return wf_shape_find(&labels->shape, spec->features.names[0]) >= 0;
}

/* The labels, ready to be read. */
static wf_value *check_labels(wf_graph *g, const wf_value *logits, wf_value *labels,
                              const wf_loss_spec *spec)
{
    if (!check_outputs(g, logits, labels, spec))
        return NULL;
    const wf_shape rows = wf_shape_without(&logits->shape, &spec->features);
    const bool soft = has_probabilities(labels, spec);
    if (!check_targets(g, soft ? &logits->shape : &rows, labels) || !check_spec(g, &rows, spec))
        return NULL;
    labels = readable(g, labels, spec);
    return soft ? labels : wf_broadcast(g, wf_cast(g, labels, WF_INT32), &rows);
}

wf_example_loss wf_nn_cross_entropy(wf_graph *g, wf_value *logits, wf_value *labels,
                                    double smoothing, const wf_loss_spec *spec)
{
    labels = check_labels(g, logits, labels, spec);
    if (!labels)
        return (wf_example_loss){0};
    if (!has_probabilities(labels, spec))
        return per_example(g,
                           wf_smoothed_cross_entropy(g, logits, labels, spec->features.names[0],
                                                     smoothing, WF_NO_LABEL),
                           spec);
    if (smoothing > 0)
        wf_graph_fail(g, "smoothing needs labels that are classes, and not probabilities");
    return per_example(g, wf_soft_cross_entropy(g, logits, labels, spec->features.names[0]), spec);
}

wf_value *wf_nn_label_fractions(wf_graph *g, wf_value *labels, const wf_loss_spec *spec)
{
    if (!labels || !wf_dtype_is_real(labels->dtype) || has_probabilities(labels, spec))
        return NULL;
    labels = readable(g, labels, spec);
    return wf_gt(g, labels, wf_floor(g, labels));
}

static wf_value *likeliest(wf_graph *g, wf_value *x, const wf_loss_spec *spec)
{
    wf_value *best = wf_top_k(g, x, spec->features.names[0], (wf_dim){"the_best", 1});
    return wf_reshape(g, best, WF_NAMES("the_best"), WF_SCALAR);
}

wf_example_loss wf_nn_accuracy(wf_graph *g, wf_value *logits, wf_value *labels,
                               const wf_loss_spec *spec)
{
    labels = check_labels(g, logits, labels, spec);
    if (labels && has_probabilities(labels, spec))
        labels = likeliest(g, labels, spec);
    return per_example(g, wf_eq(g, likeliest(g, logits, spec), labels), spec);
}

static wf_value *check_values(wf_graph *g, const wf_value *outputs, wf_value *targets,
                              const wf_loss_spec *spec)
{
    if (!check_outputs(g, outputs, targets, spec) || !check_targets(g, &outputs->shape, targets) ||
        !check_spec(g, &outputs->shape, spec))
        return NULL;
    return wf_cast(g, readable(g, targets, spec), outputs->dtype);
}

wf_example_loss wf_nn_squared_error(wf_graph *g, wf_value *means, wf_value *targets,
                                    double variance, const wf_loss_spec *spec)
{
    targets = check_values(g, means, targets, spec);
    return per_example(g, wf_normal_loss(g, means, targets, variance), spec);
}

wf_example_loss wf_nn_bernoulli_loss(wf_graph *g, wf_value *logits, wf_value *targets,
                                     const wf_loss_spec *spec)
{
    targets = check_values(g, logits, targets, spec);
    return per_example(g, wf_bernoulli_loss(g, logits, targets), spec);
}
