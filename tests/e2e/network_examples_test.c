/* The examples that compare routers, translate and classify, for a few steps on made-up data. */
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "tests/support/program.h"

static void write_lines(const char *name, const char *start, int count)
{
    wf_text text = {0};
    for (int i = 0; i < count; i++)
        wf_text_add(&text, "%s %d.\n", start, i);
    scratch_write(name, wf_text_string(&text));
    wf_text_clear(&text);
}

/* The number in a column of the table's row for a model. */
static double cell(const char *table, const char *model, int column)
{
    const char *at = strstr(table, wf_format("| %s ", model).text);
    for (int i = 0; at && i < column; i++)
        at = strchr(at + 1, '|');
    require(at);
    return strtod(at + 1, NULL);
}

static void every_router_is_compared_at_the_dense_models_cost(void **state)
{
    (void)state;
    enum { LOSS = 1, FLOPS, PARAMETERS };
    static const char *const routers[] = {"noisy_top_k",   "vq",       "top2", "switch", "mixtral",
                                          "expert_choice", "loss_free"};
    write_lines("text.txt", "the warp and the weft", 60);
    const char *table =
        weft_ok("run", source_path("assets/examples/routers.lua").text, "text.txt", "2").out;
    for (int i = 0; i < WF_COUNT(routers); i++) {
        assert_close(cell(table, routers[i], LOSS), cell(table, "dense", LOSS), 0.1, 0);
        assert_close(cell(table, routers[i], FLOPS), cell(table, "dense", FLOPS), 0.03, 0);
        assert_close(cell(table, routers[i], PARAMETERS), cell(table, "mixtral", PARAMETERS), 0.01,
                     0);
    }
    assert_true(scratch_exists("routers.png"));
    assert_contains(weft_ok("routing", "switch").out, "layer1/experts");
}

static void a_translator_is_trained_scored_and_shown(void **state)
{
    (void)state;
    static const char *const splits[] = {"train", "val", "test"};
    assert_int_equal(mkdir(scratch_path("pairs").text, 0700), 0);
    for (int i = 0; i < WF_COUNT(splits); i++) {
        write_lines(wf_format("pairs/%s.en", splits[i]).text, "The door", i == 0 ? 40 : 3);
        write_lines(wf_format("pairs/%s.de", splits[i]).text, "Die Tür", i == 0 ? 40 : 3);
    }
    const char *out =
        weft_ok("run", source_path("assets/examples/translate.lua").text, "pairs", "2").out;
    assert_contains(out, "English    The door 2.\n");
    assert_contains(out, "reference  Die Tür 2.\n");
    assert_contains(out, " on 3 sentences\n");
    const char *logged = weft_ok("sql", "select distinct name from metrics").out;
    assert_contains(logged, "bleu");
    assert_contains(logged, "chrf");
    assert_contains(weft_ok("attention", "translate", "--layer", "cross").out, "cross_attention");
}

static void a_classifier_tells_made_up_shapes_apart(void **state)
{
    (void)state;
    const char *out =
        weft_ok("run", source_path("assets/examples/classifier.lua").text, "", "80").out;
    const char *figure = strstr(out, "held-out accuracy: ");
    require(figure);
    assert_true(strtod(strchr(figure, ':') + 1, NULL) > 0.5); /* Chance is a quarter. */
    assert_contains(out, "weight 5x5x1x16");
    assert_true(scratch_exists("classifier.png"));
}

static void a_network_warns_of_its_conditions_and_of_weights_that_cannot_learn(void **state)
{
    (void)state;
    const char *err =
        weft_ok("-e", "train(nn.model(function(batch)\n"
                      "  nn.dense('lost', batch.x, {to = 2})\n"
                      "  nn.warn('some are big', batch.x:gt(1))\n"
                      "  nn.warn('some are huge', batch.x:gt(9))\n"
                      "  return nn.squared_error(nn.dense('y', batch.x, {to = 1}), 0)\n"
                      "end), {x = fill(positions{d = 2}, {batch = 4})}, {steps = 2})")
            .err;
    assert_contains(err, "the loss does not depend on 'lost/weight'");
    assert_contains(err, "some are big");
    assert_null(strstr(err, "huge"));
    assert_null(strstr(err, "residual"));
    err = weft_ok("-e", "train(nn.model(function(batch)\n"
                        "  local h = nn.dense('a', batch.x, {to = 3})\n"
                        "  h = (h + nn.dense('b', h, {to = 3})):mean('b')\n"
                        "  return nn.cross_entropy(h, batch.x:mean('d'))\n"
                        "end), {x = fill(positions{d = 2}, {batch = 4})}, {steps = 1})")
              .err;
    assert_contains(err, "adds each of 'a' to each of 'b'; for a residual");
    assert_contains(err, "cuts its labels to whole numbers");
}

static void a_character_rnn_learns_under_each_approximation(void **state)
{
    (void)state;
    static const char *const names[] = {"kron_indep", "kron_series_1", "kron_series_2"};
    write_lines("text.txt", "the warp and the weft", 60);
    const program_result result =
        weft_ok("run", source_path("assets/examples/char_rnn.lua").text, "text.txt", "2");
    for (int i = 0; i < WF_COUNT(names); i++) {
        assert_true(cell(result.out, names[i], 1) < log(256));
        assert_contains(result.err, wf_format("loop   dense      %s ", names[i]).text);
    }
    assert_true(scratch_exists("char_rnn.png"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(every_router_is_compared_at_the_dense_models_cost, remove_store),
        cmocka_unit_test_setup(a_translator_is_trained_scored_and_shown, remove_store),
        cmocka_unit_test_setup(a_character_rnn_learns_under_each_approximation, remove_store),
        cmocka_unit_test_setup(a_classifier_tells_made_up_shapes_apart, remove_store),
        cmocka_unit_test_setup(a_network_warns_of_its_conditions_and_of_weights_that_cannot_learn,
                               remove_store),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
