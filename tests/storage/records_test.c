/* What is recorded comes back as it was. */
#include <float.h>
#include <math.h>

#include "src/base/random.h"
#include "storage/catalog.h"
#include "tests/storage/fixture.h"

static wf_tensor *noise(wf_dtype dtype, const wf_shape *shape)
{
    wf_error err = {0};
    wf_tensor *t = wf_tensor_new(dtype, shape, NULL, &err);
    assert_ok(t, err);
    wf_random random = wf_random_start((wf_key){1, 0}, 0, (uint64_t)wf_tensor_bytes(t));
    uint8_t *bytes = wf_tensor_edit(t);
    for (int64_t i = 0; i < wf_tensor_bytes(t); i++)
        bytes[i] = (uint8_t)wf_random_bits(&random);
    return t;
}

static void add_noise(wf_bundle *tensors, const char *name, wf_dtype dtype, const wf_shape *shape)
{
    wf_error err = {0};
    wf_tensor *t = noise(dtype, shape);
    assert_ok(wf_bundle_put(tensors, name, t, &err), err);
    wf_tensor_unref(t);
}

static void assert_same_bundle(const wf_bundle *got, const wf_bundle *want)
{
    require(got->count == want->count);
    for (int64_t i = 0; i < want->count; i++) {
        assert_string_equal(got->items[i].name, want->items[i].name);
        assert_same_tensor(got->items[i].tensor, want->items[i].tensor);
    }
}

static void recipe_comes_back_whole(void **state)
{
    wf_recipe recipe = {
        .kind = strdup("train"),
        .model = strdup("moe_tiny"),
        .name = strdup("it's \"mine\"; --"),
        .seed = UINT64_MAX,
        .steps = INT64_C(1) << 40,
        .mesh = strdup("data:2"),
        .layout = strdup(""),
        .data = strdup("/tmp/not \xff UTF-8"),
        .source = strdup("one\ntwo\n"),
        .config = json_pack("{sf si}", "rate", 0.1 + 0.2, "layers", 2),
        .graphs = json_pack("{s[ii]}", "train", 1, 2),
    };
    add_noise(&recipe.tensors, "constant", WF_FLOAT64, WF_SHAPE({"school", 8}));
    wf_error err = {0};
    test_run run = {.recording = wf_recording_new(*state, 0, &err)};
    run.recorder = wf_recording_recorder(run.recording);
    assert_ok(run.recorder.begin(run.recorder.context, &recipe, 0, &err), err);
    assert_ok(run_end(&run, 0, WF_OK, &err), err);

    wf_recipe got = {0};
    assert_ok(wf_store_read_recipe(*state, 1, &got, &err), err);
    const char *const strings[][2] = {
        {got.kind, recipe.kind},     {got.model, recipe.model},   {got.name, recipe.name},
        {got.mesh, recipe.mesh},     {got.layout, recipe.layout}, {got.data, recipe.data},
        {got.source, recipe.source},
    };
    for (int i = 0; i < WF_COUNT(strings); i++)
        assert_string_equal(strings[i][0], strings[i][1]);
    assert_null(got.data_digest);
    assert_null(got.options);
    assert_int_equal(got.seed, recipe.seed);
    assert_int_equal(got.steps, recipe.steps);
    assert_true(json_equal(got.config, recipe.config));
    assert_true(json_equal(got.graphs, recipe.graphs));
    assert_same_bundle(&got.tensors, &recipe.tensors);
    wf_recipe_clear(&got);
    wf_recipe_clear(&recipe);
}

static void metrics_keep_every_bit_and_what_is_not_finite(void **state)
{
    const double values[] = {0.1 + 0.2, -0.0, 3, DBL_TRUE_MIN, DBL_MAX, INFINITY, -INFINITY, NAN};
    wf_error err = {0};
    test_run run;
    assert_ok(run_begin(&run, *state, 0, 0, NULL, &err), err);
    for (int i = 0; i < WF_COUNT(values); i++)
        assert_ok(run.recorder.metric(run.recorder.context, "x", i + 1, values[i], &err), err);
    assert_ok(run_end(&run, WF_COUNT(values), WF_OK, &err), err);

    wf_curve curve = {0};
    assert_ok(wf_store_read_curve(*state, run.id, "x", &curve, &err), err);
    require(curve.count == WF_COUNT(values));
    for (int i = 0; i < WF_COUNT(values); i++)
        assert_close(curve.values[i], values[i], 0, 0);
    assert_true(signbit(curve.values[1]));
    wf_curve_clear(&curve);

    wf_run_list runs = {0};
    assert_ok(wf_store_list_runs(*state, 0, &runs, &err), err);
    const wf_last_point *last = wf_run_figure(&runs.items[0], "x");
    require(last);
    assert_int_equal(last->step, WF_COUNT(values));
    assert_true(isnan(last->value));
    wf_run_list_clear(&runs);
}

