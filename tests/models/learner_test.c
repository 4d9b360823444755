/* A learner outside a run of training. */
#include "src/models/learner.h"

#include <stdlib.h>

#include "src/models/saved.h"
#include "tests/support/training.h"

enum { STEPS = 4 };

#define SETTINGS "accumulate_steps=2,eval_every=0"

typedef struct {
    wf_config *config;
    wf_dataset *data;
    wf_learner learner;
    wf_figures figures;
} student;

/* Of the run's model, with its data unless it is to be given its batches. */
static void enrol(student *s, const training *t, bool has_data)
{
    wf_error err = {0};
    wf_sharding sharding;
    *s = (student){wf_train_config(&t->recipe, &err)};
    assert_ok(s->config && wf_recipe_sharding(&t->recipe, &sharding, &err), err);
    s->data = wf_saved_data(&t->recipe, s->config, NULL, &err);
    wf_learner *l = &s->learner;
    *l = (wf_learner){s->config, wf_engine_new(&sharding, 1, &err), t->recipe.seed,
                      has_data ? s->data : NULL};
    assert_ok(s->data && l->engine, err);
    assert_ok(wf_learner_open(l, wf_model_build(s->config, true, &err),
                              wf_model_build(s->config, false, &err), &err) &&
                  wf_learner_initialize(l, &err),
              err);
}

static void dismiss(student *s)
{
    free(s->figures.items);
    wf_learner_close(&s->learner);
    wf_engine_free(s->learner.engine);
    wf_dataset_free(s->data);
    wf_config_free(s->config);
}

static void assert_ends_as(const student *s, const training *t)
{
    wf_error err = {0};
    wf_bundle state = {0};
    assert_ok(wf_learner_save(&s->learner, "", wf_bundle_sink(&state), &err), err);
    for (const wf_named_tensor *v = t->checkpoint.items;
         v < t->checkpoint.items + t->checkpoint.count; v++)
        assert_tensors_close(wf_bundle_get(&state, v->name), v->tensor, 0, 0);
    assert_int_equal(s->learner.step, STEPS);
    wf_bundle_clear(&state);
}

static int train_run(void **state)
{
    static training t;
    *state = &t;
    return !train_small(&t, SETTINGS, (wf_train_options){STEPS, .where = {"data:2"}, .seed = 3});
}

static int clear_run(void **state)
{
    training_clear(*state);
    return 0;
}

static void it_learns_and_evaluates_as_a_run_does(void **state)
{
    const training *t = *state;
    wf_error err = {0};
    student s;
    enrol(&s, t, true);
    assert_ok(wf_learner_train(&s.learner, 1, &s.figures, &err) &&
                  wf_learner_change_data(&s.learner, s.data, &err) &&
                  wf_learner_train(&s.learner, STEPS - 1, &s.figures, &err) &&
                  wf_learner_evaluate(&s.learner, &s.figures, &err),
              err);
    assert_ends_as(&s, t);
    double total = 0;
    for (int step = 1; step <= STEPS; step++)
        total += training_metric(t, "loss", step);
    assert_close(wf_figures_get(&s.figures, "loss"), total / STEPS, 1e-14, 0);
    assert_close(wf_figures_get(&s.figures, "eval/loss"), training_metric(t, "eval/loss", STEPS), 0,
                 0);
    dismiss(&s);
}

static void given_batches_serve_as_the_data_does(void **state)
{
    const training *t = *state;
    wf_error err = {0};
    student planned;
    student given;
    enrol(&planned, t, true);
    enrol(&given, t, false);
    const wf_batch_plan *plan = planned.learner.training.plan;
    wf_bundle batches[2 * STEPS] = {0};
    assert_false(wf_learner_train_on(&given.learner, batches, 1, &given.figures, &err));
    assert_contains(err.message, "the batch lacks");
    for (int i = 0; i < WF_COUNT(batches); i++) {
        const wf_batch batch = wf_batch_plan_at(plan, t->recipe.seed, i);
        assert_ok(wf_batch_plan_feeds(plan, &batch, &batches[i], &err), err);
    }
    assert_ok(wf_learner_train_on(&given.learner, batches, STEPS, &given.figures, &err), err);
    assert_ends_as(&given, t);
    for (int i = 0; i < WF_COUNT(batches); i++)
        wf_bundle_clear(&batches[i]);
    dismiss(&given);
    dismiss(&planned);
}

static void two_states_share_a_checkpoint(void **state)
{
    const training *t = *state;
    wf_error err = {0};
    student s;
    enrol(&s, t, true);
    wf_learner *l = &s.learner;
    wf_bundle saved = {0};
    assert_ok(wf_learner_train(l, 1, &s.figures, &err) &&
                  wf_learner_save(l, "early/", wf_bundle_sink(&saved), &err) &&
                  wf_learner_train(l, 2, &s.figures, &err) &&
                  wf_learner_save(l, "late/", wf_bundle_sink(&saved), &err),
              err);
    assert_ok(wf_learner_restore(l, "early/", wf_bundle_stream(&saved), &err) &&
                  wf_learner_train(l, STEPS - 1, &s.figures, &err),
              err);
    assert_ends_as(&s, t);
    assert_false(wf_learner_restore(l, "other/", wf_bundle_stream(&saved), &err));
    assert_contains(err.message, "the checkpoint lacks");
    wf_bundle_clear(&saved);
    dismiss(&s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_learns_and_evaluates_as_a_run_does),
        cmocka_unit_test(given_batches_serve_as_the_data_does),
        cmocka_unit_test(two_states_share_a_checkpoint),
    };
    return cmocka_run_group_tests(tests, train_run, clear_run);
}
