/* Writing an agent's recipe, and the parts of it and of its checkpoints that are read back. */
#ifndef WF_AGENTS_AGENT_RECIPE_H
#define WF_AGENTS_AGENT_RECIPE_H

#include "src/agents/agent.h"
#include "src/data/dataset.h"

/* How the names of a checkpoint's tensors begin, beside WF_PACKED_ROLLOUTS. The weights and the
 * rollouts of another run's world model never change, so they are among the recipe's instead. */
#define WF_AGENT_POLICY "policy/"
#define WF_AGENT_GAMES "games/"
#define WF_AGENT_WORLD "world/"

/* The recipe's graphs, from which all is computed. Only the loop has the third. */
#define WF_POLICY_TRAIN_GRAPH "policy/train"
#define WF_POLICY_EVAL_GRAPH "policy/eval"
#define WF_WORLD_TRAIN_GRAPH "world/train"
#define WF_WORLD_EVAL_GRAPH "world/eval"

/* "epoch3/": the policy's weights as that epoch left them. */
wf_phrase wf_epoch_prefix(int64_t epoch);
/* Adds the weights of the learner that was saved under `prefix`, and not the rest of its state. */
bool wf_pick_learned(const wf_bundle *state, const char *prefix, const char *new_prefix,
                     wf_bundle *weights, wf_error *err);

/* An option: the step after which the games in play began, as a fork changed them. */
#define WF_GAMES_BEGAN "games_began"

/* As in wf_own_runs. */
bool wf_agent_settle(wf_config *config, const wf_dataset *data, const wf_watcher *watcher,
                     wf_error *err);
bool wf_agent_keep(wf_recipe *recipe, const wf_config *config, const wf_dataset *data,
                   wf_error *err);
/* As in wf_run_kind. */
bool wf_agent_check(const wf_config *config, wf_error *err);
bool wf_agent_revise(wf_recipe *recipe, const wf_config *settings, wf_error *err);
bool wf_agent_verify(const wf_recipe *recipe, wf_error *err);

/* A new config of the run's world model. Fails if it has none. */
wf_config *wf_agent_world_config(const wf_recipe *recipe, wf_error *err);

#endif
