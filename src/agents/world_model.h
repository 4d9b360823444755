/* Training a world model: the frame predictor's network, on rollouts. The preset is "world_tiny".
 * Its data is that of wf_rollouts_dataset, or the name of a game, of which random play is then
 * collected: "catch", or with a number of steps "catch:20000". */
#ifndef WF_AGENTS_WORLD_MODEL_H
#define WF_AGENTS_WORLD_MODEL_H

#include "src/agents/rollouts.h"
#include "src/models/family.h"

extern const wf_family wf_world_family;

/* Adds its preset to wf_presets, unless that has been done. */
void wf_world_register(void);

/* Fails, and says what to do instead, unless the game's observations are pictures. */
bool wf_world_check_game(const wf_game_traits *traits, wf_error *err);
/* Gives a config of that family the game's size of frame, actions and rewards, and its stack as
 * input_frames unless that is given. A run of training does so by itself. */
bool wf_world_suit(wf_config *config, const wf_game_traits *traits, wf_error *err);
/* Fails unless it is of that family, and has those. */
bool wf_world_check_config(const wf_config *config, const wf_game_traits *traits, wf_error *err);
/* For a learner with such a config: the epochs that have ended by now, ready to give examples. */
wf_dataset *wf_world_data(const wf_config *config, const wf_rollouts *rollouts, wf_error *err);

#endif
