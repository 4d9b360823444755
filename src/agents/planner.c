/* A model is fastest on many games at once. So the inner environment holds several batches side by
 * side, of one outer game or of several, and each of its games is called a lane. A lane's chance
 * follows from its outer game's key and its rollout's number, and returns are added up in the order
 * of the rollouts, so the packing changes nothing. */
#include "src/agents/planner.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "src/base/memory.h"
#include "src/base/names.h"
#include "src/base/system.h"
#include "src/run/run.h"

enum { MOST_LANES = 4096, MOST_STACK_BYTES = 8 << 20 }; /* unless one batch takes more */

/* One batch of an outer game's rollouts. */
typedef struct {
    int64_t game;
    int64_t number;
} batch;

typedef struct {
    wf_env *env;
    int64_t room; /* in batches */
    int64_t used;
    batch *batches;
    /* The rest are by lane. */
    wf_key *keys;
    wf_key *turn_keys;
    uint8_t *status; /* of one that is not used, WF_GAME_OVER */
    bool *legal;     /* [lane, action]: the outer game's moves */
    int32_t *first_actions;
    double *returns;
    wf_arena memory;
} lanes;

/* What a turn finds out. */
typedef struct {
    double *scores;  /* [game, action]: at first the sums of returns */
    int64_t *tries;  /* [game, action] */
    uint8_t *frames; /* [imagined game, step, observation] */
    float *rewards;  /* [imagined game, step] */
    wf_arena memory;
} findings;

typedef struct {
    wf_planning planning;
    wf_player *rollout_player;
    int actions;
    int64_t frame_bytes;
    lanes inner;
    findings found;
    WF_LIST(int64_t) turns;  /* [game]: how many it has had */
    WF_LIST(double) history; /* [game, window]: a ring of their best mean returns */
} planner;

/* Making room */

static bool allocate_lanes(lanes *l, int64_t count, int actions, wf_error *err)
{
    wf_arena *memory = &l->memory;
    wf_arena_clear(memory);
    l->batches = wf_arena_alloc(memory, count, sizeof *l->batches, err);
    l->keys = wf_arena_alloc(memory, count, sizeof *l->keys, err);
    l->turn_keys = wf_arena_alloc(memory, count, sizeof *l->turn_keys, err);
    l->status = wf_arena_alloc(memory, count, sizeof *l->status, err);
    l->legal = wf_arena_alloc(memory, count * actions, sizeof *l->legal, err);
    l->first_actions = wf_arena_alloc(memory, count, sizeof *l->first_actions, err);
    l->returns = wf_arena_alloc(memory, count, sizeof *l->returns, err);
    return l->batches && l->keys && l->turn_keys && l->status && l->legal && l->first_actions &&
           l->returns;
}

static int64_t batches_of_a_game(const planner *p)
{
    return p->planning.num_rollouts / p->planning.batch_size;
}

static bool make_lanes(planner *p, const wf_turn *turn, wf_error *err)
{
    lanes *l = &p->inner;
    const int64_t size = p->planning.batch_size;
    const int64_t most = wf_min_i64(MOST_LANES, MOST_STACK_BYTES / (turn->stack * p->frame_bytes));
    const int64_t room = wf_max_i64(wf_min_i64(turn->games * batches_of_a_game(p), most / size), 1);
    l->used = 0;
    if (room <= l->room)
        return true;
    const wf_env_options options = {.games = room * size, .stack = turn->stack};
    wf_env *larger = wf_env_like(l->env, &options, err);
    if (!larger)
        return false;
    wf_env_free(l->env);
    l->env = larger;
    l->room = allocate_lanes(l, options.games, p->actions, err) ? room : 0;
    return l->room > 0;
}

static bool make_findings(planner *p, const wf_turn *turn, wf_error *err)
{
    findings *f = &p->found;
    const int64_t steps = wf_min_i64(turn->imagined, turn->games) * (p->planning.horizon + 1);
    wf_arena_clear(&f->memory);
    f->scores = wf_arena_alloc(&f->memory, turn->games * p->actions, sizeof *f->scores, err);
    f->tries = wf_arena_alloc(&f->memory, turn->games * p->actions, sizeof *f->tries, err);
    f->frames = wf_arena_alloc(&f->memory, steps, (size_t)p->frame_bytes, err);
    f->rewards = wf_arena_alloc(&f->memory, steps, sizeof *f->rewards, err);
    return f->scores && f->tries && f->frames && f->rewards &&
           wf_reserve(&p->turns.items, &p->turns.capacity, turn->games, sizeof(int64_t), err) &&
           wf_reserve(&p->history.items, &p->history.capacity, turn->games * p->planning.window,
                      sizeof(double), err);
}

