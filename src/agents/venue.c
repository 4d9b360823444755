#include "src/agents/venue.h"

#include <assert.h>
#include <stdlib.h>

#include "src/base/names.h"
#include "src/run/stream.h"

static void clear(wf_dataset *data)
{
    wf_world_unref(wf_venue_of(data)->world);
}

static const wf_data_kind games_data = {
    .name = WF_GAMES_CONTENT,
    .content = WF_GAMES_CONTENT,
    .help = "a game to learn by playing it",
    .clear = clear,
};

const wf_venue *wf_venue_of(const wf_dataset *data)
{
    assert(data->kind == &games_data);
    return data->state;
}

/* Of a dream, the digest covers the model's weights and the play that it starts from. */
static bool find_digest(wf_dataset *data, wf_error *err)
{
    wf_world *world = wf_venue_of(data)->world;
    wf_bundle tensors = {0};
    uint64_t of_world = 0;
    const bool ok = !world || (wf_world_weights(world, "", &tensors, err) &&
                               wf_rollouts_pack(wf_world_rollouts(world), &tensors, err) &&
                               wf_stream_digest(wf_bundle_stream(&tensors), &of_world, err));
    wf_bundle_clear(&tensors);
    data->digest = wf_hash(data->source, strlen(data->source), of_world);
    return ok;
}

static wf_dataset *data_new(const char *name, wf_env_options options, wf_world *world,
                            wf_error *err)
{
    const wf_game *game = wf_game_find(name, err);
    if (!game || (world && !wf_game_traits_check_alike(&game->traits, wf_world_traits(world), err)))
        return NULL;
    wf_venue *venue = wf_alloc_array(1, sizeof *venue, err);
    wf_dataset *data = venue ? wf_alloc_array(1, sizeof *data, err) : NULL;
    if (!data) {
        free(venue);
        return NULL;
    }
    *venue = (wf_venue){game, options, world ? wf_world_ref(world) : NULL};
    *data = (wf_dataset){&games_data, wf_copy_string(name, err), .in_memory = true, .state = venue};
    if (data->source && find_digest(data, err))
        return data;
    wf_dataset_free(data);
    return NULL;
}

wf_dataset *wf_games_data_of_env(const wf_env *env, wf_error *err)
{
    return data_new(wf_env_traits(env)->name, *wf_env_settings(env), wf_env_world(env), err);
}

wf_dataset *wf_games_data_of_world(wf_world *world, wf_error *err)
{
    return data_new(wf_world_traits(world)->name, (wf_env_options){0}, world, err);
}

static wf_dataset *open_game(const wf_config *config, const char *source, wf_error *err)
{
    (void)config;
    return data_new(source, (wf_env_options){0}, NULL, err);
}

static bool offer(json_t *values, const char *name, bool applies, int64_t value, wf_error *err)
{
    return !applies || json_object_set_new(values, name, json_integer(value)) == 0 ||
           wf_fail(err, "out of memory");
}

/* An environment has one game unless it is told otherwise, and PPO would learn little from that.
 * The step limit of a dream is no rule of the real game. */
static bool suggest(const wf_dataset *data, const wf_config *config, json_t *values, wf_error *err)
{
    (void)config;
    const wf_venue *venue = wf_venue_of(data);
    const wf_env_options *options = &venue->options;
    const bool is_limited = !venue->world && options->step_limit > 0;
    return (json_object_set_new(values, "game", json_string(data->source)) == 0 ||
            wf_fail(err, "out of memory")) &&
           offer(values, "games", options->games > 1, options->games, err) &&
           offer(values, "max_noops", options->max_noops > 0, options->max_noops, err) &&
           offer(values, "step_limit", is_limited, options->step_limit, err);
}

const wf_content wf_games_content = {
    .name = WF_GAMES_CONTENT,
    .suggest = suggest,
    .open = open_game,
};
