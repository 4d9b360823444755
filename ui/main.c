/* The program: its job, signals, one command, and the exit status. */
#include <errno.h>
#include <stdio.h>

#include "src/plugins/load.h"
#include "ui/commands/command.h"
#include "ui/commands/kinds.h"
#include "ui/commands/output.h"
#include "ui/lua/plugin_rows.h"
#include "ui/repl/cluster.h"
#include "ui/repl/signals.h"

enum { EXIT_FAILED = 1, EXIT_BAD_USAGE = 2 };

static bool finish_output(wf_error *err)
{
    if (fflush(stdout) != 0)
        return wf_fail(err, "cannot write to standard output: %s", strerror(errno));
    return !ferror(stdout) || wf_fail(err, "some of the output could not be written");
}

static bool run_command(int count, const char *const *words, wf_error *err)
{
    static wf_session session;
    wf_kinds_register(); /* A plugin may build on their presets, and may not take their names. */
    wf_error unbundled = {0};
    if (!wf_plugins_load_bundled(&unbundled))
        wf_print_note("warning: %s", unbundled.message);
    if (!wf_plugins_load_listed(err) || !wf_signals_handle(&session, err) ||
        !wf_session_open(&session, NULL, err))
        return false;
    wf_cluster_lend(&session);
    wf_text_add(&session.typed, "weft");
    wf_text_add_words(&session.typed, count, words);
    wf_text_add(&session.typed, "\n");
    const bool ok = wf_command_run(&session, count, words, err);
    wf_session_close(&session);
    return ok;
}

/* Rank 0's status is the job's, so a follower that it has dismissed has none of its own. */
static int follow(void)
{
    static wf_session none;
    wf_error err = {0};
    if (wf_signals_handle(&none, &err) && wf_cluster_follow(&err))
        return 0;
    wf_print_note("weft: %s", err.message);
    return EXIT_FAILED;
}

int main(int argc, char **argv)
{
    wf_error err = {0};
    wf_plugins_screen(wf_lua_admit_plugin);
    const bool joined = wf_cluster_join(&err);
    if (joined && wf_cluster_follows())
        return follow();
    const bool ok =
        joined && run_command(argc - 1, (const char *const *)argv + 1, &err) && finish_output(&err);
    /* A command that has shown its errors already leaves none, and a filter ends silently. */
    if (!ok && err.message[0] && !wf_signals_reader_left())
        wf_print_note("weft: %s", err.message);
    wf_cluster_leave();
    wf_signals_end();
    if (ok)
        return 0;
    if (err.status == WF_INTERRUPTED)
        return WF_EXIT_INTERRUPTED;
    return err.status == WF_BAD_USAGE ? EXIT_BAD_USAGE : EXIT_FAILED;
}
