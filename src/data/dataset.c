#include "src/data/dataset.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/data/moving_shapes.h"
#include "src/data/pairs.h"
#include "src/data/text.h"

static const wf_data_kind *const built_in[] = {
    &wf_text_data,
    &wf_pairs_data,
    &wf_moving_shapes,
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

/* The kind that reads this content from a file. If there is none, the error offers the rest. */
static const wf_data_kind *file_kind(const char *source, const char *content, wf_error *err)
{
    const wf_registry *all = wf_data_kinds();
    wf_suggestion suggestion = {.unknown = source};
    for (int i = 0; i < all->count; i++) {
        const wf_data_kind *kind = all->rows[i];
        if (!wf_same(kind->content, content))
            continue;
        if (!kind->generated)
            return kind;
        wf_suggestion_offer(&suggestion, kind->name);
    }
    wf_suggestion_fail(&suggestion, "data set", err);
    wf_error_prefix(err, "this model learns from generated %s, and not from a file", content);
    return NULL;
}

static wf_dataset *dataset_new(const wf_data_kind *kind, wf_error *err)
{
    wf_dataset *data = kind ? wf_alloc_array(1, sizeof *data, err) : NULL;
    if (data)
        *data = (wf_dataset){
            .kind = kind, .corpus.paired = kind->paired, .lost_reads = wf_spool_lost_reads()};
    return data;
}

/* Names it and takes its digest; or frees it, if it could not be `filled`. */
static wf_dataset *finish(wf_dataset *data, bool filled, const char *source, wf_error *err)
{
    if (filled && wf_corpus_finish(&data->corpus, err))
        data->source = wf_copy_string(source, err);
    if (!filled || !data->source) {
        wf_dataset_free(data);
        return NULL;
    }
    const wf_data_kind *kind = data->kind;
    data->digest = kind->generated
                       ? wf_hash(kind->name, strlen(kind->name), (uint64_t)kind->version)
                       : data->corpus.digest;
    return data;
}

static wf_dataset *open_files(const char *source, const char *content, wf_error *err)
{
    wf_dataset *data = dataset_new(file_kind(source, content, err), err);
    wf_text absolute = {0};
    const bool filled = data && data->kind->read(&data->corpus, source, &absolute, err) &&
                        (!absolute.failed || wf_fail(err, "out of memory for a path"));
    data = finish(data, filled, wf_text_string(&absolute), err);
    wf_text_clear(&absolute);
    return data;
}

wf_dataset *wf_dataset_open(const char *source, const char *content, wf_error *err)
{
    const wf_data_kind *kind = generated_kind(source);
    if (!kind)
        return open_files(source, content, err);
    if (!wf_same(kind->content, content)) {
        wf_error_set(err, WF_FAILED, "%s holds %s, but this model learns from %s", source,
                     kind->content, content);
        return NULL;
    }
    wf_dataset *data = dataset_new(kind, err);
    return finish(data, data != NULL, source, err);
}

static wf_dataset *memory_dataset_new(const char *label, const char *content, wf_error *err)
{
    wf_dataset *data = dataset_new(file_kind(label, content, err), err);
    if (data)
        data->in_memory = true;
    return data;
}

wf_dataset *wf_dataset_from_memory(const char *label, const char *content, const void *bytes,
                                   int64_t count, wf_error *err)
{
    wf_dataset *data = memory_dataset_new(label, content, err);
    wf_spool file = {0};
    const bool filled = data && wf_spool_add(&file, bytes, count, err) &&
                        data->kind->parse(&data->corpus, label, wf_spool_whole(&file), err);
    wf_spool_clear(&file);
    return finish(data, filled, label, err);
}

wf_dataset *wf_dataset_unpack(const char *label, const char *content, const wf_bundle *tensors,
                              wf_error *err)
{
    wf_dataset *data = memory_dataset_new(label, content, err);
    return finish(data, data && wf_corpus_unpack(&data->corpus, tensors, err), label, err);
}

bool wf_dataset_encode(wf_dataset *data, const wf_vocab *vocab, wf_error *err)
{
    for (int split = 0; data->kind->encode && split < WF_SPLITS; split++)
        if (!data->kind->encode(&data->corpus, split, vocab, &data->tokens[split], err))
            return false;
    return wf_dataset_check_intact(data, err);
}

bool wf_dataset_check_intact(const wf_dataset *data, wf_error *err)
{
    if (wf_spool_lost_reads() != data->lost_reads)
        return wf_fail(
            err, "a read failed while the data '%s' was in use; check its disk, and that of TMPDIR",
            data->source);
    return wf_spool_is_intact(&data->corpus.text) ||
           wf_fail(err, "the data '%s' was written to while the run read it; put the original back",
                   data->source);
}

void wf_dataset_free(wf_dataset *data)
{
    if (!data)
        return;
    for (int split = 0; split < WF_SPLITS; split++)
        wf_tokens_clear(&data->tokens[split]);
    wf_corpus_clear(&data->corpus);
    free(data->source);
    free(data);
}

static wf_phrase split_size(const wf_corpus *corpus, wf_split split)
{
    return corpus->paired ? wf_format_count(wf_corpus_pair_count(corpus, split))
                          : wf_format_bytes(wf_corpus_passage(corpus, split).size);
}

void wf_dataset_describe(const wf_dataset *data, wf_text *text)
{
    const bool generated = data->kind->generated;
    wf_text_add(text, "%s data '%s': %s", data->kind->content, data->source,
                generated ? data->kind->help : "");
    for (int split = 0; !generated && split < WF_SPLITS; split++)
        if (wf_corpus_has(&data->corpus, split))
            wf_text_add(text, "%s%s %s", split > 0 ? ", " : "", wf_split_name(split),
                        split_size(&data->corpus, split).text);
    if (data->corpus.warning.status != WF_OK)
        wf_text_add(text, "\nwarning: %s", data->corpus.warning.message);
}

wf_phrase wf_dataset_digest(const wf_dataset *data)
{
    return wf_format("xxh3:%016" PRIx64, data->digest);
}

typedef struct {
    wf_lines *sources; /* NULL for running text */
    wf_lines *targets;
} collector;

static bool collect(void *context, wf_span source, wf_span target, wf_error *err)
{
    const collector *c = context;
    return (!c->sources || wf_lines_add(c->sources, source.bytes, source.count, err)) &&
           wf_lines_add(c->targets, target.bytes, target.count, err);
}

bool wf_dataset_read(const wf_dataset *data, wf_split split, int64_t most, wf_lines *sources,
                     wf_lines *targets, wf_error *err)
{
    if (data->kind->generated)
        return wf_fail(err, "%s holds %s, and no text", data->source, data->kind->content);
    if (!wf_corpus_has(&data->corpus, split))
        return wf_fail(err,
                       "the data '%s' has no test split; use val, or a folder that has files "
                       "named test",
                       data->source);
    collector c = {data->corpus.paired ? sources : NULL, targets};
    return wf_corpus_visit(&data->corpus, split, most, collect, &c, err);
}
