/* The weights that a text model starts from, and those that its run leaves. */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/data/fields.h"
#include "src/graph/variables.h"
#include "src/models/pretrained/upcycle.h"
#include "src/models/programs.h"
#include "src/models/saved.h"
#include "src/models/train.h"
#include "src/models/tuning/origin.h"

static json_t *origin_of(const wf_recipe *recipe)
{
    return json_object_get(recipe->options, WF_ORIGIN_OPTION);
}

static const char *text_at(const json_t *origin, const char *key)
{
    const char *text = json_string_value(json_object_get(origin, key));
    return text ? text : "";
}

static bool has_weights(const wf_bundle *tensors)
{
    for (int64_t i = 0; i < tensors->count; i++)
        if (wf_starts_with(tensors->items[i].name, WF_ORIGIN_WEIGHTS))
            return true;
    return false;
}

/* The checkpoint: among the tensors if they have it, and else in its folder. */
static bool open_source(wf_model_folder *source, const json_t *origin, const wf_bundle *tensors,
                        wf_error *err)
{
    if (!has_weights(tensors)) {
        const char *path = text_at(origin, "path"); /* Another machine has its cache elsewhere. */
        return wf_model_folder_open(source,
                                    access(path, F_OK) == 0 ? path : text_at(origin, "name"), err);
    }
    wf_bundle weights = {0};
    bool ok = true;
    for (const wf_named_tensor *t = tensors->items; ok && t < tensors->items + tensors->count; t++)
        if (wf_starts_with(t->name, WF_ORIGIN_WEIGHTS))
            ok = wf_bundle_put(&weights, t->name + strlen(WF_ORIGIN_WEIGHTS), t->tensor, err);
    ok = ok && wf_model_folder_hold(source, text_at(origin, "name"),
                                    json_object_get(origin, "file"), &weights, err);
    wf_bundle_clear(&weights);
    return ok;
}

/* Choosing what is taken */

typedef enum { UNUSED, KEPT, MISSING, PASSED_OVER } head_fate;

typedef struct {
    wf_recipe *recipe;
    const wf_config *config;
    wf_model_folder source;
    json_t *taken;
    head_fate fates[WF_HEAD_COUNT];
    bool has_own_head; /* one of the objective's, which no checkpoint has */
} choice;

static head_fate fate_of(const choice *c, wf_head head)
{
    if (!c->source.has[head])
        return MISSING;
    if (head == WF_HEAD_HIDDEN || head == WF_HEAD_POOLED ||
        wf_config_is(c->config, "init_heads", "keep"))
        return KEPT;
    const bool of_a_task = head == WF_HEAD_SPAN || head == WF_HEAD_CLASSIFIER;
    return of_a_task || wf_config_is(c->config, "init_heads", "fresh") ? PASSED_OVER : KEPT;
}

static bool consider(choice *c, const wf_value *variable, wf_error *err)
{
    const char *name = wf_value_name(variable);
    wf_stored_place place;
    if (!wf_architecture_place(c->source.architecture, name, &variable->shape, &place)) {
        c->has_own_head |= wf_value_is_trainable(variable);
        return true;
    }
    if (wf_model_folder_is_new(&c->source, name))
        return true;
    const wf_head head = place.layer->head;
    c->fates[head] = fate_of(c, head);
    if (c->fates[head] != KEPT)
        return true;
    if (!wf_model_folder_check_variable(&c->source, variable, err)) {
        if (head != WF_HEAD_HIDDEN && head != WF_HEAD_POOLED)
            wf_error_append(err, "; init_heads=fresh makes a new head");
        return false;
    }
    const wf_phrase source = wf_model_folder_source(&c->source, name);
    wf_tensor *held = wf_bundle_get(&c->source.held, source.text);
    return (json_array_append_new(c->taken, json_string(name)) == 0 ||
            wf_fail(err, "out of memory")) &&
           (!held ||
            wf_bundle_put(&c->recipe->tensors, wf_origin_name(source.text).text, held, err));
}

static wf_phrase heads_that_are(const choice *c, head_fate fate)
{
    wf_phrase list = {""};
    for (wf_head head = WF_HEAD_POOLED; head < WF_HEAD_COUNT; head++)
        if (c->fates[head] == fate)
            list = wf_format("%s%s%s", list.text, *list.text ? ", " : "", wf_head_name(head));
    return list;
}