static void unknown_metric_suggests_the_nearest(void **state)
{
    const int64_t id = store_run(*state, NULL, 1);
    wf_error err = {0};
    wf_curve curve = {0};
    assert_false(wf_store_read_curve(*state, id, "los", &curve, &err));
    assert_string_equal(err.message, "unknown metric 'los'; did you mean 'loss'?");
}

static void checkpoint_keeps_any_type_and_size_in_order(void **state)
{
    wf_bundle tensors = {0};
    add_noise(&tensors, "z/scalar", WF_FLOAT64, WF_SCALAR);
    add_noise(&tensors, "empty", WF_FLOAT32, WF_SHAPE({"none", 0}, {"col", 3}));
    add_noise(&tensors, "one chunk exactly", WF_UINT8, WF_SHAPE({"byte", 1 << 20}));
    add_noise(&tensors, "ragged", WF_INT32, WF_SHAPE({"row", 601}, {"col", 1001}));
    wf_error err = {0};
    test_run run;
    assert_ok(run_begin(&run, *state, 0, 0, NULL, &err), err);
    assert_ok(save_bundle(&run, 7, &tensors, &err), err);
    assert_ok(run_end(&run, 7, WF_OK, &err), err);

    wf_bundle got = {0};
    assert_ok(wf_store_read_checkpoint(*state, run.id, 7, &got, &err), err);
    assert_same_bundle(&got, &tensors);
    wf_bundle_clear(&got);
    wf_bundle_clear(&tensors);
    assert_false(wf_store_read_checkpoint(*state, run.id, 8, &got, &err));
    assert_string_equal(err.message, "run 1's checkpoint at step 8: there is none");
}

static void each_run_keeps_its_latest_three_checkpoints(void **state)
{
    const int64_t other = store_run(*state, NULL, 1);
    wf_error err = {0};
    test_run run;
    assert_ok(run_begin(&run, *state, 0, 0, NULL, &err), err);
    for (int64_t step = 1; step <= 5; step++)
        assert_ok(run_advance(&run, step, step, &err), err);
    assert_ok(run_end(&run, 5, WF_OK, &err), err);

    assert_weights(*state, other, 1);
    for (int64_t step = 3; step <= 5; step++)
        assert_weights(*state, run.id, step);
    assert_int_equal(raw_sql("SELECT count(*) FROM checkpoints"), 4);
    assert_int_equal(raw_sql("SELECT count(DISTINCT tensor) FROM chunks"), 4);
}

static bool send_only_one(const void *context, wf_sink sink, wf_error *err)
{
    (void)context;
    wf_tensor *weights = weights_at(0);
    const bool sent = wf_sink_take_tensor(sink, "weights", weights, err);
    wf_tensor_unref(weights);
    return sent && wf_fail(err, "no second tensor");
}

static void checkpoint_that_fails_midway_leaves_the_earlier_ones(void **state)
{
    wf_error err = {0};
    test_run run;
    assert_ok(run_begin(&run, *state, 0, 0, NULL, &err), err);
    for (int64_t step = 1; step <= 3; step++)
        assert_ok(run_advance(&run, step, step, &err), err);
    const wf_checkpoint broken = {4, {send_only_one, NULL}, WF_KEEP_USUAL};
    assert_false(run.recorder.checkpoint(run.recorder.context, &broken, &err));
    assert_string_equal(err.message, "no second tensor");
    assert_ok(run_end(&run, 3, WF_FAILED, &err), err);

    assert_int_equal(latest_checkpoint(*state, run.id), 3);
    assert_weights(*state, run.id, 1);
}

