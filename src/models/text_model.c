#include "src/models/text_model.h"

#include "src/models/placing.h"
#include "src/models/saved.h"

bool wf_text_model_open(wf_text_model *model, const wf_recipe *recipe, wf_error *err)
{
    model->graph = wf_saved_graph(recipe, false, err);
    model->vocab = model->graph ? wf_vocab_load(&recipe->tensors, err) : NULL;
    return model->vocab != NULL;
}

bool wf_text_model_place(wf_text_model *model, const wf_recipe *recipe, const wf_bundle *checkpoint,
                         const char *mesh, const char *layout, int64_t searches, wf_error *err)
{
    model->engine = wf_place_model(model->graph, recipe, checkpoint, mesh, layout, searches, err);
    return model->engine != NULL;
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
