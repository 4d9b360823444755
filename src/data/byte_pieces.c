#include "src/data/byte_pieces.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/data/learn.h"
#include "src/data/tokenizers/kind.h"

static void spell(wf_text *text, const wf_vocab *learned, int32_t id)
{
    const wf_span piece = wf_vocab_piece(learned, id, false);
    for (size_t i = 0; i < piece.count; i++) {
        uint8_t bytes[WF_LONGEST_CHAR];
        const int32_t code = wf_byte_stand_in(((const uint8_t *)piece.bytes)[i]);
        wf_text_add_bytes(text, bytes, wf_char_encode(code, bytes));
    }
}

/* Two merges may make one token, which keeps its first id. */
static bool add_token(json_t *ids, const char *token)
{
    return json_object_get(ids, token) ||
           json_object_set_new(ids, token, json_integer((json_int_t)json_object_size(ids))) == 0;
}

/* For free(), or NULL without memory. */
static char *list_tokens(const wf_vocab *learned)
{
    json_t *ids = json_object();
    bool ok = true;
    for (int32_t id = WF_FIRST_BYTE; ok && id < wf_vocab_size(learned); id++) {
        wf_text token = {0};
        spell(&token, learned, id);
        ok = !token.failed && add_token(ids, wf_text_string(&token));
        wf_text_clear(&token);
    }
    char *text = ok && add_token(ids, "<|endoftext|>") ? json_dumps(ids, JSON_COMPACT) : NULL;
    json_decref(ids);
    return text;
}

static char *list_merges(const wf_vocab *learned, wf_error *err)
{
    wf_text text = {0};
    wf_text_add(&text, "#version: 0.2\n");
    for (int32_t id = WF_FIRST_SUBWORD; id < wf_vocab_size(learned); id++) {
        spell(&text, learned, wf_vocab_merge(learned, id).left);
        wf_text_add(&text, " ");
        spell(&text, learned, wf_vocab_merge(learned, id).right);
        wf_text_add(&text, "\n");
    }
    return wf_text_take(&text, err);
}

/* Takes over the text, which is NULL without memory. */
static bool keep(wf_bundle *files, const char *name, char *text, wf_error *err)
{
    const bool ok = text ? wf_tokenizer_keep(files, name, (wf_span){text, strlen(text)}, err)
                         : wf_fail(err, "out of memory for the vocabulary");
    free(text);
    return ok;
}

wf_vocab *wf_byte_pieces_learn(const wf_corpus *corpus, int64_t size, wf_error *err)
{
    const int64_t subwords = size - WF_BYTE_VALUES - 1;
    if (subwords < 1) {
        wf_error_set(err, WF_FAILED,
                     "vocab_size is %" PRId64 ", but a learned vocabulary needs %d or more", size,
                     WF_BYTE_VALUES + 2);
        return NULL;
    }
    wf_vocab *learned =
        wf_vocab_learn(corpus, wf_min_i64(WF_FIRST_SUBWORD + subwords, WF_MAX_VOCAB), err);
    wf_bundle files = {0};
    const bool ok = learned && keep(&files, "vocab.json", list_tokens(learned), err) &&
                    keep(&files, "merges.txt", list_merges(learned, err), err);
    wf_vocab *vocab = ok ? wf_tokenizer_load(&files, err) : NULL;
    wf_bundle_clear(&files);
    wf_vocab_free(learned);
    return vocab;
}
