/* The built-in rows of the table of commands, and what they share. */
#ifndef WF_UI_COMMANDS_ROWS_H
#define WF_UI_COMMANDS_ROWS_H

#include "ui/commands/command.h"

extern const wf_command wf_command_prompt;
extern const wf_command wf_command_run_file;
extern const wf_command wf_command_run_code;
extern const wf_command wf_command_demo;
extern const wf_command wf_command_presets;
extern const wf_command wf_command_environments;
extern const wf_command wf_command_play;
extern const wf_command wf_command_rollouts;
extern const wf_command wf_command_plugin;
extern const wf_command wf_command_plugins;
extern const wf_command wf_command_data;
extern const wf_command wf_command_train;
extern const wf_command wf_command_plan;
extern const wf_command wf_command_profile;
extern const wf_command wf_command_decode;
extern const wf_command wf_command_predict;
extern const wf_command wf_command_evaluate;
extern const wf_command wf_command_effects;
extern const wf_command wf_command_runs;
extern const wf_command wf_command_show;
extern const wf_command wf_command_watch;
extern const wf_command wf_command_resume;
extern const wf_command wf_command_fork;
extern const wf_command wf_command_rerun;
extern const wf_command wf_command_pause;
extern const wf_command wf_command_set;
extern const wf_command wf_command_stop;
extern const wf_command wf_command_wait;
extern const wf_command wf_command_export;
extern const wf_command wf_command_import;
extern const wf_command wf_command_replay;
extern const wf_command wf_command_plot;
extern const wf_command wf_command_routing;
extern const wf_command wf_command_attention;
extern const wf_command wf_command_sql;
extern const wf_command wf_command_sweep;
extern const wf_command wf_command_compare;
extern const wf_command wf_command_loo;
extern const wf_command wf_command_name;
extern const wf_command wf_command_tag;
extern const wf_command wf_command_note;
extern const wf_command wf_command_new;
extern const wf_command wf_command_log;
extern const wf_command wf_command_delete;
extern const wf_command wf_command_gc;
extern const wf_command wf_command_check;
extern const wf_command wf_command_who;
extern const wf_command wf_command_time;
extern const wf_command wf_command_edit;
extern const wf_command wf_command_save;
extern const wf_command wf_command_tour;
extern const wf_command wf_command_doctor;
extern const wf_command wf_command_manual;
extern const wf_command wf_command_complete;
extern const wf_command wf_command_help;

/* clang-format off */
#define WF_PARAMETER_RUN \
    {"RUN", WF_ARG_RUN, NULL, "a run's id or name, or 'last'", .required = true}
#define WF_PARAMETER_MESH \
    {"--mesh", WF_ARG_TEXT, "M", "the grid of devices, such as 'data:2;model:2'"}
#define WF_PARAMETER_LAYOUT \
    {"--layout", WF_ARG_TEXT, "L", "the mesh axis that splits each dimension: 'batch:data'"}
/* A flag for each of wf_arrangement_options, which also has their aliases and their choices. */
#define WF_PARAMETERS_ARRANGEMENT \
    {"--mesh", WF_ARG_ARRANGEMENT, "M", "the grid of devices, 'data:2;model:2', or how many"}, \
    {"--layout", WF_ARG_ARRANGEMENT, "L", "the axis that splits each dimension, or auto"}, \
    {"--memory-limit", WF_ARG_ARRANGEMENT, "SIZE", "of a device, for the layout auto: 512M"}, \
    {"--strategy", WF_ARG_ARRANGEMENT, "S", "in place of a mesh; see 'help strategies'"}, \
    {"--threads", WF_ARG_ARRANGEMENT, "N", "a strategy's devices in each rank (its cores)"}, \
    {"--workers", WF_ARG_ARRANGEMENT, "N", "the ranks that mpirun is meant to have started"}, \
    {"--tpu-address", WF_ARG_ARRANGEMENT, "A", "for the strategy tpu, which has no back end"}, \
    {"--all-reduce", WF_ARG_ARRANGEMENT, "ALG", "tree, native, ring or hierarchical (tree)"}, \
    {"--packs", WF_ARG_ARRANGEMENT, "N", "collectives for the gradients; 0 for one each"}, \
    {"--messages", WF_ARG_ARRANGEMENT, "TYPE", "of sums: float32 or bfloat16 (float32)"}, \
    {"--updates", WF_ARG_ARRANGEMENT, "HOW", "among replicas: striped or owned (striped)"}
#define WF_PARAMETER_BACKGROUND \
    {"--background", WF_ARG_SWITCH, NULL, "at the prompt: return at once, and let the run go on"}
#define WF_PARAMETER_MOVED_DATA \
    {"--data", WF_ARG_PATH, "PATH", "where the run's data is now, if it has moved"}
#define WF_PARAMETER_HPARAMS \
    {"--hparams", WF_ARG_SETTINGS, "K=V,...", "settings to change; 'help PRESET' lists them"}
#define WF_PARAMETER_INIT \
    {"--init-checkpoint", WF_ARG_PATH, "FROM", "a text model's start: a folder, org/name or a run"}
#define WF_PARAMETER_MIMIC \
    {"--mimic-adam", WF_ARG_SWITCH, NULL, "then change Adam for the nearest Adafactor"}
#define WF_PARAMETER_JSON {"--json", WF_ARG_SWITCH, NULL, "print JSON"}
/* clang-format on */

/* The flags that every command takes, up to the first without a name. */
extern const wf_parameter wf_common_flags[];

static inline bool wf_parameter_is_flag(const wf_parameter *parameter)
{
    return parameter->name[0] == '-';
}

/* The option that a flag stands for, by its name or its alias; or NULL. */
const wf_arrangement_option *wf_option_of_flag(const char *flag);
bool wf_parameter_answers_to(const wf_parameter *parameter, const char *name);
/* Reads WF_PARAMETERS_ARRANGEMENT. */
wf_arrangement wf_argument_arrangement(const wf_session *session, const wf_arguments *arguments);
/* Reads those, --steps, --data and --background. */
wf_resume_options wf_argument_resume_options(const wf_session *session,
                                             const wf_arguments *arguments);

/* A new config: the preset with --hparams, --mimic-adam and --init-checkpoint. A fault in a setting
 * is WF_BAD_USAGE. */
wf_config *wf_argument_config(wf_session *session, const wf_arguments *arguments,
                              const char *preset, wf_error *err);

int wf_parameter_count(const wf_command *command);
/* The parameter that takes the rest of a line at the prompt, or NULL. */
const wf_parameter *wf_line_parameter(const wf_command *command);
/* Whether help and completion offer it here. */
bool wf_command_is_offered(const wf_session *session, const wf_command *command);
/* An unknown name is WF_BAD_USAGE, and suggests the nearest. */
const wf_command *wf_command_find(const char *name, wf_error *err);
/* The place of the word that names the command, after any flags; `count` if none does. */
int wf_find_command_word(int count, const char *const *words);
/* Copies the word at `*line` to `*word`, without its quotes, and moves both past it. It fails if a
 * quote is left open, and has copied the word even so. */
bool wf_copy_word(const char **line, char **word, wf_error *err);
/* Prints the help of one command, or with NULL the list of them all. */
bool wf_print_help(const wf_session *session, const wf_command *command, wf_error *err);

#endif
