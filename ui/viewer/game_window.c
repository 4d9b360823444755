#include "ui/viewer/game_window.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "src/base/system.h"
#include "ui/viewer/window.h"
#include "ui/viewer/wire.h"

typedef struct {
    int socket;
    wf_window window;
    wf_game_scene *scene; /* on show */
} game_window;

/* Each scene comes to the window as an event, which owns it. */
static void *listen_to_weft(void *context)
{
    const game_window *g = context;
    wf_error ignored;
    for (wf_game_scene *scene; (scene = wf_wire_receive_scene(g->socket, &ignored));)
        if (SDL_PushEvent(&(SDL_Event){.user = {SDL_USEREVENT, .data1 = scene}}) != 1)
            free(scene);
    SDL_PushEvent(&(SDL_Event){.type = SDL_QUIT});
    return NULL;
}

static void show(game_window *g, wf_game_scene *scene)
{
    g->window.figure = wf_game_scene_figure(scene);
    g->window.legend = scene->controls.text;
    g->window.stale = true;
    free(g->scene);
    g->scene = scene;
}

static void tell(game_window *g, wf_game_input input)
{
    wf_error ignored;
    g->window.closed |= !wf_wire_send(g->socket, &input, sizeof input, &ignored);
}

/* Digits go by their place, since on some keyboards they need Shift, and the keypad's are the same.
 */
static void tell_of_key(game_window *g, const SDL_KeyboardEvent *event)
{
    const SDL_Scancode place = event->keysym.scancode;
    const char *name = place >= SDL_SCANCODE_1 && place <= SDL_SCANCODE_0
                           ? SDL_GetScancodeName(place)
                           : SDL_GetKeyName(event->keysym.sym);
    if (wf_starts_with(name, "Keypad "))
        name += strlen("Keypad ");
    wf_game_input input = {event->type == SDL_KEYDOWN ? WF_INPUT_PRESS : WF_INPUT_RELEASE};
    for (int i = 0; name[i] && i < WF_KEY_BYTES - 1; i++)
        input.key[i] = (char)tolower((unsigned char)name[i]);
    if (!event->repeat)
        tell(g, input);
}

static void tell_of_click(game_window *g, double x, double y)
{
    const wf_box picture = wf_game_scene_picture(g->scene, wf_window_page(&g->window));
    if (picture.width > 0 && picture.height > 0 && wf_box_holds(picture, x, y))
        tell(g, (wf_game_input){WF_INPUT_CLICK, .across = (x - picture.x) / picture.width,
                                .down = (y - picture.y) / picture.height});
}

static void handle(game_window *g, const SDL_Event *event)
{
    switch (event->type) {
    case SDL_USEREVENT:
        show(g, event->user.data1);
        break;
    case SDL_KEYDOWN:
    case SDL_KEYUP:
        tell_of_key(g, &event->key);
        break;
    case SDL_MOUSEBUTTONDOWN:
        if (event->button.button == SDL_BUTTON_LEFT)
            tell_of_click(g, event->button.x, event->button.y);
        break;
    case SDL_WINDOWEVENT:
        if (event->window.event == SDL_WINDOWEVENT_FOCUS_LOST)
            tell(g, (wf_game_input){WF_INPUT_AWAY});
        g->window.stale = true;
        break;
    default:
        g->window.closed |= event->type == SDL_QUIT;
        break;
    }
}

/* Of scenes that came while it drew, only the last is drawn. */
static bool serve(game_window *g, wf_error *err)
{
    pthread_t listener;
    const int cause = pthread_create(&listener, NULL, listen_to_weft, g);
    if (cause != 0)
        return wf_fail(err, "cannot start a thread: %s", strerror(cause));
    SDL_Event event;
    bool ok = true;
    while (ok && !g->window.closed) {
        for (bool pending = SDL_WaitEvent(&event); pending; pending = SDL_PollEvent(&event))
            handle(g, &event);
        ok = wf_window_update(&g->window, 0, err);
    }
    shutdown(g->socket, SHUT_RDWR);
    pthread_join(listener, NULL);
    while (SDL_PeepEvents(&event, 1, SDL_GETEVENT, SDL_USEREVENT, SDL_USEREVENT) > 0)
        free(event.user.data1);
    return ok;
}

bool wf_game_window_serve(int socket)
{
    game_window g = {socket};
    wf_error err = {0};
    wf_game_scene *first = wf_wire_receive_scene(socket, &err);
    if (!first)
        return wf_wire_answer(socket, &err);
    const wf_figure figure = wf_game_scene_figure(first);
    const bool opened = wf_window_open(&g.window, &figure, first->title.text, 0, &err);
    show(&g, first);
    if (opened) {
        SDL_StopTextInput(); /* An input method would keep the keys to itself. */
        wf_window_update(&g.window, 0, &err);
    }
    bool ok = wf_wire_answer(socket, &err);
    if (ok && !serve(&g, &err)) {
        fprintf(stderr, "weft-viewer: %s\n", err.message);
        ok = false;
    }
    wf_window_close(&g.window);
    free(g.scene);
    return ok;
}
