/* GPT-2's byte-level BPE: in each word the neighbours that come first in a list are joined, again
 * and again. Tokens are spelled with a visible character for each byte. */
#include <inttypes.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "src/base/names.h"
#include "src/data/tokenizers/kind.h"

enum { STAND_INS = 0x100 + 68 }; /* the characters that spell bytes are below this */

typedef struct {
    int32_t byte_ids[WF_BYTE_VALUES];
    int bytes[STAND_INS]; /* by stand-in; -1 for another character */
    wf_links ranks;       /* of two ids */
    wf_ids results;       /* by rank */
    bool adds_space;      /* before a text */
    bool trims;           /* spaces from offsets */
    bool from_lines;      /* of merges.txt, which does not say where it should end */
} bpe;

static void release(void *model)
{
    bpe *b = model;
    free(b->ranks.slots);
    free(b->results.items);
}

/* Those that do not show follow U+00FF in their order: 0 to 32, 127 to 160, and 173. */
int32_t wf_byte_stand_in(int byte)
{
    if (byte <= ' ')
        return 0x100 + byte;
    if (byte >= 0x7f && byte <= 0xa0)
        return 0x100 + 33 + (byte - 0x7f);
    return byte == 0xad ? STAND_INS - 1 : byte;
}

/* Reading */

static bool read_vocab(wf_tokenizer *t, json_t *vocab, wf_error *err)
{
    bpe *b = t->model;
    if (!wf_tokenizer_add_all(t, vocab, err))
        return false;
    memset(b->bytes, -1, sizeof b->bytes);
    for (int byte = 0; byte < WF_BYTE_VALUES; byte++) {
        const int32_t code = wf_byte_stand_in(byte);
        b->bytes[code] = byte;
        b->byte_ids[byte] =
            wf_trie_value(&t->spellings, wf_links_get(&t->spellings, WF_TRIE_ROOT, code));
        if (b->byte_ids[byte] == WF_NO_TOKEN)
            return wf_fail(err, "it has no token for the byte %d; byte-level BPE needs all 256",
                           byte);
    }
    return true;
}

static bool add_merge(wf_tokenizer *t, const char *left, const char *right, wf_error *err)
{
    bpe *b = t->model;
    const wf_links *trie = &t->spellings;
    const int32_t node = wf_trie_walk(trie, WF_TRIE_ROOT, left);
    const int32_t first = wf_trie_value(trie, node);
    const int32_t second = wf_tokenizer_own_id(t, right);
    const int32_t both = wf_trie_value(trie, wf_trie_walk(trie, node, right));
    if (first == WF_NO_TOKEN || second == WF_NO_TOKEN || both == WF_NO_TOKEN)
        return wf_fail(err,
                       "the vocabulary lacks '%s%s'; the file is cut off, or is another model's",
                       first != WF_NO_TOKEN && second == WF_NO_TOKEN ? "" : left,
                       first == WF_NO_TOKEN ? "" : right);
    return wf_links_set(&b->ranks, first, second, (int32_t)b->results.count, err) &&
           wf_list_add(&b->results, both, err);
}

static bool add_line(wf_tokenizer *t, const char *line, int64_t length, int64_t index,
                     wf_error *err)
{
    if (length == 0 || (index == 0 && wf_starts_with(line, "#version")))
        return true;
    char *left = wf_alloc_array(length + 1, 1, err);
    if (!left)
        return false;
    memcpy(left, line, (size_t)length);
    char *space = strchr(left, ' ');
    if (space)
        *space = 0;
    const bool ok = space ? add_merge(t, left, space + 1, err)
                          : wf_fail(err, "found '%s'; expected two tokens and a space", left);
    free(left);
    return ok;
}

/* "a b", or ["a", "b"]. */
static bool add_item(wf_tokenizer *t, const json_t *item, wf_error *err)
{
    const char *left = json_string_value(json_array_get(item, 0));
    const char *right = json_string_value(json_array_get(item, 1));
    if (json_is_string(item))
        return add_line(t, json_string_value(item), (int64_t)json_string_length(item), 1, err);
    return left && right ? add_merge(t, left, right, err) : wf_fail(err, "expected two tokens");
}

