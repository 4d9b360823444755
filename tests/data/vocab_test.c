/* Words, and subwords: learning them, using them and keeping them. */
#include <stdlib.h>

#include "src/data/learn.h"
#include "src/data/words.h"
#include "tests/data/corpora.h"

static wf_vocab *learn(const wf_dataset *data, int64_t size)
{
    wf_error err = {0};
    wf_vocab *vocab = wf_vocab_learn(wf_dataset_corpus(data), size, &err);
    assert_ok(vocab, err);
    return vocab;
}

static wf_ids encode(const wf_vocab *vocab, const char *text, int64_t length)
{
    wf_ids ids = {0};
    wf_error err = {0};
    assert_ok(wf_vocab_encode(vocab, text, length, &ids, &err), err);
    return ids;
}

static wf_phrase pieces(const wf_vocab *vocab, const char *text)
{
    const wf_ids ids = encode(vocab, text, (int64_t)strlen(text));
    wf_phrase all = {""};
    for (int64_t i = 0; i < ids.count; i++) {
        const wf_span piece = wf_vocab_piece(vocab, ids.items[i], i == 0);
        all = wf_format("%s%.*s|", all.text, (int)piece.count, (const char *)piece.bytes);
    }
    free(ids.items);
    return all;
}

/* Of rows that serve as running text and as pairs. */
static wf_dataset *made_up(const char *content, int rows)
{
    wf_random random = wf_random_start((wf_key){1}, 0, 0);
    wf_text text = {0};
    for (int i = 0; i < 2 * rows; i++) {
        add_made_up_words(&text, &random, 6);
        wf_text_add(&text, i % 2 ? ".\n" : "!\t");
    }
    wf_dataset *data = corpus_hold(content, wf_text_string(&text));
    wf_text_clear(&text);
    return data;
}

static void words_are_runs_of_one_sort_with_the_space_before(void **state)
{
    (void)state;
    const char *text = "Tom's  1,500 Äpfel...„gut“?!\n\n\tf\xfcnf";
    wf_phrase all = {""};
    while (*text) {
        const int length = wf_word_length(text, (int64_t)strlen(text));
        all = wf_format("%s%.*s|", all.text, length, text);
        text += length;
    }
    assert_string_equal(all.text, "Tom|'|s| | 1|,|500| Äpfel|...|„|gut|“|?|!|\n\n\t|f\xfcnf|");
}

static void most_frequent_neighbours_are_joined_first(void **state)
{
    (void)state;
    wf_dataset *data =
        corpus_hold("pairs", "low low low\tlower newest newest\nheld\tout out out\n");
    wf_vocab *vocab = learn(data, WF_FIRST_SUBWORD + 3);
    assert_string_equal(pieces(vocab, "low lowest").text, "low| low|e|s|t|");
    wf_vocab_free(vocab);
    vocab = learn(data, 1000);
    assert_string_equal(pieces(vocab, "newest lower out").text, "newest| low|e|r| |o|u|t|");
    assert_int_equal(wf_vocab_size(vocab), WF_FIRST_SUBWORD + 9);
    wf_vocab_free(vocab);
    wf_dataset_free(data);
}

enum { ORACLE_SIZE = WF_FIRST_SUBWORD + 60 };

/* Counts the neighbours within the words of a text. */
static void count_neighbours(const wf_vocab *vocab, const wf_text *text, int (*counts)[ORACLE_SIZE])
{
    memset(counts, 0, ORACLE_SIZE * sizeof *counts);
    for (int64_t at = 0; at < text->length;) {
        const int length = wf_word_length(text->bytes + at, text->length - at);
        const wf_ids ids = encode(vocab, text->bytes + at, length);
        for (int64_t i = 1; i < ids.count; i++)
            counts[ids.items[i - 1]][ids.items[i]]++;
        free(ids.items);
        at += length;
    }
}

