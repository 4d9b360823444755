/* The command `predict`, which each kind of run serves in its own way. */
#include <inttypes.h>

#include "src/prob/joint.h"
#include "ui/commands/export.h"
#include "ui/commands/kinds.h"
#include "ui/commands/output.h"
#include "ui/commands/rows.h"

static bool predict(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    const wf_predict_request request = {
        wf_argument_text(arguments, "--from"), wf_argument_text(arguments, "--to"),
        (uint64_t)wf_argument_integer(arguments, "--seed", WF_DEFAULT_SEED)};
    int64_t id = 0;
    const wf_kind_traits *traits =
        wf_argument_run(session, arguments, &id, err) ? wf_session_traits(session, id, err) : NULL;
    if (!traits || (request.to && !wf_session_check_target(session, request.to, err)))
        return false;
    if (!traits->predict)
        return wf_fail(err,
                       "run %" PRId64 " is no fitted joint model, so it has no predictions; a "
                       "language model writes with: %s",
                       id, wf_session_advice(session, "decode %" PRId64, id).text);
    if (!traits->predict(session, id, &request, err))
        return false;
    if (request.to)
        wf_print_note("wrote %s", request.to);
    return true;
}

const wf_command wf_command_predict = {
    .name = "predict",
    .help = "draw what a run predicts",
    .details = "A fitted joint model replicates its observed variables, and prints how well they\n"
               "cover the data. For new data, build the model on it and use run:predict(model).",
    .example = "predict last --to predictions.csv",
    .parameters = {WF_PARAMETER_RUN,
                   {"--from", WF_ARG_PATH, "FILE", "new input, for a kind of run that can read it"},
                   {"--to", WF_ARG_PATH, "FILE",
                    "write each element's figures (.csv, .json) or a picture (.png, .svg)"},
                   {"--seed", WF_ARG_WHOLE, "N", "of the draws; 1 by default"}},
    .run = predict,
};
