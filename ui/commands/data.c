/* The command that describes a data set, or prepares it. */
#include "ui/commands/data.h"

#include "src/base/system.h"
#include "ui/commands/output.h"
#include "ui/commands/rows.h"

/* Seconds between two lines of progress. */
#define PATIENCE 5.0

static void show_progress(void *context, int64_t frames)
{
    double *shown_at = context;
    if (wf_seconds() - *shown_at < PATIENCE)
        return;
    *shown_at = wf_seconds();
    wf_print_note("%s frames so far", wf_format_count(frames).text);
}

bool wf_prepare_aloud(const wf_dataset *data, const char *folder, const wf_shard_options *options,
                      wf_text *report, wf_error *err)
{
    double shown_at = wf_seconds();
    wf_shard_options told = *options;
    told.progress = show_progress;
    told.context = &shown_at;
    wf_lines warnings = {0};
    const bool ok = wf_shards_write(data, folder, &told, report, &warnings, err);
    for (int64_t i = 0; ok && i < warnings.count; i++)
        wf_print_note("warning: %s", warnings.items[i]);
    wf_lines_clear(&warnings);
    return ok;
}

static bool read_options(const wf_arguments *arguments, wf_shard_options *options, wf_error *err)
{
    static const char *const flags[] = {"--width", "--height", "--from",
                                        "--to",    "--step",   "--dump"};
    for (int i = 0; i < WF_COUNT(flags); i++)
        if (wf_argument_given(arguments, flags[i]) && !wf_argument_given(arguments, "FOLDER"))
            return wf_fail_as(err, WF_BAD_USAGE, "%s is for preparing; name a folder to write",
                              flags[i]);
    *options = (wf_shard_options){
        .height = wf_argument_integer(arguments, "--height", 0),
        .width = wf_argument_integer(arguments, "--width", 0),
        .trim = {wf_argument_real(arguments, "--from", 0), wf_argument_real(arguments, "--to", 0),
                 wf_argument_integer(arguments, "--step", 1)},
    };
    const char *dump = wf_argument_text(arguments, "--dump");
    return !dump || wf_dump_parse(dump, &options->dump, err);
}

static bool print_safely(const wf_text *text, wf_error *err)
{
    wf_text out = {0};
    wf_text_add_safe(&out, wf_text_string(text), text->length);
    wf_text_add(&out, "\n");
    return wf_print(&out, err);
}

static bool run(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    (void)session;
    wf_shard_options options;
    if (!read_options(arguments, &options, err))
        return false;
    const char *source = wf_argument_text(arguments, "SOURCE");
    const char *folder = wf_argument_text(arguments, "FOLDER");
    const char *content = wf_argument_text(arguments, "--as");
    wf_dataset *data = wf_dataset_open(source, content ? content : wf_source_content(source), err);
    wf_text text = {0};
    const bool ok = data &&
                    (folder ? wf_prepare_aloud(data, folder, &options, &text, err)
                            : wf_dataset_describe(data, &text, err)) &&
                    print_safely(&text, err);
    wf_text_clear(&text);
    wf_dataset_free(data);
    return ok;
}

const wf_command wf_command_data = {
    .name = "data",
    .help = "describe a data set, or prepare its frames once",
    .details = "With a FOLDER, clips or images are decoded and written there as shards of\n"
               "lossless frames, which train then takes as --data. A folder of stills is taken\n"
               "for images, unless --as clips says that they are frames.",
    .example = "data walks/ walks-64 --width 64 --step 2",
    .parameters =
        {
            {"SOURCE", WF_ARG_DATA, NULL, "whatever train takes as --data", .required = true},
            {"FOLDER", WF_ARG_PATH, NULL, "a new folder to prepare it in"},
            {"--as", WF_ARG_TEXT, "KIND", "clips, images, text, pairs or labelled; else a guess"},
            {"--width", WF_ARG_POSITIVE, "N", "of a frame; alone, it keeps the proportions"},
            {"--height", WF_ARG_POSITIVE, "N", "the same; with both, the middle is cut out"},
            {"--from", WF_ARG_REAL, "SECONDS", "leave out the start of each clip"},
            {"--to", WF_ARG_REAL, "SECONDS", "and all from this time on"},
            {"--step", WF_ARG_POSITIVE, "N", "take one frame in N"},
            {"--dump", WF_ARG_TEXT, "video|frames", "also write video.avi, or a PNG a frame"},
        },
    .run = run,
};
