/* The command `decode` on a frame predictor. */
#include <inttypes.h>
#include <stdlib.h>

#include "src/media/writer.h"
#include "src/models/next_frame_decode.h"
#include "src/models/next_frame_sequel.h"
#include "src/models/placing.h"
#include "src/models/saved.h"
#include "src/models/train.h"
#include "src/run/changes.h"
#include "storage/catalog.h"
#include "ui/commands/export.h"
#include "ui/commands/frames.h"
#include "ui/commands/output.h"
#include "ui/commands/pictures.h"
#include "ui/commands/progress.h"
#include "ui/plot/figure.h"

enum { LONGEST_FOLDER = 160 }; /* so that a name which begins with it fits a phrase */

static bool check_folder(const char *name, wf_error *err)
{
    return strlen(name) <= LONGEST_FOLDER ||
           wf_fail(err, "the name has %zu bytes, but may have at most %d", strlen(name),
                   LONGEST_FOLDER);
}

static const wf_setting output_rows[] = {
    {"save_images", WF_SETTING_BOOLEAN, "false", "Also write each frame as a PNG file."},
    {"display_decoded_images", WF_SETTING_BOOLEAN, "false", "Play the summaries at the end."},
    {"summaries_log_dir", WF_SETTING_STRING, "",
     "What the logged names begin with, and the folder of the images; else decode_SPLIT.",
     .check = check_folder},
};

static const wf_settings output_settings = {"output", output_rows, WF_COUNT(output_rows)};

/* Start from {0} with the first three set. */
typedef struct {
    wf_session *session;
    int64_t id;
    const wf_arguments *arguments;
    wf_split split;
    wf_loaded_run run;
    wf_config *config;
    wf_config *display;
    wf_phrase folder;
    wf_dataset *data;
    wf_graph *graph;
    wf_engine *engine;

    json_t *figures;         /* by name, without the folder */
    WF_LIST(wf_media) media; /* owned */
    int64_t samples;
    int64_t images;
} job;

static void clear(job *j)
{
    for (int64_t i = 0; i < j->media.count; i++)
        wf_media_clear(&j->media.items[i]);
    free(j->media.items);
    json_decref(j->figures);
    wf_engine_free(j->engine);
    wf_graph_free(j->graph);
    wf_dataset_free(j->data);
    wf_config_free(j->display);
    wf_config_free(j->config);
    wf_loaded_run_clear(&j->run);
}

/* What is asked */

static const char *flag(const job *j, const char *name)
{
    return wf_argument_text(j->arguments, name);
}

static bool check_flags(job *j, wf_error *err)
{
    const char *to = flag(j, "--to");
    if (flag(j, "--from"))
        return wf_fail_as(
            err, WF_BAD_USAGE, "this continues the run's own clips; for a new one: %s",
            wf_session_advice(j->session, "predict %" PRId64 " --from FILE", j->id).text);
    if (flag(j, "--split") && !wf_split_parse(flag(j, "--split"), &j->split, err)) {
        err->status = WF_BAD_USAGE;
        return false;
    }
    const char *const *flags =
        WF_WORDS("--split", "--data", "--temperature", "--seed", "--outputs", "--limit", "--to",
                 "--json", "--hparams", "--mesh", "--layout");
    return wf_arguments_within(j->arguments, flags, "a frame predictor", err) &&
           (!to || ((wf_figure_path_is_still(to) || wf_video_format_of(to, err)) &&
                    wf_session_check_target(j->session, to, err)));
}

static bool inherit_display(job *j, wf_error *err)
{
    bool ok = true;
    for (int i = 0; ok && i < wf_display_settings.count; i++) {
        const char *name = wf_display_settings.rows[i].name;
        const int index = wf_config_find(j->config, name, err);
        ok = index >= 0 &&
             wf_config_assign(j->display, name, wf_config_text(j->config, index).text, err);
    }
    /* In training that bounds a cost which here was asked for. */
    wf_config_reset(j->display, "num_samples");
    return ok;
}

/* Several decodes that the run was trained with give way to a temperature of 0. */
static bool check_display(const job *j, int64_t inherited, wf_error *err)
{
    if (wf_config_integer(j->display, "num_samples") == 0)
        return wf_fail_as(err, WF_BAD_USAGE, "num_samples is 0; give 1 or more, or -1 for all");
    if (flag(j, "--seed") && wf_config_real(j->display, "temperature") == 0)
        wf_print_note("warning: --seed has no effect unless --temperature is above 0");
    const int64_t decodes = wf_config_integer(j->display, "num_decodes");
    return (decodes == inherited && !flag(j, "--outputs")) ||
           wf_check_decodes_differ(decodes, wf_config_real(j->display, "temperature"), err);
}

