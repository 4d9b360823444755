#include "tests/support/training.h"

#include <math.h>

#include "src/graph/copy.h"
#include "src/models/pretrained/masked_lm.h"
#include "tests/support/program.h"
#include "tests/support/trial.h"

#define SMALL "hidden_size=16,d_ff=16,num_heads=2,length=24,vocab_size=80,eval_examples=12,"

static void train_with(training *t, const char *overrides, wf_train_options options)
{
    wf_config *config = preset_config("bert_tiny", overrides);
    assert_ok(training_start(t, config, NULL, options), t->error);
    wf_config_free(config);
}

/* Short examples give the devices unequal numbers of masks. */
static void split_layouts_give_the_losses_of_one_device(void **state)
{
    (void)state;
    static const wf_arrangement arrangements[] = {
        {"data:1", "batch:data"},
        {"data:4", "batch:data"},
        {"data:2;model:2", "batch:data;vocab:model;heads:model;d_ff:model"},
        {"x:3", "length:x"},
    };
    training runs[WF_COUNT(arrangements)] = {0};
    for (int i = 0; i < WF_COUNT(runs); i++) {
        train_with(&runs[i],
                   SMALL "batch_size=6,precision=float64,dropout=0.1,short_seq_prob=0.5,"
                         "warmup_steps=1",
                   (wf_train_options){.steps = 3, .where = arrangements[i]});
        for (const char *const *name = WF_WORDS("loss", "grad_norm", "mlm_accuracy", "nsp_loss",
                                                "eval/mlm_loss", "eval/nsp_accuracy");
             *name; name++)
            assert_close(training_metric(&runs[i], *name, 3), training_metric(runs, *name, 3), 1e-9,
                         0);
        assert_true(runs[i].media_digest != 0 && runs[i].media_digest == runs[0].media_digest);
    }
    assert_close(training_metric(runs, "loss", 3),
                 training_metric(runs, "mlm_loss", 3) + training_metric(runs, "nsp_loss", 3), 1e-12,
                 0);
    for (int i = 0; i < WF_COUNT(runs); i++)
        training_clear(&runs[i]);
}

static void the_held_out_loss_does_not_depend_on_the_batch(void **state)
{
    (void)state;
    training a = {0};
    training b = {0};
    const wf_train_options options = {.steps = 1}; /* which moves nothing */
    train_with(&a, SMALL "short_seq_prob=0.5,batch_size=5", options);
    train_with(&b, SMALL "short_seq_prob=0.5,batch_size=12", options);
    assert_close(training_metric(&a, "eval/loss", 1), training_metric(&b, "eval/loss", 1), 1e-6, 0);
    training_clear(&a);
    training_clear(&b);
}

static void distilbert_learns_masks_alone_and_resumes_to_the_bit(void **state)
{
    (void)state;
    const char *settings = SMALL "architecture=distilbert,batch_size=8,train_steps=40,lr=0.02";
    training whole = {0};
    training parts = {0};
    train_with(&whole, settings, (wf_train_options){0});
    train_with(&parts, settings, (wf_train_options){.steps = 1});
    assert_ok(training_resume(&parts, 40), parts.error);
    assert_close(training_metric(&parts, "loss", 40), training_metric(&whole, "loss", 40), 0, 0);
    assert_true(training_metric(&parts, "eval/loss", 40) <
                training_metric(&parts, "eval/loss", 1) - 0.5);
    assert_int_equal(training_metric_count(&whole, "nsp_loss"), 0);
    training_clear(&whole);
    training_clear(&parts);
}

static int64_t saved(const training *t, const char *name)
{
    return json_integer_value(json_object_get(t->recipe.config, name));
}

static void the_users_steps_take_the_place_of_a_presets_epochs_and_proportion(void **state)
{
    (void)state;
    training t = {0};
    wf_config *config = preset_config("masked_lm", SMALL "warmup_steps=0");
    assert_ok(training_prepare(&t, config, NULL, (wf_train_options){.steps = 70}), t.error);
    assert_int_equal(saved(&t, "train_steps"), 70);
    assert_true(json_number_value(json_object_get(t.recipe.config, "warmup_proportion")) == 0);
    assert_null(strstr(wf_text_string(&t.notes), "no effect"));
    wf_config_free(config);
    training_clear(&t);
}

