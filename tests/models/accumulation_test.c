/* How examples of unlike length add up to one step, and what a model may ask of the trainer. */
#include "tests/support/training.h"

#include <math.h>
#include <sys/stat.h>

#include "src/graph/build.h"
#include "tests/support/program.h"

#define PLAIN_DESCENT                                                  \
    "precision=float64, optimizer=sgd, momentum=0, clip_grad_norm=0, " \
    "learning_rate_schedule=constant"

static wf_train_options on(int64_t steps, const char *mesh, const char *layout)
{
    return (wf_train_options){steps, .where.mesh = mesh, .where.layout = layout};
}

static void assert_same_state(const training *got, const training *want)
{
    assert_int_equal(got->checkpoint.count, want->checkpoint.count);
    for (int64_t i = 0; i < want->checkpoint.count; i++) {
        const wf_named_tensor *item = &want->checkpoint.items[i];
        assert_tensors_close(wf_bundle_get(&got->checkpoint, item->name), item->tensor, 1e-10,
                             1e-12);
    }
}

static void assert_same_metric(const training *got, const training *want, const char *name)
{
    const int64_t step = want->checkpoint_step;
    assert_close(training_metric(got, name, step), training_metric(want, name, step), 1e-10, 0);
}

/* A target has a token for each byte, and one for its end. */
static void write_pairs(const char *name, const int *target_tokens, int count)
{
    wf_text rows = {0};
    for (int i = 0; i < count; i++) {
        wf_text_add(&rows, "source %d\t", target_tokens[i]);
        for (int j = 1; j < target_tokens[i]; j++)
            wf_text_add(&rows, "%c", 'a' + (j * target_tokens[i]) % 26);
        wf_text_add(&rows, "\n");
    }
    mkdir(scratch_path("pairs").text, 0700);
    scratch_write(name, wf_text_string(&rows));
    wf_text_clear(&rows);
}

static void train_on_pairs(training *t, const char *overrides, wf_train_options options)
{
    wf_config *config = preset_config("translate_tiny", PLAIN_DESCENT
                                      ", vocabulary=bytes, num_hidden_layers=1, hidden_size=16,"
                                      "d_ff=16, length=128, dropout=0, batch_tokens=0, lr=1");
    assert_ok(wf_config_set(config, overrides, &t->error) &&
                  training_start(t, config, scratch_path("pairs").text, options),
              t->error);
    wf_config_free(config);
}

/* With a rate of 1, a step of plain descent moves each weight by its gradient. */
static void sequences_of_11_and_101_tokens_give_one_gradient_however_they_meet(void **state)
{
    (void)state;
    write_pairs("pairs/train.tsv", (int[]){11, 101}, 2);
    write_pairs("pairs/val.tsv", (int[]){11, 101, 40}, 3);
    training together = {0};
    train_on_pairs(&together, "batch_size=2", on(1, "", ""));
    assert_true(training_metric(&together, "grad_norm", 1) > 0.1);
    assert_close(together.work, 11 + 101, 0, 0);
    static const char *const others[][3] = {
        {"batch_size=2", "data:2", "batch:data"},
        {"batch_size=1, accumulate_steps=2", "", ""},
        {"batch_size=1, accumulate_steps=2", "data:2;model:2", "batch:data;d_ff:model"},
    };
    for (int i = 0; i < WF_COUNT(others); i++) {
        training apart = {0};
        train_on_pairs(&apart, others[i][0], on(1, others[i][1], others[i][2]));
        assert_same_state(&apart, &together);
        for (const char *const *name = WF_WORDS("loss", "grad_norm", "eval/loss"); *name; name++)
            assert_same_metric(&apart, &together, *name);
        assert_close(apart.work, 11 + 101, 0, 0);
        training_clear(&apart);
    }
    training_clear(&together);
}

static void held_out_loss_is_the_mean_over_real_tokens_in_any_buckets(void **state)
{
    (void)state;
    int lengths[200];
    double tokens[2] = {0};
    for (int i = 0; i < WF_COUNT(lengths); i++) {
        lengths[i] = 2 + (i * i) % 37;
        tokens[i >= 150] += lengths[i];
    }
    write_pairs("pairs/train.tsv", (int[]){11}, 1);
    training parts[3] = {0};
    const int spans[][2] = {{0, 150}, {150, 50}, {0, 200}};
    for (int i = 0; i < WF_COUNT(parts); i++) {
        write_pairs("pairs/val.tsv", lengths + spans[i][0], spans[i][1]);
        train_on_pairs(&parts[i], "lr=0, batch_tokens=600", on(1, "data:2", "batch:data"));
    }
    const double sum = tokens[0] * training_metric(&parts[0], "eval/loss", 1) +
                       tokens[1] * training_metric(&parts[1], "eval/loss", 1);
    assert_close(training_metric(&parts[2], "eval/loss", 1), sum / (tokens[0] + tokens[1]), 1e-12,
                 0);
    for (int i = 0; i < WF_COUNT(parts); i++)
        training_clear(&parts[i]);
}

