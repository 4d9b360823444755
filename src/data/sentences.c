#include "src/data/sentences.h"

#include <stdlib.h>

#include "src/data/tokenizer.h"
#include "src/data/words.h"

/* In bytes. A text with no end of a sentence in REACH is cut between words. */
enum { REACH = 4096, LOOK_AHEAD = 64, LONGEST_ABBREVIATION = 3 };

int64_t wf_sentence_count(const wf_sentences *sentences)
{
    return sentences->tokens.index.size / (int64_t)sizeof(wf_sentence);
}

int64_t wf_document_count(const wf_sentences *sentences)
{
    return sentences->documents.size / (int64_t)sizeof(int64_t);
}

wf_sentence wf_sentence_at(const wf_sentences *sentences, int64_t index)
{
    wf_sentence sentence;
    wf_spool_read(&sentences->tokens.index, index * (int64_t)sizeof sentence, sizeof sentence,
                  &sentence);
    return sentence;
}

static int64_t document_end(const wf_sentences *sentences, int64_t index)
{
    int64_t end = 0;
    if (index >= 0)
        wf_spool_read(&sentences->documents, index * (int64_t)sizeof end, sizeof end, &end);
    return end;
}

wf_interval wf_document_at(const wf_sentences *sentences, int64_t index)
{
    return (wf_interval){document_end(sentences, index - 1), document_end(sentences, index)};
}

void wf_sentences_clear(wf_sentences *sentences)
{
    wf_tokens_clear(&sentences->tokens);
    wf_spool_clear(&sentences->documents);
}

/* Where a sentence ends. Each text begins with one, and ends with a zero. */

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static bool ends_line(const char *text)
{
    return text[0] == '\n' || (text[0] == '\r' && text[1] != '\n');
}

static bool is_capital(char c)
{
    return c >= 'A' && c <= 'Z';
}

static bool is_small(char c)
{
    return c >= 'a' && c <= 'z';
}

/* The bytes of the mark that the text begins with, or 0. */
static int64_t mark_length(const char *text, const char *const *marks)
{
    for (; *marks; marks++)
        if (*text == **marks && wf_starts_with(text, *marks))
            return (int64_t)strlen(*marks);
    return 0;
}

static int64_t skip_closers(const char *text, int64_t at)
{
    static const char *const closers[] = {"\"", "'", ")", "]", "”", "’", "»", "」", NULL};
    for (int64_t length; (length = mark_length(text + at, closers)) > 0;)
        at += length;
    return at;
}

/* Where sentences begin with capitals, a small letter on this line or the next goes on with one. */
static bool goes_on(const char *text, int64_t at)
{
    at += (int64_t)strspn(text + at, " \t");
    at += text[at] == '\r';
    at += text[at] == '\n';
    at += (int64_t)strspn(text + at, " \t");
    return is_capital(text[0]) && is_small(text[at]);
}

/* As in "Mrs. Brown" and "J. Smith". */
static bool abbreviates(const char *text, int64_t stop)
{
    int64_t begin = stop;
    while (begin > 0 && is_small(text[begin - 1]))
        begin--;
    return text[stop] == '.' && begin > 0 && is_capital(text[begin - 1]) &&
           stop - begin < LONGEST_ABBREVIATION;
}

static int64_t sentence_length(const char *text, int64_t length, bool may_wrap)
{
    static const char *const stops[] = {".", "?", "!", "।", "؟", NULL};
    static const char *const unspaced_stops[] = {"。", "？", "！", NULL};
    for (int64_t at = 0; at < wf_min_i64(length, REACH); at++) {
        if (ends_line(text + at) && !(may_wrap && goes_on(text, at)))
            return at;
        const int64_t unspaced = mark_length(text + at, unspaced_stops);
        if (unspaced > 0)
            return skip_closers(text, at + unspaced);
        const int64_t stop = mark_length(text + at, stops);
        const int64_t end = stop > 0 ? skip_closers(text, at + stop) : 0;
        if (stop > 0 && is_space(text[end]) && !abbreviates(text, at) && !goes_on(text, end))
            return end;
    }
    return length <= REACH ? length : wf_last_word_start(text, REACH);
}

/* Reading */

typedef struct {
    wf_sentences *sentences;
    const wf_vocab *vocab;
    wf_document_ends ends;
    int64_t longest;
    int64_t ended; /* the sentences before this are in documents that have ended */
    wf_text buffer;
    wf_token_list tokens;
    wf_ids ids;
} reader;

