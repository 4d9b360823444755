/* :edit, in the user's own editor. */
#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/base/system.h"
#include "src/data/encoding.h"
#include "ui/commands/output.h"
#include "ui/commands/rows.h"
#include "ui/lua/internal.h"
#include "ui/repl/prompt.h"

static const char *choose_editor(void)
{
    static const char *const variables[] = {"VISUAL", "EDITOR"};
    for (int i = 0; i < WF_COUNT(variables); i++) {
        const char *value = getenv(variables[i]);
        if (value && value[0])
            return value;
    }
    return access("/usr/bin/editor", X_OK) == 0 ? "editor" : "vi";
}

/* Through the shell, since the variable may have flags, as "code --wait" has. */
static bool run_editor(const char *path, wf_error *err)
{
    wf_text line = {0};
    wf_text_add(&line, "%s", choose_editor());
    wf_text_add_words(&line, 1, &path);
    char *command = wf_text_take(&line, err);
    if (!command)
        return false;
    char *const words[] = {(char[]){"sh"}, (char[]){"-c"}, command, NULL};
    pid_t child = 0;
    int status = posix_spawn(&child, "/bin/sh", NULL, NULL, words, environ);
    free(command);
    while (status == 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    wf_interrupt_set(false); /* A Ctrl-C was meant for the editor. */
    return status == 0 ||
           wf_fail(err, "the editor '%s' failed, so nothing was run; $EDITOR names another",
                   choose_editor());
}

/* What comes back waits as input, as if it had been pasted. */
static bool edit_text(wf_prompt *prompt, const char *text, size_t length, wf_error *err)
{
    const char *folder = getenv("TMPDIR");
    wf_phrase path = wf_format("%s/weft-XXXXXX.lua", folder && folder[0] ? folder : "/tmp");
    const int file = mkstemps(path.text, (int)strlen(".lua"));
    if (file < 0)
        return wf_fail(err, "cannot make '%s': %s", path.text, strerror(errno));
    const bool written = write(file, text, length) == (ssize_t)length ||
                         wf_fail(err, "cannot write '%s': %s", path.text, strerror(errno));
    close(file);
    wf_text edited = {0};
    const bool ok =
        written && run_editor(path.text, err) && wf_text_file_read(path.text, &edited, err);
    unlink(path.text);
    if (ok && edited.length > 0) {
        wf_entries_insert(&prompt->entries, wf_text_string(&edited));
        if (prompt->at_terminal)
            wf_print_note("%.*s", (int)edited.length - (edited.bytes[edited.length - 1] == '\n'),
                          edited.bytes);
    }
    wf_text_clear(&edited);
    return ok;
}

static bool edit_file(wf_prompt *prompt, const char *path, wf_error *err)
{
    if (!run_editor(path, err))
        return false;
    if (access(path, F_OK) != 0)
        return true; /* The user left without writing it. */
    wf_text line = {0};
    wf_text_add(&line, ":run");
    wf_text_add_words(&line, 1, &path);
    wf_entries_insert(&prompt->entries, wf_text_string(&line));
    wf_text_clear(&line);
    return true;
}

typedef struct {
    const char *name;
    lua_Debug about; /* left as it is unless the name is that of a function */
} definition;

static int find_definition(lua_State *L)
{
    definition *found = lua_touserdata(L, 1);
    if (wf_lua_push_variable(L, found->name) == LUA_TFUNCTION)
        lua_getinfo(L, ">S", &found->about);
    return 0;
}

static bool edit(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    wf_prompt *prompt = session->prompt;
    definition found = {.name = wf_argument_text(arguments, "WHAT")};
    if (!found.name)
        return edit_text(prompt, wf_text_string(&prompt->last_code),
                         (size_t)prompt->last_code.length, err);
    if (!wf_lua_protect(session->lua, find_definition, &found, err))
        return false;
    const char *source = found.about.source;
    if (!source)
        return edit_file(prompt, found.name, err);
    if (source[0] != '@')
        return wf_fail(err, "'%s' was written neither at the prompt nor in a file", found.name);
    const char *first = wf_entries_line(&prompt->entries, found.about.linedefined);
    const char *last = wf_entries_line(&prompt->entries, found.about.lastlinedefined);
    if (!wf_same(source + 1, prompt->entries.name) || !first || !last)
        return edit_file(prompt, source + 1, err);
    return edit_text(prompt, first, (size_t)(last - first) + strcspn(last, "\n") + 1, err);
}

const wf_command wf_command_edit = {
    .name = "edit",
    .help = "change the last entry, a function or a file in your editor, and run it",
    .details = "The editor is $VISUAL or $EDITOR. If it fails, as Vim does on :cq, nothing is run.",
    .example = "edit model.lua",
    .prompt_only = true,
    .parameters = {{"WHAT", WF_ARG_PATH, NULL, "a function's name, or a file"}},
    .run = edit,
};
