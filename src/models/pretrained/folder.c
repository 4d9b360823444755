#include "src/models/pretrained/folder.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/base/memory.h"
#include "src/base/system.h"
#include "src/data/encoding.h"
#include "src/data/fields.h"
#include "src/graph/build.h"
#include "src/models/pretrained/hub.h"
#include "src/models/pretrained/transfer.h"
#include "src/models/pretrained/upcycle.h"

/* Files */

/* Sets `path` to that of a file in the folder, and says whether there is one. */
static bool has_file(const wf_model_folder *folder, const char *name, wf_text *path)
{
    wf_text_clear(path);
    wf_text_add(path, "%s/%s", folder->path, name);
    return access(wf_text_string(path), F_OK) == 0;
}

static bool understand_config(wf_model_folder *folder, wf_error *err)
{
    if (!wf_upcycling_read(folder->config, &folder->experts, err))
        return false;
    folder->architecture = wf_architecture_read(folder->config, &folder->sizes, err);
    return folder->architecture &&
           (!folder->experts || wf_upcycling_check(folder->experts, folder->sizes.layers, err));
}

static bool read_config(wf_model_folder *folder, wf_text *path, wf_error *err)
{
    if (!has_file(folder, "config.json", path) && !has_file(folder, "bert_config.json", path)) {
        wf_error_set(err, WF_FAILED, "%s has no config.json or bert_config.json", folder->path);
        wf_hub_advise(folder->name, err);
        return false;
    }
    folder->config = wf_text_file_json(wf_text_string(path), err);
    if (!folder->config)
        return false;
    const bool ok = understand_config(folder, err);
    folder->stores_experts = folder->experts != NULL;
    if (!ok)
        wf_error_prefix(err, "%s", wf_text_string(path));
    return ok;
}

static bool explain_no_weights(const wf_model_folder *folder, wf_text *path, wf_error *err)
{
    static const char *const pickles[] = {"pytorch_model.bin", "pytorch_model.bin.index.json",
                                          "model.pt", "model.pth", "model.pkl"};
    wf_error_set(err, WF_FAILED, "%s has no " WF_MODEL_WEIGHTS, folder->path);
    for (int i = 0; i < WF_COUNT(pickles); i++) {
        if (!has_file(folder, pickles[i], path))
            continue;
        wf_error_append(err,
                        ", and weft refuses %s, since reading a pickle can run any code. If you "
                        "trust it, load it in transformers and call save_pretrained",
                        pickles[i]);
        break;
    }
    wf_hub_advise(folder->name, err);
    return false;
}

static bool open_weights(wf_model_folder *folder, wf_text *path, wf_error *err)
{
    return wf_weight_files_exist(folder->path)
               ? wf_weight_files_open(&folder->weights, folder->path, err)
               : explain_no_weights(folder, path, err);
}

/* Tensors */

static const wf_safetensor *find_as_named(const wf_model_folder *folder, const char *name)
{
    const wf_weight_file *file = wf_weight_files_find(&folder->weights, name);
    return file ? wf_safetensors_find(file->contents, name) : NULL;
}

static const wf_safetensor *find_either_way(const wf_model_folder *folder, const char *name)
{
    const wf_safetensor *t =
        find_as_named(folder, wf_format("%s%s", folder->architecture->prefix, name).text);
    return t ? t : find_as_named(folder, name);
}

/* Checkpoints that came from TensorFlow call a norm's parts gamma and beta. */
static const wf_safetensor *find_tensor(const wf_model_folder *folder, const wf_stored_layer *layer,
                                        const char *name)
{
    const wf_safetensor *t = find_either_way(folder, name);
    if (t || layer->kind != WF_STORED_NORM)
        return t;
    const char *part = strrchr(name, '.');
    return find_either_way(folder, wf_format("%.*s.%s", (int)(part - name), name,
                                             wf_same(part, ".weight") ? "gamma" : "beta")
                                       .text);
}

static wf_phrase sizes_text(const int64_t *sizes, int rank)
{
    wf_phrase text = {""};
    for (int d = 0; d < rank; d++)
        text = wf_format("%s%s%" PRId64, text.text, d > 0 ? ", " : "", sizes[d]);
    return wf_format("[%s]", text.text);
}

