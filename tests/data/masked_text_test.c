#include "src/data/masked_text.h"

#include <math.h>

#include "tests/data/corpora.h"

enum {
    LENGTH = 40,
    SLOTS = 5,
    WORDS = 2400,
    TRAINED = 2160,
    FIRST_WORD = 5,
    SENTENCE = 4,
    DOCUMENT = 60
};

/* Word N is the token FIRST_WORD + N, so an example shows where in the text it is from. */
static wf_vocab *numbered_vocab(void)
{
    wf_text list = {0};
    wf_text_add(&list, "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\n");
    for (int i = 0; i < WORDS; i++)
        wf_text_add(&list, "w%d\n", i);
    corpus_write("vocab.txt", wf_text_string(&list));
    wf_text_clear(&list);
    wf_error err = {0};
    wf_vocab *vocab = wf_vocab_open_file("vocab.txt", &err);
    assert_ok(vocab, err);
    return vocab;
}

static const wf_masked_text_spec usual = {LENGTH, true, 0.1, {0.15, SLOTS}};

static wf_dataset *numbered_text(const char *after_sentence, const char *after_document,
                                 wf_masked_text_spec spec)
{
    wf_text splits[2] = {0};
    for (int i = 1; i <= WORDS; i++)
        wf_text_add(&splits[i > TRAINED], "w%d%s%s", i - 1, i % SENTENCE ? " " : after_sentence,
                    i % DOCUMENT ? "" : after_document);
    for (int i = 0; i < WF_COUNT(splits); i++) {
        corpus_write(i ? "words/valid.txt" : "words/train.txt", wf_text_string(&splits[i]));
        wf_text_clear(&splits[i]);
    }
    wf_dataset *data = corpus_open("words", "text");
    wf_error err = {0};
    assert_ok(wf_masked_text_ready(data, numbered_vocab(), &spec, &err), err);
    return data;
}

typedef struct {
    int32_t tokens[LENGTH];
    int32_t mask[LENGTH];
    int32_t positions[SLOTS];
    int32_t labels[SLOTS];
    int32_t used[SLOTS];
    int32_t segments[LENGTH];
    int32_t next_sentence;
} example;

static example example_of(const wf_dataset *data, bool pairs, wf_example which)
{
    const wf_shape length = {1, {{"length", LENGTH}}};
    const wf_shape pick = {1, {{"pick", SLOTS}}};
    const wf_form form = {pairs ? 7 : 5,
                          {{"tokens", WF_INT32, length},
                           {"mask", WF_INT32, length},
                           {"positions", WF_INT32, pick},
                           {"labels", WF_INT32, pick},
                           {"used", WF_INT32, pick},
                           {"segments", WF_INT32, length},
                           {"next_sentence", WF_INT32}}};
    example e = {0};
    wf_error err = {0};
    assert_ok(data->kind->check(data, &form, &err), err);
    data->kind->fill(
        data, &form, which,
        (void *[]){e.tokens, e.mask, e.positions, e.labels, e.used, e.segments, &e.next_sentence});
    return e;
}

static int sum(const int32_t *values, int count)
{
    int total = 0;
    for (int i = 0; i < count; i++)
        total += values[i];
    return total;
}

static void unmask(example *e)
{
    for (int i = 0; i < sum(e->used, SLOTS); i++)
        e->tokens[e->positions[i]] = e->labels[i];
}

/* The words from `begin` to the next [SEP], which must be a stretch of the text. */
static wf_interval part_at(const example *e, int begin, int segment)
{
    int end = begin;
    for (; e->tokens[end] != 3; end++) {
        assert_int_equal(e->tokens[end], e->tokens[begin] + end - begin);
        assert_int_equal(e->segments[end], segment);
    }
    assert_true(end > begin && e->segments[end] == segment);
    return (wf_interval){e->tokens[begin] - FIRST_WORD, e->tokens[end - 1] - FIRST_WORD + 1};
}

static void read_pair(example *e, wf_interval *a, wf_interval *b)
{
    unmask(e);
    assert_int_equal(e->tokens[0], 2);
    *a = part_at(e, 1, 0);
    *b = part_at(e, (int)(a->end - a->begin) + 2, 1);
    assert_int_equal(sum(e->mask, LENGTH), a->end - a->begin + b->end - b->begin + 3);
}

