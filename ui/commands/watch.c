#include "ui/commands/watch.h"

#include <inttypes.h>
#include <time.h>
#include <unistd.h>

#include "src/base/system.h"
#include "ui/commands/export.h"
#include "ui/commands/output.h"
#include "ui/commands/rows.h"
#include "ui/commands/screen.h"
#include "ui/dashboard/dashboard.h"
#include "ui/viewer/viewer.h"

/* In the terminal */

/* Ends early on an interrupt, or when the terminal is resized. */
static void rest(double seconds)
{
    const double end = wf_seconds() + seconds;
    const wf_terminal before = wf_terminal_of(STDOUT_FILENO);
    while (!wf_interrupt_requested() && wf_seconds() < end) {
        nanosleep(&(struct timespec){.tv_nsec = 100000000}, NULL);
        const wf_terminal now = wf_terminal_of(STDOUT_FILENO);
        if (now.columns != before.columns || now.rows != before.rows)
            return;
    }
}

static bool follow(wf_dashboard *dashboard, wf_error *err)
{
    bool ok = wf_screen_take(err);
    double began = wf_thread_seconds();
    while (ok && wf_dashboard_is_live(dashboard) && !wf_interrupt_requested()) {
        bool changed = false;
        ok = wf_screen_redraw(&dashboard->plot, "Ctrl-C stops watching", err);
        if (ok)
            rest(wf_dashboard_rest(dashboard, wf_thread_seconds() - began));
        began = wf_thread_seconds();
        ok = ok && (wf_interrupt_requested() || wf_dashboard_update(dashboard, &changed, err));
    }
    return wf_screen_release(ok, err);
}

static bool print(wf_session *session, wf_dashboard *dashboard, wf_error *err)
{
    const int64_t id = dashboard->records.id;
    if (wf_terminal_of(STDOUT_FILENO).redraws && wf_dashboard_is_live(dashboard) &&
        !follow(dashboard, err))
        return false;
    if (!wf_screen_print(&dashboard->plot, err))
        return false;
    wf_print_note("as a picture: %s",
                  wf_session_advice(session, "watch %" PRId64 " --to FILE.png", id).text);
    return !wf_interrupt_requested() ||
           wf_fail_as(err, WF_INTERRUPTED, "stopped watching run %" PRId64, id);
}

/* Choosing where */

static bool write_file(const wf_session *session, const wf_plot *plot, const char *path,
                       wf_error *err)
{
    if (!wf_session_check_target(session, path, err) || !wf_plot_export(plot, path, err))
        return false;
    wf_print_note("wrote %s", path);
    return true;
}

static bool open_window(wf_session *session, int64_t id, wf_error *err)
{
    const wf_phrase remedy =
        wf_format("to watch it here: %s",
                  wf_session_advice(session, "watch %" PRId64 " --terminal", id).text);
    return wf_viewer_watch(wf_store_path(session->store), id, remedy.text, err);
}

bool wf_watch_wants_window(const wf_watch_options *options)
{
    return !options->to && !options->terminal && wf_viewer_has_display();
}

bool wf_session_watch(wf_session *session, int64_t id, const wf_watch_options *options,
                      wf_error *err)
{
    if (options->to && options->terminal)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "a dashboard goes to a file or to the terminal; ask for one of them");
    if (wf_watch_wants_window(options))
        return open_window(session, id, err);
    wf_dashboard dashboard = {{session->store, id}};
    bool changed = false;
    const bool ok = wf_dashboard_update(&dashboard, &changed, err) &&
                    (options->to ? write_file(session, &dashboard.plot, options->to, err)
                                 : print(session, &dashboard, err));
    wf_dashboard_clear(&dashboard);
    return ok;
}

static bool watch(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    const wf_watch_options options = {wf_argument_text(arguments, "--to"),
                                      wf_argument_given(arguments, "--terminal")};
    int64_t id = 0;
    if (!wf_argument_run(session, arguments, &id, err) ||
        !wf_session_watch(session, id, &options, err))
        return false;
    if (wf_watch_wants_window(&options) &&
        !session->at_prompt) { /* Windows close with the process. */
        wf_print_note("watching run %" PRId64 " in a window; close it to finish", id);
        wf_viewer_wait();
    }
    return true;
}

const wf_command wf_command_watch = {
    .name = "watch",
    .help = "follow a run on a live dashboard",
    .details =
        "It shows loss, throughput, each device's time, expert load and the latest samples,\n"
        "for a run of this or any other process. With a display it opens a window. Without\n"
        "one it fills the terminal until the run ends or Ctrl-C; a pipe gets it once.",
    .example = "watch last",
    .parameters = {WF_PARAMETER_RUN,
                   {"--terminal", WF_ARG_SWITCH, NULL, "stay in the terminal, even with a display"},
                   {"--to", WF_ARG_PATH, "FILE", "write it to a .png or .svg file instead"}},
    .run = watch,
};
