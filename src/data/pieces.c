#include "src/data/pieces.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/base/system.h"
#include "src/data/learn.h"
#include "src/data/tokenizers/kind.h"
#include "src/data/words.h"

/* A letter is twice a code point, and one more if WordPiece marks it as going on with a word. */
enum { LETTERS = 2 * 0x110000, SPACE_MARK = 0x2581, LONGEST_WORD = 100, LEAST_PIECES = 8 };

typedef struct {
    wf_pieces_spec spec;
    const char *const *specials; /* ends with NULL */
    wf_normalizer normalizer;
    wf_ids words;       /* each ends with WF_WORD_END: letters at first, and then ids */
    wf_lines spellings; /* by id */
    int64_t *uses;      /* likewise */
} learner;

static bool is_wordpiece(const learner *l)
{
    return l->spec.kind == WF_PIECES_WORDPIECE;
}

/* The files. Each function returns a new reference, or NULL without memory. */

static json_t *config_of(const learner *l)
{
    return json_pack("{sb}", "do_lower_case", l->spec.lower_case);
}

static json_t *as_quote(const char *pattern)
{
    return json_pack("{ss s{ss} ss}", "type", "Replace", "pattern", "String", pattern, "content",
                     "\"");
}

/* The transformers library takes these steps for any XLNet, whatever its file says. */
static json_t *unigram_normalizer(const learner *l)
{
    return json_pack("{ss s[o o {ss} {ss} o*]}", "type", "Sequence", "normalizers", as_quote("``"),
                     as_quote("''"), "type", "NFKD", "type", "StripAccents",
                     l->spec.lower_case ? json_pack("{ss}", "type", "Lowercase") : NULL);
}

static json_t *unigram_specials(const learner *l)
{
    json_t *added = json_array();
    for (int id = 0; l->specials[id]; id++)
        json_array_append_new(added, json_pack("{si ss sb sb sb sb sb}", "id", id, "content",
                                               l->specials[id], "single_word", 0, "lstrip", 0,
                                               "rstrip", 0, "normalized", 0, "special", 1));
    return added;
}

static json_t *unigram_scores(const learner *l)
{
    double total = 0;
    for (int64_t id = 0; id < l->spellings.count; id++)
        total += (double)l->uses[id] + 1;
    json_t *scores = json_array();
    for (int64_t id = 0; id < l->spellings.count; id++)
        json_array_append_new(scores, json_pack("[sf]", l->spellings.items[id],
                                                log(((double)l->uses[id] + 1) / total)));
    return scores;
}

#define METASPACE "{\"type\":\"Metaspace\",\"replacement\":\"▁\",\"prepend_scheme\":\"always\"}"
#define SLOT(kind, id, segment) "{\"" kind "\":{\"id\":\"" id "\",\"type_id\":" #segment "}}"
#define PART(name, segment) \
    SLOT("Sequence", name, segment) "," SLOT("SpecialToken", "<sep>", segment)
#define LAST SLOT("SpecialToken", "<cls>", 2)
#define TOKEN(name, id) \
    "\"" name "\":{\"id\":\"" name "\",\"ids\":[" #id "],\"tokens\":[\"" name "\"]}"

static json_t *unigram_file(const learner *l)
{
    /* clang-format off */
    static const char stages[] =
        "{\"version\":\"1.0\",\"decoder\":" METASPACE ","
        "\"pre_tokenizer\":{\"type\":\"Sequence\","
            "\"pretokenizers\":[{\"type\":\"WhitespaceSplit\"}," METASPACE "]},"
        "\"post_processor\":{\"type\":\"TemplateProcessing\","
            "\"single\":[" PART("A", 0) "," LAST "],"
            "\"pair\":[" PART("A", 0) "," PART("B", 1) "," LAST "],"
            "\"special_tokens\":{" TOKEN("<cls>", 3) "," TOKEN("<sep>", 4) "}}}";
    /* clang-format on */
    json_t *file = json_loads(stages, 0, NULL);
    json_t *learned = json_pack("{so so s{ss si so}}", "added_tokens", unigram_specials(l),
                                "normalizer", unigram_normalizer(l), "model", "type", "Unigram",
                                "unk_id", 0, "vocab", unigram_scores(l));
    if (json_object_update_new(file, learned) == 0)
        return file;
    json_decref(file);
    return NULL;
}

/* Takes the reference. Six digits keep the file the same whatever library took the logarithms. */
static bool keep_json(wf_bundle *files, const char *name, json_t *json, wf_error *err)
{
    char *text = json_dumps(json, JSON_REAL_PRECISION(6));
    const bool ok = text ? wf_tokenizer_keep(files, name, (wf_span){text, strlen(text)}, err)
                         : wf_fail(err, "out of memory for the vocabulary");
    free(text);
    json_decref(json);
    return ok;
}

