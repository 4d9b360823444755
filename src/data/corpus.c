#include "src/data/corpus.h"

#include <stdlib.h>
#include <xxhash.h>

#include "src/base/names.h"
#include "src/data/lines.h"

#define TEXT_TENSOR "data/bytes"
#define SIZES_TENSOR "data/splits"    /* float64 [split]; absent if only the first was given */
#define FILES_TENSOR "data/file_ends" /* float64 [file]; absent unless there are several */

static wf_passage given(const wf_corpus *corpus, wf_split split)
{
    int64_t begin = 0;
    for (int i = 0; i < (int)split; i++)
        begin += corpus->sizes[i];
    return (wf_passage){&corpus->text, begin, corpus->sizes[split]};
}

static bool has_splits(const wf_corpus *corpus)
{
    return corpus->sizes[WF_SPLIT_TRAIN] < corpus->text.size;
}

void wf_corpus_end_split(wf_corpus *corpus, wf_split split)
{
    corpus->sizes[split] = corpus->text.size - given(corpus, split).begin;
}

static bool scan(wf_corpus *corpus, wf_split split, XXH3_state_t *hash, wf_error *err)
{
    wf_text block = {0};
    bool ok = true;
    for (wf_passage rest = given(corpus, split); ok && rest.size > 0; block.length = 0) {
        ok = wf_passage_take(&rest, &block, err);
        XXH3_64bits_update(hash, block.bytes, (size_t)block.length);
        int64_t lines = 0;
        for (int64_t i = 0; corpus->paired && i < block.length; i++)
            lines += block.bytes[i] == '\n';
        corpus->lines[split] += lines;
    }
    wf_text_clear(&block);
    return ok;
}

bool wf_corpus_finish(wf_corpus *corpus, wf_error *err)
{
    XXH3_state_t *hash = XXH3_createState();
    if (!hash)
        return wf_fail(err, "out of memory while reading the data");
    XXH3_64bits_reset(hash);
    bool ok = true;
    for (int split = 0; ok && split < WF_SPLITS; split++)
        ok = scan(corpus, split, hash, err);
    corpus->digest = XXH3_64bits_digest(hash);
    XXH3_freeState(hash);
    if (has_splits(corpus))
        corpus->digest = wf_hash(corpus->sizes, sizeof corpus->sizes, corpus->digest);
    return ok;
}

void wf_corpus_clear(wf_corpus *corpus)
{
    wf_spool_clear(&corpus->text);
    free(corpus->file_ends.items);
    *corpus = (wf_corpus){0};
}

/* Splits */

/* Whether the split is a part of what was given for training. */
static bool is_carved(const wf_corpus *corpus, wf_split split)
{
    return split != WF_SPLIT_TEST && corpus->sizes[WF_SPLIT_EVAL] == 0;
}

bool wf_corpus_has(const wf_corpus *corpus, wf_split split)
{
    return is_carved(corpus, split) || corpus->sizes[split] > 0;
}

wf_passage wf_corpus_passage(const wf_corpus *corpus, wf_split split)
{
    if (!is_carved(corpus, split))
        return given(corpus, split);
    const int64_t held_out = corpus->sizes[WF_SPLIT_TRAIN] / WF_HELD_OUT_PARTS;
    const int64_t kept = corpus->sizes[WF_SPLIT_TRAIN] - held_out;
    if (split == WF_SPLIT_TRAIN)
        return (wf_passage){&corpus->text, 0, kept};
    return (wf_passage){&corpus->text, kept, held_out};
}

/* The last of every so many pairs is held out. */
static int64_t held_out_period(const wf_corpus *corpus)
{
    const int64_t count = corpus->lines[WF_SPLIT_TRAIN] / 2;
    return wf_max_i64(wf_min_i64(wf_max_i64(count, 2), WF_HELD_OUT_PARTS),
                      count / WF_HELD_OUT_PAIRS);
}

int64_t wf_corpus_pair_count(const wf_corpus *corpus, wf_split split)
{
    if (!is_carved(corpus, split))
        return corpus->lines[split] / 2;
    const int64_t count = corpus->lines[WF_SPLIT_TRAIN] / 2;
    const int64_t held_out = count / held_out_period(corpus);
    return split == WF_SPLIT_TRAIN ? count - held_out : held_out;
}

static bool read_source(wf_line_reader *reader, wf_text *source, wf_error *err)
{
    wf_span line;
    if (!wf_line_reader_next(reader, &line, err))
        return false;
    source->length = 0;
    wf_text_add_bytes(source, line.bytes, (int64_t)line.count);
    return !source->failed || wf_fail(err, "out of memory while reading the data");
}

bool wf_corpus_visit(const wf_corpus *corpus, wf_split split, int64_t most, wf_pair_visitor *visit,
                     void *context, wf_error *err)
{
    const bool mingled = corpus->paired && is_carved(corpus, split);
    const int64_t period = held_out_period(corpus);
    wf_line_reader reader = {mingled ? given(corpus, WF_SPLIT_TRAIN)
                                     : wf_corpus_passage(corpus, split)};
    wf_text source = {0};
    bool ok = true;
    for (int64_t number = 1; ok && most > 0 && !wf_line_reader_is_done(&reader); number++) {
        wf_span target;
        ok = (!corpus->paired || read_source(&reader, &source, err)) &&
             wf_line_reader_next(&reader, &target, err);
        if (!ok || (mingled && (number % period == 0) != (split == WF_SPLIT_EVAL)))
            continue;
        ok = visit(context, (wf_span){wf_text_string(&source), (size_t)source.length}, target, err);
        most--;
    }
    wf_text_clear(&source);
    wf_line_reader_clear(&reader);
    return ok;
}

