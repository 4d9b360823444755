/* A world model, ready to be played in: a frame predictor (src/models/next_frame.h) with actions
 * and rewards, and the real play from which its games start.
 *
 * A simulated step takes the likeliest frame and reward, and never ends a game, so give its
 * environments a step limit. One thread at a time uses a world and all its environments. */
#ifndef WF_AGENTS_WORLD_H
#define WF_AGENTS_WORLD_H

#include "src/agents/rollouts.h"
#include "src/engine/engine.h"
#include "src/run/config.h"
#include "src/run/recipe.h"

enum { WF_SIMULATED_STEPS = 50 }; /* the usual limit, since a model's errors compound */

typedef struct wf_world wf_world;

/* Whether the recipe is that of a run that trains a world model on rollouts. */
bool wf_is_world_recipe(const wf_recipe *recipe);

/* These three return a new reference. `mesh` and `layout` are as for wf_place_model, and may be
 * NULL. */

/* From such a run, whose rollouts give the starts. It borrows nothing, and needs no plugin. */
wf_world *wf_world_load(const wf_recipe *recipe, const wf_bundle *checkpoint, const char *mesh,
                        const char *layout, wf_error *err);
/* From a config that wf_world_suit has suited to `starts`, the model's graph for evaluation, and
 * the weights under their own names after `prefix`, which may be "". It takes the graph, which may
 * be NULL for a failure that `err` has, keeps a reference to `starts`, and borrows nothing. */
wf_world *wf_world_from_weights(const wf_config *config, wf_graph *graph, const wf_bundle *weights,
                                const char *prefix, wf_rollouts *starts, const char *mesh,
                                const char *layout, wf_error *err);
/* The same on the engine of a model that is learning, so it always has the latest weights, and the
 * latest epochs of `starts`. The engine must outlive it and its environments. */
wf_world *wf_world_live(const wf_config *config, wf_graph *graph, wf_engine *engine,
                        wf_rollouts *starts, wf_error *err);
/* Returns `world`. */
wf_world *wf_world_ref(wf_world *world);
/* Accepts NULL. */
void wf_world_unref(wf_world *world);

/* Those of the game, with the frames that the model reads as `stack`. */
const wf_game_traits *wf_world_traits(const wf_world *world);
/* Borrowed. */
wf_rollouts *wf_world_rollouts(const wf_world *world);
/* Borrowed. With these two and its weights, wf_world_from_weights makes it again. */
const wf_config *wf_world_config(const wf_world *world);
const wf_graph *wf_world_graph(const wf_world *world);
/* Adds them under their own names after `prefix`. */
bool wf_world_weights(const wf_world *world, const char *prefix, wf_bundle *weights, wf_error *err);

/* The memory of its weights and its rollouts. */
int64_t wf_world_bytes(const wf_world *world);

/* Predicts what follows each game's stack, as the `step` of a wf_env_kind does. The stacks have
 * `stack` frames. Only the first calls allocate. */
bool wf_world_step(wf_world *world, const wf_env_move *move, int64_t stack, wf_error *err);

/* Where a reset starts. {0} is a random start of the training split, of any epoch. */
typedef struct {
    bool held_out;         /* from the other split */
    bool first_from_start; /* the game numbered 0 starts where an episode did */
} wf_world_starts;

/* A simulated environment, which keeps a reference to the world. Its stack is that of the model,
 * or longer. `starts` may be NULL. */
wf_env *wf_env_simulated(wf_world *world, const wf_world_starts *starts,
                         const wf_env_options *options, wf_error *err);
/* Borrowed; NULL if the environment is real. */
wf_world *wf_env_world(const wf_env *env);

#endif