static void masks_follow_the_rule_of_80_10_10(void **state)
{
    (void)state;
    wf_dataset *data = numbered_text("\n", "\n", usual);
    double picks = 0;
    double hidden = 0;
    double kept = 0;
    for (int i = 0; i < 3000; i++) {
        const example e = example_of(data, true, (wf_example){1, WF_SPLIT_TRAIN, i});
        const int count = sum(e.used, SLOTS);
        assert_int_equal(count, fmin(SLOTS, fmax(1, rint(0.15 * sum(e.mask, LENGTH)))));
        for (int j = 0; j < count; j++) {
            const int32_t token = e.tokens[e.positions[j]];
            assert_true(e.labels[j] >= FIRST_WORD && token >= FIRST_WORD - 1);
            assert_true(j == 0 || e.positions[j] > e.positions[j - 1]);
            picks++;
            hidden += token == FIRST_WORD - 1;
            kept += token == e.labels[j];
        }
    }
    assert_close(hidden / picks, 0.8, 0, 0.012);
    assert_close(kept / picks, 0.1, 0, 0.01);
    wf_dataset_free(data);
}

static void every_position_is_as_likely_to_be_picked(void **state)
{
    (void)state;
    wf_vocab *vocab = numbered_vocab();
    double picked[12] = {0};
    for (uint64_t i = 0; i < 5000; i++) {
        int32_t tokens[] = {2, 9, 9, 9, 9, 9, 3, 9, 9, 9, 9, 3};
        example e;
        wf_random random = wf_random_start((wf_key){1}, 0, i);
        const wf_mask_slots slots = {e.positions, e.labels, e.used};
        assert_int_equal(wf_mask_tokens(vocab, usual.masks, &random, tokens, 12, slots), 2);
        picked[e.positions[0]]++;
        picked[e.positions[1]]++;
    }
    for (int i = 0; i < 12; i++)
        assert_close(picked[i], i == 0 || i == 6 || i == 11 ? 0 : 10000.0 / 9, 0.09, 0);
    wf_vocab_free(vocab);
}

static void half_of_the_pairs_follow_on_and_the_rest_leave_the_document(void **state)
{
    (void)state;
    wf_dataset *data = numbered_text("\n", "\n", usual);
    double random = 0;
    for (int i = 0; i < 2000; i++) {
        example e = example_of(data, true, (wf_example){2, WF_SPLIT_TRAIN, i});
        wf_interval a;
        wf_interval b;
        read_pair(&e, &a, &b);
        assert_int_equal(a.begin / DOCUMENT, (a.end - 1) / DOCUMENT);
        assert_int_equal(b.begin / DOCUMENT, (b.end - 1) / DOCUMENT);
        assert_int_equal(a.begin / DOCUMENT != b.begin / DOCUMENT, e.next_sentence);
        /* Only trimming, of less than a sentence, can part them. */
        assert_true(e.next_sentence || (b.begin >= a.end && b.begin - a.end < SENTENCE));
        assert_true(b.end <= TRAINED);
        random += e.next_sentence;
    }
    assert_close(random / 2000, 0.5, 0, 0.04);
    wf_dataset_free(data);
}

static void text_with_no_break_at_all_still_gives_both_kinds_of_pair(void **state)
{
    (void)state;
    wf_dataset *data = numbered_text(" ", "", usual);
    assert_int_equal(wf_document_count(wf_masked_text_sentences(data, WF_SPLIT_TRAIN)), 1);
    double random = 0;
    for (int i = 0; i < 1000; i++) {
        example e = example_of(data, true, (wf_example){2, WF_SPLIT_TRAIN, i});
        wf_interval a;
        wf_interval b;
        read_pair(&e, &a, &b);
        assert_true(e.next_sentence ? b.end <= a.begin || b.begin > a.end : b.begin >= a.end);
        random += e.next_sentence;
    }
    assert_close(random / 1000, 0.5, 0, 0.06);
    wf_dataset_free(data);
}

static void an_epoch_of_single_texts_covers_the_text_and_a_tenth_are_short(void **state)
{
    (void)state;
    wf_masked_text_spec spec = usual;
    spec.pairs = false;
    for (int shortens = 0; shortens < 2; shortens++) {
        spec.short_share = 0.1 * shortens;
        wf_dataset *data = numbered_text("\n", "", spec);
        const int64_t count = data->kind->count(data, NULL, WF_SPLIT_TRAIN);
        double cut = 0;
        bool seen[WORDS / LENGTH] = {0};
        for (int i = 0; i < 40 * count; i++) {
            example e = example_of(data, false, (wf_example){3, WF_SPLIT_TRAIN, i});
            unmask(&e);
            const int64_t place = part_at(&e, 1, 0).begin / LENGTH;
            assert_true(i >= count || !seen[place]);
            seen[place] = true;
            cut += place < count - 1 && sum(e.mask, LENGTH) < LENGTH;
        }
        assert_close(cut / (40.0 * (double)count), 0.093 * shortens, 0.2, 0);
        wf_dataset_free(data);
    }
}

