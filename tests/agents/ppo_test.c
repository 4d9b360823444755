/* The policy, its player, and PPO. */
#include "src/agents/ppo.h"

#include <math.h>
#include <stdlib.h>

#include "src/agents/ppo_samples.h"
#include "src/data/dataset.h"
#include "src/models/family.h"
#include "src/models/learner.h"
#include "tests/support/plugins.h"
#include "tests/support/ranks.h"
#include "tests/support/trial.h"

enum { GAMES = 6, SEED = 5, SQUARES = 9 };

/* Uneven, so that stripes differ in size. */
#define SIZES "rollout_steps=10,policy_channels=[5,6],policy_layers=[7,11]"
#define SMALL SIZES ",batch_size=15"

typedef struct {
    wf_config *config;
    wf_env *env;
    wf_engine *engine;
    wf_ppo *ppo;
    wf_figures figures;
} agent;

typedef struct {
    const char *game;
    const char *settings;
    const char *mesh; /* NULL for one device */
    const char *layout;
    int64_t games; /* 0 for GAMES */
    wf_ranks *ranks;
    uint64_t seed;
} setup;

static wf_config *new_config(const char *settings, wf_error *err)
{
    static const wf_settings *const tables[] = {&wf_ppo_settings, &wf_trainer_settings,
                                                &wf_optimizer_settings, &wf_kfac_settings,
                                                &wf_schedule_settings};
    wf_config *config = wf_config_new("ppo", tables, WF_COUNT(tables), WF_PPO_TINY, err);
    if (config && wf_config_set(config, settings, err))
        return config;
    wf_config_free(config);
    return NULL;
}

static bool open_agent(agent *a, const setup *s, wf_error *err)
{
    const wf_env_options options = {s->games > 0 ? s->games : GAMES, .seed = s->seed};
    const wf_game *game = wf_game_find(s->game, err);
    wf_sharding sharding;
    *a = (agent){new_config(s->settings, err)};
    if (!game || !a->config ||
        !wf_sharding_parse(&sharding, s->mesh ? s->mesh : "", s->mesh ? s->layout : "", err))
        return false;
    a->env = wf_env_real(game, &options, err);
    a->engine = a->env ? wf_engine_new_across(s->ranks, &sharding, 1, err) : NULL;
    if (!a->engine)
        return false;
    const wf_policy_spec spec = {a->config, &game->traits, wf_env_look(a->env)->stack};
    wf_graph *loss = wf_ppo_graph(&spec, err);
    wf_graph *policy = loss ? wf_policy_graph(&spec, err) : NULL;
    if (policy)
        a->ppo =
            wf_ppo_new(a->config, (wf_ppo_graphs){loss, policy}, a->env, a->engine, s->seed, err);
    wf_graph_free(policy);
    wf_graph_free(loss);
    return a->ppo != NULL;
}

static void close_agent(agent *a)
{
    free(a->figures.items);
    wf_ppo_free(a->ppo);
    wf_engine_free(a->engine);
    wf_env_free(a->env);
    wf_config_free(a->config);
}

static bool iterate(agent *a, int times, wf_error *err)
{
    bool ok = true;
    for (int i = 0; ok && i < times; i++) {
        a->figures.count = 0;
        ok = wf_ppo_iterate(a->ppo, a->env, &a->figures, err);
    }
    return ok;
}

static agent trained(const setup *s, int iterations)
{
    wf_error err = {0};
    agent a;
    assert_ok(open_agent(&a, s, &err) && iterate(&a, iterations, &err), err);
    return a;
}

static wf_bundle weights_of(const agent *a)
{
    wf_error err = {0};
    wf_bundle weights = {0};
    assert_ok(wf_policy_get_weights(wf_ppo_player(a->ppo), "", &weights, &err), err);
    return weights;
}

static void assert_has_weights(const agent *a, const wf_bundle *want, double tolerance)
{
    wf_bundle got = weights_of(a);
    require(got.count == want->count && got.count > 0);
    for (int64_t i = 0; i < got.count; i++)
        assert_tensors_close(got.items[i].tensor, want->items[i].tensor, 0, tolerance);
    wf_bundle_clear(&got);
}