/* Rollouts */

static int64_t lane_count(const planner *p)
{
    return p->inner.room * p->planning.batch_size;
}

static bool start_lane(planner *p, const wf_turn *turn, int64_t lane, wf_error *err)
{
    lanes *l = &p->inner;
    const int64_t size = p->planning.batch_size;
    l->returns[lane] = 0;
    l->first_actions[lane] = WF_NO_ACTION;
    l->status[lane] = lane / size < l->used ? WF_GAME_PLAYING : WF_GAME_OVER;
    if (l->status[lane] != WF_GAME_PLAYING)
        return true;
    const batch b = l->batches[lane / size];
    const int64_t rollout = b.number * size + lane % size;
    l->keys[lane] = wf_key_fold(wf_turn_key(turn, b.game), (uint64_t)rollout);
    for (int a = 0; a < p->actions; a++)
        l->legal[lane * p->actions + a] = wf_turn_allows(turn, p->actions, b.game, a);
    if (wf_env_game(l->env))
        return wf_env_copy(l->env, lane, turn->env, b.game, l->keys[lane], err);
    const uint8_t *stacks = turn->stacks;
    return wf_env_start(l->env, lane, stacks + b.game * turn->stack * p->frame_bytes, err);
}

/* A model knows of no illegal moves, but at the first step the outer game does. */
static const wf_choices *ask_rollout_player(planner *p, const wf_turn *outer, int64_t step,
                                            wf_error *err)
{
    lanes *l = &p->inner;
    for (int64_t lane = 0; lane < lane_count(p); lane++)
        if (l->status[lane] == WF_GAME_PLAYING)
            l->turn_keys[lane] = wf_key_fold(l->keys[lane], (uint64_t)step);
    wf_turn turn = wf_turn_of(l->env, outer->key, outer->temperature);
    turn.status = l->status;
    turn.keys = l->turn_keys;
    if (step == 0)
        turn.legal = l->legal;
    return wf_player_act(p->rollout_player, &turn, err);
}

/* Rollout i of a batch takes move floor(i * moves / size) of those that are legal. */
static void spread_actions(const bool *legal, int actions, int64_t size, int32_t *first_actions)
{
    int32_t moves[WF_MAX_ACTIONS] = {0};
    int64_t count = 0;
    for (int32_t a = 0; a < actions; a++)
        if (legal[a])
            moves[count++] = a;
    for (int64_t i = 0; i < size; i++)
        first_actions[i] = moves[i * count / size];
}

static int compare_actions(const void *a, const void *b)
{
    return *(const int32_t *)a - *(const int32_t *)b;
}

static bool choose_first_actions(planner *p, const wf_turn *turn, wf_error *err)
{
    lanes *l = &p->inner;
    const int64_t size = p->planning.batch_size;
    if (p->planning.uniform_first_action) {
        for (int64_t lane = 0; lane < l->used * size; lane += size)
            spread_actions(l->legal + lane * p->actions, p->actions, size, l->first_actions + lane);
        return true;
    }
    const wf_choices *chosen = ask_rollout_player(p, turn, 0, err);
    if (!chosen)
        return false;
    memcpy(l->first_actions, chosen->actions, (size_t)lane_count(p) * sizeof(int32_t));
    for (int64_t lane = 0; lane < l->used * size; lane += size)
        qsort(l->first_actions + lane, (size_t)size, sizeof(int32_t), compare_actions);
    return true;
}

/* Of the lanes that have just taken a step, before their status is brought up to date. */
static void keep_imagined(planner *p, const wf_turn *turn, wf_choices *choices)
{
    const lanes *l = &p->inner;
    for (int64_t i = 0; i < l->used; i++) {
        const batch b = l->batches[i];
        const int64_t lane = i * p->planning.batch_size;
        if (b.number > 0 || b.game >= turn->imagined || l->status[lane] != WF_GAME_PLAYING)
            continue;
        uint8_t *frames = p->found.frames + b.game * (p->planning.horizon + 1) * p->frame_bytes;
        float *rewards = p->found.rewards + b.game * (p->planning.horizon + 1);
        const int64_t step = choices->imagined[b.game].steps;
        memcpy(frames + step * p->frame_bytes, wf_env_frame(l->env, lane), (size_t)p->frame_bytes);
        rewards[step] = wf_env_look(l->env)->rewards[lane];
        choices->imagined[b.game] = (wf_imagined){step + 1, frames, rewards};
    }
}

