#include "src/data/masked_text.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/base/system.h"
#include "src/data/texts.h"

enum { SPLITS = 2 }; /* training never reads the third */

typedef struct {
    wf_texts texts; /* first, so that the functions of texts.h still serve */
    wf_vocab *vocab;
    wf_masked_text_spec spec;
    wf_sentences sentences[SPLITS];
    wf_spool starts[SPLITS]; /* int64: the first sentence of each example */
} masked_text;

static int64_t size_of(wf_interval interval)
{
    return interval.end - interval.begin;
}

/* For tokens that are not special. */
static int64_t room_of(const wf_masked_text_spec *spec)
{
    return spec->length - (spec->pairs ? 3 : 2);
}

static wf_interval tokens_of(const wf_sentences *sentences, wf_interval run)
{
    return (wf_interval){wf_sentence_at(sentences, run.begin).tokens.begin,
                         wf_sentence_at(sentences, run.end - 1).tokens.end};
}

/* The sentences from the first of `within` on, until they have `wanted` tokens or their document
 * ends. There is at least one. */
static wf_interval gather(const wf_sentences *sentences, wf_interval within, int64_t wanted)
{
    const wf_sentence first = wf_sentence_at(sentences, within.begin);
    const int64_t limit = wf_min_i64(within.end, wf_document_at(sentences, first.document).end);
    wf_interval run = {within.begin, within.begin + 1};
    for (int64_t end = first.tokens.end; run.end < limit && end - first.tokens.begin < wanted;)
        end = wf_sentence_at(sentences, run.end++).tokens.end;
    return run;
}

/* The sentences that a random B must avoid: A's document. Where that is most of the text, the few
 * others would give B away, so it avoids only the run and what follows it. */
static wf_interval related(const wf_sentences *sentences, wf_interval run, int64_t cut)
{
    const int64_t count = wf_sentence_count(sentences);
    const wf_interval document =
        wf_document_at(sentences, wf_sentence_at(sentences, run.begin).document);
    if (2 * size_of(document) <= count)
        return document;
    const wf_interval near = {run.begin, wf_min_i64(run.end + 1, document.end)};
    return size_of(near) < count ? near : (wf_interval){cut, wf_min_i64(cut + 1, count)};
}

static wf_interval draw_other(const wf_sentences *sentences, wf_interval avoided, int64_t wanted,
                              wf_random *random)
{
    const int64_t count = wf_sentence_count(sentences);
    const int64_t drawn = wf_random_below(random, count - size_of(avoided));
    const wf_interval within = drawn < avoided.begin
                                   ? (wf_interval){drawn, avoided.begin}
                                   : (wf_interval){drawn + size_of(avoided), count};
    return gather(sentences, within, wanted);
}

typedef struct {
    wf_interval parts[2]; /* the tokens of A and of B */
    bool is_random;
} choice;

static void trim(choice *c, int64_t room, wf_random *random)
{
    while (size_of(c->parts[0]) + size_of(c->parts[1]) > room) {
        wf_interval *longer = &c->parts[size_of(c->parts[0]) <= size_of(c->parts[1])];
        if (wf_random_below(random, 2))
            longer->begin++;
        else
            longer->end--;
    }
}

static choice choose(const masked_text *m, const wf_sentences *sentences, int64_t first,
                     wf_random *random)
{
    int64_t wanted = room_of(&m->spec);
    if (wf_random_uniform(random) < m->spec.short_share)
        wanted = 2 + wf_random_below(random, wanted - 1);
    const wf_interval run =
        gather(sentences, (wf_interval){first, wf_sentence_count(sentences)}, wanted);
    if (!m->spec.pairs)
        return (choice){{tokens_of(sentences, run)}};
    const int64_t cut = first + 1 + wf_random_below(random, wf_max_i64(size_of(run) - 1, 1));
    const wf_interval a = tokens_of(sentences, (wf_interval){first, cut});
    const bool is_random = cut == run.end || wf_random_below(random, 2);
    const wf_interval b =
        is_random ? draw_other(sentences, related(sentences, run, cut), wanted - size_of(a), random)
                  : (wf_interval){cut, run.end};
    return (choice){{a, tokens_of(sentences, b)}, is_random};
}

