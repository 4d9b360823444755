#include "src/agents/world_model.h"

#include <inttypes.h>
#include <pthread.h>

#include "src/agents/play.h"
#include "src/data/pictures/held.h"
#include "src/models/content.h"
#include "src/models/next_frame_decode.h"

enum { RANDOM_STEPS = 4032, MOST_RANDOM_STEPS = 100000000 };

/* What the game decides */

typedef struct {
    const char *name;
    int64_t value;
} fact;

enum { FACTS = 4 };

static void list_facts(const wf_game_traits *traits, fact facts[FACTS])
{
    const wf_frames frame = wf_observation_frame(traits);
    facts[0] = (fact){"frame_height", frame.height};
    facts[1] = (fact){"frame_width", frame.width};
    facts[2] = (fact){"num_actions", traits->actions};
    facts[3] = (fact){"num_rewards", (int64_t)traits->highest_reward - traits->lowest_reward + 1};
}

bool wf_world_check_game(const wf_game_traits *traits, wf_error *err)
{
    return wf_observation_frame(traits).count > 0 ||
           wf_fail(err,
                   "a world model draws pictures, but the observations of %s are %s %s; choose a "
                   "pixel game such as catch, or plan or train in the real game",
                   traits->name, wf_dtype_name(traits->dtype), wf_shape_text(&traits->shape).text);
}

/* With `only_given`, a setting that the user has left alone may differ. */
static bool check_facts(const wf_config *config, const wf_game_traits *traits, bool only_given,
                        wf_error *err)
{
    if (wf_config_preset(config)->family != &wf_world_family)
        return wf_fail(err, "%s is no world model; world_tiny is one", wf_config_name(config));
    if (!wf_world_check_game(traits, err))
        return false;
    fact facts[FACTS];
    list_facts(traits, facts);
    for (const fact *f = facts; f < facts + FACTS; f++) {
        const int64_t value = wf_config_integer(config, f->name);
        if (value != f->value && (!only_given || wf_setting_is_given(config, f->name)))
            return wf_fail(err, "%s is %" PRId64 ", but %s needs %" PRId64 "; leave it to the game",
                           f->name, value, traits->name, f->value);
    }
    return true;
}

bool wf_world_check_config(const wf_config *config, const wf_game_traits *traits, wf_error *err)
{
    return check_facts(config, traits, false, err);
}

static bool offer(json_t *values, const char *name, json_t *value, wf_error *err)
{
    return json_object_set_new(values, name, value) == 0 || wf_fail(err, "out of memory");
}

static bool offer_facts(const wf_config *config, const wf_game_traits *traits, json_t *values,
                        wf_error *err)
{
    fact facts[FACTS];
    list_facts(traits, facts);
    bool ok = check_facts(config, traits, true, err);
    for (int i = 0; ok && i < FACTS; i++)
        ok = offer(values, facts[i].name, json_integer(facts[i].value), err);
    return ok && (wf_setting_is_given(config, "input_frames") ||
                  offer(values, "input_frames", json_integer(wf_usual_stack(traits)), err));
}

bool wf_world_suit(wf_config *config, const wf_game_traits *traits, wf_error *err)
{
    json_t *values = json_object();
    const bool ok = offer_facts(config, traits, values, err) && wf_config_load(config, values, err);
    json_decref(values);
    return ok;
}

static bool suggest(const wf_dataset *data, const wf_config *config, json_t *values, wf_error *err)
{
    wf_rollouts *rollouts = wf_dataset_rollouts(data, err);
    const bool ok = rollouts && offer_facts(config, wf_rollouts_traits(rollouts), values, err);
    wf_rollouts_unref(rollouts);
    return ok;
}

/* Its data */

static bool play_at_random(const wf_game *game, int64_t steps, wf_rollouts *rollouts, wf_error *err)
{
    wf_env *env = wf_env_real(game, &(wf_env_options){0}, err);
    wf_player *player = env ? wf_player_random(&game->traits, err) : NULL;
    const wf_play_options options = {.steps = steps, .collecting = true};
    const bool ok = player && wf_collect(env, player, &options, rollouts, NULL, err);
    wf_player_free(player);
    wf_env_free(env);
    return ok;
}

static const wf_game *read_source(const char *source, int64_t *steps, wf_error *err)
{
    const char *colon = strchr(source, ':');
    const int length = (int)(colon ? (size_t)(colon - source) : strlen(source));
    const wf_game *game = wf_game_find(wf_format("%.*s", length, source).text, err);
    *steps = RANDOM_STEPS;
    if (!game) {
        wf_error_prefix(err, "a world model learns from a game, or from rollouts of one");
        return NULL;
    }
    if (colon &&
        !(wf_parse_integer(colon + 1, steps) && *steps >= 1 && *steps <= MOST_RANDOM_STEPS)) {
        wf_error_set(
            err, WF_BAD_USAGE,
            "found '%.200s', but expected the steps of random play, 1 to %d, as in %s:20000",
            colon + 1, MOST_RANDOM_STEPS, game->traits.name);
        return NULL;
    }
    return wf_world_check_game(&game->traits, err) ? game : NULL;
}

