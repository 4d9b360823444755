/* Strategies, owners and packs change the speed of training, never its answer. */
#include "tests/support/training.h"

enum { STEPS = 4 };

static void train(training *t, const char *settings, wf_arrangement where, int64_t steps)
{
    const wf_phrase all = wf_format("precision=float64, warmup_steps=1, %s", settings);
    assert_ok(train_small(t, all.text, (wf_train_options){steps, .where = where}), t->error);
}

static void assert_agrees(const training *t, const training *one)
{
    for (int64_t step = 1; step <= STEPS; step++) {
        assert_close(training_metric(t, "loss", step), training_metric(one, "loss", step), 1e-9, 0);
        assert_close(training_metric(t, "grad_norm", step), training_metric(one, "grad_norm", step),
                     1e-9, 0);
    }
    assert_close(training_metric(t, "eval/loss", STEPS), training_metric(one, "eval/loss", STEPS),
                 1e-9, 0);
}

static void check_all_agree(const char *settings, const wf_arrangement *ways, int count)
{
    training one = {0};
    train(&one, settings, (wf_arrangement){"", ""}, STEPS);
    for (int i = 0; i < count; i++) {
        training t = {0};
        train(&t, settings, ways[i], STEPS);
        assert_agrees(&t, &one);
        training_clear(&t);
    }
    training_clear(&one);
}

static void each_strategy_trains_as_one_device_does(void **state)
{
    (void)state;
    static const wf_arrangement ways[] = {
        {.strategy = "off"},
        {.strategy = "one_device"},
        {.strategy = "default", .threads = "2", .packs = "0"},
        {.strategy = "mirrored", .threads = "4", .all_reduce = "hierarchical_copy", .packs = "3"},
        {.strategy = "multi_worker_mirrored", .threads = "3", .all_reduce = "ring"},
        {.strategy = "parameter_server", .threads = "3", .all_reduce = "ring", .packs = "2"},
    };
    check_all_agree("dropout=0.1", ways, WF_COUNT(ways));
}

static void owners_work_with_every_optimizer_clipping_and_accumulation(void **state)
{
    (void)state;
    static const char *const settings[] = {
        "optimizer=adamw, weight_decay=0.1, clip_grad_norm=0.5, accumulate_steps=2",
        "optimizer=adam, weight_decay=0.01",
        "optimizer=sgd, momentum=0, learning_rate=0.5",
        "optimizer=sgd, momentum=0.9, nesterov=true, clip_grad_norm=0.5, learning_rate=0.5",
        "optimizer=adafactor, adafactor_beta1=0.5, weight_decay=0.1, learning_rate=0.05",
    };
    static const wf_arrangement ways[] = {
        {.strategy = "parameter_server", .threads = "3"},
        {"a:2;b:2", "batch:a;experts:b", .packs = "4", .updates = "owned"},
    };
    for (int i = 0; i < WF_COUNT(settings); i++)
        check_all_agree(settings[i], ways, WF_COUNT(ways));
}

static void resume_on(training *t, wf_arrangement where, int64_t steps)
{
    assert_ok(wf_train_arrange(&t->recipe, &where, NULL, &t->error) && training_resume(t, steps),
              t->error);
}

static void owned_state_resumes_under_any_layout_and_back(void **state)
{
    (void)state;
    training one = {0};
    training moved = {0};
    train(&one, "", (wf_arrangement){"", ""}, STEPS);
    train(&moved, "", (wf_arrangement){.strategy = "parameter_server", .threads = "3"}, 1);
    resume_on(&moved, (wf_arrangement){"m:2", "d_ff:m"}, 2);
    resume_on(&moved, (wf_arrangement){.strategy = "parameter_server", .threads = "2"}, STEPS);
    assert_agrees(&moved, &one);
    training_clear(&moved);
    training_clear(&one);
}

static json_t *plan_of(const char *settings, wf_arrangement where)
{
    wf_error err = {0};
    wf_config *config = preset_config("bench_dense", settings);
    json_t *plan = wf_train_plan(config, &(wf_train_options){.where = where}, NULL, &err);
    assert_ok(plan, err);
    wf_config_free(config);
    return plan;
}

static double number_in(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static void owners_are_balanced_and_keep_all_the_state_of_their_weights(void **state)
{
    (void)state;
    json_t *plan = plan_of("optimizer=adafactor",
                           (wf_arrangement){.strategy = "parameter_server", .threads = "3"});
    json_t *owners = json_object_get(plan, "owners");
    double numbers[3] = {0};
    for (void *at = json_object_iter(owners); at; at = json_object_iter_next(owners, at)) {
        const json_t *weight = json_object_iter_value(at);
        numbers[(int)number_in(json_object_get(weight, "coordinates"), "batch")] +=
            number_in(weight, "numbers");
    }
    assert_true(numbers[0] > 0);
    assert_close(numbers[1], numbers[0], 0.02, 0);
    assert_close(numbers[2], numbers[0], 0.02, 0);

    const json_t *tensors = json_object_get(plan, "tensors");
    size_t slots = 0;
    for (size_t i = 0; i < json_array_size(tensors); i++) {
        const json_t *tensor = json_array_get(tensors, i);
        const char *name = json_string_value(json_object_get(tensor, "name"));
        if (!wf_same(json_string_value(json_object_get(tensor, "role")), "state"))
            continue;
        const json_t *weight = json_object_get(owners, strchr(strchr(name, '/') + 1, '/') + 1);
        assert_true(
            json_equal(json_object_get(tensor, "owner"), json_object_get(weight, "coordinates")));
        slots++;
    }
    assert_true(slots > json_object_size(owners));
    json_decref(plan);
}

/* Returns how many tensors they hold. */
static size_t check_packs(const char *packs, size_t count, bool even)
{
    json_t *plan = plan_of("", (wf_arrangement){.threads = "2", .packs = packs});
    const json_t *collectives = json_object_get(plan, "collectives");
    size_t found = 0;
    size_t tensors = 0;
    double first = 0;
    for (size_t i = 0; i < json_array_size(collectives); i++) {
        const json_t *c = json_array_get(collectives, i);
        const json_t *leader = json_array_get(json_object_get(c, "tensors"), 0);
        if (!wf_starts_with(json_string_value(json_object_get(leader, "name")), "gradient of"))
            continue;
        assert_int_equal(number_in(c, "pack"), ++found);
        tensors += json_array_size(json_object_get(c, "tensors"));
        first = found == 1 ? number_in(c, "sent_bytes") : first;
        if (even) /* Whole tensors are dealt, and most of the bytes are in 48 equal units. */
            assert_close(number_in(c, "sent_bytes"), first, 0.05, 0);
    }
    assert_int_equal(found, count);
    assert_int_equal(json_array_size(json_object_get(plan, "warnings")),
                     !even && !wf_same(packs, "0"));
    json_decref(plan);
    return tensors;
}

static void gradients_travel_in_as_many_packs_as_are_asked_for(void **state)
{
    (void)state;
    const size_t tensors = check_packs("1", 1, true);
    assert_int_equal(check_packs("5", 5, true), tensors);
    assert_int_equal(check_packs("0", tensors, false), tensors);
    assert_int_equal(check_packs("1000", tensors, false), tensors);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_strategy_trains_as_one_device_does),
        cmocka_unit_test(owners_work_with_every_optimizer_clipping_and_accumulation),
        cmocka_unit_test(owned_state_resumes_under_any_layout_and_back),
        cmocka_unit_test(owners_are_balanced_and_keep_all_the_state_of_their_weights),
        cmocka_unit_test(gradients_travel_in_as_many_packs_as_are_asked_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
