#include "src/agents/agent_family.h"

#include "src/agents/agenda.h"
#include "src/agents/agent_recipe.h"
#include "src/agents/ppo.h"
#include "src/agents/venue.h"
#include "src/agents/world_model.h"
#include "src/models/next_frame.h"
#include "src/optim/optimizer.h"
#include "src/optim/schedule.h"

static const wf_setting game_rows[] = {
    {"game", WF_SETTING_STRING, "catch", "The game; a run takes it from its data."},
    {"games", WF_SETTING_INTEGER, "16", "Games that PPO plays at once.", 1, 65536,
     .aliases = WF_WORDS("num_agents", "simulated_batch_size")},
    {"frame_stack", WF_SETTING_INTEGER, "0",
     "Frames that the policy sees; 0 for as many as the game needs.", 0, 64,
     .aliases = WF_WORDS("frame_stack_size", "stack")},
    {"max_noops", WF_SETTING_INTEGER, "0",
     "Real play in training begins with from 1 to so many steps of doing nothing; 0 for none.", 0,
     WF_MAX_NOOPS, .aliases = WF_WORDS("max_num_noops")},
    {"step_limit", WF_SETTING_INTEGER, "-1",
     "Steps after which a real episode in training ends; -1 for no limit.", -1, 1e12,
     .aliases = WF_WORDS("rl_env_max_episode_steps")},
};

static const wf_setting evaluation_rows[] = {
    {"eval_games", WF_SETTING_INTEGER, "32", "Real episodes in each trial of an evaluation.", 1,
     65536, .aliases = WF_WORDS("eval_batch_size"), .steerable = true},
    {"eval_temperatures", WF_SETTING_REALS, "[0.5,0,1]",
     "The policy is tried at each; the first gives mean_reward.", 0, 1e6,
     .aliases = WF_WORDS("eval_sampling_temps")},
    {"eval_max_noops", WF_SETTING_INTEGER, "8",
     "Each is tried with up to so many no-ops at the start, and with none.", 0, WF_MAX_NOOPS,
     .aliases = WF_WORDS("eval_max_num_noops"), .steerable = true},
    {"eval_step_limit", WF_SETTING_INTEGER, "1000",
     "Steps after which an episode of an evaluation ends; -1 for no limit.", -1, 1e12,
     .aliases = WF_WORDS("eval_rl_env_max_episode_steps"), .steerable = true},
    {"eval_videos", WF_SETTING_INTEGER, "1", "Games of each evaluation that are kept as videos.", 0,
     1000, .aliases = WF_WORDS("num_debug_videos", "debug_videos"), .steerable = true},
};

static const wf_setting model_rows[] = {
    {"eval_model_steps", WF_SETTING_INTEGER, "50",
     "Steps for which the world model is fed its own frames, when it is evaluated.", 1, 65536,
     .aliases = WF_WORDS("simulated_rollout_length"), .steerable = true},
    {"eval_model_ratios", WF_SETTING_REALS, "[0.25,1]",
     "The shares of those steps after which it is scored.", 1e-6, 100,
     .aliases = WF_WORDS("wm_eval_rollout_ratios")},
    {"eval_model_batch_size", WF_SETTING_INTEGER, "16", "Stretches of play that it has at once.", 1,
     65536, .aliases = WF_WORDS("wm_eval_batch_size"), .steerable = true},
    {"eval_model_batches", WF_SETTING_INTEGER, "8", "How many such batches it is scored on.", 1,
     65536, .aliases = WF_WORDS("wm_eval_num_batches"), .steerable = true},
};

static const wf_settings game_settings = {"game", game_rows, WF_COUNT(game_rows)};
static const wf_settings of_policy = {"evaluation", evaluation_rows, WF_COUNT(evaluation_rows)};
static const wf_settings of_model = {"evaluation", model_rows, WF_COUNT(model_rows)};

bool wf_agent_loops(const wf_config *config)
{
    return wf_config_preset(config)->family == &wf_loop_family;
}

wf_evaluation wf_agent_evaluation(const wf_config *config)
{
    wf_evaluation e = {
        .games = wf_config_integer(config, "eval_games"),
        .step_limit = wf_config_integer(config, "eval_step_limit"),
        .max_noops = wf_config_integer(config, "eval_max_noops"),
        .temperatures = wf_config_list(config, "eval_temperatures"),
        .videos = wf_config_integer(config, "eval_videos"),
    };
    if (!wf_agent_loops(config))
        return e;
    e.simulated_steps = wf_config_integer(config, "eval_model_steps");
    e.model_ratios = wf_config_list(config, "eval_model_ratios");
    e.model_batch_size = wf_config_integer(config, "eval_model_batch_size");
    e.model_batches = wf_config_integer(config, "eval_model_batches");
    return e;
}

bool wf_agent_spec(wf_policy_spec *spec, const wf_config *config, wf_error *err)
{
    const wf_game *game = wf_game_find(wf_config_string(config, "game"), err);
    if (!game)
        return false;
    const int64_t given = wf_config_integer(config, "frame_stack");
    *spec =
        (wf_policy_spec){config, &game->traits, given > 0 ? given : wf_usual_stack(&game->traits)};
    return true;
}

