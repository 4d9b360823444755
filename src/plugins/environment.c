/* A plugin's environment as a wf_game. */
#include <limits.h>

#include "src/agents/game.h"
#include "src/base/names.h"
#include "src/data/dataset.h"
#include "src/plugins/adapter.h"

enum { LONGEST_SIDE = 1 << 16 };

static const weft_environment *rules_of(const wf_game *game)
{
    return game->context;
}

static void reset(const wf_game *game, void *state, wf_random *random)
{
    wf_lent_random lent = wf_lend_random(random);
    rules_of(game)->reset(state, &lent.face);
}

static wf_game_turn step(const wf_game *game, void *state, int32_t action, wf_random *random)
{
    wf_lent_random lent = wf_lend_random(random);
    weft_outcome outcome = {sizeof outcome};
    rules_of(game)->step(state, action, &lent.face, &outcome);
    return (wf_game_turn){outcome.reward, outcome.done != 0};
}

static void observe(const wf_game *game, const void *state, void *observation)
{
    rules_of(game)->observe(state, observation);
}

static void find_legal(const wf_game *game, const void *observation, bool *legal)
{
    uint8_t flags[WF_MAX_ACTIONS];
    memset(flags, 0, (size_t)game->traits.actions);
    rules_of(game)->legal(observation, flags);
    for (int i = 0; i < game->traits.actions; i++)
        legal[i] = flags[i] != 0;
}

static void draw(const wf_game *game, const void *observation, uint8_t *pixels)
{
    rules_of(game)->draw(observation, pixels);
}

static void write_text(const wf_game *game, const void *observation, char *text, int64_t size)
{
    memset(text, 0, (size_t)size);
    rules_of(game)->write(observation, text, (size_t)size);
    text[size - 1] = '\0';
}

static bool is_key(const char *key)
{
    static const char *const named[] = {"left", "right", "up", "down", "space"};
    for (int i = 0; i < WF_COUNT(named); i++)
        if (wf_same(key, named[i]))
            return true;
    return strlen(key) == 1 && strchr("abcdefghijklmnopqrstuvwxyz0123456789", key[0]);
}

/* Otherwise nobody could press it. */
static bool check_key(const weft_environment *given, int action, wf_error *err)
{
    const char *key = given->keys[action];
    if (!key)
        return wf_fail(err, "it has fewer keys than actions; give \"\" for one that has none");
    if (!key[0])
        return true;
    if (!wf_check_plugin_line(key, "key for an action", err))
        return false;
    for (int i = 0; i < action; i++)
        if (wf_same(given->keys[i], key))
            return wf_fail(err, "two of its actions have the key '%s'", key);
    return is_key(key) || wf_fail(err,
                                  "it has the key '%.20s', but a key is a lower-case letter, a "
                                  "digit, left, right, up, down, space, or \"\" for none",
                                  key);
}

static bool read_actions(const weft_environment *given, wf_game_traits *traits, wf_error *err)
{
    int count = 0;
    for (; given->actions && count <= WF_MAX_ACTIONS && given->actions[count]; count++)
        if (!wf_check_plugin_line(given->actions[count], "name for an action", err) ||
            (given->keys && !check_key(given, count, err)))
            return false;
    traits->actions = count;
    traits->action_names = given->actions;
    traits->action_keys = given->keys;
    return wf_check_plugin_range("number of actions", count, 1, WF_MAX_ACTIONS, err);
}

static bool read_observation(const weft_environment *given, wf_game_traits *traits, wf_error *err)
{
    const int rank = given->channels != 0 ? 3 : given->width != 0 ? 2 : 1;
    static const char *const members[] = {"height", "width", "channels"};
    static const char *const dims[][3] = {
        {"feature"}, {"row", "column"}, {"height", "width", "channel"}};
    const int64_t sizes[] = {given->height, given->width, given->channels};
    traits->shape.rank = rank;
    for (int i = 0; i < rank; i++) {
        if (!wf_check_plugin_range(members[i], sizes[i], 1, LONGEST_SIDE, err))
            return false;
        traits->shape.dims[i] = (wf_dim){dims[rank - 1][i], sizes[i]};
    }
    return wf_plugin_dtype(given->type, &traits->dtype, err);
}

static bool check_rewards(const weft_environment *given, wf_error *err)
{
    return wf_check_plugin_range("lowest_reward", given->lowest_reward, INT_MIN, 0, err) &&
           wf_check_plugin_range("highest_reward", given->highest_reward, 0, INT_MAX, err);
}

bool wf_adapt_environment(wf_plugin *plugin, const weft_environment *given, wf_error *err)
{
    wf_game *game = wf_arena_alloc(&plugin->memory, 1, sizeof *game, err);
    if (!game || !check_rewards(given, err))
        return false;
    *game = (wf_game){
        .traits.name = given->name,
        .traits.has_noop = given->has_noop != 0,
        .traits.lowest_reward = (int)given->lowest_reward,
        .traits.highest_reward = (int)given->highest_reward,
        .traits.stack = given->stack,
        .traits.fps = given->fps,
        .help = given->help,
        .state_size = (int64_t)given->state_size,
        .context = given,
        .reset = given->reset ? reset : NULL,
        .step = given->step ? step : NULL,
        .observe = given->observe ? observe : NULL,
        .legal = given->legal ? find_legal : NULL,
        .draw = given->draw ? draw : NULL,
        .picture_height = given->picture_height,
        .picture_width = given->picture_width,
        .write = given->write ? write_text : NULL,
    };
    /* --data names both games and data sets. */
    return read_actions(given, &game->traits, err) && read_observation(given, &game->traits, err) &&
           wf_game_check(game, err) &&
           wf_plugin_check_free(plugin, wf_data_kinds(), given->name, err) &&
           wf_plugin_list_row(plugin, wf_games(), game, given->help, err);
}
