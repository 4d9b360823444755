/* One game, played by the user or watched: what keys do, and when a step is due. It neither reads
 * nor shows anything. Times are seconds on any one clock. */
#ifndef WF_UI_COMMANDS_ARCADE_H
#define WF_UI_COMMANDS_ARCADE_H

#include "src/agents/player.h"
#include "ui/viewer/wire.h"

/* All is borrowed, and all but `env` is optional. */
typedef struct {
    const wf_env *env; /* a new game like one of these is played, and they are left as they are */
    bool beside;       /* a simulated game starts from a real one, which takes the same actions */
    bool has_step_limit;
    int64_t step_limit; /* in place of the environment's; 0 or -1 for none */
    double speed;       /* a factor on the game's own rate */

    wf_player *player; /* plays in place of the user */
    const char *who;   /* "the random player" */
    double temperature;
    wf_key key;
} wf_arcade_options;

enum { WF_MOST_KEYS_HELD = 8, WF_MOST_TAPS = 3 };

typedef struct {
    wf_arcade_options options;
    wf_env *games[WF_SCENE_SCREENS]; /* the second is the real one beside the first, or NULL */
    wf_tensor *pictures[WF_SCENE_SCREENS];
    double speed;
    bool begun; /* a game that runs by the clock waits for the first key */
    bool paused;
    bool ended; /* the user has left */
    double due; /* the next step */

    int32_t held[WF_MOST_KEYS_HELD]; /* actions whose keys are down, the latest last */
    int held_count;
    int32_t taps[WF_MOST_TAPS]; /* presses that have had no step yet, the earliest first */
    int tap_count;
    int32_t last_action;

    uint64_t moves;   /* in all episodes */
    int64_t episodes; /* that ended */
    double best;      /* of those */
    /* Of the last episode that had a step: */
    int64_t steps;
    bool finished;
    double scores[WF_SCENE_SCREENS];
} wf_arcade;

/* Clear it whatever the outcome. */
bool wf_arcade_open(wf_arcade *arcade, const wf_arcade_options *options, wf_error *err);
void wf_arcade_clear(wf_arcade *arcade);

/* The key of an action, which may be "". A game that names none has digits, and then letters. */
wf_phrase wf_action_key(const wf_game_traits *traits, int32_t action);
wf_phrase wf_action_text(const wf_game_traits *traits, int32_t action);
/* WF_NO_ACTION if the game has no such key. */
int32_t wf_action_of_key(const wf_game_traits *traits, const char *key);
/* The columns of a board, which has an action for each square; 0 for any other game. */
int64_t wf_board_columns(const wf_game_traits *traits);

bool wf_arcade_is_over(const wf_arcade *arcade);
bool wf_arcade_allows(const wf_arcade *arcade, int32_t action);
/* One step of a game that is not over. With WF_NO_ACTION the player chooses. */
bool wf_arcade_step(wf_arcade *arcade, int32_t action, wf_error *err);
bool wf_arcade_restart(wf_arcade *arcade, wf_error *err);

bool wf_arcade_take(wf_arcade *arcade, const wf_game_input *input, double now, wf_error *err);
/* The seconds until a step is due; infinite if none will be. */
double wf_arcade_rest(const wf_arcade *arcade, double now);
/* Takes the step that is due, if one is. A game that is late slows down, and never skips. */
bool wf_arcade_advance(wf_arcade *arcade, double now, wf_error *err);

/* Its pixels are borrowed until the next call. */
bool wf_arcade_scene(wf_arcade *arcade, wf_game_scene *scene, wf_error *err);
/* "catch: score 6 in 63 steps" */
wf_phrase wf_arcade_result(const wf_arcade *arcade);

#endif
