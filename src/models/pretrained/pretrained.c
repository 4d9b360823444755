#include "src/models/pretrained/pretrained.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/data/dataset.h"
#include "src/engine/shelf.h"
#include "src/graph/variables.h"
#include "src/models/expert_layers.h"
#include "src/models/placing.h"
#include "src/models/pretrained/hub.h"
#include "src/models/pretrained/parts.h"
#include "src/models/pretrained/span_head.h"
#include "src/models/pretrained/upcycle.h"

/* All that decides a program. */
typedef struct {
    int64_t head;
    int64_t rows;
    int64_t length;
    int64_t picks;
    int64_t masked;
    int64_t segmented;
    int64_t start_n_top;
} call_form;

struct wf_pretrained {
    wf_model_folder folder;
    wf_engine *engine;
    wf_vocab *vocab; /* once it has been asked for */
    wf_shelf programs;
};

/* Graphs */

static wf_value *ids_input(wf_graph *g, const char *name, int64_t rows, wf_dim along)
{
    return wf_input(g, name, WF_INT32, WF_SHAPE({WF_BATCH, rows}, along));
}

static wf_forward begin_forward(const wf_pretrained *model, wf_graph *g, const call_form *form,
                                wf_expert_layers *experts)
{
    *experts = (wf_expert_layers){g, model->folder.experts};
    const wf_dim length = {WF_LENGTH, form->length};
    return (wf_forward){
        .g = g,
        .sizes = &model->folder.sizes,
        .tokens = ids_input(g, "tokens", form->rows, length),
        .mask = form->masked ? ids_input(g, "mask", form->rows, length) : NULL,
        .segments = form->segmented ? ids_input(g, "segments", form->rows, length) : NULL,
        .experts = experts->config ? experts : NULL,
    };
}

static wf_value *build_head(const wf_pretrained *model, wf_graph *g, const call_form *form)
{
    wf_expert_layers experts;
    const wf_forward f = begin_forward(model, g, form, &experts);
    const wf_architecture *architecture = model->folder.architecture;
    const wf_head head = (wf_head)form->head;
    if (form->start_n_top > 0)
        return wf_span_scores(
            architecture, &f, architecture->body(&f),
            ids_input(g, "allowed", form->rows, (wf_dim){WF_LENGTH, form->length}),
            form->start_n_top);
    if (form->picks == 0)
        return wf_architecture_head(architecture, &f, head, architecture->body(&f));
    wf_value *picks = ids_input(g, "picks", form->rows, (wf_dim){"pick", form->picks});
    wf_value *x = head == WF_HEAD_MASKED_LM && architecture->guess
                      ? architecture->guess(&f, picks)
                      : wf_gather_early(g, architecture->body(&f), picks, WF_LENGTH);
    return wf_architecture_head(architecture, &f, head, x);
}

wf_graph *wf_pretrained_decoding_graph(const wf_pretrained *model, wf_error *err)
{
    if (!wf_model_folder_require(&model->folder, WF_HEAD_NEXT_TOKEN, err))
        return NULL;
    wf_graph *g = wf_graph_new(WF_FLOAT32, err);
    if (!g)
        return NULL;
    const call_form form = {WF_HEAD_NEXT_TOKEN, 1, model->folder.sizes.positions};
    wf_graph_export(g, "logits", build_head(model, g, &form));
    if (wf_graph_check(g, err))
        return g;
    wf_graph_free(g);
    return NULL;
}

/* Opening */

/* Sets `outputs` to all the heads that the folder has, on one token. Returns how many. */
static int build_all_heads(const wf_pretrained *model, wf_graph *g, wf_value **outputs)
{
    int count = 0;
    for (wf_head head = WF_HEAD_HIDDEN; head < WF_HEAD_COUNT; head++) {
        const call_form form = {head, 1, 1, .picks = head == WF_HEAD_MASKED_LM, .segmented = true};
        if (model->folder.has[head])
            outputs[count++] = build_head(model, g, &form);
    }
    return count;
}