static void each_subword_is_the_best_by_a_fresh_count(void **state)
{
    (void)state;
    static int counts[ORACLE_SIZE][ORACLE_SIZE];
    wf_dataset *data = made_up("text", 100);
    wf_vocab *vocab = learn(data, ORACLE_SIZE);
    wf_text text = {0};
    wf_bundle tensors = {0};
    wf_error err = {0};
    assert_ok(wf_corpus_sample(wf_dataset_corpus(data), 1 << 20, &text, &err), err);
    assert_ok(wf_vocab_save(vocab, &tensors, &err), err);
    const wf_merge *merges = wf_tensor_data(wf_bundle_get(&tensors, "vocabulary"));
    for (int id = WF_FIRST_SUBWORD; id < ORACLE_SIZE; id++) {
        wf_vocab *before =
            wf_vocab_subwords(merges + WF_FIRST_SUBWORD, id - WF_FIRST_SUBWORD, false, &err);
        assert_ok(before, err);
        count_neighbours(before, &text, counts);
        int most = 0;
        for (int i = 0; i < id * id; i++)
            most = counts[i / id][i % id] > most ? counts[i / id][i % id] : most;
        assert_int_equal(counts[merges[id].left][merges[id].right], most);
        wf_vocab_free(before);
    }
    wf_bundle_clear(&tensors);
    wf_text_clear(&text);
    wf_vocab_free(vocab);
    wf_dataset_free(data);
}

/* Its words never repeat, so only a part of it fits the learner. Its halves differ in letters. */
static void large_text_is_sampled_from_end_to_end(void **state)
{
    (void)state;
    enum { SIZE = 3 << 20 };
    wf_random random = wf_random_start((wf_key){4}, 0, 0);
    wf_text text = {0};
    for (int i = 0; i < SIZE; i++) {
        const char *letters = i < SIZE / 2 ? "ab" : "xy";
        wf_text_add_bytes(&text, letters + wf_random_below(&random, 2), 1);
    }
    wf_dataset *data = corpus_hold("text", wf_text_string(&text));
    wf_vocab *vocab = learn(data, WF_FIRST_SUBWORD + 20);
    int late = 0;
    for (int32_t id = WF_FIRST_SUBWORD; id < wf_vocab_size(vocab); id++)
        late += *(const char *)wf_vocab_piece(vocab, id, false).bytes >= 'x';
    assert_in_range(late, 7, 11);
    wf_vocab_free(vocab);
    wf_dataset_free(data);
    wf_text_clear(&text);
}

static void assert_lossless(const wf_vocab *vocab, const wf_text *text)
{
    const wf_ids ids = encode(vocab, wf_text_string(text), text->length);
    wf_text back = {0};
    wf_vocab_decode(vocab, ids.items, ids.count, &back);
    assert_int_equal(back.length, text->length);
    assert_memory_equal(wf_text_string(&back), wf_text_string(text), (size_t)text->length);
    wf_text_clear(&back);
    free(ids.items);
}

static void any_bytes_come_back_as_they_were(void **state)
{
    (void)state;
    wf_error err = {0};
    wf_dataset *text = made_up("text", 200);
    wf_dataset *pairs = made_up("pairs", 200);
    wf_vocab *vocabs[] = {wf_vocab_bytes(false, &err), wf_vocab_bytes(true, &err), learn(text, 600),
                          learn(pairs, 600)};
    wf_random random = wf_random_start((wf_key){2}, 0, 0);
    for (int trial = 0; trial < 2000; trial++) {
        wf_text sample = {0};
        for (int64_t parts = wf_random_below(&random, 8); parts > 0; parts--) {
            const int64_t choice = wf_random_below(&random, 4);
            const uint8_t byte = choice == 0 ? ' ' : (uint8_t)wf_random_below(&random, 256);
            for (int64_t i = choice == 1 ? wf_random_below(&random, 150) : 1; i > 0; i--)
                wf_text_add_bytes(&sample, &byte, 1);
            add_made_up_words(&sample, &random, wf_random_below(&random, 3));
        }
        assert_lossless(vocabs[trial % WF_COUNT(vocabs)], &sample);
        wf_text_clear(&sample);
    }
    for (int i = 0; i < WF_COUNT(vocabs); i++)
        wf_vocab_free(vocabs[i]);
    wf_dataset_free(text);
    wf_dataset_free(pairs);
}

