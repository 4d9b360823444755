/* `decode --interactive`: each line is decoded, or changes the options. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/base/system.h"
#include "ui/commands/decoding.h"
#include "ui/commands/output.h"
#include "ui/commands/progress.h"
#include "ui/repl/editor.h"
#include "ui/repl/signals.h"

/* Byte by byte, since what follows may be meant for another reader. Sets `ended` after the last. */
static bool read_line(wf_text *line, bool *ended, wf_error *err)
{
    wf_text_clear(line);
    char byte = '\0';
    while (byte != '\n' && !*ended) {
        if (wf_interrupt_requested())
            return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
        const ssize_t count = read(STDIN_FILENO, &byte, 1);
        if (count < 0 && errno != EINTR)
            return wf_fail(err, "cannot read standard input: %s", strerror(errno));
        *ended = count == 0;
        if (count > 0 && byte != '\n' && byte != '\r' && byte != '\0')
            wf_text_add_bytes(line, &byte, 1);
    }
    return true;
}

static bool check_plan(const wf_decode_plan *plan, wf_error *err)
{
    if (plan->files.to || plan->files.reference)
        return wf_fail_as(err, WF_BAD_USAGE, "the interactive loop reads and writes no files");
    return wf_decode_check_single(plan, err);
}

/* Only of the new options, as the others have been warned of. */
static void warn_of(const char *overrides)
{
    wf_decode_options options = {0};
    if (wf_decode_options_set(&options, overrides, &(wf_error){0}))
        wf_decode_options_warn(&options, wf_terminal_notes());
    wf_decode_options_clear(&options);
}

/* Nothing changes unless the options then fit together. An empty string drops them all. */
static bool change_options(wf_decode_job *job, const char *overrides, wf_error *err)
{
    wf_decode_options options = {0};
    wf_decode_plan plan;
    if ((*overrides && !wf_decode_options_copy(&options, &job->options, err)) ||
        !wf_decode_options_set(&options, overrides, err) ||
        !wf_plan_for_model(job->model.graph, job->model.vocab, &options, &plan, err) ||
        !check_plan(&plan, err)) {
        wf_decode_options_clear(&options);
        return false;
    }
    wf_decode_options_clear(&job->options);
    job->options = options;
    job->plan = plan;
    warn_of(overrides);
    return true;
}

static bool obey(wf_decode_job *job, const char *line, wf_error *err)
{
    const char *length = job->plan.translates ? "extra_length" : "length";
    if (*line == ':')
        return change_options(job, line + 1, err);
    if (strncmp(line, "ns=", 3) == 0)
        return change_options(job, wf_format("outputs%s", line + 2).text, err);
    if (strncmp(line, "dl=", 3) == 0)
        return change_options(job, wf_format("%s%s", length, line + 2).text, err);
    if (strncmp(line, "it=", 3) == 0)
        return wf_same(line + 3, "text") ||
               wf_fail_as(err, WF_BAD_USAGE, "this model's only type of input is text");
    return wf_decode_aloud(job, line, err);
}

/* A bad line, or Ctrl-C at a terminal, ends only that line. */
static bool can_go_on(bool at_terminal, wf_error *err)
{
    if (err->status == WF_INTERRUPTED && at_terminal)
        wf_interrupt_set(false);
    else if (err->status == WF_BAD_USAGE)
        wf_print_error("%s", err->message);
    else
        return false;
    *err = (wf_error){0};
    return true;
}

static bool answer_pipe(wf_decode_job *job, wf_error *err)
{
    wf_text line = {0};
    bool ended = false;
    bool ok = true;
    while (ok && !ended) {
        ok = read_line(&line, &ended, err);
        const char *text = wf_text_string(&line);
        if (!ok || wf_same(text, "q") || (ended && !*text))
            break;
        ok = obey(job, text, err) || can_go_on(false, err);
    }
    wf_text_clear(&line);
    return ok;
}

/* A paste may have several lines. Sets `ended` at a q. */
static bool answer_lines(wf_decode_job *job, char *text, bool *ended, wf_error *err)
{
    do {
        const char *line = strsep(&text, "\n");
        *ended = wf_same(line, "q");
        if (*ended)
            break;
        wf_editor_remember(line);
        if (!obey(job, line, err))
            return can_go_on(true, err);
    } while (text && *text);
    return true;
}

static bool answer_terminal(wf_decode_job *job, wf_error *err)
{
    wf_print_note("type a text to %s; :beam=2,length=50 sets options, : resets them, q leaves",
                  job->plan.translates ? "translate" : "continue");
    bool ended = false;
    bool ok = true;
    while (ok && !ended && !wf_signals_ask_to_leave()) {
        char *text = NULL;
        const wf_edit edit = wf_editor_read("» ", "", &text);
        ended = edit == WF_EDIT_ENDED;
        ok = edit != WF_EDIT_DONE || answer_lines(job, text, &ended, err);
        free(text);
    }
    return ok;
}

bool wf_decode_interactively(wf_decode_job *job, wf_error *err)
{
    if (!check_plan(&job->plan, err))
        return false;
    if (!isatty(STDIN_FILENO))
        return answer_pipe(job, err);
    wf_editor_begin_plain();
    const bool ok = answer_terminal(job, err);
    wf_editor_end_plain();
    return ok;
}
