/* Reading pairs: every form of source, and files as people save them. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/data/corpora.h"

#define TRAINED "one>eins|two>zwei|"
#define HELD_OUT "five>fünf|"

static void assert_split(const char *source, wf_split split, const char *listing)
{
    wf_dataset *data = corpus_open(source, "pairs");
    assert_string_equal(corpus_listing(data, split).text, listing);
    wf_dataset *again = corpus_open(data->source, "pairs");
    assert_int_equal(data->source[0], '/');
    assert_int_equal(again->digest, data->digest);
    wf_dataset_free(again);
    wf_dataset_free(data);
}

static void every_form_of_source_gives_the_same_pairs(void **state)
{
    (void)state;
    static const char *const files[][2] = {
        {"a.en", "one\ntwo\nfive\n"},
        {"a.de", "eins\nzwei\nfünf"},
        {"a,b.en.gz", "one\ntwo\nfive\n\n \n"},
        {"windows.de", "\xef\xbb\xbf"
                       "eins\r\n zwei \r\nfünf\r\n"},
        {"a.tsv", "one\teins\ntwo\tzwei\nfive\tfünf\n"},
        {"at 12:30.tsv.gz", "source\ttarget\r\none\teins\t\r\n\r\n\t\ntwo\tzwei\n  \nfive\tfünf"},
        {"wide.tsv", "eins\t1\tone\nzwei\t2\ttwo\tmore\nfünf\t5\tfive\n"},
        {"unsplit/all.src", "one\ntwo\nfive\n"},
        {"unsplit/all.tgt.gz", "eins\nzwei\nfünf\n"},
    };
    static const char *const sources[] = {
        "a.en,a.de", "a,b.en.gz,windows.de", "a.tsv", "at 12:30.tsv.gz", "wide.tsv:3-1", "unsplit",
    };
    for (int i = 0; i < WF_COUNT(files); i++)
        corpus_write(files[i][0], files[i][1]);
    for (int i = 0; i < WF_COUNT(sources); i++) {
        assert_split(sources[i], WF_SPLIT_TRAIN, TRAINED);
        assert_split(sources[i], WF_SPLIT_EVAL, HELD_OUT);
    }
}

static void folder_gives_its_splits_in_either_direction(void **state)
{
    (void)state;
    static const char *const files[][2] = {
        {"set_en_de/train.1.en", "one\n"},  {"set_en_de/train.1.de.gz", "eins\n"},
        {"set_en_de/train.2.en", "two\n"},  {"set_en_de/train.2.en.gz", "two\n"},
        {"set_en_de/train.2.de", "zwei\n"}, {"set_en_de/dev.en", "five\n"},
        {"set_en_de/dev.de", "fünf\n"},     {"set_en_de/test.en", "six\n"},
        {"set_en_de/test.de", "sechs\n"},   {"set_en_de/README.md", "Numbers.\n"},
        {"set_en_de/.train.en.swp", "?\n"},
    };
    for (int i = 0; i < WF_COUNT(files); i++)
        corpus_write(files[i][0], files[i][1]);
    assert_split("set_en_de", WF_SPLIT_TRAIN, TRAINED);
    assert_split("set_en_de/", WF_SPLIT_EVAL, HELD_OUT);
    assert_split("set_en_de:de-en", WF_SPLIT_TEST, "sechs>six|");
    assert_int_equal(rename("set_en_de", "set"), 0);
    assert_contains(corpus_refusal("set", "pairs").message, "say which way to translate");
    assert_contains(corpus_refusal("set:en-fr", "pairs").message, "there is no");
    assert_contains(corpus_refusal("set:fr-it", "pairs").message, "no file such as train.fr");
    assert_contains(corpus_refusal("set:en", "pairs").message, "must name two different sides");
    assert_contains(corpus_refusal("set:en-de", "text").message, "is pairs, but running text");
    unlink("set/test.de");
    assert_contains(corpus_refusal("set:en-de", "pairs").message, "test.en' has no other side");
}

static void folder_of_tables_gives_its_splits(void **state)
{
    (void)state;
    corpus_write("tables/train.tsv", "one\teins\ntwo\tzwei\n");
    corpus_write("tables/validation.tsv.gz", "five\tfünf\n");
    assert_split("tables", WF_SPLIT_TRAIN, TRAINED);
    assert_split("tables:2-1", WF_SPLIT_EVAL, "fünf>five|");
    wf_dataset *data = corpus_open("tables", "pairs");
    wf_error err = {0};
    assert_false(wf_dataset_read(data, WF_SPLIT_TEST, 1, NULL, NULL, &err));
    assert_contains(err.message, "has no test split");
    wf_dataset_free(data);
}

static void bad_table_is_refused_with_file_and_line(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"bad.tsv", "a\tb\n\nc d\n", "bad.tsv:3: the row has no tab"},
        {"bad.tsv", "a\tb\nc\td\te\n", "bad.tsv:2: the row has 3 columns, and not 2"},
        {"bad.tsv:1-3", "a\tb\tc\nd\te\n", "bad.tsv:2: the row has 2 columns, but column 3"},
        {"bad.tsv:en-de", "a\tb\n", "must be two columns"},
        {"bad.tsv:0-1", "a\tb\n", "must be two columns"},
        {"bad.tsv", "a\tb\nfive\tf\x81nf\n", "'bad.tsv': line 2 is neither UTF-8 nor"},
        {"bad.tsv", "", "'bad.tsv' is empty"},
        {"bad.tsv", "\xef\xbb\xbf\n\n", "'bad.tsv' is empty"},
        {"absent.tsv", "", "'absent.tsv': No such file"},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        corpus_write("bad.tsv", cases[i][1]);
        assert_contains(corpus_refusal(cases[i][0], "pairs").message, cases[i][2]);
    }
    corpus_write_bytes("bad.tsv", "a\0\tb\n", 5);
    assert_contains(corpus_refusal("bad.tsv", "pairs").message, "line 1 has a zero byte");
}

static void misaligned_files_are_refused_with_both_counts(void **state)
{
    (void)state;
    corpus_write("two", "a\nb\n");
    corpus_write("four", "a\nb\n\nd\n");
    corpus_write("none", "");
    assert_contains(corpus_refusal("two,four", "pairs").message,
                    "'four' has 4 lines, but 'two' has 2");
    assert_contains(corpus_refusal("four,two", "pairs").message,
                    "'four' has 4 lines, but 'two' has 2");
    assert_contains(corpus_refusal("two,none", "pairs").message, "'none' is empty");
    assert_contains(corpus_refusal("two,absent", "pairs").message, "'absent': No such file");
    assert_contains(corpus_refusal("two,two:1-2", "pairs").message, "take no direction");
}

static void doubtful_pairs_are_kept_with_a_warning(void **state)
{
    (void)state;
    corpus_write("full", "a\nb\nc\n");
    corpus_write("gap", "x\n\nz\n");
    corpus_write("quoted.tsv", "\"Hi.\"\tHallo.\n\"Say \"\"no\"\".\"\tSag nein.\n");
    corpus_write("strays/train.tsv", "a\tb\n");
    corpus_write("strays/news2014.tsv", "a\tb\n");
    static const char *const cases[][3] = {
        {"full,gap", "gap:2: one side of this pair is empty", "a>x|b>|"},
        {"quoted.tsv", "quoted.tsv:2: this row looks quoted", "\"Hi.\">Hallo.|"},
        {"strays", "news2014.tsv' is left out", "a>b|"},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        wf_dataset *data = corpus_open(cases[i][0], "pairs");
        assert_contains(wf_dataset_corpus(data)->warning.message, cases[i][1]);
        assert_string_equal(corpus_listing(data, WF_SPLIT_TRAIN).text, cases[i][2]);
        wf_dataset_free(data);
    }
}

typedef struct {
    int64_t count;
    int64_t sum;
} totals;

static bool add_number(void *context, wf_span source, wf_span target, wf_error *err)
{
    (void)err;
    totals *t = context;
    assert_memory_equal(source.bytes, target.bytes, target.count);
    t->count++;
    t->sum += strtol(source.bytes, NULL, 10);
    return true;
}

static void held_out_pairs_come_from_all_over_and_are_not_trained_on(void **state)
{
    (void)state;
    static const int64_t cases[][2] = {{2, 1}, {9, 1}, {105, 10}, {400000, 2000}};
    for (int c = 0; c < WF_COUNT(cases); c++) {
        const int64_t count = cases[c][0];
        wf_text rows = {0};
        for (int i = 1; i <= count; i++)
            wf_text_add(&rows, "%d\t%d\n", i, i);
        wf_dataset *data = corpus_hold("pairs", wf_text_string(&rows));
        totals seen[2] = {0};
        wf_error err = {0};
        for (int split = 0; split < 2; split++) {
            assert_ok(wf_corpus_visit(wf_dataset_corpus(data), split, INT64_MAX, add_number,
                                      &seen[split], &err),
                      err);
            assert_int_equal(seen[split].count,
                             wf_corpus_pair_count(wf_dataset_corpus(data), split));
        }
        const totals held_out = seen[WF_SPLIT_EVAL];
        assert_int_equal(held_out.count, cases[c][1]);
        assert_int_equal(seen[WF_SPLIT_TRAIN].sum + held_out.sum, count * (count + 1) / 2);
        if (held_out.count > 1)
            assert_close((double)held_out.sum / (double)held_out.count, (double)count / 2, 0.05, 0);
        wf_dataset_free(data);
        wf_text_clear(&rows);
    }
}

static void packed_corpus_keeps_its_splits_and_its_digest(void **state)
{
    (void)state;
    corpus_write("kept/train.tsv", "one\teins\ntwo\tzwei\n");
    corpus_write("kept/test.tsv", "five\tfünf\n");
    wf_dataset *data = corpus_open("kept", "pairs");
    wf_dataset *unsplit = corpus_hold("pairs", "one\teins\ntwo\tzwei\nfive\tfünf\n");
    assert_int_not_equal(unsplit->digest, data->digest);
    wf_bundle tensors = {0};
    wf_error err = {0};
    assert_ok(wf_corpus_pack(wf_dataset_corpus(data), &tensors, &err), err);
    wf_dataset *unpacked = wf_dataset_unpack("kept", "pairs", &tensors, &err);
    assert_ok(unpacked, err);
    assert_int_equal(unpacked->digest, data->digest);
    for (int split = 0; split < WF_SPLITS; split++)
        assert_string_equal(corpus_listing(unpacked, split).text, corpus_listing(data, split).text);
    wf_bundle_clear(&tensors);
    wf_dataset_free(unpacked);
    wf_dataset_free(unsplit);
    wf_dataset_free(data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_of_source_gives_the_same_pairs),
        cmocka_unit_test(folder_gives_its_splits_in_either_direction),
        cmocka_unit_test(folder_of_tables_gives_its_splits),
        cmocka_unit_test(bad_table_is_refused_with_file_and_line),
        cmocka_unit_test(misaligned_files_are_refused_with_both_counts),
        cmocka_unit_test(doubtful_pairs_are_kept_with_a_warning),
        cmocka_unit_test(held_out_pairs_come_from_all_over_and_are_not_trained_on),
        cmocka_unit_test(packed_corpus_keeps_its_splits_and_its_digest),
    };
    return cmocka_run_group_tests(tests, enter_scratch, NULL);
}
