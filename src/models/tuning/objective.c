/* The objectives, and the graph that they share. */
#include "src/models/tuning/objective.h"

#include "src/models/expert_layers.h"
#include "src/models/freezing.h"
#include "src/models/pretrained/parts.h"
#include "src/models/tuning/origin.h"

static const wf_text_objective *const objectives[] = {
    &wf_answer_objective,      &wf_next_token_objective, &wf_masked_text_objective,
    &wf_permutation_objective, &wf_classify_objective,   &wf_effects_objective,
};

void wf_tuning_add_presets(wf_registry *presets)
{
    for (int i = 0; i < WF_COUNT(objectives); i++)
        for (const wf_preset *preset = objectives[i]->presets; preset->name; preset++)
            wf_registry_add_all(presets, preset, 1, sizeof *preset);
}

static bool can_learn(const wf_architecture *architecture, const wf_text_objective *objective)
{
    return (objective->head == WF_HEAD_HIDDEN || architecture->heads[objective->head]) &&
           (!objective->suits || objective->suits(architecture));
}

/* The first that the architecture can learn from the content and with the head. NULL and
 * WF_HEAD_HIDDEN stand for any. One that brings heads of its own is only had by asking. */
static const wf_text_objective *first_for(const wf_architecture *architecture, const char *content,
                                          wf_head head)
{
    for (int i = 0; i < WF_COUNT(objectives); i++)
        if (objectives[i]->head != WF_HEAD_HIDDEN && can_learn(architecture, objectives[i]) &&
            (!content || wf_same(objectives[i]->family.content, content)) &&
            (head == WF_HEAD_HIDDEN || objectives[i]->head == head))
            return objectives[i];
    return NULL;
}

const char *wf_tuning_preset(const wf_model_folder *model, const char *content, wf_error *err)
{
    const wf_architecture *architecture = model->architecture;
    const wf_text_objective *chosen = NULL;
    for (int head = WF_HEAD_COUNT - 1; !chosen && head >= 0; head--)
        if (model->has[head])
            chosen = first_for(architecture, content, (wf_head)head);
    if (chosen)
        return chosen->presets->name;
    wf_error_set(err, WF_BAD_USAGE,
                 "the data's kind is '%s', but %s learns only from these:", content,
                 architecture->title);
    for (int i = 0, listed = 0; i < WF_COUNT(objectives); i++)
        if (first_for(architecture, objectives[i]->family.content, WF_HEAD_HIDDEN) == objectives[i])
            wf_error_append(err, "%s %s", listed++ ? "," : "", objectives[i]->family.content);
    return NULL;
}

const wf_text_objective *wf_family_objective(const wf_family *family)
{
    return family->build == wf_tuning_build ? (const wf_text_objective *)family : NULL;
}

const wf_text_objective *wf_objective_of(const wf_config *config)
{
    return wf_family_objective(wf_config_preset(config)->family);
}

int64_t wf_tuning_length(const wf_config *config)
{
    return wf_config_integer(config, "length");
}

wf_value *wf_tuning_ids(const wf_tuning *t, const char *name)
{
    return wf_input(t->g, name, WF_INT32, WF_SHAPE(t->batch, t->length));
}

void wf_tuning_read_texts(wf_tuning *t)
{
    t->forward.tokens = wf_tuning_ids(t, "tokens");
    t->forward.mask = wf_tuning_ids(t, "mask");
    t->forward.segments = t->sizes.segments > 0 ? wf_tuning_ids(t, "segments") : NULL;
}

wf_value *wf_tuning_body(wf_tuning *t)
{
    wf_value *x = t->architecture->body(&t->forward);
    wf_graph_export(t->g, WF_PART_PREFIX "encoder", x);
    return x;
}

wf_value *wf_tuning_head(const wf_tuning *t, wf_head head, wf_value *x)
{
    return wf_architecture_head(t->architecture, &t->forward, head, x);
}

static void build(wf_graph *g, const wf_config *config, bool training,
                  wf_value *(*make_loss)(wf_tuning *t))
{
    wf_expert_layers experts = {g, config, training, .task_metric = "metric/task_loss"};
    wf_tuning t = {
        .g = g,
        .config = config,
        .training = training,
        .forward = {.g = g, .sizes = &t.sizes, .training = training, .experts = &experts},
        .batch = {WF_BATCH, wf_config_integer(config, "batch_size")},
        .length = {WF_LENGTH, wf_tuning_length(config)},
    };
    wf_error err;
    t.architecture = wf_tuning_sizes(config, &t.sizes, &err);
    if (!t.architecture) {
        wf_graph_fail(g, "%s", err.message);
        return;
    }
    wf_origin_specials(config, t.specials);
    wf_value *loss = make_loss(&t);
    if (training)
        wf_graph_export(g, "loss", loss ? wf_expert_loss(&experts, loss) : NULL);
    else
        wf_graph_export(g, "task_loss", loss);
}

void wf_tuning_build(wf_graph *g, const wf_config *config, bool training)
{
    build(g, config, training, wf_objective_of(config)->loss);
}

static wf_value *only_layers(wf_tuning *t)
{
    t->forward.tokens = wf_tuning_ids(t, "tokens");
    t->forward.mask = wf_tuning_ids(t, "mask");
    return wf_tuning_body(t);
}

wf_graph *wf_tuning_layers(const wf_config *config, wf_error *err)
{
    const bool wide = wf_config_is(config, "precision", "float64");
    wf_graph *g = wf_graph_new(wide ? WF_FLOAT64 : WF_FLOAT32, err);
    if (!g)
        return NULL;
    build(g, config, false, only_layers);
    wf_graph_scope(g, "");
    if (wf_graph_check(g, err))
        return g;
    wf_graph_free(g);
    return NULL;
}