static const wf_safetensor *locate(const wf_model_folder *folder, const char *variable,
                                   const wf_shape *shape, wf_stored_place *place, wf_error *err)
{
    const wf_architecture *architecture = folder->architecture;
    if (!wf_architecture_place(architecture, variable, shape, place)) {
        wf_error_set(err, WF_FAILED, "%s has no weight '%s'", architecture->title, variable);
        return NULL;
    }
    const wf_safetensor *t = find_tensor(folder, place->layer, place->name.text);
    wf_phrase needed = sizes_text(place->shape, place->rank);
    if (place->experts > 0)
        needed = wf_format("[%" PRId64 ", %s", place->experts, needed.text + 1);
    if (!t)
        wf_error_set(err, WF_FAILED, "it lacks the tensor '%s%s' %s",
                     place->layer->outside ? "" : architecture->prefix, place->name.text,
                     needed.text);
    else if (!wf_same(sizes_text(t->shape, t->rank).text, needed.text))
        wf_error_set(err, WF_FAILED, "the tensor '%s' is %s, but the config makes it %s", t->name,
                     sizes_text(t->shape, t->rank).text, needed.text);
    else
        return t;
    wf_error_prefix(err, "%s", folder->weights.path);
    return NULL;
}

/* A config with too few layers would otherwise load, and compute something else. */
static bool check_depth(const wf_model_folder *folder, wf_error *err)
{
    const int64_t layers = folder->sizes.layers;
    for (const wf_stored_layer *layer = folder->architecture->names; layer->layer; layer++) {
        const wf_phrase name = wf_format("%s.weight", wf_numbered_name(layer->stored, layers).text);
        const wf_safetensor *t =
            strchr(layer->stored, '#') ? find_tensor(folder, layer, name.text) : NULL;
        if (t)
            return wf_fail(err,
                           "%s: it has the tensor '%s', but the config has only %" PRId64
                           " of its layers",
                           folder->weights.path, t->name, layers);
    }
    return true;
}

static wf_upcycled origin_of(const wf_model_folder *folder, const char *variable, wf_phrase *source)
{
    *source = wf_format("%s", variable);
    const bool has_it = folder->stores_experts || wf_bundle_get(&folder->held, variable);
    return has_it ? WF_UPCYCLED_NOT : wf_upcycled_origin(variable, source);
}

bool wf_model_folder_is_new(const wf_model_folder *folder, const char *variable)
{
    return origin_of(folder, variable, &(wf_phrase){0}) == WF_UPCYCLED_NEW;
}

wf_phrase wf_model_folder_source(const wf_model_folder *folder, const char *variable)
{
    wf_phrase source;
    origin_of(folder, variable, &source);
    return source;
}

/* What a variable is filled with, so many times over. */
typedef struct {
    wf_phrase name;
    wf_shape shape;
    int64_t copies;
} filling;

static filling filling_of(const wf_model_folder *folder, const char *variable,
                          const wf_shape *shape)
{
    filling f = {.shape = *shape, .copies = 1};
    if (origin_of(folder, variable, &f.name) == WF_UPCYCLED_COPY) {
        f.shape = wf_shape_without(shape, WF_NAMES(shape->dims[0].name));
        f.copies = shape->dims[0].size;
    }
    return f;
}

static wf_tensor *find_held(const wf_model_folder *folder, const char *variable,
                            const wf_shape *shape, wf_error *err)
{
    wf_tensor *t = wf_bundle_get(&folder->held, variable);
    if (!t)
        wf_error_set(err, WF_FAILED, "%s lacks the weight '%s'", folder->name, variable);
    else if (!wf_shape_equal(wf_tensor_shape(t), shape))
        wf_error_set(err, WF_FAILED, "the weight '%s' of %s is %s, but the config makes it %s",
                     variable, folder->name, wf_shape_text(wf_tensor_shape(t)).text,
                     wf_shape_text(shape).text);
    else
        return t;
    return NULL;
}

