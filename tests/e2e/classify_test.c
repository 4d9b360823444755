/* Classifiers and regressions on labelled texts, from the shell and from Lua. */
#include <stdio.h>

#include "tests/e2e/small_runs.h"

#define SMALL                                                                               \
    "num_hidden_layers=1,hidden_size=16,d_ff=16,batch_size=8,learning_rate=0.01,dropout=0," \
    "initializer_range=0.1"
#define TRAIN_ON(mesh, file, more) \
    "train", "classify", "--data", file, "--mesh", mesh, "--hparams", (SMALL "," more)
#define TRAIN(file, more) TRAIN_ON("data:1", file, more)
#define SMALL_CONFIG "local small = config('classify', '" SMALL "')\n"

/* The animal decides the kind and the weight. Rows differ in length. */
static void write_animals(const char *name, int count)
{
    static const char *const animals[][3] = {
        {"cat", "pet", "0.5"}, {"cow", "farm", "2.5"}, {"fox", "wild", "1"}};
    static const char *const places[] = {"", " here", " by the \"old\" mill",
                                         " in a field, I think"};
    wf_text text = {0};
    wf_text_add(&text, "id\tline\tkind\tweight\n");
    for (int i = 0; i < count; i++)
        wf_text_add(&text, "a%d\tI saw a %s%s\t%s\t%s\n", i, animals[i % 3][0], places[i % 4],
                    animals[i % 3][1], animals[i % 3][2]);
    scratch_write(name, wf_text_string(&text));
    wf_text_clear(&text);
}

/* At that step, or with 0 the last. */
static double logged(const char *name, int run, int step)
{
    return sql_number(wf_format("select value from metrics where run = %d and name = '%s' and %d "
                                "in (0, step) order by step desc",
                                run, name, step)
                          .text);
}

/* Evaluation pads its rows in buckets, and prediction does not, so they check each other. */
static void assert_predictions_score_as_logged(const char *figure, double least)
{
    json_t *result = program_json(weft_ok("predict", "1", "--json"));
    const json_t *scores = json_object_get(result, "scores");
    assert_true(reference_member(scores, figure) >= least);
    assert_close(logged(wf_format("eval/%s", figure).text, 1, 0), reference_member(scores, figure),
                 1e-4, 0);
    assert_close(logged("eval/loss", 1, 0), reference_member(scores, "loss"), 1e-3, 1e-6);
    json_decref(result);
}

static void classes_are_learned_and_predicted_in_the_files_order(void **state)
{
    (void)state;
    write_animals("a: 1%.tsv", 96);
    write_animals("dév.tsv", 13);
    const program_result trained = weft_ok(TRAIN("a: 1%.tsv", "label_column=kind,train_steps=160"),
                                           "--eval-data", "dév.tsv", "--to", "out.tsv");
    assert_contains(trained.err, "text_column=line,num_labels=3");
    assert_null(strstr(trained.err, "warning"));
    assert_contains(trained.out, "13 held-out rows of 'dév.tsv': accuracy 1.0000");
    assert_contains(scratch_read("out.tsv"),
                    "row\tid\tline\tkind\tweight\tprediction\tp_farm\tp_pet\tp_wild\n"
                    "1\ta0\tI saw a cat\tpet\t0.5\tpet\t0.0");
    assert_contains(scratch_read("out.tsv"), "\n2\ta1\tI saw a cow here\tfarm\t2.5\tfarm\t0.9");
    assert_predictions_score_as_logged("matthews", 1);
    assert_contains(weft_ok("predict", "1", "--from", "out.tsv", "--to", "out.csv").out,
                    "13 rows of 'out.tsv': accuracy 1.0000");
    assert_contains(scratch_read("out.csv"),
                    "row,id,line,kind,weight,prediction,p_farm,p_pet,p_wild\n");
    scratch_write("new.txt", "I saw a fox, I think\n");
    assert_string_equal(weft_ok("predict", "1", "--from", "new.txt", "--to", "out.json").out,
                        "1 row of 'new.txt'\n");
    assert_contains(scratch_read("out.json"), "\"prediction\": \"wild\", \"probability\": 0.9");
    scratch_write("odd.csv", "line,kind\nI saw a cat,pet\nI saw a cow,beast\n");
    assert_contains(weft_ok("predict", "1", "--from", "odd.csv").err,
                    "1 of the 2 rows is not scored");
    assert_contains(assert_status(weft("predict", "1", "--to", "dév.tsv"), 2).err, "has the data");
    assert_int_equal(remove(scratch_path("dév.tsv").text), 0);
    assert_refused(weft("predict", "1"), 1, "give the rows to predict for with --from");
}

