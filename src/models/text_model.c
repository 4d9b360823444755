#include "src/models/text_model.h"

#include <stdlib.h>

#include "src/graph/build.h"
#include "src/models/arrange.h"
#include "src/models/programs.h"
#include "src/models/saved.h"

/* With fewer than this for each, devices would mostly wait for each other. */
enum { DEVICE_SEARCHES = 8 };

bool wf_text_model_open(wf_text_model *model, const wf_recipe *recipe, wf_error *err)
{
    model->graph = wf_saved_graph(recipe, false, err);
    model->vocab = model->graph ? wf_vocab_load(&recipe->tensors, err) : NULL;
    return model->vocab != NULL;
}

static bool choose_sharding(wf_sharding *sharding, const wf_recipe *recipe, int64_t searches,
                            wf_error *err)
{
    if (!wf_sharding_parse(sharding, recipe->mesh, recipe->layout, err))
        return false;
    for (int i = 0; i < sharding->rule_count; i++)
        if (!wf_same(sharding->rules[i].dim, WF_BATCH))
            return true;
    const int64_t devices = wf_max_i64(searches / DEVICE_SEARCHES, 1);
    return wf_arrange_batch(sharding, NULL, NULL, devices, NULL, err);
}

static bool check_rule(const wf_graph *g, const wf_rule *rule, wf_error *err)
{
    wf_suggestion suggestion = {.unknown = rule->dim};
    for (int id = 0; id < wf_graph_node_count(g); id++) {
        const wf_shape *shape = &wf_graph_node(g, id)->outputs->shape;
        if (wf_shape_find(shape, rule->dim) >= 0)
            return true;
        for (int i = 0; i < shape->rank; i++)
            wf_suggestion_offer(&suggestion, shape->dims[i].name);
    }
    wf_suggestion_fail(&suggestion, "dimension", err);
    wf_error_prefix(err, "the layout's rule %s:%s would have no effect", rule->dim, rule->axis);
    err->status = WF_BAD_USAGE;
    return false;
}

static bool set_weight(wf_engine *engine, const char *name, const wf_bundle *checkpoint,
                       wf_error *err)
{
    const wf_tensor *value = wf_bundle_get(checkpoint, name);
    if (!value)
        return wf_fail(err, "the checkpoint lacks the weight '%s'", name);
    return wf_engine_set(engine, name, value, err);
}

bool wf_text_model_place(wf_text_model *model, const wf_recipe *recipe, const wf_bundle *checkpoint,
                         const char *mesh, const char *layout, int64_t searches, wf_error *err)
{
    wf_sharding sharding;
    if (!(mesh || layout ? wf_arrange_batch(&sharding, mesh, layout, searches, NULL, err)
                         : choose_sharding(&sharding, recipe, searches, err)))
        return false;
    for (int i = 0; layout && i < sharding.rule_count; i++)
        if (!check_rule(model->graph, &sharding.rules[i], err))
            return false;
    model->engine = wf_engine_new(&sharding, 1, err);
    wf_value_list variables = {0};
    bool ok = model->engine && wf_model_variables(model->graph, false, &variables, err);
    for (int64_t i = 0; ok && i < variables.count; i++)
        ok = set_weight(model->engine, wf_value_name(variables.items[i]), checkpoint, err);
    free(variables.items);
    return ok;
}

void wf_text_model_clear(wf_text_model *model)
{
    wf_engine_free(model->engine);
    wf_vocab_free(model->vocab);
    wf_graph_free(model->graph);
    *model = (wf_text_model){0};
}

bool wf_train_decode(const wf_recipe *recipe, const wf_bundle *checkpoint, const char *input,
                     const char *options, wf_text *text, wf_error *err)
{
    wf_text_model model = {0};
    wf_decode_options given = {0};
    wf_decode_plan plan;
    wf_decoded decoded = {0};
    const bool ok =
        wf_decode_options_set(&given, options, err) && wf_text_model_open(&model, recipe, err) &&
        wf_plan_for_model(model.graph, model.vocab, &given, &plan, err) &&
        wf_text_model_place(&model, recipe, checkpoint, NULL, NULL, 1, err) &&
        wf_decode(&(wf_decoding){model.engine, model.graph, model.vocab, plan, &input, 1}, &decoded,
                  err);
    const wf_text *first = ok ? &decoded.outputs[0].items[0].text : &(wf_text){0};
    wf_text_add_bytes(text, wf_text_string(first), first->length);
    wf_decoded_clear(&decoded);
    wf_decode_options_clear(&given);
    wf_text_model_clear(&model);
    return ok;
}
