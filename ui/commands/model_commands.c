#include "ui/commands/model_commands.h"

#include "src/models/study/study.h"
#include "src/models/traced.h"
#include "src/models/tuning/objective.h"

static const wf_model_commands *const all[] = {
    &wf_frame_commands,
    &wf_image_commands,
};

const wf_model_commands *wf_model_commands_for(const wf_preset *preset)
{
    if (wf_traced_preset(preset->name))
        return &wf_network_commands;
    const wf_text_objective *objective = wf_family_objective(preset->family);
    if (objective && objective->predict)
        return &wf_objective_commands;
    if (wf_preset_is_study(preset))
        return &wf_study_commands;
    for (int i = 0; i < WF_COUNT(all); i++)
        if (wf_same(all[i]->content, preset->family->content))
            return all[i];
    return NULL;
}

const wf_model_commands *wf_model_commands_of(wf_session *session, int64_t id)
{
    wf_error ignored;
    wf_run_list runs = {0};
    if (!wf_store_list_runs(session->store, id, &runs, &ignored))
        return NULL;
    const wf_preset *preset =
        wf_same(runs.items->kind, "train") ? wf_preset_find(runs.items->model, &ignored) : NULL;
    wf_run_list_clear(&runs);
    return preset ? wf_model_commands_for(preset) : NULL;
}

static bool is_among(const char *flag, const char *const *flags)
{
    while (*flags && !wf_same(*flags, flag))
        flags++;
    return *flags != NULL;
}

bool wf_arguments_within(const wf_arguments *arguments, const char *const *flags, const char *what,
                         wf_error *err)
{
    const wf_parameter *parameters = arguments->command->parameters;
    for (int i = 0; i < WF_MAX_PARAMETERS && parameters[i].name; i++) {
        const char *name = parameters[i].name;
        if (name[0] != '-' || !arguments->values[i] || is_among(name, flags))
            continue;
        wf_error_set(err, WF_BAD_USAGE, "%s has no effect on %s, for which %s takes", name, what,
                     arguments->command->name);
        for (const char *const *flag = flags; *flag; flag++)
            wf_error_append(err, "%s %s", flag == flags ? "" : flag[1] ? "," : " and", *flag);
        return false;
    }
    return true;
}
