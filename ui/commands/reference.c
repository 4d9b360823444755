#include "ui/commands/reference.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "src/base/draft.h"
#include "ui/commands/markdown.h"
#include "ui/commands/rows.h"
#include "ui/commands/topics.h"
#include "ui/lua/help.h"

/* Commands */

#define PARAMETER_HEADER "\n| Argument | Meaning |\n|---|---|\n"

static void add_parameter(wf_text *out, const wf_parameter *parameter)
{
    wf_text_add(out, "|");
    wf_markdown_add_code_cell(out, wf_parameter_spelling(parameter).text);
    wf_markdown_add_cell(out, parameter->help);
    wf_text_add(out, "\n");
}

static void add_command(wf_text *out, const wf_command *command)
{
    const char *prefix = command->prompt_only ? ":" : "weft ";
    wf_text_add(out, "\n## %s\n\n`%s", command->name, prefix);
    wf_help_add_synopsis(out, command);
    wf_text_add(out, "`\n\n%c", toupper((unsigned char)command->help[0]));
    wf_markdown_add_words(out, command->help + 1);
    wf_text_add(out, ".%s%s\n", command->prompt_only ? " Only at the prompt." : "",
                command->shell_only ? " Only in the shell." : "");
    if (command->details)
        wf_markdown_add_paragraphs(out, command->details);
    if (wf_parameter_count(command) > 0)
        wf_text_add(out, PARAMETER_HEADER);
    for (int i = 0; i < wf_parameter_count(command); i++)
        add_parameter(out, &command->parameters[i]);
    if (command->settings)
        wf_text_add(out, "\nIts `--hparams` are in [settings.md](settings.md#%s).\n",
                    wf_markdown_anchor(wf_format("The command %s", command->name).text).text);
    if (command->example)
        wf_text_add(out, "\n```sh\n%s%s\n```\n", prefix, command->example);
}

static void add_commands(wf_text *out)
{
    const wf_registry *commands = wf_commands();
    wf_text_add(out, "\n`weft NAME` in the shell is `:NAME` at the prompt.\n"
                     "\n| Command | Does |\n|---|---|\n");
    for (int i = 0; i < commands->count; i++) {
        const wf_command *command = commands->rows[i];
        wf_text_add(out, "| [%s](#%s) |", command->name, wf_markdown_anchor(command->name).text);
        wf_markdown_add_cell(out, command->help);
        wf_text_add(out, "\n");
    }
    wf_text_add(out, "\nEvery command takes these:\n" PARAMETER_HEADER);
    for (const wf_parameter *flag = wf_common_flags; flag->name; flag++)
        add_parameter(out, flag);
    for (int i = 0; i < commands->count; i++)
        add_command(out, commands->rows[i]);
}

/* Pages */

enum { COMMANDS, LUA, PRESETS, SETTINGS, PAGES };

static const struct {
    const char *file;
    const char *title;
} pages[PAGES] = {
    [COMMANDS] = {"commands.md", "Commands"},
    [LUA] = {"lua.md", "Lua functions and methods"},
    [PRESETS] = {"presets.md", "Presets"},
    [SETTINGS] = {"settings.md", "Settings"},
};

static void add_top(wf_text *out, int page)
{
    wf_text_add(out, "# %s\n\nWritten from weft's help by `weft help --to FOLDER`. See also:",
                pages[page].title);
    for (int i = 0, listed = 0; i < PAGES; i++)
        if (i != page)
            wf_text_add(out, "%s\n[%s](%s)", listed++ ? "," : "", pages[i].title, pages[i].file);
    wf_text_add(out, ".\n");
}

static bool write_page(wf_text *page, const char *folder, const char *file, wf_error *err)
{
    wf_text name = {0};
    wf_text_add(&name, "%s/%s", folder, file);
    char *path = wf_text_take(&name, err);
    char *text = path ? wf_text_take(page, err) : NULL;
    const bool ok = text && wf_write_file(path, text, strlen(text), err);
    free(text);
    free(path);
    return ok;
}

bool wf_reference_write(wf_session *session, const char *folder, wf_error *err)
{
    if (mkdir(folder, 0777) != 0 && errno != EEXIST)
        return wf_fail(err, "cannot make the folder '%s': %s", folder, strerror(errno));
    wf_text texts[PAGES] = {0};
    for (int i = 0; i < PAGES; i++)
        add_top(&texts[i], i);
    add_commands(&texts[COMMANDS]);
    bool ok = wf_lua_add_reference(session, &texts[LUA], err) &&
              wf_reference_add_presets(&texts[PRESETS], &texts[SETTINGS], err);
    for (int i = 0; i < PAGES; i++) {
        ok = ok && write_page(&texts[i], folder, pages[i].file, err);
        wf_text_clear(&texts[i]);
    }
    return ok;
}
