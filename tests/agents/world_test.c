/* World models: training one on rollouts, playing inside it, and scoring it. */
#include <math.h>
#include <stdlib.h>

#include "src/agents/world_model.h"
#include "src/agents/world_score.h"
#include "src/base/system.h"
#include "src/models/learner.h"
#include "tests/support/plugins.h"
#include "tests/support/training.h"

/* A grey game with one lit column, which action 1 moves on. Its rewards do not start at -1. */

enum { SIDE = 4, FRAME = SIDE * SIDE, EPISODE = 20, LOWEST = -2, HIGHEST = 1, LIT = 200 };

typedef struct {
    int column;
    int steps;
} lamp;

static void lamp_reset(const wf_game *game, void *state, wf_random *random)
{
    (void)game;
    ((lamp *)state)->column = (int)wf_random_below(random, SIDE);
}

static wf_game_turn lamp_step(const wf_game *game, void *state, int32_t action, wf_random *random)
{
    (void)game;
    (void)random;
    lamp *l = state;
    l->column = (l->column + action) % SIDE;
    return (wf_game_turn){LOWEST + l->column, ++l->steps == EPISODE};
}

static void lamp_observe(const wf_game *game, const void *state, void *observation)
{
    (void)game;
    for (int row = 0; row < SIDE; row++)
        ((uint8_t *)observation)[row * SIDE + ((const lamp *)state)->column] = LIT;
}

static const wf_game lamps = {
    .traits = {"lamps", 2, .dtype = WF_UINT8,
               .shape = {3, {{"height", SIDE}, {"width", SIDE}, {"channel", 1}}},
               .lowest_reward = LOWEST, .highest_reward = HIGHEST, .stack = 2},
    .state_size = sizeof(lamp),
    .reset = lamp_reset,
    .step = lamp_step,
    .observe = lamp_observe,
};

#define SMALL                                                                  \
    "num_compress_steps=1,warmup_steps=10,train_steps=300,learning_rate=0.01," \
    "pixel_head=bits,eval_examples=16,predicted_frames=1,"

static training trained;

static int train_once(void **state)
{
    (void)state;
    wf_config *config = preset_config("world_tiny", SMALL);
    const bool ok =
        training_start(&trained, config, "lamps:440", (wf_train_options){.where.mesh = "data:1"});
    wf_config_free(config);
    assert_ok(ok, trained.error);
    return 0;
}

static int forget(void **state)
{
    (void)state;
    training_clear(&trained);
    return 0;
}

static wf_world *load(const char *mesh, const char *layout)
{
    wf_error err = {0};
    wf_world *world = wf_world_load(&trained.recipe, &trained.checkpoint, mesh, layout, &err);
    assert_ok(world, err);
    return world;
}

/* Takes the reference to the world. */
static wf_env *dream_of(wf_world *world, const wf_world_starts *starts, wf_env_options options)
{
    wf_error err = {0};
    wf_env *env = wf_env_simulated(world, starts, &options, &err);
    assert_ok(env, err);
    wf_world_unref(world);
    return env;
}

static void step(wf_env *env, const int32_t *actions)
{
    wf_error err = {0};
    assert_ok(wf_env_step(env, actions, &err), err);
}

static wf_random chance(uint64_t which)
{
    return wf_random_start((wf_key){1}, wf_random_site("test"), which);
}

/* Playing */

static void dream_follows_the_real_game_and_never_ends(void **state)
{
    (void)state;
    enum { GAMES = 5 };
    wf_error err = {0};
    const wf_env_options options = {GAMES, .stack = 3};
    wf_env *real = wf_env_real(&lamps, &options, &err);
    wf_env *dream = dream_of(load("data:1", NULL), NULL, options);
    for (int game = 0; game < GAMES; game++)
        assert_ok(wf_env_copy(dream, game, real, game, (wf_key){0}, &err), err);
    wf_random random = chance(0);
    for (int t = 0; t < EPISODE; t++) {
        int32_t actions[GAMES];
        for (int game = 0; game < GAMES; game++)
            actions[game] = (int32_t)wf_random_below(&random, 2);
        step(real, actions);
        step(dream, actions);
        assert_memory_equal(wf_env_look(dream)->stacks, wf_env_look(real)->stacks,
                            (size_t)GAMES * 3 * FRAME);
        assert_memory_equal(wf_env_look(dream)->rewards, wf_env_look(real)->rewards,
                            sizeof(float[GAMES]));
    }
    assert_int_equal(wf_env_look(real)->status[0], WF_GAME_OVER);
    assert_int_equal(wf_env_look(dream)->status[0], WF_GAME_PLAYING);
    wf_env_free(real);
    wf_env_free(dream);
}

