#include "src/models/traced.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/data/pictures/facts.h"
#include "src/data/tensors.h"
#include "src/graph/build.h"
#include "src/graph/copy.h"
#include "src/graph/labels.h"
#include "src/graph/save.h"
#include "src/models/content.h"
#include "src/models/picture_content.h"
#include "src/models/saved.h"
#include "src/models/text_settings.h"
#include "src/models/train.h"

/* What is attached to a config is {"graphs": as in a recipe, "settings": those that it was traced
 * under, and these two}, which are also options of a recipe. The first is a list of one text, so
 * that no listing of settings spells it out. */
#define LAYERS "layers"
#define DIGEST "network_digest"

/* The settings that a trace depends on. */
static const char *const fixed_settings[] = {
    "precision",    "length",      "vocabulary",     "vocab_size",
    "image_height", "image_width", "image_channels",
};

/* Building */

static bool check_fixed(const wf_config *config, const json_t *traced, wf_error *err)
{
    for (int i = 0; i < WF_COUNT(fixed_settings); i++) {
        const int index = wf_config_find(config, fixed_settings[i], &(wf_error){0});
        json_t *now = index >= 0 ? wf_config_value(config, index) : NULL;
        const bool same = !now || json_equal(now, json_object_get(traced, fixed_settings[i]));
        json_decref(now);
        if (!same)
            return wf_fail(
                err,
                "the network's function was traced with another %s, and is not stored; "
                "give %s=%s to train(net, data, {...}), where `init` can start it from a "
                "run's weights",
                fixed_settings[i], fixed_settings[i], wf_config_text(config, index).text);
    }
    return true;
}

static wf_graph *load_graph(const wf_config *config, bool training, wf_error *err)
{
    const wf_bundle *tensors;
    const json_t *attached = wf_config_attached(config, &tensors);
    if (!attached) {
        wf_error_set(err, WF_BAD_USAGE,
                     "a network has no layers of its own; write them with nn.model, and call "
                     "train(net, data)");
        return NULL;
    }
    if (!check_fixed(config, json_object_get(attached, "settings"), err))
        return NULL;
    const json_t *graphs = json_object_get(attached, "graphs");
    return wf_graph_load(json_object_get(graphs, wf_saved_graph_name(training)), tensors, err);
}

static void copy_exports(wf_graph *to, const wf_graph *from, int64_t batch)
{
    const wf_shape sizes = wf_sizes_with_renamed(from, *WF_SHAPE({WF_BATCH, batch}));
    wf_copy copy = {.from = from, .to = to, .sizes = &sizes};
    wf_copy_exports(&copy);
    wf_copy_finish(&copy);
}

static void build(wf_graph *g, const wf_config *config, bool training)
{
    wf_error err = {0};
    wf_graph *traced = load_graph(config, training, &err);
    if (!traced) {
        wf_graph_fail(g, "%s", err.message);
        return;
    }
    wf_form form;
    int64_t rows;
    if (wf_form_of_graph(traced, &form, &rows, &err))
        copy_exports(g, traced, wf_batch_rows(&form, wf_config_batch_size(config)));
    else
        wf_graph_fail(g, "%s", err.message);
    wf_graph_free(traced);
}

void wf_traced_advise(const wf_config *before, const wf_config *after, const wf_watcher *watcher)
{
    const wf_batch_size was = wf_config_batch_size(before);
    const wf_batch_size is = wf_config_batch_size(after);
    const bool resized = was.examples != is.examples || was.tokens != is.tokens;
    wf_graph *g = resized ? load_graph(after, true, &(wf_error){0}) : NULL;
    if (g && wf_graph_exported(g, WF_READ_BATCH_SIZE))
        wf_watcher_note(watcher, true,
                        "the network's function read the size of its batch. Dimensions follow the "
                        "new size, but any number that it computed from the old one stays");
    wf_graph_free(g);
}

/* A family for each content */

static int64_t one_unit(const wf_config *config)
{
    (void)config;
    return 1;
}

static int64_t window_length(const wf_config *config)
{
    return wf_config_integer(config, "length");
}

