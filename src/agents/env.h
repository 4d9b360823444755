/* An environment is a batch of games, real or simulated. Frame stacks, no-op starts, step limits
 * and the clipping of rewards are here, above a small table of functions.
 *
 * What happens in a game follows from the seed, its number, the number of its episode and its
 * actions, whatever other games are in the batch. One thread uses an environment at a time. */
#ifndef WF_AGENTS_ENV_H
#define WF_AGENTS_ENV_H

#include "src/agents/game.h"

enum {
    WF_USUAL_STACK = 4,
    WF_MAX_NOOPS = 10000,
    WF_NO_ACTION = -1, /* the game sits this step out */
};

/* The game's own, or else WF_USUAL_STACK. */
int64_t wf_usual_stack(const wf_game_traits *traits);

/* {0} is one game with its own usual stack, no no-ops and no step limit. */
typedef struct {
    int64_t games;
    int64_t stack;      /* the frames that players see */
    int64_t max_noops;  /* m: a reset is followed by 1 to m steps of action 0, which do not count */
    int64_t step_limit; /* of an episode; 0 or -1 for none */
    bool strict;        /* an illegal move is an error */
    uint64_t seed;
    int64_t first_game; /* the number of game 0, where a larger batch is played in parts */
} wf_env_options;

typedef enum {
    WF_GAME_PLAYING,
    WF_GAME_OVER, /* by its rules */
    WF_GAME_CUT,  /* by the step limit, so what would have followed still has a value */
} wf_game_status;

/* The games as they stand. All is borrowed, stays at its address, and changes as they do. */
typedef struct {
    int64_t games;
    int64_t stack;
    const void *stacks;       /* [games, stack, observation], the oldest frame first */
    const bool *legal;        /* [games, actions]; NULL if all moves always are */
    const float *rewards;     /* of the last step, clipped; 0 after a reset or a step sat out */
    const float *raw_rewards; /* the same, as the game gave them */
    const uint8_t *status;    /* a wf_game_status; any but WF_GAME_PLAYING is "done" */
    const int64_t *steps;     /* of the episode so far */
    const double *scores;     /* the sum of its clipped rewards */
    const double *raw_scores;
} wf_env_view;

typedef struct wf_env wf_env;

/* Its games are reset. It has a copy of the options. */
wf_env *wf_env_real(const wf_game *game, const wf_env_options *options, wf_error *err);
/* A new batch of the same game or model. It does not depend on `env` staying open. */
wf_env *wf_env_like(const wf_env *env, const wf_env_options *options, wf_error *err);
/* Accepts NULL. */
void wf_env_free(wf_env *env);

const wf_game_traits *wf_env_traits(const wf_env *env);
/* With the games and the stack filled in, and a step limit of 0 for none. */
const wf_env_options *wf_env_settings(const wf_env *env);
/* NULL if it is simulated. */
const wf_game *wf_env_game(const wf_env *env);
const wf_env_view *wf_env_look(const wf_env *env);
/* Borrowed: the stack of one game, and its newest frame. */
const void *wf_env_stack(const wf_env *env, int64_t game);
const void *wf_env_frame(const wf_env *env, int64_t game);
/* New tensors: [game, observation], and [game, time = stack, observation]. */
wf_tensor *wf_env_observations(const wf_env *env, wf_error *err);
wf_tensor *wf_env_stacks(const wf_env *env, wf_error *err);
/* A new RGB image of one game. */
wf_tensor *wf_env_picture(const wf_env *env, int64_t game, wf_error *err);
/* Adds the text form of one game, in whole lines; nothing if it has none. */
bool wf_env_write(const wf_env *env, int64_t game, wf_text *text, wf_error *err);
/* What it is, and how its first few games stand, in whole lines. */
bool wf_env_describe(const wf_env *env, wf_text *text, wf_error *err);

/* Begins the next episode of `count` games, or of all if `games` is NULL. */
bool wf_env_reset(wf_env *env, const int64_t *games, int64_t count, wf_error *err);
/* The same for those that are done. */
bool wf_env_reset_done(wf_env *env, wf_error *err);
/* Takes an action for each game. It fails, and changes nothing, if one is out of range, if a game
 * that is done is given any but WF_NO_ACTION, or in strict mode if one is illegal. */
bool wf_env_step(wf_env *env, const int32_t *actions, wf_error *err);

/* These begin an episode in one game, with no steps, no score and no no-ops. */

/* Of a simulated environment: from a whole stack of starting frames. */
bool wf_env_start(wf_env *env, int64_t game, const void *frames, wf_error *err);
/* The same in all games, from [time, observation] or [game, time, observation]. */
bool wf_env_start_all(wf_env *env, const wf_tensor *stacks, wf_error *err);
/* From where a game of another environment stands, which must have the same stack. A real game
 * takes the state of a real one, and from then on draws its chance from `key`. A simulated one
 * takes the stack of either kind. The copy of a game that is over is over. */
bool wf_env_copy(wf_env *env, int64_t game, const wf_env *from, int64_t other, wf_key key,
                 wf_error *err);

/* All its state, as tensors whose names begin with `prefix`, such as "env/". One with the same
 * options that restores them goes on to the bit. A restore that fails changes nothing. */
bool wf_env_save(const wf_env *env, const char *prefix, wf_bundle *tensors, wf_error *err);
bool wf_env_restore(wf_env *env, const char *prefix, const wf_bundle *tensors, wf_error *err);

/* For kinds of environment */

/* A reset of one game. */
typedef struct {
    int64_t game;    /* in the batch; its number adds `first_game` */
    int64_t episode; /* from 0 */
    wf_random random;
    void *state;        /* of a real game */
    void *stack;        /* to be filled */
    bool has_one_frame; /* out: only the first was, and the rest are to be copies of it */
} wf_env_opening;

/* A step of all games. What is written for one that has WF_NO_ACTION is ignored. */
typedef struct {
    int64_t games;
    const int32_t *actions;
    const void *stacks;
    void *states; /* of real games, `state_bytes` apart */
    int64_t state_bytes;
    wf_random *randoms; /* one for each */
    void *frames;       /* out: [games, observation] */
    float *rewards;     /* out: raw */
    bool *done;         /* out: all false beforehand */
} wf_env_move;

typedef struct {
    const char *name; /* "real", "simulated" */
    /* Optional. Without it, games are done until wf_env_start or wf_env_copy begins them. */
    bool (*reset)(void *context, wf_env_opening *opening, wf_error *err);
    bool (*step)(void *context, const wf_env_move *move, wf_error *err);
    /* For wf_env_like. */
    wf_env *(*like)(void *context, const wf_env_options *options, wf_error *err);
    /* Optional. */
    void (*free)(void *context);
} wf_env_kind;

/* One whose whole state is its stacks. It owns `context`, even if it fails, and has reset its games
 * when it returns. `traits` are copied. No-ops and strict mode are errors. */
wf_env *wf_env_new(const wf_env_kind *kind, void *context, const wf_game_traits *traits,
                   const wf_env_options *options, wf_error *err);
/* Its context if it is of this kind, or else NULL. */
void *wf_env_context(const wf_env *env, const wf_env_kind *kind);

#endif