static void a_pretrained_run_is_where_the_next_one_starts(void **state)
{
    (void)state;
    scratch_write("notes.txt", sample_text());
    const char *settings = SMALL "batch_size=8,train_steps=40,lr=0.02";
    weft_ok("train", "bert_tiny", "--data", "notes.txt", "--hparams", settings);
    weft_ok("train", "masked_lm", "--data", "notes.txt", "--steps", "1", "--hparams",
            "init_checkpoint=1,length=24,eval_examples=12,lr=0");
    const program_result result = weft_ok(
        "-e", "local a, b = runs(1):metric('eval/loss').last, runs(2):metric('eval/loss').last "
              "print(a < runs(1):metric('loss').max - 0.5, math.abs(a - b) < 1e-5, "
              "pretrained(runs(2)):fill('the [MASK] .').id > 4)");
    assert_string_equal(result.out, "true\ttrue\ttrue\n");
}

/* Tokens count up from 1, every fourth is special, and the mask is 0. The graph is made for rows of
 * 50. Returns how many are masked, having checked that the picks tell of exactly those. */
static double mask_afresh(int64_t rows, int64_t length, wf_mask_rule rule)
{
    wf_graph *g = new_graph(WF_FLOAT32);
    wf_value *place = wf_offset(g, wf_range(g, (wf_dim){"length", 50}), 1);
    wf_forward f = {g};
    f.tokens =
        wf_broadcast(g, wf_cast(g, place, WF_INT32), WF_SHAPE({WF_BATCH, rows}, {"length", 50}));
    wf_value *quarter = wf_scale(g, place, 0.25);
    const wf_picks picks = wf_mask_afresh(&f, wf_gt(g, quarter, wf_floor(g, quarter)),
                                          wf_fill(g, WF_INT32, WF_SCALAR, 0), rule);
    wf_graph_export(g, "tokens", f.tokens);
    wf_graph_export(g, "labels", wf_mul(g, picks.labels, picks.used));
    wf_error err = {0};
    wf_graph *resized = wf_graph_resize(g, WF_SHAPE({"length", length}), &err);
    assert_ok(resized, err);
    wf_value *outputs[] = {wf_graph_exported(resized, "tokens"),
                           wf_graph_exported(resized, "labels")};
    wf_tensor *got[2];
    compute_on("x:2", "batch:x", &(wf_request){resized, outputs, 2}, NULL, NULL, got);
    double masked = 0;
    for (int64_t i = 0; i < rows * length; i++)
        masked += wf_tensor_get(got[0], i) == 0;
    double picked = 0;
    for (int64_t i = 0; i < rows * rule.most; i++) {
        const int64_t label = (int64_t)wf_tensor_get(got[1], i);
        picked += label > 0;
        assert_true(label == 0 || (label % 4 != 0 &&
                                   wf_tensor_get(got[0], i / rule.most * length + label - 1) == 0));
    }
    assert_close(picked, masked, 0, 0);
    wf_tensor_unref(got[0]);
    wf_tensor_unref(got[1]);
    wf_graph_free(resized);
    wf_graph_free(g);
    return masked;
}

static void fresh_masks_fall_on_ordinary_tokens_at_their_rate_up_to_the_most(void **state)
{
    (void)state;
    assert_close(mask_afresh(500, 48, (wf_mask_rule){0.15, 20}), 500 * 36 * 0.15, 0.06, 0);
    assert_close(mask_afresh(10, 48, (wf_mask_rule){0.9, 20}), 10 * 20, 0, 0);
    assert_close(mask_afresh(10, 8, (wf_mask_rule){1, 20}), 10 * 6, 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(split_layouts_give_the_losses_of_one_device),
        cmocka_unit_test(the_held_out_loss_does_not_depend_on_the_batch),
        cmocka_unit_test(distilbert_learns_masks_alone_and_resumes_to_the_bit),
        cmocka_unit_test(the_users_steps_take_the_place_of_a_presets_epochs_and_proportion),
        cmocka_unit_test(a_pretrained_run_is_where_the_next_one_starts),
        cmocka_unit_test(fresh_masks_fall_on_ordinary_tokens_at_their_rate_up_to_the_most),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