static bool check_settings(const json_t *model, const json_t *splitter, wf_error *err)
{
    if (!wf_same(wf_stage_type(splitter), "ByteLevel"))
        return wf_fail(err, "its pre_tokenizer is %s; BPE is supported only with ByteLevel",
                       wf_stage_type(splitter));
    const char *other = !wf_member_flag(splitter, "use_regex", true) ? "use_regex"
                        : *wf_member_string(model, "continuing_subword_prefix", "")
                            ? "continuing_subword_prefix"
                        : *wf_member_string(model, "end_of_word_suffix", "") ? "end_of_word_suffix"
                        : wf_member_flag(model, "ignore_merges", false)      ? "ignore_merges"
                        : json_number_value(json_object_get(model, "dropout")) > 0 ? "dropout"
                                                                                   : NULL;
    return !other || wf_fail(err, "its %s is not GPT-2's, which alone is supported", other);
}

static bool read_json(wf_tokenizer *t, const json_t *root, wf_error *err)
{
    bpe *b = t->model;
    const json_t *model = json_object_get(root, "model");
    const json_t *splitter = json_object_get(root, "pre_tokenizer");
    const json_t *merges = json_object_get(model, "merges");
    b->adds_space = wf_member_flag(t->config, "add_prefix_space",
                                   wf_member_flag(splitter, "add_prefix_space", false));
    b->trims = wf_member_flag(json_object_get(root, "post_processor"), "trim_offsets", false);
    if (!check_settings(model, splitter, err) ||
        !read_vocab(t, json_object_get(model, "vocab"), err))
        return false;
    if (!json_is_array(merges))
        return wf_fail(err, "its model has no list of merges");
    for (size_t i = 0; i < json_array_size(merges); i++)
        if (!add_item(t, json_array_get(merges, i), err)) {
            wf_error_prefix(err, "merge %zu", i + 1);
            return false;
        }
    return true;
}

static bool read_files(wf_tokenizer *t, wf_error *err)
{
    bpe *b = t->model;
    b->adds_space = wf_member_flag(t->config, "add_prefix_space", false);
    b->from_lines = true;
    json_t *vocab = NULL;
    const bool ok = wf_tokenizer_json(t, "vocab.json", &vocab, err) && read_vocab(t, vocab, err);
    json_decref(vocab);
    return ok && wf_tokenizer_lines(t, "merges.txt", add_line, err);
}

static bool is_two_tokens(const wf_tokenizer *t, const char *spelling)
{
    int32_t node = WF_TRIE_ROOT;
    while (*spelling) {
        int32_t code;
        spelling += utf8proc_iterate((const uint8_t *)spelling, -1, &code);
        node = wf_links_get(&t->spellings, node, code);
        if (*spelling && wf_trie_value(&t->spellings, node) != WF_NO_LINK &&
            wf_tokenizer_own_id(t, spelling) != WF_NO_TOKEN)
            return true;
    }
    return false;
}

/* Merges are numbered in order, so one that is missing from the end leaves the next id unmade. */
static bool check(wf_tokenizer *t, wf_error *err)
{
    const bpe *b = t->model;
    t->spaced = b->adds_space;
    int64_t next = 0;
    for (int byte = 0; byte < WF_BYTE_VALUES; byte++)
        next = wf_max_i64(next, b->byte_ids[byte] + 1);
    for (int64_t rank = 0; rank < b->results.count; rank++)
        next = wf_max_i64(next, b->results.items[rank] + 1);
    const wf_entry *entry = next < t->entries.count ? &t->entries.items[next] : NULL;
    if (!b->from_lines || !entry || !entry->spelling || entry->literal ||
        !is_two_tokens(t, entry->spelling))
        return true;
    return wf_fail(err, "it is cut off after %s merges, before that of '%s'; fetch it again",
                   wf_format_count(b->results.count).text, entry->spelling);
}

