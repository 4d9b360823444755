/* The rules of one game. Its state is plain bytes, so a copy is memcpy and a checkpoint can hold
 * it. Chance is passed in, so a copy does not share the future of its original. */
#ifndef WF_AGENTS_GAME_H
#define WF_AGENTS_GAME_H

#include <jansson.h>

#include "src/base/random.h"
#include "src/base/registry.h"
#include "src/media/frames.h"

enum { WF_MAX_ACTIONS = 1024, WF_MAX_STACK = 256 };

/* What a player or a model must know of a game, real or simulated. It is a plain value, whose
 * strings last as long as the process. */
typedef struct {
    const char *name; /* "catch" */
    int actions;
    const char *const *action_names; /* optional: one for each action */
    const char *const *action_keys;  /* optional: for each action "left", "space", "1", or "" */
    bool has_noop;                   /* action 0 does nothing */
    /* Of one observation, which is also called a frame. Those of a pixel game are uint8 [height,
     * width, channel]. */
    wf_dtype dtype;
    wf_shape shape;
    int lowest_reward; /* for learning, rewards are clipped to this range and rounded */
    int highest_reward;
    int64_t stack; /* the frames that tell its state; 0 for the usual number */
    double fps;    /* steps a second, at the keyboard; 0 if it waits for each move */
} wf_game_traits;

/* Fails if they make no sense. */
bool wf_game_traits_check(const wf_game_traits *traits, wf_error *err);
int64_t wf_observation_bytes(const wf_game_traits *traits);
/* The size of a frame, without pixels, if observations are grey or RGB pictures; or else {0}. */
wf_frames wf_observation_frame(const wf_game_traits *traits);
float wf_reward_clip(const wf_game_traits *traits, double raw);
/* Fails unless the actions, the observations and the range of rewards agree. */
bool wf_game_traits_check_alike(const wf_game_traits *a, const wf_game_traits *b, wf_error *err);
/* An action from its name. */
bool wf_action_parse(const wf_game_traits *traits, const char *name, int32_t *action,
                     wf_error *err);
/* Two lines, of which the last has no newline: its actions, and its observations and rewards. */
bool wf_game_traits_describe(const wf_game_traits *traits, wf_text *text, wf_error *err);
/* A new object, or NULL without memory. Loading needs no plugin, and checks what it reads. */
json_t *wf_game_traits_save(const wf_game_traits *traits);
bool wf_game_traits_load(json_t *saved, wf_game_traits *traits, wf_error *err);

typedef struct {
    double reward;
    bool done;
} wf_game_turn;

typedef struct wf_game wf_game;

struct wf_game {
    wf_game_traits traits; /* its name is that of the row */
    const char *help;
    int64_t state_size;  /* a state is aligned for any type */
    const void *context; /* the adapter's */

    /* `state` is all zeros. */
    void (*reset)(const wf_game *game, void *state, wf_random *random);
    /* The action is in range, though perhaps not legal, and the game has not ended. */
    wf_game_turn (*step)(const wf_game *game, void *state, int32_t action, wf_random *random);
    /* Here and in `draw`, what is written to is all zeros. */
    void (*observe)(const wf_game *game, const void *state, void *observation);

    /* The rest are optional. They read an observation, so they serve for recorded play too. */

    /* Sets a flag for each action. Without it, all are legal. */
    void (*legal)(const wf_game *game, const void *observation, bool *legal);
    /* For observations that are no pictures: RGB [picture_height, picture_width, 3]. */
    void (*draw)(const wf_game *game, const void *observation, uint8_t *pixels);
    int64_t picture_height;
    int64_t picture_width;
    /* Lines for a terminal, as a string of less than `size` bytes. */
    void (*write)(const wf_game *game, const void *observation, char *text, int64_t size);
};

/* The rows are wf_game, and all come from plugins. */
wf_registry *wf_games(void);
/* NULL with an error that suggests the nearest name. */
const wf_game *wf_game_find(const char *name, wf_error *err);
/* Fails if a row that is about to be added makes no sense. */
bool wf_game_check(const wf_game *game, wf_error *err);

/* A new RGB clip of `count` observations, as people see them. `game` may be NULL. Observations that
 * are no pictures, and that it cannot draw, are shown as a grid of shades. */
wf_tensor *wf_observations_draw(const wf_game_traits *traits, const wf_game *game,
                                const void *observations, int64_t count, wf_error *err);

#endif
