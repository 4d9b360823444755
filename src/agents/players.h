/* Making a player from settings, and from the runs that trained what it needs. */
#ifndef WF_AGENTS_PLAYERS_H
#define WF_AGENTS_PLAYERS_H

#include "src/agents/planner.h"
#include "src/agents/world.h"

/* The kind of player, and all that a planner has. */
extern const wf_settings wf_player_settings;

/* A new config with only those. */
wf_config *wf_player_config(wf_error *err);

/* A run, and its latest state. Start from {0}, which is no run. */
typedef struct {
    int64_t id; /* in the store that it came from, for people */
    wf_recipe recipe;
    wf_bundle checkpoint;
} wf_trained;

/* Fills an empty run with references to all that makes a policy or a world of another. */
bool wf_trained_share(const wf_trained *from, wf_trained *to, wf_error *err);

/* What there is to make players of. Start from {0}. */
typedef struct {
    wf_trained policy; /* a run of the kind "agent" */
    wf_trained model;  /* one that has a world model, if that is not the policy's own */
    const char *mesh;  /* borrowed; these two are as for wf_place_model */
    const char *layout;
    wf_world *world; /* once something has needed it, or if it was at hand */
} wf_player_parts;

void wf_player_parts_clear(wf_player_parts *parts);
/* Whether a run is one of a world model, or of an agent that learns in one. */
bool wf_has_world(const wf_recipe *recipe);
bool wf_parts_have_world(const wf_player_parts *parts);
/* Borrowed. The first call loads it. */
wf_world *wf_parts_world(wf_player_parts *parts, wf_error *err);
/* The same, unless it is the model of a game unlike that of `env`. */
wf_world *wf_parts_world_for(wf_player_parts *parts, const wf_env *env, wf_error *err);

/* Fills in the settings that were not named, from the planner's preset and from what there is: with
 * no policy it rolls out at random, and with no model in the real game. Fails if what was named
 * cannot be had. Of the parts it reads only the recipes. The watcher, which may be NULL, hears of
 * settings that have no effect. The rest take a config that has been settled. */
bool wf_player_settle(wf_config *config, const wf_player_parts *parts, const wf_watcher *watcher,
                      wf_error *err);
bool wf_player_needs_policy(const wf_config *config);
bool wf_player_needs_world(const wf_config *config);
/* "the planner, with 64 random rollouts of 17 steps in the model" */
wf_phrase wf_player_description(const wf_config *config);

/* A new player for games like those of `env`, with the policy of `epoch` as wf_agent_player takes
 * it. It borrows nothing. The watcher, which may be NULL, hears the planner's warnings. */
wf_player *wf_player_make(const wf_config *config, wf_player_parts *parts, int64_t epoch,
                          const wf_env *env, const wf_watcher *watcher, wf_error *err);

#endif
