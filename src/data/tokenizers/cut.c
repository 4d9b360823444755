/* Using a tokenizer: looking tokens up, and cutting a text as far as all kinds do it alike. */
#include <inttypes.h>
#include <stdlib.h>

#include "src/base/system.h"
#include "src/data/tokenizers/kind.h"

bool wf_vocab_is_pretrained(const wf_vocab *vocab)
{
    return wf_vocab_tokenizer(vocab) != NULL;
}

const char *wf_special_name(wf_special role)
{
    static const char *const names[WF_SPECIALS] = {
        [WF_SPECIAL_PAD] = "pad", [WF_SPECIAL_UNK] = "unk",   [WF_SPECIAL_CLS] = "cls",
        [WF_SPECIAL_SEP] = "sep", [WF_SPECIAL_MASK] = "mask", [WF_SPECIAL_BOS] = "bos",
        [WF_SPECIAL_EOS] = "eos",
    };
    return names[role];
}

int32_t wf_vocab_special(const wf_vocab *vocab, wf_special role)
{
    return wf_vocab_tokenizer(vocab)->specials[role];
}

static wf_entry entry_of(const wf_vocab *vocab, int32_t id)
{
    const wf_tokenizer *t = wf_vocab_tokenizer(vocab);
    return id >= 0 && id < t->entries.count ? t->entries.items[id] : (wf_entry){0};
}

bool wf_vocab_is_special(const wf_vocab *vocab, int32_t id)
{
    return entry_of(vocab, id).special;
}

int32_t wf_vocab_find(const wf_vocab *vocab, const char *token)
{
    return wf_tokenizer_id(wf_vocab_tokenizer(vocab), token);
}

const char *wf_vocab_token(const wf_vocab *vocab, int32_t id)
{
    const char *spelling = entry_of(vocab, id).spelling;
    return spelling ? spelling : "";
}

void wf_tokenizer_describe(const wf_tokenizer *t, wf_text *text)
{
    wf_text_add(text, "%s vocabulary of %s ids, %s", t->kind->name,
                wf_format_count(t->entries.count).text,
                wf_normalizer_lowers_case(&t->normalizer) ? "lower-cased" : "cased");
    for (int role = 0; role < WF_SPECIALS; role++)
        if (t->specials[role] != WF_NO_TOKEN)
            wf_text_add(text, "\n  %-4s  %s is %" PRId32, wf_special_name((wf_special)role),
                        t->entries.items[t->specials[role]].spelling, t->specials[role]);
}

/* Cutting */

bool wf_cutter_add(wf_cutter *cutter, int32_t id, wf_stretch chars)
{
    enum { POLL_EVERY = 1 << 14 };
    if (cutter->tokens->count % POLL_EVERY == POLL_EVERY - 1 && wf_interrupt_requested())
        return wf_fail_as(cutter->err, WF_INTERRUPTED, "interrupted");
    const wf_char *last = &chars.at[chars.count - 1];
    const wf_token token = {.id = id, .begin = chars.at->begin, .end = last->begin + last->bytes};
    return wf_list_add(cutter->tokens, token, cutter->err);
}

void *wf_cutter_room(wf_cutter *cutter, int64_t count, size_t size)
{
    return wf_reserve(&cutter->room.items, &cutter->room.capacity, count * (int64_t)size, 1,
                      cutter->err)
               ? cutter->room.items
               : NULL;
}

static bool is_in_word(wf_stretch text, int64_t at)
{
    if (at < 0 || at >= text.count)
        return false;
    const char class = wf_char_class(text.at[at].code);
    return class == 'L' || class == 'M' || class == 'N' || text.at[at].code == '_';
}

/* The longest literal that begins at a place, or WF_NO_TOKEN. */
static int32_t literal_at(const wf_tokenizer *t, const wf_links *trie, wf_stretch text, int64_t at,
                          int64_t *end)
{
    int32_t found = WF_NO_TOKEN;
    int32_t node = WF_TRIE_ROOT;
    for (int64_t i = at; i < text.count; i++) {
        node = wf_links_get(trie, node, text.at[i].code);
        if (node == WF_NO_LINK)
            break;
        const int32_t id = wf_trie_value(trie, node);
        if (id == WF_NO_LINK || (t->entries.items[id].single_word &&
                                 (is_in_word(text, at - 1) || is_in_word(text, i + 1))))
            continue;
        found = id;
        *end = i + 1;
    }
    return found;
}

typedef bool stretch_cutter(wf_cutter *cutter, wf_stretch text);

/* Adds the literals, and gives what lies between them to `cut`. */
static bool cut_at_literals(wf_cutter *cutter, const wf_links *trie, wf_stretch text,
                            stretch_cutter *cut)
{
    const wf_tokenizer *t = cutter->tokenizer;
    int64_t done = 0;
    for (int64_t at = 0; at < text.count; at = wf_max_i64(at + 1, done)) {
        int64_t end = at;
        const int32_t id = literal_at(t, trie, text, at, &end);
        if (id == WF_NO_TOKEN)
            continue;
        int64_t begin = at;
        while (t->entries.items[id].lstrip && begin > done &&
               wf_char_is_space(text.at[begin - 1].code))
            begin--;
        end = t->entries.items[id].rstrip ? wf_skip_spaces(text, end) : end;
        if ((begin > done && !cut(cutter, wf_stretch_part(text, done, begin))) ||
            !wf_cutter_add(cutter, id, wf_stretch_part(text, begin, end)))
            return false;
        done = end;
    }
    return done == text.count || cut(cutter, wf_stretch_part(text, done, text.count));
}

static bool cut_normalized(wf_cutter *cutter, wf_stretch text)
{
    const wf_tokenizer *t = cutter->tokenizer;
    return wf_normalize(&t->normalizer, &text, cutter->normal, cutter->err) &&
           cut_at_literals(cutter, &t->literals[true], text, t->kind->cut);
}

bool wf_vocab_tokenize(const wf_vocab *vocab, const char *text, int64_t length,
                       wf_token_list *tokens, wf_error *err)
{
    const wf_tokenizer *t = wf_vocab_tokenizer(vocab);
    wf_cutter cutter = {.tokenizer = t, .tokens = tokens, .err = err};
    wf_chars chars = {0};
    const bool ok =
        wf_chars_read(&chars, text, length, t->kind->keeps_bytes, err) &&
        cut_at_literals(&cutter, &t->literals[false], wf_chars_whole(&chars), cut_normalized);
    free(chars.items);
    free(cutter.normal[0].items);
    free(cutter.normal[1].items);
    free(cutter.word.items);
    free(cutter.room.items);
    return ok;
}

bool wf_tokenizer_encode(const wf_vocab *vocab, const char *text, int64_t length, wf_ids *ids,
                         wf_error *err)
{
    wf_token_list tokens = {0};
    bool ok = wf_vocab_tokenize(vocab, text, length, &tokens, err);
    for (int64_t i = 0; ok && i < tokens.count; i++)
        ok = wf_list_add(ids, tokens.items[i].id, err);
    free(tokens.items);
    return ok;
}
