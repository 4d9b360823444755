#include "src/nn/causal.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>

#include "src/data/dataset.h"
#include "src/graph/layers.h"
#include "src/graph/losses.h"
#include "src/graph/op.h"
#include "src/nn/binary_scores.h"

wf_causal_spec wf_causal_defaults(wf_causal_kind kind)
{
    return (wf_causal_spec){.kind = kind,
                            .arms = 2,
                            .hidden = 200,
                            .deviation = 1,
                            .treatment_weight = 1,
                            .outcome_weight = 0.1,
                            .draws.gain = 1};
}

static bool check_spec(wf_graph *g, const wf_causal_spec *spec)
{
    wf_error err = {0};
    if (spec->kind == WF_DRAGON && spec->arms != 2)
        wf_graph_fail(g, "a dragon has 2 arms, but the treatment has %" PRId64 "; use a hydra",
                      spec->arms);
    else if (spec->arms < 2 || spec->arms > WF_MOST_HEAD_ARMS)
        wf_graph_fail(g, "the number of arms is %" PRId64 ", but must be from 2 to %d", spec->arms,
                      WF_MOST_HEAD_ARMS);
    else if (!isfinite(spec->mean) || !isfinite(spec->deviation) || spec->deviation <= 0)
        wf_graph_fail(g,
                      "the outcome's mean is %g and its deviation %g; both must be finite, and "
                      "the second above 0",
                      spec->mean, spec->deviation);
    else if (!isfinite(spec->treatment_weight + spec->outcome_weight) ||
             fmin(spec->treatment_weight, spec->outcome_weight) < 0)
        wf_graph_fail(g,
                      "the weights of the losses are %g and %g, but must be finite and at "
                      "least 0",
                      spec->treatment_weight, spec->outcome_weight);
    return wf_graph_check(g, &err);
}

/* Layers */

/* It reads all the dimensions but the batch. */
static wf_value *dense(wf_graph *g, const char *name, const char *part, wf_value *x,
                       const wf_shape *to, const wf_causal_spec *spec)
{
    if (!x)
        return NULL;
    const wf_shape features = wf_shape_without(&x->shape, WF_NAMES(WF_BATCH));
    const wf_names from = wf_shape_names(&features);
    wf_dense_spec layer = spec->draws;
    layer.from = &from;
    layer.to = to;
    layer.bias = true;
    return wf_nn_dense(g, wf_format("%s/%s", name, part).text, x, &layer);
}

static wf_value *outcome_layers(wf_graph *g, const char *name, const char *part, wf_value *x,
                                const wf_shape *to, const wf_causal_spec *spec)
{
    const wf_phrase own = wf_format("%s/%s", name, part);
    const wf_shape *units = WF_SHAPE({WF_HEAD_UNITS, spec->hidden});
    x = wf_relu(g, dense(g, own.text, "hidden1", x, units, spec));
    x = wf_relu(g, dense(g, own.text, "hidden2", x, units, spec));
    return dense(g, own.text, "out", x, to, spec);
}

wf_causal_logits wf_nn_causal_logits(wf_graph *g, const char *name, wf_value *features,
                                     const wf_causal_spec *spec)
{
    wf_causal_logits logits = {0};
    if (!features || !check_spec(g, spec))
        return logits;
    if (features->shape.rank < 2 || wf_shape_find(&features->shape, WF_BATCH) < 0) {
        wf_graph_fail(g,
                      "the features are %s, but need '%s' and a further dimension, as from stack",
                      wf_shape_text(&features->shape).text, WF_BATCH);
        return logits;
    }
    const wf_shape *arms = WF_SHAPE({WF_ARM, spec->arms});
    if (spec->kind == WF_DRAGON) {
        logits.g = dense(g, name, "g", features, WF_SCALAR, spec);
        wf_value *q0 = outcome_layers(g, name, "q0", features, WF_SCALAR, spec);
        wf_value *q1 = outcome_layers(g, name, "q1", features, WF_SCALAR, spec);
        logits.q = wf_move_last(g, wf_where(g, wf_range(g, arms->dims[0]), q1, q0), WF_ARM);
        return logits;
    }
    if (spec->kind == WF_HYDRA_MISSING) {
        logits.g_missing = dense(g, name, "g0", features, arms, spec);
        logits.observed = dense(g, name, "observed", features, WF_SCALAR, spec);
    }
    logits.g = dense(g, name, spec->kind == WF_HYDRA ? "g" : "g1", features, arms, spec);
    logits.q = outcome_layers(g, name, "q", features, arms, spec);
    return logits;
}

