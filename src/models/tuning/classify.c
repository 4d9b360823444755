/* Learning a class or a number for each text, or for each pair of texts. */
#include "src/models/tuning/classify.h"

#include <inttypes.h>

#include "src/graph/labels.h"
#include "src/nn/losses.h"
#include "src/nn/scores.h"

#define LABEL "label"

static wf_value *per_example(const wf_tuning *t, const char *name, wf_dtype dtype)
{
    return wf_input(t->g, name, dtype, WF_SHAPE(t->batch));
}

static wf_value *squared_error(const wf_tuning *t, wf_value *outputs)
{
    wf_value *guess = wf_sum(t->g, outputs, WF_NAMES(LABEL));
    wf_value *truth = per_example(t, "label", wf_graph_real(t->g));
    if (!t->training)
        wf_export_scores(t->g, "", &(wf_scored){WF_SCORE_NUMBERS, guess, truth});
    return wf_nn_squared_error(t->g, guess, truth, 0.5, &(wf_loss_spec){0}).loss;
}

/* Of two classes, the second is the one that precision and recall are about. */
static void export_scores(const wf_tuning *t, wf_value *logits, wf_value *truth)
{
    wf_graph *g = t->g;
    const bool binary = t->sizes.labels == 2;
    wf_value *guess = binary ? wf_slice(g, wf_softmax(g, logits, LABEL), LABEL, 1, 1)
                             : wf_top_k(g, logits, LABEL, (wf_dim){"best", 1});
    guess = wf_sum(g, wf_cast(g, guess, wf_graph_real(g)), WF_NAMES(binary ? LABEL : "best"));
    wf_export_scores(g, "",
                     &(wf_scored){binary ? WF_SCORE_CHANCES : WF_SCORE_CLASSES, guess, truth});
}

static wf_value *cross_entropy(const wf_tuning *t, wf_value *logits)
{
    const wf_loss_spec spec = {*WF_NAMES(LABEL)};
    wf_value *truth = per_example(t, "label", WF_INT32);
    if (t->training)
        wf_graph_export(t->g, "metric/accuracy", wf_nn_accuracy(t->g, logits, truth, &spec).loss);
    else
        export_scores(t, logits, truth);
    return wf_nn_cross_entropy(t->g, logits, truth, 0, &spec).loss;
}

static wf_value *loss(wf_tuning *t)
{
    t->sizes.labels = wf_config_integer(t->config, "num_labels");
    wf_tuning_read_texts(t);
    wf_value *logits = wf_tuning_head(t, WF_HEAD_CLASSIFIER, wf_tuning_body(t));
    wf_graph_export(t->g, "logits", logits);
    wf_graph_scope(t->g, "loss");
    wf_graph_export(t->g, "weight", per_example(t, "present", wf_graph_real(t->g)));
    return t->sizes.labels == 1 ? squared_error(t, logits) : cross_entropy(t, logits);
}

static bool describe(const wf_recipe *recipe, const wf_config *config, json_t *file, wf_error *err)
{
    const wf_labels *classes;
    if (!wf_classify_classes(recipe, config, &classes, err))
        return false;
    json_t *names = json_object();
    json_t *ids = json_object();
    for (int64_t i = 0; i < wf_config_integer(config, "num_labels"); i++) {
        const char *name = classes ? wf_labels_at(classes, i) : wf_columns_of(config).label;
        json_object_set_new(names, wf_format("%" PRId64, i).text, json_string(name));
        json_object_set_new(ids, name, json_integer(i));
    }
    json_t *members = json_pack("{sososs}", "id2label", names, "label2id", ids, "problem_type",
                                classes ? "single_label_classification" : "regression");
    return json_object_update_new(file, members) == 0 || wf_fail(err, "out of memory");
}

static const wf_preset presets[] = {
    {"classify", "Gives a text, or a pair, a class or a number: from init_checkpoint, or fresh.",
     &wf_classify_objective.family, WF_FINE_TUNING ", learning_rate=5e-5"},
    {0},
};

const wf_text_objective wf_classify_objective = {
    .family = {WF_TUNING_FAMILY_OF("classify", "examples"), .content = "labelled",
               .own_content = &wf_classify_content},
    .head = WF_HEAD_CLASSIFIER,
    .presets = presets,
    .loss = loss,
    .learn_vocab = wf_classify_learn_vocab,
    .describe = describe,
    .predict = wf_classify_predict,
};
