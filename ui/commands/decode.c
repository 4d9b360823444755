#include "ui/commands/decoding.h"
#include "ui/commands/model_commands.h"
#include "ui/commands/output.h"
#include "ui/commands/rows.h"

/* "--top-k" for top_k. */
static wf_phrase flag_of(const wf_setting *setting)
{
    wf_phrase flag = wf_format("--%s", setting->name);
    for (char *at = flag.text; (at = strchr(at, '_'));)
        *at = '-';
    return flag;
}

static bool has_flag(const char *flag)
{
    for (const wf_parameter *p = wf_command_decode.parameters; p->name; p++)
        if (wf_same(p->name, flag))
            return true;
    return false;
}

static bool read_options(const wf_arguments *arguments, wf_decode_options *options, wf_error *err)
{
    if (!wf_decode_options_set(options, wf_argument_text(arguments, "--hparams"), err))
        return false;
    for (int i = 0; i < wf_decode_settings.count; i++) {
        const wf_setting *setting = &wf_decode_settings.rows[i];
        const wf_phrase flag = flag_of(setting);
        if (!has_flag(flag.text) || !wf_argument_given(arguments, flag.text))
            continue;
        const char *value =
            setting->type == WF_SETTING_BOOLEAN ? "true" : wf_argument_text(arguments, flag.text);
        if (!wf_decode_options_set(options, wf_format("%s=%s", setting->name, value).text, err))
            return false;
    }
    return true;
}

static bool refuse_both(const wf_arguments *arguments, const char *a, const char *b, wf_error *err)
{
    return !wf_argument_given(arguments, a) || !wf_argument_given(arguments, b) ||
           wf_fail_as(err, WF_BAD_USAGE, "give %s or %s, not both", a, b);
}

static bool check_flags(const wf_arguments *arguments, wf_error *err)
{
    static const char *const inputs[] = {"--prompt", "--from", "--split", "--interactive"};
    static const char *const reports[] = {"--to", "--json", "--reference", "--hooks"};
    static const char *const of_images[] = {"--class", "--given", "--bare"};
    for (int i = 0; i < WF_COUNT(of_images); i++)
        if (wf_argument_given(arguments, of_images[i]))
            return wf_fail_as(err, WF_BAD_USAGE, "%s has no effect unless the model draws images",
                              of_images[i]);
    bool ok = true;
    for (int i = 0; i < WF_COUNT(inputs); i++)
        for (int j = 0; ok && j < i; j++)
            ok = refuse_both(arguments, inputs[j], inputs[i], err);
    for (int i = 0; ok && i < WF_COUNT(reports); i++)
        ok = refuse_both(arguments, "--interactive", reports[i], err);
    return ok;
}

static bool read_job(const wf_arguments *arguments, wf_decode_job *job, wf_error *err)
{
    const char *prompt = wf_argument_text(arguments, "--prompt");
    const char *hooks = wf_argument_text(arguments, "--hooks");
    job->from = wf_argument_text(arguments, "--from");
    job->split = wf_argument_text(arguments, "--split");
    job->data = wf_argument_text(arguments, "--data");
    job->reference = wf_argument_text(arguments, "--reference");
    job->to = wf_argument_text(arguments, "--to");
    job->mesh = wf_argument_text(arguments, "--mesh");
    job->layout = wf_argument_text(arguments, "--layout");
    job->json = wf_argument_given(arguments, "--json");
    return check_flags(arguments, err) && read_options(arguments, &job->options, err) &&
           (!hooks || wf_decode_job_add_hooks(job, hooks, err)) &&
           (job->from || job->split || wf_decode_job_add_input(job, prompt ? prompt : "", err));
}

/* The summary is the result if the outputs are elsewhere. */
static bool report(const wf_decode_job *job, wf_error *err)
{
    wf_text lines = {0};
    wf_text summary = {0};
    wf_decode_job_add_summary(job, &summary);
    if (job->to)
        wf_text_add(&lines, "%s\n", wf_text_string(&summary));
    else if (!job->json)
        wf_decode_job_add_lines(job, &lines);
    const bool ok =
        job->json && !job->to ? wf_print_json(wf_decode_job_json(job), err) : wf_print(&lines, err);
    for (int64_t i = 0; ok && i < job->written.count; i++)
        wf_print_note("wrote %s", job->written.items[i]);
    if (ok && !job->to)
        wf_print_note("%s", wf_text_string(&summary));
    wf_text_clear(&summary);
    return ok;
}

static bool tell_pace(const wf_decode_job *job)
{
    wf_text summary = {0};
    wf_decode_job_add_summary(job, &summary);
    wf_print_note("%s", wf_text_string(&summary));
    wf_text_clear(&summary);
    return true;
}

static bool carry_out(wf_session *session, const wf_arguments *arguments, wf_decode_job *job,
                      wf_error *err)
{
    const bool has_many = job->from || job->split;
    if (wf_argument_given(arguments, "--interactive"))
        return wf_decode_interactively(job, err);
    if (job->plan.translates && !has_many && !wf_argument_given(arguments, "--prompt"))
        return wf_fail_as(err, WF_BAD_USAGE,
                          "this model translates, so it needs a source: give --prompt TEXT, "
                          "--from FILE, --split test or --interactive");
    if (has_many || job->to || job->json || job->hooks.count > 0)
        return wf_session_decode(session, job, err) && report(job, err);
    return wf_decode_aloud(job, job->inputs.items[0], err) && tell_pace(job);
}