static void media_comes_back_by_name_and_step(void **state)
{
    const wf_shape *size = WF_SHAPE({"time", 9}, {"height", 200}, {"width", 201}, {"channel", 3});
    wf_media items[] = {
        {"clip", 10, WF_MEDIA_CLIP, noise(WF_UINT8, size), 12.5, json_pack("{si}", "inputs", 4)},
        {"clip", 20, WF_MEDIA_CLIP, noise(WF_UINT8, size), 1, NULL},
        {"sample", 10, WF_MEDIA_TEXT, noise(WF_UINT8, WF_SHAPE({"byte", 5})), 0, NULL},
    };
    wf_error err = {0};
    test_run run;
    assert_ok(run_begin(&run, *state, 0, 0, NULL, &err), err);
    for (int again = 0; again < 2; again++) /* The second replaces the first. */
        for (int i = 0; i < WF_COUNT(items); i++)
            assert_ok(run.recorder.media(run.recorder.context, &items[i], &err), err);
    assert_ok(run_end(&run, 20, WF_OK, &err), err);
    assert_int_equal(raw_sql("SELECT count(*) FROM tensors"), WF_COUNT(items));

    wf_media got;
    for (int i = 0; i < WF_COUNT(items); i++) {
        const int64_t step = i == 0 ? items[i].step : WF_LATEST;
        assert_ok(wf_store_read_media(*state, run.id, items[i].name, step, &got, &err), err);
        assert_int_equal(got.step, items[i].step);
        assert_int_equal(got.kind, items[i].kind);
        assert_close(got.fps, items[i].fps, 0, 0);
        assert_true(items[i].details ? json_equal(got.details, items[i].details) : !got.details);
        assert_same_tensor(got.data, items[i].data);
        wf_media_clear(&got);
        wf_media_clear(&items[i]);
    }
    assert_false(wf_store_read_media(*state, run.id, "clip", 15, &got, &err));
    assert_string_equal(err.message, "run 1 has no media named 'clip' at step 15");
}

static void media_of_the_wrong_form_is_refused(void **state)
{
    wf_media flat = {"x", 1, WF_MEDIA_IMAGE, noise(WF_UINT8, WF_SHAPE({"byte", 4})), 0, NULL};
    wf_error err = {0};
    test_run run;
    assert_ok(run_begin(&run, *state, 0, 0, NULL, &err), err);
    assert_false(run.recorder.media(run.recorder.context, &flat, &err));
    assert_contains(err.message, "must be uint8 of rank 3");
    assert_ok(run_end(&run, 0, WF_OK, &err), err);
    wf_media_clear(&flat);
}

static void resuming_drops_what_followed_the_checkpoint(void **state)
{
    wf_error err = {0};
    test_run run;
    assert_ok(run_begin(&run, *state, 0, 0, NULL, &err), err);
    assert_ok(run_advance(&run, 1, 10, &err), err);
    assert_ok(run_advance(&run, 11, 20, &err), err);
    assert_ok(run.recorder.metric(run.recorder.context, "late", 15, 1, &err), err);
    assert_ok(run_end(&run, 20, WF_FAILED, &err), err);

    assert_ok(run_begin(&run, *state, run.id, 10, NULL, &err), err);
    assert_int_equal(status_of(*state, run.id), WF_RUN_RUNNING);
    assert_int_equal(latest_checkpoint(*state, run.id), 10);
    assert_ok(run_advance(&run, 11, 12, &err), err);
    assert_ok(run_end(&run, 12, WF_OK, &err), err);

    assert_int_equal(assert_losses(*state, run.id), 12);
    assert_int_equal(raw_sql("SELECT count(*) FROM series"), 1);
    assert_int_equal(raw_sql("SELECT count(message) FROM runs"), 0);
    json_t *stretches = wf_store_list_stretches(*state, run.id, &err);
    assert_int_equal(json_array_size(stretches), 2);
    assert_int_equal(json_integer_value(json_object_get(json_array_get(stretches, 1), "from_step")),
                     10);
    json_decref(stretches);
}

static void users_own_metric_outlasts_a_resume_and_replaces_none_of_the_runs(void **state)
{
    wf_error err = {0};
    const int64_t id = store_run(*state, NULL, 4);
    assert_false(wf_store_log(*state, id, "loss", 99, &err));
    assert_contains(err.message, "computes 'loss' itself");
    assert_int_equal(assert_losses(*state, id), 4);
    assert_ok(wf_store_log(*state, id, "bleu", 21, &err), err);
    test_run run;
    assert_ok(run_begin(&run, *state, id, 0, NULL, &err) && run_end(&run, 0, WF_INTERRUPTED, &err),
              err);
    assert_int_equal(raw_sql("SELECT value FROM metrics WHERE name = 'bleu' AND step = 4"), 21);
}

