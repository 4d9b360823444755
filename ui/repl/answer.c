#include "ui/repl/answer.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/base/system.h"
#include "ui/commands/output.h"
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

static bool answer_pipe(const wf_answerer *answerer, wf_error *err)
{
    wf_text line = {0};
    bool ended = false;
    bool ok = true;
    while (ok && !ended) {
        ok = read_line(&line, &ended, err);
        const char *text = wf_text_string(&line);
        if (!ok || wf_same(text, "q") || (ended && !*text))
            break;
        ok = answerer->obey(answerer->context, text, err) || can_go_on(false, err);
    }
    wf_text_clear(&line);
    return ok;
}

/* A paste may have several lines. Sets `ended` at a q. */
static bool answer_lines(const wf_answerer *answerer, char *text, bool *ended, wf_error *err)
{
    do {
        const char *line = strsep(&text, "\n");
        *ended = wf_same(line, "q");
        if (*ended)
            break;
        wf_editor_remember(line);
        if (!answerer->obey(answerer->context, line, err))
            return can_go_on(true, err);
    } while (text && *text);
    return true;
}

static bool answer_terminal(const wf_answerer *answerer, wf_error *err)
{
    wf_print_note("%s", answerer->hint);
    bool ended = false;
    bool ok = true;
    while (ok && !ended && !wf_signals_ask_to_leave()) {
        char *text = NULL;
        const wf_edit edit = wf_editor_read("» ", "", &text);
        ended = edit == WF_EDIT_ENDED;
        ok = edit != WF_EDIT_DONE || answer_lines(answerer, text, &ended, err);
        free(text);
    }
    return ok;
}

bool wf_answer_each_line(const wf_answerer *answerer, wf_error *err)
{
    if (!isatty(STDIN_FILENO))
        return answer_pipe(answerer, err);
    wf_editor_begin_plain();
    const bool ok = answer_terminal(answerer, err);
    wf_editor_end_plain();
    return ok;
}
