/* The two families of agents, and their settings: PPO alone, and the loop with a world model. */
#ifndef WF_AGENTS_AGENT_FAMILY_H
#define WF_AGENTS_AGENT_FAMILY_H

#include "src/agents/evaluate.h"
#include "src/agents/policy.h"
#include "src/models/train.h"

extern const wf_family wf_ppo_family;
extern const wf_family wf_loop_family;

/* Adds ppo_tiny, simple_tiny and their like. */
void wf_agent_add_presets(wf_registry *registry);

/* Each of these takes a config of either family. */

bool wf_agent_loops(const wf_config *config);
/* Its policy, in its game. The spec borrows the config. */
bool wf_agent_spec(wf_policy_spec *spec, const wf_config *config, wf_error *err);
/* How it is evaluated. The seed, the step and the recorder are left to be set. */
wf_evaluation wf_agent_evaluation(const wf_config *config);

#endif
