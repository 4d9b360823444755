#include "ui/repl/keys.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <readline/history.h>
#include <readline/readline.h>

#include "ui/lua/tokens.h"
#include "ui/plot/terminal.h"
#include "ui/repl/complete.h"
#include "ui/repl/prompt.h"

enum { CHOICES_SHOWN = 120 };

/* Readline's callbacks have no context. */
static wf_session *session;
static wf_completion completion;
static size_t kept; /* the bytes of the line before the word that is completed */

static int line_start(int at)
{
    while (at > 0 && rl_line_buffer[at - 1] != '\n')
        at--;
    return at;
}

static int line_end(int at)
{
    return at + (int)strcspn(rl_line_buffer + at, "\n");
}

/* Completion */

static char *next_choice(const char *line, int count_so_far)
{
    static char *rest;
    if (count_so_far == 0)
        rest = completion.choices.bytes;
    if (!rest || !*rest)
        return NULL;
    char *choice = NULL;
    return asprintf(&choice, "%.*s%s", (int)kept, line, strsep(&rest, "\n")) < 0 ? NULL : choice;
}

/* Readline's idea of the word is the whole line so far. Each choice is therefore that line as it
 * would become, and the listing leaves out what they all have before the real word. */
static char **list_choices(const char *line, int start, int end)
{
    (void)start;
    (void)end;
    rl_attempted_completion_over = 1;
    rl_completion_suppress_append = 1;
    return rl_completion_matches(line, next_choice);
}

static void show_choices(char **choices, int count, int longest)
{
    (void)longest;
    const int shown = (int)wf_min_i64(count, CHOICES_SHOWN);
    int widest = 0;
    for (int i = 0; i <= shown; i++) {
        const size_t length = strlen(choices[i]);
        const size_t skipped = kept < length ? kept : length;
        memmove(choices[i], choices[i] + skipped, length - skipped + 1);
        widest = (int)wf_max_i64(widest, (int64_t)strlen(choices[i]));
    }
    char *const first_hidden = choices[shown + 1];
    choices[shown + 1] = NULL;
    rl_display_match_list(choices, shown, widest);
    choices[shown + 1] = first_hidden;
    if (shown < count)
        fprintf(rl_outstream, "and %d more\n", count - shown);
    rl_forced_update_display();
}

static int indent_or_complete(int count, int key)
{
    if (rl_inhibit_completion)
        return rl_insert(count, key);
    const int start = line_start(rl_point);
    if ((int)strspn(rl_line_buffer + start, " ") >= rl_point - start)
        return rl_insert_text("  ") == 0;
    wf_text text = {0};
    wf_text_add(&text, "%s%.*s", wf_entries_rest(&session->prompt->entries), rl_point,
                rl_line_buffer);
    wf_complete(session, wf_text_string(&text), &completion);
    kept = (size_t)wf_max_i64(rl_point - (int64_t)strlen(completion.word), 0);
    const int result = rl_complete_internal('@'); /* completes, or else lists */
    wf_text_clear(&completion.choices);
    wf_text_clear(&text);
    return result;
}

/* Entries of several lines */

static int up(int count, int key);
static int down(int count, int key);

static bool has_recalled; /* at the last Up or Down */

/* While the keys follow each other, they go on through the history, even past several lines. */
static bool is_recalling(void)
{
    return has_recalled && (rl_last_func == up || rl_last_func == down);
}

/* Steps to the next entry of the history that starts with what was typed. */
static int recall(int direction)
{
    static wf_text typed;
    static int at; /* history_length stands for what was typed */
    if (!is_recalling()) {
        typed.length = 0;
        wf_text_add(&typed, "%s", rl_line_buffer);
        at = history_length;
    }
    has_recalled = true;
    const char *start = wf_text_string(&typed);
    for (int i = at + direction; i >= 0 && i <= history_length; i += direction) {
        const char *entry = i < history_length ? history_get(history_base + i)->line : start;
        if (strncmp(entry, start, strlen(start)) == 0 && strcmp(entry, rl_line_buffer) != 0) {
            at = i;
            rl_replace_line(entry, true);
            rl_point = rl_end;
            return 0;
        }
    }
    return rl_ding();
}

/* Moves to the same column of the line that starts at `start`, and never into a character. */
static int move_to_line(int start)
{
    rl_point = (int)wf_min_i64(start + rl_point - line_start(rl_point), line_end(start));
    while (rl_point > start && (rl_line_buffer[rl_point] & 0xc0) == 0x80)
        rl_point--;
    has_recalled = false;
    return 0;
}

static int up(int count, int key)
{
    (void)count;
    (void)key;
    const int start = line_start(rl_point);
    return start == 0 || is_recalling() ? recall(-1) : move_to_line(line_start(start - 1));
}

static int down(int count, int key)
{
    (void)count;
    (void)key;
    const int end = line_end(rl_point);
    return end == rl_end || is_recalling() ? recall(1) : move_to_line(end + 1);
}

static int break_line(int count, int key)
{
    (void)count;
    (void)key;
    const int start = line_start(rl_point);
    const int indent = (int)wf_min_i64((int64_t)strspn(rl_line_buffer + start, " "), 80);
    return rl_insert_text(wf_format("\n%*s", indent, "").text) == 0;
}

/* A line that closes a block gives back the indent that it was offered. */
static int enter(int count, int key)
{
    const wf_text *offer = &session->prompt->offer;
    const wf_token first = wf_token_at(rl_line_buffer);
    const bool closes =
        wf_token_nesting(first) < 0 || wf_token_is(first, "else") || wf_token_is(first, "elseif");
    if (closes && offer->length >= 2 && first.start - rl_line_buffer == offer->length) {
        rl_delete_text(0, 2);
        rl_point = rl_end;
        rl_redisplay();
    }
    return rl_newline(count, key);
}

void wf_keys_bind(wf_session *of_prompt)
{
    session = of_prompt;
    rl_attempted_completion_function = list_choices;
    rl_completion_display_matches_hook = show_choices;
    rl_basic_word_break_characters = "";
    rl_basic_quote_characters = NULL;
    rl_variable_bind("page-completions", "off");
    if (wf_terminal_of(STDOUT_FILENO).colors == WF_NO_COLORS)
        rl_variable_bind("enable-active-region", "off");
    rl_bind_key('\t', indent_or_complete);
    rl_bind_key('\r', enter);
    rl_bind_key('\n', enter);
    rl_bind_keyseq("\\e\\r", break_line);
    rl_bind_keyseq("\\e[A", up);
    rl_bind_keyseq("\\eOA", up);
    rl_bind_keyseq("\\e[B", down);
    rl_bind_keyseq("\\eOB", down);
}
