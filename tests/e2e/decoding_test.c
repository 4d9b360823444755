/* Translating and continuing texts, through the command and Lua. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "storage/store.h"
#include "tests/e2e/small_runs.h"
#include "tests/support/terminal.h"

#define TRANSLATOR                                                                           \
    "architecture=encoder_decoder,num_hidden_layers=1,num_experts=0,hidden_size=32,d_ff=64," \
    "length=12,"                                                                             \
    "batch_size=16,eval_examples=8,learning_rate=0.01,warmup_steps=10,train_steps=200"

/* The run "german" knows four words by heart, and "fox" is a language model. */
static int train_models(void **state)
{
    wf_text pairs = {0};
    for (int i = 0; i < 25; i++)
        wf_text_add(&pairs, "one\teins\ntwo\tzwei\nfive\tfünf\nno\tnein\n%s",
                    i % 3 ? "" : "no\tnein\n");
    fresh_store(state);
    scratch_write("pairs.tsv", wf_text_string(&pairs));
    wf_text_clear(&pairs);
    weft_ok("train", "moe_tiny", "--data", "pairs.tsv", "--name", "german", "--mesh", "data:1",
            "--hparams", (TRANSLATOR));
    weft_ok(TRAIN_SMALL, "--steps", "2", "--name", "fox");
    return 0;
}

static int64_t count_lines(const char *text)
{
    int64_t count = 0;
    for (; *text; text++)
        count += *text == '\n';
    return count;
}

static void prompt_is_translated_by_beams_or_greedily(void **state)
{
    (void)state;
    assert_string_equal(weft_ok("decode", "german", "--prompt", " five ").out, "fünf\n");
    assert_string_equal(weft_ok("decode", "german", "--prompt", "two", "--beam", "1").out,
                        "zwei\n");
    assert_string_equal(weft_ok("decode", "german", "--prompt", "").out, "\n");
    const char *best = weft_ok("decode", "german", "--prompt=no", "--outputs=3", "--scores").out;
    assert_int_equal(count_lines(best), 3);
    assert_memory_equal(best, "nein\t-0.", strlen("nein\t-0."));
    assert_refused(weft("decode", "german"), 2, "needs a source");
    assert_refused(weft("decode", "german", "--prompt=no", "--seed=1"), 2, "seed has no effect");
    assert_refused(weft("decode", "german", "--prompt=no", "--layout=haeds:a"), 2, "'heads'");
}

static void file_keeps_its_order_and_its_blank_lines(void **state)
{
    (void)state;
    scratch_write("in.txt", "\xef\xbb\xbfno\r\n\nfive\n  \ntwo\none");
    const char *want = "nein\n\nfünf\n\nzwei\neins\n";
    assert_string_equal(weft_ok("decode", "german", "--from", "in.txt").out, want);
    weft_ok("decode", "german", "--from", "in.txt", "--to", "out.txt", "--mesh", "a:2;b:2",
            "--layout", "batch:a;heads:b;vocab:b", "--hparams", "batch_size=2");
    assert_string_equal(scratch_read("out.txt"), want);
    const program_result scored =
        weft_ok("decode", "german", "--from=in.txt", "--reference=out.txt", "--hooks=exact,chrf");
    assert_contains(scored.err, "exact 100.00  chrf 100.00");
    scratch_write("short.txt", "nein\n");
    assert_refused(weft("decode", "german", "--from=in.txt", "--reference=short.txt"), 1,
                   "has 1 lines, but there are 6 inputs");
    assert_refused(weft("decode", "german", "--from=in.txt", "--hooks=bleu"), 2, "needs targets");
}

static void empty_file_gives_an_empty_one_and_a_long_line_is_cut(void **state)
{
    (void)state;
    scratch_write("empty.txt", "");
    weft_ok("decode", "german", "--from", "empty.txt", "--to", "nothing.txt");
    assert_string_equal(scratch_read("nothing.txt"), "");
    scratch_write("long.txt", "one\nfar more than twelve bytes\n");
    const program_result cut = weft_ok("decode", "german", "--from", "long.txt");
    assert_contains(cut.err, "only the first 12 tokens");
    assert_int_equal(count_lines(cut.out), 2);
}

