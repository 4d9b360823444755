#include "ui/commands/model_commands.h"

#include <inttypes.h>

#include "src/models/study/study.h"
#include "src/models/traced.h"
#include "src/models/tuning/objective.h"
#include "src/run/plugins.h"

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

static const wf_preset *preset_of(wf_session *session, int64_t id, bool *is_training)
{
    wf_error ignored;
    wf_run_list runs = {0};
    *is_training = wf_store_list_runs(session->store, id, &runs, &ignored) &&
                   wf_same(runs.items->kind, "train");
    const wf_preset *preset = *is_training ? wf_preset_find(runs.items->model, &ignored) : NULL;
    wf_run_list_clear(&runs);
    return preset;
}

const wf_preset *wf_trained_preset(wf_session *session, int64_t id)
{
    bool is_training;
    return preset_of(session, id, &is_training);
}

const wf_model_commands *wf_model_commands_of(wf_session *session, int64_t id)
{
    const wf_preset *preset = wf_trained_preset(session, id);
    return preset ? wf_model_commands_for(preset) : NULL;
}

bool wf_check_model_known(wf_session *session, int64_t id, wf_error *err)
{
    bool is_training;
    if (preset_of(session, id, &is_training) || !is_training)
        return true;
    wf_recipe recipe = {0};
    const bool ok = wf_store_read_recipe(session->store, id, &recipe, err) &&
                    wf_recipe_check_plugins(&recipe, err);
    wf_recipe_clear(&recipe);
    return ok;
}

bool wf_check_kind_predicts(const wf_session *session, int64_t id, const wf_kind_traits *traits,
                            wf_error *err)
{
    if (traits == &wf_agent_traits)
        return wf_fail(err, "run %" PRId64 " is an agent, which plays; score it with: %s", id,
                       wf_session_advice(session, "evaluate %" PRId64, id).text);
    return traits->predict ||
           wf_fail(err,
                   "run %" PRId64
                   " is no fitted joint model and no model of pictures, so it has no "
                   "predictions; a language model writes with: %s",
                   id, wf_session_advice(session, "decode %" PRId64, id).text);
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