/* Closes the first. */
static void assert_alike(agent got, const agent *want, double tolerance)
{
    wf_bundle weights = weights_of(want);
    assert_has_weights(&got, &weights, tolerance);
    assert_int_equal(wf_ppo_iterations(got.ppo), wf_ppo_iterations(want->ppo));
    for (int64_t i = 0; i < want->figures.count; i++)
        assert_close(wf_figures_get(&got.figures, want->figures.items[i].name),
                     want->figures.items[i].value, 0, tolerance);
    wf_bundle_clear(&weights);
    close_agent(&got);
}

static wf_policy_spec spec_of(const agent *a)
{
    return (wf_policy_spec){a->config, wf_env_traits(a->env), wf_env_look(a->env)->stack};
}

/* The loss */

/* An iteration is one step here, so its figures are from before any update. */
static void the_ratio_is_1_before_the_first_update(void **state)
{
    (void)state;
    const char *const games[] = {"catch", "tictactoe"};
    for (int i = 0; i < WF_COUNT(games); i++) {
        agent a = trained(
            &(setup){games[i], SIZES ",passes=1,batch_size=60,clip_range=1e-5,learning_rate=0.02"},
            8);
        assert_close(wf_figures_get(&a.figures, "clip_fraction"), 0, 0, 0);
        assert_close(wf_figures_get(&a.figures, "approx_kl"), 0, 0, 1e-10);
        assert_close(wf_figures_get(&a.figures, "policy_loss"), 0, 0, 1e-6);
        close_agent(&a);
    }
    agent twice = trained(&(setup){"catch", SIZES ",passes=2,batch_size=60,clip_range=1e-5"}, 1);
    assert_close(wf_figures_get(&twice.figures, "clip_fraction"), 0.5, 0, 0.05);
    close_agent(&twice);
}

enum { LOSS, POLICY_LOSS, VALUE_LOSS, ENTROPY, KL, CLIPPED, TERMS };

static double element(const wf_bundle *tensors, const char *name, int64_t index)
{
    return wf_tensor_get(wf_bundle_get(tensors, name), index);
}

static double linear_head(const wf_bundle *weights, const char *head, int outputs, int output,
                          const wf_bundle *batch, int64_t row)
{
    double sum = element(weights, wf_format("%s/bias", head).text, output);
    for (int i = 0; i < SQUARES; i++)
        sum += element(batch, WF_POLICY_STACKS, row * SQUARES + i) *
               element(weights, wf_format("%s/weight", head).text, i * outputs + output);
    return sum;
}

static void add_terms(const wf_bundle *weights, const wf_bundle *batch, int64_t row, double *terms)
{
    double p[SQUARES];
    double total = 0;
    for (int a = 0; a < SQUARES; a++) {
        p[a] = element(batch, WF_PPO_LEGAL, row * SQUARES + a) *
               exp(linear_head(weights, "logits", SQUARES, a, batch, row));
        total += p[a];
    }
    for (int a = 0; a < SQUARES; a++)
        terms[ENTROPY] -= p[a] > 0 ? p[a] / total * log(p[a] / total) : 0;
    const double q = p[(int)element(batch, WF_PPO_ACTION, row)] / total /
                     exp(element(batch, WF_PPO_LOG_PROBABILITY, row));
    const double advantage = element(batch, WF_PPO_ADVANTAGE, row);
    const double value = linear_head(weights, "value", 1, 0, batch, row);
    terms[POLICY_LOSS] -= fmin(q * advantage, fmin(fmax(q, 0.8), 1.2) * advantage);
    terms[VALUE_LOSS] += pow(value - element(batch, WF_PPO_RETURN, row), 2);
    terms[KL] += q - 1 - log(q);
    terms[CLIPPED] += fabs(q - 1) > 0.2;
}

/* Of a policy for tic-tac-toe that has no hidden layer. */
static double by_formula(const wf_bundle *weights, const wf_bundle *batch, int term)
{
    const int64_t rows = wf_tensor_count(wf_bundle_get(batch, WF_PPO_ACTION));
    double terms[TERMS] = {0};
    for (int64_t row = 0; row < rows; row++)
        add_terms(weights, batch, row, terms);
    terms[LOSS] = terms[POLICY_LOSS] + 0.7 * terms[VALUE_LOSS] - 0.3 * terms[ENTROPY];
    return terms[term] / (double)rows;
}

