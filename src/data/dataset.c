#include "src/data/dataset.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/data/labelled.h"
#include "src/data/pairs.h"
#include "src/data/pictures/clips.h"
#include "src/data/pictures/images.h"
#include "src/data/questions.h"
#include "src/data/tensors.h"
#include "src/data/text.h"

/* The first that recognizes a source has it, so questions come before any other JSON. */
static const wf_data_kind *const built_in[] = {
    &wf_text_data,    &wf_pairs_data,     &wf_clips_data,    &wf_images_data,
    &wf_tensors_data, &wf_questions_data, &wf_labelled_data,
};

static wf_registry kinds = {.what = "data set"};

static void add_built_in(void)
{
    for (int i = 0; i < WF_COUNT(built_in); i++)
        wf_registry_add_all(&kinds, built_in[i], 1, sizeof *built_in[i]);
}

wf_registry *wf_data_kinds(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, add_built_in);
    return &kinds;
}

static const wf_data_kind *generated_kind(const char *name)
{
    wf_error unknown;
    const wf_data_kind *kind = wf_registry_find(wf_data_kinds(), name, &unknown);
    return kind && kind->generated ? kind : NULL;
}

const char *wf_source_content(const char *source)
{
    const wf_data_kind *kind = generated_kind(source);
    const wf_registry *all = wf_data_kinds();
    for (int i = 0; !kind && i < all->count; i++) {
        const wf_data_kind *row = all->rows[i];
        if (row->recognizes && row->recognizes(source))
            kind = row;
    }
    return kind ? kind->content : wf_text_data.content;
}

/* The kind that reads this content from files. */
static const wf_data_kind *file_kind(const char *content, wf_error *err)
{
    const wf_registry *all = wf_data_kinds();
    wf_suggestion suggestion = {.unknown = content};
    for (int i = 0; i < all->count; i++) {
        const wf_data_kind *kind = all->rows[i];
        if (kind->generated)
            continue;
        if (wf_same(kind->content, content))
            return kind;
        wf_suggestion_offer(&suggestion, kind->content);
    }
    wf_suggestion_fail(&suggestion, "kind of data", err);
    return NULL;
}

/* Accepts a NULL kind, which has set the error. */
static wf_dataset *dataset_new(const wf_data_kind *kind, bool in_memory, wf_error *err)
{
    void *state = kind ? wf_alloc_array(1, kind->state_size, err) : NULL;
    wf_dataset *data = state ? wf_alloc_array(1, sizeof *data, err) : NULL;
    if (!data) {
        free(state);
        return NULL;
    }
    *data = (wf_dataset){
        .kind = kind, .in_memory = in_memory, .state = state, .lost_reads = wf_spool_lost_reads()};
    return data;
}

/* Names it; or frees it, if it could not be `filled`. */
static wf_dataset *finish(wf_dataset *data, bool filled, const char *source, wf_error *err)
{
    if (filled)
        data->source = wf_copy_string(source, err);
    if (filled && data->source)
        return data;
    wf_dataset_free(data);
    return NULL;
}

static bool open_kind(wf_dataset *data, const char *source, wf_text *absolute, wf_error *err)
{
    const wf_data_kind *kind = data->kind;
    if (kind->generated) {
        wf_text_add(absolute, "%s", kind->name);
        data->digest = wf_hash(kind->name, strlen(kind->name), (uint64_t)kind->version);
    }
    return (!kind->open || kind->open(data, source, absolute, err)) &&
           (!absolute->failed || wf_fail(err, "out of memory for a path"));
}

/* A path that leads nowhere may be a generated data set, misspelt. */
static void suggest_generated(const char *source, const char *content, wf_error *err)
{
    const wf_registry *all = wf_data_kinds();
    wf_suggestion suggestion = {.unknown = source};
    for (int i = 0; i < all->count; i++) {
        const wf_data_kind *kind = all->rows[i];
        if (kind->generated && wf_same(kind->content, content))
            wf_suggestion_offer(&suggestion, kind->name);
    }
    if (suggestion.best && !wf_path_exists(source))
        wf_suggestion_fail(&suggestion, "data set", err);
}

