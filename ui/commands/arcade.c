#include "ui/commands/arcade.h"

#include <math.h>

#include "src/base/memory.h"

#define LEAST_SPEED (1.0 / 16)
#define MOST_SPEED 16.0
#define WATCHED_MOVES 1.5 /* a second, in a game that would wait for each */

/* Keys */

wf_phrase wf_action_key(const wf_game_traits *traits, int32_t action)
{
    static const char spare[] = "123456789abcdefghijklmno";
    if (traits->action_keys)
        return wf_format("%s", traits->action_keys[action]);
    const int place = action - (traits->has_noop && traits->fps > 0);
    return place >= 0 && place < (int)strlen(spare) ? wf_format("%c", spare[place])
                                                    : (wf_phrase){0};
}

wf_phrase wf_action_text(const wf_game_traits *traits, int32_t action)
{
    return traits->action_names ? wf_format("%s", traits->action_names[action])
                                : wf_format("action %d", action);
}

int32_t wf_action_of_key(const wf_game_traits *traits, const char *key)
{
    for (int32_t action = 0; *key && action < traits->actions; action++)
        if (wf_same(wf_action_key(traits, action).text, key))
            return action;
    return WF_NO_ACTION;
}

int64_t wf_board_columns(const wf_game_traits *traits)
{
    const wf_shape *shape = &traits->shape;
    return shape->rank == 2 && wf_shape_count(shape) == traits->actions ? shape->dims[1].size : 0;
}

/* The games */

static const wf_game_traits *traits_of(const wf_arcade *a)
{
    return wf_env_traits(a->games[0]);
}

/* A simulated game beside a real one begins where that does. */
static bool begin(wf_arcade *a, wf_error *err)
{
    a->begun = a->options.player || traits_of(a)->fps == 0;
    a->paused = false;
    a->due = NAN;
    a->tap_count = 0;
    a->last_action = WF_NO_ACTION;
    if (a->options.player)
        wf_player_forget(a->options.player);
    return !a->games[1] || wf_env_copy(a->games[0], 0, a->games[1], 0, a->options.key, err);
}

static bool open_real(wf_arcade *a, const wf_env_options *options, wf_error *err)
{
    if (wf_env_game(a->games[0]))
        return wf_fail_as(err, WF_BAD_USAGE,
                          "beside sets the real game beside a simulated one, but this one is real; "
                          "play a world model's");
    const wf_game *game = wf_game_find(traits_of(a)->name, err);
    if (game && wf_game_traits_check_alike(traits_of(a), &game->traits, err))
        a->games[1] = wf_env_real(game, options, err);
    return a->games[1] != NULL;
}

bool wf_arcade_open(wf_arcade *a, const wf_arcade_options *options, wf_error *err)
{
    *a = (wf_arcade){*options, .speed = options->speed, .best = -INFINITY};
    if (!(a->speed >= LEAST_SPEED && a->speed <= MOST_SPEED))
        return wf_fail_as(err, WF_BAD_USAGE, "speed is %g, but must be from %g to %g", a->speed,
                          LEAST_SPEED, MOST_SPEED);
    wf_env_options single = *wf_env_settings(options->env);
    single.games = 1;
    single.step_limit = options->has_step_limit ? options->step_limit : single.step_limit;
    a->games[0] = wf_env_like(options->env, &single, err);
    return a->games[0] && (!options->beside || open_real(a, &single, err)) &&
           (!options->player || wf_player_check(options->player, a->games[0], err)) &&
           begin(a, err);
}

void wf_arcade_clear(wf_arcade *a)
{
    for (int i = 0; i < WF_SCENE_SCREENS; i++) {
        wf_env_free(a->games[i]);
        wf_tensor_unref(a->pictures[i]);
    }
    *a = (wf_arcade){0};
}

bool wf_arcade_is_over(const wf_arcade *a)
{
    for (int i = 0; i < WF_SCENE_SCREENS && a->games[i]; i++)
        if (wf_env_look(a->games[i])->status[0] != WF_GAME_PLAYING)
            return true;
    return false;
}

bool wf_arcade_allows(const wf_arcade *a, int32_t action)
{
    const bool *legal = wf_env_look(a->games[0])->legal;
    return !legal || legal[action];
}

static bool ask_player(wf_arcade *a, int32_t *action, wf_error *err)
{
    const wf_arcade_options *options = &a->options;
    const wf_turn turn =
        wf_turn_of(a->games[0], wf_key_fold(options->key, a->moves), options->temperature);
    const wf_choices *choices = wf_player_act(options->player, &turn, err);
    *action = choices ? choices->actions[0] : WF_NO_ACTION;
    return choices != NULL;
}

bool wf_arcade_step(wf_arcade *a, int32_t action, wf_error *err)
{
    if (action == WF_NO_ACTION && !ask_player(a, &action, err))
        return false;
    for (int i = 0; i < WF_SCENE_SCREENS && a->games[i]; i++) {
        if (!wf_env_step(a->games[i], &action, err))
            return false;
        a->scores[i] = wf_env_look(a->games[i])->raw_scores[0];
    }
    a->moves++;
    a->last_action = action;
    a->steps = wf_env_look(a->games[0])->steps[0];
    a->finished = wf_arcade_is_over(a);
    a->episodes += a->finished;
    a->best = a->finished ? fmax(a->best, a->scores[0]) : a->best;
    return true;
}