static void users_entries_move_aside_when_the_run_takes_their_name(void **state)
{
    wf_error err = {0};
    test_run run;
    assert_ok(run_begin(&run, *state, 0, 0, NULL, &err), err);
    assert_ok(wf_store_log_at(*state, run.id, "loss", 2, 99, &err), err);
    assert_ok(wf_store_log_at(*state, run.id, "user/loss", 2, 7, &err), err);
    wf_media text = {
        .name = "sample", .kind = WF_MEDIA_TEXT, .data = noise(WF_UINT8, WF_SHAPE({"byte", 3}))};
    for (text.step = 1; text.step <= 2; text.step++)
        assert_ok(wf_store_log_media(*state, run.id, &text, &err), err);
    text.step = 2;
    assert_ok(run.recorder.media(run.recorder.context, &text, &err), err);
    assert_ok(run_advance(&run, 1, 4, &err) && run_end(&run, 4, WF_OK, &err), err);

    assert_int_equal(assert_losses(*state, 1), 4);
    assert_int_equal(raw_sql("SELECT by_user FROM series WHERE name = 'loss'"), 0);
    assert_int_equal(raw_sql("SELECT sum(value) FROM metrics WHERE name = 'user/loss'"), 7);
    assert_int_equal(raw_sql("SELECT sum(value) FROM metrics WHERE name = 'user/user/loss'"), 99);
    assert_int_equal(raw_sql("SELECT sum(by_user) FROM media WHERE name = 'user/sample'"), 2);
    assert_int_equal(raw_sql("SELECT sum(1 + by_user) FROM media WHERE name = 'sample'"), 1);
    wf_media moved;
    assert_ok(wf_store_read_media(*state, 1, "user/sample", 2, &moved, &err), err);
    assert_same_tensor(moved.data, text.data);
    wf_media_clear(&moved);
    wf_media_clear(&text);
}

static void outcome_becomes_the_status(void **state)
{
    const wf_status outcomes[] = {WF_OK, WF_INTERRUPTED, WF_FAILED};
    const wf_run_status statuses[] = {WF_RUN_DONE, WF_RUN_INTERRUPTED, WF_RUN_FAILED};
    wf_error err = {0};
    for (int i = 0; i < WF_COUNT(outcomes); i++) {
        test_run run;
        assert_ok(run_begin(&run, *state, 0, 0, NULL, &err), err);
        assert_ok(run_end(&run, i, outcomes[i], &err), err);
    }
    wf_run_list runs = {0};
    assert_ok(wf_store_list_runs(*state, 0, &runs, &err), err);
    require(runs.count == WF_COUNT(outcomes));
    for (int i = 0; i < WF_COUNT(outcomes); i++) {
        assert_int_equal(runs.items[i].status, statuses[i]);
        assert_int_equal(runs.items[i].step, i);
        assert_string_equal(runs.items[i].message,
                            outcomes[i] == WF_FAILED ? "the made-up cause" : "");
    }
    wf_run_list_clear(&runs);
}

static void run_is_found_by_id_by_name_or_as_the_last(void **state)
{
    const char *const names[] = {"base", "base", NULL};
    for (int i = 0; i < WF_COUNT(names); i++)
        store_run(*state, names[i], 1);
    const char *const references[] = {"1", "base", "last"};
    wf_error err = {0};
    int64_t id = 0;
    for (int i = 0; i < WF_COUNT(references); i++) {
        assert_ok(wf_store_find_run(*state, references[i], &id, &err), err);
        assert_int_equal(id, i + 1);
    }
    assert_false(wf_store_find_run(*state, "bsae", &id, &err));
    assert_string_equal(err.message, "unknown run 'bsae'; did you mean 'base'?");
    assert_false(wf_store_find_run(*state, "4", &id, &err));
    assert_string_equal(err.message, "there is no run 4; the last is 3");
}

static void name_that_would_mean_another_run_is_refused(void **state)
{
    const char *const names[] = {"", "7", "last"};
    for (int i = 0; i < WF_COUNT(names); i++) {
        wf_error err = {0};
        test_run run;
        assert_false(run_begin(&run, *state, 0, 0, names[i], &err));
        assert_contains(err.message, "a run cannot be named");
    }
    assert_false(scratch_exists("weft.db"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        store_test(recipe_comes_back_whole),
        store_test(metrics_keep_every_bit_and_what_is_not_finite),
        store_test(unknown_metric_suggests_the_nearest),
        store_test(checkpoint_keeps_any_type_and_size_in_order),
        store_test(each_run_keeps_its_latest_three_checkpoints),
        store_test(checkpoint_that_fails_midway_leaves_the_earlier_ones),
        store_test(media_comes_back_by_name_and_step),
        store_test(media_of_the_wrong_form_is_refused),
        store_test(resuming_drops_what_followed_the_checkpoint),
        store_test(users_own_metric_outlasts_a_resume_and_replaces_none_of_the_runs),
        store_test(users_entries_move_aside_when_the_run_takes_their_name),
        store_test(outcome_becomes_the_status),
        store_test(run_is_found_by_id_by_name_or_as_the_last),
        store_test(name_that_would_mean_another_run_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