static bool decode_text(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    int64_t id = 0;
    wf_decode_job job = {0};
    const bool ok = read_job(arguments, &job, err) &&
                    wf_argument_run(session, arguments, &id, err) &&
                    wf_session_open_decoding(session, id, &job, err) &&
                    carry_out(session, arguments, &job, err);
    wf_decode_job_clear(&job);
    return ok;
}

static bool decode(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    int64_t id = 0;
    wf_error later; /* A mistake in the flags is told first. */
    const wf_model_commands *model =
        wf_argument_run(session, arguments, &id, &later) ? wf_model_commands_of(session, id) : NULL;
    return model ? model->decode(session, id, arguments, err)
                 : decode_text(session, arguments, err);
}

const wf_command wf_command_decode = {
    .name = "decode",
    .help = "write texts or draw pictures with a trained model",
    .details =
        "A language model samples, and prints the prompt and what follows. A translation\n"
        "uses a beam of 4. Files and splits give a line for each input, in their order,\n"
        "and BLEU and chrF where there are targets. The weights are those of the latest\n"
        "checkpoint, or the present ones of a run in the prompt's background.\n"
        "\n"
        "--hparams takes the flags from beam to limit, as in top_k=40, and also\n"
        "extra_length, force_length, return_beams, ids, max_input_size, batch_size,\n"
        "delimiter, shards, shard_id, shards_start_offset, shard_google_format,\n"
        "decode_to_file and decode_reference.\n"
        "\n"
        "A frame predictor continues its held-out clips, or those of --split, and logs the\n"
        "scores and summaries; --to writes those as a video. Its --hparams are the settings\n"
        "of summaries, and save_images, display_decoded_images and summaries_log_dir.\n"
        "\n"
        "A model of images draws 8 of each class, at a temperature of 1, or completes the\n"
        "pictures of --from or --split. --to FILE.png writes the grid, and --to FOLDER/\n"
        "each image. Its --hparams are also batch_size, save_images and\n"
        "display_decoded_images.",
    .example = "decode last --prompt ROMEO: --temperature 0.7",
    .parameters =
        {
            WF_PARAMETER_RUN,
            {"--prompt", WF_ARG_TEXT, "TEXT", "the text to continue or translate"},
            {"--from", WF_ARG_PATH, "FILE", "a file with such a text on each line"},
            {"--split", WF_ARG_TEXT, "NAME", "the run's own data: train, val or test"},
            {"--data", WF_ARG_PATH, "PATH", "where that data is, if it has moved"},
            {"--interactive", WF_ARG_SWITCH, NULL, "answer each line that is typed"},
            {"--beam", WF_ARG_POSITIVE, "N", "the width of beam search; 1 is greedy"},
            {"--alpha", WF_ARG_REAL, "A", "its length penalty; higher is longer (0.6)"},
            {"--temperature", WF_ARG_REAL, "T", "higher is wilder, and 0 is greedy (0.8)"},
            {"--top-k", WF_ARG_POSITIVE, "K", "draw only from the K likeliest tokens"},
            {"--top-p", WF_ARG_REAL, "P", "draw only from the likeliest P of the probability"},
            {"--seed", WF_ARG_WHOLE, "N", "another seed gives another sample (0)"},
            {"--length", WF_ARG_POSITIVE, "N", "the most tokens to write (400; a source's + 100)"},
            {"--outputs", WF_ARG_POSITIVE, "N", "samples, or best beams, for each input (1)"},
            {"--scores", WF_ARG_SWITCH, NULL, "put each output's score after it"},
            {"--limit", WF_ARG_POSITIVE, "N", "only the first N inputs of the file or split"},
            {"--class", WF_ARG_TEXT, "NAME,…", "the classes of images to draw, by name or number"},
            {"--given", WF_ARG_REAL, "SHARE", "how much of a picture to keep, from its top (0.5)"},
            {"--bare", WF_ARG_SWITCH, NULL, "write only the images' pixels, with no presentation"},
            {"--to", WF_ARG_PATH, "FILE", "write the outputs to that file, or in that folder"},
            {"--json", WF_ARG_SWITCH, NULL, "inputs, outputs, scores and summaries as JSON"},
            {"--reference", WF_ARG_PATH, "FILE", "a target for each input, to score against"},
            {"--hooks", WF_ARG_HOOKS, "NAME,…",
             "bleu, chrf, exact, words, distinct, or a plugin's"},
            {"--hparams", WF_ARG_TEXT, "k=v,…", "options by name, such as batch_size=32"},
            {"--mesh", WF_ARG_TEXT, "M", "the devices, such as data:2"},
            {"--layout", WF_ARG_TEXT, "L", "what they split, such as batch:data"},
        },
    .run = decode,
};
