/* SentencePiece's unigram model, as XLNet has it: each word is cut into the tokens whose scores
 * have the greatest sum. A word begins with MARK, which stands for the space before it. */
#include <math.h>

#include "src/base/names.h"
#include "src/data/tokenizers/kind.h"

#define MARK "▁"

enum { MARK_CODE = 0x2581, UNKNOWN_PENALTY = 10 };

typedef struct {
    double *scores;       /* by id, in the tokenizer's arena */
    double unknown_score; /* of a character that is no token */
    int32_t unknown;
    bool drops_spaces; /* and cuts there, before any is marked */
    bool marks_spaces;
    bool cuts_at_marks;
    bool marks_first;  /* puts a mark before a stretch that starts the text */
    bool marks_others; /* and before any other */
} unigram;

/* Reading */

static bool read_splitter(unigram *u, const json_t *spec, wf_error *err)
{
    const char *type = wf_stage_type(spec);
    if (wf_same(type, "WhitespaceSplit") && !u->marks_spaces) {
        u->drops_spaces = true;
        return true;
    }
    if (!wf_same(type, "Metaspace") || !wf_same(wf_member_string(spec, "replacement", MARK), MARK))
        return wf_fail(err,
                       "its pre_tokenizer is %s; the unigram model needs Metaspace with '" MARK
                       "', alone or after WhitespaceSplit",
                       type);
    const char *scheme = wf_member_string(spec, "prepend_scheme", "always");
    u->marks_spaces = true;
    u->cuts_at_marks = wf_member_flag(spec, "split", true);
    u->marks_first = wf_member_flag(spec, "add_prefix_space", true) && !wf_same(scheme, "never");
    u->marks_others = u->marks_first && !wf_same(scheme, "first");
    return true;
}

static bool read_splitters(unigram *u, const json_t *spec, wf_error *err)
{
    const json_t *parts = json_object_get(spec, "pretokenizers");
    for (size_t i = 0; i < json_array_size(parts); i++)
        if (!read_splitter(u, json_array_get(parts, i), err))
            return false;
    return json_array_size(parts) > 0 || read_splitter(u, spec, err);
}

static bool read_vocab(wf_tokenizer *t, const json_t *vocab, wf_error *err)
{
    unigram *u = t->model;
    const int64_t count = (int64_t)json_array_size(vocab);
    if (count == 0)
        return wf_fail(err, "it has no vocabulary; expected a list of tokens and their scores");
    u->scores = wf_arena_alloc(&t->arena, count, sizeof *u->scores, err);
    if (!u->scores)
        return false;
    u->unknown_score = INFINITY;
    for (int64_t id = 0; id < count; id++) {
        const json_t *item = json_array_get(vocab, (size_t)id);
        const char *spelling = json_string_value(json_array_get(item, 0));
        if (!spelling || !json_is_number(json_array_get(item, 1)))
            return wf_fail(err, "item %s of its vocabulary is not a token and a score",
                           wf_format_count(id + 1).text);
        u->scores[id] = json_number_value(json_array_get(item, 1));
        u->unknown_score = fmin(u->unknown_score, u->scores[id] - UNKNOWN_PENALTY);
        if (!wf_tokenizer_add(t, spelling, (int64_t)strlen(spelling), id, err))
            return false;
    }
    return true;
}

static bool read_json(wf_tokenizer *t, const json_t *root, wf_error *err)
{
    unigram *u = t->model;
    const json_t *model = json_object_get(root, "model");
    const json_t *unknown = json_object_get(model, "unk_id");
    if (wf_member_flag(model, "byte_fallback", false))
        return wf_fail(err, "its model has byte_fallback, which is not supported");
    if (!read_splitters(u, json_object_get(root, "pre_tokenizer"), err) ||
        !read_vocab(t, json_object_get(model, "vocab"), err))
        return false;
    if (!json_is_integer(unknown) || json_integer_value(unknown) < 0 ||
        json_integer_value(unknown) >= t->entries.count)
        return wf_fail(err, "its unk_id is not the id of a token; unknown characters need one");
    u->unknown = (int32_t)json_integer_value(unknown);
    t->specials[WF_SPECIAL_UNK] = u->unknown;
    t->spaced = u->marks_first;
    return true;
}

/* Cutting */

/* The best way to a place between characters. */
typedef struct {
    double score;
    int64_t other; /* where its last token begins, or -1; once turned, where the next one ends */
    int32_t id;
} place;

