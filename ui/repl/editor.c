#include "ui/repl/editor.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <readline/history.h>
#include <readline/readline.h>

#include "src/base/system.h"
#include "src/base/text.h"
#include "ui/repl/signals.h"

enum { ENTRIES_KEPT = 2000 };

static char *history_path; /* or NULL */
static char *accepted;     /* what Readline has handed over; NULL at the end of input */
static bool has_accepted;

static struct {
    int descriptor; /* or -1 */
    void (*print)(void *context);
    void *context;
} news = {.descriptor = -1};

/* History */

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && value[0] ? value : NULL;
}

static char *choose_history_path(void)
{
    wf_text path = {0};
    if (variable("WEFT_HISTORY"))
        wf_text_add(&path, "%s", variable("WEFT_HISTORY"));
    else if (variable("XDG_STATE_HOME"))
        wf_text_add(&path, "%s/weft/history", variable("XDG_STATE_HOME"));
    else if (variable("HOME"))
        wf_text_add(&path, "%s/.local/state/weft/history", variable("HOME"));
    else
        return NULL;
    wf_error ignored;
    return wf_text_take(&path, &ignored);
}

/* Readline appends only to a file that exists. */
static bool create_file(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    const int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    return file >= 0 && close(file) == 0;
}

static void load_history(void)
{
    /* A line with the time starts each entry, so that one of several lines comes back whole. */
    history_comment_char = '#';
    history_write_timestamps = 1;
    history_multiline_entries = 1;
    using_history();
    history_path = choose_history_path();
    if (!history_path || read_history(history_path) != 0)
        return;
    if (history_length > 2 * ENTRIES_KEPT) {
        stifle_history(ENTRIES_KEPT);
        unstifle_history();
        write_history(history_path);
    }
}

void wf_editor_remember(const char *entry)
{
    const HIST_ENTRY *last = history_get(history_base + history_length - 1);
    if (!entry[strspn(entry, " \t\n")] || (last && strcmp(last->line, entry) == 0))
        return;
    add_history(entry);
    if (history_path && create_file(history_path))
        append_history(1, history_path);
}

/* Editing */

static void prepare_readline(void)
{
    setlocale(LC_CTYPE, ""); /* Only characters: numbers keep their decimal point. */
    rl_readline_name = "weft";
    rl_change_environment = 0; /* setenv is not safe beside other threads. */
    /* So that Ctrl-Z, or a signal that ends the process, leaves the terminal as it was. */
    rl_persistent_signal_handlers = 1;
}

void wf_editor_open(void)
{
    prepare_readline();
    load_history();
}

/* What plain editing has put aside. */
static struct {
    HISTORY_STATE *history; /* NULL unless the editing is plain */
    char *history_path;
    FILE *output;
} aside;

void wf_editor_begin_plain(void)
{
    prepare_readline();
    aside.history = history_get_history_state();
    aside.history_path = history_path;
    aside.output = rl_outstream;
    history_set_history_state(&(HISTORY_STATE){0});
    history_path = NULL;
    rl_outstream = stderr;
    rl_inhibit_completion = 1;
}

void wf_editor_end_plain(void)
{
    rl_clear_history();
    free(history_list());
    history_set_history_state(aside.history);
    free(aside.history);
    aside.history = NULL;
    history_path = aside.history_path;
    rl_outstream = aside.output;
    rl_inhibit_completion = 0;
}

void wf_editor_close(void)
{
    rl_clear_history();
    free(history_path);
    history_path = NULL;
}

static void accept_text(char *text)
{
    accepted = text;
    has_accepted = true;
    rl_callback_handler_remove();
}

void wf_editor_listen(int descriptor, void (*print)(void *context), void *context)
{
    news.descriptor = descriptor;
    news.print = print;
    news.context = context;
}

static void print_news(void)
{
    rl_clear_visible_line();
    fflush(rl_outstream);
    news.print(news.context);
    rl_forced_update_display();
}

/* False if a signal or news came first. Signals are held back until the wait begins, so none is
 * missed. */
static bool wait_for_key(void)
{
    sigset_t all;
    sigset_t usual;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &usual);
    struct pollfd inputs[] = {{STDIN_FILENO, POLLIN}, {news.descriptor, POLLIN}};
    const bool ready = !rl_pending_signal() && !wf_interrupt_requested() &&
                       (ppoll(inputs, WF_COUNT(inputs), NULL, &usual) >= 0 || errno != EINTR);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    if (inputs[1].revents)
        print_news();
    return ready && !inputs[1].revents;
}

static void abandon_line(void)
{
    rl_free_line_state();
    rl_callback_sigcleanup();
    rl_callback_handler_remove();
    rl_crlf();
}

/* Readline ends the line after Ctrl-D only where it has bracketed paste, and from then on would
 * end every line twice. */
static void end_input(void)
{
    if (strcmp(rl_variable_value("enable-bracketed-paste"), "on") != 0)
        rl_crlf();
#if RL_READLINE_VERSION >= 0x0802
    rl_eof_found = 0;
#endif
}

wf_edit wf_editor_read(const char *prompt, const char *offer, char **text)
{
    wf_interrupt_set(false);
    has_accepted = false;
    rl_callback_handler_install(prompt, accept_text);
    if (offer[0]) {
        rl_insert_text(offer);
        rl_redisplay();
    }
    while (!has_accepted && !wf_interrupt_requested() && !wf_signals_ask_to_leave()) {
        if (wait_for_key())
            rl_callback_read_char();
        else
            rl_check_signals(); /* It passes the signal on to the handler that was there before. */
    }
    wf_interrupt_set(false);
    *text = has_accepted ? accepted : NULL;
    if (*text)
        return WF_EDIT_DONE;
    if (has_accepted) {
        end_input();
        return WF_EDIT_ENDED;
    }
    abandon_line();
    return WF_EDIT_CANCELLED;
}
