/* :save, which turns what succeeded into a script. */
#include <unistd.h>

#include "src/base/draft.h"
#include "src/base/names.h"
#include "ui/commands/output.h"
#include "ui/commands/rows.h"
#include "ui/lua/tokens.h"
#include "ui/repl/prompt.h"

/* Adds the code between `before` and `after`, which goes ahead of any semicolon or comment. */
static void add_wrapped(wf_text *script, const char *before, const char *code, const char *after)
{
    const char *const start = wf_token_at(code).start;
    const char *end = start;
    for (wf_token t = wf_token_at(code); t.kind != WF_TOKEN_END; t = wf_token_at(t.end))
        end = wf_token_is(t, ";") ? end : t.end;
    wf_text_add(script, "%.*s%s%.*s%s%s\n", (int)(start - code), code, before, (int)(end - start),
                start, after, end);
}

/* Whether an entry reads `_` before another value takes the place of this one's. */
static bool is_used_later(const wf_prompt *prompt, int64_t index)
{
    for (int64_t i = index + 1; i < prompt->kept.count; i++) {
        const wf_kept_entry *later = &prompt->kept.items[i];
        if (later->kind != WF_KEPT_COMMAND && wf_code_mentions(later->text, "_"))
            return true;
        if (later->kind == WF_KEPT_VALUE || later->kind == WF_KEPT_SHOWN_VALUE)
            return false;
    }
    return false;
}

static void add_quoted(wf_text *script, const char *text)
{
    wf_text_add(script, "\"");
    for (const char *c = text; *c; c++) {
        if ((unsigned char)*c < ' ')
            wf_text_add(script, "\\%03d", *c);
        else
            wf_text_add(script, *c == '"' || *c == '\\' ? "\\%c" : "%c", *c);
    }
    wf_text_add(script, "\"");
}

/* Those that serve only the prompt are left out. */
static void add_command(wf_text *script, const char *line)
{
    wf_error ignored;
    const wf_command *command = wf_command_find(wf_token_text(wf_token_at(line)).text, &ignored);
    if (command && (command->prompt_only || command == &wf_command_tour))
        return;
    wf_text_add(script, "weft.command(");
    add_quoted(script, line);
    wf_text_add(script, ")\n");
}

static void add_entry(wf_text *script, const wf_prompt *prompt, int64_t index)
{
    const wf_kept_entry *entry = &prompt->kept.items[index];
    const bool shown = entry->kind == WF_KEPT_SHOWN_VALUE;
    const wf_token first = wf_token_at(entry->text);
    if (entry->kind == WF_KEPT_COMMAND) {
        add_command(script, entry->text);
    } else if (entry->kind == WF_KEPT_STATEMENTS) {
        /* A bracket would go on with the line before, and a `return` would end the script. */
        const bool returns = wf_token_is(first, "return");
        if (returns)
            add_wrapped(script, "weft.echo(", first.end + strspn(first.end, " "), ")");
        else
            wf_text_add(script, "%s%s\n", wf_token_is(first, "(") ? ";" : "", entry->text);
    } else if (is_used_later(prompt, index)) {
        add_wrapped(script, "_ = ", entry->text, "");
        wf_text_add(script, "%s", shown ? "weft.echo(_)\n" : "");
    } else {
        add_wrapped(script, shown ? "weft.echo(" : "_ = ", entry->text, shown ? ")" : "");
    }
}

static bool save(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    wf_prompt *prompt = session->prompt;
    const char *path = wf_argument_text(arguments, "FILE");
    if (access(path, F_OK) == 0 && !wf_argument_given(arguments, "--force") &&
        !wf_same(path, wf_text_string(&prompt->saved_path)))
        return wf_fail(err, "'%s' exists; choose another name, or add --force", path);
    wf_text script = {0};
    for (int64_t i = 0; i < prompt->kept.count; i++)
        add_entry(&script, prompt, i);
    const bool ok = (!script.failed || wf_fail(err, "there is not enough memory")) &&
                    wf_write_file(path, wf_text_string(&script), (size_t)script.length, err);
    wf_text_clear(&script);
    if (!ok)
        return false;
    wf_text_clear(&prompt->saved_path);
    wf_text_add(&prompt->saved_path, "%s", path);
    wf_print_note("wrote %s; to run it again: weft run %s", path, path);
    return true;
}

const wf_command wf_command_save = {
    .name = "save",
    .help = "write the entries that succeeded as a script",
    .details = "A printed value becomes a call of weft.echo, and a command one of weft.command.",
    .example = "save session.lua",
    .prompt_only = true,
    .parameters =
        {
            {"FILE", WF_ARG_PATH, NULL, "the script to write", .required = true},
            {"--force", WF_ARG_SWITCH, NULL, "replace a file that this prompt did not write"},
        },
    .run = save,
};
