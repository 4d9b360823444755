#include "ui/commands/export.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#include "src/base/draft.h"
#include "src/graph/safetensors.h"
#include "src/media/series.h"
#include "src/models/pretrained/save.h"
#include "src/models/tuning/objective.h"
#include "storage/transfer.h"
#include "ui/commands/curves.h"
#include "ui/commands/kinds.h"
#include "ui/commands/model_commands.h"
#include "ui/commands/output.h"
#include "ui/commands/pictures.h"
#include "ui/commands/progress.h"
#include "ui/commands/rows.h"
#include "ui/commands/tensorboard.h"
#include "ui/dashboard/replay.h"

static bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

bool wf_is_same_file(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool wf_session_check_target(const wf_session *session, const char *path, wf_error *err)
{
    return !wf_is_same_file(path, wf_store_path(session->store)) ||
           wf_fail(err, "'%s' is the store itself; export to another file", path);
}

/* Numbers */

char *wf_json_file_text(json_t *document, wf_error *err)
{
    if (!document)
        return NULL;
    wf_text out = {0};
    wf_text_add_json(&out, document, 0);
    wf_text_add(&out, "\n");
    return wf_text_take(&out, err);
}

/* The kind's own results come before the metrics. */
static const wf_result *choose_result(const wf_run_info *run, const char *what, wf_error *err)
{
    const wf_result *const *own = wf_traits_of(run->kind)->results;
    wf_suggestion suggestion = {.unknown = what};
    for (int i = 0; i <= WF_MAX_RESULTS; i++) {
        const wf_result *result = i < WF_MAX_RESULTS ? own[i] : &wf_metrics_result;
        if (result && (!what || wf_same(what, result->what)))
            return result;
        if (result)
            wf_suggestion_offer(&suggestion, result->what);
    }
    wf_error_set(err, WF_FAILED, "run %" PRId64 " has no table named '%.200s'; --what can be %s",
                 run->id, what, suggestion.listed);
    if (wf_same(what, "summary"))
        wf_error_append(err, ", and a summary in pictures goes to a file such as .mp4 or .png");
    return NULL;
}

static bool export_table(wf_session *session, int64_t id, const char *path,
                         const wf_export_options *options, wf_error *err)
{
    wf_run_list runs = {0};
    if (!wf_store_list_runs(session->store, id, &runs, err))
        return false;
    const wf_result *result = choose_result(&runs.items[0], options->what, err);
    wf_run_list_clear(&runs);
    if (!result)
        return false;
    char *text = has_extension(path, ".csv")
                     ? result->csv(session, id, err)
                     : wf_json_file_text(result->json(session, id, err), err);
    const bool ok = text && wf_write_file(path, text, strlen(text), err);
    free(text);
    if (ok && options->announced)
        wf_print_note("wrote %s", path);
    return ok && (!result->files || !has_extension(path, ".csv") ||
                  result->files(session, id, path, err));
}

/* Pictures */

static bool export_curves(wf_session *session, int64_t id, const char *path, wf_error *err)
{
    wf_plot plot = {0};
    const wf_curves curves = {.runs = &id, .run_count = 1};
    const bool ok =
        wf_plot_add_curves(&plot, session->store, &curves, err) && wf_plot_export(&plot, path, err);
    wf_plot_clear(&plot);
    return ok;
}

static bool export_replay(wf_session *session, int64_t id, const char *path,
                          const wf_picture_choice *choice, wf_error *err)
{
    wf_exhibit size = {0};
    if (!wf_picture_choice_check(choice, err))
        return false;
    wf_choice_shape(choice, &size);
    wf_replay *replay = wf_replay_open(session->store, id, err);
    if (replay)
        wf_replay_resize(replay, size.width, size.height);
    const bool ok = replay && wf_replay_export(replay, path, err);
    wf_replay_free(replay);
    return ok;
}

/* The run's own pictures if it has any, though not in an SVG. NULL on failure. */
static const char *usual_picture(wf_session *session, int64_t id, const char *path, wf_error *err)
{
    json_t *media = wf_store_list_media(session->store, id, err);
    if (!media)
        return NULL;
    const bool pictured = wf_pictures_step(media) >= 0;
    json_decref(media);
    if (pictured && !has_extension(path, ".svg"))
        return "summary";
    return wf_figure_path_is_still(path) ? "metrics" : "replay";
}

/* Unless another is asked for, a run whose kind has no picture of it yet shows its metrics. */
static bool export_portrait(wf_session *session, int64_t id, const char *path, const char *what,
                            const wf_kind_traits *traits, wf_error *err)
{
    wf_plot plot = {0};
    const bool drawn = traits->portray(session, id, what, &plot, err);
    const bool ok = drawn && wf_plot_export(&plot, path, err);
    wf_plot_clear(&plot);
    if (drawn || what || err->status == WF_INTERRUPTED)
        return ok;
    wf_print_note("drawing the metrics, since %s", err->message);
    *err = (wf_error){0};
    return export_curves(session, id, path, err);
}

static bool export_picture(wf_session *session, int64_t id, const char *path,
                           const wf_export_options *options, wf_error *err)
{
    const wf_kind_traits *traits = wf_session_traits(session, id, err);
    if (!traits)
        return false;
    if (options->pictures.bare)
        return wf_pictures_export_bare(session, id, &options->pictures, path, err);
    const bool chosen = wf_picture_is_chosen(&options->pictures);
    const char *what = chosen && !options->what ? "summary" : options->what;
    const bool common = what && (wf_same(what, "metrics") || wf_same(what, "replay"));
    if (traits->portray && !common && !chosen && wf_figure_path_is_still(path))
        return export_portrait(session, id, path, what, traits, err);
    what = what ? what : usual_picture(session, id, path, err);
    if (!what)
        return false;
    if (wf_same(what, "replay"))
        return export_replay(session, id, path, &options->pictures, err);
    if (wf_same(what, "summary"))
        return wf_pictures_present(session, &id, 1, &options->pictures, (wf_destination){path},
                                   err);
    if (wf_same(what, "metrics") && wf_figure_path_is_still(path))
        return export_curves(session, id, path, err);
    return wf_fail_as(
        err, WF_BAD_USAGE,
        "'%s' can hold a summary%s, or a replay; write '%.200s' to a .csv or .json file", path,
        wf_figure_path_is_still(path) ? " or metrics" : "", what);
}

/* Weights */

/* A new reference to what tells a reader whose weights they are, or NULL. */
static json_t *describe_weights(const wf_loaded_run *run)
{
    wf_text config = {0};
    wf_text_add_json(&config, json_incref(run->recipe.config), JSON_COMPACT);
    json_t *metadata =
        json_pack("{ss* ss ss}", "model", run->recipe.model, "step",
                  wf_format("%" PRId64, run->step).text, "config", wf_text_string(&config));
    wf_text_clear(&config);
    return metadata;
}

static bool write_weights(const wf_loaded_run *run, const char *path, wf_error *err)
{
    const wf_kind_traits *traits = wf_traits_of(run->recipe.kind);
    if (!traits->weights)
        return wf_fail(
            err, "a run of the kind '%s' has no weights; write its numbers to a .csv or .json file",
            run->recipe.kind);
    wf_bundle weights = {0};
    json_t *metadata = describe_weights(run);
    const bool ok = traits->weights(&run->recipe, &run->checkpoint, &weights, err) &&
                    wf_safetensors_write(path, &weights, metadata, err);
    json_decref(metadata);
    wf_bundle_clear(&weights);
    return ok;
}

static bool export_weights(wf_session *session, int64_t id, const char *path, wf_error *err)
{
    wf_loaded_run run = {0};
    const bool ok = wf_session_load(session, id, &run, err) && write_weights(&run, path, err);
    wf_loaded_run_clear(&run);
    return ok;
}

static bool export_model(wf_session *session, int64_t id, const char *path, wf_error *err)
{
    wf_loaded_run run = {0};
    wf_model_folder model = {0};
    const bool loaded = wf_session_load(session, id, &run, err);
    const bool found = loaded && wf_tuning_folder(&model, path, &run.recipe, &run.checkpoint, err);
    if (loaded && !found)
        wf_error_append(err, "; its weights can go to a .safetensors file");
    wf_bundle_clear(&run.checkpoint);
    wf_vocab *vocab = found ? wf_vocab_load(&run.recipe.tensors, err) : NULL;
    const bool ok =
        vocab && wf_model_save(&model, &model.held, vocab, path, wf_terminal_notes(), err);
    wf_vocab_free(vocab);
    wf_model_folder_clear(&model);
    wf_loaded_run_clear(&run);
    return ok;
}

/* The whole run */

static bool pack_data(wf_store *store, int64_t id, wf_bundle *tensors, wf_error *err)
{
    wf_recipe recipe = {0};
    if (!wf_store_read_recipe(store, id, &recipe, err))
        return false;
    const wf_kind_traits *traits = wf_traits_of(recipe.kind);
    const bool ok = !traits->pack_data || traits->pack_data(&recipe, tensors, err);
    wf_recipe_clear(&recipe);
    return ok;
}

/* Choosing */

typedef enum { TABLE, PICTURE, WEIGHTS, STORE, EVENTS, MODEL, UNKNOWN } format;

/* The parts that have a format to themselves. */
static const struct {
    const char *what;
    const char *place;
} homes[UNKNOWN] = {
    [PICTURE] = {"replay", "a film, such as an .mp4 file"},
    [WEIGHTS] = {"weights", "a .safetensors file"},
    [STORE] = {"run", "a .db file"},
    [EVENTS] = {"tensorboard", "a folder"},
    [MODEL] = {"model", "a folder"},
};

/* A folder is for TensorBoard, unless frames or the model are asked for. */
static format format_of(const char *path, const wf_export_options *options)
{
    const char *what = options->what;
    if (has_extension(path, ".csv") || has_extension(path, ".json"))
        return TABLE;
    if (has_extension(path, ".safetensors"))
        return WEIGHTS;
    if (has_extension(path, ".db"))
        return STORE;
    if (what && wf_same(what, homes[MODEL].what))
        return MODEL;
    const bool events = what && wf_same(what, homes[EVENTS].what);
    const bool frames = what ? wf_same(what, "summary") || wf_same(what, "replay")
                             : wf_picture_is_chosen(&options->pictures);
    if (*path && path[strlen(path) - 1] == '/')
        return frames ? PICTURE : EVENTS;
    if (wf_figure_can_export(path) && (frames || !wf_series_names_folder(path)))
        return PICTURE;
    return events ? EVENTS : UNKNOWN;
}

static bool check_options(const char *path, format chosen, const wf_export_options *options,
                          wf_error *err)
{
    const char *what = options->what;
    for (format f = PICTURE; what && f < UNKNOWN; f++)
        if (f != chosen && wf_same(what, homes[f].what))
            return wf_fail_as(err, WF_BAD_USAGE, "'%s' cannot hold '%s'; write that to %s", path,
                              what, homes[f].place);
    if (chosen == UNKNOWN)
        return wf_fail_as(
            err, WF_BAD_USAGE,
            "cannot tell a format from the name '%s'; end it in .csv or .json for "
            "numbers, in .mp4, .webm, .gif, .avi, .mkv, .png or .svg for pictures, in "
            ".safetensors for weights, in .db for the whole run, or in / for TensorBoard "
            "or, with --what summary or model, for frames or a Hugging Face folder",
            path);
    if (what && chosen > PICTURE && !wf_same(what, homes[chosen].what))
        return wf_fail_as(err, WF_BAD_USAGE, "%s holds only '%s', not '%.200s'; leave out --what",
                          homes[chosen].place, homes[chosen].what, what);
    wf_picture_choice unused = options->pictures;
    if (what && wf_same(what, "replay"))
        unused.size = NULL;
    if ((chosen != PICTURE || (what && !wf_same(what, "summary"))) &&
        !wf_picture_choice_refuse(
            &unused, "leave it out, or export the summary to a file such as .mp4 or .png", err))
        return false;
    return !options->with_data || chosen == STORE ||
           wf_fail_as(err, WF_BAD_USAGE, "only a store can include the data; write a .db file");
}

/* Unless something else is asked for, the folder of a pretrained architecture gets the model. */
static format format_for(wf_session *session, int64_t id, const char *path,
                         const wf_export_options *options)
{
    const format usual = format_of(path, options);
    const wf_preset *preset =
        usual == EVENTS && !options->what ? wf_trained_preset(session, id) : NULL;
    return preset && wf_family_objective(preset->family) ? MODEL : usual;
}

bool wf_session_export(wf_session *session, int64_t id, const char *path,
                       const wf_export_options *options, wf_error *err)
{
    const format chosen = format_for(session, id, path, options);
    if (!wf_session_check_target(session, path, err) || !check_options(path, chosen, options, err))
        return false;
    switch (chosen) {
    case TABLE:
        return export_table(session, id, path, options, err);
    case PICTURE:
        return export_picture(session, id, path, options, err);
    case WEIGHTS:
        return export_weights(session, id, path, err);
    case MODEL:
        return export_model(session, id, path, err);
    case STORE:
        return wf_store_export(session->store, id, path, options->with_data ? pack_data : NULL,
                               err);
    default:
        return wf_tensorboard_export(session->store, id, path, err);
    }
}

/* A folder could as well have been meant for frames, so it says what it got. */
static bool announce_events(const wf_session *session, int64_t id, const char *path,
                            const char *what, wf_error *err)
{
    json_t *media = wf_store_list_media(session->store, id, err);
    if (!media)
        return false;
    wf_print_note("wrote %s for TensorBoard%s", path,
                  !what && wf_pictures_step(media) >= 0
                      ? "; for a PNG of each frame of the summary, add --what summary"
                      : "");
    json_decref(media);
    return true;
}

static bool export_run(wf_session *session, const wf_arguments *arguments, wf_error *err)
{
    const char *path = wf_argument_text(arguments, "FILE");
    wf_export_options options = {wf_argument_text(arguments, "--what"),
                                 wf_argument_given(arguments, "--with-data"), true,
                                 wf_argument_picture_choice(arguments)};
    options.pictures.bare = wf_argument_given(arguments, "--bare");
    int64_t id = 0;
    if (!wf_argument_run(session, arguments, &id, err) ||
        !wf_session_export(session, id, path, &options, err))
        return false;
    const format chosen = format_for(session, id, path, &options);
    if (chosen == EVENTS)
        return announce_events(session, id, path, options.what, err);
    if (chosen == MODEL && !options.what)
        wf_print_note("wrote the model to %s; for TensorBoard, add --what tensorboard", path);
    else if (chosen != TABLE && !options.pictures.bare) /* Those may be several. */
        wf_print_note("wrote %s", path);
    return true;
}

const wf_command wf_command_export = {
    .name = "export",
    .help = "write a run's pictures, numbers or weights, or all of it",
    .details =
        "The extension chooses the format. .mp4, .webm, .gif, .avi and .mkv play the run's\n"
        "latest clips or, if it has none, its replay. .png lays the clips out. .svg draws\n"
        "its metrics, as .png does if it has no clips. .csv and .json hold every point of\n"
        "every metric or, for an inference run, its draws. .safetensors holds its weights.\n"
        ".db is a store of the run and its ancestors, for import. A name that ends in /\n"
        "is a folder for TensorBoard. Beside draws.csv go draws_1.csv and so on, in the\n"
        "form of CmdStan's files, which ArviZ reads; --what table leaves them out. An inference\n"
        "run's .png or .svg has its traces, or any picture that `plot` names: --what forest.\n"
        "The folder of a BERT, DistilBERT, GPT-2 or XLNet gets the model instead, in Hugging\n"
        "Face's form, unless --what is tensorboard.\n"
        "\n"
        "--step, --sample, --decode, --only, --size and --fps are for clips and images. A film of\n"
        "grids goes through every step. With --bare, --only also takes output, truth or strip.\n"
        "A name such as f%04d.png, or a folder with --what summary, gets a PNG for each frame.",
    .example = "export last summary.mp4",
    .parameters = {WF_PARAMETER_RUN,
                   {"FILE", WF_ARG_PATH, NULL, "the file to write", .required = true},
                   {"--what", WF_ARG_TEXT, "PART",
                    "summary, replay, metrics, draws, table, weights, model, run or tensorboard"},
                   {"--with-data", WF_ARG_SWITCH, NULL,
                    "a .db also holds the data, to rerun or resume anywhere"},
                   WF_PARAMETERS_OF_PICTURES,
                   {"--bare", WF_ARG_SWITCH, NULL,
                    "the stored pixels: a sample's clip, or its strip in a .png"}},
    .run = export_run,
};
