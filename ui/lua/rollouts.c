/* Rollouts. They count from 1, as positions do, and their epochs from 0. */
#include "ui/commands/rollouts.h"

#include <inttypes.h>

#include "ui/lua/games.h"
#include "ui/lua/modules.h"
#include "ui/lua/video.h"

static void check(lua_State *L, bool ok, const wf_error *err)
{
    if (!ok)
        wf_lua_raise(L, err);
}

wf_rollouts *wf_lua_check_rollouts(lua_State *L, int index)
{
    return *(wf_rollouts **)wf_lua_check(L, index, &wf_lua_rollouts_type);
}

wf_rollouts **wf_lua_new_rollouts(lua_State *L)
{
    return wf_lua_new(L, &wf_lua_rollouts_type);
}

/* The whole of the rollout whose number is the last argument. */
static wf_rollout_window check_whole(lua_State *L, const wf_rollouts *rollouts)
{
    wf_lua_check_at_most(L, 2);
    const int64_t number = wf_lua_check_integer(L, 2);
    const int64_t count = wf_rollouts_count(rollouts);
    if (number < 1 || number > count)
        wf_lua_fail(L, "there is no rollout %" PRId64 "; they are from 1 to %" PRId64, number,
                    count);
    return wf_rollouts_part(rollouts, number - 1, WF_ALL_ROLLOUTS);
}

static const wf_bundle *hold_tensors(lua_State *L, const wf_rollouts *rollouts,
                                     wf_rollout_window window)
{
    wf_bundle *tensors = wf_lua_hold_bundle(L);
    wf_error err = {0};
    check(L, wf_rollouts_tensors(rollouts, window, tensors, &err), &err);
    return tensors;
}

static int l_length(lua_State *L)
{
    lua_pushinteger(L, wf_rollouts_count(wf_lua_check_rollouts(L, 1)));
    return 1;
}

static int l_list(lua_State *L)
{
    const wf_rollouts *rollouts = wf_lua_check_rollouts(L, 1);
    wf_lua_check_at_most(L, 1);
    json_t **rows = wf_lua_hold_json(L);
    wf_text *text = wf_lua_hold_text(L);
    wf_error err = {0};
    *rows = wf_rollouts_list(rollouts, &err);
    check(L, *rows != NULL, &err);
    wf_rollouts_table(*rows, text);
    wf_lua_push_json(L, *rows);
    wf_lua_print_as(L, text);
    return 1;
}

static int l_tensors(lua_State *L)
{
    const wf_rollouts *rollouts = wf_lua_check_rollouts(L, 1);
    wf_lua_push_bundle(L, hold_tensors(L, rollouts, check_whole(L, rollouts)));
    return 1;
}

/* The game that can draw them, if it is loaded. */
static const wf_game *find_game(const wf_game_traits *traits)
{
    wf_error ignored;
    const wf_game *game = wf_game_find(traits->name, &ignored);
    return game && wf_game_traits_check_alike(&game->traits, traits, &ignored) ? game : NULL;
}

static int l_clip(lua_State *L)
{
    const wf_rollouts *rollouts = wf_lua_check_rollouts(L, 1);
    const wf_game_traits *traits = wf_rollouts_traits(rollouts);
    const wf_rollout_window window = check_whole(L, rollouts);
    const wf_tensor *frames = wf_bundle_get(hold_tensors(L, rollouts, window), "frames");
    wf_tensor **pixels = wf_lua_hold_tensor(L);
    wf_error err = {0};
    *pixels =
        wf_observations_draw(traits, find_game(traits), wf_tensor_data(frames), window.count, &err);
    check(L, *pixels != NULL, &err);
    wf_lua_push_clip(L, *pixels, traits->fps > 0 ? traits->fps : 1);
    return 1;
}

