/* WordPiece and byte-level BPE. */
#include <stdlib.h>

#include "src/base/draft.h"
#include "src/data/files.h"
#include "src/data/tokenizer.h"
#include "src/models/pretrained/hub.h"
#include "tests/reference/encoders_cases.h"
#include "tests/support/support.h"

static wf_vocab *open_vocab(const char *folder)
{
    wf_error err = {0};
    wf_vocab *vocab = wf_vocab_open(folder, &err);
    assert_ok(vocab, err);
    return vocab;
}

/* A copy of a WordPiece vocabulary with a setting of its own. */
static wf_vocab *with_case(const wf_vocab *vocab, bool lower)
{
    const test_path folder = scratch_path("wordpiece");
    const wf_phrase config = wf_format("{\"do_lower_case\": %s}", lower ? "true" : "false");
    wf_error err = {0};
    assert_ok(wf_path_make_folder(folder.text, &err) && wf_vocab_write(vocab, folder.text, &err) &&
                  wf_write_file(scratch_path("wordpiece/tokenizer_config.json").text, config.text,
                                strlen(config.text), &err),
              err);
    return open_vocab(folder.text);
}

static int64_t integer_at(const json_t *list, int64_t index)
{
    return json_integer_value(json_array_get(list, (size_t)index));
}

static void check_case(const wf_vocab *vocab, const json_t *item)
{
    const json_t *text = json_object_get(item, "text");
    const json_t *expect = json_object_get(item, "expect");
    const json_t *ids = json_object_get(expect, "ids");
    wf_token_list tokens = {0};
    wf_error err = {0};
    assert_ok(wf_vocab_tokenize(vocab, json_string_value(text), (int64_t)json_string_length(text),
                                &tokens, &err),
              err);
    assert_int_equal(tokens.count, json_array_size(ids));
    for (int64_t i = 0; i < tokens.count; i++) {
        const wf_token *token = &tokens.items[i];
        const json_t *spelling = json_array_get(json_object_get(expect, "tokens"), (size_t)i);
        const json_t *bytes = json_array_get(json_object_get(expect, "byte_offsets"), (size_t)i);
        assert_string_equal(wf_vocab_token(vocab, token->id), json_string_value(spelling));
        assert_int_equal(token->id, integer_at(ids, i));
        if (bytes) {
            assert_int_equal(token->begin, integer_at(bytes, 0));
            assert_int_equal(token->end, integer_at(bytes, 1));
        }
    }
    free(tokens.items);
}

static void check_wordpiece(const char *folder, const char *file)
{
    json_t *document = reference_read(file);
    const json_t *cases = json_object_get(document, "cases");
    require(json_array_size(cases) > 0);
    wf_vocab *plain = open_vocab(folder);
    wf_vocab *vocabs[] = {with_case(plain, false), with_case(plain, true)};
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *item = json_array_get(cases, i);
        check_case(vocabs[json_is_true(json_object_get(item, "lower_case"))], item);
    }
    wf_vocab_free(vocabs[0]);
    wf_vocab_free(vocabs[1]);
    wf_vocab_free(plain);
    json_decref(document);
}

void wordpiece_gives_the_tokens_and_offsets(void **state)
{
    (void)state;
    check_wordpiece(reference_path("encoders/bert_tiny").text, "encoders/wordpiece.json");
}

void wordpiece_gives_them_in_the_published_vocabulary(void **state)
{
    (void)state;
    char *folder = wf_hub_find("google-bert/bert-base-uncased", &(wf_error){0});
    const bool found = folder && wf_folder_has_tokenizer(folder);
    if (found)
        check_wordpiece(folder, "encoders/wordpiece_base_uncased.json");
    free(folder);
    if (!found) {
        print_message("skipped: google-bert/bert-base-uncased is not in the Hugging Face cache\n");
        skip();
    }
}

void bpe_gives_the_tokens_and_the_text_back(void **state)
{
    (void)state;
    json_t *document = reference_read("encoders/bpe.json");
    const json_t *cases = json_object_get(document, "cases");
    require(json_array_size(cases) > 0);
    wf_vocab *vocab = open_vocab(reference_path("encoders/gpt2_tiny").text);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *text = json_object_get(json_array_get(cases, i), "text");
        check_case(vocab, json_array_get(cases, i));
        wf_ids ids = {0};
        wf_text back = {0};
        wf_error err = {0};
        assert_ok(wf_vocab_encode(vocab, json_string_value(text), (int64_t)json_string_length(text),
                                  &ids, &err),
                  err);
        wf_vocab_decode(vocab, ids.items, ids.count, &back);
        assert_string_equal(wf_text_string(&back), json_string_value(text));
        wf_text_clear(&back);
        free(ids.items);
    }
    wf_vocab_free(vocab);
    json_decref(document);
}