/* More distinct games than one call takes, with twins, and some that sit out. Noise is nothing that
 * the model has learned, so each stack has a future of its own. */
static void game_is_the_same_in_any_batch_and_on_any_mesh(void **state)
{
    (void)state;
    enum { GAMES = 150, STACKS = 60 };
    static const char *const places[][2] = {{"data:3", "batch:data"}, {"data:2", "width:data"}};
    uint8_t stacks[STACKS][2][FRAME];
    int32_t actions[GAMES];
    wf_random random = chance(1);
    for (size_t i = 0; i < sizeof stacks; i++)
        ((uint8_t *)stacks)[i] = (uint8_t)wf_random_below(&random, 256);
    for (int game = 0; game < GAMES; game++)
        actions[game] = game % 7 == 6 ? WF_NO_ACTION : game / STACKS % 2;
    wf_error err = {0};
    wf_env *alone = dream_of(load("data:1", NULL), NULL, (wf_env_options){0});
    for (int i = 0; i < WF_COUNT(places); i++) {
        wf_env *many = dream_of(load(places[i][0], places[i][1]), NULL, (wf_env_options){GAMES});
        for (int game = 0; game < GAMES; game++)
            assert_ok(wf_env_start(many, game, stacks[game % STACKS], &err), err);
        step(many, actions);
        for (int game = 0; game < GAMES; game++) {
            assert_ok(wf_env_start(alone, 0, stacks[game % STACKS], &err), err);
            step(alone, &actions[game]);
            assert_memory_equal(wf_env_stack(many, game), wf_env_stack(alone, 0), sizeof *stacks);
            assert_close(wf_env_look(many)->rewards[game], wf_env_look(alone)->rewards[0], 0, 0);
        }
        wf_env_free(many);
    }
    wf_env_free(alone);
}

/* Whether a stack is that of the first frames of a rollout. */
static bool opens_an_episode(const wf_rollouts *rollouts, const void *stack, int64_t frames)
{
    uint8_t first[EPISODE][FRAME];
    for (int64_t i = 0; i < wf_rollouts_count(rollouts); i++) {
        wf_rollouts_read(rollouts, (wf_rollout_window){i, 0, frames}, (wf_record_arrays){first});
        if (memcmp(first, stack, (size_t)(frames * FRAME)) == 0)
            return true;
    }
    return false;
}

static void resets_start_from_the_real_play_that_the_run_keeps(void **state)
{
    (void)state;
    enum { GAMES = 8, STACK = 14 };
    wf_error err = {0};
    wf_env *dream = dream_of(load("data:1", NULL), &(wf_world_starts){.first_from_start = true},
                             (wf_env_options){GAMES, STACK});
    wf_env *last = wf_env_like(dream, &(wf_env_options){1, STACK, .first_game = GAMES - 1}, &err);
    assert_ok(last, err);
    const wf_rollouts *rollouts = wf_world_rollouts(wf_env_world(dream));
    int later_starts = 0;
    for (int episode = 0; episode < 4; episode++) {
        assert_true(opens_an_episode(rollouts, wf_env_stack(dream, 0), STACK));
        later_starts += !opens_an_episode(rollouts, wf_env_stack(last, 0), STACK);
        assert_memory_equal(wf_env_stack(dream, GAMES - 1), wf_env_stack(last, 0),
                            (size_t)STACK * FRAME);
        assert_ok(wf_env_reset(dream, NULL, 0, &err) && wf_env_reset(last, NULL, 0, &err), err);
    }
    assert_true(later_starts > 0);
    wf_env_free(dream);
    wf_env_free(last);
}

/* Scoring */

enum { SEQUENCES = 24, LENGTH = 8 };

typedef struct {
    wf_figures figures;
    int sums[SEQUENCES]; /* the real ones, after LENGTH steps */
} findings;

static bool note(void *context, const char *name, double value, wf_error *err)
{
    return wf_figures_add(&((findings *)context)->figures, name, value, err);
}

