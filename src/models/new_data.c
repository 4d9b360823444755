#include "src/models/new_data.h"

#include <stdlib.h>

#include "src/data/pictures/set.h"
#include "src/data/table.h"
#include "src/data/tensors.h"
#include "src/data/texts.h"
#include "src/graph/labels.h"
#include "src/models/content.h"
#include "src/models/saved.h"
#include "src/models/train.h"

#define ROWS "row"

/* Takes over `t`, which may be NULL. */
static bool add(wf_bundle *fields, const char *name, wf_tensor *t, wf_error *err)
{
    const bool ok = t && wf_bundle_put(fields, name, t, err);
    wf_tensor_unref(t);
    return ok;
}

/* Images */

typedef struct {
    wf_split split;
    wf_text pixels;
    WF_LIST(int32_t) labels;
    wf_lexicon names; /* of their files */
} gallery;

static bool take_image(void *context, const wf_frame_record *record, wf_error *err)
{
    gallery *g = context;
    if (g->split != WF_SPLITS && record->split != g->split)
        return true;
    wf_text_add_bytes(&g->pixels, record->picture.pixels, wf_frame_bytes(&record->picture));
    return (!g->pixels.failed || wf_fail(err, "out of memory for the images")) &&
           wf_list_add(&g->labels, record->notes.label, err) &&
           (!record->name || wf_lexicon_add(&g->names, record->name, err) >= 0);
}

/* NULL unless each image has a file of its own, whose name can be a label. */
static const wf_labels *file_labels(const gallery *g)
{
    wf_error unfit;
    const int64_t count = g->names.count;
    const char **texts =
        count == g->labels.count ? wf_alloc_array(count, sizeof *texts, &unfit) : NULL;
    for (int64_t i = 0; texts && i < count; i++)
        texts[i] = wf_lexicon_at(&g->names, i);
    const wf_labels *labels = texts ? wf_labels_intern(texts, count, &unfit) : NULL;
    free(texts);
    return labels;
}

static wf_tensor *label_tensor(const gallery *g, const wf_picture_set *set, wf_dim examples,
                               wf_error *err)
{
    wf_tensor *t = wf_tensor_new(WF_INT32, &(wf_shape){1, {examples}}, g->labels.items, err);
    const wf_lines *classes = &set->classes;
    const wf_labels *names =
        classes->count > 0
            ? wf_labels_intern((const char *const *)classes->items, classes->count, &(wf_error){0})
            : NULL;
    if (t && names)
        wf_tensor_set_levels(t, &(wf_dim){"class", classes->count, names});
    return t;
}

static bool add_images(const gallery *g, const wf_picture_set *set, const wf_frames *size,
                       wf_bundle *fields, wf_error *err)
{
    const wf_dim examples = {WF_BATCH, g->labels.count, file_labels(g)};
    const wf_shape *shape = WF_SHAPE(examples, {"height", size->height}, {"width", size->width},
                                     {"channel", size->channels});
    return add(fields, "image", wf_tensor_new(WF_UINT8, shape, g->pixels.bytes, err), err) &&
           (!(set->fields & WF_HAS_LABEL) ||
            add(fields, "label", label_tensor(g, set, examples, err), err));
}

/* Only a set that is loaded knows which of its images are held out. */
static bool take_album(const wf_album *album, gallery *g, wf_error *err)
{
    const int64_t bytes = wf_frame_bytes(&album->size);
    uint8_t *pixels = wf_alloc_array(bytes, 1, err);
    wf_frame_record record = {album->size, g->split};
    record.picture.pixels = pixels;
    const wf_reels *reels = &album->reels[g->split];
    bool ok = pixels != NULL;
    for (int64_t i = 0; ok && i < reels->count; i++) {
        record.name = reels->items[i].name;
        record.notes = wf_album_notes(album, reels->items[i].first);
        wf_spool_read(&album->pixels, reels->items[i].first * bytes, bytes, pixels);
        ok = take_image(g, &record, err);
    }
    free(pixels);
    return ok;
}