static void split_is_scored_and_the_score_is_logged(void **state)
{
    (void)state;
    json_t *report = program_json(weft_ok("decode", "german", "--split", "val", "--json"));
    const json_t *summaries = json_object_get(report, "summaries");
    assert_close(json_number_value(json_object_get(summaries, "chrf")), 100, 0, 1e-9);
    assert_non_null(json_object_get(summaries, "bleu"));
    json_decref(report);
    assert_close(sql_number("SELECT step FROM metrics WHERE name = 'decode_val/chrf'"), 200, 0, 0);
    assert_refused(weft("decode", "german", "--split", "test"), 1, "no test split");
}

static void delimiter_ends_the_records_read_and_written(void **state)
{
    (void)state;
    scratch_write("records.txt", "no\n\n\n\nfive\n\n");
    assert_string_equal(
        weft_ok("decode", "german", "--from=records.txt", "--hparams=delimiter=\\n\\n").out,
        "nein\n\n\n\nfünf\n\n");
    scratch_write("clash.txt", "one");
    assert_contains(weft_ok("decode", "german", "--from=clash.txt", "--hparams=delimiter=s").err,
                    "inside 1 of the decodes");
    assert_refused(weft("decode", "german", "--from=clash.txt", "--hparams=delimiter=\\"), 2,
                   "escapes");
    assert_refused(weft("decode", "german", "--prompt=no", "--hparams=delimiter=;"), 2,
                   "delimiter has no effect");
}

static void shard_of_a_file_is_read_and_written_under_its_number(void **state)
{
    (void)state;
    scratch_write("part006", "two\n");
    weft_ok("decode", "german", "--from=part", "--to=done",
            "--hparams=shards=2,shard_id=1,shards_start_offset=5");
    assert_string_equal(scratch_read("done006"), "zwei\n");
    scratch_write("part-00001-of-00002", "no\n");
    weft_ok("decode", "german", "--from=part",
            "--hparams=shards=2,shard_id=1,shard_google_format=true,decode_to_file=done");
    assert_string_equal(scratch_read("done-00001-of-00002"), "nein\n");
    assert_refused(weft("decode", "german", "--from=part", "--hparams=shards=2"), 1, "part000");
    assert_refused(weft("decode", "german", "--from=part", "--hparams=shard_id=1"), 2, "below");
}

static void shards_of_a_split_join_to_the_whole(void **state)
{
    (void)state;
    wf_text joined = {0};
    for (int i = 0; i < 3; i++) {
        const wf_phrase shard = wf_format("--hparams=shards=3,shard_id=%d", i);
        const char *part = weft_ok("decode", "german", "--split=train", shard.text).out;
        assert_true(*part);
        wf_text_add(&joined, "%s", part);
    }
    assert_close(sql_number("SELECT count(*) FROM metrics WHERE name = 'decode_train/chrf'"), 0, 0,
                 0);
    assert_string_equal(wf_text_string(&joined), weft_ok("decode", "german", "--split=train").out);
    wf_text_clear(&joined);
}

static void split_writes_three_files_that_line_up(void **state)
{
    (void)state;
    assert_int_equal(mkdir(scratch_path("out").text, 0700), 0);
    weft_ok("decode", "german", "--split=train", "--limit=2", "--to=out", "--alpha=1",
            "--outputs=2");
#define NAME "out/train.transformer.moe_tiny.pairs.beam4.alpha1.0."
    assert_string_equal(scratch_read(NAME "inputs"), "one\none\ntwo\ntwo\n");
    assert_string_equal(scratch_read(NAME "targets"), "eins\neins\nzwei\nzwei\n");
    assert_int_equal(count_lines(scratch_read(NAME "decodes")), 4);
#undef NAME
    weft_ok("decode", "german", "--split=train", "--limit=1",
            "--hparams=shards=2,decode_to_file=my.beam4.alpha0.6.decodes");
    assert_string_equal(scratch_read("my.beam4.alpha0.6.decodes000"), "eins\n");
    assert_string_equal(scratch_read("my.beam4.alpha0.6.inputs000"), "one\n");
}