bool wf_model_folder_check_variable(const wf_model_folder *folder, const wf_value *variable,
                                    wf_error *err)
{
    if (wf_model_folder_is_new(folder, wf_value_name(variable)))
        return true;
    const filling f = filling_of(folder, wf_value_name(variable), &variable->shape);
    if (!folder->path)
        return find_held(folder, f.name.text, &f.shape, err) != NULL;
    wf_stored_place place;
    return locate(folder, f.name.text, &f.shape, &place, err) != NULL;
}

bool wf_model_folder_check(const wf_model_folder *folder, const wf_graph *g, wf_error *err)
{
    for (int id = 0; id < wf_graph_node_count(g); id++) {
        const wf_value *x = wf_graph_node(g, id)->outputs;
        if (wf_value_is_variable(x) && !wf_model_folder_check_variable(folder, x, err))
            return false;
    }
    return true;
}

static bool copy(const wf_model_folder *folder, const char *variable, const wf_shape *shape,
                 wf_transfer *t, wf_error *err)
{
    if (wf_interrupt_requested())
        return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
    const filling f = filling_of(folder, variable, shape);
    t->tensor = locate(folder, f.name.text, &f.shape, &t->place, err);
    if (!t->tensor)
        return false;
    const wf_weight_file *file = wf_weight_files_find(&folder->weights, t->tensor->name);
    t->file = file->contents;
    const bool ok = wf_transfer_run(t, f.copies, err);
    if (!ok)
        wf_error_prefix(err, "%s", file->path);
    return ok;
}

wf_tensor *wf_model_folder_tensor(const wf_model_folder *folder, const wf_value *variable,
                                  wf_error *err)
{
    wf_tensor *t = wf_tensor_new(WF_FLOAT32, &variable->shape, NULL, err);
    if (t && copy(folder, wf_value_name(variable), &variable->shape,
                  &(wf_transfer){.whole = wf_tensor_edit(t)}, err))
        return t;
    wf_tensor_unref(t);
    return NULL;
}

bool wf_model_folder_read(const wf_model_folder *folder, wf_engine *engine, int variable,
                          wf_error *err)
{
    const char *name = wf_engine_variable(engine, variable);
    const wf_shape *shape = wf_engine_shape(engine, variable);
    if (wf_model_folder_is_new(folder, name))
        return true;
    if (folder->path)
        return copy(folder, name, shape, &(wf_transfer){.engine = engine, .variable = variable},
                    err);
    const wf_dtype dtype = wf_engine_dtype(engine, variable);
    const filling f = filling_of(folder, name, shape);
    wf_tensor *held = find_held(folder, f.name.text, &f.shape, err);
    if (!held)
        return false;
    wf_tensor *t = wf_tensor_dtype(held) == dtype ? wf_tensor_ref(held)
                                                  : wf_tensor_arranged(held, dtype, &f.shape, err);
    for (int64_t i = 0; t && i < f.copies; i++)
        wf_engine_write(engine, variable, i * wf_tensor_count(t), wf_tensor_count(t),
                        wf_tensor_data(t));
    wf_tensor_unref(t);
    return t != NULL;
}

/* Heads */

/* Any tensor of its own will do, so that one which is missing is then named. */
static bool has_head(const wf_model_folder *folder, wf_head head)
{
    bool needs_weights = false;
    for (const wf_stored_layer *layer = folder->architecture->names; layer->layer; layer++) {
        if (layer->head != head)
            continue;
        if (find_tensor(folder, layer, wf_format("%s.weight", layer->stored).text) ||
            find_tensor(folder, layer, wf_format("%s.bias", layer->stored).text))
            return true;
        needs_weights = true;
    }
    return !needs_weights;
}

/* Such a model's "classifier" labels each token, and is no head that weft has. */
static bool labels_tokens(const wf_model_folder *folder)
{
    const char *made_as =
        json_string_value(json_array_get(json_object_get(folder->config, "architectures"), 0));
    return made_as && wf_ends_with(made_as, "ForTokenClassification");
}