/* Returns how many tokens are not padding. */
static int64_t write_tokens(const masked_text *m, const wf_sentences *sentences, const choice *c,
                            int32_t *tokens)
{
    int64_t count = 0;
    tokens[count++] = wf_vocab_special(m->vocab, WF_SPECIAL_CLS);
    for (const wf_interval *part = c->parts; part <= c->parts + m->spec.pairs; part++) {
        wf_tokens_read(&sentences->tokens, part->begin, size_of(*part), tokens + count);
        count += size_of(*part);
        tokens[count++] = wf_vocab_special(m->vocab, WF_SPECIAL_SEP);
    }
    const int32_t pad = wf_vocab_special(m->vocab, WF_SPECIAL_PAD);
    for (int64_t i = count; i < m->spec.length; i++)
        tokens[i] = pad == WF_NO_TOKEN ? 0 : pad;
    return count;
}

static int64_t count(const wf_dataset *data, const wf_form *form, wf_split split)
{
    (void)form;
    const masked_text *m = data->state;
    return (int)split < SPLITS ? m->starts[split].size / (int64_t)sizeof(int64_t) : 0;
}

static int32_t *field(const wf_form *form, void *const *fields, const char *name)
{
    const int index = wf_form_find(form, name);
    return index < 0 ? NULL : fields[index];
}

static void write_ones(int32_t *values, int64_t length, wf_interval ones)
{
    for (int64_t i = 0; values && i < length; i++)
        values[i] = i >= ones.begin && i < ones.end;
}

static void fill(const wf_dataset *data, const wf_form *form, wf_example example,
                 void *const *fields)
{
    const masked_text *m = data->state;
    const wf_sentences *sentences = &m->sentences[example.split];
    const int64_t examples = count(data, form, example.split);
    const int64_t item = wf_example_item(example, examples);
    wf_random random = wf_random_start(wf_example_epoch(example, examples),
                                       wf_random_site("masked_text"), (uint64_t)item);
    int64_t first;
    wf_spool_read(&m->starts[example.split], item * (int64_t)sizeof first, sizeof first, &first);
    choice c = choose(m, sentences, first, &random);
    trim(&c, room_of(&m->spec), &random);
    int32_t *tokens = field(form, fields, "tokens");
    const int64_t used = write_tokens(m, sentences, &c, tokens);
    write_ones(field(form, fields, "mask"), m->spec.length, (wf_interval){0, used});
    write_ones(field(form, fields, "segments"), m->spec.length,
               (wf_interval){size_of(c.parts[0]) + 2, used});
    write_ones(field(form, fields, "next_sentence"), 1, (wf_interval){0, c.is_random});
    const wf_mask_slots slots = {field(form, fields, "positions"), field(form, fields, "labels"),
                                 field(form, fields, "used")};
    wf_mask_tokens(m->vocab, m->spec.masks, &random, tokens, used, slots);
}

static bool fits(const wf_masked_text_spec *spec, const wf_form *form)
{
    const int label = wf_form_find(form, "next_sentence");
    const bool has_label =
        label >= 0 && form->fields[label].dtype == WF_INT32 && form->fields[label].shape.rank == 0;
    const int needed = (wf_form_sequence(form, "tokens") == spec->length) +
                       (wf_form_sequence(form, "mask") == spec->length) +
                       (wf_form_sequence(form, "positions") == spec->masks.most) +
                       (wf_form_sequence(form, "labels") == spec->masks.most) +
                       (wf_form_sequence(form, "used") == spec->masks.most);
    const int optional = (wf_form_sequence(form, "segments") == spec->length) + has_label;
    return needed == 5 && form->count == needed + optional && has_label == spec->pairs;
}

static bool check(const wf_dataset *data, const wf_form *form, wf_error *err)
{
    const masked_text *m = data->state;
    return fits(&m->spec, form) ||
           wf_fail(err, "the run's recipe is damaged: its graph and its settings ask for different "
                        "masked examples");
}