static bool suggest_image_size(const wf_dataset *data, const wf_config *config, json_t *values,
                               wf_error *err)
{
    const wf_frames size =
        wf_pictures_fit_side(wf_dataset_pictures(data), wf_config_integer(config, "image_height"),
                             wf_config_integer(config, "image_width"));
    const int64_t channels = wf_config_integer(config, "image_channels");
    if (channels == 2)
        return wf_fail(err, "image_channels is 2, but images are grey (1) or RGB (3)");
    return (json_object_set_new(values, "image_height", json_integer(size.height)) == 0 &&
            json_object_set_new(values, "image_width", json_integer(size.width)) == 0 &&
            json_object_set_new(values, "image_channels", json_integer(size.channels)) == 0) ||
           wf_fail(err, "out of memory");
}

static const wf_setting text_settings[] = {
    {"length", WF_SETTING_INTEGER, "64", "Tokens in an example.", 1, 1048576},
};

static const wf_setting image_settings[] = {
    {"image_height", WF_SETTING_INTEGER, "0",
     "Images are scaled and cropped to this; without it, to suit the width or the first image.", 0,
     16384},
    {"image_width", WF_SETTING_INTEGER, "0", "Likewise.", 0, 16384},
    {"image_channels", WF_SETTING_INTEGER, "0",
     "1 for grey, or 3 for RGB; without it, as in the first image.", 0, 3},
};

#define LISTED_BY "weft help network"

static const wf_family of_tensors = {
    .name = "network",
    .settings = &(const wf_settings){"model", .listed_by = LISTED_BY},
    .content = "tensors",
    .unit = "examples",
    .units_per_example = one_unit,
    .build = build,
};

static const wf_family of_text = {
    .name = "network",
    .settings = &(const wf_settings){"model", text_settings, WF_COUNT(text_settings)},
    .content = "text",
    .unit = "tokens",
    .units_per_example = window_length,
    .build = build,
};

static const wf_family of_images = {
    .name = "network",
    .settings = &(const wf_settings){"model", image_settings, WF_COUNT(image_settings)},
    .content = "images",
    .unit = "images",
    .units_per_example = one_unit,
    .build = build,
    .suggest = suggest_image_size,
};

#define TRAINING "optimizer=adam, learning_rate=0.003, eval_every=100,"

static const wf_preset presets[] = {
    {"network", "A network of your own, from nn.model, on tensors or a table.", &of_tensors,
     TRAINING "batch_size=64, eval_examples=2048"},
    {"text_network", "A network of your own, from nn.model, on windows of text.", &of_text,
     TRAINING "batch_size=32, eval_examples=256"},
    {"image_network", "A network of your own, from nn.model, on images.", &of_images,
     TRAINING "batch_size=64, eval_examples=2048"},
};

const wf_preset *wf_traced_preset(const char *name)
{
    for (int i = 0; name && i < WF_COUNT(presets); i++)
        if (wf_same(presets[i].name, name))
            return &presets[i];
    return NULL;
}

const wf_preset *wf_traced_preset_at(int index)
{
    return index < WF_COUNT(presets) ? &presets[index] : NULL;
}

wf_config *wf_traced_config(const char *content, wf_error *err)
{
    for (int i = 0; i < WF_COUNT(presets); i++)
        if (wf_same(presets[i].family->content, content))
            return wf_preset_config(presets[i].name, err);
    wf_error_set(err, WF_FAILED,
                 "a network of your own learns from tensors, a table, images or running text, but "
                 "this data holds %s",
                 content);
    return NULL;
}

/* What the data offers */

static wf_dim vocabulary_of(const wf_config *config)
{
    return (wf_dim){"vocab", wf_config_vocab_size(config, false)};
}