static double slope_by_formula(const wf_bundle *weights, const wf_bundle *batch, double *weight)
{
    const double at = *weight;
    const double step = 1e-6;
    *weight = at + step;
    const double above = by_formula(weights, batch, LOSS);
    *weight = at - step;
    const double below = by_formula(weights, batch, LOSS);
    *weight = at;
    return (above - below) / (2 * step);
}

/* Gives the engine other weights than those that played, so that some ratios are clipped. */
static void scatter_weights(wf_bundle *weights, wf_engine *engine)
{
    wf_error err = {0};
    for (const wf_named_tensor *w = weights->items; w < weights->items + weights->count; w++) {
        wf_tensor *drawn = seeded_tensor(WF_FLOAT64, wf_tensor_shape(w->tensor), w->name);
        for (int64_t i = 0; i < wf_tensor_count(drawn); i++)
            ((double *)wf_tensor_edit(w->tensor))[i] = wf_tensor_get(drawn, i) / 4;
        assert_ok(wf_engine_set(engine, w->name, w->tensor, &err), err);
        wf_tensor_unref(drawn);
    }
}

static void the_loss_and_its_gradient_match_the_formula(void **state)
{
    (void)state;
    wf_error err = {0};
    agent a =
        trained(&(setup){"tictactoe", "rollout_steps=5,batch_size=30,policy_layers=[],"
                                      "precision=float64,optimizer=sgd,momentum=0,learning_rate=1,"
                                      "clip_grad_norm=0,value_loss_coef=0.7,entropy_loss_coef=0.3"},
                0);
    const wf_policy_spec spec = spec_of(&a);
    wf_learner l = {a.config, wf_engine_new(NULL, 1, &err)};
    assert_ok(l.engine && wf_learner_open_training(&l, wf_ppo_graph(&spec, &err), &err), err);
    wf_bundle batch = {0};
    const wf_ppo_play play = {a.config, l.training.graph, wf_ppo_player(a.ppo)};
    assert_ok(wf_ppo_sample(&play, a.env, &batch, NULL, &err) &&
                  wf_ppo_feed_settings(a.config, &batch, &err),
              err);
    wf_bundle weights = weights_of(&a);
    scatter_weights(&weights, l.engine);
    assert_ok(wf_learner_train_on(&l, &batch, 1, &a.figures, &err), err);

    const char *const names[TERMS] = {"loss",    "policy_loss", "value_loss",
                                      "entropy", "approx_kl",   "clip_fraction"};
    for (int i = 0; i < TERMS; i++)
        assert_close(wf_figures_get(&a.figures, names[i]), by_formula(&weights, &batch, i), 0,
                     1e-12);
    assert_close(by_formula(&weights, &batch, CLIPPED), 0.5, 0, 0.35);
    for (const wf_named_tensor *w = weights.items; w < weights.items + weights.count; w++) {
        wf_tensor *after = wf_engine_get(l.engine, w->name, &err);
        assert_ok(after, err);
        double *before = wf_tensor_edit(w->tensor);
        for (int64_t i = 0; i < wf_tensor_count(after); i++)
            assert_close(before[i] - wf_tensor_get(after, i),
                         slope_by_formula(&weights, &batch, &before[i]), 0, 1e-8);
        wf_tensor_unref(after);
    }
    wf_bundle_clear(&weights);
    wf_bundle_clear(&batch);
    wf_learner_close(&l);
    wf_engine_free(l.engine);
    close_agent(&a);
}

/* Returns */

/* A simulated game whose frame counts its steps. Each pays 1, and game 1 ends at its second. */
static bool begin_count(void *context, wf_env_opening *opening, wf_error *err)
{
    (void)context;
    (void)err;
    *(float *)opening->stack = 0;
    return true;
}

static bool count_on(void *context, const wf_env_move *move, wf_error *err)
{
    (void)context;
    (void)err;
    float *frames = move->frames;
    for (int64_t i = 0; i < move->games; i++) {
        frames[i] = ((const float *)move->stacks)[i] + 1;
        move->rewards[i] = 1;
        move->done[i] = i == 1 && frames[i] == 2;
    }
    return true;
}

static void put_numbers(wf_bundle *weights, const char *name, const wf_shape *shape,
                        const float *values)
{
    wf_error err = {0};
    wf_tensor *t = wf_tensor_new(WF_FLOAT32, shape, values, &err);
    assert_ok(t && wf_bundle_put(weights, name, t, &err), err);
    wf_tensor_unref(t);
}

