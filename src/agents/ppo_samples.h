/* What PPO learns from: the inputs of its loss, and the play that fills them. */
#ifndef WF_AGENTS_PPO_SAMPLES_H
#define WF_AGENTS_PPO_SAMPLES_H

#include "src/agents/play.h"
#include "src/agents/policy.h"

/* The fields of a sample, besides WF_POLICY_STACKS. */
#define WF_PPO_LEGAL "legal"                     /* uint8 [action]: 1 for a legal move */
#define WF_PPO_ACTION "actions"                  /* int32 */
#define WF_PPO_LOG_PROBABILITY "log_probability" /* float32: of that action, when it was drawn */
#define WF_PPO_ADVANTAGE "advantage"             /* float32, normalised */
#define WF_PPO_RETURN "return"                   /* float32 */

/* Adds the settings that the loss reads as inputs, so that they can change while it learns. */
bool wf_ppo_feed_settings(const wf_config *config, wf_bundle *feeds, wf_error *err);

typedef struct {
    const wf_config *config;
    const wf_graph *loss; /* from wf_ppo_graph */
    wf_player *policy;
    wf_key key;
} wf_ppo_play;

/* Plays rollout_steps in each game, and adds a tensor for each field to `samples`, in which step t
 * of game i is row t * games + i. */
bool wf_ppo_sample(const wf_ppo_play *play, wf_env *env, wf_bundle *samples, wf_play_result *result,
                   wf_error *err);

#endif