/* `names` is a list of strings, which may be absent or empty. */
static bool classes_of(const json_t *names, wf_dim *classes, wf_error *err)
{
    const int64_t count = (int64_t)json_array_size(names);
    *classes = (wf_dim){count > 0 ? "class" : NULL, count};
    const char **texts = wf_alloc_array(count, sizeof *texts, err);
    bool named = texts && count > 0;
    for (int64_t i = 0; named && i < count; i++)
        named = (texts[i] = json_string_value(json_array_get(names, (size_t)i))) != NULL;
    if (named) /* Names that cannot be labels leave the classes their numbers. */
        classes->labels = wf_labels_intern(texts, count, &(wf_error){0});
    free(texts);
    return texts != NULL;
}

static void offer_text(const wf_config *config, wf_form *form)
{
    const wf_shape window = {1, {{"length", window_length(config)}}};
    form->fields[0] = (wf_field){"tokens", WF_INT32, window, vocabulary_of(config)};
    form->fields[1] = (wf_field){"targets", WF_INT32, window, vocabulary_of(config)};
    form->count = 2;
}

static bool offer_images(const wf_picture_set *set, const wf_config *config, wf_form *form,
                         wf_error *err)
{
    form->fields[0] =
        (wf_field){"image", WF_UINT8,
                   *WF_SHAPE({"height", wf_config_integer(config, "image_height")},
                             {"width", wf_config_integer(config, "image_width")},
                             {"channel", wf_config_integer(config, "image_channels")})};
    form->fields[1] = (wf_field){"label", WF_INT32};
    form->count = set->fields & WF_HAS_LABEL ? 2 : 1;
    json_t *names = wf_pictures_class_names(set);
    const bool ok = classes_of(names, &form->fields[1].levels, err);
    json_decref(names);
    return ok && (wf_shape_count(&form->fields[0].shape) > 0 ||
                  wf_fail(err, "image_height, image_width and image_channels cannot be 0; leave "
                               "them out, and the data decides"));
}

static bool offer(const wf_dataset *data, const wf_config *config, wf_form *form, wf_error *err)
{
    const wf_family *family = wf_config_preset(config)->family;
    if (family == &of_images)
        return offer_images(wf_dataset_pictures(data), config, form, err);
    if (family == &of_text)
        offer_text(config, form);
    else
        *form = *wf_tensors_form(data);
    return true;
}

static wf_network_setup setup_of(const wf_config *config, const wf_form *form, int64_t batch_size)
{
    const bool wide = wf_config_is(config, "precision", "float64");
    return (wf_network_setup){form, batch_size, wide ? WF_FLOAT64 : WF_FLOAT32,
                              wf_config_is(config, "precision", "bfloat16")};
}

wf_config *wf_traced_suit(const wf_config *config, const wf_dataset *data, wf_form *form,
                          wf_network_setup *setup, const wf_watcher *watcher, wf_error *err)
{
    wf_config *suited = wf_saved_decide(config, data, watcher, err);
    if (!suited || !offer(data, suited, form, err)) {
        wf_config_free(suited);
        return NULL;
    }
    *setup = setup_of(suited, form, wf_batch_rows(form, wf_config_batch_size(suited)));
    return suited;
}

bool wf_traced_setup(const wf_recipe *recipe, const wf_form *form, int64_t batch_size,
                     wf_network_setup *setup, wf_error *err)
{
    wf_config *config = wf_train_config(recipe, err);
    if (!config)
        return false;
    *setup = setup_of(config, form, batch_size);
    wf_config_free(config);
    return true;
}

bool wf_traced_levels(const wf_recipe *recipe, wf_form *form, wf_error *err)
{
    const wf_family *family = wf_traced_preset(recipe->model)->family;
    for (wf_field *field = form->fields; field < form->fields + form->count; field++) {
        const wf_dim *levels = wf_tensors_levels(&recipe->tensors, field->name);
        if (levels)
            field->levels = *levels;
        if (family == &of_images && wf_same(field->name, "label") &&
            !classes_of(wf_train_class_names(recipe), &field->levels, err))
            return false;
        if (family != &of_text ||
            !(wf_same(field->name, "tokens") || wf_same(field->name, "targets")))
            continue;
        wf_config *config = wf_train_config(recipe, err);
        if (!config)
            return false;
        field->levels = vocabulary_of(config);
        wf_config_free(config);
    }
    return true;
}