bool wf_arcade_restart(wf_arcade *a, wf_error *err)
{
    return wf_env_reset(a->games[a->games[1] != NULL], NULL, 0, err) && begin(a, err);
}

/* The clock */

/* Steps a second; 0 if it waits for each move. */
static double rate_of(const wf_arcade *a)
{
    const double own = traits_of(a)->fps;
    return a->speed * (own == 0 && a->options.player ? WATCHED_MOVES : own);
}

double wf_arcade_rest(const wf_arcade *a, double now)
{
    if (!a->begun || a->paused || rate_of(a) == 0 || wf_arcade_is_over(a))
        return INFINITY;
    return isnan(a->due) ? 0 : fmax(a->due - now, 0);
}

/* Each press counts for one step, however brief it was. After those, the key that went down last
 * repeats for as long as it is held. With no key, a game that cannot idle goes on as it was. */
static int32_t action_of_keys(wf_arcade *a)
{
    if (a->tap_count > 0) {
        const int32_t first = a->taps[0];
        memmove(a->taps, a->taps + 1, (size_t)--a->tap_count * sizeof *a->taps);
        return first;
    }
    if (a->held_count > 0)
        return a->held[a->held_count - 1];
    return traits_of(a)->has_noop || a->last_action == WF_NO_ACTION ? 0 : a->last_action;
}

bool wf_arcade_advance(wf_arcade *a, double now, wf_error *err)
{
    if (wf_arcade_rest(a, now) > 0)
        return true;
    const double period = 1 / rate_of(a);
    const bool starting = isnan(a->due);
    a->due = starting || now - a->due > period / 2 ? now + period : a->due + period;
    return starting || wf_arcade_step(a, a->options.player ? WF_NO_ACTION : action_of_keys(a), err);
}

/* Input */

static void release(wf_arcade *a, int32_t action)
{
    int kept = 0;
    for (int i = 0; i < a->held_count; i++)
        if (a->held[i] != action)
            a->held[kept++] = a->held[i];
    a->held_count = kept;
}

/* In a game that runs by the clock, the first key is answered at once. */
static bool choose(wf_arcade *a, int32_t action, double now, wf_error *err)
{
    if (wf_arcade_is_over(a) || !wf_arcade_allows(a, action))
        return true;
    if (rate_of(a) == 0)
        return wf_arcade_step(a, action, err);
    if (!a->begun || a->paused)
        a->due = now;
    a->begun = true;
    a->paused = false;
    if (a->tap_count < WF_MOST_TAPS)
        a->taps[a->tap_count++] = action;
    return true;
}

static void toggle_pause(wf_arcade *a)
{
    a->paused = a->begun && !a->paused && rate_of(a) > 0 && !wf_arcade_is_over(a);
    a->begun = true;
    a->due = NAN;
}

static void hasten(wf_arcade *a, double factor)
{
    a->speed = fmin(fmax(a->speed * factor, LEAST_SPEED), MOST_SPEED);
    a->due = NAN;
}

static bool control(wf_arcade *a, const char *key, wf_error *err)
{
    const bool space = wf_same(key, "space");
    if (wf_same(key, "r") || (space && wf_arcade_is_over(a)))
        return wf_arcade_restart(a, err);
    if (space || wf_same(key, "p"))
        toggle_pause(a);
    else if (wf_same(key, "[") || wf_same(key, "]"))
        hasten(a, wf_same(key, "]") ? 2 : 0.5);
    a->ended |= wf_same(key, "q") || wf_same(key, "escape");
    return true;
}

/* A game's own keys come before the controls, until it is over. */
static bool press(wf_arcade *a, const char *key, double now, wf_error *err)
{
    const int32_t action = wf_action_of_key(traits_of(a), key);
    if (action == WF_NO_ACTION || a->options.player || wf_arcade_is_over(a) ||
        wf_same(key, "escape"))
        return control(a, key, err);
    release(a, action);
    if (a->held_count < WF_MOST_KEYS_HELD && rate_of(a) > 0)
        a->held[a->held_count++] = action;
    return choose(a, action, now, err);
}

static int64_t place_at(double share, int64_t places)
{
    return (int64_t)fmin(fmax(share * (double)places, 0), (double)places - 1);
}

static bool click(wf_arcade *a, const wf_game_input *input, double now, wf_error *err)
{
    const int64_t columns = wf_board_columns(traits_of(a));
    if (wf_arcade_is_over(a))
        return wf_arcade_restart(a, err);
    if (columns == 0 || a->options.player)
        return true;
    const int64_t row = place_at(input->down, traits_of(a)->actions / columns);
    return choose(a, (int32_t)(row * columns + place_at(input->across, columns)), now, err);
}

bool wf_arcade_take(wf_arcade *a, const wf_game_input *input, double now, wf_error *err)
{
    if (input->kind == WF_INPUT_PRESS)
        return press(a, input->key, now, err);
    if (input->kind == WF_INPUT_CLICK)
        return click(a, input, now, err);
    if (input->kind == WF_INPUT_RELEASE)
        release(a, wf_action_of_key(traits_of(a), input->key));
    if (input->kind == WF_INPUT_AWAY && !a->options.player) {
        a->held_count = 0;
        a->paused |= isfinite(wf_arcade_rest(a, now));
    }
    return true;
}
