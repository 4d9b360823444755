#include <pthread.h>

#include "ui/commands/rows.h"

/* In the order of the help. */
/* clang-format off */
static const wf_command *const built_in[] = {
    &wf_command_prompt,
    &wf_command_run_file,
    &wf_command_run_code,
    &wf_command_demo,
    &wf_command_presets,
    &wf_command_environments,
    &wf_command_play,
    &wf_command_plugins,
    &wf_command_plugin,
    &wf_command_data,
    &wf_command_train,
    &wf_command_sweep,
    &wf_command_plan,
    &wf_command_profile,
    &wf_command_decode,
    &wf_command_predict,
    &wf_command_evaluate,
    &wf_command_runs,
    &wf_command_show,
    &wf_command_compare,
    &wf_command_loo,
    &wf_command_effects,
    &wf_command_plot,
    &wf_command_routing,
    &wf_command_attention,
    &wf_command_watch,
    &wf_command_replay,
    &wf_command_resume,
    &wf_command_fork,
    &wf_command_rerun,
    &wf_command_pause,
    &wf_command_set,
    &wf_command_stop,
    &wf_command_wait,
    &wf_command_export,
    &wf_command_import,
    &wf_command_name,
    &wf_command_tag,
    &wf_command_note,
    &wf_command_new,
    &wf_command_log,
    &wf_command_rollouts,
    &wf_command_delete,
    &wf_command_gc,
    &wf_command_sql,
    &wf_command_check,
    &wf_command_doctor,
    &wf_command_who,
    &wf_command_time,
    &wf_command_edit,
    &wf_command_save,
    &wf_command_tour,
    &wf_command_complete,
    &wf_command_manual,
    &wf_command_help,
};
/* clang-format on */

static wf_registry commands = {.what = "command"};

static void add_built_in(void)
{
    for (int i = 0; i < WF_COUNT(built_in); i++)
        wf_registry_add_all(&commands, built_in[i], 1, sizeof(wf_command));
}

wf_registry *wf_commands(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, add_built_in);
    return &commands;
}

const wf_command *wf_command_find(const char *name, wf_error *err)
{
    const wf_command *command = wf_registry_find(wf_commands(), name, err);
    if (!command)
        err->status = WF_BAD_USAGE;
    return command;
}

int wf_parameter_count(const wf_command *command)
{
    int count = 0;
    while (count < WF_MAX_PARAMETERS && command->parameters[count].name)
        count++;
    return count;
}

const wf_parameter *wf_line_parameter(const wf_command *command)
{
    for (int i = 0; i < wf_parameter_count(command); i++) {
        const wf_parameter *parameter = &command->parameters[i];
        if (parameter->type == WF_ARG_LINE || parameter->type == WF_ARG_CODE)
            return parameter;
    }
    return NULL;
}

bool wf_command_is_offered(const wf_session *session, const wf_command *command)
{
    return session->at_prompt ? !command->shell_only : !command->prompt_only;
}