static void reach(place *places, int64_t from, int64_t to, int32_t id, double score)
{
    score += places[from].score;
    if (places[to].other < 0 || score > places[to].score)
        places[to] = (place){score, from, id};
}

static void reach_from(const wf_tokenizer *t, wf_stretch word, int64_t from, place *places)
{
    const unigram *u = t->model;
    int32_t node = WF_TRIE_ROOT;
    for (int64_t to = from + 1; to <= word.count && node != WF_NO_LINK; to++) {
        node = wf_links_get(&t->spellings, node, word.at[to - 1].code);
        const int32_t id = wf_trie_value(&t->spellings, node);
        if (id != WF_NO_LINK)
            reach(places, from, to, id, u->scores[id]);
        else if (to == from + 1)
            reach(places, from, to, u->unknown, u->unknown_score);
    }
}

/* Makes the best path, which is linked from its end, run from its start. */
static void turn(place *places, int64_t end)
{
    for (int64_t at = end, next = -1; at >= 0;) {
        const int64_t before = places[at].other;
        places[at].other = next;
        next = at;
        at = before;
    }
}

/* Cuts and empties the cutter's word. Unknown characters in a row are one token. */
static bool cut_word(wf_cutter *cutter)
{
    const unigram *u = cutter->tokenizer->model;
    const wf_stretch word = wf_chars_whole(&cutter->word);
    cutter->word.count = 0;
    place *places = wf_cutter_room(cutter, word.count + 1, sizeof *places);
    if (!places)
        return false;
    for (int64_t at = 0; at <= word.count; at++)
        places[at] = (place){.other = -1};
    for (int64_t at = 0; at < word.count; at++)
        reach_from(cutter->tokenizer, word, at, places);
    turn(places, word.count);
    for (int64_t at = 0; at < word.count;) {
        int64_t end = places[at].other;
        while (places[end].id == u->unknown && end < word.count &&
               places[places[end].other].id == u->unknown)
            end = places[end].other;
        if (!wf_cutter_add(cutter, places[end].id, wf_stretch_part(word, at, end)))
            return false;
        at = end;
    }
    return true;
}

static bool cut(wf_cutter *cutter, wf_stretch text)
{
    const unigram *u = cutter->tokenizer->model;
    bool starts = true;
    for (int64_t i = 0; i < text.count; i++) {
        const wf_char c = text.at[i];
        const bool dropped = u->drops_spaces && wf_char_is_space(c.code);
        const int32_t code = u->marks_spaces && c.code == ' ' ? MARK_CODE : c.code;
        if ((dropped || (u->cuts_at_marks && code == MARK_CODE)) && !cut_word(cutter))
            return false;
        const bool marked =
            starts && code != MARK_CODE && (c.begin == 0 ? u->marks_first : u->marks_others);
        if (!dropped && ((marked && !wf_chars_add(&cutter->word, MARK_CODE, c, cutter->err)) ||
                         !wf_chars_add(&cutter->word, code, c, cutter->err)))
            return false;
        starts = dropped;
    }
    return cut_word(cutter);
}

static void print(const wf_tokenizer *t, const wf_entry *entry, wf_text *text)
{
    (void)t;
    const char *rest = entry->spelling;
    for (const char *mark = strstr(rest, MARK); mark; mark = strstr(rest, MARK)) {
        wf_text_add(text, "%.*s ", (int)(mark - rest), rest);
        rest = mark + strlen(MARK);
    }
    wf_text_add(text, "%s", rest);
}

const wf_tokenizer_kind wf_unigram = {
    .name = "unigram",
    .type = "Unigram",
    .specials = {[WF_SPECIAL_PAD] = "<pad>",
                 [WF_SPECIAL_UNK] = "<unk>",
                 [WF_SPECIAL_CLS] = "<cls>",
                 [WF_SPECIAL_SEP] = "<sep>",
                 [WF_SPECIAL_MASK] = "<mask>",
                 [WF_SPECIAL_BOS] = "<s>",
                 [WF_SPECIAL_EOS] = "</s>"},
    .frames = {{3, {{WF_SLOT_FIRST, 0}, {WF_SPECIAL_SEP, 0}, {WF_SPECIAL_CLS, 2}}},
               {5,
                {{WF_SLOT_FIRST, 0},
                 {WF_SPECIAL_SEP, 0},
                 {WF_SLOT_SECOND, 1},
                 {WF_SPECIAL_SEP, 1},
                 {WF_SPECIAL_CLS, 2}}}},
    .model_size = sizeof(unigram),
    .read_json = read_json,
    .cut = cut,
    .print = print,
};
