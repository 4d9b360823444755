/* The prompt at a terminal: read entries, run them, and outlive their errors. */
#include "ui/repl/prompt.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/base/system.h"
#include "ui/commands/jobs.h"
#include "ui/commands/output.h"
#include "ui/commands/rows.h"
#include "ui/lua/tokens.h"
#include "ui/plot/terminal.h"
#include "ui/repl/editor.h"
#include "ui/repl/keys.h"
#include "ui/repl/script.h"
#include "ui/repl/signals.h"

static const char first_prompt[] = "weft> ";
static const char further_prompt[] = " ...> ";

/* Nobody sees the numbers of the prompt's lines. So an error leaves its number out if it is in the
 * one line just typed, and otherwise quotes the line. */
static void report_failure(const wf_entries *entries, const char *message)
{
    const size_t named = strlen(entries->name);
    char *after = NULL;
    const bool placed = strncmp(message, entries->name, named) == 0 && message[named] == ':';
    const int64_t number = placed ? strtoll(message + named + 1, &after, 10) : 0;
    const char *line =
        placed && strncmp(after, ": ", 2) == 0 ? wf_entries_line(entries, number) : NULL;
    if (!line) {
        wf_print_error("%s", message);
    } else if (number == entries->lines && entries->entry_lines == 1) {
        wf_print_error("%s", after + 2);
    } else {
        const size_t first = strcspn(message, "\n");
        wf_print_error("%.*s\n  %" PRId64 " | %.*s%s", (int)first, message, number,
                       (int)strcspn(line, "\n"), line, message + first);
    }
}

/* For an entry that does not compile: a command without its colon, or another language's syntax. */
static void advise_on_syntax(const wf_entries *entries)
{
    wf_error mistake = {0};
    if (wf_entry_check(entries, &mistake))
        return;
    const char *text = wf_text_string(&entries->entry);
    const char *line =
        wf_entries_line(entries, strtoll(mistake.message + strlen(entries->name) + 1, NULL, 10));
    const char *advice = wf_lua_syntax_advice(line ? line : text);
    const wf_token first = wf_token_at(text);
    const wf_token name = wf_token_is(first, "weft") ? wf_token_at(first.end) : first;
    if (*name.end == ' ' && wf_token_at(name.end).start[0] != '=' &&
        wf_command_find(wf_token_text(name).text, &mistake))
        wf_print_note("a command starts with a colon, as in :%s", name.start);
    else if (advice)
        wf_print_note("%s", advice);
}

static void report(const wf_entries *entries, const wf_error *err)
{
    if (err->status == WF_INTERRUPTED) {
        wf_print_note("\n%s", err->message); /* past the terminal's ^C */
    } else if (err->message[0]) {
        report_failure(entries, err->message);
        advise_on_syntax(entries);
    }
}

/* Runs the whole entries that wait, and returns false if one asks to leave. A failure drops the
 * rest of a pasted block, which would only fail in its wake. */
static bool run_waiting(wf_prompt *prompt)
{
    wf_entries *entries = &prompt->entries;
    while (wf_entries_next(entries, false)) {
        if (wf_entry_is_exit(entries) || wf_signals_ask_to_leave())
            return false;
        wf_editor_remember(wf_text_string(&entries->entry));
        wf_error err = {0};
        if (wf_prompt_run_entry(prompt, &err))
            continue;
        report(entries, &err);
        if (wf_entries_rest(entries)[0])
            wf_print_note("the lines after that were not run");
        wf_entries_drop(entries);
    }
    return true;
}

static bool has_prompt(const char *line)
{
    return strncmp(line, first_prompt, strlen(first_prompt)) == 0 ||
           strncmp(line, further_prompt, strlen(further_prompt)) == 0;
}

/* Of a pasted transcript, only what was typed is taken. During the tour, an empty line goes on. */
static void add_input(wf_prompt *prompt, char *text)
{
    if (!text[0] && prompt->lesson > 0 && !wf_entries_rest(&prompt->entries)[0]) {
        wf_entries_add(&prompt->entries, wf_format(":tour %d", prompt->lesson + 1).text);
    } else if (!has_prompt(text)) {
        wf_entries_add(&prompt->entries, text);
    } else {
        while (text) {
            const char *line = strsep(&text, "\n");
            if (has_prompt(line))
                wf_entries_add(&prompt->entries, line + strlen(first_prompt));
        }
    }
}

