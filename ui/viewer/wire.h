/* What passes between weft and its viewer, over a socket that is the viewer's standard input.
 * weft sends a request, and the viewer answers with a wf_error, which is WF_OK once the window is
 * open. From then on the socket only tells the viewer, by closing, that it should end. But
 * for a game, weft goes on sending scenes, and the viewer sends what the user does. */
#ifndef WF_UI_VIEWER_WIRE_H
#define WF_UI_VIEWER_WIRE_H

#include "ui/plot/game_scene.h"
#include "ui/plot/plot.h"

/* Each fails if the other end has gone, or on an interrupt. */
bool wf_wire_send(int socket, const void *bytes, int64_t count, wf_error *err);
bool wf_wire_receive(int socket, void *bytes, int64_t count, wf_error *err);

/* A plot to show, or else a run to watch, which the viewer reads from the store by itself. */
typedef struct {
    int64_t run; /* 0 for a plot */
    const char *store;
    bool replay; /* play the run back, instead of following it */
    wf_plot plot;
    bool game; /* neither: a scene follows */
} wf_window_request;

bool wf_wire_send_request(int socket, const wf_window_request *request, wf_error *err);
/* Start from {0}, and clear the plot whatever the outcome. */
bool wf_wire_receive_request(int socket, wf_window_request *request, wf_error *err);
/* The viewer tells weft how opening went. Returns whether it went well, and weft has heard. */
bool wf_wire_answer(int socket, const wf_error *outcome);

bool wf_wire_send_scene(int socket, const wf_game_scene *scene, wf_error *err);
/* For free(), which frees its pixels too. */
wf_game_scene *wf_wire_receive_scene(int socket, wf_error *err);

typedef struct {
    enum {
        WF_INPUT_PRESS,
        WF_INPUT_RELEASE,
        WF_INPUT_CLICK,
        WF_INPUT_AWAY, /* the window has lost the keyboard */
    } kind;
    char key[WF_KEY_BYTES]; /* "left", "space", "escape", "a", "1" */
    double across;          /* a click, as shares of the first screen's picture */
    double down;
} wf_game_input;

#endif
