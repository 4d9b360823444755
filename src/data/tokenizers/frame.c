/* A model's input: one text or two among special tokens, cut to fit. */
#include <inttypes.h>
#include <stdlib.h>

#include "src/base/names.h"
#include "src/data/tokenizers/kind.h"

static bool read_slot(const wf_tokenizer *t, const json_t *item, wf_frame *frame, wf_error *err)
{
    if (frame->count == WF_MOST_SLOTS)
        return wf_fail(err, "its post_processor has a template of over %d parts", WF_MOST_SLOTS);
    const json_t *sequence = json_object_get(item, "Sequence");
    const json_t *part = sequence ? sequence : json_object_get(item, "SpecialToken");
    const char *name = wf_member_string(part, "id", "");
    const int32_t text = wf_same(name, "A") ? WF_SLOT_FIRST : WF_SLOT_SECOND;
    const int32_t what = sequence ? text : wf_tokenizer_id(t, name);
    const int64_t segment = json_integer_value(json_object_get(part, "type_id"));
    if (what == WF_NO_TOKEN)
        return wf_fail(err, "its post_processor adds '%s', which the vocabulary lacks", name);
    if (segment < 0 || segment >= WF_MOST_SLOTS)
        return wf_fail(err, "its post_processor has the type_id %" PRId64 "; expected 0 to %d",
                       segment, WF_MOST_SLOTS - 1);
    frame->slots[frame->count].what = what;
    frame->slots[frame->count++].segment = (int32_t)segment;
    return true;
}

static bool read_template(wf_tokenizer *t, const json_t *spec, bool pair, wf_error *err)
{
    const char *key = pair ? "pair" : "single";
    const json_t *items = json_object_get(spec, key);
    wf_frame *frame = &t->frames[pair];
    for (size_t i = 0; i < json_array_size(items); i++)
        if (!read_slot(t, json_array_get(items, i), frame, err))
            return false;
    int firsts = 0;
    int seconds = 0;
    for (int i = 0; i < frame->count; i++) {
        firsts += frame->slots[i].what == WF_SLOT_FIRST;
        seconds += frame->slots[i].what == WF_SLOT_SECOND;
    }
    return (firsts == 1 && seconds == pair) ||
           wf_fail(err, "its post_processor's template '%s' does not have each text once", key);
}

bool wf_tokenizer_read_frames(wf_tokenizer *t, const json_t *spec, wf_error *err)
{
    const char *type = wf_stage_type(spec);
    if (wf_same(type, "TemplateProcessing"))
        return read_template(t, spec, false, err) && read_template(t, spec, true, err);
    if (!wf_same(type, "none") && !wf_same(type, "ByteLevel") && !wf_same(type, "BertProcessing"))
        return wf_fail(err,
                       "its post_processor is %s; those supported are TemplateProcessing, "
                       "BertProcessing and ByteLevel",
                       type);
    for (int pair = 0; pair < 2; pair++) {
        wf_frame *frame = &t->frames[pair];
        *frame = t->kind->frames[pair];
        for (int i = 0; i < frame->count; i++)
            if (frame->slots[i].what >= 0)
                frame->slots[i].what = t->specials[frame->slots[i].what];
    }
    return true;
}

int64_t wf_vocab_frame_size(const wf_vocab *vocab, bool pair)
{
    return wf_vocab_tokenizer(vocab)->frames[pair].count - 1 - pair;
}

/* Where dropping tokens one at a time would end: the second keeps at least the lesser half. */
static void fit(wf_token_span *first, wf_token_span *second, int64_t room)
{
    second->count = wf_min_i64(second->count, wf_max_i64(room / 2, room - first->count));
    first->count = wf_min_i64(first->count, room - second->count);
}

static bool add_span(wf_token_span span, int32_t segment, wf_token_list *input, wf_error *err)
{
    for (int64_t i = 0; i < span.count; i++) {
        wf_token token = span.items[i];
        token.segment = segment;
        if (!wf_list_add(input, token, err))
            return false;
    }
    return true;
}

bool wf_vocab_frame(const wf_vocab *vocab, const wf_token_span *first, const wf_token_span *second,
                    int64_t most, wf_token_list *input, wf_error *err)
{
    const wf_tokenizer *t = wf_vocab_tokenizer(vocab);
    const bool pair = second != NULL;
    const wf_frame *frame = &t->frames[pair];
    wf_token_span a = *first;
    wf_token_span b = pair ? *second : (wf_token_span){0};
    if (most != 0 && most < frame->count)
        return wf_fail(err, "a length of %" PRId64 " is too short for %s; it takes at least %d",
                       most, pair ? "a pair of texts" : "a text", frame->count);
    if (most != 0)
        fit(&a, &b, most - wf_vocab_frame_size(vocab, pair));
    for (int i = 0; i < frame->count; i++) {
        const wf_token added = {.id = frame->slots[i].what};
        if (added.id == WF_NO_TOKEN)
            return wf_fail(err, "the vocabulary lacks '%s', which a model's input needs",
                           t->kind->specials[t->kind->frames[pair].slots[i].what]);
        const wf_token_span span = added.id == WF_SLOT_FIRST    ? a
                                   : added.id == WF_SLOT_SECOND ? b
                                                                : (wf_token_span){&added, 1};
        if (!add_span(span, frame->slots[i].segment, input, err))
            return false;
    }
    return true;
}

bool wf_vocab_input(const wf_vocab *vocab, const char *first, const char *second, int64_t most,
                    wf_token_list *input, wf_error *err)
{
    wf_token_list a = {0};
    wf_token_list b = {0};
    const bool ok =
        wf_vocab_tokenize(vocab, first, (int64_t)strlen(first), &a, err) &&
        (!second || wf_vocab_tokenize(vocab, second, (int64_t)strlen(second), &b, err)) &&
        wf_vocab_frame(vocab, &(wf_token_span){a.items, a.count},
                       second ? &(wf_token_span){b.items, b.count} : NULL, most, input, err);
    free(a.items);
    free(b.items);
    return ok;
}