/* Joining. A heap has the pairs, so a word of n bytes takes n log n. */

typedef struct {
    int32_t id;     /* WF_NO_TOKEN once it is joined to the one before */
    int64_t source; /* the character of its first byte */
    int64_t before; /* -1 for the first */
    int64_t after;  /* the count for the last */
} symbol;

typedef struct {
    int64_t left;
    int32_t rank;
} candidate;

typedef struct {
    const bpe *model;
    symbol *symbols;
    int64_t count;
    candidate *heap; /* with room for 2 * count: a join takes one and offers two */
    int64_t waiting;
} joiner;

static bool is_sooner(candidate a, candidate b)
{
    return a.rank != b.rank ? a.rank < b.rank : a.left < b.left;
}

static int32_t rank_at(const joiner *j, int64_t left)
{
    if (left < 0 || j->symbols[left].after == j->count)
        return WF_NO_LINK;
    return wf_links_get(&j->model->ranks, j->symbols[left].id,
                        j->symbols[j->symbols[left].after].id);
}

static void offer(joiner *j, int64_t left)
{
    const candidate c = {left, rank_at(j, left)};
    if (c.rank == WF_NO_LINK)
        return;
    int64_t at = j->waiting++;
    for (; at > 0 && is_sooner(c, j->heap[(at - 1) / 2]); at = (at - 1) / 2)
        j->heap[at] = j->heap[(at - 1) / 2];
    j->heap[at] = c;
}

static candidate take(joiner *j)
{
    const candidate top = j->heap[0];
    const candidate last = j->heap[--j->waiting];
    int64_t at = 0;
    for (int64_t child = 1; child < j->waiting; child = 2 * at + 1) {
        child += child + 1 < j->waiting && is_sooner(j->heap[child + 1], j->heap[child]);
        if (!is_sooner(j->heap[child], last))
            break;
        j->heap[at] = j->heap[child];
        at = child;
    }
    j->heap[at] = last;
    return top;
}

static void join_all(joiner *j)
{
    for (int64_t i = 0; i < j->count; i++)
        offer(j, i);
    while (j->waiting > 0) {
        const candidate c = take(j);
        if (rank_at(j, c.left) != c.rank) /* One of the two has been joined since. */
            continue;
        symbol *left = &j->symbols[c.left];
        symbol *right = &j->symbols[left->after];
        left->id = j->model->results.items[c.rank];
        left->after = right->after;
        right->id = WF_NO_TOKEN;
        if (left->after < j->count)
            j->symbols[left->after].before = c.left;
        offer(j, left->before);
        offer(j, c.left);
    }
}

static bool add_token(wf_cutter *cutter, const bpe *b, int32_t id, wf_stretch chars)
{
    int64_t spaces = 0;
    while (b->trims && spaces < chars.count && chars.at[spaces].code == ' ')
        spaces++;
    if (!wf_cutter_add(cutter, id, chars))
        return false;
    wf_token *token = &cutter->tokens->items[cutter->tokens->count - 1];
    token->begin = spaces < chars.count ? chars.at[spaces].begin : token->end;
    return true;
}

static bool cut_word(wf_cutter *cutter, wf_stretch word)
{
    joiner j = {.model = cutter->tokenizer->model};
    uint8_t bytes[WF_LONGEST_CHAR];
    for (int64_t i = 0; i < word.count; i++)
        j.count += wf_char_encode(word.at[i].code, bytes);
    j.symbols = wf_cutter_room(cutter, j.count, sizeof(symbol) + 2 * sizeof(candidate));
    if (!j.symbols)
        return false;
    j.heap = (candidate *)(j.symbols + j.count);
    for (int64_t i = 0, at = 0; i < word.count; i++)
        for (int k = 0, count = wf_char_encode(word.at[i].code, bytes); k < count; k++, at++)
            j.symbols[at] = (symbol){j.model->byte_ids[bytes[k]], i, at - 1, at + 1};
    join_all(&j);
    for (int64_t at = 0; at < j.count; at = j.symbols[at].after) {
        const symbol *s = &j.symbols[at];
        if (!add_token(cutter, j.model, s->id,
                       wf_stretch_part(word, s->source, j.symbols[s->after - 1].source + 1)))
            return false;
    }
    return true;
}