/* From a trace to a config, to a recipe and back */

/* The trainer finds the batch among a graph's inputs, so one that reads no data gets an input. */
static json_t *save_graph(wf_graph *g, const wf_network_setup *setup, wf_bundle *tensors,
                          wf_error *err)
{
    wf_form read;
    int64_t rows;
    if (!wf_form_of_graph(g, &read, &rows, &(wf_error){0})) {
        const wf_field *field = setup->form->fields;
        wf_shape shape = {1, {{WF_BATCH, setup->batch_size}}};
        if (!wf_shape_extend(&shape, &field->shape, err))
            return NULL;
        wf_graph_export(g, "unread", wf_input(g, field->name, field->dtype, &shape));
    }
    return wf_graph_check(g, err) ? wf_graph_save(g, tensors, err) : NULL;
}

static json_t *digest_of(const json_t *graphs)
{
    char *text = json_dumps(graphs, JSON_COMPACT | JSON_SORT_KEYS);
    json_t *digest = text ? json_sprintf("xxh3:%016" PRIx64, wf_hash(text, strlen(text), 0)) : NULL;
    free(text);
    return digest;
}

bool wf_traced_adopt(wf_config *config, const wf_network_graphs *graphs,
                     const wf_network_setup *setup, const char *layers, wf_error *err)
{
    wf_bundle tensors = {0};
    json_t *training = save_graph(graphs->training, setup, &tensors, err);
    json_t *evaluation = training ? save_graph(graphs->evaluation, setup, &tensors, err) : NULL;
    json_t *settings = evaluation ? wf_config_save(config, err) : NULL;
    json_t *attached = settings ? json_pack("{s{sOsO}sOso}", "graphs", wf_saved_graph_name(true),
                                            training, wf_saved_graph_name(false), evaluation,
                                            "settings", settings, LAYERS, json_pack("[s]", layers))
                                : NULL;
    const bool ok =
        settings &&
        ((attached && json_object_set_new(attached, DIGEST,
                                          digest_of(json_object_get(attached, "graphs"))) == 0) ||
         wf_fail(err, "out of memory while saving the network")) &&
        wf_config_attach(config, attached, &tensors, err);
    json_decref(attached);
    json_decref(settings);
    json_decref(evaluation);
    json_decref(training);
    wf_bundle_clear(&tensors);
    return ok;
}

static bool copy_notes(json_t *to, const json_t *from, wf_error *err)
{
    static const char *const keys[] = {LAYERS, DIGEST};
    for (int i = 0; i < WF_COUNT(keys); i++) {
        json_t *note = json_object_get(from, keys[i]);
        if (note && json_object_set(to, keys[i], note) != 0)
            return wf_fail(err, "out of memory");
    }
    return true;
}

bool wf_traced_keep(wf_recipe *recipe, const wf_config *config, wf_error *err)
{
    const wf_bundle *tensors;
    const json_t *attached = wf_config_attached(config, &tensors);
    if (attached && !recipe->options)
        recipe->options = json_object();
    return !attached || copy_notes(recipe->options, attached, err);
}

bool wf_traced_recall(wf_config *config, const wf_recipe *recipe, wf_error *err)
{
    if (!wf_recipe_is_traced(recipe))
        return true;
    /* A fork replaces the recipe's graphs, so the config has its own object of them. */
    json_t *attached =
        json_pack("{sosO}", "graphs", json_copy(recipe->graphs), "settings", recipe->config);
    const bool ok = (attached || wf_fail(err, "the run's recipe is damaged: it has no network")) &&
                    copy_notes(attached, recipe->options, err) &&
                    wf_config_attach(config, attached, &recipe->tensors, err);
    json_decref(attached);
    return ok;
}

bool wf_recipe_is_traced(const wf_recipe *recipe)
{
    return wf_same(recipe->kind, wf_train_kind.name) && wf_traced_preset(recipe->model);
}

const char *wf_traced_layers(const wf_recipe *recipe)
{
    return json_string_value(json_array_get(json_object_get(recipe->options, LAYERS), 0));
}
