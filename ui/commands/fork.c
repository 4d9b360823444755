#include "ui/commands/fork.h"

#include <inttypes.h>

#include "src/base/names.h"
#include "ui/commands/output.h"
#include "ui/commands/progress.h"
#include "ui/commands/rows.h"

/* `step` is 0 for the best. */
static bool pick(const json_t *checkpoints, int64_t step, const char *verb,
                 wf_stored_checkpoint *start, wf_error *err)
{
    for (size_t i = 0; i < json_array_size(checkpoints); i++) {
        const json_t *row = json_array_get(checkpoints, i);
        start->step = wf_json_integer(row, "step");
        if (step ? start->step == step : json_is_true(json_object_get(row, "best")))
            return true;
    }
    const wf_phrase lead = wf_format("; %s from one of these steps: ", verb);
    const wf_phrase wanted =
        step ? wf_format("at step %" PRId64, step)
             : wf_format("with an eval/loss or a mean_reward, so none is the best");
    wf_error_set(err, WF_FAILED, "run %" PRId64 " has no checkpoint %s", start->run, wanted.text);
    for (size_t i = 0; i < json_array_size(checkpoints); i++)
        wf_error_append(err, "%s%" PRId64, i == 0 ? lead.text : ", ",
                        wf_json_integer(json_array_get(checkpoints, i), "step"));
    return false;
}

/* Resuming helps only a run that has steps left. */
static bool fail_without_checkpoint(wf_session *session, int64_t id, const char *verb,
                                    wf_error *err)
{
    wf_run_list runs = {0};
    if (!wf_store_list_runs(session->store, id, &runs, err))
        return false;
    const bool done = runs.items[0].status == WF_RUN_DONE;
    wf_run_list_clear(&runs);
    wf_error_set(err, WF_FAILED, "run %" PRId64 " has no checkpoint to %s from; ", id, verb);
    if (done)
        wf_error_append(err, "it ended without one, so give a run that trained something");
    else
        wf_error_append(err, "let it go on with: %s",
                        wf_session_advice(session, "resume %" PRId64, id).text);
    return false;
}

bool wf_session_find_checkpoint(wf_session *session, int64_t parent, const char *from,
                                const char *verb, wf_stored_checkpoint *start, wf_error *err)
{
    if (!from || wf_same(from, "latest"))
        return wf_session_find_latest(session, parent, start, err) &&
               (start->step > 0 || fail_without_checkpoint(session, parent, verb, err));
    int64_t step = 0;
    if (!wf_same(from, "best") && (!wf_parse_integer(from, &step) || step < 1))
        return wf_fail_as(err, WF_BAD_USAGE,
                          "cannot %s from '%s'; give 'best', 'latest' or the step of a checkpoint",
                          verb, from);
    *start = (wf_stored_checkpoint){session->store, parent, 0};
    json_t *checkpoints = wf_store_list_checkpoints(session->store, parent, err);
    const bool found = checkpoints && pick(checkpoints, step, verb, start, err);
    json_decref(checkpoints);
    return found;
}

static bool choose_steps(wf_recipe *recipe, int64_t from, int64_t given, wf_error *err)
{
    if (given > 0) /* It wins over any epochs among the settings. */
        recipe->steps = given;
    if (recipe->steps > from)
        return true;
    if (given > 0 || from > INT64_MAX / 2)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "the fork begins after step %" PRId64
                          "; steps is the step to reach, so give a later one than that",
                          from);
    recipe->steps = 2 * from;
    wf_print_note("the run ended at step %" PRId64
                  ", so the fork goes as far again; steps chooses another end",
                  from);
    return true;
}

/* What is cleared is filled in as for any new run. */
static bool prepare(wf_session *session, int64_t parent, const wf_fork_options *options,
                    wf_loaded_run *run, wf_error *err)
{
    wf_recipe *recipe = &run->recipe;
    if (!wf_store_read_recipe(session->store, parent, recipe, err) ||
        !wf_check_computes(recipe, err) ||
        !wf_session_find_checkpoint(session, parent, options->from, "fork", &run->stored, err))
        return false;
    run->step = run->stored.step;
    return wf_resume_options_apply(&options->resume, recipe, err) &&
           wf_run_fork_recipe(recipe, run->step, options->settings, wf_terminal_notes(), err) &&
           choose_steps(recipe, run->step, options->resume.steps, err) &&
           wf_recipe_set(&recipe->name, options->name, err) &&
           wf_recipe_set(&recipe->source, NULL, err) &&
           wf_recipe_set(&recipe->version, NULL, err) && wf_recipe_set(&recipe->kernels, NULL, err);
}

bool wf_session_fork(wf_session *session, int64_t parent, const wf_fork_options *options,
                     int64_t *id, wf_error *err)
{
    *id = 0;
    wf_loaded_run run = {0};
    wf_recording *recording = prepare(session, parent, options, &run, err)
                                  ? wf_recording_fork(session->store, parent, err)
                                  : NULL;
    if (!recording) {
        wf_loaded_run_clear(&run);
        return false;
    }
    wf_print_note("forking run %" PRId64 " from step %" PRId64 ", to step %" PRId64, parent,
                  run.step, run.recipe.steps);
    return wf_session_go_on(session, recording, &run, options->resume.background, id, err);
}

static bool fork_run(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    const char *hparams = wf_argument_text(arguments, "--hparams");
    json_t *settings = hparams ? wf_json_text(hparams, (int64_t)strlen(hparams)) : NULL;
    if (hparams && !settings)
        return wf_fail(err, "out of memory");
    const wf_fork_options options = {
        .from = wf_argument_text(arguments, "--from"),
        .settings = settings,
        .name = wf_argument_text(arguments, "--name"),
        .resume = wf_argument_resume_options(session, arguments),
    };
    int64_t parent = 0;
    int64_t id = 0;
    const bool ok = wf_argument_run(session, arguments, &parent, err) &&
                    wf_session_fork(session, parent, &options, &id, err);
    json_decref(settings);
    return ok;
}

const wf_command wf_command_fork = {
    .name = "fork",
    .help = "start a new run from a checkpoint, with other settings",
    .details =
        "Any setting can change that leaves the weights their shapes. The fork has its own copy\n"
        "of the checkpoint, so it needs none of its parent's. The parent can be deleted only\n"
        "together with its forks, or after them.",
    .example = "fork last --from best --hparams learning_rate=0.001,dropout=0.1 --steps 3000",
    .result_is_run = true,
    .parameters = {WF_PARAMETER_RUN,
                   {"--from", WF_ARG_TEXT, "best|STEP", "the checkpoint; without it, the latest"},
                   {"--hparams", WF_ARG_SETTINGS, "K=V,...", "settings to change"},
                   {"--steps", WF_ARG_POSITIVE, "N", "the step to reach; without it, the parent's"},
                   {"--name", WF_ARG_TEXT, "NAME", "a name to find the fork by"},
                   WF_PARAMETERS_ARRANGEMENT,
                   WF_PARAMETER_MOVED_DATA,
                   WF_PARAMETER_BACKGROUND},
    .run = fork_run,
};