static void report(const choice *c, const wf_watcher *watcher)
{
    const wf_phrase kept = heads_that_are(c, KEPT);
    const wf_phrase missing = heads_that_are(c, MISSING);
    const wf_phrase passed = heads_that_are(c, PASSED_OVER);
    wf_text text = {0};
    wf_text_add(&text, "starting from %s: its %s layers%s%s",
                wf_config_string(c->config, "init_checkpoint"), c->source.architecture->title,
                *kept.text ? ", and its heads " : "", kept.text);
    if (*missing.text)
        wf_text_add(&text, "; new, as it has none: %s", missing.text);
    if (*passed.text)
        wf_text_add(&text, "; new, in place of its own, which init_heads=keep keeps: %s",
                    passed.text);
    if (c->has_own_head)
        wf_text_add(&text, "; the heads of %s are new", wf_config_name(c->config));
    wf_watcher_note(watcher, false, "%s", wf_text_string(&text));
    wf_text_clear(&text);
}

static bool keep_digest(const choice *c, wf_error *err)
{
    wf_phrase digest =
        wf_format("xxh3:%016" PRIx64, wf_digest_of_tensors(&c->recipe->tensors, WF_ORIGIN_WEIGHTS));
    return (!c->source.path || wf_weight_files_digest(&c->source.weights, &digest, err)) &&
           (json_object_set_new(origin_of(c->recipe), "digest", json_string(digest.text)) == 0 ||
            wf_fail(err, "out of memory"));
}

bool wf_origin_keep(wf_recipe *recipe, const wf_config *config, const wf_watcher *watcher,
                    wf_error *err)
{
    const wf_bundle *tensors;
    const json_t *origin = wf_config_attached(config, &tensors);
    choice c = {recipe, config, .taken = json_array()};
    json_object_set(origin_of(recipe), "taken", c.taken);
    wf_graph *g = wf_saved_graph(recipe, true, err);
    wf_value_list variables = {0};
    bool ok = g && wf_model_variables(g, false, &variables, err) &&
              open_source(&c.source, origin, tensors, err);
    for (int64_t i = 0; ok && i < variables.count; i++)
        ok = consider(&c, variables.items[i], err);
    ok = ok && keep_digest(&c, err);
    if (ok)
        report(&c, watcher);
    free(variables.items);
    wf_graph_free(g);
    json_decref(c.taken);
    wf_model_folder_clear(&c.source);
    return ok;
}

/* Taking it */

static bool check_unchanged(const wf_model_folder *source, const json_t *origin, wf_error *err)
{
    wf_phrase digest;
    if (!wf_weight_files_digest(&source->weights, &digest, err))
        return false;
    const bool same_weights = wf_same(digest.text, text_at(origin, "digest"));
    if (same_weights && json_equal(source->config, json_object_get(origin, "file")))
        return true;
    return wf_fail(err,
                   "the %s in %s, which the run began from, %s changed since; put the original "
                   "back, or start a new run",
                   same_weights ? "config file" : "weights", source->path,
                   same_weights ? "has" : "have");
}

static bool reopen(wf_model_folder *source, const wf_recipe *recipe, wf_error *err)
{
    const json_t *origin = origin_of(recipe);
    if (open_source(source, origin, &recipe->tensors, err))
        return !source->path || check_unchanged(source, origin, err);
    wf_error_prefix(err, "the run began from %s, which is needed to compute its first step",
                    text_at(origin, "name"));
    return false;
}

static const char *taken_at(const wf_recipe *recipe, size_t index)
{
    return json_string_value(json_array_get(json_object_get(origin_of(recipe), "taken"), index));
}

bool wf_origin_gives(const void *recipe, const char *name)
{
    for (size_t i = 0; taken_at(recipe, i); i++)
        if (wf_same(taken_at(recipe, i), name))
            return true;
    return false;
}

bool wf_origin_give(const wf_recipe *recipe, wf_engine *engine, wf_error *err)
{
    if (!taken_at(recipe, 0))
        return true;
    int count = 0;
    while (wf_engine_variable(engine, count))
        count++;
    bool *wanted = wf_alloc_array(count, sizeof *wanted, err);
    for (int i = 0; wanted && i < count; i++)
        wanted[i] = wf_origin_gives(recipe, wf_engine_variable(engine, i));
    wf_model_folder source = {0};
    const bool ok = wanted && reopen(&source, recipe, err) &&
                    wf_model_folder_read_all(&source, engine, wanted, err);
    wf_model_folder_clear(&source);
    free(wanted);
    return ok;
}