/* The tokens' table is the largest weight, so it too is shared. */
static bool choose_sharding(wf_sharding *sharding, const wf_graph *g, const char *mesh,
                            const char *layout, wf_error *err)
{
    if (mesh || layout)
        return wf_split_as_given(sharding, g, mesh, layout, WF_MAX_DEVICES, err);
    if (wf_split_layers(sharding, g))
        sharding->rules[sharding->rule_count++] = (wf_rule){"vocab", sharding->mesh.dims[0].name};
    return true;
}

/* Loading a program that reads every weight checks the layout, and makes their places. */
static bool make_engine(wf_pretrained *model, wf_graph *g, const char *mesh, const char *layout,
                        wf_error *err)
{
    wf_value *outputs[WF_HEAD_COUNT];
    const int count = build_all_heads(model, g, outputs);
    wf_sharding sharding = {0};
    if (!wf_graph_check(g, err) || !wf_model_folder_check(&model->folder, g, err) ||
        !choose_sharding(&sharding, g, mesh, layout, err))
        return false;
    model->engine = wf_engine_new(&sharding, 1, err);
    wf_executable *program =
        model->engine ? wf_engine_load(model->engine, &(wf_request){g, outputs, count}, err) : NULL;
    const bool ok = program != NULL;
    wf_executable_free(program);
    return ok;
}

/* As a run with the seed 0 would start it. */
static bool draw(wf_engine *engine, const wf_graph *g, const char *variable, wf_error *err)
{
    wf_value *start = wf_graph_variable(g, variable)->node->inputs[0];
    wf_tensor *t = NULL;
    const bool ok = wf_evaluate(&(wf_request){g, &start, 1}, NULL, NULL, (wf_key){0}, &t, err) &&
                    wf_engine_set(engine, variable, t, err);
    wf_tensor_unref(t);
    return ok;
}

static bool draw_new(wf_pretrained *model, const wf_graph *g, wf_error *err)
{
    const char *name;
    bool ok = true;
    for (int i = 0; ok && (name = wf_engine_variable(model->engine, i)); i++)
        ok = !wf_model_folder_is_new(&model->folder, name) || draw(model->engine, g, name, err);
    return ok;
}

wf_pretrained *wf_pretrained_new(wf_model_folder *folder, wf_vocab *vocab, const char *mesh,
                                 const char *layout, wf_error *err)
{
    wf_pretrained *model = wf_alloc_array(1, sizeof *model, err);
    if (!model) {
        wf_vocab_free(vocab);
        wf_model_folder_clear(folder);
        return NULL;
    }
    *model = (wf_pretrained){*folder, .vocab = vocab};
    *folder = (wf_model_folder){0};
    wf_graph *g = wf_graph_new(WF_FLOAT32, err);
    const bool ok = g && make_engine(model, g, mesh, layout, err) &&
                    wf_model_folder_read_all(&model->folder, model->engine, NULL, err) &&
                    draw_new(model, g, err);
    wf_graph_free(g);
    wf_bundle_clear(&model->folder.held);
    if (ok)
        return model;
    wf_pretrained_free(model);
    return NULL;
}

wf_pretrained *wf_pretrained_open(const char *name, const char *mesh, const char *layout,
                                  wf_error *err)
{
    wf_model_folder folder = {0};
    if (wf_model_folder_open(&folder, name, err))
        return wf_pretrained_new(&folder, NULL, mesh, layout, err);
    wf_model_folder_clear(&folder);
    return NULL;
}

bool wf_pretrained_weights(const wf_pretrained *model, wf_bundle *weights, wf_error *err)
{
    const char *name;
    bool ok = true;
    for (int i = 0; ok && (name = wf_engine_variable(model->engine, i)); i++) {
        wf_tensor *t = wf_engine_get(model->engine, name, err);
        ok = t && wf_bundle_put(weights, name, t, err);
        wf_tensor_unref(t);
    }
    return ok;
}

/* One that is still in its folder reads that again, so that a run need not keep its weights. */
static bool copy_source(const wf_pretrained *model, wf_model_folder *folder, wf_vocab **vocab,
                        wf_error *err)
{
    const wf_model_folder *own = &model->folder;
    if (wf_weight_files_are_current(&own->weights))
        return wf_model_folder_open(folder, own->name, err);
    wf_bundle weights = {0};
    wf_bundle files = {0};
    bool ok = wf_pretrained_weights(model, &weights, err) &&
              wf_model_folder_hold(folder, own->name, own->config, &weights, err);
    if (ok && !model->vocab && own->path)
        *vocab = wf_vocab_open(own->path, &(wf_error){0});
    if (ok && model->vocab) {
        *vocab = wf_vocab_save(model->vocab, &files, err) ? wf_vocab_load(&files, err) : NULL;
        ok = *vocab != NULL;
    }
    wf_bundle_clear(&files);
    wf_bundle_clear(&weights);
    return ok;
}