static bool read_display(job *j, wf_error *err)
{
    static const wf_settings *const tables[] = {&wf_display_settings, &output_settings};
    static const char *const settings[][2] = {
        {"--temperature", "temperature"}, {"--outputs", "num_decodes"}, {"--limit", "num_samples"}};
    j->display = wf_config_new("decode", tables, WF_COUNT(tables), "", err);
    bool ok = j->display && inherit_display(j, err);
    const int64_t inherited = ok ? wf_config_integer(j->display, "num_decodes") : 0;
    ok = ok && wf_config_set(j->display, flag(j, "--hparams"), err);
    for (int i = 0; ok && i < WF_COUNT(settings); i++)
        ok = !flag(j, settings[i][0]) ||
             wf_config_assign(j->display, settings[i][1], flag(j, settings[i][0]), err);
    if (!ok)
        return false;
    const char *folder = wf_config_string(j->display, "summaries_log_dir");
    const bool names_split = flag(j, "--split") != NULL;
    j->folder = folder[0] ? wf_format("%s", folder)
                          : wf_format("decode%s%s", names_split ? "_" : "",
                                      names_split ? wf_split_name(j->split) : "");
    return check_display(j, inherited, err);
}

static bool load(job *j, wf_error *err)
{
    wf_recipe *recipe = &j->run.recipe;
    if (!wf_session_load_model(j->session, j->id, &j->run, err) ||
        (flag(j, "--data") && !wf_saved_move_data(recipe, flag(j, "--data"), err)))
        return false;
    j->config = wf_train_config(recipe, err);
    if (!j->config || !wf_changes_apply(recipe->changes, j->run.step, j->config, err) ||
        !read_display(j, err))
        return false;
    j->data = wf_saved_data(recipe, j->config, NULL, err);
    j->graph = j->data ? wf_saved_graph(recipe, false, err) : NULL;
    if (j->graph)
        j->engine =
            wf_place_model(j->graph, recipe, &j->run.checkpoint, flag(j, "--mesh"),
                           flag(j, "--layout"), wf_config_integer(j->config, "batch_size"), err);
    return j->engine != NULL;
}

/* What comes back */

static bool take_metric(void *context, const char *name, int64_t step, double value, wf_error *err)
{
    (void)step;
    job *j = context;
    return wf_json_put(j->figures, name + strlen(j->folder.text) + 1, json_real(value)) ||
           wf_fail(err, "out of memory for the scores");
}

static bool take_media(void *context, const wf_media *media, wf_error *err)
{
    job *j = context;
    wf_media kept = *media;
    kept.name = wf_intern(media->name, err);
    if (!kept.name || !wf_list_add(&j->media, kept, err))
        return false;
    wf_tensor_ref(kept.data);
    json_incref(kept.details);
    return true;
}

static bool save_frames(job *j, const char *folder, const char *kind, int64_t sample,
                        const wf_frames *frames, wf_error *err)
{
    bool ok = true;
    for (int64_t t = 0; ok && t < frames->count; t++) {
        const wf_frames frame = wf_frames_slice(frames, t, 1);
        wf_text name = {0};
        wf_text_add(&name, "%s/%.128s_%s_%05" PRId64 "_%05" PRId64 ".png", folder,
                    wf_path_stem(j->run.recipe.data).text, kind, sample, t);
        char *path = wf_text_take(&name, err);
        ok = path && wf_video_write(&frame, path, WF_USUAL_FPS, 1, err);
        j->images += ok;
        free(path);
    }
    return ok;
}

/* Each decode after the first has a folder of its own, inside the first's. */
static bool see(void *context, int64_t decode, int64_t sample, const wf_continuation *p,
                wf_error *err)
{
    job *j = context;
    j->samples = sample + 1;
    if (!wf_config_boolean(j->display, "save_images"))
        return true;
    const wf_phrase folder =
        decode ? wf_format("%s/decode_%05" PRId64, j->folder.text, decode) : j->folder;
    return (sample > 0 || wf_path_make_folder(folder.text, err)) &&
           save_frames(j, folder.text, "inputs", sample, &p->inputs, err) &&
           save_frames(j, folder.text, "outputs", sample, &p->outputs, err) &&
           save_frames(j, folder.text, "targets", sample, &p->targets, err);
}

static bool compute(job *j, wf_error *err)
{
    wf_meter meter = {0};
    const wf_watcher watcher = wf_meter_watcher(&meter);
    const wf_recorder recorder = {j, .metric = take_metric, .media = take_media};
    const wf_recipe *recipe = &j->run.recipe;
    const wf_frame_decoding decoding = {
        .run = {j->engine, j->graph, recipe, j->config, j->data, recipe->seed, j->run.step,
                &recorder},
        .display = j->display,
        .split = j->split,
        .most = INT64_MAX,
        .seed = (uint64_t)wf_argument_integer(j->arguments, "--seed", 0),
        .folder = j->folder.text,
        .watcher = &watcher,
        .see = see,
    };
    j->figures = json_object();
    const bool ok = wf_decode_frames(&decoding, err);
    wf_meter_finish(&meter);
    return ok && (j->samples > 0 || wf_fail(err, "there are no clips to decode in the split '%s'",
                                            wf_split_name(j->split)));
}