static void split_is_found_where_the_data_has_moved(void **state)
{
    (void)state;
    assert_int_equal(rename(scratch_path("pairs.tsv").text, scratch_path("moved.tsv").text), 0);
    assert_refused(weft("decode", "german", "--split=train", "--limit=1"), 1, "--data");
    assert_string_equal(
        weft_ok("decode", "german", "--split=train", "--limit=1", "--data=moved.tsv").out,
        "eins\n");
    assert_int_equal(rename(scratch_path("moved.tsv").text, scratch_path("pairs.tsv").text), 0);
}

static void output_must_be_writable_and_no_input(void **state)
{
    (void)state;
    scratch_write("mine.txt", "one\n");
    assert_refused(weft("decode", "german", "--from=mine.txt", "--to=./mine.txt"), 1, "being read");
    assert_refused(weft("decode", "german", "--from=mine.txt", "--to=no/where"), 1, "cannot write");
    assert_string_equal(scratch_read("mine.txt"), "one\n");
}

static void link_or_pipe_is_written_through_and_not_replaced(void **state)
{
    (void)state;
    scratch_write("real.txt", "old");
    assert_int_equal(symlink("real.txt", scratch_path("link.txt").text), 0);
    weft_ok("decode", "german", "--prompt=one", "--to=link.txt");
    assert_string_equal(scratch_read("real.txt"), "eins\n");

    assert_int_equal(mkfifo(scratch_path("pipe.db").text, 0600), 0);
    const int reader = open(scratch_path("pipe.db").text, O_RDONLY | O_NONBLOCK);
    weft_ok("decode", "german", "--prompt=two", "--to=pipe.db");
    char got[16] = {0};
    assert_int_equal(read(reader, got, sizeof got - 1), 5);
    assert_string_equal(got, "zwei\n");
    close(reader);
    assert_refused(weft("export", "german", "pipe.db"), 1, "a pipe or a device");
}

static void options_of_tensor2tensor_are_taken_with_their_defaults(void **state)
{
    (void)state;
    const program_result result = weft_ok(
        "decode", "german", "--prompt=no", "--hparams",
        ("eos_penalty=0.5,batch_size=0,num_samples=-1,max_input_size=-1,return_beams=false,"
         "num_decodes=1,shards=1,shards_start_offset=0,decode_to_file=,sampling_keep_top_k=-1"));
    assert_string_equal(result.out, "nein\n");
    assert_contains(result.err, "eos_penalty is accepted, but has no effect");
    assert_refused(weft("decode", "german", "--hparams=zzzzzz=1"), 2, "weft help decode");
    assert_contains(weft_ok("help", "beam_size").out, "beam: an option of run:decode");
}

static void interactive_loop_edits_and_has_its_own_history(void **state)
{
    (void)state;
    terminal *t = terminal_open();
    terminal_type(t, ":decode german --interactive\r");
    terminal_expect(t, "» ");
    terminal_type(t, "ne\001o\r"); /* Ctrl-A goes to the start. */
    terminal_expect(t, "eins");
    terminal_expect(t, "» ");
    terminal_type(t, "\033[A\r");
    terminal_expect(t, "eins");
    terminal_expect(t, "» ");
    terminal_enter(t, "q");
    terminal_type(t, "\033[A");
    terminal_expect(t, "--interactive");
    terminal_type(t, "\025exit\r");
    assert_int_equal(terminal_close(t), 0);
    assert_null(strstr(scratch_read("history"), "one"));
}

static void training_records_a_few_translations(void **state)
{
    (void)state;
    wf_error err = {0};
    wf_media sample = {0};
    wf_store *store = wf_store_open(scratch_path("weft.db").text, &err);
    assert_ok(store && wf_store_read_media(store, 1, "sample", WF_LATEST, &sample, &err), err);
    const wf_phrase text = wf_format("%.*s", (int)wf_tensor_count(sample.data),
                                     (const char *)wf_tensor_data(sample.data));
    assert_int_equal(count_lines(text.text), 8);
    assert_contains(text.text, "no\n→ nein\n");
    wf_media_clear(&sample);
    wf_store_close(store);
}