static bool read_images(const wf_dataset *data, const wf_config *config, wf_split split,
                        const wf_watcher *watcher, wf_bundle *fields, wf_error *err)
{
    const wf_picture_set *set = wf_dataset_pictures(data);
    const wf_take take = {{NULL, 1, wf_config_integer(config, "image_height"),
                           wf_config_integer(config, "image_width"),
                           wf_config_integer(config, "image_channels")}};
    gallery g = {split};
    wf_lines warnings = {0};
    const bool is_divided = set->album.size.count > 0 && split != WF_SPLITS;
    const bool ok =
        (is_divided ? take_album(&set->album, &g, err)
                    : wf_pictures_scan(set, &take, take_image, &g, &warnings, err)) &&
        (g.labels.count > 0 || wf_fail(err, "the data '%s' has no images in a split named %s",
                                       data->source, wf_split_name(split))) &&
        add_images(&g, set, &take.size, fields, err);
    for (int64_t i = 0; ok && i < warnings.count; i++)
        wf_watcher_note(watcher, true, "%s", warnings.items[i]);
    wf_lines_clear(&warnings);
    wf_lexicon_clear(&g.names);
    free(g.labels.items);
    wf_text_clear(&g.pixels);
    return ok;
}

/* Text */

static bool add_windows(const wf_ids *ids, int64_t length, wf_bundle *fields, wf_error *err)
{
    if (ids->count < 2)
        return wf_fail(err, "the text is too short for a token and its target");
    length = wf_min_i64(length, ids->count - 1);
    const wf_shape *shape = WF_SHAPE({WF_BATCH, (ids->count - 1) / length}, {"length", length});
    return add(fields, "tokens", wf_tensor_new(WF_INT32, shape, ids->items, err), err) &&
           add(fields, "targets", wf_tensor_new(WF_INT32, shape, ids->items + 1, err), err);
}

static bool read_text(const wf_dataset *data, const wf_recipe *recipe, const wf_config *config,
                      wf_split split, wf_bundle *fields, wf_error *err)
{
    const wf_corpus *corpus = wf_dataset_corpus(data);
    wf_passage rest =
        split == WF_SPLITS ? wf_spool_whole(&corpus->text) : wf_corpus_passage(corpus, split);
    wf_vocab *vocab = wf_train_vocab(recipe, err);
    wf_text text = {0};
    wf_ids ids = {0};
    bool ok = vocab != NULL;
    while (ok && rest.size > 0)
        ok = wf_passage_take(&rest, &text, err);
    ok = ok && wf_vocab_encode(vocab, wf_text_string(&text), text.length, &ids, err) &&
         add_windows(&ids, wf_config_integer(config, "length"), fields, err);
    free(ids.items);
    wf_text_clear(&text);
    wf_vocab_free(vocab);
    return ok;
}

static bool read_dataset(const wf_recipe *recipe, const wf_config *config, const wf_dataset *data,
                         wf_split split, const wf_watcher *watcher, wf_bundle *fields,
                         wf_error *err)
{
    const wf_content *content = wf_content_of(config);
    if (!wf_same(content->name, data->kind->content))
        return wf_fail(err, "the data '%s' holds %s, but the network has learned from %s",
                       data->source, data->kind->content, content->name);
    if (content == &wf_tensors_content)
        return wf_tensors_split(data, split, fields, err);
    return content == &wf_images_content ? read_images(data, config, split, watcher, fields, err)
                                         : read_text(data, recipe, config, split, fields, err);
}

bool wf_fields_of_dataset(const wf_recipe *recipe, const wf_dataset *data, wf_split split,
                          const wf_watcher *watcher, wf_bundle *fields, wf_error *err)
{
    wf_config *config = wf_train_config(recipe, err);
    wf_dataset *own = config && !data ? wf_saved_data(recipe, config, watcher, err) : NULL;
    const bool ok = config && (data || own) &&
                    read_dataset(recipe, config, data ? data : own, split, watcher, fields, err);
    wf_dataset_free(own);
    wf_config_free(config);
    return ok;
}

/* Tables. Each list ends as wf_table_options wants it to. */