/* Returns whether any lane goes on. */
static bool add_rewards(planner *p, double weight)
{
    lanes *l = &p->inner;
    const wf_env_view *view = wf_env_look(l->env);
    bool any = false;
    for (int64_t lane = 0; lane < lane_count(p); lane++) {
        if (l->status[lane] != WF_GAME_PLAYING)
            continue;
        l->returns[lane] += weight * view->rewards[lane];
        l->status[lane] = view->status[lane];
        any = any || l->status[lane] == WF_GAME_PLAYING;
    }
    return any;
}

/* G = r_0 + g r_1 + ... + g^h r_h + g^(h+1) V, or up to the reward with which a game ends. */
static bool find_returns(planner *p, const wf_turn *turn, wf_choices *choices, wf_error *err)
{
    lanes *l = &p->inner;
    const int32_t *actions = l->first_actions;
    const wf_choices *next = NULL;
    double weight = 1;
    for (int64_t step = 0; step <= p->planning.horizon; step++) {
        if (wf_interrupt_requested())
            return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
        if (!wf_env_step(l->env, actions, err))
            return false;
        keep_imagined(p, turn, choices);
        if (!add_rewards(p, weight))
            return true;
        weight *= p->planning.discount;
        next = ask_rollout_player(p, turn, step + 1, err);
        if (!next)
            return false;
        actions = next->actions;
    }
    for (int64_t lane = 0; next && lane < lane_count(p); lane++)
        l->returns[lane] += weight * next->values[lane];
    return true;
}

/* Plays out the batches that have been gathered. */
static bool roll_out(planner *p, const wf_turn *turn, wf_choices *choices, wf_error *err)
{
    lanes *l = &p->inner;
    const int64_t size = p->planning.batch_size;
    for (int64_t lane = 0; lane < lane_count(p); lane++)
        if (!start_lane(p, turn, lane, err))
            return false;
    if (!choose_first_actions(p, turn, err) || !find_returns(p, turn, choices, err))
        return false;
    for (int64_t lane = 0; lane < l->used * size; lane++) {
        const int64_t at = l->batches[lane / size].game * p->actions + l->first_actions[lane];
        p->found.scores[at] += l->returns[lane];
        p->found.tries[at]++;
    }
    l->used = 0;
    return true;
}

static bool search(planner *p, const wf_turn *turn, wf_choices *choices, wf_error *err)
{
    lanes *l = &p->inner;
    for (int64_t game = 0; game < turn->games; game++) {
        for (int64_t i = 0; wf_turn_is_playing(turn, game) && i < batches_of_a_game(p); i++) {
            l->batches[l->used++] = (batch){game, i};
            if (l->used == l->room && !roll_out(p, turn, choices, err))
                return false;
        }
    }
    return l->used == 0 || roll_out(p, turn, choices, err);
}

/* Deciding */

/* Adds a best mean return to a game's history, and gives the spread of that. */
static double remember(planner *p, int64_t game, double best)
{
    const int64_t window = p->planning.window;
    double *ring = p->history.items + game * window;
    ring[p->turns.items[game]++ % window] = best;
    const int64_t count = wf_min_i64(p->turns.items[game], window);
    double mean = 0;
    for (int64_t i = 0; i < count; i++)
        mean += ring[i] / (double)count;
    double variance = 0;
    for (int64_t i = 0; i < count; i++)
        variance += (ring[i] - mean) * (ring[i] - mean) / (double)count;
    return fmax(sqrt(variance), p->planning.least_spread);
}

