/* The viewer's side of a game: it draws the scenes that weft sends, and tells it of keys and
 * clicks (wire.h). It knows no rules, and keeps no time. */
#ifndef WF_UI_VIEWER_GAME_WINDOW_H
#define WF_UI_VIEWER_GAME_WINDOW_H

#include <stdbool.h>

/* Takes the first scene, answers, and goes on until the window or the socket is closed. */
bool wf_game_window_serve(int socket);

#endif