static void only_a_true_end_forfeits_the_value_of_the_last_stack(void **state)
{
    (void)state;
    wf_error err = {0};
    static const wf_env_kind kind = {"simulated", begin_count, count_on};
    const wf_game_traits traits = {"count", 2, .dtype = WF_FLOAT32, .shape = {1, {{"number", 1}}},
                                   .highest_reward = 1};
    wf_env *env = wf_env_new(&kind, NULL, &traits, &(wf_env_options){2, 1, .step_limit = 3}, &err);
    wf_config *config =
        new_config("rollout_steps=4,policy_layers=[],discount=0.5,gae_lambda=1", &err);
    assert_ok(env && config, err);
    wf_bundle weights = {0};
    put_numbers(&weights, "logits/weight", WF_SHAPE({"input", 1}, {"action", 2}), NULL);
    put_numbers(&weights, "logits/bias", WF_SHAPE({"action", 2}), NULL);
    put_numbers(&weights, "value/weight", WF_SHAPE({"input", 1}), (const float[]){8});
    put_numbers(&weights, "value/bias", WF_SCALAR, NULL);
    const wf_policy_spec spec = {config, &traits, 1};
    wf_graph *loss = wf_ppo_graph(&spec, &err);
    wf_player *policy = wf_player_policy(wf_policy_graph(&spec, &err), spec.traits, spec.stack,
                                         &weights, "", NULL, NULL, &err);
    wf_bundle samples = {0};
    assert_ok(loss && policy &&
                  wf_ppo_sample(&(wf_ppo_play){config, loss, policy}, env, &samples, NULL, &err),
              err);

    /* Game 0 is cut at a value of 24, and the rollout ends at a value of 8. */
    const double returns[] = {4.75, 1.5, 7.5, 1, 13, 1.5, 5, 1};
    double sum = 0;
    double squares = 0;
    for (int i = 0; i < WF_COUNT(returns); i++) {
        assert_close(element(&samples, WF_PPO_RETURN, i), returns[i], 0, 1e-6);
        sum += element(&samples, WF_PPO_ADVANTAGE, i);
        squares += pow(element(&samples, WF_PPO_ADVANTAGE, i), 2);
    }
    assert_close(sum, 0, 0, 1e-6);
    assert_close(squares / WF_COUNT(returns), 1, 0, 1e-6);
    wf_bundle_clear(&samples);
    wf_bundle_clear(&weights);
    wf_player_free(policy);
    wf_graph_free(loss);
    wf_config_free(config);
    wf_env_free(env);
}

/* Layouts */

#define EXACT SMALL ",precision=float64"
#define ROUNDING 1e-9

static void layouts_and_accumulation_give_what_one_device_does(void **state)
{
    (void)state;
    const setup splits[] = {
        {"catch", EXACT, "data:4", "batch:data"},
        {"catch", EXACT, "data:2;model:2", "batch:data;hidden:model"},
        {"catch", EXACT, "model:2", "channels:model"},
        {"catch", EXACT, "model:2", "height:model"},
        {"catch", EXACT, "model:2", "action:model"},
        {"catch", SIZES ",precision=float64,batch_size=5,accumulate_steps=3"},
    };
    agent whole = trained(&(setup){"catch", EXACT}, 2);
    for (int i = 0; i < WF_COUNT(splits); i++)
        assert_alike(trained(&splits[i], 2), &whole, ROUNDING);
    close_agent(&whole);
}

typedef struct {
    test_job job;
    wf_bundle weights[2]; /* by rank */
} shared_learning;

/* The last rank alone is interrupted, once. */
static bool learn_on_ranks(wf_ranks *ranks, void *context, wf_error *err)
{
    shared_learning *shared = context;
    const int rank = wf_ranks_index(ranks);
    agent a;
    bool ok =
        open_agent(&a, &(setup){"tictactoe", EXACT, "data:2", "batch:data", .ranks = ranks}, err) &&
        iterate(&a, 1, err);
    shared->job.interrupts[rank] = rank == 1;
    wf_error why = {0};
    ok = ok && rank_checks(!iterate(&a, 1, &why) && why.status == WF_INTERRUPTED, err);
    shared->job.interrupts[rank] = false;
    ok = ok && iterate(&a, 1, err) &&
         wf_policy_get_weights(wf_ppo_player(a.ppo), "", &shared->weights[rank], err);
    close_agent(&a);
    return ok;
}

