/* BERT's WordPiece: in each word the longest known prefix, again and again. */
#include <ctype.h>

#include "src/base/names.h"
#include "src/data/tokenizers/kind.h"

#define CONTINUATION "##"

enum { LONGEST_WORD = 100 };

typedef struct {
    int64_t longest_word; /* in characters; any longer is unknown */
    int32_t continuation; /* the trie's node for CONTINUATION */
} wordpiece;

static bool read_json(wf_tokenizer *t, const json_t *root, wf_error *err)
{
    const json_t *model = json_object_get(root, "model");
    const char *splitter = wf_stage_type(json_object_get(root, "pre_tokenizer"));
    const char *prefix = wf_member_string(model, "continuing_subword_prefix", CONTINUATION);
    if (!wf_same(splitter, "BertPreTokenizer"))
        return wf_fail(err, "its pre_tokenizer is %s; WordPiece needs BertPreTokenizer", splitter);
    if (!wf_same(prefix, CONTINUATION))
        return wf_fail(err, "its continuing_subword_prefix is '%s'; expected '" CONTINUATION "'",
                       prefix);
    if (!wf_tokenizer_add_all(t, json_object_get(model, "vocab"), err))
        return false;
    wordpiece *w = t->model;
    w->longest_word = json_integer_value(json_object_get(model, "max_input_chars_per_word"));
    t->specials[WF_SPECIAL_UNK] = wf_tokenizer_own_id(t, wf_member_string(model, "unk_token", ""));
    return true;
}

static bool read_files(wf_tokenizer *t, wf_error *err)
{
    return wf_normalizer_add_bert(&t->normalizer, t->config, err) &&
           wf_tokenizer_lines(t, "vocab.txt", wf_tokenizer_add, err) &&
           (t->entries.count > 0 || wf_fail(err, "it is empty; expected one token a line"));
}

static bool check(wf_tokenizer *t, wf_error *err)
{
    wordpiece *w = t->model;
    w->longest_word = w->longest_word > 0 ? w->longest_word : LONGEST_WORD;
    w->continuation = wf_trie_walk(&t->spellings, WF_TRIE_ROOT, CONTINUATION);
    t->spaced = true;
    return t->specials[WF_SPECIAL_UNK] != WF_NO_TOKEN ||
           wf_fail(err, "none of its %s tokens is [UNK]; it is cut off, or not for WordPiece",
                   wf_format_count(t->entries.count).text);
}

/* The longest token that goes on from a node with the front of a text, or WF_NO_TOKEN. */
static int32_t longest(const wf_links *trie, int32_t node, wf_stretch text, int64_t *length)
{
    int32_t found = WF_NO_TOKEN;
    for (int64_t i = 0; i < text.count && node != WF_NO_LINK; i++) {
        node = wf_links_get(trie, node, text.at[i].code);
        const int32_t id = wf_trie_value(trie, node);
        if (id != WF_NO_LINK) {
            found = id;
            *length = i + 1;
        }
    }
    return found;
}

static bool cut_word(wf_cutter *cutter, wf_stretch word)
{
    const wf_tokenizer *t = cutter->tokenizer;
    const wordpiece *w = t->model;
    const int64_t before = cutter->tokens->count;
    int64_t at = 0;
    while (at < word.count && word.count <= w->longest_word) {
        int64_t length = 0;
        const int32_t id = longest(&t->spellings, at ? w->continuation : WF_TRIE_ROOT,
                                   wf_stretch_part(word, at, word.count), &length);
        if (id == WF_NO_TOKEN)
            break;
        if (!wf_cutter_add(cutter, id, wf_stretch_part(word, at, at + length)))
            return false;
        at += length;
    }
    if (at == word.count)
        return true;
    cutter->tokens->count = before;
    return wf_cutter_add(cutter, t->specials[WF_SPECIAL_UNK], word);
}

bool wf_wordpiece_isolates(int32_t code)
{
    return code < 0x80 ? ispunct(code) != 0 : wf_char_class(code) == 'P';
}

int64_t wf_wordpiece_word_end(wf_stretch text, int64_t at)
{
    int64_t end = at;
    while (end < text.count && !wf_wordpiece_isolates(text.at[end].code) &&
           !wf_char_is_space(text.at[end].code))
        end++;
    return wf_max_i64(end, at + 1);
}

static bool cut(wf_cutter *cutter, wf_stretch text)
{
    for (int64_t at = wf_skip_spaces(text, 0); at < text.count;) {
        const int64_t end = wf_wordpiece_word_end(text, at);
        if (!cut_word(cutter, wf_stretch_part(text, at, end)))
            return false;
        at = wf_skip_spaces(text, end);
    }
    return true;
}

static void print(const wf_tokenizer *t, const wf_entry *entry, wf_text *text)
{
    (void)t;
    const char *s = entry->spelling;
    if (wf_starts_with(s, CONTINUATION) && !wf_same(s, CONTINUATION))
        wf_text_add(text, "%s", s + strlen(CONTINUATION));
    else
        wf_text_add(text, "%s%s", strlen(s) == 1 && strchr(".,?!", *s) ? "" : " ", s);
}

const wf_tokenizer_kind wf_wordpiece = {
    .name = "WordPiece",
    .type = "WordPiece",
    .specials = {[WF_SPECIAL_PAD] = "[PAD]",
                 [WF_SPECIAL_UNK] = "[UNK]",
                 [WF_SPECIAL_CLS] = "[CLS]",
                 [WF_SPECIAL_SEP] = "[SEP]",
                 [WF_SPECIAL_MASK] = "[MASK]"},
    .frames = {{3, {{WF_SPECIAL_CLS, 0}, {WF_SLOT_FIRST, 0}, {WF_SPECIAL_SEP, 0}}},
               {5,
                {{WF_SPECIAL_CLS, 0},
                 {WF_SLOT_FIRST, 0},
                 {WF_SPECIAL_SEP, 0},
                 {WF_SLOT_SECOND, 1},
                 {WF_SPECIAL_SEP, 1}}}},
    .model_size = sizeof(wordpiece),
    .read_json = read_json,
    .files = {"vocab.txt"},
    .read_files = read_files,
    .check = check,
    .cut = cut,
    .print = print,
};