wf_pretrained *wf_pretrained_upcycle(const wf_pretrained *model, const wf_config *experts,
                                     const char *mesh, const char *layout, wf_error *err)
{
    wf_model_folder folder = {0};
    wf_vocab *vocab = NULL;
    if (wf_upcycling_check(experts, model->folder.sizes.layers, err) &&
        copy_source(model, &folder, &vocab, err) &&
        ((!model->folder.experts && !folder.experts) ||
         wf_fail(err, "%s has experts already; upcycle the dense model", folder.name))) {
        folder.experts = wf_config_copy(experts, err);
        if (folder.experts)
            return wf_pretrained_new(&folder, vocab, mesh, layout, err);
    }
    wf_vocab_free(vocab);
    wf_model_folder_clear(&folder);
    return NULL;
}

void wf_pretrained_free(wf_pretrained *model)
{
    if (!model)
        return;
    wf_engine_free(model->engine);
    wf_vocab_free(model->vocab);
    wf_model_folder_clear(&model->folder);
    free(model);
}

const wf_model_folder *wf_pretrained_folder(const wf_pretrained *model)
{
    return &model->folder;
}

wf_engine *wf_pretrained_engine(const wf_pretrained *model)
{
    return model->engine;
}

const wf_vocab *wf_pretrained_vocab(wf_pretrained *model, wf_error *err)
{
    if (!model->vocab && !model->folder.path) {
        wf_error_set(err, WF_FAILED, "%s has no tokenizer", model->folder.name);
        return NULL;
    }
    if (!model->vocab)
        model->vocab = wf_vocab_open(model->folder.path, err);
    if (!model->vocab && !wf_folder_has_tokenizer(model->folder.path))
        wf_hub_advise(model->folder.name, err);
    return model->vocab;
}

int64_t wf_pretrained_parameters(const wf_pretrained *model)
{
    int64_t count = 0;
    for (int i = 0; wf_engine_variable(model->engine, i); i++)
        count += wf_shape_count(wf_engine_shape(model->engine, i));
    return count;
}

void wf_pretrained_describe(const wf_pretrained *model, wf_text *text)
{
    enum { SHOWN_LABELS = 8 };
    const wf_model_folder *folder = &model->folder;
    const wf_model_sizes *sizes = &folder->sizes;
    wf_text_add(text, "%s: %s with %s parameters\n", folder->name, folder->architecture->title,
                wf_format_count(wf_pretrained_parameters(model)).text);
    wf_text_add(text,
                "  %" PRId64 " layers, d_model %" PRId64 ", heads %" PRId64 ", d_ff %" PRId64
                ", vocab %" PRId64 ", length %s %" PRId64 "\n",
                sizes->layers, sizes->width, sizes->heads, sizes->d_ff, sizes->vocab,
                folder->architecture->relative ? "usually" : "up to", sizes->positions);
    if (folder->experts)
        wf_upcycling_describe(folder->experts, sizes->layers, text);
    wf_text_add(text, "  gives %s", wf_model_folder_heads(folder).text);
    const int64_t labels = folder->has[WF_HEAD_CLASSIFIER] ? sizes->labels : 0;
    for (int64_t i = 0; i < wf_min_i64(labels, SHOWN_LABELS); i++)
        wf_text_add(text, "%s%s", i == 0 ? "\n  labels " : ", ",
                    wf_model_folder_label(folder, i).text);
    if (labels > SHOWN_LABELS)
        wf_text_add(text, " and %" PRId64 " more", labels - SHOWN_LABELS);
    const wf_sharding *sharding = wf_engine_sharding(model->engine);
    if (wf_device_count(sharding) > 1)
        wf_text_add(text, "\n  mesh %s, layout %s", wf_mesh_phrase(sharding).text,
                    wf_layout_phrase(sharding).text);
}

/* Calling */