/* The figures are those of transformers 5.17 on the same folder and rows, under BERT's AdamW. */
static void losses_and_gradients_are_those_of_transformers(void **state)
{
    (void)state;
    static const double losses[] = {1.2275522, 1.2275522, 0.8405871, 0.7384609};
    static const double norms[] = {3.1090281, 3.1090281, 1.6541406, 1.1179115};
    scratch_write("a.tsv", "text\tlabel\nThe cat sat on the mat.\t0\n"
                           "John Smith was born in Paris in 1895.\t1\nrun\t0\n"
                           "The dog, the cat and the river!\t1\nnaive cafe\t0\n");
    weft_ok("train", "classify", "--data", "a.tsv", "--steps", "4", "--init-checkpoint",
            source_path("tests/reference/encoders/distilbert_tiny_classifier").text, "--hparams",
            "init_heads=keep,dropout=0,eval_share=0,learning_rate=0.01,warmup_proportion=0.25");
    for (int i = 0; i < WF_COUNT(losses); i++) {
        assert_close(logged("loss", 1, i + 1), losses[i], 5e-5, 0);
        assert_close(logged("grad_norm", 1, i + 1), norms[i], 5e-5, 0);
    }
}

static void fractions_make_a_regression_on_any_layout(void **state)
{
    (void)state;
    write_animals("a.tsv", 96);
    assert_contains(weft_ok(TRAIN("a.tsv", "label_column=weight,train_steps=160")).err,
                    "a regression on 86 rows, with 10 held out at random");
    assert_predictions_score_as_logged("pearson", 0.95);
    weft_ok(TRAIN_ON("data:3;model:2", "a.tsv", "label_column=weight,train_steps=160"), "--steps",
            "3", "--layout", "batch:data;heads:model;d_ff:model");
    assert_close(logged("loss", 2, 3), logged("loss", 1, 3), 1e-4, 0);
    weft_ok("rerun", "2");
}

static void xlnet_finds_its_last_token_among_padded_pairs(void **state)
{
    (void)state;
    write_animals("a.tsv", 96);
    weft_ok(TRAIN("a.tsv", "architecture=xlnet,text_column=line,pair_column=line,label_column=kind,"
                           "train_steps=160"));
    assert_predictions_score_as_logged("accuracy", 0.9);
}

static void faulty_data_is_named_before_there_is_a_run(void **state)
{
    (void)state;
    static const char *const cases[][4] = {
        {"a b,x\nc d,y\n", "", "label_column=mood",
         "'a.csv' has no column \"mood\"; it has \"text\", \"label\""},
        {"a b,x\nc d,y\n", "e,x\nf,z\n", "",
         "\"z\" in row 2 of 'b.csv', but the classes that are learned are \"x\", \"y\""},
        {"a b,x\nc d,\ne,y\nf,NA\n", "", "", "is missing in row 2 of 'a.csv', and in 1 more"},
        {"a b,x\nc d,y\n", " ,x\n", "", "has no text in row 1 of 'b.csv'"},
        {"a b,x\nc d,x\n", "", "", "is \"x\" in every row"},
        {"a b,x\nc d,y\n", "", "num_labels=3", "has 2 classes"},
        {"a b,1.5\nc d,high\ne,2\n", "", "", "has \"high\" in row 2 of 'a.csv'"},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        scratch_write("a.csv", wf_format("text,label\n%s", cases[i][0]).text);
        scratch_write("b.csv", wf_format("text,label\n%s", cases[i][1]).text);
        const char *source = cases[i][1][0] ? "a.csv,b.csv" : "a.csv";
        const program_result result =
            weft("train", "classify", "--data", source, "--hparams", cases[i][2]);
        assert_contains(assert_status(result, 1).err, cases[i][3]);
    }
    write_animals("a.tsv", 24);
    assert_contains(assert_status(weft(TRAIN("a.tsv", "length=8")), 1).err,
                    "no column of 'a.tsv' is plainly the label");
    assert_contains(
        assert_status(weft(TRAIN("a.tsv", "label_column=kind"), "--to", "a.png"), 2).err,
        "not to 'a.png'");
    assert_false(scratch_exists("weft.db"));
    assert_contains(weft_ok(TRAIN("a.tsv", "label_column=kind,length=8"), "--steps", "1").err,
                    "12 of the 24 rows are cut to length=8 tokens, first row 3 of 'a.tsv'");
}

