/* `weft complete`, which the scripts in assets/system call when Tab is pressed in a shell. */
#include <stdlib.h>

#include "ui/commands/output.h"
#include "ui/commands/rows.h"
#include "ui/lua/state.h"
#include "ui/repl/complete.h"

/* `letters` and `words` have room for the line's length and two more. The last word is the one
 * at the cursor, which may be empty, or have an open quote. */
static int split(const char *line, char *letters, const char **words)
{
    wf_error ignored;
    int count = 0;
    do {
        line += strspn(line, " \t\n\v\f\r");
        words[count++] = letters;
        wf_copy_word(&line, &letters, &ignored);
    } while (*line);
    return count;
}

/* The store that the words before the last name, or NULL. */
static const char *named_store(int count, const char *const *words)
{
    for (int i = 0; i + 1 < count; i++) {
        if (wf_starts_with(words[i], "--db="))
            return words[i] + strlen("--db=");
        if (wf_same(words[i], "--db") && i + 2 < count)
            return words[i + 1];
    }
    return NULL;
}

static bool print_endings(wf_completion *c, wf_error *err)
{
    wf_text out = {0};
    for (char *rest = c->choices.bytes; rest && *rest;) {
        const char *ending = strsep(&rest, "\n") + strlen(c->word);
        size_t length = strlen(ending);
        length -= length > 0 && ending[length - 1] == ' '; /* That is the shell's to add. */
        wf_text_add(&out, "%.*s\n", (int)length, ending);
    }
    return wf_print(&out, err);
}

static bool complete_words(int count, const char *const *words, wf_error *err)
{
    wf_session session;
    if (!wf_session_open(&session, named_store(count, words), err))
        return false;
    wf_completion c = {0};
    lua_State *L = wf_lua_open(&session, err);
    if (L)
        wf_complete_words(&session, count, words, &c);
    const bool ok = L && print_endings(&c, err);
    wf_text_clear(&c.choices);
    wf_lua_close(L);
    wf_session_close(&session);
    return ok;
}

static bool complete(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    (void)session;
    const char *line = wf_argument_text(arguments, "LINE");
    const int64_t room = (int64_t)strlen(line) + 2;
    char *letters = wf_alloc_array(room, 1, err);
    const char **words = letters ? wf_alloc_array(room, sizeof *words, err) : NULL;
    const int count = words ? split(line, letters, words) : 0;
    const bool ok = words && (count < 2 || complete_words(count - 1, words + 1, err));
    free(words);
    free(letters);
    return ok;
}

const wf_command wf_command_complete = {
    .name = "complete",
    .help = "list the ways to finish a line, for Tab in a shell",
    .details = "Each line of the result is what could be added to the last word, without quotes.",
    .example = "complete 'weft train moe_'",
    .parameters = {{"LINE", WF_ARG_TEXT, NULL, "from the program's name up to the cursor",
                    .required = true}},
    .shell_only = true,
    .run = complete,
};
