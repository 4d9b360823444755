#include "src/data/pieces.h"

#include <stdlib.h>

#include "tests/support/program.h"
#include "tests/support/training.h"

static wf_vocab *learned(wf_pieces_spec spec, const char *text)
{
    wf_error err = {0};
    wf_vocab *vocab = wf_pieces_learn(spec, text, (int64_t)strlen(text), &err);
    assert_ok(vocab, err);
    return vocab;
}

static void assert_input(const wf_vocab *vocab, const char *text, const char *expected)
{
    wf_token_list tokens = {0};
    wf_error err = {0};
    assert_ok(wf_vocab_input(vocab, text, NULL, 0, &tokens, &err), err);
    wf_text got = {0};
    for (int64_t i = 0; i < tokens.count; i++)
        wf_text_add(&got, "%s%s", i > 0 ? " " : "", wf_vocab_token(vocab, tokens.items[i].id));
    assert_string_equal(wf_text_string(&got), expected);
    wf_text_clear(&got);
    free(tokens.items);
}

static const char text[] =
    "Walking, talking. Walking; talking!\nWalk, talk. Café <sep> <sep> [SEP]";

static void wordpiece_joins_what_repeats_and_spells_the_rest(void **state)
{
    (void)state;
    wf_vocab *vocab = learned((wf_pieces_spec){WF_PIECES_WORDPIECE, 100, true}, text);
    assert_int_equal(wf_vocab_special(vocab, WF_SPECIAL_PAD), 0);
    assert_input(vocab, "WALKING, Éc zz", "[CLS] walking , e ##c [UNK] [SEP]");
    wf_vocab_free(vocab);
    vocab = learned((wf_pieces_spec){WF_PIECES_WORDPIECE, 100, false}, text);
    assert_input(vocab, "Walking é", "[CLS] Walking é [SEP]");
    wf_vocab_free(vocab);
}

static void the_unigram_model_marks_words_and_keeps_specials_apart(void **state)
{
    (void)state;
    wf_vocab *vocab = learned((wf_pieces_spec){WF_PIECES_UNIGRAM, 100, false}, text);
    assert_input(vocab, "Wálking,\n talking z", "▁Walking , ▁talking ▁ <unk> <sep> <cls>");
    assert_int_equal(wf_vocab_find(vocab, "<sep>"), 4);
    wf_vocab_free(vocab);
}

static void a_learned_vocabulary_has_its_size_and_reads_back_from_files(void **state)
{
    (void)state;
    for (int kind = WF_PIECES_WORDPIECE; kind <= WF_PIECES_UNIGRAM; kind++) {
        wf_vocab *vocab = learned((wf_pieces_spec){kind, 30, true}, sample_text());
        const test_path folder = scratch_path(wf_format("kind%d", kind).text);
        wf_error err = {0};
        assert_ok(wf_path_make_folder(folder.text, &err), err);
        assert_ok(wf_vocab_write(vocab, folder.text, &err), err);
        wf_vocab *again = wf_vocab_open(folder.text, &err);
        assert_ok(again, err);
        assert_int_equal(wf_vocab_size(again), 30);
        for (int32_t id = 0; id < 30; id++)
            assert_int_equal(wf_vocab_find(again, wf_vocab_token(vocab, id)), id);
        wf_vocab_free(again);
        wf_vocab_free(vocab);
    }
}

static void no_words_or_no_room_is_refused(void **state)
{
    (void)state;
    wf_error err = {0};
    assert_null(wf_pieces_learn((wf_pieces_spec){.size = 100}, " \n ", 3, &err));
    assert_non_null(strstr(err.message, "no words"));
    assert_null(wf_pieces_learn((wf_pieces_spec){.size = 6}, "ab", 2, &err));
    assert_non_null(strstr(err.message, "needs 13 or more"));
}

static void a_lone_list_is_cased_if_its_tokens_are(void **state)
{
    (void)state;
    const char *const cases[][2] = {{"the", "[CLS] the [SEP]"}, {"The\nthe", "[CLS] The [SEP]"}};
    for (int i = 0; i < WF_COUNT(cases); i++) {
        scratch_write("my words", wf_format("[UNK]\n[CLS]\n[SEP]\n%s\n", cases[i][0]).text);
        wf_error err = {0};
        wf_vocab *vocab = wf_vocab_open_file(scratch_path("my words").text, &err);
        assert_ok(vocab, err);
        assert_input(vocab, "The", cases[i][1]);
        wf_vocab_free(vocab);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wordpiece_joins_what_repeats_and_spells_the_rest),
        cmocka_unit_test(the_unigram_model_marks_words_and_keeps_specials_apart),
        cmocka_unit_test(a_learned_vocabulary_has_its_size_and_reads_back_from_files),
        cmocka_unit_test(no_words_or_no_room_is_refused),
        cmocka_unit_test(a_lone_list_is_cased_if_its_tokens_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
