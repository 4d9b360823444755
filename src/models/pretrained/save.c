#include "src/models/pretrained/save.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/base/draft.h"
#include "src/base/system.h"
#include "src/models/pretrained/staging.h"
#include "src/models/pretrained/upcycle.h"
#include "src/run/run.h"

enum { TILE = 16 }; /* a cache line each way */

typedef struct {
    const wf_model_folder *model;
    const wf_model_class *class;
    const wf_vocab *vocab; /* may be NULL */
    wf_bundle tensors;     /* that the class has */
    wf_bundle extra;
    wf_phrase extra_parts; /* for people */
} writing;

/* The class */

static bool place_of(const wf_model_folder *model, const wf_named_tensor *weight,
                     wf_stored_place *place)
{
    return wf_architecture_place(model->architecture, weight->name, wf_tensor_shape(weight->tensor),
                                 place);
}

static bool is_bare(const wf_model_class *class)
{
    return (class->heads & ~WF_HEAD_BIT(WF_HEAD_POOLED)) == 0;
}

/* A model with a head that transformers does not know is there only an encoder. */
static const wf_model_class *choose_class(const wf_model_folder *model, const wf_bundle *weights)
{
    bool has_own_head = false;
    for (int64_t i = 0; i < weights->count; i++)
        has_own_head |= !place_of(model, &weights->items[i], &(wf_stored_place){0});
    unsigned heads = 0;
    for (wf_head head = WF_HEAD_POOLED; head < WF_HEAD_COUNT; head++)
        heads |= model->has[head] ? WF_HEAD_BIT(head) : 0;
    const wf_model_class *class = model->architecture->classes;
    while (class->heads & ~heads || (has_own_head && !is_bare(class)))
        class ++;
    return class;
}

/* Tensors */

static void transpose(const float *from, int64_t rows, int64_t columns, float *to)
{
    for (int64_t top = 0; top < rows; top += TILE)
        for (int64_t c = 0; c < columns; c++)
            for (int64_t row = top; row < wf_min_i64(top + TILE, rows); row++)
                to[c * rows + row] = from[row * columns + c];
}

static void arrange(const wf_stored_place *place, const float *from, float *to)
{
    const int64_t rows = place->rows;
    const int64_t columns = place->columns;
    const int64_t parts = wf_max_i64(place->layer->parts, 1);
    if (place->transposed)
        transpose(from, rows, columns, to + place->layer->part * rows * columns);
    for (int64_t row = 0; !place->transposed && row < rows; row++)
        memcpy(to + (row * parts + place->layer->part) * columns, from + row * columns,
               (size_t)columns * sizeof *to);
}

static wf_shape stored_shape(const wf_stored_place *place)
{
    static const char *const names[] = {"first", "second", "third"};
    wf_shape shape = {0};
    if (place->experts > 0)
        shape.dims[shape.rank++] = (wf_dim){"experts", place->experts};
    for (int d = 0; d < place->rank; d++)
        shape.dims[shape.rank++] = (wf_dim){names[d], place->shape[d]};
    return shape;
}

/* A new reference. A run in float64 is rounded, as any reader of the folder would round it. */
static wf_tensor *in_float32(wf_tensor *t, wf_error *err)
{
    if (wf_tensor_dtype(t) == WF_FLOAT32)
        return wf_tensor_ref(t);
    wf_tensor *rounded = wf_tensor_new(WF_FLOAT32, wf_tensor_shape(t), NULL, err);
    for (int64_t i = 0; rounded && i < wf_tensor_count(t); i++)
        ((float *)wf_tensor_edit(rounded))[i] = (float)wf_tensor_get(t, i);
    return rounded;
}

