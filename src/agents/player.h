/* A player takes a batch of frame stacks, and gives actions, values and probabilities. What it does
 * in a game follows from that game's stack and key, whatever others are in the batch. One thread
 * uses a player at a time. */
#ifndef WF_AGENTS_PLAYER_H
#define WF_AGENTS_PLAYER_H

#include "src/agents/env.h"

/* What a player is shown. All is borrowed, and the number of games may differ from turn to turn. */
typedef struct {
    int64_t games;
    int64_t stack;
    const void *stacks;    /* [games, stack, observation] */
    const bool *legal;     /* [games, actions]; NULL if all moves are */
    const uint8_t *status; /* optional, as in wf_env_view: a game that is done gets WF_NO_ACTION */
    const wf_env *env;     /* optional: where all that came from, for a planner to copy */
    double temperature;    /* of a policy; 0 is greedy */
    int64_t imagined;      /* the first so many games keep what a planner imagined in them */

    wf_key key; /* of the turn: game i has wf_key_fold(key, first_game + i) */
    int64_t first_game;
    const wf_key *keys; /* optional: one for each game, in place of those */
} wf_turn;

/* Where the games of `env` stand. The key is to be another at each step. */
wf_turn wf_turn_of(const wf_env *env, wf_key key, double temperature);
wf_key wf_turn_key(const wf_turn *turn, int64_t game);
bool wf_turn_is_playing(const wf_turn *turn, int64_t game);
/* Whether a move is legal, of a game with so many actions. */
bool wf_turn_allows(const wf_turn *turn, int actions, int64_t game, int action);

/* The first rollout that a planner tried, from the stack of a game. */
typedef struct {
    int64_t steps;        /* 0 if there is none */
    const void *frames;   /* [steps, observation] */
    const float *rewards; /* [steps] */
} wf_imagined;

/* A game that is done has zeros for its value and probabilities. A planner's value is the best mean
 * return that it found, and its probabilities are all on the action that it plays. */
typedef struct {
    int32_t *actions;
    float *values;
    float *probabilities;  /* [games, actions]; 0 for an illegal move */
    wf_imagined *imagined; /* [games] */
} wf_choices;

typedef struct wf_player wf_player;

/* Uniform among the legal moves, with a value of 0. It takes stacks of any size. */
wf_player *wf_player_random(const wf_game_traits *traits, wf_error *err);
/* Accepts NULL. */
void wf_player_free(wf_player *player);

const wf_game_traits *wf_player_traits(const wf_player *player);
/* Whether a turn's temperature makes any difference to it. */
bool wf_player_is_tempered(const wf_player *player);
/* Fails unless it can play there. */
bool wf_player_check(const wf_player *player, const wf_env *env, wf_error *err);
/* Borrowed until its next turn. */
const wf_choices *wf_player_act(wf_player *player, const wf_turn *turn, wf_error *err);
/* Drops what it remembers of earlier turns, before it begins on other games. */
void wf_player_forget(wf_player *player);

/* For kinds of player */

typedef struct {
    const char *name; /* "random", "policy", "planner" */
    /* Fills in the games that are playing. `choices` starts as zeros and WF_NO_ACTION. */
    bool (*act)(void *context, const wf_turn *turn, wf_choices *choices, wf_error *err);
    /* These two are optional. */
    void (*forget)(void *context);
    void (*free)(void *context);
} wf_player_kind;

typedef struct {
    const wf_game_traits *traits; /* copied */
    int64_t stack;                /* that it must be given; 0 for any */
    bool tempered;
} wf_player_needs;

/* It owns `context`, even if it fails. */
wf_player *wf_player_new(const wf_player_kind *kind, void *context, wf_player_needs needs,
                         wf_error *err);
/* Its context if it is of this kind, or else NULL. */
void *wf_player_context(const wf_player *player, const wf_player_kind *kind);

/* For a policy: fills in all of `choices` from `logits` [games, actions] and `values` [games]. An
 * action is drawn from softmax(logits / temperature) over the legal moves. At temperature 0 it is
 * the best of them, or of equals the lowest. Fails if a logit is not finite. */
bool wf_choose_by_logits(const wf_turn *turn, int actions, const float *logits, const float *values,
                         wf_choices *choices, wf_error *err);

#endif
