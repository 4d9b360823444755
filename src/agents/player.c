#include "src/agents/player.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/base/names.h"

struct wf_player {
    const wf_player_kind *kind;
    void *context;
    wf_game_traits traits;
    int64_t stack;
    bool tempered;
    wf_choices choices;
    int64_t capacity; /* the games that those have room for */
    wf_arena memory;
};

/* Turns */

wf_turn wf_turn_of(const wf_env *env, wf_key key, double temperature)
{
    const wf_env_view *view = wf_env_look(env);
    return (wf_turn){
        .games = view->games,
        .stack = view->stack,
        .stacks = view->stacks,
        .legal = view->legal,
        .status = view->status,
        .env = env,
        .temperature = temperature,
        .key = key,
        .first_game = wf_env_settings(env)->first_game,
    };
}

wf_key wf_turn_key(const wf_turn *turn, int64_t game)
{
    return turn->keys ? turn->keys[game]
                      : wf_key_fold(turn->key, (uint64_t)(turn->first_game + game));
}

bool wf_turn_is_playing(const wf_turn *turn, int64_t game)
{
    return !turn->status || turn->status[game] == WF_GAME_PLAYING;
}

bool wf_turn_allows(const wf_turn *turn, int actions, int64_t game, int action)
{
    return !turn->legal || turn->legal[game * actions + action];
}

/* Players */

wf_player *wf_player_new(const wf_player_kind *kind, void *context, wf_player_needs needs,
                         wf_error *err)
{
    wf_player *player = wf_alloc_array(1, sizeof *player, err);
    if (player)
        *player = (wf_player){kind, context, *needs.traits, needs.stack, needs.tempered};
    else if (kind->free)
        kind->free(context);
    return player;
}

void wf_player_free(wf_player *player)
{
    if (!player)
        return;
    if (player->kind->free)
        player->kind->free(player->context);
    wf_arena_clear(&player->memory);
    free(player);
}

void *wf_player_context(const wf_player *player, const wf_player_kind *kind)
{
    return player->kind == kind ? player->context : NULL;
}

const wf_game_traits *wf_player_traits(const wf_player *player)
{
    return &player->traits;
}

bool wf_player_is_tempered(const wf_player *player)
{
    return player->tempered;
}

void wf_player_forget(wf_player *player)
{
    if (player->kind->forget)
        player->kind->forget(player->context);
}

static bool check_stack(const wf_player *player, int64_t stack, wf_error *err)
{
    return player->stack == 0 || player->stack == stack ||
           wf_fail(err,
                   "the %s is shown %" PRId64 " frames at a time, but needs %" PRId64
                   "; give the environment a stack of %" PRId64,
                   player->kind->name, stack, player->stack, player->stack);
}

bool wf_player_check(const wf_player *player, const wf_env *env, wf_error *err)
{
    if (wf_game_traits_check_alike(&player->traits, wf_env_traits(env), err))
        return check_stack(player, wf_env_settings(env)->stack, err);
    wf_error_prefix(err, "the player is one of %s", player->traits.name);
    return false;
}

static bool make_room(wf_player *player, int64_t games, wf_error *err)
{
    if (games <= player->capacity && player->choices.actions)
        return true;
    wf_arena *memory = &player->memory;
    wf_arena_clear(memory);
    wf_choices *c = &player->choices;
    c->actions = wf_arena_alloc(memory, games, sizeof *c->actions, err);
    c->values = wf_arena_alloc(memory, games, sizeof *c->values, err);
    c->probabilities = wf_arena_alloc(memory, games * player->traits.actions, sizeof(float), err);
    c->imagined = wf_arena_alloc(memory, games, sizeof *c->imagined, err);
    const bool ok = c->actions && c->values && c->probabilities && c->imagined;
    player->capacity = ok ? games : -1;
    return ok;
}

static bool check_moves(const wf_turn *turn, int actions, wf_error *err)
{
    for (int64_t game = 0; turn->legal && game < turn->games; game++)
        if (wf_turn_is_playing(turn, game) &&
            !memchr(turn->legal + game * actions, true, (size_t)actions))
            return wf_fail(err, "a game has no legal move, though it has not ended");
    return true;
}

