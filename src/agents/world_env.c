/* The simulated kind of environment. */
#include <inttypes.h>
#include <stdlib.h>

#include "src/agents/world.h"

typedef struct {
    wf_world *world;
    wf_world_starts starts;
    int64_t stack;
    int64_t first_game;
} dream;

static bool reset(void *context, wf_env_opening *opening, wf_error *err)
{
    const dream *d = context;
    const wf_rollouts *rollouts = wf_world_rollouts(d->world);
    const wf_rollout_choice choice = {WF_ALL_EPOCHS,
                                      d->starts.held_out ? WF_SPLIT_EVAL : WF_SPLIT_TRAIN};
    const bool from_start = d->starts.first_from_start && d->first_game + opening->game == 0;
    wf_rollout_window window;
    if (!wf_rollouts_draw(rollouts, choice, d->stack, from_start, &opening->random, &window, err))
        return false;
    wf_rollouts_read(rollouts, window, (wf_record_arrays){.frames = opening->stack});
    return true;
}

static bool step(void *context, const wf_env_move *move, wf_error *err)
{
    const dream *d = context;
    return wf_world_step(d->world, move, d->stack, err);
}

static wf_env *like(void *context, const wf_env_options *options, wf_error *err)
{
    const dream *d = context;
    return wf_env_simulated(d->world, &d->starts, options, err);
}

static void release(void *context)
{
    dream *d = context;
    wf_world_unref(d->world);
    free(d);
}

static const wf_env_kind simulated = {"simulated", reset, step, like, release};

wf_env *wf_env_simulated(wf_world *world, const wf_world_starts *starts,
                         const wf_env_options *options, wf_error *err)
{
    const wf_game_traits *traits = wf_world_traits(world);
    if (options->stack > 0 && options->stack < traits->stack) {
        wf_error_set(err, WF_BAD_USAGE,
                     "the stack is %" PRId64 ", but the world model reads %" PRId64
                     " frames; give at least as many, or train one with input_frames=%" PRId64,
                     options->stack, traits->stack, options->stack);
        return NULL;
    }
    dream *d = wf_alloc_array(1, sizeof *d, err);
    if (!d)
        return NULL;
    *d = (dream){wf_world_ref(world), starts ? *starts : (wf_world_starts){0},
                 options->stack > 0 ? options->stack : traits->stack, options->first_game};
    return wf_env_new(&simulated, d, traits, options, err);
}

wf_world *wf_env_world(const wf_env *env)
{
    const dream *d = wf_env_context(env, &simulated);
    return d ? d->world : NULL;
}
