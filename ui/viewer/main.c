/* weft-viewer: one window, for a plot or a game that weft sends or a run that it names (see
 * wire.h). */
#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/system.h"
#include "ui/dashboard/replay.h"
#include "ui/viewer/game_window.h"
#include "ui/viewer/window.h"
#include "ui/viewer/wire.h"

typedef struct {
    wf_window window;
    wf_dashboard *dashboard; /* NULL for a plot that never changes */
    double next_look;        /* at the store */
} viewer;

static void *quit_when_weft_goes(void *unused)
{
    char byte;
    while (recv(STDIN_FILENO, &byte, 1, 0) > 0)
        continue;
    SDL_PushEvent(&(SDL_Event){.type = SDL_QUIT});
    return unused;
}

/* Sleeps until there is an event or something is due, and takes every event that has come. */
static void take_events(viewer *v)
{
    const double now = wf_seconds();
    const double rest = fmin(wf_window_rest(&v->window, now), v->next_look - now);
    SDL_Event event;
    bool pending = SDL_WaitEventTimeout(&event, isinf(rest) ? -1 : (int)ceil(1000 * fmax(rest, 0)));
    for (; pending; pending = SDL_PollEvent(&event))
        wf_window_handle(&v->window, &event, wf_seconds());
}

/* A store that cannot be read leaves the last dashboard on show, under the reason. */
static bool look_at_store(viewer *v, wf_error *err)
{
    const double began = wf_thread_seconds();
    const wf_plot *plot = &v->dashboard->plot;
    bool changed = false;
    wf_error reason = {0};
    if (!wf_dashboard_update(v->dashboard, &changed, &reason))
        wf_window_notify(&v->window, wf_seconds(), "%s", reason.message);
    if (changed) {
        const wf_figure figure = wf_plot_figure(plot);
        wf_window_replace(&v->window, &figure, wf_plot_name(plot), wf_seconds());
    }
    const bool ok = wf_window_update(&v->window, wf_seconds(), err);
    v->next_look = wf_seconds() + wf_dashboard_rest(v->dashboard, wf_thread_seconds() - began);
    return ok;
}

static bool serve(viewer *v, wf_error *err)
{
    pthread_t listener;
    const int cause = pthread_create(&listener, NULL, quit_when_weft_goes, NULL);
    if (cause != 0)
        return wf_fail(err, "cannot start a thread: %s", strerror(cause));
    bool ok = true;
    while (ok && !v->window.closed) {
        take_events(v);
        ok = wf_seconds() >= v->next_look ? look_at_store(v, err)
                                          : wf_window_update(&v->window, wf_seconds(), err);
    }
    shutdown(STDIN_FILENO, SHUT_RD);
    pthread_join(listener, NULL);
    return ok;
}

static bool show(wf_figure figure, const char *title, wf_dashboard *dashboard)
{
    viewer v = {.dashboard = dashboard, .next_look = INFINITY};
    wf_error err = {0};
    if (wf_window_open(&v.window, &figure, title, 0, &err) && wf_window_update(&v.window, 0, &err))
        v.window.playhead.origin = wf_seconds(); /* Opening takes none of the first frame's time. */
    if (dashboard)
        v.next_look = wf_seconds() + wf_dashboard_rest(dashboard, 0);
    bool ok = wf_wire_answer(STDIN_FILENO, &err);
    if (ok && !serve(&v, &err)) {
        fprintf(stderr, "weft-viewer: %s\n", err.message);
        ok = false;
    }
    wf_window_close(&v.window);
    return ok;
}

static bool show_plot(const wf_plot *plot, wf_dashboard *dashboard)
{
    return show(wf_plot_figure(plot), wf_plot_name(plot), dashboard);
}

static bool play_back(const wf_window_request *request)
{
    wf_error err = {0};
    wf_store *store = wf_store_open(request->store, &err);
    wf_replay *replay = store ? wf_replay_open(store, request->run, &err) : NULL;
    const wf_phrase title = wf_format("replay of run %" PRId64, request->run);
    const bool ok = replay ? show(wf_replay_figure(replay), title.text, NULL)
                           : wf_wire_answer(STDIN_FILENO, &err);
    wf_replay_free(replay);
    wf_store_close(store);
    return ok;
}

static bool watch(const wf_window_request *request)
{
    wf_error err = {0};
    wf_store *store = wf_store_open(request->store, &err);
    wf_dashboard dashboard = {{store, request->run}};
    bool changed = false;
    const bool ready = store && wf_dashboard_update(&dashboard, &changed, &err);
    const bool ok =
        ready ? show_plot(&dashboard.plot, &dashboard) : wf_wire_answer(STDIN_FILENO, &err);
    wf_dashboard_clear(&dashboard);
    wf_store_close(store);
    return ok;
}

int main(void)
{
    struct stat input;
    if (fstat(STDIN_FILENO, &input) != 0 || !S_ISSOCK(input.st_mode)) {
        fputs("weft-viewer is started by weft; try: weft watch last\n", stderr);
        return 2;
    }
    wf_window_request request = {0};
    wf_error err = {0};
    bool ok = false;
    if (!wf_wire_receive_request(STDIN_FILENO, &request, &err))
        ok = wf_wire_answer(STDIN_FILENO, &err);
    else if (request.game)
        ok = wf_game_window_serve(STDIN_FILENO);
    else if (request.replay)
        ok = play_back(&request);
    else
        ok = request.run ? watch(&request) : show_plot(&request.plot, NULL);
    wf_plot_clear(&request.plot);
    return ok ? 0 : 1;
}