static void decoding_stops_at_the_end_of_a_sentence(void **state)
{
    (void)state;
    wf_error err = {0};
    wf_vocab *vocab = wf_vocab_bytes(true, &err);
    const int32_t ids[] = {WF_PAD, WF_FIRST_BYTE + 'a', 9999, WF_EOS, WF_FIRST_BYTE + 'b'};
    wf_text text = {0};
    wf_vocab_decode(vocab, ids, WF_COUNT(ids), &text);
    assert_string_equal(wf_text_string(&text), "a");
    wf_text_clear(&text);
    wf_vocab_free(vocab);
}

static void saved_vocabulary_cuts_alike_and_a_damaged_one_is_refused(void **state)
{
    (void)state;
    wf_dataset *data = made_up("pairs", 200);
    wf_vocab *vocab = learn(data, 500);
    wf_bundle tensors = {0};
    wf_error err = {0};
    assert_ok(wf_vocab_save(vocab, &tensors, &err), err);
    wf_vocab *loaded = wf_vocab_load(&tensors, &err);
    assert_ok(loaded, err);
    assert_int_equal(wf_vocab_size(loaded), 500);
    assert_string_equal(pieces(loaded, "take rolin mümü").text,
                        pieces(vocab, "take rolin mümü").text);
    wf_merge *merges = wf_tensor_edit(wf_bundle_get(&tensors, "vocabulary"));
    merges[300].left = 300;
    assert_null(wf_vocab_load(&tensors, &err));
    assert_contains(err.message, "vocabulary is damaged: subword 300 is not made of two earlier");
    wf_bundle_clear(&tensors);
    wf_vocab_free(loaded);
    wf_vocab_free(vocab);
    wf_dataset_free(data);
}

static void text_encoded_in_blocks_has_the_ids_of_the_whole(void **state)
{
    (void)state;
    wf_dataset *data = made_up("text", 3000);
    wf_vocab *vocab = learn(data, 700);
    wf_error err = {0};
    assert_ok(wf_dataset_encode(data, vocab, &err), err);
    const wf_passage trained = wf_corpus_passage(wf_dataset_corpus(data), WF_SPLIT_TRAIN);
    assert_true(trained.size > (int64_t)4 * WF_BLOCK_BYTES);
    const wf_ids whole = encode(vocab, wf_dataset_corpus(data)->text.held.bytes, trained.size);
    const wf_spool *ids = &wf_dataset_tokens(data, WF_SPLIT_TRAIN)->ids;
    assert_int_equal(wf_tokens_count(wf_dataset_tokens(data, WF_SPLIT_TRAIN)), whole.count);
    assert_memory_equal(ids->held.bytes, whole.items, (size_t)ids->size);
    free(whole.items);
    wf_vocab_free(vocab);
    wf_dataset_free(data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_are_runs_of_one_sort_with_the_space_before),
        cmocka_unit_test(most_frequent_neighbours_are_joined_first),
        cmocka_unit_test(each_subword_is_the_best_by_a_fresh_count),
        cmocka_unit_test(large_text_is_sampled_from_end_to_end),
        cmocka_unit_test(any_bytes_come_back_as_they_were),
        cmocka_unit_test(decoding_stops_at_the_end_of_a_sentence),
        cmocka_unit_test(saved_vocabulary_cuts_alike_and_a_damaged_one_is_refused),
        cmocka_unit_test(text_encoded_in_blocks_has_the_ids_of_the_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