/* Several variables may share the tensor, each filling its part. */
static bool store(wf_bundle *tensors, const char *name, const wf_stored_place *place,
                  wf_tensor *weight, wf_error *err)
{
    const wf_shape shape = stored_shape(place);
    wf_tensor *begun = wf_bundle_get(tensors, name);
    wf_tensor *to = begun ? wf_tensor_ref(begun) : wf_tensor_new(WF_FLOAT32, &shape, NULL, err);
    wf_tensor *from = to ? in_float32(weight, err) : NULL;
    const int64_t each = place->rows * place->columns;
    for (int64_t e = 0; from && e < wf_max_i64(place->experts, 1); e++)
        arrange(place, (const float *)wf_tensor_data(from) + e * each,
                (float *)wf_tensor_edit(to) + e * each);
    const bool ok = from && wf_bundle_put(tensors, name, to, err);
    wf_tensor_unref(from);
    wf_tensor_unref(to);
    return ok;
}

static void mention_extra(writing *w, const char *variable)
{
    const wf_phrase part = wf_format("'%.*s'", (int)strcspn(variable, "/"), variable);
    const char *so_far = w->extra_parts.text;
    if (!strstr(so_far, part.text))
        w->extra_parts = wf_format("%s%s%s", so_far, *so_far ? ", " : "", part.text);
}

static bool add_weight(writing *w, const wf_named_tensor *weight, wf_error *err)
{
    if (wf_interrupt_requested())
        return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
    wf_stored_place place;
    const bool known = place_of(w->model, weight, &place);
    const bool in_class = known && (place.layer->head == WF_HEAD_HIDDEN ||
                                    w->class->heads & WF_HEAD_BIT(place.layer->head));
    if (!in_class)
        mention_extra(w, weight->name);
    if (!known)
        return wf_bundle_put(&w->extra, weight->name, weight->tensor, err);
    const bool prefixed = !place.layer->outside && !is_bare(w->class);
    const wf_phrase name =
        wf_format("%s%s", prefixed ? w->model->architecture->prefix : "", place.name.text);
    return store(in_class ? &w->tensors : &w->extra, name.text, &place, weight->tensor, err);
}

static bool add_weights(writing *w, const wf_bundle *weights, wf_error *err)
{
    const wf_architecture *architecture = w->model->architecture;
    wf_bundle all = {0};
    bool ok = true;
    for (int64_t i = 0; ok && i < weights->count; i++)
        ok = wf_bundle_put(&all, weights->items[i].name, weights->items[i].tensor, err);
    ok = ok && (!architecture->complete || architecture->complete(&w->model->sizes, &all, err));
    for (int64_t i = 0; ok && i < all.count; i++)
        ok = add_weight(w, &all.items[i], err);
    wf_bundle_clear(&all);
    return ok;
}

static bool write_tensors(const wf_bundle *tensors, wf_staging *staging, const char *name,
                          wf_error *err)
{
    json_t *metadata = json_pack("{ss}", "format", "pt");
    const char *path = wf_staging_path(staging, name, err);
    const bool ok = path && wf_safetensors_write(path, tensors, metadata, err);
    json_decref(metadata);
    return ok;
}

/* The config */

static bool name_labels(const wf_model_folder *model, json_t *config)
{
    json_t *names = json_object();
    json_t *numbers = json_object();
    int failures = 0;
    for (int64_t i = 0; i < model->sizes.labels; i++) {
        const wf_phrase name = wf_model_folder_label(model, i);
        failures |=
            json_object_set_new(names, wf_format("%" PRId64, i).text, json_string(name.text));
        failures |= json_object_set_new(numbers, name.text, json_integer(i));
    }
    failures |= json_object_set_new(config, "id2label", names);
    failures |= json_object_set_new(config, "label2id", numbers);
    return !failures;
}

/* Without them, transformers assumes the ids of the published vocabulary. */
static bool name_specials(const wf_vocab *vocab, json_t *config)
{
    static const wf_special roles[] = {WF_SPECIAL_PAD, WF_SPECIAL_BOS, WF_SPECIAL_EOS};
    int failures = 0;
    for (int i = 0; vocab && i < WF_COUNT(roles); i++) {
        const wf_phrase key = wf_format("%s_token_id", wf_special_name(roles[i]));
        const int32_t id = wf_vocab_special(vocab, roles[i]);
        if (id != WF_NO_TOKEN && !json_object_get(config, key.text))
            failures |= json_object_set_new(config, key.text, json_integer(id));
    }
    return !failures;
}