/* Samples */

typedef struct {
    wf_text *sample;
    int64_t period;
    int64_t seen;
} sampler;

static bool sample_pair(void *context, wf_span source, wf_span target, wf_error *err)
{
    (void)err;
    sampler *s = context;
    if (s->seen++ % s->period != 0)
        return true;
    const wf_span sides[] = {source, target};
    for (int i = 0; i < WF_COUNT(sides); i++) {
        wf_text_add_bytes(s->sample, " ", 1);
        wf_text_add_bytes(s->sample, sides[i].bytes, (int64_t)sides[i].count);
    }
    return true;
}

static bool sample_blocks(wf_passage text, int64_t period, wf_text *sample, wf_error *err)
{
    for (int64_t at = 0; at < text.size; at += period * WF_BLOCK_BYTES)
        if (!wf_passage_take(&(wf_passage){text.spool, text.begin + at, text.size - at}, sample,
                             err))
            return false;
    return true;
}

bool wf_corpus_sample(const wf_corpus *corpus, int64_t most, wf_text *sample, wf_error *err)
{
    sampler s = {sample, 1 + corpus->sizes[WF_SPLIT_TRAIN] / most};
    const bool ok =
        corpus->paired
            ? wf_corpus_visit(corpus, WF_SPLIT_TRAIN, INT64_MAX, sample_pair, &s, err)
            : sample_blocks(wf_corpus_passage(corpus, WF_SPLIT_TRAIN), s.period, sample, err);
    return ok && (!sample->failed || wf_fail(err, "out of memory while reading the data"));
}

/* Packing */

/* Takes the reference. */
static bool put(wf_bundle *tensors, const char *name, wf_tensor *t, wf_error *err)
{
    const bool ok = t && wf_bundle_put(tensors, name, t, err);
    wf_tensor_unref(t);
    return ok;
}

static bool pack_files(const wf_corpus *corpus, wf_bundle *tensors, wf_error *err)
{
    const int64_t count = corpus->file_ends.count;
    if (count < 2)
        return true;
    wf_tensor *t = wf_tensor_new(WF_FLOAT64, WF_SHAPE({"file", count}), NULL, err);
    double *ends = t ? wf_tensor_edit(t) : NULL;
    for (int64_t i = 0; ends && i < count; i++)
        ends[i] = (double)corpus->file_ends.items[i];
    return put(tensors, FILES_TENSOR, t, err);
}

static bool unpack_files(wf_corpus *corpus, const wf_tensor *ends, wf_error *err)
{
    for (int64_t i = 0; ends && i < wf_tensor_count(ends); i++) {
        const double end = wf_tensor_get(ends, i);
        if (!(end >= 0 && end <= (double)corpus->text.size))
            return wf_fail(err, "the run's data is damaged: its files do not fit its text");
        if (!wf_list_add(&corpus->file_ends, (int64_t)end, err))
            return false;
    }
    return true;
}

bool wf_corpus_pack(const wf_corpus *corpus, wf_bundle *tensors, wf_error *err)
{
    wf_tensor *text = wf_tensor_new(WF_UINT8, WF_SHAPE({"byte", corpus->text.size}), NULL, err);
    if (text)
        wf_spool_read(&corpus->text, 0, corpus->text.size, wf_tensor_edit(text));
    double sizes[WF_SPLITS];
    for (int i = 0; i < WF_SPLITS; i++)
        sizes[i] = (double)corpus->sizes[i];
    return put(tensors, TEXT_TENSOR, text, err) && pack_files(corpus, tensors, err) &&
           (!has_splits(corpus) ||
            put(tensors, SIZES_TENSOR,
                wf_tensor_new(WF_FLOAT64, WF_SHAPE({"split", WF_SPLITS}), sizes, err), err));
}

bool wf_corpus_unpack(wf_corpus *corpus, const wf_bundle *tensors, wf_error *err)
{
    const wf_tensor *text = wf_bundle_get(tensors, TEXT_TENSOR);
    const wf_tensor *sizes = wf_bundle_get(tensors, SIZES_TENSOR);
    if (!text)
        return wf_fail(err, "the run's data is damaged: it has no text");
    int64_t left = wf_tensor_bytes(text);
    for (int i = 1; sizes && i < wf_min_i64(WF_SPLITS, wf_tensor_count(sizes)); i++) {
        const double size = wf_tensor_get(sizes, i);
        if (!(size >= 0 && size < (double)left))
            return wf_fail(err, "the run's data is damaged: its splits do not fit its text");
        corpus->sizes[i] = (int64_t)size;
        left -= corpus->sizes[i];
    }
    corpus->sizes[WF_SPLIT_TRAIN] = left;
    return wf_spool_add(&corpus->text, wf_tensor_data(text), wf_tensor_bytes(text), err) &&
           unpack_files(corpus, wf_bundle_get(tensors, FILES_TENSOR), err);
}