static void ranks_give_the_bits_of_threads_and_stop_together(void **state)
{
    (void)state;
    shared_learning shared = {.job.count = WF_COUNT(shared.weights)};
    assert_ok(run_job(&shared.job, learn_on_ranks, &shared) == 0, shared.job.errors[0]);
    agent threads = trained(&(setup){"tictactoe", EXACT, "data:2", "batch:data"}, 2);
    for (int rank = 0; rank < shared.job.count; rank++) {
        assert_has_weights(&threads, &shared.weights[rank], 0);
        wf_bundle_clear(&shared.weights[rank]);
    }
    close_agent(&threads);
}

/* State */

static void a_restored_agent_goes_on_to_the_bit(void **state)
{
    (void)state;
    wf_error err = {0};
    const setup s = {"catch",
                     SMALL ",learning_rate_schedule=linear_decay,train_steps=4,decay_steps=4"};
    agent first = trained(&s, 2);
    agent second = trained(&s, 0);
    wf_bundle saved = {0};
    assert_ok(wf_ppo_save(first.ppo, "policy/", wf_bundle_sink(&saved), &err) &&
                  wf_env_save(first.env, "env/", &saved, &err) &&
                  wf_ppo_restore(second.ppo, "policy/", wf_bundle_stream(&saved), &err) &&
                  wf_env_restore(second.env, "env/", &saved, &err),
              err);
    assert_ok(iterate(&first, 1, &err) && iterate(&second, 1, &err), err);
    assert_close(wf_figures_get(&first.figures, "learning_rate"), 1e-3, 1e-12, 0);
    assert_alike(second, &first, 0);
    wf_bundle_clear(&saved);
    close_agent(&first);
}

static void steer(agent *a, const char *settings)
{
    wf_error err = {0};
    wf_config *before = wf_config_copy(a->config, &err);
    assert_ok(before && wf_config_set(a->config, settings, &err) &&
                  wf_ppo_adjust(a->ppo, before, &err),
              err);
    wf_config_free(before);
}

/* Its first step moves the weights, and its second is not finite. */
static void an_iteration_that_diverges_is_taken_back(void **state)
{
    (void)state;
    wf_error err = {0};
    agent a = trained(&(setup){"catch", SMALL}, 1);
    steer(&a, "learning_rate=1e30");
    assert_false(iterate(&a, 1, &err));
    assert_contains(err.message, "training has diverged");
    steer(&a, "learning_rate=2e-3");
    assert_ok(iterate(&a, 1, &err), err);
    agent undisturbed = trained(&(setup){"catch", SMALL}, 2);
    assert_alike(a, &undisturbed, 0);
    close_agent(&undisturbed);
}

static void the_loss_follows_settings_that_change(void **state)
{
    (void)state;
    wf_error err = {0};
    agent a = trained(&(setup){"catch", SMALL}, 1);
    steer(&a, "value_loss_coef=3,entropy_loss_coef=0.5");
    assert_ok(iterate(&a, 1, &err), err);
    const wf_figures *f = &a.figures;
    assert_close(wf_figures_get(f, "loss"),
                 wf_figures_get(f, "policy_loss") + 3 * wf_figures_get(f, "value_loss") -
                     0.5 * wf_figures_get(f, "entropy"),
                 0, 1e-5);
    close_agent(&a);
}

static void settings_that_do_not_fit_are_refused(void **state)
{
    (void)state;
    const struct {
        setup setup;
        const char *message;
    } cases[] = {
        {{"catch", "rollout_steps=4"},
         "128 samples, but an iteration only 24 (4 steps of 6 games)"},
        {{"catch", "optimizer=kfac"}, "use optimizer=adam"},
        {{"catch", "policy_channels=[]"}, "policy_channels is empty"},
        {{"tictactoe", "policy_network=convolutional"}, "use policy_network=dense"},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        wf_error err = {0};
        agent a;
        assert_false(open_agent(&a, &cases[i].setup, &err));
        assert_contains(err.message, cases[i].message);
        close_agent(&a);
    }
}

/* The player */

