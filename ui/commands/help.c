#include <ctype.h>

#include "src/models/family.h"
#include "ui/commands/output.h"
#include "ui/commands/reference.h"
#include "ui/commands/rows.h"
#include "ui/commands/topics.h"
#include "ui/lua/help.h"

wf_phrase wf_parameter_spelling(const wf_parameter *parameter)
{
    if (parameter->value)
        return wf_format("%s %s", parameter->name, parameter->value);
    return wf_format("%s%s", parameter->name, parameter->type == WF_ARG_REST ? "..." : "");
}

void wf_help_add_synopsis(wf_text *out, const wf_command *command)
{
    wf_text_add(out, "%s", command->name);
    for (int i = 0; i < wf_parameter_count(command); i++) {
        const wf_parameter *parameter = &command->parameters[i];
        if (parameter->required || !wf_parameter_is_flag(parameter))
            wf_text_add(out, parameter->required ? " %s" : " [%s]",
                        wf_parameter_spelling(parameter).text);
    }
}

static void add_parameter(wf_grid *grid, const wf_parameter *parameter)
{
    wf_grid_cell(grid, "%s", wf_parameter_spelling(parameter).text);
    wf_grid_cell(grid, "%s", parameter->help);
}

static void add_overview(wf_text *out, const wf_session *session)
{
    if (!session->at_prompt)
        wf_text_add(out, "weft: a workbench for sharded networks and probabilistic models\n\n");
    wf_text_add(out, "usage: %sCOMMAND [ARGUMENT...] [FLAG...]\n\n", wf_session_prefix(session));
    wf_grid grid = wf_grid_of_terms();
    for (int i = 0; i < wf_commands()->count; i++) {
        const wf_command *command = wf_commands()->rows[i];
        if (!wf_command_is_offered(session, command))
            continue;
        wf_text synopsis = {0};
        wf_help_add_synopsis(&synopsis, command);
        wf_grid_text(&grid, &synopsis);
        wf_grid_cell(&grid, "%s", command->help);
    }
    wf_grid_finish(&grid, "  ", out);

    wf_text_add(out, "\nPresets:\n");
    grid = wf_grid_of_terms();
    for (int i = 0; i < wf_presets()->count; i++) {
        const wf_preset *preset = wf_presets()->rows[i];
        wf_grid_cell(&grid, "%s", preset->name);
        wf_grid_cell(&grid, "%s", preset->help);
    }
    wf_grid_finish(&grid, "  ", out);

    wf_text_add(out, "\nEvery command takes:\n");
    grid = wf_grid_of_terms();
    for (const wf_parameter *flag = wf_common_flags; flag->name; flag++)
        add_parameter(&grid, flag);
    wf_grid_finish(&grid, "  ", out);
}

void wf_help_add_command(wf_text *out, const wf_session *session, const wf_command *command)
{
    const char *prefix = command->prompt_only ? ":" : wf_session_prefix(session);
    wf_text_add(out, "usage: %s", prefix);
    wf_help_add_synopsis(out, command);
    wf_text_add(out, " [FLAG...]\n\n%c%s.\n", toupper((unsigned char)command->help[0]),
                command->help + 1);
    if (command->details)
        wf_text_add(out, "\n%s%s", command->details,
                    command->details[strlen(command->details) - 1] == '\n' ? "" : "\n");
    wf_text_add(out, "\n");
    wf_grid grid = wf_grid_of_terms();
    for (int i = 0; i < wf_parameter_count(command); i++)
        add_parameter(&grid, &command->parameters[i]);
    for (const wf_parameter *flag = wf_common_flags; flag->value; flag++)
        add_parameter(&grid, flag);
    wf_grid_finish(&grid, "  ", out);
    wf_config *settings = command->settings ? command->settings(&(wf_error){0}) : NULL;
    if (settings)
        wf_help_add_settings(out, settings);
    wf_config_free(settings);
    if (command->example)
        wf_text_add(out, "\nExample:\n  %s%s\n", prefix, command->example);
}

bool wf_print_help(const wf_session *session, const wf_command *command, wf_error *err)
{
    wf_text out = {0};
    if (command)
        wf_help_add_command(&out, session, command);
    else
        add_overview(&out, session);
    return wf_print(&out, err);
}

static bool help(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    const char *topic = wf_argument_text(arguments, "TOPIC");
    const char *folder = wf_argument_text(arguments, "--to");
    if (folder && topic)
        return wf_fail_as(err, WF_BAD_USAGE, "--to writes all of the help; leave out the topic");
    if (folder)
        return wf_reference_write(session, folder, err);
    wf_error ignored;
    const wf_command *command = topic ? wf_command_find(topic, &ignored) : NULL;
    if (!topic || (command && !session->at_prompt))
        return wf_print_help(session, command, err);
    return wf_print_topic(session, topic, err);
}

const wf_command wf_command_help = {
    .name = "help",
    .help = "describe a command, a function, a preset or a setting",
    .example = "help train",
    .parameters = {{"TOPIC", WF_ARG_TOPIC, NULL,
                    "its name; or functions, keys, sharding or strategies"},
                   {"--to", WF_ARG_PATH, "FOLDER", "write all of the help there, as Markdown"}},
    .run = help,
};