/* A real reward tells which column is lit in its frame. */
static bool see(void *context, const wf_world_sequence *sequence, wf_error *err)
{
    (void)err;
    assert_int_equal(sequence->real.count, LENGTH + 1);
    assert_memory_equal(sequence->simulated.pixels, sequence->real.pixels, FRAME);
    for (int t = 1; t <= LENGTH; t++) {
        const int reward = (int)sequence->real_rewards[t];
        assert_int_equal(sequence->real.pixels[t * FRAME + reward - LOWEST], LIT);
        ((findings *)context)->sums[sequence->index] += reward;
    }
    return true;
}

static findings score(wf_world *world)
{
    wf_error err = {0};
    findings f = {0};
    const wf_world_scoring scoring = {SEQUENCES / 2, 2,           LENGTH,
                                      .context = &f, .log = note, .see = see};
    assert_ok(wf_world_score(world, wf_world_rollouts(world), &scoring, &err), err);
    return f;
}

static double share_with_sum(const findings *f, int sum)
{
    int count = 0;
    for (int i = 0; i < SEQUENCES; i++)
        count += f->sums[i] == sum;
    return (double)count / SEQUENCES;
}

static void model_that_has_learned_beats_guessing_the_commonest_sum(void **state)
{
    (void)state;
    wf_world *world = load("data:1", NULL);
    findings f = score(world);
    double commonest = 0;
    for (int i = 0; i < SEQUENCES; i++)
        commonest = fmax(commonest, share_with_sum(&f, f.sums[i]));
    assert_int_equal(f.figures.count, 6);
    assert_close(wf_figures_get(&f.figures, "reward_accuracy/at_2"), 1, 0, 0);
    assert_close(wf_figures_get(&f.figures, "reward_accuracy/at_8"), 1, 0, 0);
    assert_close(wf_figures_get(&f.figures, "reward_baseline/at_8"), commonest, 1e-12, 0);
    assert_true(commonest < 0.5);
    assert_true(wf_figures_get(&f.figures, "psnr/at_8") > 60);
    free(f.figures.items);
    wf_world_unref(world);
}

static void accuracy_counts_exact_sums(void **state)
{
    (void)state;
    wf_error err = {0};
    wf_bundle weights = {0};
    wf_world *good = load("data:1", NULL);
    assert_ok(wf_world_weights(good, "world/", &weights, &err), err);
    wf_tensor *bias = wf_bundle_get(&weights, "world/reward/logits/bias");
    require(bias);
    wf_element_set(WF_FLOAT32, wf_tensor_edit(bias), 1, 1e6);
    wf_graph *graph = wf_model_build(wf_world_config(good), false, &err);
    wf_world *stubborn = wf_world_from_weights(wf_world_config(good), graph, &weights, "world/",
                                               wf_world_rollouts(good), "data:1", NULL, &err);
    assert_ok(stubborn, err);
    findings f = score(stubborn);
    const double expected = share_with_sum(&f, LENGTH * (LOWEST + 1));
    assert_true(expected > 0 && expected < 0.5);
    assert_close(wf_figures_get(&f.figures, "reward_accuracy/at_8"), expected, 1e-12, 0);
    free(f.figures.items);
    wf_world_unref(stubborn);
    wf_world_unref(good);
    wf_bundle_clear(&weights);
}

static void lengths_that_cannot_be_scored_are_refused(void **state)
{
    (void)state;
    wf_error err = {0};
    wf_world *world = load("data:1", NULL);
    const wf_rollouts *real = wf_world_rollouts(world);
    assert_false(wf_world_score(world, real, &(wf_world_scoring){0}, &err));
    assert_contains(err.message, "over 50 steps: a random start needs 52 frames in a row");
    assert_false(wf_world_score(world, real, &(wf_world_scoring){.length = 3}, &err));
    assert_contains(err.message, "a ratio of 0.25 to a length of 3 must give 1 to");
    wf_world_unref(world);
}

/* The second time the world remembers every step, and so never calls its engine. */
static void an_interrupt_stops_the_scoring_of_remembered_steps(void **state)
{
    (void)state;
    wf_error err = {0};
    wf_world *world = load("data:1", NULL);
    findings f = {0};
    const wf_world_scoring scoring = {.length = LENGTH, .context = &f, .log = note};
    assert_ok(wf_world_score(world, wf_world_rollouts(world), &scoring, &err), err);
    wf_interrupt_set(true);
    const bool ok = wf_world_score(world, wf_world_rollouts(world), &scoring, &err);
    wf_interrupt_set(false);
    assert_false(ok);
    assert_int_equal(err.status, WF_INTERRUPTED);
    free(f.figures.items);
    wf_world_unref(world);
}

