/* Playing a game or watching a player, for the command and for Lua. */
#ifndef WF_UI_COMMANDS_PLAY_H
#define WF_UI_COMMANDS_PLAY_H

#include "ui/commands/arcade.h"
#include "ui/commands/session.h"

/* Plays in a window, or else in the terminal, until the user leaves, and prints the result. An
 * interrupt ends it just as well, and is for the caller to notice. `scores` are those of the last
 * episode that had a step: the game's, and that of any real one beside it. */
bool wf_session_play(const wf_session *session, const wf_arcade_options *options, bool terminal,
                     double scores[WF_SCENE_SCREENS], wf_error *err);

/* For that: one episode of a game that has a text form, from standard input. */
bool wf_arcade_in_terminal(wf_arcade *arcade, wf_error *err);

#endif
