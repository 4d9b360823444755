/* The commands that steer a run in the background. `resume` is one too. */
#include "ui/commands/jobs.h"
#include "ui/commands/output.h"
#include "ui/commands/rows.h"

static bool pause_run(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    int64_t id = 0;
    return wf_argument_run(session, arguments, &id, err) && wf_job_pause(session, id, err);
}

const wf_command wf_command_pause = {
    .name = "pause",
    .help = "hold a run in the prompt's background, until resume",
    .details = "It keeps its memory and uses no processor. It can be decoded and set meanwhile.",
    .example = "pause last",
    .parameters = {WF_PARAMETER_RUN},
    .run = pause_run,
};

static bool set(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    const char *text = wf_argument_text(arguments, "SETTINGS");
    json_t *asked = wf_json_text(text, (int64_t)strlen(text));
    int64_t id = 0;
    const bool ok = (asked || wf_fail(err, "out of memory")) &&
                    wf_argument_run(session, arguments, &id, err) &&
                    wf_job_set(session, id, asked, err);
    json_decref(asked);
    return ok;
}

const wf_command wf_command_set = {
    .name = "set",
    .help = "change settings of a run in the prompt's background",
    .details = "The change holds from the next step. It is stored, so that a resume makes it too.",
    .example = "set last learning_rate=0.001,eval_every=100",
    .parameters = {WF_PARAMETER_RUN,
                   {"SETTINGS", WF_ARG_SETTINGS, NULL, "NAME=VALUE,...", .required = true}},
    .run = set,
};

static bool stop(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    int64_t id = 0;
    return wf_argument_run(session, arguments, &id, err) && wf_job_stop(session, id, err);
}

const wf_command wf_command_stop = {
    .name = "stop",
    .help = "stop a run in the prompt's background, with a checkpoint",
    .example = "stop last",
    .parameters = {WF_PARAMETER_RUN},
    .run = stop,
};

static bool wait_for_run(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    int64_t id = 0;
    return wf_argument_run(session, arguments, &id, err) && wf_job_wait(session, id, err);
}

const wf_command wf_command_wait = {
    .name = "wait",
    .help = "wait until a run ends, here or in another process",
    .details = "It fails if the run does. Ctrl-C ends the wait, and the run goes on.",
    .example = "wait last",
    .parameters = {WF_PARAMETER_RUN},
    .run = wait_for_run,
};