wf_dataset *wf_dataset_open(const char *source, const char *content, wf_error *err)
{
    const wf_data_kind *kind = generated_kind(source);
    if (kind && !wf_same(kind->content, content)) {
        wf_error_set(err, WF_FAILED, "%s holds %s, but this model learns from %s", source,
                     kind->content, content);
        return NULL;
    }
    wf_dataset *data = dataset_new(kind ? kind : file_kind(content, err), false, err);
    wf_text absolute = {0};
    const bool filled = data && open_kind(data, source, &absolute, err);
    if (!filled && !kind)
        suggest_generated(source, content, err);
    data = finish(data, filled, wf_text_string(&absolute), err);
    wf_text_clear(&absolute);
    return data;
}

wf_dataset *wf_dataset_open_both(const char *source, const char *held_out, const char *content,
                                 wf_error *err)
{
    if (!held_out)
        return wf_dataset_open(source, content, err);
    const wf_data_kind *kind = file_kind(content, err);
    if (kind && !kind->takes_held_out) {
        wf_error_set(err, WF_BAD_USAGE,
                     "a model of %s takes no separate held-out data; give it a folder that has "
                     "files named train and val",
                     content);
        return NULL;
    }
    wf_text both = {0};
    wf_text_add(&both, "%s,%s", source, held_out);
    char *joined = wf_text_take(&both, err);
    wf_dataset *data = joined ? wf_dataset_open(joined, content, err) : NULL;
    free(joined);
    return data;
}

wf_dataset *wf_dataset_from_memory(const char *label, const char *content, const void *bytes,
                                   int64_t count, wf_error *err)
{
    wf_dataset *data = dataset_new(file_kind(content, err), true, err);
    wf_spool file = {0};
    const bool filled =
        data && (data->kind->parse || wf_fail(err, "%s cannot be made of a string", content)) &&
        wf_spool_add(&file, bytes, count, err) &&
        data->kind->parse(data, label, wf_spool_whole(&file), err);
    wf_spool_clear(&file);
    return finish(data, filled, label, err);
}

bool wf_dataset_is_packed(const wf_bundle *tensors)
{
    for (int64_t i = 0; i < tensors->count; i++)
        if (wf_starts_with(tensors->items[i].name, WF_PACKED_DATA))
            return true;
    return false;
}

wf_dataset *wf_dataset_unpack(const char *label, const char *content, const wf_bundle *tensors,
                              wf_error *err)
{
    wf_dataset *data = dataset_new(file_kind(content, err), true, err);
    return finish(data, data && data->kind->unpack(data, tensors, err), label, err);
}

bool wf_dataset_check_intact(const wf_dataset *data, wf_error *err)
{
    if (wf_spool_lost_reads() != data->lost_reads)
        return wf_fail(
            err, "a read failed while the data '%s' was in use; check its disk, and that of TMPDIR",
            data->source);
    return !data->kind->is_intact || data->kind->is_intact(data) ||
           wf_fail(err, "the data '%s' was written to while the run read it; put the original back",
                   data->source);
}

void wf_dataset_free(wf_dataset *data)
{
    if (!data)
        return;
    if (data->kind->clear)
        data->kind->clear(data);
    free(data->state);
    free(data->source);
    free(data);
}

bool wf_dataset_describe(const wf_dataset *data, wf_text *text, wf_error *err)
{
    wf_text_add(text, "%s data '%s': ", data->kind->content, data->source);
    if (data->kind->describe)
        return data->kind->describe(data, text, err);
    wf_text_add(text, "%s", data->kind->help);
    return true;
}

wf_phrase wf_dataset_digest(const wf_dataset *data)
{
    return wf_format("xxh3:%016" PRIx64, data->digest);
}
