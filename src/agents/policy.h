/* The policy: a network from a stack of frames to a logit for each action and a value, and the
 * player that follows it. A config here has wf_ppo_settings (ppo.h) and the setting `precision`. */
#ifndef WF_AGENTS_POLICY_H
#define WF_AGENTS_POLICY_H

#include "src/agents/player.h"
#include "src/graph/graph.h"
#include "src/run/config.h"
#include "src/run/recorder.h"

/* The input: [batch, time, height, width, channel] for convolutions, or else [batch, input]. */
#define WF_POLICY_STACKS "stacks"
/* The dimension of the logits. Those that a layout may split besides the batch are "channels" and
 * "hidden". */
#define WF_POLICY_ACTION "action"

/* What a policy is built from. All is borrowed. */
typedef struct {
    const wf_config *config;
    const wf_game_traits *traits;
    int64_t stack;
} wf_policy_spec;

typedef struct {
    wf_value *logits; /* [batch, action], of illegal moves too */
    wf_value *value;  /* [batch] */
} wf_policy_heads;

/* Settles policy_network=auto by the game's observations, and refuses a network that does not fit
 * them. The watcher, which may be NULL, hears of settings that then have no effect. */
bool wf_policy_suit(wf_config *config, const wf_game_traits *traits, const wf_watcher *watcher,
                    wf_error *err);
/* Builds the network for `rows` stacks. It follows the rules of graph.h. */
wf_policy_heads wf_policy_network(wf_graph *g, const wf_policy_spec *spec, int64_t rows);
/* A new graph with that network, which exports "logits" and "values". */
wf_graph *wf_policy_graph(const wf_policy_spec *spec, wf_error *err);

/* A player of such a graph, with the weights that have their own names after `prefix`, which may be
 * "". It takes the graph, which may be NULL for a failure that `err` has, and borrows nothing.
 * `mesh` and `layout` are as for wf_place_model; if both are NULL it has one device. */
wf_player *wf_player_policy(wf_graph *graph, const wf_game_traits *traits, int64_t stack,
                            const wf_bundle *weights, const char *prefix, const char *mesh,
                            const char *layout, wf_error *err);

/* These take such a player. */

/* Gives it other weights. */
bool wf_policy_set_weights(wf_player *player, const wf_bundle *weights, const char *prefix,
                           wf_error *err);
/* Adds its weights to `weights`, with `prefix` before their names. */
bool wf_policy_get_weights(const wf_player *player, const char *prefix, wf_bundle *weights,
                           wf_error *err);
/* The value of each game's stack, done or not. Its latest choices stay as they are. */
bool wf_policy_values(wf_player *player, const wf_env *env, float *values, wf_error *err);

#endif