static void accumulated_batches_train_as_one_under_each_optimizer(void **state)
{
    (void)state;
    for (const char *const *name = WF_WORDS("adamw", "adafactor", "sgd"); *name; name++) {
        training runs[2] = {0};
        const char *const batches[] = {"batch_size=6", "batch_size=2, accumulate_steps=3"};
        for (int i = 0; i < WF_COUNT(runs); i++) {
            const wf_phrase settings = wf_format(
                "precision=float64, moe_loss_coef=0, optimizer=%s, %s", *name, batches[i]);
            assert_ok(
                train_small(&runs[i], settings.text, on(4, "data:2", "batch:data;experts:data")),
                runs[i].error);
        }
        assert_same_state(&runs[1], &runs[0]);
        assert_same_metric(&runs[1], &runs[0], "loss");
        training_clear(&runs[0]);
        training_clear(&runs[1]);
    }
}

/* A model that counts its steps, has a weight that gets no gradient, and has two complaints: one
 * from its fifth step on, and one at every other step. */
static void build_probe(wf_graph *g, const wf_config *config, bool is_training)
{
    const wf_shape *shape =
        WF_SHAPE({WF_BATCH, wf_config_integer(config, "batch_size")}, {"length", 4});
    wf_value *bytes =
        wf_add(g, wf_input(g, "tokens", WF_INT32, shape), wf_input(g, "targets", WF_INT32, shape));
    wf_value *used = wf_variable(g, "used", wf_scalar(g, 1), true);
    wf_value *idle = wf_variable(g, "idle", wf_scalar(g, 1), true);
    wf_value *count = wf_variable(g, "count", wf_scalar(g, 0), false);
    wf_value *losses = wf_mean(g, wf_mul(g, bytes, used), WF_NAMES("length"));
    wf_graph_export(g, is_training ? "loss" : "task_loss", losses);
    if (!is_training)
        return;
    wf_graph_export(g, "metric/count", count);
    wf_graph_export(g, "metric/log_count", wf_log(g, count));
    wf_graph_export(g, "update/count", wf_offset(g, count, 1));
    wf_graph_export(g, "warning/it is late", wf_offset(g, count, -3));
    wf_graph_export(g, "warning/it flickers", wf_cos(g, wf_scale(g, count, M_PI)));
    wf_graph_export(g, "learns/one is idle", idle);
    wf_graph_export(g, "learns/the other too", used);
}

static int64_t four_units(const wf_config *config)
{
    (void)config;
    return 4;
}

static int add_probe(void **state)
{
    (void)state;
    static const wf_settings none = {"model"};
    static const wf_family family = {
        "probe", &none, "text", "tokens", .units_per_example = four_units, .build = build_probe};
    static const wf_preset preset = {"probe", "A model for tests.", &family, ""};
    wf_registry_add_all(wf_presets(), &preset, 1, sizeof preset);
    return 0;
}

static void state_moves_once_a_step_and_lasting_trouble_is_told_once(void **state)
{
    (void)state;
    for (int batches = 1; batches <= 3; batches += 2) {
        wf_config *config = preset_config("probe", wf_format("accumulate_steps=%d", batches).text);
        training t = {0};
        assert_ok(training_start(&t, config, NULL, on(60, "data:2", "batch:data")), t.error);
        assert_close(training_metric(&t, "count", 7), 6, 0, 0);
        assert_true(isinf(training_metric(&t, "log_count", 1)));
        assert_close(training_metric(&t, "log_count", 2), 0, 0, 0);
        assert_close(wf_tensor_get(wf_bundle_get(&t.checkpoint, "count"), 0), 60, 0, 0);
        assert_string_equal(wf_text_string(&t.notes), "warning: since step 1, one is idle\n"
                                                      "warning: since step 5, it is late\n");
        training_clear(&t);
        wf_config_free(config);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sequences_of_11_and_101_tokens_give_one_gradient_however_they_meet),
        cmocka_unit_test(held_out_loss_is_the_mean_over_real_tokens_in_any_buckets),
        cmocka_unit_test(accumulated_batches_train_as_one_under_each_optimizer),
        cmocka_unit_test_setup(state_moves_once_a_step_and_lasting_trouble_is_told_once, add_probe),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
