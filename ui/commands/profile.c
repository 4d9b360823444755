#include "ui/commands/profile.h"

#include <inttypes.h>

#include "src/models/train.h"
#include "src/plugins/uses.h"
#include "src/run/crew.h"
#include "ui/commands/output.h"
#include "ui/commands/progress.h"
#include "ui/commands/rows.h"
#include "ui/commands/spreading.h"

static json_t *measure(wf_session *session, wf_run run, int64_t steps, wf_error *err)
{
    run.watcher = wf_terminal_notes();
    run.ranks = wf_session_take_ranks(session);
    session->computing = true;
    json_t *profile = wf_lead_profile(&run, steps, err);
    session->computing = false;
    if (!profile && err->status == WF_INTERRUPTED)
        wf_error_set(err, WF_INTERRUPTED, "interrupted");
    return profile;
}

json_t *wf_session_profile(wf_session *session, int64_t id, const char *data,
                           const wf_profile_options *options, wf_error *err)
{
    const wf_resume_options place = {.where = options->where, .data = data};
    wf_loaded_run run = {0};
    const bool ok = wf_store_read_recipe(session->store, id, &run.recipe, err) &&
                    wf_check_computes(&run.recipe, err) &&
                    wf_session_find_latest(session, id, &run.stored, err) &&
                    wf_resume_options_apply(&place, &run.recipe, err);
    json_t *profile = ok ? measure(session, wf_run_from(&run), options->steps, err) : NULL;
    if (!profile)
        wf_error_prefix(err, "cannot profile run %" PRId64, id);
    wf_loaded_run_clear(&run);
    return profile;
}

json_t *wf_session_profile_config(wf_session *session, const wf_config *config,
                                  const wf_dataset *data, const wf_profile_options *options,
                                  wf_error *err)
{
    const wf_train_options place = {.where = options->where};
    wf_recipe recipe = {0};
    json_t *profile = wf_train_recipe(&recipe, config, data, &place, wf_terminal_notes(), err) &&
                              wf_recipe_note_plugins(&recipe, err)
                          ? measure(session, (wf_run){&recipe}, options->steps, err)
                          : NULL;
    wf_recipe_clear(&recipe);
    return profile;
}

static json_t *profile_preset(wf_session *session, const wf_arguments *arguments,
                              const wf_profile_options *options, wf_error *err)
{
    const char *preset = wf_argument_text(arguments, "RUN");
    const char *source = wf_argument_text(arguments, "--data");
    if (!source) {
        wf_error_set(err, WF_BAD_USAGE,
                     "the steps of the preset %s need data; add --data, as for train", preset);
        return NULL;
    }
    wf_config *config = wf_argument_config(session, arguments, preset, err);
    wf_dataset *data = config ? wf_train_data(config, source, err) : NULL;
    json_t *profile = data ? wf_session_profile_config(session, config, data, options, err) : NULL;
    wf_dataset_free(data);
    wf_config_free(config);
    return profile;
}

static json_t *profile_run(wf_session *session, const wf_arguments *arguments,
                           const wf_profile_options *options, wf_error *err)
{
    int64_t id = 0;
    if (!wf_argument_run(session, arguments, &id, err)) {
        if (wf_argument_given(arguments, "--data"))
            wf_error_append(err, "; if you meant a preset, 'weft presets' lists them");
        return NULL;
    }
    if (!wf_argument_given(arguments, "--hparams") &&
        !wf_argument_given(arguments, "--mimic-adam") &&
        !wf_argument_given(arguments, "--init-checkpoint"))
        return wf_session_profile(session, id, wf_argument_text(arguments, "--data"), options, err);
    wf_error_set(err, WF_BAD_USAGE,
                 "run %" PRId64 " has its own settings; to time others, profile its preset", id);
    return NULL;
}

static bool profile(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    const wf_profile_options options = {
        .steps = wf_argument_integer(arguments, "--steps", 0),
        .where = wf_argument_arrangement(session, arguments),
    };
    wf_error unknown;
    json_t *result = wf_registry_find(wf_presets(), wf_argument_text(arguments, "RUN"), &unknown)
                         ? profile_preset(session, arguments, &options, err)
                         : profile_run(session, arguments, &options, err);
    if (!result)
        return false;
    if (wf_argument_given(arguments, "--json"))
        return wf_print_json(result, err);
    wf_text out = {0};
    wf_report_profile(&out, result, wf_argument_integer(arguments, "--top", WF_PROFILE_ROWS));
    json_decref(result);
    return wf_print(&out, err);
}

const wf_command wf_command_profile = {
    .name = "profile",
    .help = "time a few steps, by op, by device and by collective",
    .details = "A run goes on from its latest checkpoint, and a preset starts afresh. Of a fit it\n"
               "times the gradient of the log density. Nothing is stored.",
    .example = "profile moe_tiny --data plays.txt --mesh model:2 --layout experts:model",
    .parameters =
        {
            {"RUN", WF_ARG_RUN_OR_PRESET, NULL, "a run's id or name, 'last', or a preset",
             .required = true},
            {"--data", WF_ARG_DATA, "PATH", "a preset's data, or a run's if it has moved"},
            WF_PARAMETER_HPARAMS,
            WF_PARAMETER_INIT,
            WF_PARAMETER_MIMIC,
            WF_PARAMETERS_ARRANGEMENT,
            {"--steps", WF_ARG_POSITIVE, "N", "how many to time; without it, a second's worth"},
            {"--top", WF_ARG_POSITIVE, "N", "the most rows in a table (12); JSON has them all"},
            WF_PARAMETER_JSON,
        },
    .run = profile,
};