/* The scores are the result, so a store that cannot take them is only a warning. */
static void log_results(job *j)
{
    wf_store *store = j->session->store;
    wf_error failure = {0};
    bool ok = true;
    for (void *at = json_object_iter(j->figures); ok && at;
         at = json_object_iter_next(j->figures, at)) {
        const wf_phrase name = wf_format("%s/%s", j->folder.text, json_object_iter_key(at));
        ok = wf_store_log_at(store, j->id, name.text, j->run.step,
                             json_number_value(json_object_iter_value(at)), &failure);
    }
    for (int64_t i = 0; ok && i < j->media.count; i++)
        ok = wf_store_log_media(store, j->id, &j->media.items[i], &failure);
    wf_store_settle(store);
    if (!ok)
        wf_print_note("warning: the results were not logged: %s", failure.message);
}

static void add_row(const job *j, wf_grid *grid, wf_score score, wf_stat stat)
{
    const int64_t frames = wf_config_integer(j->config, "predicted_frames");
    for (int64_t t = 0; t < frames; t++) {
        const wf_phrase name =
            wf_format("metric_%s_%s/%" PRId64, wf_score_name(score), wf_stat_name(stat), t);
        const json_t *value = json_object_get(j->figures, name.text);
        if (!value)
            return;
        if (t == 0)
            wf_grid_cell(grid, "%s %s", wf_score_name(score), wf_stat_name(stat));
        wf_grid_cell(grid, "%s", wf_format_score(score, json_number_value(value)).text);
    }
}

static bool print_scores(const job *j, wf_error *err)
{
    const bool varies = wf_config_integer(j->display, "num_decodes") > 1 &&
                        wf_config_real(j->display, "temperature") > 0;
    wf_grid grid = {0};
    wf_grid_column(&grid, "frame", WF_LEFT);
    for (int64_t t = 0; t < wf_config_integer(j->config, "predicted_frames"); t++)
        wf_grid_column(&grid, wf_format("+%" PRId64, t + 1).text, WF_RIGHT);
    for (wf_score score = 0; score < WF_SCORES; score++)
        for (wf_stat stat = 0; stat < (varies ? WF_STATS : WF_STAT_MEAN + 1); stat++)
            add_row(j, &grid, score, stat);
    wf_text out = {0};
    wf_grid_finish(&grid, "", &out);
    wf_text_add(&out,
                "%s %s: the first frame has %.2f dB, against %.2f for repeating the last input\n",
                wf_format_count(j->samples).text, j->samples == 1 ? "clip" : "clips",
                json_number_value(json_object_get(j->figures, "psnr")),
                json_number_value(json_object_get(j->figures, "psnr_repeat")));
    return wf_print(&out, err);
}

static bool report(const job *j, wf_error *err)
{
    if (j->images > 0)
        wf_print_note("wrote %s images in %s", wf_format_count(j->images).text, j->folder.text);
    if (!wf_argument_given(j->arguments, "--json"))
        return print_scores(j, err);
    return wf_print_json(json_pack("{s:I, s:I, s:I, s:O}", "run", (json_int_t)j->id, "step",
                                   (json_int_t)j->run.step, "clips", (json_int_t)j->samples,
                                   "summaries", j->figures),
                         err);
}

static bool present(const job *j, wf_error *err)
{
    const char *to = flag(j, "--to");
    const wf_phrase title = wf_frames_title(j->id, &j->run);
    const wf_exhibit exhibit = {title.text, j->media.items, (int)j->media.count};
    if (to && !wf_exhibit_export(&exhibit, to, err))
        return false;
    if (to)
        wf_print_note("wrote %s", to);
    if (!wf_config_boolean(j->display, "display_decoded_images"))
        return true;
    if (!wf_present_exhibit(&exhibit, "add --to FILE.mp4", err))
        return false;
    wf_pictures_wait(j->session, (wf_destination){0});
    return true;
}

bool wf_frames_decode(wf_session *session, int64_t id, const wf_arguments *arguments, wf_error *err)
{
    job j = {session, id, arguments, WF_SPLIT_EVAL};
    bool ok = check_flags(&j, err) && load(&j, err) && compute(&j, err);
    if (ok)
        log_results(&j);
    ok = ok && report(&j, err) && present(&j, err);
    clear(&j);
    return ok;
}