/* Losses and predictions */

typedef struct {
    wf_graph *g;
    const char *name;
    const wf_causal_spec *spec;
    wf_causal_head *head;
    wf_value *arm;      /* int32 */
    wf_value *observed; /* 0 or 1 */
    wf_value *all;      /* ones */
    wf_value *present;
} builder;

static void add(const builder *b, wf_causal_list *list, wf_phrase name, wf_value *value)
{
    assert(list->count < WF_COUNT(list->items));
    wf_error err = {0};
    const char *kept = wf_intern(name.text, &err);
    if (kept)
        list->items[list->count++] = (wf_export){kept, value};
    else
        wf_graph_reject(b->g, &err);
}

static void add_figure(const builder *b, const char *output, const char *figure, wf_value *value)
{
    add(b, &b->head->figures, wf_format("%s/%s", output, figure), value);
}

static void add_loss(const builder *b, const char *output, wf_value *terms, wf_value *rows,
                     double weight)
{
    terms = wf_mul(b->g, terms, rows);
    add_figure(b, output, "loss", terms);
    b->head->loss = wf_add(b->g, b->head->loss, wf_scale(b->g, terms, weight));
}

static void add_scores(const builder *b, const char *output, wf_value *chances, wf_value *targets,
                       wf_value *rows)
{
    rows = wf_mul(b->g, rows, b->present);
    if (!b->spec->training) {
        const wf_phrase name = wf_format("%s%s%s", b->name, *b->name ? "/" : "", output);
        wf_export_scores(b->g, name.text, &(wf_scored){WF_SCORE_CHANCES, chances, targets, rows});
        return;
    }
    const wf_binary_scores scores = wf_nn_binary_scores(b->g, chances, targets, rows);
    add_figure(b, output, "accuracy", scores.accuracy);
    add_figure(b, output, "precision", scores.precision);
    add_figure(b, output, "recall", scores.recall);
    add_figure(b, output, "auc", scores.auc);
}

static wf_value *of_arm(wf_graph *g, wf_value *x, int arm)
{
    return wf_reshape(g, wf_slice(g, x, WF_ARM, arm, 1), WF_NAMES(WF_ARM), WF_SCALAR);
}

static void add_binary(const builder *b, const char *output, wf_value *logits, wf_value *targets,
                       wf_value *rows, double weight)
{
    wf_value *chances = wf_sigmoid(b->g, logits);
    add(b, &b->head->predictions, wf_format("%s", output), chances);
    add_loss(b, output, wf_bernoulli_loss(b->g, logits, targets), rows, weight);
    add_scores(b, output, chances, targets, rows);
}

static void add_softmax(const builder *b, const char *output, wf_value *logits, wf_value *rows)
{
    wf_graph *g = b->g;
    wf_value *chances = wf_softmax(g, logits, WF_ARM);
    for (int arm = 0; arm < b->spec->arms; arm++)
        add(b, &b->head->predictions, wf_format("%s_%d", output, arm), of_arm(g, chances, arm));
    add_loss(b, output, wf_cross_entropy(g, logits, b->arm, WF_ARM), rows,
             b->spec->treatment_weight);
    if (b->spec->arms == 2)
        add_scores(b, output, of_arm(g, chances, 1), b->arm, rows);
}

