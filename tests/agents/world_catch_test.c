/* What world_tiny learns of Catch from 64 random episodes, in a third of its usual steps. */
#include <stdlib.h>

#include "src/agents/world_model.h"
#include "src/agents/world_score.h"
#include "src/run/figures.h"
#include "tests/support/plugins.h"
#include "tests/support/training.h"

static bool note(void *figures, const char *name, double value, wf_error *err)
{
    return wf_figures_add(figures, name, value, err);
}

static void rewards_of_held_out_play_are_foreseen_for_32_steps(void **state)
{
    (void)state;
    wf_error err = {0};
    training t = {0};
    wf_config *config = preset_config("world_tiny", "train_steps=1000,eval_examples=16");
    assert_ok(training_start(&t, config, "catch", (wf_train_options){.where.mesh = "data:2"}),
              t.error);
    wf_world *world = wf_world_load(&t.recipe, &t.checkpoint, "data:1", NULL, &err);
    wf_figures figures = {0};
    const wf_world_scoring scoring = {
        .length = 32, .held_out = true, .context = &figures, .log = note};
    assert_ok(world && wf_world_score(world, wf_world_rollouts(world), &scoring, &err), err);
    assert_true(wf_figures_get(&figures, "reward_accuracy/at_32") >= 0.95);
    assert_true(wf_figures_get(&figures, "reward_baseline/at_32") < 0.9);
    free(figures.items);
    wf_world_unref(world);
    training_clear(&t);
    wf_config_free(config);
}

int main(void)
{
    load_bundled_plugins();
    wf_world_register();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rewards_of_held_out_play_are_foreseen_for_32_steps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
