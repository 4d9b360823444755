/* The commands delete and gc. */
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "src/base/system.h"
#include "storage/catalog.h"
#include "ui/commands/organize.h"
#include "ui/commands/output.h"
#include "ui/commands/report.h"
#include "ui/commands/rows.h"

enum { MILLISECONDS_BETWEEN_CHECKS = 50 };

static bool list_doomed(wf_store *store, const int64_t *ids, int count, wf_error *err)
{
    for (int i = 0; i < count; i++) {
        wf_run_list runs = {0};
        if (!wf_store_list_runs(store, ids[i], &runs, err))
            return false;
        wf_text line = {0};
        wf_report_headline(&line, runs.items);
        wf_print_note("%s", wf_text_string(&line));
        wf_text_clear(&line);
        wf_run_list_clear(&runs);
    }
    return true;
}

/* A line from the terminal, or "" after Ctrl-C or Ctrl-D. Stdio would keep what is typed next. */
static wf_phrase read_answer(void)
{
    wf_phrase answer = {0};
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    while (poll(&input, 1, MILLISECONDS_BETWEEN_CHECKS) <= 0)
        if (wf_interrupt_requested())
            return answer;
    if (read(STDIN_FILENO, answer.text, sizeof answer.text - 1) > 0)
        answer.text[strcspn(answer.text, " \r\n")] = '\0';
    return answer;
}

static bool confirm(wf_store *store, const int64_t *ids, int count, wf_error *err)
{
    if (!wf_store_check_deletion(store, ids, count, err))
        return false;
    if (!isatty(STDIN_FILENO))
        return wf_fail_as(err, WF_BAD_USAGE,
                          "deleting asks first, and there is no terminal to ask at; to go ahead, "
                          "add --yes (in Lua, {yes = true})");
    if (!list_doomed(store, ids, count, err))
        return false;
    fprintf(stderr, "delete %s for good? [y/N] ",
            count == 1 ? "this run" : wf_format("these %d runs", count).text);
    const wf_phrase answer = read_answer();
    if (wf_interrupt_requested())
        return wf_fail_as(err, WF_INTERRUPTED, "interrupted; nothing was deleted");
    return strcasecmp(answer.text, "y") == 0 || strcasecmp(answer.text, "yes") == 0 ||
           wf_fail(err, "nothing was deleted");
}

bool wf_session_delete(wf_session *session, const int64_t *ids, int count, bool sure, wf_error *err)
{
    if ((!sure && !confirm(session->store, ids, count, err)) ||
        !wf_store_delete(session->store, ids, count, err))
        return false;
    const wf_phrase what =
        count == 1 ? wf_format("run %" PRId64, ids[0]) : wf_format("%d runs", count);
    wf_print_note("deleted %s; to shrink the file: %s", what.text,
                  wf_session_advice(session, "gc").text);
    return true;
}

static bool delete_runs(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    wf_run_ids ids = {0};
    const bool ok = wf_argument_runs(session, arguments, &ids, err) &&
                    wf_session_delete(session, ids.items, (int)ids.count,
                                      wf_argument_given(arguments, "--yes"), err);
    free(ids.items);
    return ok;
}

const wf_command wf_command_delete = {
    .name = "delete",
    .help = "delete runs, after asking",
    .details = "It refuses a run that is running, and one whose forks would be left behind.",
    .example = "delete 3 4",
    .parameters = {WF_PARAMETER_RUN,
                   WF_PARAMETER_MORE_RUNS,
                   {"--yes", WF_ARG_SWITCH, NULL, "do not ask"}},
    .run = delete_runs,
};

bool wf_session_gc(wf_session *session, bool checkpoints, wf_error *err)
{
    wf_shrinkage done;
    if (!wf_store_shrink(session->store, checkpoints, &done, err))
        return false;
    wf_text out = {0};
    if (checkpoints)
        wf_text_add(&out, "dropped %" PRId64 " checkpoint%s; ", done.checkpoints,
                    done.checkpoints == 1 ? "" : "s");
    wf_text_add(&out, "the store was %s, and is %s\n", wf_format_bytes(done.bytes_before).text,
                wf_format_bytes(done.bytes_after).text);
    return wf_print(&out, err);
}

static bool collect(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    return wf_session_gc(session, wf_argument_given(arguments, "--checkpoints"), err);
}

const wf_command wf_command_gc = {
    .name = "gc",
    .help = "give the store's unused space back to the disk",
    .details = "It rewrites the file, so it needs room for two copies of what is kept.",
    .parameters = {{"--checkpoints", WF_ARG_SWITCH, NULL,
                    "also drop a finished run's checkpoints, but for its last, its best and a "
                    "fork's first"}},
    .run = collect,
};