/* The model's own, but for what told of the files that it came from. */
static bool revise_config(const writing *w, json_t *config)
{
    static const char *const outdated[] = {
        "_name_or_path", "transformers_version", "torch_dtype", "id2label",
        "label2id",      "num_labels",           "_num_labels",
    };
    for (int i = 0; i < WF_COUNT(outdated); i++)
        json_object_del(config, outdated[i]);
    return json_object_update_new(config, json_pack("{ss s[s] ss}", "model_type",
                                                    w->model->architecture->name, "architectures",
                                                    w->class->name, "dtype", "float32")) == 0 &&
           name_specials(w->vocab, config) &&
           (!w->model->has[WF_HEAD_CLASSIFIER] || name_labels(w->model, config));
}

static bool write_config(const writing *w, wf_staging *staging, wf_error *err)
{
    json_t *config = json_deep_copy(w->model->config);
    const size_t form = JSON_INDENT(2) | JSON_SORT_KEYS | JSON_REAL_PRECISION(15);
    const bool revised =
        config && revise_config(w, config) && wf_upcycling_write(w->model->experts, config, err);
    char *json = revised ? json_dumps(config, form) : NULL;
    json_decref(config);
    if (!json)
        return wf_fail(err, "cannot make its config: a label is not UTF-8, or memory has run out");
    const char *path = wf_staging_path(staging, WF_MODEL_CONFIG, err);
    const bool ok =
        path && wf_write_spans(path, (wf_span[]){{json, strlen(json)}, {"\n", 1}}, 2, err);
    free(json);
    return ok;
}

/* The folder */

static bool write_files(const writing *w, wf_staging *staging, wf_error *err)
{
    return write_config(w, staging, err) &&
           (!w->vocab || wf_vocab_write(w->vocab, staging->draft, err)) &&
           (w->extra.count == 0 || write_tensors(&w->extra, staging, WF_EXTRA_WEIGHTS, err)) &&
           write_tensors(&w->tensors, staging, WF_MODEL_WEIGHTS, err);
}

bool wf_model_save(const wf_model_folder *model, const wf_bundle *weights, const wf_vocab *vocab,
                   const char *path, const wf_watcher *watcher, wf_error *err)
{
    writing w = {model, choose_class(model, weights), vocab};
    wf_staging staging = {0};
    const bool ok = wf_staging_begin(&staging, path, err) && add_weights(&w, weights, err) &&
                    write_files(&w, &staging, err) && wf_staging_publish(&staging, err);
    if (ok && w.extra.count > 0)
        wf_watcher_note(watcher, false,
                        "%s has no place for the weights of %s, so they are in " WF_EXTRA_WEIGHTS,
                        w.class->name, w.extra_parts.text);
    if (!ok && err->status != WF_INTERRUPTED)
        wf_error_prefix(err, "cannot save the model in '%s'", path);
    wf_staging_clear(&staging);
    wf_bundle_clear(&w.extra);
    wf_bundle_clear(&w.tensors);
    return ok;
}

bool wf_pretrained_save(wf_pretrained *model, const char *path, const wf_watcher *watcher,
                        wf_error *err)
{
    const wf_model_folder *folder = wf_pretrained_folder(model);
    const wf_vocab *vocab = wf_pretrained_vocab(model, err);
    wf_bundle weights = {0};
    const bool ok = (vocab || !folder->path || !wf_folder_has_tokenizer(folder->path)) &&
                    wf_pretrained_weights(model, &weights, err) &&
                    wf_model_save(folder, &weights, vocab, path, watcher, err);
    wf_bundle_clear(&weights);
    return ok;
}