static bool keep_lines(wf_bundle *files, const char *name, const wf_lines *lines, wf_error *err)
{
    wf_text text = {0};
    for (int64_t i = 0; i < lines->count; i++)
        wf_text_add(&text, "%s\n", lines->items[i]);
    char *bytes = wf_text_take(&text, err);
    const bool ok = bytes && wf_tokenizer_keep(files, name, (wf_span){bytes, strlen(bytes)}, err);
    free(bytes);
    return ok;
}

static wf_vocab *vocab_of(const learner *l, wf_error *err)
{
    wf_bundle files = {0};
    const bool ok = keep_json(&files, "tokenizer_config.json", config_of(l), err) &&
                    (is_wordpiece(l) ? keep_lines(&files, "vocab.txt", &l->spellings, err)
                                     : keep_json(&files, "tokenizer.json", unigram_file(l), err));
    wf_vocab *vocab = ok ? wf_tokenizer_load(&files, err) : NULL;
    wf_bundle_clear(&files);
    return vocab;
}

/* Words */

static bool read_normalizer(learner *l, wf_error *err)
{
    json_t *spec = is_wordpiece(l) ? config_of(l) : unigram_normalizer(l);
    const bool ok = !spec             ? wf_fail(err, "out of memory for the vocabulary")
                    : is_wordpiece(l) ? wf_normalizer_add_bert(&l->normalizer, spec, err)
                                      : wf_normalizer_read(&l->normalizer, spec, NULL, err);
    json_decref(spec);
    return ok;
}

static bool add_word(learner *l, wf_stretch word, bool after_space, wf_error *err)
{
    bool ok = is_wordpiece(l) || !after_space || wf_list_add(&l->words, 2 * SPACE_MARK, err);
    for (int64_t i = 0; ok && i < word.count; i++)
        ok = wf_list_add(&l->words, 2 * word.at[i].code + (is_wordpiece(l) && i > 0), err);
    return ok && wf_list_add(&l->words, WF_WORD_END, err);
}

/* Punctuation stands alone in both kinds, so no piece can spell a special token. The unigram model
 * reads a longer run of letters too, as in scripts without spaces. */
static bool add_words(learner *l, wf_stretch text, wf_error *err)
{
    for (int64_t at = wf_skip_spaces(text, 0); at < text.count;) {
        int64_t end = wf_wordpiece_word_end(text, at);
        if (!is_wordpiece(l))
            end = wf_min_i64(end, at + LONGEST_WORD);
        const bool after_space = at == 0 || wf_char_is_space(text.at[at - 1].code);
        if (end - at <= LONGEST_WORD &&
            !add_word(l, wf_stretch_part(text, at, end), after_space, err))
            return false;
        at = wf_skip_spaces(text, end);
    }
    return true;
}

static bool read_words(learner *l, const char *text, int64_t length, wf_error *err)
{
    wf_chars work[3] = {0};
    bool ok = true;
    for (int64_t at = 0, size; ok && at < length; at += size) {
        size = length - at <= WF_BLOCK_BYTES ? length - at
                                             : wf_last_word_start(text + at, WF_BLOCK_BYTES);
        work[2].count = 0;
        ok = (!wf_interrupt_requested() || wf_fail_as(err, WF_INTERRUPTED, "interrupted")) &&
             wf_chars_read(&work[2], text + at, size, false, err);
        wf_stretch block = wf_chars_whole(&work[2]);
        ok = ok && wf_normalize(&l->normalizer, &block, work, err) && add_words(l, block, err);
    }
    for (int i = 0; i < WF_COUNT(work); i++)
        free(work[i].items);
    return ok;
}

/* The alphabet */

typedef struct {
    int32_t letter;
    int32_t count;
} tally;

typedef WF_LIST(tally) tallies;

static int commonest_first(const void *a, const void *b)
{
    const tally *x = a;
    const tally *y = b;
    return x->count != y->count ? (x->count < y->count ? 1 : -1) : x->letter - y->letter;
}

/* A character that was met at one place in a word may come at the other. Zeroes the counts. */
static bool rank_letters(const learner *l, int32_t *counts, tallies *ranked, wf_error *err)
{
    for (int64_t i = 0; i < l->words.count; i++)
        if (l->words.items[i] != WF_WORD_END)
            counts[l->words.items[i]]++;
    for (int32_t letter = 2; letter < LETTERS; letter++) {
        const bool wanted = counts[letter] > 0 || (is_wordpiece(l) && counts[letter ^ 1] > 0 &&
                                                   !wf_wordpiece_isolates(letter / 2));
        if (wanted && !wf_list_add(ranked, ((tally){letter, counts[letter]}), err))
            return false;
    }
    if (ranked->count == 0)
        return wf_fail(err, "the text has no words to learn a vocabulary from");
    qsort(ranked->items, (size_t)ranked->count, sizeof *ranked->items, commonest_first);
    memset(counts, 0, LETTERS * sizeof *counts);
    return true;
}

