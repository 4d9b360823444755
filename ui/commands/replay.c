/* Playing a stored run back, wherever it can be shown. */
#include <inttypes.h>
#include <unistd.h>

#include "src/base/system.h"
#include "src/run/changes.h"
#include "ui/commands/export.h"
#include "ui/commands/output.h"
#include "ui/commands/playback.h"
#include "ui/commands/rows.h"
#include "ui/commands/screen.h"
#include "ui/commands/watch.h"
#include "ui/viewer/viewer.h"

/* What stays in the terminal, and all that a pipe gets: the changes, and how the run ended. */
static bool print_ending(wf_replay *replay, wf_error *err)
{
    const json_t *changes = wf_replay_records(replay)->changes;
    wf_text out = {0};
    for (size_t i = 0; i < json_array_size(changes); i++) {
        const json_t *change = json_array_get(changes, i);
        wf_text_add(&out, "from step %s: ", wf_format_count(wf_change_step(change)).text);
        wf_text_add_inline(&out, wf_change_text(change).text);
        wf_text_add(&out, "\n");
    }
    if (!wf_print(&out, err))
        return false;
    const wf_plot *plot = wf_replay_plot(replay, wf_replay_figure(replay).frames - 1, err);
    return plot && wf_screen_print(plot, err);
}

static bool play_here(wf_session *session, int64_t id, wf_error *err)
{
    wf_replay *replay = wf_replay_open(session->store, id, err);
    const bool ok = replay &&
                    (!wf_terminal_of(STDOUT_FILENO).redraws || wf_play_in_terminal(replay, err)) &&
                    (!wf_interrupt_requested() ||
                     wf_fail_as(err, WF_INTERRUPTED, "stopped replaying run %" PRId64, id)) &&
                    print_ending(replay, err);
    wf_replay_free(replay);
    if (ok)
        wf_print_note("as a film: %s",
                      wf_session_advice(session, "replay %" PRId64 " --to FILE.mp4", id).text);
    return ok;
}

static bool open_window(wf_session *session, int64_t id, wf_error *err)
{
    const wf_phrase remedy =
        wf_format("to play it here: %s",
                  wf_session_advice(session, "replay %" PRId64 " --terminal", id).text);
    return wf_viewer_replay(wf_store_path(session->store), id, remedy.text, err);
}

bool wf_session_replay(wf_session *session, int64_t id, const wf_watch_options *options,
                       wf_error *err)
{
    if (options->to && options->terminal)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "a replay goes to a file or to the terminal; ask for one of them");
    if (!options->to)
        return (wf_watch_wants_window(options) ? open_window : play_here)(session, id, err);
    if (!wf_session_export(session, id, options->to, &(wf_export_options){"replay"}, err))
        return false;
    wf_print_note("wrote %s", options->to);
    return true;
}

static bool replay(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    const wf_watch_options options = {wf_argument_text(arguments, "--to"),
                                      wf_argument_given(arguments, "--terminal")};
    int64_t id = 0;
    if (!wf_argument_run(session, arguments, &id, err) ||
        !wf_session_replay(session, id, &options, err))
        return false;
    if (wf_watch_wants_window(&options) && !session->at_prompt) {
        wf_print_note("replaying run %" PRId64 " in a window; close it to finish", id);
        wf_viewer_wait();
    }
    return true;
}

const wf_command wf_command_replay = {
    .name = "replay",
    .help = "play a stored run back on a timeline",
    .details =
        "Curves grow, samples change, and changes of settings are marked. It needs no data\n"
        "and computes nothing. Space pauses, the arrows step, [ and ] change the speed, and\n"
        "q leaves. With a display it opens a window; a pipe gets only how the run ended.",
    .example = "replay last",
    .parameters = {WF_PARAMETER_RUN,
                   {"--terminal", WF_ARG_SWITCH, NULL, "stay in the terminal, even with a display"},
                   {"--to", WF_ARG_PATH, "FILE", "write it as a film, such as .mp4, instead"}},
    .run = replay,
};
