/* Proximal policy optimization (Schulman et al. 2017). An iteration plays rollout_steps in each
 * game of an environment, real or simulated, and then takes steps of a learner on what it saw.
 *
 *     ppo = wf_ppo_new(config, graphs, env, engine, seed, err);      then perhaps wf_ppo_restore
 *     wf_ppo_iterate(ppo, env, &figures, err);
 *
 * The config has wf_ppo_settings and those of a learner. batch_size is the samples in a minibatch,
 * and the schedule of the learning rate counts iterations. Across ranks, each rank plays all the
 * games and makes the same calls, and they share the learning. */
#ifndef WF_AGENTS_PPO_H
#define WF_AGENTS_PPO_H

#include "src/agents/policy.h"
#include "src/engine/engine.h"
#include "src/run/figures.h"

/* Of the policy's network and of the method. */
extern const wf_settings wf_ppo_settings;

/* For presets: the settings for Catch, and those of Tensor2Tensor's ppo_original_params. Both are
 * meant for 16 games. With less entropy, a paddle may keep to one side before it has ever met a
 * ball on the other, and then no advantage leads it there. */
#define WF_PPO_TINY                                                                         \
    "optimizer=adam,learning_rate=2e-3,learning_rate_schedule=constant,clip_grad_norm=0.5," \
    "batch_size=128,rollout_steps=32,discount=0.9,clip_range=0.2,"                          \
    "gae_lambda=0.8,entropy_loss_coef=0.05,"                                                \
    "policy_channels=[16,16],policy_window=4,policy_layers=[64]"
#define WF_PPO_BASE                                                                           \
    "optimizer=adam,learning_rate=2.5e-4,learning_rate_schedule=constant,clip_grad_norm=0.5," \
    "batch_size=320"

/* Refuses settings that do not go together, or with so many games. */
bool wf_ppo_check(const wf_config *config, int64_t games, wf_error *err);
/* Builds the loss of a minibatch, with the exports that a learner reads. */
void wf_ppo_build(wf_graph *g, const wf_policy_spec *spec);
/* A new graph with that. */
wf_graph *wf_ppo_graph(const wf_policy_spec *spec, wf_error *err);

typedef struct wf_ppo wf_ppo;

/* Of one network: as wf_ppo_graph and wf_policy_graph made them. */
typedef struct {
    const wf_graph *loss;
    const wf_graph *policy;
} wf_ppo_graphs;

/* A policy with the seed's first weights, for environments with the game, the stack and the number
 * of games of `env`. The config and the engine, which has no other model, must outlive it. */
wf_ppo *wf_ppo_new(const wf_config *config, wf_ppo_graphs graphs, const wf_env *env,
                   wf_engine *engine, uint64_t seed, wf_error *err);
/* Accepts NULL. */
void wf_ppo_free(wf_ppo *ppo);

/* Plays on from where the games stand, and learns. Games that end are reset. One that a step limit
 * or the end of the rollout cuts short is worth the value of its last stack. If it fails or is
 * interrupted, the policy and the games are as they were.
 *
 * It adds the means over its minibatches of "loss", "policy_loss", "value_loss", "entropy",
 * "approx_kl", "clip_fraction", "grad_norm" and "learning_rate"; "episodes", of those that ended;
 * and if there were any, their "score" in clipped rewards. */
bool wf_ppo_iterate(wf_ppo *ppo, wf_env *env, wf_figures *figures, wf_error *err);
/* What wf_engine_profile makes of `turns` updates, on one minibatch of play in `env`. They change
 * the learner, so nothing is to be learned afterwards. */
json_t *wf_ppo_profile(wf_ppo *ppo, wf_env *env, int64_t turns, wf_error *err);
int64_t wf_ppo_iterations(const wf_ppo *ppo);
/* Borrowed: a player (policy.h) that always has the latest weights, in this process alone. */
wf_player *wf_ppo_player(const wf_ppo *ppo);

/* As those of learner.h. The games are no part of its state. */
bool wf_ppo_save(const wf_ppo *ppo, const char *prefix, wf_sink sink, wf_error *err);
bool wf_ppo_restore(wf_ppo *ppo, const char *prefix, wf_stream saved, wf_error *err);
bool wf_ppo_adjust(wf_ppo *ppo, const wf_config *before, wf_error *err);

#endif
