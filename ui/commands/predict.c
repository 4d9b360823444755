/* The command `predict`, which each kind of run serves in its own way. */
#include "src/prob/joint.h"
#include "ui/commands/export.h"
#include "ui/commands/kinds.h"
#include "ui/commands/model_commands.h"
#include "ui/commands/output.h"
#include "ui/commands/rows.h"

static bool predict_by_kind(wf_session *session, int64_t id, const wf_arguments *arguments,
                            wf_error *err)
{
    const wf_predict_request request = {
        wf_argument_text(arguments, "--from"), wf_argument_text(arguments, "--to"),
        (uint64_t)wf_argument_integer(arguments, "--seed", WF_DEFAULT_SEED)};
    const wf_kind_traits *traits = wf_session_traits(session, id, err);
    if (!traits || (request.to && !wf_session_check_target(session, request.to, err)))
        return false;
    if (!wf_check_kind_predicts(session, id, traits, err) ||
        !wf_arguments_within(arguments, WF_WORDS("--from", "--to", "--seed"),
                             "a fitted joint model", err) ||
        !traits->predict(session, id, &request, err))
        return false;
    if (request.to)
        wf_print_note("wrote %s", request.to);
    return true;
}

static bool predict(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    int64_t id = 0;
    if (!wf_argument_run(session, arguments, &id, err) || !wf_check_model_known(session, id, err))
        return false;
    const wf_model_commands *model = wf_model_commands_of(session, id);
    return (model ? model->predict : predict_by_kind)(session, id, arguments, err);
}

const wf_command wf_command_predict = {
    .name = "predict",
    .help = "draw what a run predicts",
    .details =
        "A frame predictor continues a clip, which is cropped and resized to suit it. Where\n"
        "the clip goes on, the truth is shown too, and PSNR and SSIM are printed beside\n"
        "those of repeating the last frame.\n"
        "\n"
        "A model of images completes a picture below its top half, or with no --from some\n"
        "held-out ones. Unless it is given a class, it guesses one from what it keeps.\n"
        "\n"
        "A classifier labels the rows of a table, or with no --from those that it held out, and\n"
        "prints its scores where they have labels. It writes .tsv, .csv, .json or .jsonl.\n"
        "\n"
        "A network from nn.model computes its outputs for the rows of a table, the images of\n"
        "a file or folder, or the windows of a text. It writes .csv, .json or .safetensors.\n"
        "\n"
        "A model of effects, such as dragon, gives each row's propensity and outcomes. It\n"
        "writes .tsv, .csv or .json, which the command effects reads.\n"
        "\n"
        "A fitted joint model replicates its observed variables, and prints how well they\n"
        "cover the data. It writes each element's figures (.csv, .json) or a picture (.png,\n"
        ".svg). For new data, build the model on it and use run:predict(model).",
    .example = "predict last --from new.mp4 --frames 20 --to out.mp4",
    .parameters =
        {
            WF_PARAMETER_RUN,
            {"--from", WF_ARG_PATH, "FILE", "new input, for a kind of run that can read it"},
            {"--to", WF_ARG_PATH, "FILE", "write the prediction, in the format of the extension"},
            {"--split", WF_ARG_TEXT, "NAME",
             "of a model of effects: train, val or test (all rows)"},
            {"--start", WF_ARG_TEXT, "N", "the first frame to read, or 'end' to go on past it (1)"},
            {"--frames", WF_ARG_POSITIVE, "N", "how many frames to predict (10)"},
            {"--temperature", WF_ARG_REAL, "T", "above 0, draws are random (frames 0, images 1)"},
            {"--outputs", WF_ARG_POSITIVE, "N", "how many times to draw (frames 1, images 8)"},
            {"--given", WF_ARG_REAL, "SHARE", "how much of a picture to keep, from its top (0.5)"},
            {"--class", WF_ARG_TEXT, "NAME", "the class to complete it as, by name or number"},
            {"--limit", WF_ARG_POSITIVE, "N", "the most pictures to complete (10)"},
            {"--seed", WF_ARG_WHOLE, "N", "of the draws"},
            {"--size", WF_ARG_TEXT, "WxH", "of a clip's presentation; or a width alone"},
            {"--fps", WF_ARG_TEXT, "F", "frames a second, in place of the clip's own pace"},
            {"--bare", WF_ARG_SWITCH, NULL,
             "write only the predicted pixels, with no presentation"},
            WF_PARAMETER_JSON,
            WF_PARAMETER_MESH,
            WF_PARAMETER_LAYOUT,
        },
    .run = predict,
};