static void interactive_loop_goes_on_after_a_bad_line(void **state)
{
    (void)state;
    const program_options typed = {"one\n:beam=many\n:beam=1\nns=2\nfive\nq\ntwo\n"};
    const program_result result = program_run(&typed, WORDS("decode", "german", "--interactive"));
    assert_status(result, 0);
    assert_string_equal(result.out, "eins\nfünf\n");
    assert_contains(result.err, "many");
    assert_contains(result.err, "2 outputs need a beam");
}

static void sample_is_the_same_alone_and_in_a_file(void **state)
{
    (void)state;
    scratch_write("alone.txt", "the\n");
    scratch_write("among.txt", "a prompt that is longer than the context\n\nthe\n");
    const char *among = weft_ok("decode", "fox", "--from", "among.txt", "--length", "40").out;
    assert_int_equal(count_lines(among), 3);
    assert_contains(among, weft_ok("decode", "fox", "--from", "alone.txt", "--length", "40").out);
}

static void interrupt_stops_a_stream(void **state)
{
    (void)state;
    scratch_write("stream.txt", "");
    const test_path stream = scratch_path("stream.txt");
    const program running = program_start(&(program_options){.output = stream.text},
                                          WORDS("decode", "fox", "--length", "1000000000"));
    for (int waited = 0; waited < 6000 && !*scratch_read("stream.txt"); waited++)
        usleep(10000);
    kill(running.pid, SIGINT);
    assert_status(program_wait(running), 130);
    assert_true(*scratch_read("stream.txt"));
}

static void lua_takes_texts_lists_and_hooks(void **state)
{
    (void)state;
    const char *code =
        "local run = runs('german')\n"
        "print(run:decode('one', {beam = 4}), table.concat(run:decode({'no', 'two'}), ' '))\n"
        "local best = run:decode('no', {outputs = 2, scores = true})\n"
        "print(best[1].text, best[1].score > best[2].score)\n"
        "local function twice(report) return {twice = 2 * report.exact} end\n"
        "local report = run:decode{split = 'val', hooks = {'exact', twice}}\n"
        "print(report.outputs[1] == report.targets[1], run:metric('decode_val/twice').last // 1 | "
        "0)";
    assert_string_equal(weft_ok("-e", code).out, "eins\tnein zwei\nnein\ttrue\ntrue\t200\n");
    assert_contains(
        weft("-e", "runs('german'):decode('no', {hooks = {function() return 1 end}})").err,
        "named numbers");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(prompt_is_translated_by_beams_or_greedily),
        cmocka_unit_test(file_keeps_its_order_and_its_blank_lines),
        cmocka_unit_test(empty_file_gives_an_empty_one_and_a_long_line_is_cut),
        cmocka_unit_test(split_is_scored_and_the_score_is_logged),
        cmocka_unit_test(delimiter_ends_the_records_read_and_written),
        cmocka_unit_test(shard_of_a_file_is_read_and_written_under_its_number),
        cmocka_unit_test(shards_of_a_split_join_to_the_whole),
        cmocka_unit_test(split_writes_three_files_that_line_up),
        cmocka_unit_test(split_is_found_where_the_data_has_moved),
        cmocka_unit_test(output_must_be_writable_and_no_input),
        cmocka_unit_test(link_or_pipe_is_written_through_and_not_replaced),
        cmocka_unit_test(options_of_tensor2tensor_are_taken_with_their_defaults),
        cmocka_unit_test(interactive_loop_edits_and_has_its_own_history),
        cmocka_unit_test(training_records_a_few_translations),
        cmocka_unit_test(interactive_loop_goes_on_after_a_bad_line),
        cmocka_unit_test(sample_is_the_same_alone_and_in_a_file),
        cmocka_unit_test(interrupt_stops_a_stream),
        cmocka_unit_test(lua_takes_texts_lists_and_hooks),
    };
    return cmocka_run_group_tests(tests, train_models, NULL);
}