typedef struct {
    WF_LIST(const char *) columns;
    WF_LIST(const char *) categorical;
    WF_LIST(wf_field_dims) dims;
    bool is_json; /* whose fields have any shape */
} reading;

/* The names of the columns that make a field with dimensions; NULL if it has none. */
static const wf_labels *columns_of(const reading *r, const wf_field *field)
{
    return !r->is_json && field->shape.rank == 1 ? wf_dim_labels(field->shape.dims) : NULL;
}

static bool ask_for(reading *r, const wf_field *field, wf_error *err)
{
    const wf_labels *labels = columns_of(r, field);
    for (int64_t i = 0; labels && i < wf_labels_count(labels); i++)
        if (!wf_list_add(&r->columns, wf_labels_at(labels, i), err))
            return false;
    if (labels)
        return true;
    if (field->shape.rank > 0 && !r->is_json)
        return wf_fail(err,
                       "the field '%s' is %s, which no columns make; give a .json file with it as "
                       "nested lists, or call run:predict in Lua",
                       field->name, wf_shape_text(&field->shape).text);
    wf_field_dims dims = {field->name, {1, {ROWS}}};
    for (int d = 0; d < field->shape.rank && d + 1 < WF_MAX_RANK; d++)
        dims.names.names[dims.names.count++] = field->shape.dims[d].name;
    return wf_list_add(&r->columns, field->name, err) && wf_list_add(&r->dims, dims, err) &&
           (!field->levels.name || wf_list_add(&r->categorical, field->name, err));
}

static bool read_columns(reading *r, const wf_form *form, const char *path, wf_table *table,
                         wf_error *err)
{
    bool ok = true;
    for (int i = 0; ok && i < form->count; i++)
        ok = ask_for(r, &form->fields[i], err);
    if (!ok || !wf_list_add(&r->columns, NULL, err) || !wf_list_add(&r->categorical, NULL, err) ||
        !wf_list_add(&r->dims, (wf_field_dims){0}, err))
        return false;
    const wf_table_options options = {ROWS, r->columns.items, r->categorical.items,
                                      .numeric = r->is_json ? NULL : r->columns.items,
                                      .dims = r->is_json ? r->dims.items : NULL};
    return wf_table_read(table, path, &options, err);
}

static wf_tensor *field_from(const reading *r, const wf_table *table, const wf_field *field,
                             wf_error *err)
{
    const wf_labels *labels = columns_of(r, field);
    if (!labels) {
        wf_tensor *column = wf_table_column(table, field->name, err);
        return column ? wf_tensor_ref(column) : NULL;
    }
    const char **names = wf_alloc_array(wf_labels_count(labels) + 1, sizeof *names, err);
    for (int64_t i = 0; names && i < wf_labels_count(labels); i++)
        names[i] = wf_labels_at(labels, i);
    wf_tensor *matrix =
        names ? wf_table_matrix(table, names, field->shape.dims[0].name, err) : NULL;
    free(names);
    return matrix;
}

static bool read_table(const wf_form *form, const char *path, wf_bundle *fields, wf_error *err)
{
    reading r = {.is_json = wf_same(wf_path_extension(path).text, "json")};
    wf_table table = {0};
    bool ok = read_columns(&r, form, path, &table, err);
    for (int i = 0; ok && i < form->count; i++)
        ok = add(fields, form->fields[i].name, field_from(&r, &table, &form->fields[i], err), err);
    wf_table_clear(&table);
    free(r.dims.items);
    free(r.categorical.items);
    free(r.columns.items);
    return ok;
}

bool wf_fields_of_file(const wf_recipe *recipe, const wf_form *form, const char *path,
                       const wf_watcher *watcher, wf_bundle *fields, wf_error *err)
{
    const wf_preset *preset = wf_preset_find(recipe->model, err);
    if (!preset)
        return false;
    if (wf_content_named(preset->family->content) == &wf_tensors_content)
        return read_table(form, path, fields, err);
    wf_dataset *data = wf_dataset_open(path, preset->family->content, err);
    const bool ok = data && wf_fields_of_dataset(recipe, data, WF_SPLITS, watcher, fields, err);
    wf_dataset_free(data);
    return ok;
}