static bool spell_letter(learner *l, int32_t letter, wf_error *err)
{
    char bytes[2 + WF_LONGEST_CHAR] = "##";
    const int mark = 2 * (letter % 2);
    const int count = mark + wf_char_encode(letter / 2, (uint8_t *)bytes + mark);
    return wf_lines_add(&l->spellings, bytes, (size_t)count, err);
}

/* Rare letters leave a quarter of the room to longer pieces. A word is cut where it has one. */
static bool choose_alphabet(learner *l, wf_error *err)
{
    const int64_t room = l->spec.size - l->spellings.count;
    int32_t *ids = wf_alloc_array(LETTERS, sizeof *ids, err);
    tallies ranked = {0};
    bool ok = ids && rank_letters(l, ids, &ranked, err);
    for (int64_t i = 0; ok && i < wf_min_i64(ranked.count, room - room / 4); i++) {
        ids[ranked.items[i].letter] = (int32_t)l->spellings.count;
        ok = spell_letter(l, ranked.items[i].letter, err);
    }
    for (int64_t i = 0; ok && i < l->words.count; i++) {
        int32_t *at = &l->words.items[i];
        *at = *at != WF_WORD_END && ids[*at] > 0 ? ids[*at] : WF_WORD_END;
    }
    free(ranked.items);
    free(ids);
    return ok;
}

/* Pieces */

static bool spell_specials(learner *l, wf_error *err)
{
    for (const char *const *name = l->specials; *name; name++)
        if (!wf_lines_add(&l->spellings, *name, strlen(*name), err))
            return false;
    return l->spec.size >= l->spellings.count + LEAST_PIECES ||
           wf_fail(err,
                   "vocab_size is %" PRId64 ", but a learned vocabulary needs %" PRId64 " or more",
                   l->spec.size, l->spellings.count + LEAST_PIECES);
}

static bool spell_merge(learner *l, wf_merge merge, wf_error *err)
{
    wf_text text = {0};
    wf_text_add(&text, "%s%s", l->spellings.items[merge.left],
                l->spellings.items[merge.right] + (is_wordpiece(l) ? strlen("##") : 0));
    const bool ok = (!text.failed || wf_fail(err, "out of memory for the vocabulary")) &&
                    wf_lines_add(&l->spellings, text.bytes, (size_t)text.length, err);
    wf_text_clear(&text);
    return ok;
}

static bool join_letters(learner *l, wf_error *err)
{
    wf_merges merges = {0};
    l->uses = wf_alloc_array(l->spec.size, sizeof *l->uses, err);
    bool ok = l->uses && wf_merges_learn(&l->words, (int32_t)l->spellings.count, l->spec.size,
                                         &merges, l->uses, err);
    for (int64_t i = 0; ok && i < merges.count; i++)
        ok = spell_merge(l, merges.items[i], err);
    free(merges.items);
    return ok;
}

wf_vocab *wf_pieces_learn(wf_pieces_spec spec, const char *text, int64_t length, wf_error *err)
{
    static const char *const specials[][10] = {
        [WF_PIECES_WORDPIECE] = {"[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"},
        [WF_PIECES_UNIGRAM] = {"<unk>", "<s>", "</s>", "<cls>", "<sep>", "<pad>", "<mask>", "<eod>",
                               "<eop>"},
    };
    spec.size = wf_min_i64(spec.size, WF_MAX_VOCAB);
    learner l = {spec, specials[spec.kind]};
    const bool ok = spell_specials(&l, err) && read_normalizer(&l, err) &&
                    read_words(&l, text, wf_min_i64(length, (int64_t)2 * WF_PIECES_SAMPLE), err) &&
                    choose_alphabet(&l, err) && join_letters(&l, err);
    wf_vocab *vocab = ok ? vocab_of(&l, err) : NULL;
    wf_normalizer_clear(&l.normalizer);
    wf_lines_clear(&l.spellings);
    free(l.words.items);
    free(l.uses);
    return vocab;
}

wf_vocab *wf_pieces_of_corpus(wf_pieces_spec spec, const wf_corpus *corpus, wf_error *err)
{
    wf_text sample = {0};
    wf_vocab *vocab = wf_corpus_sample(corpus, WF_PIECES_SAMPLE, &sample, err)
                          ? wf_pieces_learn(spec, wf_text_string(&sample), sample.length, err)
                          : NULL;
    wf_text_clear(&sample);
    return vocab;
}
