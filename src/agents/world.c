/* Making a world from a stored run, from weights, or on a learner's engine. */
#include <stdlib.h>

#include "src/agents/world_model.h"
#include "src/agents/world_parts.h"
#include "src/models/placing.h"
#include "src/models/saved.h"
#include "src/models/train.h"

bool wf_is_world_recipe(const wf_recipe *recipe)
{
    wf_error unknown;
    const bool trains = recipe->model && wf_same(recipe->kind, wf_train_kind.name);
    const wf_preset *preset = trains ? wf_preset_find(recipe->model, &unknown) : NULL;
    return preset && preset->family == &wf_world_family;
}

/* A stored graph may come from anywhere, and its sizes decide what is copied. */
static bool check_graph(const wf_world *world, wf_error *err)
{
    const wf_frames frame = wf_observation_frame(&world->traits);
    const wf_value *next = wf_graph_exported(world->graph, "next");
    const wf_dim *dims = next ? next->shape.dims : NULL;
    return (next && next->shape.rank == 4 && dims[1].size == frame.height &&
            dims[2].size == frame.width) ||
           wf_fail(err, "the world model does not draw frames of the size that %s has",
                   world->traits.name);
}

/* Takes the graph, which may be NULL for a failure that `err` has. The result has no engine. */
static wf_world *world_new(const wf_config *config, wf_graph *graph, wf_rollouts *starts,
                           wf_error *err)
{
    wf_world *world = graph ? wf_alloc_array(1, sizeof *world, err) : NULL;
    if (!world) {
        wf_graph_free(graph);
        return NULL;
    }
    atomic_init(&world->references, 1);
    world->graph = graph;
    world->rollouts = wf_rollouts_ref(starts);
    world->traits = *wf_rollouts_traits(starts);
    world->traits.stack = wf_config_integer(config, "input_frames");
    world->config = wf_config_copy(config, err);
    if (world->config && wf_world_check_config(config, &world->traits, err) &&
        check_graph(world, err))
        world->rgb = wf_alloc_array(wf_observation_bytes(&world->traits), 3, err);
    if (world->rgb)
        return world;
    wf_world_unref(world);
    return NULL;
}

/* Takes the world, which may be NULL. `origin` says how the model was split in training. */
static wf_world *place(wf_world *world, const wf_recipe *origin, const wf_bundle *weights,
                       const char *mesh, const char *layout, wf_error *err)
{
    if (!world)
        return NULL;
    world->owns_engine = true;
    world->memo.frame_bytes = wf_observation_bytes(&world->traits);
    world->engine = wf_place_model(world->graph, origin, weights, mesh, layout, WF_WORLD_ROWS, err);
    if (world->engine)
        return world;
    wf_world_unref(world);
    return NULL;
}

wf_world *wf_world_load(const wf_recipe *recipe, const wf_bundle *checkpoint, const char *mesh,
                        const char *layout, wf_error *err)
{
    if (!wf_is_world_recipe(recipe)) {
        wf_error_set(err, WF_FAILED,
                     "%s is no model of a game's world; train world_tiny on rollouts for that",
                     recipe->model ? recipe->model : "the run");
        return NULL;
    }
    wf_config *config = wf_train_config(recipe, err);
    wf_rollouts *starts = config ? wf_rollouts_unpack(&recipe->tensors, err) : NULL;
    wf_world *world =
        starts ? world_new(config, wf_saved_graph(recipe, false, err), starts, err) : NULL;
    wf_rollouts_unref(starts);
    wf_config_free(config);
    return place(world, recipe, checkpoint, mesh, layout, err);
}

wf_world *wf_world_from_weights(const wf_config *config, wf_graph *graph, const wf_bundle *weights,
                                const char *prefix, wf_rollouts *starts, const char *mesh,
                                const char *layout, wf_error *err)
{
    wf_world *world = world_new(config, graph, starts, err);
    wf_bundle own = {0};
    bool ok = world != NULL;
    for (int64_t i = 0; ok && i < weights->count; i++) {
        const wf_named_tensor *item = &weights->items[i];
        if (wf_starts_with(item->name, prefix))
            ok = wf_bundle_put(&own, item->name + strlen(prefix), item->tensor, err);
    }
    if (!ok)
        wf_world_unref(world);
    world = place(ok ? world : NULL, &(wf_recipe){0}, &own, mesh, layout, err);
    wf_bundle_clear(&own);
    return world;
}

wf_world *wf_world_live(const wf_config *config, wf_graph *graph, wf_engine *engine,
                        wf_rollouts *starts, wf_error *err)
{
    wf_world *world = world_new(config, graph, starts, err);
    if (world)
        world->engine = engine;
    return world;
}

wf_world *wf_world_ref(wf_world *world)
{
    atomic_fetch_add(&world->references, 1);
    return world;
}

void wf_world_unref(wf_world *world)
{
    if (!world || atomic_fetch_sub(&world->references, 1) > 1)
        return;
    for (int i = 0; i < WF_WORLD_PROGRAMS; i++) {
        wf_sequel_clear(&world->programs[i].sequel);
        wf_graph_free(world->programs[i].graph);
    }
    if (world->owns_engine)
        wf_engine_free(world->engine);
    wf_graph_free(world->graph);
    wf_rollouts_unref(world->rollouts);
    wf_config_free(world->config);
    wf_memo_clear(&world->memo);
    free(world->rgb);
    free(world->distinct.items);
    free(world->twins.items);
    free(world->slots.items);
    free(world);
}

const wf_game_traits *wf_world_traits(const wf_world *world)
{
    return &world->traits;
}

wf_rollouts *wf_world_rollouts(const wf_world *world)
{
    return world->rollouts;
}

const wf_config *wf_world_config(const wf_world *world)
{
    return world->config;
}

const wf_graph *wf_world_graph(const wf_world *world)
{
    return world->graph;
}

bool wf_world_weights(const wf_world *world, const char *prefix, wf_bundle *weights, wf_error *err)
{
    return wf_copy_weights(world->engine, world->graph, prefix, weights, err);
}

int64_t wf_world_bytes(const wf_world *world)
{
    int64_t bytes = wf_rollouts_bytes(world->rollouts);
    for (int i = 0; wf_engine_variable(world->engine, i); i++)
        bytes += wf_shape_count(wf_engine_shape(world->engine, i)) *
                 wf_dtype_size(wf_engine_dtype(world->engine, i));
    return bytes;
}