static int l_random_start(lua_State *L)
{
    const wf_rollouts *rollouts = wf_lua_check_rollouts(L, 1);
    const int64_t length = wf_lua_check_integer(L, 2);
    wf_rollout_choice choice = WF_ALL_ROLLOUTS;
    const char *split = NULL;
    int64_t seed = 1;
    const wf_lua_option options[] = {
        {"split", WF_LUA_STRING, &split},
        {"epoch", WF_LUA_WHOLE, &choice.epoch},
        {"seed", WF_LUA_WHOLE, &seed},
    };
    wf_lua_read_options(L, 3, options, WF_COUNT(options));
    wf_error err = {0};
    check(L, !split || wf_split_parse(split, &choice.split, &err), &err);
    if (choice.split == WF_SPLIT_TEST)
        wf_lua_fail(L, "rollouts have no test split; choose train or val");
    if (choice.epoch >= wf_rollouts_epochs(rollouts))
        wf_lua_fail(L, "there is no epoch %" PRId64 "; they are from 0 to %" PRId64, choice.epoch,
                    wf_rollouts_epochs(rollouts) - 1);
    wf_random random = wf_random_start((wf_key){(uint64_t)seed}, wf_random_site("random_start"), 0);
    wf_rollout_window window;
    check(L, wf_rollouts_draw(rollouts, choice, length, false, &random, &window, &err), &err);
    wf_lua_push_bundle(L, hold_tensors(L, rollouts, window));
    return 1;
}

static int l_store(lua_State *L)
{
    const wf_rollouts *rollouts = wf_lua_check_rollouts(L, 1);
    wf_lua_check_at_most(L, 2);
    const char *name = lua_isnoneornil(L, 2) ? NULL : wf_lua_check_string(L, 2);
    int64_t id = 0;
    wf_error err = {0};
    check(L, wf_session_store_rollouts(wf_lua_session(L), rollouts, name, &id, &err), &err);
    wf_lua_push_run(L, id);
    return 1;
}

static int l_of_run(lua_State *L)
{
    const int64_t id = wf_lua_check_run(L, 1);
    wf_lua_check_at_most(L, 1);
    wf_rollouts **rollouts = wf_lua_new_rollouts(L);
    wf_error err = {0};
    *rollouts = wf_session_rollouts(wf_lua_session(L), id, &err);
    check(L, *rollouts != NULL, &err);
    wf_lua_charge(L, wf_rollouts_bytes(*rollouts));
    return 1;
}

static void release(void *object)
{
    wf_rollouts_unref(*(wf_rollouts **)object);
}

static void describe(lua_State *L, void *object, wf_text *text)
{
    wf_error err = {0};
    check(L, wf_rollouts_describe(*(wf_rollouts **)object, text, &err), &err);
}

const wf_lua_type wf_lua_rollouts_type = {"rollouts", sizeof(wf_rollouts *), release, describe};

#define PLAYED "local rollouts = collect(environment('catch'), player('random'), {steps = 126})\n"

static const wf_lua_function methods[] = {
    {"__len", l_length, "#rollouts", "How many there are.", PLAYED "print(#rollouts)"},
    {"list", l_list, "rollouts:list()",
     "For each its epoch, steps, score, clipped_score, whether it finished, and its split.",
     PLAYED "print(rollouts:list())"},
    {"tensors", l_tensors, "rollouts:tensors(number)",
     "The frames, actions, rewards, raw_rewards and done flags of one, over `time`. A reward "
     "comes with the frame that it was got on arriving at, and an action with the one it left.",
     PLAYED "print(rollouts:tensors(1).rewards:sum())"},
    {"clip", l_clip, "rollouts:clip(number)", "One as a clip, to show or to write.",
     PLAYED "print(rollouts:clip(2))"},
    {"random_start", l_random_start, "rollouts:random_start(length, {split, epoch, seed})",
     "The tensors of `length` records in a row: a uniform choice among the rollouts that are long "
     "enough, and then of a window in it.",
     PLAYED "print(rollouts:random_start(4, {split = 'val', seed = 2}).actions)"},
    {"store", l_store, "rollouts:store(name)",
     "Keeps them in the store as a run of their own, and gives that run.",
     PLAYED "print(rollouts:store('random play'))"},
};

static const wf_lua_function run_methods[] = {
    {"rollouts", l_of_run, "run:rollouts()",
     "The recorded play that a run holds: all that an agent has collected, what a world model "
     "learnt from, or what was stored.",
     PLAYED "print(rollouts:store():rollouts())"},
};

void wf_lua_open_rollouts(lua_State *L)
{
    wf_lua_add_methods(L, &wf_lua_rollouts_type, methods, WF_COUNT(methods));
    wf_lua_add_methods(L, &wf_lua_run_type, run_methods, WF_COUNT(run_methods));
}