/* Training */

static double accuracy_of(wf_world *world)
{
    findings f = score(world);
    const double accuracy = wf_figures_get(&f.figures, "reward_accuracy/at_8");
    free(f.figures.items);
    return accuracy;
}

static void live_world_has_the_latest_weights(void **state)
{
    (void)state;
    wf_error err = {0};
    wf_config *config = preset_config("world_tiny", SMALL);
    wf_rollouts *rollouts = wf_rollouts_unpack(&trained.recipe.tensors, &err);
    assert_ok(rollouts && wf_world_suit(config, &lamps.traits, &err), err);
    wf_dataset *data = wf_world_data(config, rollouts, &err);
    wf_learner l = {.config = config, .engine = wf_engine_new(NULL, 1, &err), .data = data};
    assert_ok(data && wf_learner_open_training(&l, wf_model_build(config, true, &err), &err) &&
                  wf_learner_initialize(&l, &err),
              err);
    wf_world *world =
        wf_world_live(config, wf_model_build(config, false, &err), l.engine, rollouts, &err);
    assert_ok(world, err);
    assert_true(accuracy_of(world) < 0.5);
    wf_figures figures = {0};
    assert_ok(wf_learner_train(&l, 300, &figures, &err), err);
    assert_close(accuracy_of(world), 1, 0, 0);
    free(figures.items);
    wf_world_unref(world);
    wf_learner_close(&l);
    wf_engine_free(l.engine);
    wf_dataset_free(data);
    wf_rollouts_unref(rollouts);
    wf_config_free(config);
}

static void run_on_a_game_resumes_to_the_bit(void **state)
{
    (void)state;
    wf_config *config = preset_config("world_tiny", "input_noise=0.1,eval_examples=4,batch_size=4");
    training whole = {0};
    training halves = {0};
    assert_ok(training_start(&whole, config, "catch:200", (wf_train_options){4}), whole.error);
    assert_ok(training_start(&halves, config, "catch:200", (wf_train_options){2}) &&
                  training_resume(&halves, 4),
              halves.error);
    assert_close(training_metric(&halves, "loss", 4), training_metric(&whole, "loss", 4), 0, 0);
    training_clear(&whole);
    training_clear(&halves);
    wf_config_free(config);
}

static void what_does_not_suit_a_world_model_is_refused(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"", "tictactoe", "a world model draws pictures, but the observations of tictactoe are"},
        {"", "cach", "did you mean 'catch'?"},
        {"", "catch:many", "found 'many', but expected the steps of random play"},
        {"", "catch:40", "needs 10 frames in a row, but no rollout has so many in the last"},
        {"num_actions=3", "lamps", "num_actions is 3, but lamps needs 2; leave it to the game"},
        {"frame_width=8", "catch:200", "frame_width is 8, but catch needs 16"},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        wf_config *config = preset_config("world_tiny", cases[i][0]);
        training t = {0};
        assert_false(training_start(&t, config, cases[i][1], (wf_train_options){1}));
        assert_contains(t.error.message, cases[i][2]);
        training_clear(&t);
        wf_config_free(config);
    }
}

int main(void)
{
    load_bundled_plugins();
    wf_world_register();
    wf_registry_add_all(wf_games(), &lamps, 1, sizeof lamps);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dream_follows_the_real_game_and_never_ends),
        cmocka_unit_test(game_is_the_same_in_any_batch_and_on_any_mesh),
        cmocka_unit_test(resets_start_from_the_real_play_that_the_run_keeps),
        cmocka_unit_test(model_that_has_learned_beats_guessing_the_commonest_sum),
        cmocka_unit_test(accuracy_counts_exact_sums),
        cmocka_unit_test(lengths_that_cannot_be_scored_are_refused),
        cmocka_unit_test(an_interrupt_stops_the_scoring_of_remembered_steps),
        cmocka_unit_test(live_world_has_the_latest_weights),
        cmocka_unit_test(run_on_a_game_resumes_to_the_bit),
        cmocka_unit_test(what_does_not_suit_a_world_model_is_refused),
    };
    return cmocka_run_group_tests(tests, train_once, forget);
}