static void add_outcomes(const builder *b, wf_value *q, wf_value *outcome)
{
    wf_graph *g = b->g;
    const wf_causal_spec *spec = b->spec;
    wf_value *targets = wf_scale(g, wf_offset(g, outcome, -spec->mean), 1 / spec->deviation);
    wf_value *factual = wf_gather(g, q, b->arm, WF_ARM);
    wf_value *terms = spec->real ? wf_normal_loss(g, factual, targets, WF_SQUARED_ERROR_VARIANCE)
                                 : wf_bernoulli_loss(g, factual, targets);
    wf_value *expected =
        spec->real ? wf_offset(g, wf_scale(g, q, spec->deviation), spec->mean) : wf_sigmoid(g, q);
    for (int arm = 0; arm < spec->arms; arm++) {
        const wf_phrase output = wf_format("q%d", arm);
        wf_value *rows = wf_mul(g, b->observed, wf_eq(g, b->arm, wf_scalar(g, arm)));
        wf_value *own = of_arm(g, expected, arm);
        add(b, &b->head->predictions, output, own);
        add_loss(b, output.text, terms, rows, spec->outcome_weight);
        if (!spec->real)
            add_scores(b, output.text, own, outcome, rows);
    }
}

static bool check_label(wf_graph *g, const char *what, const wf_value *label)
{
    const bool fits = label->shape.rank == 1 && wf_same(label->shape.dims[0].name, WF_BATCH);
    if (!fits)
        wf_graph_fail(g, "%s is %s, but must be one number for each example", what,
                      wf_shape_text(&label->shape).text);
    return fits;
}

static bool check_labels(wf_graph *g, const wf_causal_labels *labels, const wf_causal_spec *spec)
{
    if (spec->kind == WF_HYDRA_MISSING && spec->real && !labels->observed) {
        wf_graph_fail(g, "no value of a real outcome marks it as missing; give `observed`");
        return false;
    }
    return labels->treatment && labels->outcome &&
           check_label(g, "the treatment", labels->treatment) &&
           check_label(g, "the outcome", labels->outcome) &&
           (!labels->observed || check_label(g, "`observed`", labels->observed));
}

static wf_value *differs(wf_graph *g, wf_value *x, double value)
{
    return wf_offset(g, wf_neg(g, wf_eq(g, x, wf_scalar(g, value))), 1);
}

static wf_value *find_misread(const builder *b, wf_value *treatment, wf_value *outcome)
{
    wf_graph *g = b->g;
    wf_value *fraction = wf_abs(g, wf_sub(g, treatment, b->arm));
    if (b->spec->real)
        return fraction;
    wf_value *not_zero = differs(g, outcome, 0);
    return wf_add(g, fraction, wf_mul(g, not_zero, differs(g, outcome, 1)));
}

void wf_nn_causal_head(wf_graph *g, const char *name, const wf_causal_logits *logits,
                       const wf_causal_labels *labels, const wf_causal_spec *spec,
                       wf_causal_head *head)
{
    *head = (wf_causal_head){0};
    if (!logits->q || !check_spec(g, spec) || !check_labels(g, labels, spec))
        return;
    builder b = {g, name, spec, head, wf_cast(g, labels->treatment, WF_INT32)};
    wf_value *treatment = wf_cast(g, labels->treatment, wf_graph_real(g));
    wf_value *outcome = wf_cast(g, labels->outcome, wf_graph_real(g));
    b.all = wf_fill(g, wf_graph_real(g), &labels->treatment->shape, 1);
    b.observed = b.all;
    b.present = labels->present ? labels->present : b.all;
    head->loss = wf_scalar(g, 0);
    head->outcome = outcome;
    if (spec->kind == WF_HYDRA_MISSING) {
        b.observed = labels->observed ? differs(g, labels->observed, 0)
                                      : differs(g, outcome, WF_MISSING_OUTCOME);
        head->outcome =
            wf_where(g, b.observed, outcome, wf_scalar(g, spec->real ? NAN : WF_MISSING_OUTCOME));
        outcome = wf_where(g, b.observed, outcome, wf_scalar(g, 0));
        add_softmax(&b, "g0", logits->g_missing, differs(g, b.observed, 1));
        add_softmax(&b, "g1", logits->g, b.observed);
        add_binary(&b, "prob_y_obs", logits->observed, b.observed, b.all, 1);
    } else if (spec->kind == WF_HYDRA) {
        add_softmax(&b, "g", logits->g, b.all);
    } else {
        add_binary(&b, "g", logits->g, treatment, b.all, spec->treatment_weight);
    }
    add_outcomes(&b, logits->q, outcome);
    head->misread = find_misread(&b, treatment, outcome);
}
