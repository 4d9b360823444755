#include "tests/support/training.h"

#include <math.h>

#include "src/optim/optimizer.h"
#include "src/optim/schedule.h"
#include "tests/support/plugins.h"

static int64_t saved(const training *t, const char *name)
{
    return json_integer_value(json_object_get(t->recipe.config, name));
}

/* Windows leave room to shift, and a tenth of the text is held out. */
static int64_t steps_in_epoch(int64_t batch)
{
    const int64_t size = (int64_t)strlen(sample_text());
    return ((size - size / 10 - 1) / 32 - 1) / batch;
}

static void epochs_set_the_steps_and_both_intervals(void **state)
{
    (void)state;
    training t = {0};
    const int64_t each = steps_in_epoch(64);
    assert_ok(train_small(&t, "length=32,batch_size=32,accumulate_steps=2,epochs=2",
                          (wf_train_options){0}),
              t.error);
    assert_int_equal(t.end_step, 2 * each);
    assert_int_equal(saved(&t, "train_steps"), 2 * each);
    assert_int_equal(training_metric_count(&t, "eval/loss"), 2);
    assert_true(isfinite(training_metric(&t, "eval/loss", each)));
    assert_int_equal(t.checkpoint_count, 2);
    training_clear(&t);
}

static training prepared(const char *overrides, wf_train_options options)
{
    training t = {0};
    wf_config *config = small_config(wf_format("length=32,batch_size=8,%s", overrides).text);
    assert_ok(training_prepare(&t, config, NULL, options), t.error);
    wf_config_free(config);
    return t;
}

static void what_the_user_gives_wins_over_epochs(void **state)
{
    (void)state;
    training t = prepared("epochs=3,save_steps=7", (wf_train_options){.steps = 2});
    assert_int_equal(t.recipe.steps, 2);
    assert_int_equal(saved(&t, "train_steps"), 3 * steps_in_epoch(8));
    assert_int_equal(saved(&t, "checkpoint_every"), 7);
    training_clear(&t);

    t = prepared("epochs=3,train_steps=5", (wf_train_options){0});
    assert_int_equal(t.recipe.steps, 5);
    assert_non_null(strstr(wf_text_string(&t.notes), "epochs=3 has no effect unless"));
    training_clear(&t);
}

static void a_fork_with_more_epochs_goes_further(void **state)
{
    (void)state;
    training t = prepared("epochs=1", (wf_train_options){0});
    json_t *asked = json_string("epochs=2.5");
    assert_ok(wf_run_fork_recipe(&t.recipe, 1, asked, NULL, &t.error), t.error);
    assert_int_equal(t.recipe.steps, llround(2.5 * (double)steps_in_epoch(8)));
    assert_int_equal(saved(&t, "train_steps"), t.recipe.steps);
    json_decref(asked);
    training_clear(&t);
}

static void generated_data_has_no_epochs(void **state)
{
    (void)state;
    training t = {0};
    wf_config *config = preset_config("next_frame_tiny", "epochs=1");
    assert_false(training_prepare(&t, config, "moving_shapes", (wf_train_options){0}));
    assert_non_null(strstr(t.error.message, "has no epochs"));
    wf_config_free(config);
    training_clear(&t);
}

static void a_proportion_warms_up_for_a_share_of_the_steps(void **state)
{
    (void)state;
    wf_config *config = small_config(WF_BERT_OPTIMIZER ",train_steps=100,warmup_proportion=0.29");
    wf_schedule schedule;
    wf_error err = {0};
    assert_ok(wf_schedule_read(&schedule, config, &err), err);
    assert_close(schedule.warmup, 29, 0, 0);
    assert_close(wf_schedule_rate(&schedule, 0), 0, 0, 0);
    wf_config_free(config);
}

/* How far the first element of a weight moves in the second step. */
static void measure_moves(const char *overrides, const char *const *names, double *moves)
{
    training t = {0};
    const wf_phrase all = wf_format(
        "precision=float64,num_hidden_layers=3,warmup_steps=1,weight_decay=0.1,%s", overrides);
    assert_ok(train_small(&t, all.text, (wf_train_options){.steps = 1}), t.error);
    for (int i = 0; names[i]; i++)
        moves[i] = -wf_tensor_get(wf_bundle_get(&t.checkpoint, names[i]), 0);
    assert_ok(training_resume(&t, 2), t.error);
    for (int i = 0; names[i]; i++)
        moves[i] += wf_tensor_get(wf_bundle_get(&t.checkpoint, names[i]), 0);
    training_clear(&t);
}

static void layer_decay_scales_the_steps_of_lower_layers_only(void **state)
{
    (void)state;
    const char *const *names = WF_WORDS("layer0/attention/query/weight",
                                        "layer1/attention/query/weight", "embedding/weight");
    const double shares[] = {0.25, 0.5, 1};
    double full[WF_COUNT(shares)];
    double scaled[WF_COUNT(shares)];
    measure_moves("freeze=layer2", names, full);
    measure_moves("freeze=layer2,layer_decay=0.5", names, scaled);
    for (int i = 0; i < WF_COUNT(shares); i++) {
        assert_true(fabs(full[i]) > 1e-9);
        assert_close(scaled[i], shares[i] * full[i], 1e-6, 0);
    }
}

int main(void)
{
    load_bundled_plugins();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(epochs_set_the_steps_and_both_intervals),
        cmocka_unit_test(what_the_user_gives_wins_over_epochs),
        cmocka_unit_test(a_fork_with_more_epochs_goes_further),
        cmocka_unit_test(generated_data_has_no_epochs),
        cmocka_unit_test(a_proportion_warms_up_for_a_share_of_the_steps),
        cmocka_unit_test(layer_decay_scales_the_steps_of_lower_layers_only),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