static void clear(wf_dataset *data)
{
    masked_text *m = data->state;
    for (int split = 0; split < SPLITS; split++) {
        wf_sentences_clear(&m->sentences[split]);
        wf_spool_clear(&m->starts[split]);
    }
    wf_vocab_free(m->vocab);
    wf_texts_clear(data);
}

/* It is never opened, so no registry has it. */
static const wf_data_kind kind = {
    .name = "masked_text",
    .content = "text",
    .open = wf_texts_open,
    .clear = clear,
    .describe = wf_texts_describe,
    .is_intact = wf_texts_are_intact,
    .check = check,
    .count = count,
    .fill = fill,
};

static bool check_vocab(const wf_vocab *vocab, wf_error *err)
{
    static const wf_special roles[] = {WF_SPECIAL_MASK, WF_SPECIAL_CLS, WF_SPECIAL_SEP};
    for (int i = 0; i < WF_COUNT(roles); i++)
        if (!wf_vocab_is_pretrained(vocab) || wf_vocab_special(vocab, roles[i]) == WF_NO_TOKEN)
            return wf_fail(err,
                           "the vocabulary has no %s token; masked text needs one with [CLS], "
                           "[SEP] and [MASK], as BERT's has",
                           wf_special_name(roles[i]));
    wf_token_list framed = {0};
    const bool ok =
        wf_vocab_input(vocab, "a", NULL, 0, &framed, err) &&
        (framed.items[0].id == wf_vocab_special(vocab, WF_SPECIAL_CLS) ||
         wf_fail(err, "the vocabulary does not put its cls token first, as masked text needs; "
                      "give one of WordPiece"));
    free(framed.items);
    return ok;
}

static bool check_size(const wf_dataset *data, wf_split split, wf_error *err)
{
    const masked_text *m = data->state;
    const int64_t found = wf_sentence_count(&m->sentences[split]);
    const int needed = m->spec.pairs ? 2 : 1;
    return found >= needed ||
           wf_fail(err, "the data '%s' has %s %s, but needs %s; give more text", data->source,
                   found ? "one sentence" : "no sentence",
                   split == WF_SPLIT_TRAIN                ? "to train on"
                   : m->texts.corpus.sizes[WF_SPLIT_EVAL] ? "in its validation split"
                                                          : "in its held-out tenth",
                   needed == 2 ? "two for a pair" : "one");
}

static bool list_starts(masked_text *m, wf_split split, wf_error *err)
{
    const wf_sentences *sentences = &m->sentences[split];
    for (wf_interval rest = {0, wf_sentence_count(sentences)}; size_of(rest) > 0;) {
        if (wf_interrupt_requested())
            return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
        if (!wf_spool_add(&m->starts[split], &rest.begin, sizeof rest.begin, err))
            return false;
        rest.begin = gather(sentences, rest, room_of(&m->spec)).end;
    }
    return true;
}

bool wf_masked_text_ready(wf_dataset *data, wf_vocab *vocab, const wf_masked_text_spec *spec,
                          wf_error *err)
{
    const bool usable = check_vocab(vocab, err) &&
                        (spec->length >= WF_LEAST_MASKED_LENGTH ||
                         wf_fail(err, "length is %" PRId64 ", but masked text needs %d or more",
                                 spec->length, WF_LEAST_MASKED_LENGTH));
    masked_text *m = usable ? wf_alloc_array(1, sizeof *m, err) : NULL;
    if (!m) {
        wf_vocab_free(vocab);
        return false;
    }
    *m = (masked_text){*(wf_texts *)data->state, vocab, *spec};
    free(data->state);
    data->state = m;
    data->kind = &kind;
    for (int split = 0; split < SPLITS; split++)
        if (!wf_sentences_read(&m->sentences[split], &m->texts.corpus, split, vocab, spec->ends,
                               room_of(spec), err) ||
            !check_size(data, split, err) || !list_starts(m, split, err))
            return false;
    return wf_dataset_check_intact(data, err);
}

const wf_sentences *wf_masked_text_sentences(const wf_dataset *data, wf_split split)
{
    return &((const masked_text *)data->state)->sentences[split];
}

const wf_vocab *wf_masked_text_vocab(const wf_dataset *data)
{
    return ((const masked_text *)data->state)->vocab;
}