/* PPO's loss on a minibatch. */
static void build(wf_graph *g, const wf_config *config, bool training)
{
    (void)training;
    wf_error err = {0};
    wf_policy_spec spec;
    wf_config *suited = wf_config_copy(config, &err);
    if (suited && wf_agent_spec(&spec, suited, &err) &&
        wf_policy_suit(suited, spec.traits, NULL, &err))
        wf_ppo_build(g, &spec);
    else
        wf_graph_fail(g, "%s", err.message);
    wf_config_free(suited);
}

#define LEARNER_TABLES \
    &wf_dataless_trainer_settings, &wf_optimizer_settings, &wf_kfac_settings, &wf_schedule_settings

static const wf_settings *const ppo_tables[] = {&game_settings, &wf_ppo_settings, &of_policy,
                                                LEARNER_TABLES};
static const wf_settings *const loop_tables[] = {
    &game_settings, &wf_loop_settings, &wf_ppo_settings, &of_policy, &of_model, LEARNER_TABLES};

static const wf_own_runs ppo_runs = {&wf_agent_kind, ppo_tables, WF_COUNT(ppo_tables),
                                     wf_agent_settle, wf_agent_keep};
static const wf_own_runs loop_runs = {&wf_agent_kind, loop_tables, WF_COUNT(loop_tables),
                                      wf_agent_settle, wf_agent_keep};

const wf_family wf_ppo_family = {
    .name = "ppo",
    .content = WF_GAMES_CONTENT,
    .own_content = &wf_games_content,
    .build = build,
    .own_runs = &ppo_runs,
};

const wf_family wf_loop_family = {
    .name = "simple",
    .content = WF_GAMES_CONTENT,
    .own_content = &wf_games_content,
    .build = build,
    .own_runs = &loop_runs,
};

static const wf_preset presets[] = {
    {"ppo_tiny", "An agent that learns Catch by PPO in seconds, in the game or in a dream of it.",
     &wf_ppo_family, WF_PPO_TINY ",train_steps=75,eval_every=15,checkpoint_every=75"},
    {"ppo_tictactoe", "An agent that learns tic-tac-toe by PPO in seconds.", &wf_ppo_family,
     "game=tictactoe,games=32,policy_layers=[100,100],rollout_steps=32,batch_size=256,"
     "clip_range=0.2,entropy_loss_coef=0.05,optimizer=adam,learning_rate=2e-3,clip_grad_norm=0.5,"
     "learning_rate_schedule=linear_decay,train_steps=600,eval_every=100,eval_games=1000,"
     "eval_max_noops=0,default_mesh="},
    {"ppo_bricks", "An agent that learns bricks by PPO in half a minute.", &wf_ppo_family,
     "game=bricks,games=32,frame_stack=1,policy_channels=[16,16],policy_window=2,"
     "policy_layers=[64],rollout_steps=32,batch_size=128,discount=0.9,gae_lambda=0.8,"
     "clip_range=0.2,value_loss_coef=0.1,entropy_loss_coef=0.03,optimizer=adam,learning_rate=1e-3,"
     "clip_grad_norm=0.5,learning_rate_schedule=linear_decay,train_steps=300,eval_every=100"},
    {"ppo_original_params", "Tensor2Tensor's PPO for pixel games.", &wf_ppo_family,
     WF_PPO_BASE ",train_steps=10000,eval_every=200,checkpoint_every=200"},
    {"simple_tiny", "An agent that learns Catch in a minute, only inside its own world model.",
     &wf_loop_family,
     WF_PPO_TINY ",real_steps=4032,eval_model_steps=32,eval_every=0,"
                 "checkpoint_every=50"},
    {"world_base", "Tensor2Tensor's frame predictor as a world model, which simple_base trains.",
     &wf_world_family,
     "frame_height=16, frame_width=16, num_actions=3, num_rewards=3, "
     "input_noise=0.05," WF_NEXT_FRAME_BASIC},
    {"simple_base", "The same loop at the scale of SimPLe: 15 epochs, and 100,000 real steps.",
     &wf_loop_family,
     "optimizer=adam,learning_rate=1e-4,learning_rate_schedule=constant,clip_grad_norm=0.5,"
     "batch_size=320,frame_stack=4,max_noops=8,epochs=15,world_preset=world_base,"
     "world_updates=15000,world_multiples=[3,3,1,1,3,1,1,1,1,3,1,1,1,1,3],world_stride=50,"
     "world_schedule=run,policy_iterations=1000,policy_multiples=[1,1,1,1,1,1,1,2,1,1,1,2,1,1,3],"
     "eval_every=0,checkpoint_every=100"},
};

void wf_agent_add_presets(wf_registry *registry)
{
    wf_registry_add_all(registry, presets, WF_COUNT(presets), sizeof *presets);
}
