#include "ui/commands/rows.h"

wf_resume_options wf_argument_resume_options(const wf_session *session,
                                             const wf_arguments *arguments)
{
    return (wf_resume_options){
        .steps = wf_argument_integer(arguments, "--steps", 0),
        .where = wf_argument_arrangement(session, arguments),
        .data = wf_argument_text(arguments, "--data"),
        .background = wf_argument_given(arguments, "--background"),
    };
}

static bool resume(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    const wf_resume_options options = wf_argument_resume_options(session, arguments);
    int64_t id = 0;
    return wf_argument_run(session, arguments, &id, err) &&
           wf_session_resume(session, id, &options, err);
}

const wf_command wf_command_resume = {
    .name = "resume",
    .help = "go on from a run's latest checkpoint, or from a pause",
    .details =
        "On the same mesh and layout the run ends with the bits of an unbroken one. Any other\n"
        "mesh can take it over, and then agrees up to rounding.",
    .example = "resume last --steps 3000",
    .result_is_run = true,
    .parameters = {WF_PARAMETER_RUN,
                   {"--steps", WF_ARG_POSITIVE, "N",
                    "the step to reach; without it, the run's own"},
                   WF_PARAMETERS_ARRANGEMENT,
                   WF_PARAMETER_MOVED_DATA,
                   WF_PARAMETER_BACKGROUND},
    .run = resume,
};