/* `priors` are the rollout player's probabilities, or NULL if they have no weight. */
static void decide(planner *p, int64_t game, const float *priors, wf_choices *choices)
{
    double *scores = p->found.scores + game * p->actions;
    const int64_t *tries = p->found.tries + game * p->actions;
    double best = -INFINITY;
    for (int a = 0; a < p->actions; a++) {
        scores[a] = tries[a] > 0 ? scores[a] / (double)tries[a] : -INFINITY;
        best = fmax(best, scores[a]);
    }
    const double spread = remember(p, game, best);
    const double effort = log((double)p->planning.num_rollouts);
    int32_t chosen = WF_NO_ACTION;
    for (int32_t a = 0; a < p->actions; a++) {
        const double prior = priors ? priors[game * p->actions + a] : 0;
        const double bonus = p->planning.uct_const * prior * sqrt(effort / (double)(1 + tries[a]));
        scores[a] = scores[a] / spread + bonus;
        if (tries[a] > 0 && (chosen == WF_NO_ACTION || scores[a] > scores[chosen]))
            chosen = a;
    }
    choices->actions[game] = chosen;
    choices->values[game] = (float)best;
    choices->probabilities[game * p->actions + chosen] = 1;
}

static bool plan(void *context, const wf_turn *turn, wf_choices *choices, wf_error *err)
{
    planner *p = context;
    if (wf_env_game(p->inner.env) && !(turn->env && wf_env_game(turn->env)))
        return wf_fail(err,
                       "this planner plans in copies of the real game, which cannot be made from "
                       "%s; give it a real environment, or a model to plan in",
                       turn->env ? "a simulated one" : "frames alone");
    if (!make_lanes(p, turn, err) || !make_findings(p, turn, err) || !search(p, turn, choices, err))
        return false;
    const wf_choices *now = NULL;
    if (p->planning.uct_const != 0 && !(now = wf_player_act(p->rollout_player, turn, err)))
        return false;
    for (int64_t game = 0; game < turn->games; game++)
        if (wf_turn_is_playing(turn, game))
            decide(p, game, now ? now->probabilities : NULL, choices);
    return true;
}

/* The player */

static void forget(void *context)
{
    planner *p = context;
    for (int64_t game = 0; game < p->turns.capacity; game++)
        p->turns.items[game] = 0;
}

static void free_planner(void *context)
{
    planner *p = context;
    wf_player_free(p->rollout_player);
    wf_env_free(p->inner.env);
    wf_arena_clear(&p->inner.memory);
    wf_arena_clear(&p->found.memory);
    free(p->turns.items);
    free(p->history.items);
    free(p);
}

static const wf_player_kind planner_kind = {"planner", plan, forget, free_planner};

bool wf_planning_check(const wf_planning *planning, const wf_game_traits *traits,
                       const wf_watcher *watcher, wf_error *err)
{
    const int64_t rollouts = planning->num_rollouts;
    const int64_t size = planning->batch_size;
    if (size < 1 || rollouts < size)
        return wf_fail(err,
                       "num_rollouts is %" PRId64 ", which is not one batch of %" PRId64
                       ", so the planner would try nothing; raise it, or lower batch_size",
                       rollouts, size);
    if (rollouts % size != 0)
        wf_watcher_note(watcher, true,
                        "the planner runs whole batches of %" PRId64 ", so only %" PRId64
                        " of the %" PRId64 " rollouts",
                        size, rollouts / size * size, rollouts);
    const int64_t spread_over = planning->uniform_first_action ? size : rollouts / size * size;
    if (spread_over < traits->actions)
        wf_watcher_note(watcher, true,
                        "the planner tries at most %" PRId64 " of the %d actions of %s, and cannot "
                        "play the others; give it a batch_size and num_rollouts of %d or more",
                        spread_over, traits->actions, traits->name, traits->actions);
    return true;
}

wf_player *wf_player_planner(const wf_planning *planning, wf_player *rollout_player,
                             const wf_env *inner, wf_error *err)
{
    const wf_player_needs needs = {wf_env_traits(inner), wf_env_settings(inner)->stack,
                                   wf_player_is_tempered(rollout_player)};
    planner *p = wf_alloc_array(1, sizeof *p, err);
    if (!p) {
        wf_player_free(rollout_player);
        return NULL;
    }
    *p = (planner){*planning, rollout_player, needs.traits->actions,
                   wf_observation_bytes(needs.traits)};
    if (wf_planning_check(planning, needs.traits, NULL, err) &&
        wf_player_check(rollout_player, inner, err))
        p->inner.env = wf_env_like(inner, &(wf_env_options){.stack = needs.stack}, err);
    if (p->inner.env)
        return wf_player_new(&planner_kind, p, needs, err);
    free_planner(p);
    return NULL;
}

const double *wf_planner_scores(const wf_player *player, int64_t game)
{
    const planner *p = wf_player_context(player, &planner_kind);
    return p && p->found.scores ? p->found.scores + game * p->actions : NULL;
}
