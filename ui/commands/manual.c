/* `weft manual`: the man page, written from the table of commands. */
#include <ctype.h>

#include "src/base/system.h"
#include "src/models/family.h"
#include "ui/commands/output.h"
#include "ui/commands/rows.h"
#include "ui/commands/topics.h"

typedef struct {
    const char *term;
    const char *meaning;
} entry;

static const entry variables[] = {
    {"WEFT_DB", "the store, unless --db names one"},
    {"WEFT_PLUGIN_PATH", "plugins to load, or folders of them: absolute paths between colons"},
    {"WEFT_KERNELS", "the set of kernels to use; --version lists those that can run"},
    {"WEFT_HISTORY", "the prompt's history, in place of ~/.local/state/weft/history"},
    {"WEFT_COMPANIONS", "the folder of weft's modules and viewer, if they were moved away from it"},
    {"HF_HUB_CACHE, HF_HOME", "where pretrained models are looked for"},
    {"VISUAL, EDITOR", "the editor of :edit"},
    {"NO_COLOR", "if it is set, the terminal gets no colours"},
    {"TMPDIR", "the folder for temporary files"},
};

static const entry statuses[] = {
    {"0", "done"},
    {"1", "failed"},
    {"2", "bad usage"},
    {"130", "interrupted"},
};

/* As a line of roff that prints as it is, so that flags and quotes can be copied from the page. */
static void add_line(wf_text *out, const char *text, size_t length)
{
    wf_text_add(out, "\\&");
    for (const char *c = text; c < text + length; c++) {
        static const char special[] = "\\-'`^~";
        static const char *const escapes[] = {"\\e", "\\-", "\\(aq", "\\(ga", "\\(ha", "\\(ti"};
        const char *found = strchr(special, *c);
        if (found)
            wf_text_add(out, "%s", escapes[found - special]);
        else
            wf_text_add_bytes(out, c, 1);
    }
    wf_text_add(out, "\n");
}

static void add_string(wf_text *out, const char *text)
{
    add_line(out, text, strlen(text));
}

/* Paragraphs are filled again, but a line that is indented stays a line. */
static void add_paragraphs(wf_text *out, const char *text)
{
    wf_text_add(out, ".PP\n");
    while (*text) {
        const size_t length = strcspn(text, "\n");
        const bool indented = text[0] == ' ';
        wf_text_add(out, "%s", indented ? ".nf\n" : "");
        if (length > 0)
            add_line(out, text, length);
        else
            wf_text_add(out, ".PP\n");
        wf_text_add(out, "%s", indented ? ".fi\n" : "");
        text += length + (text[length] == '\n');
    }
}

static void add_entry(wf_text *out, const char *term, const char *meaning)
{
    wf_text_add(out, ".TP\n.B ");
    add_string(out, term);
    add_string(out, meaning);
}

static void add_entries(wf_text *out, const char *heading, const entry *entries, int count)
{
    wf_text_add(out, ".SH %s\n", heading);
    for (int i = 0; i < count; i++)
        add_entry(out, entries[i].term, entries[i].meaning);
}

static void add_command(wf_text *out, const wf_command *command)
{
    const char *prefix = command->prompt_only ? ":" : "weft ";
    wf_text line = {0};
    wf_text_add(&line, "%s", prefix);
    wf_help_add_synopsis(&line, command);
    wf_text_add(out, ".SS ");
    add_string(out, wf_text_string(&line));
    wf_text_clear(&line);
    add_string(
        out, wf_format("%c%s.", toupper((unsigned char)command->help[0]), command->help + 1).text);
    if (command->details)
        add_paragraphs(out, command->details);
    for (int i = 0; i < wf_parameter_count(command); i++) {
        const wf_parameter *parameter = &command->parameters[i];
        add_entry(out, wf_parameter_spelling(parameter).text, parameter->help);
    }
    if (command->example)
        add_entry(out, "Example:", wf_format("%s%s", prefix, command->example).text);
}

static void add_opening(wf_text *out)
{
    wf_text_add(out,
                ".TH WEFT 1 \"\" \"weft %s\" \"User Commands\"\n.nh\n.ad l\n"
                ".SH NAME\nweft \\- a workbench for sharded networks and probabilistic models\n"
                ".SH SYNOPSIS\n.B weft\n[COMMAND] [ARGUMENT...] [FLAG...]\n.SH DESCRIPTION\n",
                wf_version());
    add_string(out, "With no command, weft starts a Lua prompt, where you write a probabilistic "
                    "model or a network, say how it is split over devices, and run it. Every run "
                    "is kept in one SQLite file, the store. Start with 'weft demo'.");
    add_paragraphs(out, "At the prompt a command starts with a colon: ':runs'. Those that have one "
                        "below work only there. Results go to standard output, and progress to "
                        "standard error.");
    wf_text_add(out, ".SH OPTIONS\nEvery command takes these.\n");
    for (const wf_parameter *flag = wf_common_flags; flag->name; flag++)
        add_entry(out, wf_parameter_spelling(flag).text, flag->help);
}

static bool manual(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    (void)session;
    (void)arguments;
    wf_text out = {0};
    add_opening(&out);
    wf_text_add(&out, ".SH COMMANDS\n");
    for (int i = 0; i < wf_commands()->count; i++)
        add_command(&out, wf_commands()->rows[i]);
    wf_text_add(&out, ".SH PRESETS\n");
    for (int i = 0; i < wf_presets()->count; i++) {
        const wf_preset *preset = wf_presets()->rows[i];
        add_entry(&out, preset->name, preset->help);
    }
    add_entries(&out, "ENVIRONMENT", variables, WF_COUNT(variables));
    add_entries(&out, "EXIT STATUS", statuses, WF_COUNT(statuses));
    wf_text_add(&out, ".SH SEE ALSO\n");
    add_string(&out, "'weft help functions' lists what Lua can call. The installation has the "
                     "whole manual in share/doc/weft, and examples in share/weft/examples.");
    return wf_print(&out, err);
}

const wf_command wf_command_manual = {
    .name = "manual",
    .help = "print the man page, in roff",
    .example = "manual | man -l -",
    .shell_only = true,
    .run = manual,
};
