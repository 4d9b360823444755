/* A replay in the terminal. */
#ifndef WF_UI_COMMANDS_PLAYBACK_H
#define WF_UI_COMMANDS_PLAYBACK_H

#include "ui/dashboard/replay.h"

/* Plays it on a screen that redraws, until it ends or the user leaves. Keys steer it if standard
 * input is the terminal. An interrupt ends it too, and is for the caller to report. */
bool wf_play_in_terminal(wf_replay *replay, wf_error *err);

#endif