static bool check_range(const char *what, const int32_t *values, int64_t count, int64_t limit,
                        wf_error *err)
{
    for (int64_t i = 0; values && i < count; i++)
        if (values[i] < 0 || values[i] >= limit)
            return wf_fail(err, "found the %s %" PRId32 ", but here they are from 0 to %" PRId64,
                           what, values[i], limit - 1);
    return true;
}

static bool check_batch(const wf_model_folder *folder, wf_head head, const wf_token_batch *batch,
                        wf_error *err)
{
    const wf_model_sizes *sizes = &folder->sizes;
    const int64_t count = batch->rows * batch->length;
    if (count == 0)
        return wf_fail(err, "the input has no tokens");
    if (batch->picks && (head == WF_HEAD_POOLED || head == WF_HEAD_NEXT_SENTENCE ||
                         head == WF_HEAD_NO_ANSWER || head == WF_HEAD_CLASSIFIER))
        return wf_fail(err, "the head '%s' has no positions to pick from", wf_head_name(head));
    for (int64_t i = 0; batch->mask && !folder->architecture->relative && i < count; i++)
        if (i % batch->length > 0 && batch->mask[i] && !batch->mask[i - 1])
            return wf_fail(err, "the mask has a token after padding; put the padding last");
    return check_range("token id", batch->ids, count, sizes->vocab, err) &&
           check_range("segment", sizes->segments ? batch->segments : NULL, count, sizes->segments,
                       err) &&
           check_range("position", batch->picks, batch->rows * batch->pick_count, batch->length,
                       err);
}

static const wf_executable *program_for(wf_pretrained *model, const call_form *form, wf_error *err)
{
    const wf_shelf_key key = {{form->head, form->rows, form->length, form->picks, form->masked,
                               form->segmented, form->start_n_top}};
    const wf_executable *program = wf_shelf_find(&model->programs, &key);
    wf_graph *g = program ? NULL : wf_graph_new(WF_FLOAT32, err);
    if (g) {
        wf_value *output = build_head(model, g, form);
        program =
            wf_shelf_load(&model->programs, model->engine, &key, &(wf_request){g, &output, 1}, err);
    }
    wf_graph_free(g);
    return program;
}

static bool feed(wf_bundle *feeds, const char *name, const int32_t *values, int64_t rows,
                 wf_dim along, wf_error *err)
{
    if (!values)
        return true;
    wf_tensor *t = wf_tensor_new(WF_INT32, WF_SHAPE({WF_BATCH, rows}, along), values, err);
    const bool ok = t && wf_bundle_put(feeds, name, t, err);
    wf_tensor_unref(t);
    return ok;
}

bool wf_token_batch_feed(const wf_token_batch *batch, wf_bundle *feeds, wf_error *err)
{
    const wf_dim length = {WF_LENGTH, batch->length};
    const wf_dim pick = {"pick", batch->pick_count};
    return feed(feeds, "tokens", batch->ids, batch->rows, length, err) &&
           feed(feeds, "mask", batch->mask, batch->rows, length, err) &&
           feed(feeds, "segments", batch->segments, batch->rows, length, err) &&
           feed(feeds, "allowed", batch->allowed, batch->rows, length, err) &&
           feed(feeds, "picks", batch->picks, batch->rows, pick, err);
}

wf_tensor *wf_pretrained_logits(wf_pretrained *model, wf_head head, const wf_token_batch *batch,
                                wf_error *err)
{
    const call_form form = {
        .head = head,
        .rows = batch->rows,
        .length = batch->length,
        .picks = batch->picks ? batch->pick_count : 0,
        .masked = batch->mask != NULL,
        .segmented = batch->segments != NULL,
        .start_n_top = batch->start_n_top,
    };
    if (!wf_model_folder_require(&model->folder, head, err) ||
        !check_batch(&model->folder, head, batch, err))
        return NULL;
    const wf_executable *program = program_for(model, &form, err);
    wf_bundle feeds = {0};
    wf_tensor *result = NULL;
    const bool ok = program && wf_token_batch_feed(batch, &feeds, err) &&
                    wf_engine_call(model->engine, program, &feeds, (wf_key){0}, &result, err);
    wf_bundle_clear(&feeds);
    return ok ? result : NULL;
}
