/* Runs of the kind "agent": a policy learns by PPO in a real game, in the dream of a stored world
 * model, or in that of a model which the run trains by turns with it. Whichever it is, what the run
 * reports as mean_reward is the score in the real game.
 *
 * Their presets are among wf_presets, and wf_train_recipe makes their recipes, from the data of
 * venue.h. A checkpoint has the policy and its optimizer, the games in play, and of the loop also
 * the world model, all real play, and the policy as each epoch left it. */
#ifndef WF_AGENTS_AGENT_H
#define WF_AGENTS_AGENT_H

#include "src/agents/player.h"
#include "src/agents/world.h"
#include "src/run/run.h"

extern const wf_run_kind wf_agent_kind;

/* What a stored run gives. Each fails unless the recipe is of that kind, and borrows nothing.
 * `mesh` and `layout` are as for wf_place_model, and may be NULL. */

/* A new config with the settings that the run began with. */
wf_config *wf_agent_config(const wf_recipe *recipe, wf_error *err);
/* The run's real game, and the stack that its policy reads. It needs the game's plugin. */
const wf_game *wf_agent_game(const wf_recipe *recipe, int64_t *stack, wf_error *err);

enum { WF_LATEST_POLICY = 0 };

/* The epochs of the loop that have ended, each of which has left its policy; 0 for other runs. */
int64_t wf_agent_epochs(const wf_bundle *checkpoint);
/* A new player with the policy of an epoch, from 1, or with WF_LATEST_POLICY. */
wf_player *wf_agent_player(const wf_recipe *recipe, const wf_bundle *checkpoint, int64_t epoch,
                           const char *mesh, const char *layout, wf_error *err);

/* Whether it learns in a world model, its own or another run's. */
bool wf_agent_has_world(const wf_recipe *recipe);
/* A new reference to that model, with the real play from which its games start. */
wf_world *wf_agent_world(const wf_recipe *recipe, const wf_bundle *checkpoint, const char *mesh,
                         const char *layout, wf_error *err);

/* Adds the latest policy's weights under "policy/", and the loop's world model's under "world/". */
bool wf_agent_weights(const wf_recipe *recipe, const wf_bundle *checkpoint, wf_bundle *weights,
                      wf_error *err);

#endif