/* Words */

/* 'L' for a letter, 'N' for a number, ' ' for white space and '.' for anything else. */
static char sort_of(wf_char c)
{
    const char class = wf_char_class(c.code);
    if (class == 'L' || class == 'N')
        return class;
    return wf_char_is_space(c.code) ? ' ' : '.';
}

static int64_t contraction_length(wf_stretch text)
{
    static const char *const endings[] = {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"};
    for (int i = 0; text.at->code == '\'' && i < WF_COUNT(endings); i++) {
        int64_t n = 0;
        while (endings[i][n] && n < text.count && text.at[n].code == endings[i][n])
            n++;
        if (!endings[i][n])
            return n;
    }
    return 0;
}

/* A contraction, or a run of one sort with the space before it. White space leaves its last
 * character to whatever follows. */
static int64_t word_length(wf_stretch text)
{
    const int64_t contraction = contraction_length(text);
    if (contraction > 0)
        return contraction;
    int64_t end = text.count > 1 && text.at->code == ' ';
    const char sort = sort_of(text.at[end]);
    while (end < text.count && sort_of(text.at[end]) == sort)
        end++;
    return end - (sort == ' ' && end > 1 && end < text.count);
}

static bool put_space_before(wf_cutter *cutter, wf_stretch *text)
{
    cutter->word.count = 0;
    bool ok = wf_chars_add(&cutter->word, ' ', *text->at, cutter->err);
    for (int64_t i = 0; ok && i < text->count; i++)
        ok = wf_list_add(&cutter->word, text->at[i], cutter->err);
    *text = wf_chars_whole(&cutter->word);
    return ok;
}

static bool cut(wf_cutter *cutter, wf_stretch text)
{
    const bpe *b = cutter->tokenizer->model;
    if (b->adds_space && text.at->code != ' ' && !put_space_before(cutter, &text))
        return false;
    while (text.count > 0) {
        const int64_t length = word_length(text);
        if (!cut_word(cutter, wf_stretch_part(text, 0, length)))
            return false;
        text = wf_stretch_part(text, length, text.count);
    }
    return true;
}

static void print(const wf_tokenizer *t, const wf_entry *entry, wf_text *text)
{
    const bpe *b = t->model;
    for (const char *at = entry->spelling; *at;) {
        int32_t code;
        const int64_t length = utf8proc_iterate((const uint8_t *)at, -1, &code);
        if (!entry->literal && code < STAND_INS && b->bytes[code] >= 0)
            wf_text_add_bytes(text, &(uint8_t){(uint8_t)b->bytes[code]}, 1);
        else
            wf_text_add_bytes(text, at, length);
        at += length;
    }
}

const wf_tokenizer_kind wf_byte_bpe = {
    .name = "byte-level BPE",
    .type = "BPE",
    .specials = {[WF_SPECIAL_UNK] = "<|endoftext|>",
                 [WF_SPECIAL_BOS] = "<|endoftext|>",
                 [WF_SPECIAL_EOS] = "<|endoftext|>"},
    .frames = {{1, {{WF_SLOT_FIRST, 0}}}, {2, {{WF_SLOT_FIRST, 0}, {WF_SLOT_SECOND, 1}}}},
    .keeps_bytes = true,
    .model_size = sizeof(bpe),
    .read_json = read_json,
    .files = {"vocab.json", "merges.txt"},
    .read_files = read_files,
    .check = check,
    .release = release,
    .cut = cut,
    .print = print,
};