static void an_example_depends_only_on_the_seed_and_its_index(void **state)
{
    (void)state;
    wf_dataset *data = numbered_text("\n", "\n", usual);
    const example first = example_of(data, true, (wf_example){1, WF_SPLIT_TRAIN, 7});
    const example other = example_of(data, true, (wf_example){2, WF_SPLIT_TRAIN, 7});
    const example again = example_of(data, true, (wf_example){1, WF_SPLIT_TRAIN, 7});
    assert_memory_equal(&first, &again, sizeof first);
    assert_memory_not_equal(&first, &other, sizeof first);
    const example held[] = {example_of(data, true, (wf_example){1, WF_SPLIT_EVAL, 2}),
                            example_of(data, true, (wf_example){2, WF_SPLIT_EVAL, 2})};
    assert_memory_equal(&held[0], &held[1], sizeof *held);
    wf_dataset_free(data);
}

/* The number of tokens in each sentence, with "|" after each document. */
static wf_phrase outline(const wf_corpus *corpus, wf_document_ends ends)
{
    wf_vocab *vocab = numbered_vocab();
    wf_sentences s = {0};
    wf_error err = {0};
    assert_ok(wf_sentences_read(&s, corpus, WF_SPLIT_TRAIN, vocab, ends, 20, &err), err);
    wf_phrase text = {""};
    for (int64_t i = 0; i < wf_sentence_count(&s); i++) {
        const wf_sentence one = wf_sentence_at(&s, i);
        text = wf_format("%s%d%s", text.text, (int)(one.tokens.end - one.tokens.begin),
                         wf_document_at(&s, one.document).end == i + 1 ? "|" : " ");
    }
    wf_sentences_clear(&s);
    wf_vocab_free(vocab);
    return text;
}

static void sentences_and_documents_are_found_in_ordinary_files(void **state)
{
    (void)state;
    corpus_write("book/train1.txt",
                 "Mr. Li came\r\nhome. \"Why?\" Pi is 3.1, e.g. here\r\n \r\nEnd");
    corpus_write("book/train2.txt", "no stop\ror [SEP] capital\r\r好。好！");
    corpus_write("book/valid.txt", "Held out.");
    wf_dataset *data = corpus_open("book", "text");
    const wf_corpus *corpus = wf_dataset_corpus(data);
    assert_string_equal(outline(corpus, WF_ENDS_AT_BLANK_LINES).text, "6 4 11|1|2 2|2 2|");
    assert_string_equal(outline(corpus, WF_ENDS_AT_FILES).text, "6 4 11 1|2 2 2 2|");
    assert_string_equal(outline(corpus, WF_ENDS_AT_LINES).text, "4|2 4 11|1|2|2|2 2|");

    wf_bundle packed = {0};
    wf_error err = {0};
    assert_ok(wf_corpus_pack(corpus, &packed, &err), err);
    wf_dataset *copy = wf_dataset_unpack("book", "text", &packed, &err);
    assert_ok(copy, err);
    assert_string_equal(outline(wf_dataset_corpus(copy), WF_ENDS_AT_FILES).text,
                        "6 4 11 1|2 2 2 2|");
    wf_dataset_free(copy);
    wf_bundle_clear(&packed);
    wf_dataset_free(data);
}

static void too_little_text_is_refused(void **state)
{
    (void)state;
    wf_dataset *data = corpus_hold("text", "w1 w2 w3 w4\nw5 w6 w7 w8\nw9 w10 w11");
    wf_error err = {0};
    assert_false(wf_masked_text_ready(data, numbered_vocab(), &usual, &err));
    assert_non_null(strstr(err.message, "one sentence in its held-out tenth, but needs two"));
    wf_dataset_free(data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(masks_follow_the_rule_of_80_10_10),
        cmocka_unit_test(every_position_is_as_likely_to_be_picked),
        cmocka_unit_test(half_of_the_pairs_follow_on_and_the_rest_leave_the_document),
        cmocka_unit_test(text_with_no_break_at_all_still_gives_both_kinds_of_pair),
        cmocka_unit_test(an_epoch_of_single_texts_covers_the_text_and_a_tenth_are_short),
        cmocka_unit_test(an_example_depends_only_on_the_seed_and_its_index),
        cmocka_unit_test(sentences_and_documents_are_found_in_ordinary_files),
        cmocka_unit_test(too_little_text_is_refused),
    };
    return cmocka_run_group_tests(tests, enter_scratch, NULL);
}
