/* The topics of help that are not Lua's: commands, presets, settings and pages. */
#ifndef WF_UI_COMMANDS_TOPICS_H
#define WF_UI_COMMANDS_TOPICS_H

#include "src/run/config.h"
#include "ui/commands/command.h"

/* Adds whole lines for each thing of that name, if there is any. */
void wf_help_add_topic(wf_text *out, const wf_session *session, const char *topic);
void wf_help_add_command(wf_text *out, const wf_session *session, const wf_command *command);
void wf_help_add_setting(wf_text *out, const wf_config *config, int index);
/* "--steps N", "RUN" or "ARG..." */
wf_phrase wf_parameter_spelling(const wf_parameter *parameter);
/* The name and what must be given, with the optional positionals but not the optional flags. */
void wf_help_add_synopsis(wf_text *out, const wf_command *command);
/* On one line: its meaning, its range, when it has an effect, and its aliases. */
void wf_help_describe_setting(wf_text *out, const wf_setting *setting);
/* All the settings, table by table. */
void wf_help_add_settings(wf_text *out, const wf_config *config);
/* Adds their names, each with a newline. Some come more than once. */
void wf_help_list_topics(wf_text *names);

/* Starts a part of the help, after an empty line if there was one before. */
void wf_help_add_heading(wf_text *out, const char *heading);
void wf_help_add_example(wf_text *out, const char *code);

#endif