bool wf_origin_pack(const wf_recipe *recipe, wf_bundle *tensors, wf_error *err)
{
    if (!taken_at(recipe, 0) || has_weights(&recipe->tensors) ||
        wf_recipe_step(recipe, WF_FORK_STEP) > 0)
        return true;
    wf_model_folder source = {0};
    wf_graph *g = wf_saved_graph(recipe, true, err);
    bool ok = g && reopen(&source, recipe, err);
    for (size_t i = 0; ok && taken_at(recipe, i); i++) {
        const wf_value *variable = wf_graph_variable(g, taken_at(recipe, i));
        wf_tensor *t = variable ? wf_model_folder_tensor(&source, variable, err) : NULL;
        ok = !variable ||
             (t && wf_bundle_put(tensors, wf_origin_name(taken_at(recipe, i)).text, t, err));
        wf_tensor_unref(t);
    }
    wf_graph_free(g);
    wf_model_folder_clear(&source);
    return ok;
}

/* Trained models */

/* What the checkpoint's file said of its heads is not true of the run's. */
static json_t *file_of_run(const wf_recipe *recipe, const wf_config *config, wf_error *err)
{
    static const char *const stale[] = {"architectures",   "id2label",     "label2id",
                                        "num_labels",      "problem_type", "_name_or_path",
                                        "finetuning_task", "_num_labels"};
    const wf_text_objective *objective = wf_objective_of(config);
    if (!objective) {
        wf_error_set(err, WF_FAILED,
                     "the run's model is %s, and no BERT, DistilBERT, GPT-2 or XLNet",
                     recipe->model);
        return NULL;
    }
    json_t *file = wf_tuning_file(config, err);
    for (int i = 0; i < WF_COUNT(stale); i++)
        json_object_del(file, stale[i]);
    if (file && (!objective->describe || objective->describe(recipe, config, file, err)) &&
        wf_upcycling_write(config, file, err))
        return file;
    json_decref(file);
    return NULL;
}

/* State that only training has, such as XLNet's memory, is no part of the model. */
static bool model_weights(const wf_recipe *recipe, const wf_config *config,
                          const wf_bundle *checkpoint, wf_bundle *weights, wf_error *err)
{
    const wf_architecture *architecture = wf_tuning_sizes(config, &(wf_model_sizes){0}, err);
    wf_graph *g = architecture ? wf_saved_graph(recipe, true, err) : NULL;
    wf_bundle all = {0};
    bool ok = g && wf_train_weights(recipe, checkpoint, &all, err);
    for (int64_t i = 0; ok && i < all.count; i++) {
        const char *name = all.items[i].name;
        const wf_value *variable = wf_graph_variable(g, name);
        if (wf_value_is_trainable(variable) ||
            wf_architecture_place(architecture, name, &variable->shape, &(wf_stored_place){0}))
            ok = wf_bundle_put(weights, name, all.items[i].tensor, err);
    }
    wf_bundle_clear(&all);
    wf_graph_free(g);
    return ok;
}

bool wf_tuning_folder(wf_model_folder *folder, const char *name, const wf_recipe *recipe,
                      const wf_bundle *checkpoint, wf_error *err)
{
    wf_config *config = wf_train_config(recipe, err);
    json_t *file = config ? file_of_run(recipe, config, err) : NULL;
    wf_bundle weights = {0};
    const bool ok = file && model_weights(recipe, config, checkpoint, &weights, err) &&
                    wf_model_folder_hold(folder, name, file, &weights, err);
    wf_bundle_clear(&weights);
    json_decref(file);
    wf_config_free(config);
    return ok;
}

wf_pretrained *wf_tuning_model(const char *name, const wf_recipe *recipe,
                               const wf_bundle *checkpoint, const char *mesh, const char *layout,
                               wf_error *err)
{
    wf_model_folder folder = {0};
    wf_vocab *vocab = wf_tuning_folder(&folder, name, recipe, checkpoint, err)
                          ? wf_vocab_load(&recipe->tensors, err)
                          : NULL;
    wf_pretrained *model = vocab ? wf_pretrained_new(&folder, vocab, mesh, layout, err) : NULL;
    wf_model_folder_clear(&folder);
    return model;
}