static void rows_typed_in_lua_stay_with_the_run(void **state)
{
    (void)state;
    weft_ok(
        "-e", SMALL_CONFIG
        "local rows = {}\n"
        "for i = 1, 8 do rows[i] = {'a cat', i % 2 == 0 and 'a cat' or 'a cow', i % 2 == 0} end\n"
        "local run = train(small, data.labelled(rows, {eval = false}), {steps = 40, mesh = "
        "'data:1'})\n"
        "local got = run:predict{{text = 'a cat', pair = 'a cow'}}\n"
        "assert(got.predictions[1].prediction == 'false' and not got.scores)\n"
        "assert(run:predict().scores.accuracy == 1 and #run:predict().predictions == 8)\n"
        "assert(pretrained(run):classify('a cat', 'a cat').label == 'true')");
    weft_ok("rerun", "1");
    write_animals("a.tsv", 12);
    weft_ok("-e", SMALL_CONFIG
            "local rows = data.labelled('a.tsv', {label = 'weight', eval = 0.5})\n"
            "assert(#train(small, rows, {steps = 1}):predict{to = 'b.jsonl'}.predictions == 6)");
    scratch_write("b.csv", "text,label\na cat,1\na cow,0\n");
    assert_contains(
        weft_ok("-e", "print(data.labelled(data.table('b.csv'), {eval = 'b.csv'}))").out,
        "2 rows and 2 held out, with the columns \"text\", \"label\"");
}

static void a_table_read_as_text_and_large_numbers_are_warned_of(void **state)
{
    (void)state;
    write_animals("a.tsv", 96);
    assert_contains(weft_ok("train", "bert_tiny", "--data", "a.tsv", "--steps", "1", "--hparams",
                            "batch_size=2,eval_examples=2,num_hidden_layers=1")
                        .err,
                    "looks like a table");
    scratch_write("b.csv", "text,price\na flat,300.5\na house,400.5\n");
    const char *said = weft_ok(TRAIN("b.csv", "train_steps=1,eval_share=0")).err;
    assert_contains(said, "the numbers in \"price\" are about 354 in size");
    assert_contains(said, "weft predict 2 --from FILE");
}

static void a_comparison_shows_the_classes_and_origins_that_differ(void **state)
{
    (void)state;
    write_animals("a.tsv", 12);
    scratch_write("b.csv", "text,label\nthe cat,x\nthe dog,y\n");
    weft_ok(TRAIN("a.tsv", "label_column=kind,train_steps=1"));
    weft_ok("train", "classify", "--data", "b.csv", "--steps", "1", "--hparams", "eval_share=0",
            "--init-checkpoint", source_path("tests/reference/encoders/bert_tiny").text);
    const char *out = weft_ok("compare", "1", "2").out;
    assert_contains(out, "[\"farm\",\"pet\",\"wild\"]");
    assert_null(strstr(out, " ... "));
}

static void the_example_tells_praise_from_blame(void **state)
{
    (void)state;
    const char *out = weft_ok("run", source_path("assets/examples/sentiment.lua").text).out;
    assert_contains(out, "praise  \"The music is warm.\"");
    assert_contains(out, "blame   \"I found the ending silly.\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        program_test(classes_are_learned_and_predicted_in_the_files_order),
        program_test(losses_and_gradients_are_those_of_transformers),
        program_test(fractions_make_a_regression_on_any_layout),
        program_test(xlnet_finds_its_last_token_among_padded_pairs),
        program_test(faulty_data_is_named_before_there_is_a_run),
        program_test(rows_typed_in_lua_stay_with_the_run),
        program_test(a_table_read_as_text_and_large_numbers_are_warned_of),
        program_test(a_comparison_shows_the_classes_and_origins_that_differ),
        program_test(the_example_tells_praise_from_blame),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
