/* The run modes of train. */
#include "tests/e2e/small_runs.h"

#define NAMED(mode) TRAIN_SMALL, "--name", "loom", "--mode", mode

static int run_count(void)
{
    json_t *runs = program_json(weft_ok("runs", "--json"));
    const int count = (int)json_array_size(runs);
    json_decref(runs);
    return count;
}

static void a_named_run_goes_on_from_its_checkpoint(void **state)
{
    (void)state;
    weft_ok(NAMED("train"), "--steps", "2");
    assert_contains(weft_ok(NAMED("train"), "--steps", "4").err, "resuming run 1 from step 2");
    assert_int_equal(run_count(), 1);
    weft_ok(TRAIN_SMALL, "--name", "loom", "--steps", "2");
    weft_ok("resume", "2", "--steps", "4");
    assert_same_bits(1, 2);
}

static void a_checkpoint_wins_over_other_settings_but_not_other_data(void **state)
{
    (void)state;
    weft_ok(NAMED("train"), "--steps", "1");
    const program_result again = weft_ok("train", "moe_tiny", "--name", "loom", "--mode", "train",
                                         "--hparams", "d_ff=8,length=16", "--seed", "3");
    assert_contains(again.err, "keeps its own settings (d_ff=16, the seed 0)");
    scratch_write("other.txt", scratch_read("text.txt") + 1);
    assert_refused(
        weft("train", "moe_tiny", "--data", "other.txt", "--name", "loom", "--mode", "train"), 1,
        "is not the data that it learned from");
    assert_refused(weft("train", "bench_dense", "--name", "loom", "--mode", "predict"), 1,
                   "is of moe_tiny and not of bench_dense");
}

static void predicting_later_gives_what_predicting_at_once_does(void **state)
{
    (void)state;
    scratch_write("prompts.txt", "warp\nweft\n");
    weft_ok(NAMED("train_and_predict"), "--steps", "2", "--from", "prompts.txt", "--to", "now.txt");
    require(remove(scratch_path("text.txt").text) == 0);
    weft_ok(NAMED("predict"), "--from", "prompts.txt", "--to", "later.txt");
    assert_contains(scratch_read("now.txt"), "warp");
    assert_string_equal(scratch_read("now.txt"), scratch_read("later.txt"));

    weft_ok("train", "moe_tiny", "--mode", "export_only", "--to", "loom.safetensors");
    assert_true(scratch_exists("loom.safetensors"));
    assert_int_equal(run_count(), 1);
}

static void mistakes_are_found_before_training(void **state)
{
    (void)state;
    assert_refused(weft(NAMED("eval")), 2, "mode 'eval'");
    assert_refused(weft(NAMED("predict")), 1, "no run named 'loom', so predict has no checkpoint");
    assert_refused(weft(NAMED("export_only")), 2, "needs a place to write");
    assert_refused(weft(NAMED("train"), "--to", "out.txt"), 2, "--to has no effect in the mode");
    assert_refused(weft(TRAIN_SMALL, "--from", "none.txt"), 1, "cannot read 'none.txt'");
    assert_refused(weft(TRAIN_SMALL, "--to", "none/out.txt"), 1, "cannot write 'none/out.txt'");
    assert_refused(weft(TRAIN_SMALL, "--to", "text.txt"), 2, "'text.txt' is being read");
    assert_refused(weft("train", "next_frame_tiny", "--data", "moving_shapes", "--from", "text.txt",
                        "--to", "out.tsv"),
                   1, "out.tsv");
    assert_int_equal(run_count(), 0);
}

static void a_network_has_the_modes_at_the_prompt(void **state)
{
    (void)state;
    scratch_write("rows.csv", "x,y\n1,2\n2,4\n3,6\n4,8\n");
    scratch_write("wrong.csv", "z\n1\n");
    scratch_write("fit.lua",
                  "local net = nn.model(function(batch)\n"
                  "  local guess = nn.output('guess', batch.x * nn.parameter('w', tensor(1)))\n"
                  "  return (guess - batch.y):square()\n"
                  "end)\n"
                  "train(net, data.table('rows.csv'), {steps = 2, eval = false,\n"
                  "  mode = 'train_and_predict', from = arg[1], to = 'out.csv'})\n");
    assert_refused(weft("run", "fit.lua", "wrong.csv"), 1, "'x'");
    assert_int_equal(run_count(), 0);
    weft_ok("run", "fit.lua", "rows.csv");
    assert_contains(scratch_read("out.csv"), "example,guess\n1,");
}

#define TUNE(mode)                                                                             \
    "train", "classify", "--init-checkpoint", tiny_bert.text, "--data", "moods.tsv", "--name", \
        "mood", "--hparams", "batch_size=4,length=8", "--steps", "2", "--mode", mode

static void one_line_tunes_predicts_and_exports_a_classifier(void **state)
{
    (void)state;
    const test_path tiny_bert = source_path("tests/reference/encoders/bert_tiny");
    wf_text rows = {0};
    wf_text_add(&rows, "text\tlabel\n");
    for (int i = 0; i < 20; i++)
        wf_text_add(&rows, i % 2 ? "a fine film\tglad\n" : "a dull one\tsad\n");
    scratch_write("moods.tsv", wf_text_string(&rows));
    wf_text_clear(&rows);
    assert_status(weft(TUNE("train_and_predict"), "--to", "out.gif"), 2);
    assert_int_equal(run_count(), 0);
    weft_ok(TUNE("train_and_predict"), "--to", "out.tsv");
    assert_contains(scratch_read("out.tsv"), "glad");

    require(remove(scratch_path("moods.tsv").text) == 0);
    weft_ok(TUNE("export_only"), "--to", "mood");
    assert_contains(scratch_read("mood/config.json"), "BertForSequenceClassification");
    assert_contains(scratch_read("mood/config.json"), "\"1\": \"sad\"");
    assert_false(scratch_exists("mood/extra.safetensors"));
    weft_ok("-e", "local a, b = pretrained('mood'), pretrained(runs('mood'))\n"
                  "assert((a:logits('a film') - b:logits('a film')):abs():max():item() == 0)");
}

static void pre_training_exports_its_head_without_its_memory(void **state)
{
    (void)state;
    const char *settings = "hidden_size=8,d_ff=8,num_layers=1,batch_size=2,eval_examples=2";
    assert_refused(
        weft("train", "xlnet_tiny", "--data", "text.txt", "--hparams", settings, "--to", "out.tsv"),
        2, "xlnet_tiny makes no predictions");
    weft_ok("train", "xlnet_tiny", "--data", "text.txt", "--hparams", settings, "--steps", "1");
    weft_ok("export", "last", "fresh", "--what", "model");
    assert_contains(scratch_read("fresh/config.json"), "XLNetLMHeadModel");
    assert_false(scratch_exists("fresh/extra.safetensors"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        program_test(a_named_run_goes_on_from_its_checkpoint),
        program_test(a_checkpoint_wins_over_other_settings_but_not_other_data),
        program_test(predicting_later_gives_what_predicting_at_once_does),
        program_test(mistakes_are_found_before_training),
        program_test(a_network_has_the_modes_at_the_prompt),
        program_test(one_line_tunes_predicts_and_exports_a_classifier),
        program_test(pre_training_exports_its_head_without_its_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