const wf_choices *wf_player_act(wf_player *player, const wf_turn *turn, wf_error *err)
{
    const int actions = player->traits.actions;
    if (!(turn->temperature >= 0) || isinf(turn->temperature)) {
        wf_error_set(err, WF_FAILED, "the temperature is %g, but must be a number from 0",
                     turn->temperature);
        return NULL;
    }
    if (!check_stack(player, turn->stack, err) || !check_moves(turn, actions, err) ||
        !make_room(player, turn->games, err))
        return NULL;
    wf_choices *choices = &player->choices;
    for (int64_t game = 0; game < turn->games; game++) {
        choices->actions[game] = WF_NO_ACTION;
        choices->values[game] = 0;
        choices->imagined[game] = (wf_imagined){0};
    }
    memset(choices->probabilities, 0, (size_t)(turn->games * actions) * sizeof(float));
    return player->kind->act(player->context, turn, choices, err) ? choices : NULL;
}

/* Drawing actions */

/* Rounding may leave the sum short of 1, and the last possible action then has what is left. */
static int32_t draw(const float *probabilities, int actions, wf_key key)
{
    wf_random random = wf_random_start(key, wf_random_site("player/action"), 0);
    double left = wf_random_uniform(&random);
    int32_t drawn = 0;
    for (int32_t a = 0; a < actions && left > 0; a++) {
        drawn = probabilities[a] > 0 ? a : drawn;
        left -= probabilities[a];
    }
    return drawn;
}

static void soften(const wf_turn *turn, int64_t game, int actions, const float *logits,
                   float *probabilities)
{
    int best = -1;
    for (int a = 0; a < actions; a++)
        if (wf_turn_allows(turn, actions, game, a) && (best < 0 || logits[a] > logits[best]))
            best = a;
    double total = 0;
    for (int a = 0; a < actions; a++) {
        if (turn->temperature == 0 || !wf_turn_allows(turn, actions, game, a))
            probabilities[a] = a == best ? 1 : 0;
        else
            probabilities[a] = (float)exp(((double)logits[a] - logits[best]) / turn->temperature);
        total += probabilities[a];
    }
    for (int a = 0; a < actions; a++)
        probabilities[a] = (float)(probabilities[a] / total);
}

bool wf_choose_by_logits(const wf_turn *turn, int actions, const float *logits, const float *values,
                         wf_choices *choices, wf_error *err)
{
    for (int64_t game = 0; game < turn->games; game++) {
        if (!wf_turn_is_playing(turn, game))
            continue;
        const float *own = logits + game * actions;
        for (int a = 0; a < actions; a++)
            if (!isfinite(own[a]))
                return wf_fail(err,
                               "the policy gives a logit of %g, so its training has diverged; "
                               "train it again with a lower learning_rate",
                               own[a]);
        float *probabilities = choices->probabilities + game * actions;
        soften(turn, game, actions, own, probabilities);
        choices->actions[game] = draw(probabilities, actions, wf_turn_key(turn, game));
        choices->values[game] = values[game];
    }
    return true;
}

/* The random player, whose context is itself. */

static bool act_at_random(void *context, const wf_turn *turn, wf_choices *choices, wf_error *err)
{
    (void)err;
    const int actions = wf_player_traits(context)->actions;
    for (int64_t game = 0; game < turn->games; game++) {
        if (!wf_turn_is_playing(turn, game))
            continue;
        int legal = 0;
        for (int a = 0; a < actions; a++)
            legal += wf_turn_allows(turn, actions, game, a);
        float *probabilities = choices->probabilities + game * actions;
        for (int a = 0; a < actions; a++)
            probabilities[a] = wf_turn_allows(turn, actions, game, a) ? 1 / (float)legal : 0;
        choices->actions[game] = draw(probabilities, actions, wf_turn_key(turn, game));
    }
    return true;
}

wf_player *wf_player_random(const wf_game_traits *traits, wf_error *err)
{
    static const wf_player_kind kind = {"random", act_at_random};
    wf_player *player = wf_player_new(&kind, NULL, (wf_player_needs){traits}, err);
    if (player)
        player->context = player;
    return player;
}