static void a_game_is_played_alike_in_any_batch_and_layout(void **state)
{
    (void)state;
    wf_error err = {0};
    agent a = trained(&(setup){"catch", SMALL}, 2);
    const wf_policy_spec spec = spec_of(&a);
    wf_bundle weights = weights_of(&a);
    wf_player *split =
        wf_player_policy(wf_policy_graph(&spec, &err), spec.traits, spec.stack, &weights, "",
                         "data:2;model:2", "batch:data;hidden:model", &err);
    const wf_turn all = wf_turn_of(a.env, (wf_key){SEED}, 1);
    const wf_choices *want = wf_player_act(wf_ppo_player(a.ppo), &all, &err);
    assert_ok(split && want, err);
    for (int64_t first = 0; first < GAMES; first++) {
        const wf_turn rest = {GAMES - first,    all.stack,      wf_env_stack(a.env, first),
                              .temperature = 1, .key = all.key, .first_game = first};
        const wf_choices *got = wf_player_act(split, &rest, &err);
        assert_ok(got, err);
        assert_memory_equal(got->actions, want->actions + first,
                            (size_t)rest.games * sizeof(int32_t));
        assert_close(got->values[0], want->values[first], 0, 1e-6);
        assert_close(got->probabilities[0], want->probabilities[first * spec.traits->actions], 0,
                     1e-6);
    }
    assert_null(wf_player_policy(wf_policy_graph(&spec, &err), spec.traits, spec.stack, &weights,
                                 "policy/", NULL, NULL, &err));
    assert_contains(err.message, "lacks the policy's weight 'policy/convolution0/weight'");
    assert_null(wf_player_policy(wf_policy_graph(&spec, &err), spec.traits, 3, &weights, "", NULL,
                                 NULL, &err));
    assert_contains(err.message, "was not made for catch as it is now");
    wf_graph *wider = wf_policy_graph(&(wf_policy_spec){a.config, spec.traits, 3}, &err);
    assert_null(wf_player_policy(wider, spec.traits, 3, &weights, "", NULL, NULL, &err));
    assert_contains(err.message, "but its network needs");
    wf_player_free(split);
    wf_bundle_clear(&weights);
    close_agent(&a);
}

/* Learning */

/* At temperature 0. An illegal move is an error. Closes the agent. */
static double greedy_score(agent a, int64_t episodes)
{
    wf_error err = {0};
    const bool strict = wf_env_look(a.env)->legal != NULL;
    wf_env *env =
        wf_env_like(a.env, &(wf_env_options){episodes, .strict = strict, .seed = SEED}, &err);
    wf_play_result result;
    assert_ok(env && wf_play(env, wf_ppo_player(a.ppo), &(wf_play_options){0}, &result, &err), err);
    wf_env_free(env);
    close_agent(&a);
    return result.clipped.mean;
}

/* Random play scores 0, and the best 0.96. */
static void it_learns_tic_tac_toe_by_legal_moves(void **state)
{
    (void)state;
    agent a = trained(&(setup){"tictactoe", "policy_layers=[100,100]", .games = 16}, 60);
    assert_true(wf_figures_get(&a.figures, "score") > 0.6);
    assert_true(greedy_score(a, 500) > 0.75);
}

static void it_learns_catch(void **state)
{
    (void)state;
    if (TEST_STRIDE > 1) /* It has one thread, and so no races to find. */
        skip();
    assert_true(greedy_score(trained(&(setup){"catch", .games = 16, .seed = 2}, 75), 64) >= 7.5);
}

int main(void)
{
    load_bundled_plugins();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_ratio_is_1_before_the_first_update),
        cmocka_unit_test(the_loss_and_its_gradient_match_the_formula),
        cmocka_unit_test(only_a_true_end_forfeits_the_value_of_the_last_stack),
        cmocka_unit_test(layouts_and_accumulation_give_what_one_device_does),
        cmocka_unit_test(ranks_give_the_bits_of_threads_and_stop_together),
        cmocka_unit_test(a_restored_agent_goes_on_to_the_bit),
        cmocka_unit_test(an_iteration_that_diverges_is_taken_back),
        cmocka_unit_test(the_loss_follows_settings_that_change),
        cmocka_unit_test(settings_that_do_not_fit_are_refused),
        cmocka_unit_test(a_game_is_played_alike_in_any_batch_and_layout),
        cmocka_unit_test(it_learns_tic_tac_toe_by_legal_moves),
        cmocka_unit_test(it_learns_catch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