static bool end_document(reader *r, wf_error *err)
{
    const int64_t count = wf_sentence_count(r->sentences);
    if (count == r->ended)
        return true;
    r->ended = count;
    return wf_spool_add(&r->sentences->documents, &count, sizeof count, err);
}

/* Takes the ids so far, if there are any. */
static bool end_sentence(reader *r, wf_error *err)
{
    wf_tokens *tokens = &r->sentences->tokens;
    const int64_t begin = wf_tokens_count(tokens);
    const wf_sentence sentence = {{begin, begin + r->ids.count}, wf_document_count(r->sentences)};
    const bool ok =
        r->ids.count == 0 || (wf_tokens_add(tokens, &r->ids, err) &&
                              wf_spool_add(&tokens->index, &sentence, sizeof sentence, err));
    r->ids.count = 0;
    return ok;
}

/* The parts of a long one end at spaces where they can, and an example has room for a few. */
static bool add_sentence(reader *r, const char *text, int64_t length, wf_error *err)
{
    r->tokens.count = 0;
    bool ok = wf_vocab_tokenize(r->vocab, text, length, &r->tokens, err);
    const int32_t unknown = wf_vocab_special(r->vocab, WF_SPECIAL_UNK);
    const int64_t part = r->tokens.count > r->longest ? wf_divide_up(r->longest, 4) : r->longest;
    for (int64_t i = 0; ok && i < r->tokens.count; i++) {
        const wf_token *token = &r->tokens.items[i];
        const bool after_space = i > 0 && token->begin > token[-1].end;
        if (r->ids.count >= (after_space ? part : 2 * part))
            ok = end_sentence(r, err);
        if (ok && (token->id == unknown || !wf_vocab_is_special(r->vocab, token->id)))
            ok = wf_list_add(&r->ids, token->id, err);
    }
    return ok && end_sentence(r, err);
}

/* Keeps enough after `*at` in the buffer to find the end of a sentence. */
static bool refill(reader *r, wf_passage *rest, int64_t *at, wf_error *err)
{
    if (rest->size == 0 || r->buffer.length - *at >= REACH + LOOK_AHEAD)
        return true;
    r->buffer.length -= *at;
    if (*at > 0)
        memmove(r->buffer.bytes, r->buffer.bytes + *at, (size_t)r->buffer.length);
    *at = 0;
    return wf_passage_take(rest, &r->buffer, err);
}

static bool read_file(reader *r, wf_passage rest, wf_error *err)
{
    const int64_t parting = r->ends == WF_ENDS_AT_LINES ? 1 : 2;
    int64_t at = 0;
    int64_t newlines = 0; /* since the last sentence */
    bool ok = true;
    r->buffer.length = 0;
    while (ok && (ok = refill(r, &rest, &at, err)) && at < r->buffer.length) {
        const char *text = r->buffer.bytes + at;
        if (is_space(*text)) {
            newlines += ends_line(text);
            at++;
            continue;
        }
        const int64_t length =
            sentence_length(text, r->buffer.length - at, r->ends != WF_ENDS_AT_LINES);
        ok = (r->ends == WF_ENDS_AT_FILES || newlines < parting || end_document(r, err)) &&
             add_sentence(r, text, length, err);
        newlines = 0;
        at += length;
    }
    return ok && end_document(r, err);
}

bool wf_sentences_read(wf_sentences *sentences, const wf_corpus *corpus, wf_split split,
                       const wf_vocab *vocab, wf_document_ends ends, int64_t longest, wf_error *err)
{
    reader r = {sentences, vocab, ends, longest};
    const wf_passage all = wf_corpus_passage(corpus, split);
    const int64_t last = all.begin + all.size;
    int64_t begin = all.begin;
    bool ok = true;
    for (int64_t i = 0; ok && begin < last; i++) {
        const int64_t end =
            i < corpus->file_ends.count ? wf_min_i64(corpus->file_ends.items[i], last) : last;
        ok = end <= begin || read_file(&r, (wf_passage){all.spool, begin, end - begin}, err);
        begin = wf_max_i64(begin, end);
    }
    wf_text_clear(&r.buffer);
    free(r.tokens.items);
    free(r.ids.items);
    return ok;
}
