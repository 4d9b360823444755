/* A game whose frames tell where they came from. */
#ifndef WF_TESTS_SUPPORT_COUNTING_H
#define WF_TESTS_SUPPORT_COUNTING_H

#include "tests/support/games.h"

enum { COUNTING_STEPS = 10, COUNTING_ACTIONS = 4 };

/* Its state, and its frame, which is one RGB pixel. */
typedef struct {
    uint8_t mark; /* drawn at the reset */
    uint8_t steps;
    uint8_t noise; /* drawn at each step */
} counting_frame;

/* Action a gives a reward of 1.3 (a - 1), in a range from -1 to 2. For wf_env_free. */
wf_env *counting_games(wf_env_options options);
/* Of a game's stack. */
counting_frame counted(const wf_env *env, int64_t game, int64_t time);

#endif
