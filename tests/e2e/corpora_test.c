/* Runs on each sort of corpus: they repeat, go on and travel with their vocabulary. */
#include <stdio.h>
#include <unistd.h>

#include "tests/data/corpora.h"
#include "tests/e2e/small_runs.h"

#define SMALL "num_hidden_layers=1,hidden_size=16,d_ff=16,batch_tokens=64,eval_examples=4,"
#define SUBWORDS "vocabulary=subwords,vocab_size=300"

/* Two aligned files, and their rows as a table. */
static void write_pairs(const char *sources, const char *targets, const char *table, int count)
{
    wf_random random = wf_random_start((wf_key){(uint64_t)count}, 0, 0);
    wf_text texts[3] = {0};
    for (int i = 0; i < 2 * count; i++) {
        wf_text sentence = {0};
        add_made_up_words(&sentence, &random, 1 + wf_random_below(&random, 4));
        wf_text_add(&texts[i % 2], "%s\n", wf_text_string(&sentence));
        wf_text_add(&texts[2], "%s%c", wf_text_string(&sentence), i % 2 ? '\n' : '\t');
        wf_text_clear(&sentence);
    }
    const char *const names[] = {sources, targets, table};
    for (int i = 0; i < WF_COUNT(names); i++) {
        corpus_write(wf_format("here/%s", names[i]).text, wf_text_string(&texts[i]));
        wf_text_clear(&texts[i]);
    }
}

static int write_corpora(void **state)
{
    write_pairs("sides/train.xx", "sides/train.yy.gz", "tables/train.tsv.gz", 100);
    write_pairs("sides/val.xx", "sides/val.yy", "tables/val.tsv", 30);
    return enter_scratch(state);
}

static program_result train(const char *preset, const char *data, const char *settings,
                            const char *steps)
{
    return weft("train", preset, "--data", data, "--hparams", wf_format(SMALL "%s", settings).text,
                "--mesh", "data:1", "--steps", steps);
}

static void run_needs_no_file_once_it_is_exported_with_its_data(void **state)
{
    static const char *const cases[][3] = {
        {"translate_tiny", "here/sides:yy-xx", SUBWORDS},
        {"translate_tiny", "here/sides/train.xx,here/sides/train.yy.gz", "vocabulary=bytes"},
        {"translate_tiny", "here/tables/train.tsv.gz:2-1", SUBWORDS},
        {"moe_tiny", "here/tables", "length=8," SUBWORDS},
        {"moe_tiny", "here/sides/train.yy.gz", "length=8"},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        fresh_store(state);
        unlink("out.db");
        assert_status(train(cases[i][0], cases[i][1], cases[i][2], "2"), 0);
        weft_ok("export", "1", "out.db", "--with-data");
        assert_int_equal(rename("here", "gone"), 0);
        const program_result without = weft("rerun", "1");
        const program_result with = weft("rerun", "1", "--db", "out.db");
        assert_int_equal(rename("gone", "here"), 0);
        assert_refused(without, 1, "no longer at");
        assert_status(with, 0);
    }
}

static void resumed_and_forked_translators_have_the_bits_of_one_run(void **state)
{
    (void)state;
    assert_status(train("translate_tiny", "here/sides:xx-yy", SUBWORDS ",eval_every=2", "4"), 0);
    assert_status(train("translate_tiny", "here/tables", SUBWORDS ",eval_every=2", "2"), 0);
    weft_ok("fork", "2", "--steps", "4");
    weft_ok("resume", "2", "--steps", "4", "--data", "here/sides:xx-yy");
    assert_same_bits(1, 2);
    assert_close(sql_number("SELECT count(DISTINCT value) FROM metrics"
                            " WHERE name = 'eval/loss' AND step = 4 HAVING count(*) = 3"),
                 1, 0, 0);
    assert_refused(weft("resume", "2", "--steps", "5", "--data", "here/sides:yy-xx"), 1,
                   "has changed");
    assert_refused(weft("fork", "2", "--hparams", "vocab_size=280"), 1, "train a new run");
}

static void user_hears_of_what_the_data_cannot_give(void **state)
{
    (void)state;
    const program_result result =
        train("translate_tiny", "here/tables", "length=6,vocab_size=3000", "1");
    assert_status(result, 0);
    assert_contains(result.err, "of the 100 training pairs are left out");
    assert_contains(result.err, "repeats too little for 3,000 subwords");
    corpus_write("one.tsv", "one\teins\n");
    assert_refused(train("translate_tiny", "one.tsv", SUBWORDS, "1"), 1, "another to hold out");
    assert_refused(train("translate_tiny", "here/sides/val.xx", SUBWORDS, "1"), 1,
                   "val.xx:1: the row has no tab");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        program_test(run_needs_no_file_once_it_is_exported_with_its_data),
        program_test(resumed_and_forked_translators_have_the_bits_of_one_run),
        program_test(user_hears_of_what_the_data_cannot_give),
    };
    return cmocka_run_group_tests(tests, write_corpora, NULL);
}