static void find_heads(wf_model_folder *folder)
{
    folder->has[WF_HEAD_HIDDEN] = true;
    for (wf_head head = WF_HEAD_POOLED; head < WF_HEAD_COUNT; head++)
        folder->has[head] = folder->architecture->heads[head] && has_head(folder, head);
    if (labels_tokens(folder))
        folder->has[WF_HEAD_CLASSIFIER] = false;
    wf_stored_place place;
    const wf_safetensor *t =
        wf_architecture_place(folder->architecture, "classifier/weight", WF_SCALAR, &place)
            ? find_either_way(folder, place.name.text)
            : NULL;
    folder->sizes.labels = t && t->rank > 0 && t->shape[0] > 0 ? t->shape[0] : 2;
}

wf_phrase wf_model_folder_heads(const wf_model_folder *folder)
{
    wf_phrase list = {""};
    for (int head = WF_HEAD_COUNT - 1; head >= 0; head--)
        if (folder->has[head])
            list = wf_format("%s%s%s", list.text, *list.text ? ", " : "", wf_head_name(head));
    return list;
}

wf_head wf_model_folder_main_head(const wf_model_folder *folder)
{
    wf_head head = WF_HEAD_COUNT - 1;
    while (!folder->has[head])
        head--;
    return head;
}

bool wf_model_folder_require(const wf_model_folder *folder, wf_head head, wf_error *err)
{
    return folder->has[head] ||
           wf_fail(err, "%s has no head '%s', only %s; use a model that was trained for that",
                   folder->name, wf_head_name(head), wf_model_folder_heads(folder).text);
}

wf_phrase wf_model_folder_label(const wf_model_folder *folder, int64_t label)
{
    const char *name = json_string_value(json_object_get(
        json_object_get(folder->config, "id2label"), wf_format("%" PRId64, label).text));
    return name ? wf_format("%s", name) : wf_format("LABEL_%" PRId64, label);
}

bool wf_model_folder_open(wf_model_folder *folder, const char *name, wf_error *err)
{
    folder->name = wf_copy_string(name, err);
    folder->path = folder->name ? wf_hub_find(name, err) : NULL;
    wf_text path = {0};
    const bool ok = folder->path && read_config(folder, &path, err) &&
                    open_weights(folder, &path, err) && check_depth(folder, err);
    wf_text_clear(&path);
    if (ok)
        find_heads(folder);
    return ok;
}

static void find_held_heads(wf_model_folder *folder)
{
    const wf_architecture *architecture = folder->architecture;
    for (wf_head head = WF_HEAD_POOLED; head < WF_HEAD_COUNT; head++)
        folder->has[head] = architecture->heads[head] != NULL;
    for (const wf_stored_layer *layer = architecture->names; layer->layer; layer++)
        folder->has[layer->head] = layer->head == WF_HEAD_HIDDEN;
    folder->sizes.labels = 2;
    for (int64_t i = 0; i < folder->held.count; i++) {
        const wf_shape *shape = wf_tensor_shape(folder->held.items[i].tensor);
        wf_stored_place place;
        if (!wf_architecture_place(architecture, folder->held.items[i].name, shape, &place))
            continue;
        folder->has[place.layer->head] = true;
        if (place.layer->head == WF_HEAD_CLASSIFIER && wf_shape_find(shape, "label") >= 0)
            folder->sizes.labels = wf_shape_dim(shape, "label").size;
    }
}

bool wf_model_folder_hold(wf_model_folder *folder, const char *name, const json_t *config,
                          const wf_bundle *weights, wf_error *err)
{
    folder->config = json_deep_copy(config);
    folder->name = wf_copy_string(name, err);
    bool ok = folder->name && understand_config(folder, err);
    for (int64_t i = 0; ok && i < weights->count; i++)
        ok = wf_bundle_put(&folder->held, weights->items[i].name, weights->items[i].tensor, err);
    if (ok)
        find_held_heads(folder);
    return ok;
}

void wf_model_folder_clear(wf_model_folder *folder)
{
    wf_bundle_clear(&folder->held);
    wf_weight_files_clear(&folder->weights);
    wf_config_free(folder->experts);
    json_decref(folder->config);
    free(folder->path);
    free(folder->name);
    *folder = (wf_model_folder){0};
}