static wf_dataset *open_game(const wf_config *config, const char *source, wf_error *err)
{
    (void)config;
    int64_t steps;
    const wf_game *game = read_source(source, &steps, err);
    wf_rollouts *rollouts = game ? wf_rollouts_new(&game->traits, err) : NULL;
    wf_dataset *data = rollouts && play_at_random(game, steps, rollouts, err)
                           ? wf_rollouts_dataset(rollouts, err)
                           : NULL;
    wf_rollouts_unref(rollouts);
    return data;
}

static bool check_length(const wf_picture_set *set, wf_split split, int64_t length, wf_error *err)
{
    return wf_pictures_count(set, split, length) > 0 ||
           wf_fail(err,
                   "the world model needs %" PRId64
                   " frames in a row, but no rollout has so many %s; "
                   "collect more play, or lower predicted_frames or input_frames",
                   length,
                   split == WF_SPLIT_TRAIN ? "for training"
                                           : "in the last eleventh, which is held out");
}

/* Frames are taken as they are: any cut, change of colour or mirroring would be another game. */
static bool load(wf_dataset *data, const wf_config *config, wf_error *err)
{
    const int64_t length = wf_config_integer(config, "input_frames") +
                           wf_max_i64(wf_config_integer(config, "target_frames"),
                                      wf_config_integer(config, "predicted_frames"));
    const wf_picture_use use = {
        .take.size = {NULL, length, wf_config_integer(config, "frame_height"),
                      wf_config_integer(config, "frame_width"), 3},
        .take.exact = true,
        .windows.length = length,
    };
    wf_lines of_short_clips = {0}; /* which the end of play, and the cut between the splits, make */
    wf_picture_set *set = wf_dataset_pictures(data);
    const bool ok = wf_pictures_load(set, &use, &of_short_clips, err);
    wf_lines_clear(&of_short_clips);
    return ok && check_length(set, WF_SPLIT_TRAIN, length, err) &&
           check_length(set, WF_SPLIT_EVAL, length, err);
}

wf_dataset *wf_world_data(const wf_config *config, const wf_rollouts *rollouts, wf_error *err)
{
    wf_dataset *data = wf_rollouts_dataset(rollouts, err);
    if (data && load(data, config, err))
        return data;
    wf_dataset_free(data);
    return NULL;
}

static bool ready(wf_dataset *data, const wf_recipe *recipe, const wf_config *config,
                  const wf_watcher *watcher, wf_error *err)
{
    (void)recipe;
    (void)watcher;
    return (wf_dataset_has_rollouts(data) ||
            wf_fail(err, "the run's recipe is damaged: it has no rollouts")) &&
           load(data, config, err);
}

static bool pack(const wf_dataset *data, const wf_recipe *recipe, const wf_config *config,
                 wf_bundle *tensors, wf_error *err)
{
    (void)recipe;
    (void)config;
    return wf_pictures_pack(wf_dataset_pictures(data), &(wf_take){0}, tensors, err);
}

static const wf_content rollouts_content = {
    .name = "clips", .suggest = suggest, .ready = ready, .pack = pack, .open = open_game};

const wf_family wf_world_family = {
    .name = "world",
    .settings = &wf_next_frame_settings,
    .more_settings = &wf_display_settings,
    .content = "clips",
    .own_content = &rollouts_content,
    .unit = "frames",
    .units_per_example = wf_next_frame_targets,
    .build = wf_next_frame_build,
    .summarize = wf_next_frame_summarize,
};

static const wf_preset tiny = {
    "world_tiny", "A small world model: it draws a game's next frame and reward from the action.",
    &wf_world_family,
    "frame_height=16, frame_width=16, num_actions=3, num_rewards=3, predicted_frames=8,"
    "position_signal=decoder, batch_size=16, optimizer=adam, clip_grad_norm=1, learning_rate=0.003,"
    "learning_rate_schedule=linear_warmup*linear_decay, train_steps=3000, warmup_steps=50,"
    "eval_every=500, eval_examples=128, checkpoint_every=1000"};

static void add_preset(void)
{
    wf_registry_add_all(wf_presets(), &tiny, 1, sizeof tiny);
}

void wf_world_register(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, add_preset);
}