/* Nothing is offered inside a string, or to lines that have come already and have their own. */
static void offer_indent(wf_prompt *prompt)
{
    int depth = 0;
    int levels = 0; /* A line indents by one level, however much it opens. */
    int opened_at[16];
    wf_token t = wf_token_at(wf_entries_rest(&prompt->entries));
    for (; t.kind != WF_TOKEN_END && !t.unclosed; t = wf_token_at(t.end)) {
        depth += wf_token_nesting(t);
        while (levels > 0 && depth < opened_at[levels - 1])
            levels--;
        const char *line_end = strchrnul(t.end, '\n');
        if (wf_token_at(t.end).start >= line_end && levels < WF_COUNT(opened_at) &&
            depth > (levels ? opened_at[levels - 1] : 0))
            opened_at[levels++] = depth;
    }
    if (!t.unclosed && poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) == 0)
        wf_text_add(&prompt->offer, "%*s", 2 * levels, "");
}

/* Readline must be told which bytes take no room. */
static wf_phrase styled_prompt(const char *text)
{
    const char *style = wf_style_code(STDOUT_FILENO, WF_STYLE_PROMPT);
    if (!style[0])
        return wf_format("%s", text);
    return wf_format("\001%s\002%s\001%s\002", style, text,
                     wf_style_code(STDOUT_FILENO, WF_STYLE_PLAIN));
}

static void converse(wf_prompt *prompt)
{
    for (bool staying = run_waiting(prompt); staying && !wf_signals_ask_to_leave();) {
        const bool unfinished = wf_entries_rest(&prompt->entries)[0];
        if (unfinished)
            offer_indent(prompt);
        char *text = NULL;
        const wf_edit edit =
            wf_editor_read(styled_prompt(unfinished ? further_prompt : first_prompt).text,
                           wf_text_string(&prompt->offer), &text);
        wf_text_clear(&prompt->offer);
        if (edit == WF_EDIT_DONE) {
            add_input(prompt, text);
            staying = run_waiting(prompt);
        } else {
            wf_entries_drop(&prompt->entries);
            staying = edit == WF_EDIT_CANCELLED || unfinished;
        }
        free(text);
    }
}

/* The input of a closed terminal ends before its signal comes. */
static void heed_hangup(void)
{
    if (poll(&(struct pollfd){.fd = STDIN_FILENO}, 1, 0) > 0)
        raise(SIGHUP);
}

static void announce(void *session)
{
    wf_jobs_announce(session);
}

bool wf_prompt_converse(wf_session *session, const char *first, wf_error *err)
{
    wf_prompt prompt;
    const bool opened = wf_prompt_open(&prompt, session, true, err);
    if (opened) {
        wf_print_note("weft %s. Type Lua, ? for help, or :tour to be shown around.", wf_version());
        wf_signals_set_patient(true);
        wf_keys_bind(session);
        wf_editor_open();
        wf_editor_listen(session->job_news, announce, session);
        if (first)
            wf_entries_add(&prompt.entries, first);
        converse(&prompt);
        wf_editor_close();
        wf_signals_set_patient(false);
        heed_hangup();
    }
    wf_prompt_close(&prompt);
    return opened;
}

static bool prompt(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    (void)arguments;
    if (isatty(STDIN_FILENO))
        return wf_prompt_converse(session, NULL, err);
    if (session
            ->ranks) /* A launcher turns the keyboard into a pipe, and silence looks like a hang. */
        wf_print_note("a job of ranks has no prompt: its input is one script, which runs when it "
                      "ends (Ctrl-D)");
    return wf_script_run_input(session, err);
}

const wf_command wf_command_prompt = {
    .name = "prompt",
    .help = "the Lua prompt, or a script from a pipe; `weft` alone does this",
    .details = "An expression prints its value, and an unfinished line asks for more. A line that\n"
               "starts with a colon is a command, as in :runs. Ctrl-C stops what is running or\n"
               "drops what was typed, and Ctrl-D or `exit` leaves.",
    .shell_only = true,
    .run = prompt,
};
